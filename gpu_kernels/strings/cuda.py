"""The dictionary of strings on the current GPU."""

import secrets

import cupy
import numpy as np

from warploom.gpu_kernels.launching import accumulate, blocks_for, read
from warploom.gpu_kernels.strings import Strings
from warploom.gpu_kernels.strings.configs import DICTIONARY
from warploom.gpu_kernels.transfer import download, pinned_empty, upload
from warploom.values.arrays import Array, HostArray

_BLOCK = 256
_BYTE_BITS = 36  # as in dictionary.cu
_PASSING_BYTES = 24  # per string of a piece: its offset, slot, sum and number
_WORTH_PINNING = 1 << 20


class CudaDictionary:
    piece = 1 << 22

    def __init__(self) -> None:
        self.size = self._filled = 0
        self._data, self._offsets = cupy.empty(1, np.uint8), cupy.zeros(1, np.int64)
        self._cells = cupy.zeros(1, np.uint64)
        self._seed = np.uint64(secrets.randbits(64))

    def buffer(self, size: int) -> HostArray:
        return pinned_empty(size) if size >= _WORTH_PINNING else np.empty(size, np.uint8)

    def peak_bytes(self, strings: int, data: int) -> int:
        held = (self._data, self._offsets, self._cells)
        lengths = (self._filled + data, self.size + strings + 1, 2 * (self.size + strings))
        grown = (a.itemsize * _room(n) for a, n in zip(held, lengths, strict=True) if n > len(a))
        return int(sum(a.nbytes for a in held) + sum(grown) + data + _PASSING_BYTES * strings)

    def add(self, strings: Strings) -> Array:
        count, known = strings.size, self.size
        self._make_room(2 * (known + count))
        data, offsets, cells = upload(strings.data), upload(strings.offsets), self._cells
        piece = (data, offsets, count, strings.columns)
        slots, sums = cupy.empty(count, np.uint32), cupy.zeros(count + 1, np.int64)
        table = (cells, len(cells) - 1, self._seed)
        _launch("claim_cells", count, *piece, self._data, self._offsets, known, *table, slots)
        _launch("mark_firsts", count, *piece[1:], known, cells, slots, sums)
        added, filled = divmod(read(accumulate(sums), -1), 1 << _BYTE_BITS)

        self._data = _grown(self._data, self._filled + filled)
        self._offsets = _grown(self._offsets, known + added + 1)
        numbers, found = cupy.empty(count, np.int32), (known, cells, slots, sums)
        _launch("write_numbers", count, *piece, self._data, self._offsets, *found, numbers)
        _launch("settle_cells", count, count, *found)
        self.size, self._filled = known + added, self._filled + filled
        return numbers

    def find(self, strings: Strings) -> Array:
        piece = (upload(strings.data), upload(strings.offsets), strings.size)
        table = (self._data, self._offsets, self._cells, len(self._cells) - 1, self._seed)
        numbers = cupy.empty(strings.size, np.int32)
        _launch("find_numbers", strings.size, *piece, *table, numbers)
        return numbers

    def distinct(self) -> Strings:
        out = Strings(np.empty(self._filled, np.uint8), np.empty(self.size + 1, np.int64))
        download(self._data[: self._filled], out.data)
        download(self._offsets[: self.size + 1], out.offsets)
        return out

    def _make_room(self, length: int) -> None:
        if length > len(old := self._cells):
            self._cells = cells = cupy.zeros(_room(length), np.uint64)
            _launch("move_cells", len(old), old, len(old), cells, len(cells) - 1)


def renumbered(numbers: Array, table: Array) -> Array:
    out = cupy.empty(len(numbers), np.int32)
    _launch("renumber", len(out), upload(numbers, np.int32), len(out), table, out)
    return out


def _launch(kernel: str, threads: int, *arguments: object) -> None:
    DICTIONARY.launch(kernel, blocks_for(threads, _BLOCK), _BLOCK, *arguments)


def _room(length: int) -> int:
    return 1 << (length - 1).bit_length()


def _grown(array: Array, length: int) -> Array:
    if length <= len(array):
        return array
    longer = cupy.empty(_room(length), array.dtype)
    cupy.copyto(longer[: len(array)], array)
    return longer
