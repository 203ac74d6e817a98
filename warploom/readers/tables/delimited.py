"""Delimited text as a table: CSV, TSV, and columns separated by whitespace."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from warploom.params.inputs import FileInput
from warploom.readers.parallel import ahead
from warploom.readers.streams.lines import Block, Lines, Records, lengths, matches
from warploom.readers.streams.reading import Reading
from warploom.readers.tables.extras import Tally, may_be_extras, without_extras
from warploom.readers.tables.headers import Layout, Placed
from warploom.readers.tables.splitting import (
    Dialect,
    Split,
    between_cells,
    regular_columns,
    split_blocks,
)
from warploom.readers.tables.table import Row, Rows, Table, is_integer, padded
from warploom.values.arrays import HostArray
from warploom.values.arrow import to_numpy

# A smaller file is read before Numba could be loaded.
_LARGE_BYTES = 16 << 20
_LARGE_LINES = 2_000_000


@dataclass
class DelimitedTable(Table):
    reading: Reading[FileInput]
    dialect: Dialect
    names: list[str]
    first_rows: list[Placed]
    layout: Layout
    fewest: int = 0  # fields that a row needs, whichever columns are wanted
    most: int = 0  # fields that a row may have, if more than there are names
    numeric: bool = False  # the sample holds nothing but numbers
    hint: str = ""  # what else a row of the wrong width may mean

    def __post_init__(self) -> None:
        self.bare_nulls = not self.dialect.bare_na
        self.joint = self.dialect.separator

    def sample(self) -> list[Row]:
        return self._sample

    @cached_property
    def _sample(self) -> list[Row]:
        return [padded(row.cells, len(self.names)) for row in self.first_rows[self.layout.start :]]

    def rows(self, columns: Sequence[int]) -> Iterator[Rows]:
        reading, ledger, (titles, _, names) = self.reading, self.reading.ledger, self.layout
        header = self.first_rows[titles].cells if names else []
        needed = max({*columns[: 2 if self.fewest else None]} - {self.spare}, default=0) + 1
        integers = all(is_integer(row[at]) for row in self.sample()[-1:] for at in columns)

        def shortcut(block: Block) -> Rows | None:
            found = self._integers(columns, block) if integers else None
            return found or self._regular(columns, block, header)

        def checked(each: tuple[Split | Rows, Block]) -> tuple[Split | Rows, Rows]:
            found, block = each
            if isinstance(found, Rows):
                return found, found
            records = self._checked(found.records, needed, block)
            return found, without_extras(records, header, columns, ledger)

        blocks = reading.blocks(self._count_top())
        if any(row.last > row.first for row in self.first_rows):
            blocks = between_cells(blocks, self.dialect.quote)
        tally = Tally(len(self.names), fewest=reading.scanned.rows, most=reading.scanned.rows)
        for found, rows in ahead(checked, split_blocks(blocks, self.dialect, ledger, shortcut)):
            tally.add(found, rows)
            yield rows
        tally.check(reading)

    def _regular(self, columns: Sequence[int], block: Block, header: Row) -> Rows | None:
        """The rows of a block in which there is nothing to count, leave out or refuse."""
        width = len(self.names)
        found = width > 1 and regular_columns(block, self.dialect, width, columns)
        if not found or may_be_extras(found[0], header).any():
            return None
        return Rows([found[at] for at in columns], block.numbers())

    @property
    def last_above(self) -> int:
        """The number of the last line above the data."""
        above, below = self.first_rows[: self.layout.start], self.first_rows[self.layout.start :]
        ends = [row.last for row in above] + [row.first - 1 for row in below[:1]]
        return max(ends, default=self.reading.head.first - 1)

    def _count_top(self) -> int:
        """Account for the lines above the data, and return the number of the last."""
        head, ledger, (titles, start, _) = self.reading.head, self.reading.ledger, self.layout
        above, last = self.first_rows[:start], self.last_above
        inside = {n for row in above for n in range(row.first, row.last + 1)}
        ledger.skip("title", titles)
        ledger.skip("header", start - titles)
        for number, line in enumerate(head.lines[: last + 1 - head.first], head.first):
            if number not in inside:
                ledger.skip("comment" if line.strip(f' \t"{self.dialect.separator}') else "blank")
        return last

    def _integers(self, columns: Sequence[int], block: Block) -> Rows | None:
        size = min(self.reading.size, self.reading.ledger.most_bytes)
        if size < _LARGE_BYTES and block.first < _LARGE_LINES:
            return None
        from warploom.readers.tables.integers import integer_rows

        return integer_rows(block, self.dialect.separator, len(self.names), list(columns))

    def _checked(self, records: Records, needed: int, block: Block) -> Records:
        ledger, width, separator = self.reading.ledger, len(self.names), self.dialect.separator
        if width > 1 and separator != " ":  # bare separators
            records = records.without(_filled_cells(records, 0) == 0, "blank", ledger)
        if self.numeric and separator == "\t" and (records.widths == 1).any():  # typed with spaces
            typed = (records.widths == 1) & matches(records.column(0), r"^[-\d.]+( +[-\d.]+)+$")
            again = Lines(records.where(typed).column(0), records.numbers[typed]).split()
            records = Records.merged([records.where(~typed), again])
        most = max(width, self.most)
        bad = records.widths < max(needed, self.fewest)
        if (records.widths > most).any():
            bad |= _filled_cells(records, most) > 0
        if not block.ended and len(records):  # the file may stop in the middle of its last row
            bad[-1] |= records.widths[-1] < min(records.widths[:-1], default=width)
        if bad.any() and self.reading.options.comment is None:
            remarks = bad & matches(records.column(0), "^[#%]")
            records, bad = records.without(remarks, "comment", ledger), bad[~remarks]
        worded = self.numeric and width > 2 and separator == " "
        if worded and not to_numpy(pc.ascii_is_decimal(records.column(0))).all():
            # A sentence may have as many words as there are columns.
            bad |= np.all([matches(records.column(at), r"^\D+$") for at in range(3)], axis=0)
        called = {" ": "whitespace", "\t": "tabs"}.get(separator, repr(separator))
        hint = "Quote cells that hold the separator, or name it with --separator, "
        hint += f"and check that the file is not cut off. {self.hint}".rstrip()
        problem = f"expected {width} fields separated by {called}"
        return records.refusing(bad, ledger, problem, hint, separator)


def _filled_cells(records: Records, start: int) -> HostArray:
    """How many fields of each row, from position `start` on, are not empty."""
    filled = np.concatenate([[0], np.cumsum(lengths(records.cells) > 0)])
    ends = records.starts + records.widths
    return filled[ends] - filled[np.minimum(records.starts + start, ends)]  # type: ignore[no-any-return]
