"""Opens text with an edge a line: SNAP, KONECT, NetworkX, Gephi and any other CSV or TSV."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

from warploom.params.inputs import EdgeInput
from warploom.readers.graphs.columns import ADJACENCY_HINT, EdgeCues
from warploom.readers.streams.reading import Head, Reading
from warploom.readers.tables.delimited import DelimitedTable
from warploom.readers.tables.dialects import COMMENT, SPACED_COMMENT, Dialect
from warploom.readers.tables.headers import Layout, Placed, find_layout, usual_width
from warploom.readers.tables.sniffing import best_trial, sample_rows
from warploom.readers.tables.table import (
    SAMPLE_ROWS,
    Row,
    column_of,
    counts_rows,
    has_digit,
    is_integer,
    is_number,
    is_numeric,
)

_ATTRIBUTES = r"[ \t,;|]\{('.*)?\}$"  # NetworkX writes each edge's data as a dict
_REMARK = r'[ \t]+# [^"]*$'
_ANY_REMARK = r'[ \t]+#[^"]*$'
_WRAPPINGS = {  # of lines copied from a program: what each line is, and what to take off it
    r"(\([^()]+,[^()]+\)|\[[^][]+,[^][]+\]),?": r"^[(\[]|[)\]],?$",
    r"[^;]+;+": ";+$",
}


def open_edge_list(reading: Reading[EdgeInput]) -> DelimitedTable:
    options, cues = reading.options, EdgeCues(reading.options)
    dialect = _dialect(reading, cues)
    sample = sample_rows(reading.head, dialect)
    if options.comment is None:
        sample = sample[_leading_remarks([row.cells for row in sample]) :]
    if options.header is None and options.skip_lines is None and _starts_with_size(reading, sample):
        reading.ledger.note(f"line {sample[0].first} was taken as the graph's size, not an edge.")
        layout = Layout(0, 1, None)
    else:
        layout = find_layout(sample, cues, options, reading.ledger)
    rows = [row.cells for row in sample[layout.start :]]
    width = max(usual_width([row for row in rows if len(row) > 1]), 2)
    names = layout.names or _commented_names(reading, dialect, sample, cues) or [""] * width
    table = DelimitedTable(reading, dialect, names, sample, layout)
    table.numeric = _mostly(rows, lambda row: all(map(is_number, row)))
    table.fewest, table.most = _widths(rows, len(names), named=bool(layout.names))
    if options.format == "table" and not layout.names:
        table.most = 1 << 30
    if options.format is None and _holds_lists(rows):
        hint = f"{ADJACENCY_HINT} If these are single ids, give --edge-format table."
        raise reading.ledger.error("a column seems to hold lists of neighbours", hint)
    if not any(names):
        table.hint = ADJACENCY_HINT
        if options.header is None and _may_be_header(rows, dialect):
            line = sample[layout.start].first
            reading.ledger.warn(
                f"line {line} was taken as an edge. If it is a header, give --header; "
                "--no-header confirms the edge."
            )
    return table


def _may_be_header(rows: Sequence[Row], dialect: Dialect) -> bool:
    """Whether the first row is words that never come again, or the 0,1 that pandas writes.

    Many graphs do start with the edge 0,1. Their next edge then goes on from it, and 0 recurs.
    """
    if len(rows) < 2:
        return False
    first, later = rows[0], {cell for row in rows[1:] for cell in row[:2]}
    if first[0] == "0":
        goes_on = len(first) == 2 and rows[1][0] in first and "0" in later
        return dialect.separator != " " and counts_rows(first) and not goes_on
    return not any(map(has_digit, first)) and later.isdisjoint(first)


def _dialect(reading: Reading[EdgeInput], cues: EdgeCues) -> Dialect:
    options = reading.options
    has_data = any(re.search(_ATTRIBUTES, line) for line in reading.head.lines[:200])
    lines = [line for _, line in islice(reading.head.content(), 200)]
    wrapping = (
        cut for form, cut in _WRAPPINGS.items() if all(re.fullmatch(form, s) for s in lines)
    )
    tail = _ATTRIBUTES if has_data else next(wrapping, "")
    dialects = [Dialect(separator, comment=SPACED_COMMENT, tail=tail) for separator in "\t;|,"]
    dialects.append(Dialect(" ", comment=SPACED_COMMENT, tail=_either(tail, _REMARK)))
    trial = best_trial(reading.head, dialects, cues, options)
    dialect, rows = trial.dialect, trial.rows
    plain = [row for row in rows if row[0][:1] not in ("#", "%")]
    numeric = len(plain) > len(rows) / 4 and _mostly(plain, lambda r: all(map(is_number, r[:2])))
    if options.comment is not None:
        return dialect
    if dialect.separator != " " and not numeric and _has_spaced_marks(reading.head, dialect, plain):
        return replace(dialect, comment="")
    return replace(
        dialect,
        comment=COMMENT if numeric or _edges_commented_out(rows, plain) else SPACED_COMMENT,
        tail=_either(tail, _ANY_REMARK) if numeric else dialect.tail,
    )


def _either(*patterns: str) -> str:
    return "|".join(filter(None, patterns))


def _has_spaced_marks(head: Head, dialect: Dialect, plain: Sequence[Row]) -> bool:
    """Whether "# 1 fan,bob" is an edge: bob is a vertex, and "1 fan" is none."""
    known = {cell for row in plain for cell in row[:2]}
    marked = (line for line in head.lines[:SAMPLE_ROWS] if line.startswith(("# ", "% ")))
    rows = (row for row in map(dialect.split, marked) if row and len(row) == usual_width(plain) > 1)
    return any(row[1] in known and row[0][1:].strip() not in known for row in rows)


def _edges_commented_out(rows: Sequence[Row], plain: Sequence[Row]) -> bool:
    """Whether "#ann,bob" is an edge that was taken out, rather than one of the vertex "#ann"."""
    known = {cell for row in plain for cell in row[:2]}
    marked = [row for row in rows[_leading_remarks(rows) :] if row[0][:1] in ("#", "%")]
    return (
        bool(marked)
        and all(row[0][1:] in known for row in marked)
        and not any(cell[:1] in ("#", "%") for cell in known)
    )


def _leading_remarks(rows: Sequence[Row]) -> int:
    """How many rows at the top start with # or %, where no id below does."""
    top = next((at for at, row in enumerate(rows) if row[0][:1] not in ("#", "%")), 0)
    cells = {cell for row in rows[top:] for cell in row[:2]}
    if not top or any(cell[:1] in ("#", "%") for cell in cells):
        return 0
    # An edge of a marked id has an end that comes up again. The words of a remark do not.
    return next((at for at in range(top) if cells.intersection(rows[at][1:2])), top)


def _starts_with_size(reading: Reading[EdgeInput], sample: list[Placed]) -> bool:
    """Whether the first row counts the vertices and the edges: "n m", or "n n m"."""
    rows = [row.cells for row in sample]
    if len(rows) < 4 or not all(cell.isdecimal() and len(cell) < 19 for cell in rows[0]):
        return False
    sizes = [int(cell) for cell in rows[0]]
    if len(sizes) != 2 and (len(sizes) != 3 or sizes[0] != sizes[1]):
        return False
    ids = [cell for row in rows[1:] for cell in row[:2]]
    if not all(cell.isdecimal() and len(cell) < 19 and int(cell) <= sizes[0] for cell in ids):
        return False
    if len(sizes) == 3 and usual_width(rows) == 2:
        return True
    # Both are ids of other edges? Then it is likelier an edge that happens to fit.
    if sizes[-1] < len(rows) - 1 or (len(sizes) == 2 and rows[0][1] in ids):
        return False
    return reading.count_rows() - 1 == sizes[-1]


def _commented_names(
    reading: Reading[EdgeInput], dialect: Dialect, sample: list[Placed], cues: EdgeCues
) -> Row | None:
    """The names in a comment just above the data, as in "# FromNodeId ToNodeId"."""
    head, rows = reading.head, [row.cells for row in sample]
    if not sample or sample[0].first == head.first or reading.options.header is False:
        return None
    line = head.lines[sample[0].first - head.first - 1].strip()
    for spelling in (line.lstrip("#% \t"), line):
        names = dialect.split(spelling) or []
        numbered = names[:1] == ["#"] and dialect.separator != " " and len(names) > 2
        if len(names) == usual_width(rows) and (numbered or cues.names_columns(names, rows)):
            return names
    return None


def _holds_lists(rows: Sequence[Row]) -> bool:
    """Whether cells such as "[2, 3]" or "b;c" would each be taken for one vertex."""
    firsts = set(column_of(rows, 0))
    lists = (
        re.findall(r"[^\s,;|\[\]{}']+", cell) for cell in column_of(rows, 1) if cell not in firsts
    )
    return sum(len(items) > 1 and firsts.issuperset(items) for items in lists) > max(
        len(rows) / 5, 1
    )


def _widths(rows: Sequence[Row], width: int, *, named: bool) -> tuple[int, int]:
    """The fewest and the most fields that a row may have.

    Weights and times may come and go. Words that do are names with a separator in them.
    """
    numeric_ids = _mostly(rows, lambda row: all(map(is_integer, row[:2])))
    longer = Counter(len(row) for row in rows if all(map(is_number, row[width:])))
    usual = [n for n, times in longer.items() if times >= (0.9 if named else 0.1) * len(rows)]
    most = max([width, *(n for n in usual if longer[n] > 1)])
    if not named and (numeric_ids or longer[width + 1] > 1):
        most = max(most, width + 1)
    fewest = width
    while fewest > 2 and (named or numeric_ids or is_numeric(column_of(rows, fewest - 1))):
        fewest -= 1
    return fewest, most


def _mostly(rows: Sequence[Row], test: Callable[[Row], bool]) -> bool:
    return bool(rows) and sum(map(test, rows)) >= 0.75 * len(rows)
