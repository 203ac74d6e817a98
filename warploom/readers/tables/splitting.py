"""Splits blocks of delimited text into records, each with the number of its first line.

Arrow does the splitting. Its CSV reader takes any quoting without a word and knows no line numbers,
so a pattern first says which lines make up a record, and which have quotes that make no sense.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from warploom.readers import limits
from warploom.readers.ledger import Ledger
from warploom.readers.streams.decoding import Block
from warploom.readers.streams.lines import BLANKS, Lines, Records, lengths, matches, trimmed
from warploom.readers.streams.reading import ahead
from warploom.readers.tables.table import Rows
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, to_numpy

# Patterns are written so that both Python's re and Arrow's RE2 take them.
# Code fences, rules under a header, and what SQL clients put at the end of a result:
DECORATION = r"```\w*$|[-=+|:,; \t]*---[-=+|:,; \t]*$|\(\d+ rows?( affected)?\)$|\\\.$"
COMMENT = rf"^([#%]|// |{DECORATION})"
SPACED_COMMENT = rf"^([#%]([ #%=*-]|$)|// |{DECORATION})"  # leaves ids such as #topic alone
FAILED_FORMULA = r"^#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)"  # a cell, and no comment
NO_SEPARATOR = "\x1f"  # of a table with one column
_QUOTES_HINT = 'Inside a quoted cell, write a quote as "". Check that the file is not cut off.'


@dataclass(frozen=True)
class Dialect:
    separator: str  # a space stands for any run of whitespace
    quote: str = '"'
    backslashes: bool = False  # a quote inside quotes is \" rather than ""
    comment: str = ""  # a pattern for the start of a comment line
    tail: str = ""  # a pattern for what stands around the fields, such as a comment
    overflow: int = 0  # if set, the field of this number takes the rest of the line
    tabs: int = 0  # how many a row has, where they separate its fields
    bare_na: bool = False  # every name is in quotes, so NA without them is missing


class Split(NamedTuple):
    records: Records
    broken: Lines  # whose quotes make no sense
    blank: int
    comment: int
    rest: Block | None  # a record whose quoted cell goes on


def split_blocks(
    blocks: Iterable[Block],
    dialect: Dialect,
    ledger: Ledger,
    shortcut: Callable[[Block], Rows | None] = lambda _: None,
) -> Iterator[tuple[Records | Rows, Block]]:
    """The records of each block, or the rows that `shortcut` made of it."""
    rest, spanning = None, False  # once a cell has spanned two blocks, threads work in vain

    def accounted(found: Split, last: bool) -> Records:
        ledger.skip("blank", found.blank)
        ledger.skip("comment", found.comment)
        for number, line in zip(found.broken.numbers, found.broken.text, strict=True):
            ledger.bad(number, "expected quotes in pairs", line, _QUOTES_HINT)
        if found.rest and (last or len(found.rest.data) > limits.LINE_BYTES):
            size = limits.in_words(limits.LINE_BYTES)
            problem = f"a quote is not closed, or its cell is past the limit of {size}"
            raise ledger.error(problem, _QUOTES_HINT, found.rest.first)
        return found.records

    def early(block: Block) -> Rows | Split | None:
        return None if spanning else shortcut(block) or split(block, dialect)

    for block, found in ahead(early, blocks):
        if rest:
            block = Block(rest.data + block.data, rest.first, rest.lines + block.lines, block.ended)
        found = split(block, dialect) if rest or not found else found
        if isinstance(found, Split):
            rest, spanning = found.rest, spanning or bool(found.rest)
        yield found if isinstance(found, Rows) else accounted(found, False), block
    if rest:
        yield accounted(split(rest, dialect, last=True), True), rest


def split(block: Block, dialect: Dialect, *, last: bool = False) -> Split:
    if not dialect.separator.isascii():
        block = block._replace(data=block.data.replace(dialect.separator.encode(), b"\x1e"))
        found = split(block, replace(dialect, separator="\x1e"), last=last)
        cells = pc.replace_substring(found.records.cells, "\x1e", dialect.separator)
        return found._replace(records=replace(found.records, cells=cells))
    q, spaced = dialect.quote, dialect.separator == " "
    if dialect.backslashes:
        halves = (part.replace(b'\\"', b'""') for part in block.data.split(b"\\\\"))
        block = block._replace(data=b"\\\\".join(halves))
    lines, blank, comment = _content(block, dialect)
    if q.encode() not in block.data and not (spaced and b"(" in block.data):
        return Split(_plain(lines, dialect), lines[:0], blank, comment, None)

    s, gap = re.escape(dialect.separator), "[ ]" if dialect.separator == "\t" else "[ \t]"
    quoted, bare = f"{q}[^{q}]*(?:{q}{q}[^{q}]*)*{q}", f"{gap}*(?:[^ \t{q}{s}\n][^{s}\n]*)?"
    opening, cell, joint = f"(^|{s}){gap}*{q}", f"(?:{quoted}|{bare})", s
    if spaced:
        quoted += r"|\([^()]*\)"  # as NetworkX writes a grid's vertices
        opening, cell, joint = rf"(^|\s)[({q}]", rf"(?:{quoted}|[^\s{q}]\S*)", r"\s+"
    broken = lines.numbers[~matches(lines.text, f"^{cell}({joint}{cell})*$")]
    rest, padded = None, len(broken) and not spaced
    if padded:
        loose = f"(?:{gap}*{quoted}{gap}*|{bare})"
        odd = lines.numbers[~matches(lines.text, f"^{loose}({s}{loose})*$")]
        heads, broken, rest = _framed(block, odd, dialect, last, f"{gap}*", bare)
        lines, blank, comment = _content(block, dialect, heads, rest.lines if rest else 0)
    bad = np.isin(lines.numbers, broken)
    tidy = (matches(lines.text, opening) | dialect.bare_na) & ~bad
    kept, joined = lines.where(tidy), dialect
    if spaced and (b"(" in block.data or not matches(kept.text, f"^{cell}( {cell})*$").all()):
        kept = kept.replaced(rf"({quoted})(?:\s+|$)|(\S+)\s*", "\\1\\2\x1f").replaced("\x1f$", "")
        joined = replace(dialect, separator=NO_SEPARATOR)
    elif padded and not matches(kept.text, f"^{cell}({s}{cell})*$").all():
        kept = kept.replaced(f"{gap}*({quoted}){gap}*|([^{s}]+)", r"\1\2")
    # Where fields need no quotes, writers often leave those in the text as they are.
    bad &= dialect.separator not in ("\t", NO_SEPARATOR)
    parts = [_plain(lines.where(~tidy & ~bad), dialect), *_quoted(kept, joined)]
    return Split(Records.merged(parts), lines.where(bad), blank, comment, rest)


def _content(
    block: Block, dialect: Dialect, heads: HostArray | None = None, spare: int = 0
) -> tuple[Lines, int, int]:
    """The records but the last `spare`, and how many blank lines and comments lie between."""
    trim = BLANKS if dialect.separator == " " else BLANKS.replace(dialect.separator, "")
    lines = Lines.of(block, trim, heads)
    lines = lines[: (count := len(lines) - spare)]
    filled = len(lines := lines.where(lengths(lines.text) > 0))
    usual = dialect.comment in (COMMENT, SPACED_COMMENT)
    if dialect.comment and (not usual or lines.starting_with("#%/`-=+|:( \\").any()):
        failed = matches(lines.text, FAILED_FORMULA)
        lines = lines.where(~matches(lines.text, dialect.comment) | failed)
    if dialect.tail and any(mark in block.data for mark in b"#{([;"):
        lines = lines.replaced(dialect.tail, "")
    return lines, count - filled, filled - len(lines)


def _framed(
    block: Block, odd: HostArray, dialect: Dialect, last: bool, gap: str, bare: str
) -> tuple[HostArray, HostArray, Block | None]:
    """Which lines start a record, the `odd` ones that start none, and what is left unclosed."""
    q, s, data = dialect.quote, re.escape(dialect.separator), block.data
    opened = f"{gap}{q}[^{q}]*+(?:{q}{q}[^{q}]*+)*+"
    cell = f"(?>{opened}{q}{gap}|{bare})"
    record = re.compile(rf"(?:{cell}{s})*+(?:{cell}(\n)|{opened}(\Z)?)?".encode())
    starts = np.append(0, np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1)
    broken: list[int] = []
    heads, patience = np.ones(block.lines, bool), 8 * len(data) + (1 << 20)
    for at in (odd - block.first).tolist():
        if not heads[at] or not (found := record.match(data, starts[at])):
            continue
        lines = found[0].count(b"\n")
        rows = dialect.tabs and found[0].split(b"\n", 20)[: min(lines, 20)]
        stray = lines > 1 and rows and {r.count(b"\t") for r in rows if r} == {dialect.tabs}
        if found[1] and not stray:
            heads[at + 1 : at + lines] = False
            continue
        patience -= len(found[0])  # the next line is tried afresh, so this was read in vain
        if patience < 0 or (found[2] is not None and not last and not (stray and lines > 20)):
            rest = Block(data[starts[at] :], block.first + at, block.lines - at, block.ended)
            return heads, np.array(broken), rest
        broken.append(block.first + at)
    return heads, np.array(broken), None


def _plain(lines: Lines, dialect: Dialect) -> Records:
    records = lines.split(dialect.separator, dialect.overflow - 1 if dialect.overflow else None)
    if dialect.separator == " " and to_numpy(pc.string_is_ascii(lines.text)).all():
        return records
    return replace(records, cells=trimmed(records.cells))


def _quoted(lines: Lines, dialect: Dialect, width: int = 0) -> Iterator[Records]:
    """Arrow takes rows of one width at a time, and tells that of the others."""
    if not len(lines):
        return
    unquoted = lines.text[-1].as_py().split(dialect.quote)[::2]
    width = width or min("".join(unquoted).count(dialect.separator) + 1, limits.COLUMNS)
    if width > limits.COLUMNS:  # no table has so many, which its reader will say
        yield _plain(lines, dialect)
        return
    widths, names = np.full(len(lines), width), list(map(str, range(width)))

    def other_width(row: csv.InvalidRow) -> str:
        widths[row.number - 1] = row.actual_columns
        return "skip"

    text = pc.binary_replace_slice(lines.text, 1 << 30, 1 << 30, "\n")
    data = text.buffers()[2][: int(lengths(text).sum())]
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
        csv.ParseOptions(
            delimiter=dialect.separator,
            quote_char=dialect.quote,
            newlines_in_values=True,
            invalid_row_handler=other_width,
        ),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=["NA", "NULL"],
            strings_can_be_null=dialect.bare_na,
            quoted_strings_can_be_null=False,
        ),
    )
    if rows := len(table):
        cells = pa.concat_arrays([chunk for column in table.columns for chunk in column.chunks])
        cells = trimmed(cells.take(from_numpy(np.arange(len(cells)).reshape(width, -1).T.ravel())))
        same = widths == width
        yield Records(cells, np.arange(rows) * width, widths[same], lines.numbers[same])
    for other in np.unique(widths[widths != width]).tolist():
        yield from _quoted(lines.where(widths == other), dialect, other)
