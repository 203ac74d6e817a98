"""Runs the independent branches of a run side by side, where there is room for all at once."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from contextvars import copy_context

from warploom import host, progress
from warploom.errors import WarploomError
from warploom.gpu_kernels.devices import total_bytes
from warploom.parallel import WAKE_SECONDS
from warploom.params.compute import ComputeParams
from warploom.readers.files import File
from warploom.values.execution import Device

_ROOM = 8  # both branches' memory, for each byte of plain input
_PACKED = 5  # what a byte of a compressed or columnar file stands for
_SMALL_BYTES = 1 << 20


class StoppedError(WarploomError):
    """Ends a branch at its next word of progress, since the run is ending."""


def have_room(files: Sequence[File], compute: ComputeParams, device: Device) -> bool:
    """Whether branches may run at once. Each plans as if all free memory were its own.

    So they take turns under a memory limit, on a cluster, and with inputs that are large for the
    host or the device.
    """
    if compute.memory_limit or compute.workers or compute.scheduler:
        return False
    memory = host.free_bytes()
    if device.kind == "cuda":
        memory = min(memory, total_bytes(device))
    return sum(map(_plain_bytes, files)) * _ROOM <= memory


def run_branches(branches: Sequence[Callable[[], object]], *, at_once: bool) -> None:
    """Call each, in turn or on a thread of its own. An error or Ctrl-C stops them all.

    The threads have the caller's context, so progress, doubts and Prefect's run reach them.
    """
    if not at_once or len(branches) < 2:
        for branch in branches:
            branch()
        return
    stopping = threading.Event()

    def heed(step: str, done: int, total: int | None) -> None:
        if stopping.is_set() and done != total:
            raise StoppedError("Stopped, since another step failed or the run was interrupted.")

    def follow(branch: Callable[[], object]) -> None:
        try:
            with progress.listening(heed):
                branch()
        except StoppedError:
            if not stopping.is_set():  # the caller is a branch too, and it was stopped
                raise

    with ThreadPoolExecutor(len(branches), thread_name_prefix="warploom-branch") as pool:
        try:
            running = [pool.submit(copy_context().run, follow, branch) for branch in branches]
            busy = set(running)
            while busy and not any(each.exception() for each in set(running) - busy):
                busy = wait(busy, WAKE_SECONDS, FIRST_EXCEPTION).not_done
        finally:
            stopping.set()
    for each in running:
        each.result()


def _plain_bytes(file: File) -> int:
    with suppress(OSError):  # for its reader to explain
        size = file.path.stat().st_size
        if size <= _SMALL_BYTES:
            return size
        with file.path.open("rb") as stream:
            return size * (_PACKED if b"\0" in stream.read(4096) else 1)
    return 0
