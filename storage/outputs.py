"""Writes a single file that a user named: whole, through links, and no more readable than due."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from glob import glob
from pathlib import Path
from tempfile import TemporaryDirectory

from warploom.access import Access
from warploom.errors import InputError


@contextmanager
def replacing(path: Path, access: Access) -> Iterator[Path]:
    """Gives a path to write, whose content goes to `path` once the block has ended well."""
    try:
        before = path.stat().st_mode  # the system refuses a link that it does not trust
    except FileNotFoundError:
        before = None
    if before is not None and not stat.S_ISREG(before):  # a pipe or a device is written to
        with TemporaryDirectory(prefix="warploom-") as folder:
            yield Path(folder, "file")
            with Path(folder, "file").open("rb") as source, path.open("wb") as target:
                shutil.copyfileobj(source, target)
        return
    real = Path(os.path.realpath(path))
    real.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=real.parent, prefix=".") as folder:
        staged = Path(folder, "file")
        staged.touch()  # takes the umask's mode
        mode = staged.stat().st_mode if before is None else before
        yield staged
        allowed = access.mode_at(real)
        if before is not None and real.stat().st_gid != staged.stat().st_gid:
            allowed &= ~stat.S_IRWXG | mode << 3  # another group gets only what everybody had
        staged.chmod(mode & allowed & 0o666)
        staged.replace(real)


def append(path: Path, text: str, access: Access) -> None:
    """Add to a file, such as a CI job's summary. One that exists keeps its mode."""
    mode = access.mode_at(path) & 0o666
    with open(path, "a", encoding="utf-8", opener=lambda p, flags: os.open(p, flags, mode)) as file:
        file.write(text)


def refuse_input(out: Path, inputs: Iterable[str]) -> None:
    """Refuse to write over a file that these paths, folders or globs name."""
    named = (each for path in inputs for each in (path, *glob(path, recursive=True)))  # noqa: PTH207
    real = Path(os.path.realpath(out))
    if os.path.isfile(real) and any(real.is_relative_to(os.path.realpath(each)) for each in named):  # noqa: PTH113
        raise InputError(f"{out} is among the inputs, and would be lost.", "Name another file.")


def is_plain(path: Path) -> bool:
    """Whether replacing this path destroys no link, pipe, device or folder."""
    try:
        return stat.S_ISREG(path.lstat().st_mode)
    except OSError:  # nothing is there, or writing will say what is wrong
        return True
