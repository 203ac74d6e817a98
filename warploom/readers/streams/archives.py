"""Tells what a file is from its first bytes, and unpacks the ones that hold other files."""

import lzma
import posixpath
import re
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Literal

from warploom.errors import InputError
from warploom.readers import limits
from warploom.readers.files import File, Kind, arrange_folder, in_name_order, is_hidden
from warploom.readers.ledger import Ledger
from warploom.readers.streams.compression import check_expansion, damaged, open_content

Container = Literal["text", "parquet", "arrow", "xlsx", "zip", "tar"]
Members = Iterator[tuple[str, IO[bytes] | str]]  # each with its bytes, or the name that it links to

_MAGIC: dict[Container, bytes] = {
    "parquet": rb"PAR1[\x00-\x1f]",
    "arrow": rb"ARROW1\x00|\xff\xff\xff\xff",
    "zip": rb"PK(\x03\x04|\x05\x06|\x07\x08)",
    "tar": rb"(?s:.){257}ustar(\x0000|  \x00)",
}
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError)


def unpacked(
    file: File, kind: Kind, ledger: Ledger, depth: int = 0
) -> Iterator[tuple[File, Container]]:
    """The files to parse: this one, or an archive's. Each lasts until the next is asked for."""
    with open_content(file) as stream:
        start, packed = stream.read(512), not stream.seekable()
    found: Container = next((name for name, m in _MAGIC.items() if re.match(m, start)), "text")
    if found == "text":
        yield file, found
        return
    with TemporaryDirectory(prefix="warploom-") as folder:
        shelf = _Shelf(file, Path(folder), ledger)
        if packed and found != "tar":  # the others are read by seeking
            with open_content(file) as stream:
                file = replace(file, path=shelf.put(stream))
        if found in ("parquet", "arrow") or (members := _extract(file, found, shelf)) is None:
            yield file, "xlsx" if found == "zip" else found
            return
        if depth == limits.NESTED_PACKING:
            problem = f"archives are nested past the limit of {depth}"
            raise InputError(f"{file.name}: {problem}.", "Unpack it first.")
        if len(members) > 1:  # one file in an archive is just a compressed file
            members = arrange_folder(file.name, members, kind)
        if not members:
            raise InputError(f"{file.name}: the archive is empty of {kind}.", "Check it.")
        for member in members:
            member = replace(member, vocabulary=member.vocabulary or file.vocabulary)
            yield from unpacked(member, kind, ledger, depth + 1)


class _Shelf:
    """Copies of what comes out of one file, which together stay within its limit."""

    def __init__(self, file: File, folder: Path, ledger: Ledger) -> None:
        self._file, self._folder, self.ledger = file, folder, ledger
        self._count = self._bytes = 0

    def put(self, stream: IO[bytes]) -> Path:
        self._count += 1
        path = self._folder / str(self._count)  # never its own name, which could lead anywhere
        with path.open("wb") as out:
            self._drain(stream, out)
        with open_content(replace(self._file, path=path)) as content:
            if not content.seekable():  # what is compressed again counts too
                self._drain(content, None)
        return path

    def _drain(self, stream: IO[bytes], out: IO[bytes] | None) -> None:
        while not self.ledger.cut and (data := stream.read(1 << 20)):
            self._bytes += out.write(data) if out else len(data)
            check_expansion(self._file.name, self._bytes, self._file.path.stat().st_size)
            self.ledger.cut = self._bytes + (self._count << 16) > 16 * self.ledger.most_bytes


def _extract(file: File, container: Container, shelf: _Shelf) -> list[File] | None:
    """The archive's files; None if it is a workbook."""
    paths: dict[str, Path | str] = {}
    try:
        if container == "zip" and _is_workbook(file):
            return None
        for name, content in _zip_members(file) if container == "zip" else _tar_members(file):
            if len(paths) == limits.ARCHIVE_FILES:
                problem = f"holds more files than the limit, {len(paths):,}"
                raise InputError(f"{file.name} {problem}.", "Unpack it.")
            name = posixpath.normpath(name)
            paths[name] = content if isinstance(content, str) else shelf.put(content)
            if shelf.ledger.cut:
                break
    except InputError:
        raise
    except (NotImplementedError, RuntimeError) as error:  # encrypted, or packed in a rare way
        raise InputError(f"{file.name} cannot be unpacked: {error}.", "Unpack it first.") from None
    except (*_DAMAGE, ValueError) as error:
        if isinstance(error, OSError) and error.errno == 28:  # the disk is full
            raise
        raise damaged(file.name, f"{container} archive", error) from None
    members: dict[Path, File] = {}  # as in a folder, a file with two names is read once
    for name in in_name_order(name for name in paths if not is_hidden(name)):
        path: Path | str | None = name
        for _ in range(8):
            path = paths.get(posixpath.normpath(path)) if isinstance(path, str) else path
        name = name.encode(errors="backslashreplace").decode()
        if not isinstance(path, Path):
            raise InputError(f"{file.name}/{name} is a link to no file in it.", "Unpack it first.")
        members.setdefault(path, File(f"{file.name}/{name}", f"{file.label}/{name}", path))
    return list(members.values())


def _is_workbook(file: File) -> bool:
    with zipfile.ZipFile(file.path) as archive:
        sizes = {entry.filename: entry.file_size for entry in archive.infolist()}
    check_expansion(file.name, sum(sizes.values()), file.path.stat().st_size)
    if "xl/workbook.xml" not in sizes and sizes.keys() & {"[Content_Types].xml", "mimetype"}:
        hint = "Save it as xlsx, CSV or plain text."
        raise InputError(f"{file.name} is an office file of a kind that is not read.", hint)
    return "xl/workbook.xml" in sizes


def _zip_members(file: File) -> Members:
    with zipfile.ZipFile(file.path) as archive:
        for entry in archive.infolist():
            if not entry.filename.endswith("/") and not is_hidden(entry.filename):
                with archive.open(entry) as stream:
                    yield entry.filename, stream


def _tar_members(file: File) -> Members:
    with open_content(file) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for entry in archive:
            if entry.isfile():
                yield entry.name, archive.extractfile(entry)  # type: ignore[misc]
            elif entry.issym() or entry.islnk():
                folder = posixpath.dirname(entry.name) if entry.issym() else ""
                yield entry.name, posixpath.join(folder, entry.linkname)
        if archive.fileobj.tell() < archive.offset + tarfile.BLOCKSIZE:
            raise EOFError("it has no end marker")
        while stream.read(1 << 20):  # a checksum comes last
            pass
