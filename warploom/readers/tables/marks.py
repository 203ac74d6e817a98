"""The two columns that tell how a collection changes: a row's time, and whether it deletes."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from warploom.errors import ContentError, InputError
from warploom.params.inputs import FileInput
from warploom.params.timing import Timing
from warploom.readers.ledger import Ledger
from warploom.readers.streams.lines import matches, trimmed
from warploom.readers.tables.cells import MISSING, as_text, blanked, decoded
from warploom.readers.tables.table import Table, named_column, plain_name, title_of
from warploom.times.moments import read_moments
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, to_numpy

_TRUE = r"(?i)^(true|t|yes|y|1(\.0*)?|x|on|deleted?|removed?|wahr|vrai|verdadero|ja|oui|s[ií])$"
_FALSE = r"(?i)^(false|f|no|n|0(\.0*)?|off|falsch|faux|falso|nein|non)$"
# Until its row is deleted, a column such as deleted_at is empty, or has a time that means never.
_NEVER = r"^(0000-00-00|0001-01-01|1(753|900|970)-01-01|1899-12-30|1969-12-31|9999-12-31)"


class Marked(NamedTuple):
    """A batch's marks. Each is None if the file lacks its column."""

    moments: pa.Array | None  # `MOMENTS`
    deleted: HostArray | None
    good: HostArray | None  # None, unless bad rows were skipped: these are the others


class Marks:
    """Finds the two columns in one table, which may have neither, and reads them."""

    def __init__(self, table: Table, options: FileInput, ledger: Ledger) -> None:
        self._table, self._ledger = table, ledger
        self.time = self._find("time", options.time_column)
        self.deleted = self._find("deleted", options.deleted_column)
        self.columns = [at for at in (self.time, self.deleted) if at is not None]

    def read(self, cells: Mapping[int, pa.Array], places: HostArray) -> Marked:
        moments = deleted = None
        good = np.ones(len(places), bool)
        if self.deleted is not None:
            deleted, bad = read_truths(cells[self.deleted])
            self._refuse(self.deleted, cells, places, bad, "true or false", "Write true, or false.")
            good &= ~bad
        if self.time is not None:
            moments, bad = read_times(cells[self.time], places)
            hint = "Write it as in 2015, 2015-02-23 or 2015-02-23 14:05."
            self._refuse(self.time, cells, places, bad & good, "a time", hint)
            good &= ~bad
        return Marked(moments, deleted, None if good.all() else good)

    def _find(self, role: str, name: str | None) -> int | None:
        if not name:
            return None
        try:
            at = named_column(self._table, name, f"--{role}-column", self._ledger)
        except ContentError:
            if plain_name(name) in map(plain_name, self._table.names):  # it is there twice
                raise
            return None
        self._ledger.columns[role] = title_of(self._table, at)
        return at

    def _refuse(
        self,
        at: int,
        cells: Mapping[int, pa.Array],
        places: HostArray,
        bad: HostArray,
        expected: str,
        hint: str,
    ) -> None:
        problem = f"expected {expected} in {title_of(self._table, at)!r}"
        for row in np.flatnonzero(bad).tolist():
            self._ledger.bad(places[row], problem, as_text(cells[at][row : row + 1])[0], hint)


def read_times(column: pa.Array, places: HostArray) -> tuple[pa.Array, HostArray]:
    """Any column as `MOMENTS`, and which of its cells are neither a time nor empty."""
    column = decoded(column)
    typed = (pa.types.is_timestamp, pa.types.is_date, pa.types.is_integer, pa.types.is_floating)
    if not any(test(column.type) for test in typed):
        column = blanked(text := trimmed(as_text(column)), matches(text, MISSING))
    return read_moments(column, places)


def read_truths(column: pa.Array) -> tuple[HostArray, HostArray]:
    """Which cells are true, and which are neither true, false nor empty."""
    if pa.types.is_boolean(column.type):
        return to_numpy(column), np.zeros(len(column), bool)
    encoded = as_text(column).fill_null("").dictionary_encode()
    words, which = trimmed(encoded.dictionary), to_numpy(encoded.indices)
    false = matches(words, _FALSE) | matches(words, MISSING) | matches(words, _NEVER)
    true = matches(words, _TRUE)
    if (others := ~(true | false)).any():
        times = words.filter(from_numpy(others))
        true[others] = ~read_moments(times, np.zeros(len(times), np.int64))[1]
    return true[which], ~(true | false)[which]


def check_found(
    inputs: Iterable[FileInput], columns: Iterable[Mapping[str, str]], timing: Timing
) -> None:
    """Refuse a column that no file has. `columns` holds those that each source's report lists."""
    inputs, found = list(inputs), {role for each in columns for role in each}
    timing.check(inputs)
    for options in inputs:
        for role, name in options.marks.items():
            if role not in found:
                raise InputError(
                    f"No input has a column {name!r} for --{role}-column.",
                    "`warploom inspect FILE` lists a file's columns.",
                )
