"""Copies the objects behind an s3:// path, folder or glob to the local disk.

Digesting and reading then see the same bytes, and each object is downloaded once.
"""

import glob
import re
import shutil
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
    is_hidden,
    with_vocabularies,
)
from warploom.storage.bucket import Bucket
from warploom.storage.secrets import without_secrets


def download(address: str, kind: Kind, new_path: Callable[[], Path]) -> list[File]:
    parts = re.fullmatch(r"(s3://[\w.-]+)(?:/(.*?))?/?", address)
    if not parts or (parts[2] and {"", ".", ".."} & set(parts[2].split("/"))):
        raise InputError(
            f"{without_secrets(address)} should read s3://BUCKET/PATH.",
            hint="Give keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.",
        )
    bucket, wanted = Bucket(parts[1]), parts[2] or ""

    def key_of(name: str) -> str:
        return name.removeprefix(f"{bucket.location}/")

    def remote(key: str, label: str) -> File:
        return File(f"{bucket.location}/{key}", label, new_path())

    def neighbour(file: File, name: str) -> File | None:
        key = beside(key_of(file.name), name)
        return remote(key, name) if bucket.exists(key) else None

    if wanted and bucket.exists(wanted):
        files = [remote(wanted, wanted.rpartition("/")[2])]
        files = with_vocabularies(files, neighbour) if kind == "text" else files
    else:
        folder, pattern = _split_at_magic(wanted)
        listed = {key.removeprefix(folder).lstrip("/"): key for key in _keys(bucket, folder)}
        files = [remote(key, label) for label, key in listed.items() if not is_hidden(label)]
        named = {file.name: file for file in files}
        if not pattern:
            files = arrange_folder(address, files, kind)
        else:
            files = [file for file in files if _matches(file.label.split("/"), pattern)]
            if kind == "text":
                files = with_vocabularies(files, lambda f, name: named.get(beside(f.name, name)))
    if not files:
        raise InputError(f"{address} matches no files.", hint="Check the bucket and the path.")

    needed = {*files, *(file.vocabulary for file in files if file.vocabulary)}
    for done, file in enumerate(needed, 1):
        copy = bucket.fetch(key_of(file.name))
        if copy is None:
            raise InputError(f"{file.name} was removed while it was being read.", "Run again.")
        shutil.move(copy, file.path)
        advance("Downloading", done, len(needed))
    return files


def _keys(bucket: Bucket, folder: str) -> list[str]:
    """The objects under a folder, less the empty ones with which some tools mark folders."""
    listed = bucket.under(folder)
    folders = {folder, *(entry.key.rpartition("/")[0] for entry in listed)}
    return [entry.key for entry in listed if entry.size or entry.key not in folders]


def _split_at_magic(path: str) -> tuple[str, list[str]]:
    parts = path.split("/")
    fixed = next((at for at, part in enumerate(parts) if glob.has_magic(part)), len(parts))
    return "/".join(parts[:fixed]), parts[fixed:]


def _matches(parts: list[str], pattern: list[str]) -> bool:
    """As a local glob does: `*` stays in one folder, and a folder that matches is taken whole."""
    if not pattern or not parts:
        return not pattern
    if pattern[0] == "**":
        return _matches(parts, pattern[1:]) or _matches(parts[1:], pattern)
    return fnmatchcase(parts[0], pattern[0]) and _matches(parts[1:], pattern[1:])
