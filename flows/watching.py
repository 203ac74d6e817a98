"""Shows a run in Prefect's UI while it works: its progress, and the library's notes as logs."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import Any, Self
from uuid import UUID

import httpx
from prefect import Flow, runtime
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import FlowRun, State
from prefect.exceptions import ObjectNotFound
from prefect.logging.handlers import APILogHandler, PrefectConsoleHandler

from warploom import progress
from warploom.errors import WarploomError
from warploom.report.markdown import escaped
from warploom.tasks.artifacts import artifact_key
from warploom.visible import visible

_UPDATE_SECONDS = 2.0


@contextmanager
def watched(name: str) -> Iterator[None]:
    """Send the progress and the notes of the work in the block to the current flow run."""
    for engine in ("prefect.flow_runs", "prefect.task_runs"):
        logging.getLogger(engine).addFilter(_worth_reading)  # the engine logs after the block
    for handler in logging.getLogger().handlers:
        if isinstance(handler, PrefectConsoleHandler):  # a served run writes to serve's terminal
            handler.addFilter(_spelt_out)
    with _Bar(artifact_key(name, "progress")) as bar, _notes_as_logs(), progress.listening(bar):
        yield


def print_outcome(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """Leave a line for each served run on the terminal of `warploom serve`."""
    if flow_run.deployment_id:
        with get_client(sync_client=True) as client:
            name = client.read_flow_run(flow_run.id).name
        print(
            f"{time.strftime('%Y-%m-%d %H:%M:%S')}  {visible(name)}: {state.name}", file=sys.stderr
        )


def _worth_reading(record: logging.LogRecord) -> bool:
    """Tell a user's error without its traceback, and not that every step went well."""
    if record.exc_info and isinstance(record.exc_info[1], WarploomError):
        record.msg, record.args, record.exc_info = str(record.exc_info[1]), (), None
    if record.name == "prefect.task_runs":
        return record.msg != "Finished in state Completed()"
    return not (record.levelno == logging.INFO and print_outcome.__name__ in str(record.msg))


def _spelt_out(record: logging.LogRecord) -> bool:
    record.msg, record.args = visible(record.getMessage()), ()
    return True


@contextmanager
def _notes_as_logs() -> Iterator[None]:
    logger, handler, run_id = logging.getLogger("warploom"), APILogHandler(), runtime.flow_run.id

    def addressed(record: logging.LogRecord) -> bool:
        record.flow_run_id = run_id  # a worker thread has no run in its context
        return True

    level = logger.level
    handler.addFilter(addressed)
    logger.addHandler(handler)
    logger.setLevel(level or logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


class _Bar:
    """One progress artifact for the run. A thread sends it, so a slow server holds up no work."""

    def __init__(self, key: str) -> None:
        self._latest = self._sent = ("Starting", 0.0)
        self._artifact: UUID | None = None
        with suppress(httpx.HTTPError):
            artifact = create_progress_artifact(0, key=key, description=self._latest[0])
            assert isinstance(artifact, UUID)
            self._artifact = artifact
        self._ended = threading.Event()
        self._sender = threading.Thread(target=copy_context().run, args=[self._follow], daemon=True)

    def __call__(self, step: str, done: int, total: int | None) -> None:
        self._latest = step, min(100 * done / total, 100) if total else 0

    def __enter__(self) -> Self:
        self._sender.start()
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._ended.set()
        self._sender.join()
        step, percent = self._latest
        self._send((f"{step} (stopped)", percent) if failure else ("Finished", 100))

    def _follow(self) -> None:
        while not self._ended.wait(_UPDATE_SECONDS):
            self._send(self._latest)

    def _send(self, news: tuple[str, float]) -> None:
        if self._artifact and news != self._sent:
            step, percent = self._sent = news
            with suppress(httpx.HTTPError, ObjectNotFound):  # no reason to stop the work
                update_progress_artifact(self._artifact, round(percent, 1), escaped(step))
