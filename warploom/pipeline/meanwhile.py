"""Stores and loads values on a thread of its own, while the run goes on with its steps."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any


class Meanwhile:
    """For values that only spare work, and that nothing changes. The run takes each once."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1, thread_name_prefix="warploom-meanwhile")
        self._values: dict[str, Callable[[], Any]] = {}
        self._storing: list[Future[None]] = []

    def store(self, key: str, value: Any, put: Callable[[], None]) -> None:
        self._values[key] = lambda: value
        self._storing.append(self._pool.submit(put))

    def load(self, key: str, get: Callable[[], Any]) -> None:
        """Unless the value is at hand."""
        if key not in self._values:
            self._values[key] = self._pool.submit(get).result

    def take(self, key: str) -> Any:
        """The value, or None if it is not here."""
        return self._values.pop(key, lambda: None)()

    def finish(self) -> None:
        """Wait until all are stored. A failure is raised once: a retry goes on without that one."""
        self._values.clear()
        while self._storing:
            self._storing.pop(0).result()

    def close(self) -> None:
        self._values.clear()
        self._pool.shutdown(cancel_futures=True)
