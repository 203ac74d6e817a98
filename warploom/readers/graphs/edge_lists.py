"""Opens text with an edge a line: SNAP, KONECT, NetworkX, Gephi and any other CSV or TSV."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

from warploom.params.inputs import EdgeInput
from warploom.readers.graphs.columns import ADJACENCY_HINT, EdgeCues
from warploom.readers.streams.lines import Lines, matches
from warploom.readers.streams.reading import Head, Reading
from warploom.readers.tables.delimited import DelimitedTable
from warploom.readers.tables.headers import Layout, Placed, find_layout, unclear_header, usual_width
from warploom.readers.tables.sniffing import SEPARATORS, best_trial, sample_rows
from warploom.readers.tables.splitting import (
    COMMENT,
    DECORATION,
    NO_SEPARATOR,
    SPACED_COMMENT,
    Dialect,
)
from warploom.readers.tables.table import (
    Row,
    column_of,
    counts_rows,
    has_digit,
    has_names,
    is_integer,
    is_number,
    is_numeric,
)

_ATTRIBUTES = r"[ \t,;|]\{('.*)?\}$"  # NetworkX writes each edge's data as a dict
_REMARK = r'[ \t]+# [^"]*$'
_ANY_REMARK = r'[ \t]+#[^"]*$'
_WRAPPINGS = {  # of lines copied from a program: what each line is, and what to take off it
    r"Row\(\w+=.*\)": r"^Row\(\w+=| \w+=|\)$",
    r"(\([^()]+,[^()]+\)|\[[^][]+,[^][]+\]),?": r"^[(\[]|[)\]],?$",
    r"[^;]+;+": ";+$",
}


def open_edge_list(reading: Reading[EdgeInput]) -> DelimitedTable:
    options, cues = reading.options, EdgeCues(reading.options)
    dialect = _dialect(reading, cues)
    reading.ledger.pins["separator"] = dialect.separator
    sample = sample_rows(reading.head, dialect)
    if options.comment is None:
        sample = sample[_leading_remarks([row.cells for row in sample]) :]
    if options.header is None and options.skip_lines is None and _starts_with_size(reading, sample):
        said = f"line {sample[0].first} was taken as the graph's size, not an edge."
        reading.ledger.note(said, skip_lines=sample[0].first, header=False)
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
    if not any(names):
        table.hint = ADJACENCY_HINT
        if options.header is None and _may_be_header(reading, sample[layout.start :], dialect):
            raise unclear_header(sample[layout.start :], reading.ledger)
    return table


def _may_be_header(reading: Reading[EdgeInput], sample: list[Placed], dialect: Dialect) -> bool:
    """Whether the first row is words, or the 0,1 that pandas writes, and the file shows no more."""
    if len(sample) < 2 or len(sample[0].cells) < 2 or reading.options.lists:
        return False
    (first, line, _), s = sample[0], re.escape(dialect.separator)
    if first[0] == "0":
        bare = reading.head.lines[line - reading.head.first].replace('"', "")
        numbered = dialect.separator in bare and counts_rows(bare.split(dialect.separator))
        if dialect.separator in " \x01" or line > 1 or reading.file.is_part or not numbered:
            return False
        again = f'^"?(0"?{s}"?1|1"?{s}"?0)"?({s}|$)'
    else:
        later = {cell for row in sample[1:] for cell in row.cells[:4]}
        if any(map(has_digit, first)) or not later.isdisjoint(first):
            return False
        words = "|".join(rf"\Q{c}\E" for c in first[:2] if "\\" not in c and len(c) < 200)
        again = rf"""(^|[{s}"'\s])({words})([{s}"'\s]|$)"""
    found = map(Lines.of, reading.unaccounted())
    return not any((matches(each.text, again) & (each.numbers > line)).any() for each in found)


def _dialect(reading: Reading[EdgeInput], cues: EdgeCues) -> Dialect:
    options, head = reading.options, reading.head
    lines = [line for _, line in islice(head.content(), 200)]
    cuts = (cut for form, cut in _WRAPPINGS.items() if all(re.fullmatch(form, s) for s in lines))
    tail = _ATTRIBUTES if any(re.search(_ATTRIBUTES, s) for s in lines) else next(cuts, "")
    dialects = [Dialect(separator, comment=SPACED_COMMENT, tail=tail) for separator in SEPARATORS]
    dialects.append(Dialect(" ", comment=SPACED_COMMENT, tail=_either(tail, _REMARK)))
    top = "".join(lines[:1]).split(options.split or "\n")
    if '"' not in "".join(lines) and not has_names(
        top, options.source_column, options.target_column
    ):
        dialects = [dialect for dialect in dialects if dialect.separator != options.split]
    if lines and lines[0].strip('"').lower() == (options.together_column or "\n").lower():
        dialects = [Dialect(NO_SEPARATOR)]
    dialect, rows, named, _ = best_trial(head, dialects, cues, options)
    plain = [row for row in rows if row[0][:1] not in ("#", "%")]
    numeric = len(plain) > len(rows) / 4 and _mostly(plain, lambda r: all(map(is_number, r[:2])))
    if options.comment is not None:
        return dialect
    if options.lists and named:  # a table of posts, which may start or end with a hashtag
        return replace(dialect, comment=f"^({DECORATION})", tail="")
    known = {cell for row in plain for cell in row[:2]}
    if dialect.separator != " " and not numeric:
        # "# 1 fan,bob" is an edge if bob is a vertex, and "1 fan" is none.
        marked = Head([s for s in head.lines[:2000] if s[:2] in ("# ", "% ")] or [""], 1, True)
        for row, *_ in sample_rows(marked, replace(dialect, comment="")):
            if len(row) == usual_width(plain) > 1 and row[1] in known and row[0][2:] not in known:
                return replace(dialect, comment="")
    # "#ann,bob" is an edge that was taken out if ann is a vertex, and no vertex has such a mark.
    out = [row[0][1:] for row in rows[_leading_remarks(rows) :] if row[0][:1] in ("#", "%")]
    if numeric or (out and known.issuperset(out) and not any(c[:1] in ("#", "%") for c in known)):
        dialect = replace(dialect, comment=COMMENT)
    return replace(dialect, tail=_either(tail, _ANY_REMARK)) if numeric else dialect


def _either(*patterns: str) -> str:
    return "|".join(filter(None, patterns))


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
    ids = [cell for row in rows[1:] for cell in row[:2]]
    if len(rows) < 4 or not all(cell.isdecimal() and len(cell) < 19 for cell in rows[0] + ids):
        return False
    *counts, edges = map(int, rows[0])
    if len(set(counts)) != 1 or len(counts) > 2 or max(map(int, ids)) > counts[0]:
        return False
    if len(counts) == 2 and usual_width(rows) == 2:
        return True
    # Both are ids of other edges? Then it is likelier an edge that happens to fit.
    if edges < len(rows) - 1 or (len(counts) == 1 and rows[0][1] in ids):
        return False
    found = reading.count_rows() - 1
    if 20 < found < edges and edges > 2 * counts[0] and max(map(int, ids)) > 0.9 * counts[0]:
        problem = f"the file seems cut off: it declares {edges:,} edges, and holds {found:,}"
        hint = "Give --skip-lines if a part is meant, or --no-header if this line is an edge."
        raise reading.ledger.error(problem, hint, sample[0].first)
    return found == edges


def _commented_names(
    reading: Reading[EdgeInput], dialect: Dialect, sample: list[Placed], cues: EdgeCues
) -> Row | None:
    """The names in a comment just above the data, as in "# FromNodeId ToNodeId"."""
    head, rows = reading.head, [row.cells for row in sample]
    if not sample or sample[0].first == head.first or reading.options.header is False:
        return None
    line = head.lines[sample[0].first - head.first - 1].strip()
    spellings = Head([line.lstrip("#% \t"), line], 1, True)
    for names, *_ in sample_rows(spellings, replace(dialect, comment="", tail="")):
        numbered = names[:1] == ["#"] and dialect.separator != " " and len(names) > 2
        if len(names) == usual_width(rows) and (numbered or cues.names_columns(names, rows)):
            del reading.ledger.pins["header"]  # --no-header would hide these names
            return names
    return None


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
