"""Cuts trends and comparisons down to what a page can draw, and lays out the small charts."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from warploom.formatting import points
from warploom.report.ranking import best
from warploom.values.answers import Comparisons, Periods, Trends
from warploom.values.arrays import HostArray

MOST_PERIODS = 400  # the last ones are drawn
CHARTED = 6  # rising topics, falling topics, and topics for each compared column
_MOST_POINTS = 60_000  # of all topics together
_MOST_INTERVALS = 8_000  # likewise
_VALUES = 12  # of a column
_COLUMNS = 6
_ENOUGH = 30  # documents, for an interval to be drawn whole
_SHARES = ("share", "low", "high")


def trend_series(trends: Trends) -> dict[str, Any] | None:
    """The periods, and arrays of topics by periods: of the largest and of those that move most."""
    count = len(trends.periods)
    if count < 2:
        return None
    cells = {
        name: trends.table[name].to_numpy().reshape(-1, count)[:, -MOST_PERIODS:]
        for name in ("topic", "documents", *_SHARES)
    }
    topics, documents = cells["topic"][:, 0], cells["documents"][0]
    rows = best(cells["share"] @ documents, _MOST_POINTS // len(documents))
    moving = [row["topic"] for row in trends.rising[:CHARTED] + trends.falling[:CHARTED]]
    rows = np.append(rows, np.setdiff1d(np.flatnonzero(np.isin(topics, moving)), rows))
    return {
        **_axis(trends.periods),
        "documents": documents.tolist(),
        "topics": topics[rows].tolist(),
        "charted": CHARTED,
        **{name: cells[name][rows].astype(np.float32) for name in _SHARES},
    }


def period_series(periods: Periods) -> dict[str, Any] | None:
    """The table's columns as lists, with the periods' names and steps."""
    if len(periods.table) < 2:
        return None
    columns = periods.table.drop_columns("period")[-MOST_PERIODS:].to_pydict()
    return {**_axis(periods.periods), **columns}


def _axis(periods: pa.Table) -> dict[str, Any]:
    """Long gaps are `shortened`, or one stray date would squeeze all others into a corner."""
    axis = periods[-MOST_PERIODS:].to_pydict()
    gaps, longest = np.diff(axis["step"]), max(len(axis["step"]) // 8, 5)
    steps = [0, *np.minimum(gaps, longest).cumsum().tolist()]
    return {"name": axis["name"], "step": steps, "shortened": bool(gaps.max() > longest)}


def scale_tops(shown: Mapping[str, Any]) -> HostArray:
    """Where each topic's axis ends. A thin period's wide interval is cut off, not given room."""
    documents = np.array(shown["documents"])
    usual = documents >= min(float(np.median(documents)), _ENOUGH)
    return np.asarray(np.maximum(shown["high"][:, usual].max(axis=1), shown["share"].max(axis=1)))


def sparks(summary: Mapping[str, Any], shown: Mapping[str, Any]) -> dict[int, dict[str, Any]]:
    """By topic, the points of its line and its band, in a box of its steps by 100."""
    moves = {row["topic"]: (way, row) for way in ("rising", "falling") for row in summary[way]}
    steps, tops = shown["step"], scale_tops(shown)
    across = [f"{step},{{}}" for step in steps]
    line, band = " ".join(across), " ".join(across + across[::-1])
    share, low, high = (
        (100 - 100 * shown[name] / tops[:, None]).clip(0).round().astype(int).tolist()
        for name in _SHARES
    )
    found = {}
    for at, topic in enumerate(shown["topics"]):
        way, move = moves.get(topic, ("", None))
        found[topic] = {
            "line": line.format(*share[at]),
            "band": band.format(*high[at], *low[at][::-1]),
            "width": steps[-1],
            "top": float(tops[at]),
            "span": (shown["name"][0], shown["name"][-1]),
            "way": way,
            "move": move,
            "rank": points(move["early"], move["late"]) if move else "",
        }
    return found


def compared_values(comparisons: Comparisons) -> list[dict[str, Any]]:
    """For each column, the values that differ most and the commonest, by the largest topics."""
    table, columns = comparisons.table, [c for c in comparisons.columns if c["values"]]
    topics = len(table) // max(sum(column["values"] for column in columns), 1)
    found, start = [], 0
    for column in columns[:_COLUMNS]:
        own, start = (
            table.slice(start, column["values"] * topics),
            start + column["values"] * topics,
        )
        found.append(_compared(own, column, topics, len(columns[:_COLUMNS])))
    return found


def intervals_by_topic(shown: list[dict[str, Any]]) -> dict[int, list[dict[str, Any]]]:
    """By topic, for each column: where its axis ends, and a row for each value."""
    found = defaultdict(list)
    for column in shown:
        labels = column["values"], column["documents"]
        shares = (column[name].tolist() for name in _SHARES)
        for topic, top, *cells in zip(column["topics"], scale_tops(column), *shares, strict=True):
            rows = list(zip(*labels, *cells, strict=True))
            found[topic].append({"column": column["column"], "top": float(top), "rows": rows})
    return found


def _compared(
    table: pa.Table, column: Mapping[str, Any], topics: int, columns: int
) -> dict[str, Any]:
    cells = {
        name: table[name].to_numpy().reshape(-1, topics).T
        for name in ("topic", "documents", *_SHARES)
    }
    values = table["value"].take(np.arange(0, len(table), topics)).to_pylist()
    leading: dict[int, str] = {}
    for difference in column["differences"]:
        leading.setdefault(difference["topic"], difference["value"])
    charted = list(leading)[:CHARTED]
    differing = [row["value"] for row in column["differences"] if row["topic"] in charted]
    wanted = [*map(values.index, [*map(leading.get, charted), *differing]), *range(_VALUES)]
    chosen = sorted([at for at in dict.fromkeys(wanted) if at < len(values)][:_VALUES])
    ids, documents = cells["topic"][:, 0], cells["documents"][0]
    rows = best(cells["share"] @ documents, _MOST_INTERVALS // (columns * len(chosen)))
    rows = np.append(rows, np.setdiff1d(np.flatnonzero(np.isin(ids, charted)), rows))
    shown = {
        "column": column["column"],
        "values": [values[at] for at in chosen],
        "documents": documents[chosen].tolist(),
        "topics": ids[rows].tolist(),
        "charted": charted or ids[rows[:CHARTED]].tolist(),
        **{name: cells[name][rows][:, chosen].astype(np.float32) for name in _SHARES},
    }
    # The section's charts stand side by side, so they share one scale.
    return shown | {"top": float(scale_tops(shown)[np.isin(ids[rows], shown["charted"])].max())}
