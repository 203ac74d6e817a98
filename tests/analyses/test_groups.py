"""Trusses and groups on each twin, against NetworkX and a plain oracle."""

import pickle
import re
import tracemalloc
from collections import defaultdict
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

import warploom
from benchmarks.trusses import TRUSSES, figures
from benchmarks.workloads import graphs
from tests.oracles import trusses as oracle
from warploom.errors import InputError
from warploom.gpu_kernels.truss import cpu_peeling


def clique(*members):
    return list(combinations(members, 2))


def planted(seed):
    """Overlapping near-cliques in noise, with loops, repeats and a hub."""
    random = np.random.default_rng(seed)
    size = 40 + 25 * seed
    pairs = [
        *random.integers(0, size, (2 * size, 2)).tolist(),
        *([7, v] for v in range(0, size, 2)),
    ]
    for _ in range(4 + 2 * seed):
        members = random.choice(size, random.integers(3, 13), replace=False).tolist()
        pairs += [pair for pair in clique(*members) if random.random() < 0.9]
    return [tuple(pair) for pair in pairs]


def rows(table):
    return [tuple(row.values()) for row in table.to_pylist()]


@pytest.fixture(params=["as shipped", "in small steps"])
def steps(request, monkeypatch, device):
    """Small graphs then shrink between rounds, and share rounds among threads, as large ones do."""
    if request.param == "in small steps":
        monkeypatch.setattr(cpu_peeling, "FEW_EDGES", 20)
        monkeypatch.setattr(cpu_peeling, "PIECE_TRIANGLES", 16)
        if device.kind == "cuda":
            monkeypatch.setattr("warploom.gpu_kernels.truss.cuda.FEW_EDGES", 20)


@pytest.mark.parametrize("seed", range(5))
def test_each_edges_truss_is_networkx_own_at_every_k(seed, device, steps):
    pairs = planted(seed)
    edges = sorted(oracle.simple(pairs))
    count = warploom.count_triangles(pairs, per_edge=True, device=device.kind)
    found = rows(count.table("edges"))
    assert [((a, b), n) for a, b, n, _ in found] == list(oracle.supports(edges).items())
    assert count.summary()["max_truss"] == max(k for *_, k in found)
    for k in range(2, count.max_truss + 2):
        expected = oracle.simple(nx.k_truss(nx.Graph(edges), k).edges)
        assert {(a, b) for a, b, _, truss in found if truss >= k} == expected


@pytest.mark.parametrize("seed", range(5))
def test_groups_are_the_oracles_at_every_k(seed, device, steps):
    pairs = planted(seed)
    truss_of = oracle.trusses(oracle.simple(pairs))
    expected = {k: oracle.groups(truss_of, k) for k in range(3, max(truss_of.values()) + 1)}
    chosen = warploom.find_groups(pairs, device=device.kind)
    assert chosen.truss == max(expected, key=lambda k: len(expected[k]))
    assert chosen.max_truss == max(expected)
    assert rows(chosen.table("trusses")) == [
        (k, sum(map(len, groups)), len(groups)) for k, groups in expected.items()
    ]
    for k, groups in expected.items():
        found = chosen if k == chosen.truss else warploom.find_groups(pairs, k, device=device.kind)
        members = [sorted(oracle.around(group)) for group in groups]
        assert rows(found.table()) == [
            (i, k, len(own), len(group), pytest.approx(len(group) / len(clique(*own))))
            for i, (own, group) in enumerate(zip(members, groups, strict=True))
        ]
        assert rows(found.table("members")) == [
            (i, v) for i, own in enumerate(members) for v in own
        ]
        held = defaultdict(list)
        for group, vertex in rows(found.table("members")):
            held[vertex].append(group)
        bridges = [(vertex, own) for vertex, own in held.items() if len(own) > 1]
        assert rows(found.table("bridges")) == sorted(bridges, key=lambda b: (-len(b[1]), b[0]))
        assert (found.members, found.bridges) == (len(held), len(bridges))
        for group, (ids, degrees, ends, bridging) in zip(groups, rows(found.cores), strict=False):
            around = oracle.around(group)
            assert ids == sorted(around, key=lambda v: (-len(around[v]), v))[:24]
            assert degrees == [len(around[vertex]) for vertex in ids]
            assert bridging == [len(held[vertex]) > 1 for vertex in ids]
            drawn = oracle.simple((ids[a], ids[b]) for a, b in np.reshape(ends, (-1, 2)))
            assert drawn == set(group) & oracle.simple(clique(*ids))


def test_cliques_that_share_a_vertex_are_two_groups(device):
    pairs = [
        *clique("ann", "bo", "cy", "di"),
        *clique("di", "ed", "flo", "gus", "hal"),
        ("x", "ann"),
    ]
    found = warploom.find_groups(pairs, device=device.kind)
    assert found.to_polars().rows() == [(0, 3, 5, 10, 1.0), (1, 3, 4, 6, 1.0)]
    assert rows(found.table("bridges")) == [("di", [0, 1])]
    summary = pickle.loads(pickle.dumps(found)).summary()
    assert [summary[key] for key in ("groups", "max_truss", "largest", "members")] == [2, 5, 5, 8]
    shared_edge = warploom.find_groups([*pairs, *clique("cy", "di", "ed")], device=device.kind)
    assert (shared_edge.truss, shared_edge.groups) == (4, 2)


@pytest.mark.parametrize("ids", [np.int32(1), np.int64(-(10**15)), np.uint64(2**56)])
def test_group_numbers_do_not_depend_on_the_order_of_rows(ids, device):
    ends = np.array(planted(4)).astype(ids.dtype) * ids
    shuffled = np.random.default_rng(0).permutation(ends)[:, ::-1]
    first = warploom.find_groups(tuple(ends.T), device="cpu")
    second = warploom.find_groups(tuple(shuffled.T), device=device.kind)
    assert first.groups > 3
    for name in ("groups", "members", "bridges"):
        assert first.table(name) == second.table(name)


@pytest.mark.parametrize(
    ("pairs", "truss", "highest"),
    [([(1, 1)], None, 0), ([("a", "b"), ("b", "c")], None, 2), (clique(1, 2, 3), 10**20, 3)],
)
def test_there_may_be_no_groups(pairs, truss, highest, device):
    found = warploom.find_groups(pairs, truss, device=device.kind)
    assert (found.groups, found.largest, found.bridges, found.max_truss) == (0, 0, 0, highest)
    assert not any(len(found.table(name)) for name in ("groups", "members", "bridges"))
    assert "<th>groups</th><td>0</td>" in found._repr_html_()
    count = warploom.count_triangles(pairs, per_edge=True, device=device.kind)
    assert (len(count.table("edges")), count.max_truss) == (count.edges, highest)


def test_a_long_cascade_of_rounds_ends(device):
    """A tube of triangles unravels from its open ends, a ring in each round."""
    around, rings = 6, 2000
    steps = [(0, 1), (1, 0), (1, 1)]
    pairs = [
        (ring * around + i, (ring + along) * around + (i + across) % around)
        for ring in range(rings)
        for i in range(around)
        for along, across in steps
        if ring + along < rings
    ]
    assert rows(warploom.find_groups(pairs, device=device.kind).table("trusses")) == [
        (3, len(pairs), 1)
    ]


def test_mistakes_are_named():
    triangle = clique(1, 2, 3)
    for truss in (2, 3.5, True, "many"):
        with pytest.raises(InputError, match="truss cannot be"):
            warploom.find_groups(triangle, truss)
    with pytest.raises(InputError, match="There are: groups, members"):
        warploom.find_groups(triangle).table("member")
    with pytest.raises(InputError, match="per_edge=True"):
        warploom.count_triangles(triangle).table("edges")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["kron16", "communities-small"])
def test_workloads_have_their_known_trusses(name, device):
    assert figures(graphs.edges(name), device) == TRUSSES[name]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["advogato", "as-topology", "astro-ph", "bcsstk29", "3elt"])
def test_real_networks_have_their_known_trusses(name, device, real_data):
    assert figures(real_data(f"graphs/{name}.parquet"), device) == TRUSSES[name]


@pytest.mark.parametrize("vertices", [12_000, 10**6])
def test_the_memory_that_is_asked_for_is_enough(vertices):
    """Lone triangles give the most groups, and the most members, for their edges."""
    corners = np.random.default_rng(0).integers(0, vertices, (60_000, 3))
    ends = corners.ravel(), np.roll(corners, 1, 1).ravel()
    with pytest.raises(InputError, match="too little to find this graph's trusses") as refusal:
        warploom.find_groups(tuple(ends), device="cpu", memory_limit="12MiB")
    limit = int(re.search(r"--memory-limit (\d+)MiB", str(refusal.value))[1]) << 20
    warploom.find_groups(tuple(ends), device="cpu")  # compiling takes memory too
    tracemalloc.start()
    try:
        found = warploom.find_groups(tuple(ends), device="cpu", memory_limit=limit)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found.groups > 40_000
    assert limit / 3 < peak <= found.peak_bytes <= limit


@pytest.mark.gpu
def test_a_graph_that_does_not_fit_the_gpu_is_peeled_on_the_host(gpu):
    import cupy

    edges = graphs.edges("kron16")
    whole = warploom.find_groups(edges, device="cuda")
    assert whole.device == "cuda"
    pool = cupy.get_default_memory_pool()
    pool.free_all_blocks()
    pool.set_limit(pool.total_bytes() + (40 << 20))  # enough to build the graph
    try:
        found = warploom.find_groups(edges, device="cuda")
    finally:
        pool.set_limit(0)
    assert (found.device, found.device_reason) == ("cpu", "the graph does not fit the GPU")
    assert found.table("members") == whole.table("members")


@pytest.mark.gpu
@pytest.mark.parametrize("name", ["kron18", "communities-small", "mesh-small"])
def test_twins_agree_on_every_edge_and_group(name, gpu):
    edges, twins = graphs.edges(name), ("cpu", "cuda")
    counts = [warploom.count_triangles(edges, per_edge=True, device=twin) for twin in twins]
    assert counts[0].table("edges") == counts[1].table("edges")
    first, second = (warploom.find_groups(edges, device=twin) for twin in twins)
    for table in ("groups", "members", "bridges", "trusses"):
        assert first.table(table) == second.table(table)
