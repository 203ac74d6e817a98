"""Work that starts before its step does. The step then takes it over, with its news and outcome."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, ParamSpec, TypeVar

from warploom import progress
from warploom.parallel import WAKE_SECONDS
from warploom.pipeline.branches import StoppedError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
News = SimpleQueue[tuple[str, int, int | None] | None]  # progress, and None at the end


class Begun:
    """Work is known by its function, and is taken over once: a step's retry does it anew."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1, thread_name_prefix="warploom-begun")
        self._work: dict[Callable[..., Any], tuple[Future[Any], News]] = {}
        self._stopping = threading.Event()

    def start(
        self, work: Callable[Arguments, Any], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> None:
        """Queue it behind what was started before. If that fails, this is left to its step."""
        news = News()
        earlier = [future for future, _ in self._work.values()]

        def tell(step: str, done: int, total: int | None) -> None:
            news.put((step, done, total))
            if self._stopping.is_set() and done != total:
                raise StoppedError("Stopped, since the run has ended.")

        def follow() -> Any:
            try:
                if any(future.cancelled() or future.exception() for future in earlier):
                    raise _NotBegunError
                with progress.listening(tell):
                    return work(*args, **kwargs)
            finally:
                news.put(None)

        self._work[work] = self._pool.submit(follow), news

    def take(
        self, work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """What the work gives or raises, here and now if its turn has not come yet."""
        future, news = self._work.pop(work, (None, News()))
        if future and not future.cancel():
            _relay(news)
            with suppress(_NotBegunError):
                result: Result = future.result()
                return result
        return work(*args, **kwargs)

    def close(self) -> None:
        self._stopping.set()
        self._pool.shutdown(cancel_futures=True)


class _NotBegunError(Exception):
    pass


def _relay(news: News) -> None:
    while True:
        with suppress(Empty):
            if (told := news.get(timeout=WAKE_SECONDS)) is None:
                return
            progress.advance(*told)
