"""Lines and their fields as Arrow arrays that remember their line numbers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.readers.ledger import Ledger
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, to_numpy

BLANKS = " \t\n\v\f\0\x1a\xa0\u2007\u202f\u200b\u3000\ufeff"


class Block(NamedTuple):
    """Whole lines of valid UTF-8, each ending in a line feed."""

    data: bytes
    first: int  # the number of its first line
    lines: int
    ended: bool = True  # false if the last line had no line end of its own
    clipped: bool = False  # only the start of the file was asked for, and more follows

    def numbers(self) -> HostArray:
        return np.arange(self.first, self.first + self.lines)

    def ends(self) -> HostArray:
        """Where each line's line feed is."""
        return np.flatnonzero(codes_of(self.data) == ord("\n"))

    def above(self, rest: Block) -> Block:
        """Its lines but the last ones, which are `rest`."""
        return Block(self.data[: -len(rest.data)], self.first, self.lines - rest.lines)

    def after(self, start: Block | None) -> Block:
        if start is None:
            return self
        return Block(start.data + self.data, start.first, start.lines + self.lines, self.ended)

    def below(self, line: int) -> Block:
        if (above := line + 1 - self.first) <= 0:
            return self
        rest = self.data[self.ends()[above - 1] + 1 :]
        return self._replace(data=rest, first=line + 1, lines=self.lines - above)


def codes_of(text: bytes | pa.Array) -> HostArray:
    """The bytes of all its cells; none for a column that is not text."""
    if isinstance(text, bytes):
        return np.frombuffer(text, np.uint8)
    if not isinstance(text, pa.StringArray | pa.LargeStringArray) or not len(text):
        return np.empty(0, np.uint8)
    first, last = _offsets(text)[[0, -1]]
    return np.frombuffer(text.buffers()[2] or b"", np.uint8)[first:last]


def texts_at(codes: HostArray, offsets: HostArray, valid: pa.Buffer | None = None) -> pa.Array:
    buffers = [valid, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(codes)]
    return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def flat(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def holds(text: bytes | pa.Array, marks: bytes) -> bool:
    """Whether any of these bytes is in it, which is found far sooner than cell by cell."""
    codes = codes_of(text)
    least, most = (codes.min(initial=255), codes.max(initial=0)) if marks[1:] else (0, 255)
    if not (likely := [mark for mark in marks if least <= mark <= most]):
        return False
    buffers = [None, pa.py_buffer(np.array([0, len(codes)], np.int64)), pa.py_buffer(codes)]
    whole = pa.Array.from_buffers(pa.large_binary(), 1, buffers)
    return any(matches(whole, rf"\x{mark:02x}")[0] for mark in likely)  # RE2 calls memchr


def matches(text: pa.Array, pattern: str) -> HostArray:
    return to_numpy(pc.match_substring_regex(text, pattern))


def starting_with(text: pa.Array, marks: str) -> HostArray:
    """Which cells start with one of the bytes of these characters."""
    if not len(codes := codes_of(text)):
        return np.zeros(len(text), bool)
    offsets, marked = _offsets(text), np.zeros(256, bool)
    marked[list(marks.encode())] = True
    firsts = codes.take(offsets[:-1] - offsets[0] if offsets[0] else offsets[:-1], mode="clip")
    return marked.take(firsts) & (offsets[1:] > offsets[:-1])


def matches_among(text: pa.Array, marks: str, pattern: str) -> HostArray:
    """Which cells are empty or match, given the characters that a match can start with."""
    if (likely := starting_with(text, marks)).any():
        likely[likely] = matches(text.filter(from_numpy(likely)), pattern)
    return np.asarray(likely | (lengths(text) == 0))


def lengths(text: pa.Array) -> HostArray:
    """Each text's size in bytes; 0 for a null."""
    sizes = to_numpy(pc.binary_length(text))
    return np.where(to_numpy(text.is_valid()), sizes, 0) if text.null_count else sizes


def trimmed(text: pa.Array, characters: str = BLANKS) -> pa.Array:
    signed = codes_of(text).view(np.int8)  # so that only ASCII is above a space
    if characters == BLANKS and signed.min(initial=127) > ord(" "):
        return text
    return pc.utf8_trim(text, characters)


def _offsets(text: pa.Array) -> HostArray:
    kind = np.int32 if text.type == pa.string() else np.int64
    return np.frombuffer(text.buffers()[1], kind)[text.offset : text.offset + len(text) + 1]


@dataclass(frozen=True)
class Lines:
    text: pa.Array
    numbers: HostArray

    @classmethod
    def of(cls, block: Block, trim: str = BLANKS) -> Lines:
        text = texts_at(codes_of(block.data), np.append(0, block.ends() + 1))
        return cls(trimmed(text, trim), block.numbers())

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
        return self.without(starting_with(self.text, marks), "comment", ledger)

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
