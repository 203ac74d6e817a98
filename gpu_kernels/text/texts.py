"""What both twins cut: Arrow strings as bytes and bounds, in even batches, and by which rules."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from warploom.values.arrays import HostArray
from warploom.values.arrow import from_strings

# Bytes that UTF-8 never uses. markup.cu has them too.
AMPERSAND, HASH, SEMICOLON = 0xF8, 0xF9, 0xFA  # these characters, where they are in an entity
BLANK = 0xFB  # where markup was
EDGE = 0xFF  # before and after a text

TEXT_BYTES = 8  # what a text weighs beyond its bytes, so that a batch of empty ones has an end


class Rules(NamedTuple):
    fold: HostArray  # uint8: what each byte becomes in a piece, or 0 if it parts two pieces
    markup: bool  # blank addresses and tags, and keep entities whole
    mentions: bool  # blank @names


class Texts(NamedTuple):
    """Text t is `data[bounds[t]:bounds[t + 1]]`."""

    data: HostArray
    bounds: HostArray

    @classmethod
    def of(cls, strings: pa.Array) -> "Texts":
        """A view, in which a null is empty."""
        if strings.type != pa.large_string():
            strings = strings.cast(pa.large_string())
        if strings.null_count:
            strings = strings.fill_null(from_strings([""])[0])
        _, bounds, data = strings.buffers()
        ends = np.frombuffer(bounds or bytes(8), np.int64, len(strings) + 1, strings.offset * 8)
        whole = np.frombuffer(data or b"", np.uint8)
        whole.flags.writeable = False  # Numba would compile anew for a buffer that happens to be so
        return cls(whole, ends).between(0, len(strings))

    def between(self, start: int, stop: int) -> "Texts":
        bounds = self.bounds[start : stop + 1]
        return Texts(self.data[bounds[0] : bounds[-1]], bounds - bounds[0])

    @property
    def weight(self) -> int:
        return len(self.data) + TEXT_BYTES * (len(self.bounds) - 1)

    def strings(self) -> pa.Array:
        buffers = pa.py_buffer(self.bounds), pa.py_buffer(self.data)
        return pa.LargeStringArray.from_buffers(len(self.bounds) - 1, *buffers)


Batch = list[pa.Array]


class Weights:
    """What the first rows of some texts, or lists of tokens, weigh: about their bytes.

    The thread that feeds all the others asks. So this calls nothing that lets go of the GIL, which
    that thread would then wait for.
    """

    def __init__(self, content: pa.Array) -> None:
        kind, self._rows = content.type, len(content)
        wide = pa.types.is_large_string(kind) or pa.types.is_large_list(kind)
        dtype = np.dtype(np.int64 if wide else np.int32)
        bounds, skipped = content.buffers()[1] or bytes(8), content.offset * dtype.itemsize
        self._bounds = np.frombuffer(bounds, dtype, self._rows + 1, skipped)
        self._item = TEXT_BYTES if kind.num_fields else 1
        self.total = self.before(self._rows)

    def before(self, row: int) -> int:
        return int(self._bounds[row] - self._bounds[0]) * self._item + TEXT_BYTES * row

    def rows_within(self, weight: int) -> int:
        return bisect_right(range(self._rows + 1), weight, key=self.before) - 1


def weight_of(batch: Batch) -> int:
    return sum(Weights(texts).total for texts in batch)


def even_batches(arrays: Iterable[pa.Array], most: int) -> Iterator[Batch]:
    """The same texts in batches that weigh at most `most`, but for a larger text on its own."""
    batch: Batch = []
    left = most
    for texts in arrays:
        texts = texts if texts.type == pa.large_string() else texts.cast(pa.large_string())
        weights, start = Weights(texts), 0
        while start < len(texts):
            stop = weights.rows_within(weights.before(start) + left)
            if stop > start or not batch:
                stop = max(stop, start + 1)
                batch.append(texts[start:stop])
                left -= weights.before(stop) - weights.before(start)
                start = stop
            if start < len(texts):
                yield batch
                batch, left = [], most
    if batch:
        yield batch
