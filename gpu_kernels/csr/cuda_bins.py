"""Groups values by key on a GPU, in a few passes of bins.cuh and with no global sort."""

from typing import Any

import cupy
import numpy as np
from numpy.typing import DTypeLike

from warploom.gpu_kernels.compile import Program
from warploom.gpu_kernels.csr import configs
from warploom.gpu_kernels.launching import accumulate, blocks_for, read
from warploom.values.arrays import Array

BITS_PER_PASS = 9  # more bins make shorter runs
ONE_PASS_ITEMS = 2**21  # this few stay in L2, however they are scattered
WINDOW_BITS, _THREADS = 10, 512  # as in bins.cuh
_SPREAD = 3


def shifts_for(keys: int, items: int, bits_per_pass: int | None = None) -> list[int]:
    """How many bits of a key below `keys` are still unsorted after each pass."""
    bits = (keys - 1).bit_length()
    passes = blocks_for(bits, bits_per_pass or BITS_PER_PASS) if items > ONE_PASS_ITEMS else 1
    return [bits * left // passes for left in reversed(range(1, passes))] + [0]


class Binning:
    """The caller's kernels make the first pass, `count` and then `fill`, and `finish` the rest.

    A kernel's last arguments are the shift, the spread, and what its tile function writes.
    """

    def __init__(
        self, keys: int, items: int, shifts: list[int], value: DTypeLike, wide: bool
    ) -> None:
        self._keys, self._count, self._value = keys, items, np.dtype(value)
        self._shifts, self._wide = list(shifts), wide
        self._tile = _THREADS * configs.BATCHES[self._value.itemsize]
        self._cells: Array = None
        self._items: Array = None

    def count(self, program: Program, kernel: str, *source: Any) -> None:
        shift, spread = self._bins
        # Cell c's size goes in entry c + 2, and its cursor is entry c + 1. Once every cursor has
        # reached the end of its cell, entry c holds that cell's offset.
        cells = blocks_for(self._keys, 1 << shift) << spread
        self._cells = cupy.zeros(cells + 2, np.int64 if self._wide else np.int32)
        program.launch(kernel, self._grid, _THREADS, *source, shift, spread, self._cells[2:])
        accumulate(self._cells)

    def fill(self, program: Program, kernel: str, *source: Any) -> None:
        (shift, spread), grid, item_bytes = self._bins, self._grid, 4 + self._value.itemsize
        if self._items is None:  # only the first pass drops items
            self._count = read(self._cells, -1)
        words = item_bytes // 4 * self._count
        self._items = cupy.empty(words, np.int32) if shift else cupy.empty(self._count, self._value)
        arguments = (*source, shift, spread, self._cells[1:], self._items, self._count)
        program.launch(kernel, grid, _THREADS, *arguments, shared=self._tile * item_bytes)

    def finish(self) -> tuple[Array, Array]:
        """Each key's offset, and the values."""
        program = configs.bucketing(self._value.itemsize, self._wide)
        while parent_shift := self._shifts.pop(0):
            self.count(program, "count_bins", self._items, self._count, parent_shift)
            self.fill(program, "fill_bins", self._items, self._count, parent_shift)
        found, self._cells, self._items = (self._cells[:-1], self._items), None, None
        return found

    @property
    def _bins(self) -> tuple[int, int]:
        """The pass's shift and spread. The last one's cells are the keys themselves."""
        return self._shifts[0], min(_SPREAD, self._shifts[0])

    @property
    def _grid(self) -> int:
        return blocks_for(self._count, self._tile)
