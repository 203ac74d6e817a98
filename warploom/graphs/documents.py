"""Joins documents to a graph's vertices by their ids.

Results are int32, where the graph is. If that is a GPU, it must be the current one.
"""

import numpy as np
import pyarrow as pa

from warploom.gpu_kernels.csr.vertices import firsts
from warploom.gpu_kernels.strings.numberer import Numberer, as_strings, renumbered
from warploom.graphs.vertex_figures import all_ids, beside, home_of, vertex_numbers
from warploom.values.arrays import Array, to_host
from warploom.values.arrow import to_numpy
from warploom.values.graph import Graph
from warploom.values.ids import comparable


def vertices_of(graph: Graph, ids: pa.Array | pa.ChunkedArray, limit: int | None = None) -> Array:
    """For each id, the number of its vertex, or -1. `limit` is for the memory of the search."""
    order = vertex_numbers(graph)
    known, wanted = (
        as_strings(to_numpy(side)) if side.type == pa.int64() else side
        for side in comparable(all_ids(graph, order), ids.drop_null() if ids.null_count else ids)
    )
    numberer = Numberer(home_of(graph), limit)
    (numbers,) = numberer.add(known)
    if len(numberer) < len(known):  # two names spell one id
        order = renumbered(firsts(numbers, len(numberer)), order)
    found = renumbered(numberer.find(wanted), order)
    if not ids.null_count:
        return found
    with_nulls = np.full(len(ids), -1, np.int32)
    with_nulls[np.asarray(ids.is_valid())] = to_host(found)
    return beside(found, with_nulls)


def documents_of(graph: Graph, ids: pa.Array | pa.ChunkedArray, limit: int | None = None) -> Array:
    """For each vertex number, the first position of its id among `ids`, or -1."""
    return firsts(vertices_of(graph, ids, limit), graph.size)
