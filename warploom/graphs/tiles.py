"""Cuts the adjacency matrix in two dimensions, into tiles that each fit a memory budget.

A triangle u < v < w belongs to the one tile that holds its edge (v, w). Tiles are found as in a
k-d tree, on a sample of the edges, so that they come out alike in size however skewed the graph.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from warploom.gpu_kernels.scratch import evict
from warploom.gpu_kernels.threads import slices
from warploom.graphs.footprints import Footprint
from warploom.values.arrays import HostArray
from warploom.values.graph import Graph

_SAMPLES_PER_TILE = 1024  # with this many, a tile's size is rarely underestimated by a quarter
_LEAST_SAMPLES = 2**13
_AIM = 0.8  # of `most_bytes`, as both halves of a cut keep all vertices of the uncut side


class Tile(NamedTuple):
    """The edges from `v_start..v_stop` to `w_start..w_stop`."""

    v_start: int
    v_stop: int
    w_start: int
    w_stop: int

    @property
    def widths(self) -> tuple[int, int]:
        return self.v_stop - self.v_start, self.w_stop - self.w_start


def plan_tiles(graph: Graph, footprint: Footprint, most_bytes: float) -> list[Tile]:
    """Tiles that cover the upper triangle, each expected to take at most `most_bytes`."""
    expected = math.ceil(footprint.edge * graph.edges / most_bytes)
    ends = _sample_edges(graph, max(_LEAST_SAMPLES, _SAMPLES_PER_TILE * expected))
    sample_bytes = footprint.edge * graph.edges / max(ends.shape[1], 1)
    columns = np.sort(ends[1])

    def split(tile: Tile, inside: HostArray) -> Iterator[Tile]:
        tile = tile._replace(  # v < w
            v_stop=min(tile.v_stop, tile.w_stop - 1), w_start=max(tile.w_start, tile.v_start + 1)
        )
        if min(tile.widths) <= 0:
            return
        size = sample_bytes * inside.shape[1] + footprint.vertex * sum(tile.widths)
        if size <= most_bytes or tile.widths == (1, 1):
            yield tile
            return
        # Both halves stream the edges that lead into the side that is not cut: keep that one light.
        ranges = tile[:2], tile[2:]
        weights = [
            sample_bytes * np.diff(columns.searchsorted(bounds))[0] + footprint.vertex * width
            for bounds, width in zip(ranges, tile.widths, strict=True)
        ]
        side = max((0, 1), key=lambda side: (tile.widths[side] > 1, weights[side]))
        parts = math.ceil(size / (_AIM * most_bytes))
        cut = _quantile(
            np.sort(inside[side]), sample_bytes, footprint.vertex, *ranges[side], parts // 2 / parts
        )
        below = inside[side] < cut
        start, stop = Tile._fields[2 * side : 2 * side + 2]
        yield from split(tile._replace(**{stop: cut}), inside[:, below])
        yield from split(tile._replace(**{start: cut}), inside[:, ~below])

    return list(split(Tile(0, graph.size, 0, graph.size), ends))


def _sample_edges(graph: Graph, wanted: int) -> HostArray:
    """Rows and columns of some edges, or of all where they are few. The same on every run."""
    if graph.edges <= wanted:
        positions = np.arange(graph.edges)
    else:
        positions = np.sort(np.random.default_rng(0).integers(graph.edges, size=wanted))
    ends = np.empty((2, len(positions)), np.int64)
    ends[0] = graph.offsets.searchsorted(positions.astype(graph.offsets.dtype), side="right") - 1
    for part in slices(len(positions), 64):
        ends[1, part] = graph.neighbors[positions[part]]
        evict(graph.neighbors)
    return ends


def _quantile(
    points: HostArray, point_weight: float, unit_weight: int, start: int, stop: int, share: float
) -> int:
    """The cut within start..stop that leaves `share` of the weight of points and width below it."""

    def below(cut: int) -> float:
        return point_weight * int(points.searchsorted(cut)) + unit_weight * (cut - start)

    return start + 1 + bisect_left(range(start + 1, stop - 1), share * below(stop), key=below)
