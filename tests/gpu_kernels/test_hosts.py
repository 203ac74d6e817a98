"""Hosts that are not ideal: an old GPU, a full one, and nowhere to cache compiled code."""

import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from warploom import count_triangles
from warploom.errors import DeviceError
from warploom.gpu_kernels import devices, driver
from warploom.values.execution import Device


@pytest.fixture
def v100(monkeypatch):
    """Stands in for CuPy on a host with one old GPU."""
    properties = {"name": b"Tesla V100", "major": 7, "minor": 0}
    runtime = SimpleNamespace(getDeviceCount=lambda: 1, getDeviceProperties=lambda _: properties)
    runtime.getDevice, runtime.setDevice = lambda: 0, lambda gpu: None
    nvrtc = SimpleNamespace(getVersion=lambda: (13, 0))
    cuda = SimpleNamespace(runtime=runtime, nvrtc=nvrtc)
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(cuda=cuda, ndarray=()))
    monkeypatch.setattr(devices, "find_spec", lambda name: name)
    devices.probe.cache_clear()
    yield
    devices.probe.cache_clear()


@pytest.mark.usefixtures("v100")
def test_a_gpu_that_is_too_old_is_passed_over():
    result = count_triangles([(0, 1), (1, 2), (2, 0)])
    assert (result.triangles, result.device) == (1, "cpu")
    assert "V100 is older" in result.device_reason


@pytest.mark.usefixtures("v100")
@pytest.mark.parametrize(("status", "expected"), [(2, DeviceError), (700, RuntimeError)])
def test_only_a_lack_of_memory_is_put_into_words(status, expected):
    error = RuntimeError("CUDA")
    error.status = status
    with pytest.raises(expected) as caught, devices.using(Device("cuda")):
        raise error
    assert isinstance(caught.value, MemoryError) == (status == 2)


@pytest.mark.usefixtures("v100")
@pytest.mark.parametrize(("used_before", "current_after"), [(set(), 1), ({0}, 0)])
def test_using_one_gpu_makes_no_context_on_another(monkeypatch, used_before, current_after):
    """Since CUDA 12, selecting a GPU makes a context there."""
    selected, runtime = list(used_before), sys.modules["cupy"].cuda.runtime
    runtime.getDevice, runtime.setDevice = lambda: [0, *selected][-1], selected.append
    monkeypatch.setattr(driver, "has_context", selected.__contains__)
    with devices.using(Device("cuda", 1)), devices.on_device(1):
        assert runtime.getDevice() == 1
    assert set(selected) == {1, *used_before}
    assert runtime.getDevice() == current_after


def test_the_driver_knows_a_gpus_context_and_uuid(gpu):
    script = """
from warploom.gpu_kernels import devices, driver
gpu = devices.choose_devices("cuda")[0]
import cupy
print(devices.hardware_id(gpu), cupy.cuda.runtime.getDevice(), driver.has_context(0))
with devices.using(gpu):
    print(driver.has_context(0))
"""
    uuid, *rest = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert rest == ["0", "False", "True"]
    assert uuid in subprocess.check_output(["nvidia-smi", "-L"], text=True)


def test_loops_compile_where_no_folder_is_writable(tmp_path):
    (tmp_path / "__pycache__").write_text("A file, so not even root can write below it.")
    (tmp_path / "loop.py").write_text(
        "from warploom.jit import serial\n"
        "double = serial(lambda number: 2 * number)\n"
        "print(double(2), double._dispatcher().stats.cache_path)\n"
    )
    folders = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), tmp_path / "__pycache__")
    command = [sys.executable, tmp_path / "loop.py"]
    assert subprocess.check_output(command, env=os.environ | folders).split() == [b"4", b"None"]
