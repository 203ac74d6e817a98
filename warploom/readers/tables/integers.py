"""Scans blocks of integer columns, as most large edge lists are, at several times Arrow's speed.

CSV libraries read 007 and +7 as 7, and pass over short or blank lines. This scanner takes only
what the exact reading would take alike, and gives the block back at the first other byte.
"""

import numpy as np

from warploom.jit import serial
from warploom.readers.streams.lines import Block
from warploom.readers.tables.table import Rows
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy

_TAB, _NEWLINE, _SPACE, _MINUS, _ZERO = b"\t\n -0"
_MOST_DIGITS = 18  # so that nothing overflows
_PLAIN = b"0123456789+-.,:/_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def integer_rows(block: Block, separator: str, width: int, columns: list[int]) -> Rows | None:
    """These columns, if they are plain integers and every line has `width` plain fields."""
    if not separator.isascii() or separator in "-0123456789" or max(columns) >= width:
        return None
    slots = np.full(width, -1)
    slots[columns] = range(len(columns))
    plain = np.zeros(256, bool)
    plain[list(_PLAIN.replace(separator.encode(), b""))] = True
    found = np.empty((len(columns), block.lines), np.int64)
    if not _scan(np.frombuffer(block.data, np.uint8), ord(separator), plain, slots, found):
        return None
    return Rows(list(map(from_numpy, found)), block.numbers())


@serial
def _scan(
    data: HostArray, separator: int, plain: HostArray, slots: HostArray, found: HostArray
) -> bool:
    """Fill `found[slots[column], row]`. Every loop stops at a line feed, and one ends `data`."""
    one = np.uint64(1)
    at = np.uint64(0)  # unsigned, or each access would be checked for a negative index
    for row in range(found.shape[1]):
        for column in range(len(slots)):
            while data[at] == _SPACE or (data[at] == _TAB and separator == _SPACE):
                at += one
            if slots[column] < 0 and column > 0:
                start = at
                while plain[data[at]]:
                    at += one
                if at == start:
                    return False
            else:  # a first field that is no integer may be a comment
                negative = data[at] == _MINUS
                start = at = at + np.uint64(negative)
                value = 0
                while _ZERO <= data[at] <= _ZERO + 9:
                    value = 10 * value + data[at] - _ZERO
                    at += one
                digits = at - start
                padded = data[start] == _ZERO and (digits > 1 or negative)
                if digits == 0 or digits > _MOST_DIGITS or padded:
                    return False
                if slots[column] >= 0:
                    found[slots[column], row] = -value if negative else value
            if column == len(slots) - 1:
                while data[at] == _SPACE or data[at] == _TAB:
                    at += one
                if data[at] != _NEWLINE:
                    return False
            elif data[at] != separator and (data[at] != _TAB or separator != _SPACE):
                return False
            at += one
    return True
