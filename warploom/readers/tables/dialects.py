"""One way of writing a table as text, and what it makes of a line.

This is the exact but slow reading. `splitting` reads regular blocks faster, to the same result.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from warploom.readers import limits
from warploom.readers.streams.lines import BLANKS
from warploom.readers.tables.table import Row

# Patterns are written so that both Python's re and Arrow's RE2 take them.
# Code fences, rules under a header, and the count with which SQL clients end a result:
_DECORATION = r"```\w*$|[-=+|: ]*---[-=+|: ]*$|\(\d+ rows?( affected)?\)$"
COMMENT = rf"^([#%]|// |{_DECORATION})"
SPACED_COMMENT = rf"^([#%]([ #%=*-]|$)|// |{_DECORATION})"  # leaves ids such as #topic alone
FAILED_FORMULA = r"^#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)"  # a cell, and no comment
NO_SEPARATOR = "\x1f"  # of a table with one column

_STRAY = 1 << 18  # characters that are looked at
_FIELD = r"""{q}(?:[^{q}\\]|\\.|{q}{q})*{q}(?!\S)|\([^()]*\)(?!\S)|\S+"""


class Record(NamedTuple):
    cells: Row | None  # None where the quotes make no sense; empty for a blank line
    line: str  # its first
    lines: int
    comment: bool = False


class Unclosed(Exception):
    """The text ends inside a quoted cell, whose record starts at `position`."""

    def __init__(self, position: int) -> None:
        self.position = position


@dataclass(frozen=True)
class Dialect:
    separator: str  # a space stands for any run of whitespace
    quote: str = '"'
    backslashes: bool = False  # a quote inside quotes is \" rather than ""
    comment: str = ""  # a pattern for the start of a comment line
    tail: str = ""  # a pattern for what stands around the fields, such as a comment
    overflow: int = 0  # if set, the field of this number takes the rest of the line
    tabs: int = 0  # how many a row has, where they separate its fields

    @property
    def trim(self) -> str:
        """The blanks around a line that mean nothing."""
        return BLANKS if self.separator == " " else BLANKS.replace(self.separator, "")

    @property
    def lenient(self) -> bool:
        """Where fields need no quotes, writers often leave those in the text as they are."""
        return self.separator in ("\t", NO_SEPARATOR)

    def records(self, text: str, *, final: bool) -> Iterator[Record]:
        """The records of whole lines. Unless they are the `final` ones, Unclosed may be raised."""
        comment, tail = re.compile(self.comment or "$^."), re.compile(self.tail)
        position, patience = 0, 8 * len(text) + (1 << 20)
        while position < len(text):
            start, position = position, text.index("\n", position) + 1
            line = text[start:position].strip(self.trim)
            if not line or (comment.match(line) and not re.match(FAILED_FORMULA, line)):
                yield Record([], line, 1, comment=bool(line))
                continue
            fields = tail.sub("", line) if self.tail else line
            if self.separator == " " or self.quote not in fields:
                yield Record(self.split(fields), line, 1)
                continue
            whole = text[start : position - 1].lstrip(self.trim) if fields == line else fields
            cells, end = self._quoted(whole, text, position)
            unclosed = (end == len(text) and not final) or end - start > limits.LINE_BYTES
            if cells is None and unclosed and not self._is_stray(text[start : start + _STRAY]):
                raise Unclosed(start)
            spanned = text.count("\n", position, end)
            if cells is not None and not (spanned and self._are_rows(text[start:end])):
                position = end
                yield Record(self._fitted(cells), line, 1 + spanned)
                continue
            patience -= end - position  # the next line is tried afresh, so this was read in vain
            if patience < 0:
                raise Unclosed(start)
            cells = self._padded(fields)
            yield Record(self.split(fields) if self.lenient and cells is None else cells, line, 1)

    def split(self, line: str) -> Row | None:
        """The fields of one line, where no quotes hide a separator."""
        if self.separator != " ":
            return self._fitted([self._unquoted(cell) for cell in line.split(self.separator)])
        if self.quote not in line and "(" not in line:
            return self._fitted(re.split(r"[ \t\v\f]+", line))
        cells = self._field.findall(line)
        if any(cell[0] == self.quote and cell == self._unquoted(cell) for cell in cells):
            return None
        return self._fitted([self._unquoted(cell) for cell in cells])

    @cached_property
    def quoted_cell(self) -> str:
        """The pattern of a cell that is wholly in quotes."""
        q = self.quote
        return f"^{q}[^{q}]*({q}{q}[^{q}]*)*{q}$"

    @cached_property
    def _field(self) -> re.Pattern[str]:
        return re.compile(_FIELD.format(q=self.quote), re.ASCII)

    def _unquoted(self, cell: str) -> str:
        cell, q = cell.strip(BLANKS), self.quote
        if not cell.startswith(q):
            return cell
        doubled = cell if re.match(self.quoted_cell, cell) else cell.replace("\\" + q, q + q)
        return doubled[1:-1].replace(q + q, q) if re.match(self.quoted_cell, doubled) else cell

    def _quoted(self, line: str, text: str, position: int) -> tuple[Row | None, int]:
        """The record that starts with `line` and may go on at `position`, and where it ends."""

        def lines() -> Iterator[str]:
            nonlocal position
            yield line + "\n"
            while position < len(text):
                start, position = position, text.index("\n", position) + 1
                yield text[start:position]

        if csv.field_size_limit() < limits.LINE_BYTES:
            csv.field_size_limit(limits.LINE_BYTES)
        try:
            cells = next(self._reader(lines()))
        except csv.Error:
            cells = None
        return cells, position

    def _padded(self, line: str) -> Row | None:
        """A line whose only fault may be spaces after its closing quotes."""
        closed = re.sub(f"{self.quote} +(?={re.escape(self.separator)})", self.quote, line)
        try:
            return self._fitted(next(self._reader(iter([closed]))))
        except csv.Error:
            return None

    def _reader(self, lines: Iterator[str]) -> Iterator[Row]:
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar="\\" if self.backslashes else None,
            skipinitialspace=True,
            strict=True,
        )

    def _are_rows(self, text: str) -> bool:
        """Whether what seems one quoted cell is several whole rows between two stray quotes."""
        tabs = {line.count("\t") for line in text.split("\n") if line.strip()}
        return self.tabs > 0 and tabs == {self.tabs}

    def _is_stray(self, text: str) -> bool:
        """Whether so many whole rows follow an open quote that its end is not worth waiting for."""
        return text.count("\n") > 20 and self._are_rows(text[: text.rindex("\n")])

    def _fitted(self, cells: Row) -> Row:
        if 0 < self.overflow < len(cells):
            cells[self.overflow - 1 :] = [self.separator.join(cells[self.overflow - 1 :])]
        return [cell.strip(BLANKS) for cell in cells]
