"""Measures and copies the parts of a host CSR that blocks need. warploom.graphs.blocks says which.

A tile is (first v, end of v, first w, end of w). Each function reads rows first..last. Of a row u,
a block keeps the v and the w in its tile's ranges that are part of some pair v < w. Of a row v, it
keeps the w. Positions are cast to unsigned, which spares Numba's check for negative indices.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np

from warploom.jit import Function, serial
from warploom.values.arrays import HostArray

Bounds = tuple[int, int, int, int]


_SHORT = 96  # up to here, comparing a whole row in SIMD lanes is quicker than searching it

# A real call would count references to its arrays, which costs more than a short row does.
_inlined = cast(Callable[[Function], Function], numba.njit(inline="always"))


@serial
def survey(
    offsets: HostArray, neighbors: HostArray, bounds: HostArray, first: int, last: int
) -> HostArray:
    """Three rows of figures by tile: the rows u kept, their edges, and the edges of its rows v.

    `bounds` has every tile's first v, then every tile's end of v, and so on.
    """
    tiles = len(bounds) // 4
    found = np.zeros((3, tiles), np.int64)
    below = np.empty(len(bounds), np.int32)
    v_first, v_last, w_first, w_last = below.reshape(4, tiles)
    v_start, v_stop, _, _ = bounds.reshape(4, tiles)
    for row in range(first, last):
        start, length = np.int64(offsets[row]), np.int64(offsets[row + 1] - offsets[row])
        if length > 2 * _SHORT:
            for b in range(len(bounds)):
                below[b] = _below(neighbors, start, length, bounds[b])
        else:
            below[:] = 0
            for i in range(length):
                end = neighbors[np.uint64(start + i)]
                for b in range(len(bounds)):
                    below[b] += end < bounds[b]
        for t in range(tiles if length else 0):
            vs, ws = _paired(v_first[t], v_last[t], w_first[t], w_last[t])
            found[0, t] += min(vs, ws) > 0
            found[1, t] += vs + ws if min(vs, ws) > 0 else 0
            found[2, t] += w_last[t] - w_first[t] if v_start[t] <= row < v_stop[t] else 0
    return found


@serial
def cut_sources(
    offsets: HostArray,
    neighbors: HostArray,
    tile: Bounds,
    v_shift: int,
    w_shift: int,
    position: int,
    out_rows: HostArray,
    out_offsets: HostArray,
    out_neighbors: HostArray,
    first: int,
    last: int,
) -> None:
    """Write the rows u that are kept, with their edges from `position` on."""
    kept = 0
    for u in range(first, last):
        start, length = np.int64(offsets[u]), np.int64(offsets[u + 1] - offsets[u])
        if length < 2:
            continue
        v_first, v_last = _span(neighbors, start, length, tile[0], tile[1])
        if v_first == v_last:
            continue
        w_first, w_last = _span(neighbors, start, length, tile[2], tile[3])
        vs, ws = _paired(v_first, v_last, w_first, w_last)
        if min(vs, ws) > 0:
            out_rows[kept], out_offsets[kept] = u, position
            _copy(neighbors, v_first, vs, v_shift, out_neighbors, position)
            _copy(neighbors, w_last - ws, ws, w_shift, out_neighbors, position + vs)
            kept += 1
            position += vs + ws


@serial
def cut_tile(
    offsets: HostArray,
    neighbors: HostArray,
    tile: Bounds,
    w_shift: int,
    position: int,
    out_offsets: HostArray,
    out_neighbors: HostArray,
    first: int,
    last: int,
) -> None:
    """Write the rows v, empty ones too, with their edges from `position` on."""
    for v in range(first, last):
        start, length = np.int64(offsets[v]), np.int64(offsets[v + 1] - offsets[v])
        w_first, w_last = _span(neighbors, start, length, tile[2], tile[3])
        ws = w_last - w_first
        out_offsets[v - first] = position
        _copy(neighbors, w_first, ws, w_shift, out_neighbors, position)
        position += ws


@_inlined
def _paired(v_first: int, v_last: int, w_first: int, w_last: int) -> tuple[int, int]:
    """How many v lie before the last w, and how many w after the first v."""
    return min(v_last, w_last - 1) - v_first, w_last - max(w_first, v_first + 1)


@_inlined
def _span(neighbors: HostArray, start: Any, length: Any, low: int, high: int) -> tuple[Any, Any]:
    """Where a row's neighbours in low..high start and stop."""
    if length > _SHORT:
        first = start + _below(neighbors, start, length, low)
        return first, start + _below(neighbors, start, length, high)
    before = through = np.int32(0)
    for i in range(length):
        end = neighbors[np.uint64(start + i)]
        before = np.int32(before + (end < np.int32(low)))
        through = np.int32(through + (end < np.int32(high)))
    return start + before, start + through


@_inlined
def _below(neighbors: HostArray, start: Any, length: Any, bound: int) -> Any:
    """How many of a row's neighbours, of which it has some, are below `bound`."""
    count = 0
    while length > 1:  # no branch depends on the data
        half = length >> 1
        count += half * (neighbors[np.uint64(start + count + half - 1)] < bound)
        length -= half
    return count + (neighbors[np.uint64(start + count)] < bound)


@_inlined
def _copy(ends: HostArray, start: int, count: int, shift: int, out: HostArray, place: int) -> None:
    for i in range(count):
        out[np.uint64(place + i)] = ends[np.uint64(start + i)] + np.int32(shift)
