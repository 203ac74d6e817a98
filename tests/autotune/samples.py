"""Small graphs, planted timings and untrained weights for the tuner's tests."""

from functools import cache

import numpy as np

from warploom.autotune.generators import FAMILIES, Randomness, generate
from warploom.autotune.network import Head, Weights, overview
from warploom.autotune.sketching import sketch_graph
from warploom.autotune.timing_files import Timing
from warploom.gpu_kernels.devices import using
from warploom.gpu_kernels.gcn.configs import LAYERS, WIDTH
from warploom.gpu_kernels.gcn.layers import Convolutions
from warploom.values.graph import Graph

# The planted GPU is unlike any real one, so the shipped weights choose badly for it.
SHORT, LONG, NEVER = "tricore-b1024", "tricore-b128", "vertex-b128"


def graph_of(src, dst, offsets=np.int32):
    """An oriented CSR that keeps the numbers given, built with no code of the product."""
    pairs = np.unique(np.sort(np.column_stack([src, dst]), axis=1), axis=0)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    starts = np.searchsorted(pairs[:, 0], np.arange(pairs.max() + 2))
    return Graph(starts.astype(offsets), pairs[:, 1].astype(np.int32))


def generated(family, rows=3000, seed=0):
    edges = generate(family, rows, Randomness(np, f"{family}{seed}"))
    return graph_of(edges.src, edges.dst)


def moved(graph, device):
    with using(device) as xp:
        return Graph(xp.asarray(graph.offsets), xp.asarray(graph.neighbors), graph.ranked)


@cache
def planted_timings(each=8, gpu="Test X1"):
    """One config wins where an edge's row is short, and another where it is long."""
    timings = []
    for family in FAMILIES:
        for seed in range(each):
            graph = generated(family, seed=seed)
            row = (np.diff(graph.offsets) ** 2).sum() / graph.edges
            seconds = {SHORT: 1e-6 * row, LONG: 12e-6, NEVER: 30e-6}
            sketch = sketch_graph(graph)
            timings.append(
                Timing("triangles", gpu, f"{family}{seed}", family, sketch, seconds, rule=LONG)
            )
    return timings


def random_weights(sketch, configs, seed=0, task="triangles", gpu="Test X1"):
    random = np.random.default_rng(seed)

    def draw(*shape, size=0.2):
        return random.normal(0, size, shape).astype(np.float32)

    square = (LAYERS, WIDTH, WIDTH)
    layers = Convolutions(
        draw(4, WIDTH, size=0.02), draw(4, WIDTH), draw(*square), draw(*square), draw(LAYERS, WIDTH)
    )
    inputs = 2 * WIDTH + len(overview(sketch))
    head = Head(draw(inputs, 8), draw(8), draw(8, len(configs)), draw(len(configs)))
    return Weights(task, gpu, tuple(configs), (), layers, head)
