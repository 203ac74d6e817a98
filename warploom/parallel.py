"""Works on the pieces of a file or value on all cores, with a bounded number in memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from warploom.host import cores

Item = TypeVar("Item")
Result = TypeVar("Result")

# A long wait must wake this often. Polars' signal handler keeps Ctrl-C from ending an untimed one.
WAKE_SECONDS = 0.1


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int = 0
) -> Iterator[Result]:
    """The results of `work`. Items are drawn on the caller's thread, a few ahead of the work."""
    items, threads = iter(items), threads or cores()
    first = list(islice(items, 2))
    if len(first) < 2 or threads == 1:
        yield from map(work, chain(first, items))
        return
    running: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads, thread_name_prefix="warploom-piece")
    try:
        for item in chain((first.pop(0) for _ in range(2)), items):
            running.append(pool.submit(work, item))
            if len(running) > threads + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def each(work: Callable[[Item], object], items: Iterable[Item], threads: int = 0) -> None:
    """Do the work for every item, and raise the first item's error."""
    deque(in_order(work, items, threads), maxlen=0)
