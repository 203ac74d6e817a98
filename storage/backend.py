"""What the store needs of the place that holds its files: whole writes, and create-if-absent."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Protocol

from warploom.access import Access
from warploom.errors import StoreError

UNNEEDED = "Delete it: no version needs it."


class DamageError(StoreError):
    """A stored file is missing, or is not what was written. Trying again cannot help."""


class UnreachableError(StoreError):
    """The store's server did not answer, or was in trouble. It may pass."""


class Listed(NamedTuple):
    key: str
    size: int
    modified: float  # seconds since the epoch


class Backend(Protocol):
    """Files under keys such as `objects/x.json`. Readers see all of a write or none of it."""

    location: str

    def access(self, key: str) -> Access:
        """Who may read this file, for what is made from it."""

    def restrict(self, access: Access, *keys: str) -> None:
        """Make these files, and all that are written from now on, no more readable than this."""

    def read(self, key: str) -> bytes | None:
        """The file's bytes, or None if there is no such file."""

    def read_many(self, keys: Sequence[str]) -> list[bytes | None]: ...

    def exists(self, key: str) -> bool: ...

    def fetch(self, key: str) -> Path | None:
        """A local file with these bytes, to be read only; None if there is no such file."""

    def forget(self, key: str) -> None:
        """Drop the local copy that `fetch` made, if it made one."""

    def close(self) -> None:
        """Drop all such copies."""

    def write(self, key: str, content: bytes | Path) -> None:
        """Write or replace a file."""

    def create(self, key: str, content: bytes) -> bool:
        """Write a file only if it is absent. Among racing writers, exactly one is told True."""

    def delete(self, *keys: str) -> None:
        """Remove those of these files that are there."""

    def under(self, folder: str) -> list[Listed]:
        """The files at any depth below a folder, sorted by key."""

    def scratch(self) -> AbstractContextManager[Path]:
        """An empty local folder for files on their way in, removed after the block."""


def damaged(backend: Backend, key: str, fault: str) -> DamageError:
    users = " `warploom verify` lists those versions." if key.startswith("objects/") else ""
    return DamageError(f"{backend.location}/{key} {fault}.", hint=cure(key) + users)


def cure(key: str) -> str:
    """What to do about a file that is damaged or missing."""
    match key.split("/"):
        case ["format.json"]:
            return "Restore it from a copy. If it is absent, the next run writes it again."
        case ["names", name, "versions", file]:
            drop = f"{name}@{int(file.partition('.')[0])}"
        case ["names", _, "aliases" | "labels", _]:
            drop = key
        case ["objects", _]:
            drop = "NAME@N"
        case ["model", _]:
            return "Restore it from a copy, or write the folder again."
        case _:
            return UNNEEDED
    return f"Restore it from a copy, or give up what needs it: `warploom gc --drop {drop}`."
