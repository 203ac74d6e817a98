"""The line charts of a model's training, of a name's history, and of the documents' own time."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from warploom import formatting
from warploom.report import svg
from warploom.report.series import scale_tops


def convergence(trace: Sequence[tuple[int, float | None]]) -> svg.Chart | None:
    """Held-out likelihood by iteration, if it was measured at least twice."""
    points = [
        svg.Point(iteration, value, f"After {iteration:,} iterations\n{formatting.number(value)}")
        for iteration, value in dict(trace).items()
        if value is not None and math.isfinite(value)
    ]
    return svg.line(points, 0.03, "iterations") if len(points) > 1 else None


def trend(metric: str, history: Sequence[Mapping[str, Any]]) -> svg.Chart | None:
    """A figure by version, if it has had more than one value. A failed version is a cross."""
    points = []
    for entry in history:
        if (value := entry["metrics"].get(metric)) is not None:
            verdict = "" if entry["passed"] else ", failed"
            tip = f"Version {entry['version']}{verdict}\n{formatting.figure(metric, value)}"
            points.append(svg.Point(entry["version"], value, tip, crossed=not entry["passed"]))
    if len({point.y for point in points}) < 2:
        return None
    margin = abs(points[-1].y) * (0.01 if points[-1].y < 0 else 0.04)
    return svg.line(points, margin, height=130, shares=metric.endswith("_share"))


def shares_over_time(shown: Mapping[str, Any], topic: int) -> svg.Chart:
    """One topic of what `trend_series` gave."""
    at, percent = shown["topics"].index(topic), formatting.percent
    share, low, high = (shown[name][at].tolist() for name in ("share", "low", "high"))
    tips = [
        f"{name}: {percent(mean)}\n{percent(least)} to {percent(most)}, "
        f"from {formatting.counted(documents, 'document')}"
        for name, documents, mean, least, most in zip(
            shown["name"], shown["documents"], share, low, high, strict=True
        )
    ]
    series = svg.Series(shown["step"], shown["name"], share, tips, (low, high))
    return svg.over_time(series, float(scale_tops(shown)[at]), shares=True)


def counts_over_time(shown: Mapping[str, Any], key: str, noun: str) -> svg.Chart:
    counts = zip(shown["name"], shown[key], strict=True)
    tips = [f"{name}\n{formatting.counted(count, noun)}" for name, count in counts]
    series = svg.Series(shown["step"], shown["name"], shown[key], tips)
    return svg.over_time(series, max(shown[key]), shares=False)


def cohesion_over_time(shown: Mapping[str, Any]) -> svg.Chart | None:
    """Of the periods that have triangles with topics, if there are two."""
    keys, percent = ("step", "name", "within_topic_share", "shuffled_share"), formatting.percent
    rows = [
        row
        for row in zip(*map(shown.__getitem__, (*keys, "triangles")), strict=True)
        if None not in row
    ]
    if len(rows) < 2:
        return None
    tips = [
        f"{name}: {percent(found)} of {formatting.counted(count, 'triangle')}\n"
        f"{percent(chance)} shuffled"
        for _, name, found, chance, count in rows
    ]
    steps, names, within, shuffled, _ = zip(*rows, strict=True)
    series = svg.Series(steps, names, within, tips, dashed=shuffled)
    return svg.over_time(series, max(within + shuffled), shares=True)
