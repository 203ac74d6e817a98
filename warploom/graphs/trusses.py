"""Finds trusses on a GPU if the graph fits it, else on the host, within the memory limit."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from warploom.errors import InputError
from warploom.gpu_kernels import devices
from warploom.gpu_kernels.memory import PeakMeter
from warploom.gpu_kernels.scratch import TooLittleMemoryError
from warploom.gpu_kernels.truss import MOST_EDGES, open_decomposer
from warploom.graphs.footprints import Footprint, budget_for
from warploom.graphs.vertex_figures import all_ids, vertex_numbers
from warploom.host import cores
from warploom.values.arrays import Array, namespace, to_host
from warploom.values.execution import Device
from warploom.values.graph import Graph

if TYPE_CHECKING:
    import pyarrow as pa

Made = TypeVar("Made")

_GPU = Footprint(64, 80, 2**22)

log = logging.getLogger(__name__)


class TooManyEdgesError(InputError):
    """The graph is past what the truss kernels can number."""


class Place(NamedTuple):
    """Where trusses were found, and the most memory that it took there."""

    device: Device
    peak_bytes: int


def host_footprint() -> Footprint:
    """What the CPU twin holds at its peak, the graph included. Each thread has its own marks."""
    return Footprint(76, 56 + 4 * cores(), 2**20)


def where_it_fits(
    graph: Graph, home: Device, limit: int | None, work: Callable[[Graph, Device], Made]
) -> tuple[Made, Place]:
    """Give `work` the graph on `home`, or on the host if that GPU has too little memory."""
    if graph.edges > MOST_EDGES:
        raise TooManyEdgesError(
            f"The graph has {graph.edges:,} edges, and trusses can be found for {MOST_EDGES:,}.",
            hint="Give a part of it.",
        )
    need = least = host_footprint().of(graph.edges, graph.size)
    host = home
    if home.kind == "cuda":
        from warploom.gpu_kernels.transfer import upload  # CuPy is optional

        on_gpu = _GPU.of(graph.edges, graph.size)
        if on_gpu <= budget_for(on_gpu, limit, home, partial(devices.free_bytes, home)):
            with suppress(MemoryError), devices.using(home):  # others may take the memory
                there = graph.moved(upload)
                with PeakMeter(home) as meter:
                    made = work(there, home)
                held = there.offsets.nbytes + there.neighbors.nbytes
                return made, Place(home, held + meter.peak_bytes)
        elif limit is not None and limit < on_gpu <= devices.free_bytes(home):
            least = min(need, on_gpu)
        host = replace(devices.choose_devices("cpu")[0], reason="the graph does not fit the GPU")
    budget = budget_for(need, limit, host, partial(devices.free_bytes, host))
    if need > budget:
        raise TooLittleMemoryError.of(budget, least, "find this graph's trusses")
    if host is not home:
        log.info("The GPU has too little memory for this graph's trusses, so the host finds them.")
    return work(graph.to_host(), host), Place(host, need)


def supports_and_trusses(graph: Graph, device: Device) -> tuple[Array, Array]:
    """Each edge's triangles and truss, in the order of `graph.neighbors`."""
    if not graph.edges:
        return graph.neighbors, graph.neighbors
    decomposer = open_decomposer(graph, device)
    supports = decomposer.supports()
    return supports, decomposer.peel(supports)


def edge_table(graph: Graph, device: Device) -> pa.Table:
    """A row per edge. Ends, and rows by their ends, are in the order of the table of vertices."""
    import pyarrow as pa

    from warploom.values.arrow import from_numpy

    xp, figures = namespace(graph.offsets), supports_and_trusses(graph, device)
    numbers = vertex_numbers(graph)
    places = xp.zeros(graph.size, np.int64)
    places[numbers] = xp.arange(len(numbers))
    ends = places[graph.offsets.searchsorted(xp.arange(graph.edges), "right") - 1]
    others = places[graph.neighbors]
    keys = xp.minimum(ends, others) << 32
    keys |= xp.maximum(ends, others, out=ends)
    del ends, others
    order = keys.argsort()
    halves = to_host(keys[order]).view(np.int32)
    del keys
    ids = all_ids(graph, numbers)
    columns = [ids.take(from_numpy(halves[first::2])) for first in (1, 0)]
    columns += [from_numpy(to_host(figure[order])) for figure in figures]
    return pa.Table.from_arrays(columns, ["source", "target", "triangles", "truss"])


def highest_truss(edges: pa.Table) -> int:
    """Of an `edge_table`; 0 if it is empty."""
    import pyarrow.compute as pc

    return int(pc.max(edges["truss"]).as_py() or 0)
