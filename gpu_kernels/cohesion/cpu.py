"""The tallies on the host."""

import math

import numpy as np

from warploom.gpu_kernels.cohesion import ONE, DegreeSums, LabelSums
from warploom.gpu_kernels.csr.vertices import Figures, pairs
from warploom.gpu_kernels.threads import slices, spread
from warploom.jit import read_only, serial
from warploom.values.arrays import HostArray
from warploom.values.graph import Graph

_AT_ONCE = 2**16  # wedges that a thread takes


def sides(labels: HostArray) -> HostArray:
    return (labels >= 0).astype(np.int32)


def by_label(labels: HostArray, count: int, figures: Figures) -> LabelSums:
    degrees, triangles, clustering = figures
    terms = (np.ones_like(degrees), degrees, triangles, pairs(degrees), clustering * ONE)
    return LabelSums(*(_sums(labels, count + 1, each)[:-1] for each in terms))


def by_degree(labels: HostArray, figures: Figures) -> DegreeSums:
    bins = np.where(labels < 0, 0, 1 + figures.degree)
    count = int(bins.max(initial=1)) + 1
    vertices, triangles = np.bincount(bins, minlength=count), _sums(bins, count, figures.triangles)
    return DegreeSums(vertices[1:], triangles[1:], int(vertices[0]), int(triangles[0]))


def leaders(
    labels: HostArray, count: int, scores: HostArray, other: HostArray, top: int
) -> HostArray:
    rows = np.flatnonzero((scores > 0) & (labels >= 0))
    rows = rows[np.lexsort((-scores[rows], labels[rows]))]
    rising = labels[rows]
    rows = np.concatenate([rows[:top], rows[top:][rising[top:] != rising[:-top]]])
    return np.stack([rows, labels[rows], scores[rows], other[rows]])


def meetings(
    graph: Graph, labels: HostArray, count: int, most: int, salt: int
) -> tuple[HostArray, float]:
    csr = read_only(graph.offsets), read_only(graph.neighbors)
    before = np.append(0, pairs(np.diff(graph.offsets)).cumsum())
    wedges = int(before[-1])
    tried = min(wedges, most)
    stretch = wedges / tried if tried else 1.0

    def meet(part: slice) -> HostArray:
        spots = np.arange(part.start, part.stop)
        if stretch > 1:
            spots = ((spots + _random_shares(spots, salt)) * stretch).astype(np.int64)
        a, b, c = labels[_close_wedges(*csr, before, np.minimum(spots, wedges - 1)).T]
        low, high = np.minimum(np.minimum(a, b), c), np.maximum(np.maximum(a, b), c)
        middle = a + b + c - low - high
        unlike = (low < middle) & (middle < high)
        met = [(low, high, low < high), (low, middle, unlike), (middle, high, unlike)]
        return np.concatenate([(x * count + y)[real & (x >= 0)] for x, y, real in met])

    return np.concatenate([labels[:0], *spread(meet, slices(tried, _AT_ONCE))]), stretch


def _sums(bins: HostArray, count: int, values: HostArray) -> HostArray:
    """The sum of the whole parts of `values` in each bin. Bin -1 is the last."""
    sums = np.zeros(count, np.int64)
    np.add.at(sums, bins, values.astype(np.int64, copy=False))
    return sums


def _random_shares(turns: HostArray, salt: int) -> HostArray:
    """Random numbers from 0 to 1 (SplitMix64), which unlike NumPy's are alike on both twins."""
    bits = turns.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(salt)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return bits / 2.0**64


@serial
def _close_wedges(
    offsets: HostArray, neighbors: HostArray, wedges_before: HostArray, wedges: HostArray
) -> HostArray:
    """A row of corners for each triangle among one or more wedges, whose numbers rise."""
    corners = np.empty((len(wedges), 3), np.int32)
    found = 0
    u = np.searchsorted(wedges_before, wedges[0], side="right") - 1
    for wedge in wedges:
        while wedges_before[u + 1] <= wedge:
            u += 1
        pair = wedge - wedges_before[u]
        second = int((1 + math.sqrt(1 + 8.0 * pair)) / 2)
        second -= second * (second - 1) // 2 > pair  # where the root was rounded up
        v = neighbors[offsets[u] + pair - second * (second - 1) // 2]
        w = neighbors[offsets[u] + second]
        low, size = np.int64(offsets[v]), np.int64(offsets[v + 1] - offsets[v])
        while size > 1:  # a search without a branch, which would be mispredicted half the time
            half = size >> 1
            low += half * (neighbors[np.uint64(low + half)] <= w)
            size -= half
        corners[found, 0], corners[found, 1], corners[found, 2] = u, v, w
        found += int(size > 0 and neighbors[low] == w)
    return corners[:found].copy()
