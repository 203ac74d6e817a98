"""Splits blocks of delimited text into records: with Arrow where they are regular, else exactly."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.readers import limits
from warploom.readers.ledger import Ledger
from warploom.readers.streams.decoding import Block
from warploom.readers.streams.lines import Lines, Records, lengths, matches, trimmed
from warploom.readers.streams.reading import ahead
from warploom.readers.tables.dialects import (
    COMMENT,
    FAILED_FORMULA,
    SPACED_COMMENT,
    Dialect,
    Unclosed,
)
from warploom.readers.tables.table import Rows

_MASK = "\x01"
_QUOTES_HINT = 'Inside a quoted cell, write a quote as "". Check that the file is not cut off.'


class _Split(NamedTuple):
    records: Records
    blank: int
    comment: int


def split_blocks(
    blocks: Iterable[Block],
    dialect: Dialect,
    ledger: Ledger,
    shortcut: Callable[[Block], Rows | None] | None = None,
) -> Iterator[tuple[Records | Rows, Block]]:
    """The records of each block, or the rows that `shortcut` made of it."""
    waiting: list[Block] = []  # they end inside a quoted cell
    tried = 0

    def split_quickly(block: Block) -> Rows | _Split | None:
        return (shortcut and shortcut(block)) or _split_regular(block, dialect)

    for block, quick in ahead(split_quickly, blocks):
        if waiting or quick is None:
            waiting.append(block)
            # Trying again only when there is twice as much keeps a long cell from costing n².
            if sum(len(b.data) for b in waiting) >= min(2 * tried, limits.LINE_BYTES + 1):
                records, waiting = _split_exactly(waiting, dialect, ledger, final=False)
                tried = sum(len(b.data) for b in waiting)
                yield records, block
        elif isinstance(quick, _Split):
            ledger.skip("blank", quick.blank)
            ledger.skip("comment", quick.comment)
            yield quick.records, block
        else:
            yield quick, block
    if waiting:
        yield _split_exactly(waiting, dialect, ledger, final=True)[0], waiting[-1]


def _split_regular(block: Block, dialect: Dialect) -> _Split | None:
    """The block's records, if its quotes are tidy and hide no line end."""
    data, quote = block.data, dialect.quote
    spaced = dialect.separator == " "
    if (spaced and b"(" in data) or ((spaced or dialect.backslashes) and b"\\" in data):
        return None
    masked = _masked(data, dialect) if quote.encode() in data else None
    lines = Lines.of(block._replace(data=masked or data), dialect.trim)
    lines = lines.where(lengths(lines.text) > 0)
    filled = len(lines)
    usual = dialect.comment in (COMMENT, SPACED_COMMENT)
    if dialect.comment and (not usual or lines.starting_with("#%/`-=+|:( ").any()):
        failed = matches(lines.text, FAILED_FORMULA)
        lines = lines.where(~matches(lines.text, dialect.comment) | failed)
    if dialect.tail and any(mark in data for mark in b"#{([;"):
        lines = lines.replaced(dialect.tail, "")
    records = lines.split(dialect.separator)
    if dialect.overflow and (records.widths > dialect.overflow).any():
        return None
    cells = records.cells
    if not spaced or not data.isascii() or b"\0" in data:
        cells = trimmed(cells)
    if quote.encode() in data:
        quoted = pc.starts_with(cells, quote)
        inside = cells.filter(quoted)
        if not matches(inside, dialect.quoted_cell).all():
            return None
        if masked:
            if pc.any(pc.match_substring(cells.filter(pc.invert(quoted)), quote)).as_py():
                return None  # a quote inside a cell was taken to open one
            inside = pc.replace_substring(inside, _MASK, dialect.separator)
        inside = pc.binary_slice(inside.cast(pa.binary()), 1, -1).view(pa.string())
        inside = trimmed(pc.replace_substring(inside, quote * 2, quote))
        cells = pc.replace_with_mask(cells, quoted, inside)
    return _Split(replace(records, cells=cells), block.lines - filled, filled - len(lines))


def _masked(data: bytes, dialect: Dialect) -> bytes | None:
    """The lines with a mask over each separator in quotes; None if there is none, or no way."""
    separator = dialect.separator
    if not separator.isascii() or _MASK.encode() in data:
        return None
    codes = np.frombuffer(data, np.uint8)
    quoted = np.logical_xor.accumulate(codes == ord(dialect.quote))
    hidden = quoted & (codes == ord(separator))
    if not hidden.any() or (quoted & (codes == ord("\n"))).any():
        return None
    return np.where(hidden, np.uint8(ord(_MASK)), codes).tobytes()


def _split_exactly(
    blocks: list[Block], dialect: Dialect, ledger: Ledger, *, final: bool
) -> tuple[Records, list[Block]]:
    """The records that end in these blocks, and what is left of a record that does not."""
    text = b"".join(block.data for block in blocks).decode()
    number = blocks[0].first
    rows, numbers, rest = [], [], []
    try:
        for record in dialect.records(text, final=final):
            if record.cells is None:
                ledger.bad(number, "expected quotes in pairs", record.line, _QUOTES_HINT)
            elif record.cells:
                rows.append(record.cells)
                numbers.append(number)
            else:
                ledger.skip("comment" if record.comment else "blank")
            number += record.lines
    except Unclosed as unclosed:
        data = text[unclosed.position :].encode()
        if final or len(data) > limits.LINE_BYTES:
            size = limits.in_words(limits.LINE_BYTES)
            problem = f"a quote is not closed, or its cell is past the limit of {size}"
            raise ledger.error(problem, _QUOTES_HINT, number) from None
        rest = [Block(data, number, data.count(b"\n"), blocks[-1].ended)]
    return Records.of(rows, numbers, dialect.separator), rest
