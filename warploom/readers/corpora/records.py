"""Turns a table's rows into documents."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.params.inputs import TextInput
from warploom.readers import limits
from warploom.readers.corpora.columns import text_columns
from warploom.readers.ledger import Ledger
from warploom.readers.streams.lines import lengths, matches, trimmed
from warploom.readers.tables.cells import as_text, blanked, decoded, is_list, unlisted
from warploom.readers.tables.table import ITEM, Rows, Table, title_of
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy

TEXT = pa.large_string()
SPELLED = {b"spelled": b"yes"}  # marks a kept column whose type only all its cells can tell
_RESERVED = {"id", "vertex", "text", "tokens", "words"}
_RESERVED |= {"topic", "topics", "weights", "unknown_share"}  # the outputs' own columns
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
        cells = list(filter(None, table.cells(text[0])))
        listed = len(text) == 1 and bool(cells) and all(cell[0] == ITEM for cell in cells)
        words = "".join(cells).split(ITEM) if listed else []  # or else sentences
        self._tokenised = listed and sum(word.count(" ") > 1 for word in words) <= len(words) / 5
        self._tokenised |= bool(options.tokens_column)

    def batch(self, rows: Rows) -> pa.RecordBatch:
        chosen, cells = self._chosen, dict(zip(self.columns, rows.columns, strict=True))
        cells = {at: decoded(column) for at, column in cells.items()}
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
            field = pa.field(name, cells[at].type, metadata=self._marks[at])
            batch = batch.append_column(field, cells[at])
        return batch if self._tokenised else _without_giants(batch, rows.places, self._ledger)

    def _unescaped(self, text: pa.Array) -> pa.Array:
        """A database writes a line break as \\n. Then each backslash starts such an escape."""
        if not self._table.may_escape or not (marked := matches(as_text(text), r"\\")).any():
            return text
        text = blanked(text, matches(text, r"^\\N$"))
        self._table.may_escape = not (marked & ~matches(text, _ESCAPED) & (lengths(text) > 0)).any()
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
