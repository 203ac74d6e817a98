"""The result of counting triangles, the same from any device."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, Protocol, cast

from warploom.errors import InputError

if TYPE_CHECKING:
    import polars as pl
    import pyarrow as pa


class VertexFigures(Protocol):
    """The figures that cost a pass over the graph, and are therefore computed on first use."""

    @property
    def vertices(self) -> int: ...

    @property
    def transitivity(self) -> float: ...

    def table(self) -> pa.Table: ...


@dataclass(frozen=True, eq=False, repr=False)
class TriangleCount:
    """Triangle statistics of a simple undirected graph. Each JSON key is an attribute."""

    triangles: int
    edges: int  # distinct, undirected, without loops
    self_loops: int
    repeats: int
    device: str
    device_name: str
    device_reason: str
    config: dict[str, Any]
    blocks: int
    peak_bytes: int
    seconds: dict[str, float]
    per_vertex: bool  # whether the triangles at each vertex were counted with the total
    _figures: VertexFigures = field(kw_only=True)
    max_truss: int | None = field(default=None, kw_only=True)  # if it was counted per edge
    _edges: pa.Table | None = field(default=None, kw_only=True)

    @property
    def vertices(self) -> int:
        """Distinct ids on any edge row, and those that the input declares without an edge."""
        return self._figures.vertices

    @property
    def transitivity(self) -> float:
        """The share of two-edge paths that a third edge closes; 0 where there are none."""
        return self._figures.transitivity

    @cached_property
    def average_clustering(self) -> float:
        """The mean local clustering. A vertex with fewer than two neighbours counts as 0."""
        clustering = self.table()["clustering"].to_numpy()
        return float(clustering.mean()) if len(clustering) else 0.0

    def table(self, name: str = "vertices") -> pa.Table:
        """A row per vertex (`id`, `degree`, `triangles`, `clustering`), or one of "edges".

        Unless `per_vertex` was asked for, the first call counts again. The edges (`source`,
        `target`, `triangles`, `truss`) need `per_edge`.
        """
        if name == "vertices":
            return self._figures.table()
        if name != "edges":
            raise InputError(f"There is no table {name!r}.", "There are: vertices, edges.")
        if self._edges is None:
            raise InputError(
                "This result has no figures per edge.",
                hint='Count with per_edge=True. A loaded version has its own table("edges").',
            )
        return self._edges

    def to_polars(self, name: str = "vertices") -> pl.DataFrame:
        """`table(name)` as a Polars frame."""
        import polars as pl

        return cast(pl.DataFrame, pl.from_arrow(self.table(name)))

    def summary(self) -> dict[str, Any]:
        """The result's JSON. `average_clustering` is null unless it was counted per vertex."""
        return {
            "vertices": self.vertices,
            "edges": self.edges,
            "triangles": self.triangles,
            "transitivity": self.transitivity,
            "average_clustering": self.average_clustering if self.per_vertex else None,
            **({} if self.max_truss is None else {"max_truss": self.max_truss}),
            **{key: getattr(self, key) for key in _PLAIN_KEYS},
        }

    @classmethod
    def from_summary(
        cls, summary: Mapping[str, Any], table: pa.Table | None, edges: pa.Table | None = None
    ) -> TriangleCount:
        """Rebuild a result from its `summary()` and the tables that it was counted with."""
        return cls(
            **{key: summary[key] for key in _PLAIN_KEYS},
            per_vertex=table is not None,
            _figures=_Stored(summary["vertices"], summary["transitivity"], table),
            max_truss=summary.get("max_truss"),
            _edges=edges,
        )

    def without_graph(self) -> TriangleCount:
        """The same figures, which no longer keep the graph in memory."""
        return self.from_summary(*self._parts())

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the figures, and leave the graph on its device."""
        return self.from_summary, self._parts()

    def _parts(self) -> tuple[dict[str, Any], pa.Table | None, pa.Table | None]:
        return self.summary(), self.table() if self.per_vertex else None, self._edges

    def __repr__(self) -> str:
        shown = ("triangles", "vertices", "edges", "transitivity", "device")
        return f"TriangleCount({', '.join(f'{key}={getattr(self, key)!r}' for key in shown)})"

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th>{label}</th><td>{escape(text)}</td></tr>"
            for label, text in [*describe(self.summary()), ("Device", self.device)]
        )
        return f"<table>{rows}</table>"


_PLAIN_KEYS = [f.name for f in fields(TriangleCount) if f.name != "per_vertex" and not f.kw_only]


def describe(summary: Mapping[str, Any]) -> list[tuple[str, str]]:
    """The graph's figures in a result's JSON, as labelled lines for people."""
    lines = [(key.title(), f"{summary[key]:,}") for key in ("triangles", "vertices", "edges")]
    lines.append(("Transitivity", f"{summary['transitivity']:.4g}"))
    if summary.get("average_clustering") is not None:
        lines.append(("Average clustering", f"{summary['average_clustering']:.4g}"))
    if "max_truss" in summary:
        lines.append(("Highest truss", f"{summary['max_truss']:,}"))
    dropped = [
        f"{summary[key]:,} {noun}{'s' * (summary[key] != 1)}"
        for key, noun in (("self_loops", "self-loop"), ("repeats", "repeat"))
        if summary[key]
    ]
    if dropped:
        lines.append(("Dropped", ", ".join(dropped)))
    return lines


@dataclass(frozen=True)
class _Stored:
    vertices: int
    transitivity: float
    stored_table: pa.Table | None

    def table(self) -> pa.Table:
        if self.stored_table is None:
            raise InputError(
                "This result holds totals only.", hint="Count again with per_vertex=True."
            )
        return self.stored_table
