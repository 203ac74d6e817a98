"""How topics' shares move over time and differ between groups, and how links form over time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, eq=False)
class Trends:
    """Documents without a time or without words take no part."""

    period: str
    # By topic, then period: topic, period, documents, share, low, high.
    table: pa.Table
    # A row for each period that has documents: its `name`, and its `step` in the calendar.
    periods: pa.Table
    # The topics that move beyond chance, furthest first: topic, words, early, late.
    rising: list[dict[str, Any]]
    falling: list[dict[str, Any]]
    undated: int

    def summary(self) -> dict[str, Any]:
        """The `trends` object of a run's JSON."""
        names = self.periods["name"]
        return {
            "period": self.period,
            "periods": len(names),
            "first": names[0].as_py() if len(names) else None,
            "last": names[-1].as_py() if len(names) else None,
            "undated": self.undated,
            "rising": self.rising,
            "falling": self.falling,
        }


@dataclass(frozen=True, eq=False)
class Comparisons:
    """Documents without a value or without words take no part."""

    # By column, then value (commonest first), then topic: those three, documents, share, low, high.
    table: pa.Table
    # For each column: its name as `column`, how many `values` it has, and its largest
    # `differences` beyond chance: value, topic, words, share, others. `differing` counts them all.
    columns: list[dict[str, Any]]

    def summary(self) -> dict[str, Any]:
        """The `comparisons` object of a run's JSON."""
        return {"columns": self.columns}


@dataclass(frozen=True, eq=False)
class Periods:
    """An edge belongs to the period in which it first stands; a triangle, to its last edge's."""

    period: str
    # For each period that has edges: period, edges, triangles, within_topic_share, shuffled_share.
    table: pa.Table
    periods: pa.Table  # as in `Trends`
    undated_edges: int
    undated_triangles: int

    def summary(self) -> dict[str, Any]:
        """The `periods` object of a run's JSON."""
        return {
            "period": self.period,
            "periods": len(self.table),
            "undated_edges": self.undated_edges,
            "undated_triangles": self.undated_triangles,
        }
