"""One date, as people write it. A column holds few different ones, so this need not be quick."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import lru_cache
from typing import NamedTuple

from dateutil.parser import parse

_THREE_NUMBERS = re.compile(r"(?<![\d/.-])(\d\d?)[-/. ]+(\d\d?)[-/. ]+(\d\d?|\d{4})(?![\d/-])")
_MONTH_BETWEEN = re.compile(r"(?<![\w/.-])(\d\d)[-/. ]*([A-Za-z]{3,9})[-/. ]*(\d\d?)(?![\w/-])")
_SHORT_YEAR = re.compile(r"(?<!\d)\d\d(?=[年년])")
_QUARTER = re.compile(r"(?i)\bQ([1-4])\b|(?<=\d{4})Q([1-4])$")
_COUNTERS = str.maketrans(dict.fromkeys("年月日년월일", " "))
_CLOCK = re.compile(r"\dT\d")
_LONGEST = 80
_YEARS_AHEAD = 10
# If a text gives another year with each of these, it has none of its own.
_DEFAULTS = datetime(2000, 1, 1), datetime(2004, 1, 1)


class Day(NamedTuple):
    """What a date means in each order of its numbers. None where it is no day in that order."""

    dmy: date | None
    mdy: date | None
    ymd: date | None
    usually_dmy: bool = False  # as in 23-Feb-15, which is how spreadsheets print dates


@lru_cache(1 << 16)
def read_day(text: str) -> Day | None:
    """The first day of the year, quarter, month, week or day that `text` names, if it names one."""
    text = _SHORT_YEAR.sub(lambda year: str(_year(year[0])), text).translate(_COUNTERS).strip()
    if len(text) > _LONGEST:
        return None
    with suppress(ValueError):
        return Day(iso := date.fromisoformat(text), iso, iso)
    text = _QUARTER.sub(lambda q: f" {date(2000, 3 * int(q[1] or q[2]) - 2, 1):%b} ", text)
    if numbers := _THREE_NUMBERS.search(text):
        a, b, c = numbers.groups()
        year_first = _among_words(numbers, a, b, c) if len(a) == 2 >= len(c) else None
        day = Day(_among_words(numbers, c, b, a), _among_words(numbers, c, a, b), year_first)
    else:
        day = _with_words(text)
    return day if any(day) else None


def _with_words(text: str) -> Day:
    found = _parsed(text)
    if not (around := _MONTH_BETWEEN.search(text)):
        return Day(found, found, found)
    turned = _parsed(_MONTH_BETWEEN.sub(rf"{_year(around[1])} \2 \3", text))
    turned = turned if turned and turned.day == int(around[3]) else None
    if found and found.day == int(around[1]):
        return Day(found, found, turned, usually_dmy=True)
    found = found or (turned if int(around[1]) == 0 else None)  # 30-Feb-23 is likelier a mistake
    return Day(found, found, found)


def _among_words(numbers: re.Match[str], year: str, month: str, day: str) -> date | None:
    """The day, if it is one and the text around its numbers, such as a weekday, says no more."""
    with suppress(ValueError):
        found, text = date(_year(year), int(month), int(day)), numbers.string
        spelt = f"{text[: numbers.start()]}{found}{text[numbers.end() :]}"
        return found if len(year) > 1 and _parsed(spelt) == found else None
    return None


def _year(digits: str) -> int:
    if len(digits) > 2:
        return int(digits)
    year = 2000 + int(digits)
    return year - 100 * (year > datetime.now(UTC).year + _YEARS_AHEAD)


def _parsed(text: str) -> date | None:
    with suppress(ValueError, ArithmeticError):
        one, other = (parse(text, default=d, ignoretz=True) for d in _DEFAULTS)
        # A clock that is left in the text was not understood, and its zone would be lost.
        if one == other and one.year >= 1000 and one.time() == time() and not _CLOCK.search(text):
            # dateutil takes 68 for 2068, but a row's time is hardly decades ahead.
            ahead = str(one.year) not in text and one.year > datetime.now(UTC).year + _YEARS_AHEAD
            return date(one.year - 100 * ahead, one.month, one.day)
    return None
