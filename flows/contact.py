"""Notices that the Prefect server has died or frozen, and keeps a run from waiting for it.

Left alone, Prefect tries each call for up to seven minutes, and each queued event at exit. It has
no public way to stop that, so this module reaches into its client and its queues.
"""

import asyncio
import itertools
import logging
import os
import threading
import time
from contextvars import copy_context
from functools import cached_property

import httpx
from prefect._internal.concurrency.services import QueueService
from prefect._internal.concurrency.threads import get_global_loop
from prefect.client.orchestration import SyncPrefectClient, get_client

REPLY_SECONDS = 15.0  # then the call is tried again, if the server still answers a probe
PATIENCE_SECONDS = 10.0  # a server that answers no probe for so long is lost
_PROBE_SECONDS = 3.0
_REST_SECONDS = 20.0  # between probes of a lost server, which may come back
_SENDERS = ("Observer", "prefect.events.clients", "EventsWorker", "APILogWorker")  # their loggers

_unsent = itertools.count()


class ServerLostError(httpx.HTTPError):
    """A call was not made, since the server does not answer. Prefect does not retry this."""


class Contact:
    """A hook on a client's requests, which makes them fail at once while its server is lost."""

    def __init__(self) -> None:
        self._context = copy_context()  # it has the server's address and secret
        self._probing = threading.Lock()
        self._lost_at: float | None = None

    @classmethod
    def of(cls, client: SyncPrefectClient) -> "Contact":
        """The client's hook, which is added at the first call."""
        hooks = client._client.event_hooks["request"]
        if not any(isinstance(hook, cls) for hook in hooks):
            hooks.append(cls())
        return next(hook for hook in hooks if isinstance(hook, cls))

    @property
    def lost(self) -> bool:
        return self._lost_at is not None

    def __call__(self, request: httpx.Request) -> None:
        if "probe" not in request.extensions:
            if (self.lost or "tried" in request.extensions) and not self.answers():
                raise ServerLostError("The Prefect server does not answer.")
            request.extensions.update(tried=True, timeout=httpx.Timeout(REPLY_SECONDS).as_dict())

    def answers(self, patience: float | None = None) -> bool:
        """Whether the server is there. One that was lost before gets no patience."""
        with self._probing:
            now = time.monotonic()
            if self._lost_at is not None and now < self._lost_at + _REST_SECONDS:
                return False
            deadline = now + (0 if self.lost else patience or PATIENCE_SECONDS)
            while not self._probe():
                if time.monotonic() >= deadline:
                    self._lost_at = time.monotonic()
                    return False
                time.sleep(0.5)
            self._lost_at = None
            return True

    @cached_property
    def _http(self) -> httpx.Client:
        """A new one, as it may be needed last. Few runs probe, and its certificates load slowly."""
        http = self._context.run(get_client, {}, sync_client=True)._client
        http.headers["Connection"] = "close"
        return http

    def _probe(self) -> bool:
        request = self._http.build_request(
            "GET", "/health", timeout=_PROBE_SECONDS, extensions={"probe": True}
        )
        try:
            return not httpx.Client.send(self._http, request).is_server_error  # without retries
        except httpx.TransportError:
            return False


def quieten_senders() -> None:
    """Prefect tells of each call and record that fails, with a traceback. Once is enough."""
    if "PREFECT_LOGGING_LEVEL" not in os.environ:
        logging.raiseExceptions = False  # the queue of logs writes to standard error otherwise
        for name in ("", "prefect._internal"):
            for handler in logging.getLogger(name).handlers:
                handler.addFilter(_is_news)


def _is_news(record: logging.LogRecord) -> bool:
    if record.name == "prefect._internal.concurrency" and record.levelno >= logging.ERROR:
        record.msg, record.args = "Some events or logs did not reach the Prefect server.", ()
        return next(_unsent) == 0
    lost = ServerLostError.__name__ in f"{record.msg} {record.exc_info}"
    return not (lost or record.name.endswith(_SENDERS))


def drop_unsent() -> bool:
    """Cancel the sending of Prefect's queued events and logs. False once nothing is left."""

    async def cancel() -> bool:
        sending = QueueService._run.__code__
        tasks = [t for t in asyncio.all_tasks() if getattr(t.get_coro(), "cr_code", 0) is sending]
        for task in tasks:
            task.cancel()
        return bool(tasks)

    loop = get_global_loop().loop
    return loop is not None and asyncio.run_coroutine_threadsafe(cancel(), loop).result()
