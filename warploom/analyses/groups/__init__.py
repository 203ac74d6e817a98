"""Groups: the tight circles that a graph's triangles form, and what each is about."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from warploom.formatting import counted, duration, percent, shortened
from warploom.result import Analysis, Figure, Grid, LeftOutError, Section, Summary
from warploom.values.groups import LISTED, TABLES, Groups

if TYPE_CHECKING:
    import pyarrow as pa

    from warploom.params.compute import ComputeParams

_BRIDGES, _BRIDGE_GROUPS = 20, 8  # in the report


class GroupsResult(Analysis):
    name = "groups"
    needs = ("edges",)
    switch = "groups"
    reads = ("graph", "truss")
    revision = 2
    figures: ClassVar = {
        "groups": Figure("Groups", "Circles of vertices that triangles hold together"),
        "truss": Figure("Truss of the groups"),
        "largest": Figure("Vertices in the largest group"),
        "members": Figure("Vertices in groups"),
        "bridges": Figure("Vertices in several groups"),
        "max_truss": Figure("Highest truss"),
    }
    numbers = ("top.0.vertices", "top.0.edges", "top.0.density", "peak_bytes", "seconds.*")
    table_names = TABLES
    sections = (Section("groups", "Groups", "groups.html", place=25),)

    def make(self, given: Mapping[str, Any], compute: ComputeParams) -> Groups:
        from warploom.analyses.groups.membership import find_groups  # slow to import
        from warploom.cluster.teams import home_device
        from warploom.gpu_kernels.scratch import TooLittleMemoryError
        from warploom.graphs.trusses import TooManyEdgesError

        home = home_device(compute)
        try:
            return find_groups(given["graph"], given["truss"], home, compute.memory_limit)
        except (TooLittleMemoryError, TooManyEdgesError) as error:
            raise LeftOutError(
                f"Groups were left out. {error.message} {error.hint} Or set groups = false."
            ) from None

    def stays(self, replaced: Container[str]) -> bool:
        return True

    def tables(self, value: Groups, records: pa.Table | None) -> dict[str, pa.Table]:
        return {name: value.table(name) for name in TABLES}

    def mentions(self, value: Groups) -> list[Any]:
        drawn = [each for ids in value.cores["ids"].to_pylist() for each in ids]
        return [*drawn, *value.first_bridges(_BRIDGES)["id"].to_pylist()]

    def page(self, value: Groups) -> Any:
        from warploom.report.network import network

        rows = value.group_rows.slice(0, len(value.cores)).to_pylist()
        drawn = zip(rows, value.cores.to_pylist(), strict=True)
        return {
            "groups": [
                row | {"ids": core["ids"][:3], "network": network(**core)} for row, core in drawn
            ],
            "bridges": [
                {
                    "id": row["id"],
                    "count": len(row["groups"]),
                    "groups": row["groups"][:_BRIDGE_GROUPS],
                }
                for row in value.first_bridges(_BRIDGES).to_pylist()
            ],
            "trusses": value.truss_rows.slice(
                max(0, min(value.truss - 6, len(value.truss_rows) - 8)), 8
            ).to_pylist(),
        }

    def headline(self, summary: Summary) -> list[str]:
        if not summary["groups"]:
            return []
        return [
            f"Triangles hold {counted(summary['groups'], 'group')} together. The largest has "
            f"{summary['largest']:,} of their {summary['members']:,} members."
        ]

    def finding(self, summary: Summary) -> str:
        truss, highest = summary["truss"], summary["max_truss"]
        if highest < 3:
            return "There are no groups, since the graph has no triangles."
        if not summary["groups"]:
            return (
                f"The {truss}-truss is empty, so it has no groups. The highest truss is {highest}."
            )
        why = "" if summary["given"] else ", which has the most"
        return (
            f"{counted(summary['groups'], 'group')} in the {truss}-truss{why}. The largest has "
            f"{summary['largest']:,} vertices, and {summary['bridges']:,} "
            f"{'vertex is' if summary['bridges'] == 1 else 'vertices are'} in more than one."
        )

    def describe(self, summary: Summary) -> Iterator[str | Grid]:
        yield self.finding(summary)
        if summary["top"]:
            yield Grid(
                ("Group", "Vertices", "Edges", "Density", "Best linked"),
                [
                    (
                        row["group"],
                        f"{row['vertices']:,}",
                        f"{row['edges']:,}",
                        percent(row["density"]),
                        "; ".join(shortened(each, 24) for each in row["ids"]),
                    )
                    for row in summary["top"]
                ],
            )
        yield f"Took {duration(sum(summary['seconds'].values()))} on {summary['device']}"


class GroupTopicsResult(Analysis):
    name = "group_topics"
    needs = ("text", "edges")
    switch = "groups"
    reads = ("groups", "graph", "corpus", "topics", "ids")
    revision = 1
    figures: ClassVar = {"with_documents": Figure("Groups with documents")}
    table_names = ("group_topics",)

    def make(self, given: Mapping[str, Any], compute: ComputeParams) -> pa.Table:
        from warploom.analyses.groups.subjects import describe_groups  # slow to import

        groups, graph, corpus, model, ids = (given[name] for name in self.reads)
        return describe_groups(groups, graph, corpus, model, ids, compute.memory_limit)

    def summary(self, value: pa.Table) -> dict[str, Any]:
        from warploom.values.arrow import to_numpy

        documents = to_numpy(value["documents"].combine_chunks())
        return {"with_documents": int((documents > 0).sum()), "top": value[:LISTED].to_pylist()}

    def tables(self, value: pa.Table, records: pa.Table | None) -> dict[str, pa.Table]:
        return {self.name: value}

    def page(self, value: pa.Table) -> Any:
        from warploom.analyses.groups.membership import CORES

        return value[:CORES].to_pylist()

    def describe(self, summary: Summary) -> Iterator[str | Grid]:
        if rows := [row for row in summary["top"] if row["documents"]]:
            yield Grid(
                ("Group", "Documents", "Topics", "Distinctive words"),
                [
                    (
                        row["group"],
                        f"{row['documents']:,}",
                        ", ".join(map(str, row["topics"])),
                        " ".join(row["words"][:6]),
                    )
                    for row in rows
                ],
            )


class EdgeTrussesResult(Analysis):
    name = "per_edge"
    needs = ("edges",)
    switch = "per_edge"
    reads = ("graph",)
    revision = 1
    numbers = ("edges", "max_truss")
    table_names = ("edges",)

    def make(self, given: Mapping[str, Any], compute: ComputeParams) -> pa.Table:
        from warploom.cluster.teams import home_device
        from warploom.graphs.trusses import edge_table, where_it_fits

        home = home_device(compute)
        return where_it_fits(given["graph"], home, compute.memory_limit, edge_table)[0]

    def stays(self, replaced: Container[str]) -> bool:
        return "triangles" not in replaced

    def summary(self, value: pa.Table) -> dict[str, Any]:
        from warploom.graphs.trusses import highest_truss

        return {"edges": len(value), "max_truss": highest_truss(value)}

    def tables(self, value: pa.Table, records: pa.Table | None) -> dict[str, pa.Table]:
        return {"edges": value}

    def describe(self, summary: Summary) -> Iterator[str]:
        yield f"The table `edges` has {counted(summary['edges'], 'edge')} and their trusses."
