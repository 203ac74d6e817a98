"""Arrays that may live on the host (NumPy) or on a GPU (CuPy), handled without importing CuPy."""

import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = Any  # numpy.ndarray or cupy.ndarray
HostArray: TypeAlias = NDArray[Any]


def on_gpu(array: object) -> bool:
    """Whether this is a CuPy array."""
    # Another thread may be halfway through importing CuPy.
    return isinstance(array, getattr(sys.modules.get("cupy"), "__dict__", {}).get("ndarray", ()))


def namespace(array: Array) -> ModuleType:
    """The module, numpy or cupy, whose functions take this array."""
    return sys.modules["cupy"] if on_gpu(array) else np


def to_host(array: Array) -> HostArray:
    """The array as NumPy; one that is on the host already is not copied."""
    return np.asarray(array.get() if on_gpu(array) else array)


def host_pieces(array: Array, length: int) -> Iterator[HostArray]:
    """A flat array's runs of `length` elements, on the host.

    From a GPU each comes down into a pinned buffer, which CuPy reuses once the piece is dropped.
    """
    for start in range(0, len(array), length):
        piece = array[start : start + length]
        if on_gpu(array):
            pinned = sys.modules["cupy"].cuda.alloc_pinned_memory(piece.nbytes)
            piece = piece.get(out=np.frombuffer(pinned, piece.dtype, len(piece)))
        yield piece
