"""Opens a file's content, whatever it was compressed with, and notices damage and bombs."""

import io
import os
import re
from bz2 import BZ2File
from collections.abc import Iterator
from contextlib import contextmanager
from lzma import LZMAFile
from typing import IO, Any

import pyarrow as pa
from xopen import xopen

from warploom.errors import InputError
from warploom.readers import limits
from warploom.readers.files import File

_LZ4 = b"\x04\x22\x4d\x18"  # which xopen does not read, and Arrow does
_BUFFER = 64 << 10  # what a peek at the start shows
_SKIPPABLE = rb"[\x50-\x5f]\x2a\x4d\x18"  # a frame of zstd or lz4 that holds no content


@contextmanager
def open_content(file: File) -> Iterator[io.BufferedReader]:
    """The file's bytes, decompressed. The codec is told by the content, never by the name."""
    with _Watched(io.FileIO(os.open(file.path, os.O_RDONLY)), _BUFFER) as raw:
        stream = raw
        for _ in range(limits.NESTED_PACKING + 1):
            while stream.seekable() and re.match(_SKIPPABLE, stream.peek(4)):
                stream.seek(int.from_bytes(stream.read(8)[4:], "little"), io.SEEK_CUR)
            lz4 = stream.peek().startswith(_LZ4)
            found = (
                pa.CompressedInputStream(stream, "lz4") if lz4 else xopen(stream, "rb", threads=0)
            )
            if found is stream:
                yield stream
                return
            stream = _Watched(_Decompressed(file.name, found, stream, raw), _BUFFER)
    problem = f"is compressed more times over than the limit, {limits.NESTED_PACKING}"
    raise InputError(f"{file.name} {problem}.", "If it is real data, decompress it first.")


def damaged(name: str, what: str, reason: object) -> InputError:
    reason = str(reason).partition("\n")[0].rstrip(".")[:200]
    hint = "Download or write it again: a result from a part of it would be wrong."
    return InputError(f"{name}: the {what} is cut off or damaged ({reason}).", hint)


def check_expansion(name: str, unpacked: int, packed: int, unit: str = "bytes") -> None:
    if unpacked > limits.most_unpacked(packed, unit):
        raise InputError(
            f"{name}: {packed:,} bytes expand to {unpacked:,} {unit} or more, "
            f"past the decompression limit of {limits.EXPANSION} to 1.",
            hint="If it is real data, store it uncompressed, or split it into several files.",
        )


class _Watched(io.BufferedReader):
    """Python's bz2 and lzma stop in silence at a damaged later stream, short of the file's end."""

    ended = False

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        self.ended = not data
        return data


class _Decompressed(io.RawIOBase):
    def __init__(self, name: str, stream: IO[bytes], packed: _Watched, raw: IO[bytes]) -> None:
        self._name, self._stream, self._packed, self._raw = name, stream, packed, raw
        self._produced = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._stream.read(min(len(buffer), 1 << 20))
            if not data and isinstance(self._stream, BZ2File | LZMAFile) and not self._packed.ended:
                raise EOFError("a later stream cannot be read")
        except InputError:
            raise
        except Exception as error:  # each codec has errors of its own
            padded = "; if it is only padded with zeros, `xz -d` unpacks it"
            reason = f"{error}{padded}" if isinstance(self._stream, LZMAFile) else error
            raise damaged(self._name, "compressed data", reason) from None
        self._produced += len(data)
        check_expansion(self._name, self._produced, self._raw.tell())
        buffer[: len(data)] = data
        return len(data)
