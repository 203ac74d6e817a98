"""Turns bytes in any usual encoding, with any line ends, into blocks of whole UTF-8 lines."""

import codecs
import io
import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import IO, Any

import numpy as np
import pyarrow as pa

from warploom.readers import limits
from warploom.readers.ledger import Ledger
from warploom.readers.parallel import ahead
from warploom.readers.streams.lines import Block, codes_of, holds, matches, texts_at

BLOCK_BYTES = 8 << 20  # smaller ones leave many cores waiting for the interpreter's lock
_STREAMED_BYTES = 2 << 20  # one core feeds these to the others, so larger ones only take memory
_PROBE_BYTES = 64 << 10

_FOREIGN = {
    rb"%PDF-": "a PDF",
    rb"\xd0\xcf\x11\xe0": "an old Office file (xls, doc) or an encrypted one",
    rb"\x93NUMPY|SQLite format|7z\xbc\xaf|Rar!\x1a": "binary data",
    rb"\x02!L\x18": "binary data in lz4's legacy format (`lz4 -d` unpacks it)",
    rb"\{\\rtf": "an RTF file",
}
_CONTROLS = bytes([0, *range(2, 0x09), *range(0x0E, 0x1A), 0x1C])  # Hive separates fields by 1
_CODE_PAGES = [f"cp125{digit}" for digit in range(9)] + ["cp874", "cp932", "cp949", "koi8-r"]
_CODE_PAGES += ["iso8859-2", "iso8859-5", "mac-roman", "gb18030", "big5", "euc-jp"]
_ACCENTED = rb"[A-Za-z]{0,20}(?:[\x80-\xff][@-~]?[A-Za-z]*)+"


def read_blocks(
    stream: io.BufferedReader,
    ledger: Ledger,
    encoding: str | None,
    prose: bool,
    longest: int,
    most: float,
    resume: tuple[int, int] = (0, 1),  # an offset to start at, and the number of its line
) -> Iterator[Block]:
    """The lines in about the first `most` bytes. In prose, a stray carriage return ends no line."""
    (offset, first), page = resume, None
    return_means: bytes | None = None if prose else b"\n"
    encoding = _encoding(stream.peek()[:4096], encoding, ledger)
    if offset:
        stream.seek(offset)
    try:
        pieces = _pieces(stream, encoding, longest, most)
        for block, usual in ahead(partial(_fetched, stream, longest), pieces):
            data = block.data
            if not usual:
                data = data.replace(b"\r\n", b"\n")  # Python's csv module doubles them on Windows
                if return_means is None and b"\r" in data:
                    return_means = b" " if data.count(b"\n") >= data.count(b"\r") else b"\n"
                data = data.replace(b"\r", return_means or b"")
                if len(data) - data.rfind(b"\n", 0, -1) - 2 > longest:
                    problem = f"the line is longer than the limit of {limits.in_words(longest)}"
                    hint = "Write one record a line, and split long ones."
                    raise ledger.error(problem, hint, first + data.count(b"\n") - 1)
                data, page = _as_utf8(data, page, ledger, first)
                # A joined file has a byte order mark at each joint.
                data = data.replace(b"\n" + codecs.BOM_UTF8, b"\n").removeprefix(codecs.BOM_UTF8)
                block = block._replace(data=data, lines=data.count(b"\n"))
            if block.lines:
                yield block._replace(first=first)
            first += block.lines
    except UnicodeError as error:
        above = error.object[: error.start] if isinstance(error, UnicodeEncodeError) else None
        line = None if above is None else first + above.count("\n")
        problem = f"the text is cut off, damaged or not {encoding}"
        raise ledger.error(problem, "Name its encoding with --encoding.", line) from None


def _encoding(start: bytes, named: str | None, ledger: Ledger) -> str | None:
    """The encoding, if the user named it or its characters are wide."""
    what = next((what for magic, what in _FOREIGN.items() if re.match(magic, start)), None)
    if not what and (b"\0" in start or start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        import chardet

        wide = chardet.detect(start, compat_names=False)["encoding"] or ""
        named = wide if wide in ("utf-16", "utf-32") else named or wide * ("utf" in wide)
    if named and not start.startswith(codecs.BOM_UTF8):
        ledger.pins["encoding"] = named
        return named
    if what or len(start) - len(start.translate(None, _CONTROLS)) > max(len(start) // 25, 3):
        hint = "Convert it to text, CSV, JSON Lines, Parquet, Arrow or xlsx."
        raise ledger.error(f"this is {what or 'binary data'}, not text", hint)
    return None


def _pieces(
    stream: io.BufferedReader, encoding: str | None, longest: int, most: float
) -> Iterator[tuple[bytes | range, bool]]:
    """Runs of lines, or where they start in a plain file, and whether `most` was passed."""
    start, text = stream.peek(), None
    newline = "\n" if b"\n" in start or b"\r" not in start else None  # as old Macs end a line
    if encoding or not newline:
        text = io.TextIOWrapper(stream, encoding or "latin-1", "surrogateescape", newline)
    if not text and most == math.inf and stream.seekable():
        starts = range(stream.tell(), os.fstat(stream.fileno()).st_size, BLOCK_BYTES)
        yield from ((range(at, at + BLOCK_BYTES), False) for at in starts)
        return
    source: IO[Any] = text or stream
    size = min(BLOCK_BYTES, _STREAMED_BYTES)
    try:
        while most >= 0 and (piece := source.read(int(min(size, most + 1)))):
            piece += source.readline(int(min(longest + 2, most + 1 - len(piece))))
            most -= len(piece)
            yield piece.encode("utf-8" if encoding else "latin-1") if text else piece, most < 0
    finally:
        if text and not stream.closed:
            text.detach()  # or else it would close the stream


def _fetched(
    stream: IO[bytes], longest: int, piece: tuple[bytes | range, bool]
) -> tuple[Block, bool]:
    """The piece as a block that has no place yet, and whether it is ready as it is."""
    data, clipped = piece
    if isinstance(data, range):
        start = stop = data.start and _next_line(stream, data.start, data.stop)
        if start < data.stop:
            stop = _next_line(stream, data.stop, data.stop + longest + 2)
        data = os.pread(stream.fileno(), stop - start, start)
    if clipped:  # perhaps in the middle of a line, or of a character
        whole = data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1
        data = data[:whole] or re.sub(rb"[\xc0-\xff][\x80-\xbf]{0,2}\Z", b"", data)
    data = data.rstrip(b"\x1a")  # DOS ends a file with Ctrl-Z
    ended = data[-1:] in b"\r\n"
    data += b"" if data[-1:] in b"\n" else b"\n"
    if returns := holds(data, b"\r"):
        returns = holds(data := data.replace(b"\r\n", b"\n"), b"\r")
    codes = codes_of(data)
    usual = not returns and len(data) <= longest and (codes.max(initial=0) < 128 or _is_utf8(data))
    return Block(data, 0, int(np.count_nonzero(codes == ord("\n"))), ended, clipped), usual


def _next_line(stream: IO[bytes], start: int, stop: int) -> int:
    """Where the first line starts in this part of a plain file; else where the part ends."""
    for at in range(start - 1, stop, _PROBE_BYTES):
        probe = os.pread(stream.fileno(), _PROBE_BYTES, at)
        if b"\n" in probe or len(probe) < _PROBE_BYTES:
            return at + (probe.find(b"\n") + 1 or len(probe))
    return stop


def _is_utf8(data: bytes) -> bool:
    """And has no byte order mark."""
    text = texts_at(codes_of(data), np.array([0, len(data)]))
    with suppress(pa.ArrowInvalid):
        text.validate(full=True)
        return not matches(text, "\ufeff")[0]
    return False


def _as_utf8(data: bytes, page: str | None, ledger: Ledger, first: int) -> tuple[bytes, str | None]:
    """The lines as UTF-8, and the code page of those that were not."""
    valid = data.decode(errors="ignore").encode()
    if len(valid) == len(data):
        return data, page
    lines = data.split(b"\n")
    odd = [at for at, line in enumerate(lines) if line.decode(errors="ignore").encode() != line]
    if len(data) - len(valid) < 0.1 * np.count_nonzero(np.frombuffer(data, np.uint8) > 127):
        ledger.warn("some bytes are not UTF-8, and were read as Windows-1252.")
        strays = {0xDC00 + b: bytes([b]).decode("cp1252", "replace") for b in range(128, 256)}
        return data.decode(errors="surrogateescape").translate(strays).encode(), page
    page = page or _code_page(b"\n".join(lines[at] for at in odd), ledger, first + odd[0])
    for at in odd if page == "cp1252" else range(len(lines)):  # others may pass for UTF-8
        try:
            lines[at] = lines[at].decode(page).encode()
        except UnicodeError:
            problem = f"the text is neither UTF-8 nor {page}"
            raise ledger.error(problem, "Name its encoding with --encoding.", first + at) from None
    return b"\n".join(lines), page


def _code_page(data: bytes, ledger: Ledger, line: int) -> str:
    """chardet's answer, if it is clear. Alone it misreads many short Western texts."""
    import chardet

    words = b" ".join(dict.fromkeys(re.findall(_ACCENTED, data[: 1 << 20])))
    found = chardet.detect_all(words, True, include_encodings=_CODE_PAGES, compat_names=False)
    page, best = found[0]["encoding"] or "cp1252", found[0]["confidence"]
    texts = [(words.decode(f["encoding"] or page, "replace"), f["confidence"]) for f in found]
    western = words.decode("cp1252", "replace")
    worded = all(letter.isalpha() or letter in "\xa0«»„“”’…–" for letter in western if letter > "~")
    sure_of = max((sure for text, sure in texts if text == western), default=0)
    turkish = re.search("[þý]", western) and not re.search("[áéíóúæ]", western)  # no Icelandic
    likely = sure_of >= 0.4 * best or (best < 0.03 and worded)
    if likely and not turkish and "\ufffd" not in western:
        page = "cp1252"
    elif best < 0.1 or any(text != texts[0][0] and sure > best / 2 for text, sure in texts):
        hint = f"Name it with --encoding. The likeliest is {page}; Western text is often cp1252."
        raise ledger.error("the text is not UTF-8, and its encoding is unclear", hint, line)
    ledger.pins["encoding"] = page
    ledger.warn(f"not UTF-8, so read as {page}. If letters look wrong, give --encoding.")
    return page
