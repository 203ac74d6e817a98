"""Writes a run's files to the store while its next steps work. `wait` comes before a commit."""

import threading
from collections.abc import Callable
from pathlib import Path

from warploom.parallel import WAKE_SECONDS, each
from warploom.storage.backend import Backend

_WRITERS = 8  # they wait for the disk or the network, so the number of cores plays no part


class Behind:
    """A queue of writes, and the thread that empties it in batches.

    A batch that fails stays in the queue. The next call tries it again, and raises if it fails
    again, so the error reaches a step, which may be retried.
    """

    def __init__(self, backend: Backend, pin: Callable[[list[str]], None]) -> None:
        self._backend, self._pin = backend, pin
        self._files: list[tuple[str, bytes | Path]] = []
        self._actions: list[Callable[[], object]] = []
        self._state = threading.Condition()
        self._working = self._hurrying = False
        self._error: BaseException | None = None

    def write(self, key: str, content: bytes | Path) -> None:
        """Queue a file. A path must keep its content until it is written."""
        with self._state:
            self._files.append((key, content))
            self._go_on()

    def then(self, action: Callable[[], object]) -> None:
        """Call this once all files that were queued before it are safe. It may be called twice."""
        with self._state:
            self._actions.append(action)
            self._go_on()

    def wait(self) -> None:
        """Return once all that was queued is safe in the store."""
        with self._state:
            self._start()
            self._rest()
            if self._error:
                raise self._error

    def close(self, *, hurry: bool = False) -> None:
        """Let the thread end, in a `hurry` after the files it has begun. Nothing is retried."""
        with self._state:
            self._hurrying = hurry
            self._rest()

    def _rest(self) -> None:
        while self._working:
            self._state.wait(WAKE_SECONDS)

    def _go_on(self) -> None:
        if self._error:
            self.wait()
        self._start()

    def _start(self) -> None:
        if not self._working and (self._files or self._actions):
            self._working = True
            threading.Thread(target=self._drain, name="warploom-behind").start()

    def _drain(self) -> None:
        while True:
            with self._state:
                files, actions, self._files, self._actions = self._files, self._actions, [], []
                if self._hurrying or not (files or actions):
                    return self._end(None)
            try:
                if files:
                    self._pin([key for key, _ in files])
                each(self._write, dict(files).items(), _WRITERS)
                each(lambda action: action(), actions, _WRITERS)
            except BaseException as error:
                with self._state:
                    self._files[:0], self._actions[:0] = files, actions
                    return self._end(error)

    def _write(self, file: tuple[str, bytes | Path]) -> None:
        if self._hurrying:
            raise InterruptedError  # so that no action follows
        self._backend.write(*file)

    def _end(self, error: BaseException | None) -> None:
        self._working, self._error = False, error
        self._state.notify_all()
