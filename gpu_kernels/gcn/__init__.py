"""Sketches a graph or a corpus and convolves the sketch, on whichever device holds the arrays."""

from typing import Protocol

from warploom.gpu_kernels.gcn.layers import Convolutions
from warploom.values.arrays import Array, on_gpu
from warploom.values.corpus import Corpus
from warploom.values.graph import Graph


class _Twin(Protocol):
    """What cpu.py and cuda.py each offer."""

    def draw_walks(self, graph: Graph) -> Array: ...

    def draw_corpus_walks(self, corpus: Corpus) -> Array: ...

    def convolve(self, walks: Array, layers: Convolutions) -> Array: ...


def _twin_for(array: Array) -> _Twin:
    from warploom.gpu_kernels.gcn import cpu, cuda

    if on_gpu(array):
        return cuda
    return cpu


def draw_walks(graph: Graph) -> Array:
    """The sketch of a graph, which must have an edge. Twins give the same bytes, at every call."""
    return _twin_for(graph.offsets).draw_walks(graph)


def draw_corpus_walks(corpus: Corpus) -> Array:
    """The sketch of a corpus, which must have a token."""
    return _twin_for(corpus.words).draw_corpus_walks(corpus)


def convolve(walks: Array, layers: Convolutions) -> Array:
    """Each walk's embedding, walks × width: the sum over its nodes after the last layer."""
    return _twin_for(walks).convolve(walks, layers)
