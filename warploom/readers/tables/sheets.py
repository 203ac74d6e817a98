"""A sheet of an xlsx workbook as a table."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from warploom.params.inputs import FileInput
from warploom.readers import limits
from warploom.readers.files import File
from warploom.readers.ledger import Ledger, shown
from warploom.readers.streams.compression import damaged
from warploom.readers.streams.lines import BLANKS, Records
from warploom.readers.tables.cells import spelled
from warploom.readers.tables.extras import without_extras
from warploom.readers.tables.headers import Cues, Placed, find_layout, named_header
from warploom.readers.tables.table import SAMPLE_ROWS, Row, Rows, Table

_FILLED_CELL = re.compile(rb"""\sr=["']([A-Z]{1,3})(\d{1,7})["'][^<>/]*>""")


class SheetTable(Table):
    def __init__(self, file: File, cues: Cues, options: FileInput, ledger: Ledger) -> None:
        self._options, self._ledger = options, ledger
        self._sheet, self._first = self._chosen(_sheets(file, ledger), cues)
        self._layout = find_layout(self._first, cues, options, ledger)
        self.names = self._layout.names or [""] * len(self._first[0].cells)

    def sample(self) -> list[Row]:
        return [row.cells for row in self._first[self._layout.start :]]

    def rows(self, columns: Sequence[int]) -> Iterator[Rows]:
        ledger, (titles, start, header) = self._ledger, self._layout
        ledger.skip("title", titles + (self._options.skip_lines or 0))
        ledger.skip("header", start - titles)
        rows = islice(self._rows(self._sheet, ledger), start, None)
        while batch := list(islice(rows, 8192)):
            remarks = [r for r, *_ in batch if r[0][:2] == "# " and r[1:] and not any(r[1:])]
            ledger.skip("comment", len(remarks))
            kept = {row.first: row.cells for row in batch if row.cells not in remarks}
            yield without_extras(Records.of(kept), header or [], columns, ledger)

    def _chosen(self, sheets: dict[str, Any], cues: Cues) -> tuple[Any, list[Placed]]:
        wanted, ledger, titles = self._options.sheet, self._ledger, list(sheets)
        listed = f"Its sheets are {', '.join(map(shown, titles))}."
        if wanted is not None:
            numbered = [title for n, title in enumerate(titles, 1) if str(n) == wanted]
            if not (titles := [t for t in titles if t.casefold() == wanted.casefold()] or numbered):
                raise ledger.error(f"there is no sheet {wanted!r}", listed)
        found = {title: list(islice(self._rows(sheets[title]), SAMPLE_ROWS)) for title in titles}
        if not (found := {title: rows for title, rows in found.items() if rows}):
            raise ledger.error("the workbook is empty", "Export it again.")
        cells = {title: [row.cells for row in rows] for title, rows in found.items()}
        named = [t for t in found if named_header(cells[t], cues, self._options) is not None]
        title, *others = named or [t for t in found if len(found[t]) > 5] or found
        if others:
            raise ledger.error("several sheets hold tables", f"Choose one with --sheet. {listed}")
        if len(found) > 1:
            ledger.note(f"read the sheet {shown(title)} (--sheet overrules).", sheet=title)
        return sheets[title], found[title]

    def _rows(self, sheet: Any, ledger: Ledger | None = None) -> Iterator[Placed]:
        """The filled rows, from the first column that holds anything."""
        last = self._options.skip_lines or 0
        for number, values in enumerate(sheet.iter_rows() if sheet.start else (), 1):
            cells = [(spelled(value) or "").strip(BLANKS) for value in values[-sheet.width :]]
            if number > last and any(cells):
                if ledger:
                    ledger.skip("blank", number - last - 1)
                yield Placed(cells, last := number, number)


def _sheets(file: File, ledger: Ledger) -> dict[str, Any]:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    try:
        with zipfile.ZipFile(file.path) as archive, file.path.open("rb") as stream:
            if sum(entry.file_size for entry in archive.infolist()) > 16 * ledger.most_bytes:
                ledger.cut = True
                raise ValueError("it is too large for a glance")
            # calamine holds a sheet as a full rectangle, and refuses only a very large one.
            for entry in archive.infolist():
                if entry.file_size < limits.LINE_BYTES // 4 and "sheets/" in entry.filename:
                    cells = _FILLED_CELL.findall(archive.read(entry)) or [(b"A", b"1")]
                    width = max(int(letters, 36) for letters in {cell[0] for cell in cells}) - 9
                    size = max(int(cell[1]) for cell in cells) * (width % 36 + width // 36 * 26)
                    if size > limits.most_unpacked(len(cells), "cells"):
                        raise ValueError("a stray cell lies far outside the table")
            book = CalamineWorkbook.from_filelike(stream)
            visible = (s for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible)
            return {sheet.name: book.get_sheet_by_name(sheet.name) for sheet in visible}
    except Exception as error:  # zipfile lets through whatever damage happens to cause
        raise damaged(file.name, "workbook", error) from None
