"""Documents' content on disk: Parquet files that are written and read side by side.

A file holds one column, `text`, `tokens` or `words`. `words` are positions in the JSON list that
its metadata holds under `vocabulary`. Row groups are small, so that a document is cheap to fetch.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from warploom.gpu_kernels.text.texts import weight_of
from warploom.parallel import in_order
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy

_GROUP_BYTES = 128 << 10
_ONE_PAGE = 1 << 30  # so that the bytes do not depend on the batches that the rows came in


def write_content(content: pa.Table, path: Path, vocabulary: Sequence[str] = ()) -> None:
    """Equal content gives an equal file."""
    weight = weight_of(content.column(0).chunks)
    rows = max(len(content) * _GROUP_BYTES // max(weight, 1), 1)
    write_rows(content, path, rows, {"vocabulary": json.dumps(list(vocabulary))})


def write_rows(table: pa.Table, path: Path, group: int, metadata: dict[str, str]) -> None:
    with pq.ParquetWriter(
        path,
        table.schema,
        compression="zstd",
        compression_level=1,
        use_dictionary=False,
        write_statistics=False,
        data_page_size=_ONE_PAGE,
    ) as writer:
        writer.write_table(table, group)
        writer.add_key_value_metadata(metadata)


def write_blanked(path: Path, rows: HostArray, spared: Callable[[str], bool], out: Path) -> None:
    """Copy a file with nulls in those rows, but for the columns whose names are `spared`."""
    with pq.ParquetFile(path) as file:
        table, metadata = file.read(use_threads=False), file.metadata
    kept = np.ones(len(table), bool)
    kept[rows] = False
    indices = from_numpy(np.arange(len(table)), kept)
    columns = [
        c if spared(n) else c.take(indices)
        for n, c in zip(table.column_names, table.columns, strict=True)
    ]
    table = pa.table(columns, table.schema.remove_metadata())
    vocabulary = {
        k.decode(): v.decode() for k, v in metadata.metadata.items() if k == b"vocabulary"
    }
    write_rows(table, out, metadata.row_group(0).num_rows, vocabulary)


def read(path: Path) -> list[pa.RecordBatch]:
    """One file's rows, on this thread."""
    with pq.ParquetFile(path) as file:
        return _batches(file, file.read(use_threads=False))


def read_all(paths: Iterable[Path]) -> Iterator[pa.RecordBatch]:
    """The files' rows in order. A few files are read ahead, on all cores."""
    return (batch for batches in in_order(read, paths) for batch in batches)


def rows_at(path_of: Callable[[int], Path], lengths: Sequence[int], rows: HostArray) -> pa.Array:
    """The content of these rows, in their order, among files that have so many rows each.

    Only the row groups that hold them are read. A counted corpus's words come as text.
    """
    wanted, places = np.unique(np.asarray(rows, np.int64), return_inverse=True)
    starts = np.cumsum([0, *lengths])
    if len(wanted) and not 0 <= wanted[0] <= wanted[-1] < starts[-1]:
        raise IndexError(f"there are only {starts[-1]} rows")
    cuts = np.searchsorted(wanted, starts)

    def fetch(at: int) -> pa.Array:
        return _fetched(path_of(at), wanted[cuts[at] : cuts[at + 1]] - starts[at])

    found = list(in_order(fetch, np.flatnonzero(np.diff(cuts)).tolist()))
    return pa.concat_arrays(found or [pa.nulls(0, pa.large_string())]).take(from_numpy(places))


def spelt(batches: Iterable[pa.RecordBatch], vocabulary: list[str]) -> Iterator[pa.RecordBatch]:
    """A counted corpus's lists of positions, as lists of dictionary-encoded words."""
    dictionary = pa.array(vocabulary, pa.string())
    for batch in batches:
        lists = batch["words"]
        words = pa.DictionaryArray.from_arrays(lists.values, dictionary)
        yield pa.record_batch({"words": pa.LargeListArray.from_arrays(lists.offsets, words)})


def _fetched(path: Path, rows: HostArray) -> pa.Array:
    with pq.ParquetFile(path) as file:
        size = file.metadata.row_group(0).num_rows  # of every group but the last
        groups, among = np.unique(rows // size, return_inverse=True)
        table = file.read_row_groups(groups.tolist(), use_threads=False)
        (batch,) = _batches(
            file, table.take(from_numpy(among * size + rows % size)).combine_chunks()
        )
    is_text = batch.column_names == ["text"]
    return batch[0].cast(pa.large_string() if is_text else pa.large_list(pa.large_string()))


def _batches(file: pq.ParquetFile, table: pa.Table) -> list[pa.RecordBatch]:
    batches = list(filter(len, table.replace_schema_metadata().to_batches()))
    if table.column_names != ["words"]:
        return batches
    return list(spelt(batches, json.loads(file.metadata.metadata[b"vocabulary"])))
