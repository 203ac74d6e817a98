"""Tells what a file is from its first bytes, and unpacks the ones that hold other files."""

import lzma
import re
import shutil
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Literal

from warploom.errors import InputError
from warploom.readers import limits
from warploom.readers.files import File, Kind, arrange_folder, is_hidden
from warploom.readers.streams.compression import (
    check_expansion,
    codec_of,
    damaged,
    open_content,
)

Container = Literal["text", "parquet", "arrow", "xlsx", "zip", "tar"]

_MAGIC: dict[Container, bytes] = {
    "parquet": rb"PAR1[\x00-\x1f]",
    "arrow": rb"ARROW1\x00|\xff\xff\xff\xff",
    "zip": rb"PK(\x03\x04|\x05\x06|\x07\x08)",
    "tar": rb"(?s:.){257}ustar(\x0000|  \x00)",
}


def unpacked(file: File, kind: Kind, depth: int = 0) -> Iterator[tuple[File, Container]]:
    """The files to parse: this one, or an archive's. Each lasts until the next is asked for."""
    with open_content(file) as stream:
        start = stream.read(512)
    container: Container = next(
        (name for name, magic in _MAGIC.items() if re.match(magic, start)), "text"
    )
    if container == "text":
        yield file, container
        return
    with TemporaryDirectory(prefix="warploom-") as folder:
        packed_bytes = file.path.stat().st_size
        file = _decompressed(file, Path(folder, "whole"))
        if container == "zip" and _is_workbook(file):
            container = "xlsx"
        if container not in ("zip", "tar"):
            yield file, container
            return
        if depth == limits.NESTED_PACKING:
            raise InputError(
                f"{file.name}: archives are nested past the limit of {depth}.", "Unpack it first."
            )
        members = _extract(file, container, Path(folder))
        # What is compressed again inside counts against the archive's own size.
        check_expansion(file.name, sum(map(_content_bytes, members)), packed_bytes)
        for member in _arranged(file, members, kind):
            yield from unpacked(member, kind, depth + 1)


def _decompressed(file: File, copy: Path) -> File:
    """These containers are read by seeking, which a compressed stream cannot do."""
    with file.path.open("rb") as raw:
        if codec_of(raw.read(16)) is None:
            return file
    with open_content(file) as stream, copy.open("wb") as out:
        shutil.copyfileobj(stream, out)
    return replace(file, path=copy)


def _is_workbook(file: File) -> bool:
    import zipfile

    try:
        with zipfile.ZipFile(file.path) as archive:
            entries = archive.infolist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError) as error:
        raise damaged(file.name, "zip archive", error) from None
    check_expansion(file.name, sum(entry.file_size for entry in entries), file.path.stat().st_size)
    names = {entry.filename for entry in entries}
    if "xl/workbook.xml" not in names and names & {"[Content_Types].xml", "mimetype"}:
        raise InputError(
            f"{file.name} is an office file of a kind that is not read.",
            hint="Save it as xlsx, CSV or plain text.",
        )
    return "xl/workbook.xml" in names


def _extract(file: File, container: Container, folder: Path) -> list[File]:
    import tarfile
    import zipfile

    members: list[File] = []
    try:
        for name, stream in _zip_members(file) if container == "zip" else _tar_members(file):
            if len(members) == limits.ARCHIVE_FILES:
                raise InputError(
                    f"{file.name} holds more files than the limit, {len(members):,}.", "Unpack it."
                )
            name = name.removeprefix("./").encode(errors="backslashreplace").decode()
            path = folder / str(len(members))  # never its own name, which could lead anywhere
            with path.open("wb") as out:
                shutil.copyfileobj(stream, out)
            members.append(File(f"{file.name}/{name}", f"{file.label}/{name}", path))
    except InputError:
        raise
    except (NotImplementedError, RuntimeError) as error:  # encrypted, or packed in a rare way
        raise InputError(f"{file.name} cannot be unpacked: {error}.", "Unpack it first.") from None
    except (
        *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError),
        *(EOFError, ValueError, OSError),
    ) as error:
        if isinstance(error, OSError) and error.errno == 28:  # the disk is full
            raise
        raise damaged(file.name, f"{container} archive", error) from None
    return sorted(members, key=lambda member: member.name)


def _zip_members(file: File) -> Iterator[tuple[str, IO[bytes]]]:
    import zipfile

    with zipfile.ZipFile(file.path) as archive:
        for entry in archive.infolist():
            if not entry.filename.endswith("/") and not is_hidden(entry.filename):
                with archive.open(entry) as stream:
                    yield entry.filename, stream


def _tar_members(file: File) -> Iterator[tuple[str, IO[bytes]]]:
    import tarfile

    with tarfile.open(file.path, "r:") as archive:
        size, total = file.path.stat().st_size, 0
        for entry in archive:
            total += entry.size  # a sparse file may claim any size
            check_expansion(file.name, total, size)
            if entry.isfile() and not is_hidden(entry.name):
                yield entry.name, archive.extractfile(entry)  # type: ignore[misc]
        if archive.offset + tarfile.BLOCKSIZE > size:
            raise EOFError("it has no end marker")


def _content_bytes(member: File) -> int:
    with open_content(member) as stream:
        if stream.seekable():
            return member.path.stat().st_size
        return sum(map(len, iter(lambda: stream.read(1 << 20), b"")))


def _arranged(archive: File, members: list[File], kind: Kind) -> list[File]:
    """One file in an archive is just a compressed file. Several are a folder."""
    if len(members) > 1:
        members = arrange_folder(archive.name, members, kind)
    if not members:
        raise InputError(f"{archive.name}: the archive is empty of {kind}.", "Check what it holds.")
    return [replace(m, vocabulary=m.vocabulary or archive.vocabulary) for m in members]
