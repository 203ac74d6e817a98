"""The dictionary of strings on the host. Its cells are those of dictionary.cu."""

import secrets
from functools import partial
from typing import TYPE_CHECKING, Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from warploom.gpu_kernels.strings import Strings
from warploom.gpu_kernels.threads import slices, spread
from warploom.jit import serial
from warploom.values.arrays import HostArray

_AT_ONCE = 1 << 15  # strings that a thread takes
_ONE, _WORD, _HALF = np.uint64(1), np.uint64(8), np.uint64(32)
# Without Numba's runtime, threads do not contend for the arrays' reference counts.
_bare = partial(serial, _nrt=False, no_cfunc_wrapper=True)
_inlined = partial(_bare, forceinline=True, no_cpython_wrapper=True)


class CpuDictionary:
    piece = 1 << 19

    def __init__(self) -> None:
        self.size = 0
        self._data, self._offsets = np.empty(0, np.uint8), np.zeros(513, np.uint64)
        self._cells = np.zeros(1024, np.uint64)
        self._seed = np.uint64(secrets.randbits(64))

    def buffer(self, size: int) -> HostArray:
        return np.empty(size, np.uint8)

    def peak_bytes(self, strings: int, data: int) -> int:
        held = self._data.nbytes + self._offsets.nbytes + self._cells.nbytes
        return 3 * held + 4 * data + 88 * strings  # arrays double, and the old ones go last

    def add(self, strings: Strings) -> HostArray:
        numbers, hashes = self._look_up(strings)
        if (needed := int(self._offsets[self.size]) + len(strings.data)) > len(self._data):
            self._data = _grown(self._data, max(needed, 2 * len(self._data)))
        piece, row = (strings.data, strings.offsets.view(np.uint64), hashes, numbers), 0
        while True:
            known = (self._data, self._offsets, self._cells)
            row, self.size = _add_missing(*piece, *known, strings.columns, row, self.size)
            if row * strings.columns == strings.size:
                return numbers
            self._offsets = _grown(self._offsets, len(self._cells) + 1)
            self._cells = np.zeros(2 * len(self._cells), np.uint64)
            _move_cells(known[2], self._cells)

    def find(self, strings: Strings) -> HostArray:
        return self._look_up(strings)[0]

    def distinct(self) -> Strings:
        offsets = self._offsets[: self.size + 1].astype(np.int64)
        return Strings(self._data[: offsets[-1]].copy(), offsets)

    def _look_up(self, strings: Strings) -> tuple[HostArray, HostArray]:
        numbers, hashes = np.empty(strings.size, np.int32), np.empty(strings.size, np.uint32)
        offsets, known = strings.offsets.view(np.uint64), (self._data, self._offsets, self._cells)

        def look(part: slice) -> None:
            piece = (strings.data, offsets[part.start :], hashes[part], numbers[part])
            _look_up(*piece, *known, self._seed)

        spread(look, slices(strings.size, _AT_ONCE))
        return numbers, hashes


def _grown(array: HostArray, length: int) -> HostArray:
    longer = np.empty(length, array.dtype)
    longer[: len(array)] = array
    return longer


if TYPE_CHECKING:

    def _word_at(data: HostArray, at: Any) -> Any: ...

else:

    @intrinsic
    def _word_at(_, data, at):
        """Eight bytes from any address."""

        def generate(context, builder, signature, arguments):
            start = context.make_array(data)(context, builder, arguments[0]).data
            place = builder.bitcast(builder.gep(start, arguments[1:]), ir.IntType(64).as_pointer())
            return builder.load(place, align=1)

        return numba.uint64(data, numba.uint64), generate


@_inlined
def _mixed(state: Any, word: Any) -> Any:
    state = (state ^ word) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ state >> _HALF) * np.uint64(0xBF58476D1CE4E5B9)
    return state ^ state >> np.uint64(29)


@_inlined
def _last_word(data: HostArray, start: Any, stop: Any) -> Any:
    """A string's last eight bytes, or all that it has."""
    if stop - start >= _WORD:
        return _word_at(data, stop - _WORD)
    word = np.uint64(0)
    while start < stop:
        word, start = word << _WORD | np.uint64(data[start]), start + _ONE
    return word


@_inlined
def _slot_of(
    data: HostArray,
    start: Any,
    stop: Any,
    hashed: Any,
    known_data: HostArray,
    known_offsets: HostArray,
    cells: HostArray,
) -> Any:
    """Where a string's cell is, or else the empty one that it would take."""
    mask = np.uint64(len(cells) - 1)
    slot = hashed & mask
    while cells[slot]:
        if cells[slot] >> _HALF == hashed:
            after = np.uint64(np.uint32(cells[slot]))
            at, other, end = start, known_offsets[after - _ONE], known_offsets[after]
            if end - other == stop - start:
                differences = _last_word(data, start, stop) ^ _last_word(known_data, other, end)
                while at + _WORD < stop:
                    differences |= _word_at(data, at) ^ _word_at(known_data, other)
                    at, other = at + _WORD, other + _WORD
                if not differences:
                    break
        slot = (slot + _ONE) & mask
    return slot


@_bare
def _look_up(
    data: HostArray,
    offsets: HostArray,
    hashes: HostArray,
    numbers: HostArray,
    known_data: HostArray,
    known_offsets: HostArray,
    cells: HostArray,
    seed: Any,
) -> None:
    """Write each string's hash, and its number or -1."""
    for i in range(len(hashes)):  # kept apart from the next loop, so that its cache misses overlap
        at, stop = offsets[i], offsets[i + 1]
        state = _mixed(seed * (stop - at + _ONE), _last_word(data, at, stop))
        while at + _WORD < stop:
            state, at = _mixed(state, _word_at(data, at)), at + _WORD
        hashes[i] = state >> _HALF
    for i in range(len(hashes)):
        start, stop, hashed = offsets[i], offsets[i + 1], np.uint64(hashes[i])
        slot = _slot_of(data, start, stop, hashed, known_data, known_offsets, cells)
        numbers[i] = np.int64(np.uint32(cells[slot])) - 1


@_bare
def _add_missing(
    data: HostArray,
    offsets: HostArray,
    hashes: HostArray,
    numbers: HostArray,
    known_data: HostArray,
    known_offsets: HostArray,
    cells: HostArray,
    columns: int,
    first_row: int,
    size: int,
) -> tuple[int, int]:
    """Go on until the table is half full. Gives the row that was reached, and the new size."""
    rows = len(numbers) // columns
    for row in range(first_row, rows):
        for column in range(columns):
            i = column * rows + row
            if numbers[i] >= 0:
                continue
            start, stop, hashed = offsets[i], offsets[i + 1], np.uint64(hashes[i])
            slot = _slot_of(data, start, stop, hashed, known_data, known_offsets, cells)
            if not cells[slot]:
                if 2 * size == len(cells):
                    return row, size
                end = known_offsets[size]
                while start < stop:
                    known_data[end] = data[start]
                    start, end = start + _ONE, end + _ONE
                size += 1
                known_offsets[size], cells[slot] = end, hashed << _HALF | np.uint64(size)
            numbers[i] = np.int64(np.uint32(cells[slot])) - 1
    return rows, size


@_bare
def _move_cells(old: HostArray, cells: HostArray) -> None:
    mask = np.uint64(len(cells) - 1)
    for cell in old:
        if cell:
            slot = cell >> _HALF & mask
            while cells[slot]:
                slot = (slot + _ONE) & mask
            cells[slot] = cell
