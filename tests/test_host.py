"""A container's limits, read from made-up control groups."""

import os
import subprocess
import sys

import pytest

from warploom import host
from warploom.gpu_kernels.devices import free_bytes
from warploom.values.execution import Device

MIB = 2**20


@pytest.fixture
def container(tmp_path, monkeypatch):
    """Puts this process in the group /pod/job/step, on a host with 64 cores."""

    def make(version, files, root="/"):
        mount = tmp_path / "the groups"
        for name, text in files.items():
            (mount / name).parent.mkdir(parents=True, exist_ok=True)
            (mount / name).write_text(f"{text}\n")
        names = "" if version == 2 else "cpu,cpuacct,memory"
        kind = "cgroup2 cgroup2 rw" if version == 2 else f"cgroup cgroup rw,{names}"
        place = str(mount).replace(" ", r"\040")
        (tmp_path / "cgroup").write_text(f"3:cpuset:/other\n0:{names}:/pod/job/step\n")
        (tmp_path / "mountinfo").write_text(f"37 36 0:33 {root} {place} rw shared:9 - {kind}\n")

    monkeypatch.setattr(host, "PROC", tmp_path)
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr("pyarrow.set_cpu_count", lambda count: None)
    return make


@pytest.mark.parametrize(
    ("version", "files", "root", "expected"),
    [
        (2, {}, "/", 64),
        (2, {"pod/job/step/cpu.max": "max 100000"}, "/", 64),
        (2, {"pod/job/step/cpu.max": "50000 100000"}, "/", 1),
        (2, {"pod/job/step/cpu.max": "800000 100000", "pod/cpu.max": "250000 100000"}, "/", 3),
        (2, {"step/cpu.max": "400000 100000"}, "/pod/job", 4),
        (2, {"cpu.max": "400000 100000"}, "/another", 64),
        (1, {"pod/cpu.cfs_quota_us": -1, "pod/cpu.cfs_period_us": 100000}, "/", 64),
        (1, {"pod/cpu.cfs_quota_us": 200000, "pod/cpu.cfs_period_us": 100000}, "/", 2),
        (1, {"cpu.cfs_quota_us": 50000, "cpu.cfs_period_us": 10000}, "/pod/job/step", 5),
    ],
)
def test_the_tightest_cpu_quota_counts(container, version, files, root, expected):
    container(version, files, root)
    assert host.cores.__wrapped__() == expected


@pytest.mark.parametrize(
    ("version", "files", "expected"),
    [
        (2, {"pod/job/step/memory.max": "max", "pod/memory.max": 9 * MIB}, 9),
        (2, {"pod/job/memory.high": 7 * MIB, "pod/job/memory.max": 9 * MIB}, 7),
        (2, {"pod/memory.max": 9 * MIB, "pod/memory.current": 10 * MIB}, 0),
        (
            2,
            {
                "pod/job/step/memory.max": 20 * MIB,
                "pod/memory.max": 30 * MIB,
                "pod/memory.current": 29 * MIB,
                "pod/memory.stat": f"anon 5\nactive_file {MIB}\ninactive_file {2 * MIB}",
            },
            4,
        ),
        (
            1,
            {
                "pod/job/step/memory.limit_in_bytes": 9223372036854771712,
                "pod/job/memory.limit_in_bytes": 30 * MIB,
                "pod/job/memory.usage_in_bytes": 20 * MIB,
                "pod/job/memory.stat": f"inactive_file 0\ntotal_inactive_file {5 * MIB}",
            },
            15,
        ),
    ],
)
def test_free_memory_is_what_the_fullest_group_has_left(container, version, files, expected):
    container(version, files)
    assert free_bytes(Device("cpu")) == expected * MIB


def test_arrow_and_polars_follow_numba_num_threads(tmp_path):
    (tmp_path / "edges.txt").write_text("1 2\n2 3\n3 1\n")
    script = (
        "import pyarrow, warploom\n"
        "warploom.count_triangles('edges.txt', device='cpu')\n"
        "import polars\n"
        "print(pyarrow.cpu_count(), polars.thread_pool_size())"
    )
    environment = {**os.environ, "NUMBA_NUM_THREADS": "1"}
    environment.pop("POLARS_MAX_THREADS", None)
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True
    )
    assert done.stdout.split() == [b"1", b"1"], done.stderr
