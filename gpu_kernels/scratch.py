"""Host memory under a budget: large arrays that do not fit go to temporary files."""

import math
import mmap
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from warploom.errors import InputError, WarploomError
from warploom.values.arrays import Array, HostArray

_ON_DISK = Path("/var/tmp")  # outlives a reboot, so no system keeps it in memory


class TooLittleMemoryError(InputError):
    """Even the smallest piece of the job is larger than the memory that it may use."""

    @classmethod
    def of(cls, budget: float, least: float, job: str) -> "TooLittleMemoryError":
        mebibytes = math.ceil(least / 2**20)
        given = f"{budget / 2**20:,.1f} MiB" if budget >= 2**20 else f"{budget:,.0f} B"
        return cls(
            f"{given} of memory is too little to {job}: the least that works is {mebibytes} MiB.",
            hint=f"Allow that much with --memory-limit {mebibytes}MiB, and see that it is free.",
        )


@dataclass
class Scratch:
    """Keeps the account of one job's host arrays. Nothing is given back, so `held` is a bound."""

    budget: float = math.inf
    held: int = 0

    def afford(self, each: int, wanted: int) -> int:
        """Hold as many of `wanted` buffers of `each` bytes as fit, and say how many."""
        granted = int(max(0, min(wanted, (self.budget - self.held) / max(each, 1))))
        self.held += granted * each
        return granted

    def empty(self, length: int, dtype: DTypeLike) -> HostArray:
        """An array in memory if it fits, else on disk, in a file that goes with the array."""
        size = length * np.dtype(dtype).itemsize
        if not size or self.afford(size, 1):
            return np.empty(length, dtype)
        return np.ndarray(length, dtype, buffer=_spill(size))


def evict(*arrays: HostArray) -> None:
    """Take the pages of those arrays that are on disk out of this process's memory."""
    for array in arrays:
        if (file := _file_of(array)) is not None and hasattr(mmap, "MADV_DONTNEED"):
            file.madvise(mmap.MADV_DONTNEED)


def resident_bytes(*arrays: Array | None) -> int:
    """The size of those arrays that are not on disk."""
    return sum(array.nbytes for array in arrays if array is not None and _file_of(array) is None)


def _file_of(array: object) -> "_Spill | None":
    while isinstance(array, np.ndarray):
        array = array.base
    return array if isinstance(array, _Spill) else None


class _Spill(mmap.mmap):
    """A shared mapping of a file, so dropping its pages loses nothing."""


def spill_folder() -> Path:
    """$TMPDIR, else the usual temporary folder, unless that is in memory and so saves none."""
    import psutil

    usual = Path(tempfile.gettempdir()).resolve()
    mounts = {Path(each.mountpoint): each.fstype for each in psutil.disk_partitions(all=True)}
    kind = next((mounts[path] for path in (usual, *usual.parents) if path in mounts), "")
    in_memory = kind in ("tmpfs", "ramfs") and not os.environ.get("TMPDIR")
    return _ON_DISK if in_memory and os.access(_ON_DISK, os.W_OK) else usual


def _spill(size: int) -> _Spill:
    folder = spill_folder()
    try:
        with tempfile.TemporaryFile(prefix="warploom-", dir=folder) as file:
            file.truncate(size)
            if hasattr(os, "posix_fallocate"):  # else a full disk would be a SIGBUS later
                os.posix_fallocate(file.fileno(), 0, size)
            return _Spill(file.fileno(), size)
    except OSError as error:
        raise WarploomError(
            f"Cannot spill {size / 2**20:,.0f} MiB to {folder}: {error.strerror}.",
            hint="Point TMPDIR at a disk with room, or allow more memory.",
        ) from None
