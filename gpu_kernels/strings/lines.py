"""Plain lines of delimited text, from which a GPU takes two columns with no reader in between."""

import os
from typing import NamedTuple

import numpy as np

from warploom.gpu_kernels.threads import slices, spread
from warploom.values.arrays import HostArray

_READ_AT_ONCE = 2 << 20
_LONGEST_LINE = 4096  # as in lines.cu


class PlainLines(NamedTuple):
    """What a line must be to count as plain: `width` cells, none empty, of the bytes `inside`.

    Its first cell and those of `columns` must each hold one of `needed`, and start with one of
    `starts_line` or `starts_id`. A carriage return may come before its line feed.
    """

    separator: bytes
    width: int
    columns: tuple[int, int]
    inside: bytes
    starts_id: bytes
    starts_line: bytes
    needed: bytes

    def kinds(self) -> HostArray:
        """For each byte, a bit for each of the four sets."""
        kinds = np.zeros(256, np.uint8)
        for bit, members in enumerate((self.inside, self.starts_id, self.starts_line, self.needed)):
            kinds[list(members)] |= 1 << bit
        return kinds


def read_lines(file: int, offset: int, buffer: HostArray) -> HostArray:
    """The whole lines that fit the buffer, read on all cores.

    None do if the last is too long, or if the file ends within a line: that one may be a row of
    totals or hold a list, which the general reader tells by the rows above it.
    """
    parts = slices(len(buffer), _READ_AT_ONCE)
    sizes = spread(lambda part: os.preadv(file, [buffer[part].data], offset + part.start), parts)
    short = (
        part.start + n for part, n in zip(parts, sizes, strict=True) if part.start + n < part.stop
    )
    size = next(short, len(buffer))
    tail = max(size - _LONGEST_LINE, 0)
    found = buffer[tail:size].tobytes().rfind(b"\n")
    whole = 0 if found < 0 else tail + found + 1
    return buffer[: 0 if whole < size < len(buffer) else whole]
