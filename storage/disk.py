"""The store's files in a folder: staged, flushed to the device, then given their name.

obstore's local store does not flush, so a power cut could leave a committed version hollow.
"""

import errno
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from warploom.access import OPEN, Access
from warploom.errors import StoreError
from warploom.storage.backend import Listed
from warploom.storage.outputs import is_plain

STAGING = "staging"
FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Disk:
    """A `Backend` on any file system, though `create` needs one that has hard links."""

    def __init__(self, root: Path) -> None:
        self.root = root.absolute()
        self.location = str(self.root)
        self._mode = OPEN

    def access(self, key: str) -> Access:
        return Access.of([self.root / key])

    def restrict(self, access: Access, *keys: str) -> None:
        self._mode &= access.mode_at(self.root)
        for path in (self.root / key for key in keys):
            with suppress(OSError):  # it may be another account's
                path.chmod(path.stat().st_mode & self._mode)

    def read(self, key: str) -> bytes | None:
        with self._explained("read"), suppress(FileNotFoundError):
            return (self.root / key).read_bytes()
        return None

    def read_many(self, keys: Sequence[str]) -> list[bytes | None]:
        return [self.read(key) for key in keys]

    def exists(self, key: str) -> bool:
        with self._explained("read"):
            return (self.root / key).is_file()

    def fetch(self, key: str) -> Path | None:
        with self._explained("read"), suppress(FileNotFoundError), (self.root / key).open("rb"):
            return self.root / key
        return None

    def forget(self, key: str) -> None:
        """Files are read where they lie, so there is no copy."""

    def close(self) -> None:
        """Nor are there any to drop."""

    def write(self, key: str, content: bytes | Path) -> None:
        if not is_plain(self.root / key):
            raise StoreError(
                f"Cannot write {self.root / key}: it is a link or no regular file.", "Move it away."
            )
        with self._staged(key, content) as staged:
            staged.replace(self.root / key)

    def create(self, key: str, content: bytes) -> bool:
        with self._staged(key, content) as staged:
            try:
                os.link(staged, self.root / key)  # unlike a rename, a link refuses to replace
            except FileExistsError:  # NFS repeats a call whose reply was lost
                return staged.samefile(self.root / key)
            return True

    def delete(self, *keys: str) -> None:
        for path in (self.root / key for key in keys):
            with self._explained("remove from"):
                path.unlink(missing_ok=True)
            if path.parent.parent == self.root / STAGING:
                with suppress(OSError):  # it holds more
                    path.parent.rmdir()

    def under(self, folder: str) -> list[Listed]:
        with self._explained("list"):
            return sorted(self._walk(folder))

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        folder = self.root / STAGING / uuid4().hex
        try:
            with self._explained("write to"):
                self._make(folder.parent)
                folder.mkdir(self._mode)  # files take their mode from it
                yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _walk(self, folder: str) -> Iterator[Listed]:
        # Others remove files and folders while we look.
        with suppress(FileNotFoundError), os.scandir(self.root / folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    yield from self._walk(f"{folder}/{entry.name}")
                    continue
                with suppress(FileNotFoundError):
                    status = entry.stat()
                    yield Listed(f"{folder}/{entry.name}", status.st_size, status.st_mtime)

    @contextmanager
    def _staged(self, key: str, content: bytes | Path) -> Iterator[Path]:
        """A flushed file for the block to name `key`; the name is flushed after it."""
        with self.scratch() as scratch:
            staged, folder = scratch / "file", (self.root / key).parent
            if isinstance(content, bytes):
                staged.write_bytes(content)
            elif not (content.is_relative_to(self.root / STAGING) and _link(content, staged)):
                shutil.copyfile(content, staged)
            with suppress(PermissionError):  # FAT has no modes
                staged.chmod(scratch.stat().st_mode & 0o666)  # some libraries ignore the umask
            _flush(staged)
            self._make(folder)
            yield staged
            _flush(folder)

    def _make(self, folder: Path) -> None:
        """Inner folders are as open as the root, since others may share a store that exists."""
        if not folder.is_dir():
            self._make(folder.parent)
            mode = self._mode if folder == self.root else OPEN
            if self.root in folder.parents:
                mode &= self.root.stat().st_mode
            folder.mkdir(mode, exist_ok=True)
            _flush(folder.parent)

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise explain(error, f"Cannot {verb} {self.location}") from None


def explain(error: OSError, failure: str) -> StoreError:
    """An operating system's refusal, in words."""
    reason = os.strerror(error.errno) if error.errno else str(error)
    if error.errno in FULL or "No space left" in reason:
        hint = "Free some space, for example with `warploom gc`, and run again."
    elif error.errno in (errno.EPERM, errno.ENOTSUP):
        hint = "Check its owner, and that its file system has hard links."
    else:
        hint = "Check that it is a folder, and that this user has the right to it."
    return StoreError(f"{failure}: {reason}.", hint)


def _link(file: Path, name: Path) -> bool:
    """Spare the copy of a file that nobody writes to again, where the file system can."""
    with suppress(OSError):
        os.link(file, name)
    return name.exists()


def _flush(path: Path) -> None:
    if os.name != "posix" and path.is_dir():  # Windows cannot open a folder
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        _sync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some mounts cannot flush
            raise
    finally:
        os.close(descriptor)


def _sync(descriptor: int) -> None:
    """On macOS, fsync leaves the data in the drive's cache."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # not every file system has it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)
