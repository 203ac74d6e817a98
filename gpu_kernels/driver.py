"""The few questions for NVIDIA's driver that CuPy has no call for."""

import os
from ctypes import CDLL, byref, c_int, c_uint, c_void_p, create_string_buffer
from functools import cache
from uuid import UUID


def is_installed() -> bool:
    try:
        _library()
    except OSError:
        return False
    return True


def start(gpu: int) -> None:
    """Make a GPU's context, which takes the driver a while. Python runs on meanwhile."""
    _call("cuDevicePrimaryCtxRetain", byref(c_void_p()), _handle(gpu))


def has_context(gpu: int) -> bool:
    """Whether this process holds a context on that GPU. Asking makes none."""
    flags, active = c_uint(), c_int()
    _call("cuDevicePrimaryCtxGetState", _handle(gpu), byref(flags), byref(active))
    return bool(active.value)


def uuid(gpu: int) -> str:
    """A GPU's or a MIG slice's name in every process, whatever number it has there."""
    found = create_string_buffer(16)
    _call("cuDeviceGetUuid_v2", found, _handle(gpu))
    return str(UUID(bytes=found.raw))


@cache
def _handle(gpu: int) -> c_int:
    handle = c_int()
    _call("cuInit", 0)
    _call("cuDeviceGet", byref(handle), gpu)
    return handle


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_library(), name)(*arguments):
        raise RuntimeError(f"{name} failed with CUDA status {status}")


@cache
def _library() -> CDLL:
    return CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
