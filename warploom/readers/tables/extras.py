"""The rows of a table that are no data: a repeated header, totals, and a count of the others."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from warploom.params.inputs import FileInput
from warploom.readers.ledger import Ledger, shown
from warploom.readers.streams.lines import Records, lengths, matches, matches_among
from warploom.readers.streams.reading import Reading
from warploom.readers.tables.splitting import ROW_COUNT, Split
from warploom.readers.tables.table import Row, Rows, is_numeric, padded
from warploom.values.arrays import HostArray

_LABEL = r"((Grand [Tt]|Sub-?[Tt]|T)otals?|(GRAND |SUB)?TOTALS?|Summe|Gesamt):?"
_FIGURE = rf"[-+$€£%\d\s.,']*|\d+ [^\W\d]+|All|{_LABEL}"  # or a count, such as "25 posts"
_USUAL_ENDS = [["source", "target"], ["from", "to"], ["src", "dst"]]


@dataclass
class Tally:
    """Compares the rows with the count that an SQL client prints below them."""

    width: int
    declared: int = 0
    fewest: int = 0
    most: int = 0  # counting those that were left out
    is_last: bool = False  # no row has followed the count

    def add(self, found: Split | Rows, rows: Rows) -> None:
        counted = self.is_last
        self.fewest += len(rows.places)
        self.is_last &= not len(rows.places)
        if isinstance(found, Rows):
            self.most += len(rows.places)
            return
        self.most += len(found.records) + len(found.broken) + found.blank * (self.width == 1)
        counts = found.comments.where(matches(found.comments.text, f"^{ROW_COUNT}"))
        if len(counts):
            above = np.searchsorted(rows.places, counts.numbers)
            # A count with no row since the one before is another statement's.
            own = np.diff(above, prepend=0 if counted else -1) > 0
            lines = counts.where(own).text.to_pylist()
            self.declared += sum(int(line[1:].split()[0]) for line in lines)
            self.is_last = above[-1] == len(rows.places)

    def check(self, reading: Reading[FileInput]) -> None:
        if self.is_last and not reading.options.skip_lines:
            found = max(self.fewest, min(self.declared, self.most))
            reading.check_count(found, self.declared, "rows")


def may_be_extras(cells: pa.Array, header: Row) -> HostArray:
    """Which cells are empty, a label of totals or a name in this header or its like."""
    header = [*(name for ends in _other_ends(header) for name in ends), *header]
    starts = [(name, name.partition("\\")[0][:40]) for name in header[:200]]
    words = "|".join(rf"\Q{start}\E" + "(?s:.*)" * (start != name) for name, start in starts)
    initials = "".join(name[:1] for name in header[:200])
    marks = "TGS" + initials.lower() + initials.upper()
    return matches_among(cells, marks, f"^({_LABEL}|(?i:{words}))$")


def without_extras(records: Records, header: Row, wanted: Sequence[int], ledger: Ledger) -> Rows:
    """These columns of the other rows."""
    names, first = [name.lower() for name in header], records.column(0)
    if (odd := may_be_extras(first, header)).any():
        second = records.column(1)
        odd &= matches(first, f"^({_LABEL})$") | (
            may_be_extras(second, header) & (lengths(second) > 0)
        )
    for index in np.flatnonzero(odd).tolist():
        row = [cell.lower() for cell in records.row(index)]
        if row == names and len(names) > 1:  # it comes again where files were joined
            ledger.skip("header")
        elif sorted(row) == sorted(names) and (names[2:] or "id" in names):
            problem = "the header comes again, with its columns in another order"
            raise ledger.error(problem, "Give the joined files one by one.", records.numbers[index])
        elif row[:2] in _other_ends(header):
            hint = "Give the joined files one by one. If it is an edge, add --no-header "
            hint += "--skip-lines 1."
            raise ledger.error("this looks like another header", hint, records.numbers[index])
        elif _sums_up(records, index, wanted):
            label = next(filter(None, records.row(index)))
            ledger.warn(f"a row that starts with {shown(label)} was left out as totals.")
            ledger.skip("totals")
        else:
            odd[index] = False
    records = records.where(~odd)
    return Rows([records.column(at) for at in wanted], records.numbers)


def _other_ends(header: Row) -> list[Row]:
    """How the header of another edge list might start, if this is one."""
    own = [name.lower() for name in header[:2]]
    return [ends for ends in _USUAL_ENDS if ends != own] if own in _USUAL_ENDS else []


def _sums_up(records: Records, index: int, wanted: Sequence[int]) -> bool:
    """Total may be a name. A row of totals holds only figures, and is unlike the rows above."""
    row = records.row(index)
    label, *others = list(filter(None, row)) or [""]
    if not re.fullmatch(_LABEL, label) or not all(re.fullmatch(_FIGURE, cell) for cell in others):
        return False
    row = padded(row, max(len(row), max(wanted) + 1))
    if not all(row[at] for at in wanted):
        return True
    last = index == len(records) - 1
    for at, cell in enumerate(row[:200]):
        above = records.where(slice(0 if last else max(index - 20, 0), index)).column(at)
        if len(above := list(filter(None, above.to_pylist()))) < 2 or not cell:
            continue
        figures = [
            is_numeric([each.partition(" ")[0] for each in c]) for c in (above[-20:], [cell])
        ]
        if at in wanted and (figures[0] != figures[1] or (at and cell == label)):
            return True
        plain = last and all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", each) for each in [cell, *above])
        if plain and math.isclose(sum(map(float, above)), float(cell)):
            return True
    return False
