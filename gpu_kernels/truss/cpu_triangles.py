"""Visits every triangle on the host: to count each edge's, and to join the edges into groups.

The pivot is the middle vertex v of u < v < w. Its row is marked, and the part of row u beyond v
streams past the marks. Links are those of links.cuh, which explains them.
"""

import numpy as np

from warploom.gpu_kernels.truss.cpu_atomics import compare_swap, fetch_add
from warploom.gpu_kernels.truss.cpu_index import Rows
from warploom.jit import serial
from warploom.values.arrays import HostArray

OWN, LEVEL = np.uint64(48), np.uint64(32)  # where a link's fields start
_LOW_16, _LOW_32, _ONE = np.uint64(2**16 - 1), np.uint64(2**32 - 1), np.uint64(1)


@serial
def _mark(rows: Rows, v: int, marks: HostArray, on: bool) -> None:
    """A vertex's mark is 1 more than its position in row v."""
    for i, w in enumerate(rows.neighbors[rows.offsets[v] : rows.offsets[v + 1]]):
        marks[w] = on * (i + 1)


@serial
def _meet(rows: Rows, i: int, marks: HostArray, hits: HostArray) -> int:
    """List the edges uw that close a triangle with in-edge i, and say how many there are."""
    neighbors, found = rows.neighbors, np.uint64(0)
    for uw in range(rows.in_edges[i] + _ONE, np.uint64(rows.offsets[rows.in_sources[i] + _ONE])):
        hits[found] = uw  # with no branch, which would be mispredicted
        found += np.uint64(marks[neighbors[uw]] != 0)
    return int(np.int64(found))


@serial
def count_supports(
    rows: Rows, first: int, last: int, marks: HostArray, hits: HostArray, supports: HostArray
) -> None:
    """Add the triangles of a range of pivots."""
    at_pivot = np.zeros(len(hits) + 1, np.int32)
    for v in range(first, last):
        start, stop = rows.offsets[v], rows.offsets[v + 1]
        if start == stop:
            continue
        _mark(rows, v, marks, True)
        for i in range(rows.in_offsets[v], rows.in_offsets[v + 1]):
            found = _meet(rows, i, marks, hits)
            if found:
                fetch_add(supports, np.int64(rows.in_edges[i]), found)
                for uw in hits[:found]:
                    fetch_add(supports, np.int64(uw), 1)
                    at_pivot[marks[rows.neighbors[uw]]] += 1
        for vw in range(start, stop):
            if at_pivot[vw - start + 1]:
                fetch_add(supports, np.int64(vw), at_pivot[vw - start + 1])
                at_pivot[vw - start + 1] = 0
        _mark(rows, v, marks, False)


@serial
def _level(link: np.uint64) -> np.uint64:
    return link >> LEVEL & _LOW_16


@serial
def _eldest(links: HostArray, edge: np.uint64, level: np.uint64) -> tuple[np.uint64, np.uint64]:
    """The eldest edge of this one's group at a level, and its link."""
    link = links[edge]
    while _level(link) >= level:
        above = links[link & _LOW_32]
        if _level(above) >= _level(link):
            compare_swap(links, edge, link, link & ~_LOW_32 | above & _LOW_32)
        edge, link = link & _LOW_32, above
    return edge, link


@serial
def _join(links: HostArray, a: np.uint64, b: np.uint64, level: np.uint64) -> None:
    while level:
        (a, link), (b, other) = _eldest(links, a, level), _eldest(links, b, level)
        if a == b:
            return
        if link >> OWN << OWN | a > other >> OWN << OWN | b:
            a, b, link = b, a, other
        if compare_swap(links, a, link, link >> OWN << OWN | level << LEVEL | b) == link:
            a, level = link & _LOW_32, _level(link)


@serial
def link_edges(
    rows: Rows,
    first: int,
    last: int,
    marks: HostArray,
    hits: HostArray,
    links: HostArray,
    least: np.uint64,
) -> None:
    """Join the edges of each triangle of a range of pivots, up to the lowest of their levels."""
    for v in range(last - 1, first - 1, -1):
        if rows.offsets[v] == rows.offsets[v + 1]:
            continue
        _mark(rows, v, marks, True)
        for i in range(rows.in_offsets[v], rows.in_offsets[v + 1]):
            uv = np.uint64(rows.in_edges[i])
            if links[uv] >> OWN < least:
                continue
            for uw in hits[: _meet(rows, i, marks, hits)]:
                vw = np.uint64(rows.offsets[v] + marks[rows.neighbors[uw]]) - _ONE
                a, b, c = links[uv], links[uw], links[vw]
                level = min(a, b, c) >> OWN
                joined = min(_level(a), _level(b), _level(c)) >= level
                if level >= least and not (joined and not (a ^ c | b ^ c) & _LOW_32):
                    _join(links, np.uint64(uw), vw, level)
                    _join(links, uv, vw, level)
        _mark(rows, v, marks, False)


@serial
def label_edges(links: HostArray, level: np.uint64, labels: HostArray) -> None:
    """Number a level's groups in the order of their eldest edges; other edges get -1."""
    groups = 0
    for edge, link in enumerate(links):
        labels[edge] = -1
        if link >> OWN >= level > _level(link):
            labels[edge] = groups
            groups += 1
    for edge, link in enumerate(links):
        if _level(link) >= level:
            labels[edge] = labels[_eldest(links, np.uint64(edge), level)[0]]


@serial
def tally_levels(links: HostArray, tallies: HostArray) -> None:
    for link in links:
        tallies[link >> OWN, 0] += 1
        tallies[_level(link), 1] += 1
