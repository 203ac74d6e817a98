"""Finds the dialect of delimited text from its first lines."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from warploom.params.inputs import FileInput
from warploom.readers.streams.lines import Block
from warploom.readers.streams.reading import Head
from warploom.readers.tables.headers import Cues, Placed, named_header, usual_width
from warploom.readers.tables.splitting import NO_QUOTE, Dialect, split
from warploom.readers.tables.table import SAMPLE_ROWS, Row, is_number

SEPARATORS = "\x01\t;|,"  # the first is Hive's
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?', re.IGNORECASE)  # as Excel writes it
_SPACED_QUOTES = re.compile(r'(?<!\S)"(?:[^"\n]|"")*+"(?!\S)|^#.*', re.MULTILINE)
_TABBED_QUOTES = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+(?:"(?![^\t\n])|\Z)')
_JOINED_NUMBERS = re.compile(r"(?!\d{1,3}([ ,]\d{3})+$|-?\d+,\d+$)-?[\d.]+[\s;|,]+-?[\d.].*")


class Trial(NamedTuple):
    """How well a dialect reads the first lines."""

    dialect: Dialect
    rows: list[Row]
    named: bool  # it shows a header with well-known names
    regular: float  # the share of rows that have the usual number of fields, and two or more


def sample_rows(head: Head, dialect: Dialect, most: int = SAMPLE_ROWS) -> list[Placed]:
    """The head's rows, less blanks and comments. One with senseless quotes is a single cell."""
    top = bool(_SEPARATOR_LINE.fullmatch(head.lines[0].strip()))
    for lines in (head.lines[top : top + most], head.lines[top:]):
        whole = len(lines) + top == len(head.lines)
        block = Block("\n".join([*lines, ""]).encode(), head.first + top, len(lines))
        records, broken, *_ = split(block, dialect, last=whole and head.complete)
        records = records.where(slice(most))
        cells = (cell or "" for cell in records.tails(0)[0].to_pylist())
        widths = zip(records.numbers.tolist(), records.widths.tolist(), strict=True)
        found = {number: list(islice(cells, width)) for number, width in widths}
        found |= {int(n): [t.as_py()] for n, t in zip(broken.numbers, broken.text, strict=True)}
        if whole or len(found) > most / 2:
            break
    rows = ((row, n) for n, row in sorted(found.items())[:most] if any(row) or len(row) == 1)
    return [Placed(row, n, n + "".join(row).count("\n")) for row, n in rows]


def best_trial(head: Head, dialects: Sequence[Dialect], cues: Cues, options: FileInput) -> Trial:
    """The best of these dialects; of equals, the first."""
    declared = _SEPARATOR_LINE.fullmatch(head.lines[0].strip())
    if separator := options.separator or (declared and declared[1].strip('"')):
        like = next((d for d in dialects if d.separator == separator), dialects[0])
        dialects = [replace(like, separator=separator)]
    if options.comment is not None:
        mark = "" if options.comment in ("", "none") else "^" + re.escape(options.comment)
        dialects = [replace(dialect, comment=mark) for dialect in dialects]
    text = "\n".join(head.lines[:5000])
    present = (d for d in dialects if d.separator in text or d is dialects[-1])
    trials = [
        _tried(head, _with_quoting(dialect, text, options.quotes), cues, options)
        for dialect in present
    ]
    return max(trials, key=lambda trial: (trial.named, trial.regular + _handicap(trial, text)))


def _handicap(trial: Trial, text: str) -> float:
    """Whitespace also splits "Ann Lee,Bo Day", so it must explain the other marks to win a tie."""
    if trial.dialect.separator != " ":
        return 0
    if '"' in text and not re.search(r'[,;|\t"]', _SPACED_QUOTES.sub("", text)):
        return 0.01
    marked = ((at, c) for row in trial.rows for at, c in enumerate(row) if re.search("[,;|\1]", c))
    explained = all(
        cell[0] + cell[-1] == "()" or (at > 1 and is_number(cell)) for at, cell in marked
    )
    return 0.01 if explained and '"' not in text and "\t" not in text else -0.1


def _with_quoting(dialect: Dialect, text: str, quotes: bool | None) -> Dialect:
    if quotes is False:
        return replace(dialect, quote=NO_QUOTE)
    s, bare = re.escape(dialect.separator), re.sub(r'"[^"]*"', "", text)
    quotes = quotes or (text.startswith('"') and '"\t"' in text.partition("\n")[0])
    if dialect.separator == "\t" and not quotes:
        dialect = _with_tabs(dialect, text)
    single = re.findall(rf"(?m)(?:^[(\[]?|{s}|=) ?'[^'\n]+'(?:{s}|\)?$)", bare)
    words = (found[0] for found in re.finditer(r"\b[^\W\d]\w*", bare))
    return replace(
        dialect,
        quote="'" if len(single) > text.count("\n") / 2 and not re.search(r".\['", bare) else '"',
        backslashes='\\"' in text and bool(re.search(rf'(?m)(^|{s}) ?"[^"]*\\"[^{s}\n"]', text)),
        bare_na='"' in text
        and all(word in ("NA", "NULL", "TRUE", "FALSE", "Inf", "NaN") for word in words),
    )


def _with_tabs(dialect: Dialect, text: str) -> Dialect:
    """With what tells a stray quote from one that opens a cell of several lines."""
    if not (counts := [line.count("\t") for line in text.split("\n") if "\t" in line]):
        return dialect
    tabs = max(counts[0], Counter(counts).most_common(1)[0][0])
    if '"' in (outside := _TABBED_QUOTES.sub("\0", text)):
        return replace(dialect, tabs=tabs)
    rows = (line.split("\t") for line in outside.split("\n")[1:] if "\0" not in line)
    examples = islice((row for row in rows if len(row) == tabs + 1), 200)
    return replace(dialect, tabs=tabs, examples=tuple(examples))


def _tried(head: Head, dialect: Dialect, cues: Cues, options: FileInput) -> Trial:
    sample = sample_rows(head, dialect, 200)
    rows = [row.cells for row in sample]
    at = named_header(rows, cues, options)
    if at is not None and dialect.separator == " ":
        line = head.lines[sample[at].first - head.first].strip()
        if re.search(r"[,;|]|\t.* | .*\t", line):  # prose in a cell: "ann,bo,from me to you"
            at = None
    table = [row for row in rows[at or 0 :] if row[0][:1] not in ("#", "%")] or rows
    width, score = usual_width(table), 0.0
    for row in table:  # numbers with another separator between them, or gaps, speak against it
        if sum(map(bool, row[:3])) >= 2 and not _JOINED_NUMBERS.fullmatch(row[0]):
            clean = all(row[:2]) and not _JOINED_NUMBERS.fullmatch(row[1])
            score += (1 if len(row) == width else 0.5) * (1 if clean else 0.85)
    return Trial(dialect, rows, at is not None, score / max(len(table), 1))
