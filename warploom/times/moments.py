"""Reads a column of times: years, dates and times as people write them, and Unix time.

`read_moments` takes a batch as it is written. What a batch cannot tell, which is the time zone and
the order of day, month and year, is left to `settling`, which sees all the files.
"""

import re
from contextlib import suppress
from datetime import date
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.times.dates import read_day
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, to_numpy

TIME = pa.timestamp("us", "UTC")
MOMENTS = pa.struct(
    {
        "at": pa.int64(),  # microseconds since 1970
        "form": pa.int8(),  # the flags below
        "shift": pa.int16(),  # the days to add if the month comes first, where it may
        "turn": pa.int16(),  # likewise if the year does
        "place": pa.int64(),  # of a row that is not the same day in all orders, for the error
    }
)
KNOWN, LOCAL, BAD = 1, 2, 4  # an empty cell has no flag
ORDERS = {"dmy": 8, "mdy": 16, "ymd": 32}  # a date has the flags of those in which it is no day
ALL_ORDERS = sum(ORDERS.values())
USUALLY_DMY = 64  # its year comes first only if the user says so

SECOND, DAY = 10**6, 86_400 * 10**6
EPOCH = date(1970, 1, 1)
_PROBE = 16
_NUMBER = r"^\d{1,19}(\.\d+)?([eE]\+?\d\d?)?$"
_CLOCK = (
    r"(?i)^(?P<before>.*?)(?:T|[\s,_]+|:|^)(?P<h>\d\d?):(?P<m>\d\d)"
    r"(?::(?P<s>\d\d)(?:[.,](?P<fraction>\d{1,6})\d*)?)?\s*(?:(?P<half>[ap])\.?m\b\.?)?"
    r"(?P<after>.*)$"
)
_ZONE = re.compile(
    r"\s*(?P<name>[A-Za-z]{1,4}(?![A-Za-z]))?\s*(?:(?P<sign>[-+])(?P<h>[01]?\d)(?::?(?P<m>[0-5]\d))?"
    r"(?:\s+[A-Z]{3,5})?)?\s*(?:\(.*\)|\[.*\])?\s*(?P<year>\d{4})?"
)
# Those of e-mail (RFC 5322), and others that mean one thing only.
_ZONE_HOURS = {"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8}
_ZONE_HOURS |= {"PDT": -7, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11}


class Read(NamedTuple):
    at: HostArray
    form: HostArray
    shift: HostArray
    turn: HostArray

    @classmethod
    def empty(cls, rows: int) -> "Read":
        return cls(*(np.zeros(rows, kind) for kind in (np.int64, np.int8, np.int16, np.int16)))

    def put(self, rows: HostArray, other: "Read") -> None:
        for ours, theirs in zip(self, other, strict=True):
            ours[rows] = theirs

    def days_more(self) -> dict[str, HostArray]:
        """For each order, the days to add to `at`."""
        return dict(zip(ORDERS, (np.zeros_like(self.shift), self.shift, self.turn), strict=True))


def read_moments(column: pa.Array, places: HostArray) -> tuple[pa.Array, HostArray]:
    """Dates, numbers or trimmed text as `MOMENTS`, and which cells are neither a time nor null."""
    read = _read(column)
    bad = (read.form & BAD) != 0
    fields = [*read, np.where(depends_on_order(read), places, 0).astype(np.int64)]
    return pa.StructArray.from_arrays(list(map(from_numpy, fields)), fields=list(MOMENTS)), bad


def is_doubtful(read: Read) -> HostArray:
    return np.asarray((read.shift | read.turn | read.form & USUALLY_DMY) != 0)


def depends_on_order(read: Read) -> HostArray:
    """The rows that are another day, or none, in some order."""
    return np.asarray(is_doubtful(read) | ((read.form & ALL_ORDERS) != 0))


def _read(column: pa.Array) -> Read:
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        return _typed(column)
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return _numbers(column)
    text = column.cast(pa.large_string())
    with suppress(pa.ArrowInvalid):
        return _numbers(_cast(text, pa.int64()))
    for kind in (pa.timestamp("us"), TIME):  # ISO 8601 throughout, as most exports have it
        with suppress(pa.ArrowInvalid):
            return _typed(_cast(text, kind))
    encoded = text.dictionary_encode()
    read, filled = Read.empty(len(text)), to_numpy(encoded.is_valid())
    which = to_numpy(encoded.indices)[filled]
    read.put(filled, Read(*(field[which] for field in _written(encoded.dictionary))))
    return read


def _cast(text: pa.Array, kind: pa.DataType) -> pa.Array:
    text[:_PROBE].cast(kind)  # a cast that fails is slow, so fail early
    return text.cast(kind)


def _typed(column: pa.Array) -> Read:
    zone = getattr(column.type, "tz", None)
    at = to_numpy(column.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64()).fill_null(0))
    form = to_numpy(column.is_valid()) * np.int8(KNOWN if zone else KNOWN | LOCAL)
    return Read(at, form, *np.zeros((2, len(at)), np.int16))


def _numbers(column: pa.Array) -> Read:
    """Years, dates such as 20150223, and Unix time from 1973 on, in any unit, told by its size."""
    values = np.frombuffer(
        (floats := column.cast(pa.float64(), safe=False).fill_null(np.nan)).buffers()[1] or b"",
        np.float64,
        len(floats),
        floats.offset * 8,
    )
    read = Read.empty(len(values))
    read.form[~np.isnan(values)] = BAD
    for least, microseconds in ((1e8, 1e6), (1e11, 1e3), (1e14, 1), (1e17, 1e-3)):
        unix = (least <= values) & (values < 100 * least)
        read.at[unix], read.form[unix] = np.round(values[unix] * microseconds), KNOWN
    stamp = (values >= 19e12) & (values < 21e12)  # 20150223113552
    if _are_minutes(values[minutes := (values >= 19e10) & (values < 21e10)]):  # 201502231135
        values, stamp = np.where(minutes, 100 * values, values), stamp | minutes
    month = (values >= 1900e2) & (values < 2100e2)  # 201502; but 261201 is no month of 2612
    short = (values >= 1000) & (values < 3000) | month | (values >= 1e6) & (values < 3e7)
    if (dated := (stamp | short) & (values == np.round(values))).any():
        distinct, which = np.unique(values[dated].astype(np.int64), return_inverse=True)
        text = pc.replace_substring_regex(
            from_numpy(distinct).cast(pa.string()), r"^(\d{4})(\d\d)$", r"\1-\2"
        )
        text = pc.replace_substring_regex(text, r"^(\d{8})(\d{6})$", r"\1T\2")
        read.put(dated, Read(*(field[which] for field in _spelt(text))))
    return read


def _are_minutes(values: HostArray) -> bool:
    """Whether all have a month, day, hour and minute in their digits, as Unix time seldom has."""
    month, day, hour, minute = (values // 100**place % 100 for place in (3, 2, 1, 0))
    dates = (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return bool(len(values) and (dates & (hour < 24) & (minute < 60)).all())


def _written(text: pa.Array) -> Read:
    read, numeric = Read.empty(len(text)), _matches(text, _NUMBER)
    read.put(numeric, _numbers(text.filter(from_numpy(numeric)).cast(pa.float64())))
    read.put(~numeric, _spelt(text.filter(from_numpy(~numeric))))
    return read


def _spelt(text: pa.Array) -> Read:
    """The clock is read by columns. What stands around it takes few values, each read once."""
    text = pc.replace_substring_regex(text, r"(\dT\d\d)(\d\d)(\d\d)", r"\1:\2:\3")
    text = pc.replace_substring_regex(text, r"(\dT\d\d)(\d\d)", r"\1:\2")
    text = pc.replace_substring_regex(text, r"(\dT\d\d)($|[^:])", r"\1:00\2")
    text = pc.replace_substring_regex(text, r"(\s\d\d?)h(\d\d)\b", r"\1:\2")
    text = pc.replace_substring_regex(text, r"(?i)([\s,]\d\d?)\s?([ap]\.?m\b)", r"\1:00\2")
    parts = pc.extract_regex(text, _CLOCK)

    def part(name: str) -> pa.Array:
        return pc.struct_field(parts, name).cast(pa.string()).fill_null("")

    hours, minutes, seconds = (_digits(pc.utf8_lpad(part(name), 1, "0")) for name in "hms")
    am, pm = (_matches(part("half"), f"(?i){letter}") for letter in "ap")
    wrong = (hours > np.where(am | pm, 12, 24)) | (minutes > 59) | (seconds > 60)
    hours = np.where(am | pm, hours % 12 + 12 * pm, hours)
    clock = ((hours * 60 + minutes) * 60 + seconds) * SECOND
    clock += _digits(pc.utf8_rpad(part("fraction"), 6, "0"))
    before = pc.if_else(parts.is_valid(), part("before"), text.cast(pa.string()))
    around = pc.binary_join_element_wise(before, part("after"), "\0").dictionary_encode()
    days = [_midnight(*each.split("\0", 1)) for each in around.dictionary.to_pylist()]
    at, form, *more = np.array(days, np.int64).reshape(-1, 4)[to_numpy(around.indices)].T
    form = np.where(wrong, BAD, form).astype(np.int8)
    return Read(at + clock, form, *(each.astype(np.int16) for each in more))


def _matches(text: pa.Array, pattern: str) -> HostArray:
    return to_numpy(pc.match_substring_regex(text, pattern))


def _digits(text: pa.Array) -> HostArray:
    return to_numpy(text.cast(pa.int64()))


def _midnight(before: str, after: str) -> tuple[int, int, int, int]:
    """The fields of `Read` for what stands before and after a clock."""
    zone = _ZONE.fullmatch(after)
    if not before:  # the clock comes first
        zone, before = _ZONE.fullmatch(""), after
    name = (zone["name"] or "").upper() if zone else ""
    day = zone and read_day(f"{before} {zone['year'] or ''}")
    if not zone or not day or (name and name not in _ZONE_HOURS):
        return 0, BAD, 0, 0
    minutes = int(zone["h"] or 0) * 60 + int(zone["m"] or 0)
    minutes = _ZONE_HOURS.get(name, 0) * 60 + (-minutes if zone["sign"] == "-" else minutes)
    form = KNOWN | (0 if name or zone["sign"] else LOCAL)
    dates = day.dmy, day.mdy, day.ymd
    form |= sum(flag for flag, each in zip(ORDERS.values(), dates, strict=True) if not each)
    form |= USUALLY_DMY * day.usually_dmy
    first = next(filter(None, dates))
    shift, turn = (((each or first) - first).days for each in dates[1:])
    return (first - EPOCH).days * DAY - minutes * 60 * SECOND, form, shift, turn
