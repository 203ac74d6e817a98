"""Results go to standard output; notes, progress and errors go to standard error."""

from __future__ import annotations

import json
import logging
import os
import re
import shutil
import sys
import textwrap
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from warploom import progress
from warploom.errors import WarploomError
from warploom.visible import visible

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

    from warploom.result import Grid

_QUIET_SECONDS = 1.0  # shorter work shows no bar


def say(line: object = "") -> None:
    """Print a line of a result, and any blank ones around it. A break inside it is a user's."""
    _print(re.sub(r"(?<=[^\n])\n+(?=[^\n])", lambda found: r"\n" * len(found[0]), str(line)))


def _print(text: str) -> None:
    try:
        print(visible(text), flush=True)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough; the exit status stands
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def print_json(result: Any) -> None:
    _print(json.dumps(result, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. Cells are text, never markup. On a terminal, the last one wraps."""
    from rich.cells import cell_len  # rich's own Table takes a second for 1,000 rows

    lines = [[" ".join(visible(cell).split("\n")) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) + 2 for column in zip(*lines, strict=True)][:-1]
    room = shutil.get_terminal_size().columns - sum(widths) if sys.stdout.isatty() else 0
    for *cells, last in lines:
        padded = (cell + " " * (n - cell_len(cell)) for cell, n in zip(cells, widths, strict=True))
        wrapped = textwrap.wrap(last, room) if room >= 20 else [last]
        _print(("".join(padded) + ("\n" + " " * sum(widths)).join(wrapped)).rstrip())


def print_lines(lines: Iterable[str | Grid]) -> None:
    """Print how a result describes itself."""
    for line in lines:
        if isinstance(line, str):
            say(line)
        else:
            print_table(*line)


def fail(error: WarploomError) -> int:
    """Print an error and its hint, and return its exit status."""
    print(visible(f"error: {error.message}\n{error.hint}".rstrip()), file=sys.stderr)
    return error.exit_status


class _Notes(logging.Handler):
    """Shows what the library logs: the columns it took, a device left idle, and so on."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(visible(prefix + record.getMessage()), file=sys.stderr)


class _Bars:
    """A progress bar for each step that is under way, on a terminal."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._start = time.monotonic()
        self._display: Progress | None = None
        self._steps: dict[str, TaskID] = {}

    def __call__(self, step: str, done: int, total: int | None) -> None:
        with self._lock:  # a run's branches are threads
            self._show(step, done, total)

    def _show(self, step: str, done: int, total: int | None) -> None:
        if done == total:
            self._finish(step)
        elif sys.stderr.isatty() and time.monotonic() - self._start > _QUIET_SECONDS:
            display = self._open()
            if step not in self._steps:
                self._steps[step] = display.add_task(step, total=total)
            display.update(self._steps[step], completed=done, total=total)

    def _open(self) -> Progress:
        if self._display is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

            self._display = Progress(
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                TimeRemainingColumn(),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=False,
            )
            self._display.start()
        return self._display

    def _finish(self, step: str) -> None:
        if self._display and step in self._steps:
            self._display.remove_task(self._steps.pop(step))
            if not self._steps:
                self.close()

    def close(self) -> None:
        if self._display:
            self._display.stop()
        self._display = None


@contextmanager
def reporting() -> Iterator[None]:
    """Show the library's notes and progress while a command runs."""
    logger, notes, bars = logging.getLogger("warploom"), _Notes(), _Bars()
    before = logger.level, logger.propagate
    logger.addHandler(notes)
    logger.setLevel(logging.INFO)
    logger.propagate = False  # Prefect installs a root handler, which would repeat each note
    try:
        with progress.listening(bars):
            yield
    finally:
        bars.close()
        logger.removeHandler(notes)
        logger.setLevel(before[0])
        logger.propagate = before[1]
