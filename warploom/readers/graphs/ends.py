"""The batch that every graph format yields, and the checks on the ids in it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
import pyarrow as pa

from warploom.params.inputs import EdgeInput
from warploom.readers.ledger import Ledger
from warploom.readers.streams.lines import holds, lengths, matches, trimmed, whole_numbers
from warploom.readers.streams.reading import Reading
from warploom.readers.tables.cells import as_text, decoded
from warploom.readers.tables.splitting import FAILED_FORMULA
from warploom.readers.tables.table import Rows
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, to_numpy

# A spreadsheet's or a float's rendering of a long id.
_ROUNDED = r"^-?\d(([.,]\d{1,9})?E\+(1[1-9]|[2-9]\d)|(\.\d+)?e\+(1[6-9]|[2-9]\d))$"
_MISSING = "expected two vertex ids", "Fill in the missing one."
_LOST_DIGITS = (
    "expected whole ids, not floating-point numbers that have lost digits",
    "Export the ids as text or as integers.",
)
_BATCH = 1 << 20


@dataclass(frozen=True)
class Ends:
    """Edges, as integers or text. A row whose `dst` is null declares a vertex."""

    src: pa.Array
    dst: pa.Array
    extras: Mapping[str, pa.Array] = field(default_factory=dict)  # other columns, by their roles

    def __iter__(self) -> Iterator[pa.Array]:
        return iter((self.src, self.dst))

    def with_ids(self, src: pa.Array, dst: pa.Array) -> "Ends":
        return Ends(src, dst, self.extras)

    @classmethod
    def vertices(cls, ids: pa.Array) -> "Ends":
        return cls(ids, pa.nulls(len(ids), ids.type))


def checked_ends(
    rows: Rows,
    ledger: Ledger,
    cure: str = "",
    written: Sequence[pa.Array] = (),
    separator: str = ", ",
    /,
    **extras: pa.Array,
) -> Ends:
    """Two columns of any type as ids, less the rows in which an id is missing or was mangled.

    Such a row is quoted from the `written` cells, which still have the words for no id.
    """
    src, dst = map(as_ids, rows.columns)
    faults = [*_faults(src, rows.columns[0]), *_faults(dst, rows.columns[1])]
    bad = reduce(np.logical_or, (mask for mask, *_ in faults), np.zeros(len(src), bool))
    if not bad.any():
        return Ends(src, dst, extras)
    cells = [as_ids(c.filter(from_numpy(bad))).to_pylist() for c in written or rows.columns]
    for at, *row in zip(np.flatnonzero(bad), *cells, strict=True):
        problem, hint = next(fault for mask, *fault in faults if mask[at])
        found = separator.join("" if cell is None else str(cell) for cell in row)
        ledger.bad(rows.places[at], problem, found, hint + cure * (problem in _MISSING))
    good = from_numpy(~bad)
    return Ends(src.filter(good), dst.filter(good), {n: c.filter(good) for n, c in extras.items()})


def as_ids(column: pa.Array) -> pa.Array:
    column = decoded(column)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        try:
            return column.cast(pa.int64())  # refuses whatever it would have to round
        except pa.ArrowInvalid:
            pass
    return trimmed(as_text(column))


def _faults(ids: pa.Array, column: pa.Array) -> Iterator[tuple[HostArray, str, str]]:
    if pa.types.is_floating(column.type):
        values = column.to_numpy(zero_copy_only=False)
        yield np.abs(values) >= 2 / np.finfo(values.dtype).eps, *_LOST_DIGITS
    if pa.types.is_integer(ids.type):
        if ids.null_count:
            yield to_numpy(ids.is_null()), *_MISSING
        return
    yield lengths(ids) == 0, *_MISSING
    if not holds(ids, b"\n+#"):  # as most are, by one look
        return
    if holds(ids, b"\n"):
        yield matches(ids, "\n"), "expected no line break in an id", "Look for a stray quote."
    if holds(ids, b"+"):
        yield matches(ids, _ROUNDED), *_LOST_DIGITS
    if holds(ids, b"#"):
        yield matches(ids, FAILED_FORMULA + "$"), "expected ids, not a spreadsheet's error", ""


class Numbered:
    """The vertices of a format that declares how many there are, and numbers them from 1."""

    negated = False  # as the second of two sides is

    def __init__(self, reading: Reading[EdgeInput], count: int, line: int) -> None:
        reading.check_declared(count, "vertices", line)
        self.count = count
        self._ledger = reading.ledger
        self._used = np.zeros(count + 1, bool)

    def valid(self, ids: HostArray, cells: pa.Array, places: HostArray) -> HostArray:
        """Which of these are vertices. The ledger hears once of each line with one that is not."""
        wrong = np.flatnonzero(~(valid := self._has(ids)))
        for at in wrong[np.unique(places[wrong], return_index=True)[1]]:
            self._refuse(cells[at], places[at])
        return ~np.isin(places, places[wrong]) if len(wrong) else valid

    def edges(self, rows: Rows, columns: "Numbered | None" = None) -> Ends:
        """The rows that name two vertices. With two sides, the second is one of `columns`."""
        (src, dst), others = map(whole_numbers, rows.columns), columns or self
        known = self._has(src)
        keep = known & others._has(dst)
        for at in np.flatnonzero(~keep):
            side, cells = (others, rows.columns[1]) if known[at] else (self, rows.columns[0])
            side._refuse(cells[at], rows.places[at])
        return Ends(self.use(src[keep]), others.use(dst[keep]))

    def _has(self, ids: HostArray) -> HostArray:
        return (ids >= 1) & (ids <= self.count)

    def _refuse(self, cell: pa.Scalar, place: int) -> None:
        problem = f"expected a vertex number from 1 to {self.count}"
        self._ledger.bad(place, problem, cell.as_py(), "Check the declared size.")

    def use(self, ids: HostArray) -> pa.Array:
        self._used[ids] = True
        return from_numpy(-ids if self.negated else ids)

    def isolated(self) -> Iterator[Ends]:
        for start in range(1, self.count + 1, _BATCH):
            if len(ids := np.flatnonzero(~self._used[start : start + _BATCH]) + start):
                yield Ends.vertices(self.use(ids))
