"""The graph as the CPU's truss loops read it: its rows, and each vertex's in-edges."""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from warploom.gpu_kernels.threads import spread
from warploom.host import cores
from warploom.jit import serial
from warploom.values.arrays import HostArray

Result = TypeVar("Result")

_PIECE_EDGES = 2**15


class Rows(NamedTuple):
    """All are uint32, which spares Numba's check for negative indices."""

    offsets: HostArray
    neighbors: HostArray
    sources: HostArray
    in_offsets: HostArray
    in_sources: HostArray
    in_edges: HostArray


def index_rows(vertices: int, sources: HostArray, neighbors: HostArray) -> Rows:
    """From edges that are sorted by source, then neighbour."""
    offsets, in_offsets = np.zeros((2, vertices + 1), np.uint32)
    spread(lambda job: _count(*job), [(sources, offsets), (neighbors, in_offsets)])
    in_sources, in_edges = np.empty((2, len(sources)), np.uint32)
    rows = Rows(offsets, neighbors, sources, in_offsets, in_sources, in_edges)
    over_vertices(rows, lambda first, last: _list_in_edges(rows, first, last), most=cores())
    return rows


def over_vertices(
    rows: Rows, work: Callable[[int, int], Result], step: str = "", most: int = 1024
) -> list[Result]:
    """Spread ranges of vertices with equal numbers of in-edges, the top ones first."""
    edges = len(rows.neighbors)
    positions = np.linspace(0, edges, min(most, 1 + edges // _PIECE_EDGES) + 1).astype(np.uint32)
    cuts = [*rows.in_offsets.searchsorted(positions[:-1]).tolist(), len(rows.offsets) - 1]
    return spread(lambda ends: work(*ends), list(pairwise(cuts))[::-1], step=step)


@serial
def _count(ends: HostArray, offsets: HostArray) -> None:
    for vertex in ends:
        offsets[vertex + 1] += 1
    for vertex in range(1, len(offsets)):
        offsets[vertex] += offsets[vertex - 1]


@serial
def _list_in_edges(rows: Rows, first: int, last: int) -> None:
    """Every thread reads all edges and writes its own vertices', so none needs an atomic."""
    cursors = rows.in_offsets[first:last].copy()
    for edge, vertex in enumerate(rows.neighbors):
        if first <= vertex < last:
            i = cursors[vertex - first]
            cursors[vertex - first] += 1
            rows.in_sources[i], rows.in_edges[i] = rows.sources[edge], edge
