"""Sparse tables of counts, such as each word's or each document's tokens by topic."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from warploom.values.arrays import HostArray


@dataclass(frozen=True, eq=False)
class SparseCounts:
    """CSR on the host: row r holds `values[offsets[r]:offsets[r + 1]]`, in rising `columns`."""

    offsets: HostArray  # int64
    columns: HostArray  # uint16
    values: HostArray  # int32, none of them 0
    width: int

    @classmethod
    def from_cells(
        cls, rows: HostArray, columns: HostArray, values: HostArray, shape: tuple[int, int]
    ) -> SparseCounts:
        """From distinct cells in any order."""
        order = np.flatnonzero(values)
        cells = rows[order].astype(np.int64) * shape[1] + columns[order]
        order = order[np.argsort(cells, kind="stable")]
        offsets = np.searchsorted(rows[order], np.arange(shape[0] + 1)).astype(np.int64)
        columns, values = columns[order].astype(np.uint16), values[order].astype(np.int32)
        return cls(offsets, columns, values, shape[1])

    @classmethod
    def from_dense(cls, table: HostArray) -> SparseCounts:
        rows, columns = np.nonzero(table)
        return cls.from_cells(rows, columns, table[rows, columns], (len(table), table.shape[1]))

    @classmethod
    def tally(cls, offsets: HostArray, labels: HostArray, width: int) -> SparseCounts:
        """Row r counts the values in `labels[offsets[r]:offsets[r + 1]]`."""
        starts = np.arange(len(offsets), dtype=np.int64) * width
        cells = np.repeat(starts[:-1], np.diff(offsets)) + labels[offsets[0] : offsets[-1]]
        cells, values = np.unique(cells, return_counts=True)
        columns = (cells % width).astype(np.uint16)
        return cls(np.searchsorted(cells, starts), columns, values.astype(np.int32), width)

    @classmethod
    def stack(cls, parts: Sequence[SparseCounts]) -> SparseCounts:
        """The rows of each part in turn."""
        if len(parts) == 1:
            return parts[0]
        lengths = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
        columns = np.concatenate([part.columns for part in parts])
        values = np.concatenate([part.values for part in parts])
        return cls(np.cumsum(lengths), columns, values, parts[0].width)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.offsets) - 1, self.width

    def pieces(self, cells: int) -> Iterator[tuple[int, SparseCounts]]:
        """The first row and a view of each run of rows with at most `cells` values, or one row."""
        start = 0
        while start < self.shape[0]:
            first = self.offsets[start]
            stop = max(int(np.searchsorted(self.offsets, first + cells, "right")) - 1, start + 1)
            own = slice(first, self.offsets[stop])
            offsets = self.offsets[start : stop + 1] - first
            yield start, SparseCounts(offsets, self.columns[own], self.values[own], self.width)
            start = stop

    def rows(self) -> HostArray:
        """The row of each value."""
        return np.repeat(np.arange(self.shape[0], dtype=np.int32), np.diff(self.offsets))

    def row_sums(self) -> HostArray:
        sums, filled = np.zeros(self.shape[0], np.int64), np.diff(self.offsets) > 0
        sums[filled] = np.add.reduceat(self.values, self.offsets[:-1][filled], dtype=np.int64)
        return sums

    def column_sums(self) -> HostArray:
        return np.bincount(self.columns, self.values, self.width).astype(np.int64)

    def dense(self) -> HostArray:
        table = np.zeros(self.shape, np.int32)
        table[self.rows(), self.columns] = self.values
        return table
