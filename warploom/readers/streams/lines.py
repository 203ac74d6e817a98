"""Lines and their fields as Arrow arrays that remember their line numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.readers.ledger import Ledger
from warploom.readers.streams.decoding import Block
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, to_numpy

BLANKS = " \t\n\v\f\0\x1a\xa0\u2007\u202f\u200b\u3000\ufeff"


def matches(text: pa.Array, pattern: str) -> HostArray:
    return to_numpy(pc.match_substring_regex(text, pattern))


def lengths(text: pa.Array) -> HostArray:
    """Each text's size in bytes; 0 for a null."""
    sizes = to_numpy(pc.binary_length(text))
    return np.where(to_numpy(text.is_valid()), sizes, 0) if text.null_count else sizes


def text_bytes(column: pa.Array) -> bytes:
    """All its text, in which a mark is found far sooner than cell by cell."""
    is_text = isinstance(column, pa.StringArray | pa.LargeStringArray)
    return bytes(column.buffers()[2] or b"") if is_text else b""


def trimmed(text: pa.Array, characters: str = BLANKS) -> pa.Array:
    data = np.frombuffer(text.buffers()[2] or b"", np.int8)  # signed, so that only ASCII is above
    if characters == BLANKS and data.min(initial=127) > ord(" "):
        return text
    return pc.utf8_trim(text, characters)


@dataclass(frozen=True)
class Lines:
    text: pa.Array
    numbers: HostArray

    @classmethod
    def of(cls, block: Block, trim: str = BLANKS, heads: HostArray | None = None) -> Lines:
        """The block's lines, trimmed. Those that are not `heads` go on the line before."""
        numbers = np.arange(block.first, block.first + block.lines)
        offsets = np.zeros(block.lines + 1, np.int32)
        offsets[1:] = np.flatnonzero(np.frombuffer(block.data, np.uint8) == ord("\n")) + 1
        if heads is not None:
            offsets, numbers = offsets[np.append(heads, True)], numbers[heads]
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(block.data)]
        text = pa.Array.from_buffers(pa.string(), len(numbers), buffers)
        return cls(trimmed(text, trim), numbers)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, part: slice) -> Lines:
        return Lines(self.text[part], self.numbers[part])

    def where(self, keep: HostArray) -> Lines:
        return self if keep.all() else Lines(self.text.filter(from_numpy(keep)), self.numbers[keep])

    def without(self, drop: HostArray, reason: str, ledger: Ledger) -> Lines:
        ledger.skip(reason, int(drop.sum()))
        return self.where(~drop)

    def filled(self, ledger: Ledger) -> Lines:
        return self.without(lengths(self.text) == 0, "blank", ledger)

    def uncommented(self, ledger: Ledger, marks: str = "#%") -> Lines:
        return self.without(self.starting_with(marks), "comment", ledger)

    def starting_with(self, marks: str) -> HostArray:
        """Which lines start with one of these ASCII characters."""
        _, offsets, data = self.text.buffers()
        if not len(self) or not data:
            return np.zeros(len(self), bool)
        starts = np.frombuffer(offsets, np.int32, len(self) + 1, 4 * self.text.offset)
        firsts = np.frombuffer(data, np.uint8).take(starts[:-1], mode="clip")
        marked = np.zeros(256, bool)
        marked[list(marks.encode())] = True
        return marked[firsts] & (np.diff(starts) > 0)

    def replaced(self, pattern: str, replacement: str) -> Lines:
        return Lines(pc.replace_substring_regex(self.text, pattern, replacement), self.numbers)

    def split(self, separator: str = " ", times: int | None = None) -> Records:
        """The fields. A space stands for any run of whitespace, and an empty line has none."""
        if separator == " ":
            fields = pc.ascii_split_whitespace(self.text, max_splits=times)
        else:
            fields = pc.split_pattern(self.text, separator, max_splits=times)
        offsets = to_numpy(fields.offsets)
        widths = np.diff(offsets) * (lengths(self.text) > 0)
        return Records(fields.values, offsets[:-1], widths, self.numbers)


@dataclass(frozen=True)
class Records:
    """Rows of text fields. Row r is `cells[starts[r] : starts[r] + widths[r]]`."""

    cells: pa.Array
    starts: HostArray
    widths: HostArray
    numbers: HostArray  # of the line on which each row starts

    @classmethod
    def of(cls, rows: Mapping[int, Sequence[str]]) -> Records:
        widths = np.fromiter(map(len, rows.values()), np.int64, len(rows))
        cells = pa.array(list(chain.from_iterable(rows.values())), pa.string())
        return cls(cells, widths.cumsum() - widths, widths, np.array(list(rows), np.int64))

    @classmethod
    def merged(cls, parts: Sequence[Records]) -> Records:
        """The rows of all, in the order of their lines."""
        if len(parts := [part for part in parts if len(part)] or parts[:1]) == 1:
            return parts[0]
        shifts = np.cumsum([0, *(len(part.cells) for part in parts)])
        rows = np.hstack(
            [[p.starts + n, p.widths, p.numbers] for p, n in zip(parts, shifts, strict=False)]
        )
        cells = pa.concat_arrays([part.cells for part in parts])
        return cls(cells, *rows[:, np.argsort(rows[2], kind="stable")])

    def __len__(self) -> int:
        return len(self.numbers)

    def where(self, keep: HostArray | slice) -> Records:
        if not isinstance(keep, slice) and keep.all():
            return self
        return Records(self.cells, self.starts[keep], self.widths[keep], self.numbers[keep])

    def without(self, drop: HostArray, reason: str, ledger: Ledger) -> Records:
        ledger.skip(reason, int(drop.sum()))
        return self.where(~drop)

    def column(self, index: int | HostArray) -> pa.Array:
        """One field of each row; null where the row is too short."""
        return self.cells.take(from_numpy(self.starts + index, valid=self.widths > index))

    def tails(self, start: int) -> tuple[pa.Array, HostArray]:
        """Every field from position `start` on, and the row that each is in."""
        sizes = np.maximum(self.widths - start, 0)
        rows = np.repeat(np.arange(len(self)), sizes)
        shifts = self.starts + start - (sizes.cumsum() - sizes)
        return self.cells.take(from_numpy(np.arange(len(rows)) + shifts[rows])), rows

    def row(self, index: int) -> list[str]:
        cells = self.cells.slice(self.starts[index], min(self.widths[index], 1 << 20))
        return [cell or "" for cell in cells.to_pylist()]

    def refusing(
        self, bad: HostArray, ledger: Ledger, problem: str, hint: str = "", separator: str = " "
    ) -> Records:
        """The rows that are left when the ledger has heard of the bad ones."""
        for index in np.flatnonzero(bad).tolist():
            ledger.bad(self.numbers[index], problem, separator.join(self.row(index)), hint)
        return self.where(~bad)


def whole_numbers(cells: pa.Array) -> HostArray:
    """Counts and indices as int64, however they are written (3, 003, 3.0, 3e0); else -1."""
    if pa.types.is_integer(cells.type):
        return to_numpy(cells).astype(np.int64)
    plain = to_numpy(pc.ascii_is_decimal(cells)) & (lengths(cells) < 19)
    if plain.all():
        return to_numpy(cells.cast(pa.int64()))
    numeric = matches(cells, r"^\+?\d{1,18}(\.\d*)?([eE][-+]?\d\d?)?$")
    values = cells.filter(from_numpy(numeric)).cast(pa.float64())
    floats = np.frombuffer(values.buffers()[1] or b"", np.float64, len(values))
    numbers = np.full(len(cells), -1)
    numbers[numeric] = np.where((floats % 1 == 0) & (floats < 2**53), floats, -1)
    return numbers
