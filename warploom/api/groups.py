"""`warploom.find_groups`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from warploom.api.keywords import takes
from warploom.cluster.teams import split_workers
from warploom.params.compute import ComputeParams
from warploom.params.following import Following
from warploom.params.groups import GroupParams
from warploom.params.inputs import EdgeInput
from warploom.params.timing import Timing
from warploom.pipeline.changing import live_edges
from warploom.pipeline.groups import group_edges
from warploom.values.groups import Groups

if TYPE_CHECKING:
    from distributed import Client


@takes(EdgeInput, Following, Timing, ComputeParams)
def find_groups(
    edges: Any,
    truss: int | None = None,
    *,
    device: str | Sequence[int] = "auto",
    memory_limit: int | str | None = None,
    workers: int | Client | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Groups:
    """Find the sets of a k-truss's edges that shared triangles join. A vertex may be in several.

    Args:
        edges: Anything that `count_triangles` takes.
        truss: The k. Each edge of a group is in at least k - 2 of its triangles. Left out, the
            lowest k among those that give the most groups.
        device: "auto", "cpu", "cuda", or a list of GPU numbers, of which the first is used.
        memory_limit: Most working memory, in bytes or as "4GiB".
        workers: As in `count_triangles`; groups are found in this process all the same.
        scheduler: Likewise.
        **options: Options for files and frames, such as `separator` or `together_column`.

    Raises:
        InputError: The edges or an option are wrong, or the graph does not fit the memory.
    """
    number, client = split_workers(workers)
    truss = GroupParams.checked({"truss": truss}).truss
    reading = {key: options[key] for key in options if key not in ComputeParams.model_fields}
    options |= {"device": device, "memory_limit": memory_limit}
    compute = ComputeParams.among(options | {"workers": number, "scheduler": scheduler})
    return group_edges(partial(live_edges, edges, reading), truss, compute, client)
