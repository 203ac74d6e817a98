"""Numbers strings in the order in which they first occur, on either twin. The twins agree exactly.

Both keep the distinct strings end to end, and an open-addressed table of 64-bit cells: 32 bits of
a string's hash, and its number. A hash that matches is confirmed byte by byte. Hashes are seeded at
random, so no input makes them collide, and no result depends on them.

Strings pass through a piece at a time (numberer.py), so memory grows only with the distinct ones.
On a GPU all of a piece's strings go into the table at once; equal ones then agree on the earliest,
and a running sum over those gives their numbers. The host looks a piece up on all cores, and adds
the strings that were missing on one.
"""

from typing import NamedTuple, Protocol

from warploom.values.arrays import Array, HostArray
from warploom.values.execution import Device


class Strings(NamedTuple):
    """Byte strings, in columns of equal length that lie one after the other.

    They are on the host, or on the GPU that cut them out of lines.
    """

    data: Array  # uint8
    offsets: Array  # int64, one more than there are strings
    columns: int = 1

    @property
    def size(self) -> int:
        return len(self.offsets) - 1


class Dictionary(Protocol):
    """The distinct strings so far, on one device, which must be current.

    Numbers come as int32 on that device, in the strings' own layout.
    """

    size: int  # how many it holds
    piece: int  # how many it should be given at once

    def buffer(self, size: int) -> HostArray:
        """Host bytes of the kind that this twin reads fastest."""

    def peak_bytes(self, strings: int, data: int) -> int:
        """The most memory that it would hold while adding so many strings, of so many bytes."""

    def add(self, strings: Strings) -> Array:
        """Each string's number. New ones get the next numbers, row by row."""

    def find(self, strings: Strings) -> Array:
        """Each string's number, or -1."""

    def distinct(self) -> Strings:
        """The strings by number, on the host. This works also after `add` ran out of memory."""


def open_dictionary(device: Device) -> Dictionary:
    if device.kind == "cuda":
        from warploom.gpu_kernels.strings.cuda import CudaDictionary  # CuPy is optional

        return CudaDictionary()
    from warploom.gpu_kernels.strings.cpu import CpuDictionary  # Numba is slow to import

    return CpuDictionary()
