"""Cuts texts and numbers their pieces on all cores: the twin of cut.cu.

Each thread keeps a table from batch to batch, and the tables are merged at the end of a part.
Arrays are allocated outside Numba, which halves the time that the loops take to compile.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from threading import get_ident
from typing import NamedTuple

import numba  # noqa: F401 (before its parts, or two threads' imports can deadlock)
import numpy as np
import pyarrow as pa
from numba.cpython.unsafe.numbers import trailing_zeros

from warploom.gpu_kernels.text.cpu_markup import cleaned
from warploom.gpu_kernels.text.texts import Batch, Rules, Texts, even_batches, weight_of
from warploom.gpu_kernels.threads import spread
from warploom.host import cores
from warploom.jit import serial
from warploom.values.arrays import HostArray
from warploom.values.arrow import to_numpy
from warploom.values.corpus import Corpus

BATCH_BYTES = 1 << 20
PART_BYTES = 64 << 20  # of text, for each core
_MOST_PIECES, _MOST_SPELT = 1 << 20, 16 << 20  # a table past either ends the part
_TABLE_BITS = 16

# A piece of under 8 bytes is its own key. A longer one's key is _LONG, 31 bits of hash and its
# length, and may be shared. Beside the key, a slot has where the piece is spelt, and its number.
_LONG = np.uint64(2**63)
_NUMBER_BITS = 28
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_ONES, _HIGHS = np.uint64(0x0101010101010101), np.uint64(0x8080808080808080)
_u = np.uint64
_SLACK = 16  # bytes past the end that a load of 8 may touch


class _Table:
    """The pieces that one thread has met, in order of appearance."""

    def __init__(self) -> None:
        self.pieces, self._bits = 0, _TABLE_BITS
        self._slots = np.zeros((1 << self._bits, 2), np.uint64)
        self._starts = np.zeros(len(self._slots) // 2 + 1, np.int64)
        self._spelt = np.empty(0, np.uint8)

    @property
    def is_full(self) -> bool:
        return bool(self.pieces > _MOST_PIECES or self._starts[self.pieces] > _MOST_SPELT)

    def number(self, texts: Texts, fold: HostArray) -> tuple[HostArray, HostArray]:
        """Each text's count of tokens, and their numbers."""
        data, bounds = texts
        offsets = np.zeros(len(bounds), np.int64)
        ids = np.empty(len(data) // 2 + len(bounds), np.int32)
        used = self._starts[self.pieces]
        folded = np.empty(np.diff(bounds).max() + _SLACK, np.uint8)
        if (needed := used + len(data) + _SLACK) > len(self._spelt):
            self._spelt, before = np.empty(2 * needed, np.uint8), self._spelt
            self._spelt[:used] = before[:used]
        while True:
            if self.pieces + 1 == len(self._starts):
                self._grow()
            table = self._slots, self._bits, self._starts, _eights(self._spelt), self.pieces
            self.pieces = _intern(data, bounds, fold, folded, _eights(folded), offsets, ids, *table)
            if self.pieces + 1 < len(self._starts):
                return np.diff(offsets), ids[: offsets[-1]].copy()

    def spellings(self) -> pa.Array:
        return Texts(self._spelt, self._starts).between(0, self.pieces).strings()

    def _grow(self) -> None:
        slots = np.zeros((4 * len(self._slots), 2), np.uint64)
        _rehash(self._slots, slots, self._bits + 2)
        starts = np.pad(self._starts, (0, len(slots) // 2 + 1 - len(self._starts)))
        self._slots, self._starts, self._bits = slots, starts, self._bits + 2


class _Cut(NamedTuple):
    """Consecutive texts, in one table's numbers."""

    table: _Table
    fresh: slice  # the pieces that the table first met here
    lengths: HostArray
    ids: HostArray


class CpuCutter:
    def __init__(self, rules: Rules, memory_limit: int | None = None) -> None:
        self._rules = rules
        # A part is held twice while it is merged, and its tokens can weigh twice its text.
        self._most = min(PART_BYTES * cores(), (memory_limit or 2**63) // 4)
        self._tables: dict[int, _Table] = {}  # by thread

    def cut(self, texts: Iterable[pa.Array]) -> Iterator[Corpus]:
        threads, weight, full = cores(), 0, False
        pool, running = ThreadPoolExecutor(threads), deque[Future[tuple[list[_Cut], bool]]]()
        cuts: list[_Cut] = []

        def part() -> Corpus:
            while running:
                cuts.extend(running.popleft().result()[0])
            self._tables.clear()
            return _merged(cuts)

        try:
            for batch in even_batches(texts, BATCH_BYTES):
                running.append(pool.submit(self._cut, batch))
                weight += weight_of(batch)
                if len(running) > 4 * threads:
                    done, full = running.popleft().result()
                    cuts += done
                if full or weight > self._most:
                    yield part()
                    weight, full = 0, False
            if weight:
                yield part()
        finally:
            pool.shutdown(cancel_futures=True)

    def _cut(self, batch: Batch) -> tuple[list[_Cut], bool]:
        if (table := self._tables.get(get_ident())) is None:
            table = self._tables[get_ident()] = _Table()
        cuts = []
        for texts in map(Texts.of, batch):
            known, clean = table.pieces, Texts(cleaned(texts, self._rules), texts.bounds)
            lengths, ids = table.number(clean, self._rules.fold)
            cuts.append(_Cut(table, slice(known, table.pieces), lengths, ids))
        return cuts, table.is_full


def _merged(cuts: list[_Cut]) -> Corpus:
    """The cuts in one numbering. Empties the list.

    A thread meets its batches in order, so the cuts' fresh pieces are in order of appearance.
    """
    spelt = {table: table.spellings() for table in {cut.table for cut in cuts}}
    fresh = pa.concat_arrays([spelt[cut.table][cut.fresh] for cut in cuts])
    encoded = fresh.dictionary_encode() if len(spelt) > 1 else None
    pieces = fresh if encoded is None else encoded.dictionary
    found = np.arange(len(fresh)) if encoded is None else to_numpy(encoded.indices)
    numbers = {table: np.empty(table.pieces, np.int32) for table in spelt}
    for table, new, _, _ in cuts:
        numbers[table][new], found = np.split(found, [new.stop - new.start])
    offsets = np.cumsum(np.concatenate([[0], *(cut.lengths for cut in cuts)]))
    words, ends = np.empty(offsets[-1], np.int32), np.cumsum([len(cut.ids) for cut in cuts])
    waiting = dict(enumerate(cuts))
    cuts.clear()

    def copy(at: int) -> None:
        table, _, _, ids = waiting.pop(at)  # so that it is freed once it is copied
        numbers[table].take(ids, out=words[ends[at] - len(ids) : ends[at]], mode="clip")

    spread(copy, range(len(ends)))
    return Corpus(offsets, words, len(pieces), pieces)


def _eights(data: HostArray) -> HostArray:
    """A view whose element i is the 8 bytes from i on, the first in its lowest bits."""
    return np.ndarray(len(data) - 7, "<u8", data.data, strides=(1,))


@serial
def _intern(
    data: HostArray,
    bounds: HostArray,
    fold: HostArray,
    folded: HostArray,  # room for one text
    eights: HostArray,  # of `folded`
    offsets: HostArray,
    ids: HostArray,
    slots: HostArray,  # 2**bits rows
    bits: int,
    starts: HostArray,
    spelt: HostArray,  # by eights
    distinct: int,
) -> int:
    """Fill `offsets` and `ids`, and give the number of distinct pieces. Stops when out of room.

    Bytes are taken 8 at a time, so that scripts with 2 or 3 to a letter cost little more.
    Indices are unsigned to spare the test for wrap-around.
    """
    found = 0
    for text in range(len(bounds) - 1):
        at, first, end = 0, bounds[text], bounds[text + 1] - bounds[text]
        for i in range(end):
            folded[_u(i)] = fold[data[_u(first + i)]]
        folded[end] = 0
        while at < end:
            if not folded[_u(at)]:
                at += 1
                continue
            whole, key = 0, _u(0)  # the bytes before the last eight, and their hash
            while True:
                last = eights[_u(at + whole)]
                zeros = (last - _ONES) & ~last & _HIGHS  # its lowest bit is in the first 0 byte
                if zeros:
                    break
                key = (key ^ key >> _u(32) ^ last) * _GOLDEN
                whole += 8
            tail = np.int64(trailing_zeros(zeros)) >> 3
            mask, length = (_u(1) << _u(8 * tail)) - _u(1), whole + tail
            last &= mask
            key = (key ^ key >> _u(32) ^ last) * _GOLDEN
            key = _LONG | key >> _u(33) << _u(32) | _u(length) if whole else last
            slot = key * _GOLDEN >> _u(64 - bits)
            while slots[slot, 0]:
                if slots[slot, 0] == key:
                    if not whole:
                        break
                    known = np.int64(slots[slot, 1]) >> _NUMBER_BITS
                    differing = spelt[_u(known + whole)] & mask ^ last
                    for i in range(0, whole, 8):
                        differing |= spelt[_u(known + i)] ^ eights[_u(at + i)]
                    if not differing:
                        break
                slot = (slot + _u(1)) & _u(len(slots) - 1)
            if not slots[slot, 0]:
                start = starts[distinct]
                for i in range(0, length, 8):
                    spelt[_u(start + i)] = eights[_u(at + i)]
                slots[slot, 0], slots[slot, 1] = key, start << _NUMBER_BITS | distinct
                distinct += 1
                starts[distinct] = start + length
                if distinct + 1 == len(starts):
                    return distinct
            ids[_u(found)] = slots[slot, 1] & _u(2**_NUMBER_BITS - 1)
            found += 1
            at += int(length) + 1
        offsets[text + 1] = found
    return distinct


@serial
def _rehash(before: HostArray, slots: HostArray, bits: int) -> None:
    for at in range(len(before)):
        key = before[at, 0]
        if key:
            slot = np.int64(np.uint64(key) * _GOLDEN >> np.uint64(64 - bits))
            while slots[slot, 0]:
                slot = (slot + 1) & (len(slots) - 1)
            slots[slot, 0], slots[slot, 1] = key, before[at, 1]
