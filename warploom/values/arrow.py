"""Moves flat arrays between NumPy and Arrow without a copy.

PyArrow's own conversions import pandas wherever it is installed, which costs a quick command 0.3 s.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from warploom.values.arrays import HostArray


def from_numpy(values: HostArray, valid: HostArray | None = None) -> pa.Array:
    """Numbers or booleans as Arrow, null where `valid` is false."""
    data = _bitmap(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    nulls = None if valid is None or valid.all() else _bitmap(valid)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [nulls, data])


def to_numpy(array: pa.Array) -> HostArray:
    """Integers or booleans as NumPy. A null is false, or an arbitrary integer."""
    nulls, data = array.buffers()
    kind = np.dtype(bool if pa.types.is_boolean(array.type) else str(array.type))
    if not len(array):
        return np.empty(0, kind)
    if kind.kind != "b":
        return np.frombuffer(data, kind, len(array), array.offset * kind.itemsize)
    return _flags(data, array) & _flags(nulls, array) if array.null_count else _flags(data, array)


def from_strings(texts: Sequence[str]) -> pa.Array:
    """A `large_string` array. Its elements serve where Arrow's functions take a scalar."""
    encoded = [text.encode() for text in texts]
    bounds = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = pa.py_buffer(bounds), pa.py_buffer(b"".join(encoded))
    return pa.LargeStringArray.from_buffers(len(encoded), *buffers)


def filled(array: pa.Array, value: int) -> HostArray:
    """Integers as a new NumPy array, with `value` in place of each null."""
    return np.where(to_numpy(array.is_valid()), to_numpy(array), value)


def _bitmap(flags: HostArray) -> pa.Buffer:
    return pa.py_buffer(np.packbits(flags, bitorder="little"))


def _flags(bitmap: pa.Buffer, array: pa.Array) -> HostArray:
    end = array.offset + len(array)
    bits = np.unpackbits(np.frombuffer(bitmap, np.uint8), count=end, bitorder="little")
    return bits[array.offset :].view(bool)
