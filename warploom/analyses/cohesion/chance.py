"""Exact means over all ways to shuffle the labels among the vertices that have one.

A shuffle draws labels without replacement, so each mean follows from the labels' sizes and from
counts on the subgraph of the labelled vertices. Nothing here is sampled.
"""

from typing import NamedTuple

import numpy as np

from warploom.gpu_kernels.csr.vertices import pairs
from warploom.gpu_kernels.threads import slices, spread
from warploom.values.arrays import HostArray

# A vertex that expects this many neighbours of its label lacks two with a chance under 1e-19.
_SURE_NEIGHBOURS = 50
_CELLS_AT_ONCE = 2**20  # in many small steps, threads would mostly wait for Python's lock


class Census(NamedTuple):
    """What no shuffle changes. The arrays describe the subgraph of the labelled vertices."""

    vertices_by_degree: HostArray
    corners_by_degree: HostArray  # the triangles at the vertices of each degree, added up
    with_two_labels: int  # triangles of the whole graph that have just one unlabelled corner

    @property
    def triangles(self) -> int:
        return int(self.corners_by_degree.sum()) // 3


def by_label(census: Census, sizes: HostArray) -> dict[str, HostArray]:
    """The mean figures of each label's own subgraph.

    The mean of transitivity has no closed form. In its place is the mean number of closed wedges
    over the mean number of wedges, which is the transitivity of the labelled subgraph.
    """
    labelled = int(sizes.sum())
    degrees = np.arange(len(census.vertices_by_degree))
    edges = int((census.vertices_by_degree * degrees).sum()) // 2
    wedges = int((census.vertices_by_degree * pairs(degrees)).sum())
    return {
        "edges": edges * _all_drawn(2, sizes, labelled),
        "triangles": census.triangles * _all_drawn(3, sizes, labelled),
        "clustering": _clustering(census, sizes),
        "transitivity": (sizes >= 3) * (3 * census.triangles / max(wedges, 1)),
    }


def at_vertices(triangles: HostArray, labels: HostArray, sizes: HostArray) -> HostArray:
    """How many of some vertices' labelled `triangles` lie within their label, if they keep it."""
    return triangles * _all_drawn(2, sizes[labels] - 1, int(sizes.sum()) - 1)


def in_both(census: Census, first: HostArray, second: HostArray, labelled: int) -> HostArray:
    """The mean number of triangles with a corner in each of two labels, which have these sizes."""
    first, second = first.astype(np.float64), second.astype(np.float64)
    # Three corners hold both labels as a, a, b, as a, b, b, or with a third label.
    of_three = 3.0 * census.triangles * (2 * labelled - 2 - first - second) / max(labelled - 2, 1)
    ways = 2.0 * census.with_two_labels + of_three
    return np.asarray(ways * first * second / float(max(labelled * (labelled - 1), 1)))


def _all_drawn(count: int, sizes: HostArray, labelled: int) -> HostArray:
    """The chance that `count` given vertices all get a label of each size."""
    chance = np.ones(len(sizes))
    for drawn in range(count):
        chance *= np.maximum(sizes - drawn, 0) / max(labelled - drawn, 1)
    return chance


def _clustering(census: Census, sizes: HostArray) -> HostArray:
    """The mean of each label's average clustering.

    The neighbours that share a vertex's label are a random subset of its labelled ones. If they
    are two or more, its mean clustering is the one that it has in the labelled subgraph; else 0.
    """
    labelled = int(sizes.sum())
    degrees = np.arange(2, len(census.corners_by_degree))
    from_degree_up = (census.corners_by_degree[2:] / pairs(degrees))[::-1].cumsum()[::-1]
    weights, undrawn = (degrees - 1) * from_degree_up, (labelled - degrees).astype(np.float64)

    def means(own: slice) -> HostArray:
        hits = distinct[own, None] - 1
        draws = _SURE_NEIGHBOURS * labelled // int(hits[0, 0])
        chances = _two_hits(undrawn[:draws], hits, labelled - 1)
        return np.asarray(np.einsum("ij,j", chances, weights[:draws]) / labelled)

    found, large = np.zeros(len(sizes)), sizes >= 3
    distinct, which = np.unique(sizes[large], return_inverse=True)
    if len(degrees) and len(distinct):
        runs = slices(len(distinct), 1 + _CELLS_AT_ONCE // len(degrees))
        found[large] = np.concatenate(spread(means, runs))[which]
    return found


def _two_hits(undrawn: HostArray, hits: HostArray, population: int) -> HostArray:
    """The chance that draw 2, 3 and so on, and one given draw before it, are the only hits so far.

    It has a row for each in the column `hits`. `undrawn` is the population that is left before
    each draw. Adding these up keeps the digits that 1 - P(no hit) - P(one hit) loses for a small
    label.
    """
    steps = undrawn - (hits - 2)  # 0 once the misses have run out, and so is the product after
    steps /= undrawn
    steps[:, :1] = hits * (hits - 1.0) / (population * (population - 1))
    return np.asarray(np.cumprod(steps, axis=1, out=steps))
