"""Counts triangles on the host's cores.

For each vertex u, mark its row, then look for marks in the row of each v in it. Most of a skewed
graph's edges lead into its few top vertices, so the rows of those, the core, are also kept as a
bit matrix, where one AND compares 64 vertices. Indices are unsigned throughout, which spares
Numba's check for negative ones.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from queue import SimpleQueue
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from warploom.gpu_kernels.threads import spread
from warploom.host import cores
from warploom.jit import read_only, serial
from warploom.values.arrays import HostArray, to_host
from warploom.values.graph import Graph

_LARGEST_CORE = 16_384  # 32 MiB of bits; a larger matrix falls out of the cache
_PIECE_EDGES = 2**16  # a thread takes about this many edges at a time
_ONE, _SIX, _LOW_SIX = np.uint64(1), np.uint64(6), np.uint64(63)


class CpuCounter:
    """The Numba twin of the CUDA counters."""

    def __init__(self, graph: Graph) -> None:
        self._size, self._edges = graph.size, graph.edges
        self._offsets = read_only(to_host(graph.offsets).astype(np.uint64))
        self._neighbors = read_only(to_host(graph.neighbors).view(np.uint32))
        side = min(graph.size, _LARGEST_CORE, 4 * math.isqrt(graph.edges))  # 2 bytes an edge
        self._core = np.zeros((side, -(-side // 64)), np.uint64)
        _fill_core(self._offsets, self._neighbors, self._core)

    def count(self, share: int = 0, shares: int = 1) -> int:
        return self._run(share, shares, lambda: None)[0]

    def count_per_vertex(self, share: int = 0, shares: int = 1) -> HostArray:
        _, (total, *others) = self._run(share, shares, lambda: np.zeros(self._size, np.int64))
        for credits in others:
            total += credits
        return np.asarray(total)

    def _run(
        self, share: int, shares: int, new_credits: Callable[[], Any]
    ) -> tuple[int, list[Any]]:
        """Count a share's pieces; also give each thread's triangles per vertex, if it keeps any."""
        pieces = self._pieces(shares)[share::shares]
        threads = max(1, min(cores(), len(pieces)))
        credits = [new_credits() for _ in range(threads)]
        spare: SimpleQueue[tuple[HostArray, Any]] = SimpleQueue()
        for own in credits:
            spare.put((np.zeros(self._size, np.uint8), own))

        def count(rows: tuple[int, int]) -> int:
            tools = spare.get()
            try:
                return _count(self._offsets, self._neighbors, self._core, *rows, *tools)
            finally:
                spare.put(tools)

        return sum(spread(count, pieces, threads, "Counting triangles")), credits

    def _pieces(self, shares: int) -> list[tuple[int, int]]:
        """Ranges of rows with equal numbers of edges, the top ones, which cost most, first."""
        pieces = shares * min(1 + self._edges // (_PIECE_EDGES * shares), 1024)
        positions = np.linspace(0, self._edges, pieces + 1).astype(np.uint64)
        return list(pairwise(self._offsets.searchsorted(positions).tolist()))[::-1]


@intrinsic  # type: ignore[untyped-decorator]
def _popcount(context: Any, word: Any = None) -> Any:
    return types.uint64(types.uint64), lambda _, builder, __, words: builder.ctpop(words[0])


@serial
def _fill_core(offsets: HostArray, neighbors: HostArray, core: HostArray) -> None:
    first = len(offsets) - 1 - len(core)
    for v in range(len(core)):
        for w in neighbors[offsets[first + v] : offsets[first + v + 1]]:
            bit = np.uint64(w - first)
            core[v, bit >> _SIX] |= _ONE << (bit & _LOW_SIX)


@serial
def _count(
    offsets: HostArray,
    neighbors: HostArray,
    core: HostArray,
    first_row: int,
    last_row: int,
    marks: HostArray,
    credits: HostArray | None,
) -> int:
    """The triangles u < v < w with u in a range. Numba compiles `credits` away when it is None."""
    first, words = np.uint64(len(marks) - len(core)), np.uint64(core.shape[1])
    mine = np.zeros(core.shape[1], np.uint64)  # row u within the core, as bits
    total = np.int64(0)
    for u in range(np.uint64(first_row), np.uint64(last_row)):
        start, stop = offsets[u], offsets[u + _ONE]
        if stop - start <= _ONE:
            continue
        for i in range(start, stop):
            w = neighbors[i]
            marks[w] = 1
            if w >= first:
                mine[(w - first) >> _SIX] |= _ONE << ((w - first) & _LOW_SIX)

        for i in range(start, stop - _ONE):
            v = neighbors[i]
            found = np.int64(0)
            # The steps of each way to meet two rows. A word of bits takes about half a step.
            by_marks = offsets[v + _ONE] - offsets[v]
            by_probes = by_words = by_marks
            if v >= first:
                by_probes, by_words = stop - i, (words - ((v - first) >> _SIX)) >> _ONE
            if by_marks <= min(by_probes, by_words):  # look for marks along v's row
                for j in range(offsets[v], offsets[v + _ONE]):
                    found += marks[neighbors[j]]
                if credits is not None and found:
                    for j in range(offsets[v], offsets[v + _ONE]):
                        credits[neighbors[j]] += marks[neighbors[j]]
            elif by_probes <= by_words:  # try the rest of u's row against v's bits
                for j in range(i + _ONE, stop):
                    bit = neighbors[j] - first
                    hit = np.int64(core[v - first, bit >> _SIX] >> (bit & _LOW_SIX) & _ONE)
                    found += hit
                    if credits is not None:
                        credits[neighbors[j]] += hit
            else:
                for word in range((v - first) >> _SIX, words):
                    both = core[v - first, word] & mine[word]
                    found += np.int64(_popcount(both))
                    while credits is not None and both:
                        credits[first + (word << _SIX) + _popcount(~both & (both - _ONE))] += 1
                        both &= both - _ONE
            total += found
            if credits is not None and found:
                credits[u] += found
                credits[v] += found

        for i in range(start, stop):
            w = neighbors[i]
            marks[w] = 0
            if w >= first:
                mine[(w - first) >> _SIX] = 0
    return int(total)
