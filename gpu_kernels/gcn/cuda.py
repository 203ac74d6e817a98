"""Launches the sketches and convolve.cu, on the GPU that holds the arrays."""

from functools import lru_cache

import numpy as np

from warploom.gpu_kernels.compile import Program
from warploom.gpu_kernels.devices import on_device
from warploom.gpu_kernels.gcn.configs import CONVOLVE, CORPUS, NODES, SHAPE, SKETCH, WALKS, WIDTH
from warploom.gpu_kernels.gcn.layers import Convolutions
from warploom.gpu_kernels.gcn.walks import DRAWS
from warploom.values.arrays import Array, namespace
from warploom.values.corpus import Corpus
from warploom.values.graph import Graph

_WARP = 32


def draw_walks(graph: Graph) -> Array:
    name = "sketch_wide" if graph.offsets.dtype == np.int64 else "sketch"
    return _draw(SKETCH, name, graph.offsets, graph.neighbors)


def draw_corpus_walks(corpus: Corpus) -> Array:
    return _draw(CORPUS, "sketch", corpus.offsets, corpus.words)


def _draw(program: Program, name: str, offsets: Array, entries: Array) -> Array:
    xp = namespace(entries)
    with on_device(gpu := entries.device.id):
        walks = xp.empty(SHAPE, np.uint8)
        rows = xp.ascontiguousarray(xp.asarray(offsets)), entries, len(offsets) - 1
        program.launch(name, WALKS, _WARP, *rows, _draws(gpu), walks)
    return walks


def convolve(walks: Array, layers: Convolutions) -> Array:
    with on_device(gpu := walks.device.id):
        embeddings = namespace(walks).empty((len(walks), WIDTH), np.float32)
        weights = _uploaded(layers, gpu)
        CONVOLVE.launch("convolve", len(walks), len(NODES) * WIDTH, walks, *weights, embeddings)
    return embeddings


@lru_cache(maxsize=16)
def _draws(device: int) -> Array:
    from warploom.gpu_kernels.transfer import upload_constant  # CuPy is optional

    return upload_constant(DRAWS)


@lru_cache(maxsize=16)
def _uploaded(layers: Convolutions, device: int) -> tuple[Array, ...]:
    from warploom.gpu_kernels.transfer import upload_constant  # CuPy is optional

    arrays = layers.scale, layers.shift, layers.own, layers.mixed, layers.bias
    return tuple(upload_constant(np.ascontiguousarray(array, np.float32)) for array in arrays)
