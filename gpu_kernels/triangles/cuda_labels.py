"""The CUDA twin of cpu_labels.py, for a graph on the current GPU."""

import cupy
import numpy as np

from warploom.gpu_kernels.launching import accumulate, blocks_for, read
from warploom.gpu_kernels.triangles.configs import labelling
from warploom.values.arrays import Array
from warploom.values.graph import Graph

_BLOCK = 256


def keep_alike(graph: Graph, labels: Array) -> Graph:
    program, grid = labelling(graph.offsets.itemsize == 8), blocks_for(32 * graph.size, _BLOCK)
    offsets = cupy.zeros_like(graph.offsets)
    arguments = (graph.offsets, graph.neighbors, graph.size, labels, offsets)
    program.launch("keep_alike", grid, _BLOCK, *arguments, None)
    kept = cupy.empty(read(accumulate(offsets), -1), np.int32)
    if len(kept):
        program.launch("keep_alike", grid, _BLOCK, *arguments, kept)
    return Graph(offsets, kept, graph.ranked)
