"""Trends: how the topics' shares move with the documents' own time."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from warploom.formatting import counted, percent
from warploom.result import Analysis, Aside, Grid, Section, Summary

if TYPE_CHECKING:
    import pyarrow as pa

    from warploom.params.compute import ComputeParams
    from warploom.values.answers import Trends

_TOLD = 5  # on a terminal, each way


class TrendsResult(Analysis):
    name = "trends"
    needs = ("text",)
    switch = "has_times"
    reads = ("topics", "records", "period", "timezone")
    revision = 2
    numbers = ("periods", "undated")
    table_names = ("trends",)
    sections = (Section("trends", "Trends", "trends.html", place=12),)
    aside = Aside("trends.aside.html", "Rising most")

    def make(self, given: Mapping[str, Any], compute: ComputeParams) -> Trends:
        from warploom.analyses.trends.measuring import measure_trends  # slow to import

        return measure_trends(*(given[name] for name in self.reads))

    def stays(self, replaced: Container[str]) -> bool:
        return "topics" not in replaced

    def tables(self, value: Trends, records: pa.Table | None) -> dict[str, pa.Table]:
        return {"trends": value.table}

    def page(self, value: Trends) -> dict[str, Any] | None:
        from warploom.report.series import trend_series

        return trend_series(value)

    def by_topic(self, summary: Summary, shown: Any) -> Mapping[int, Any]:
        from warploom.report.series import sparks

        return sparks(summary, shown) if shown else {}

    def finding(self, summary: Summary) -> str:
        if not summary["periods"]:
            return "There are no trends, as the documents have no times."
        undated = counted(summary["undated"], "document has", "documents have")
        left_out = f" {undated} no time." if summary["undated"] else ""
        if summary["periods"] == 1:
            return f"There are no trends, as all times lie in one {summary['period']}.{left_out}"
        rising, falling = len(summary["rising"]), len(summary["falling"])
        span = f"From {summary['first']} to {summary['last']}"
        if not rising + falling:
            return f"{span}, no topic rises or falls by more than chance would give.{left_out}"
        moves = counted(rising, "topic rises", "topics rise"), counted(falling, "falls", "fall")
        return f"{span}, {moves[0]} and {moves[1]} beyond chance.{left_out}"

    def headline(self, summary: Summary) -> Sequence[str | int]:
        parts: list[str | int] = [self.finding(summary)]
        for key, verb in (("rising", "gains"), ("falling", "loses")):
            parts += [" ", summary[key][0]["topic"], f" {verb} most."] if summary[key] else []
        return parts

    def describe(self, summary: Summary) -> Iterator[str | Grid]:
        yield self.finding(summary)
        rows = [
            (
                way,
                row["topic"],
                percent(row["early"]),
                percent(row["late"]),
                ", ".join(row["words"]),
            )
            for way in ("rising", "falling")
            for row in summary[way][:_TOLD]
        ]
        if rows:
            yield Grid(("", "topic", "early", "late", "words"), rows)
