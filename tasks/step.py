"""Turns a function into a step: a Prefect task that is retried when its fault may pass."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State, TaskRun
from prefect.context import TaskRunContext

from warploom.cluster.workers import WorkerLostError
from warploom.progress import advance
from warploom.readers.sources import SourceError
from warploom.storage.backend import UnreachableError

log = logging.getLogger(__name__)

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

RETRY_SECONDS = [1.0, 5.0, 25.0]

_started: ContextVar[list[UUID] | None] = ContextVar("started", default=None)


def step(function: Callable[Arguments, Returned], title: str = "") -> Task[Arguments, Returned]:
    """Make a Prefect task that retries passing faults, and never bad input or a bug.

    A `title` for its runs may name its arguments in braces.
    """
    name = function.__name__.replace("_", " ")

    @wraps(function)
    def noted(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        if (started := _started.get()) is not None and (context := TaskRunContext.get()):
            started.append(context.task_run.id)
        with under_way(f"Step: {name}"):
            return function(*args, **kwargs)

    return Task(
        noted,
        task_run_name=title or name,
        retries=len(RETRY_SECONDS),
        retry_delay_seconds=RETRY_SECONDS,
        retry_condition_fn=_may_pass,
        cache_policy=NO_CACHE,  # the store is the cache
        persist_result=False,
    )


@contextmanager
def under_way(work: str) -> Iterator[None]:
    """Show work that cannot say how far it is, such as compiling, so that it seems not to hang."""
    advance(work, 0)
    yield
    advance(work, 1, 1)


@contextmanager
def task_runs() -> Iterator[list[UUID]]:
    """Collects the ids of the steps that start inside the block."""
    started: list[UUID] = []
    token = _started.set(started)
    try:
        yield started
    finally:
        _started.reset(token)


def _may_pass(_task: Task[..., Any], _run: TaskRun, state: State[Any]) -> bool:
    fault: object = state.data
    if isinstance(fault, UnreachableError | SourceError | WorkerLostError):
        log.warning("%s Trying again.", fault.message)
        return True
    return False
