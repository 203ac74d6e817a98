"""Spreads calls that release the GIL, such as NumPy's sort and our Numba loops, over the cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

from warploom.host import cores
from warploom.progress import advance

Item = TypeVar("Item")
Result = TypeVar("Result")


def spread(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int = 0, step: str = ""
) -> list[Result]:
    """The results of `work`, in the items' order. Each thread takes the next item when it is free.

    The caller is one of the threads, so a single item costs no hand-over, and Ctrl-C is heard
    between items. With a `step`, progress is reported under that name.
    """
    waiting = deque(enumerate(items))
    total = len(waiting)
    results: dict[int, Result] = {}

    def drain() -> None:
        try:
            while True:
                try:
                    position, item = waiting.popleft()
                except IndexError:
                    return
                results[position] = work(item)
                if step:  # heard only from the caller's thread, which holds the listeners
                    advance(step, len(results), total)
        finally:
            waiting.clear()

    # A cancelled call stays in the pool's queue for a while, and must not keep the work's arrays.
    lent, pool = [drain], _pool(os.getpid())
    helpers = [pool.submit(lambda: lent[0]()) for _ in range(min(threads or cores(), total) - 1)]
    try:
        drain()
    finally:
        helpers = [helper for helper in helpers if not helper.cancel()]
        wait(helpers)
        lent.clear()
    for helper in helpers:
        helper.result()
    if step:
        advance(step, total, total)
    return [results[position] for position in range(total)]


def slices(length: int, size: int) -> list[slice]:
    """Cut 0..length into runs of `size`, of which the last may be shorter."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool per process: threads do not survive a fork."""
    return ThreadPoolExecutor(cores(), thread_name_prefix="warploom")
