"""What was measured on one graph or corpus, and the JSON Lines file that collects it."""

import json
import lzma
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from warploom.autotune.network import gpu_model
from warploom.autotune.sketching import REVISION, SIZES, Sketch
from warploom.errors import InputError
from warploom.gpu_kernels.gcn.configs import SHAPE
from warploom.params.tuning import Task


@dataclass(frozen=True, eq=False)
class Timing:
    """All that training and evaluation need to know about an input, without the input."""

    task: Task
    gpu: str
    name: str
    family: str  # near-twins share one, and stay on one side of any split
    sketch: Sketch
    seconds: dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]]  # by config's name
    rule: str  # the config that the rule chose
    estimated: list[str] = field(default_factory=list)  # configs stopped for being far behind
    resident: dict[str, int] = field(default_factory=dict)  # threads that fit a multiprocessor
    statistics: dict[str, float] = field(default_factory=dict)  # of the degrees, for baselines
    digest: str = ""  # of its file, if it has one

    def slowdown(self, config: str) -> float:
        """A config's time over the best config's."""
        return self.seconds[config] / min(self.seconds.values())

    def to_line(self) -> str:
        record = {"version": REVISION} | {f.name: getattr(self, f.name) for f in fields(self)}
        # Column by column, like bytes stand together and compress well.
        walks = self.sketch.to_host().walks.tobytes(order="F").hex()
        record["sketch"] = {"sizes": self.sketch.sizes, "walks": walks}
        record["seconds"] = {name: float(f"{value:.4g}") for name, value in self.seconds.items()}
        return json.dumps(record, separators=(",", ":")) + "\n"

    @classmethod
    def from_line(cls, line: bytes) -> "Timing":
        record = dict(json.loads(line))
        if record.pop("version") != REVISION:
            raise ValueError("another version of warploom wrote it")
        walks = np.frombuffer(bytes.fromhex(record["sketch"]["walks"]), np.uint8)
        record["sketch"]["walks"] = np.ascontiguousarray(walks.reshape(SHAPE, order="F"))
        timing = _CHECKER.validate_python(record)
        if timing.rule not in timing.seconds or tuple(timing.sketch.sizes) != SIZES[timing.task]:
            raise ValueError("a time or a size is missing")
        return timing


_CHECKER = TypeAdapter(Timing)
_START = b'{"version":,"task":"'  # of every line, but for the version's number


def read_timings(paths: Iterable[Path]) -> list[Timing]:
    """The timings in these files. Of an input that was measured again, the last one counts."""
    timings = {}
    for path in paths:
        # What follows the last newline was cut short when a measurement was killed.
        for number, line in enumerate(_content(path).split(b"\n")[:-1], start=1):
            try:
                timing = Timing.from_line(line)
            except (ValueError, KeyError, TypeError) as error:
                raise InputError(
                    f"{path}, line {number}: this is not a usable timing ({_fault(error)}).",
                    hint="Remove the line, or run `warploom tune measure` with a new file.",
                ) from None
            timings[timing.task, gpu_model(timing.gpu), timing.name] = timing
    return list(timings.values())


def _fault(error: Exception) -> str:
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg'].lower()}"
    return f"{error} is missing" if isinstance(error, KeyError) else str(error)


def start_timings(path: Path) -> None:
    """Make sure that timings can be added to `path`, and drop a line that was cut short."""
    if path.suffix == ".xz":
        raise InputError(f"Timings cannot be added to {path}.", "Unpack it, or name a new file.")
    with writing(path), path.open("ab") as file:
        file.truncate(_content(path).rfind(b"\n") + 1)


def append_timing(path: Path, timing: Timing) -> None:
    with writing(path), path.open("ab") as file:
        file.write(timing.to_line().encode())


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Make the file's folder, and explain a failure to write it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.", "Name another file.") from None


def _content(path: Path) -> bytes:
    try:
        content = path.read_bytes()
        content = lzma.decompress(content) if path.suffix == ".xz" else content
    except (OSError, lzma.LZMAError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(
            f"Cannot read timings from {path}: {reason}.",
            hint="Give a file that `warploom tune measure` wrote.",
        ) from None
    # A line without its end is dropped, so another program's JSON must not pass for one.
    start = re.sub(rb":\d+", b":", content[:64], count=1)
    if not _START.startswith(start[: len(_START)]):
        raise InputError(
            f"{path} does not hold timings.", "Give a file that `warploom tune measure` wrote."
        )
    return content
