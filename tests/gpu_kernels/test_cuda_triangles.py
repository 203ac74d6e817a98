"""Every CUDA triangle config against a sparse matrix product, at the edges of each structure."""

from functools import cache, partial
from math import comb

import numpy as np
import pytest
from scipy import sparse

from warploom.gpu_kernels.csr import build_csr
from warploom.gpu_kernels.triangles import open_counter
from warploom.gpu_kernels.triangles.configs import CONFIGS, HUBS
from warploom.graphs.count_on_device import CountOptions, count_piece, given_config
from warploom.graphs.footprints import counting_footprint
from warploom.values.execution import KernelConfig
from warploom.values.graph import Edges, Graph

every_config = pytest.mark.parametrize("config", CONFIGS, ids=lambda config: config.name)


def oriented(src, dst, size=None):
    """A graph numbered as given, so that a test decides what is a hub and whose row is long."""
    low, high = np.minimum(src, dst), np.maximum(src, dst)
    size = size or int(high.max()) + 1
    keep = low != high
    upper = sparse.csr_array((np.ones(keep.sum(), bool), (low[keep], high[keep])), (size, size))
    upper.sort_indices()
    return Graph(upper.indptr.astype(np.int32), upper.indices.astype(np.int32))


def oracle(graph):
    """Triangles per vertex: the lowest and highest corners from U·U, the middle from U·Uᵀ."""
    shape = (graph.size, graph.size)
    upper = sparse.csr_array(
        (np.ones(graph.edges, np.int64), graph.neighbors, graph.offsets), shape
    )
    ends, middles = (upper @ upper) * upper, (upper @ upper.T) * upper
    return ends.sum(axis=1) + ends.sum(axis=0) + middles.sum(axis=0)


def random_graph(seed, vertices, rows, skew=1, size=None):
    """Ends crowd toward the top numbers as `skew` grows."""
    ends = np.random.default_rng(seed).random((2, rows)) ** skew
    return oriented(*((size or vertices) - 1 - (ends * vertices).astype(int)), size)


def fan(neighbors, sources=3, size=None):
    """Vertices 0..sources share a row, whose members also form a path."""
    neighbors = np.asarray(neighbors)
    low = np.arange(sources + 1)
    src = [np.repeat(low, len(neighbors)), low[:-1], neighbors[:-1]]
    dst = [np.tile(neighbors, len(low)), np.full(sources, sources), neighbors[1:]]
    return oriented(np.concatenate(src), np.concatenate(dst), size)


def side_by_side(graphs):
    """One graph of disjoint parts, all of them below the hubs."""
    starts = np.cumsum([0, *(graph.size for graph in graphs)])
    parts = list(zip(graphs, starts, strict=False))
    src = [start + np.repeat(np.arange(g.size), np.diff(g.offsets)) for g, start in parts]
    dst = [start + g.neighbors for g, start in parts]
    return oriented(np.concatenate(src), np.concatenate(dst), starts[-1] + HUBS)


def colliding(count):
    """Numbers that share both slots of the smallest table, under its first pair of hashes."""
    numbers = np.arange(8, 60_000, dtype=np.uint32)
    first, second = (numbers * np.uint32(factor) >> 26 for factor in (0x9E3779B1, 0x85EBCA6B))
    found = numbers[(first == first[0]) & (second == second[0])][:count]
    assert len(found) >= 3
    return found.astype(int)


def around(*sizes):
    return [size + step for size in sizes for step in (-1, 0, 1)]


GRAPHS = {
    "no edges": lambda: Graph(np.zeros(4, np.int32), np.zeros(0, np.int32)),
    "one edge": lambda: oriented(np.array([0]), np.array([1])),
    "sparse": lambda: random_graph(1, 500, 1500),
    "skewed": lambda: random_graph(2, 3000, 12_000, skew=4),
    "dense": lambda: random_graph(3, 150, 9000),
    "bipartite": lambda: oriented(np.repeat(np.arange(40), 50), np.tile(np.arange(40, 90), 40)),
    "across the first hub": lambda: oriented(
        *np.random.default_rng(4).integers(0, 400, (2, 9000)), HUBS + 200
    ),
    "first and last hub": lambda: fan([4, 5, 6, 7, HUBS + 4, HUBS + 5], size=HUBS + 6),
    "rows at each chunk and table size": lambda: side_by_side(
        [fan(np.arange(4, 4 + n)) for n in around(4, 8, 32, 128, 192, 384, 768, 1536)]
    ),
    "spans at each task size": lambda: side_by_side(
        [fan(np.arange(n + 1, n + 3), sources=n) for n in around(32, 512, 1024, 2048, 4096)]
    ),
    "a row of hubs and others": lambda: fan(np.arange(4, HUBS + 9000, 17)),
    "colliding numbers": lambda: fan(colliding(12), size=2 * HUBS),
}


@cache
def case(name):
    graph = GRAPHS[name]()
    return graph, oracle(graph)


def assert_exact(graph, expected, gpu, config):
    assert open_counter(graph, gpu, config).count() == expected.sum() // 3
    found = open_counter(graph, gpu, config, per_vertex=True).count_per_vertex()
    np.testing.assert_array_equal(found.get(), expected)


@every_config
@pytest.mark.parametrize("name", GRAPHS)
def test_every_config_is_exact(gpu, config, name):
    assert_exact(*case(name), gpu, config)


@every_config
def test_64_bit_offsets(gpu, config):
    graph, expected = case("skewed")
    assert_exact(Graph(graph.offsets.astype(np.int64), graph.neighbors), expected, gpu, config)


@every_config
@pytest.mark.usefixtures("eager_core")
def test_shares_of_separate_counters_add_up(gpu, config):
    graph, expected = case("skewed")
    shares = [open_counter(graph, gpu, config).count(share, 3) for share in range(3)]
    assert sum(shares) == expected.sum() // 3


@pytest.fixture
def eager_core(gpu, monkeypatch):
    """Makes a core worth its cost on a small graph."""
    from warploom.gpu_kernels.triangles import cuda_index

    monkeypatch.setattr(cuda_index, "CORE_START_UP", 0)
    monkeypatch.setattr(cuda_index, "PRODUCTS_PER_LOOKUP", 1e12)
    monkeypatch.setattr(cuda_index, "CORE_BYTES_PER_EDGE", 1e6)


@pytest.mark.parametrize("capability", [75, 90, 120])
@pytest.mark.parametrize(
    ("vertices", "most"), [(300, 1024), *((n, 1024) for n in around(1024, 2048)), (5000, 2048)]
)
@pytest.mark.usefixtures("eager_core")
def test_the_core_at_its_boundaries(gpu, monkeypatch, vertices, most, capability):
    from warploom.gpu_kernels.triangles import cuda_index

    real, posed = cuda_index.attribute, {"ComputeCapability": capability}
    monkeypatch.setattr(cuda_index, "attribute", lambda name: posed.get(name) or real(name))
    assert cuda_index.has_bit_product() == (capability == 90)
    graph = random_graph(vertices, vertices, 30_000, skew=2)
    counter = open_counter(graph, gpu, KernelConfig("pivot", 128, hubs=HUBS, core=most))
    assert counter._index.layout.core_size == most
    assert counter.count() == oracle(graph).sum() // 3


def test_sources_in_bands(gpu, monkeypatch):
    from warploom.gpu_kernels.triangles import cuda_index

    monkeypatch.setattr(cuda_index, "attribute", lambda name: 5000)
    graph = random_graph(5, HUBS + 5000, 30_000, skew=8)
    counter = open_counter(graph, gpu, KernelConfig("pivot", 128, hubs=HUBS))
    assert counter._index.layout.bands > 4
    assert counter.count() == oracle(graph).sum() // 3


@pytest.fixture
def plans(gpu, monkeypatch):
    """The passes in which spans are filed, on graphs too small to need several."""
    from warploom.gpu_kernels.triangles import cuda_index

    tried, file = [], cuda_index._file_spans
    monkeypatch.setattr("warploom.gpu_kernels.csr.cuda_bins.ONE_PASS_ITEMS", 0)
    monkeypatch.setattr(cuda_index, "_file_spans", lambda *a: tried.append(a[-1]) or file(*a))
    return tried


@pytest.mark.parametrize("offsets", [np.int32, np.int64])
@pytest.mark.parametrize(
    ("skew", "thrifty", "passes"), [(2, False, 3), (12, False, 2), (12, True, 1)]
)
def test_spans_are_filed_in_as_few_passes_as_suit(gpu, plans, skew, thrifty, passes, offsets):
    graph = random_graph(6, 2**19 + 5000, 30_000, skew=skew)
    given = Graph(graph.offsets.astype(offsets), graph.neighbors)
    config = KernelConfig("pivot", 128, hubs=HUBS)
    counter = open_counter(given, gpu, config, per_vertex=True, thrifty=thrifty)
    np.testing.assert_array_equal(counter.count_per_vertex().get(), oracle(graph))
    assert list(map(len, plans)) == [passes]


@pytest.mark.usefixtures("eager_core")
def test_spans_go_straight_to_their_buckets_if_memory_runs_out(gpu, plans, monkeypatch):
    from warploom.gpu_kernels.csr.cuda_bins import Binning

    def finish(binning, finish=Binning.finish):
        if len(plans) == 1:
            raise MemoryError
        return finish(binning)

    monkeypatch.setattr(Binning, "finish", finish)
    graph, expected = case("skewed")
    counter = open_counter(graph, gpu, KernelConfig("pivot", 128, hubs=HUBS, core=1024))
    assert (counter.count(), plans) == (expected.sum() // 3, [[6, 0], [0]])


@pytest.mark.parametrize(("spare", "passes"), [(-1, 1), (0, 2)])
def test_a_tight_limit_makes_the_index_thrifty(gpu, plans, spare, passes):
    graph, expected = case("skewed")
    limit = 2 * counting_footprint(False, gpu).of(graph.edges, graph.size) + spare
    options = CountOptions(partial(given_config, KernelConfig("pivot", 128)), limit=limit)
    tally = count_piece(graph, options, 0, 1, gpu)
    assert (tally.triangles, len(plans[0])) == (expected.sum() // 3, passes)
    assert tally.peak_bytes <= limit


@pytest.mark.parametrize("kernel", ["hash", "pivot"])
def test_a_row_too_long_for_a_span_takes_the_slower_path(gpu, kernel):
    leaves = np.arange(1, 2**18 + 2)
    graph = oriented(np.r_[np.zeros_like(leaves), leaves[:-1]], np.r_[leaves, leaves[1:]])
    assert open_counter(graph, gpu, KernelConfig(kernel, 128)).count() == len(leaves) - 1


def test_large_clique_passes_32_bits(gpu):
    graph = build_csr(Edges(*np.triu_indices(2960, 1)), gpu)
    for config in CONFIGS:
        assert open_counter(graph, gpu, config).count() == comb(2960, 3) > 2**32, config.name


def test_large_star_with_one_triangle(gpu):
    leaves = np.arange(1, 1_000_001)
    graph = build_csr(Edges(np.r_[np.zeros_like(leaves), 1], np.r_[leaves, 2]), gpu)
    for config in CONFIGS:
        assert open_counter(graph, gpu, config).count() == 1, config.name
