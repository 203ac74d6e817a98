"""Elections on a GPU: launches votes.cu."""

import cupy
import numpy as np

from warploom.gpu_kernels.launching import accumulate, attribute, blocks_for, filling_grid, read
from warploom.gpu_kernels.lda.configs import VOTES
from warploom.gpu_kernels.lda.shapes import Rows
from warploom.gpu_kernels.transfer import upload
from warploom.values.arrays import Array
from warploom.values.mixtures import LEADING, Mixtures

_SHARED_BYTES = 48 * 1024  # that a block may have on every GPU


class PaddedRows:
    """Where a kernel writes up to LEADING entries a row: PADDED_ROWS of leaders.cuh."""

    def __init__(self, rows: int) -> None:
        self._offsets = cupy.zeros(rows + 1, np.int64)
        columns, shares = (cupy.empty(rows * LEADING, np.uint16) for _ in range(2))
        self.arguments = columns, shares, self._offsets[1:]

    def packed(self) -> Mixtures:
        offsets, rows = accumulate(self._offsets), len(self._offsets) - 1
        packed = [cupy.empty(read(offsets, rows), np.uint16) for _ in range(2)]
        arguments = (*self.arguments[:2], offsets, rows, *packed)
        VOTES.launch("pack_rows", blocks_for(rows * LEADING, 256), 256, *arguments)
        return Mixtures(offsets, *packed)


def counters_for(width: int) -> tuple[int, int]:
    """A warp's counters, with their gaps, and the warps of a block that can have them, or 0."""
    room = width + width // 32 + 1
    return room, min(4, _SHARED_BYTES // (4 * room))


def put(array: Array) -> Array:
    return upload(array)


def elect(rows: Rows, ballots: Mixtures, width: int, least: int = 0) -> Mixtures:
    out, (room, warps) = PaddedRows(rows.size), counters_for(width)
    if warps:
        grid, spilled = filling_grid(32 * rows.size, 32 * warps, waves=8), None
    else:
        grid = min(rows.size, 2 * attribute("MultiProcessorCount"))
        spilled = cupy.empty(grid * room, np.uint32)
    VOTES.launch(
        "elect",
        grid,
        32 * max(warps, 1),
        *(upload(rows.offsets), rows.size, upload(rows.items)),
        None if rows.values is None else upload(rows.values),
        *map(upload, (ballots.offsets, ballots.topics, ballots.shares)),
        *(width, room, least, spilled, *out.arguments),
        shared=4 * room * warps,
    )
    return out.packed()


def turn(rows: Rows, size: int, both: bool = False) -> Rows:
    starts, grid = cupy.zeros(size + 1, np.int64), blocks_for(8 * rows.size, 256)
    given = upload(rows.offsets, np.int64), rows.size, upload(rows.items, np.int32), int(both)
    VOTES.launch("turn_rows", grid, 256, *given, starts[1:], None)
    listed = cupy.empty(read(accumulate(starts), size), np.int32)
    VOTES.launch("turn_rows", grid, 256, *given, starts.copy(), listed)
    return Rows(starts, listed)
