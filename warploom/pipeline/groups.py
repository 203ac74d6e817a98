"""The direct calls that need trusses: a graph's groups, and its count with figures per edge."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from warploom.autotune.selection import choose_triangle_config
from warploom.graphs import building
from warploom.graphs.home import Home
from warploom.graphs.trusses import edge_table, highest_truss, where_it_fits
from warploom.params.compute import ComputeParams
from warploom.pipeline.triangles import count_graph
from warploom.progress import timed
from warploom.values.execution import Device
from warploom.values.graph import Edges, Graph
from warploom.values.groups import Groups
from warploom.values.triangles import TriangleCount

if TYPE_CHECKING:
    from distributed import Client


def group_edges(
    read: Callable[[Home], Edges],
    truss: int | None,
    compute: ComputeParams,
    client: Client | None = None,
) -> Groups:
    """Read, build and find the groups, in this process."""
    from warploom.analyses.groups.membership import find_groups  # PyArrow is slow to import

    home, seconds = Home(compute, client), dict[str, float]()
    graph, peak_bytes = _built(read, home, seconds)
    found = find_groups(graph, truss, home.device, home.limit)
    peak_bytes = max(peak_bytes, found.peak_bytes)
    return replace(found, seconds=seconds | found.seconds, peak_bytes=peak_bytes)


def count_per_edge(
    read: Callable[[Home], Edges],
    compute: ComputeParams,
    config: str = "auto",
    per_vertex: bool = False,
    client: Client | None = None,
) -> TriangleCount:
    """As `count_edges`, with each edge's triangles and truss."""
    home, seconds = Home(compute, client), dict[str, float]()
    choose_triangle_config(Graph.empty(), Device("cpu"), how=str(config))  # refuses a wrong name
    graph, peak_bytes = _built(read, home, seconds)
    with timed(seconds, "trusses"):
        edges, place = where_it_fits(graph, home.device, home.limit, edge_table)
    found = count_graph(graph, compute, config=config, per_vertex=per_vertex, client=client)
    return replace(
        found,
        seconds=seconds | found.seconds,
        peak_bytes=max(peak_bytes, place.peak_bytes, found.peak_bytes),
        max_truss=highest_truss(edges),
        _edges=edges,
    )


def _built(
    read: Callable[[Home], Edges], home: Home, seconds: dict[str, float]
) -> tuple[Graph, int]:
    with timed(seconds, "read"):
        edges = read(home)
    with timed(seconds, "build"):
        return building.build(edges, home.device, home.limit)
