"""Workers, which are devices of this process or of a Dask cluster, and teams of them."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from warploom.errors import InputError, WarploomError
from warploom.gpu_kernels import devices
from warploom.params.compute import ComputeParams
from warploom.values.execution import Device

if TYPE_CHECKING:
    from distributed import Client

Result = TypeVar("Result")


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

    def run(self, work: Callable[[Device], Result]) -> Result:
        """Run work that is long or carries much data. Raises WorkerLostError rather than hang."""

    def call(self, work: Callable[[Device], Result]) -> Result:
        """As `run`, with less latency, for the many small steps of a loop."""

    def call_with(
        self, work: Callable[[list[Any], Device], Result], sources: Sequence[Source]
    ) -> Result:
        """As `call`, for work that first takes what the sources give, which it fetches itself."""

    def hurry(self) -> None:
        """The job is ending: from now on, soon give up waiting for a teammate that is silent."""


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

    def run(self, work: Callable[[Device], Result]) -> Result:
        with self._busy, devices.using(self.device):
            return work(self.device)

    call = run

    def call_with(
        self, work: Callable[[list[Any], Device], Result], sources: Sequence[Source]
    ) -> Result:
        return self.run(partial(work, [look_up() for _, look_up in sources]))

    def hurry(self) -> None:
        """A device of this process never falls silent."""


class LocalTeam:
    """A worker for each device. One that is listed twice gets two."""

    def __init__(self, members: Sequence[Device]) -> None:
        self._workers = [LocalWorker(device, members.count(device)) for device in members]

    def workers(self) -> Sequence[Worker]:
        return self._workers


@contextmanager
def interruptible(workers: Sequence[Worker]) -> Iterator[None]:
    """For a wait on threads that themselves wait for workers, and that Ctrl-C does not reach."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        for worker in workers:
            worker.hurry()
        raise


@contextmanager
def open_team(
    compute: ComputeParams, client: Client | None = None, *, small: bool = False
) -> Iterator[Team]:
    """The workers of `client` or of `compute.scheduler`, new local ones, or just the devices.

    A `small` job, which a second GPU would slow down, gets one, unless the user listed them.
    """
    if client is None and compute.workers is None and compute.scheduler is None:
        found = devices.choose_devices(compute.device)
        yield LocalTeam(found[:1] if small and isinstance(compute.device, str) else found)
        return
    from warploom.cluster.connecting import connect  # Dask is slow to import
    from warploom.cluster.remote import DaskTeam

    with connect(compute, client) as connected:
        yield DaskTeam(connected, compute.device)


def home_device(compute: ComputeParams, client: Client | None = None) -> Device:
    """The device for the steps that run in this process. A cluster's client needs no GPU."""
    elsewhere = client is not None or compute.scheduler is not None
    request = "auto" if elsewhere and compute.device != "cpu" else compute.device
    return devices.choose_devices(request)[0]


def split_workers(workers: object) -> tuple[object, Client | None]:
    """What `workers=` takes, as (a number, None) or (None, a Client)."""
    if workers is None or isinstance(workers, int):
        return workers, None
    from distributed import Client

    if isinstance(workers, Client):
        return None, workers
    if hasattr(workers, "__index__"):
        return workers.__index__(), None
    raise InputError(
        f"workers cannot be {workers!r}.", hint="Give a number of local workers, or a Dask Client."
    )
