"""The CUDA CSR holds exactly the distinct edges, whichever path its rows take."""

import numpy as np
import pytest

from warploom import InputError
from warploom.gpu_kernels.csr import build_csr
from warploom.values.graph import Edges

BINS = "warploom.gpu_kernels.csr.cuda_bins"


def assert_built(src, dst, gpu):
    graph = build_csr(Edges(src, dst), gpu).to_host()
    lower = np.repeat(np.arange(graph.size), np.diff(graph.offsets))
    assert (lower < graph.neighbors).all()
    assert (np.diff(lower * graph.size + graph.neighbors) > 0).all()
    ids = np.arange(graph.size) if graph.ids is None else graph.ids
    rows = list(zip(src.tolist(), dst.tolist(), strict=True))
    expected = {frozenset(row) for row in rows if row[0] != row[1]}
    found = zip(ids[lower].tolist(), ids[graph.neighbors].tolist(), strict=True)
    assert set(map(frozenset, found)) == expected
    loops = [a for a, b in rows if a == b]
    assert (graph.self_loops, graph.repeats) == (len(loops), len(rows) - len(loops) - len(expected))
    assert set(ids[graph.present].tolist()) == set(loops)
    return graph


@pytest.fixture
def cuda(gpu):
    from warploom.gpu_kernels.csr import cuda

    return cuda


def rows_of_every_length():
    """Raw rows at the limit of each sorting network, with about half of their items repeated."""
    limits = [2**bits + step for bits in (*range(1, 12), 13) for step in (-1, 0, 1)]
    rng = np.random.default_rng(0)
    # A warp sorts 32 rows as the longest needs, so each limit has shorter rows beside it.
    sizes = np.concatenate([[size, *rng.integers(0, min(size, 128) + 1, 31)] for size in limits])
    sizes = np.r_[sizes, np.zeros(32, int)]
    dst = np.concatenate([rng.integers(0, max(size, 1), size) for size in sizes]) + len(sizes)
    dst[:: len(dst) // 50] = 32 * 400 - 1  # the number of vertices is a multiple of 32 too
    order = rng.permutation(len(dst))
    return np.repeat(np.arange(len(sizes)), sizes)[order], dst[order]


@pytest.mark.parametrize("wide", [False, True])
def test_rows_of_every_length(gpu, cuda, monkeypatch, wide):
    monkeypatch.setattr(cuda, "_rank", lambda _: (None, None, False))  # ranking would shorten them
    monkeypatch.setattr(f"{BINS}.ONE_PASS_ITEMS", 0)
    monkeypatch.setattr(cuda, "NARROW_ROWS", 0 if wide else 2**31)
    graph = assert_built(*rows_of_every_length(), gpu)
    assert graph.offsets.itemsize == (8 if wide else 4)


@pytest.mark.parametrize("bits_per_pass", [3, 9, 11])
@pytest.mark.parametrize("skew", [1, 5])
def test_sampled_degrees_and_several_passes(gpu, cuda, monkeypatch, skew, bits_per_pass):
    monkeypatch.setattr(f"{BINS}.ONE_PASS_ITEMS", 0)
    monkeypatch.setattr(f"{BINS}.BITS_PER_PASS", bits_per_pass)
    monkeypatch.setattr(cuda, "FULL_SAMPLE_ROWS", 4000)
    ends = (np.random.default_rng(skew).random((2, 20_001)) ** skew * 3001).astype(np.int32)
    graph = assert_built(*ends, gpu)
    assert graph.ranked == (skew > 1)
    assert not graph.ranked or graph.ids[-1] == 0  # the busiest id


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_mesh_takes_one_pass_only_if_its_rows_are_in_order(gpu, cuda, monkeypatch, shuffled):
    planned, plan = [], cuda.shifts_for
    monkeypatch.setattr(f"{BINS}.ONE_PASS_ITEMS", 0)
    monkeypatch.setattr(cuda, "shifts_for", lambda *sizes: planned.append(sizes) or plan(*sizes))
    src = np.repeat(np.arange(40_000), 2)
    order = np.random.default_rng(0).permutation(len(src)) if shuffled else slice(None)
    assert not assert_built(src[order], (src + np.tile([1, 200], 40_000))[order], gpu).ranked
    assert bool(planned) == shuffled


@pytest.mark.parametrize(
    "ids",
    [
        np.array([-(2**63), -1, 0, 2**32, 2**63 - 1]),
        np.array([0, 1, 2**63, 2**64 - 2, 2**64 - 1], np.uint64),
        np.array([0, 5, 2**31 - 1, 2**31, 2**32 - 1], np.uint32),
        np.array([-128, -1, 0, 1, 127], np.int8),
        np.array([0, 1, 2, 3, 2**31 - 1], np.int32),
    ],
    ids=lambda ids: ids.dtype.name,
)
def test_ids_of_any_width_and_sign(gpu, ids):
    assert_built(*ids[np.random.default_rng(0).integers(0, 5, (40, 2)).T], gpu)


def test_ids_that_no_integer_type_holds(gpu):
    with pytest.raises(InputError, match="negative ids"):
        build_csr(Edges(np.array([-1]), np.array([2**64 - 1], np.uint64)), gpu)


def test_only_loops(gpu, monkeypatch):
    monkeypatch.setattr(f"{BINS}.ONE_PASS_ITEMS", 0)
    assert assert_built(np.arange(5000), np.arange(5000), gpu).edges == 0


@pytest.mark.parametrize("layout", ["plain", "strided", "pinned"])
def test_upload_in_pieces(gpu, monkeypatch, layout):
    from warploom.gpu_kernels import transfer

    monkeypatch.setattr(transfer, "PIECE_BYTES", 64)
    array = (
        transfer.pinned_empty(8008).view(np.int64) if layout == "pinned" else np.empty(1001, int)
    )
    array[:] = np.arange(1001)
    array = array[::-2] if layout == "strided" else array
    seen = []
    uploaded = transfer.upload(array, each=lambda piece: seen.append(len(piece)))
    np.testing.assert_array_equal(uploaded.get(), array)
    assert sum(seen) == len(array)
