"""Leaves out the rows of a table that are no data: a repeated header, and totals."""

import math
import re
from collections.abc import Sequence

import numpy as np

from warploom.readers.ledger import Ledger, shown
from warploom.readers.streams.lines import Records, matches
from warploom.readers.tables.table import Row, Rows, is_numeric, padded

_LABEL = r"((Grand [Tt]|Sub-?[Tt]|T)otals?|(GRAND |SUB)?TOTALS?|Summe|Gesamt):?"
_FIGURE = rf"[-+$€£%\d\s.,']*|\d+ [^\W\d]+|All|{_LABEL}"  # or a count, such as "25 posts"


def without_extras(records: Records, header: Row, wanted: Sequence[int], ledger: Ledger) -> Rows:
    """These columns of the other rows."""
    names = [name.lower() for name in header]
    starts = ((name, name.partition("\\")[0][:40]) for name in header[:200])
    words = "|".join(rf"\Q{start}\E" + "(?s:.*)" * (start != name) for name, start in starts)
    first = records.column(0)
    odd = matches(first, f"^({_LABEL}|(?i:{words})|)$")
    if odd.any():
        second = records.column(1)
        odd &= matches(first, f"^({_LABEL})$") | matches(second, f"^({_LABEL}|(?i:{words}))$")
    for index in np.flatnonzero(odd).tolist():
        row = [cell.lower() for cell in records.row(index)]
        if row == names and len(names) > 1:  # it comes again where files were joined
            ledger.skip("header")
        elif sorted(row) == sorted(names) and (names[2:] or "id" in names):
            problem = "the header comes again, with its columns in another order"
            raise ledger.error(problem, "Give the joined files one by one.", records.numbers[index])
        elif _sums_up(records, index, wanted):
            label = next(filter(None, records.row(index)))
            ledger.warn(f"a row that starts with {shown(label)} was left out as totals.")
            ledger.skip("totals")
        else:
            odd[index] = False
    records = records.where(~odd)
    return Rows([records.column(at) for at in wanted], records.numbers)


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
