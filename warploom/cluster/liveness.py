"""Tells which workers of a Dask cluster are alive, without waiting minutes for Dask to say so.

A worker sends the scheduler heartbeats from its event loop. Kernels run on another thread and
release the GIL, so a busy worker keeps beating, while a frozen or cut-off one does not.
"""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, Future, wait
from contextlib import suppress
from typing import Any, cast

from distributed import Client

from warploom.errors import WarploomError

SILENCE_SECONDS = 20.0  # after which a worker or the scheduler is given up
POLL_SECONDS = 0.5


class Liveness:
    """Watches one cluster's heartbeats, for all the threads of a job.

    Silence adds up only while this process is watching, so a job that was suspended together with
    its workers loses none of them.
    """

    def __init__(self, client: Client) -> None:
        self.interrupted = threading.Event()  # the job is ending, so waits are cut short
        self._client = client
        self._lock = threading.Lock()
        self._polled_at = time.monotonic()
        self._last_beat: dict[str, float] = {}  # by address, on the scheduler's clock
        self._silence: dict[str, float] = {}
        self._disconnected: set[str] = set()  # the scheduler may take a moment to notice these
        self._scheduler_lost = False

    def alive(self, *, fresh: bool = False) -> set[str]:
        """The addresses of the workers that are alive. Raises if the scheduler is not."""
        with self._lock:
            if fresh or self._scheduler_lost or time.monotonic() > self._polled_at + POLL_SECONDS:
                self._poll()
            return {address for address in self._silence if not self.is_lost(address)}

    def is_lost(self, address: str) -> bool:
        """Whether a worker is already known to be gone or silent."""
        return address in self._disconnected or self._silence.get(address, 0) >= SILENCE_SECONDS

    def disconnect(self, address: str) -> None:
        """Note that the connection to a worker broke."""
        self._disconnected.add(address)

    def _poll(self) -> None:
        watched = min(time.monotonic() - self._polled_at, 4 * POLL_SECONDS)
        beats = {address: info["last_seen"] for address, info in self._ask_scheduler().items()}
        silence, newest = {}, max(beats.values(), default=0)
        for address, beat in beats.items():
            if address not in self._last_beat:  # it may have frozen before this job began
                silence[address] = newest - beat
            elif beat == self._last_beat[address]:
                silence[address] = self._silence[address] + watched
            else:
                silence[address] = 0
        self._last_beat, self._silence, self._polled_at = beats, silence, time.monotonic()

    def _ask_scheduler(self) -> dict[str, dict[str, Any]]:
        client: Any = self._client
        if not self._scheduler_lost and client.status == "running":
            answer = start_in_loop(client, lambda: client.scheduler.identity(n_workers=-1))
            for _ in range(round(SILENCE_SECONDS / POLL_SECONDS)):
                if wait([answer], POLL_SECONDS).done:
                    break
                if client.status != "running" or self.interrupted.is_set():
                    break
            answer.cancel()
            with suppress(OSError, RuntimeError, CancelledError):
                return dict(answer.result()["workers"])
        self._scheduler_lost = True
        raise WarploomError(
            "The Dask scheduler is out of reach.", "Check that it is still running."
        )


def start_in_loop(client: Client, start: Callable[[], Awaitable[Any]]) -> Future[Any]:
    """Start a call on the client's event loop, where it is asynchronous and can be cancelled."""

    async def call() -> Any:
        return await start()

    return asyncio.run_coroutine_threadsafe(call(), cast(Any, client.loop).asyncio_loop)
