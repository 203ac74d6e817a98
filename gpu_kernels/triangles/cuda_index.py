"""Builds the index that the hash and pivot kernels read. index.cu describes its parts."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import cupy
import numpy as np

from warploom.gpu_kernels.compile import Program
from warploom.gpu_kernels.csr.cuda_bins import WINDOW_BITS, Binning, shifts_for
from warploom.gpu_kernels.launching import accumulate, attribute, blocks_for, read, room_for_marks
from warploom.gpu_kernels.triangles import configs
from warploom.values.arrays import Array
from warploom.values.execution import KernelConfig

WARP_KEYS, WARP_SPANS = 192, 512  # a pivot with more neighbours or spans is a block's task
SPANS_PER_THREAD = 16  # of a block's task, at most
BAND_SHARE = 0.7  # of L2, for one band of packed rows
# Where this share of the edges lead to hubs, so few spans lie beyond the busy pivots that those
# can go one by one, which saves a pass.
SKEWED_SHARE, BUSY_PIVOTS = 2 / 3, 2**18
# What a core costs, in look-ups of the pivot kernel.
PRODUCTS_PER_LOOKUP = 1500
POPCOUNT_SLOWDOWN = 100  # of a product without tensor cores; the best of 1 to 200 on an H200
CORE_START_UP = 10_000_000
CORE_BYTES_PER_EDGE = 4  # at most, so that memory follows the edges
_CORE_STEP, _SOURCE_GROUP, _MOST_SOURCES = 1024, 2048, 2**18
_READ_CHUNKS = 4  # in one 64-byte read of memory
_BLOCK = 256


class Layout(NamedTuple):
    """As in index.cu."""

    vertices: int
    first_hub: int
    bands: int = 1
    band_chunks: int = 1
    core_size: int = 0
    core_sources: int = 0

    @property
    def buckets(self) -> int:
        return self.vertices + (self.bands - 1) * (self.vertices - self.first_hub)

    def as_argument(self) -> Array:
        return np.array([tuple(self)], dtype=_LAYOUT)


_LAYOUT = np.dtype([(name, np.int32) for name in Layout._fields])


@dataclass(frozen=True)
class Index:
    layout: Layout
    chunks: Array
    rows: Array
    firsts: Array | None
    alignment: int  # rows end on a multiple of this many chunks
    spans: Array | None
    owners: Array | None
    core: Array | None
    warp_tasks: Array
    block_tasks: Array

    def tasks_of(self, share: int, shares: int) -> tuple[Array, Array]:
        """One share of the blocks' tasks and of the warps'."""
        if shares == 1:
            return self.block_tasks, self.warp_tasks
        lists = self.block_tasks, self.warp_tasks
        picked, counts = [cupy.empty_like(tasks) for tasks in lists], cupy.zeros(2, np.int32)
        for which, tasks in enumerate(lists):
            arguments = (tasks, len(tasks), share, shares, picked[which], counts[which:])
            grid = blocks_for(len(tasks), _BLOCK)
            configs.indexing(False).launch("pick_tasks", grid, _BLOCK, *arguments)
        heavy, light = counts.get().tolist()
        return picked[0][:heavy], picked[1][:light]


def build_index(
    offsets: Array, neighbors: Array, config: KernelConfig, per_vertex: bool, thrifty: bool
) -> Index | None:
    """The index, or None for a graph with rows that its spans cannot describe.

    If `thrifty`, spans go straight to their buckets, which takes half the memory and longer.
    """
    program = configs.indexing(offsets.itemsize == 8)
    csr, vertices, edges = (offsets, neighbors), len(offsets) - 1, len(neighbors)
    hubs, middle = min(config.hubs, vertices), config.kernel == "pivot"
    layout = Layout(vertices, vertices - hubs)

    lows = cupy.empty(vertices, np.int32)
    starts = cupy.zeros(vertices + 3, np.uint32)  # the last two are the notes of `measure_rows`
    alignment = _READ_CHUNKS if edges >= 8 * vertices else 1  # short rows would be mostly gaps
    arguments = (*csr, vertices, layout.first_hub, alignment, lows, starts[1:], starts[-2:])
    program.launch("measure_rows", blocks_for(vertices, _BLOCK), _BLOCK, *arguments)
    accumulate(starts[:-2])
    if middle and config.core and not per_vertex:
        layout = _fit_core(program, offsets, neighbors, layout, config.core)
    chunk_count, too_long, sampled_hubs = starts[-3:].get().tolist()
    if too_long or edges // 4 + (1 + alignment) * min(vertices, edges) >= 2**32 - 4:
        return None
    if middle and hubs and not per_vertex:
        layout = _fit_bands(layout, chunk_count)

    rows, chunk_marks = cupy.empty(vertices, np.uint64), room_for_marks(chunk_count)
    firsts = cupy.empty(vertices + 1, np.uint32) if configs.is_plain(config) else None
    edge_marks = room_for_marks(edges) if middle else None
    placed = (offsets, vertices, lows, starts, rows, firsts, chunk_marks, edge_marks)
    program.launch("place_rows", blocks_for(vertices, _BLOCK), _BLOCK, *placed)
    spans, core, bucket_offsets = None, None, offsets
    if middle:
        core_words = layout.core_size * layout.core_sources // 32
        core = cupy.zeros(core_words, np.uint32) if core_words else None
        source = (*csr, edges, edge_marks, layout.as_argument(), lows, rows, chunk_count)
        skewed = sampled_hubs * _BLOCK // 32 > SKEWED_SHARE * edges
        file = partial(_file_spans, program, source, layout, core)
        if not thrifty:
            with suppress(MemoryError):
                bucket_offsets, spans = file(_shifts(layout, edges, skewed))
        if spans is None:
            bucket_offsets, spans = file([0])

    chunks = cupy.empty((chunk_count, 4), np.uint32)
    owners = neighbors if not middle else cupy.empty(chunk_count, np.int32) if per_vertex else None
    packing = (*csr, layout.first_hub, lows, starts, chunk_marks, chunk_count, chunks)
    grid = blocks_for(chunk_count, _BLOCK)
    program.launch("pack_rows", grid, _BLOCK, *packing, owners if middle else None)
    tasks = _cut_tasks(program, bucket_offsets, layout, rows, config)
    return Index(layout, chunks, rows, firsts, alignment, spans, owners, core, *tasks)


def _shifts(layout: Layout, edges: int, skewed: bool) -> list[int]:
    if not skewed:
        return shifts_for(layout.buckets, edges)
    return shifts_for(layout.buckets - max(layout.vertices - BUSY_PIVOTS, 0), edges, WINDOW_BITS)


def _file_spans(
    program: Program, source: tuple[Array, ...], layout: Layout, core: Array, shifts: list[int]
) -> tuple[Array, Array]:
    """The buckets' offsets, and the spans in them. This also fills the core, if there is one."""
    offsets, _, edges, *_ = source
    binning = Binning(layout.buckets, edges, shifts, np.uint64, offsets.itemsize == 8)
    binning.count(program, "count_spans", *source, core)
    binning.fill(program, "file_spans", *source)
    return binning.finish()


def has_bit_product() -> bool:
    """Whether the GPU's tensor cores multiply bits. Older ones cannot; newer ones emulate it."""
    return 80 <= attribute("ComputeCapability") < 100


def _fit_core(
    program: Program, offsets: Array, neighbors: Array, layout: Layout, most: int
) -> Layout:
    """Give the layout the core whose saved look-ups outweigh its bit products the most."""
    groups = blocks_for(min(layout.vertices, _MOST_SOURCES), _SOURCE_GROUP)
    saved = cupy.zeros((groups, 32), np.int64)
    arguments = (offsets, neighbors, layout.vertices, _SOURCE_GROUP, _CORE_STEP, saved)
    program.launch("survey_cores", groups, 1024, *arguments)
    sizes = _CORE_STEP * np.arange(1.0, most // _CORE_STEP + 1)
    sources = _SOURCE_GROUP * np.arange(1.0, groups + 1)[:, None]
    products = sizes**2 / 2 * (sources - 2 * sizes / 3)
    if not has_bit_product():
        products *= POPCOUNT_SLOWDOWN
    gain = saved.get()[:, : len(sizes)].cumsum(axis=0) - products / PRODUCTS_PER_LOOKUP
    gain[(sources < sizes) | (sizes * sources / 8 > CORE_BYTES_PER_EDGE * len(neighbors))] = 0
    group, step = np.unravel_index(gain.argmax(), gain.shape)
    if gain[group, step] <= CORE_START_UP:
        return layout
    return layout._replace(core_size=int(sizes[step]), core_sources=int(sources[group, 0]))


def _fit_bands(layout: Layout, chunk_count: int) -> Layout:
    """Band the top third of the packed rows: they are the longest, and read the most often.

    Each band costs every hub another task, which only pays far beyond the size of L2.
    """
    band_chunks = int(BAND_SHARE * attribute("L2CacheSize")) // 16
    bands = chunk_count // band_chunks // 3 + 1
    fits = layout.vertices + bands * configs.HUBS < 2**31
    return layout._replace(bands=bands, band_chunks=band_chunks) if bands > 4 and fits else layout


def _cut_tasks(
    program: Program, bucket_offsets: Array, layout: Layout, rows: Array, config: KernelConfig
) -> tuple[Array, Array]:
    """The warps' tasks and the blocks', each row a `Task` of spans.cuh."""
    buckets = len(bucket_offsets) - 1
    places = cupy.zeros(buckets + 1, np.int64)
    by_row = int(config.kernel == "hash")
    limits = (by_row, WARP_KEYS, WARP_SPANS, SPANS_PER_THREAD * config.block_size)
    grid = blocks_for(buckets, _BLOCK)
    arguments = (bucket_offsets, buckets, layout.as_argument(), rows, *limits, places)
    program.launch("cut_tasks", grid, _BLOCK, *arguments, None, None)
    heavy, light = divmod(read(accumulate(places), -1), 2**32)
    tasks = cupy.empty((light + heavy, 4), np.int32)
    if len(tasks):
        program.launch("cut_tasks", grid, _BLOCK, *arguments, tasks, tasks[light:])
    return tasks[:light], tasks[light:]
