"""Spells typed values as the text that a CSV file of the same table would hold."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, time

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.readers.streams.lines import holds, matches, matches_among
from warploom.readers.tables.table import is_integer
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, to_numpy

# What stands for no value among numbers or dates.
MISSING = r"^(|\\N|NA|<NA>|N/A|n/a|NULL|[Nn]ull|\(null\)|nil|None|NaN|nan|NaT|[-?.])$"
OR_NULL = r"^(\\N|NULL)?$"
_SPELLINGS = [
    (r"0|-?[1-9]\d*", pa.int64()),
    (r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]\d+)?", pa.float64()),
    (r"(?i)true|false", pa.bool_()),
    *((r"\d{4}-.*", kind) for kind in (pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC"))),
]


def as_text(column: pa.Array) -> pa.Array:
    """A column of any type as text; nulls stay null."""
    column = decoded(column)
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return column
    if not (pa.types.is_floating(column.type) or pa.types.is_nested(column.type)):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            return column.cast(pa.large_string())
    return pa.array([spelled(value) for value in column.to_pylist()], pa.large_string())


def decoded(column: pa.Array) -> pa.Array:
    """Without a dictionary or views, which few of Arrow's kernels take."""
    if pa.types.is_dictionary(column.type):
        return decoded(column.dictionary).take(column.indices)
    if isinstance(column.type, pa.BaseExtensionType):
        return pa.array([spelled(value) for value in column.to_pylist()], pa.large_string())
    return column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column


def spelled(value: object) -> str | None:
    """A value from JSON, a sheet or Arrow as text. Not-a-number is a missing value."""
    if value is None or value != value:
        return None
    if isinstance(value, str):
        return value
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, float) and value.is_integer():
        return f"{value:.16e}"  # digits were lost, which the exponent shows
    if isinstance(value, datetime) and value.time() == time() and not value.tzinfo:
        return value.date().isoformat()
    return value.hex() if isinstance(value, bytes) else str(value)


def is_list(column: pa.Array) -> bool:
    return isinstance(column.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def unlisted(column: pa.Array) -> tuple[pa.Array, HostArray]:
    """The items of a column of lists, or the cells of any other, and the row of each."""
    if not is_list(column):
        return column, np.arange(len(column))
    sizes = pc.list_value_length(column)
    rows = np.repeat(np.arange(len(column)), to_numpy(sizes) * to_numpy(sizes.is_valid()))
    items, inner = unlisted(decoded(column.flatten()))
    return items, rows[inner]


def blanked(column: pa.Array, missing: HostArray) -> pa.Array:
    """With null for the missing cells."""
    return column.take(from_numpy(np.arange(len(column)), ~missing)) if missing.any() else column


def missing_among(ids: Sequence[str], nulls: bool) -> str:
    """A pattern for what means no id among these. NA and null may be names, but no integers.

    With `nulls`, NULL is what a database wrote for no value, unless it is one such word of several.
    """
    known = [each for each in ids if not re.match(MISSING, each)]
    if known and all(map(is_integer, known)):
        return MISSING
    return OR_NULL if nulls and {"null", "Null", "None", "nil"}.isdisjoint(ids) else r"^(\\N)?$"


def without_missing(column: pa.Array, pattern: str) -> pa.Array:
    """With null for the words that mean no id."""
    marks = "\\N" + "n(-?." * (pattern == MISSING)
    if not holds(column, marks.encode()):
        return column
    return blanked(column, matches_among(column, marks + "<", pattern))


def true_type(columns: Sequence[pa.Array]) -> pa.DataType:
    """The type that every filled cell spells. 007 stays text, and so does a number too long."""
    cells = pa.chunked_array(columns, pa.large_string()).unique().drop_null()
    cells = cells.filter(from_numpy(~matches(cells, MISSING)))
    for pattern, kind in _SPELLINGS if len(cells) else ():
        if matches(cells, f"^({pattern})$").all():
            with suppress(pa.ArrowInvalid):
                decimals = cells.filter(pc.match_substring(cells, "."))
                if kind == pa.float64() and len(decimals.cast(kind).unique()) < len(decimals):
                    break  # 1.1 beside 1.10: these are versions or codes
                return cells.cast(kind).type
    return pa.large_string()
