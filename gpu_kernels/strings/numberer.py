"""Passes Arrow strings through a twin's dictionary, in pieces that keep to a memory limit."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from itertools import accumulate, pairwise
from types import ModuleType
from typing import TypeAlias

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from warploom.errors import InputError
from warploom.gpu_kernels.devices import on_device, using
from warploom.gpu_kernels.strings import Dictionary, Strings, open_dictionary
from warploom.gpu_kernels.strings.lines import PlainLines, read_lines
from warploom.gpu_kernels.threads import slices, spread
from warploom.values.arrays import Array, HostArray, namespace, on_gpu, to_host
from warploom.values.execution import Device
from warploom.values.graph import MOST_VERTICES

Column: TypeAlias = pa.Array | pa.ChunkedArray  # of strings or binaries, with no nulls

_MOST_BYTES = 1 << 27  # of a piece
_LEAST_PIECE = 1 << 12
_LINES_BYTES = 1 << 26  # of a piece of plain lines
_LINE_BYTE_BYTES = 128  # of the limit, for each of those
_STRING_BYTES = 1024  # of the limit, for each string of a piece; most is left to the dictionary
_PACKED_AT_ONCE = 1 << 17  # strings that a thread copies
_HOST = Device("cpu")

log = logging.getLogger(__name__)


class Numberer:
    """Gives each distinct string a number, from 0, in the order in which they come.

    Numbers are int32. They stay on the GPU if there is no limit. If the distinct strings outgrow
    the limit or the GPU, the host goes on with them, and gives the same numbers.
    """

    def __init__(self, device: Device, limit: int | None = None) -> None:
        self._device, self._limit = device, limit
        try:
            with using(device):
                self._twin: Dictionary = open_dictionary(device)
        except MemoryError:
            self._device, self._twin = _HOST, open_dictionary(_HOST)

    def __len__(self) -> int:
        return self._twin.size

    def add(self, *columns: Column) -> list[Array]:
        """The numbers in each of some columns of equal length, which are taken row by row."""
        return self._in_pieces(columns, adding=True)

    def add_lines(self, file: int, offset: int, form: PlainLines) -> tuple[int, Array] | None:
        """Add the columns of the lines from `offset` on, as many as make a piece.

        Gives the bytes that were taken, and a row of numbers for each column. None means that
        nothing was: no whole line is left, one is not plain, or the GPU has no room for them.
        """
        if self._device.kind == "cpu":
            return None
        from warploom.gpu_kernels.strings.cuda_lines import split  # CuPy is optional

        size = min(_LINES_BYTES, self._limit // _LINE_BYTE_BYTES if self._limit else _LINES_BYTES)
        with suppress(MemoryError), using(self._device):
            lines = read_lines(file, offset, self._twin.buffer(size))
            strings = split(lines, form) if len(lines) else None
            if strings and self._has_room(strings.size, len(strings.data)):
                return len(lines), self._placed(self._twin.add(strings), strings.columns)
        return None

    def find(self, column: Column) -> Array:
        """Each string's number, or -1 if it was never added."""
        return self._in_pieces([column], adding=False)[0]

    def distinct(self) -> pa.Array:
        """The strings by number, as `large_binary`."""
        with using(self._device):
            data, offsets, _ = self._twin.distinct()
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
        return pa.Array.from_buffers(pa.large_binary(), len(self), buffers)

    def _in_pieces(self, columns: Sequence[Column], adding: bool) -> list[Array]:
        pieces: list[Array] = []
        start, length = 0, len(columns[0])
        while start < length:
            most = min(self._twin.piece, (self._limit or 1 << 62) // _STRING_BYTES)
            rows = min(max(most, _LEAST_PIECE) // len(columns), length - start)
            while rows > 1 and sum(c.slice(start, rows).nbytes for c in columns) > _MOST_BYTES:
                rows //= 2
            pieces.append(self._numbers([c.slice(start, rows) for c in columns], adding))
            start += rows
        sides = [[piece[at] for piece in pieces] for at in range(len(columns))]
        if self._limit is None:
            with suppress(MemoryError), using(self._device) as xp:
                return [concatenated(side, np.int32, xp) for side in sides]
        return [concatenated(side, np.int32) for side in sides]

    def _numbers(self, columns: Sequence[Column], adding: bool) -> Array:
        """A row of numbers for each column."""
        twin, count = self._twin, len(columns) * len(columns[0])
        if adding and twin.size + count > MOST_VERTICES:
            raise InputError(f"There can be at most {MOST_VERTICES:,} distinct ids.")
        if self._device.kind == "cuda":
            with suppress(MemoryError), using(self._device):
                if self._has_room(count, sum(column.nbytes for column in columns)):
                    strings = _packed(columns, twin)
                    return self._placed((twin.add if adding else twin.find)(strings), len(columns))
            twin = self._move_to_host()
        return self._placed(
            (twin.add if adding else twin.find)(_packed(columns, twin)), len(columns)
        )

    def _has_room(self, strings: int, data: int) -> bool:
        # CuPy's pool keeps the smaller arrays that a dictionary has outgrown.
        fits = self._limit is None or 2 * self._twin.peak_bytes(strings, data) <= self._limit
        return fits and len(self) + strings <= MOST_VERTICES

    def _placed(self, numbers: Array, columns: int) -> Array:
        return (numbers if self._limit is None else to_host(numbers)).reshape(columns, -1)

    def _move_to_host(self) -> Dictionary:
        log.info("The GPU has too little memory for these ids, so the host numbers them.")
        known = self.distinct()
        self._device, self._twin = _HOST, open_dictionary(_HOST)
        self.add(known)
        return self._twin


def as_strings(values: HostArray) -> pa.Array:
    """The bytes of each integer, or of each row of integers, so that they can be numbered."""
    width = values.itemsize * (values.shape[1] if values.ndim > 1 else 1)
    offsets = np.arange(0, width * len(values) + 1, width)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.large_binary(), len(values), buffers)


def as_values(distinct: pa.Array, dtype: DTypeLike) -> HostArray:
    """The integers that `as_strings` was given, from `Numberer.distinct`."""
    return np.frombuffer(distinct.buffers()[2], dtype, len(distinct))


def fetched(array: Array) -> HostArray:
    """`to_host`, from any thread and whichever GPU is current."""
    with on_device(array.device.id) if on_gpu(array) else nullcontext():
        return to_host(array)


def concatenated(parts: Sequence[Array], dtype: DTypeLike, xp: ModuleType = np) -> Array:
    """Flat arrays from anywhere as one: on the host, or with CuPy as `xp` on the current GPU."""
    if len(parts) == 1 and namespace(parts[0]) is xp and parts[0].dtype == dtype:
        return parts[0]
    starts = list(accumulate(map(len, parts), initial=0))
    whole = xp.empty(starts[-1], dtype)
    places = [(whole[a:b], part) for (a, b), part in zip(pairwise(starts), parts, strict=True)]
    if xp is np:
        threads = 1 + len(whole) // (4 * _PACKED_AT_ONCE)
        spread(lambda place: np.copyto(place[0], fetched(place[1])), places, threads)
        return whole
    for place, part in places:  # plain copies, for which nothing is compiled
        if on_gpu(part):
            xp.copyto(place, part)
        elif len(part):
            place.set(np.ascontiguousarray(part, dtype))
    return whole


def renumbered(numbers: Array, table: Array) -> Array:
    """`table[numbers]`, and -1 for -1, all in int32. It is made where `table` is."""
    if on_gpu(table):
        from warploom.gpu_kernels.strings import cuda  # CuPy is optional

        return cuda.renumbered(numbers, table)
    numbers, out = fetched(numbers), np.empty(len(numbers), np.int32)

    def look_up(part: slice) -> None:
        if len(table):
            table.take(numbers[part], out=out[part], mode="clip")
        out[part][numbers[part] < 0] = -1

    spread(look_up, slices(len(numbers), _PACKED_AT_ONCE))
    return out


def _packed(columns: Sequence[Column], twin: Dictionary) -> Strings:
    """The columns' chunks end to end, copied on all cores."""
    chunks = [
        (chunk.buffers()[2], _offsets(chunk)[part.start : part.stop + 1])
        for column in columns
        for chunk in (column.chunks if isinstance(column, pa.ChunkedArray) else [column])
        for part in slices(len(chunk), _PACKED_AT_ONCE)
    ]
    firsts = list(accumulate((len(bounds) - 1 for _, bounds in chunks), initial=0))
    starts = list(accumulate((int(bounds[-1] - bounds[0]) for _, bounds in chunks), initial=0))
    data, offsets = twin.buffer(starts[-1]), twin.buffer(8 * firsts[-1] + 8).view(np.int64)

    def copy(at: int) -> None:
        (source, bounds), start, stop = chunks[at], starts[at], starts[at + 1]
        if stop > start:
            data[start:stop] = np.frombuffer(source, np.uint8, stop - start, int(bounds[0]))
        np.add(bounds[:-1], np.int64(start) - bounds[0], out=offsets[firsts[at] : firsts[at + 1]])

    spread(copy, range(len(chunks)), 1 + firsts[-1] // (4 * _PACKED_AT_ONCE))
    offsets[-1] = starts[-1]
    return Strings(data, offsets, len(columns))


def _offsets(chunk: pa.Array) -> HostArray:
    kind = np.dtype(np.int32 if chunk.type in (pa.string(), pa.binary()) else np.int64)
    return np.frombuffer(chunk.buffers()[1], kind, len(chunk) + 1, chunk.offset * kind.itemsize)
