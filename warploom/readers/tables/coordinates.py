"""Sparse matrices written as a size and then an entry a line: Matrix Market, and UCI's corpora."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from warploom.params.inputs import FileInput
from warploom.readers.streams.reading import Head, Reading
from warploom.readers.tables.delimited import DelimitedTable
from warploom.readers.tables.headers import Layout, usual_width
from warploom.readers.tables.sniffing import sample_rows
from warploom.readers.tables.splitting import COMMENT, Dialect
from warploom.readers.tables.table import Rows

_BANNER = re.compile(r".{0,8}?matrix[ _-]?market\s*(matrix\b.*|coordinate\b.*|$)", re.IGNORECASE)


class Size(NamedTuple):
    rows: int
    columns: int
    entries: int
    line: int  # the last of the header


def banner(head: Head) -> list[str] | None:
    """The words of a Matrix Market banner, however many percent signs stand before it."""
    found = next(filter(None, map(_BANNER.match, head.lines[:5])), None)
    return found[1].lower().split() if found else None


def declared_size(head: Head) -> Size | None:
    """The three numbers that open the data, on one line or, in UCI's format, on three."""
    content = ((n, line) for n, line in head.content() if not _BANNER.match(line))
    numbers: list[int] = []
    for number, line in islice(content, 3):
        cells = line.replace(",", " ").split()
        if len(cells) not in (1, 3) or not all(re.fullmatch(r"[0-9]{1,18}", c) for c in cells):
            break
        numbers += map(int, cells)
        if len(numbers) == 3:
            return Size(numbers[0], numbers[1], numbers[2], number)
    return None


def entries(reading: Reading[FileInput], size: Size, *, values: bool) -> Iterator[Rows]:
    """Each entry's row, column and perhaps value. A file that holds too few or many is refused."""
    head = reading.head
    first = next((line for number, line in head.content() if number > size.line), "")
    dialect = Dialect("," if re.match(r"\d+,", first) else " ", comment=COMMENT)
    sample = sample_rows(head, dialect)
    start = sum(row.first <= size.line for row in sample)
    width = max(usual_width([row.cells for row in sample[start:]]), 2)
    table = DelimitedTable(reading, dialect, [""] * width, sample, Layout(0, start, None))
    table.fewest, table.most, table.numeric = 2, width + 1, True

    bad, found = reading.ledger.skipped["bad"], 0
    for rows in table.rows([0, 1, 2] if values and width > 2 else [0, 1]):
        before = reading.ledger.skipped["bad"]
        found += len(rows.places)
        yield rows
        bad += reading.ledger.skipped["bad"] - before  # these were found, then refused
    reading.check_count(found + reading.ledger.skipped["bad"] - bad, size.entries, "entries")
