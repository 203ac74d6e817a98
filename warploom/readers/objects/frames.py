"""Takes pandas, Polars and Arrow frames as Arrow tables, importing none that the caller has not."""

from __future__ import annotations

import math
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pyarrow as pa


def is_instance(value: object, module: str, name: str) -> bool:
    """`isinstance` that imports nothing: a caller who has such a value has imported its module."""
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name))


def as_table(given: Any) -> pa.Table | None:
    """Any frame that speaks Arrow as an Arrow table; None for what is no frame."""
    if is_instance(given, "polars", "LazyFrame"):
        given = given.collect()
    if is_instance(given, "polars", "DataFrame"):  # Arrow has no integers this wide
        wide = [name for name, kind in given.schema.items() if str(kind).endswith("Int128")]
        given = given.cast(dict.fromkeys(wide, str))
    tabular = hasattr(given, "columns") or hasattr(given, "schema")
    if not (tabular and hasattr(given, "__arrow_c_stream__")):
        return None
    import pyarrow as pa

    if is_instance(given, "pandas", "DataFrame"):  # whose columns may hold any Python objects
        columns = [as_column(given.iloc[:, i]) for i in range(given.shape[1])]
        return pa.Table.from_arrays(columns, [str(name) for name in given.columns])
    return pa.table(given)


def as_column(values: Any) -> pa.Array:
    """A NumPy or pandas column, gaps as nulls. Mixed types, tuples and wide integers are spelt."""
    import pyarrow as pa

    kinds = set(map(type, values)) if values.dtype == object else set()
    if len(kinds) > 1:
        kinds = {type(value) for value in values if not is_gap(value)}
    if len(kinds) < 2 and tuple not in kinds:  # else Arrow would guess, as that 2 is a date
        with suppress(pa.ArrowException, OverflowError, TypeError, UnicodeError):
            return pa.array(values, from_pandas=True)
    return pa.array((None if is_gap(each) else spelt(each) for each in values), pa.large_string())


def spelt(value: object) -> bytes:
    """As UTF-8, which cannot hold the half of a surrogate pair that a str can."""
    return str(value).encode(errors="backslashreplace")


def is_gap(value: object) -> bool:
    missing = getattr(sys.modules.get("pandas"), "NA", None)
    not_a_number = isinstance(value, float | np.floating) and math.isnan(value)
    return value is None or value is missing or not_a_number
