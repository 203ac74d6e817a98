"""The triangle count, as a result."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

from warploom.formatting import duration
from warploom.result import Figure, Result, Section, Summary
from warploom.values.triangles import TriangleCount, describe

if TYPE_CHECKING:
    import pyarrow as pa


class TrianglesResult(Result):
    name = "triangles"
    needs = ("edges",)
    revision = 1
    figures: ClassVar = {
        "vertices": Figure("Vertices"),
        "edges": Figure("Edges", "Links between two vertices, each counted once", listed=True),
        "triangles": Figure("Triangles", "Sets of three vertices that are all linked", listed=True),
        "transitivity": Figure(
            "Transitivity", "The share of two-edge paths that a third edge closes", technical=True
        ),
        "average_clustering": Figure("Average clustering"),
        "self_loops": Figure("Self-loops dropped"),
        "repeats": Figure("Repeats dropped"),
    }
    numbers = ("blocks", "peak_bytes", "seconds.*", "config.*")
    table_names = ("vertices",)
    sections = (Section("graph", "Graph", "graph.html", place=30),)

    def tables(self, value: TriangleCount, records: pa.Table | None) -> dict[str, pa.Table]:
        return {"vertices": value.table()}

    def mentions(self, value: TriangleCount) -> list[Any]:
        from warploom.report.vertices import top_vertices  # PyArrow is slow to import

        return [row["id"] for row in top_vertices(value.table())]

    def page(self, value: TriangleCount) -> dict[str, Any] | None:
        from warploom.report.vertices import summed_up

        return summed_up(value.table()) if value.per_vertex and value.vertices else None

    def describe(self, summary: Summary) -> Iterator[str]:
        blocks = f", in {summary['blocks']:,} blocks" if summary["blocks"] > 1 else ""
        took = f"{duration(sum(summary['seconds'].values()))} on {summary['device']}{blocks}"
        lines = [*describe(summary), ("Took", took)]
        width = max(len(label) for label, _ in lines)
        return (f"{label:<{width}}  {text}" for label, text in lines)
