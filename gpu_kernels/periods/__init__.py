"""Dates a graph's edges and triangles, on either twin, which agree exactly.

Periods are int32 from 0. With `count` of them, `count` itself means undated; as it is the highest,
a triangle with an undated edge is undated too. Arrays are where the graph is.
"""

from typing import Protocol

from warploom.values.arrays import Array, HostArray, on_gpu
from warploom.values.graph import Graph

# What is counted for each period: edges, triangles, those with a label at all three corners, and
# those with the same label there.
FIGURES = 4


class Dating(Protocol):
    def date_by_rows(
        self, graph: Graph, first: Array, second: Array, periods: Array, dates: Array
    ) -> None:
        """Lower each edge's date to the earliest period of the rows that name its two vertices."""

    def date_by_ends(self, graph: Graph, periods: Array, count: int, dates: Array) -> None:
        """Give each undated edge the later of the periods that its ends have."""

    def tally(self, graph: Graph, dates: Array, labels: Array, count: int) -> HostArray:
        """The FIGURES of `count + 1` periods. A triangle takes the last date of its edges.

        A negative label is none.
        """


def dating_for(graph: Graph) -> Dating:
    """The twin for where the graph is. A GPU must be the current one."""
    if on_gpu(graph.offsets):
        from warploom.gpu_kernels.periods import cuda

        return cuda
    from warploom.gpu_kernels.periods import cpu

    return cpu
