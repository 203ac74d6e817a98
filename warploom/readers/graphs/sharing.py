"""Tells the ends of the edges from a table's first rows: two ends draw on the same ids."""

import re
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from warploom.readers.streams.lines import whole_numbers
from warploom.readers.tables.table import SAMPLE_ROWS, Row, counts_rows, is_integer, is_numeric


class Chosen(NamedTuple):
    source: int
    target: int
    why: str = "as they share ids"
    must_share: bool = False  # a guess, which stands only if an id is in both columns
    rival: int | None = None  # a column that may prove to be more like the second than the first is


class Column:
    def __init__(self, at: int, cells: Row) -> None:
        self.at, self.cells, self.numeric = at, cells, is_numeric(cells)
        self.ids = {cell.removesuffix(".0") for cell in cells}
        self.top = max((int(i) for i in self.ids if i.isdecimal() and len(i) < 30), default=0)
        self.counts_rows = len(cells) > 1 and counts_rows(cells)
        self.varied = len(self.ids) > min(10, len(cells) / 5)  # as roles and small weights are not

    def holds_measures(self) -> bool:
        """Fractions, dates or times."""
        if self.numeric:
            fractions = [i for i in self.ids if re.search("[.,]", i) and not is_integer(i)]
            return len(fractions) > len(self.ids) / 5
        return all(re.match(r"\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4}|\d\d?:\d\d\b", c) for c in self.ids)

    def equals(self, other: "Column") -> int:
        """In how many rows."""
        return sum(a == b for a, b in zip(self.cells, other.cells, strict=False))

    def shares(self, other: "Column") -> float:
        """How much of their ids the two have in common. A column's copy is no other end."""
        common = len(self.ids & other.ids) * (self.equals(other) <= 0.75 * len(self.cells))
        return common / len(self.ids | other.ids)

    def is_like(self, other: "Column") -> bool:
        """Whether the other seems drawn from the same ids. Sparse numbers only reach as high."""
        if not (self.numeric and other.numeric):
            return self.shares(other) > 0.3
        varied = len(other.ids) > min(5, len(other.cells) / 2) and self.cells != other.cells
        return varied and (self.shares(other) > 0.5 or _are_near(self.top, other.top))


def _are_near(top: int, other: int) -> bool:
    return 0.9 * top < other < top / 0.9


class Rivalry:
    """Follows three columns of numbers to the end of a file, since sorted ones start unevenly."""

    def __init__(self) -> None:
        self._seen, self._tops, self._rows = np.zeros((3, 1 << 24), bool), [0, 0, 0], 0

    def add(self, columns: list[pa.Array]) -> None:
        self._rows += len(columns[0])
        for at, numbers in enumerate(map(whole_numbers, columns)):
            self._seen[at, numbers & (1 << 24) - 1] = True
            self._tops[at] = max(self._tops[at], int(numbers.max(initial=0)))

    def is_lost(self) -> bool:
        """Whether the last two are more alike than the first two, or the first numbers the rows."""
        (a, b, c), (first, second, third) = self._seen, self._tops
        ends, later = (np.count_nonzero(b & x) / (np.count_nonzero(b | x) or 1) for x in (a, c))
        higher = _are_near(second, third) and not _are_near(first, second)
        own = np.count_nonzero(a) == self._rows > 1.5 * np.count_nonzero(b)
        return bool(own or later > max(1.5 * ends, 0.05) or (higher and later >= ends / 1.5))


def _outdo(end: Column, third: Column, other: Column) -> bool:
    """Whether `end` goes better with the third column. Ends are seldom equal; other columns are."""
    theirs, ours = end.shares(third), end.shares(other)
    if theirs <= 0.5 or end.equals(third):
        return False
    return theirs >= ours if end.equals(other) else theirs > max(0.9, ours + 0.1)


def sharing_pair(columns: list[Column]) -> Chosen | None:
    """Of three or more: the first two, unless others share their ids. None if both may be so."""
    a, b, c, *later = columns
    if len(b.ids) == 1 and not any(map(str.isalnum, b.cells[0])):  # a -> b
        return Chosen(a.at, c.at, "by the sign between them")
    if a.numeric and b.numeric and c.numeric:
        if b.is_like(c) and any(map(b.is_like, later)) and (a.counts_rows or b.is_like(a)):
            return None  # a vertex and its nearest neighbours
        apart = a.shares(b) < 0.02 and not b.is_like(a)
        if b.is_like(c) and (b.shares(c) > (1 if a.counts_rows else 1.5) * a.shares(b) or apart):
            # The first is a time or a row's own id, or else a longer file's sorted sources.
            begun = len(a.ids) < len(a.cells) > SAMPLE_ROWS / 2 and a.top < b.top
            foreign = not begun and len(a.ids & (b.ids | c.ids)) < len(a.ids) / 2
            if a.counts_rows or foreign:
                return Chosen(b.at, c.at, must_share=not a.counts_rows)
            if len(a.cells) < SAMPLE_ROWS:  # else the rest of the file will tell
                return None
        if 20 <= len(c.cells) < SAMPLE_ROWS and (_outdo(a, c, b) or _outdo(b, c, a)):
            return None
        if a.is_like(c) and not a.is_like(b) and 2 * len(b.ids) < len(a.ids) and not a.counts_rows:
            return None  # a head, one of a few relations, and a tail
        # Numbered rows look like a tree with weights, whose parents are children too.
        weights = len(c.ids) <= min(len(c.cells) / 2, 10) or b.cells == c.cells
        if a.counts_rows and not weights and (a.shares(b) <= 0.6 or b.is_like(c)):
            return None
    why = "as they share ids"
    if not a.shares(b):
        varied = combinations((column for column in columns[:50] if column.varied), 2)
        pairs = sorted(((len(u.ids & v.ids), u.at, v.at) for u, v in varied if u.shares(v)))
        if pairs and not (a.numeric and b.numeric):
            most, *ends = pairs.pop()
            if ends[1] > columns[:4][-1].at or (pairs and pairs[-1][0] > most / 2):
                return None
            a, b = (column for column in columns if column.at in ends)
        elif any(n > 5 and u > b.at for n, u, _ in pairs):  # with the first two, by chance
            return None
        else:
            why = "as they come first, provided that they share an id further on"
    others = [column for column in columns if column not in (a, b)]
    if not b.numeric and any(a.is_like(each) or b.is_like(each) for each in others):
        return None
    times = c.top > 10**8 > 100 * b.top
    rival = b.numeric and c.numeric and c in others and c.varied and not times
    return Chosen(a.at, b.at, why, True, c.at if rival and len(c.cells) == SAMPLE_ROWS else None)
