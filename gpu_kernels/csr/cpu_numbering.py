"""Maps users' integer ids, of any width, sign and spread, to slots 0..span-1 on the host."""

from dataclasses import dataclass

import numpy as np

from warploom.errors import InputError
from warploom.gpu_kernels.csr.refusals import mixed_signs
from warploom.gpu_kernels.scratch import Scratch, evict
from warploom.gpu_kernels.threads import slices, spread
from warploom.jit import read_only, serial
from warploom.values.arrays import HostArray
from warploom.values.graph import MOST_VERTICES

_CHUNK = 2**16


@dataclass(frozen=True)
class Slots:
    """Edge rows whose ends, less `low`, lie in 0..span-1."""

    src: HostArray
    dst: HostArray
    span: int
    low: int = 0
    dtype: type[np.integer] = np.int64  # holds every id
    hashed: HostArray | None = None  # slot -> id, where the ids were too spread out to be slots

    def rows(self, part: slice) -> tuple[HostArray, HostArray]:
        """The slots of some rows, as uint32. Plain int32 ids are not copied."""
        return self._narrow(self.src[part]), self._narrow(self.dst[part])

    def ids(self, slots: HostArray) -> HostArray:
        if self.hashed is not None:
            return self.hashed[slots].view(self.dtype)
        ids: HostArray = slots.astype(self.dtype)
        ids += self.dtype(self.low)
        return ids

    def _narrow(self, ids: HostArray) -> HostArray:
        slots = ids.view(np.uint32) if ids.dtype == np.int32 else ids.astype(np.uint32)
        if self.low:
            slots = slots - np.uint32(self.low % 2**32)  # wraps to the right answer
        return read_only(slots)


def worth_ranking(top_degree: int, rows: int, vertices: int) -> bool:
    """Whether some vertex stands out. If none does, the ids' own order keeps their locality."""
    return top_degree > 16 + 4 * (2 * rows / max(vertices, 1))


def id_range(src: HostArray, dst: HostArray) -> tuple[int, int]:
    """The lowest and highest id; (0, -1) where there are no rows."""
    parts = [ids[part] for ids in (src, dst) for part in slices(len(ids), 2**22)]
    ends = spread(lambda ids: (int(ids.min()), int(ids.max())), parts)
    return min((low for low, _ in ends), default=0), max((high for _, high in ends), default=-1)


def assign_slots(src: HostArray, dst: HostArray, widest: float, scratch: Scratch) -> Slots:
    """Let the ids be their own slots if they span at most `widest`; else hash them."""
    low, high = id_range(src, dst)
    if low < 0 and high >= 2**63:
        raise mixed_signs()
    dtype = np.uint64 if high >= 2**63 else np.int64
    if high - low < min(widest, MOST_VERTICES):
        if low == 1 and high < widest:
            low = 0  # one unused slot saves a copy of every row
        return Slots(src, dst, high - low + 1, low, dtype)

    table = _Table()
    slots = scratch.empty(len(src), np.int32), scratch.empty(len(src), np.int32)
    for part in slices(len(src), _CHUNK):
        for ids, out in zip((src, dst), slots, strict=True):
            table.look_up(ids[part].astype(np.uint64), out[part])
        evict(*slots)
    return Slots(*slots, table.size, dtype=dtype, hashed=table.keys[: table.size].copy())


class _Table:
    """Gives each new key the next slot. Open addressing, at most half full."""

    def __init__(self) -> None:
        self.size = 0
        self.keys = np.empty(0, np.uint64)
        self._cells = np.empty(0, np.int32)

    def look_up(self, keys: HostArray, slots: HostArray) -> None:
        if self.size + len(keys) > len(self.keys):
            self._grow(1 << (self.size + len(keys) - 1).bit_length())
        self.size = _look_up(keys, slots, self._cells, self.keys, self.size)

    def _grow(self, capacity: int) -> None:
        if capacity > MOST_VERTICES + 1:
            raise InputError(f"A graph can have at most {MOST_VERTICES:,} vertices.")
        del self._cells
        known, self.keys = self.keys[: self.size], np.empty(capacity, np.uint64)
        self._cells = np.full(2 * capacity, -1, np.int32)
        _look_up(known, np.empty(self.size, np.int32), self._cells, self.keys, 0)


@serial
def _look_up(
    keys: HostArray, slots: HostArray, cells: HostArray, known: HostArray, size: int
) -> int:
    mask = np.uint64(len(cells) - 1)
    for i, key in enumerate(keys):
        mixed = (key ^ (key >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
        cell = (mixed >> np.uint64(32)) & mask
        while cells[cell] >= 0 and known[cells[cell]] != key:
            cell = (cell + np.uint64(1)) & mask
        if cells[cell] < 0:
            cells[cell], known[size] = size, key
            size += 1
        slots[i] = cells[cell]
    return size
