"""Both twins number strings as a Python dict does, however the strings are cut into pieces."""

import numpy as np
import pyarrow as pa
import pytest

from warploom.gpu_kernels.devices import using
from warploom.gpu_kernels.strings import numberer
from warploom.gpu_kernels.strings.numberer import Numberer, as_strings, as_values, renumbered
from warploom.values.arrays import on_gpu, to_host


def words(seed, count):
    """Many repeats, of every length up to 40, and with one byte of difference anywhere."""
    random = np.random.default_rng(seed)
    lengths, marks = random.integers(0, 41, count), random.choice(list("a\0é9"), count)
    places = random.integers(0, lengths + 1)
    return [
        ("x" * at + mark + "x" * n)[:n] for n, at, mark in zip(lengths, places, marks, strict=True)
    ]


def awkward(strings):
    """In chunks, of which one is empty and none starts where its buffers do."""
    whole = pa.array(["before", *strings], pa.string() if len(strings) % 2 else pa.large_string())
    return pa.chunked_array([whole[1:8], whole[8:8], whole[8:]])


def assert_numbered(device, calls, limit=None):
    twin, known = Numberer(device, limit), {}
    for columns in calls:
        rows = [
            [known.setdefault(s, len(known)) for s in row] for row in zip(*columns, strict=True)
        ]
        found = twin.add(*map(awkward, columns))
        assert np.array([to_host(numbers) for numbers in found]).T.tolist() == rows
    assert twin.distinct().cast(pa.string()).to_pylist() == list(known)
    asked = words(99, 500)
    found = twin.find(awkward(asked))
    assert to_host(found).tolist() == [known.get(word, -1) for word in asked]
    with using(device) as xp:
        doubled = to_host(renumbered(found, xp.asarray(2 * np.arange(len(known), dtype=np.int32))))
    assert doubled.tolist() == [2 * known[word] if word in known else -1 for word in asked]
    return found


def test_strings_are_numbered_row_by_row_across_calls(device):
    calls = [[words(1, 9)], [words(2, 2000), words(3, 2000)], [[]], [words(4, 3001)] * 3]
    assert on_gpu(assert_numbered(device, calls)) == (device.kind == "cuda")


def test_an_empty_dictionary_finds_nothing(device):
    assert_numbered(device, [])


def test_pieces_are_cut_by_their_bytes(device, monkeypatch):
    monkeypatch.setattr(numberer, "_MOST_BYTES", 3000)
    assert_numbered(device, [[[*words(1, 400), "long" * 2000], words(2, 401)]])


@pytest.mark.parametrize("limit", [1, 1 << 20, 1 << 26])
def test_a_limit_changes_no_number(device, limit):
    """A GPU hands over to the host at once, midway, or never."""
    calls = [[words(1, 1000)], [[f"{n:050}" for n in range(6000)], words(2, 6000)]]
    assert not on_gpu(assert_numbered(device, calls, limit))


@pytest.mark.parametrize("distinct", [20_000, 2_000_000])
def test_a_gpu_keeps_to_the_limit_whether_or_not_the_distinct_ids_fit(gpu, distinct):
    ids, limit = np.arange(4_000_000) % distinct, 32 << 20
    # A pool of its own, since the shared one may have room left by other tests.
    with using(gpu) as cupy, cupy.cuda.using_allocator((pool := cupy.cuda.MemoryPool()).malloc):
        (numbers,) = Numberer(gpu, limit).add(pa.array(ids + 10**9).cast(pa.string()))
        assert 0 < pool.total_bytes() <= limit
    assert np.array_equal(numbers, ids)


def test_a_gpu_that_runs_out_of_memory_hands_over_to_the_host(gpu, monkeypatch):
    from warploom.gpu_kernels.strings import cuda

    grown = cuda._grown

    def fill_up(array, length):
        if length > 20_000:
            raise MemoryError
        return grown(array, length)

    monkeypatch.setattr(cuda, "_grown", fill_up)
    monkeypatch.setattr(cuda.CudaDictionary, "piece", 1)
    assert not on_gpu(assert_numbered(gpu, [[[*"ab" * 3000, *words(1, 3000)]]]))


def test_integers_are_numbered_by_their_bytes(device):
    twin = Numberer(device)
    (numbers,) = twin.add(as_strings(np.array([7, -1, 2**40, 7, 0, -1])))
    assert to_host(numbers).tolist() == [0, 1, 2, 0, 3, 1]
    assert as_values(twin.distinct(), np.int64).tolist() == [7, -1, 2**40, 0]


def test_millions_of_ids_get_the_numbers_that_arrow_gives(gpu):
    """So many have hashes in common, and threads race for the same cells."""
    ids = np.random.default_rng(0).zipf(1.1, 12_000_000) % 10**9
    text = pa.array(ids).cast(pa.string())
    expected = text.dictionary_encode().indices.to_numpy()
    src, dst = Numberer(gpu).add(*(text.take(np.arange(at, len(ids), 2)) for at in (0, 1)))
    assert np.array_equal(np.stack([to_host(src), to_host(dst)], axis=1).ravel(), expected)


def test_the_host_tells_apart_ids_whose_hashes_are_equal():
    """Among half a million, some thirty pairs share their 32 bits."""
    text = pa.array(np.arange(500_000) + 10**9).cast(pa.string())
    twin = Numberer(numberer._HOST)
    assert np.array_equal(twin.add(text)[0], np.arange(len(text)))
    assert np.array_equal(twin.find(text), np.arange(len(text)))
