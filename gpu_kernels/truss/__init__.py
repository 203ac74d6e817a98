"""Finds each edge's truss, and the groups that edges form, on either twin.

1. Supports. One pass over the triangles, in the pivot kernel's order, counts those on each edge.
2. Peeling, after PKT (Kabir and Madduri, 2017). Level by level, rounds take away the edges that
   have too few triangles left. Bloom filters spare nearly every search that would fail. Whenever
   a share of the edges is gone, the rest become a smaller graph, so that the dense core, where
   most of the work is, has short rows and stays in the cache.
3. Links. A second pass over the triangles builds one merge tree, which holds the groups of every
   truss. So choosing the truss with the most groups costs no more than being given one.
4. Members of the chosen truss's groups, which are numbered largest first.

Nothing is kept per triangle. Edges are numbered by their positions in the graph's `neighbors`.
"""

from typing import NamedTuple, Protocol

from warploom.values.arrays import Array, HostArray
from warploom.values.execution import Device
from warploom.values.graph import Graph

MOST_EDGES = 2**31 - 2**20  # numbers have 32 bits, and a truss then fits in 16


class Levels(NamedTuple):
    """Position i is about the (i + 2)-truss, up to the highest."""

    edges: HostArray
    groups: HostArray  # 0 for the trusses that were left out

    @classmethod
    def of(cls, tallies: HostArray, least: int) -> "Levels":
        """From a row for each truss of the edges, and the links, that reach no higher."""
        edges, links = tallies[::-1].cumsum(axis=0)[::-1].T
        groups = edges - links
        groups[: least - 2] = 0
        return cls(edges, groups)


class Members(NamedTuple):
    """One truss's groups: by most vertices, then most edges, then first edge in order of ids."""

    sizes: HostArray  # each group's vertices
    edges: HostArray
    vertices: Array  # the first group's in order of ids, then the next one's
    degrees: Array  # within the group
    bridges: HostArray  # positions of the vertices that stand several times: by most, then by id


class Decomposer(Protocol):
    """Holds a graph that has edges. Its device must be current, and each step needs the last."""

    def supports(self) -> Array:
        """The triangles on each edge, as int32."""

    def peel(self, supports: Array) -> Array:
        """Each edge's truss, as int32."""

    def link(self, trusses: Array, least: int) -> Levels:
        """Join the edges into groups, in each truss from `least` up, which is 3 or more."""

    def members(self, truss: int, levels: Levels) -> Members:
        """The groups of a truss that has some. This uses up the links."""

    def groups_of(self, pairs: HostArray) -> HostArray:
        """The group of the edge between each row's two vertices; -1 where there is none."""


def open_decomposer(graph: Graph, device: Device) -> Decomposer:
    """Move the graph to `device`, if need be."""
    if device.kind == "cuda":
        from warploom.gpu_kernels.truss.cuda import CudaDecomposer  # CuPy is optional

        return CudaDecomposer(graph)
    from warploom.gpu_kernels.truss.cpu import CpuDecomposer  # Numba is slow to import

    return CpuDecomposer(graph)
