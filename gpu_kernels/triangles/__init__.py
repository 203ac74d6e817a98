"""Counts the triangles of a graph that fits one device, on either twin.

The GPU's kernels, for a triangle u < v < w:

vertex   A thread per u, with a row of up to four in registers. For meshes and roads.
edge     A thread per edge merges two rows. For small graphs and short rows.
tricore  A warp per edge searches the longer row, whose top levels are in shared memory (TriCore:
         Hu, Liu and Huang, SC 2018). For small, dense graphs.
hash     u's row is in shared memory, and its neighbours' rows stream past it. For even degrees.
pivot    v's row is, and only the part of u's row beyond v streams past. For large, skewed graphs.

In `hash` and `pivot`, the top 65,535 vertices are hubs: 16-bit numbers, looked up in an 8 KB
bitmap. Others go in a cuckoo table with two probes and no branch; if keys collide, other hashes
are tried, then smaller pieces. Rows are padded to 16-byte chunks, and a warp lays 32 uneven row
ends side by side, so that no lane idles. A warp takes a pivot of up to 192 neighbours, and a block
a larger one. `pivot` also visits the longest rows a cache-full at a time, and counts the dense
core on tensor cores; a survey of the top rows picks the core that saves the most, or none.
Per-vertex counts put a counter beside each slot of the table, and use no core.

With a row of over 262,140 ordinary vertices, both hand the graph to `tricore`, though the result
still names the config that was chosen. `pivot-b128-h65535-c32768` means 128 threads a block,
65,535 hubs, and a core of at most 32,768 vertices.
"""

from typing import Protocol

from warploom.gpu_kernels.triangles.configs import check_kernel
from warploom.values.arrays import Array, on_gpu
from warploom.values.execution import Device, KernelConfig
from warploom.values.graph import Graph


class Counter(Protocol):
    """Holds a graph and its index on one device. Both methods return when the work is done.

    The work is dealt into `shares` parts of about equal cost, whose results add up to the whole.
    """

    def count(self, share: int = 0, shares: int = 1) -> int:
        """The number of triangles."""

    def count_per_vertex(self, share: int = 0, shares: int = 1) -> Array:
        """The triangles at each vertex number, as int64, on this counter's device."""


def open_counter(
    graph: Graph,
    device: Device,
    config: KernelConfig,
    *,
    per_vertex: bool = False,
    thrifty: bool = False,
) -> Counter:
    """Move the graph to `device` if need be, and index it as `config` and the job require.

    Unless it is `thrifty`, a GPU may take twice its footprint while it indexes, if that is free.
    """
    check_kernel(config, device)
    if device.kind == "cuda":
        from warploom.gpu_kernels.triangles import cuda  # CuPy is optional

        return cuda.open_counter(graph, device, config, per_vertex=per_vertex, thrifty=thrifty)
    from warploom.gpu_kernels.triangles.cpu import CpuCounter  # Numba is slow to import

    return CpuCounter(graph)


class Labelling(Protocol):
    """Steps that relate a graph to labels on its vertices. A negative label is no label."""

    def keep_alike(self, graph: Graph, labels: Array) -> Graph:
        """The edges whose ends share a label. Each of its triangles lies within one label."""


def labelling_for(graph: Graph) -> Labelling:
    """The twin for where the graph is. A GPU must be the current one."""
    if on_gpu(graph.offsets):
        from warploom.gpu_kernels.triangles import cuda_labels

        return cuda_labels
    from warploom.gpu_kernels.triangles import cpu_labels

    return cpu_labels
