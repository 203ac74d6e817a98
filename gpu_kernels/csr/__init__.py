"""Builds the oriented CSR from raw edge rows, on either twin.

On a GPU:

1. Number. Ids stand for themselves unless they are negative or far more spread out than there are
   rows; then they are sorted and renumbered first, which is slower.
2. Rank. Degrees come from a sample of the rows. If none stands out, as on a mesh, vertices keep
   their order and so their locality. Otherwise they go by degree, which keeps every row short.
3. Bucket. Each edge goes to the row of its lower end, in up to four passes and no global sort.
   A mesh whose rows are nearly in order takes one.
4. Sort each row, and drop its repeats. One block sorts a row of millions, in global memory.

Rows that do not fit stream through the GPU; past 16 passes the host builds the graph instead.
"""

from contextlib import nullcontext

from warploom.gpu_kernels.csr import vertices
from warploom.gpu_kernels.devices import on_device
from warploom.values.arrays import Array, on_gpu
from warploom.values.execution import Device
from warploom.values.graph import Edges, Graph


def build_csr(edges: Edges, device: Device) -> Graph:
    """Number the vertices, drop loops and repeats, and orient. The result stays on `device`.

    The rows may be on the host or on a GPU. Twins may number the vertices differently.
    """
    if device.kind == "cuda":
        from warploom.gpu_kernels.csr import cuda  # CuPy is optional

        return cuda.build(edges, device)
    from warploom.gpu_kernels.csr import cpu  # Numba is slow to import

    return cpu.build(edges)


def degrees(graph: Graph) -> Array:
    """Each vertex number's neighbours in both directions, as int32, where the graph is."""
    with on_device(graph.offsets.device.id) if on_gpu(graph.offsets) else nullcontext():
        return vertices.degrees(graph)
