"""Comparisons: how the topics' shares differ between the values of a column."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from warploom.formatting import counted, percent, shortened
from warploom.result import Analysis, Aside, Grid, Section, Summary

if TYPE_CHECKING:
    import pyarrow as pa

    from warploom.params.compute import ComputeParams
    from warploom.values.answers import Comparisons

_TOLD = 5  # on a terminal, for each column


class ComparisonsResult(Analysis):
    name = "comparisons"
    needs = ("text",)
    switch = "compared"
    reads = ("topics", "records", "compared")
    revision = 1
    numbers = ("columns.0.values", "columns.0.differing")
    table_names = ("comparisons",)
    sections = (Section("comparisons", "Comparisons", "comparisons.html", place=14),)
    aside = Aside("comparisons.aside.html")

    def make(self, given: Mapping[str, Any], compute: ComputeParams) -> Comparisons:
        from warploom.analyses.comparisons.measuring import compare  # slow to import

        return compare(*(given[name] for name in self.reads))

    def stays(self, replaced: Container[str]) -> bool:
        return "topics" not in replaced

    def tables(self, value: Comparisons, records: pa.Table | None) -> dict[str, pa.Table]:
        return {"comparisons": value.table}

    def page(self, value: Comparisons) -> list[dict[str, Any]]:
        from warploom.report.series import compared_values

        return compared_values(value)

    def by_topic(self, summary: Summary, shown: Any) -> Mapping[int, Any]:
        from warploom.report.series import intervals_by_topic

        return intervals_by_topic(shown)

    def finding(self, summary: Summary) -> str:
        return " ".join(map(_finding, summary["columns"]))

    def headline(self, summary: Summary) -> Sequence[str | int]:
        column = max(summary["columns"], key=lambda each: each["differing"] > 0)
        if not column["differing"]:
            return [self.finding(summary)]
        first = column["differences"][0]
        return [
            f"By {_quoted(column['column'])}, {_quoted(first['value'])} differs most: ",
            first["topic"],
            f" has {percent(first['share'])} there, against {percent(first['others'])} elsewhere.",
        ]

    def describe(self, summary: Summary) -> Iterator[str | Grid]:
        for column in summary["columns"]:
            yield _finding(column)
            if column["differing"]:
                header = (column["column"], "topic", "share", "others", "words")
                yield Grid(header, map(_row, column["differences"][:_TOLD]))


def _finding(column: Summary) -> str:
    values = f"{_quoted(column['column'])} has {counted(column['values'], 'value')}."
    if not column["differing"]:
        return f"{values} None has more of a topic than the rest, beyond chance."
    cases = counted(column["differing"], "case")
    return f"{values} In {cases}, one has more of a topic than the rest, beyond chance."


def _quoted(text: str) -> str:
    return f"“{shortened(text, 60)}”"


def _row(found: Summary) -> tuple[object, ...]:
    shares = percent(found["share"]), percent(found["others"])
    return shortened(found["value"], 40), found["topic"], *shares, ", ".join(found["words"])
