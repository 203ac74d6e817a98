"""Text files to `Documents`: at once, or by way of a Parquet file for each source.

That file has `id` as text, then `text`, `tokens` or `words`, then the kept columns. `words` are
positions in the JSON list that its metadata holds under `vocabulary`.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.parquet as pq

from warploom.errors import InputError
from warploom.params.inputs import TextInput
from warploom.readers.corpora.formats import Vocabulary
from warploom.readers.corpora.joining import (
    Segment,
    joined,
)
from warploom.readers.corpora.records import TEXT, table_documents
from warploom.readers.ingesting import bad_lines_beside, writing
from warploom.readers.ledger import Ledger
from warploom.readers.rows import documents_of
from warploom.readers.sources import Source, find_sources
from warploom.readers.tables.columnar import ArrowTable
from warploom.values.inputs import Documents, IngestReport

_HELD_BYTES = 256 << 20  # what a direct reading keeps in memory; the rest waits on disk
_NO_DOCUMENTS = pa.schema({"id": TEXT, "text": TEXT})


@contextmanager
def read_documents(options: TextInput) -> Iterator[tuple[Documents, list[IngestReport]]]:
    """Read the files once. Their documents can be gone through many times inside the block."""
    segments, reports = [], []
    said: set[str] = set()
    sources = find_sources(options.paths, "text")
    with TemporaryDirectory(prefix="warploom-") as folder:
        shelf = _Shelf(Path(folder))
        for source in sources:
            ledger = Ledger(source.name, options, said=said)
            vocabulary: Vocabulary = {}
            items = [shelf.put(b) for b in documents_of(source, options, ledger, vocabulary)]
            if items:
                segments.append(_shelved(items, list(vocabulary)))
            reports.append(ledger.report())
        yield _some_documents(segments, ", ".join(s.name for s in sources[:3])), reports


def ingest_text(
    source: Source, options: TextInput, out: Path, said: set[str] | None = None
) -> IngestReport:
    """Stream one source into the Parquet file `out`. Notes in `said` are not made again."""
    ledger = Ledger(source.name, options, bad_lines_beside(out), said)
    vocabulary: Vocabulary = {}
    batches = documents_of(source, options, ledger, vocabulary)
    with writing(out):
        first = next(batches, pa.RecordBatch.from_pylist([], schema=_NO_DOCUMENTS))
        with (
            out.open("wb") as stream,
            pq.ParquetWriter(
                stream, first.schema, compression="zstd", write_statistics=False
            ) as writer,
        ):
            for batch in chain([first], batches):
                writer.write_batch(batch)
            writer.add_key_value_metadata({"vocabulary": json.dumps(list(vocabulary))})
    return ledger.report()


def load_documents(parquet_paths: Sequence[Path]) -> Documents:
    """The documents in files that `ingest_text` wrote, which must stay while they are used."""
    return _some_documents([s for s in map(_stored, parquet_paths) if s], "The input")


def documents_from_table(table: pa.Table, options: TextInput | None = None) -> Documents:
    """The documents in a data frame, whose columns are found as a file's are."""
    options = options or TextInput()
    ledger = Ledger("The data frame", options)
    ledger.unit = "row"
    batches = list(table_documents(ArrowTable.of(table), None, options, ledger))
    ledger.report()
    segments = [_shelved(batches, [])] if batches else []
    return _some_documents(segments, "The data frame")


def _some_documents(segments: list[Segment], name: str) -> Documents:
    if not segments:
        raise InputError(
            f"{name} is empty of documents: it has a header or bad rows at most.",
            hint="Export it again.",
        )
    return joined(segments)


def _stored(path: Path) -> Segment | None:
    def batches(columns: list[str] | None = None) -> Iterator[pa.RecordBatch]:
        with path.open("rb") as stream, pq.ParquetFile(stream) as parquet:
            for group in range(parquet.num_row_groups):
                rows = parquet.read_row_group(group, columns)
                yield from rows.replace_schema_metadata().to_batches()

    with path.open("rb") as stream, pq.ParquetFile(stream) as parquet:
        if not parquet.metadata.num_rows:
            return None
        schema = parquet.schema_arrow.remove_metadata()
        vocabulary = json.loads(parquet.metadata.metadata[b"vocabulary"])
    return Segment(schema, batches, lambda: (b["id"] for b in batches(["id"])), vocabulary)


class _Shelf:
    """Keeps the first batches in memory, and later ones as Arrow files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._bytes = 0

    def put(self, batch: pa.RecordBatch) -> pa.RecordBatch | Path:
        self._bytes += batch.nbytes
        if self._bytes <= _HELD_BYTES:
            return batch
        path = self._folder / str(self._bytes)
        with writing(path), pa.ipc.new_file(str(path), batch.schema) as writer:
            writer.write_batch(batch)
        return path


def _shelved(items: list[pa.RecordBatch | Path], vocabulary: list[str]) -> Segment:
    def batches() -> Iterator[pa.RecordBatch]:
        for item in items:
            if isinstance(item, Path):
                with pa.memory_map(str(item)) as mapped:
                    item = pa.ipc.open_file(mapped).get_batch(0)
            yield item

    return Segment(
        next(batches()).schema, batches, lambda: (b["id"] for b in batches()), vocabulary
    )
