"""The line charts of a model's training and of a name's history."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from warploom import formatting
from warploom.report import svg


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
