"""A GPU's part in a team's exchange of changes (see exchange.cu).

It runs on a stream of its own, beside the next phase's first kernel, which needs no counts. GPUs
that can read each other's memory are kept in step by events, so the host never waits for them.

A message's memory is used again in every phase. That is safe as a worker packs only after it has
applied, which waited for all to sum, and sums only after all have packed.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import cupy
import numpy as np

from warploom.gpu_kernels.devices import on_device
from warploom.gpu_kernels.launching import attribute, blocks_for, spare_some_l1
from warploom.gpu_kernels.lda.configs import EXCHANGE
from warploom.gpu_kernels.lda.cuda_table import CudaTable
from warploom.gpu_kernels.lda.shapes import Membership
from warploom.gpu_kernels.peer_copies import can_read, copy_from_peer
from warploom.values.arrays import Array, on_gpu

# Warps on each multiprocessor: enough to keep its memory busy, and to leave room for other work.
WARPS = {"pack_changes": 12, "sum_changes": 16, "apply_sums": 8}


class Message(NamedTuple):
    """Packed rows of changes, as int32. Without `used`, there is no spare room at their end."""

    cells: Array
    head: int = 0  # cells that its spans take
    used: Array = None  # how many entries follow them
    ready: Any = None  # the event that marks when they are written

    @property
    def nbytes(self) -> int:
        return int(self.written().nbytes)

    def written(self) -> Array:
        """The cells in use, which is all that a copy needs. This waits until they are written."""
        if self.used is None:
            return self.cells
        with on_device(self.cells.device.id):
            self.ready.synchronize()
            return self.cells[: self.head + int(self.used.get()[0])]

    def to_host(self) -> Message:
        return Message(self.written().get())


class CudaExchange:
    """See `Exchange`. `changes` has the same number of rows for each worker."""

    def __init__(self, changes: Array, table: CudaTable, member: Membership) -> None:
        self._changes, self._table, workers = changes, table, member.workers
        rows = len(changes) // workers
        self._sizes = workers, rows, table.width
        self._stream = cupy.cuda.Stream(non_blocking=True, priority=-1)  # ahead of sampling
        self._sampled, self._packed, self._summed, self.applied = (
            cupy.cuda.Event(disable_timing=True) for _ in range(4)
        )
        with cupy.cuda.using_allocator(cupy.get_default_memory_pool().malloc):  # see `can_read`
            self._outbox = cupy.empty((workers + 1, rows * (2 + table.width)), np.int32)
        self._used = cupy.empty(workers + 1, np.uint64)
        *self._parts, self._sum = (
            Message(self._outbox[i], 2 * rows, self._used[i : i + 1], ready)
            for i, ready in enumerate([self._packed] * workers + [self._summed])
        )
        # Whether kernels read the teammates' messages directly, so that nothing is copied.
        self.in_place = not member.remote and all(can_read(device.index) for device in member.team)
        self._inbox = cupy.empty((0 if self.in_place else workers, self._outbox.shape[1]), np.int32)
        self._senders = {step: cupy.empty(workers, np.uint64) for step in ("sum", "apply")}
        self._received: dict[str, tuple[list[int], Sequence[Message]]] = {}
        self._prepare_launches()
        self.nbytes = int(self._outbox.nbytes + self._inbox.nbytes)
        # The pool knows only the stream that an array was made on, and would hand these out early.
        weakref.finalize(self, self._stream.synchronize).atexit = False

    def split(self) -> Sequence[Message]:
        self._sampled.record()
        with self._stream as stream:
            stream.wait_event(self._sampled)
            self._used.data.memset_async(0, self._used.nbytes, stream)
            self._pack()
            self._packed.record(stream)
        return self._parts

    def reduce(self, parts: Sequence[Message]) -> Message:
        with self._stream as stream:
            self._add_up(self._receive("sum", parts), *self._sizes, self._sum.cells, self._sum.used)
            self._summed.record(stream)
        return self._sum

    def apply(self, phase: int, sums: Sequence[Message]) -> None:
        table = self._table
        with self._stream as stream:
            arguments = self._receive("apply", sums), *self._sizes, phase, table.counts, table.sums
            self._apply(*arguments)
            table.invert()
            self.applied.record(stream)

    def _receive(self, step: str, messages: Sequence[Message]) -> Array:
        """Queue the wait for each message, or its copy, and give their addresses on the device."""
        if self.in_place:
            places = [message.cells for message in messages]
            for message in messages:
                self._stream.wait_event(message.ready)
        else:
            places = list(self._inbox)
            for place, message in zip(places, messages, strict=True):
                if on_gpu(cells := message.written()):
                    copy_from_peer(cells, place)
                else:
                    place[: len(cells)].set(cells, stream=self._stream)
        addresses = [place.data.ptr for place in places]
        if step not in self._received or addresses != self._received[step][0]:
            self._senders[step].set(np.array(addresses, np.uint64), stream=self._stream)
        self._received[step] = addresses, messages  # which must outlast the kernel that reads them
        return self._senders[step]

    def _prepare_launches(self) -> None:
        """Work out the launches in advance: one thread queues the work of all of a host's GPUs."""
        workers, rows, width = self._sizes

        def launcher(kernel: str, warps: int, rows_shared: int) -> Callable[..., None]:
            spare_some_l1(EXCHANGE.kernel(kernel))  # as the kernel beside it does
            most = attribute("MultiProcessorCount") * blocks_for(WARPS[kernel], warps)
            grid = min(blocks_for(workers * rows, warps), most)
            return partial(
                EXCHANGE.launch, kernel, grid, 32 * warps, shared=4 * width * rows_shared
            )

        outbox = self._outbox, self._outbox.shape[1] // 2, self._used
        self._pack = partial(launcher("pack_changes", 4, 0), self._changes, *self._sizes, *outbox)
        warps = 4 if width <= 2048 else 1
        self._add_up = launcher("sum_changes", warps, warps)
        self._apply = launcher("apply_sums", 8, 1)
