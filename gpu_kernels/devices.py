"""Finds the devices to run on, and says why they were picked."""

import logging
import platform
import socket
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from types import ModuleType
from typing import NamedTuple, Self

import numpy as np

from warploom import host
from warploom.errors import DeviceError, InputError
from warploom.gpu_kernels import driver
from warploom.values.execution import Device

INSTALL_HINT = 'In the checkout, run: pip install ".[cuda]"'
_OLDEST = (7, 5)  # that CUDA 13 compiles for
_OUT_OF_MEMORY = 2  # the status in both the runtime's errors and the driver's


class DeviceFullError(DeviceError, MemoryError):
    """CUDA itself found no room, as for a context or a module. CuPy's pool has its own error."""


class Probe(NamedTuple):
    """The usable GPUs' names or, where there are none, what is missing and how to mend it."""

    gpus: tuple[str, ...] = ()
    problem: str = ""
    cure: str = ""


@cache
def probe() -> Probe:
    """Look for GPUs. CuPy takes a while to import, so a host with no driver never loads it."""
    if "cupy" not in sys.modules and not driver.is_installed():
        return Probe((), "no NVIDIA driver was found", "Install NVIDIA's driver, 580 or newer.")
    if find_spec("cupy") is None:
        return Probe((), "an NVIDIA driver is here, but CuPy is not installed", INSTALL_HINT)
    try:
        import cupy

        runtime = cupy.cuda.runtime
        found = [runtime.getDeviceProperties(i) for i in range(runtime.getDeviceCount())]
    except (ImportError, RuntimeError) as error:
        cure = "Check `nvidia-smi` (driver 580 or newer) and CUDA_VISIBLE_DEVICES."
        return Probe((), f"CUDA found no usable GPU ({str(error).strip().splitlines()[0]})", cure)
    try:
        cupy.cuda.nvrtc.getVersion()
    except (ImportError, OSError, RuntimeError):
        return Probe((), "NVRTC, which compiles the kernels, is not installed", INSTALL_HINT)
    if not found:
        return Probe((), "no GPU is visible", "Check `nvidia-smi` and CUDA_VISIBLE_DEVICES.")
    for gpu in found:
        if (gpu["major"], gpu["minor"]) < _OLDEST:
            problem = f"the {gpu['name'].decode()} is older than compute capability 7.5"
            return Probe((), problem, "If there is a newer GPU, name it in CUDA_VISIBLE_DEVICES.")
    return Probe(tuple(gpu["name"].decode() for gpu in found))


def choose_devices(request: str | Sequence[int] = "auto") -> tuple[Device, ...]:
    """The devices for `auto`, `cpu`, `cuda` or a list of GPU numbers, which may repeat."""
    if request == "cpu":
        return (_cpu("asked for"),)
    gpus, problem, cure = probe()
    if not gpus:
        if request == "auto":
            if cure == INSTALL_HINT:
                _say_gpu_is_idle(problem)
            return (_cpu(problem),)
        raise DeviceError(f"A GPU was asked for, but {problem}.", f"{cure} Or use --device cpu.")
    numbers = range(len(gpus)) if isinstance(request, str) else request
    if not numbers or not all(0 <= number < len(gpus) for number in numbers):
        raise InputError(
            f"The GPUs asked for are {list(numbers)}, but the visible ones are "
            f"{list(range(len(gpus)))}.",
            hint="List visible GPUs, or use auto.",
        )
    reason = "a GPU was found" if request == "auto" else "asked for"
    return tuple(Device("cuda", number, gpus[number], reason) for number in numbers)


@cache  # once in a process is enough
def _say_gpu_is_idle(problem: str) -> None:
    logging.getLogger(__name__).warning("The GPU is idle: %s. %s", problem, INSTALL_HINT)


def _cpu(reason: str) -> Device:
    return Device("cpu", name=f"{platform.machine()}, {host.cores()} cores", reason=reason)


def hardware_id(device: Device) -> str:
    """What is the same for all processes that share this device's memory, on any host.

    A GPU's number is not: with one CUDA_VISIBLE_DEVICES for each process, every GPU is number 0.
    """
    return driver.uuid(device.index) if device.kind == "cuda" else socket.gethostname()


@contextmanager
def on_device(gpu: int) -> Iterator[None]:
    """Make a GPU current in this thread. Use this, and never a `cupy.cuda.Device` block.

    Such a block ends by selecting the GPU before it, which is 0 in a new thread, and selecting a
    GPU makes a context there. So this goes back only to a GPU that has a context already.
    """
    import cupy

    runtime = cupy.cuda.runtime
    before = runtime.getDevice()
    runtime.setDevice(gpu)
    try:
        yield
    finally:
        if before == gpu or driver.has_context(before):
            runtime.setDevice(before)


@contextmanager
def using(device: Device) -> Iterator[ModuleType]:
    """Make `device` current, and give the module (numpy or cupy) that makes its arrays."""
    if device.kind == "cpu":
        yield np
        return
    import cupy

    try:
        with on_device(device.index):
            yield cupy
    except RuntimeError as error:
        if getattr(error, "status", None) != _OUT_OF_MEMORY:
            raise
        raise DeviceFullError(
            f"GPU {device.index} has no memory free.",
            hint="Stop other work on it (see `nvidia-smi`), or choose another with --device.",
        ) from None


class InOrder:
    """Runs the GPU work of each `with` block after the last one's, whatever their streams.

    `device` must be current.
    """

    def __init__(self, device: Device) -> None:
        self._cuda = sys.modules["cupy"].cuda if device.kind == "cuda" else None
        self._done = self._cuda and self._cuda.Event(disable_timing=True)

    def __enter__(self) -> Self:
        if self._cuda:
            self._cuda.get_current_stream().wait_event(self._done)
        return self

    def __exit__(self, *_: object) -> None:
        if self._done:
            self._done.record()


def total_bytes(device: Device) -> int:
    """All the memory that a GPU has. Unlike `free_bytes`, this makes no context there."""
    import cupy

    return int(cupy.cuda.runtime.getDeviceProperties(device.index)["totalGlobalMem"])


def free_bytes(device: Device) -> int:
    """The memory that new arrays could take on this device, or on the host for a CPU."""
    if device.kind == "cpu":
        return host.free_bytes()
    with using(device) as cupy:
        pool = cupy.get_default_memory_pool()
        free = int(cupy.cuda.runtime.memGetInfo()[0] + pool.free_bytes())
        return min(free, pool.get_limit() - pool.used_bytes()) if pool.get_limit() else free
