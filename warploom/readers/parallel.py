"""Works on a file's blocks on all cores, with the outcome of taking them one after the other."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial, wraps
from itertools import islice
from typing import ParamSpec, TypeVar

from warploom.host import cores

Item = TypeVar("Item")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")
Calls = list[Callable[[], None]]

_thread = threading.local()


def in_order(action: Callable[Arguments, None]) -> Callable[Arguments, None]:
    """Marks an effect that work done `ahead` puts off until its result is taken."""

    @wraps(action)
    def act(*args: Arguments.args, **kwargs: Arguments.kwargs) -> None:
        if (calls := getattr(_thread, "calls", None)) is None:
            return action(*args, **kwargs)
        calls.append(partial(act, *args, **kwargs))

    return act


def ahead(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Each item's result, in order, while threads work on at most one item for each core.

    The first item is done here and alone, so its work may settle how the others are read.
    Errors come in order too, whether from `work` or from `items`.
    """
    items = iter(items)
    yield from map(work, islice(items, 1))
    waiting: deque[Future[tuple[Calls, Result | Exception]]] = deque()
    with ThreadPoolExecutor(cores()) as pool:
        while True:
            calls, item = _recorded([], items.__next__)
            if isinstance(item, Exception):
                break
            waiting.append(pool.submit(_recorded, calls, partial(work, item)))
            while waiting and (len(waiting) > cores() or waiting[0].done()):
                yield _replayed(*waiting.popleft().result())
        while waiting:
            yield _replayed(*waiting.popleft().result())
    _replayed(calls, None if isinstance(item, StopIteration) else item)


def _recorded(calls: Calls, work: Callable[[], Result]) -> tuple[Calls, Result | Exception]:
    outer, _thread.calls = getattr(_thread, "calls", None), calls
    try:
        return calls, work()
    except Exception as error:
        return calls, error
    finally:
        _thread.calls = outer


def _replayed(calls: Calls, outcome: Result | Exception) -> Result:
    for call in calls:
        call()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome
