"""Topics' mean weights in groups of documents, with intervals that hold for a few documents too.

Weights lie between 0 and 1, and most are 0, so five documents often show no spread at all, and the
usual interval has no width. Here the upper end is found as if one more document had weight 1, and
the lower as if it had 0. Each end is a quantile of the mean under the Bayesian bootstrap, taken
from the beta distribution with the same two moments. For weights that are all 0 or 1 this is
Clopper and Pearson's exact interval, and for many documents it is the usual one.
"""

from typing import NamedTuple

import numpy as np

from warploom.errors import InputError
from warploom.gpu_kernels.threads import slices, spread
from warploom.values.arrays import HostArray
from warploom.values.mixtures import WHOLE, Mixtures

TAIL = 0.025  # beyond each end of a 95% interval
MOST_CELLS = 5_000_000  # groups times topics
_DOCUMENTS_AT_ONCE = 1 << 16
_QUANTILES_AT_ONCE = 2048


class Sums(NamedTuple):
    """The arrays broadcast to one shape, such as groups by topics."""

    documents: HostArray
    weights: HostArray
    squares: HostArray

    @property
    def means(self) -> HostArray:
        return np.asarray(self.weights / self.documents)


def sums_by_group(
    mixtures: Mixtures, topics: int, rows: HostArray, groups: HostArray, count: int
) -> Sums:
    """Document `rows[i]` is in `groups[i]`, and may be in others. The mixtures are on the host."""
    size = count * topics

    def piece(own: slice) -> HostArray:
        starts = mixtures.offsets[rows[own]]
        lengths = mixtures.offsets[rows[own] + 1] - starts
        at = np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())
        cells = np.repeat(groups[own].astype(np.int64) * topics, lengths) + mixtures.topics[at]
        weights = mixtures.shares[at] / WHOLE
        return np.stack([np.bincount(cells, each, size) for each in (weights, weights**2)])

    pieces = spread(piece, slices(len(rows), max(_DOCUMENTS_AT_ONCE, 2 * size)))
    weights, squares = sum(pieces, np.zeros((2, size))).reshape(2, count, topics)
    return Sums(np.bincount(groups, minlength=count)[:, None], weights, squares)


def check_size(groups: int, what: str, topics: int, hint: str) -> None:
    if groups * topics > MOST_CELLS:
        raise InputError(
            f"{groups:,} {what} and {topics:,} topics would make a table of over "
            f"{MOST_CELLS:,} rows.",
            hint,
        )


def lower_end(sums: Sums, tail: float = TAIL) -> HostArray:
    from scipy.special import betaincinv  # slow to import

    documents, weights, squares = (each.ravel() for each in np.broadcast_arrays(*sums))
    ends, some = np.zeros(len(weights)), np.flatnonzero(weights > 1e-9)
    more = documents[some] + 1
    mean = weights[some] / more
    variance = (np.minimum(squares[some] / more, mean) - mean**2) / (more + 1)
    size = mean * (1 - mean) / np.maximum(variance, 1e-30) - 1

    def piece(own: slice) -> None:
        ends[some[own]] = betaincinv(mean[own] * size[own], (1 - mean[own]) * size[own], tail)

    spread(piece, slices(len(some), _QUANTILES_AT_ONCE))
    return ends.reshape(sums.weights.shape)


def upper_end(sums: Sums, tail: float = TAIL) -> HostArray:
    """By the lower end of what is left for the other topics."""
    documents, weights, squares = sums
    return 1 - lower_end(
        Sums(documents, documents - weights, documents - 2 * weights + squares), tail
    )


def exceeds(first: Sums, second: Sums, tail: float) -> HostArray:
    """Where the first mean is above the second by more than their intervals allow together."""
    above = first.means > second.means
    first, second = (Sums(*(a[above] for a in np.broadcast_arrays(*s))) for s in (first, second))
    down, up = first.means - lower_end(first, tail), upper_end(second, tail) - second.means
    above[above.copy()] = first.means - second.means > np.hypot(down, up)
    return np.asarray(above)


def share_columns(sums: Sums) -> dict[str, HostArray]:
    """The `documents`, `share`, `low` and `high` of each cell."""
    documents = np.broadcast_to(sums.documents, sums.weights.shape)
    ends = {"low": lower_end(sums), "high": upper_end(sums)}
    return {"documents": documents, "share": sums.means, **ends}
