"""Settles what only all the files can tell of their times: the order of dates, and the zone."""

from collections.abc import Callable, Sequence
from datetime import UTC, date, datetime
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.doubts import doubt
from warploom.errors import ContentError
from warploom.formatting import counted
from warploom.params.timing import Timing
from warploom.times.moments import (
    ALL_ORDERS,
    DAY,
    EPOCH,
    KNOWN,
    LOCAL,
    ORDERS,
    SECOND,
    TIME,
    USUALLY_DMY,
    Read,
    depends_on_order,
    is_doubtful,
)
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, to_numpy

REVISION = 4  # raise it when the same dates give other times, or come to be refused

_FIRST = {"dmy": "day", "mdy": "month", "ymd": "year"}
_DATES_PER_WITNESS = 4  # with more for each date that rules an order out, that one may be mistyped
_MANY_YEARS = 20


def settled(
    files: Sequence[pa.Array | pa.ChunkedArray], place: Callable[[int, int], str], timing: Timing
) -> list[pa.Array]:
    """Each file's `MOMENTS` as `TIME`. `place` words where a file's line or row number is.

    A file whose dates do not show their order has the one given. Else it follows the other files,
    if they agree. A few dates, which may be mistyped, never take a file away from that order.
    """
    reads = [Read(*(_field(file, name) for name in Read._fields)) for file in files]

    def where(number: int, rows: HostArray) -> str:
        return place(number, int(_field(files[number], "place")[rows.argmax()]))

    reads = [_with_names(r, timing.date_order, partial(where, n)) for n, r in enumerate(reads)]
    given, ruled_out = timing.date_order, ORDERS["ymd"] * _takes_days_for_years(reads)
    shown = [_orders_of(read, given, ruled_out) for read in reads]
    usual = {orders for orders in shown if orders.bit_count() < 2}
    agreed = usual.pop() if len(usual) == 1 else ALL_ORDERS
    doubtful = [bool(is_doubtful(read).any()) for read in reads]
    expected = _expected(reads, shown) if any(doubtful) and not given else 0
    if given != "ymd":
        _check_year_is_last(reads, given, where)
    # These come first, since a mistyped date unsettles the other files too.
    for number, (read, own) in enumerate(zip(reads, shown, strict=True)):
        if given:
            _check_given(read, own, given, partial(where, number))
        elif doubtful[number]:
            _check_shown(read, own, expected, partial(where, number))
    if not given and not ruled_out:
        _check_against_year_first(reads, where)
    times = []
    for number, (read, own) in enumerate(zip(reads, shown, strict=True)):
        at, form = read[:2]
        if doubtful[number]:
            more, unsure = _in_orders(read, own & agreed or own)
            if unsure.any():
                raise _either_way(where(number, unsure), read, int(unsure.argmax()), own)
            at = at + more.astype(np.int64) * DAY
        if timing.timezone != "UTC" and (local := (form & LOCAL) != 0).any():
            clocks = from_numpy(at).cast(pa.timestamp("us"))
            zoned = pc.assume_timezone(
                clocks, timing.timezone, ambiguous="earliest", nonexistent="latest"
            )
            at = np.where(local, to_numpy(zoned.cast(pa.int64())), at)
        times.append(from_numpy(at, (form & KNOWN) != 0).cast(TIME))
    return times


def needs_the_others(moments: pa.Array) -> bool:
    """Whether these must be settled together with all other dates, which may contradict them."""
    return bool(depends_on_order(Read(*(_field(moments, name) for name in Read._fields))).any())


def _with_names(read: Read, given: str | None, where: Callable[[HostArray], str]) -> Read:
    """Settles the likes of 15-Feb-23, which say nothing of the order of other dates."""
    if not (named := (read.form & USUALLY_DMY) != 0).any():
        return read
    at = read.at
    if given == "ymd":
        if (wrong := named & ((read.form & ORDERS[given]) != 0)).any():
            problem = "the date is no day if its year comes first, as --date-order says"
            hint = "Mend it, or write the years of this file with four digits."
            raise ContentError(f"{where(wrong)}: {problem}.", hint, where(wrong))
        at = at + (read.turn * named).astype(np.int64) * DAY
    form = np.where(named, read.form & ~(ALL_ORDERS | USUALLY_DMY), read.form)
    return Read(at, form, read.shift, read.turn * ~named)


def _orders_of(read: Read, given: str | None, ruled_out: int) -> int:
    """The flags of the orders that a file may have. 0 if its dates contradict each other."""
    orders = ALL_ORDERS & ~int(np.bitwise_or.reduce(read.form, initial=0))
    if given and (orders & ORDERS[given] or not orders):
        return ORDERS[given]
    return orders & ~ruled_out or orders


def _takes_days_for_years(reads: Sequence[Read]) -> bool:
    """Whether `ymd` is plainly wrong for the likes of 23/02/15, by all the files together.

    It would scatter them over decades, some far ahead, though on few days of the month. Nothing
    rules out the commoner `dmy` in this way: a monthly series looks the same.
    """
    if not any(read.turn.any() for read in reads):
        return False
    day_first = np.concatenate([read.at[read.turn != 0] // DAY for read in reads])
    year_first = day_first + np.concatenate([read.turn[read.turn != 0] for read in reads])
    scatters = _years(year_first) >= max(_MANY_YEARS, 2 * _years(day_first))
    return scatters and bool(day_first.max() * DAY <= _latest() < year_first.max() * DAY)


def _years(days: HostArray) -> int:
    return len(pc.year(from_numpy(days * DAY).cast(TIME)).unique())


def _days(times: Sequence[HostArray]) -> int:
    return len(from_numpy(np.concatenate(times) // DAY).unique())


def _check_year_is_last(
    reads: Sequence[Read], given: str | None, where: Callable[[int, HostArray], str]
) -> None:
    """Refuse 31/04/24 among dates that need not have the year first. It is likelier a slip."""
    firsts = [read.form & ALL_ORDERS == ALL_ORDERS - ORDERS["ymd"] for read in reads]
    number = next((n for n, rows in enumerate(firsts) if rows.any()), None)
    if number is None:
        return
    ordered = map(depends_on_order, reads)
    if given or any((rows & ~own).any() for rows, own in zip(ordered, firsts, strict=True)):
        reason = "A year of two digits comes first only with --date-order ymd"
        place = partial(where, number)
        raise _no_day(reads[number], firsts[number], place, given or "dmy", reason, bool(given))


def _check_against_year_first(
    reads: Sequence[Read], where: Callable[[int, HostArray], str]
) -> None:
    """Refuse dates whose year might come first but for a few others, in whichever file."""
    number = next((n for n, read in enumerate(reads) if read.turn.any()), None)
    if number is None or any(np.any(read.form & ORDERS["dmy"]) for read in reads):
        return
    witnesses = _days([read.at[read.form & ORDERS["ymd"] != 0] for read in reads])
    if _may_be_mistyped(witnesses, _days([read.at[read.turn != 0] for read in reads])):
        rows = reads[number].turn != 0
        raise _either_way(where(number, rows), reads[number], int(rows.argmax()), ALL_ORDERS)


def _against(read: Read, own: int, order: str) -> tuple[HostArray, int]:
    """The rows that rule an order out, and how many others are another day without it."""
    witnesses = (read.form & ORDERS[order]) != 0
    more, unsure = _in_orders(read, own)
    moved = ~witnesses & (unsure | (more != read.days_more()[order]))
    return witnesses, int(np.count_nonzero(moved))


def _may_be_mistyped(witnesses: int, moved: int) -> bool:
    return 0 < witnesses * _DATES_PER_WITNESS < moved or witnesses == 1 <= moved


def _expected(reads: Sequence[Read], shown: Sequence[int]) -> int:
    """The flags of the orders that some file shows, by more than a few of its dates."""
    found = 0
    for read, own in zip(reads, shown, strict=True):
        if own.bit_count() == 1 and not own & found:
            against = (_against(read, own, order) for order, flag in ORDERS.items() if flag != own)
            found |= own * (not any(_may_be_mistyped(rows.sum(), moved) for rows, moved in against))
    return found


def _is_ahead(read: Read, own: int) -> bool:
    more, unsure = _in_orders(read, own)
    return bool((read.at + more.astype(np.int64) * DAY)[~unsure].max(initial=0) > _latest())


def _check_shown(read: Read, own: int, expected: int, where: Callable[[HostArray], str]) -> None:
    """Refuse a file that a few dates take away from the others' order."""
    if not own or own & expected:
        return
    for order, flag in ORDERS.items():
        if flag & expected & ~own:
            witnesses, moved = _against(read, own, order)
            if _may_be_mistyped(witnesses.sum(), moved):
                raise _no_day(read, witnesses, where, order, _moves(moved), given=False)


def _check_given(read: Read, own: int, given: str, where: Callable[[HostArray], str]) -> None:
    """A whole file may overrule the given order, but not by a few dates, or into the future."""
    if not (read.form & ORDERS[given]).any():
        return
    witnesses, moved = _against(read, own, given)
    refusal = partial(_no_day, read, witnesses, where, given)
    if own & ORDERS[given]:
        raise refusal("No one order fits all the dates of this file")
    one_day = _days([read.at[witnesses]]) == 1  # on however many rows
    if _may_be_mistyped(witnesses.sum(), moved) or (moved and one_day):
        raise refusal(_moves(moved))
    if _is_ahead(read, own):
        raise refusal("Any other order puts a date over a year ahead")
    if moved:
        doubt(
            f"--date-order {given} does not apply to one file, whose dates show another order: "
            f"see {where(witnesses)}."
        )


def _latest() -> int:
    """A time says when a row happened, so one that is over a year ahead is suspect."""
    return _now() + 366 * DAY


def _now() -> int:
    return int(datetime.now(UTC).timestamp()) * SECOND


def _in_orders(read: Read, orders: int) -> tuple[HostArray, HostArray]:
    """The days to add to each row, and the rows for which these orders disagree on them."""
    usable = _usable(read.form, orders)
    found, unsure, seen = np.zeros_like(read.shift), *np.zeros((2, len(usable)), bool)
    for order, more in read.days_more().items():
        valid = (usable & ORDERS[order]) != 0
        unsure |= valid & seen & (more != found)
        found, seen = np.where(valid, more, found), seen | valid
    return found, unsure


def _usable(form: HostArray, orders: int) -> HostArray:
    """For each row, those of the orders in which it is a day, or else all in which it is."""
    return np.where(~form & orders, ~form & orders, ~form & ALL_ORDERS)


def _field(moments: pa.Array | pa.ChunkedArray, name: str) -> HostArray:
    values = pc.struct_field(moments, name).fill_null(0)
    return to_numpy(values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values)


def _readings(read: Read, row: int, orders: int) -> tuple[list[str], str]:
    """The orders in which a row is a day, of these if it can be, and those days in words."""
    start, usable = EPOCH.toordinal() + int(read.at[row]) // DAY, _usable(read.form[row], orders)
    days = {
        order: date.fromordinal(start + int(more[row]))
        for order, more in read.days_more().items()
        if usable & ORDERS[order]
    }
    meant = " or ".join(dict.fromkeys(f"{day.day} {day:%B %Y}" for day in days.values()))
    return list(days), meant + ("" if read.form[row] & LOCAL else " in UTC")


def _either_way(place: str, read: Read, row: int, orders: int) -> ContentError:
    usable, meant = _readings(read, row, orders)
    flags = (f"--date-order {order} if the {_FIRST[order]} comes first" for order in usable)
    mixed = "No one order fits all the dates of this file: write them like 2015-02-23."
    return ContentError(
        f"{place}: the date could be {meant}, and the other dates do not settle it.",
        f"Give {', or '.join(flags)}." if orders else mixed,
        place,
    )


def _moves(moved: int) -> str:
    return f"If it is right, that changes the day of {counted(moved, 'other date')} in this file"


def _no_day(
    read: Read,
    rows: HostArray,
    where: Callable[[HostArray], str],
    order: str,
    reason: str,
    given: bool = True,
) -> ContentError:
    place, (_, meant) = where(rows), _readings(read, int(rows.argmax()), ALL_ORDERS)
    return ContentError(
        f"{place}: the date reads as {meant}, and is no day if the {_FIRST[order]} comes first"
        f"{', as --date-order says' * given}. {reason}.",
        "Mend it if it is mistyped. Else write this file's dates like 2015-02-23"
        + ("." if given else ", or give its order with --date-order."),
        place,
    )
