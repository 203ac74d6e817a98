"""Counts the triangles of a graph that fits one device, on either twin."""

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
    graph: Graph, device: Device, config: KernelConfig, *, per_vertex: bool = False
) -> Counter:
    """Move the graph to `device` if need be, and index it as `config` and the job require."""
    check_kernel(config, device)
    if device.kind == "cuda":
        from warploom.gpu_kernels.triangles import cuda  # CuPy is optional

        return cuda.open_counter(graph, device, config, per_vertex=per_vertex)
    from warploom.gpu_kernels.triangles.cpu import CpuCounter  # Numba is slow to import

    return CpuCounter(graph)


class Labelling(Protocol):
    """Steps that relate a graph to labels on its vertices. A negative label is no label."""

    def keep_alike(self, graph: Graph, labels: Array) -> Graph:
        """The edges whose ends share a label. Each of its triangles lies within one label."""

    def close_wedges(self, graph: Graph, wedges_before: Array, wedges: Array) -> Array:
        """A row of corners for each triangle among one or more wedges, whose numbers rise.

        A wedge is a pair v < w in a row u. They are numbered by u, then w, then v.
        """


def labelling_for(graph: Graph) -> Labelling:
    """The twin for where the graph is. A GPU must be the current one."""
    if on_gpu(graph.offsets):
        from warploom.gpu_kernels.triangles import cuda_labels

        return cuda_labels
    from warploom.gpu_kernels.triangles import cpu_labels

    return cpu_labels
