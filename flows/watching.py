"""Shows a run in Prefect's UI while it works: its progress, and the library's notes as logs."""

import logging
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context
from typing import Any, Self
from uuid import UUID

import httpx
from prefect import Flow, get_run_logger, runtime
from prefect.artifacts import create_progress_artifact, update_progress_artifact
from prefect.client.orchestration import get_client
from prefect.client.schemas.objects import FlowRun, State
from prefect.exceptions import ObjectNotFound
from prefect.logging.handlers import APILogHandler, PrefectConsoleHandler

from warploom import progress
from warploom.errors import WarploomError
from warploom.report.markdown import escaped
from warploom.tasks.artifacts import artifact_key
from warploom.tasks.run_names import name_run
from warploom.visible import visible

_UPDATE_SECONDS = 2.0
_LINE_PERCENT = 10  # a step gets a log line for each such part of it


@contextmanager
def watched(name: str, earlier: Iterable[logging.LogRecord] = ()) -> Iterator[None]:
    """Send the block's progress and notes, after any `earlier` ones, to the current flow run."""
    tidy_logs()
    with suppress(httpx.HTTPError):
        name_run(name)
    key = artifact_key(name, "progress")
    with _notes_as_logs(earlier), _Bar(key) as bar, progress.listening(bar):
        yield


def tidy_logs() -> None:
    """Filter Prefect's own lines from now on, since its engine logs after the flow has ended."""
    for engine in ("prefect.flow_runs", "prefect.task_runs"):
        logging.getLogger(engine).addFilter(_worth_reading)
    for handler in logging.getLogger().handlers:
        if isinstance(handler, PrefectConsoleHandler):  # a served run writes to serve's terminal
            handler.addFilter(_spelt_out)


def print_outcome(flow: Flow[..., Any], flow_run: FlowRun, state: State[Any]) -> None:
    """Leave a line for each served run on the terminal of `warploom serve`."""
    if flow_run.deployment_id:
        with get_client(sync_client=True) as client:
            name = client.read_flow_run(flow_run.id).name
        print(
            f"{time.strftime('%Y-%m-%d %H:%M:%S')}  {visible(name)}: {state.name}", file=sys.stderr
        )


def _worth_reading(record: logging.LogRecord) -> bool:
    """Tell a failure once, a user's without its traceback, and not that every step went well."""
    error, ends = record.exc_info and record.exc_info[1], str(record.msg).startswith("Finished in")
    if record.name == "prefect.task_runs":
        return not (error or ends)  # the flow tells the error
    if error and vars(error).setdefault("first_logged", record.created) != record.created:
        return False  # a deployment's process logs it again as it exits
    if isinstance(error, WarploomError):
        record.msg, record.args, record.exc_info = str(error), (), None
    elif str(record.msg).startswith("Finished in state Failed"):
        return False  # it quotes the error again
    return not (record.levelno == logging.INFO and print_outcome.__name__ in str(record.msg))


def _spelt_out(record: logging.LogRecord) -> bool:
    record.msg, record.args = visible(record.getMessage()), ()
    return True


@contextmanager
def _notes_as_logs(earlier: Iterable[logging.LogRecord]) -> Iterator[None]:
    logger, handler, run_id = logging.getLogger("warploom"), APILogHandler(), runtime.flow_run.id

    def addressed(record: logging.LogRecord) -> bool:
        record.flow_run_id = run_id  # a worker thread has no run in its context
        return True

    level = logger.level
    handler.addFilter(addressed)
    logger.addHandler(handler)
    logger.setLevel(level or logging.INFO)
    for record in [each for each in earlier if not hasattr(each, "flow_run_id")]:
        handler.handle(record)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


class _Bar:
    """The run's progress, as an artifact and as log lines, which alone the UI keeps up to date.

    A thread sends it, so a slow server holds up no work.
    """

    def __init__(self, key: str) -> None:
        self._latest = self._sent = ("Starting", 0.0)
        self._artifact: UUID | None = None
        with suppress(httpx.HTTPError):
            artifact = create_progress_artifact(0, key=key, description=self._latest[0])
            assert isinstance(artifact, UUID)
            self._artifact = artifact
        self._log = get_run_logger()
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
        told = None
        while not self._ended.wait(_UPDATE_SECONDS):
            step, percent = self._latest
            self._send((step, percent))
            if told != (told := (step, percent // _LINE_PERCENT)):
                self._log.info("%s%s", step, f": {percent:.0f}%" if percent else "")

    def _send(self, news: tuple[str, float]) -> None:
        if self._artifact and news != self._sent:
            step, percent = self._sent = news
            with suppress(httpx.HTTPError, ObjectNotFound):  # no reason to stop the work
                update_progress_artifact(self._artifact, round(percent, 1), escaped(step))
