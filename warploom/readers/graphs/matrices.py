"""Graphs written as matrices: Matrix Market, and square tables such as Gephi's and pandas'."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from warploom.params.inputs import EdgeInput
from warploom.readers.graphs.ends import Ends, Numbered
from warploom.readers.ledger import Ledger
from warploom.readers.streams.lines import matches
from warploom.readers.streams.reading import Reading
from warploom.readers.tables import coordinates
from warploom.readers.tables.cells import as_text
from warploom.readers.tables.table import Row, Table, column_of, counts_rows, is_number
from warploom.values.arrays import HostArray

TWO_SIDED = "the graph has two sides with the same numbers, so the second side's ids are negated."
_NUMBER = r"^[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$|^$"
_NOT_ZERO = r"^[^eE]*[1-9]"


def read_matrix_market(reading: Reading[EdgeInput]) -> Iterator[Ends]:
    """Every stored entry is an edge, whatever its value."""
    words = coordinates.banner(reading.head) or []
    if "array" in words:
        yield from _read_dense(reading, words)
        return
    size = coordinates.declared_size(reading.head)
    if size is None:
        hint = "If every line is an edge, give --edge-format table."
        raise reading.ledger.error("expected a size line of three numbers", hint)
    rows = columns = Numbered(reading, size.rows, size.line)
    if size.rows != size.columns:
        reading.ledger.warn(TWO_SIDED)
        columns = Numbered(reading, size.columns, size.line)
        columns.negated = True
    for entries in coordinates.entries(reading, size, values=False):
        yield rows.edges(entries, columns)
    yield from rows.isolated()
    yield from columns.isolated()  # none more, if they are the rows


def nonzero(cells: pa.Array, places: HostArray, ledger: Ledger) -> HostArray:
    """Which cells of a full matrix are edges."""
    numeric = matches(cells, _NUMBER)
    for at in np.flatnonzero(~numeric):
        if cells[at].is_valid:
            ledger.bad(places[at], "expected a number in the matrix", cells[at].as_py())
    return numeric & matches(cells, _NOT_ZERO)


def _read_dense(reading: Reading[EdgeInput], words: list[str]) -> Iterator[Ends]:
    """Values come column by column; in a symmetric matrix, from the diagonal down."""
    ledger = reading.ledger
    line, text = next(reading.head.content(), (1, ""))
    size = text.split()
    if len(size) != 2 or size[0] != size[1] or not size[0].isdecimal() or len(size[0]) > 9:
        raise ledger.error("expected the size of a square matrix", "Mend that line.", line)
    vertices = Numbered(reading, n := int(size[0]), line)
    below = 0 if "general" in words else 1 + ("skew-symmetric" in words)
    tops = np.arange(n) + below - 1 if below else np.zeros(n, np.int64)
    starts = np.concatenate([[0], np.cumsum(n - tops)])
    reading.count_header(line)
    seen, parts = 0, 1 + ("complex" in words)
    for lines in reading.lines(after=line):
        records = lines.filled(ledger).uncommented(ledger).split()
        cells, rows = records.tails(0)
        at = np.flatnonzero(nonzero(cells, records.numbers[rows], ledger)) + seen
        at = np.unique(at // parts)
        if (seen := seen + len(cells)) > starts[-1] * parts:
            break
        column = np.searchsorted(starts, at, "right") - 1
        yield Ends(vertices.use(at - starts[column] + tops[column] + 1), vertices.use(column + 1))
    reading.check_count(seen, int(starts[-1]) * parts, "values")
    yield from vertices.isolated()


def is_square(table: Table) -> bool:
    """Whether a table is an adjacency matrix, whose cells would pass for an edge list's ids."""
    if len(table.names) < 3 or table.partitions or len(rows := table.sample()) > len(table.names):
        return False
    labelled = _has_row_labels(table, rows)
    values = [row[labelled:] for row in rows]
    size = len(table.names) - labelled
    if not rows or (len(rows) != size and size < 500):  # a wide one does not fit in the sample
        return False
    if not all(is_number(cell) or not cell for row in values for cell in row):
        return False
    if labelled and not _may_be_pandas_edges(table.names[1:], values):
        return True
    binary = {cell for row in values for cell in row} <= {"0", "1", "0.0", "1.0"}
    return binary or all(not row[at].strip("0.e+") for at, row in enumerate(values))


def _may_be_pandas_edges(names: Row, values: list[Row]) -> bool:
    """pandas labels an edge list of two or three rows just as it does a matrix: 0, 1, 2."""
    if len(names) > 3 or not counts_rows(names):
        return False
    fractions = any(re.search(r"[.,]\d*[1-9]", cell) for row in values for cell in row[:2])
    symmetric = len(names) == 3 and values == list(map(list, zip(*values, strict=False)))
    return not (fractions or symmetric)


def read_square(table: Table, ledger: Ledger) -> Iterator[Ends]:
    labelled = _has_row_labels(table, table.sample())
    names = table.names[labelled:]
    labels = pa.array(names if all(names) else range(len(names)))
    ledger.note("read as an adjacency matrix (--edge-format table overrules).")
    seen = 0
    for columns, places in table.rows(range(labelled, len(table.names))):
        rows = np.arange(seen, seen := seen + len(places))
        if seen > len(names):
            break
        linked = np.array([nonzero(as_text(column), places, ledger) for column in columns])
        dst, src = np.nonzero(linked)
        yield Ends(labels.take(rows[src]), labels.take(dst))
    if seen != len(names):
        problem = f"the matrix is cut off or not square: {len(names)} columns, {seen} rows"
        raise ledger.error(problem, "If each row is an edge, give --edge-format table.")
    yield Ends.vertices(labels)


def _has_row_labels(table: Table, rows: list[Row]) -> bool:
    return bool(rows) and table.names[1 : len(rows) + 1] == column_of(rows, 0)
