"""Lets a GPU take the plain lines at the start of a large edge list.

No rule of the general reader can touch such lines, so none is repeated here. They have no quote,
blank, comment mark or joint of a list. Each id holds a digit, as no word for a missing value or for
totals does. The general reader goes on from the first piece of the file that has another line.
"""

import codecs
import string

from warploom.gpu_kernels.strings.lines import PlainLines
from warploom.progress import advance
from warploom.readers.streams.compression import open_content
from warploom.readers.streams.reading import Scan, Scanned
from warploom.readers.tables.delimited import DelimitedTable
from warploom.readers.tables.table import has_digit, is_numeric

_LARGE_BYTES = 16 << 20
_SEPARATORS = {*",;|\t "}
_STARTS = string.ascii_letters + string.digits


def scan_plain_lines(table: DelimitedTable, columns: tuple[int, int], scan: Scan) -> None:
    """Hand them to `scan`, and have the table's `rows` start below them."""
    reading, options = table.reading, table.reading.options
    form = _form(table, columns)
    if not form or reading.size < _LARGE_BYTES or options.encoding or options.comment is not None:
        return
    above = max(table.last_above, options.skip_lines or 0)
    with open_content(reading.file) as stream:
        if not stream.seekable():
            return
        top = b"".join(stream.readline() for _ in range(above))
        if not top.removeprefix(codecs.BOM_UTF8).isascii() or b"\r" in top.replace(b"\r\n", b""):
            return
        offset, rows = stream.tell(), 0
        while taken := scan(stream.fileno(), offset, form):
            offset, rows = offset + taken[0], rows + taken[1]
            reading.scanned = Scanned(offset, above + rows + 1, rows)
            advance(f"Reading {reading.file.label}", above + rows)
    reading.ledger.rows += rows


def _form(table: DelimitedTable, columns: tuple[int, int]) -> PlainLines | None:
    """None for a table of numbers, which needs no names and has a scanner of its own."""
    named = not all(is_numeric(table.cells(at)) for at in columns)
    fits = table.fewest <= len(table.names) > max(columns) and not table.dialect.overflow
    if not (named and fits and table.dialect.separator in _SEPARATORS):
        return None
    # A header comes again where files were joined, and its names may hold digits too.
    initials = "".join(name[0].lower() + name[0].upper() for name in table.names if has_digit(name))
    return PlainLines(
        table.dialect.separator.encode(),
        len(table.names),
        columns,
        inside=f"{_STARTS}_-./:@".encode(),
        starts_id=_STARTS.encode(),
        starts_line="".join(sorted(set(_STARTS) - set(initials))).encode(),
        needed=string.digits.encode(),
    )
