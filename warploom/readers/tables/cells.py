"""Spells typed values as the text that a CSV file of the same table would hold."""

import json
import re
from datetime import datetime, time

import pyarrow as pa

_SURROGATE = re.compile("[\ud800-\udfff]")


def as_text(column: pa.Array) -> pa.Array:
    """A column of any type as text; nulls stay null."""
    column = decoded(column)
    if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
        return column
    if not (pa.types.is_floating(column.type) or pa.types.is_nested(column.type)):
        try:
            return column.cast(pa.large_string())
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            pass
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
        return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
    if isinstance(value, bool | list | dict):
        return spelled(json.dumps(value, ensure_ascii=False, default=str))
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    if isinstance(value, float) and value.is_integer():
        return f"{value:.16e}"  # digits were lost, which the exponent shows
    if isinstance(value, datetime) and value.time() == time() and not value.tzinfo:
        return value.date().isoformat()
    return value.hex() if isinstance(value, bytes) else str(value)
