"""Which span of time counts, and how the inputs' times are meant."""

import re
from calendar import monthrange
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from difflib import get_close_matches
from typing import Annotated, Literal, NamedTuple
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field

from warploom.errors import InputError
from warploom.params.base import Params
from warploom.params.inputs import FileInput

_LENGTH = re.compile(r"([1-9]\d{0,5}) ?(d|days?|w|weeks?|m|mo|months?|y|years?)", re.IGNORECASE)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Span(NamedTuple):
    """From `start` up to, but not including, `end`, in microseconds since 1970 in UTC."""

    start: int | None  # None: from the first row on
    end: int


def _length(window: str | None) -> str | None:
    if window is None:
        return None
    if not (found := _LENGTH.fullmatch(window.strip())):
        raise ValueError("it should be a number of days, weeks, months or years, such as 90d")
    return found[1] + found[2][0].lower()


def _last_day(given: object) -> object:
    """A date in ISO's spelling. A year or a month stands for its last day."""
    if given is None:
        return None
    if found := re.fullmatch(r"([12]\d{3})(?:-(\d\d?)(?:-(\d\d?))?)?", str(given).strip()):
        year, month = int(found[1]), int(found[2] or 12)
        with suppress(ValueError):
            return date(year, month, int(found[3] or monthrange(year, month)[1])).isoformat()
    raise ValueError("it should be a day, such as 2015-02-23")


def _zone(timezone: str) -> str:
    if timezone.upper() == "UTC":  # which needs no database of zones
        return "UTC"
    if timezone not in (zones := sorted(available_timezones())):
        by_city = [zone for zone in zones if zone.lower().endswith(f"/{timezone.lower()}")]
        nearest = by_city or get_close_matches(timezone, zones, n=1) or ["Europe/Paris"]
        raise ValueError(f"it should be a time zone's name, such as {nearest[0]!r}")
    return timezone


# A pipeline has these four at its top.
Window = Annotated[
    str | None,
    AfterValidator(_length),
    Field(title="Window", description="Only the rows of the last 90d, 12w, 6m or 5y count."),
]
AsOf = Annotated[
    str | None,
    BeforeValidator(_last_day),
    Field(title="As of", description="The last day whose rows count. A window's default: today."),
]
Timezone = Annotated[
    str,
    AfterValidator(_zone),
    Field(
        title="Time zone",
        description="The zone of days, of times that name none, and of the schedule.",
    ),
]
DateOrder = Annotated[
    Literal["dmy", "mdy", "ymd"] | None,
    Field(title="Date order", description="Whether 03/04/15 has its day, month or year first."),
]


class Timing(Params):
    """How the time column is read, and which of its days count."""

    heading = "Time"

    window: Window = None
    as_of: AsOf = None
    timezone: Timezone = "UTC"
    date_order: DateOrder = None

    @property
    def zone(self) -> tzinfo:
        return UTC if self.timezone == "UTC" else ZoneInfo(self.timezone)

    def check(self, inputs: Iterable[FileInput]) -> None:
        """Refuse a window that has no times to go by."""
        if (self.window or self.as_of) and not any(each.time_column for each in inputs):
            flag = "--window" if self.window else "--as-of"
            raise InputError(f"{flag} needs each row's time.", "Name it with --time-column.")

    def pinned(self) -> "Timing":
        """With today filled in, so that a run that passes midnight keeps one window."""
        if self.window and not self.as_of:
            return self.model_copy(update={"as_of": datetime.now(self.zone).date().isoformat()})
        return self

    def span(self) -> Span | None:
        """The whole days that count. None if all do."""
        if not (as_of := self.pinned().as_of):
            return None
        after = date.fromisoformat(as_of) + timedelta(days=1)
        first = _before(after, self.window) if self.window else None
        return Span(self._midnight(first) if first else None, self._midnight(after))

    def _midnight(self, day: date) -> int:
        return (datetime.combine(day, time(), self.zone) - _EPOCH) // timedelta(microseconds=1)


def _before(day: date, window: str) -> date | None:
    """The day that lies a window earlier. None if that is before the calendar starts."""
    count, unit = int(window[:-1]), window[-1]
    if unit in "dw":
        ordinal = day.toordinal() - count * (7 if unit == "w" else 1)
        return date.fromordinal(ordinal) if ordinal > 1 else None
    year, month = divmod(day.year * 12 + day.month - 1 - count * (12 if unit == "y" else 1), 12)
    if year < 2:
        return None
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
