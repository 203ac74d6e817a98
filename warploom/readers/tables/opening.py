"""Opens the tables that hold edges or documents alike, with the columns in their folders' names."""

from collections.abc import Iterator, Sequence
from urllib.parse import unquote

import pyarrow as pa

from warploom.errors import InputError
from warploom.params.inputs import FileInput
from warploom.readers.files import File
from warploom.readers.ledger import Ledger
from warploom.readers.tables.columnar import ArrowTable, ParquetTable
from warploom.readers.tables.headers import Cues
from warploom.readers.tables.sheets import SheetTable
from warploom.readers.tables.table import Row, Rows, Table


def open_binary(file: File, format: str, cues: Cues, options: FileInput, ledger: Ledger) -> Table:
    ledger.unit = "row"
    if format == "xlsx":
        return with_partitions(SheetTable(file, cues, options, ledger), file)
    return with_partitions((ParquetTable if format == "parquet" else ArrowTable.open)(file), file)


def with_partitions(table: Table, file: File) -> Table:
    """A Hive-style folder such as year=2024 is a column of the files in it."""
    folders = (folder for folder in file.label.split("/")[:-1] if "=" in folder)
    if not (names := [unquote(folder.partition("=")[0]) for folder in folders]):
        return table
    from pyarrow import dataset  # slow to import

    try:
        hive = dataset.HivePartitioning(pa.schema(dict.fromkeys(names, pa.string())))
        found = dataset.get_partition_keys(hive.parse(file.label))
    except pa.ArrowInvalid as error:
        raise InputError(f"{file.name}: {error}.", "Rename that folder.") from None
    cells = {name: found.get(name) or "" for name in names if name not in table.names}
    return _Partition(table, cells) if cells else table


class _Partition(Table):
    def __init__(self, table: Table, cells: dict[str, str]) -> None:
        self._table, self._own = table, len(table.names)
        self._cells = list(cells.values())
        self.names, self.partitions = [*table.names, *cells], len(cells)
        self.has_keys, self.joint = table.has_keys, table.joint
        self.may_escape, self.bare_nulls = table.may_escape, table.bare_nulls

    def sample(self) -> list[Row]:
        return [row + self._cells for row in self._table.sample()]

    def cells(self, at: int) -> Row:
        own = self._table.cells(at if at < self._own else 0)
        return own if at < self._own else [self._cells[at - self._own]] * len(own)

    def spells(self, at: int) -> bool:
        return at >= self._own or self._table.spells(at)

    def has_field(self, name: str, way: Sequence[str]) -> bool:
        return self._table.has_field(name, way)

    def rows(self, columns: Sequence[int]) -> Iterator[Rows]:
        self._table.heirs, self._table.spare = self.heirs, self.spare
        own = [at for at in columns if at < self._own] or [0]
        for found, places in self._table.rows(own):
            cells = dict(zip(own, found, strict=True))
            for at in set(columns) - set(own):
                cells[at] = pa.repeat(self._cells[at - self._own], len(places))
            yield Rows([cells[at] for at in columns], places)
