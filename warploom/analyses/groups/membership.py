"""Finds a graph's groups, and puts them in tables under the user's own ids."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from warploom.gpu_kernels.truss import Decomposer, Levels, Members, open_decomposer
from warploom.graphs.trusses import where_it_fits
from warploom.graphs.vertex_figures import user_ids
from warploom.progress import timed
from warploom.values.arrays import HostArray, to_host
from warploom.values.arrow import from_numpy
from warploom.values.execution import Device
from warploom.values.graph import Graph
from warploom.values.groups import Groups

CORES, CORE_VERTICES = 100, 24  # the groups that can be drawn, and how much of each
_NONE = np.int32(-1)


def find_groups(graph: Graph, truss: int | None, home: Device, limit: int | None) -> Groups:
    """The groups of `truss`, or else of the lowest truss among those that have the most."""
    found, place = where_it_fits(graph, home, limit, partial(_find, truss))
    return replace(found, peak_bytes=place.peak_bytes)


def _find(given: int | None, graph: Graph, device: Device) -> Groups:
    seconds: dict[str, float] = {}
    none = np.zeros(0, np.int64)
    levels, decomposer = Levels(none, none), None
    if graph.edges:
        with timed(seconds, "trusses"):
            decomposer = open_decomposer(graph, device)
            trusses = decomposer.peel(decomposer.supports())
        with timed(seconds, "join"):
            levels = decomposer.link(trusses, given or 3)
        del trusses
    highest = len(levels.edges) + 1 if graph.edges else 0
    truss = given or (3 + int(levels.groups[1:].argmax()) if highest > 2 else 3)

    with timed(seconds, "members"):
        if decomposer and truss <= highest:
            members = decomposer.members(truss, levels)
        else:
            members = Members(none, none, graph.neighbors[:0], graph.neighbors[:0], none)
        sizes, numbers = members.sizes, np.arange(len(members.sizes), dtype=np.int32)
        vertices = to_host(members.vertices)
        ids = user_ids(graph, members.vertices)
        firsts = np.flatnonzero(np.diff(vertices[members.bridges], prepend=_NONE, append=_NONE))
        cores = _cores(decomposer, members, vertices, ids)
    del decomposer, vertices
    listed = np.array([k for k in range(3, highest + 1) if given in (None, k)], np.int32)
    return Groups(
        truss=truss,
        given=given is not None,
        max_truss=highest,
        group_rows=_table(
            group=numbers,
            truss=np.full(len(numbers), min(truss, highest), np.int32),
            vertices=sizes,
            edges=members.edges,
            density=2 * members.edges / (sizes * (sizes - 1)),
        ),
        member_rows=_table(group=numbers.repeat(sizes)).append_column("id", ids),
        truss_rows=_table(
            truss=listed, edges=levels.edges[listed - 2], groups=levels.groups[listed - 2]
        ),
        bridge_members=members.bridges.astype(np.int32),
        bridge_offsets=firsts.astype(np.int32) if len(firsts) else np.zeros(1, np.int32),
        cores=cores,
        **device.summary(),
        peak_bytes=0,
        seconds=seconds,
    )


def _cores(
    decomposer: Decomposer | None, members: Members, vertices: HostArray, ids: pa.Array
) -> pa.Table:
    """The best linked members of the largest groups, and each group's edges among them."""
    sizes = members.sizes[:CORES]
    degrees = to_host(members.degrees[: int(sizes.sum())])
    rows, pairs = [], []
    for size, end in zip(sizes.tolist(), sizes.cumsum().tolist(), strict=True):
        keys = np.arange(end - size, end) - (degrees[end - size : end].astype(np.int64) << 32)
        kept = min(size, CORE_VERTICES)
        rows.append(np.sort(np.partition(keys, kept - 1)[:kept]) & 0xFFFFFFFF)
        pairs.append(np.argwhere(~np.tri(kept, dtype=bool)))
    if decomposer and rows:
        ends = [vertices[own[among]] for own, among in zip(rows, pairs, strict=True)]
        cuts = np.cumsum([len(among) for among in pairs[:-1]], dtype=np.int64)
        found = np.split(decomposer.groups_of(np.concatenate(ends)), cuts)
        pairs = [among[found[group] == group].ravel() for group, among in enumerate(pairs)]
    (offsets, members_kept), (edge_offsets, edges) = _joined(rows), _joined(pairs)
    bridging = np.zeros(len(vertices), bool)
    bridging[members.bridges] = True
    columns = [
        pa.ListArray.from_arrays(offsets, ids.take(from_numpy(members_kept))),
        pa.ListArray.from_arrays(offsets, from_numpy(degrees[members_kept])),
        pa.ListArray.from_arrays(edge_offsets, from_numpy(edges)),
        pa.ListArray.from_arrays(offsets, from_numpy(bridging[members_kept])),
    ]
    return pa.Table.from_arrays(columns, ["ids", "degrees", "edges", "bridges"])


def _joined(lists: list[HostArray]) -> tuple[pa.Array, HostArray]:
    offsets = np.cumsum([0, *map(len, lists)], dtype=np.int32)
    return from_numpy(offsets), np.concatenate([offsets[:0], *lists], dtype=np.int32)


def _table(**columns: HostArray) -> pa.Table:
    return pa.Table.from_arrays(list(map(from_numpy, columns.values())), list(columns))
