"""A table as one Parquet file, whose row groups are encoded and decoded on all cores.

PyArrow encodes a file on one thread. So each row group is encoded as a file of its own, in memory.
Their pages are written end to end, under one footer in which their offsets have been moved.
"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from warploom.parallel import in_order
from warploom.storage import thrift

if TYPE_CHECKING:
    import pyarrow as pa

PIECE_BYTES = 8 << 20  # a piece has from half of this to all of it, in memory
_STAMP = b"warploom"
_MAGIC = b"PAR1"
# The numbers of fields in the format's parquet.thrift.
_FILE_ROWS, _FILE_GROUPS = 3, 4
_GROUP_CHUNKS, _GROUP_OFFSET, _GROUP_ORDINAL = 1, 5, 7
_CHUNK_OFFSET, _CHUNK_METADATA = 2, 3
_PAGE_OFFSETS = (9, 10, 11)


def pieces_of(table: pa.Table) -> list[pa.Table]:
    """Runs of rows. Their length is a power of two, so that a table that grows keeps its cuts."""
    if table.nbytes <= PIECE_BYTES:
        return [table]
    rows = 1 << max((len(table) * PIECE_BYTES // table.nbytes).bit_length() - 1, 0)
    return [table.slice(start, rows) for start in range(0, len(table), rows)]


def write_table(table: pa.Table, path: Path) -> None:
    groups: list[thrift.Struct] = []
    with path.open("wb") as file:
        file.write(_MAGIC)
        for pages, footer in in_order(_encoded, pieces_of(table)):
            kind, own = footer[_FILE_GROUPS][1]
            groups += [_moved(group, file.tell() - len(_MAGIC)) for group in own]
            file.write(pages)
        footer[_FILE_ROWS][1], footer[_FILE_GROUPS][1] = len(table), (kind, groups)
        ending = thrift.serialise(footer)
        file.write(ending + len(ending).to_bytes(4, "little") + _MAGIC)


def is_our_table(path: Path) -> bool:
    """Whether `write_table` wrote this file, so that no user's own is ever replaced."""
    import pyarrow.parquet as pq

    try:
        return _STAMP in (pq.read_metadata(path).metadata or {})
    except (OSError, ValueError):
        return False


def read_table(path: Path, columns: list[str] | None = None) -> pa.Table:
    import pyarrow as pa
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:  # `pq.read_table` would import the slow dataset layer
        if file.num_row_groups < 2:
            return file.read(columns)
        metadata = file.metadata

    def read(group: int) -> pa.Table:
        with pq.ParquetFile(path, metadata=metadata) as own:
            return own.read_row_group(group, columns, use_threads=False)

    return pa.concat_tables(in_order(read, range(metadata.num_row_groups)))


def _encoded(piece: pa.Table) -> tuple[Any, thrift.Struct]:
    """A file's pages, and its footer."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(sink, piece.schema, compression="zstd") as writer:
        writer.write_table(piece.combine_chunks())  # so that equal rows give equal bytes
        writer.add_key_value_metadata({_STAMP: b""})
    data = memoryview(sink.getvalue())
    start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    return data[len(_MAGIC) : start], thrift.parse(bytes(data[start:-8]))


def _moved(group: thrift.Struct, by: int) -> thrift.Struct:
    offsets = [group.get(_GROUP_OFFSET)]
    for chunk in group[_GROUP_CHUNKS][1][1]:
        offsets += [chunk.get(_CHUNK_OFFSET), *map(chunk[_CHUNK_METADATA][1].get, _PAGE_OFFSETS)]
    for offset in offsets:
        if offset and offset[1]:  # 0 stands for none
            offset[1] += by
    group.pop(_GROUP_ORDINAL, None)  # optional, and each piece counted from 0
    return group
