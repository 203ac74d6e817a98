"""Elections on the host. Twin of votes.cu and leaders.cuh, which give exactly the same rows."""

from collections.abc import Callable

import numpy as np
from numpy import uint32, uint64

from warploom.gpu_kernels.lda.cpu_intrinsics import bare, inlined
from warploom.gpu_kernels.lda.shapes import Rows, document_runs
from warploom.gpu_kernels.threads import spread
from warploom.jit import read_only
from warploom.values.arrays import Array, HostArray, to_host
from warploom.values.mixtures import LEADING, WHOLE, Mixtures


def put(array: Array) -> HostArray:
    return to_host(array)


def elect(rows: Rows, ballots: Mixtures, width: int, least: int = 0) -> Mixtures:
    offsets, items = read_only(rows.offsets), read_only(rows.items)
    strengths = read_only(np.empty(0, np.uint16) if rows.values is None else rows.values)
    cast = read_only(ballots.offsets), read_only(ballots.topics), read_only(ballots.shares)

    def fill(run: slice, entries: HostArray) -> None:
        _elect(offsets[run.start :], items, strengths, *cast, np.zeros(width, uint32), entries)
        as_shares(entries, np.full(len(entries), least, np.int64))

    return gathered(fill, document_runs(offsets, 1 << 12))


def gathered(fill: Callable[[slice, HostArray], None], runs: list[slice]) -> Mixtures:
    """The rows that `fill` writes for each run, as LEADING ranked entries each."""

    def rows(run: slice) -> Mixtures:
        entries = np.zeros((run.stop - run.start, LEADING), np.int64)
        fill(run, entries)
        offsets = np.concatenate([[0], np.cumsum(np.count_nonzero(entries, axis=1))])
        used = entries[entries != 0]
        return Mixtures(offsets, ~used.astype(np.uint16), (used >> 16).astype(np.uint16))

    return Mixtures.stack(spread(rows, runs or [slice(0, 0)]))


def turn(rows: Rows, size: int, both: bool = False) -> Rows:
    offsets, items = read_only(rows.offsets), read_only(rows.items)
    starts = np.zeros(size + 1, np.int64)
    _turn(offsets, items, both, starts[1:], np.empty(0, np.int32))
    np.cumsum(starts, out=starts)
    listed = np.empty(starts[-1], np.int32)
    _turn(offsets, items, both, starts[:-1].copy(), listed)
    return Rows(starts, listed)


@inlined
def enter(ranked: HostArray, count: int, column: int) -> None:
    """Put a count in its place among the entries, which sort by count and then falling column."""
    entry, place = np.int64(count) << 16 | 0xFFFF - np.int64(column), LEADING - 1
    if count and entry > ranked[place]:
        while place and ranked[place - 1] < entry:
            ranked[place] = ranked[place - 1]
            place -= 1
        ranked[place] = entry


@bare
def as_shares(entries: HostArray, least: HostArray) -> None:
    """Turn ranked counts into shares of WHOLE. Those under `least` go, but never the first."""
    for row in range(len(entries)):
        ranked, before, after, left = entries[row], 0, 0, WHOLE
        for rank in range(LEADING):
            before += ranked[rank] >> 16
        for rank in range(LEADING):
            if rank and (ranked[rank] >> 16) * WHOLE < before * least[row]:
                ranked[rank] = 0
            after += ranked[rank] >> 16
        for rank in range(LEADING - 1, -1, -1):
            if ranked[rank]:
                share = (ranked[rank] >> 16) * WHOLE // after if rank else left
                ranked[rank] = share << 16 | ranked[rank] & 0xFFFF if share else 0
                left -= share


@bare
def _elect(
    offsets: HostArray,
    items: HostArray,
    strengths: HostArray,
    ballots: HostArray,
    columns: HostArray,
    votes: HostArray,
    counters: HostArray,
    entries: HostArray,
) -> None:
    for row in range(len(entries)):
        shift = 15
        while (offsets[row + 1] - offsets[row]) >> (shift + 1):  # no counter may overflow
            shift += 1
        for i in range(offsets[row], offsets[row + 1]):
            if items[i] >= 0:
                strength = np.int64(strengths[i]) if len(strengths) else WHOLE
                for j in range(uint64(ballots[items[i]]), uint64(ballots[items[i] + 1])):
                    counters[columns[j]] += np.int64(votes[j]) * strength >> shift
        ranked, to_beat = entries[row], 0
        for column in range(len(counters)):
            if counters[column] > to_beat:
                enter(ranked, counters[column], column)
                to_beat = ranked[LEADING - 1] >> 16
        counters[:] = 0


@bare
def _turn(
    offsets: HostArray, items: HostArray, both: bool, cursors: HostArray, listed: HostArray
) -> None:
    for row in range(len(offsets) - 1):
        for item in items[offsets[row] : offsets[row + 1]]:
            if item >= 0:
                if len(listed):
                    listed[cursors[item]] = row
                cursors[item] += 1
                if both:
                    if len(listed):
                        listed[cursors[row]] = item
                    cursors[row] += 1
