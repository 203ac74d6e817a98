"""Opens delimited text and MALLET files as tables of documents."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise

from warploom.params.inputs import TextInput
from warploom.readers import limits
from warploom.readers.corpora.columns import TextCues
from warploom.readers.streams.reading import Head, Reading
from warploom.readers.tables.delimited import DelimitedTable
from warploom.readers.tables.headers import Layout, find_layout, usual_width
from warploom.readers.tables.sniffing import SEPARATORS, Trial, best_trial, sample_rows
from warploom.readers.tables.splitting import NO_SEPARATOR, SPACED_COMMENT, Dialect
from warploom.readers.tables.table import Row, Rows, Table, column_of, has_digit, is_prose, padded

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv")


def try_separators(reading: Reading[TextInput]) -> Trial:
    lines = reading.head.lines[:200]
    marked = sum(bool(re.match(SPACED_COMMENT, line)) for line in lines[1:])
    comment = SPACED_COMMENT if marked < len(lines) - 1 else ""  # not every row is a comment
    dialects = [Dialect(separator, comment=comment) for separator in SEPARATORS]
    return best_trial(reading.head, dialects, TextCues(reading.options), reading.options)


def looks_like_table(reading: Reading[TextInput]) -> bool:
    """Prose has commas and tabs too, so without a table's name the shape must be very regular."""
    options = reading.options
    columns = options.text_columns or options.id_column or options.tokens_column
    asked = columns or options.vertex_column or options.separator or options.header
    if asked or reading.file.suffix in TABLE_SUFFIXES:
        return True
    dialect, rows, named, regular = try_separators(reading)
    firsts = column_of(rows, 0)
    brief = sum(len(cell) < 80 for cell in firsts) >= 0.9 * len(rows)
    lines, tabbed = reading.head.lines[:200], dialect.separator in "\t\x01"
    spaced = not tabbed and all(f"{dialect.separator} " in line for line in lines if line)
    if named:
        return regular > (0.5 if tabbed else 0.85) and not (spaced and is_prose(firsts))
    if regular <= 0.95 or len(rows) < 3:
        return False
    quoted = sum(f'{dialect.separator}"' in line for line in lines) > len(rows) / 2
    if tabbed or quoted:
        return brief or (tabbed and all(" " not in row[-1] for row in rows))  # text, then a label
    headed = TextCues(options).judge(rows[0], rows[1:]) == "header"
    return headed and not spaced and " " not in rows[0][0]


def open_text_table(reading: Reading[TextInput]) -> DelimitedTable:
    options, cues = reading.options, TextCues(reading.options)
    firsts = (sample_rows(reading.head, Dialect(separator), 5) for separator in SEPARATORS)
    if not reading.head.complete and min(map(len, firsts)) < 5:  # a few cells fill the head
        reading.head = reading.first_lines(limits.LINE_BYTES // 4)
    tabbed = [a for a, b in pairwise(reading.head.lines[:200]) if "\t" in a and "\t" not in b]
    if not options.separator and any('"' not in a and re.match(r"[^\\]\\", a[-2:]) for a in tabbed):
        problem = "a backslash seems to escape line ends, as MySQL writes them"
        raise reading.ledger.error(problem, "Export it as CSV, or give --separator tab.")
    dialect, rows, named, regular = try_separators(reading)
    lone = bool(rows) and len(rows[0]) == 1 and cues.names_one_column(rows[0][0])
    wide = named and usual_width(rows) > 1 if lone else named or regular > 0.85
    if (named and usual_width(rows) == len(rows[0]) == 1) or (lone and options.text_columns):
        wide = False
    if not wide and not options.separator:  # one column, in which a comma is just a comma
        dialect = Dialect(NO_SEPARATOR, dialect.quote, dialect.backslashes)
    elif options.comment is None and _starts_with_text(reading.head, dialect, rows):
        dialect = replace(dialect, comment="")  # the text comes first, and may start with a #
    sample = sample_rows(reading.head, dialect)
    layout = find_layout(sample, cues, options, reading.ledger)
    if layout.names is None and dialect.separator == NO_SEPARATOR:
        layout = Layout(0, 0, None)
    rows = [row.cells for row in sample[layout.start :]]
    names = layout.names or [""] * max(usual_width(rows), 1)
    sizes = [sum(map(len, column_of(rows, at))) for at in range(min(len(names), 200))]
    if layout.names is None and dialect.separator == "\t" and sizes[-1] == max(sizes):
        dialect = replace(dialect, overflow=len(names))  # as in MALLET, the text may hold tabs
    reading.ledger.pins["separator"] = dialect.separator if wide else options.separator
    table = DelimitedTable(reading, dialect, names, sample, layout)
    # Databases write tabs. In other files, a few backslashes are a part of the text.
    escaped = sum("\\n" in line for line in reading.head.lines)
    table.may_escape = dialect.separator in "\t\x01" or escaped > 1 + len(reading.head.lines) / 200
    return table


def _starts_with_text(head: Head, dialect: Dialect, rows: list[Row]) -> bool:
    if any(re.match(SPACED_COMMENT, line) for line in head.lines[:200]):
        rows = [row.cells for row in sample_rows(head, replace(dialect, comment=""), 200)]
    firsts = [row[0] for row in rows if len(row) > 1]
    return sum(" " in cell for cell in firsts) > len(firsts) / 2


def looks_like_mallet(head: Head) -> bool:
    """Each line starts with a code of its own, then one of a few labels."""
    rows = [line.split(maxsplit=2) for _, line in islice(head.content(""), 500)]
    if len(rows) < 8 or min(map(len, rows)) < 2:
        return False
    ids, labels = column_of(rows, 0), column_of(rows, 1)
    coded = all(map(has_digit, ids)) and not any(name[-1] in ".):" for name in ids)
    return coded and len(set(ids)) == len(rows) and len(set(labels)) <= len(rows) / 8


class MalletTable(Table):
    """An id, a label and the text, separated by tabs or else by spaces."""

    def __init__(self, reading: Reading[TextInput]) -> None:
        self.names = ["id", "label", "text"]
        self._reading = reading
        self._lines = [line for _, line in islice(reading.head.content(""), 500)]
        tabbed = sum(line.count("\t") > 1 for line in self._lines) > len(self._lines) / 2
        self._separator = reading.options.separator or ("\t" if tabbed else " ")

    def sample(self) -> list[Row]:
        return [padded(line.split(self._separator, 2), 3) for line in self._lines]

    def rows(self, columns: Sequence[int]) -> Iterator[Rows]:
        ledger = self._reading.ledger
        for lines in self._reading.lines(prose=True):
            records = lines.filled(ledger).split(self._separator, 2)
            records = records.refusing(records.widths < 2, ledger, "expected an id and a label")
            yield Rows([records.column(at) for at in columns], records.numbers)
