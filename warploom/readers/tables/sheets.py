"""A sheet of an xlsx workbook as a table."""

import warnings
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from warploom.params.inputs import FileInput
from warploom.readers.files import File
from warploom.readers.ledger import Ledger, shown
from warploom.readers.streams.compression import damaged
from warploom.readers.streams.lines import BLANKS
from warploom.readers.tables.cells import spelled
from warploom.readers.tables.headers import Cues, Placed, find_layout, named_header
from warploom.readers.tables.table import (
    SAMPLE_ROWS,
    Row,
    Rows,
    is_totals,
    padded,
    skip_totals,
)

_BATCH_ROWS = 8192
_SHEET_ROWS = 1 << 20  # Excel's own limit


class SheetTable:
    def __init__(self, file: File, cues: Cues, options: FileInput, ledger: Ledger) -> None:
        self._file, self._options, self._ledger = file, options, ledger
        ledger.unit = "row"
        self._sheet, sample = self._choose_sheet(cues)
        # A table need not start in the first column.
        self._margin = min(next(at for at, cell in enumerate(row.cells) if cell) for row in sample)
        width = max(len(row.cells) for row in sample) - self._margin
        self._first = [r._replace(cells=padded(r.cells[self._margin :], width)) for r in sample]
        self._layout = find_layout(self._first, cues, options, ledger)
        self.names = self._layout.names or [""] * width

    def sample(self) -> list[Row]:
        return [row.cells for row in self._first[self._layout.start :]]

    def rows(self, columns: Sequence[int]) -> Iterator[Rows]:
        titles, start, _ = self._layout
        self._ledger.skip("title", titles + (self._options.skip_lines or 0))
        self._ledger.skip("header", start - titles)
        rows = self._data(islice(self._rows(self._sheet, self._ledger), start, None), columns)
        while batch := list(islice(rows, _BATCH_ROWS)):
            cells = [pa.array([row.cells[at] for row in batch], pa.string()) for at in columns]
            yield Rows(cells, np.array([row.first for row in batch]))

    def _data(self, rows: Iterator[Placed], columns: Sequence[int]) -> Iterator[Placed]:
        for row in rows:
            cells = padded(row.cells[self._margin :], len(self.names))
            if cells == self._layout.names:
                self._ledger.skip("header")
            elif cells[0].startswith("# ") and len(cells) > 1 and not any(cells[1:]):
                self._ledger.skip("comment")
            elif is_totals(cells, columns):
                skip_totals(self._ledger, cells[0])
            else:
                yield row._replace(cells=cells)

    def _choose_sheet(self, cues: Cues) -> tuple[str, list[Placed]]:
        with closing(self._read(None)) as names:
            titles = [str(title) for title in names]
        wanted, ledger = self._options.sheet, self._ledger
        listed = f"Its sheets are {', '.join(map(shown, titles))}."
        if wanted is not None:
            by_number = titles[int(wanted) - 1 :][:1] if wanted.isdecimal() and int(wanted) else []
            titles = [t for t in titles if t.casefold() == wanted.casefold()] or by_number
            if not titles:
                raise ledger.error(f"there is no sheet {wanted!r}", listed)
        samples = {title: list(islice(self._rows(title), SAMPLE_ROWS)) for title in titles}
        samples = {title: rows for title, rows in samples.items() if rows}
        if not samples:
            raise ledger.error("the workbook is empty", "Export it again.")
        fitting = [
            title
            for title, rows in samples.items()
            if named_header([row.cells for row in rows], cues, self._options) is not None
        ]
        fitting = (
            fitting or [title for title, rows in samples.items() if len(rows) > 5] or [*samples]
        )
        if len(fitting) > 1:
            raise ledger.error("several sheets hold tables", f"Choose one with --sheet. {listed}")
        if len(samples) > 1:
            ledger.note(f"read the sheet {shown(fitting[0])} (--sheet overrules).")
        return fitting[0], samples[fitting[0]]

    def _rows(self, sheet: str, ledger: Ledger | None = None) -> Iterator[Placed]:
        """The filled rows, each without the empty cells at its end."""
        last = self._options.skip_lines or 0
        for number, values in enumerate(self._read(sheet), 1):
            if number > _SHEET_ROWS:
                raise damaged(self._file.name, "workbook", "it has more rows than a sheet can")
            if number > last and any(value is not None for value in values):
                cells = [(spelled(value) or "").strip(BLANKS) for value in values]
                while cells and not cells[-1]:
                    cells.pop()
                if cells:
                    if ledger:
                        ledger.skip("blank", number - last - 1)
                    last = number
                    yield Placed(cells, number, number)

    def _read(self, sheet: str | None) -> Generator[Any, None, None]:
        """A sheet's rows of values or, without one, the titles of the visible sheets."""
        import openpyxl

        try:
            with self._file.path.open("rb") as stream:
                with warnings.catch_warnings(action="ignore"):  # about styles, which we ignore
                    book = openpyxl.load_workbook(stream, read_only=True, data_only=True)
                if sheet is None:
                    yield from (s.title for s in book.worksheets if s.sheet_state == "visible")
                else:
                    book[sheet].reset_dimensions()  # the size that it states is often wrong
                    yield from book[sheet].iter_rows(values_only=True)
        except Exception as error:  # openpyxl lets through whatever damage happens to cause
            raise damaged(self._file.name, "workbook", error) from None
