"""Cohesion: how the topics of documents line up with the links between them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from warploom.formatting import percent
from warploom.result import Analysis, Aside, Figure, Section, Summary
from warploom.values.cohesion import NO_MATCH, Cohesion

if TYPE_CHECKING:
    import pyarrow as pa

    from warploom.params.compute import ComputeParams


class CohesionResult(Analysis):
    name = "cohesion"
    needs = ("text", "edges")
    reads = ("graph", "triangles", "topics", "ids")
    revision = 6
    figures: ClassVar = {
        "within_topic_share": Figure(
            "Triangles within a topic", "The share of triangles whose corners have one main topic"
        ),
        "shuffled_share": Figure("Within a topic, if shuffled"),
    }
    numbers = ("matched", "documents", "vertices", "topics.0.*", "pairs.0.*")
    table_names = ("cohesion", "topic_pairs")
    sections = (Section("links", "Topics and links", "links.html", place=20),)
    aside = Aside("links.aside.html", "Most clustered")

    def make(self, given: Mapping[str, Any], compute: ComputeParams) -> Cohesion:
        from warploom.analyses.cohesion.measuring import measure_cohesion  # slow to import

        counted = given["triangles"].table()
        return measure_cohesion(given["graph"], given["topics"], given["ids"], compute, counted)

    def tables(self, value: Cohesion, records: pa.Table | None) -> dict[str, pa.Table]:
        return {"cohesion": value.topics, "topic_pairs": value.pairs}

    def mentions(self, value: Cohesion) -> list[Any]:
        return [row["id"] for rows in value.topics["embedded"].to_pylist() for row in rows]

    def by_topic(self, summary: Summary, shown: None) -> dict[int, Summary]:
        rows = summary["topics"] if summary["matched"] else ()
        return {row["topic"]: {**row, "rank": f"{row['clustering']:.2f}"} for row in rows}

    def headline(self, summary: Summary) -> list[str | int]:
        if summary["within_topic_share"] is None or not summary["matched"]:
            return [self.finding(summary)]
        found, chance = (percent(summary[key]) for key in ("within_topic_share", "shuffled_share"))
        return [
            f"In {found} of the triangles, all three have one topic; by chance, {chance} would."
        ]

    def finding(self, summary: Summary) -> str:
        if reason := summary.get("reason") if summary["matched"] else NO_MATCH:
            return f"Topics cannot be compared with links: {reason}."
        return (
            f"{percent(summary['within_topic_share'])} of triangles lie within one topic, "
            f"against {percent(summary['shuffled_share'])} with topics shuffled."
        )
