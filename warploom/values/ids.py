"""When two ids are the same: 7, "7" and "7.0" are one id, and "007" is another."""

from collections.abc import Callable
from decimal import Decimal
from itertools import accumulate, pairwise, takewhile
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, to_numpy

# As pandas writes an integer column that once held a gap. "3,000" may be three thousand.
_WHOLE = r"^(0|-?[1-9]\d*)(\.0*|,00?)$"
_EXPONENT = r"^-?\d(\.\d+)?[eE]\+\d\d$"  # as R and numpy.savetxt write integers
_FRACTION = r"^-?\d+[.,]\d*[1-9]\d*$"
_NOT_PLAIN = f"{_WHOLE}|{_EXPONENT}"
_DOI = r"(?i)^(?:(?:https?://)?(?:dx\.|www\.)?doi\.org/|doi:? ?)?(10\.\d{4,9}(?:/|%2F))"
_ESCAPED_DOI = r"(?i)^[^%]*doi\.org/.*%[0-9a-f]{2}|^[^/]*%2F"  # elsewhere a % is a part of it
_PROBE = 16
_MOST_SPREAD = 4


def as_integers(ids: pa.Array) -> pa.Array | None:
    """Text ids as int64, if every one is an integer that prints back as it was written."""
    if len(ids) and not (ids[0].as_py() or "0").lstrip("-").isdigit():
        return None
    try:
        ids[:_PROBE].cast(pa.int64())  # a cast that fails is slow, so fail early
        numbers = ids.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
    return numbers if numbers.cast(ids.type).equals(ids) else None


def id_keys(ids: pa.Array) -> pa.Array:
    """A spelling of each text id that it shares with the other ways of writing the same id.

    Most sets of ids have one spelling each, and are given back as they are.
    """
    marked, ascii_only = _survey(ids)
    # Beside "1.1", "1.0" is a name, such as a version.
    if marked and _matches(ids, _NOT_PLAIN).any() and not _matches(ids, _FRACTION).any():
        ids = pc.replace_substring_regex(ids, _WHOLE, r"\1")
        if (scientific := _matches(ids, _EXPONENT)).any():
            ids = _respelt(ids, scientific, _spelled_out)
    if marked and (dois := _matches(ids, _DOI)).any():  # in which case means nothing
        if (escaped := dois & _matches(ids, _ESCAPED_DOI)).any():
            ids, ascii_only = _respelt(ids, escaped, unquote), False
        bare = pc.ascii_lower(pc.replace_substring_regex(ids, _DOI, r"\1"))
        ids = pc.if_else(from_numpy(dois), bare, ids)
    return ids if ascii_only else pc.utf8_normalize(ids, "NFD")


def _survey(ids: pa.Array) -> tuple[bool, bool]:
    """Whether a number's point, comma or exponent may be in the ids, and whether all is ASCII."""
    _, offsets, data = ids.buffers()
    if not len(ids) or data is None:
        return False, True
    bounds = np.frombuffer(
        offsets, np.int64 if ids.type == pa.large_string() else np.int32, ids.offset + len(ids) + 1
    )
    text = np.frombuffer(data, np.uint8, bounds[-1] - bounds[ids.offset], bounds[ids.offset])
    low = text.min(initial=255) <= ord(".")  # digits and letters come after the marks
    marked = low and any(map(text.tobytes().__contains__, b".,+"))
    return bool(marked), bool(text.max(initial=0) < 128)


def comparable(*sides: pa.Array | pa.ChunkedArray | HostArray) -> list[pa.Array]:
    """Sets of ids, all as int64 or all as text, in which the same id is the same value."""
    flat = [_flat(side) for side in sides]
    numbers = list(takewhile(lambda found: found is not None, map(_numbers, flat)))
    if len(numbers) == len(flat):
        return numbers
    texts = [side.cast(pa.large_string()) for side in flat]
    if all(_survey(side) == (False, True) for side in texts):
        return texts
    keys = id_keys(pa.concat_arrays(texts))
    return [keys[a:b] for a, b in pairwise(accumulate(map(len, texts), initial=0))]


def match_ids(
    ids: pa.Array | pa.ChunkedArray | HostArray, among: pa.Array | pa.ChunkedArray | HostArray
) -> HostArray:
    """For each id, its first position in `among`, or -1. Either side may be numbers or text."""
    ids, among = comparable(ids, among)
    if ids.type == pa.int64() and (positions := _look_up(ids, among)) is not None:
        return positions
    found = pc.index_in(ids, value_set=among, skip_nulls=True)
    return np.where(to_numpy(found.is_valid()), to_numpy(found), -1).astype(np.int64)


def _numbers(ids: pa.Array) -> pa.Array | None:
    if pa.types.is_signed_integer(ids.type):
        return ids.cast(pa.int64())
    return as_integers(ids) if ids.type in (pa.string(), pa.large_string()) else None


def _look_up(ids: pa.Array, among: pa.Array) -> HostArray | None:
    """Match by a table, which is several times as quick as hashing, if the integers are small."""
    if ids.null_count or among.null_count:
        return None
    sides = to_numpy(ids), to_numpy(among)
    most = max(int(side.view(np.uint64).max(initial=0)) for side in sides)  # negatives are huge
    if most > _MOST_SPREAD * (len(ids) + len(among)):
        return None
    positions = np.full(most + 1, -1, np.int32).view(np.uint32)  # so -1 is above all others
    np.minimum.at(positions, sides[1], np.arange(len(among), dtype=np.uint32))
    return np.asarray(positions.view(np.int32)[sides[0]], np.int64)


def _flat(ids: pa.Array | pa.ChunkedArray | HostArray) -> pa.Array:
    if isinstance(ids, pa.ChunkedArray):
        return ids.chunk(0) if ids.num_chunks == 1 else ids.combine_chunks()
    return ids if isinstance(ids, pa.Array) else pa.array(ids)


def _matches(ids: pa.Array, pattern: str) -> HostArray:
    return to_numpy(pc.match_substring_regex(ids, pattern))


def _respelt(ids: pa.Array, which: HostArray, spell: Callable[[str], str]) -> pa.Array:
    mask = from_numpy(which)
    spelled = [spell(each) for each in ids.filter(mask).to_pylist()]
    return pc.replace_with_mask(ids, mask, pa.array(spelled, ids.type))


def _spelled_out(scientific: str) -> str:
    number = Decimal(scientific)
    return str(int(number)) if number == int(number) else scientific
