"""Formats numbers, sizes, times and names, alike for the terminal, Markdown and the report."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from warploom.entities import ENTITY, meaning

_BAD_NUMBER = re.compile(r"#(?![0-9]{1,7};|[xX][0-9A-Fa-f]{1,6};)")


def number(value: float | None, sign: str = "") -> str:
    """Whole numbers in full, and others to about three digits; `sign` "+" marks a change."""
    if value is None:
        return "–"
    if isinstance(value, int) or abs(value) >= 1000:
        return f"{value:{sign},.0f}" if isinstance(value, float) else f"{value:{sign},}"
    return f"{value:{sign}.{4 if abs(value) >= 1 else 3}g}"


def percent(share: float | None) -> str:
    if share is None:
        return "–"
    return f"{share:.1%}" if share >= 0.00995 or share == 0 else f"{100 * share:.2g}%"


def figure(metric: str, value: float | None) -> str:
    return percent(value) if metric.endswith("_share") else number(value)


def points(before: float, after: float) -> str:
    """The difference between two shares."""
    moved = 100 * (after - before)
    return f"{moved:+.{1 if abs(moved) >= 1 else 2 if abs(moved) >= 0.01 else 3}f} points"


def change(metric: str, before: float | None, after: float | None) -> str:
    if before is None or after is None:
        return ""
    if metric.endswith("_share"):
        return points(before, after)
    moved = after - before
    return (
        f"{moved:+.3f}" if isinstance(moved, float) and abs(moved) >= 0.001 else number(moved, "+")
    )


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Sequence[str], most: int = 3) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def unescaped(text: str) -> str:
    """On one line, with what its HTML entities stand for. Unknown and malformed ones stay."""
    text = re.sub(ENTITY, lambda e: e[0] if _BAD_NUMBER.search(e[0]) else meaning(e[0]), text)
    return " ".join(text.split())


def gates(verdicts: Sequence[Mapping[str, Any]]) -> str:
    failed = sum(not gate["passed"] for gate in verdicts)
    total = counted(len(verdicts), "gate")
    return f"Failed {failed} of {total}" if failed else f"Passed {total}"


def topic_name(topic: Mapping[str, Any]) -> str:
    """Its label, or its first words."""
    return shortened(topic["label"] or ", ".join(topic["words"][:3]) or "(no words)", 60)


def size(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:,.1f} TB"


def duration(seconds: float) -> str:
    if seconds < 0.0001:
        return "under 0.1 ms"
    if seconds < 0.9995:
        return f"{1000 * seconds:.3g} ms"
    return f"{seconds:.3g} s" if seconds < 120 else f"{seconds / 60:,.1f} min"


def file_name(path: str) -> str:
    """The last folder and the name of a path; the rest means little on another machine."""
    return shortened("/".join(path.split("/")[-2:]), 120)


def moment(iso: str) -> str:
    return datetime.fromisoformat(iso).strftime("%Y-%m-%d %H:%M UTC")


def shortened(text: object, limit: int) -> str:
    text = str(text)
    if len(text) <= limit:
        return text
    space = text.rfind(" ", limit * 4 // 5, limit)  # cut at a space if one is near the limit
    return text[: space if space > 0 else limit - 1].rstrip(" ,") + "…"
