"""Parquet files, Arrow files and data frames as tables."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from warploom.host import cores
from warploom.readers.files import File
from warploom.readers.streams.compression import check_expansion, damaged
from warploom.readers.streams.lines import lengths
from warploom.readers.tables.cells import as_text, is_list
from warploom.readers.tables.table import ITEM, SAMPLE_ROWS, Row, Rows, Table
from warploom.values.arrays import HostArray
from warploom.values.arrow import to_numpy

_BATCH_ROWS = 1 << 18
_TEXT_ROWS = 2048
_BATCH_BYTES = 64 << 20


class _Typed(Table):
    def sample(self) -> list[Row]:
        return _sample(self._start(range(len(self.names))))

    def cells(self, at: int) -> Row:
        return [row[0] for row in _sample(self._start([at]))]

    def spells(self, at: int) -> bool:
        return False

    def has_field(self, name: str, way: Sequence[str]) -> bool:
        with suppress(ValueError, StopIteration, pa.ArrowException):
            pc.struct_field(next(self._start([self.names.index(name)])).columns[0], way)
            return True
        return False

    def _start(self, columns: Sequence[int]) -> Iterator[Rows]:
        return self.rows(columns)


@dataclass
class ArrowTable(_Typed):
    """Batches that are in memory, or come from an Arrow file."""

    names: list[str]
    batches: Callable[[], Iterable[pa.RecordBatch]]

    @classmethod
    def of(cls, table: pa.Table) -> "ArrowTable":
        return cls(table.column_names, lambda: table.to_batches(_BATCH_ROWS))

    @classmethod
    def open(cls, file: File) -> "ArrowTable":
        def batches() -> Iterator[pa.RecordBatch]:
            with _undamaged(file.name, "Arrow file"), pa.OSFile(os.fsencode(file.path)) as stream:
                is_file = stream.read(6) == b"ARROW1"
                stream.seek(0)
                found = reader = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(stream)
                if is_file:
                    found = map(reader.get_batch, range(reader.num_record_batches))
                yield pa.RecordBatch.from_pylist([], schema=reader.schema)
                rows = size = 0
                for batch in found:
                    check_expansion(file.name, rows := rows + len(batch), stream.size(), "rows")
                    batch.validate(full=True)
                    check_expansion(file.name, size := size + _plain_bytes(batch), stream.size())
                    yield batch

        return cls(next(batches()).schema.names, batches)

    def rows(self, columns: Sequence[int]) -> Iterator[Rows]:
        return _numbered([batch.column(at) for at in columns] for batch in self.batches())


class ParquetTable(_Typed):
    def __init__(self, file: File) -> None:
        self._file = file
        with _undamaged(file.name, "Parquet file"), self._open() as parquet:
            self.metadata, self.schema = parquet.metadata, parquet.schema_arrow
            self.names: list[str] = self.schema.names
            self._groups = [self.metadata.row_group(g) for g in range(parquet.num_row_groups)]
        size = file.path.stat().st_size
        check_expansion(file.name, sum(group.num_rows for group in self._groups), size, "rows")
        check_expansion(file.name, sum(group.total_byte_size for group in self._groups), size)

    def rows(self, columns: Sequence[int]) -> Iterator[Rows]:
        fixed = all(pa.types.is_primitive(self.schema.types[at]) for at in columns)
        return self._rows(columns, _BATCH_ROWS if fixed else _TEXT_ROWS)

    def _start(self, columns: Sequence[int]) -> Iterator[Rows]:
        return self._rows(columns, 250)

    def integers(self, columns: Sequence[int]) -> list[HostArray] | None:
        """Whole columns, decoded on all cores straight into NumPy; None unless all are integers."""
        unique = len(set(self.names)) == len(self.names)
        if not unique or not all(pa.types.is_integer(self.schema.types[at]) for at in columns):
            return None
        return self._decoded(columns, np.int32) or self._decoded(columns, np.int64)

    def _decoded(self, columns: Sequence[int], kind: type[np.integer]) -> list[HostArray] | None:
        """The columns as this type, unless a value is missing or does not fit."""
        starts = np.cumsum([0, *(group.num_rows for group in self._groups)])
        arrays = {at: np.empty(starts[-1], kind) for at in columns}

        def fill(job: tuple[int, int]) -> bool:
            group, column = job
            rest = arrays[column][starts[group] : starts[group + 1]]
            with self._open(self.metadata) as parquet:
                names = [self.names[column]]
                for batch in parquet.iter_batches(_BATCH_ROWS, [group], names, use_threads=False):
                    values, gaps = to_numpy(batch.column(0)), batch.column(0).null_count
                    if gaps or len(values) > len(rest) or not _fit(values, kind):
                        return False
                    rest[: len(values)] = values
                    rest = rest[len(values) :]
            return not len(rest)

        jobs = [(group, at) for group in range(len(self._groups)) for at in columns]
        with _undamaged(self._file.name, "Parquet file"), ThreadPoolExecutor(cores()) as pool:
            return [arrays[at] for at in columns] if all(pool.map(fill, jobs)) else None

    def _rows(self, columns: Sequence[int], batch_rows: int) -> Iterator[Rows]:
        # Columns are asked for by name, which will not do where names repeat or seem nested.
        plain = len(set(self.names)) == len(self.names) and "." not in "".join(self.names)
        wanted = list(dict.fromkeys(self.names[at] for at in columns)) if plain else None

        def batches() -> Iterator[list[pa.Array]]:
            rows = size = 0
            with _undamaged(self._file.name, "Parquet file"), self._open(self.metadata) as parquet:
                most = min(batch_rows, _BATCH_BYTES // self._longest_repeated + 1)
                for batch in parquet.iter_batches(most, columns=wanted):
                    batch.validate(full=True)
                    if not all(map(pa.types.is_primitive, batch.schema.types)):
                        size += _plain_bytes(batch)
                        check_expansion(self._file.name, size, self._file.path.stat().st_size)
                    rows += len(batch)
                    yield [batch.column(self.names[at] if plain else at) for at in columns]
                if rows != self.metadata.num_rows:
                    raise EOFError(f"it holds {rows} of {self.metadata.num_rows} rows")

        return _numbered(batches())

    @cached_property
    def _longest_repeated(self) -> int:
        """The size of the longest text in a dictionary page, which every row may repeat."""
        longest = 1
        for number, group in enumerate(self._groups):
            chunks = map(group.column, range(group.num_columns))
            paths = [
                chunk.path_in_schema
                for chunk in chunks
                if chunk.physical_type == "BYTE_ARRAY"
                and chunk.has_dictionary_page
                and chunk.total_uncompressed_size > _BATCH_BYTES // _TEXT_ROWS
                and chunk.path_in_schema in self.names
            ]
            with self._open(self.metadata, paths) as parquet:
                batches = parquet.iter_batches(1, [number], paths)
                for column in (c for batch in islice(batches, bool(paths)) for c in batch.columns):
                    if _is_coded_text(column):
                        longest = max(longest, int(lengths(column.dictionary).max(initial=0)))
        return longest

    @contextmanager
    def _open(
        self, metadata: pq.FileMetaData | None = None, coded: list[str] | None = None
    ) -> Iterator[pq.ParquetFile]:
        with pa.OSFile(os.fsencode(self._file.path)) as stream:
            yield pq.ParquetFile(
                stream,
                metadata=metadata,
                read_dictionary=coded,
                buffer_size=1 << 20,
                pre_buffer=False,
                page_checksum_verification=True,
            )


def _is_coded_text(column: pa.Array) -> bool:
    texts = (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())
    return pa.types.is_dictionary(column.type) and column.type.value_type in texts


def _plain_bytes(batch: pa.RecordBatch) -> int:
    """Its size once each row has its own copy of its text."""
    size = 0
    for column in batch.columns:
        if _is_coded_text(column):  # whose dictionary, the same in many batches, does not count
            size += lengths(column.dictionary)[to_numpy(column.indices.drop_null())].sum()
        else:
            size += column.nbytes
    return int(size)


def _fit(values: HostArray, kind: type[np.integer]) -> bool:
    if np.can_cast(values.dtype, kind) or not len(values):
        return True
    return np.iinfo(kind).min <= int(values.min()) and int(values.max()) <= np.iinfo(kind).max


def _numbered(batches: Iterable[list[pa.Array]]) -> Iterator[Rows]:
    first = 1
    for columns in batches:
        if columns and (size := len(columns[0])):
            yield Rows(columns, np.arange(first, first + size))
            first += size


def _sample(batches: Iterator[Rows]) -> list[Row]:
    def cells(column: pa.Array) -> list[str]:
        if is_list(column):
            lists = pc.list_slice(column, 0, 50, return_fixed_size_list=False).to_pylist()
            return [ITEM + ITEM.join(map(str, items or ())) for items in lists]
        return [(cell or "")[:2000] for cell in as_text(column).to_pylist()]

    sample: list[Row] = []
    for columns, _ in batches:
        sample += map(list, zip(*(cells(c[:SAMPLE_ROWS]) for c in columns), strict=True))
        if len(sample) >= SAMPLE_ROWS or sum(column.nbytes for column in columns) > 1 << 20:
            break
    return sample[:SAMPLE_ROWS]


@contextmanager
def _undamaged(name: str, what: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, EOFError, UnicodeError) as error:
        raise damaged(name, what, error) from None
