"""Reads a column of times: years, dates and times as people write them, and Unix time.

`read_moments` takes a batch as it is written. What a batch cannot tell, which is the time zone and
the order of day, month and year, is left to `settled`, which sees all the files.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.doubts import doubt
from warploom.errors import ContentError
from warploom.formatting import counted
from warploom.params.timing import Timing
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
_ORDERS = {"dmy": 8, "mdy": 16, "ymd": 32}  # a date has the flags of those in which it is no day
_ALL = sum(_ORDERS.values())
_USUALLY_DMY = 64  # its year comes first only if the user says so
_FIRST = {"dmy": "day", "mdy": "month", "ymd": "year"}

_SECOND, _DAY = 10**6, 86_400 * 10**6
_EPOCH = date(1970, 1, 1)
_PROBE = 16
_DATES_PER_WITNESS = 4  # with more for each date that rules an order out, that one may be mistyped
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


class _Read(NamedTuple):
    at: HostArray
    form: HostArray
    shift: HostArray
    turn: HostArray

    @classmethod
    def empty(cls, rows: int) -> "_Read":
        return cls(*(np.zeros(rows, kind) for kind in (np.int64, np.int8, np.int16, np.int16)))

    def put(self, rows: HostArray, other: "_Read") -> None:
        for ours, theirs in zip(self, other, strict=True):
            ours[rows] = theirs

    def days_more(self) -> dict[str, HostArray]:
        """For each order, the days to add to `at`."""
        return dict(zip(_ORDERS, (np.zeros_like(self.shift), self.shift, self.turn), strict=True))


def read_moments(column: pa.Array, places: HostArray) -> tuple[pa.Array, HostArray]:
    """Dates, numbers or trimmed text as `MOMENTS`, and which cells are neither a time nor null."""
    read = _read(column)
    bad = (read.form & BAD) != 0
    named = _is_doubtful(read) | ((read.form & _ALL) != 0)
    fields = [*read, np.where(named, places, 0).astype(np.int64)]
    return pa.StructArray.from_arrays(list(map(from_numpy, fields)), fields=list(MOMENTS)), bad


def settled(
    files: Sequence[pa.Array | pa.ChunkedArray], place: Callable[[int, int], str], timing: Timing
) -> list[pa.Array]:
    """Each file's `MOMENTS` as `TIME`. `place` words where a file's line or row number is.

    A file whose dates do not show their order has the one given. Else it follows the other files,
    if they agree. A few dates, which may be mistyped, never take a file away from that order.
    """
    reads = [_Read(*(_field(file, name) for name in _Read._fields)) for file in files]

    def where(number: int, rows: HostArray) -> str:
        return place(number, int(_field(files[number], "place")[rows.argmax()]))

    reads = [_with_names(r, timing.date_order, partial(where, n)) for n, r in enumerate(reads)]
    shown = [_orders_of(read, timing.date_order) for read in reads]
    usual = {orders for orders in shown if orders.bit_count() < 2}
    agreed = usual.pop() if len(usual) == 1 else _ALL
    expected = cache(partial(_expected, reads, shown))
    times = []
    for number, (read, own) in enumerate(zip(reads, shown, strict=True)):
        at, form = read[:2]
        if read.shift.any() or read.turn.any():
            more, unsure = _in_orders(read, own & agreed or own)
            at, here = at + more.astype(np.int64) * _DAY, partial(where, number)
            future = bool(at[~unsure].max(initial=0) > _latest())
            if given := timing.date_order:
                _check_given(read, own, given, future=future, where=here)
            else:
                _check_shown(read, own, _ALL if future else expected(), here)
            if unsure.any():
                raise _either_way(here(unsure), read, int(unsure.argmax()), own)
        if timing.timezone != "UTC" and (local := (form & LOCAL) != 0).any():
            clocks = from_numpy(at).cast(pa.timestamp("us"))
            zoned = pc.assume_timezone(
                clocks, timing.timezone, ambiguous="earliest", nonexistent="latest"
            )
            at = np.where(local, to_numpy(zoned.cast(pa.int64())), at)
        times.append(from_numpy(at, (form & KNOWN) != 0).cast(TIME))
    return times


def has_doubts(moments: pa.Array) -> bool:
    """Whether it takes other dates to tell the day of one of these."""
    return bool(_is_doubtful(_Read(*(_field(moments, name) for name in _Read._fields))).any())


def _is_doubtful(read: _Read) -> HostArray:
    return np.asarray((read.shift | read.turn | read.form & _USUALLY_DMY) != 0)


def _with_names(read: _Read, given: str | None, where: Callable[[HostArray], str]) -> _Read:
    """Settles the likes of 15-Feb-23, which say nothing of the order of other dates."""
    if not (named := (read.form & _USUALLY_DMY) != 0).any():
        return read
    at = read.at
    if given == "ymd":
        if (wrong := named & ((read.form & _ORDERS[given]) != 0)).any():
            problem = "the date is no day if its year comes first, as --date-order says"
            hint = "Mend it, or write the years of this file with four digits."
            raise ContentError(f"{where(wrong)}: {problem}.", hint, where(wrong))
        at = at + (read.turn * named).astype(np.int64) * _DAY
    form = np.where(named, read.form & ~(_ALL | _USUALLY_DMY), read.form)
    return _Read(at, form, read.shift, read.turn * ~named)


def _orders_of(read: _Read, given: str | None) -> int:
    """The flags of the orders that a file may have. 0 if its dates contradict each other."""
    orders = _ALL & ~int(np.bitwise_or.reduce(read.form, initial=0))
    if given and (orders & _ORDERS[given] or not orders):
        return _ORDERS[given]
    if not read.turn.any():
        return orders
    latest, known = _latest(), read.turn != 0
    past = sum(
        _ORDERS[order]
        for order, more in read.days_more().items()
        if (read.at[known] + more[known].astype(np.int64) * _DAY).max() <= latest
    )
    return orders & past or orders


def _against(read: _Read, own: int, order: str) -> tuple[HostArray, int]:
    """The rows that rule an order out, and how many others are another day without it."""
    witnesses = (read.form & _ORDERS[order]) != 0
    more, unsure = _in_orders(read, own)
    moved = ~witnesses & (unsure | (more != read.days_more()[order]))
    return witnesses, int(np.count_nonzero(moved))


def _may_be_mistyped(witnesses: HostArray, moved: int) -> bool:
    return 0 < int(np.count_nonzero(witnesses)) * _DATES_PER_WITNESS < moved


def _expected(reads: Sequence[_Read], shown: Sequence[int]) -> int:
    """The flags of the orders that some file shows, by more than a few of its dates."""
    found = 0
    for read, own in zip(reads, shown, strict=True):
        if own.bit_count() == 1 and not own & found and read.form.any():
            others = (order for order, flag in _ORDERS.items() if flag != own)
            found |= own * (not any(_may_be_mistyped(*_against(read, own, o)) for o in others))
    return found


def _check_shown(read: _Read, own: int, expected: int, where: Callable[[HostArray], str]) -> None:
    """Refuse a file that only a few dates take away from an expected order."""
    if own & expected and expected != _ALL:
        return
    for order, flag in _ORDERS.items():
        if (
            own
            and flag & expected & ~own
            and _may_be_mistyped(*(found := _against(read, own, order)))
        ):
            raise _odd_date(where(found[0]), order, "", found[1])


def _check_given(
    read: _Read, own: int, given: str, *, future: bool, where: Callable[[HostArray], str]
) -> None:
    """A file may overrule the given order, but not by a few dates, and not into the future."""
    if own & _ORDERS[given]:
        return
    witnesses, moved = _against(read, own, given)
    if _may_be_mistyped(witnesses, moved) or (moved and np.count_nonzero(witnesses) == 1):
        raise _odd_date(where(witnesses), given, ", as --date-order says", moved)
    if future:
        raise _overruled(where(witnesses), given)
    if moved:
        doubt(
            f"--date-order {given} does not apply to one file, whose dates show another order: "
            f"see {where(witnesses)}."
        )


def _latest() -> int:
    """A time says when a row happened, so an order that puts one over a year ahead is wrong."""
    return _now() + 366 * _DAY


def _now() -> int:
    return int(datetime.now(UTC).timestamp()) * _SECOND


def _in_orders(read: _Read, orders: int) -> tuple[HostArray, HostArray]:
    """The days to add to each row, and the rows for which these orders disagree on them."""
    usable = _usable(read.form, orders)
    found, unsure, seen = np.zeros_like(read.shift), *np.zeros((2, len(usable)), bool)
    for order, more in read.days_more().items():
        valid = (usable & _ORDERS[order]) != 0
        unsure |= valid & seen & (more != found)
        found, seen = np.where(valid, more, found), seen | valid
    return found, unsure


def _usable(form: HostArray, orders: int) -> HostArray:
    """For each row, those of the orders in which it is a day, or else all in which it is."""
    return np.where(~form & orders, ~form & orders, ~form & _ALL)


def _field(moments: pa.Array | pa.ChunkedArray, name: str) -> HostArray:
    values = pc.struct_field(moments, name).fill_null(0)
    return to_numpy(values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values)


def _either_way(place: str, read: _Read, row: int, orders: int) -> ContentError:
    start, usable = _EPOCH.toordinal() + int(read.at[row]) // _DAY, _usable(read.form[row], orders)
    days = {
        order: date.fromordinal(start + int(more[row]))
        for order, more in read.days_more().items()
        if usable & _ORDERS[order]
    }
    meant = " or ".join(dict.fromkeys(f"{day.day} {day:%B %Y}" for day in days.values()))
    flags = (f"--date-order {order} if the {_FIRST[order]} comes first" for order in days)
    return ContentError(
        f"{place}: the date could be {meant}, and the other dates do not settle it.",
        f"Give {', or '.join(flags)}.",
        place,
    )


def _odd_date(place: str, order: str, source: str, moved: int) -> ContentError:
    return ContentError(
        f"{place}: the date is no day if the {_FIRST[order]} comes first{source}. If it is right, "
        f"that changes the day of {counted(moved, 'other date')} in this file.",
        "Mend it if it is mistyped. Else write this file's dates like 2015-02-23"
        + ("." if source else ", or give its order with --date-order."),
        place,
    )


def _overruled(place: str, given: str) -> ContentError:
    return ContentError(
        f"{place}: the date is no day if the {_FIRST[given]} comes first, as "
        "--date-order says, and any other order puts one over a year ahead.",
        "Look for a mistyped date, or write the years with four digits.",
        place,
    )


def _read(column: pa.Array) -> _Read:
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
    read, filled = _Read.empty(len(text)), to_numpy(encoded.is_valid())
    which = to_numpy(encoded.indices)[filled]
    read.put(filled, _Read(*(field[which] for field in _written(encoded.dictionary))))
    return read


def _cast(text: pa.Array, kind: pa.DataType) -> pa.Array:
    text[:_PROBE].cast(kind)  # a cast that fails is slow, so fail early
    return text.cast(kind)


def _typed(column: pa.Array) -> _Read:
    zone = getattr(column.type, "tz", None)
    at = to_numpy(column.cast(pa.timestamp("us", zone), safe=False).cast(pa.int64()).fill_null(0))
    form = to_numpy(column.is_valid()) * np.int8(KNOWN if zone else KNOWN | LOCAL)
    return _Read(at, form, *np.zeros((2, len(at)), np.int16))


def _numbers(column: pa.Array) -> _Read:
    """Years, dates such as 20150223, and Unix time from 1973 on, in any unit, told by its size."""
    values = np.frombuffer(
        (floats := column.cast(pa.float64(), safe=False).fill_null(np.nan)).buffers()[1] or b"",
        np.float64,
        len(floats),
        floats.offset * 8,
    )
    read = _Read.empty(len(values))
    read.form[~np.isnan(values)] = BAD
    for least, microseconds in ((1e8, 1e6), (1e11, 1e3), (1e14, 1), (1e17, 1e-3)):
        unix = (least <= values) & (values < 100 * least)
        read.at[unix], read.form[unix] = np.round(values[unix] * microseconds), KNOWN
    stamp = (values >= 19e12) & (values < 21e12)  # 20150223113552
    if _are_minutes(values[minutes := (values >= 19e10) & (values < 21e10)]):  # 201502231135
        values, stamp = np.where(minutes, 100 * values, values), stamp | minutes
    short = (values >= 1000) & (values < 3000) | (values >= 1e5) & (values < 3e7)
    if (dated := (stamp | short) & (values == np.round(values))).any():
        distinct, which = np.unique(values[dated].astype(np.int64), return_inverse=True)
        text = pc.replace_substring_regex(
            from_numpy(distinct).cast(pa.string()), r"^(\d{4})(\d\d)$", r"\1-\2"
        )
        text = pc.replace_substring_regex(text, r"^(\d{8})(\d{6})$", r"\1T\2")
        read.put(dated, _Read(*(field[which] for field in _spelt(text))))
    return read


def _are_minutes(values: HostArray) -> bool:
    """Whether all have a month, day, hour and minute in their digits, as Unix time seldom has."""
    month, day, hour, minute = (values // 100**place % 100 for place in (3, 2, 1, 0))
    dates = (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    return bool(len(values) and (dates & (hour < 24) & (minute < 60)).all())


def _written(text: pa.Array) -> _Read:
    read, numeric = _Read.empty(len(text)), _matches(text, _NUMBER)
    read.put(numeric, _numbers(text.filter(from_numpy(numeric)).cast(pa.float64())))
    read.put(~numeric, _spelt(text.filter(from_numpy(~numeric))))
    return read


def _spelt(text: pa.Array) -> _Read:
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
    clock = ((hours * 60 + minutes) * 60 + seconds) * _SECOND
    clock += _digits(pc.utf8_rpad(part("fraction"), 6, "0"))
    before = pc.if_else(parts.is_valid(), part("before"), text.cast(pa.string()))
    around = pc.binary_join_element_wise(before, part("after"), "\0").dictionary_encode()
    days = [_midnight(*each.split("\0", 1)) for each in around.dictionary.to_pylist()]
    at, form, *more = np.array(days, np.int64).reshape(-1, 4)[to_numpy(around.indices)].T
    form = np.where(wrong, BAD, form).astype(np.int8)
    return _Read(at + clock, form, *(each.astype(np.int16) for each in more))


def _matches(text: pa.Array, pattern: str) -> HostArray:
    return to_numpy(pc.match_substring_regex(text, pattern))


def _digits(text: pa.Array) -> HostArray:
    return to_numpy(text.cast(pa.int64()))


def _midnight(before: str, after: str) -> tuple[int, int, int, int]:
    """The fields of `_Read` for what stands before and after a clock."""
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
    form |= sum(flag for flag, each in zip(_ORDERS.values(), dates, strict=True) if not each)
    form |= _USUALLY_DMY * day.usually_dmy
    first = next(filter(None, dates))
    shift, turn = (((each or first) - first).days for each in dates[1:])
    return (first - _EPOCH).days * _DAY - minutes * 60 * _SECOND, form, shift, turn
