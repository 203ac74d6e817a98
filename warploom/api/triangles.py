"""`warploom.count_triangles`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from warploom.api.keywords import takes
from warploom.cluster.teams import split_workers
from warploom.params.compute import ComputeParams
from warploom.params.inputs import EdgeInput
from warploom.pipeline.triangles import count_edges
from warploom.readers.objects.edges import as_edges
from warploom.values.triangles import TriangleCount

if TYPE_CHECKING:
    from distributed import Client


@takes(EdgeInput, ComputeParams)
def count_triangles(
    edges: Any,
    *,
    per_vertex: bool = False,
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
        device: "auto", "cpu", "cuda", or a list of GPU numbers.
        memory_limit: Most working memory per device or worker, in bytes or as "4GiB".
        workers: A number of local Dask workers to start, or a Dask `Client`.
        scheduler: The address of a Dask scheduler to run on.
        config: Who chooses the GPU kernel: "auto", "gcn", "rule", or a config's name.
        **options: Options for files and frames, such as `separator` or `source_column`.

    Raises:
        InputError: The edges or an option are wrong.
    """
    number, client = split_workers(workers)
    reading = {key: value for key, value in options.items() if key in EdgeInput.model_fields}
    options |= {"device": device, "memory_limit": memory_limit}
    compute = ComputeParams.among(options | {"workers": number, "scheduler": scheduler})
    return count_edges(partial(as_edges, edges, reading), compute, config, bool(per_vertex), client)
