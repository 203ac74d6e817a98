"""Counts triangles, in one call for users and in two steps for the flow."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from warploom.api.keywords import takes
from warploom.autotune.selection import choose_triangle_config
from warploom.cluster.teams import home_device, open_team, split_workers
from warploom.gpu_kernels.scratch import resident_bytes
from warploom.graphs import building, counting
from warploom.graphs.count_on_device import Chooser, CountOptions, Tally, given_config
from warploom.graphs.vertex_figures import GraphFigures
from warploom.params.compute import ComputeParams
from warploom.params.inputs import EdgeInput
from warploom.progress import timed
from warploom.readers.objects.edges import as_edges
from warploom.values.arrays import Array, on_gpu
from warploom.values.execution import Device, KernelConfig
from warploom.values.graph import Edges, Graph
from warploom.values.triangles import TriangleCount

if TYPE_CHECKING:
    from distributed import Client

REVISION = 1  # of the graph and the counts; raise it when stored ones may no longer be reused


@takes(EdgeInput)
def count_triangles(
    edges: Any,
    *,
    per_vertex: bool = False,
    device: str | Sequence[int] = "auto",
    memory_limit: int | str | None = None,
    workers: int | Client | None = None,
    scheduler: str | None = None,
    config: str = "auto",
    **reading: Any,
) -> TriangleCount:
    """Count the triangles of a graph exactly. Direction, self-loops and repeats are ignored.

    Args:
        edges: One or more paths; a `(src, dst)` pair of NumPy, CuPy or torch arrays; a list of
            pairs; a pandas, Polars or Arrow frame; a SciPy matrix; or a NetworkX graph.
        per_vertex: Count at each vertex in the same pass, for `table()` and `average_clustering`.
        device: "auto", "cpu", "cuda", or a list of GPU numbers.
        memory_limit: Most working memory per device or worker, in bytes or as "4GiB".
        workers: A number of local Dask workers to start, or a Dask `Client`.
        scheduler: The address of a Dask scheduler to run on.
        config: Who chooses the GPU kernel: "auto", "gcn", "rule", or a config's name.
        **reading: Options for files and frames, such as `separator` or `source_column`.

    Raises:
        InputError: The edges or an option are wrong.
    """
    number, client = split_workers(workers)
    compute = ComputeParams.checked(
        {"device": device, "memory_limit": memory_limit, "workers": number, "scheduler": scheduler}
    )
    return count_edges(partial(as_edges, edges, reading), compute, config, bool(per_vertex), client)


def count_edges(
    read: Callable[[], Edges],
    compute: ComputeParams,
    config: str = "auto",
    per_vertex: bool = False,
    client: Client | None = None,
) -> TriangleCount:
    """Read, build and count. The edges are read here, so that they can go once they are used."""
    home, choose = home_device(compute, client), _chooser(config)
    seconds: dict[str, float] = {}
    with timed(seconds, "read"):
        edges = read()
    with timed(seconds, "build"):
        graph, peak_bytes = building.build(edges, home, compute.memory_limit)
    del edges
    at_home = on_gpu(graph.offsets) == (home.kind == "cuda")
    held = resident_bytes(graph.offsets, graph.neighbors, graph.ids) if at_home else 0
    job = CountOptions(choose, per_vertex, compute.memory_limit, held)
    return _result(graph, job, compute, client, seconds, peak_bytes)


def build_graph(edges: Edges, compute: ComputeParams) -> Graph:
    """Drop loops and repeats, and orient. The graph stays on the device that built it."""
    return building.build(edges, home_device(compute), compute.memory_limit)[0]


def count_graph(
    graph: Graph,
    compute: ComputeParams,
    *,
    config: KernelConfig | str | None = None,
    per_vertex: bool = False,
) -> TriangleCount:
    """Count a graph that was built before."""
    job = CountOptions(_chooser(config or "auto"), per_vertex, compute.memory_limit)
    return _result(graph, job, compute, None, {}, 0)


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
    graph: Graph,
    job: CountOptions,
    compute: ComputeParams,
    client: Client | None,
    seconds: dict[str, float],
    peak_bytes: int,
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
        **tally.device.summary(),
        config=tally.config.summary(),
        blocks=tally.blocks,
        peak_bytes=max(peak_bytes, tally.peak_bytes),
        seconds=seconds | tally.seconds,
        per_vertex=job.per_vertex,
        _figures=GraphFigures(graph, tally.triangles, at_vertex),
    )
