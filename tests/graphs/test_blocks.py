"""Any partition, and any deal of shares, gives the count of the whole."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.graphs.samples import clique, skewed
from tests.oracles import triangles as oracle
from warploom.autotune.selection import choose_triangle_config
from warploom.gpu_kernels.csr import build_csr
from warploom.gpu_kernels.triangles import open_counter
from warploom.graphs.blocks import Partition
from warploom.graphs.footprints import Footprint
from warploom.values.arrays import to_host
from warploom.values.execution import Device
from warploom.values.graph import Edges

CPU = Device("cpu")
rows = st.builds(
    skewed, st.integers(0, 99), st.integers(1, 60), st.integers(0, 400), st.integers(1, 4)
)
footprints = st.builds(Footprint, st.integers(1, 24), st.integers(1, 32), st.just(0))


def triangles_of(graph):
    src = np.repeat(np.arange(graph.size), np.diff(graph.offsets))
    return oracle.all_triangles(oracle.neighbours(src, graph.neighbors))


def counter_of(graph, device, **options):
    return open_counter(graph, device, choose_triangle_config(graph, device, "rule"), **options)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(rows, footprints, st.floats(0.05, 4))
def test_each_triangle_falls_in_exactly_one_block(rows, footprint, share):
    graph = build_csr(Edges(*rows), CPU)
    partition = Partition(graph, footprint, 1 + share * footprint.of(graph.edges, graph.size))
    found = Counter()
    for block in partition.blocks:
        piece, sources = partition.cut(block)
        vertex = [*sources.tolist(), *range(*block.tile[:2]), *range(*block.tile[2:])]
        found.update(tuple(vertex[corner] for corner in corners) for corners in triangles_of(piece))
    assert found == Counter(triangles_of(graph))


@settings(max_examples=10, deadline=None, derandomize=True)
@given(rows, footprints, st.floats(0.3, 4))
def test_blocks_add_up_at_every_vertex(device, rows, footprint, share):
    graph = build_csr(Edges(*rows), CPU)
    partition = Partition(graph, footprint, 1 + share * footprint.of(graph.edges, graph.size))
    totals = np.zeros(graph.size, np.int64)
    for block in partition.blocks:
        piece, sources = partition.cut(block)
        counts = counter_of(piece, device, per_vertex=True).count_per_vertex()
        block.add_to(totals, sources, to_host(counts))
    corners = Counter(corner for corners in triangles_of(graph) for corner in corners)
    assert totals.tolist() == [corners[number] for number in range(graph.size)]


@pytest.mark.parametrize(
    "rows",
    [skewed(1, 20_000, 300_000), skewed(2, 100_000, 300_000, skew=1), clique(700)],
    ids=["skewed", "uniform", "clique"],
)
def test_blocks_keep_to_the_budget_and_come_heaviest_first(rows):
    graph, footprint = build_csr(Edges(*rows), CPU), Footprint(24, 32, 1000)
    budget = footprint.of(graph.edges, graph.size) / 6
    blocks = Partition(graph, footprint, budget).blocks
    sizes = [footprint.of(block.edges, block.size) for block in blocks]
    assert max(sizes) <= budget
    assert np.mean(sizes) > budget / 2
    assert len({block.tile[:2] for block in blocks}) > 1 < len({block.tile[2:] for block in blocks})
    assert blocks[0].cost == max(block.cost for block in blocks)


@pytest.mark.slow  # the loops compile once more
def test_blocks_of_a_graph_with_64_bit_offsets():
    rows = skewed(4, 300, 5000)
    graph = build_csr(Edges(*rows), CPU)
    partition = Partition(
        replace(graph, offsets=graph.offsets.astype(np.int64)), Footprint(4, 4), 6000
    )
    found = [counter_of(partition.cut(block)[0], CPU).count() for block in partition.blocks]
    assert sum(found) == oracle.summary(*rows)["triangles"] > max(found)


@pytest.mark.parametrize("shares", [2, 3, 32])
def test_shares_of_separate_counters_add_up(device, shares):
    rows = skewed(3, 2000, 20_000)
    graph = build_csr(Edges(*rows), device)
    found = [counter_of(graph, device).count(share, shares) for share in range(shares)]
    assert sum(found) == oracle.summary(*rows)["triangles"] > max(found)
