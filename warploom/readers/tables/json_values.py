"""Parses JSON, and makes a flat record of any value."""

import re
from typing import Any

from pydantic_core import from_json

from warploom.readers import limits

Record = dict[str, Any]

_LONE_SURROGATE = re.compile(
    r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE
)


def parse(text: str) -> Any:
    """Pydantic's parser is fast, keeps integers of any size, and stops at `limits.JSON_DEPTH`."""
    try:
        return from_json(text, cache_strings="keys")
    except ValueError as error:
        if "recursion" in str(error):
            raise
        # Text that was clipped inside an emoji, or holds a raw tab, is still worth reading.
        mended = _LONE_SURROGATE.sub(lambda found: found[1] or r"\ufffd", text)
        if "control character" in str(error) and "\n" not in text.strip():
            mended = re.sub(r"[\x00-\x1f]", " ", mended)
        return from_json(mended)


def is_value(line: str) -> bool:
    try:
        parse(line)
    except ValueError:
        return False
    return True


def reason(error: ValueError) -> str:
    if "recursion" in str(error):
        return f"it is nested deeper than the limit of {limits.JSON_DEPTH}"
    return re.sub(r" at line \d+ column", " at column", str(error))


def flat_record(value: Any, prefix: str = "") -> Record:
    if isinstance(value, dict):
        if not prefix and dict not in map(type, value.values()):
            return value
        flat: Record = {}
        for key, item in value.items():
            nested = isinstance(item, dict)
            flat |= flat_record(item, f"{prefix}{key}.") if nested else {prefix + key: item}
        return flat
    if not isinstance(value, list):
        return {"text": value}
    # Keys that start with a NUL stand for positions.
    return {f"\0{at}": item for at, item in enumerate(value)}
