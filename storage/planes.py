"""A large array as pieces, which are compressed side by side and shared where they are equal.

A piece is one zstd frame: all its elements' first bytes, then all their second bytes, and so on.
The high bytes of ids and counts are nearly constant, so this takes little more than their bits.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from warploom.parallel import each, in_order
from warploom.values.arrays import Array, HostArray, host_pieces
from warploom.values.refs import Ref

PIECE_BYTES = 8 << 20


def put_planes(
    array: Array, add: Callable[[str, Callable[[Path], object]], Ref]
) -> tuple[int, list[Ref]]:
    """Store an array from either device. Gives the elements in a piece, and the pieces."""

    def put(piece: HostArray) -> Ref:
        planes = np.ascontiguousarray(piece.view(np.uint8).reshape(len(piece), -1).T)
        frame = pa.Codec("zstd", 1).compress(planes.reshape(-1))
        return add("bin", lambda path: path.write_bytes(frame))

    length = PIECE_BYTES // array.itemsize
    return length, list(in_order(put, host_pieces(array.ravel(), length)))


def load_planes(
    dtype: str, shape: list[int], length: int, pieces: Sequence[Ref], path: Callable[[Ref], Path]
) -> HostArray:
    array = np.empty(shape, dtype)
    elements = array.reshape(-1).view(np.uint8).reshape(-1, array.itemsize)

    def load(number: int) -> None:
        own = elements[number * length : (number + 1) * length]
        planes = pa.Codec("zstd").decompress(path(pieces[number]).read_bytes(), own.size)
        for byte, plane in enumerate(np.frombuffer(planes, np.uint8).reshape(array.itemsize, -1)):
            own[:, byte] = plane

    each(load, range(len(pieces)))
    return array
