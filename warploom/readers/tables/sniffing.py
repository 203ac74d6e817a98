"""Finds the dialect of delimited text from its first lines."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from warploom.params.inputs import FileInput
from warploom.readers.streams.reading import Head
from warploom.readers.tables.dialects import Dialect, Unclosed
from warploom.readers.tables.headers import Cues, Placed, named_header, usual_width
from warploom.readers.tables.table import SAMPLE_ROWS, Row, is_number

_TRIAL_ROWS = 200
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?', re.IGNORECASE)  # as Excel writes it
_SPACED_QUOTES = re.compile(r'(?<!\S)"(?:[^"\n]|"")*+"(?!\S)|^#.*', re.MULTILINE)
_JOINED_NUMBERS = re.compile(r"(?!\d{1,3}([ ,]\d{3})+$|-?\d+,\d+$)-?[\d.]+[\s;|,]+-?[\d.].*")


class Trial(NamedTuple):
    """How well a dialect reads the first lines."""

    dialect: Dialect
    rows: list[Row]
    named: bool  # it shows a header with well-known names
    regular: float  # the share of rows that have the usual number of fields, and two or more


def sample_rows(head: Head, dialect: Dialect, most: int = SAMPLE_ROWS) -> list[Placed]:
    """The head's rows, less blanks and comments. One with senseless quotes is a single cell."""
    rows: list[Placed] = []
    number = head.first
    with suppress(Unclosed):
        for record in dialect.records("\n".join([*head.lines, ""]), final=head.complete):
            cells = [record.line] if record.cells is None else record.cells
            if any(cells) and not (number == 1 and _SEPARATOR_LINE.fullmatch(record.line)):
                rows.append(Placed(cells, number, number + record.lines - 1))
            number += record.lines
            if len(rows) == most:
                break
    return rows


def best_trial(head: Head, dialects: Sequence[Dialect], cues: Cues, options: FileInput) -> Trial:
    """The best of these dialects, or of their kin with other quotes; of equals, the first."""
    declared = _SEPARATOR_LINE.fullmatch(head.lines[0].strip()) if head.lines else None
    if separator := options.separator or (declared and declared[1].strip('"')):
        like = next((d for d in dialects if d.separator == separator), dialects[0])
        dialects = [replace(like, separator=separator)]
    if options.comment is not None:
        mark = "" if options.comment in ("", "none") else "^" + re.escape(options.comment)
        dialects = [replace(dialect, comment=mark) for dialect in dialects]
    text = "\n".join(head.lines[:5000])
    trials = [
        _tried(head, quoting, cues, options)
        for dialect in dialects
        if dialect.separator in text or dialect is dialects[-1]
        for quoting in _quotings(dialect, text)
    ]
    return max(trials, key=lambda trial: (trial.named, trial.regular + _handicap(trial, text)))


def _handicap(trial: Trial, text: str) -> float:
    """Whitespace also splits "Ann Lee,Bo Day", so it must explain the other marks to win a tie."""
    if trial.dialect.separator != " ":
        return 0
    if '"' in text and not re.search(r'[,;|\t"]', _SPACED_QUOTES.sub("", text)):
        return 0.01
    marked = [
        (at, cell) for row in trial.rows for at, cell in enumerate(row) if re.search("[,;|]", cell)
    ]
    explained = all(
        cell[0] + cell[-1] == "()" or (at > 1 and is_number(cell)) for at, cell in marked
    )
    return 0.01 if explained and '"' not in text and "\t" not in text else -0.1


def _quotings(dialect: Dialect, text: str) -> list[Dialect]:
    if dialect.separator == "\t":
        tabs = [line.count("\t") for line in text.split("\n") if "\t" in line] or [0]
        dialect = replace(dialect, tabs=max(tabs[0], Counter(tabs).most_common(1)[0][0]))
    separator = re.escape(dialect.separator)
    single = re.findall(rf"(?m)(?:^[(\[]?|{separator}) ?'[^'\n]+'(?:{separator}|$)", text)
    if len(single) > text.count("\n") / 2:
        dialect = replace(dialect, quote="'")
    if "\\" + dialect.quote in text:
        return [dialect, replace(dialect, backslashes=True)]
    return [dialect]


def _tried(head: Head, dialect: Dialect, cues: Cues, options: FileInput) -> Trial:
    sample = sample_rows(head, dialect, _TRIAL_ROWS)
    rows = [row.cells for row in sample]
    at = named_header(rows, cues, options)
    if at is not None and dialect.separator == " ":
        line = head.lines[sample[at].first - head.first].strip()
        if re.search(r"[,;|]|\t.* | .*\t", line):  # prose in a cell: "ann,bo,from me to you"
            at = None
    table = [row for row in rows[at or 0 :] if row[0][:1] not in ("#", "%")] or rows
    return Trial(dialect, rows, at is not None, _regularity(table))


def _regularity(rows: Sequence[Row]) -> float:
    width = usual_width(rows)
    score = 0.0
    for row in rows:
        # Numbers with another separator between them, or gaps, speak against this one.
        if sum(map(bool, row[:3])) >= 2 and not _JOINED_NUMBERS.fullmatch(row[0]):
            clean = all(row[:2]) and not _JOINED_NUMBERS.fullmatch(row[1])
            score += (1 if len(row) == width else 0.5) * (1 if clean else 0.85)
    return score / max(len(rows), 1)
