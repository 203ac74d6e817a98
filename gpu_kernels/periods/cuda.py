"""The CUDA twin of cpu.py, for a graph on the current GPU."""

import cupy
import numpy as np

from warploom.gpu_kernels.launching import blocks_for
from warploom.gpu_kernels.periods import FIGURES
from warploom.gpu_kernels.periods.configs import dating
from warploom.values.arrays import Array, HostArray, to_host
from warploom.values.graph import Graph

_BLOCK = 256
_CELLS = 1 << 19  # of all copies of the table together, which then stay in the L2 cache


def date_by_rows(graph: Graph, first: Array, second: Array, periods: Array, dates: Array) -> None:
    _launch("date_by_rows", len(first), graph, first, second, periods, len(first), dates)


def date_by_ends(graph: Graph, periods: Array, count: int, dates: Array) -> None:
    _launch("date_by_ends", 32 * graph.size, graph, graph.size, periods, count, dates)


def tally(graph: Graph, dates: Array, labels: Array, count: int) -> HostArray:
    copies = max(min(_CELLS // ((count + 1) * FIGURES), graph.size), 1)
    tables = cupy.zeros((copies, count + 1, FIGURES), np.int64)
    _launch("tally", 32 * graph.size, graph, graph.size, dates, labels, count, copies, tables)
    table: HostArray = to_host(tables).sum(axis=0)
    table[:, 2] += table[:, 3]
    table[:, 1] += table[:, 2]
    return table


def _launch(kernel: str, threads: int, graph: Graph, *arguments: object) -> None:
    program, grid = dating(graph.offsets.itemsize == 8), blocks_for(threads, _BLOCK)
    program.launch(kernel, grid, _BLOCK, graph.offsets, graph.neighbors, *arguments)
