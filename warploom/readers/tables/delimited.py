"""Delimited text as a table: CSV, TSV, and columns separated by whitespace."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.params.inputs import FileInput
from warploom.readers.streams.decoding import Block
from warploom.readers.streams.lines import Lines, Records, lengths, matches
from warploom.readers.streams.reading import Reading
from warploom.readers.tables.dialects import Dialect
from warploom.readers.tables.headers import Layout, Placed
from warploom.readers.tables.splitting import split_blocks
from warploom.readers.tables.table import (
    TOTALS_LABEL,
    Row,
    Rows,
    is_integer,
    is_totals,
    padded,
    skip_totals,
)
from warploom.values.arrays import HostArray
from warploom.values.arrow import to_numpy

# A smaller file is read before Numba could be loaded.
_LARGE_BYTES = 16 << 20
_LARGE_LINES = 2_000_000
_CALLED = {" ": "whitespace", "\t": "tabs"}


@dataclass
class DelimitedTable:
    reading: Reading[FileInput]
    dialect: Dialect
    names: list[str]
    first_rows: list[Placed]
    layout: Layout
    fewest: int = 0  # fields that a row needs, whichever columns are wanted
    most: int = 0  # fields that a row may have, if more than there are names
    numeric: bool = False  # the sample holds nothing but numbers
    hint: str = ""  # what else a row of the wrong width may mean

    def sample(self) -> list[Row]:
        return [padded(row.cells, len(self.names)) for row in self.first_rows[self.layout.start :]]

    def rows(self, columns: Sequence[int]) -> Iterator[Rows]:
        ledger = self.reading.ledger
        blocks = self.reading.blocks(after=self._count_top())
        integers = all(is_integer(row[at]) for row in self.sample()[-1:] for at in columns)
        shortcut = partial(self._integers, list(columns)) if integers else None
        for found, block in split_blocks(blocks, self.dialect, ledger, shortcut):
            if isinstance(found, Records):
                records = self._checked(self._without_padding(found), max(columns) + 1, block)
                found = self._without_totals(records, columns)
            yield found

    def _count_top(self) -> int:
        """Account for the lines above the data, and return the number of the last."""
        head, ledger, (titles, start, _) = self.reading.head, self.reading.ledger, self.layout
        above = self.first_rows[:start]
        last = above[-1].last if above else head.first - 1
        if start < len(self.first_rows):
            last = max(last, self.first_rows[start].first - 1)
        inside = {n for row in above for n in range(row.first, row.last + 1)}
        ledger.skip("title", titles)
        ledger.skip("header", start - titles)
        for number, line in enumerate(head.lines[: last + 1 - head.first], head.first):
            if number not in inside:
                filled = line.replace(self.dialect.separator, "").strip(' \t"')
                if not filled and len(self.names) == 1 and line.strip():
                    return number - 1  # an empty document in quotes, which the sample left out
                ledger.skip("comment" if filled else "blank")
        return last

    def _integers(self, columns: list[int], block: Block) -> Rows | None:
        if self.reading.size < _LARGE_BYTES and block.first < _LARGE_LINES:
            return None
        from warploom.readers.tables.integers import integer_rows

        return integer_rows(block, self.dialect.separator, len(self.names), columns)

    def _without_padding(self, records: Records) -> Records:
        """Without rows of bare separators, and the header again where files were joined."""
        ledger = self.reading.ledger
        if len(self.names) > 1 and self.dialect.separator != " ":
            blank = _filled_cells(records, 0) == 0
            ledger.skip("blank", int(blank.sum()))
            records = records.where(~blank)
        if self.layout.names and len(self.names) > 1:
            header = self.first_rows[self.layout.titles].cells
            at = max(range(len(header)), key=lambda at: len(header[at]))
            again = to_numpy(pc.starts_with(records.column(at), header[at])).copy()
            for index in np.flatnonzero(again).tolist():
                again[index] = records.row(index) == header
            ledger.skip("header", int(again.sum()))
            records = records.where(~again)
        return records

    def _without_totals(self, records: Records, columns: Sequence[int]) -> Rows:
        cells = [records.column(at) for at in columns]
        if all(lengths(column).all() for column in cells):
            return Rows(cells, records.numbers)
        keep = np.ones(len(records), bool)
        for index in np.flatnonzero(matches(records.column(0), TOTALS_LABEL)).tolist():
            if is_totals(row := records.row(index), columns):
                skip_totals(self.reading.ledger, row[0])
                keep[index] = False
        if keep.all():
            return Rows(cells, records.numbers)
        records = records.where(keep)
        return Rows([records.column(at) for at in columns], records.numbers)

    def _checked(self, records: Records, needed: int, block: Block) -> Records:
        ledger, width = self.reading.ledger, len(self.names)
        if self.numeric and self.dialect.separator == "\t" and (records.widths == 1).any():
            records = _with_spaces_as_tabs(records)
        most = max(width, self.most)
        bad = records.widths < max(needed, self.fewest)
        if (records.widths > most).any():
            bad |= _filled_cells(records, most) > 0
        if (
            not block.ended
            and len(records)
            and records.widths[-1] < min(records.widths[:-1], default=width)
        ):
            bad[-1] = True  # the file stops in the middle of its last row
        if bad.any() and self.reading.options.comment is None:
            remarks = bad & matches(records.column(0), "^[#%]")
            ledger.skip("comment", int(remarks.sum()))
            records, bad = records.where(~remarks), bad[~remarks]
        if self.numeric and width > 2 and self.dialect.separator == " ":
            bad |= _in_words(records)  # a sentence with as many words as there are columns
        separator = _CALLED.get(self.dialect.separator, repr(self.dialect.separator))
        return records.refusing(
            bad,
            ledger,
            f"expected {width} fields separated by {separator}",
            "Quote cells that hold the separator, or name it with --separator, "
            f"and check that the file is not cut off. {self.hint}".rstrip(),
        )


def _filled_cells(records: Records, start: int) -> HostArray:
    """How many fields of each row, from position `start` on, are not empty."""
    filled = np.concatenate([[0], np.cumsum(lengths(records.cells) > 0)])
    ends = records.starts + records.widths
    return filled[ends] - filled[np.minimum(records.starts + start, ends)]  # type: ignore[no-any-return]


def _in_words(records: Records) -> HostArray:
    worded = ~to_numpy(pc.ascii_is_decimal(records.column(0)))
    if worded.any():
        for at in range(3):
            worded &= matches(records.column(at), r"^\D+$")
    return worded


def _with_spaces_as_tabs(records: Records) -> Records:
    """Rows of numbers that were typed into a tab-separated file with spaces."""
    typed = (records.widths == 1) & matches(records.column(0), r"^[-\d.]+( +[-\d.]+)+$")
    others = records.where(typed)
    again = Lines(others.column(0), others.numbers).split()
    starts, widths = records.starts.copy(), records.widths.copy()
    starts[typed], widths[typed] = again.starts + len(records.cells), again.widths
    cells = pa.concat_arrays([records.cells, again.cells])
    return replace(records, cells=cells, starts=starts, widths=widths)
