"""Dates edges and triangles on all cores."""

import numpy as np

from warploom.gpu_kernels.periods import FIGURES
from warploom.gpu_kernels.threads import slices, spread
from warploom.host import cores
from warploom.jit import read_only, serial
from warploom.values.arrays import Array, HostArray
from warploom.values.graph import Graph

_ROWS_AT_ONCE = 1 << 20


def date_by_rows(graph: Graph, first: Array, second: Array, periods: Array, dates: Array) -> None:
    rows = read_only(graph.offsets), read_only(graph.neighbors)

    def piece(own: slice) -> HostArray:
        return _edges_of(*rows, read_only(first[own]), read_only(second[own]))

    pieces = slices(len(first), _ROWS_AT_ONCE)
    for own, edges in zip(pieces, spread(piece, pieces), strict=True):
        np.minimum.at(dates, edges[edges >= 0], periods[own][edges >= 0])


def date_by_ends(graph: Graph, periods: Array, count: int, dates: Array) -> None:
    known = np.where(periods == count, -1, periods)
    later = np.maximum(np.repeat(known, np.diff(graph.offsets)), known[graph.neighbors])
    np.copyto(dates, later, where=(dates == count) & (later >= 0))


def tally(graph: Graph, dates: Array, labels: Array, count: int) -> HostArray:
    arrays = (
        read_only(graph.offsets),
        read_only(graph.neighbors),
        read_only(dates),
        read_only(labels),
    )
    shares = cores()

    def share(first: int) -> HostArray:
        _tally(*arrays, first, shares, table := np.zeros((count + 1, FIGURES), np.int64))
        return table

    return np.asarray(np.sum(spread(share, range(shares)), axis=0))


@serial
def _edges_of(
    offsets: HostArray, neighbors: HostArray, first: HostArray, second: HostArray
) -> HostArray:
    """Each pair's position among the edges, or -1."""
    edges = np.full(len(first), -1, np.int64)
    for i in range(len(first)):
        u, v = min(first[i], second[i]), max(first[i], second[i])
        if 0 <= u < v:
            at = offsets[u] + np.searchsorted(neighbors[offsets[u] : offsets[u + 1]], v)
            if at < offsets[u + 1] and neighbors[at] == v:
                edges[i] = at
    return edges


@serial
def _tally(
    offsets: HostArray,
    neighbors: HostArray,
    dates: HostArray,
    labels: HostArray,
    first: int,
    step: int,
    table: HostArray,
) -> None:
    """Marks row u's vertices with their edges' dates, and looks for marks in each of their rows."""
    marks = np.full(len(labels), -1, np.int32)
    for u in range(first, len(labels), step):
        for e in range(offsets[u], offsets[u + 1]):
            marks[neighbors[e]] = dates[e]
        for e in range(offsets[u], offsets[u + 1]):
            v = neighbors[e]
            table[dates[e], 0] += 1
            for f in range(offsets[v], offsets[v + 1]):
                w = neighbors[f]
                if marks[w] >= 0:
                    date = max(dates[e], dates[f], marks[w])
                    table[date, 1] += 1
                    if (labels[u] | labels[v] | labels[w]) >= 0:
                        table[date, 2] += 1
                        table[date, 3] += labels[u] == labels[v] and labels[u] == labels[w]
        for e in range(offsets[u], offsets[u + 1]):
            marks[neighbors[e]] = -1
