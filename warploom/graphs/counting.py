"""Counts a graph's triangles on a team: whole if it fits each device, else block by block."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from warploom.cluster.scheduling import IN_HAND, hand_out
from warploom.cluster.workers import Team, Worker, WorkerLostError
from warploom.errors import DeviceError
from warploom.gpu_kernels import devices
from warploom.gpu_kernels.scratch import TooLittleMemoryError
from warploom.graphs.count_on_device import (
    CountOptions,
    Tally,
    count_for_host,
    count_piece,
    given_config,
)
from warploom.graphs.footprints import Footprint, budget_for, counting_footprint, set_aside
from warploom.progress import advance, timed
from warploom.values.arrays import Array, HostArray, on_gpu
from warploom.values.execution import Device
from warploom.values.graph import Graph

Answer = TypeVar("Answer")

_WHOLE_SHARE = 0.75  # of the budget; the rest is for the vertices' ids and figures
_LEAST_ROOM = 2**20  # smaller blocks would be too many to finish
_MOST_BLOCK_EDGES = 2**30 - 2**27  # with its offsets, such a block fills 4 GiB of host memory

log = logging.getLogger(__name__)


def is_small(graph: Graph) -> bool:
    """Whether a second GPU would spend longer on its copy of the graph than it saves."""
    return graph.edges < 2**24


def count(graph: Graph, team: Team, options: CountOptions) -> Tally:
    """Count on every worker of the team, and in smaller pieces if a device runs out of memory."""
    footprint = _ask(team, partial(_footprint_on, options))
    need = footprint.of(graph.edges, graph.size)
    budget = _ask(team, partial(_budget_on, need, options))
    while True:
        try:
            if need <= _WHOLE_SHARE * budget or not graph.edges:
                return _count_shares(graph, team, options)
            return _count_blocks(graph.to_host(), team, options, footprint, budget)
        except MemoryError:
            free = _ask(team, lambda workers: min(worker.free_bytes() for worker in workers))
            budget = options.held + min(budget - options.held, need, free) / 2
        if budget - options.held < _LEAST_ROOM:
            raise DeviceError(
                f"The device ran out of memory, with {free / 2**20:,.0f} MiB free.",
                hint="Stop other work on it, or choose another with --device.",
            )
        log.warning("The device ran out of memory; trying again within %.0f MiB.", budget / 2**20)


def _ask(team: Team, question: Callable[[Sequence[Worker]], Answer]) -> Answer:
    """Ask the workers, and again if one of them dies. With none left, the team raises."""
    while True:
        with suppress(WorkerLostError):
            return question(team.workers())


def _footprint_on(options: CountOptions, workers: Sequence[Worker]) -> Footprint:
    first, ask = workers[0], partial(counting_footprint, options.per_vertex)
    return ask(first.device) if first.device.kind == "cuda" else first.call(ask)  # needs its cores


def _budget_on(need: int, options: CountOptions, workers: Sequence[Worker]) -> float:
    return min(budget_for(need, options.limit, w.device, w.free_bytes) for w in workers)


def _count_shares(graph: Graph, team: Team, options: CountOptions) -> Tally:
    """Give each worker the whole graph, and a share of the work."""
    workers = team.workers()
    if len(workers) == 1 and not workers[0].remote:
        return workers[0].run(partial(count_piece, graph, options, 0, 1))

    seconds: dict[str, float] = {}
    with timed(seconds, "count"):
        tallies = _count_copies(
            Graph(graph.offsets, graph.neighbors, graph.ranked), team, options, workers
        )
    if any(tally.config != tallies[0].config for tally in tallies):
        # Different GPUs chose different configs, which divide the work differently.
        return _count_shares(
            graph, team, replace(options, choose=partial(given_config, tallies[0].config))
        )
    counts: list[Array] = [tally.at_vertex for tally in tallies]
    at_vertex = sum(counts) if options.per_vertex else None
    return _combined(tallies, at_vertex, seconds)


def _count_copies(
    graph: Graph, team: Team, options: CountOptions, workers: Sequence[Worker]
) -> list[Tally]:
    copies: dict[Worker, Graph] = {}
    if workers[0].remote:
        graph = graph.to_host()
    elif on_gpu(graph.offsets):
        from warploom.gpu_kernels.transfer import broadcast  # CuPy is optional

        gpus = [worker.device.index for worker in workers]
        arrays = zip(
            workers, broadcast(graph.offsets, gpus), broadcast(graph.neighbors, gpus), strict=True
        )
        copies = {worker: Graph(offsets, rows, graph.ranked) for worker, offsets, rows in arrays}

    def do(share: int, worker: Worker) -> Tally:
        own = copies.get(worker, graph)
        return worker.run(partial(count_for_host, own, options, share, len(workers)))

    return [tally for _, tally in hand_out(range(len(workers)), team, do)]


def _count_blocks(
    graph: Graph, team: Team, options: CountOptions, footprint: Footprint, budget: float
) -> Tally:
    """Cut each worker's next block, into pinned memory for a GPU, while it counts the last."""
    from warploom.graphs.blocks import Block, Partition  # Numba is slow to import

    workers = team.workers()
    footprint, held = _in_transit(footprint, graph, options, workers[0])
    least = held + _least_block(graph, footprint)
    if budget < least:
        raise TooLittleMemoryError.of(budget, least, "count this graph")
    host_edges = devices.free_bytes(Device("cpu")) // (16 * IN_HAND * len(workers))
    most = max(least - held, footprint.of(min(_MOST_BLOCK_EDGES, host_edges), 0))

    room = min(budget - held, most)
    pinned = partial(_pinned, int(room // footprint.edge))
    local_gpus = [w for w in workers if w.device.kind == "cuda" and not w.remote]

    seconds: dict[str, float] = {}
    with timed(seconds, "partition"), ThreadPoolExecutor(1) as helper:
        # Pinning takes about as long as partitioning, and the pool then keeps the buffers.
        helper.submit(lambda: len([pinned(w.device, 0) for w in local_gpus * IN_HAND]))
        partition = Partition(graph, footprint, room)
    blocks = partition.blocks
    if not blocks:  # no row has a pair of neighbours in any tile
        tally = _count_shares(Graph.empty(), team, options)
        return _combined([tally], _zeros(graph, options), seconds, held)
    if options.limit:
        _ask(team, lambda alive: [w.call(partial(set_aside, budget - held)) for w in alive])

    def do(block: Block, worker: Worker) -> tuple[Tally, HostArray]:
        if worker in local_gpus:
            piece, sources = partition.cut(block, partial(pinned, worker.device))
        else:
            piece, sources = partition.cut(block)
        return worker.run(partial(count_for_host, piece, options, 0, 1)), sources

    tallies, at_vertex = [], _zeros(graph, options)
    with timed(seconds, "count"):
        for block, (tally, sources) in hand_out(blocks, team, do):
            if at_vertex is not None and tally.at_vertex is not None:
                block.add_to(at_vertex, sources, tally.at_vertex)
            tally.at_vertex = None
            if tally.device.kind == "cpu":
                tally.peak_bytes = footprint.of(block.edges, block.size)
            tallies.append(tally)
            advance("Counting blocks", len(tallies), len(blocks))
    return _combined(tallies, at_vertex, seconds, held)


def _in_transit(
    footprint: Footprint, graph: Graph, options: CountOptions, worker: Worker
) -> tuple[Footprint, int]:
    """A block's footprint with the copies that wait beside it, and what is held throughout."""
    if worker.device.kind == "cuda":
        return footprint, 0 if worker.remote else options.held
    copies = 2 * IN_HAND - 1 if worker.remote else IN_HAND - 1  # a remote one comes pickled
    edge, vertex = 4 * copies, (8 + 8 * options.per_vertex) * IN_HAND
    held = 0 if worker.remote else options.held + (4 + 8 * options.per_vertex) * graph.size
    return Footprint(footprint.edge + edge, footprint.vertex + vertex, footprint.fixed), held


def _least_block(graph: Graph, footprint: Footprint) -> int:
    """A row may stand twice in a block, and may take a quarter of it."""
    longest_row = int(np.diff(graph.offsets).max())
    return footprint.fixed + max(_LEAST_ROOM, 8 * footprint.edge * longest_row)


def _pinned(usual: int, device: Device, length: int) -> HostArray:
    """All blocks ask for one size, so that the pool hands the same few buffers round."""
    from warploom.gpu_kernels.transfer import pinned_empty

    with devices.using(device):
        return pinned_empty(4 * max(usual, length)).view(np.int32)[:length]


def _zeros(graph: Graph, options: CountOptions) -> HostArray | None:
    return np.zeros(graph.size, np.int64) if options.per_vertex else None


def _combined(
    tallies: Sequence[Tally], at_vertex: Array | None, seconds: dict[str, float], held: int = 0
) -> Tally:
    """Add up the pieces' tallies. The config reported is that of the largest piece."""
    largest = max(tallies, key=lambda tally: tally.peak_bytes)
    triangles = sum(tally.triangles for tally in tallies)
    peak = held + largest.peak_bytes
    return Tally(triangles, at_vertex, largest.device, largest.config, peak, seconds, len(tallies))
