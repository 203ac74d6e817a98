"""Tells the ends of the edges from a table's first rows: two ends draw on the same ids."""

import re
from collections import Counter
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from warploom.readers.streams.lines import whole_numbers
from warploom.readers.tables.table import (
    SAMPLE_ROWS,
    Row,
    counts_rows,
    is_integer,
    is_numeric,
    is_prose,
)
from warploom.values.arrays import HostArray

_TIME = r"\d{9}|1\d{9}(\d{3})*|20\d{10,12}"  # since 1970, or a date and a time as one number
_TRACKED = 1 << 24  # larger numbers are folded onto these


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


def _start_a_graph(first: HostArray, second: HostArray) -> bool:
    """Whether these list each vertex's neighbours in order, with the lesser end first or both ways.

    The top of such a file reaches far higher in the second column than in the first.
    """
    pairs = list(zip(first.tolist(), second.tolist(), strict=True))
    known, sources = set(pairs), set(first.tolist())
    grouped = min(sources, default=-1) in (0, 1) and len(pairs) >= len(sources) + 10
    return grouped and pairs == sorted(known) and all(u < v or (v, u) in known for u, v in pairs)


class Rivalry:
    """Follows three columns of numbers to the end of a file, since sorted ones start unevenly."""

    def __init__(self) -> None:
        self._seen, self.rows = np.zeros((3, _TRACKED), bool), 0
        self._rising = np.ones(3, bool)
        self._sorted = True  # by the second wherever the first stays, as edges are and events not
        self.begun = False  # it starts as the sorted edges of an undirected graph do
        self._below = np.ones(3, bool)  # whether it is less than the first in every row
        # How often the first is less and more than the second: as they are, and shuffled.
        self._signs, self._random = np.zeros((2, 2), int), np.random.default_rng(0)
        self._tops, self._equal = [0, 0, 0], [0, 0, 0]  # rows in which the other two are equal

    def add(self, columns: list[pa.Array]) -> None:
        numbers = list(map(whole_numbers, columns))
        first, second = (own[:SAMPLE_ROWS] for own in numbers[:2])
        self.begun = self.begun if self.rows else _start_a_graph(first, second)
        self.rows += len(columns[0])
        for at, own in enumerate(numbers):
            self._seen[at, own & _TRACKED - 1] = True
            self._tops[at] = max(self._tops[at], int(own.max(initial=0)))
            self._equal[at] += int(np.count_nonzero(numbers[at - 1] == numbers[at - 2]))
            self._rising[at] = self._rising[at] and (np.diff(own) >= 0).all()
            self._below[at] = self._below[at] and (own < numbers[0]).all()
        self._sorted &= bool((np.diff(second)[np.diff(first) == 0] >= 0).all())
        for at, other in enumerate((second, self._random.permutation(second))):
            self._signs[at] += np.count_nonzero(first < other), np.count_nonzero(first > other)

    def is_tree(self) -> bool:
        """Whether each row is a new vertex and an earlier one, its parent, and then no vertex.

        Numbered edges look so too if they are sorted, or number their ids as they come up.
        Then no id is passed over, as a tree's leaves are, and their numbers do not start at 2.
        """
        parents = self._seen[1, : self._tops[1] + 1]
        leaves = np.count_nonzero(parents) < 0.9 * self._tops[1] > 0.45 * self._tops[0]
        rooted = self._seen[:2, :3].tolist() == [[False, False, True], [False, True, True]]
        grown = leaves and not self._rising[1]
        return bool(self._below[1] and not self._below[2] and (rooted or grown))

    def is_lost(self, *, varied: bool = True) -> bool:
        """Whether the third goes as well with one of the first two as they do with each other.

        If it is as `varied` as ids are, the first two must also seem to be drawn from the same ids.
        """
        seen, tops, loops = self._seen[:, : max(self._tops) + 1], self._tops, self._equal[2]
        sizes = [max(int(np.count_nonzero(ids)), 1) for ids in seen]

        def shared(u: int, v: int) -> float:
            both = int(np.count_nonzero(seen[u] & seen[v]))
            return both / max(sizes[u] + sizes[v] - both, 1)

        if sizes[0] == self.rows > max(1.5 * sizes[1], SAMPLE_ROWS):  # each row's own number
            return not self.is_tree()
        if varied and self._are_unrelated(seen[0], seen[1]):
            return True
        timed = self._rising[:2].all() and sizes[1] < self.rows  # a time beside sorted sources
        for end, other in ((0, 1), (1, 0)):
            met = self._equal[other]
            if met > self.rows * 0.75 or not 0.4 < sizes[2] / sizes[end] < 2.5:
                continue
            higher = _are_near(tops[end], tops[2]) and not _are_near(tops[0], tops[1])
            bar = shared(0, 1) / 1.5 if higher else max(1.5 * shared(0, 1), 0.05)
            # Unrelated columns hold the same number in some rows by chance, and ends seldom do.
            apart = not met and seen[2].argmax() <= 1.2 * tops[end] + 1
            if (shared(end, 2) >= bar and met <= loops) or (apart and (loops or timed)):
                return True
        return False

    def _are_unrelated(self, first: HostArray, second: HostArray) -> bool:
        """Whether the first two run unlike each other, and meet only as chance would have it."""
        sizes, both = np.count_nonzero([first, second], axis=1), np.count_nonzero(first & second)
        loops, chance = self._equal[2], self.rows * both / max(sizes.prod(), 1)
        span = np.ptp(np.flatnonzero(first | second)) + 1
        if (
            (3 * loops < chance >= 5)  # ends avoid each other, or else have many loops
            or loops > 3 * chance + 3
            or both > 3 * sizes.prod() / span + 3
            or (not self._signs[0].min() and self._signs[1].min() >= 5)  # the lesser comes first
            or (self.begun and not loops)
            or (sizes.max() == self.rows and both >= sizes.min() - 1 > self.rows / 10)  # a tree
        ):
            return False
        low, high = sorted(self._tops[:2])
        timed = self._rising[0] and not self._sorted
        return high > 2 * low or bool(loops and (timed or not _are_near(low, high)))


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
            begun |= b.shares(c) < 0.3 and _rivalry_of(a, b, c).begun
            foreign = not begun and len(a.ids & (b.ids | c.ids)) < len(a.ids) / 2
            regular = len({*Counter(b.cells).values()}) < 3 and a.top > 1.5 * b.top
            if a.counts_rows and regular and b.equals(c) and len(b.cells) > 20:
                return None  # a full tree, whose weights meet its parents by chance
            if a.counts_rows or foreign:
                return Chosen(b.at, c.at, must_share=not a.counts_rows)
        # Numbered rows look like a tree with weights, whose parents are children too.
        weights = len(c.ids) <= min(len(c.cells) / 2, 10) or b.cells == c.cells
        numbered = a.counts_rows and not weights and (a.shares(b) <= 0.6 or b.is_like(c))
        if numbered and not _rivalry_of(a, b, c).is_tree():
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
    times = c.top > 10**8 > 100 * b.top and bool(re.fullmatch(_TIME, str(c.top)))
    ids = c.numeric or (c.varied and a.numeric and not is_prose(c.cells))
    if not (b.numeric and ids and c in others) or times or c.holds_measures():
        return Chosen(a.at, b.at, why, True)
    if len(c.cells) == SAMPLE_ROWS:  # the rest of the file will tell
        return Chosen(a.at, b.at, why, True, c.at if c.varied else None)
    rivalry = _rivalry_of(a, b, c)
    lost = rivalry.rows >= 20 and rivalry.is_lost(varied=len(c.ids) > 10)
    return None if lost else Chosen(a.at, b.at, why, True)


def _rivalry_of(*columns: Column) -> Rivalry:
    rivalry, rows = Rivalry(), min(len(column.cells) for column in columns)
    rivalry.add([pa.array(column.cells[:rows], pa.string()) for column in columns])
    return rivalry
