"""`warploom doctor` and the choice of devices say what is missing and how to mend it."""

import sys
from types import SimpleNamespace

import pytest

from warploom.gpu_kernels import devices


@pytest.fixture
def host(monkeypatch):
    """Sets up a host with or without a driver, CuPy and NVRTC."""

    def no_nvrtc():
        raise OSError("libnvrtc.so.13: cannot open shared object file")

    def lacking(part):
        monkeypatch.delitem(sys.modules, "cupy", raising=False)
        monkeypatch.setattr(devices.driver, "is_installed", lambda: part != "driver")
        monkeypatch.setattr(devices, "find_spec", lambda name: None if part == "CuPy" else name)
        if part == "NVRTC":
            runtime = SimpleNamespace(getDeviceCount=lambda: 0)
            cuda = SimpleNamespace(runtime=runtime, nvrtc=SimpleNamespace(getVersion=no_nvrtc))
            monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(cuda=cuda))
        devices.probe.cache_clear()
        devices._say_gpu_is_idle.cache_clear()

    yield lacking
    devices.probe.cache_clear()


@pytest.mark.parametrize(
    ("part", "cure"), [("driver", "580"), ("CuPy", '".[cuda]"'), ("NVRTC", '".[cuda]"')]
)
def test_a_missing_part_is_named_with_its_cure(cli, host, tmp_path, part, cure):
    host(part)
    findings = {f["part"]: f for f in cli("doctor", "--store", tmp_path, "--json").json}
    assert findings["gpu"]["status"] == findings["store"]["status"] == "absent"
    assert part in findings["gpu"]["found"]
    assert cure in findings["gpu"]["cure"]


def test_a_broken_store_fails(cli, tmp_path):
    (tmp_path / "file").write_text("")
    outcome = cli("doctor", "--store", tmp_path / "file")
    assert outcome.status == 1
    assert "cannot be a store" in outcome.out


@pytest.mark.parametrize(("part", "hints"), [("CuPy", 1), ("driver", 0)])
def test_an_idle_gpu_gets_one_hint(cli, host, part, hints):
    host(part)
    outcome = cli("triangles", "examples/links.csv", "--json")
    assert outcome.json["device"] == "cpu"
    assert part in outcome.json["device_reason"]
    assert outcome.err.count("The GPU is idle") == hints


def test_cuda_fails_rather_than_falling_back(cli, host):
    host("driver")
    outcome = cli("triangles", "examples/links.csv", "--device", "cuda")
    assert (outcome.status, outcome.out) == (1, "")
    assert "no NVIDIA driver" in outcome.err
