"""Counts triangles on a GPU, with the kernel that a config names."""

from abc import ABC, abstractmethod
from dataclasses import replace

import cupy
import numpy as np

from warploom.gpu_kernels.csr.cuda import list_sources
from warploom.gpu_kernels.devices import on_device
from warploom.gpu_kernels.launching import attribute, blocks_for, filling_grid, finish
from warploom.gpu_kernels.transfer import upload
from warploom.gpu_kernels.triangles import configs, cuda_index
from warploom.gpu_kernels.triangles.cuda_index import Index, build_index
from warploom.values.arrays import Array
from warploom.values.execution import Device, KernelConfig
from warploom.values.graph import Graph

WAVES = 4  # a striding kernel gets this many times the blocks that fit, so all end together
LIGHT_RUN = 8  # light tasks that a warp takes in a row, where there are plenty
_CORE_TILE, _CORE_THREADS, _CORE_STAGE_BYTES = 256, 256, 384 * 64  # as in core.cu


class CudaCounter(ABC):
    """What the kernels share: tallies on the device, and reading them."""

    def __init__(self, device: Device, vertices: int, per_vertex: bool) -> None:
        self._gpu = device.index
        self._per_vertex = per_vertex
        self._tallies = cupy.empty(vertices if per_vertex else configs.TALLIES, np.int64)

    def launch(self, share: int = 0, shares: int = 1) -> None:
        """Queue a count on the current device and stream, without waiting for it."""
        self._tallies.data.memset_async(0, self._tallies.nbytes)
        self._queue(share, shares)

    def count(self, share: int = 0, shares: int = 1) -> int:
        with on_device(self._gpu):
            self.launch(share, shares)
            return self.total()

    def total(self) -> int:
        """Wait for the last count that was launched, and return it."""
        if self._per_vertex:
            return int(self._tallies.sum()) // 3
        return int(self._tallies.get().sum())

    def count_per_vertex(self, share: int = 0, shares: int = 1) -> Array:
        if not self._per_vertex:
            raise ValueError("this counter was opened without per_vertex")
        with on_device(self._gpu):
            self.launch(share, shares)
            counts = self._tallies.copy()
            finish()
        return counts

    @abstractmethod
    def _queue(self, share: int, shares: int) -> None: ...


class _DirectCounter(CudaCounter):
    """The tricore, edge and vertex kernels, which read the CSR itself."""

    def __init__(
        self,
        offsets: Array,
        neighbors: Array,
        device: Device,
        config: KernelConfig,
        per_vertex: bool,
    ) -> None:
        vertices, edges = len(offsets) - 1, len(neighbors)
        super().__init__(device, vertices, per_vertex)
        self._program = configs.direct(offsets.itemsize == 8, per_vertex)
        self._config = config
        if config.kernel == "vertex":
            sources, items = None, vertices
        else:
            sources, items = list_sources(offsets, edges), edges
        self._arguments = (offsets, neighbors, sources, items)
        threads = items * (32 if config.kernel == "tricore" else 1)
        self._grid = filling_grid(threads, config.block_size, WAVES)

    def _queue(self, share: int, shares: int) -> None:
        name, block = f"count_{self._config.kernel}", self._config.block_size
        arguments = (*self._arguments, share, shares, self._tallies)
        self._program.launch(name, self._grid, block, *arguments)


class _PivotCounter(CudaCounter):
    """The hash and pivot kernels, and the dense core."""

    def __init__(
        self, index: Index, device: Device, config: KernelConfig, per_vertex: bool
    ) -> None:
        super().__init__(device, index.layout.vertices, per_vertex)
        self._index = index
        self._program = configs.pivoting(config, per_vertex)
        self._block = self._program.number("BLOCK_SIZE")

    def _queue(self, share: int, shares: int) -> None:
        index, tallies = self._index, self._tallies
        heavy, light = index.tasks_of(share, shares)
        if index.core is not None:
            self._queue_core(share, shares)
        rows = (index.chunks, index.rows, index.firsts, index.alignment)
        lists = (*rows, index.spans, index.owners, index.layout.first_hub)
        run = max(1, min(LIGHT_RUN, len(light) // (256 * attribute("MultiProcessorCount"))))
        grid = len(heavy) + blocks_for(len(light), run * self._block // 32)
        heavy_share = blocks_for(len(heavy) << 31, max(grid, 1))
        arguments = (*lists, heavy, light, len(light), run, heavy_share, tallies)
        self._program.launch("count_tasks", grid, self._block, *arguments)

    def _queue_core(self, share: int, shares: int) -> None:
        size, sources = self._index.layout.core_size, self._index.layout.core_sources
        program = configs.dense_core(cuda_index.has_bit_product())
        tile_rows = size // _CORE_TILE
        program.launch(
            "count_core",
            blocks_for(tile_rows * (tile_rows + 1), shares),
            _CORE_THREADS,
            *(self._index.core, size, sources, share, shares, self._tallies),
            shared=program.number("STAGES") * _CORE_STAGE_BYTES,
        )


def open_counter(
    graph: Graph,
    device: Device,
    config: KernelConfig,
    *,
    per_vertex: bool,
    thrifty: bool = False,
    wait: bool = True,
) -> CudaCounter:
    """Index the graph. Without `wait`, return while the GPU may still be indexing."""
    with on_device(device.index):
        csr = upload(graph.offsets), upload(graph.neighbors, np.int32)
        counter: CudaCounter
        if config.kernel in configs.DIRECT_KERNELS:
            counter = _DirectCounter(*csr, device, config, per_vertex)
        elif graph.edges and (index := build_index(*csr, config, per_vertex, thrifty)):
            counter = _PivotCounter(index, device, config, per_vertex)
        else:
            counter = _DirectCounter(*csr, device, replace(config, kernel="tricore"), per_vertex)
        if wait:
            finish()
    return counter


def resident_threads(config: KernelConfig) -> int:
    """The threads of a config's main kernel that fit a multiprocessor, by CUDA's occupancy API."""
    if config.kernel in configs.DIRECT_KERNELS:
        kernel = configs.direct(False, False).kernel(f"count_{config.kernel}")
    else:
        kernel = configs.pivoting(config, False).kernel("count_tasks")
    fit = cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor
    return int(fit(kernel.kernel.ptr, config.block_size, 0)) * config.block_size
