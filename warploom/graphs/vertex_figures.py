"""Figures per vertex, under the user's own ids."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from warploom.gpu_kernels import csr
from warploom.gpu_kernels.devices import using
from warploom.values.arrays import Array, namespace, on_gpu, to_host
from warploom.values.execution import Device
from warploom.values.graph import Graph

if TYPE_CHECKING:
    import pyarrow as pa


class GraphFigures:
    """A graph's `VertexFigures`. It keeps the graph, where it is, for as long as it lives."""

    def __init__(self, graph: Graph, triangles: int, at_vertex: Callable[[], Array]) -> None:
        self._graph = graph
        self._triangles = triangles
        self._at_vertex = at_vertex

    @cached_property
    def vertices(self) -> int:
        if self._graph.present is None:
            return self._graph.size
        with using(_home(self._graph)):
            return int((self._graph.present | (self._degrees > 0)).sum())

    @cached_property
    def transitivity(self) -> float:
        if not self._triangles:
            return 0.0
        with using(_home(self._graph)):
            return 3 * self._triangles / int(pairs(self._degrees).sum())

    def table(self) -> pa.Table:
        return self._table

    @cached_property
    def _degrees(self) -> Array:
        return csr.degrees(self._graph)

    @cached_property
    def _table(self) -> pa.Table:
        import pyarrow as pa

        from warploom.values.arrow import from_numpy

        at_vertex = self._at_vertex()
        with using(_home(self._graph)):
            numbers = vertex_numbers(self._graph, self._degrees)
            degrees = to_host(self._degrees[numbers]).astype(np.int64, copy=False)
            triangles = to_host(beside(numbers, at_vertex)[numbers])
            ids = user_ids(self._graph, numbers)
        columns = (degrees, triangles, clustering(triangles, degrees))
        return pa.Table.from_arrays(
            [ids, *map(from_numpy, columns)], ["id", "degree", "triangles", "clustering"]
        )


def beside(other: Array, array: Array) -> Array:
    """A flat `array` where `other` is: on the host, or on the current GPU."""
    if not on_gpu(other):
        return to_host(array)
    from warploom.gpu_kernels.transfer import upload  # CuPy is optional

    return upload(array)


def pairs(degrees: Array) -> Array:
    """How many pairs of neighbours each vertex has: the triangles that it could be in."""
    wide = degrees.astype(np.int64, copy=False)
    return wide * (wide - 1) // 2


def clustering(triangles: Array, degrees: Array) -> Array:
    """The share of each vertex's pairs of neighbours that are linked; 0 where it has no pair."""
    return triangles / namespace(degrees).maximum(pairs(degrees), 1)


def vertex_numbers(graph: Graph, degrees: Array) -> Array:
    """The numbers that are vertices, by rising integer id, or in the order of the graph's names."""
    xp = namespace(graph.offsets)
    if graph.present is None:
        numbers = xp.arange(graph.size)
    else:
        numbers = xp.flatnonzero(graph.present | (degrees > 0))
    return numbers if graph.ids is None else numbers[xp.argsort(graph.ids[numbers])]


def user_ids(graph: Graph, numbers: Array) -> pa.Array:
    """The ids by which the user knows some vertex numbers."""
    from warploom.values.arrow import from_numpy

    ids = to_host(numbers if graph.ids is None else graph.ids[numbers])
    column = from_numpy(ids if ids.dtype == np.uint64 else ids.astype(np.int64, copy=False))
    return column if graph.names is None else graph.names.take(column)


def _home(graph: Graph) -> Device:
    return Device("cuda", graph.offsets.device.id) if on_gpu(graph.offsets) else Device("cpu")
