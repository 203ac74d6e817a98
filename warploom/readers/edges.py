"""Edge files to `Edges`: at once, or by way of a Parquet file for each source.

That file has the columns `src` and `dst`, both int64 or both text. A row without `dst` is a
vertex that its format declared.
"""

import os
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from warploom.errors import InputError
from warploom.params.inputs import EdgeInput
from warploom.readers.files import File
from warploom.readers.graphs.ends import Ends
from warploom.readers.graphs.formats import table_edges
from warploom.readers.graphs.joining import compacted, joined, narrowed
from warploom.readers.ingesting import bad_lines_beside, writing
from warploom.readers.ledger import Ledger
from warploom.readers.rows import edges_of
from warploom.readers.sources import Source, find_sources
from warploom.readers.streams.reading import ahead
from warploom.readers.tables.columnar import ArrowTable, ParquetTable
from warploom.values.arrow import from_numpy
from warploom.values.graph import Edges
from warploom.values.inputs import IngestReport


def read_edges(options: EdgeInput) -> tuple[Edges, list[IngestReport]]:
    """Read the files straight into memory."""
    batches: list[Ends] = []
    reports = []
    said: set[str] = set()
    sources = find_sources(options.paths, "edges")
    for source in sources:
        ledger = Ledger(source.name, options, said=said)
        batches += map(narrowed, edges_of(source, options, ledger, at_once=True))
        reports.append(ledger.report())
    return _some_edges(batches, ", ".join(source.name for source in sources[:3])), reports


def ingest_edges(
    source: Source, options: EdgeInput, out: Path, said: set[str] | None = None
) -> IngestReport:
    """Stream one source into the Parquet file `out`. Notes in `said` are not made again."""
    ledger = Ledger(source.name, options, bad_lines_beside(out), said)
    batches = edges_of(source, options, ledger, at_once=False)
    with writing(out):
        text = _write(batches, out, pa.int64())
        if text is not None:  # an id was no integer, so those before it become text too
            numbers = out.rename(out.with_suffix(".numbers"))
            try:
                _write(chain(_stored(numbers), [text], batches), out, pa.large_string())
            finally:
                numbers.unlink()
    return ledger.report()


def load_edges(parquet_paths: Sequence[Path]) -> Edges:
    """The edges in files that `ingest_edges` wrote."""
    batches = [narrowed(ends) for path in parquet_paths for ends in _stored(path, at_once=True)]
    return _some_edges(batches, "The input")


def edges_from_table(
    table: pa.Table, options: EdgeInput | None = None, name: str = "The data frame"
) -> Edges:
    """The edges in a data frame, whose columns are found as a file's are."""
    options = options or EdgeInput()
    ledger = Ledger(name, options)
    ledger.unit = "row"
    found = table_edges(ArrowTable.of(table), options, ledger)
    batches = [narrowed(compacted(ends)) for ends in found if len(ends.src)]
    ledger.report()
    return joined(batches)


def _write(batches: Iterator[Ends], out: Path, kind: pa.DataType) -> Ends | None:
    """Write the batches as this type. The first that cannot be ends the file, and is returned."""
    schema = pa.schema([pa.field("src", kind, nullable=False), pa.field("dst", kind)])
    packing = (
        {"use_dictionary": False, "column_encoding": "BYTE_STREAM_SPLIT", "compression": "lz4"}
        if kind == pa.int64()
        else {"compression": "zstd"}
    )
    unfit = None

    def fitting() -> Iterator[pa.RecordBatch]:
        nonlocal unfit
        for ends in batches:
            if kind == pa.int64() and not pa.types.is_integer(ends.src.type):
                unfit = ends
                return
            yield pa.record_batch([ids.cast(kind) for ids in ends], schema=schema)

    with (
        pa.OSFile(os.fsencode(out), "wb") as stream,
        pq.ParquetWriter(stream, schema, write_statistics=False, **packing) as writer,
    ):
        for _ in ahead(writer.write_batch, fitting(), threads=1):  # encode while the next is read
            pass
    return unfit


def _stored(path: Path, *, at_once: bool = False) -> Iterator[Ends]:
    table = ParquetTable(File(str(path), path.name, path), trusted=True)
    if at_once and table.metadata.num_rows and (arrays := table.integers([0, 1])):
        return iter([Ends(*map(from_numpy, arrays))])
    return (Ends(*rows.columns) for rows in table.rows([0, 1]))


def _some_edges(batches: list[Ends], name: str) -> Edges:
    if not batches:
        raise InputError(
            f"{name} is empty of edges: it has a header, comments or bad rows at most.",
            hint="Export it again.",
        )
    return joined(batches)
