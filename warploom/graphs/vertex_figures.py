"""Figures per vertex, under the user's own ids."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from warploom.gpu_kernels import csr
from warploom.gpu_kernels.csr import vertices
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

    @property
    def vertices(self) -> int:
        return self._graph.size if self._graph.present is None else self._totals[0]

    @property
    def transitivity(self) -> float:
        return 3 * self._triangles / self._totals[1] if self._triangles else 0.0

    def table(self) -> pa.Table:
        return self._table

    @cached_property
    def _degrees(self) -> Array:
        return csr.degrees(self._graph)

    @cached_property
    def _totals(self) -> tuple[int, int]:
        with using(home_of(self._graph)):
            return vertices.totals(self._graph, self._degrees)

    @cached_property
    def _table(self) -> pa.Table:
        import pyarrow as pa

        from warploom.values.arrow import from_numpy

        at_vertex = self._at_vertex()
        with using(home_of(self._graph)):
            numbers = vertex_numbers(self._graph, self._degrees)
            figures = vertices.figures(numbers, self._degrees, beside(numbers, at_vertex))
            columns = [all_ids(self._graph, numbers), *(from_numpy(to_host(c)) for c in figures)]
        return pa.Table.from_arrays(columns, ["id", *figures._fields])


def beside(other: Array, array: Array) -> Array:
    """A flat `array` where `other` is: on the host, or on the current GPU."""
    if not on_gpu(other):
        return to_host(array)
    from warploom.gpu_kernels.transfer import upload  # CuPy is optional

    return upload(array)


def vertex_numbers(graph: Graph, degrees: Array | None = None) -> Array:
    """The numbers that are vertices, as int32: by rising integer id, or in the names' order."""
    xp = namespace(graph.offsets)
    if graph.names is not None and graph.ids is not None:
        return vertices.firsts(graph.ids.astype(np.int32, copy=False), graph.size)
    if graph.present is None:
        numbers = beside(graph.offsets, np.arange(graph.size, dtype=np.int32))
    else:
        linked = (csr.degrees(graph) if degrees is None else degrees) > 0
        numbers = xp.flatnonzero(graph.present | linked).astype(np.int32)
    return numbers if graph.ids is None else numbers[xp.argsort(graph.ids[numbers])]


def all_ids(graph: Graph, numbers: Array) -> pa.Array:
    """`user_ids` of all the `vertex_numbers`."""
    return user_ids(graph, numbers) if graph.names is None else graph.names


def user_ids(graph: Graph, numbers: Array) -> pa.Array:
    """The ids by which the user knows some vertex numbers."""
    from warploom.values.arrow import from_numpy

    ids = to_host(numbers if graph.ids is None else graph.ids[numbers])
    column = from_numpy(ids if ids.dtype == np.uint64 else ids.astype(np.int64, copy=False))
    return column if graph.names is None else graph.names.take(column)


def home_of(graph: Graph) -> Device:
    """The device that a graph is on."""
    return Device("cuda", graph.offsets.device.id) if on_gpu(graph.offsets) else Device("cpu")
