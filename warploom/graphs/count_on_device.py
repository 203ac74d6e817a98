"""Counts one piece of a job on one device: a whole graph, a share of its work, or a block."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from warploom.gpu_kernels.memory import PeakMeter
from warploom.gpu_kernels.triangles import open_counter
from warploom.graphs.footprints import counting_footprint
from warploom.progress import timed
from warploom.values.arrays import Array, on_gpu, to_host
from warploom.values.execution import Device, KernelConfig
from warploom.values.graph import Graph

Chooser = Callable[[Graph, Device], KernelConfig]


@dataclass(frozen=True)
class CountOptions:
    """What to count, and within what."""

    choose: Chooser  # must pickle
    per_vertex: bool = False
    limit: int | None = None
    held: int = 0  # what the caller holds on this process's device, which the limit covers too


@dataclass
class Tally:
    """The triangles of a graph, or of a piece of it."""

    triangles: int
    at_vertex: Array | None  # per vertex number
    device: Device
    config: KernelConfig
    peak_bytes: int
    seconds: dict[str, float] = field(default_factory=dict)
    blocks: int = 1


def given_config(config: KernelConfig, graph: Graph, device: Device) -> KernelConfig:
    """Return `config` for every graph; used when the user named one."""
    return config


def count_piece(
    graph: Graph, options: CountOptions, share: int, shares: int, device: Device
) -> Tally:
    """Count one share of a graph that fits the current device."""
    seconds: dict[str, float] = {}
    footprint = counting_footprint(options.per_vertex, device).of(graph.edges, graph.size)
    thrifty = options.limit is not None and options.held + 2 * footprint > options.limit
    with PeakMeter(device) as meter:
        with timed(seconds, "index"):
            local = _on_device(graph, device)
        with timed(seconds, "configure"):
            config = options.choose(local, device)
        with timed(seconds, "index"):
            counter = open_counter(
                local, device, config, per_vertex=options.per_vertex, thrifty=thrifty
            )
        with timed(seconds, "count"):
            at_vertex = counter.count_per_vertex(share, shares) if options.per_vertex else None
            found = counter.count(share, shares) if at_vertex is None else int(at_vertex.sum()) // 3
    if device.kind == "cpu":
        peak = footprint
    else:
        peak = meter.peak_bytes + (local is graph) * (graph.offsets.nbytes + graph.neighbors.nbytes)
    return Tally(found, at_vertex, device, config, peak, seconds)


def _on_device(graph: Graph, device: Device) -> Graph:
    if device.kind == "cpu" or (on_gpu(graph.offsets) and graph.offsets.device.id == device.index):
        return graph
    from warploom.gpu_kernels.transfer import upload  # CuPy is optional

    return Graph(upload(graph.offsets), upload(graph.neighbors), graph.ranked)


def count_for_host(
    graph: Graph, options: CountOptions, share: int, shares: int, device: Device
) -> Tally:
    """As `count_piece`, for a result that is added to others."""
    tally = count_piece(graph, options, share, shares, device)
    return replace(tally, at_vertex=to_host(tally.at_vertex) if options.per_vertex else None)
