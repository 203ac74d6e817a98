"""Runs a flow from a terminal: quietly, on the server that is set or else on a temporary one."""

import logging
import os
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import cast
from uuid import UUID

import httpx
from prefect.client.orchestration import get_client
from prefect.context import SyncClientContext
from prefect.events.worker import EventsWorker
from prefect.exceptions import ObjectNotFound
from prefect.logging.configuration import ensure_logging_setup
from prefect.logging.handlers import APILogWorker, PrefectConsoleHandler

from warploom.errors import WarploomError
from warploom.flows import contact, crashes, server
from warploom.tasks.step import task_runs

log = logging.getLogger(__name__)

_RECORD_SECONDS = 30


@contextmanager
def connected() -> Iterator[None]:
    """Give the flows that are called in the block a server, and see that it gets their records."""
    quieten("CRITICAL")  # a failure is raised, and is better told once
    if server.server_is_set():
        with server.set_server(), _recording([]), crashes.heartbeats():
            crashes.watch_for_crashes()
            yield
        return
    log.info("Starting a temporary Prefect server. Set PREFECT_API_URL to use a running one.")
    with server.own_server(temporary=True), task_runs() as started, _recording(started):
        yield


def quieten(level: str) -> None:
    """Keep Prefect's lines below `level` off the terminal, here and in child processes.

    They still reach the UI, and setting PREFECT_LOGGING_LEVEL brings them back.
    """
    if "PREFECT_LOGGING_LEVEL" not in os.environ:
        os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", level)
        ensure_logging_setup()
        for handler in logging.getLogger().handlers:
            if isinstance(handler, PrefectConsoleHandler):
                handler.setLevel(level)
    contact.quieten_senders()


@contextmanager
def _recording(started: list[UUID]) -> Iterator[None]:
    """Afterwards, wait until the server has the block's records and the ends of those steps."""
    context = SyncClientContext()  # every call in the block shares its client
    link = contact.Contact.of(context.client)
    with context:
        try:
            yield
        except httpx.HTTPError as error:
            fault = "stopped answering" if link.lost else f"failed ({type(error).__name__})"
            raise WarploomError(
                f"The Prefect server {fault} during the run.",
                hint="Run again: the steps that were finished will be reused.",
            ) from None
        finally:
            _send_the_rest(link)
            _wait_until_final(started)
    if link.lost:
        log.warning("The Prefect server stopped answering, so its record of this run is not whole.")


def _send_the_rest(link: contact.Contact) -> None:
    deadline = time.monotonic() + _RECORD_SECONDS
    unsent: set[Future[bool]] = set()
    for worker in (EventsWorker, APILogWorker):
        unsent |= cast(tuple[object, set[Future[bool]]], worker.drain_all(timeout=0))[1]
    while wait(unsent, timeout=1).not_done and time.monotonic() < deadline and link.answers():
        pass
    while contact.drop_unsent():  # else Prefect would go on trying at exit
        time.sleep(0.05)


def _wait_until_final(started: list[UUID]) -> None:
    """The server records tasks in the background, and drops its backlog when it is stopped."""
    deadline = time.monotonic() + _RECORD_SECONDS
    with get_client(sync_client=True) as client:
        while started and time.monotonic() < deadline:
            try:
                state = client.read_task_run(started[-1]).state
            except ObjectNotFound:
                state = None
            except httpx.HTTPError:
                return
            if state and state.is_final():
                started.pop()
            else:
                time.sleep(0.1)
