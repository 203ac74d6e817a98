"""Builds the CSR on a GPU: number the vertices, bucket the edges by row, sort each row."""

from typing import NamedTuple

import cupy
import numpy as np

from warploom.gpu_kernels.compile import Program
from warploom.gpu_kernels.csr import configs
from warploom.gpu_kernels.csr.cuda_bins import Binning, shifts_for
from warploom.gpu_kernels.csr.refusals import mixed_signs
from warploom.gpu_kernels.devices import on_device
from warploom.gpu_kernels.launching import (
    accumulate,
    blocks_for,
    filling_grid,
    finish,
    read,
    room_for_marks,
)
from warploom.gpu_kernels.transfer import upload
from warploom.values.arrays import Array
from warploom.values.execution import Device
from warploom.values.graph import Edges, Graph

NARROW_ROWS = 2**31 - 1  # more rows need 64-bit offsets
FULL_SAMPLE_ROWS = 2**21  # degrees are sampled beyond this
MOST_STRIDE = 8
_BLOCK = 256
_SEGMENT, _CLASSES, _RUN = 1024, 256, 16  # as in number.cu
_SHORT, _MEDIUM = 128, 1024  # as in sort_rows.cu


class _Dense(NamedTuple):
    """Rows whose ids are all in 0..size-1."""

    src: Array
    dst: Array
    size: int
    ids: Array | None = None  # the raw id of each, where those were too scattered to use


def build(edges: Edges, device: Device) -> Graph:
    with on_device(device.index):
        if not len(edges):
            size = 0 if edges.names is None else len(edges.names)
            return Graph(cupy.zeros(size + 1, np.int32), cupy.zeros(0, np.int32), names=edges.names)
        dense = _densify(edges)
        size, raw_ids = dense.size, dense.ids
        ranks, ids, in_order = _rank(dense)
        rows, looped = len(edges), cupy.zeros(size, np.bool_)
        shifts = [0] if in_order else shifts_for(size, rows)
        binning = Binning(size, rows, shifts, np.int32, rows > NARROW_ROWS)
        ends = dense.src, dense.dst
        # One block, which a later pass can use whole.
        pairs = (None, None) if ranks is None else tuple(cupy.empty((2, rows), np.int32))
        binning.count(_numbering(ends[0]), "count_pairs", *ends, rows, ranks, looped, *pairs)
        # Each step's input is dropped as soon as it has been read, to keep the peak low.
        ends = ends if ranks is None else (pairs[0], pairs[1])
        del dense, ranks, pairs
        binning.fill(_numbering(ends[0]), "fill_pairs", *ends, rows)
        del ends
        offsets, items = binning.finish()
        kept = len(items)
        offsets, items = sort_rows(offsets, items)
        if raw_ids is not None:
            raw_ids = raw_ids if ids is None else raw_ids[ids]
        finish()
    return Graph(
        offsets,
        items,
        ranked=ids is not None,
        ids=ids if raw_ids is None else raw_ids,
        present=looped if edges.names is None else None,
        names=edges.names,
        self_loops=len(edges) - kept,
        repeats=kept - len(items),
    )


def _numbering(ids: Array) -> Program:
    return configs.numbering(ids.itemsize, len(ids) > NARROW_ROWS)


def _densify(edges: Edges) -> _Dense:
    """Upload the rows. Ids are used as they are, unless their range is far wider than the rows."""
    if edges.names is not None:
        return _Dense(upload(edges.src, np.int32), upload(edges.dst, np.int32), len(edges.names))
    columns = edges.src, edges.dst
    narrow = all(np.can_cast(column.dtype, np.int32) for column in columns)
    dtype = np.dtype(np.int32 if narrow else np.int64)
    program = configs.numbering(dtype.itemsize, len(edges) > NARROW_ROWS)
    id_range = cupy.zeros(2, np.int64)

    def widen_range(piece: Array) -> None:
        grid = filling_grid(blocks_for(len(piece), 8), _BLOCK)
        program.launch("find_range", grid, _BLOCK, piece, len(piece), id_range)

    src, dst = (upload(column, dtype, widen_range) for column in columns)
    least, most = id_range.get().tolist()
    if least >= 0 and most < min(2 * len(edges) + 2**16, 2**31 - 2**17):
        return _Dense(src, dst, most + 1)

    if least < 0 and any(column.dtype == np.uint64 for column in columns):
        src, dst = _as_unsigned(edges, src, dst)
    ids = cupy.unique(cupy.concatenate([cupy.unique(src), cupy.unique(dst)]))
    src, dst = (cupy.searchsorted(ids, column).astype(np.int32) for column in (src, dst))
    return _Dense(src, dst, len(ids), ids)


def _as_unsigned(edges: Edges, src: Array, dst: Array) -> tuple[Array, Array]:
    """Give back their sign to ids of 2^63 and more, which the upload wrapped around."""
    wrapped = {
        raw.dtype.kind for raw, column in ((edges.src, src), (edges.dst, dst)) if column.min() < 0
    }
    if wrapped == {"i", "u"}:
        raise mixed_signs()
    return (src.view(np.uint64), dst.view(np.uint64)) if "u" in wrapped else (src, dst)


def _rank(dense: _Dense) -> tuple[Array | None, Array | None, bool]:
    """Each id's rank by degree and each rank's id, or None where no vertex stands out.

    Meshes and roads keep their own order, in which neighbours are near each other in memory.
    The flag says that their short rows come nearly in that order too, so that one pass bins them.
    """
    src, dst, size, _ = dense
    program, rows = _numbering(src), len(src)
    stride = min(MOST_STRIDE, 1 << (rows // FULL_SAMPLE_ROWS).bit_length() // 2)
    degrees = cupy.zeros(size + 2, np.uint32)
    found = degrees[size:]  # the highest degree, and the jumps
    grid = blocks_for(blocks_for(rows, stride) + _RUN, _BLOCK)
    program.launch("sample_degrees", grid, _BLOCK, src, dst, rows, stride, degrees, found[1:])
    segments = blocks_for(size, _SEGMENT)
    starts = cupy.zeros(_CLASSES * segments + 1, np.int32)
    program.launch("count_classes", segments, 32, degrees, size, starts[1:], found)
    most, jumps = found.get().tolist()
    if most * stride <= 4 * (2 * rows / size) + 64:
        return None, None, 16 * jumps < grid and rows <= 16 * size
    ranks, ids = cupy.empty(size, np.int32), cupy.empty(size, np.int32)
    program.launch("assign_ranks", segments, 32, degrees, size, accumulate(starts), ranks, ids)
    return ranks, ids, False


def sort_rows(loose_offsets: Array, loose: Array) -> tuple[Array, Array]:
    """The final offsets and neighbours, from rows that are unsorted and hold repeats."""
    program, size = configs.sorting(loose_offsets.itemsize == 8), len(loose_offsets) - 1
    offsets = cupy.zeros_like(loose_offsets)
    medium, long = (cupy.zeros(len(loose) // above + 1, np.int32) for above in (_SHORT, _MEDIUM))
    rows, sizes = (loose_offsets, loose), offsets[1:]
    program.launch("sort_short_rows", blocks_for(size, 128), 128, *rows, size, sizes, medium, long)
    grid = filling_grid(32 * len(medium), 128, waves=4)
    program.launch("sort_medium_rows", grid, 128, *rows, medium, sizes)
    grid = filling_grid(_BLOCK * len(long), _BLOCK, waves=4)
    program.launch("sort_long_rows", grid, _BLOCK, *rows, long, sizes)
    edges = read(accumulate(offsets), -1)
    if edges == len(loose):
        return offsets, loose
    neighbors, marks = cupy.empty(edges, np.int32), room_for_marks(edges)
    program.launch("mark_rows", blocks_for(size, _BLOCK), _BLOCK, offsets, size, marks)
    grid = blocks_for(edges, 4 * _BLOCK)
    program.launch("close_gaps", grid, _BLOCK, *rows, offsets, marks, edges, neighbors)
    return offsets, neighbors


def list_sources(offsets: Array, edges: int) -> Array:
    """The vertex whose row each edge is in."""
    program, size = configs.sorting(offsets.itemsize == 8), len(offsets) - 1
    lane_bits = min(4, max(1, (edges // max(size, 1)).bit_length() - 1))
    sources, grid = cupy.empty(edges, np.int32), blocks_for(size << lane_bits, _BLOCK)
    program.launch("list_sources", grid, _BLOCK, offsets, size, lane_bits, sources)
    return sources
