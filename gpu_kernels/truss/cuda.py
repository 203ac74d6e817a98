"""Finds trusses and groups on a GPU."""

from dataclasses import dataclass
from typing import Any

import cupy
import numpy as np

from warploom.gpu_kernels.compile import Program
from warploom.gpu_kernels.csr.cuda import list_sources
from warploom.gpu_kernels.launching import accumulate, attribute, blocks_for, filling_grid, read
from warploom.gpu_kernels.transfer import upload
from warploom.gpu_kernels.truss import Levels, Members, configs
from warploom.progress import advance
from warploom.values.arrays import Array, HostArray, to_host
from warploom.values.graph import Graph

SHRINK_SHARE = 0.3  # of the edges, which go before the rest become a smaller graph
FEW_EDGES = 2**16  # these are peeled to the end
_BLOCK, _TRIANGLE_BLOCK, _CONTROL_WORDS = 256, 128, 10  # as in triangles.cu and peel.cu


@dataclass(frozen=True)
class _Rows:
    offsets: Array
    neighbors: Array
    sources: Array

    @property
    def vertices(self) -> int:
        return len(self.offsets) - 1

    @property
    def edges(self) -> int:
        return len(self.neighbors)

    def in_edges(self, filters: Array | None = None) -> tuple[Array, Array]:
        """The offsets of each vertex's in-edges, and those. Fills `filters`, if given."""
        in_offsets, turns = cupy.zeros(self.vertices + 1, np.int32), _integers(self.edges)
        arguments = (self.neighbors, self.edges, in_offsets[1:], turns)
        _for_each(self.edges, configs.INDEXING, "count_in_edges", *arguments)
        in_edges = _integers(self.edges, 2)
        rows = (self.offsets, self.neighbors, self.sources, accumulate(in_offsets), turns)
        _for_each(
            self.edges, configs.INDEXING, "list_in_edges", *rows, self.edges, in_edges, filters
        )
        return in_offsets, in_edges


class CudaDecomposer:
    """The CUDA twin."""

    def __init__(self, graph: Graph) -> None:
        offsets, neighbors = upload(graph.offsets, np.int32), upload(graph.neighbors, np.int32)
        self._rows = _Rows(offsets, neighbors, list_sources(offsets, graph.edges))
        self._ids = graph.ids
        self._highest = 2
        self._links: Array = None
        self._labels: Array = None  # each edge's group, and each label's final number
        self._numbers: Array = None

    def supports(self) -> Array:
        supports = cupy.zeros(self._rows.edges, np.int32)
        self._each_triangle("count_supports", supports)
        return supports

    def peel(self, supports: Array) -> Array:
        rows, numbers = self._rows, None
        states, trusses = _integers(rows.edges, 2), _integers(rows.edges)
        _for_each(
            rows.edges, configs.INDEXING, "start_states", supports, rows.edges, states, trusses
        )
        level, round_ = 1, 0
        while True:
            rows, states, numbers = _shrink(rows, states, numbers, round_)
            if not rows.edges:
                return trusses
            level, round_, gone = _peel_some(rows, states, numbers, level, trusses)
            self._highest = level + 2
            advance("Peeling edges", len(trusses) - rows.edges + gone, len(trusses))
            if gone == rows.edges:
                return trusses

    def link(self, trusses: Array, least: int) -> Levels:
        edges = self._rows.edges
        self._links = links = cupy.empty(edges, np.uint64)
        _for_each(edges, configs.TRIANGLES, "start_links", trusses, edges, links)
        if least <= self._highest:
            self._each_triangle("link_edges", least - 2, links)
        tallies = cupy.zeros((self._highest - 1, 2), np.int32)
        configs.MEMBERS.launch(
            "tally_levels", filling_grid(edges, _BLOCK), _BLOCK, links, edges, tallies
        )
        return Levels.of(tallies.get(), least)

    def members(self, truss: int, levels: Levels) -> Members:
        by_place = None if self._ids is None else upload(self._ids).argsort()
        # A member has at least truss - 1 edges in its group, so the set is at most 2/3 full.
        slots = 3 * int(levels.edges[truss - 2]) // (truss - 1) + 1
        found, degrees = _all_ones(slots), cupy.zeros(slots, np.int32)
        sizes, edges = self._gather(truss, int(levels.groups[truss - 2]), by_place, found, degrees)

        count, counters = int(sizes.sum()), cupy.zeros(2, np.int32)
        listed = cupy.empty(count, np.uint64), _integers(count)
        memberships = cupy.zeros(self._rows.vertices, np.int32)
        arguments = (found, degrees, slots, self._numbers, counters, *listed, memberships)
        _for_each(slots, configs.MEMBERS, "list_members", *arguments)
        del found, degrees, arguments
        vertices, degrees, keys = _integers(count), _integers(count), cupy.empty(count, np.uint64)
        given = (*listed, listed[0].argsort(), by_place, memberships, count)
        made = (vertices, degrees, keys, counters[1:])
        _for_each(count, configs.MEMBERS, "arrange_members", *given, *made)
        del listed, given
        bridges = keys.argsort()[: read(counters, 1)]  # CuPy's sort is stable
        return Members(sizes, edges, vertices, degrees, to_host(bridges))

    def _gather(
        self, truss: int, groups: int, by_place: Array | None, found: Array, degrees: Array
    ) -> tuple[HostArray, HostArray]:
        """Fill the set of members, and number the groups. Gives their vertices and edges."""
        rows, program, level = self._rows, configs.MEMBERS, truss - 2
        self._labels = labels = _integers(rows.edges)
        counter, keys = cupy.zeros(1, np.int32), _all_ones(2, groups)
        _for_each(
            rows.edges, program, "label_eldest", self._links, rows.edges, level, counter, labels
        )
        places = None if by_place is None else by_place.argsort()
        graph = (self._links, rows.sources, rows.neighbors, places, rows.edges, level, labels)
        made = (keys[0], keys[1], found, degrees, len(found))
        _for_each(rows.edges, program, "gather_members", *graph, *made)
        order = cupy.lexsort(keys)
        self._numbers = order.argsort()
        both = (~keys[1].get()[order.get()]).view(np.int64)
        return both >> 32, both & 0xFFFFFFFF

    def groups_of(self, pairs: HostArray) -> HostArray:
        rows, groups = self._rows, _integers(len(pairs))
        graph = (rows.offsets, rows.neighbors, self._labels, self._numbers)
        asked = cupy.asarray(np.ascontiguousarray(pairs, np.int32))
        _for_each(len(pairs), configs.MEMBERS, "find_groups", *graph, asked, len(pairs), groups)
        return to_host(groups)

    def _each_triangle(self, kernel: str, *arguments: Any) -> None:
        rows = self._rows
        graph = (rows.offsets, rows.neighbors, rows.in_edges()[1], rows.edges)
        grid = blocks_for(rows.edges, _TRIANGLE_BLOCK)
        configs.TRIANGLES.launch(kernel, grid, _TRIANGLE_BLOCK, *graph, *arguments)


def _shrink(
    rows: _Rows, states: Array, numbers: Array | None, round_: int
) -> tuple[_Rows, Array, Array]:
    """The edges that did not go before a round, their states, and their numbers in the graph."""
    program, before = configs.INDEXING, cupy.zeros(rows.edges + 1, np.int32)
    _for_each(rows.edges, program, "mark_left", states, rows.edges, round_, before[1:])
    edges = read(accumulate(before), -1)
    left = _Rows(_integers(rows.vertices + 1), _integers(edges), _integers(edges))
    kept = _integers(edges, 2), _integers(edges)
    old = (before, rows.neighbors, rows.sources, states, numbers, rows.edges)
    _for_each(rows.edges, program, "move_left", *old, left.neighbors, left.sources, *kept)
    _for_each(
        rows.vertices + 1,
        program,
        "move_offsets",
        before,
        rows.offsets,
        rows.vertices,
        left.offsets,
    )
    return left, *kept


def _peel_some(rows: _Rows, states: Array, numbers: Array, level: int, trusses: Array) -> list[int]:
    """Peel until it pays to shrink the graph. Gives the level, the round, and the edges gone."""
    filters = cupy.zeros(rows.edges + rows.vertices, np.uint32)
    graph = (rows.offsets, rows.neighbors, rows.sources, *rows.in_edges(filters), filters)
    enough = rows.edges if rows.edges <= FEW_EDGES else int(rows.edges * SHRINK_SHARE) + 1
    most_batch = max(1, min(32, 2**30 // rows.vertices))  # so that its neighbours can be numbered
    control = cupy.zeros(_CONTROL_WORDS, np.int32)
    work = (states, numbers, rows.edges, level, enough, most_batch, _integers(rows.edges), control)
    _launch_together(configs.PEELING, "peel", rows.edges, *graph, *work, trusses)
    return list(control.get()[:3].tolist())


def _launch_together(program: Program, name: str, most_warps: int, *arguments: Any) -> None:
    """A cooperative launch: CUDA starts all blocks at once, so they may wait for each other."""
    function, block = program.kernel(name).kernel, program.number("BLOCK_SIZE")
    fit = cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(function.ptr, block, 0)
    grid = min(fit * attribute("MultiProcessorCount"), blocks_for(32 * most_warps, block))
    function((grid,), (block,), arguments, enable_cooperative_groups=True)


def _for_each(items: int, program: Program, kernel: str, *arguments: Any) -> None:
    program.launch(kernel, blocks_for(items, _BLOCK), _BLOCK, *arguments)


def _integers(*shape: int) -> Array:
    return cupy.empty(shape, np.int32)


def _all_ones(*shape: int) -> Array:
    array = cupy.empty(shape, np.uint64)
    array.data.memset_async(0xFF, array.nbytes)
    return array
