"""Copies large arrays between ordinary host memory and GPUs at the speed of the link."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import cupy
import cupyx
import numpy as np
from numpy.typing import DTypeLike

from warploom.gpu_kernels.devices import on_device
from warploom.gpu_kernels.peer_copies import copy_from_peer
from warploom.host import cores
from warploom.values.arrays import Array, HostArray, on_gpu

PIECE_BYTES = 8 << 20
RELAYED_BYTES = 64 << 20
BUFFERS = 16
MOST_THREADS = 12  # one core copies at an eighth of the link's speed


def pinned_empty(size: int) -> HostArray:
    """`size` bytes of host memory that a GPU can read directly; `upload` does not stage them."""
    return np.asarray(cupyx.empty_pinned(size, np.uint8))


def _is_pinned(array: HostArray) -> bool:
    runtime = cupy.cuda.runtime
    return bool(runtime.pointerGetAttributes(array.ctypes.data).type == runtime.memoryTypeHost)


def upload(
    array: Array, dtype: DTypeLike | None = None, each: Callable[[Array], None] | None = None
) -> Array:
    """A flat array as a contiguous one of `dtype` on the current GPU; not copied if it is that.

    Threads stage pieces in pinned buffers while earlier pieces cross the link. `each` may queue
    work on every piece, which then runs while the next ones are on their way.
    """
    dtype = np.dtype(dtype or array.dtype)
    piece = PIECE_BYTES // dtype.itemsize
    if not on_gpu(array) and len(array) > 2 * piece:
        pinned = array.dtype == dtype and array.flags.c_contiguous and _is_pinned(array)
        if not pinned:
            return _staged(array, dtype, piece, each)
    if on_gpu(array) and array.device.id != cupy.cuda.runtime.getDevice():
        with on_device(array.device.id):
            array = cupy.ascontiguousarray(array)
        (array,) = broadcast(array, [cupy.cuda.runtime.getDevice()])
    # Blocking, since the caller may write to its array as soon as this returns.
    whole = cupy.asarray(array, dtype=dtype, order="C", blocking=True)
    if each and len(whole):
        each(whole)
    return whole


def upload_constant(array: HostArray) -> Array:
    """A small array that is kept for good. In the pool it would pin the block it was cut from."""
    with cupy.cuda.using_allocator(None):
        return cupy.asarray(array, blocking=True)


def _staged(
    array: HostArray, dtype: np.dtype[Any], piece: int, each: Callable[[Array], None] | None
) -> Array:
    out, stream = cupy.empty(len(array), dtype), cupy.cuda.get_current_stream()
    pieces = [slice(start, start + piece) for start in range(0, len(array), piece)]
    buffers = [cupyx.empty_pinned(piece, dtype) for _ in pieces[:BUFFERS]]
    sent = [cupy.cuda.Event(disable_timing=True) for _ in buffers]

    def stage(turn: int) -> HostArray:
        source = array[pieces[turn]]
        staged: HostArray = buffers[turn % BUFFERS][: len(source)]
        if turn >= BUFFERS:  # the buffer's last piece may still be on its way
            with on_device(out.device.id):
                sent[turn % BUFFERS].synchronize()
        np.copyto(staged, source, casting="unsafe")
        return staged

    with ThreadPoolExecutor(min(MOST_THREADS, cores())) as pool:
        staging = [pool.submit(stage, turn) for turn in range(len(buffers))]
        for turn, place in enumerate(pieces):
            out[place].set(staging[turn].result(), stream=stream)
            sent[turn % BUFFERS].record(stream)
            if turn + BUFFERS < len(pieces):
                staging.append(pool.submit(stage, turn + BUFFERS))
            if each:
                each(out[place])
    stream.synchronize()  # the buffers go back to CuPy's pool
    return out


def broadcast(array: Array, gpus: Sequence[int]) -> list[Array]:
    """A GPU's flat array on each of these GPUs: itself on the first if it is there, else a copy.

    Each takes it from the one before, piece by piece, so all copies take about as long as one.
    """
    piece = RELAYED_BYTES // array.itemsize
    pieces = [slice(start, start + piece) for start in range(0, len(array), piece)]
    with on_device(array.device.id):
        arrived = [cupy.cuda.get_current_stream().record()] * len(pieces)
    copies = [array] if gpus[0] == array.device.id else []
    for gpu in gpus[len(copies) :]:
        source = copies[-1] if copies else array
        with on_device(gpu):
            copy, stream = cupy.empty_like(array), cupy.cuda.get_current_stream()
            for turn, place in enumerate(pieces):
                stream.wait_event(arrived[turn])
                copy_from_peer(source[place], copy[place])
                arrived[turn] = stream.record()
        copies.append(copy)
    if pieces:
        with on_device(gpus[-1]):
            arrived[-1].synchronize()
    return copies


def download(array: Array, out: HostArray) -> None:
    """Fill `out` from a flat array, once the current stream has written that.

    Most of the time goes on first touching `out`'s pages, which threads can share.
    """
    piece = PIECE_BYTES // array.itemsize
    if len(array) <= 2 * piece:
        out[:] = array.get()
        return
    cupy.cuda.get_current_stream().synchronize()
    starts = range(0, len(array), piece)
    threads = min(MOST_THREADS, cores(), len(starts))

    def fetch(thread: int) -> None:
        with on_device(array.device.id), cupy.cuda.Stream(non_blocking=True) as stream:
            buffer = cupyx.empty_pinned(piece, array.dtype)
            for start in starts[thread::threads]:
                source = array[start : start + piece]
                out[start : start + piece] = source.get(stream=stream, out=buffer[: len(source)])

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fetch, range(threads)))
