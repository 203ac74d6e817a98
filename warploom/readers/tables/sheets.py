"""A sheet of an xlsx workbook as a table."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import islice
from typing import Any
from xml.etree import ElementTree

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

_CELL_BYTES = 30  # about what a filled cell takes in the XML
_FILLED_CELL = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^>/]{0,150}>(?!</)')


class SheetTable(Table):
    bare_nulls = True

    def __init__(self, file: File, cues: Cues, options: FileInput, ledger: Ledger) -> None:
        self._options, self._ledger = options, ledger
        self._sheet, self._first = self._chosen(_sheets(file, options.sheet, ledger), cues)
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
        ledger, titles = self._ledger, list(sheets)
        found = {title: list(islice(self._rows(sheets[title]), SAMPLE_ROWS)) for title in titles}
        if not (found := {title: rows for title, rows in found.items() if rows}):
            raise ledger.error("the workbook is empty", "Export it again.")
        cells = {title: [row.cells for row in rows] for title, rows in found.items()}
        named = [t for t in found if named_header(cells[t], cues, self._options) is not None]
        title, *others = named or [t for t in found if len(found[t]) > 5] or found
        if others:
            hint = f"Choose one with --sheet. {_listed(titles)}"
            raise ledger.error("several sheets hold tables", hint)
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


def _sheets(file: File, wanted: str | None, ledger: Ledger) -> dict[str, Any]:
    """The visible sheets, or only the one that is `wanted`."""
    from python_calamine import CalamineWorkbook

    try:
        with zipfile.ZipFile(file.path) as archive, file.path.open("rb") as stream:
            size = sum(entry.file_size for entry in archive.infolist())
            ledger.cut = size > 8 * ledger.most_bytes
            start = _start_of(archive, int(ledger.most_bytes)) if ledger.cut else stream
            most = limits.most_unpacked(size // _CELL_BYTES, "cells")
            parts = _visible_parts(opened := zipfile.ZipFile(start))
            titles = list(parts) if wanted is None else _called(wanted, list(parts))
            if not (stray := _stray_cell(opened, {t: parts[t] for t in titles}, most)) and titles:
                start.seek(0)
                book = CalamineWorkbook.from_filelike(start)
                return {title: book.get_sheet_by_name(title) for title in titles}
    except Exception as error:  # zipfile lets through whatever damage happens to cause
        raise damaged(file.name, "workbook", error) from None
    if stray:
        hint = "Delete it, or choose another sheet with --sheet." if titles[1:] else "Delete it."
        raise ledger.error(f"a stray cell lies far outside the table: {stray}", hint)
    if wanted is not None:
        raise ledger.error(f"there is no sheet {wanted!r}", _listed(list(parts)))
    return {}


def _listed(titles: list[str]) -> str:
    return f"Its sheets are {', '.join(map(shown, titles))}."


def _called(wanted: str, titles: list[str]) -> list[str]:
    numbered = [title for n, title in enumerate(titles, 1) if str(n) == wanted]
    return [title for title in titles if title.casefold() == wanted.casefold()] or numbered


def _visible_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """Where each visible sheet lies in the workbook, by its title."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    parts = {link.get("Id"): posixpath.join("/xl", link.get("Target", ""))[1:] for link in links}
    sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
    return {
        sheet.get("name", ""): parts[next((v for k, v in sheet.items() if k.endswith("}id")), None)]
        for sheet in sheets
        if sheet.get("state", "visible") == "visible"
    }


def _stray_cell(archive: zipfile.ZipFile, parts: dict[str, str], most: int) -> str | None:
    """How far one of these sheets reaches, if over `most` cells. calamine would hold them all."""
    for title, name in parts.items():
        if name not in archive.NameToInfo:
            continue
        columns, rows, data = set[bytes](), set[int](), b""
        with archive.open(name) as part:
            while more := part.read(1 << 20):
                data = data[-200:] + more  # a tag may lie across the cut
                if cells := _FILLED_CELL.findall(data):
                    columns.update(column for column, _ in cells)
                    rows |= {int(cells[0][1]), int(cells[-1][1])}
        numbers = {reduce(lambda n, letter: 26 * n + letter - 64, c, 0): c for c in columns}
        if rows and (max(rows) - min(rows) + 1) * (max(numbers) - min(numbers) + 1) > most:
            corner = f"column {numbers[max(numbers)].decode()} and row {max(rows):,}"
            return f"the sheet {shown(title)} reaches to {corner}"
    return None


def _start_of(archive: zipfile.ZipFile, size: int) -> io.BytesIO:
    """A workbook of the first rows, for a glance: calamine reads only whole sheets."""
    with zipfile.ZipFile(start := io.BytesIO(), "w") as copy:
        for name in (name for name in archive.namelist() if name.endswith((".xml", ".rels"))):
            strings = "sharedStrings" in name  # they are in the order of their first use
            last, closing = (
                (b"</si>", b"</sst>") if strings else (b"</row>", b"</sheetData></worksheet>")
            )
            with archive.open(name) as part:
                data = part.read(size if "sheets/" in name else 32 * size)
                copy.writestr(
                    name, data.rpartition(last)[0] + last + closing if part.read(1) else data
                )
    return io.BytesIO(start.getvalue())
