"""Peels edges level by level on the host, in the rounds that peel.cu explains.

Large rounds are spread over the cores. Small ones follow each other within one call.
"""

from typing import NamedTuple

import numpy as np

from warploom.gpu_kernels.threads import slices, spread
from warploom.gpu_kernels.truss.cpu_atomics import fetch_add
from warploom.gpu_kernels.truss.cpu_index import Rows, index_rows, over_vertices
from warploom.host import cores
from warploom.jit import serial
from warploom.progress import advance
from warploom.values.arrays import HostArray

SHRINK_SHARE = 0.3  # of the edges, which go before the rest become a smaller graph
FEW_EDGES = 2**12  # these are peeled to the end
PIECE_TRIANGLES = 2**13  # less than this is not worth a thread
_SCAN_EDGES = 2**20
_NEVER = 2**31 - 1
_ONE, _31, _32 = np.uint64(1), np.uint64(31), np.uint64(32)


class _Work(NamedTuple):
    filters: HostArray
    states: HostArray  # each edge's triangles left, then the round in which it goes
    queue: HostArray  # the edges that are gone, then those going, then the next round's
    queued: HostArray  # one cell


def peel(whole: Rows, supports: HostArray) -> HostArray:
    """Each edge's truss."""
    trusses = np.full(len(supports), 2, np.int32)
    left, level = supports > 0, 1
    sources, neighbors, numbers = whole.sources, whole.neighbors, np.arange(len(left), dtype="i4")
    while left.any():
        sources, neighbors, numbers = sources[left], neighbors[left], numbers[left]
        states = np.full((len(numbers), 2), _NEVER, np.int32)
        states[:, 0] = supports[left]
        rows = index_rows(len(whole.offsets) - 1, sources, neighbors)
        level, round_ = _peel_some(rows, states.ravel(), level, numbers, trusses)
        del rows
        supports, left = states[:, 0], states[:, 1] >= round_
    return trusses


def _peel_some(
    rows: Rows, states: HostArray, level: int, numbers: HostArray, trusses: HostArray
) -> tuple[int, int]:
    """Peel until it pays to shrink the graph. Gives the level and the round that come next."""
    edges = len(numbers)
    filters = np.zeros(edges + len(rows.offsets), np.uint32)
    over_vertices(rows, lambda first, last: _fill_filters(rows, filters, first, last))
    work = _Work(filters, states, np.empty(edges, np.uint32), np.zeros(1, np.int64))
    enough = edges if edges <= FEW_EDGES else int(edges * SHRINK_SHARE) + 1
    gone = round_ = 0
    while gone < enough:
        end = int(work.queued[0])
        if end == gone:
            level = _start_level(work, level + (gone > 0), round_)  # a shrunk graph goes on
            continue
        small = max(1, PIECE_TRIANGLES // level)
        if end - gone <= small and end < edges:
            end, round_ = _take_small_rounds(rows, work, gone, small, level, round_)
        else:
            if end < edges:  # the last edges have no others to take triangles from
                _take_round(rows, work, work.queue[gone:end], small, level, round_)
            round_ += 1
        trusses[numbers[work.queue[gone:end]]] = level + 2
        gone = end
        advance("Peeling edges", len(trusses) - edges + gone, len(trusses))
    return level, round_


def _start_level(work: _Work, level: int, round_: int) -> int:
    """Queue the edges of the lowest level from this one up that has some, and give that level."""
    before, pieces = work.queued[0], slices(len(work.queue), _SCAN_EDGES)
    least = min(spread(lambda piece: _scan(work, piece.start, piece.stop, level, round_), pieces))
    return level if work.queued[0] > before else _start_level(work, least, round_)


def _take_round(
    rows: Rows, work: _Work, going: HostArray, small: int, level: int, round_: int
) -> None:
    going.sort()  # edges of one vertex then find its rows in the cache
    pieces = slices(len(going), max(small // 2, len(going) // (8 * cores()), 1))
    spread(lambda piece: _take_triangles(rows, work, going[piece], level, round_), pieces)


@serial
def _filter_of(rows: Rows, vertex: int | np.int64) -> tuple[np.uint64, np.uint64]:
    """Where a vertex's Bloom filter starts, and its degree. It has half that many words, and 1."""
    before = np.uint64(rows.offsets[vertex]) + rows.in_offsets[vertex]
    degree = np.uint64(rows.offsets[vertex + 1]) + rows.in_offsets[vertex + 1] - before
    return (before >> _ONE) + np.uint64(vertex), degree


@serial
def _word_and_bits(neighbor: int, first: np.uint64, degree: np.uint64) -> tuple[np.uint64, ...]:
    mixed = np.uint64(neighbor) * np.uint64(0x9E3779B97F4A7C15)
    bits = _ONE << (mixed >> np.uint64(27) & _31) | _ONE << (mixed >> np.uint64(22) & _31)
    bits |= _ONE << (mixed >> np.uint64(17) & _31)
    return first + ((mixed >> _32) * ((degree >> _ONE) + _ONE) >> _32), bits


@serial
def _fill_filters(rows: Rows, filters: HostArray, first: int, last: int) -> None:
    for vertex in range(first, last):
        start, degree = _filter_of(rows, vertex)
        for offsets, ends in ((rows.offsets, rows.neighbors), (rows.in_offsets, rows.in_sources)):
            for i in range(offsets[vertex], offsets[vertex + 1]):
                word, bits = _word_and_bits(ends[i], start, degree)
                filters[word] |= bits


@serial
def _scan(work: _Work, first: int, last: int, level: int, round_: int) -> int:
    """Queue the edges that a level starts with, and give the least support among the others."""
    states, least = work.states, _NEVER
    for edge in range(first, last):
        support = states[2 * edge] if states[2 * edge + 1] == _NEVER else _NEVER
        if support <= level:
            states[2 * edge + 1] = round_
            work.queue[fetch_add(work.queued, 0, 1)] = edge
        else:
            least = min(least, support)
    return least


@serial
def _take_small_rounds(
    rows: Rows, work: _Work, gone: int, small: int, level: int, round_: int
) -> tuple[int, int]:
    while 0 < work.queued[0] - gone <= small:
        end = work.queued[0]
        _take_triangles(rows, work, work.queue[gone:end], level, round_)
        gone, round_ = end, round_ + 1
    return gone, round_


@serial
def _take_triangles(rows: Rows, work: _Work, going: HostArray, level: int, round_: int) -> None:
    offsets, neighbors, sources, in_offsets, in_sources, in_edges = rows
    filters, states, queue, queued = work
    apexes, sides = np.empty(256, np.uint32), np.empty(256, np.uint32)
    for edge in going:
        support = states[2 * edge]
        near, end = np.int64(sources[edge]), np.int64(neighbors[edge])
        if _filter_of(rows, near)[1] > _filter_of(rows, end)[1]:
            near, end = end, near
        start, degree = _filter_of(rows, end)
        i, j = np.uint64(offsets[near]), np.uint64(in_offsets[near])
        i_end, j_end = np.uint64(offsets[near + 1]), np.uint64(in_offsets[near + 1])
        while support and (i < i_end or j < j_end):
            passed, outward = np.uint64(0), i < i_end
            ends, first = (neighbors, i) if outward else (in_sources, j)
            last = min(i_end if outward else j_end, first + np.uint64(len(sides)))
            for k in range(first, last):  # with no branch, which would be mispredicted
                word, bits = _word_and_bits(ends[k], start, degree)
                apexes[passed], sides[passed] = ends[k], k
                passed += np.uint64(filters[word] & bits == bits)
            i, j = (last, j) if outward else (i, last)

            for k in range(passed):
                side = np.int64(sides[k] if outward else in_edges[sides[k]])
                side_round = states[2 * side + 1]
                if side_round < round_ or (side_round == round_ and side <= edge):
                    continue
                low, high = min(end, np.int64(apexes[k])), max(end, np.int64(apexes[k]))
                found = np.uint64(offsets[low])
                size = np.uint64(offsets[low + 1]) - found
                while size > _ONE:
                    half = size >> _ONE
                    found += half * np.uint64(neighbors[found + half] <= high)
                    size -= half
                if not size or neighbors[found] != high:
                    continue
                far = np.int64(found)
                far_round = states[2 * far + 1]
                if far_round < round_ or (far_round == round_ and far < edge):
                    continue
                for other, its_round in ((side, side_round), (far, far_round)):
                    if its_round > round_ and fetch_add(states, 2 * other, -1) == level + 1:
                        states[2 * other + 1] = round_ + 1
                        queue[fetch_add(queued, 0, 1)] = other
                support -= 1
