"""Loops on the host that carry one model's topics over to the next, and compare the two."""

import numpy as np

from warploom.jit import serial
from warploom.values.arrays import HostArray

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIXER = np.uint64(0xBF58476D1CE4E5B9)
_PASSES = 2  # in the second, a document's first words also know what it is about


@serial
def copy_runs(
    source: HostArray, starts: HostArray, target: HostArray, places: HostArray, lengths: HostArray
) -> None:
    for run in range(len(starts)):
        for at in range(lengths[run]):
            target[places[run] + at] = source[starts[run] + at]


@serial
def _uniform(key: np.uint64, step: int) -> float:
    bits = key + np.uint64(step) * _GOLDEN
    bits = (bits ^ bits >> np.uint64(30)) * _MIXER
    bits = (bits ^ bits >> np.uint64(27)) * _MIXER
    return float(bits >> np.uint64(11)) / 2.0**53


@serial
def draw_topics(
    offsets: HostArray,
    rows: HostArray,
    table: tuple[HostArray, HostArray, HostArray],
    totals: HostArray,
    alpha: HostArray,
    keys: HostArray,
    topics: HostArray,
) -> None:
    """A topic for each token, drawn from a finished table of counts, in which it has the row.

    A token without counts there (its row may be -1) takes the topic of another in its document.
    """
    starts, columns, values = table
    own, running = alpha / totals, np.empty(len(alpha))
    for document in range(len(offsets) - 1):
        first, end, key = offsets[document], offsets[document + 1], keys[document]
        topics[first:end] = -1
        for step in range(_PASSES * (end - first)):
            token = first + step % (end - first)
            row = rows[token]
            if row < 0 or starts[row] == starts[row + 1]:
                continue
            if topics[token] >= 0:
                own[topics[token]] -= 1 / totals[topics[token]]
            cells, total = starts[row + 1] - starts[row], 0.0
            for cell in range(cells):
                total += values[starts[row] + cell] * own[columns[starts[row] + cell]]
                running[cell] = total
            drawn, cell = total * _uniform(key, step), 0
            while cell < cells - 1 and running[cell] < drawn:
                cell += 1
            topics[token] = columns[starts[row] + cell]
            own[topics[token]] += 1 / totals[topics[token]]
        last = int(len(alpha) * _uniform(key, -1))
        for token in range(first, end):
            if topics[token] >= 0:
                last = topics[token]
                own[last] = alpha[last] / totals[last]
        for token in range(first, end):
            if topics[token] < 0:
                topics[token] = last
            last = topics[token]


@serial
def add_moments(
    table: tuple[HostArray, HostArray, HostArray], rows: HostArray, sums: HostArray
) -> None:
    """Add to each column's two `sums` its counts in these rows, and their squares."""
    starts, columns, values = table
    for row in rows:
        for cell in range(starts[row], starts[row + 1]):
            sums[0, columns[cell]] += values[cell]
            sums[1, columns[cell]] += float(values[cell]) ** 2


@serial
def add_products(
    ours: tuple[HostArray, HostArray, HostArray],
    our_rows: HostArray,
    theirs: tuple[HostArray, HostArray, HostArray],
    their_rows: HostArray,
    partners: HostArray,
    spread_out: HostArray,
    sums: HostArray,
) -> None:
    """Add to `sums[k]` the products of our column k and their column `partners[k]`, row by row.

    `spread_out` is zeros, one for each of their columns and a last one for the partner -1.
    """
    for at in range(len(our_rows)):
        cells = range(theirs[0][their_rows[at]], theirs[0][their_rows[at] + 1])
        for cell in cells:
            spread_out[theirs[1][cell]] = theirs[2][cell]
        for cell in range(ours[0][our_rows[at]], ours[0][our_rows[at] + 1]):
            sums[ours[1][cell]] += ours[2][cell] * spread_out[partners[ours[1][cell]]]
        for cell in cells:
            spread_out[theirs[1][cell]] = 0
