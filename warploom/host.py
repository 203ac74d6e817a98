"""The cores and the memory that this process may use, in a container too.

Linux enforces the limits of a process's control group and of every group above it. The standard
library and psutil see none of them, and Dask sees only one.
"""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath

PROC = Path("/proc/self")

# A group's limit and its use, in cgroup v2 and in v1. Past memory.high a group is all but stopped.
_MEMORY_FILES = (
    ("memory.max", "memory.current"),
    ("memory.high", "memory.current"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes"),
)


@cache
def cores() -> int:
    """How many threads to run: NUMBA_NUM_THREADS, or else the cores within any CPU quota.

    Where that is not simply all cores, the first call also sizes Arrow's and Polars' pools to it.
    Polars sizes its pool when it is imported, so call this first.
    """
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if (asked := os.environ.get("NUMBA_NUM_THREADS", "")).isdecimal():
        count = max(1, int(asked))
    else:
        count = min([visible or 1, *_cpu_quotas()])
    if count != visible:
        import pyarrow as pa

        pa.set_cpu_count(count)
        os.environ.setdefault("POLARS_MAX_THREADS", str(count))  # it has no call for this
    return count


def free_bytes() -> int:
    """The memory that new arrays could take before the host, or a control group, is full."""
    import psutil

    return max(0, min([int(psutil.virtual_memory().available), *_memory_left()]))


def _cpu_quotas() -> Iterator[int]:
    """Each group's quota, rounded up to whole cores."""
    for group in _groups("cpu"):
        words = _words(group / "cpu.max") or [
            *_words(group / "cpu.cfs_quota_us"),
            *_words(group / "cpu.cfs_period_us"),
        ]
        if len(words) == 2 and words[0].isdecimal():  # no quota is "max" or "-1"
            yield math.ceil(int(words[0]) / int(words[1]))


def _memory_left() -> Iterator[int]:
    """What is left under each limit. Cached files do not count: the kernel drops them for room."""
    for group in _groups("memory"):
        words = _words(group / "memory.stat")
        stats = dict(zip(words[::2], words[1::2], strict=False))
        cached = sum(  # in v1 only the totals include the groups below
            int(stats.get(f"total_{name}", stats.get(name, 0)))
            for name in ("active_file", "inactive_file")
        )
        for limit_file, use_file in _MEMORY_FILES:
            limit, use = _words(group / limit_file), _words(group / use_file) or ["0"]
            if limit and limit[0].isdecimal():
                yield int(limit[0]) - max(0, int(use[0]) - cached)


def _groups(controller: str) -> Iterator[Path]:
    """The folder of this process's group for `controller`, and of each visible group above it."""
    own = {}
    for line in _lines(PROC / "cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _lines(PROC / "mountinfo"):
        fields = line.split(" ")
        kind, options = fields[-3], fields[-1].split(",")
        if kind in own and (kind == "cgroup2" or controller in options):
            # A container may have only its own part of the tree mounted.
            root, mount = _unescaped(fields[3]), Path(_unescaped(fields[4]))
            if own[kind].is_relative_to(root):
                below = own[kind].relative_to(root)
                yield from (mount / path for path in (below, *below.parents))


def _unescaped(path: str) -> str:
    """mountinfo writes a space or a backslash in octal."""
    return re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), path)


def _lines(path: Path) -> list[str]:
    """A file's lines; none where this system lacks it."""
    with suppress(OSError):
        return [os.fsdecode(line) for line in path.read_bytes().splitlines()]
    return []


def _words(path: Path) -> list[str]:
    return " ".join(_lines(path)).split()
