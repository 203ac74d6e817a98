"""Cohesion: how the topics of documents line up with the links between them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from warploom.formatting import percent
from warploom.result import Analysis, Figure, Section, Summary
from warploom.values.cohesion import NO_MATCH, Cohesion

if TYPE_CHECKING:
    import pyarrow as pa

    from warploom.params.compute import ComputeParams


class CohesionResult(Analysis):
    name = "cohesion"
    needs = ("text", "edges")
    reads = ("graph", "topics", "ids")
    revision = 4
    figures: ClassVar = {
        "within_topic_share": Figure(
            "Triangles within a topic", "The share of triangles whose corners have one main topic"
        ),
        "shuffled_share": Figure("The same, topics shuffled"),
    }
    numbers = ("matched", "documents", "vertices", "topics.0.*", "pairs.0.*")
    table_names = ("cohesion", "topic_pairs")
    sections = (Section("links", "Topics and links", "links.html", place=20),)

    def make(self, given: Mapping[str, Any], compute: ComputeParams) -> Cohesion:
        from warploom.analyses.cohesion.measuring import measure_cohesion  # slow to import

        return measure_cohesion(given["graph"], given["topics"], given["ids"], compute)

    def tables(self, value: Cohesion, records: pa.Table | None) -> dict[str, pa.Table]:
        return {"cohesion": value.topics, "topic_pairs": value.pairs}

    def mentions(self, value: Cohesion) -> list[Any]:
        return [row["id"] for rows in value.topics["embedded"].to_pylist() for row in rows]

    def finding(self, summary: Summary) -> str:
        if reason := summary.get("reason") if summary["matched"] else NO_MATCH:
            return f"Topics cannot be compared with links: {reason}."
        return (
            f"{percent(summary['within_topic_share'])} of triangles lie within one topic, "
            f"against {percent(summary['shuffled_share'])} with topics shuffled."
        )
