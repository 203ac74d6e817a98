"""Copies the objects behind an s3:// path, folder or glob to the local disk.

Digesting and reading then see the same bytes, and each object is downloaded once.
"""

import glob
import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from pathlib import Path

from warploom.errors import InputError
from warploom.progress import advance
from warploom.readers.files import (
    File,
    Kind,
    arrange_folder,
    beside,
    in_name_order,
    is_hidden,
    with_vocabularies,
)
from warploom.readers.s3_objects import ForbiddenError, Objects
from warploom.storage.secrets import without_secrets


def download(address: str, kind: Kind, new_path: Callable[[], Path]) -> list[File]:
    parts = re.fullmatch(r"s3://([\w.-]+)(?:/(.*))?", address)
    if not parts:
        raise InputError(
            f"{without_secrets(address)} should read s3://BUCKET/PATH.",
            hint="Give keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
        )
    bucket, wanted = Objects(parts[1]), parts[2] or ""

    def key_of(name: str) -> str:
        return name.removeprefix(f"{bucket.location}/")

    def remote(key: str, label: str) -> File:
        return File(f"{bucket.location}/{key}", label, new_path())

    def neighbour(file: File, name: str) -> File | None:
        key = beside(key_of(file.name), name)
        return None if bucket.size(key) is None else remote(key, name)

    size = bucket.size(wanted) if wanted and not wanted.endswith("/") else None
    if size or (size == 0 and not _is_folder(bucket, wanted)):
        files = [remote(wanted, wanted.rpartition("/")[2])]
        files = with_vocabularies(files, neighbour) if kind == "text" else files
    else:
        prefix, pattern = _split_at_magic(wanted.removesuffix("/"))
        keys = in_name_order(_without_markers(bucket.under(prefix)))
        listed = {key.removeprefix(prefix): key for key in keys}
        files = [remote(key, label) for label, key in listed.items() if not is_hidden(label)]
        named = {file.name: file for file in files}
        if not pattern:
            files = arrange_folder(address, files, kind)
        else:
            files = [file for file in files if _matches(_parts(file.label), pattern)]
            if kind == "text":
                files = with_vocabularies(files, lambda f, name: named.get(beside(f.name, name)))
    if not files:
        raise InputError(f"{address} matches no files.", hint="Check the bucket and the path.")

    needed = {*files, *(file.vocabulary for file in files if file.vocabulary)}
    for done, file in enumerate(needed, 1):
        bucket.download(key_of(file.name), file.path)
        advance("Downloading", done, len(needed))
    return files


def _is_folder(bucket: Objects, key: str) -> bool:
    """Whether an empty object only marks a folder of its name."""
    try:
        return bool(bucket.under(f"{key}/"))
    except ForbiddenError:
        return False


def _without_markers(sizes: dict[str, int]) -> list[str]:
    """The keys, less the empty objects that mark a folder: a/, a_$folder$, or a itself."""
    folders = {key[: slash.start()] for key in sizes for slash in re.finditer("/", key)}
    return [
        key
        for key, size in sizes.items()
        if size or not (key.endswith(("/", "_$folder$")) or key in folders)
    ]


def _split_at_magic(path: str) -> tuple[str, list[str]]:
    """The prefix to list, and the parts of the pattern that follow it."""
    parts = path.split("/") if path else []
    fixed = next((at for at, part in enumerate(parts) if glob.has_magic(part)), len(parts))
    return "".join(f"{part}/" for part in parts[:fixed]), _parts("/".join(parts[fixed:]))


def _parts(path: str) -> list[str]:
    """As in a local path, `//` counts as one slash."""
    return [part for part in path.split("/") if part]


def _matches(parts: list[str], pattern: list[str]) -> bool:
    """As a local glob does: `*` stays in one folder, and a folder that matches is taken whole."""
    if not pattern or not parts:
        return not pattern
    if pattern[0] == "**":
        return _matches(parts, pattern[1:]) or _matches(parts[1:], pattern)
    return fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])
