"""The tallies on the current GPU."""

import cupy
import numpy as np

from warploom.gpu_kernels.cohesion import DegreeSums, LabelSums
from warploom.gpu_kernels.cohesion.configs import tallying
from warploom.gpu_kernels.csr.vertices import Figures
from warploom.gpu_kernels.launching import accumulate, blocks_for, read
from warploom.values.arrays import Array, HostArray, to_host
from warploom.values.graph import Graph

_BLOCK = 256


def sides(labels: Array) -> Array:
    marked = cupy.empty(len(labels), np.int32)
    _launch("mark_sides", len(labels), labels, len(labels), marked)
    return marked


def by_label(labels: Array, count: int, figures: Figures) -> LabelSums:
    sums = cupy.zeros((len(LabelSums._fields), count), np.int64)
    _launch("sum_by_label", len(labels), labels, len(labels), count, *figures, sums)
    return LabelSums(*to_host(sums))


def by_degree(labels: Array, figures: Figures) -> DegreeSums:
    sums, last = cupy.zeros((len(labels) + 2, 2), np.int64), cupy.zeros(1, np.int64)
    _launch("sum_by_degree", len(labels), labels, len(labels), *figures[:2], sums, last)
    used = to_host(sums[: max(read(last, 0), 1) + 1])
    return DegreeSums(used[1:, 0], used[1:, 1], *used[0].tolist())


def leaders(labels: Array, count: int, scores: Array, other: Array, top: int) -> HostArray:
    size, found = len(labels), cupy.zeros((count * top, 3), np.int64)
    for rank in range(top):
        for step in range(3):
            _launch("find_leaders", size, labels, size, scores, other, top, rank, step, found)
    score, distance, value = to_host(found).T
    return np.stack([size - distance, np.arange(count * top) // top, score, value])[:, score > 0]


def meetings(
    graph: Graph, labels: Array, count: int, most: int, salt: int
) -> tuple[HostArray, float]:
    wide, before = graph.offsets.itemsize == 8, cupy.zeros(graph.size + 1, np.int64)
    _launch("count_wedges", graph.size, graph.offsets, graph.size, before, wide=wide)
    wedges = read(accumulate(before), -1)
    tried = min(wedges, most)
    stretch, met = wedges / tried if tried else 1.0, cupy.zeros(1 + 3 * tried, np.int32)
    rows = (graph.offsets, graph.neighbors, graph.size, before)
    sample = (tried, np.float64(stretch), np.uint64(salt))
    _launch("list_meetings", tried, *rows, *sample, labels, count, met, wide=wide)
    return to_host(met[1 : 1 + read(met, 0)]), stretch


def _launch(kernel: str, threads: int, *arguments: object, wide: bool = False) -> None:
    tallying(wide).launch(kernel, blocks_for(threads, _BLOCK), _BLOCK, *arguments)
