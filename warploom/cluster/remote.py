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
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from importlib import metadata
from typing import Any, cast
from uuid import uuid4

import dask.config
from distributed import Client, KilledWorker
from distributed import Worker as DaskProcess

from warploom.cluster.liveness import POLL_SECONDS, Liveness, start_in_loop
from warploom.cluster.peers import Wanted, fetch, serve
from warploom.cluster.workers import Returned, Source, Worker, WorkerLostError, interruptible
from warploom.errors import WarploomError
from warploom.gpu_kernels import devices
from warploom.values.execution import Device

PATIENCE_SECONDS = 60.0  # for a first worker; half as long to replace the last, once it is lost
_INTERRUPTED_SECONDS = 2.0
_MOST_AT_ONCE = 64
_NO_LARGE_TASK_WARNING = {"distributed.admin.large-graph-warning-threshold": "1TB"}
_submitting = threading.Lock()  # Dask's settings are shared by all threads

log = logging.getLogger(__name__)


class DaskTeam:
    """The workers of a cluster, each with the device that `request` gives on its host."""

    def __init__(self, client: Client, request: str | Sequence[int]) -> None:
        self._client = client
        self._request = request
        self._known: dict[str, DaskWorker] = {}
        self._liveness = Liveness(client)
        self._kind = ""
        self._seen_any = False

    def workers(self) -> Sequence[Worker]:
        began, noted = time.monotonic(), False
        while not (found := self._usable_workers()):
            patience = PATIENCE_SECONDS / 2 if self._seen_any else PATIENCE_SECONDS
            if time.monotonic() > began + patience:
                raise WarploomError(
                    f"The Dask cluster has had no usable worker for {patience:.0f} s.",
                    hint="Start workers with `dask worker ADDRESS`, and see their logs.",
                )
            if not noted:
                log.warning("Waiting up to %.0f s for a Dask worker.", patience)
                noted = True
            time.sleep(POLL_SECONDS)
        return found

    def _usable_workers(self) -> list[Worker]:
        alive = sorted(self._liveness.alive(fresh=True))
        self._seen_any |= bool(alive)
        new = [
            DaskWorker(self._client, address, self._liveness)
            for address in alive
            if address not in self._known
        ]
        with ThreadPoolExecutor(_MOST_AT_ONCE) as pool, interruptible(new):  # slow to import
            for worker, choices in zip(new, pool.map(self._devices_of, new), strict=True):
                if choices:
                    self._assign_device(worker, choices)
        workers = [self._known[address] for address in alive if address in self._known]
        if workers and not self._kind:  # twins deal work and draw random numbers differently
            self._kind = "cuda" if any(w.device.kind == "cuda" for w in workers) else "cpu"
        workers = [worker for worker in workers if worker.device.kind == self._kind]
        sharing = Counter(worker.hardware for worker in workers)
        for worker in workers:
            worker.sharing = sharing[worker.hardware]
        return list(workers)

    def _devices_of(self, worker: "DaskWorker") -> Mapping[str, Device]:
        """The devices that a worker could use, by hardware id; none if it has just died."""
        try:
            version, choices = worker.call(partial(_describe_host, self._request))
        except WorkerLostError:
            return {}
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

    def _assign_device(self, worker: "DaskWorker", choices: Mapping[str, Device]) -> None:
        """Workers that see the same GPUs take them in turn."""
        others = [w for w in self._known.values() if not self._liveness.is_lost(w.address)]
        taken = Counter(other.hardware for other in others)
        worker.hardware = min(choices, key=lambda hardware: taken[hardware])
        worker.device = choices[worker.hardware]
        self._known[worker.address] = worker


@dataclass(eq=False)
class DaskWorker:
    """One worker process of a cluster."""

    client: Client
    address: str
    liveness: Liveness  # the whole team's
    device: Device = field(default_factory=lambda: Device("cpu"))
    hardware: str = ""  # the same for workers that share a device's memory
    sharing: int = 1
    remote = True

    def free_bytes(self) -> int:
        return self.call(devices.free_bytes) // self.sharing

    def run(self, work: Callable[[Device], Returned]) -> Returned:
        """Run as a Dask task, which the cluster's dashboard shows."""
        with self._watched():
            pickled, key = _PickledWork.of(work, self.device), f"warploom-{uuid4().hex}"
            with _submitting, dask.config.set(_NO_LARGE_TASK_WARNING):
                task = self.client.submit(_run, pickled, key=key, workers=[self.address])
            del pickled
            try:
                return cast(Returned, self._await(task.result))
            finally:
                task.release()

    def call(self, work: Callable[[Device], Returned]) -> Returned:
        """Run by a direct call, which skips scheduling."""
        return cast(Returned, self._call(work, None))

    def call_with(
        self, work: Callable[[list[Any], Device], Returned], sources: Sequence[Source]
    ) -> Returned:
        wanted = {cast(DaskWorker, other).address: look_up for other, look_up in sources}
        return cast(Returned, self._call(work, wanted))

    def interrupt(self) -> None:
        self.liveness.interrupted.set()

    def _call(self, work: Callable[..., object], wanted: Wanted | None) -> Any:
        pickled = _PickledWork.of(work, self.device)
        with self._watched():
            call = partial(self.client.run, _call, pickled, wanted, workers=[self.address])
            return self._await(call, set(wanted or ()))[self.address]

    def _await(self, start: Callable[[], Any], others: Set[str] = frozenset()) -> Any:
        outcome = start_in_loop(self.client, start)
        began = time.monotonic()
        try:
            while not wait([outcome], POLL_SECONDS).done:
                if gone := {self.address, *others} - self.liveness.alive():
                    raise _lost(min(gone))
                interrupted = self.liveness.interrupted.is_set()
                if interrupted and time.monotonic() > began + _INTERRUPTED_SECONDS:
                    raise _lost(self.address)
            return outcome.result()
        finally:
            outcome.cancel()

    @contextmanager
    def _watched(self) -> Iterator[None]:
        if self.liveness.is_lost(self.address):
            raise _lost(self.address)
        try:
            yield
        except (OSError, CancelledError, KilledWorker):
            self.liveness.disconnect(self.address)
            raise _lost(self.address) from None


def _lost(address: str) -> WorkerLostError:
    return WorkerLostError(
        f"The Dask worker at {address} died or fell silent.", hint="Its log may say why."
    )


@dataclass(frozen=True)
class _PickledWork:
    """Work as bytes, which the scheduler passes on without unpickling its arrays."""

    pickled: bytes

    @classmethod
    def of(cls, work: Callable[..., object], device: Device) -> "_PickledWork":
        return cls(pickle.dumps((work, device), protocol=5))


_busy = threading.Lock()  # however many threads a worker has, its memory limit covers one piece


def _run(pickled: _PickledWork, *fetched: object) -> Any:
    work, device = pickle.loads(pickled.pickled)
    try:
        with _busy, devices.using(device):
            return work(*fetched, device)
    except OSError as error:  # which the client would take for a broken connection
        raise WarploomError(f"A Dask worker on {socket.gethostname()} failed: {error}.") from error


async def _call(pickled: _PickledWork, wanted: Wanted | None, dask_worker: DaskProcess) -> Any:
    serve(dask_worker)
    fetched = [] if wanted is None else [await fetch(dask_worker, wanted)]
    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(dask_worker.executor, _run, pickled, *fetched)


def _version() -> str:
    try:
        return metadata.version("warploom")
    except metadata.PackageNotFoundError:
        return "from a checkout"


def _describe_host(request: str | Sequence[int], _: Device) -> tuple[str, dict[str, Device]]:
    return _version(), {devices.hardware_id(each): each for each in devices.choose_devices(request)}
