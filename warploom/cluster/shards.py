"""Keeps one object on each worker, such as a sampler with its shard, and calls them together."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self
from uuid import uuid4

from warploom.cluster.workers import Worker, WorkerLostError, interruptible
from warploom.gpu_kernels.devices import InOrder
from warploom.values.execution import Device

IDLE_SECONDS = 1800.0  # after which a Dask worker takes the job's client for dead


@dataclass
class _Held:
    thing: object
    order: InOrder  # calls come on any thread
    idle_since: float  # infinity during a call


_held: dict[str, _Held] = {}  # in each worker's process


class Shards:
    """`makers[i](device)` is called on `workers[i]`, and what it gives stays there.

    Any step may raise WorkerLostError. The shards are then of no more use: leave the `with` block,
    ask the team for its workers again, and start from a checkpoint.
    """

    def __init__(
        self, workers: Sequence[Worker], makers: Sequence[Callable[[Device], object]]
    ) -> None:
        self._places = [(worker, uuid4().hex) for worker in workers[: len(makers)]]
        self._pool = ThreadPoolExecutor(len(makers), thread_name_prefix="warploom-shard")
        try:
            self._together(
                [
                    partial(worker.run, partial(_make, key, maker, _patience(worker)))
                    for (worker, key), maker in zip(self._places, makers, strict=True)
                ]
            )
        except BaseException:
            self.close()
            raise

    def __len__(self) -> int:
        return len(self._places)

    def call(self, method: str, *arguments: Any, in_turn: bool = False) -> list[Any]:
        """Call a method of every object at once, and give the results in order.

        Calls that only queue work are quicker `in_turn`: threads would fight over Python's lock.
        """
        steps = [
            partial(worker.call, partial(_call, key, method, arguments))
            for worker, key in self._places
        ]
        return self._together(steps, in_turn)

    def collect(self, source: str, method: str, *arguments: Any, in_turn: bool = False) -> None:
        """As `call`, adding a list of what each object's `source` gives for this one's number.

        Those go straight from worker to worker. `source` must only hand over what it has ready.
        """
        steps = [
            partial(
                worker.call_with,
                partial(_call_with, key, method, arguments),
                [(other, partial(_hand_over, its, source, rank)) for other, its in self._places],
            )
            for rank, (worker, key) in enumerate(self._places)
        ]
        self._together(steps, in_turn)

    def close(self) -> None:
        self._pool.shutdown()
        for worker, key in self._places:
            with suppress(WorkerLostError):
                worker.call(partial(_drop, key))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _together(self, steps: Sequence[Callable[[], Any]], in_turn: bool = False) -> list[Any]:
        if in_turn:
            return [step() for step in steps]
        others = [self._pool.submit(step) for step in steps[1:]]
        with interruptible([worker for worker, _ in self._places]):
            return [steps[0](), *(other.result() for other in others)]


def _patience(worker: Worker) -> float | None:
    return IDLE_SECONDS if worker.remote else None


def _make(
    key: str, maker: Callable[[Device], object], patience: float | None, device: Device
) -> None:
    with InOrder(device) as order:
        _held[key] = _Held(maker(device), order, time.monotonic())
    if patience:
        threading.Thread(target=_drop_when_idle, args=(key, patience), daemon=True).start()


def _find(key: str) -> _Held:
    if (held := _held.get(key)) is None:
        raise WorkerLostError("A Dask worker no longer holds its share.")
    return held


def _call(key: str, method: str, arguments: tuple[Any, ...], device: Device) -> Any:
    held = _find(key)
    held.idle_since = math.inf
    try:
        with held.order:
            return getattr(held.thing, method)(*arguments)
    finally:
        held.idle_since = time.monotonic()


def _call_with(
    key: str, method: str, arguments: tuple[Any, ...], fetched: list[Any], device: Device
) -> Any:
    return _call(key, method, (*arguments, fetched), device)


def _hand_over(key: str, source: str, rank: int) -> Any:
    return getattr(_find(key).thing, source)(rank)


def _drop(key: str, device: Device) -> None:
    _held.pop(key, None)


def _drop_when_idle(key: str, patience: float) -> None:
    """A client that was killed cannot free what it left on a cluster that outlives it."""
    with suppress(KeyError):  # it was dropped in the usual way
        while time.monotonic() - _held[key].idle_since < patience:
            time.sleep(patience / 30)
        del _held[key]
