"""What a worker and a team of workers offer, and both for the devices of this process."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol, TypeVar

from warploom.errors import WarploomError
from warploom.gpu_kernels import devices
from warploom.values.execution import Device

Returned = TypeVar("Returned")


class WorkerLostError(WarploomError):
    """A worker died or went out of reach, and what it held is gone."""


class Worker(Protocol):
    """Runs `work(device)`, one piece at a time. For a remote worker, `work` must pickle."""

    @property
    def device(self) -> Device: ...

    @property
    def remote(self) -> bool: ...

    def free_bytes(self) -> int:
        """This worker's part of its device's free memory."""

    def run(self, work: Callable[[Device], Returned]) -> Returned:
        """Run work that is long or carries much data. Raises WorkerLostError rather than hang."""

    def call(self, work: Callable[[Device], Returned]) -> Returned:
        """As `run`, with less latency, for the many small steps of a loop."""

    def call_with(
        self, work: Callable[[list[Any], Device], Returned], sources: Sequence[Source]
    ) -> Returned:
        """As `call`, for work that first takes what the sources give, which it fetches itself."""

    def interrupt(self) -> None:
        """Note that the job is ending, so that no wait for a teammate lasts over a few seconds."""


Source = tuple[Worker, Callable[[], Any]]  # a teammate, and a quick look-up to run there


class Team(Protocol):
    """The workers that a job may use."""

    def workers(self) -> Sequence[Worker]:
        """Those alive now, all with one kind of device; at least one, or an error is raised."""


class LocalWorker:
    """A device of this process, which `sharing` workers use in all."""

    remote = False

    def __init__(self, device: Device, sharing: int = 1) -> None:
        self.device = device
        self._sharing = sharing
        self._busy = threading.Lock()

    def free_bytes(self) -> int:
        return devices.free_bytes(self.device) // self._sharing

    def run(self, work: Callable[[Device], Returned]) -> Returned:
        with self._busy, devices.using(self.device):
            return work(self.device)

    call = run

    def call_with(
        self, work: Callable[[list[Any], Device], Returned], sources: Sequence[Source]
    ) -> Returned:
        return self.run(partial(work, [look_up() for _, look_up in sources]))

    def interrupt(self) -> None:
        """A device of this process never falls silent."""


class LocalTeam:
    """A worker for each device. One that is listed twice gets two."""

    def __init__(self, members: Sequence[Device]) -> None:
        self._workers = [LocalWorker(device, members.count(device)) for device in members]

    def workers(self) -> Sequence[Worker]:
        return self._workers


@contextmanager
def interruptible(workers: Sequence[Worker]) -> Iterator[None]:
    """Pass Ctrl-C on to threads that wait for these workers; only the main thread receives it."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        for worker in workers:
            worker.interrupt()
        raise
