"""Each topic's share by period, and the topics that rise or fall beyond chance."""

from typing import Any

import numpy as np
import pyarrow as pa

from warploom.analyses.calendar import calendar_for, times_in
from warploom.analyses.shares import (
    TAIL,
    Sums,
    check_size,
    exceeds,
    share_columns,
    sums_by_group,
)
from warploom.params.trends import Unit
from warploom.values.answers import Trends
from warploom.values.arrays import HostArray
from warploom.values.key_words import key_words
from warploom.values.topics import TopicModel


def measure_trends(
    model: TopicModel, records: pa.Table, period: Unit | None, timezone: str
) -> Trends:
    mixtures, (times, dated) = model.mixtures.to_host(), times_in(records)
    calendar = calendar_for(times[dated], period, timezone)
    rows = np.flatnonzero(dated & (np.diff(mixtures.offsets) > 0))
    steps = calendar.steps(times[rows])
    filled = np.bincount(steps) > 0
    used = np.flatnonzero(filled)
    check_size(len(used), f"{calendar.unit}s", model.n_topics, "Give a longer --period.")
    sums = sums_by_group(mixtures, model.n_topics, rows, (filled.cumsum() - 1)[steps], len(used))
    table = {
        "topic": np.repeat(np.array(model.lineage.ids, np.int32), len(used)),
        "period": calendar.moments(np.tile(used, model.n_topics)),
        **{name: cells.T.ravel() for name, cells in share_columns(sums).items()},
    }
    rising, falling = _moving(model, sums) if len(used) > 1 else ([], [])
    undated = int(np.count_nonzero(~dated))
    return Trends(calendar.unit, pa.table(table), calendar.listed(used), rising, falling, undated)


def _moving(model: TopicModel, sums: Sums) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """A topic rises if the slope of its weight over the documents' ranks in time is positive.

    That is so exactly when its mean in the later documents is above its mean in the earlier, where
    each counts by how far it lies from the middle. Ranks keep a few stray dates from deciding it.
    The 5% chance of a false finding is shared among all the topics (Bonferroni).
    """
    documents = sums.documents[:, 0]
    ranks = documents.cumsum() - documents / 2 - documents.sum() / 2
    early, late = (_weighted(sums, np.maximum(side, 0)) for side in (-ranks, ranks))
    words, before, after = key_words(model), early.means, late.means

    def listed(found: HostArray) -> list[dict[str, Any]]:
        order = np.argsort(-abs(after - before), kind="stable")
        return [
            {
                "topic": model.lineage.ids[k],
                "words": words[k],
                "early": float(before[k]),
                "late": float(after[k]),
            }
            for k in order[found[order]]
        ]

    tail = TAIL / model.n_topics
    return listed(exceeds(late, early, tail)), listed(exceeds(early, late, tail))


def _weighted(sums: Sums, weights: HostArray) -> Sums:
    """Unweighted sums with the mean and the uncertainty that the periods have, weighted so."""
    total, squared = weights @ sums.documents, weights**2 @ sums.documents
    mean = weights @ sums.weights / total
    variance = weights**2 @ (sums.squares - 2 * mean * sums.weights) / squared + mean**2
    documents = total**2 / squared  # Kish's effective size
    return Sums(documents, mean * documents, (variance + mean**2) * documents)
