"""Figures per vertex, made where the graph is. A GPU must be the current one."""

from typing import NamedTuple

import numpy as np

from warploom.gpu_kernels.csr import configs
from warploom.values.arrays import Array, namespace, on_gpu
from warploom.values.graph import Graph

_BLOCK = 256


class Figures(NamedTuple):
    """The columns of a table of vertices."""

    degree: Array  # int64
    triangles: Array  # int64
    clustering: Array  # float64


def degrees(graph: Graph) -> Array:
    """Each vertex number's neighbours in both directions, as int32."""
    if not on_gpu(graph.offsets):
        from warploom.gpu_kernels.csr import cpu  # Numba is slow to import

        return cpu.degrees(graph)
    counts = namespace(graph.offsets).zeros(graph.size, np.int32)
    rows = (graph.offsets, graph.neighbors, graph.size, graph.edges)
    wide = graph.offsets.itemsize == 8
    _launch("count_degrees", max(graph.size, graph.edges), *rows, counts, wide=wide)
    return counts


def pairs(degrees: Array) -> Array:
    """How many pairs of neighbours each vertex has: the triangles that it could be in."""
    wide = degrees.astype(np.int64, copy=False)
    return wide * (wide - 1) // 2


def totals(graph: Graph, degrees: Array) -> tuple[int, int]:
    """How many numbers are vertices, and all their pairs of neighbours."""
    if not on_gpu(degrees):
        used = graph.size if graph.present is None else (graph.present | (degrees > 0)).sum()
        return int(used), int(pairs(degrees).sum())
    sums = namespace(degrees).zeros(2, np.int64)
    _launch("sum_degrees", graph.size, degrees, graph.present, graph.size, sums)
    used, wedges = sums.get().tolist()
    return int(used), int(wedges)


def firsts(numbers: Array, size: int) -> Array:
    """For each of 0..size-1, its first position among int32 `numbers`, or -1."""
    if not on_gpu(numbers):
        found = np.full(size + 1, -1, np.int32)  # the last is for -1
        np.minimum.at(found.view(np.uint32), numbers, np.arange(len(numbers), dtype=np.uint32))
        return found[:-1]
    found = namespace(numbers).empty(size, np.int32)
    found.data.memset_async(0xFF, found.nbytes)
    _launch("find_firsts", len(numbers), numbers, len(numbers), found)
    return found


def figures(numbers: Array, degrees: Array, triangles: Array) -> Figures:
    """A row for each of some int32 vertex numbers."""
    if not on_gpu(numbers):
        degree, closed = degrees[numbers].astype(np.int64), triangles[numbers]
        return Figures(degree, closed, closed / np.maximum(pairs(degree), 1))
    count, xp = len(numbers), namespace(numbers)
    columns = Figures(*(xp.empty(count, kind) for kind in (np.int64, np.int64, np.float64)))
    _launch("list_figures", count, numbers, count, degrees, triangles, *columns)
    return columns


def _launch(kernel: str, threads: int, *arguments: object, wide: bool = False) -> None:
    configs.vertices(wide).launch(kernel, -(-threads // _BLOCK), _BLOCK, *arguments)
