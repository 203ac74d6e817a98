"""Finds trusses and groups on the host's cores."""

from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

import numpy as np

from warploom.gpu_kernels.truss import Levels, Members, cpu_peeling, cpu_triangles
from warploom.gpu_kernels.truss.cpu_index import Rows, index_rows, over_vertices
from warploom.host import cores
from warploom.jit import serial
from warploom.values.arrays import Array, HostArray, to_host
from warploom.values.graph import Graph


class CpuDecomposer:
    """The Numba twin."""

    def __init__(self, graph: Graph) -> None:
        lengths = np.diff(to_host(graph.offsets))
        sources = np.repeat(np.arange(graph.size, dtype=np.uint32), lengths)
        neighbors = np.require(to_host(graph.neighbors), np.int32, ["C", "W"]).view(np.uint32)
        self._rows = index_rows(graph.size, sources, neighbors)
        self._size, self._ids, self._longest = graph.size, graph.ids, int(lengths.max())
        self._links = np.empty(0, np.uint64)
        self._labels = self._numbers = np.empty(0, np.int32)  # each edge's, and each label's

    def supports(self) -> Array:
        supports = np.zeros(len(self._rows.neighbors), np.int32)
        self._each_pivot("Counting triangles by edge", cpu_triangles.count_supports, supports)
        return supports

    def peel(self, supports: Array) -> Array:
        return cpu_peeling.peel(self._rows, supports)

    def link(self, trusses: Array, least: int) -> Levels:
        self._links = links = (trusses - 2).astype(np.uint64)
        links <<= cpu_triangles.OWN
        links |= np.arange(len(links), dtype=np.uint32)
        highest = int(trusses.max())
        if least <= highest:
            self._each_pivot(
                "Joining groups", cpu_triangles.link_edges, links, np.uint64(least - 2)
            )
        tallies = np.zeros((highest - 1, 2), np.int64)
        cpu_triangles.tally_levels(links, tallies)
        return Levels.of(tallies, least)

    def members(self, truss: int, levels: Levels) -> Members:
        self._labels = np.empty(len(self._links), np.int32)
        cpu_triangles.label_edges(self._links, np.uint64(truss - 2), self._labels)
        by_place = np.arange(self._size) if self._ids is None else to_host(self._ids).argsort()
        places = np.empty_like(by_place)
        places[by_place] = np.arange(self._size)

        groups = int(levels.groups[truss - 2])
        firsts, edges = np.full(groups, 2**63 - 1), np.zeros(groups, np.int64)
        # A member has at least truss - 1 edges in its group.
        found = np.empty((2 * int(levels.edges[truss - 2]) // (truss - 1), 3), np.int32)
        found = found[: _gather(self._rows, self._labels, by_place, places, firsts, edges, found)]
        self._links = np.empty(0, np.uint64)  # there may be a member for each edge, so make room
        sizes = np.bincount(found[:, 0])
        order = np.lexsort((firsts, -edges, -sizes))
        sizes, edges, self._numbers = sizes[order], edges[order], order.argsort().astype(np.int32)
        del firsts, order
        arranged = self._numbers[found[:, 0]].argsort(kind="stable")
        vertices, degrees = found[arranged, 1], found[arranged, 2]
        del found, arranged
        memberships = np.bincount(vertices, minlength=self._size)
        bridges = np.flatnonzero((memberships > 1)[vertices]).astype(np.int32)
        order = (places - (memberships << 32))[vertices[bridges]].argsort(kind="stable")
        return Members(sizes, edges, vertices, degrees, bridges[order])

    def groups_of(self, pairs: HostArray) -> HostArray:
        low, high = np.sort(pairs, axis=1).T
        rows = self._rows
        edges = rows.offsets[low].astype(np.int64)
        sizes = rows.offsets[low + 1] - edges
        edges[sizes == 0] = 0
        while (halves := sizes // 2).any():
            edges += halves * (rows.neighbors[edges + halves] <= high)
            sizes -= halves
        labels = np.where((sizes > 0) & (rows.neighbors[edges] == high), self._labels[edges], -1)
        return np.where(labels < 0, -1, self._numbers[labels])

    def _each_pivot(self, step: str, visit: Callable[..., None], *arguments: Any) -> None:
        spare: SimpleQueue[tuple[HostArray, HostArray]] = SimpleQueue()
        for _ in range(cores()):
            spare.put((np.zeros(self._size, np.uint32), np.empty(self._longest, np.uint32)))

        def run(first: int, last: int) -> None:
            tools = spare.get()
            try:
                visit(self._rows, first, last, *tools, *arguments)
            finally:
                spare.put(tools)

        over_vertices(self._rows, run, step)


@serial
def _gather(
    rows: Rows,
    labels: HostArray,
    by_place: HostArray,
    places: HostArray,
    firsts: HostArray,
    edges: HostArray,
    found: HostArray,
) -> int:
    """List each member's label, vertex and degree, and note each label's edges and first edge."""
    latest, count = np.full(len(edges), -1), 0
    for place, vertex in enumerate(by_place):
        start, before = count, np.int64(rows.in_offsets[vertex])
        in_degree = rows.in_offsets[vertex + 1] - before
        out_first = np.int64(rows.offsets[vertex])
        for i in range(-in_degree, rows.offsets[vertex + 1] - out_first):
            label = labels[rows.in_edges[before - i - 1] if i < 0 else out_first + i]
            if label < 0:
                continue
            if latest[label] < start:
                latest[label] = count
                found[count, 0], found[count, 1], found[count, 2] = label, vertex, 0
                count += 1
            found[latest[label], 2] += 1
            if i >= 0:
                other = places[rows.neighbors[out_first + i]]
                firsts[label] = min(firsts[label], min(place, other) << 32 | max(place, other))
                edges[label] += 1
    return count
