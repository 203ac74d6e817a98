"""Warnings about a user's inputs. They are logged, and a run keeps them with its version."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from warploom.visible import visible

log = logging.getLogger(__name__)

_collected: ContextVar[tuple[list[str], ...]] = ContextVar("doubts", default=())
_muted: ContextVar[bool] = ContextVar("muted", default=False)
_held: ContextVar[list[str] | None] = ContextVar("held", default=None)


def doubt(sentence: str) -> None:
    """Warn that an input may not be what the user thinks. Call it on the step's own thread."""
    if _muted.get():
        return
    if (waiting := _held.get()) is not None:
        waiting.append(sentence)
        return
    log.warning("%s", visible(sentence))
    for collected in _collected.get():
        collected.append(sentence)


@contextmanager
def collecting() -> Iterator[list[str]]:
    """Gives the list to which the doubts inside the block are added."""
    collected: list[str] = []
    token = _collected.set((*_collected.get(), collected))
    try:
        yield collected
    finally:
        _collected.reset(token)


@contextmanager
def muted() -> Iterator[None]:
    """Drop the doubts inside the block, which repeats work whose doubts were told."""
    token = _muted.set(True)
    try:
        yield
    finally:
        _muted.reset(token)


def are_muted() -> bool:
    return _muted.get()


@contextmanager
def held() -> Iterator[list[str]]:
    """Gives the doubts inside the block untold, for the step that they belong to."""
    waiting: list[str] = []
    token = _held.set(waiting)
    try:
        yield waiting
    finally:
        _held.reset(token)
