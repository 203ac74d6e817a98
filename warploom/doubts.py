"""Warnings about a user's inputs. They are logged, and a run keeps them with its version."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from warploom.visible import visible

log = logging.getLogger(__name__)

_collected: ContextVar[tuple[list[str], ...]] = ContextVar("doubts", default=())


def doubt(sentence: str) -> None:
    """Warn that an input may not be what the user thinks. Call it on the step's own thread."""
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
