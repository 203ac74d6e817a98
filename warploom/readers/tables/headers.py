"""Finds where a table starts under its title, and whether its first row names the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from warploom.errors import ContentError
from warploom.params.inputs import FileInput
from warploom.readers.ledger import Ledger, shown
from warploom.readers.tables.table import (
    Row,
    column_of,
    counts_rows,
    has_digit,
    is_number,
    is_numeric,
    plain_name,
)

TITLE_ROWS = 40

Verdict = Literal["data", "unclear", "header"]


class Cues(Protocol):
    """What headers and data look like in a table of edges, or in one of documents."""

    def names_columns(self, row: Row, below: Sequence[Row]) -> bool:
        """Whether the row holds the names that such columns usually have."""

    def judge(self, row: Row, below: Sequence[Row]) -> Verdict:
        """Whether the row is of another kind than those below it, whatever its words."""

    def is_data(self, row: Row, below: Sequence[Row]) -> bool:
        """Whether the row is certainly no title, so that no header can follow it."""


class Placed(NamedTuple):
    """A row of the sample, and the lines on which it starts and ends."""

    cells: Row
    first: int
    last: int


class Layout(NamedTuple):
    titles: int  # rows above the header, or above the data
    start: int  # the first row of data
    names: Row | None


def usual_width(rows: Sequence[Row]) -> int:
    """The commonest number of fields; of equally common ones, that which the last rows have."""
    return Counter(map(len, reversed(rows))).most_common(1)[0][0] if rows else 0


def named_header(rows: Sequence[Row], cues: Cues, options: FileInput) -> int | None:
    """The first row that holds well-known column names, unless data come before it."""
    if options.header is not False:
        for at, row in enumerate(rows[: TITLE_ROWS if options.skip_lines is None else 1]):
            if cues.names_columns(row, rows[at + 1 :]):
                return at
            if cues.is_data(row, rows[at + 1 :]):
                break
    return None


def find_layout(sample: Sequence[Placed], cues: Cues, options: FileInput, ledger: Ledger) -> Layout:
    rows = [row.cells for row in sample]
    if not rows or options.header is False:
        return Layout(0, 0, None)
    at = named_header(rows, cues, options)
    if at is None:
        at = 0 if options.skip_lines is not None else _title_rows(sample, cues)
        verdict = "header" if options.header else cues.judge(rows[at], rows[at + 1 :])
        if verdict == "unclear":
            raise unclear_header(sample[at:], ledger)
        if verdict == "data":
            # With no header to mark the start, only what is set apart or in words is a title.
            apart = at and sample[at].first > sample[at - 1].last + 1
            worded = all(map(is_number, rows[at][:2])) and not any(
                is_number(row[0]) and len(row) > 1 for row in rows[:at]
            )
            captioned = all(len(row) == 1 and " " in row[0] for row in rows[:at])
            titles = at if apart or worded or captioned else 0
            return _noted(Layout(titles, titles, None), sample, ledger)
    start = at + 1
    if imported := [n for n in (1, 2) if '{"ImportId"' in str(rows[at + n : at + n + 1])]:
        start += imported[0]  # Qualtrics puts the questions and their ids under the header
    elif options.skip_lines is None and _holds_units(rows[at], rows[start:], cues):
        ledger.warn(f"line {sample[start].first} was taken as a second row of headings.")
        start += 1
    return _noted(Layout(at, start, _aligned(rows[at], rows[start:])), sample, ledger)


def unclear_header(rows: Sequence[Placed], ledger: Ledger) -> ContentError:
    first, *others = (shown(", ".join(row.cells)) for row in rows[:4])
    hint = f"Say which with --header or --no-header. The next rows: {'; '.join(others)}."
    return ledger.error(f"it is unclear whether {first} is a header or data", hint, rows[0].first)


def _title_rows(sample: Sequence[Placed], cues: Cues) -> int:
    """How many rows stand above the first that can be a header, or else data."""
    rows = [row.cells for row in sample]
    width = usual_width(rows)
    filled = usual_width([list(filter(None, row)) for row in rows])
    best, doubted = None, False
    for at, row in enumerate(rows[: min(TITLE_ROWS, max(len(rows) - 1, 1))]):
        below = rows[at + 1 :]
        if cues.is_data(row, below) or (best is not None and at > best + 8):
            return at if best is None else best
        cells = sum(map(bool, row)) + (len(row) == 2 and row[1] == "0")  # pandas' index has no name
        if cells < max(filled - 1, min(filled, 2)) or abs(len(row) - width) > 1:
            continue
        verdict = cues.judge(row, below)
        if best is None:
            take = len(row) == width or verdict != "data"
        else:  # a header outranks a title that happens to fit, and details that a gap sets off
            take = verdict == "header" and (doubted or sample[at].first > sample[at - 1].last + 1)
        if take:
            best, doubted = at, verdict != "data" and not any(map(has_digit, row))
    return best or 0


def _holds_units(names: Row, rows: Sequence[Row], cues: Cues) -> bool:
    again = zip(names, rows[0] if rows else [], strict=False)
    if sum(a != b and " " in b and plain_name(a) == plain_name(b) for a, b in again) > 1:
        return True
    if len(rows) < 4 or any(map(has_digit, rows[0])):
        return False
    bracketed = [
        all(re.fullmatch(r"[(\[].{1,20}[)\]]", cell) for cell in row if cell) for row in rows[:2]
    ]
    # Words over numbers may be ids, unless they are all short and reach the later columns.
    brief = all(len(cell) < 20 and cell.count(" ") < 2 for cell in rows[0])
    over = any(
        cell and is_numeric(column_of(rows[1:], at))
        for at, cell in list(enumerate(rows[0][:50]))[2:]
    )
    return bracketed == [True, False] or (
        brief and over and cues.judge(rows[0], rows[1:]) == "header"
    )


def _aligned(names: Row, rows: Sequence[Row]) -> Row:
    """R writes row numbers under no heading at all, which shifts the others to the left."""
    firsts = [row[0] for row in rows]
    if usual_width(rows) != len(names) + 1 or not any(row[-1] for row in rows):
        return names
    if names[0].lower() == "id" and " " in "".join(column_of(rows, 1)):  # a comma in the text
        return names
    numbers = [int(cell) for cell in firsts if cell.isdecimal() and len(cell) < 19]
    rising = len(numbers) == len(rows) and numbers == sorted(set(numbers))
    numbered = counts_rows(firsts) or (rising and len(rows) > 20)
    return ["", *names] if numbered else names


def _noted(layout: Layout, sample: Sequence[Placed], ledger: Ledger) -> Layout:
    ledger.pins["header"], line = bool(layout.names), sample[layout.titles].first
    if layout.titles:
        above = "what is above was taken as a title (--skip-lines overrules)"
        ledger.note(f"the table starts on {ledger.unit} {line}; {above}.", skip_lines=line - 1)
    return layout
