"""Streams texts through a GPU, which cuts them and numbers their pieces."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import cupy
import numpy as np
import pyarrow as pa

from warploom.gpu_kernels.compile import Program
from warploom.gpu_kernels.devices import using
from warploom.gpu_kernels.launching import accumulate, blocks_for, read
from warploom.gpu_kernels.text.configs import BLOCK, CUTTING, MARKUP
from warploom.gpu_kernels.text.room import Room
from warploom.gpu_kernels.text.texts import Batch, Rules, Texts, even_batches, weight_of
from warploom.gpu_kernels.threads import spread
from warploom.gpu_kernels.transfer import pinned_empty, upload
from warploom.values.arrays import Array, to_host
from warploom.values.corpus import Corpus

# Large, since each call to CuPy waits for the GIL again, which the readers' threads often hold.
BATCH_BYTES = 128 << 20
_AHEAD = 2  # batches that may wait while CUDA starts, or while a part is put together
# The budget, as a multiple of a batch and of a part's text. Each then takes half of it at most.
_BATCHES, _PARTS = 64, 16
_COPIERS, _COPIED_BYTES = 8, 16 << 20
_MARGIN = 8  # bytes before the first text, which markup.cu may read


class CudaCutter:
    """One thread feeds the GPU, while the caller's reads on."""

    def __init__(self, rules: Rules, room: Room) -> None:
        self._rules, self._room = rules, room
        self._part: _Part | None = None

    def cut(self, texts: Iterable[pa.Array]) -> Iterator[Corpus]:
        most = min(BATCH_BYTES, 1 << max(self._room.budget // _BATCHES, 1).bit_length() - 1)
        pool, running = ThreadPoolExecutor(1), deque[Future[list[Corpus]]]()
        # Parts that are done but not yet taken would add to the memory.
        ahead = _AHEAD if self._room.budget // _PARTS > _AHEAD * most else 0
        try:
            for batch in even_batches(texts, most):
                while running and (len(running) > ahead or running[0].done()):
                    yield from running.popleft().result()
                running.append(pool.submit(self._add, batch, most))
            running.append(pool.submit(self._finish))
            while running:
                yield from running.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)
            self._part = None

    def _add(self, batch: Batch, most: int) -> list[Corpus]:
        """Gives the parts that this batch brings to an end."""
        weight, done = weight_of(batch), []
        if weight > most:  # one text, for which the GPU has no room
            from warploom.gpu_kernels.text.cpu_cutting import CpuCutter

            return [*self._finish(), *CpuCutter(self._rules).cut(batch)]
        if self._part and not self._part.takes(weight, self._room.budget // _PARTS):
            done = self._finish()
        with using(self._room.device):
            self._part = self._part or _Part(self._rules, weight)
            self._part.add(batch)
        return done

    def _finish(self) -> list[Corpus]:
        part, self._part = self._part, None
        with using(self._room.device):
            return [part.corpus()] if part else []


class _Part:
    """Consecutive texts, and the table of their pieces. It is sized by its first batch."""

    def __init__(self, rules: Rules, weight: int) -> None:
        self._rules, self._fold = rules, upload(rules.fold)
        self._bits = max(weight - 1, 255).bit_length()
        self._size = size = 1 << self._bits
        self._staged = pinned_empty(size)
        # A batch adds at most size / 2 pieces and size bytes to what `takes` allows.
        self._table = cupy.zeros(size, np.uint64)
        self._starts = cupy.zeros(size // 8 + size // 2 + 1, np.int32)
        self._spelt = cupy.empty(3 * size, np.uint8)
        self._pieces = self._used = self._tokens = self._weight = 0
        self._ends: list[Array] = [cupy.zeros(1, np.int64)]
        self._numbers: list[Array] = []

    def takes(self, weight: int, most: int) -> bool:
        roomy = self._pieces <= self._size // 8 and self._used <= 2 * self._size
        return roomy and weight <= self._size and self._weight + weight <= most

    def add(self, batch: Batch) -> None:
        data, edges = self._stage(batch)
        folded, firsts = self._cut(data, edges)
        del data
        texts, tokens = len(edges) - 1, len(firsts)
        ends = cupy.empty(texts, np.int64)
        _launch(CUTTING, "find_ends", texts, edges, texts, firsts, tokens, self._tokens, ends)
        self._ends.append(ends)
        self._numbers.append(self._number(folded, firsts))
        self._tokens += tokens
        self._weight += weight_of(batch)

    def corpus(self) -> Corpus:
        del self._table
        starts = to_host(self._starts[: self._pieces + 1]).astype(np.int64)
        pieces = Texts(to_host(self._spelt[: self._used]), starts).strings()
        return Corpus(_joined(self._ends), _joined(self._numbers), self._pieces, pieces)

    def _stage(self, batch: Batch) -> tuple[Array, Array]:
        """The batch's bytes on the GPU, and where its texts will be parted.

        One core would copy them to pinned memory far slower than the GPU cuts.
        """
        threads = min(_COPIERS, weight_of(batch) // _COPIED_BYTES + 1)
        pieces = [texts for each in even_batches(batch, _COPIED_BYTES) for texts in each]
        runs = spread(Texts.of, pieces, threads)
        starts = [0, *itertools.accumulate(len(run.data) for run in runs)]
        rows = [0, *itertools.accumulate(map(len, pieces))]
        edges = np.arange(rows[-1] + 1, dtype=np.int32)

        def copy(at: int) -> None:
            self._staged[starts[at] : starts[at + 1]] = runs[at].data
            edges[rows[at] + 1 : rows[at + 1] + 1] += runs[at].bounds[1:] + starts[at]

        spread(copy, range(len(runs)), threads)
        return upload(self._staged[: starts[-1]]), upload(edges)

    def _cut(self, data: Array, edges: Array) -> tuple[Array, Array]:
        """The folded bytes, and where among them the tokens start."""
        size = len(data) + len(edges)
        text, clean = cupy.zeros(_MARGIN + size, np.uint8)[_MARGIN:], cupy.empty(size, np.uint8)
        _launch(CUTTING, "separate", size, data, edges, len(edges), size, text, clean)
        _, markup, mentions = self._rules
        if markup:
            _launch(MARKUP, "mark_entities", size, text, size, clean)
        if markup or mentions:
            _launch(MARKUP, "blank_markup", size, text, size, int(markup), int(mentions), clean)
        counts, folded = cupy.zeros(blocks_for(size, 32) + 1, np.int64), text
        _launch(CUTTING, "fold_and_count", size, clean, size, self._fold, folded, counts)
        firsts = cupy.empty(read(accumulate(counts), -1), np.int32)
        _launch(CUTTING, "list_tokens", size, folded, size, counts, firsts)
        return folded, firsts

    def _number(self, folded: Array, firsts: Array) -> Array:
        count, table, known = len(firsts), self._table, (self._spelt, self._starts)
        tokens = folded, firsts, count
        slots, sizes = cupy.empty(count, np.int32), cupy.zeros(count + 1, np.int64)
        _launch(CUTTING, "find_slots", count, *tokens, *known, table, self._bits, slots)
        _launch(CUTTING, "measure_fresh", count, *tokens, table, slots, sizes)
        pieces, used = divmod(read(accumulate(sizes), -1), 1 << 32)
        before = self._pieces, self._used
        _launch(CUTTING, "keep_fresh", count, *tokens, slots, sizes, *before, table, *known)
        _launch(CUTTING, "read_numbers", count, table, count, slots)
        self._pieces += pieces
        self._used += used
        return slots


def _launch(program: Program, kernel: str, threads: int, *arguments: Any) -> None:
    program.launch(kernel, blocks_for(threads, BLOCK), BLOCK, *arguments)


def _joined(arrays: list[Array]) -> Array:
    """One array, by plain copies, which need no kernel to be compiled. Empties the list."""
    whole, filled = cupy.empty(sum(map(len, arrays)), arrays[0].dtype), 0
    for array in filter(len, arrays):
        whole[filled : filled + len(array)] = array
        filled += len(array)
    arrays.clear()
    return whole
