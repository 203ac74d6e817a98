"""Text files to `Documents`: straight from each source, or from the two Parquet files made of it.

The first holds one column, `text`, `tokens` or `words`. `words` are positions in the JSON list that
its metadata holds under `vocabulary`. The second holds `id`, as text, and the kept columns.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from warploom.errors import InputError
from warploom.params.inputs import EdgeInput, TextInput
from warploom.readers.corpora.formats import Vocabulary
from warploom.readers.corpora.joining import check_one_kind, joined_records
from warploom.readers.corpora.records import TEXT, table_documents
from warploom.readers.edges import EdgePart
from warploom.readers.graphs.ends import Ends
from warploom.readers.graphs.joining import narrowed
from warploom.readers.ingesting import writing
from warploom.readers.ledger import Ledger
from warploom.readers.permissions import access_of
from warploom.readers.rows import documents_and_edges_of, documents_of
from warploom.readers.sources import Source, find_sources, first_names
from warploom.readers.tables.columnar import ArrowTable
from warploom.values.inputs import Documents, IngestReport

_GROUP_BYTES = 4 << 20


class TextPart(NamedTuple):
    """One source's documents on disk."""

    content: Path
    records: Path


def read_documents(options: TextInput) -> tuple[Documents, list[IngestReport]]:
    """Documents that are read as they are gone through, once. That also fills the list."""
    sources = find_sources(options.paths, "text")
    records: list[pa.RecordBatch] = []
    reports: list[IngestReport] = []

    def batches() -> Iterator[pa.RecordBatch]:
        said: set[str] = set()
        kinds = set()
        for source in sources:
            ledger = Ledger(source.name, options, said=said)
            vocabulary: Vocabulary = {}
            content = _split(documents_of(source, options, ledger, vocabulary), records)
            for batch in content:
                kinds.add(batch.column_names[0])
                check_one_kind(kinds)
                if batch.column_names == ["words"]:  # its vocabulary is whole only at the end
                    yield from _spelt([batch, *content], list(vocabulary))
                else:
                    yield batch
            reports.append(ledger.report())
        if not records:
            raise _empty(first_names(source.name for source in sources))

    access = access_of(sources, options)
    return Documents(batches, lambda: joined_records(records), access), reports


def ingest_text(
    source: Source,
    options: TextInput,
    folder: Path,
    bad_lines: Path | None = None,
    said: set[str] | None = None,
) -> tuple[TextPart, IngestReport]:
    """Stream one source into two files in `folder`.

    Skipped rows go to `bad_lines`, and notes in `said` are not made again.
    """
    ledger = Ledger(source.name, options, bad_lines, said)
    vocabulary: Vocabulary = {}
    part = _written(documents_of(source, options, ledger, vocabulary), vocabulary, folder)
    return part, ledger.report()


def ingest_with_edges(
    source: Source, options: TextInput, edges: EdgeInput, folder: Path, said: set[str]
) -> tuple[tuple[TextPart, IngestReport], tuple[EdgePart, IngestReport], list[str]]:
    """Likewise for a source that holds edges too, in one pass. Skipped rows stay in `folder`.

    The doubts about the edges come last, for the caller to raise where it keeps the edges.
    """
    ledger = Ledger(source.name, options, folder / "bad-text.jsonl", said)
    edge_ledger = Ledger(source.name, edges, folder / "bad-edges.jsonl", said)
    vocabulary: Vocabulary = {}
    rows: EdgePart = []
    doubts: list[str] = []
    edge_ledger.doubt = doubts.append

    def documents() -> Iterator[pa.RecordBatch]:
        for each in documents_and_edges_of(source, options, edges, ledger, edge_ledger, vocabulary):
            if isinstance(each, Ends):
                rows.append(narrowed(each))
            else:
                yield each

    part = _written(documents(), vocabulary, folder)
    return (part, ledger.report()), (rows, edge_ledger.report()), doubts


def load_documents(parts: Sequence[TextPart], name: str = "The input") -> Documents:
    """The documents that `ingest_text` wrote. The files must stay while they are used."""
    return Documents(
        lambda: (batch for part in parts for batch in _stored(part.content)),
        lambda: load_records(parts, name),
    )


def load_records(parts: Sequence[TextPart], name: str) -> pa.Table:
    """Their ids and kept columns. Parts that are all empty, or of several kinds, are refused."""
    footers = (pq.read_metadata(part.content) for part in parts)
    check_one_kind({each.schema.to_arrow_schema().names[0] for each in footers if each.num_rows})
    if batches := [batch for part in parts for batch in _stored(part.records)]:
        return joined_records(batches)
    raise _empty(name)


@contextmanager
def spilled(options: TextInput) -> Iterator[Documents]:
    """For work that needs the records before the content, which waits in a temporary folder."""
    sources = find_sources(options.paths, "text")
    said: set[str] = set()
    with TemporaryDirectory(prefix="warploom-") as temporary:
        parts = []
        for number, source in enumerate(sources):
            (folder := Path(temporary, str(number))).mkdir()
            parts.append(ingest_text(source, options, folder, said=said)[0])
        name = first_names(source.name for source in sources)
        yield replace(load_documents(parts, name), access=access_of(sources, options))


def documents_from_table(table: pa.Table, options: TextInput | None = None) -> Documents:
    """The documents in a data frame, whose columns are found as a file's are."""
    options = options or TextInput()
    ledger = Ledger("The data frame", options)
    ledger.unit = "row"
    records: list[pa.RecordBatch] = []
    content = list(_split(table_documents(ArrowTable.of(table), None, options, ledger), records))
    ledger.report()
    if not content:
        raise _empty("The data frame")
    return Documents(lambda: iter(content), lambda: joined_records(records))


def _written(rows: Iterable[pa.RecordBatch], vocabulary: Vocabulary, folder: Path) -> TextPart:
    part = TextPart(folder / "content.parquet", folder / "records.parquet")
    records: list[pa.RecordBatch] = []
    with _parquet(part.content, _regrouped(_split(rows, records)), "text") as writer:
        writer.add_key_value_metadata({"vocabulary": json.dumps(list(vocabulary))})
    with _parquet(part.records, iter([pa.concat_batches(records)] if records else []), "id"):
        return part


def _split(
    rows: Iterable[pa.RecordBatch], records: list[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """The content of the rows. Their other columns are added to `records`."""
    for batch in filter(len, rows):
        records.append(batch.remove_column(1))
        yield batch.select([1])


def _spelt(batches: Iterable[pa.RecordBatch], vocabulary: list[str]) -> Iterator[pa.RecordBatch]:
    """A counted corpus's lists of positions, as lists of dictionary-encoded words."""
    dictionary = pa.array(vocabulary, pa.string())
    for batch in batches:
        lists = batch["words"]
        words = pa.DictionaryArray.from_arrays(lists.values, dictionary)
        yield pa.record_batch({"words": pa.LargeListArray.from_arrays(lists.offsets, words)})


def _regrouped(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Batches that end where the content alone says, so that equal content gives an equal file."""
    held: list[pa.RecordBatch] = []
    done = 0
    for batch in batches:
        content, is_text = batch.column(0), batch.column_names == ["text"]
        lengths = pc.binary_length(content) if is_text else pc.list_value_length(content)
        sizes = lengths.fill_null(0).to_numpy().astype(np.int64) * (1 if is_text else 8) + 8
        ends, start = done + np.cumsum(sizes), 0
        filled = np.flatnonzero(np.diff(ends // _GROUP_BYTES, prepend=done // _GROUP_BYTES))
        for cut in (filled + 1).tolist():
            yield pa.concat_batches([*held, batch[start:cut]])
            held, start = [], cut
        held += [batch[start:]] if start < len(batch) else []
        done = int(ends[-1])
    if held:
        yield pa.concat_batches(held)


@contextmanager
def _parquet(
    path: Path, batches: Iterator[pa.RecordBatch], column: str
) -> Iterator[pq.ParquetWriter]:
    """Write the batches, and give the writer before it closes. `column` names an empty file's."""
    with writing(path):
        first = next(batches, pa.record_batch({column: pa.array([], TEXT)}))
        with (
            path.open("wb") as stream,
            pq.ParquetWriter(
                stream, first.schema, compression="zstd", write_statistics=False
            ) as writer,
        ):
            for batch in chain([first], batches):
                writer.write_batch(batch)
            yield writer


def _stored(path: Path) -> Iterator[pa.RecordBatch]:
    with path.open("rb") as stream, pq.ParquetFile(stream) as parquet:
        groups = (parquet.read_row_group(at) for at in range(parquet.num_row_groups))
        batches: Iterator[pa.RecordBatch]
        batches = (b for rows in groups for b in rows.replace_schema_metadata().to_batches())
        if parquet.schema_arrow.names == ["words"]:
            batches = _spelt(batches, json.loads(parquet.metadata.metadata[b"vocabulary"]))
        yield from filter(len, batches)


def _empty(name: str) -> InputError:
    return InputError(
        f"{name} is empty of documents: it has a header or bad rows at most.", "Export it again."
    )
