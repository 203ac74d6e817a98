"""Turns bytes in any usual encoding, with any line ends, into blocks of whole UTF-8 lines."""

import codecs
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from warploom.readers import limits
from warploom.readers.ledger import Ledger

BLOCK_BYTES = 4 << 20

_BOMS = {  # longest first: UTF-32's mark starts with UTF-16's
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_FOREIGN = {
    rb"%PDF-": "a PDF",
    rb"\xd0\xcf\x11\xe0": "an old Office file (xls, doc) or an encrypted one",
    rb"\x93NUMPY": "a NumPy file",
    rb"SQLite format": "an SQLite database",
    rb"7z\xbc\xaf|Rar!\x1a": "a 7z or RAR archive",
    rb"\{\\rtf": "an RTF file",
}
_CONTROLS = bytes([*range(0x09), *range(0x0E, 0x1A), 0x1C])
# Decoding with surrogateescape leaves each byte that is not UTF-8 as one of these code points.
_AS_1252 = {0xDC00 + b: bytes([b]).decode("cp1252", "replace") for b in range(0x80, 0x100)}
_NOT_1252 = [point for point, letter in _AS_1252.items() if letter == "\ufffd"]
_PUNCTUATION = [point for point, mark in _AS_1252.items() if mark in "\xa0«»“”…"]
_ENCODING_HINT = "Name its encoding with --encoding, such as cp1251, gbk or shift_jis."


class Block(NamedTuple):
    """Whole lines of valid UTF-8, each ending in a line feed."""

    data: bytes
    first: int  # the number of its first line
    lines: int
    ended: bool = True  # false if the last line had no line end of its own


def read_blocks(
    stream: IO[bytes], ledger: Ledger, encoding: str | None = None, *, prose: bool = False
) -> Iterator[Block]:
    """The stream's lines. In prose, a stray carriage return among line feeds ends no line."""
    first = 1
    pending: list[bytes | memoryview] = []
    return_means: bytes | None = None if prose else b"\n"

    def finish(ended: bool = True) -> Block:
        nonlocal first, return_means
        data = b"".join(pending)
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n")
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n")  # Python's csv module doubles them on Windows
            if return_means is None:
                return_means = b" " if data.count(b"\n") >= data.count(b"\r") else b"\n"
            data = data.replace(b"\r", return_means)
        if not data.isascii():  # a joined file has a byte order mark at each joint
            data = _valid_utf8(data, ledger, first).replace(b"\n" + codecs.BOM_UTF8, b"\n")
            data = data.removeprefix(codecs.BOM_UTF8)
        lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        first += lines
        return Block(data, first - lines, lines, ended)

    for chunk in _utf8_chunks(stream, ledger, encoding):
        end = chunk.rfind(b"\n") + 1 or chunk.rstrip(b"\r").rfind(b"\r") + 1
        line_bytes = sum(map(len, pending)) + (max(chunk.find(b"\n"), 0) if end else len(chunk))
        if line_bytes > limits.LINE_BYTES:
            raise ledger.error(
                f"the line is longer than the limit of {limits.in_words(limits.LINE_BYTES)}",
                "Write one record a line, and split documents of this size.",
                first,
            )
        if end:
            pending.append(memoryview(chunk)[:end])
            yield finish()
            pending = []
        pending.append(chunk[end:])
    if last := b"".join(pending).rstrip(b"\x1a"):  # DOS ends a file with Ctrl-Z
        pending = [last, b"\n"]
        yield finish(ended=last.endswith(b"\r"))


def _utf8_chunks(stream: IO[bytes], ledger: Ledger, encoding: str | None) -> Iterator[bytes]:
    chunk = stream.read(max(BLOCK_BYTES, 4096))
    encoding = _marked_encoding(chunk[:4096], encoding)
    if encoding is None:
        _refuse_binary(chunk[:4096], ledger)
        while chunk:
            yield chunk
            chunk = stream.read(BLOCK_BYTES)
        return
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    while True:
        try:
            text = decoder.decode(chunk, final=not chunk).encode()
        except UnicodeError as error:
            before = chunk[: getattr(error, "start", 0)].decode(encoding, "ignore")
            problem = f"the text is cut off, damaged or not {encoding}"
            raise ledger.error(problem, _ENCODING_HINT, line + before.count("\n")) from None
        yield text
        if not chunk:
            return
        line += text.count(b"\n")
        chunk = stream.read(BLOCK_BYTES)


def _marked_encoding(start: bytes, given: str | None) -> str | None:
    """The encoding that a mark, the user or the zero bytes of UTF-16 name; else None."""
    for bom, encoding in _BOMS.items():
        if start.startswith(bom):
            return encoding
    if given or start.startswith(codecs.BOM_UTF8):
        return None if start.startswith(codecs.BOM_UTF8) else given
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > max(len(start) // 32, 1, 8 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _refuse_binary(start: bytes, ledger: Ledger) -> None:
    what = next((what for magic, what in _FOREIGN.items() if re.match(magic, start)), None)
    controls = len(start) - len(start.translate(None, _CONTROLS))
    if what or controls > max(len(start) // 25, 3):
        raise ledger.error(
            f"this is {what or 'binary data'}, not text",
            "Convert it to text, CSV, JSON Lines, Parquet, Arrow or xlsx.",
        )


def _valid_utf8(data: bytes, ledger: Ledger, first: int) -> bytes:
    """What is not UTF-8 is taken as Windows-1252, unless it looks like another script."""
    try:
        data.decode()
        return data
    except UnicodeDecodeError as error:
        line = first + data.count(b"\n", 0, error.start)
    text = data.decode(errors="surrogateescape")
    high = np.frombuffer(data, np.uint8) >= 0x80
    invalid = len(data) - len(text.encode(errors="ignore"))
    if invalid < 0.1 * high.sum():  # UTF-8 in the main: leave what is valid as it is
        ledger.warn("some bytes are not UTF-8, and were read as Windows-1252.")
        return text.translate(_AS_1252).encode()
    # Western text has accents here and there. Other scripts have whole words of high bytes.
    legacy = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    inner, valid = (
        (legacy >= 0x80) & ~np.isin(legacy, _PUNCTUATION),
        (legacy >= 0x80) & (legacy >> 8 != 0xDC),
    )
    runs = (inner[:-2] & inner[1:-1] & inner[2:] & ~valid[1:-1]).sum()
    if runs > max(0.2 * invalid, 1) or np.isin(legacy, _NOT_1252).sum() > 0.02 * invalid:
        raise ledger.error("the text is neither UTF-8 nor Windows-1252", _ENCODING_HINT, line)
    ledger.warn("not UTF-8, so read as Windows-1252. If accents look wrong, give --encoding.")
    return b"".join(map(_line_as_utf8, data.splitlines(keepends=True)))


def _line_as_utf8(line: bytes) -> bytes:
    try:
        line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", "replace").encode()
    return line
