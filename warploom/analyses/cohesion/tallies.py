"""How triangles lie among the labels of their corners. A label of -1 is no label.

Each function works where its arrays are: on the host, or on the current GPU.
"""

from types import ModuleType
from typing import NamedTuple

import numpy as np

from warploom.analyses.cohesion import chance
from warploom.gpu_kernels.triangles import labelling_for
from warploom.graphs.vertex_figures import clustering, pairs
from warploom.values.arrays import Array, HostArray, namespace, to_host
from warploom.values.graph import Graph

MOST_WEDGES = 2**21  # that are looked at, to find which labels meet
_ONE = 2**32  # shares are added up in fixed point, so that the order does not matter


class Sample(NamedTuple):
    """Triangles, a row of corners each, of which every one stands for `weight` in the graph."""

    corners: Array
    weight: float


def by_label(labels: Array, sizes: HostArray, degrees: Array, triangles: Array) -> dict[str, Array]:
    """Each label's own subgraph in figures, from its vertices' degrees and triangles within it."""
    xp = namespace(labels)
    linked = xp.flatnonzero(degrees)
    labels, degrees, triangles = labels[linked], degrees[linked], triangles[linked]

    def total(values: Array) -> HostArray:
        return totals(labels, len(sizes), values)

    corners = total(triangles)
    return {
        "edges": total(degrees) // 2,
        "triangles": corners // 3,
        "clustering": total(clustering(triangles, degrees) * _ONE) / _ONE / np.maximum(sizes, 1),
        "transitivity": corners / np.maximum(total(pairs(degrees)), 1),
    }


def take_census(labels: Array, degrees: Array, within: Array, overall: Array) -> chance.Census:
    """From each vertex's triangles `overall`, and its degree and triangles `within` its side.

    The two sides are the labelled vertices and the others.
    """
    xp = namespace(labels)
    labelled = labels >= 0
    degrees, corners = degrees[labelled], within[labelled]
    bins = int(degrees.max()) + 1 if len(degrees) else 1
    # A triangle that spans the sides has one labelled corner or two.
    spanning = (int(overall.sum()) - int(within.sum())) // 3
    spanning_corners = int(overall[labelled].sum()) - int(corners.sum())
    return chance.Census(
        vertices_by_degree=totals(degrees, bins, xp.ones_like(degrees)),
        corners_by_degree=totals(degrees, bins, corners),
        with_two_labels=spanning_corners - spanning,
    )


def totals(labels: Array, count: int, values: Array) -> HostArray:
    """The sum of the whole parts of `values` for each label."""
    xp = namespace(labels)
    sums = xp.zeros(count + 1, np.uint64)  # the last is for no label
    if len(labels):
        xp.add.at(sums, labels, values.astype(np.uint64))
    return to_host(sums[:-1]).astype(np.int64)


def most_embedded(labels: Array, order: Array, triangles: Array, top: int) -> Array:
    """By label, the `top` vertices with most triangles, if they have any. Ties go by `order`."""
    xp = namespace(labels)
    vertices = order[triangles[order] > 0]
    if not len(vertices):
        return vertices
    keys = labels[vertices].astype(np.int64) * (int(triangles.max()) + 1) - triangles[vertices]
    vertices = vertices[xp.argsort(keys, kind="stable")]
    rising = labels[vertices]
    return xp.concatenate([vertices[:top], vertices[top:][rising[top:] != rising[:-top]]])


def sample_triangles(graph: Graph, seed: int) -> Sample:
    """All the triangles if there are few wedges; else those of one wedge from each equal stretch.

    Every triangle closes exactly one wedge of the oriented graph, so all are equally likely.
    """
    xp = namespace(graph.offsets)
    wedges_before = xp.concatenate([xp.zeros(1, np.int64), pairs(xp.diff(graph.offsets))]).cumsum()
    wedges = int(wedges_before[-1])
    if not wedges:
        return Sample(xp.empty((0, 3), np.int32), 1.0)
    tried = xp.arange(min(wedges, MOST_WEDGES))
    weight = wedges / len(tried)
    if weight > 1:
        spots = tried + _random_bits(xp, len(tried), seed) / 2.0**64
        tried = xp.minimum((spots * weight).astype(np.int64), wedges - 1)
    return Sample(labelling_for(graph).close_wedges(graph, wedges_before, tried), weight)


class Meetings(NamedTuple):
    """Pairs of labels, and the triangles that have both: found, and on average over shuffles."""

    first: HostArray
    second: HostArray
    found: HostArray
    expected: HostArray


def meetings(sample: Sample, labels: Array, sizes: HostArray, census: chance.Census) -> Meetings:
    """The pairs first < second that share a triangle, those furthest above chance first."""
    xp, count = namespace(labels), len(sizes)
    a, b, c = labels[sample.corners.T]
    low, high = xp.minimum(xp.minimum(a, b), c), xp.maximum(xp.maximum(a, b), c)
    middle = a + b + c - low - high
    unlike = (low < middle) & (middle < high)
    sides = [(low, high, low < high), (low, middle, unlike), (middle, high, unlike)]
    keys = xp.concatenate([(x * count + y)[real & (x >= 0)] for x, y, real in sides])
    keys, found = xp.unique(keys, return_counts=True) if len(keys) else (keys, keys)
    first, second = keys // count, keys % count

    found = xp.rint(found * sample.weight).astype(np.int64)
    members = xp.asarray(sizes)
    expected = chance.in_both(census, members[first], members[second], int(sizes.sum()))
    order = xp.argsort(expected - found, kind="stable")
    return Meetings(*(to_host(column[order]) for column in (first, second, found, expected)))


def _random_bits(xp: ModuleType, count: int, seed: int) -> Array:
    """Random numbers (SplitMix64), which unlike the libraries' are alike on both twins."""
    bits = xp.arange(count, dtype=np.uint64)
    bits *= np.uint64(0x9E3779B97F4A7C15)
    bits += np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits
