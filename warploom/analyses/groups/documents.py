"""Tells which documents are each group's, and samples them.

A hub may have a million documents and be in thousands of groups, so the two are never multiplied.
"""

from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.gpu_kernels.devices import using
from warploom.graphs.documents import vertices_of
from warploom.graphs.vertex_figures import home_of
from warploom.values.arrays import HostArray, to_host
from warploom.values.arrow import from_numpy, to_numpy
from warploom.values.graph import Graph
from warploom.values.groups import Groups
from warploom.values.ids import match_ids

LOW_HALF = 0xFFFFFFFF  # of a key that holds two numbers
_TRIED_AT_ONCE = 2**17


class Lists(NamedTuple):
    """Pairs of an owner and an item, by owner."""

    owners: HostArray
    items: HostArray

    @classmethod
    def of_runs(cls, starts: HostArray, sizes: HostArray) -> "Lists":
        """The positions in each run, with the run's number."""
        owners = np.arange(len(sizes)).repeat(sizes)
        return cls(owners, np.arange(len(owners)) + (starts - np.cumsum(sizes) + sizes)[owners])


class _Held(NamedTuple):
    """Runs of `documents`, by the groups that they belong to."""

    groups: HostArray
    starts: HostArray
    sizes: HostArray
    documents: HostArray


def sample_documents(
    groups: Groups, graph: Graph, ids: pa.Table, most: int, limit: int | None
) -> tuple[HostArray, Lists]:
    """How many documents each group has, and up to `most` of them, evenly spread."""
    none = np.zeros(0, np.int64)
    held = _held(groups, graph, ids, limit) if groups.groups else _Held(none, none, none, none)
    before = np.concatenate([[0], np.cumsum(held.sizes)])
    firsts = before[held.groups.searchsorted(np.arange(groups.groups + 1, dtype=np.int32))]
    counts = np.diff(firsts)
    read = np.minimum(counts, most)
    owners, turns = Lists.of_runs(np.zeros_like(read), read)
    positions = firsts[owners] + turns * counts[owners] // read[owners]
    runs = before.searchsorted(positions, "right") - 1
    return counts, Lists(owners, held.documents[held.starts[runs] + positions - before[runs]])


def groups_naming(ids: pa.Table, members: pa.Table, rows: HostArray) -> pa.Array:
    """The groups of some documents, whose vertices `ids` lists under `together`."""
    lists, known = ids["together"].take(from_numpy(rows)).combine_chunks(), members["id"]
    owners = found = np.zeros(0, np.int64)
    if len(known):
        named = Lists(to_numpy(pc.list_parent_indices(lists)), match_ids(lists.flatten(), known))
        of_group = to_numpy(members["group"].combine_chunks())
        held = _of_cells(of_group, match_ids(known, known), named, len(known))
        order = held.documents.argsort(kind="stable")
        owners, found = held.documents[order], held.groups[order]
    offsets = owners.searchsorted(np.arange(len(rows) + 1))
    return pa.LargeListArray.from_arrays(from_numpy(offsets), from_numpy(found))


def _held(groups: Groups, graph: Graph, ids: pa.Table, limit: int | None) -> _Held:
    together = "together" in ids.column_names
    if together:
        names = pc.list_flatten(ids["together"])
    else:
        names = ids["vertex" if "vertex" in ids.column_names else "id"]
    sides = [groups.member_rows["id"], names]
    if sides[0].type != sides[1].type:
        sides = [side.cast(pa.large_string()) for side in sides]
    both = pa.chunked_array([chunk for side in sides for chunk in side.chunks], sides[0].type)
    with using(home_of(graph)):  # in one search, since much of its cost is in the graph's names
        members, named = np.split(to_host(vertices_of(graph, both, limit)), [len(sides[0])])
    of_group = to_numpy(groups.member_rows["group"].combine_chunks())
    if not together:
        return _of_members(of_group, members, named, graph.size)
    rows = to_numpy(pc.list_parent_indices(ids["together"]).combine_chunks())
    return _of_cells(of_group, members, Lists(rows, named), graph.size)


def _of_members(groups: HostArray, members: HostArray, owners: HostArray, vertices: int) -> _Held:
    """A group has all the documents of its members. `owners` has each one's vertex, or -1."""
    documents = np.full(vertices + 1, -1, np.int32)
    documents[owners] = np.arange(len(owners), dtype=np.int32)
    found = documents[:-1] >= 0
    if np.count_nonzero(found) == np.count_nonzero(owners >= 0):  # one each, which needs no sort
        return _Held(groups, members, found[members], documents)
    counts = np.bincount(owners + 1, minlength=vertices + 1)
    return _Held(
        groups, counts.cumsum()[members], counts[members + 1], owners.argsort(kind="stable")
    )


def _of_cells(groups: HostArray, members: HostArray, named: Lists, vertices: int) -> _Held:
    """A row belongs to the groups that have all the members that it names, if it names two."""
    memberships = np.sort(members.astype(np.int64) << 32 | groups)
    counts = np.bincount(members, minlength=vertices + 1)  # the last is for -1, which has none

    def has(group: HostArray, vertex: HostArray) -> HostArray:
        keys = vertex << 32 | group
        return np.asarray(memberships.take(memberships.searchsorted(keys), mode="clip") == keys)

    keys = np.unique((named.owners.astype(np.int64) << 32 | named.items)[counts[named.items] > 0])
    listed = keys[np.lexsort((counts[keys & LOW_HALF], keys >> 32))] & LOW_HALF
    rows, starts, sizes = np.unique(keys >> 32, return_index=True, return_counts=True)
    rows, starts, sizes = (column[sizes > 1] for column in (rows, starts, sizes))

    # Only the groups that a row's two least shared members have in common need be tried.
    pairs, pair_of = np.unique(listed[starts] << 32 | listed[starts + 1], return_inverse=True)
    firsts, lengths = (counts.cumsum() - counts)[pairs >> 32], counts[pairs >> 32]
    shared, common = np.zeros(len(pairs), np.int64), [pairs[:0]]
    cuts = lengths.cumsum().searchsorted(np.arange(0, lengths.sum(), _TRIED_AT_ONCE)).tolist()
    for piece in starmap(slice, pairwise([*cuts, len(pairs)])):
        tried = Lists.of_runs(firsts[piece], lengths[piece])
        own = memberships[tried.items] & LOW_HALF
        kept = has(own, pairs[piece][tried.owners] & LOW_HALF)
        shared[piece] = np.bincount(tried.owners[kept], minlength=piece.stop - piece.start)
        common.append(own[kept])
    at, tried_groups = Lists.of_runs((shared.cumsum() - shared)[pair_of], shared[pair_of])
    candidates = np.concatenate(common)[tried_groups]

    checks = Lists.of_runs(starts[at], sizes[at])
    failed = checks.owners[~has(candidates[checks.owners], listed[checks.items])]
    keys = np.sort(np.delete(candidates << 32 | rows[at], failed))
    return _Held(keys >> 32, np.arange(len(keys)), np.ones_like(keys), keys & LOW_HALF)
