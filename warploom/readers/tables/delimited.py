"""Delimited text as a table: CSV, TSV, and columns separated by whitespace."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pyarrow.compute as pc

from warploom.params.inputs import FileInput
from warploom.readers.streams.decoding import Block
from warploom.readers.streams.lines import Lines, Records, lengths, matches
from warploom.readers.streams.reading import Reading
from warploom.readers.tables.extras import without_extras
from warploom.readers.tables.headers import Layout, Placed
from warploom.readers.tables.splitting import Dialect, split_blocks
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

    def sample(self) -> list[Row]:
        return self._sample

    @cached_property
    def _sample(self) -> list[Row]:
        return [padded(row.cells, len(self.names)) for row in self.first_rows[self.layout.start :]]

    def rows(self, columns: Sequence[int]) -> Iterator[Rows]:
        ledger, (titles, _, names) = self.reading.ledger, self.layout
        blocks = self.reading.blocks(after=self._count_top())
        integers = all(is_integer(row[at]) for row in self.sample()[-1:] for at in columns)
        shortcut = partial(self._integers, list(columns) * integers)
        header = self.first_rows[titles].cells if names else []
        for found, block in split_blocks(blocks, self.dialect, ledger, shortcut):
            if isinstance(found, Records):
                if len(self.names) > 1 and self.dialect.separator != " ":  # bare separators
                    found = found.without(_filled_cells(found, 0) == 0, "blank", ledger)
                needed = max(columns[: 2 if self.fewest else None]) + 1
                records = self._checked(found, needed, block)
                found = without_extras(records, header, columns, ledger)
            yield found

    def _count_top(self) -> int:
        """Account for the lines above the data, and return the number of the last."""
        head, ledger, (titles, start, _) = self.reading.head, self.reading.ledger, self.layout
        above = self.first_rows[:start]
        ends = [row.last for row in above] + [r.first - 1 for r in self.first_rows[start:][:1]]
        last = max(ends, default=head.first - 1)
        inside = {n for row in above for n in range(row.first, row.last + 1)}
        ledger.skip("title", titles)
        ledger.skip("header", start - titles)
        for number, line in enumerate(head.lines[: last + 1 - head.first], head.first):
            if number not in inside:
                ledger.skip("comment" if line.strip(f' \t"{self.dialect.separator}') else "blank")
        return last

    def _integers(self, columns: list[int], block: Block) -> Rows | None:
        size = min(self.reading.size, self.reading.ledger.most_bytes)
        if not columns or (size < _LARGE_BYTES and block.first < _LARGE_LINES):
            return None
        from warploom.readers.tables.integers import integer_rows

        return integer_rows(block, self.dialect.separator, len(self.names), columns)

    def _checked(self, records: Records, needed: int, block: Block) -> Records:
        ledger, width, separator = self.reading.ledger, len(self.names), self.dialect.separator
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
