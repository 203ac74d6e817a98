"""Builds a host CSR with a GPU that cannot hold all the rows, by streaming them several times.

One pass tallies degrees, and one sizes the CSR's rows. Each further pass collects as many of those
as fit, which are sorted and sent back. The link moves rows faster than the host can sort them, so
this beats cpu.py while the passes are few.
"""

from itertools import pairwise
from typing import Any

import cupy
import numpy as np

from warploom.gpu_kernels.csr.configs import STREAMING
from warploom.gpu_kernels.csr.cpu_numbering import Slots, assign_slots, worth_ranking
from warploom.gpu_kernels.csr.cuda import sort_rows
from warploom.gpu_kernels.launching import accumulate, blocks_for, read
from warploom.gpu_kernels.scratch import Scratch, evict
from warploom.gpu_kernels.threads import slices
from warploom.gpu_kernels.transfer import download, upload
from warploom.progress import advance
from warploom.values.arrays import Array, HostArray
from warploom.values.graph import Edges, Graph

_MOST_PASSES = 16
_RANKING_BYTES = 40  # per slot, while the degrees are sorted
_VERTEX_BYTES = 24  # a row's start, its cursor and its final offset
_ITEM_BYTES = 8.1  # a row's items with repeats, the same without, and the lists of long rows
_SPARE_BYTES = 2**21
_MOST_PIECE_ROWS = 2**27
_BLOCK = 256


def build(edges: Edges, budget: float, scratch: Scratch) -> Graph | None:
    """The graph of host rows, within `budget` on the current GPU; None if that is too tight."""
    rows, room = len(edges), budget - _SPARE_BYTES
    if not rows or rows * _ITEM_BYTES > _MOST_PASSES * room:
        return None
    if edges.names is None:
        slots = assign_slots(edges.src, edges.dst, min(2 * rows, room / _RANKING_BYTES), scratch)
    else:
        slots = Slots(edges.src, edges.dst, len(edges.names))
    if _RANKING_BYTES * slots.span > room:
        return None
    stream = _Stream(slots, min(_MOST_PIECE_ROWS, int(room / 32)))

    numbers, order, ranked = _number(stream, keep_unused=edges.names is not None)
    size = len(order)
    starts = cupy.zeros(size + 1, np.int64)
    stream.launch("place_edges", numbers, 0, size, starts[1:], None)
    kept = read(accumulate(starts), -1)
    stages = _stages(starts, int((room - numbers.nbytes - _VERTEX_BYTES * size) / _ITEM_BYTES))
    if stages is None:
        return None

    offsets = np.zeros(size + 1, np.int32 if kept < 2**31 else np.int64)
    neighbors = scratch.empty(kept, np.int32)
    for first, last in pairwise(stages):
        own_offsets, own = _collect(stream, numbers, starts, first, last)
        filled = int(offsets[first])
        own_offsets += filled
        download(own, neighbors[filled : filled + len(own)])
        del own
        download(own_offsets[1:].astype(offsets.dtype), offsets[first + 1 : last + 1])
        del own_offsets
        evict(neighbors)
        advance("Building the graph", last, size)
    distinct = int(offsets[-1])
    return Graph(
        offsets,
        neighbors[:distinct],
        ranked=ranked,
        ids=slots.ids(order),
        names=edges.names,
        self_loops=rows - kept,
        repeats=kept - distinct,
    )


class _Stream:
    """Sends every row past a kernel of stream.cu."""

    def __init__(self, slots: Slots, piece_rows: int) -> None:
        self.slots = slots
        self._piece_rows = piece_rows

    def launch(self, kernel: str, *arguments: Any) -> None:
        slots, low = self.slots, np.uint32(self.slots.low % 2**32)
        for part in slices(len(slots.src), self._piece_rows):
            src, dst = upload(slots.src[part], np.int32), upload(slots.dst[part], np.int32)
            grid = blocks_for(len(src), _BLOCK)
            STREAMING.launch(kernel, grid, _BLOCK, src, dst, len(src), low, *arguments)
            del src, dst
            evict(slots.src, slots.dst)


def _number(stream: _Stream, keep_unused: bool) -> tuple[Array, HostArray, bool]:
    """Slot -> number, number -> slot, and whether the numbers rise with degree."""
    span = stream.slots.span
    numbers = cupy.empty(span, np.int32)  # first, or it would cut the pool's one block in two
    degrees = cupy.zeros(span, np.int64)
    stream.launch("tally_ends", degrees)
    used = int(cupy.count_nonzero(degrees))
    ranked = worth_ranking(int(degrees.max()), len(stream.slots.src), used)
    keys = cupy.minimum(degrees, 2**16 - 1 if ranked else int(not keep_unused)).astype(np.uint16)
    del degrees
    order = cupy.argsort(keys)[0 if keep_unused else span - used :].astype(np.int32)
    numbers[order] = cupy.arange(len(order), dtype=np.int32)
    on_host = np.empty(len(order), np.int32)
    download(order, on_host)
    return numbers, on_host, ranked


def _stages(starts: Array, capacity: int) -> list[int] | None:
    """The row at which each pass begins, then the end; None if the passes would be too many."""
    stages, size = [0], len(starts) - 1
    while stages[-1] < size:
        if len(stages) > _MOST_PASSES:  # or if one row, with its repeats, does not fit
            return None
        reach = starts[stages[-1] : stages[-1] + 1] + capacity
        stages.append(read(cupy.searchsorted(starts, reach, side="right"), 0) - 1)
    return stages


def _collect(
    stream: _Stream, numbers: Array, starts: Array, first: int, last: int
) -> tuple[Array, Array]:
    """The CSR of rows first..last, with offsets from 0."""
    # Row r's cursor is cell r + 1, so that it ends as the next row's offset.
    cursors = cupy.zeros(last - first + 1, np.int64)
    cupy.subtract(starts[first:last], read(starts, first), out=cursors[1:])
    loose = cupy.empty(read(starts, last) - read(starts, first), np.int32)
    if not len(loose):
        return cursors, loose
    stream.launch("place_edges", numbers, first, last, cursors[1:], loose)
    return sort_rows(cursors, loose)
