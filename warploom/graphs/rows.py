"""One source's edge rows as numbers. Text ids are numbered on the device as their batches come."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from warploom.gpu_kernels.strings.lines import PlainLines
from warploom.gpu_kernels.strings.numberer import Numberer, fetched
from warploom.graphs.home import Home
from warploom.times.moments import MOMENTS
from warploom.values.arrays import Array, HostArray
from warploom.values.arrow import from_numpy, to_numpy
from warploom.values.graph import NO_TIME

PIECE_ROWS = 2_000_000  # numbered at once, and stored in one file
_AHEAD = 3  # pieces that may wait for their numbers
_AHEAD_OF_A_START = 24  # likewise, while the GPU is starting


class Rows(NamedTuple):
    """Some rows. Their ends may be on a GPU; the rest is on the host."""

    src: Array
    dst: Array
    deleted: HostArray | None = None  # bool
    moments: pa.Array | None = None  # times as the file has them; null where it has no such column
    times: HostArray | None = None  # in their place, once the parts are joined: as in `Edges`
    documents: HostArray | None = None  # of a source that is text too: each row's own, or -1

    @property
    def size(self) -> int:
        return len(self.src)

    def to_host(self) -> "Rows":
        return self._replace(src=fetched(self.src), dst=fetched(self.dst))

    def where(self, chosen: slice | HostArray) -> "Rows":
        """A stretch of the rows, or those that a mask marks."""

        def choose(column: Array) -> Array:
            if isinstance(column, pa.Array) and not isinstance(chosen, slice):
                return column.filter(from_numpy(chosen))
            return None if column is None else column[chosen]

        return Rows(*map(choose, self))


@dataclass
class EdgePart:
    """One source's rows, whose ends are the user's integer ids or else positions in `names`."""

    pieces: list[Rows] = field(default_factory=list)
    names: pa.Array | None = None  # the distinct text ids, in the order in which they first occur
    declared: pa.Array | None = None  # ids, integers or text, that are vertices without any row
    place: str = ""  # what an error puts before the number of one of its rows
    unlinked: HostArray | None = None  # the source's documents whose rows no longer count

    @property
    def file(self) -> str:
        return self.place.rpartition(", ")[0]


class Gatherer:
    """Takes a source's rows in order. How they are cut into batches has no effect on its part.

    Text ids are numbered on a thread of its own, so that the reading goes on meanwhile. Close it.
    """

    def __init__(self, home: Home) -> None:
        self._home = home
        self._waiting: deque[Rows] = deque()  # whose ends are still Arrow arrays
        self._rows = 0  # in those
        self._has_text = False
        self._declared: list[pa.Array] = []
        self._thread = ThreadPoolExecutor(1)  # which starts with the first piece
        self._pieces: list[Future[Rows]] = []

    def add(self, batch: Rows) -> None:
        """The ends are Arrow integers or text. A row whose `dst` is null declares a vertex."""
        self._home.is_ready()  # a missing GPU is better refused before a long read
        if batch.dst.null_count:
            self._declared.append(batch.src.filter(batch.dst.is_null()))
            batch = batch.where(to_numpy(batch.dst.is_valid()))
        if batch.size:
            self._waiting.append(_narrowed(batch))
            self._rows += batch.size
            self._has_text |= not pa.types.is_integer(batch.src.type)
        while self._has_text and self._rows >= PIECE_ROWS:
            self._begin_piece()

    def scan(self, file: int, offset: int, form: PlainLines) -> tuple[int, int] | None:
        """Take a piece of plain lines of text ids, if a GPU can. Gives its bytes and its rows."""
        if self._home.device.kind == "cpu":
            return None
        self._has_text = True
        while self._rows:
            self._begin_piece()
        taken = self._thread.submit(lambda: self._numberer.add_lines(file, offset, form)).result()
        if taken is None:
            return None
        size, numbers = taken
        self._pieces.append(self._thread.submit(self._kept, Rows(numbers[0], numbers[1])))
        return size, numbers.shape[1]

    def part(self) -> EdgePart:
        declared = _one_column(self._declared)
        if not self._has_text:
            pieces = [r._replace(src=to_numpy(r.src), dst=to_numpy(r.dst)) for r in self._waiting]
            return EdgePart(pieces, None, declared)

        def last() -> EdgePart:
            pieces = [each.result() for each in self._pieces]
            pieces += [self._number(self._waiting)] if self._waiting else []
            return EdgePart(pieces, self._numberer.distinct().view(pa.large_string()), declared)

        # Each thread has a current stream of its own, so all the work stays on one.
        return self._thread.submit(last).result() if self._pieces else last()

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    @cached_property
    def _numberer(self) -> Numberer:
        return Numberer(self._home.device, self._home.limit)

    def _begin_piece(self) -> None:
        self._pieces.append(
            self._thread.submit(self._number, _take_rows(self._waiting, PIECE_ROWS))
        )
        self._rows = max(self._rows - PIECE_ROWS, 0)
        ahead = _AHEAD if self._home.is_ready() else _AHEAD_OF_A_START
        for earlier in self._pieces[-ahead - 1 : -ahead]:
            earlier.result()

    def _number(self, batches: Sequence[Rows]) -> Rows:
        texts = ([ids.cast(pa.large_string()) for ids in side] for side in sides(batches))
        return self._kept(stacked(batches, *self._numberer.add(*map(pa.chunked_array, texts))))

    def _kept(self, piece: Rows) -> Rows:
        return piece if self._home.keeps(piece.size) else piece.to_host()


def in_pieces(batches: Sequence[Rows]) -> Iterator[list[Rows]]:
    """The rows in groups of PIECE_ROWS, of which the last may be shorter. Nothing is copied."""
    waiting = deque(batches)
    while waiting:
        yield _take_rows(waiting, PIECE_ROWS)


def sides(batches: Sequence[Rows]) -> tuple[list[Array], list[Array]]:
    """The stretches of the sources, and those of the targets."""
    return [rows.src for rows in batches], [rows.dst for rows in batches]


def stacked(batches: Sequence[Rows], src: Array, dst: Array) -> Rows:
    """Several stretches of rows as one, whose ends were put together already."""
    if len(batches) == 1:
        return batches[0]._replace(src=src, dst=dst)

    def column(name: str, absent: Callable[[int], Array], join: Callable[..., Array]) -> Array:
        found = [getattr(rows, name) for rows in batches]
        if all(each is None for each in found):
            return None
        pairs = zip(batches, found, strict=True)
        return join([absent(rows.size) if each is None else each for rows, each in pairs])

    return Rows(
        src,
        dst,
        column("deleted", partial(np.zeros, dtype=bool), np.concatenate),
        column("moments", partial(pa.nulls, type=MOMENTS), pa.concat_arrays),
        column("times", partial(np.full, fill_value=NO_TIME), np.concatenate),
        column("documents", partial(np.full, fill_value=-1, dtype=np.int32), np.concatenate),
    )


def on_host(group: Sequence[Rows]) -> Rows:
    """Several stretches of rows as one, on the host."""
    if len(group := [rows.to_host() for rows in group]) == 1:
        return group[0]
    return stacked(group, *map(np.concatenate, sides(group)))


def _take_rows(waiting: deque[Rows], count: int) -> list[Rows]:
    taken = []
    while waiting and count:
        if (rows := waiting.popleft()).size > count:
            waiting.appendleft(rows.where(slice(count, None)))
            rows = rows.where(slice(count))
        taken.append(rows)
        count -= rows.size
    return taken


def _narrowed(batch: Rows) -> Rows:
    """Integers in 32 bits if they fit, which halves the memory and the copy to a GPU."""
    if batch.src.type == batch.dst.type == pa.int64():
        with suppress(pa.ArrowInvalid):
            return batch._replace(src=batch.src.cast(pa.int32()), dst=batch.dst.cast(pa.int32()))
    return batch


def _one_column(ids: Sequence[pa.Array]) -> pa.Array | None:
    kind = pa.int64() if all(pa.types.is_integer(each.type) for each in ids) else pa.large_string()
    return pa.concat_arrays([each.cast(kind) for each in ids]) if ids else None
