"""Files' SHA-256 digests, which a thread may work out ahead of the one that needs them."""

import hashlib
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

Stamp = tuple[int, ...] | None
_Kept = dict[tuple[Path, Stamp, object], tuple[threading.Lock, list[str]]]

# Each block takes Python's lock twice, and a thread that imports holds that for 5 ms at a time.
_BLOCK_BYTES = 4 << 20

_kept: list[_Kept] = []


def sha256_of(path: Path, start: int = 0, size: int = sys.maxsize) -> str:
    digest = hashlib.sha256()
    with path.open("rb", buffering=0) as stream:
        stream.seek(start)
        while size and (block := stream.read(min(size, _BLOCK_BYTES))):
            digest.update(block)
            size -= len(block)
    return digest.hexdigest()


def stamp_of(path: Path) -> Stamp:
    """What changes whenever a file is written to or replaced. None if there is no such file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


@contextmanager
def digests_kept() -> Iterator[None]:
    """In the block, `once` does not digest a file again, on any thread, unless it has changed."""
    own = _Kept()
    _kept.append(own)
    try:
        yield
    finally:
        _kept[:] = (each for each in _kept if each is not own)


def once(digest: Callable[[Path], str], path: Path) -> str:
    if not (kept := _kept[:1]):
        return digest(path)
    lock, found = kept[0].setdefault((path, stamp_of(path), digest), (threading.Lock(), []))
    with lock:
        if not found:
            found.append(digest(path))
        return found[0]
