"""Edge files to `Edges`: each source's rows are read into memory, and then joined.

A run also keeps each source's rows as Parquet files, whose columns `src` and `dst` are both int64
or both text. A row without `dst` is a vertex that its format declared.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from warploom.errors import InputError
from warploom.params.inputs import EdgeInput
from warploom.readers.graphs.ends import Ends
from warploom.readers.graphs.formats import table_edges
from warploom.readers.graphs.joining import compacted, joined, narrowed
from warploom.readers.ingesting import writing
from warploom.readers.ledger import Ledger
from warploom.readers.rows import edges_of
from warploom.readers.sources import Source, find_sources, first_names
from warploom.readers.tables.columnar import ArrowTable
from warploom.values.graph import Edges
from warploom.values.inputs import IngestReport

EdgePart = list[Ends]  # one source's rows

_SHARD_ROWS = 1 << 21


def read_edges(
    options: EdgeInput, sources: Sequence[Source] = ()
) -> tuple[Edges, list[IngestReport]]:
    """Read and join the files. `sources` spares finding them again."""
    sources = sources or find_sources(options.paths, "edges")
    said: set[str] = set()
    parts, reports = zip(*(read_part(each, options, said=said) for each in sources), strict=True)
    return join_parts(parts, first_names(source.name for source in sources)), list(reports)


def read_part(
    source: Source, options: EdgeInput, bad_lines: Path | None = None, said: set[str] | None = None
) -> tuple[EdgePart, IngestReport]:
    """Skipped rows go to `bad_lines`, and notes in `said` are not made again."""
    ledger = Ledger(source.name, options, bad_lines, said)
    part = [narrowed(ends) for ends in edges_of(source, options, ledger, at_once=True)]
    return part, ledger.report()


def join_parts(parts: Iterable[EdgePart], name: str) -> Edges:
    if batches := [ends for part in parts for ends in part]:
        return joined(batches)
    raise InputError(
        f"{name} is empty of edges: it has a header, comments or bad rows at most.",
        hint="Export it again.",
    )


def shards_of(part: EdgePart) -> list[EdgePart]:
    """Runs of its batches, each worth a file of its own, so that they are written side by side."""
    shards: list[EdgePart] = [[]]
    rows = 0
    for ends in part:
        if rows >= _SHARD_ROWS:
            shards.append([])
            rows = 0
        shards[-1].append(ends)
        rows += len(ends.src)
    return shards


def write_part(part: EdgePart, out: Path) -> None:
    numbers = all(pa.types.is_integer(ends.src.type) for ends in part)
    kind = pa.int64() if numbers else pa.large_string()
    schema = pa.schema([pa.field("src", kind, nullable=False), pa.field("dst", kind)])
    packing = (
        {"use_dictionary": False, "column_encoding": "BYTE_STREAM_SPLIT", "compression": "lz4"}
        if numbers
        else {"compression": "zstd"}
    )
    with (
        writing(out),
        pa.OSFile(os.fsencode(out), "wb") as stream,
        pq.ParquetWriter(stream, schema, write_statistics=False, **packing) as writer,
    ):
        for ends in part:
            batch = pa.record_batch([ids.cast(kind) for ids in ends], schema=schema)
            writer.write_batch(batch, row_group_size=len(batch))


def load_part(path: Path) -> EdgePart:
    """What `write_part` was given, in the same batches: they decide the order of the vertices."""
    with pa.OSFile(os.fsencode(path)) as stream, pq.ParquetFile(stream) as parquet:
        groups = (parquet.read_row_group(at) for at in range(parquet.num_row_groups))
        return [narrowed(Ends(*(ids.combine_chunks() for ids in rows))) for rows in groups]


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
