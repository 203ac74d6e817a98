"""The sketches and the graph layers in NumPy. Twin of sketch.cu, corpus.cu and convolve.cu."""

from itertools import combinations

import numpy as np

from warploom.gpu_kernels.gcn.configs import LINKS, NODES, POLL, SHAPE, WALKS, WIDTH, U, V, W, X
from warploom.gpu_kernels.gcn.layers import Convolutions
from warploom.gpu_kernels.gcn.walks import DRAWS, level, pick, row_of, starts
from warploom.values.arrays import HostArray
from warploom.values.corpus import Corpus
from warploom.values.graph import Graph


class _Rows:
    """Reads many rows at once. Reads past the end are clipped, and their results go unused."""

    def __init__(self, graph: Graph) -> None:
        self._offsets, self._neighbors = graph.offsets, graph.neighbors

    def begin(self, rows: HostArray) -> HostArray:
        return np.asarray(self._offsets.take(rows, mode="clip"), dtype=np.int64)

    def length(self, rows: HostArray) -> HostArray:
        return self.begin(rows + 1) - self.begin(rows)

    def at(self, entries: HostArray) -> HostArray:
        return np.asarray(self._neighbors.take(entries, mode="clip"), dtype=np.int64)

    def joined(self, a: HostArray, b: HostArray) -> HostArray:
        """Whether each pair is an edge, by binary search in the row of its lower end."""
        row, wanted = np.minimum(a, b), np.maximum(a, b)
        entry, left = self.begin(row), self.length(row)
        for _ in range(int(left.max()).bit_length()):
            half = left >> 1
            entry += half * (self.at(entry + half) <= wanted)
            left -= half
        return np.asarray((left > 0) & (self.at(entry) == wanted))


def draw_walks(graph: Graph) -> HostArray:
    rows = _Rows(graph)
    node, gap, after = np.zeros((3, len(NODES), WALKS), np.int64)
    exists = np.ones((len(NODES), WALKS), bool)

    def step(child: int, parent: int, position: HostArray, least: int) -> None:
        length = rows.length(node[parent])
        exists[child] = exists[parent] & (length >= least)
        node[child] = rows.at(rows.begin(node[parent]) + position)
        gap[child], after[child] = node[child] - node[parent], length - position - 1

    node[U] = starts(graph.offsets)
    length = rows.length(node[U])
    of_v = pick(DRAWS[V], length)
    of_x = pick(DRAWS[X], length - 1)
    step(V, U, of_v, least=1)
    step(X, U, of_x + (of_x >= of_v), least=2)
    step(W, V, pick(DRAWS[W], rows.length(node[V])), least=1)

    length, next_length = rows.length(node), rows.length(node + 1)
    drift = abs(rows.at(rows.begin(node)) - rows.at(rows.begin(node + 1)))
    drift *= (length > 0) & (next_length > 0)
    columns = np.stack([length, graph.size - 1 - node, next_length, drift, gap, after])

    a, b = np.array(list(combinations(NODES, 2))).T
    linked = np.zeros((len(NODES), len(NODES), WALKS), np.uint8)
    linked[a, b] = linked[b, a] = rows.joined(node[a], node[b]) & exists[a] & exists[b]
    linked[NODES, NODES] = exists

    walks = np.empty(SHAPE, np.uint8)
    walks[..., :LINKS] = level(columns * exists).T
    walks[..., LINKS] = sum(linked[j] << j for j in NODES).T  # type: ignore[union-attr]
    return walks


def draw_corpus_walks(corpus: Corpus) -> HostArray:
    offsets, words, stride = corpus.offsets, corpus.words, max(corpus.tokens // POLL, 1)
    polled = words[::stride][:POLL].astype(np.int64)
    poll = np.sort(polled * POLL + np.arange(len(polled)))

    u = starts(offsets)
    length = offsets[u + 1] - offsets[u]
    v_and_x = words.take(offsets[u] + pick(DRAWS[V : X + 1], length), mode="clip").astype(np.int64)
    first, last = np.searchsorted(poll, [v_and_x * POLL, (v_and_x + 1) * POLL])
    of_v, of_x = (last - first) * (length > 0)
    w = row_of(offsets, poll.take(first[0] + pick(DRAWS[W], of_v), mode="clip") % POLL * stride)

    degrees = np.stack([length, of_v * stride, of_x * stride, offsets[w + 1] - offsets[w]])
    exists = np.stack([np.ones(WALKS, bool), length > 0, length > 0, of_v > 0])
    present = (exists << np.arange(len(NODES))[:, None]).sum(axis=0)
    walks = np.zeros(SHAPE, np.uint8)
    walks[..., 0] = level(degrees * exists).T
    for node, around in {U: (V, X), V: (U, W), X: (U,), W: (V,)}.items():
        walks[:, node, LINKS] = exists[node] * (present & sum(1 << j for j in (node, *around)))
    return walks


def _normalised(links: HostArray) -> HostArray:
    adjacency = np.unpackbits(links[..., None], axis=-1, count=len(NODES), bitorder="little")
    weight = np.maximum(adjacency.sum(axis=-1, dtype=np.float32), 1) ** -0.5
    return np.asarray(weight[..., :, None] * adjacency * weight[..., None, :])


def inputs(walks: HostArray) -> tuple[HostArray, HostArray, HostArray]:
    """Columns padded to the width, Kipf and Welling's D^-½ (A + I) D^-½, and which nodes exist."""
    columns = np.zeros((*walks.shape[:-1], WIDTH), np.float32)
    columns[..., :LINKS] = walks[..., :LINKS]
    links = walks[..., LINKS]
    return columns, _normalised(links), (links[..., None] > 0).astype(np.float32)


def convolve(walks: HostArray, layers: Convolutions) -> HostArray:
    """Convolve in four parts, each too small for BLAS to use threads or malloc to map pages."""
    pieces = zip(*(each.reshape(4, -1, *each.shape[1:]) for each in inputs(walks)), strict=True)
    return np.concatenate([_convolve(layers, *piece) for piece in pieces])


def _convolve(
    layers: Convolutions, columns: HostArray, adjacency: HostArray, exists: HostArray
) -> HostArray:
    state = columns * layers.scale + layers.shift
    zeros = np.zeros_like(state)  # NumPy's maximum is three times as slow against a scalar
    for own, mixed, bias in zip(layers.own, layers.mixed, layers.bias, strict=True):
        summed = state.reshape(-1, WIDTH) @ own
        summed += (adjacency @ state).reshape(-1, WIDTH) @ mixed
        summed += bias
        np.maximum(summed.reshape(state.shape), zeros, out=state)
    return np.asarray((exists.swapaxes(1, 2) @ state)[:, 0])
