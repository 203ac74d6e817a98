"""`warploom.count_triangles`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from warploom.api.keywords import takes
from warploom.cluster.teams import split_workers
from warploom.params.compute import ComputeParams
from warploom.params.following import Following
from warploom.params.inputs import EdgeInput
from warploom.params.timing import Timing
from warploom.pipeline.changing import live_edges
from warploom.pipeline.groups import count_per_edge
from warploom.pipeline.triangles import count_edges
from warploom.values.triangles import TriangleCount

if TYPE_CHECKING:
    from distributed import Client


@takes(EdgeInput, Following, Timing, ComputeParams)
def count_triangles(
    edges: Any,
    *,
    per_vertex: bool = False,
    per_edge: bool = False,
    device: str | Sequence[int] = "auto",
    memory_limit: int | str | None = None,
    workers: int | Client | None = None,
    scheduler: str | None = None,
    config: str = "auto",
    **options: Any,
) -> TriangleCount:
    """Count the triangles of a graph exactly. Direction, self-loops and repeats are ignored.

    Args:
        edges: One or more paths; a `(src, dst)` pair of NumPy, CuPy or torch arrays; a list of
            pairs; a pandas, Polars or Arrow frame; a SciPy matrix; or a NetworkX graph.
        per_vertex: Count at each vertex in the same pass, for `table()` and `average_clustering`.
        per_edge: Find each edge's triangles and truss too, for `table("edges")`.
        device: "auto", "cpu", "cuda", or a list of GPU numbers.
        memory_limit: Most working memory per device or worker, in bytes or as "4GiB".
        workers: A number of local Dask workers to start, or a Dask `Client`.
        scheduler: The address of a Dask scheduler to run on.
        config: Who chooses the GPU kernel: "auto", "gcn", "rule", or a config's name.
        **options: Options for files and frames, such as `separator`, `source_column` or `window`.

    Raises:
        InputError: The edges or an option are wrong.
    """
    number, client = split_workers(workers)
    reading = {key: options[key] for key in options if key not in ComputeParams.model_fields}
    options |= {"device": device, "memory_limit": memory_limit}
    compute = ComputeParams.among(options | {"workers": number, "scheduler": scheduler})
    count = count_per_edge if per_edge else count_edges
    return count(partial(live_edges, edges, reading), compute, config, bool(per_vertex), client)
