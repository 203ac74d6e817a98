"""A part's rows and ids as Parquet files, which are written and read side by side.

A file of rows has `src` and `dst`, and perhaps `deleted`, `moments` and `documents`.
A file of ids has `id`.
"""

import os
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from warploom.graphs.rows import Rows, on_host
from warploom.values.arrow import from_numpy, to_numpy

# Apart, the high bytes of small numbers compress to little, and the others cost no time.
_SPLIT = dict.fromkeys(("src", "dst", "moments.at", "documents"), "BYTE_STREAM_SPLIT")


def write_rows(group: Sequence[Rows], out: Path) -> None:
    columns = {name: each for name, each in on_host(group)._asdict().items() if each is not None}
    _write({name: c if name == "moments" else from_numpy(c) for name, c in columns.items()}, out)


def read_rows(path: Path) -> Rows:
    return Rows(
        **{name: c if name == "moments" else to_numpy(c) for name, c in _read(path).items()}
    )


def write_ids(ids: pa.Array, out: Path) -> None:
    _write({"id": ids}, out)


def read_ids(path: Path) -> pa.Array:
    return _read(path)["id"]


def _write(columns: dict[str, pa.Array], out: Path) -> None:
    schema = pa.schema(
        pa.field(name, values.type, bool(values.null_count)) for name, values in columns.items()
    )
    table = pa.Table.from_arrays(list(columns.values()), schema=schema)
    with pa.OSFile(os.fsencode(out), "wb") as stream:
        pq.write_table(
            table,
            stream,
            row_group_size=len(table),
            use_dictionary=False,
            column_encoding=_SPLIT,
            compression="zstd",
            compression_level=1,
            write_statistics=False,
        )


def _read(path: Path) -> dict[str, pa.Array]:
    with pa.OSFile(os.fsencode(path)) as stream, pq.ParquetFile(stream) as parquet:
        table = parquet.read(use_threads=False)
    columns = zip(table.column_names, table.columns, strict=True)
    return {name: c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for name, c in columns}
