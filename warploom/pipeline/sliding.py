"""How much of the current version's data a window that has moved since should still hold."""

import numpy as np
import pyarrow as pa

from warploom.params.timing import Span, Timing
from warploom.pipeline import edge_parts
from warploom.pipeline.run import Run
from warploom.pipeline.source_rows import TIME
from warploom.times.moments import DAY
from warploom.values.arrays import HostArray
from warploom.values.arrow import to_numpy

_STALLED = 0.25  # of a usual day's rows: if the new days have fewer, the data itself fell
_ALWAYS = Span(None, np.iinfo(np.int64).max)


def share_due(run: Run, kind: str) -> float:
    """The rows that stay and those that come, as a share of the rows in the version's window."""
    if not (current := run.current):
        return 1.0
    then, now = Timing.among(current.parameters).span(), run.params.timing.span()
    if then == now:
        return 1.0
    if kind == "edges":  # a version keeps no times of its edges, so tonight's files must show them
        old = new = _flat(edge_parts.row_times(run, run.refs["ingest_edges"]))
    else:
        old, new = (_flat(_times(run.load(refs["records"]))) for refs in (current.values, run.refs))
    sources = [source for source in current.sources if source["kind"] == kind]
    untimed = [source["rows"] for source in sources if "time" not in source.get("columns", ())]
    staying = sum(untimed) if len(untimed) < len(sources) else 0
    return _slid(old, new, then or _ALWAYS, now or _ALWAYS, staying)


def _slid(old: HostArray, new: HostArray, then: Span, now: Span, untimed: int) -> float:
    """1 if days have come into the window that brought next to nothing."""
    old, come = old[_inside(old, then)], new[_inside(new, now) & ~_inside(new, then)]
    earlier = then.start is not None and (now.start is None or now.start < then.start)
    stalled = _usual_day(come, now) < _STALLED * _usual_day(old, now)
    if not len(old) or (stalled and (now.end > then.end or earlier)):
        return 1.0
    due = int(np.count_nonzero(_inside(old, now))) + len(come) + untimed
    return min(due / (len(old) + untimed), 1.0)


def _times(records: pa.Table) -> list[pa.Array]:
    timed = TIME in records.column_names and pa.types.is_timestamp(records[TIME].type)
    return records[TIME].chunks if timed else []


def _flat(times: list[pa.Array]) -> HostArray:
    known = (to_numpy(each.drop_null().cast(pa.int64())) for each in times)
    return np.concatenate([np.empty(0, np.int64), *known])


def _inside(times: HostArray, span: Span) -> HostArray:
    return (times < span.end) & (True if span.start is None else times >= span.start)


def _usual_day(times: HostArray, span: Span) -> float:
    """The median of the days that have any rows."""
    days = (times - span.end % DAY) // DAY
    return float(np.median(np.unique(days, return_counts=True)[1])) if len(days) else 0.0
