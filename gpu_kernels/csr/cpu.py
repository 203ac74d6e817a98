"""Builds the oriented CSR on the host, with a sample sort that works as well on disk.

Each row becomes a 64-bit key, lower number first. Runs of keys are sorted one by one; a sample of
them cuts the key space into buckets; and each bucket is gathered from all runs, sorted, and
unpacked into its stretch of the CSR. Runs and buckets are small enough for the cache, so only the
keys and the neighbours grow with the rows, and those two may live in files.
"""

import math
from itertools import accumulate, pairwise

import numpy as np

from warploom.gpu_kernels.csr.cpu_numbering import Slots, assign_slots, worth_ranking
from warploom.gpu_kernels.scratch import Scratch, TooLittleMemoryError, evict
from warploom.gpu_kernels.threads import slices, spread
from warploom.host import cores
from warploom.jit import read_only, serial
from warploom.progress import advance
from warploom.values.arrays import HostArray, to_host
from warploom.values.graph import Edges, Graph

_VERTEX_BYTES = 48  # the most that any step holds per slot: the hash table while it grows
_FIXED_BYTES = 3 * 2**20
_TOP_DEGREE = 2**16 - 1  # higher degrees rank alike, so that tallies take two bytes
_HALF = np.uint64(32)


def build(edges: Edges, scratch: Scratch | None = None) -> Graph:
    """The graph of `edges`, within the budget of `scratch`. Unused ids get no number."""
    scratch = scratch or Scratch()
    src, dst, rows = to_host(edges.src), to_host(edges.dst), len(edges)
    run_length = max(2**16, 64 * math.isqrt(rows))
    thread_bytes = 16 * run_length  # a bucket holds at most two runs' worth of keys
    fixed = _FIXED_BYTES + thread_bytes + rows // 128

    if edges.names is None:
        widest = min(2 * rows + 1024, (scratch.budget - fixed) / _VERTEX_BYTES - 1)
        spare = Scratch(scratch.budget - fixed - _VERTEX_BYTES * 2 * rows)  # were all ends distinct
        slots = assign_slots(src, dst, widest, spare)
        scratch.held += spare.held
    else:
        slots = Slots(src, dst, len(edges.names))
    least = fixed + _VERTEX_BYTES * slots.span
    if least > scratch.budget:
        raise TooLittleMemoryError.of(scratch.budget, least, "build this graph")
    scratch.held += least
    threads = 1 + scratch.afford(thread_bytes, min(cores() - 1, rows // run_length))

    tallies = _tally(slots, run_length, threads, scratch)
    ranked = worth_ranking(int(tallies.max(initial=0)), rows, int(np.count_nonzero(tallies)))
    numbers, order = _number(tallies, ranked, edges.names is not None)
    runs, starts, stops, loops = _sorted_runs(slots, numbers, run_length, threads, scratch)
    buckets = _buckets(runs, starts, stops, run_length, threads)
    offsets, neighbors = _merge(runs, buckets, len(order), threads, scratch)
    return Graph(
        offsets,
        neighbors,
        ranked=ranked,
        ids=slots.ids(order),
        names=edges.names,
        self_loops=loops,
        repeats=rows - loops - len(neighbors),
    )


def degrees(graph: Graph) -> HostArray:
    """Each vertex number's neighbours, higher and lower, as int32."""
    counts: HostArray = np.diff(graph.offsets).astype(np.int32, copy=False)
    for part in slices(graph.edges, 2**20):
        _add_ends(read_only(graph.neighbors[part]), counts)
        evict(graph.neighbors)
    return counts


def _tally(slots: Slots, run_length: int, threads: int, scratch: Scratch) -> HostArray:
    """How many row ends each slot has, up to _TOP_DEGREE. Repeats are counted in."""
    parts = slices(len(slots.src), run_length)
    copies = 1 + scratch.afford(
        2 * slots.span, min(threads - 1, len(slots.src) // (slots.span + 1))
    )
    tallies = np.zeros((copies, slots.span), np.uint16)

    def count(copy: int) -> None:
        for part in parts[copy::copies]:
            _tally_ends(*slots.rows(part), tallies[copy])
            evict(slots.src, slots.dst)

    def add_up(part: slice) -> None:
        tallies[0, part] = tallies[:, part].sum(axis=0, dtype=np.uint32).clip(max=_TOP_DEGREE)

    spread(count, range(copies))
    spread(add_up, slices(slots.span, run_length), threads)
    total: HostArray = tallies[0]
    return total


def _sorted_runs(
    slots: Slots, numbers: HostArray, run_length: int, threads: int, scratch: Scratch
) -> tuple[HostArray, list[int], list[int], int]:
    """The keys, where each run of distinct sorted keys starts and stops, and the loops dropped."""
    runs = scratch.empty(len(slots.src), np.uint64)

    def sort(part: slice) -> tuple[int, int]:
        run = runs[part]
        kept = _pack(*slots.rows(part), numbers, run)
        run[:kept].sort()
        stop = part.start + _drop_repeats(run[:kept])
        evict(runs, slots.src, slots.dst)
        return stop, len(run) - kept

    parts = slices(len(runs), run_length)
    done = spread(sort, parts, threads, "Sorting edges")
    stops, loops = [stop for stop, _ in done], sum(loops for _, loops in done)
    return runs, [part.start for part in parts], stops, loops


def _buckets(
    runs: HostArray, starts: list[int], stops: list[int], run_length: int, threads: int
) -> HostArray:
    """Row b says where bucket b starts in each run, and the last row where the runs stop.

    Regular sampling bounds every bucket by twice the run length, however the keys are spread.
    """
    per_run = max(len(starts), 16)

    def sample(run: int) -> HostArray:
        keys = runs[starts[run] : stops[run] : run_length // per_run].copy()
        evict(runs)
        return keys

    def cut(run: int) -> None:
        cuts[1:-1, run] = starts[run] + runs[starts[run] : stops[run]].searchsorted(splitters)
        evict(runs)

    samples = np.concatenate([runs[:0], *spread(sample, range(len(starts)), threads)])
    splitters = np.sort(samples)[per_run::per_run]
    cuts = np.empty((len(splitters) + 2, len(starts)), np.int64)
    cuts[0], cuts[-1] = starts, stops
    spread(cut, range(len(starts)), threads)
    return cuts


def _merge(
    runs: HostArray, cuts: HostArray, size: int, threads: int, scratch: Scratch
) -> tuple[HostArray, HostArray]:
    """The CSR. A bucket's place is known once those before it are sorted, so they go in waves."""
    offsets = np.empty(size + 1, np.int64)
    neighbors = scratch.empty(int((cuts[-1] - cuts[0]).sum()), np.int32)

    def sort(bucket: tuple[HostArray, HostArray]) -> HostArray:
        keys = np.empty(int((bucket[1] - bucket[0]).sum()), np.uint64)
        if _gather(runs, *bucket, keys):
            return keys
        keys.sort()
        return keys[: _drop_repeats(keys)]

    row = position = 0
    buckets = list(pairwise(cuts))
    for wave in slices(len(buckets), threads):
        merged = [keys for keys in spread(sort, buckets[wave]) if len(keys)]
        rows = [row, *(int(keys[-1] >> _HALF) + 1 for keys in merged)]
        positions = list(accumulate(map(len, merged), initial=position))
        places = list(zip(merged, rows, positions, strict=False))
        spread(lambda place: _unpack(*place, offsets, neighbors), places)
        row, position = rows[-1], positions[-1]
        del merged, places
        evict(runs, neighbors)
        advance("Building the graph", wave.stop, len(buckets))
    offsets[row:] = position
    return offsets.astype(np.int32) if position < 2**31 else offsets, neighbors[:position]


@serial
def _tally_ends(src: HostArray, dst: HostArray, tallies: HostArray) -> None:
    for ends in (src, dst):
        for slot in ends:
            tallies[slot] += tallies[slot] < _TOP_DEGREE


@serial
def _add_ends(ends: HostArray, counts: HostArray) -> None:
    for number in ends:
        counts[number] += 1


@serial
def _number(tallies: HostArray, ranked: bool, keep_unused: bool) -> tuple[HostArray, HostArray]:
    """Slot -> number and number -> slot, by a stable counting sort on degree if `ranked`."""
    top = _TOP_DEGREE if ranked else 0
    starts = np.zeros(top + 2, np.int64)
    for tally in tallies:
        starts[min(tally, top) + 1] += tally > 0 or keep_unused
    for degree in range(top + 1):
        starts[degree + 1] += starts[degree]
    numbers, order = np.empty(len(tallies), np.uint32), np.empty(starts[-1], np.uint32)
    for slot, tally in enumerate(tallies):
        if tally > 0 or keep_unused:
            number = starts[min(tally, top)]
            starts[min(tally, top)] += 1
            numbers[slot], order[number] = number, slot
    return numbers, order


@serial
def _pack(src: HostArray, dst: HostArray, numbers: HostArray, keys: HostArray) -> int:
    """Write the keys of the rows that are not loops, and say how many there are."""
    for i in range(len(src)):  # kept apart from the next loop, so that its cache misses overlap
        u, v = np.uint64(numbers[src[i]]), np.uint64(numbers[dst[i]])
        keys[i] = (u if u < v else v) << _HALF | (v if u < v else u)
    kept = 0
    for key in keys:
        keys[kept] = key
        kept += np.uint32(key >> _HALF) != np.uint32(key)
    return kept


@serial
def _drop_repeats(keys: HostArray) -> int:
    """Move the distinct ones of sorted keys to the front, and say how many there are."""
    kept, previous = 0, np.uint64(0)  # 0 would be a loop, so it is no key
    for key in keys:
        keys[kept] = key
        kept += key != previous
        previous = key
    return kept


@serial
def _gather(runs: HostArray, starts: HostArray, stops: HostArray, keys: HostArray) -> bool:
    """Join a piece of each run. Return True if the keys are already sorted."""
    filled, rising = 0, True
    for run in range(len(starts)):
        piece, place = runs[starts[run] : stops[run]], keys[filled:]
        for i in range(len(piece)):
            place[i] = piece[i]
        if filled and len(piece) and piece[0] <= keys[filled - 1]:
            rising = False
        filled += len(piece)
    return rising


@serial
def _unpack(
    keys: HostArray, row: int, position: int, offsets: HostArray, neighbors: HostArray
) -> None:
    """Write sorted keys from `position` on. Rows below `row` have their offsets already."""
    for key in keys:
        while row <= np.int64(key >> _HALF):
            offsets[row] = position
            row += 1
        neighbors[position] = np.int32(key)
        position += 1
