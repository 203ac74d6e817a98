"""Sketches a graph or a corpus and convolves the sketch, on whichever device holds the arrays."""

from dataclasses import dataclass

from warploom.values.arrays import Array, HostArray, on_gpu
from warploom.values.corpus import Corpus
from warploom.values.graph import Graph


@dataclass(frozen=True, eq=False)
class Convolutions:
    """The weights of the graph layers, in float32: h ← relu(h·own + Â·h·mixed + bias)."""

    scale: HostArray  # nodes × width: the input is a node's columns × scale + shift
    shift: HostArray  # nodes × width; beyond the columns, it says which of the four a node is
    own: HostArray  # layers × width × width
    mixed: HostArray  # layers × width × width
    bias: HostArray  # layers × width


def draw_walks(graph: Graph) -> Array:
    """The sketch of a graph that has an edge. Twins give the same bytes, at every call."""
    from warploom.gpu_kernels.gcn import cpu, cuda

    return (cuda if on_gpu(graph.offsets) else cpu).draw_walks(graph)


def draw_corpus_walks(corpus: Corpus) -> Array:
    """The sketch of a corpus, which must have a token."""
    from warploom.gpu_kernels.gcn import cpu, cuda

    return (cuda if on_gpu(corpus.words) else cpu).draw_corpus_walks(corpus)


def convolve(walks: Array, layers: Convolutions) -> Array:
    """Each walk's embedding, walks × width: the sum over its nodes after the last layer."""
    from warploom.gpu_kernels.gcn import cpu, cuda

    return (cuda if on_gpu(walks) else cpu).convolve(walks, layers)
