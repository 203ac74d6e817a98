"""Adjacency lists: a vertex, then its neighbours, on each line."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np

from warploom.params.inputs import EdgeInput
from warploom.readers.graphs.ends import Ends, checked_ends
from warploom.readers.streams.lines import lengths
from warploom.readers.streams.reading import Head, Reading
from warploom.readers.tables.sniffing import sample_rows
from warploom.readers.tables.splitting import COMMENT, Dialect, Split, split_blocks
from warploom.readers.tables.table import SAMPLE_ROWS, Row, Rows, shape_of
from warploom.values.arrow import from_numpy

_HEAD = r'^("[^"]*"|[^\s:]+|[^\t:,;]+) ?(:(\s+|$)| -> )'  # "a: b c", "a -> b, c"
_NUMBERS = re.compile(r"[-\d\s:,;\[\]]+")


def looks_like_adjacency(head: Head, suffix: str) -> bool:
    """Its first two columns pass for an edge list's, so the rest must be shown to be vertices."""
    by_networkx = any(line.startswith("# GMT ") for line in head.lines[:3])
    if suffix in (".adjlist", ".adj") or by_networkx:
        return True
    lines = _first_lines(head)
    firsts = {word for line in lines for word in line.split(maxsplit=1)[:1]}
    if len(lines) < 3 or len(firsts) < len(lines) / 2:
        return False
    rows = [row for row in _Style(lines, None).rows(lines) if row]
    lists = {row[0]: set(row[1:]) for row in rows}
    widths = set(map(len, rows))
    if len(lists) < len(rows) or len(rows) < 3 or max(widths) < 3:
        return False
    if all(re.match(r"[^\s:]+:(\s|$)", line) for line in lines):
        return True
    inside = [(u, v) for u, others in lists.items() for v in others if v in lists and v != u]
    whole = head.complete and len(lines) < SAMPLE_ROWS
    closed = all(v in lists for others in lists.values() for v in others)
    if len(inside) > 5 and (closed or not whole) and all(u in lists[v] for u, v in inside):
        return True
    distinct = all(len(set(row)) == len(row) for row in rows)  # as weights by chance are not
    if whole and closed and distinct and (min(widths) > 3 or len(widths) > 2):
        return True
    # Numbered rows under a title are of several widths too, and so is a file with a bad line.
    if Counter(map(len, rows[2:])).most_common(1)[0][1] > 0.75 * len(rows[2:]):
        return False
    shapes = {shape_of(cell) for row in rows for cell in row}
    if all(map(_NUMBERS.fullmatch, lines)) or (len(shapes) == 1 and "9" in shapes.pop()):
        return len(widths) > 3 or (closed and 1 in widths)
    later = [cell for row in rows for cell in row[2:]]
    known = {cell for row in rows for cell in row[:2]}
    return len(widths) > 2 and sum(cell in known for cell in later) > 0.8 * len(later)


def read_adjacency(reading: Reading[EdgeInput]) -> Iterator[Ends]:
    ledger, lines = reading.ledger, _first_lines(reading.head)
    style = _Style(lines, reading.options.separator)
    rows = style.rows(lines)
    if any("{" in line for line in lines) or (len(rows) > 1 and max(map(len, rows)) < 2):
        hint = "Write each vertex and its neighbours on one line, or an edge a line."
        raise ledger.error("this is not an adjacency list with a line for each vertex", hint)
    blocks = (block._replace(data=style.plain(block.data)) for block in reading.blocks())
    for found, _ in split_blocks(blocks, style.dialect, ledger):
        assert isinstance(found, Split)
        records = found.records
        heads = records.column(0)
        cells, rows_of = records.tails(1)
        filled = lengths(cells) > 0  # spreadsheets pad short rows
        rows_of = rows_of[filled]
        ends = [heads.take(from_numpy(rows_of)), cells.filter(from_numpy(filled))]
        yield checked_ends(Rows(ends, records.numbers[rows_of]), ledger)
        alone = np.bincount(rows_of, minlength=len(records)) == 0
        ledger.skip("blank", int((alone & (lengths(heads) == 0)).sum()))
        yield Ends.vertices(heads.filter(from_numpy(alone & (lengths(heads) > 0))))


def _first_lines(head: Head) -> list[str]:
    return [line for _, line in islice(head.content(), SAMPLE_ROWS)]


class _Style:
    """How a file sets a vertex off from its neighbours, and those from each other."""

    def __init__(self, lines: list[str], separator: str | None) -> None:
        self._numeric = not separator and all(map(_NUMBERS.fullmatch, lines))
        self._marked = sum(bool(re.match(_HEAD, line)) for line in lines) > len(lines) / 2
        self._bracketed = self._marked and all(line.endswith("]") for line in lines)
        # "a<tab>b,c": the tab only sets the vertex off, unless ids hold commas or spaces too.
        heads = "".join(line.partition("\t")[0] for line in lines)
        self._tabbed = not separator and not re.search("[ ,;]", heads)
        self._tabbed &= all(line.count("\t") < 2 for line in lines)
        marks = ";," if self._tabbed else "\t;,"
        used = (s for s in marks if sum(s in line for line in lines) > len(lines) / 3)
        separator = separator or (" " if self._numeric else next(used, " "))
        quote = "'" if self._bracketed and "['" in "".join(lines) else '"'
        self.dialect = Dialect(separator, quote, comment=COMMENT)

    def plain(self, data: bytes) -> bytes:
        """The same lines with one separator throughout."""
        if self._numeric:
            return data.translate(bytes.maketrans(b":,;[]", b"     "))
        separator, head = self.dialect.separator, re.compile(_HEAD)
        if not self._marked:
            return data.replace(b"\t", separator.encode()) if self._tabbed else data
        if self._bracketed:
            data = data.replace(b" [", b" ").replace(b"]\n", b"\n")
        lines = (head.sub(lambda m: m[1] + separator, line) for line in data.decode().split("\n"))
        return "\n".join(lines).encode()

    def rows(self, lines: list[str]) -> list[Row]:
        plain = self.plain("\n".join([*lines, ""]).encode()).decode().split("\n")[:-1]
        rows = sample_rows(Head(plain or [""], 1, True), self.dialect)
        return [list(filter(None, row.cells)) for row in rows]
