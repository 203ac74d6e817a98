"""Leaves out the rows of a table that are no data: a repeated header, and totals."""

import math
import re
from collections.abc import Sequence

import numpy as np
import pyarrow.compute as pc

from warploom.readers.ledger import Ledger, shown
from warploom.readers.streams.lines import Records, matches, text_bytes
from warploom.readers.tables.table import Row, Rows, is_numeric, padded
from warploom.values.arrow import to_numpy

_LABEL = r"^((Grand [Tt]|Sub-?[Tt]|T)otals?|(GRAND |SUB)?TOTALS?|Summe|Gesamt):?$"
_MARKS = (b"otal", b"OTAL", b"Summe", b"Gesamt")
_FIGURE = rf"[-+$€£%\d\s.,']*|\d+ [^\W\d]+|All|{_LABEL}"  # or a count, such as "25 posts"


def without_extras(records: Records, header: Row, wanted: Sequence[int], ledger: Ledger) -> Rows:
    """These columns of the other rows."""
    if len(header) > 1:  # it comes again where files were joined
        at = max(range(len(header)), key=lambda at: len(header[at]))
        again = to_numpy(pc.starts_with(records.column(at), header[at])).copy()
        again[again] = [records.row(index) == header for index in np.flatnonzero(again).tolist()]
        records = records.without(again, "header", ledger)
    if any(map(text_bytes(records.cells).__contains__, _MARKS)):
        totals = matches(records.column(0), _LABEL) | matches(records.column(1), _LABEL)
        totals[totals] = [_sums_up(records, row, wanted) for row in np.flatnonzero(totals).tolist()]
        for row in np.flatnonzero(totals)[:1]:
            label = next(filter(None, records.row(row)))
            ledger.warn(f"a row that starts with {shown(label)} was left out as totals.")
        records = records.without(totals, "totals", ledger)
    return Rows([records.column(at) for at in wanted], records.numbers)


def _sums_up(records: Records, index: int, wanted: Sequence[int]) -> bool:
    """Total may be a name. A row of totals holds only figures, and is unlike the rows above."""
    row = records.row(index)
    label, *others = filter(None, row)
    if not re.match(_LABEL, label) or not all(re.fullmatch(_FIGURE, cell) for cell in others):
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
