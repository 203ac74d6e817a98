"""Opens a file's content, whatever it was compressed with, and notices damage and bombs."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import pyarrow as pa

from warploom.errors import InputError
from warploom.readers import limits
from warploom.readers.files import File

_MAGIC = {
    "gz": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P\x90)",
    "xz": rb"\xfd7zXZ\x00",
    "zst": rb"\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22\x4d\x18",
}
_SKIPPABLE = rb"[\x50-\x5f]\x2a\x4d\x18"  # a frame of zstd or lz4 that holds no content


@contextmanager
def open_content(file: File) -> Iterator[io.BufferedReader]:
    """The file's bytes, decompressed. The codec is told by the content, never by the name."""
    with _Watched(io.FileIO(file.path)) as raw:
        stream = raw
        for _ in range(limits.NESTED_PACKING + 1):
            while stream.seekable() and re.match(_SKIPPABLE, stream.peek(4)):
                stream.seek(int.from_bytes(stream.read(8)[4:], "little"), io.SEEK_CUR)
            codec = next((c for c, magic in _MAGIC.items() if re.match(magic, stream.peek())), None)
            if codec is None:
                yield stream
                return
            stream = _Watched(_Decompressed(file.name, codec, stream, raw))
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
    def __init__(self, name: str, codec: Any, packed: _Watched, raw: IO[bytes]) -> None:
        from xopen import xopen

        self._name, self._codec, self._packed, self._raw = name, codec, packed, raw
        self._produced = 0
        lz4 = pa.CompressedInputStream(packed, codec) if codec == "lz4" else None
        self._stream = lz4 or xopen(packed, "rb", format=codec, threads=0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._stream.read(min(len(buffer), 1 << 20))
            if not data and self._codec in ("bz2", "xz") and not self._packed.ended:
                raise EOFError("a later stream cannot be read")
        except InputError:
            raise
        except Exception as error:  # each codec has errors of its own
            raise damaged(self._name, f"{self._codec} data", error) from None
        self._produced += len(data)
        check_expansion(self._name, self._produced, self._raw.tell())
        buffer[: len(data)] = data
        return len(data)
