"""Turns a table's rows into documents, and opens delimited text and MALLET files as tables."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.params.inputs import TextInput
from warploom.readers import limits
from warploom.readers.corpora.columns import TextCues, text_columns
from warploom.readers.ledger import Ledger
from warploom.readers.streams.lines import lengths, matches, trimmed
from warploom.readers.streams.reading import Head, Reading
from warploom.readers.tables.cells import as_text, blanked, decoded, is_list, unlisted
from warploom.readers.tables.delimited import DelimitedTable
from warploom.readers.tables.headers import Layout, find_layout, usual_width
from warploom.readers.tables.sniffing import SEPARATORS, Trial, best_trial, sample_rows
from warploom.readers.tables.splitting import NO_SEPARATOR, SPACED_COMMENT, Dialect
from warploom.readers.tables.table import (
    ITEM,
    Row,
    Rows,
    Table,
    column_of,
    has_digit,
    is_prose,
    padded,
    title_of,
)
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy

TEXT = pa.large_string()
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".psv")
SPELLED = {b"spelled": b"yes"}  # marks a kept column whose type only all its cells can tell
_RESERVED = {
    "id",
    "vertex",
    "text",
    "tokens",
    "words",
    "topic",
    "topics",
    "weights",
    "unknown_share",
}
_ESCAPED = r'(?s)^([^\\]|\\[nrtN"\\])*$'


def generated_ids(label: str | None, places: HostArray) -> pa.Array:
    """Ids such as news.txt:12, which other files cannot disturb. A data frame's count from 0."""
    if label is None:
        return from_numpy(places - 1).cast(TEXT)
    return pc.utf8_replace_slice(from_numpy(places).cast(TEXT), 0, 0, f"{label}:")


def table_documents(
    table: Table, label: str | None, options: TextInput, ledger: Ledger
) -> Iterator[pa.RecordBatch]:
    documents = TableDocuments(table, label, options, ledger)
    return (documents.batch(rows) for rows in table.rows(documents.columns) if len(rows.places))


class TableDocuments:
    """Makes documents of each batch of `columns`."""

    def __init__(self, table: Table, label: str | None, options: TextInput, ledger: Ledger) -> None:
        self._table, self._label, self._ledger = table, label, ledger
        self._chosen = ids, vertex, text, kept = text_columns(table, options, ledger)
        self.columns = [at for at in dict.fromkeys([*text, *kept, ids, vertex]) if at is not None]
        self._marks = {at: SPELLED if table.spells(at) else None for at in kept}
        cells = column_of(table.sample(), text[0])
        listed = len(text) == 1 and bool(cells) and all(cell[0] == ITEM for cell in cells)
        words = "".join(cells).split(ITEM) if listed else []  # or else sentences
        self._tokenised = listed and sum(word.count(" ") > 1 for word in words) <= len(words) / 5
        self._tokenised |= bool(options.tokens_column)

    def batch(self, rows: Rows) -> pa.RecordBatch:
        chosen, cells = (
            self._chosen,
            dict(zip(self.columns, map(decoded, rows.columns), strict=True)),
        )
        found = {"id": generated_ids(self._label, rows.places)}
        if chosen.id is not None:
            found["id"] = pc.coalesce(_names(cells[chosen.id]), found["id"])
        if self._tokenised:
            found["tokens"] = _tokens(cells[chosen.text[0]])
        else:
            found["text"] = _text([self._unescaped(cells[at]) for at in chosen.text])
        if chosen.vertex is not None:
            found["vertex"] = _names(cells[chosen.vertex])
        batch = pa.record_batch(found)
        names = _kept_names([title_of(self._table, at) for at in chosen.kept])
        for name, at in zip(names, chosen.kept, strict=True):
            batch = batch.append_column(
                pa.field(name, cells[at].type, metadata=self._marks[at]), cells[at]
            )
        return batch if self._tokenised else _without_giants(batch, rows.places, self._ledger)

    def _unescaped(self, text: pa.Array) -> pa.Array:
        """A database writes a line break as \\n. Then each backslash starts such an escape."""
        if not self._table.may_escape or not (marked := matches(text, r"\\")).any():
            return text
        text = blanked(text, matches(text, r"^\\N$"))
        self._table.may_escape = bool(
            (matches(text, _ESCAPED) | (lengths(text) == 0))[marked].all()
        )
        if self._table.may_escape:
            self._ledger.note(r"\n and \t in the text were read as a line break and a tab.")
            for escape, meaning in zip('\\nrt"', '\0\n\n\t"', strict=True):
                text = pc.replace_substring(text, f"\\{escape}", meaning)
            text = pc.replace_substring(text, "\0", "\\")
        return text


def _names(column: pa.Array) -> pa.Array:
    names = trimmed(as_text(column)).cast(TEXT)
    return blanked(names, matches(names, r"^(\\N)?$"))


def _kept_names(titles: list[str]) -> list[str]:
    names: list[str] = []
    for name in titles:
        while name in _RESERVED or name in names:
            name += "_kept"
        names.append(name)
    return names


def _tokens(column: pa.Array) -> pa.Array:
    words, rows = unlisted(column if is_list(column) else pc.utf8_split_whitespace(as_text(column)))
    filled = lengths(words := as_text(words).cast(TEXT)) > 0
    offsets = from_numpy(np.searchsorted(rows[filled], np.arange(len(column) + 1)))
    return pa.LargeListArray.from_arrays(offsets, words.filter(from_numpy(filled)))


def _text(columns: list[pa.Array]) -> pa.Array:
    newline, texts = pa.scalar("\n", TEXT), []
    for column in columns:
        if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
            column = pa.array([b and b.decode(errors="replace") for b in column.to_pylist()], TEXT)
        joined = pc.binary_join(_tokens(column), newline) if is_list(column) else as_text(column)
        texts.append(joined.cast(TEXT))
    if len(texts) > 1:
        texts = [trimmed(pc.binary_join_element_wise(*texts, newline, null_handling="replace"))]
    return blanked(texts[0], lengths(texts[0]) == 0)


def _without_giants(batch: pa.RecordBatch, places: HostArray, ledger: Ledger) -> pa.RecordBatch:
    giant = lengths(batch["text"]) > limits.LINE_BYTES
    for at in np.flatnonzero(giant):
        problem = f"expected a document within the limit of {limits.in_words(limits.LINE_BYTES)}"
        ledger.bad(places[at], problem, batch["text"][at].as_py()[:100], "Split it.")
    return batch.filter(from_numpy(~giant)) if giant.any() else batch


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
    if (
        reading.file.suffix in TABLE_SUFFIXES
        or columns
        or options.vertex_column
        or options.separator
        or options.header
    ):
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
    dialect, rows, named, regular = try_separators(reading)
    lone = bool(rows) and len(rows[0]) == 1 and cues.names_one_column(rows[0][0])
    wide = named and usual_width(rows) > 1 if lone else named or regular > 0.85
    if (named and usual_width(rows) == len(rows[0]) == 1) or (lone and options.text_columns):
        wide = False
    if not wide and not options.separator:  # one column, in which a comma is just a comma
        dialect = Dialect(NO_SEPARATOR, dialect.quote, dialect.backslashes)
    elif options.comment is None and _starts_with_text(reading.head, dialect):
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
    return DelimitedTable(reading, dialect, names, sample, layout)


def _starts_with_text(head: Head, dialect: Dialect) -> bool:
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
