"""Dask workers. Work and its data travel through Dask, so hosts share no disk.

Each piece of work is pinned to one worker, as it must be sized for that worker's device. Dask would
wait for ever for a pinned worker that has died, so every wait here also watches who is alive.
"""

import asyncio
import logging
import pickle
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from importlib import metadata
from typing import Any, cast
from uuid import uuid4

import dask.config
from distributed import Client, KilledWorker
from distributed import Worker as DaskProcess

from warploom.cluster.peers import Wanted, fetch, serve
from warploom.cluster.workers import Result, Source, Worker, WorkerLostError, interruptible
from warploom.errors import WarploomError
from warploom.gpu_kernels import devices
from warploom.values.execution import Device

PATIENCE_SECONDS = 60.0  # how long a cluster may be without workers
_WATCH_SECONDS = 0.5
_HURRIED_SECONDS = 2.0
_MOST_AT_ONCE = 64
_LARGE_TASKS_ARE_MEANT = {"distributed.admin.large-graph-warning-threshold": "1TB"}
_submitting = threading.Lock()  # Dask's settings are shared by all threads

log = logging.getLogger(__name__)


class DaskTeam:
    """The workers of a cluster, each with the device that `request` gives on its host."""

    def __init__(self, client: Client, request: str | Sequence[int]) -> None:
        self._client = client
        self._request = request
        self._known: dict[str, DaskWorker] = {}
        self._lost: set[str] = set()  # the scheduler may take a moment to notice these
        self._hurried = threading.Event()
        self._kind = ""

    def workers(self) -> Sequence[Worker]:
        deadline = time.monotonic() + PATIENCE_SECONDS
        noted = False
        while not (found := self._survey()):
            if time.monotonic() > deadline:
                raise WarploomError(
                    f"The Dask cluster has had no usable worker for {PATIENCE_SECONDS:.0f} s.",
                    hint="Start workers with `dask worker ADDRESS`, and see their logs.",
                )
            if not noted:
                log.warning("Waiting up to %.0f s for a Dask worker.", PATIENCE_SECONDS)
                noted = True
            time.sleep(_WATCH_SECONDS)
        return found

    def _survey(self) -> list[Worker]:
        alive = sorted(_addresses(self._client) - self._lost)
        strangers = [
            DaskWorker(self._client, a, self._lost, self._hurried)
            for a in alive
            if a not in self._known
        ]
        with ThreadPoolExecutor(_MOST_AT_ONCE) as pool, interruptible(strangers):  # slow to import
            for worker, choices in zip(strangers, pool.map(self._meet, strangers), strict=True):
                if choices:
                    self._admit(worker, choices)
        workers = [self._known[address] for address in alive if address in self._known]
        if workers and not self._kind:  # twins deal work and draw random numbers differently
            self._kind = "cuda" if any(w.device.kind == "cuda" for w in workers) else "cpu"
        workers = [worker for worker in workers if worker.device.kind == self._kind]
        sharing = Counter((worker.host, worker.device.index) for worker in workers)
        for worker in workers:
            worker.sharing = sharing[worker.host, worker.device.index]
        return list(workers)

    def _meet(self, worker: "DaskWorker") -> Sequence[Device]:
        """Learn a worker's host, and give the devices there; none if it has just died."""
        try:
            worker.host, version, choices = worker.call(partial(_introduce, self._request))
        except WorkerLostError:
            return ()
        except ImportError as error:
            fault = f"cannot run warploom: {error}"
        else:
            if version == _version():  # another might deal the work differently
                return choices
            fault = f"has warploom {version}, not {_version()}"
        raise WarploomError(
            f"The Dask worker at {worker.address} {fault}.",
            hint="Install the same version of warploom on every host.",
        )

    def _admit(self, worker: "DaskWorker", choices: Sequence[Device]) -> None:
        """Workers on one host take its GPUs in turn."""
        others = [w for w in self._known.values() if w.address not in self._lost]
        taken = Counter(w.device.index for w in others if w.host == worker.host)
        worker.device = min(choices, key=lambda device: taken[device.index])
        self._known[worker.address] = worker


@dataclass(eq=False)
class DaskWorker:
    """One worker process of a cluster."""

    client: Client
    address: str
    lost: set[str]  # this and the next are the whole team's
    hurried: threading.Event
    device: Device = field(default_factory=lambda: Device("cpu"))
    host: str = ""
    sharing: int = 1
    remote = True

    def free_bytes(self) -> int:
        return self.call(devices.free_bytes) // self.sharing

    def run(self, work: Callable[[Device], Result]) -> Result:
        """Run as a Dask task, which the cluster's dashboard shows."""
        with self._watched():
            parcel, key = _Parcel.of(work, self.device), f"warploom-{uuid4().hex}"
            with _submitting, dask.config.set(_LARGE_TASKS_ARE_MEANT):
                task = self.client.submit(_run, parcel, key=key, workers=[self.address])
            del parcel
            try:
                return cast(Result, self._await(task.result))
            finally:
                task.release()

    def call(self, work: Callable[[Device], Result]) -> Result:
        """Run by a direct call, which skips scheduling."""
        return cast(Result, self._call(work, None))

    def call_with(
        self, work: Callable[[list[Any], Device], Result], sources: Sequence[Source]
    ) -> Result:
        wanted = {cast(DaskWorker, other).address: look_up for other, look_up in sources}
        return cast(Result, self._call(work, wanted))

    def hurry(self) -> None:
        self.hurried.set()

    def _call(self, work: Callable[..., object], wanted: Wanted | None) -> Any:
        parcel = _Parcel.of(work, self.device)
        with self._watched():
            call = partial(self.client.run, _call, parcel, wanted, workers=[self.address])
            return self._await(call, set(wanted or ()))[self.address]

    def _await(self, start: Callable[[], Any], others: Set[str] = frozenset()) -> Any:
        async def in_loop() -> Any:  # in its own loop, the client is asynchronous
            return await start()

        loop = cast(Any, self.client.loop).asyncio_loop
        outcome = asyncio.run_coroutine_threadsafe(in_loop(), loop)
        began = time.monotonic()
        try:
            while not wait([outcome], _WATCH_SECONDS).done:
                if self.address not in (alive := _addresses(self.client)):
                    raise ConnectionError
                if gone := others - alive:
                    raise _lost(min(gone))
                if self.hurried.is_set() and time.monotonic() > began + _HURRIED_SECONDS:
                    raise _lost(self.address)
            return outcome.result()
        finally:
            outcome.cancel()

    @contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            if self.address in self.lost:
                raise ConnectionError
            yield
        except (OSError, CancelledError, KilledWorker):
            self.lost.add(self.address)
            raise _lost(self.address) from None


def _lost(address: str) -> WorkerLostError:
    return WorkerLostError(f"The Dask worker at {address} was lost.", hint="Its log may say why.")


def _addresses(client: Client) -> set[str]:
    with suppress(OSError, RuntimeError):
        if client.status == "running":
            return set(client.nthreads())
    raise WarploomError("The Dask scheduler is out of reach.", "Check that it is still running.")


@dataclass(frozen=True)
class _Parcel:
    """Work, pickled so that only the worker opens it."""

    pickled: bytes

    @classmethod
    def of(cls, work: Callable[..., object], device: Device) -> "_Parcel":
        return cls(pickle.dumps((work, device), protocol=5))


_busy = threading.Lock()  # however many threads a worker has, its memory limit covers one piece


def _run(parcel: _Parcel, *fetched: object) -> Any:
    work, device = pickle.loads(parcel.pickled)
    try:
        with _busy, devices.using(device):
            return work(*fetched, device)
    except OSError as error:  # which the client would take for a broken connection
        raise WarploomError(f"A Dask worker on {socket.gethostname()} failed: {error}.") from error


async def _call(parcel: _Parcel, wanted: Wanted | None, dask_worker: DaskProcess) -> Any:
    serve(dask_worker)
    fetched = [] if wanted is None else [await fetch(dask_worker, wanted)]
    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(dask_worker.executor, _run, parcel, *fetched)


def _version() -> str:
    try:
        return metadata.version("warploom")
    except metadata.PackageNotFoundError:
        return "from a checkout"


def _introduce(request: str | Sequence[int], _: Device) -> tuple[str, str, tuple[Device, ...]]:
    return socket.gethostname(), _version(), devices.choose_devices(request)
