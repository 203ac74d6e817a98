"""Text files to `Documents`: straight from each source, or from the Parquet files made of it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa

from warploom.errors import InputError
from warploom.gpu_kernels.threads import spread
from warploom.params.inputs import EdgeInput, TextInput
from warploom.readers.corpora.formats import Vocabulary
from warploom.readers.corpora.joining import check_one_kind, joined_records
from warploom.readers.corpora.records import table_documents
from warploom.readers.corpora.storing import TextPart, Watchers, write_part
from warploom.readers.graphs.ends import Ends
from warploom.readers.ledger import Ledger
from warploom.readers.permissions import access_of
from warploom.readers.rows import documents_and_edges_of, documents_of
from warploom.readers.sources import Source, find_sources, first_names
from warploom.readers.tables.columnar import ArrowTable
from warploom.text import shards
from warploom.values.inputs import Documents, IngestReport, SourceRecords

_UNWATCHED = Watchers()


def read_documents(
    options: TextInput, sources: Sequence[Source] = ()
) -> tuple[Documents, list[IngestReport]]:
    """Documents that are read as they are gone through, once. That also fills the list."""
    sources = sources or find_sources(options.paths, "text")
    read = [SourceRecords(source.name, []) for source in sources]
    reports: list[IngestReport] = []

    def batches() -> Iterator[pa.RecordBatch]:
        said: set[str] = set()
        kinds = set()
        for source, (_, records) in zip(sources, read, strict=True):
            ledger = Ledger(source.name, options, said=said)
            vocabulary: Vocabulary = {}
            content = _split(documents_of(source, options, ledger, vocabulary), records)
            for batch in content:
                kinds.add(batch.column_names[0])
                check_one_kind(kinds)
                if batch.column_names == ["words"]:  # its vocabulary is whole only at the end
                    yield from shards.spelt([batch, *content], list(vocabulary))
                else:
                    yield batch
            reports.append(ledger.report())
        if not any(each.batches for each in read):
            raise _empty(first_names(source.name for source in sources))

    def records() -> pa.Table:
        return joined_records([batch for each in read for batch in each.batches])

    return Documents(batches, records, access_of(sources, options), lambda: read), reports


def ingest_text(
    source: Source,
    options: TextInput,
    folder: Path,
    bad_lines: Path | None = None,
    said: set[str] | None = None,
    watchers: Watchers = _UNWATCHED,
) -> tuple[TextPart, IngestReport]:
    """Stream one source into files in `folder`.

    Skipped rows go to `bad_lines`, and notes in `said` are not made again.
    """
    ledger = Ledger(source.name, options, bad_lines, said)
    vocabulary: Vocabulary = {}
    rows = documents_of(source, options, ledger, vocabulary)
    return write_part(rows, vocabulary, folder, watchers), ledger.report()


def ingest_with_edges(
    source: Source,
    options: TextInput,
    edges: EdgeInput,
    folder: Path,
    said: set[str],
    watchers: Watchers,
) -> tuple[tuple[TextPart, IngestReport], tuple[list[Ends], IngestReport], list[str]]:
    """Likewise for a source that holds edges too, in one pass. Skipped rows stay in `folder`.

    The doubts about the edges come last, for the caller to raise where it keeps the edges.
    """
    ledger = Ledger(source.name, options, folder / "bad-text.jsonl", said)
    edge_ledger = Ledger(source.name, edges, folder / "bad-edges.jsonl", said)
    vocabulary: Vocabulary = {}
    rows: list[Ends] = []
    doubts: list[str] = []
    edge_ledger.doubt = doubts.append

    def documents() -> Iterator[pa.RecordBatch]:
        for each in documents_and_edges_of(source, options, edges, ledger, edge_ledger, vocabulary):
            if isinstance(each, Ends):
                rows.append(each)
            else:
                yield each

    part = write_part(documents(), vocabulary, folder, watchers)
    return (part, ledger.report()), (rows, edge_ledger.report()), doubts


def edges_beside(
    source: Source, options: TextInput, edges: EdgeInput, folder: Path, said: set[str]
) -> tuple[list[Ends], IngestReport]:
    """Only the edges of such a source, for documents that are stored already."""
    ledger = Ledger(source.name, options, folder / "bad-text.jsonl", said.copy())
    ledger.doubt, ledger.quiet = lambda _: None, True  # the stored documents have told theirs
    edge_ledger = Ledger(source.name, edges, folder / "bad-edges.jsonl", said)
    both = documents_and_edges_of(source, options, edges, ledger, edge_ledger, {})
    return [each for each in both if isinstance(each, Ends)], edge_ledger.report()


def load_documents(parts: Sequence[TextPart], name: str = "The input") -> Documents:
    """The documents that `ingest_text` wrote. The files must stay while they are used."""
    return Documents(
        lambda: shards.read_all(path for part in parts for path in part.content),
        lambda: joined_records([b for each in load_record_batches(parts, name) for b in each]),
    )


def load_record_batches(parts: Sequence[TextPart], name: str) -> list[list[pa.RecordBatch]]:
    """Each part's ids and kept columns. Parts all empty, or of several kinds, are refused."""
    check_one_kind({part.kind for part in parts if part.rows})
    if not any(part.rows for part in parts):
        raise _empty(name)
    files = iter(spread(shards.read, [path for part in parts for path in part.records]))
    return [[batch for _ in part.records for batch in next(files)] for part in parts]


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
    read = [SourceRecords("The data frame", records)]
    return Documents(lambda: iter(content), lambda: joined_records(records), sources=lambda: read)


def _split(
    rows: Iterable[pa.RecordBatch], records: list[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """The content of the rows. Their other columns are added to `records`."""
    for batch in filter(len, rows):
        records.append(batch.remove_column(1))
        yield batch.select([1])


def _empty(name: str) -> InputError:
    return InputError(
        f"{name} is empty of documents: it has a header or bad rows at most.", "Export it again."
    )
