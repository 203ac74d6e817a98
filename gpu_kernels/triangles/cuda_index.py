"""Builds the index that the hash and pivot kernels read. index.cu describes its parts."""

from dataclasses import dataclass
from typing import NamedTuple

import cupy
import numpy as np

from warploom.gpu_kernels.compile import Program
from warploom.gpu_kernels.launching import accumulate, attribute, blocks_for, read, row_teams
from warploom.gpu_kernels.triangles import configs
from warploom.values.arrays import Array
from warploom.values.execution import KernelConfig

WARP_KEYS, WARP_SPANS = 128, 512  # a pivot with more neighbours or spans is a block's task
SPANS_PER_THREAD = 16  # of a block's task, at most
BAND_SHARE = 0.7  # of L2, for one band of packed rows
# What a core costs, in look-ups of the pivot kernel.
PRODUCTS_PER_LOOKUP = 2500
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

    def as_argument(self) -> Array:
        return np.array([tuple(self)], dtype=_LAYOUT)


_LAYOUT = np.dtype([(name, np.int32) for name in Layout._fields])


@dataclass(frozen=True)
class Index:
    layout: Layout
    chunks: Array
    rows: Array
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
    offsets: Array, neighbors: Array, config: KernelConfig, per_vertex: bool
) -> Index | None:
    """The index, or None for a graph with rows that its spans cannot describe."""
    program = configs.indexing(offsets.itemsize == 8)
    csr, vertices, edges = (offsets, neighbors), len(offsets) - 1, len(neighbors)
    hubs, middle = min(config.hubs, vertices), config.kernel == "pivot"
    layout = Layout(vertices, vertices - hubs)

    lows = cupy.empty(vertices, np.int32)
    starts = cupy.zeros(vertices + 2, np.uint32)  # the last entry flags a row that is too long
    starts[:1].fill(4)  # room for the chunk of padding
    alignment = _READ_CHUNKS if edges >= 8 * vertices else 1  # short rows would be mostly gaps
    arguments = (*csr, vertices, layout.first_hub, alignment, lows, starts[1:], starts[-1:])
    program.launch("measure_rows", blocks_for(vertices, _BLOCK), _BLOCK, *arguments)
    accumulate(starts[:-1])
    if middle and config.core and not per_vertex:
        layout = _fit_core(program, offsets, neighbors, layout, config.core)
    chunk_count, too_long = starts[-2:].get().tolist()
    if too_long or edges // 4 + (1 + alignment) * min(vertices, edges) >= 2**32 - 4:
        return None
    if middle and hubs and not per_vertex:
        layout = _fit_bands(layout, chunk_count)

    chunks = cupy.empty((chunk_count, 4), np.uint32)
    rows = cupy.empty(vertices, np.uint64)
    core_words = layout.core_size * layout.core_sources // 32
    core = cupy.zeros(core_words, np.uint32) if core_words else None
    # Bucket b's size goes in cell b + 2, and its cursor is cell b + 1. Once every cursor has
    # reached the end of its bucket, cell b holds that bucket's offset.
    buckets = vertices + (layout.bands - 1) * hubs
    cursors = cupy.zeros(buckets + 2 if middle else 2, offsets.dtype)
    grid, lane_bits = row_teams(vertices, edges, _BLOCK)
    teams = (*csr, layout.as_argument(), lane_bits, lows, starts)
    sizes = cursors[2:] if middle else None
    program.launch("pack_rows", grid, _BLOCK, *teams, chunks, rows, sizes, core)
    if middle:
        accumulate(cursors)
        spans = cupy.empty(edges, np.uint64)
        owners = cupy.empty(edges, np.int32) if per_vertex else None
        program.launch("file_spans", grid, _BLOCK, *teams, rows, cursors[1:], spans, owners)
        bucket_offsets = cursors[:-1]
    else:
        spans, owners, bucket_offsets = None, neighbors, offsets
    del lows, starts, teams
    tasks = _cut_tasks(program, bucket_offsets, layout, rows, config)
    return Index(layout, chunks, rows, spans, owners, core, *tasks)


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
    return layout._replace(bands=bands, band_chunks=band_chunks) if bands > 4 else layout


def _cut_tasks(
    program: Program, bucket_offsets: Array, layout: Layout, rows: Array, config: KernelConfig
) -> tuple[Array, Array]:
    """The warps' tasks and the blocks', each row a `Task` of spans.cuh."""
    buckets = len(bucket_offsets) - 1
    places = cupy.zeros(buckets + 1, np.int64)
    spared = int(config.kernel == "hash")  # nothing in a row is beyond its last neighbour
    limits = (spared, WARP_KEYS, WARP_SPANS, SPANS_PER_THREAD * config.block_size)
    grid = blocks_for(buckets, _BLOCK)
    arguments = (bucket_offsets, buckets, layout.as_argument(), rows, *limits, places)
    program.launch("cut_tasks", grid, _BLOCK, *arguments, None, None)
    heavy, light = divmod(read(accumulate(places), -1), 2**32)
    tasks = cupy.empty((light + heavy, 4), np.int32)
    if len(tasks):
        program.launch("cut_tasks", grid, _BLOCK, *arguments, tasks, tasks[light:])
    return tasks[:light], tasks[light:]
