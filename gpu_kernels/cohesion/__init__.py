"""Tallies how triangles lie among the labels of their corners, on either twin, which agree exactly.

Labels are int32, and -1 is no label. Arrays are where the twin is; results are on the host.
"""

from typing import NamedTuple, Protocol

from warploom.gpu_kernels.csr.vertices import Figures
from warploom.values.arrays import Array, HostArray, on_gpu
from warploom.values.graph import Graph

ONE = 2**32  # shares are added up in fixed point, so that the order does not matter


class LabelSums(NamedTuple):
    """Sums over each label's vertices."""

    vertices: HostArray
    degrees: HostArray
    triangles: HostArray
    pairs: HostArray  # of neighbours
    clustering: HostArray  # in parts of ONE


class DegreeSums(NamedTuple):
    """Sums over the labelled vertices of each degree, and over all the others."""

    vertices: HostArray
    triangles: HostArray
    unlabelled: int
    unlabelled_triangles: int


class Tallies(Protocol):
    """`labels` has one for each row of `figures`, or else for each vertex number of `graph`."""

    def sides(self, labels: Array) -> Array:
        """1 where there is a label, and else 0."""

    def by_label(self, labels: Array, count: int, figures: Figures) -> LabelSums: ...

    def by_degree(self, labels: Array, figures: Figures) -> DegreeSums: ...

    def leaders(
        self, labels: Array, count: int, scores: Array, other: Array, top: int
    ) -> HostArray:
        """By label, the `top` rows with the highest scores above 0. Ties go to the earlier.

        Gives four rows of int64: their positions, labels, scores and values in `other`.
        """

    def meetings(
        self, graph: Graph, labels: Array, count: int, most: int, salt: int
    ) -> tuple[HostArray, float]:
        """`a * count + b` for each triangle and each pair a < b of its labels, in any order.

        A wedge is a pair v < w in a row u; they are numbered by u, then w, then v. Every triangle
        closes exactly one. Of more than `most` wedges, one from each equal stretch is tried, so
        all triangles are equally likely. The second result is the length of a stretch.
        """


def tallies_for(graph: Graph) -> Tallies:
    """The twin for where the graph is. A GPU must be the current one."""
    if on_gpu(graph.offsets):
        from warploom.gpu_kernels.cohesion import cuda

        return cuda
    from warploom.gpu_kernels.cohesion import cpu

    return cpu
