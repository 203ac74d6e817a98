"""Host loops over a CSR whose vertices carry labels. A negative label is no label."""

from itertools import pairwise

import numpy as np

from warploom.gpu_kernels.threads import spread
from warploom.jit import read_only, serial
from warploom.values.arrays import HostArray
from warploom.values.graph import Graph

_AT_ONCE = 2**18  # edges that a thread takes


def keep_alike(graph: Graph, labels: HostArray) -> Graph:
    offsets, neighbors = read_only(graph.offsets), read_only(graph.neighbors)
    lengths = np.zeros(graph.size + 1, offsets.dtype)

    def keep(rows: tuple[int, int]) -> HostArray:
        kept = np.empty(offsets[rows[1]] - offsets[rows[0]], np.int32)
        return kept[: _keep_alike(offsets, neighbors, labels, *rows, lengths[1:], kept)].copy()

    marks = np.array([*range(0, graph.edges, _AT_ONCE), graph.edges], offsets.dtype)
    cuts = offsets.searchsorted(marks)
    kept = np.concatenate([neighbors[:0], *spread(keep, pairwise(cuts.tolist()))])
    return Graph(lengths.cumsum(dtype=lengths.dtype), kept, graph.ranked)


@serial
def _keep_alike(
    offsets: HostArray,
    neighbors: HostArray,
    labels: HostArray,
    first: int,
    last: int,
    lengths: HostArray,
    kept: HostArray,
) -> int:
    """Of some rows, write the edges whose ends share a label, and say how many there are."""
    count = 0
    for u in range(first, last):
        before = count
        if labels[u] >= 0:
            for v in neighbors[offsets[u] : offsets[u + 1]]:
                kept[count] = v
                count += labels[v] == labels[u]
        lengths[u] = count - before
    return count
