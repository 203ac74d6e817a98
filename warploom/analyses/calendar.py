"""Cuts time into years, quarters, months, weeks, days or hours, as they fall in a time zone."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.errors import InputError
from warploom.params.trends import Unit
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, to_numpy

TIME = pa.timestamp("us", "UTC")
_SUITED = 60  # the most periods that a span is cut into unasked, unless they are years
_MOST = 1_000_000
_HOUR = 3600 * 10**6
# NumPy's unit, how many of it make a period, and a period's start: 5 January 1970 was a Monday.
_STEPS: dict[Unit, tuple[str, int, int]] = {
    "year": ("Y", 1, 0),
    "quarter": ("M", 3, 0),
    "month": ("M", 1, 0),
    "week": ("D", 7, 4),
    "day": ("D", 1, 0),
    "hour": ("h", 1, 0),
}


@dataclass(frozen=True)
class Calendar:
    """Consecutive periods. Times are microseconds since 1970 in UTC."""

    unit: Unit
    local: HostArray  # datetime64: their starts by the zone's clocks
    starts: HostArray

    def steps(self, times: HostArray) -> HostArray:
        """The period of each time."""
        return np.searchsorted(self.starts, times, "right") - 1

    def moments(self, steps: HostArray) -> pa.Array:
        return from_numpy(self.starts[steps]).view(TIME)

    def listed(self, steps: HostArray) -> pa.Table:
        """These periods' names, such as 2015 Q1, and their steps."""
        names = np.datetime_as_string(self.local[steps]).tolist()
        if self.unit == "quarter":
            names = [f"{name[:-3]} Q{int(name[-2:]) // 3 + 1}" for name in names]
        elif self.unit == "hour":
            names = [f"{name.replace('T', ' ')}:00" for name in names]
        return pa.table({"name": pa.array(names, pa.string()), "step": steps})


def times_in(records: pa.Table) -> tuple[HostArray, HostArray]:
    """Each record's time, and whether it has one."""
    if "time" not in records.column_names:  # only the edges have the column
        return np.zeros(len(records), np.int64), np.zeros(len(records), bool)
    times = records["time"].combine_chunks().cast(pa.int64())
    return to_numpy(times), to_numpy(times.is_valid())


def calendar_for(times: HostArray, unit: Unit | None, timezone: str) -> Calendar:
    """One that spans the times. Without a unit, the finest that the span and the times bear."""
    ends = np.array([times.min(), times.max()] if len(times) else [0, 0])
    if unit:
        return _calendar(ends, unit, timezone)
    # A few stray times, such as 1970 for a missing one, count as a period each and not as a span.
    few = (len(times) + 30) // 50
    parted = np.partition(times, [few, -few - 1]) if few else ends
    bulk, strays = parted[[few, -few - 1]], np.append(parted[:few], parted[len(parted) - few :])
    coarsest, *finer = _STEPS
    chosen = _calendar(ends, coarsest, timezone)
    for each in finer:
        # Times that are all years, say, gain nothing from being cut into months.
        if len(_numbers(_local(ends, timezone), each)) > _MOST or _on_starts(times, chosen):
            break
        calendar = _calendar(ends, each, timezone)
        first, last = calendar.steps(bulk)
        if len(np.union1d(np.arange(first, last + 1), calendar.steps(strays))) > _SUITED:
            break
        chosen = calendar
    return chosen


def _local(times: HostArray, timezone: str) -> HostArray:
    """As the zone's clocks show them."""
    if timezone != "UTC":
        zoned = from_numpy(times).view(pa.timestamp("us", timezone))
        times = to_numpy(pc.local_timestamp(zoned).view(pa.int64()))
    return times.view("M8[us]")


def _on_starts(times: HostArray, calendar: Calendar) -> bool:
    return all(
        (calendar.starts[calendar.steps(some)] == some).all() for some in (times[:99], times)
    )


def _numbers(ends: HostArray, unit: Unit) -> range:
    """The periods' starts, counted in NumPy's unit."""
    code, length, origin = _STEPS[unit]
    first, last = ends.astype(f"M8[{code}]").view(np.int64).tolist()
    return range(first - (first - origin) % length, last + 1, length)


def _calendar(ends: HostArray, unit: Unit, timezone: str) -> Calendar:
    clocks = _local(ends, timezone)
    if len(numbers := _numbers(clocks, unit)) > _MOST:
        raise InputError(
            f"The times span {len(numbers):,} {unit}s, more than the limit of {_MOST:,} periods.",
            hint="Give a longer --period, or leave it out.",
        )
    if unit == "hour":  # the clocks may skip one, or show it twice
        starts = np.arange(ends[0] - clocks.view(np.int64)[0] % _HOUR, ends[1] + 1, _HOUR)
        return Calendar(unit, _local(starts, timezone).astype("M8[h]"), starts)
    local = np.arange(numbers.start, numbers.stop, numbers.step).view(f"M8[{_STEPS[unit][0]}]")
    starts = local.astype("M8[us]").view(np.int64)
    if timezone != "UTC":
        naive = from_numpy(starts).view(pa.timestamp("us"))
        zoned = pc.assume_timezone(naive, timezone, ambiguous="earliest", nonexistent="latest")
        starts = to_numpy(zoned.view(pa.int64()))
    return Calendar(unit, local, starts)
