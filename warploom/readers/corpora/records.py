"""Turns a table's rows into documents."""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.params.inputs import TextInput
from warploom.readers import limits
from warploom.readers.corpora.columns import uncut_text
from warploom.readers.corpora.tracking import PLACE, Tracker
from warploom.readers.ledger import Ledger
from warploom.readers.parallel import ahead
from warploom.readers.streams.lines import (
    codes_of,
    holds,
    lengths,
    matches,
    starting_with,
    trimmed,
)
from warploom.readers.tables.cells import (
    as_text,
    blanked,
    decoded,
    is_list,
    missing_among,
    unlisted,
    without_missing,
)
from warploom.readers.tables.records import INVERTED, uninverted
from warploom.readers.tables.table import ITEM, Rows, Table, named_column, plain_name, title_of
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, from_strings
from warploom.values.hints import VECTORS
from warploom.values.titles import TITLE

TEXT = pa.large_string()
SPELLED = {b"spelled": b"yes"}  # marks a kept column whose type only all its cells can tell
_RESERVED = {"id", "vertex", "text", "tokens", "words"}
_RESERVED |= {"topic", "topics", "weights", "unknown_share"}  # the outputs' own columns
_NO_TEXT = r"^(\\N|NULL|\[No abstract available\])$"  # as a database and Scopus say it
_TEX_OR_PATH = r"(^|[^\\])\\(theta|times|tau|rho|nu|nabla|rm|text[a-z]+)[^\w']|\b[CD]:\\[nrt]"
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
    return ahead(documents.batch, (r for r in table.rows(documents.columns) if len(r.places)))


class TableDocuments:
    """Makes documents of each batch of `columns`."""

    def __init__(self, table: Table, label: str | None, options: TextInput, ledger: Ledger) -> None:
        self._table, self._label, self._ledger = table, label, ledger
        self._started = False
        self._options, self._tracker = options, Tracker(table, label, options, ledger)
        self._chosen = ids, vertex, text, kept, title = self._tracker.chosen
        self.only_deletes = self._tracker.textless is not None
        self._uncut = uncut_text(table, text[0])
        others = [*self._uncut, *self._tracker.marks.columns]
        wanted = dict.fromkeys([*text, *kept, ids, vertex, title, *others])
        self.columns = [at for at in wanted if at is not None]
        table.spare = None if title in text else title
        self._marks = {at: SPELLED if table.spells(at) else None for at in kept}
        self._titles = {at: title_of(table, at) for at in kept}
        for given in options.compare_column:  # comparisons look for it by this name or number
            at = named_column(table, given, "--compare-column", ledger)
            if plain_name(self._titles[at]) != plain_name(given):
                self._titles[at] = given
        self._missing = {
            at: missing_among(table.cells(at), table.bare_nulls)
            for at in {ids, vertex}
            if at is not None
        }
        cells = list(filter(None, table.cells(text[0])))
        listed = len(text) == 1 and bool(cells) and all(cell[0] == ITEM for cell in cells)
        words = "".join(cells).split(ITEM) if listed else []  # or else sentences
        self._tokenised = listed and sum(word.count(" ") > 1 for word in words) <= len(words) / 5
        self._tokenised |= bool(options.tokens_column)

    def batch(self, rows: Rows) -> pa.RecordBatch:
        chosen, cells = self._chosen, dict(zip(self.columns, rows.columns, strict=True))
        cells = {at: decoded(column) for at, column in cells.items()}
        for at in self._uncut:
            if pa.types.is_struct((whole := cells[at]).type):
                whole = pc.struct_field(whole, self._uncut[at])
            cells[chosen.text[0]] = pc.coalesce(_text([whole]), _text([cells[chosen.text[0]]]))
        ids = None if chosen.id is None else self._names(cells[chosen.id], chosen.id)
        if ids is None or ids.null_count:
            numbered = generated_ids(self._label, rows.places)
            ids = numbered if ids is None else pc.coalesce(ids, numbered)
        found = {"id": ids}
        if self._tokenised:
            found["tokens"] = _tokens(cells[chosen.text[0]])
        else:
            found["text"] = _text([self._plain(cells[at], at) for at in chosen.text])
        if chosen.vertex is not None:
            found["vertex"] = self._names(cells[chosen.vertex], chosen.vertex)
        batch = pa.record_batch(found)
        names = _kept_names([self._titles[at] for at in chosen.kept], self._options)
        for name, at in zip(names, chosen.kept, strict=True):
            field = pa.field(name, cells[at].type, metadata=self._marks[at])
            batch = batch.append_column(field, cells[at])
        if chosen.title is not None and TITLE not in names:
            batch = batch.append_column(TITLE, _text([cells[chosen.title]]))
        self._started = True
        if self._tracker.textless:  # its batches must be like those of the other files
            others = _kept_names(list(dict.fromkeys(self._options.kept)), self._options)
            for name in ["vertex"] * bool(self._options.vertex_column) + others:
                field = pa.field(name, TEXT, metadata=SPELLED)
                batch = batch.append_column(field, pa.nulls(len(batch), TEXT))
        batch = self._tracker.marked(batch, cells, rows.places)
        return batch if self._tokenised else _without_giants(batch, self._ledger)

    def _names(self, column: pa.Array, at: int) -> pa.Array:
        if is_list(column) and at == self._chosen.vertex:
            if (np.diff(unlisted(column)[1]) == 0).any():
                problem = f"{title_of(self._table, at)!r} lists several vertices for one document"
                raise self._ledger.error(problem, "Give --vertex-column a column of single ids.")
            column = _text([column])
        names = without_missing(trimmed(as_text(column)).cast(TEXT), self._missing[at])
        return blanked(names, lengths(names) == 0)

    def _plain(self, text: pa.Array, at: int) -> pa.Array:
        """A column's words, without what its format added to them."""
        if self._table.names[at] == INVERTED:
            return pa.array(list(map(_abstract, as_text(text).to_pylist())), TEXT)
        if not len(codes_of(text)):
            return text
        if holds(text, b"_") and matches(text, "_x000D_").any():  # a workbook's carriage return
            text = pc.replace_substring(text, "_x000D_", "\n")
        if starting_with(text, "\\N[").any():
            text = blanked(text, matches(text, _NO_TEXT))
        return self._unescaped(text) if self._table.may_escape and holds(text, b"\\") else text

    def _unescaped(self, text: pa.Array) -> pa.Array:
        """A database writes a line break as \\n. Then each backslash starts such an escape."""
        if (~matches(text, _ESCAPED) & (lengths(text) > 0)).any():
            self._table.may_escape &= self._started  # the first batch speaks for the others
            return text
        self._ledger.note(r"\n and \t in the text were read as a line break and a tab.")
        plain = text
        for escape, meaning in zip('\\nrt"', '\0\n\n\t"', strict=True):
            plain = pc.replace_substring(plain, f"\\{escape}", meaning)
        plain = pc.replace_substring(plain, "\0", "\\")
        return pc.if_else(from_numpy(matches(text, _TEX_OR_PATH)), text, plain)


def _abstract(cell: str | None) -> str | None:
    """Outside JSON, an inverted abstract is printed as JSON or as Python prints it."""
    for parse in (json.loads, ast.literal_eval) if cell and cell[0] in "{[" else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return uninverted(dict(parse(cell or "")))
    return cell


def _kept_names(titles: list[str], options: TextInput) -> list[str]:
    names: list[str] = []
    for name in titles:
        while name in _RESERVED or name in names or (name == "time" and options.time_column):
            name += "_kept"
        names.append(name)
    return [*names[:-1], VECTORS] if options.vectors_column else names


def _tokens(column: pa.Array) -> pa.Array:
    words, rows = unlisted(column if is_list(column) else pc.utf8_split_whitespace(as_text(column)))
    filled = lengths(words := as_text(words).cast(TEXT)) > 0
    offsets = from_numpy(np.searchsorted(rows[filled], np.arange(len(column) + 1)))
    return pa.LargeListArray.from_arrays(offsets, words.filter(from_numpy(filled)))


def _text(columns: list[pa.Array]) -> pa.Array:
    newline, texts = from_strings(["\n"])[0], []
    for column in columns:
        if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
            column = pa.array([b and b.decode(errors="replace") for b in column.to_pylist()], TEXT)
        joined = pc.binary_join(_tokens(column), newline) if is_list(column) else as_text(column)
        texts.append(joined.cast(TEXT))
    if len(texts) > 1:
        texts = [trimmed(pc.binary_join_element_wise(*texts, newline, null_handling="replace"))]
    return blanked(texts[0], lengths(texts[0]) == 0)


def _without_giants(batch: pa.RecordBatch, ledger: Ledger) -> pa.RecordBatch:
    giant = lengths(batch["text"]) > limits.LINE_BYTES
    for at in np.flatnonzero(giant):
        problem = f"expected a document within the limit of {limits.in_words(limits.LINE_BYTES)}"
        ledger.bad(batch[PLACE][at].as_py(), problem, batch["text"][at].as_py()[:100], "Split it.")
    return batch.filter(from_numpy(~giant)) if giant.any() else batch
