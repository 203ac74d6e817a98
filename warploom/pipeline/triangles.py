"""Builds a graph from edges and counts its triangles, on whichever devices were asked for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from warploom.autotune.selection import choose_triangle_config
from warploom.cluster.teams import home_device, open_team
from warploom.gpu_kernels.devices import free_bytes
from warploom.gpu_kernels.scratch import resident_bytes
from warploom.graphs import building, counting
from warploom.graphs.count_on_device import Chooser, CountOptions, Tally, given_config
from warploom.graphs.home import Home
from warploom.graphs.vertex_figures import GraphFigures
from warploom.params.compute import ComputeParams
from warploom.progress import timed
from warploom.values.arrays import Array, on_gpu
from warploom.values.execution import Device, KernelConfig
from warploom.values.graph import Edges, Graph
from warploom.values.triangles import TriangleCount

if TYPE_CHECKING:
    from distributed import Client

REVISION = 4  # of the graph and the counts; raise it when stored ones may no longer be reused
_MOST_KEPT = 0.25  # of the free memory


def count_edges(
    read: Callable[[Home], Edges],
    compute: ComputeParams,
    config: str = "auto",
    per_vertex: bool = False,
    client: Client | None = None,
) -> TriangleCount:
    """Read, build and count. The edges are read here, so that they can go once they are used."""
    home = Home(compute, client)
    _chooser(config)  # a missing GPU, or a wrong name, is better refused before a long read
    seconds: dict[str, float] = {}
    with timed(seconds, "read"):
        edges = read(home)
    with timed(seconds, "build"):
        graph, peak_bytes = building.build(edges, home.device, compute.memory_limit)
    del edges
    found = count_graph(graph, compute, config=config, per_vertex=per_vertex, client=client)
    peak_bytes = max(peak_bytes, found.peak_bytes)
    return replace(found, seconds=seconds | found.seconds, peak_bytes=peak_bytes)


def build_graph(edges: Edges, compute: ComputeParams) -> Graph:
    """Drop loops and repeats, and orient. The graph stays on the device that built it."""
    return building.build(edges, home_device(compute), compute.memory_limit)[0]


def count_graph(
    graph: Graph,
    compute: ComputeParams,
    *,
    config: KernelConfig | str | None = None,
    per_vertex: bool = False,
    client: Client | None = None,
) -> TriangleCount:
    """Count a graph that was built before. If it is on the device, it counts against the limit."""
    at_home = on_gpu(graph.offsets) == (home_device(compute, client).kind == "cuda")
    held = _resident(graph) if at_home else 0
    job = CountOptions(_chooser(config or "auto"), per_vertex, compute.memory_limit, held)
    return _result(graph, job, compute, client)


def leaves_room(graph: Graph, compute: ComputeParams) -> bool:
    """Whether the graph may stay where it is while other work is done."""
    if compute.memory_limit:
        return False
    where = home_device(compute) if on_gpu(graph.offsets) else Device("cpu")
    return _resident(graph) <= free_bytes(where) * _MOST_KEPT


def _resident(graph: Graph) -> int:
    return resident_bytes(graph.offsets, graph.neighbors, graph.ids)


def _chooser(config: KernelConfig | str) -> Chooser:
    if isinstance(config, KernelConfig):
        return partial(given_config, config)
    choose = partial(choose_triangle_config, how=str(config))
    choose(Graph.empty(), Device("cpu"))  # a wrong name is better refused before a long read
    return choose


def _tally(graph: Graph, job: CountOptions, compute: ComputeParams, client: Client | None) -> Tally:
    with open_team(compute, client, small=counting.is_small(graph)) as team:
        return counting.count(graph, team, job)


def _result(
    graph: Graph, job: CountOptions, compute: ComputeParams, client: Client | None
) -> TriangleCount:
    tally = _tally(graph, job, compute, client)

    def at_vertex() -> Array:
        if job.per_vertex:
            return tally.at_vertex
        return _tally(graph, replace(job, per_vertex=True), compute, client).at_vertex

    return TriangleCount(
        triangles=tally.triangles,
        edges=graph.edges,
        self_loops=graph.self_loops,
        repeats=graph.repeats,
        device=tally.device.kind,
        device_name=tally.device.name,
        device_reason=tally.device.reason,
        config=tally.config.summary(),
        blocks=tally.blocks,
        peak_bytes=tally.peak_bytes,
        seconds=tally.seconds,
        per_vertex=job.per_vertex,
        _figures=GraphFigures(graph, tally.triangles, at_vertex),
    )
