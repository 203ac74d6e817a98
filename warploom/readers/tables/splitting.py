"""Splits blocks of delimited text into records, each with the number of its first line.

Arrow's CSV reader does the splitting. It knows no line numbers and takes any quoting without a
word, so its cells are traced back to their places in the text, where each must be quoted whole.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from warploom.readers import limits
from warploom.readers.ledger import Ledger
from warploom.readers.parallel import ahead
from warploom.readers.streams.lines import (
    BLANKS,
    Block,
    Lines,
    Records,
    codes_of,
    flat,
    holds,
    lengths,
    matches,
    starting_with,
    texts_at,
    trimmed,
)
from warploom.readers.tables.table import Row, Rows
from warploom.values.arrays import HostArray
from warploom.values.arrow import to_numpy

# Patterns are written so that both Python's re and Arrow's RE2 take them.
ROW_COUNT = r"\((\d{1,18}) rows?( affected)?\)$"  # what SQL clients put below a result
DECORATION = rf"```\w*$|[-=+|:,; \t]*---[-=+|:,; \t]*$|\\\.$|{ROW_COUNT}"  # fences and rules too
COMMENT = rf"^([#%]|// |{DECORATION})"
SPACED_COMMENT = rf"^([#%]([ #%=*-]|$)|// |{DECORATION})"  # leaves ids such as #topic alone
FAILED_FORMULA = r"^#(N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!)"  # a cell, and no comment
NO_QUOTE = "\x1d"
NO_SEPARATOR = "\x1f"  # of a table with one column
_COMMENT_STARTS = "#%/`-=+|:( \\"
_TAIL_MARKS = b"#{([;"
_QUOTES_HINT = 'Inside a quoted cell, write a quote as "". Check that the file is not cut off.'
_NEWLINE = ord("\n")
_STRAY_ROWS = 20  # so many whole rows below an open quote show that it is stray
_MOST_PASSES = 30  # each finds about half of the stray quotes that are left


@dataclass(frozen=True)
class Dialect:
    separator: str  # a space stands for any run of whitespace
    quote: str = '"'
    backslashes: bool = False  # a quote inside quotes is \" rather than ""
    comment: str = ""  # a pattern for the start of a comment line
    tail: str = ""  # a pattern for what stands around the fields, such as a comment
    overflow: int = 0  # if set, the field of this number takes the rest of the line
    tabs: int = 0  # how many a row has, where they separate its fields and quotes may be text
    # Then some rows without quotes, unless the file has shown that it leaves quotes as they are.
    examples: tuple[Row, ...] | None = None
    bare_na: bool = False  # every name is in quotes, so NA without them is missing

    def comments(self, text: pa.Array) -> HostArray:
        usual = self.comment in (COMMENT, SPACED_COMMENT)
        if not self.comment or (usual and not starting_with(text, _COMMENT_STARTS).any()):
            return np.zeros(len(text), bool)
        return matches(text, self.comment) & ~matches(text, FAILED_FORMULA)

    def are_rows(self, lines: list[Row]) -> bool | None:
        """Whether lines in quotes, each with a row's tabs, are rows. None if it is unclear."""
        if self.examples is None:
            return True
        fits = []
        for at, known in enumerate(zip(*self.examples, strict=True)):
            if all(cell and " " not in cell for cell in known):  # ids or labels
                fits.append([_is_like(line[at], known) for line in lines if line[at:]])
        share = np.all(fits, axis=0).mean() if fits else 0.75
        return True if share == 1 else False if share <= 0.5 else None


def _is_like(cell: str, known: Sequence[str]) -> bool:
    if not all(map(str.isdecimal, known)):
        return bool(cell) and " " not in cell
    return cell.strip('"').isdecimal() and (cell not in known or len({*known}) < len(known))


class Split(NamedTuple):
    records: Records
    broken: Lines  # whose quotes make no sense
    blank: int
    comments: Lines
    rest: Block | None = None  # a record whose quoted cell goes on
    unclear: int = 0  # the first line of what may be one cell or several rows


def split_blocks(
    blocks: Iterable[Block],
    dialect: Dialect,
    ledger: Ledger,
    shortcut: Callable[[Block], Rows | None] = lambda _: None,
) -> Iterator[tuple[Split | Rows, Block]]:
    """The records of each block, or the rows that `shortcut` made of it."""
    rest = None

    def accounted(found: Split, last: bool) -> Split:
        ledger.skip("blank", found.blank)
        ledger.skip("comment", len(found.comments))
        for number, line in zip(found.broken.numbers, found.broken.text, strict=True):
            ledger.bad(number, "expected quotes in pairs", line, _QUOTES_HINT)
        if found.unclear:
            problem = "it is unclear whether the quote opens a cell of several lines"
            hint = "Give --quotes if it does, or --no-quotes if each line is a row."
            raise ledger.error(problem, hint, found.unclear)
        if found.rest and (last or len(found.rest.data) > limits.LINE_BYTES):
            size = limits.in_words(limits.LINE_BYTES)
            problem = f"a quote is not closed, or its cell is past the limit of {size}"
            raise ledger.error(problem, _QUOTES_HINT, found.rest.first)
        return found

    early = ahead(lambda block: (block, shortcut(block) or split(block, dialect)), blocks)
    for block, found in early:
        if rest:  # it started inside a cell, so the threads worked in vain
            may_close = rest.lines <= _STRAY_ROWS or holds(block.data, dialect.quote.encode())
            block = block.after(rest)
            found = split(block, dialect) if may_close else _unclosed(block)
        rest = found.rest if isinstance(found, Split) else None
        yield found if isinstance(found, Rows) else accounted(found, False), block
    if rest:
        yield accounted(split(rest, dialect, last=True), True), rest


def between_cells(blocks: Iterable[Block], quote: str) -> Iterator[Block]:
    """Blocks that end where the quotes are even, and so most likely not in a cell of many lines."""
    rest = None
    for block in blocks:
        block, rest = block.after(rest), None
        quotes = np.flatnonzero(codes_of(block.data) == ord(quote))
        if len(quotes) % 2:
            even = np.flatnonzero(np.searchsorted(quotes, block.ends()) % 2 == 0)
            if (last := int(even.max(initial=0))) > block.lines / 2:
                rest = block.below(block.first + last)
        yield block.above(rest) if rest else block
    yield from [rest] if rest else []


def regular_columns(
    block: Block, dialect: Dialect, width: int, columns: Sequence[int]
) -> dict[int, pa.Array] | None:
    """These columns and the first, if each line is a row of `width` cells without quotes."""
    marks = dialect.quote.encode() + _TAIL_MARKS * bool(dialect.tail)
    if dialect.separator == " " or not dialect.separator.isascii() or holds(block.data, marks):
        return None
    wanted = sorted({0, *columns})
    try:
        table = _read(block.data, dialect, width, wanted)
    except pa.ArrowException:
        return None
    found = {at: trimmed(flat(table[str(at)])) for at in wanted}
    # A comment, or a line that starts as one does, is told by the whole line.
    usual = dialect.comment in ("", COMMENT, SPACED_COMMENT)
    odd = starting_with(found[0], _COMMENT_STARTS) if usual else dialect.comments(found[0])
    return None if len(table) != block.lines or odd.any() else found


def split(block: Block, dialect: Dialect, *, last: bool = False) -> Split:
    if not dialect.separator.isascii():
        block = block._replace(data=block.data.replace(dialect.separator.encode(), b"\x1e"))
        found = split(block, replace(dialect, separator="\x1e"), last=last)
        cells = pc.replace_substring(found.records.cells, "\x1e", dialect.separator)
        return found._replace(records=replace(found.records, cells=cells))
    q, s, spaced = dialect.quote, dialect.separator, dialect.separator == " "
    if dialect.backslashes:
        halves = (part.replace(b'\\"', b'""') for part in block.data.split(b"\\\\"))
        block = block._replace(data=b"\\\\".join(halves))
    whole = lines = Lines.of(block, BLANKS if spaced else BLANKS.replace(s, ""))
    blank, comment = lengths(lines.text) == 0, dialect.comments(lines.text)
    if dialect.tail and holds(block.data, _TAIL_MARKS):
        lines = lines.replaced(dialect.tail, "")
    if not holds(block.data, q.encode() + b"(" * spaced):
        records = _plain(lines.where(~blank & ~comment), dialect)
        return Split(records, lines[:0], int(blank.sum()), whole.where(comment))
    if len(block.data) > limits.CUTS < sum(map(block.data.count, (b"\n", *s.encode()))):
        return _unclosed(block)
    if spaced:  # Arrow knows no runs of blanks, nor how NetworkX writes a grid's vertices: (0, 1)
        field = rf"((?:{q}[^{q}]*{q})+|\([^()]*\))(?:\s+|$)|(\S+)\s*"
        lines = lines.replaced(field, "\\1\\2\x1f").replaced("\x1f$", "")
        dialect = replace(dialect, separator=NO_SEPARATOR)
    data = block.data if lines is whole else codes_of(lines.replaced("$", "\n").text).tobytes()
    records, literal, end, unclear = _quoted(data, dialect, comment, spanning=not spaced, last=last)
    if dialect.overflow:
        wide = records.numbers[records.widths > dialect.overflow]
        literal[wide] |= ~matches(lines.text, f"(^|\t){q}")[wide]
    filled, rest = ~blank & ~comment, None
    heads = np.zeros(block.lines, bool)
    heads[records.numbers] = True
    records = records.where(filled[records.numbers] & ~literal[records.numbers])
    records = replace(records, numbers=records.numbers + block.first)
    bad = literal & heads & filled
    # Where fields need no quotes, writers often leave those in the text as they are.
    if bad.any() and s in ("\t", NO_SEPARATOR):
        records, bad = Records.merged([records, _plain(lines.where(bad), dialect)]), bad & False
    if end < block.lines:
        rest = block.below(block.first + end - 1)
    blanks, comments = int((blank & heads).sum()), whole.where(comment & heads)
    return Split(
        records,
        whole.where(bad),
        blanks,
        comments,
        rest,
        block.first + unclear[0] if unclear else 0,
    )


def _unclosed(block: Block) -> Split:
    none = Lines.of(Block(b"", block.first, 0))
    return Split(none.split(), none, 0, none, block)


def _plain(lines: Lines, dialect: Dialect) -> Records:
    records = lines.split(dialect.separator, dialect.overflow - 1 if dialect.overflow else None)
    if dialect.separator == " " and to_numpy(pc.string_is_ascii(lines.text)).all():
        return records
    return replace(records, cells=trimmed(records.cells))


def _quoted(
    data: bytes, dialect: Dialect, comment: HostArray, *, spanning: bool, last: bool
) -> tuple[Records, HostArray, int, list[int]]:
    """The records, the lines with stray quotes, where the rest starts, and the unclear records.

    Lines count from 0. A stray quote swallows the lines below it, so the text is read again
    without that line's quotes.
    """
    q, s = dialect.quote, re.escape(dialect.separator)
    literal, padded = np.zeros(count := len(comment), bool), False
    for _ in range(_MOST_PASSES):
        codes = codes_of(data + f"_{q}\n".encode())  # this ends a cell that is still open
        ends = np.flatnonzero(codes == _NEWLINE)
        if literal.any():
            muted = np.repeat(np.append(literal, False), np.diff(ends, prepend=-1))
            codes = np.where(muted & (codes == ord(q)), np.uint8(ord("_")), codes)
        records, odd, indented = _cells(codes, ends, dialect)
        if indented and not padded:  # Arrow sees a quote only at the very start of a cell
            gap = re.sub(f"[{s}\n]", "", BLANKS)
            opening = f"(?<![^{s}\n])[{gap}]++(?={q}({q}{q})*+(?!{q})|{q}{q} *+[{s}\n])"
            data, padded = re.sub(opening, "", data.decode()).encode(), True
            continue
        starts, stops = records.numbers, np.append(records.numbers[1:], count + 1)
        long, stray = stops - starts > 1, np.append(comment, False)[starts] | (not spanning)
        goes_on = long[-1] and not last and not stray[-1]
        unclear = []
        if dialect.tabs and long.any():
            tabs = np.diff(np.searchsorted(np.flatnonzero(codes == ord("\t")), ends), prepend=0)
            uneven = (tabs != dialect.tabs) & (np.diff(ends, prepend=-1) > 1)
            even = long & ~np.logical_or.reduceat(np.append(uneven[:-1], False), starts)
            for at in np.flatnonzero(even & ~stray & ~odd):  # each of its lines may be a row
                top, stop = starts[at], min(stops[at], starts[at] + _STRAY_ROWS, count)
                text = data[ends[top - 1] + 1 if top else 0 : ends[stop - 1]].decode()
                rows = dialect.are_rows([line.split("\t") for line in text.split("\n") if line])
                if rows is None and stops[at] <= count:  # it is closed
                    unclear.append(int(top))
                even[at] = stops[at] > count if rows is None else rows
            stray |= even
        goes_on &= not stray[-1] or count - starts[-1] <= _STRAY_ROWS
        odd |= long & stray
        odd[-1] = long[-1] and not goes_on
        # A line that seemed stray only below another may turn out to be in a quoted cell.
        inside = literal & np.repeat(long & ~odd, stops - starts)[:count]
        literal[starts[odd & long]], literal[inside] = True, False
        again = odd & long | np.logical_or.reduceat(np.append(inside, False), starts)
        if not again.any():
            break
    literal[starts[odd]] = True
    end = starts[again][0] if again.any() else starts[-1] if goes_on else count
    return records.where(starts < end), literal, int(end), [at for at in unclear if at < end]


def _cells(codes: HostArray, ends: HostArray, dialect: Dialect) -> tuple[Records, HostArray, bool]:
    """The records, those with a cell that is quoted in part, and whether blanks precede a quote.

    Arrow is given a cell a line, so that rows may be of any width.
    """
    q, is_cut = dialect.quote, (codes == _NEWLINE) | (codes == ord(dialect.separator))
    cuts, by_line = np.flatnonzero(is_cut), codes.copy()
    by_line[cuts] = _NEWLINE
    cells = flat(_read(by_line, dialect, 1, [0])[0]).cast(pa.string())
    text, bounds = codes_of(cells).copy(), np.append(0, np.cumsum(lengths(cells)))
    inner = np.flatnonzero(text == _NEWLINE)
    own = np.arange(len(cells)) + np.searchsorted(inner, bounds[1:])  # the cut that ends each cell
    text[inner] = codes[np.delete(cuts, own)]
    cells = texts_at(text, bounds, cells.buffers()[0])
    stops = np.flatnonzero(codes[cuts[own]] == _NEWLINE) + 1
    starts, places = np.append(0, stops[:-1]), np.append(0, cuts[own] + 1)
    written = trimmed(texts_at(by_line, places))
    opened = starting_with(written, q)
    indented = opened & (codes[places[:-1]] != ord(q))
    odd = indented | (opened & ~matches(written, f"^({q}[^{q}]*{q})+$"))
    numbers = np.searchsorted(ends, places[starts])
    records = Records(trimmed(cells), starts, stops - starts, numbers)
    return records, np.logical_or.reduceat(odd, starts), bool(indented.any())


def _read(data: bytes | HostArray, dialect: Dialect, width: int, columns: list[int]) -> pa.Table:
    names, wanted = list(map(str, range(width))), list(map(str, columns))
    reading = csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names)
    parsing = csv.ParseOptions(delimiter=dialect.separator, quote_char=dialect.quote)
    parsing.newlines_in_values, parsing.ignore_empty_lines = True, False
    converting = csv.ConvertOptions(
        check_utf8=False,
        column_types=dict.fromkeys(wanted, pa.large_string()),
        include_columns=wanted,
        null_values=["NA", "NULL"],
        strings_can_be_null=dialect.bare_na and width == 1,
        quoted_strings_can_be_null=False,
    )
    return csv.read_csv(pa.BufferReader(pa.py_buffer(data)), reading, parsing, converting)
