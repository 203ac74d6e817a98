"""Documents find their vertices, however either side wrote its ids."""

import numpy as np
import pyarrow as pa
import pytest

from warploom.gpu_kernels.devices import using
from warploom.graphs.building import build
from warploom.graphs.documents import documents_of, vertices_of
from warploom.graphs.vertex_figures import user_ids
from warploom.values.arrays import to_host
from warploom.values.graph import Edges

STAR = np.zeros(200, np.int32), np.arange(1, 201, dtype=np.int32)  # so that vertices are ranked
NAMES = pa.array(["hub", "Zo\u00eb", "7", *(f"n{n}" for n in range(198))], pa.large_string())


@pytest.mark.parametrize("limit", [None, 1 << 26])
@pytest.mark.parametrize(
    ("edges", "ids", "found"),
    [
        (Edges(*STAR), [200, 0, 201, None, 200], [200, 0, None, None, 200]),
        (Edges(STAR[0] - 5, 3 * STAR[1]), ["3.0", "4", "-5", "x"], [3, None, -5, None]),
        (Edges(*STAR, NAMES), ["n5", "Zoe\u0308", "", "hub"], ["n5", "Zo\u00eb", None, "hub"]),
        (Edges(*STAR, NAMES), [8, 7], [None, "7"]),
        (Edges(*STAR, pa.array(["1", "1.0", *NAMES[2:].to_pylist()])), ["n0", "1"], ["n0", "1"]),
        (Edges(*STAR, NAMES), [], []),
    ],
)
def test_each_id_finds_its_vertex_and_each_vertex_its_first_id(device, edges, ids, found, limit):
    graph, _ = build(edges, device)
    column = pa.chunked_array([pa.array(ids, None if ids else pa.string())])
    with using(device):
        numbers = to_host(vertices_of(graph, column, limit)).tolist()
        documents = to_host(documents_of(graph, column, limit)).tolist()
    known = user_ids(graph.to_host(), np.arange(graph.size)).to_pylist()
    assert [known[number] if number >= 0 else None for number in numbers] == found
    assert documents == [numbers.index(v) if v in numbers else -1 for v in range(graph.size)]
