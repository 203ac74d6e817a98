"""Picks a triangle config from a graph's size and the length of its rows.

The thresholds were fitted to the H100's timings. They also serve on GPUs that have no weights.
"""

import numpy as np

from warploom.gpu_kernels.gcn import draw_walks
from warploom.gpu_kernels.gcn.configs import COLUMNS, EDGE_WALKS, U
from warploom.gpu_kernels.gcn.walks import MAGNITUDES
from warploom.gpu_kernels.triangles.configs import HUBS, MOST_CORE
from warploom.values.arrays import HostArray, to_host
from warploom.values.execution import KernelConfig
from warploom.values.graph import Graph

INDEXED_EDGES = 2_000_000  # below this, neither an index nor sampling the rows is worth its time

_VERTEX = KernelConfig("vertex", 256, chosen_by="rule")
_EDGE = KernelConfig("edge", 512, chosen_by="rule")
_TRICORE = KernelConfig("tricore", 128, chosen_by="rule")
_HASH = KernelConfig("hash", 128, chosen_by="rule")
_HASH_WITH_HUBS = KernelConfig("hash", 128, hubs=HUBS, chosen_by="rule")
_PIVOT = KernelConfig("pivot", 128, hubs=HUBS, core=MOST_CORE, chosen_by="rule")


def triangle_rule(graph: Graph) -> KernelConfig:
    """Costs a few microseconds, and one small kernel on a large graph that is no mesh."""
    edges, ranked = graph.edges, graph.ranked
    return by_size(graph.size, edges, ranked) or by_rows(to_host(draw_walks(graph)), edges, ranked)


def by_size(vertices: int, edges: int, ranked: bool) -> KernelConfig | None:
    """The config, if the sizes settle it. A graph is ranked when some degrees stand out."""
    mean_row = edges / max(vertices, 1)
    if not ranked and mean_row <= 4 and edges >= 150_000:
        return _VERTEX
    if edges < 60_000 and mean_row >= edges / 4000:
        return _TRICORE  # too few edges for a thread each to fill the GPU
    return _EDGE if edges < INDEXED_EDGES else None


def by_rows(walks: HostArray, edges: int, ranked: bool) -> KernelConfig:
    """By the length of the row that an edge is typically in, which sets the work per edge."""
    row = float(np.mean(MAGNITUDES[walks[:EDGE_WALKS, U, COLUMNS.index("length")]]))
    if ranked and row >= 130 and row * edges >= 7e8:
        return _PIVOT
    if row >= 21 and row * edges >= 1.7e8:
        return _HASH_WITH_HUBS if ranked and row >= 50 else _HASH
    return _EDGE
