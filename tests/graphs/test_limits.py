"""A job that does not fit is split, keeps to its limit, and gives the same answers."""

import errno
import os
import re
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from benchmarks.workloads import graphs as workloads
from tests.graphs.samples import band, bipartite, skewed, star
from tests.memory import traced_peak
from warploom import InputError, count_triangles
from warploom.errors import DeviceError, WarploomError
from warploom.gpu_kernels import devices
from warploom.graphs import building, count_on_device
from warploom.values.execution import Device
from warploom.values.graph import Edges

pytestmark = pytest.mark.slow

MIB = 2**20
LARGE = skewed(1, 20_000, 1_200_000)


@pytest.fixture(scope="module")
def whole():
    return count_triangles(LARGE, device="cpu", per_vertex=True)


def test_a_split_job_has_the_same_table(device, whole):
    result = count_triangles(LARGE, device=device.kind, memory_limit="7MiB", per_vertex=True)
    assert result.blocks > 1
    assert result.peak_bytes <= 7 * MIB
    assert (result.triangles, result.repeats) == (whole.triangles, whole.repeats)
    assert result.table().equals(whole.table())


@pytest.mark.parametrize("mebibytes", [7, 16, 40])
def test_what_is_taken_from_the_driver_keeps_to_the_limit(gpu, whole, mebibytes):
    with devices.using(gpu) as cupy:
        pool = cupy.get_default_memory_pool()
        pool.free_all_blocks()
        before = pool.total_bytes()
        result = count_triangles(LARGE, device=[gpu.index], memory_limit=mebibytes * MIB)
        assert pool.total_bytes() - before <= mebibytes * MIB
    assert result.triangles == whole.triangles


def test_kron18_in_32_mebibytes(device):
    result = count_triangles(workloads.edges("kron18"), device=device.kind, memory_limit="32MiB")
    assert (result.edges, result.triangles) == workloads.FACTS["kron18"]
    assert result.blocks > 1
    assert result.peak_bytes <= 32 * MIB


SHAPES = {
    "dense ids": lambda: LARGE,
    "scattered ids": lambda: tuple(
        ends.astype(np.int64) * 10**9 for ends in skewed(2, 140_000, 400_000, 1)
    ),
    "a few edges, repeated": lambda: skewed(3, 5, 2_000_000),
    "star": lambda: star(200_000, 7),
    "no triangles": lambda: bipartite(1000, 1500),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_least_limit_that_is_named_works_and_holds(device, shape):
    rows = SHAPES[shape]()
    expected = count_triangles(rows, device="cpu", per_vertex=True).triangles
    with pytest.raises(InputError, match="the least that works") as refusal:
        count_triangles(rows, device=device.kind, memory_limit="100KiB", per_vertex=True)
    least = re.search(r"--memory-limit (\d+)MiB", refusal.value.hint)[1]

    def count():
        return count_triangles(
            rows, device=device.kind, memory_limit=f"{least}MiB", per_vertex=True
        )

    result = count()  # which also loads the code, outside the measurement
    assert result.triangles == expected
    assert result.peak_bytes <= int(least) * MIB
    if device.kind == "cpu":  # whose figure is derived, so measure it
        assert traced_peak(count) <= result.peak_bytes


STREAMED = {
    "skewed": lambda: skewed(4, 3000, 60_000),
    "even degrees": lambda: band(5000, 12),
    "offset ids": lambda: tuple(ends.astype(np.int64) - 2**40 for ends in skewed(5, 3000, 60_000)),
    "scattered ids": lambda: tuple(ends.astype(np.int64) << 40 for ends in skewed(6, 3000, 60_000)),
    "only loops": lambda: (np.arange(60_000) % 7,) * 2,
}


@pytest.mark.parametrize("shape", STREAMED)
@pytest.mark.parametrize("names", [False, True])
def test_rows_streamed_through_a_gpu_give_the_same_graph(gpu, caplog, shape, names):
    edges, limit = Edges(*STREAMED[shape]()), 2 * MIB + 350_000
    if names:  # with a last one that is on no row
        ids, ends = np.unique([edges.src, edges.dst], return_inverse=True)
        edges = Edges(*ends.reshape(2, -1), pa.array([*ids, 10**15]))
    with caplog.at_level("INFO"):
        found, peak_bytes = building.build(edges, gpu, limit)
    assert not caplog.text
    assert 0 < peak_bytes <= limit - 2 * MIB + 20_000
    expected, _ = building.build(edges, Device("cpu"))
    for field in ("offsets", "neighbors", "ids", "ranked", "self_loops", "repeats"):
        assert np.array_equal(getattr(found, field), getattr(expected, field)), field


def test_a_count_leaves_nothing_in_the_pool(gpu):
    """In a new process, since what is cached for good is allocated by the first call."""
    script = (
        "import cupy, warploom;"
        "warploom.count_triangles([(0, 1), (1, 2), (2, 0)], device=[0], config='gcn');"
        "print(cupy.get_default_memory_pool().used_bytes())"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "0"


def test_streaming_stays_within_the_pools_one_block(gpu, monkeypatch):
    from warploom.gpu_kernels.csr import cuda_streaming

    monkeypatch.setattr(cuda_streaming, "_SPARE_BYTES", 2**14)  # which would hide the gaps
    with devices.using(gpu) as cupy:
        pool = cupy.get_default_memory_pool()
        pool.free_all_blocks()
        before = pool.total_bytes()
        graph, _ = building.build(Edges(*skewed(1, 12_000, 130_000, 4)), gpu, 10**6)
        assert pool.total_bytes() - before <= 10**6
    assert graph.edges > 0


def test_little_free_memory_splits_a_job_unasked(monkeypatch, whole):
    monkeypatch.setattr("warploom.graphs.footprints._ASSUMED_FREE", {"cpu": 0})
    monkeypatch.setattr(devices, "free_bytes", lambda device: 8 * MIB)
    result = count_triangles(LARGE, device="cpu")
    assert result.blocks > 1
    assert result.triangles == whole.triangles


def test_running_out_of_memory_leads_to_smaller_blocks(device, monkeypatch, whole):
    open_counter = count_on_device.open_counter

    def short_of_memory(graph, *arguments, **options):
        if graph.edges > whole.edges // 2:
            raise MemoryError
        return open_counter(graph, *arguments, **options)

    def no_memory(*_):
        raise MemoryError

    monkeypatch.setattr(count_on_device, "open_counter", short_of_memory)
    monkeypatch.setattr(building, "build_csr", no_memory)
    result = count_triangles(LARGE, device=device.kind)
    assert result.blocks > 1
    assert result.triangles == whole.triangles


def test_a_device_with_no_memory_at_all_is_reported(monkeypatch):
    def no_memory(*_, **__):
        raise MemoryError

    monkeypatch.setattr(count_on_device, "open_counter", no_memory)
    with pytest.raises(DeviceError, match="ran out of memory"):
        count_triangles([(1, 1)])


def test_a_full_disk_is_reported(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "posix_fallocate", full, raising=False)
    with pytest.raises(WarploomError, match=r"Cannot spill .* No space left.*TMPDIR"):
        count_triangles(LARGE, device="cpu", memory_limit="7MiB")


@pytest.mark.parametrize("limit", [None, "12MiB"])
def test_one_gpu_listed_twice(gpu, whole, limit):
    result = count_triangles(LARGE, device=[0, 0], memory_limit=limit, per_vertex=True)
    assert result.blocks > 2 if limit else result.blocks == 2
    assert result.table().equals(whole.table())
