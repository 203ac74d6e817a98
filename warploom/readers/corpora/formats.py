"""Tells a text file's format, and hands it to its reader."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from warploom.errors import InputError
from warploom.params.inputs import TextFormat, TextInput
from warploom.readers import limits
from warploom.readers.corpora.columns import TextCues
from warploom.readers.corpora.counted import Counted, looks_like_lda_c, looks_like_uci, renumbered
from warploom.readers.corpora.records import (
    TEXT,
    MalletTable,
    generated_ids,
    looks_like_mallet,
    looks_like_table,
    open_text_table,
    table_documents,
)
from warploom.readers.files import File
from warploom.readers.ledger import Ledger
from warploom.readers.streams.archives import Container
from warploom.readers.streams.reading import Reading
from warploom.readers.tables import coordinates
from warploom.readers.tables.columnar import ArrowTable, ParquetTable
from warploom.readers.tables.json_records import JsonTable, looks_like_json
from warploom.readers.tables.sheets import SheetTable
from warploom.readers.tables.table import Table
from warploom.values.arrow import from_numpy

Vocabulary = dict[str, int]  # word -> its position


def read_text_file(
    file: File, container: Container, options: TextInput, ledger: Ledger, vocabulary: Vocabulary
) -> Iterator[pa.RecordBatch]:
    """A file's documents. A counted corpus adds its words to the source's `vocabulary`."""
    table: Table
    ledger.format = container
    if container == "text":
        yield from _read_plain(Reading(file, options, ledger), vocabulary)
        return
    if container == "xlsx":
        table = SheetTable(file, TextCues(options), options, ledger)
    else:
        ledger.unit = "row"
        table = ParquetTable(file) if container == "parquet" else ArrowTable.open(file)
    yield from table_documents(table, file.label, options, ledger)


def _read_plain(reading: Reading[TextInput], vocabulary: Vocabulary) -> Iterator[pa.RecordBatch]:
    file, options, ledger = reading.file, reading.options, reading.ledger
    format = options.format or ("files" if _is_document(reading) else None)
    if format != "files":
        reading.refuse_non_data()
    format = ledger.format = format or _format_of(reading)
    if format in ("table", "mallet"):
        table = open_text_table(reading) if format == "table" else MalletTable(reading)
        if format == "mallet" and options.format is None:
            ledger.note("read as MALLET's id, label and text (--text-format lines overrules).")
        before = ledger.skipped["comment"]
        yield from table_documents(table, file.label, options, ledger)
        if (comments := ledger.skipped["comment"] - before) and options.comment is None:
            ledger.note(f"lines taken as comments: {comments:,} (--comment none overrules).")
        return
    if format == "json":
        records = JsonTable(reading, tokens=True)
        yield from table_documents(records, file.label, options, ledger)
        for key, count in records.missing.items():
            if count:
                ledger.warn(f"records without {key!r}: {count:,}.")
        return
    if options.keep_columns:
        hint = "If it is a table, give --text-format table."
        raise ledger.error(f"it was read as {format}, which has no columns to keep", hint)
    if format == "files":
        ledger.note("each file is a document (--text-format lines overrules).")
        yield from _read_whole(reading)
    elif format == "lines":
        ledger.note("each line is a document (--text-format files overrules).")
        for lines in reading.lines(prose=True):
            lines = lines.filled(ledger)
            ids = generated_ids(file.label, lines.numbers)
            yield pa.record_batch({"id": ids, "text": lines.text.cast(TEXT)})
    else:
        yield from _read_counted(Counted(reading), format, vocabulary)


def _is_document(reading: Reading[TextInput]) -> bool:
    """A folder's plain file is, unless it holds JSON under no extension, as Spark's parts do."""
    file, options = reading.file, reading.options
    if not file.is_document or options.text_columns or options.tokens_column:
        return False
    return not (file.basename.startswith("part-") and looks_like_json(reading.head))


def _format_of(reading: Reading[TextInput]) -> TextFormat:
    head, suffix = reading.head, reading.file.suffix
    if suffix in (".json", ".jsonl", ".ndjson") or looks_like_json(head):
        return "json"
    if coordinates.banner(head) is not None or suffix in (".mm", ".mtx"):
        return "matrix-market"
    if suffix == ".uci" or looks_like_uci(head):
        return "uci"
    if suffix in (".ldac", ".lda-c", ".blei") or looks_like_lda_c(head):
        return "lda-c"
    if suffix == ".mallet":
        return "mallet"
    if looks_like_table(reading):
        return "table"
    return "mallet" if looks_like_mallet(head) else "lines"


def _read_whole(reading: Reading[TextInput]) -> Iterator[pa.RecordBatch]:
    options, data = reading.options, bytearray()
    try:
        if options.format is None:
            reading.refuse_non_data(may_be_empty=True)
        for block in reading.blocks():
            data += block.data
            if len(data) > limits.LINE_BYTES:
                size = limits.in_words(limits.LINE_BYTES)
                hint = "Split it, or give --text-format lines."
                raise reading.ledger.error(f"the document is past the limit of {size}", hint)
    except InputError as error:
        if options.bad_lines == "stop":
            hint = f"{error.hint} To count and skip such files, add --bad-lines skip."
            raise InputError(error.message, hint) from None
        reading.ledger.bad(None, error.message, "")
        return
    text = pa.array([data.decode().strip() or None], TEXT)
    yield pa.record_batch({"id": pa.array([reading.file.label], TEXT), "text": text})


def _read_counted(corpus: Counted, format: str, vocabulary: Vocabulary) -> Iterator[pa.RecordBatch]:
    words, batches = corpus.read(format)
    places = add_words(words, vocabulary)
    return (renumbered(batch, places.take) for batch in batches)


def add_words(words: list[str], vocabulary: Vocabulary) -> pa.Array:
    """Add the words that are new, and return the position of each."""
    places = (vocabulary.setdefault(word, len(vocabulary)) for word in words)
    return from_numpy(np.fromiter(places, np.int32, len(words)))
