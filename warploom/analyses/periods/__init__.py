"""Periods: the edges and triangles that each one adds, and how they line up with the topics."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from warploom.formatting import counted
from warploom.result import Analysis, Section, Summary

if TYPE_CHECKING:
    import pyarrow as pa

    from warploom.params.compute import ComputeParams
    from warploom.values.answers import Periods


class PeriodsResult(Analysis):
    name = "periods"
    needs = ("text", "edges")
    switch = "has_times"
    reads = ("graph", "edge_rows", "topics", "records", "ids", "trends", "period", "timezone")
    revision = 3
    numbers = ("periods", "undated_edges", "undated_triangles")
    table_names = ("periods",)
    sections = (Section("periods", "Links over time", "periods.html", place=22),)

    def make(self, given: Mapping[str, Any], compute: ComputeParams) -> Periods:
        from warploom.analyses.periods.measuring import measure_periods  # slow to import

        graph, rows, model, records, ids, trends, period, zone = (given[key] for key in self.reads)
        period = trends.period if len(trends.periods) else period
        return measure_periods(graph, rows, model, records, ids, period, zone, compute.memory_limit)

    def tables(self, value: Periods, records: pa.Table | None) -> dict[str, pa.Table]:
        return {"periods": value.table}

    def page(self, value: Periods) -> dict[str, Any] | None:
        from warploom.report.series import period_series

        return period_series(value)

    def finding(self, summary: Summary) -> str:
        found = f"Edges were added in {counted(summary['periods'], summary['period'])}"
        undated = summary["undated_edges"]
        return found + (f"; {counted(undated, 'has', 'have')} no time." if undated else ".")

    def headline(self, summary: Summary) -> Sequence[str | int]:
        return []
