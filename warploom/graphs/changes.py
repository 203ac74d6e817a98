"""Which edge rows count: those in the window that no later row deleted.

Rows after the window's last day do not exist yet, so they delete nothing. Rows before its first day
and rows with an empty time do not count, but may delete. A file without times is not windowed.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain, islice, pairwise

import numpy as np
import pyarrow as pa

from warploom.doubts import doubt
from warploom.gpu_kernels.strings.numberer import Numberer, as_strings, fetched
from warploom.gpu_kernels.threads import slices, spread
from warploom.graphs.home import Home
from warploom.graphs.rows import EdgePart, Rows, in_pieces, on_host
from warploom.host import cores
from warploom.params.timing import Span, Timing
from warploom.times.moments import MOMENTS
from warploom.times.settling import needs_the_others, settled
from warploom.values.arrays import HostArray
from warploom.values.arrow import to_numpy
from warploom.values.graph import NO_TIME


def may_drop(parts: Sequence[EdgePart], timing: Timing) -> bool:
    """Whether some rows may not count."""
    pieces = [rows for part in parts for rows in part.pieces]
    if any(part.unlinked is not None for part in parts):
        return True
    return _deletes(pieces) or bool(timing.span() and any(rows.moments for rows in pieces))


def within(parts: Sequence[EdgePart], timing: Timing) -> list[EdgePart]:
    """The parts with their rows' times, less the rows that can neither count nor delete."""
    if not any(rows.moments for part in parts for rows in part.pieces):
        return list(map(_linked, parts))
    span = timing.span()
    pieces = [spread(on_host, in_pieces(part.pieces)) for part in parts]
    dated = zip(chain(*pieces), _times(parts, pieces, timing), strict=True)
    found = spread(lambda both: _within(*both, span), dated)
    if undated := sum(count for _, count in found):
        doubt(f"Edge rows without a time are in no window: {undated:,}.")
    untimed = (p for p in parts if any(map(_outlasts_windows, p.pieces)))
    if span and (part := next(untimed, None)):
        doubt(f"Edges in files without the time column, such as {part.file}, are in every window.")
    kept = (rows for rows, _ in found)
    return [
        _linked(replace(p, pieces=list(islice(kept, len(each)))))
        for p, each in zip(parts, pieces, strict=True)
    ]


def _outlasts_windows(rows: Rows) -> bool:
    return not rows.moments and rows.size > 0 and (rows.deleted is None or not rows.deleted.all())


def _linked(part: EdgePart) -> EdgePart:
    """Without the rows of documents that were deleted or came again, which delete nothing."""

    def keep(rows: Rows) -> Rows:
        documents, rows = rows.documents, rows._replace(documents=None)
        if documents is None or part.unlinked is None:
            return rows
        return rows.to_host().where(np.isin(documents, part.unlinked, invert=True))

    return replace(part, pieces=list(map(keep, part.pieces)))


def _times(
    parts: Sequence[EdgePart], pieces: list[list[Rows]], timing: Timing
) -> list[pa.Array | None]:
    """Each piece's times, or None. Only the order of dates needs a look at all of them."""
    moments = [[rows.moments for rows in each if rows.moments] for each in pieces]

    def place(part: int, number: int) -> str:
        return f"{parts[part].place} {number}"

    times: list[pa.Array] = []
    if any(needs_the_others(column) for each in moments for column in each):
        files = [pa.chunked_array(each, MOMENTS) for each in moments]
        for each, whole in zip(moments, settled(files, place, timing), strict=True):
            times += [whole[a:b] for a, b in pairwise(accumulate(map(len, each), initial=0))]
    else:
        times = spread(lambda column: settled([column], place, timing)[0], chain(*moments))
    turn = iter(times)
    return [next(turn) if rows.moments else None for rows in chain(*pieces)]


def _within(rows: Rows, time: pa.Array | None, span: Span | None) -> tuple[Rows, int]:
    """Those that are kept, and how many were not for want of a time."""
    if rows.moments is None or time is None:
        return rows, 0
    known, timed = to_numpy(time.is_valid()), to_numpy(rows.moments.is_valid())
    times = np.where(known, to_numpy(time.view(pa.int64())), NO_TIME)
    rows = rows._replace(moments=None, times=times)
    if span is None:
        return rows, 0
    deleted = np.zeros(rows.size, bool) if rows.deleted is None else rows.deleted
    begun = known if span.start is None else times >= span.start
    kept = (times < span.end) & (begun | deleted | ~timed)
    undated = int(np.count_nonzero(timed & ~known & ~deleted))
    return rows if kept.all() else rows.where(kept), undated


def _deletes(pieces: Sequence[Rows]) -> bool:
    return any(rows.deleted is not None and rows.deleted.any() for rows in pieces)


def undeleted(pieces: Sequence[Rows], home: Home) -> list[Rows]:
    """The rows that come after the last deletion of their edge, in either direction."""
    if not _deletes(pieces):
        return list(pieces)
    pieces = spread(on_host, in_pieces(pieces))
    firsts = list(accumulate((rows.size for rows in pieces), initial=0))
    kind = np.result_type(*{ends.dtype for rows in pieces for ends in rows[:2]})
    edges = Numberer(home.device, home.limit)
    marked = [
        (
            fetched(edges.add(_edges(rows.where(rows.deleted), kind))[0]),
            first + np.flatnonzero(rows.deleted),
        )
        for first, rows in zip(firsts, pieces, strict=False)
        if rows.deleted is not None
    ]
    last = np.full(len(edges) + 1, -1)  # each edge's last deletion; at the end, all other edges'
    for numbers, turns in marked:
        np.maximum.at(last, numbers, turns)

    def keep(turn: tuple[int, HostArray]) -> Rows:
        at, found = turn
        later = np.arange(firsts[at], firsts[at + 1]) > last[found]
        return pieces[at] if later.all() else pieces[at].where(later)

    kept: list[Rows] = []
    for wave in slices(len(pieces), cores()):  # the device takes one piece at a time
        keys = spread(lambda rows: _edges(rows, kind), pieces[wave])
        kept += spread(keep, enumerate((fetched(edges.find(each)) for each in keys), wave.start))
    return kept


def _edges(rows: Rows, kind: np.dtype[np.generic]) -> pa.Array:
    """Each row's edge as a string of bytes, which is the same in both directions."""
    ends = np.empty((rows.size, 2), kind)
    np.minimum(rows.src, rows.dst, out=ends[:, 0])
    np.maximum(rows.src, rows.dst, out=ends[:, 1])
    return as_strings(ends)
