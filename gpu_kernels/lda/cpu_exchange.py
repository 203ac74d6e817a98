"""A CPU worker's part in a team's exchange of changes. Each sums one run of the rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from warploom.gpu_kernels.lda.cpu_table import CpuTable, add_packed, cell_offsets, pack
from warploom.gpu_kernels.lda.shapes import Membership
from warploom.values.arrays import HostArray
from warploom.values.counts import SparseCounts


class Rows(NamedTuple):
    """A run of rows of changes: CSR, or a dense table where that is smaller."""

    first: int
    cells: SparseCounts | HostArray

    @property
    def nbytes(self) -> int:
        cells = self.cells
        if isinstance(cells, SparseCounts):
            return cells.offsets.nbytes + cells.columns.nbytes + cells.values.nbytes
        return cells.nbytes

    def to_host(self) -> Rows:
        return self


class CpuExchange:
    """See `Exchange`."""

    def __init__(self, changes: HostArray, table: CpuTable, member: Membership) -> None:
        self._changes, self._table, self._seat = changes, table, member

    def split(self) -> Sequence[Rows]:
        return [self._take(part) for part in range(self._seat.workers)]

    def reduce(self, parts: Sequence[Rows]) -> Rows:
        self._add(parts)
        return self._take(self._seat.rank)

    def apply(self, phase: int, sums: Sequence[Rows]) -> None:
        self._add(sums)
        self._table.apply(self._changes)

    def _take(self, part: int) -> Rows:
        first, end = (len(self._changes) * n // self._seat.workers for n in (part, part + 1))
        rows = self._changes[first:end]
        offsets = cell_offsets(rows)
        packing_pays = 6 * offsets[-1] + offsets.nbytes < rows.nbytes
        taken = Rows(first, pack(rows, offsets) if packing_pays else rows.copy())
        rows[:] = 0
        return taken

    def _add(self, runs: Sequence[Rows]) -> None:
        for first, cells in runs:
            if isinstance(cells, SparseCounts):
                add_packed(self._changes[first:], cells)
            else:
                self._changes[first : first + len(cells)] += cells
