"""Launch shapes and small array steps that the CUDA twins share."""

from functools import cache
from typing import Any

import cupy

from warploom.values.arrays import Array


def blocks_for(items: int, per_block: int) -> int:
    return -(-items // per_block)


def attribute(name: str) -> int:
    """A property of the current device, such as "L2CacheSize"."""
    return _attributes(cupy.cuda.runtime.getDevice())[name]


@cache
def _attributes(device: int) -> dict[str, int]:
    found = cupy.cuda.Device(device)
    return {**found.attributes, "ComputeCapability": int(found.compute_capability)}


def filling_grid(threads: int, block: int, waves: int = 1) -> int:
    """Blocks for a loop that strides over `threads` items: as many as fill the device, at most."""
    resident = attribute("MultiProcessorCount") * (
        attribute("MaxThreadsPerMultiProcessor") // block
    )
    return min(blocks_for(threads, block), waves * resident)


@cache
def spare_some_l1(kernel: Any) -> None:
    """Keep a quarter of L1 as cache; the driver might give nearly all of it to shared memory.

    Two kernels can run on one multiprocessor together only if they have the same split.
    """
    kernel.preferred_shared_memory_carveout = 75  # percent


def room_for_marks(items: int) -> Array:
    """What rows.cuh's `mark_row` fills."""
    return cupy.empty(blocks_for(items, 32) + 1, "int32")


def accumulate(array: Array) -> Array:
    """Turn an array into its running sum, in place."""
    return cupy.cumsum(array, dtype=array.dtype, out=array)


def finish() -> None:
    """Wait for the work queued on the current stream."""
    cupy.cuda.get_current_stream().synchronize()


def read(array: Array, index: int) -> Any:
    """One element as a Python number. This waits for the work that writes it."""
    return array[index].item()
