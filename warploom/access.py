"""Who may read some inputs, so that what is made from them is no more readable than they are."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

OPEN, GROUP, OWNER = 0o777, 0o770, 0o700  # before the umask; files lose the right to execute


class _Barrier(NamedTuple):
    """A file or folder that keeps some accounts out."""

    folder: Path | None  # None for a file
    group: int | None  # the one group that it lets in


@dataclass(frozen=True)
class Access:
    """The barriers in front of the inputs. With none, the umask alone decides."""

    barriers: frozenset[_Barrier] = frozenset()

    @classmethod
    def of(cls, files: Iterable[Path]) -> Self:
        """The copy of a pipe or an S3 object lies in a private folder, so it counts as private."""
        real = {Path(os.path.realpath(file)) for file in files}
        folders = {folder for parent in {f.parent for f in real} for folder in _upwards(parent)}
        found = [_barrier(path, None, stat.S_IROTH) for path in real]
        found += [_barrier(folder, folder, stat.S_IXOTH) for folder in folders]
        return cls(frozenset(barrier for barrier in found if barrier))

    def __or__(self, other: "Access") -> "Access":
        return Access(self.barriers | other.barriers)

    def mode_at(self, place: Path) -> int:
        """The widest mode for what is written there. A folder around both guards both alike."""
        around = _upwards(Path(os.path.realpath(place)))
        groups = {barrier.group for barrier in self.barriers if barrier.folder not in around}
        if not groups or os.name != "posix":
            return OPEN
        return GROUP if groups == {_group_of_new_files(around)} else OWNER


ANYONE = Access()
PRIVATE = Access(frozenset([_Barrier(None, None)]))


def _upwards(path: Path) -> list[Path]:
    return [path, *path.parents]


def _barrier(path: Path, folder: Path | None, right: int) -> _Barrier | None:
    try:
        status = path.stat()
    except OSError:
        return _Barrier(folder, None)
    by_group = status.st_mode & right << 3
    if by_group and status.st_mode & right:
        return None
    return _Barrier(folder, status.st_gid if by_group and not _has_acl(path) else None)


def _has_acl(path: Path) -> bool:
    """With an ACL, the group's bits are a ceiling for named accounts, not the group's rights."""
    with suppress(AttributeError, OSError):  # only Linux lists them so
        return "system.posix_acl_access" in os.listxattr(path)
    return False


def _group_of_new_files(around: list[Path]) -> int:
    status = next(path for path in around if os.path.isdir(path)).stat()  # noqa: PTH112
    return status.st_gid if status.st_mode & stat.S_ISGID else os.getegid()
