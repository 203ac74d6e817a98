"""Moves data between the GPUs of one host, directly only over links that have passed a test.

Where the IOMMU is on, CUDA may report that a peer copy succeeded and deliver other bytes.
"""

import logging
from functools import cache
from typing import NamedTuple

import cupy
import numpy as np

from warploom.gpu_kernels.devices import on_device
from warploom.values.arrays import Array

_TEST_WORDS = 1 << 18
_HOST_CHUNK_BYTES = 64 << 20
_ALREADY_ENABLED = 704  # cudaErrorPeerAccessAlreadyEnabled

log = logging.getLogger(__name__)


class Link(NamedTuple):
    """What was seen to work from one GPU to another."""

    copies: bool
    kernel_reads: bool


def can_read(other: int) -> bool:
    """Whether the current GPU's kernels read arrays on GPU `other` correctly.

    Peer access covers CuPy's default pool, but not every allocator.
    """
    return tested_link(other, cupy.cuda.runtime.getDevice()).kernel_reads


def copy_from_peer(source: Array, out: Array) -> None:
    """Queue a copy of a flat, contiguous array on any GPU to the start of `out`, on this one."""
    if tested_link(source.device.id, out.device.id).copies:
        _copy_directly(source, out)
        return
    stream = cupy.cuda.get_current_stream()
    stream.synchronize()  # it may be waiting for `source` to be written
    step = _HOST_CHUNK_BYTES // source.itemsize
    for start in range(0, len(source), step):
        with on_device(source.device.id):
            chunk = source[start : start + step].get()
        out[start : start + len(chunk)].set(chunk, stream=stream)
        stream.synchronize()


@cache
def tested_link(source: int, target: int) -> Link:
    """Ask for peer access, then send random words and compare them on the host."""
    words = np.random.default_rng().integers(1, 2**32, _TEST_WORDS, np.uint32)
    with cupy.cuda.using_allocator(None):  # outside the pool, which a job's budget may fill
        with on_device(source):
            sent = cupy.asarray(words, blocking=True)
        with on_device(target):
            enabled = source == target or _enable_peer_access(source)
            received = cupy.zeros(len(words), words.dtype)
            _copy_directly(sent, received)
            copies = np.array_equal(received.get(), words)
            reads = copies and enabled and np.array_equal(_read_in_kernel(sent).get(), words)
    if not copies:
        log.warning(
            "A test copy from GPU %d to GPU %d arrived damaged, so copies go through the host.",
            *(source, target),
        )
    return Link(copies, reads)


def _enable_peer_access(other: int) -> bool:
    runtime = cupy.cuda.runtime
    try:
        runtime.deviceEnablePeerAccess(other)
    except runtime.CUDARuntimeError as error:
        return bool(error.status == _ALREADY_ENABLED)
    return True


def _copy_directly(source: Array, out: Array) -> None:
    """CuPy's own copy may raise without peer access; this one is then staged by the driver."""
    places = out.data.ptr, out.device.id, source.data.ptr, source.device.id
    cupy.cuda.runtime.memcpyPeerAsync(*places, source.nbytes, cupy.cuda.get_current_stream().ptr)


def _read_in_kernel(array: Array) -> Array:
    """A copy made by a kernel of the current GPU, to which `array` is presented as its own."""
    here = cupy.cuda.runtime.getDevice()
    memory = cupy.cuda.UnownedMemory(array.data.ptr, array.nbytes, array, here)
    return cupy.ndarray(array.shape, array.dtype, cupy.cuda.MemoryPointer(memory, 0)) + 0
