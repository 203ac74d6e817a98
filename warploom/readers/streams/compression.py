"""Opens a file's content, whatever it was compressed with, and notices damage and bombs."""

import gzip
import io
import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa

from warploom.errors import InputError
from warploom.readers import limits
from warploom.readers.files import File

_MAGIC = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\x00",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "lz4": rb"\x04\x22\x4d\x18",
}
_STEP = 1 << 20


@contextmanager
def open_content(file: File) -> Iterator[io.BufferedReader]:
    """The file's bytes, decompressed. The codec is told by the content, never by the name."""
    with file.path.open("rb") as raw:
        stream = raw
        for _ in range(limits.NESTED_PACKING + 1):
            codec = codec_of(stream.peek(16))
            if codec is None:
                yield stream
                return
            stream = io.BufferedReader(_Decompressed(file.name, codec, stream, raw))
    raise InputError(
        f"{file.name} is compressed more times over than the limit, {limits.NESTED_PACKING}.",
        hint="If it is real data, decompress it first.",
    )


def codec_of(start: bytes) -> str | None:
    return next((codec for codec, magic in _MAGIC.items() if re.match(magic, start)), None)


def damaged(name: str, what: str, reason: object) -> InputError:
    reason = str(reason).partition("\n")[0].rstrip(".")[:200]
    return InputError(
        f"{name}: the {what} is cut off or damaged ({reason}).",
        hint="Download or write it again: a result from a part of it would be wrong.",
    )


def check_expansion(name: str, unpacked: int, packed: int, unit: str = "bytes") -> None:
    if unpacked > limits.most_unpacked(packed, unit):
        raise InputError(
            f"{name}: {packed:,} bytes expand to {unpacked:,} {unit} or more, "
            f"past the decompression limit of {limits.EXPANSION} to 1.",
            hint="If it is real data, store it uncompressed, or split it into several files.",
        )


class _Decompressed(io.RawIOBase):
    def __init__(self, name: str, codec: str, packed: IO[bytes], raw: IO[bytes]) -> None:
        self._name, self._codec, self._raw = name, codec, raw
        self._produced = 0
        self._stream: Any
        if codec == "gzip":
            self._stream = gzip.GzipFile(fileobj=packed)
        elif codec == "xz":
            self._stream = _Xz(packed)
        else:
            self._stream = pa.CompressedInputStream(packed, codec)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._stream.read(min(len(buffer), _STEP))
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise damaged(self._name, f"{self._codec} data", error) from None
        self._produced += len(data)
        check_expansion(self._name, self._produced, self._raw.tell())
        buffer[: len(data)] = data
        return len(data)


class _Xz:
    """Joined xz streams. `lzma.open` would stop in silence at a later one that is damaged."""

    def __init__(self, packed: IO[bytes]) -> None:
        self._packed = packed
        self._decoder = lzma.LZMADecompressor(memlimit=1 << 30)

    def read(self, size: int) -> bytes:
        while True:
            data = b""
            if self._decoder.eof:
                data = self._decoder.unused_data.lstrip(b"\0")  # streams may be padded
                while not data:
                    if not (data := self._packed.read(1 << 16)):
                        return b""
                    data = data.lstrip(b"\0")
                self._decoder = lzma.LZMADecompressor(memlimit=1 << 30)
            elif self._decoder.needs_input and not (data := self._packed.read(1 << 16)):
                raise EOFError("it ends before its end-of-stream marker")
            if content := self._decoder.decompress(data, size):
                return content
