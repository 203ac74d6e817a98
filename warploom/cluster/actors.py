"""Keeps one object on each worker, such as a sampler with its shard, and calls them together."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar
from uuid import uuid4

from warploom.cluster.workers import Returned, Worker, WorkerLostError, interruptible
from warploom.gpu_kernels.devices import InOrder
from warploom.values.execution import Device

Actor = TypeVar("Actor")
Part = TypeVar("Part")
Arguments = ParamSpec("Arguments")

IDLE_SECONDS = 1800.0  # without a call, after which a Dask worker assumes that the client died


@dataclass
class _Held:
    actor: object
    order: InOrder  # calls come on any thread
    idle_since: float  # infinity during a call


_held: dict[str, _Held] = {}  # in each worker's process


class Actors(Generic[Actor]):
    """`makers[i](device)` is called on `workers[i]`, and the object that it returns stays there.

    Any call may raise WorkerLostError. The actors are then of no more use: leave the `with` block,
    ask the team for its workers again, and start from a checkpoint.
    """

    def __init__(
        self, workers: Sequence[Worker], makers: Sequence[Callable[[Device], Actor]]
    ) -> None:
        self._places = [(worker, uuid4().hex) for worker in workers[: len(makers)]]
        self._pool = ThreadPoolExecutor(len(makers), thread_name_prefix="warploom-actor")
        self._in_turn = False
        try:
            self._together(
                [
                    partial(worker.run, partial(_make, key, maker, _idle_limit(worker)))
                    for (worker, key), maker in zip(self._places, makers, strict=True)
                ]
            )
        except BaseException:
            self.close()
            raise

    def __len__(self) -> int:
        return len(self._places)

    def call(
        self,
        method: Callable[Concatenate[Actor, Arguments], Returned],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> list[Returned]:
        """Call a method, such as `Replica.wait`, on every actor. The results are in order."""
        return self._together(
            [
                partial(worker.call, partial(_call, key, method, args, kwargs))
                for worker, key in self._places
            ]
        )

    def exchange(
        self,
        send: Callable[[Actor, int], Part],
        receive: Callable[Concatenate[Actor, list[Part], Arguments], object],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> None:
        """Call `receive` on each actor, with what every actor's `send` returns for its rank.

        The parts go straight from worker to worker. `send` must only return what it has ready.
        """
        self._together(
            [
                partial(
                    worker.call_with,
                    partial(_receive, key, receive, args, kwargs),
                    [(other, partial(_send, its, send, rank)) for other, its in self._places],
                )
                for rank, (worker, key) in enumerate(self._places)
            ]
        )

    @contextmanager
    def in_turn(self, wanted: bool = True) -> Iterator[None]:
        """Within the block, call the actors one after another, from the calling thread.

        That is quicker for calls that only queue GPU work, as threads would contend for the GIL.
        """
        before, self._in_turn = self._in_turn, wanted
        try:
            yield
        finally:
            self._in_turn = before

    def close(self) -> None:
        self._pool.shutdown()
        for worker, key in self._places:
            with suppress(WorkerLostError):
                worker.call(partial(_drop, key))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _together(self, calls: Sequence[Callable[[], Returned]]) -> list[Returned]:
        if self._in_turn:
            return [call() for call in calls]
        others = [self._pool.submit(call) for call in calls[1:]]
        with interruptible([worker for worker, _ in self._places]):
            return [calls[0](), *(other.result() for other in others)]


def _idle_limit(worker: Worker) -> float | None:
    return IDLE_SECONDS if worker.remote else None


# The rest runs on the workers.


def _make(
    key: str, maker: Callable[[Device], object], idle_limit: float | None, device: Device
) -> None:
    with InOrder(device) as order:
        _held[key] = _Held(maker(device), order, time.monotonic())
    if idle_limit:
        threading.Thread(target=_drop_when_idle, args=(key, idle_limit), daemon=True).start()


def _find(key: str) -> _Held:
    if (held := _held.get(key)) is None:
        raise WorkerLostError("A Dask worker no longer holds its share.")
    return held


def _call(
    key: str,
    method: Callable[..., Returned],
    args: tuple[object, ...],
    kwargs: dict[str, object],
    device: Device,
) -> Returned:
    held = _find(key)
    held.idle_since = math.inf
    try:
        with held.order:
            return method(held.actor, *args, **kwargs)
    finally:
        held.idle_since = time.monotonic()


def _send(key: str, send: Callable[[Any, int], Part], rank: int) -> Part:
    return send(_find(key).actor, rank)


def _receive(
    key: str,
    receive: Callable[..., object],
    args: tuple[object, ...],
    kwargs: dict[str, object],
    parts: list[Any],
    device: Device,
) -> None:
    _call(key, receive, (parts, *args), kwargs, device)


def _drop(key: str, device: Device) -> None:
    _held.pop(key, None)


def _drop_when_idle(key: str, idle_limit: float) -> None:
    """A client that was killed cannot free what it left on a cluster that outlives it."""
    with suppress(KeyError):  # it was dropped in the usual way
        while time.monotonic() - _held[key].idle_since < idle_limit:
            time.sleep(idle_limit / 30)
        del _held[key]
