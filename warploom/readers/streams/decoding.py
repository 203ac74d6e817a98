"""Turns bytes in any usual encoding, with any line ends, into blocks of whole UTF-8 lines."""

import codecs
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from warploom.readers import limits
from warploom.readers.ledger import Ledger

BLOCK_BYTES = 4 << 20

_FOREIGN = {
    rb"%PDF-": "a PDF",
    rb"\xd0\xcf\x11\xe0": "an old Office file (xls, doc) or an encrypted one",
    rb"\x93NUMPY|SQLite format|7z\xbc\xaf|Rar!\x1a|\x02!L\x18": "binary data",
    rb"\{\\rtf": "an RTF file",
}
_CONTROLS = bytes([0, *range(2, 0x09), *range(0x0E, 0x1A), 0x1C])  # Hive separates fields by 1
_CODE_PAGES = [f"cp125{digit}" for digit in range(9)] + ["cp874", "cp932", "cp949", "koi8-r"]
_CODE_PAGES += ["iso8859-2", "iso8859-5", "mac-roman", "gb18030", "big5", "euc-jp"]
_ACCENTED = rb"[A-Za-z]{0,20}(?:[\x80-\xff][@-~]?[A-Za-z]*)+"


class Block(NamedTuple):
    """Whole lines of valid UTF-8, each ending in a line feed."""

    data: bytes
    first: int  # the number of its first line
    lines: int
    ended: bool = True  # false if the last line had no line end of its own


def read_blocks(
    stream: IO[bytes], ledger: Ledger, encoding: str | None, prose: bool, longest: int, most: float
) -> Iterator[Block]:
    """The lines in about the first `most` bytes. In prose, a stray carriage return ends no line."""
    first = 1
    pending: list[bytes | memoryview] = []
    return_means: bytes | None = None if prose else b"\n"

    def finish(ended: bool = True) -> Block:
        nonlocal first, return_means, encoding
        data = b"".join(pending)
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n")
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n")  # Python's csv module doubles them on Windows
            if return_means is None:
                return_means = b" " if data.count(b"\n") >= data.count(b"\r") else b"\n"
            data = data.replace(b"\r", return_means)
        if not data.isascii():  # a joined file has a byte order mark at each joint
            data, encoding = _as_utf8(data, encoding, ledger, first)
            data = data.replace(b"\n" + codecs.BOM_UTF8, b"\n").removeprefix(codecs.BOM_UTF8)
        lines = int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        first += lines
        return Block(data, first - lines, lines, ended)

    for chunk in _chunks(stream, ledger, encoding, int(min(BLOCK_BYTES, most + 1))):
        end = chunk.rfind(b"\n") + 1 or chunk.rstrip(b"\r").rfind(b"\r") + 1
        if sum(map(len, pending)) + (max(chunk.find(b"\n"), 0) if end else len(chunk)) > longest:
            problem = f"the line is longer than the limit of {limits.in_words(longest)}"
            raise ledger.error(problem, "Write one record a line, and split long ones.", first)
        if end:
            pending.append(memoryview(chunk)[:end])
            yield finish()
            pending = []
        pending.append(chunk[end:])
        if (most := most - len(chunk)) < 0:  # perhaps in the middle of a character
            pending[-1] = re.sub(rb"[\xc0-\xff][\x80-\xbf]{0,2}\Z", b"", pending[-1])
            break
    if last := b"".join(pending).rstrip(b"\x1a"):  # DOS ends a file with Ctrl-Z
        pending = [last, b"\n"]
        yield finish(ended=last.endswith(b"\r"))


def _chunks(stream: IO[bytes], ledger: Ledger, encoding: str | None, size: int) -> Iterator[bytes]:
    """The bytes, as UTF-8 if the user named their encoding or their characters are wide."""
    chunk = stream.read(max(size, 4096))
    start = chunk[:4096]
    what = next((what for magic, what in _FOREIGN.items() if re.match(magic, start)), None)
    if not what and (b"\0" in start or start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        import chardet

        wide = chardet.detect(start, compat_names=False)["encoding"] or ""
        encoding = wide if wide in ("utf-16", "utf-32") else encoding or wide * ("utf" in wide)
    if not encoding or start.startswith(codecs.BOM_UTF8):
        if what or len(start) - len(start.translate(None, _CONTROLS)) > max(len(start) // 25, 3):
            hint = "Convert it to text, CSV, JSON Lines, Parquet, Arrow or xlsx."
            raise ledger.error(f"this is {what or 'binary data'}, not text", hint)
        while chunk:
            yield chunk
            chunk = stream.read(size)
        return
    ledger.pins["encoding"] = encoding
    decoder, line = codecs.getincrementaldecoder(encoding)(), 1
    while True:
        try:
            text = decoder.decode(chunk, final=not chunk).encode()
        except UnicodeError as error:
            line += chunk[: getattr(error, "start", 0)].decode(encoding, "ignore").count("\n")
            problem = f"the text is cut off, damaged or not {encoding}"
            raise ledger.error(problem, "Name its encoding with --encoding.", line) from None
        yield text
        if not chunk:
            return
        line += text.count(b"\n")
        chunk = stream.read(size)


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
    """chardet's answer. From a few accented names it is often wrong, so it must be a clear one."""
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
