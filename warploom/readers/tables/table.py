"""What every kind of table offers, and how its columns are named and told apart."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import NamedTuple, Protocol

import pyarrow as pa

from warploom.readers.ledger import Ledger, shown
from warploom.values.arrays import HostArray

SAMPLE_ROWS = 2000
TOTALS_LABEL = r"^((Grand [Tt]|Subt|T)otals?|(GRAND )?TOTALS?|Summe|Gesamt):?$"

Row = list[str]
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_INTEGER = re.compile(r"-?\d+(\.0+)?|-?\d(\.\d+)?e\+\d\d")
_WORD = re.compile(r"\d+|[^\W\d_]+")


class Rows(NamedTuple):
    """Some columns of some rows, and each row's place in its file."""

    columns: list[pa.Array]
    places: HostArray


class Table(Protocol):
    """Delimited text, a sheet, JSON records, Parquet, Arrow or a data frame."""

    names: list[str]  # "" for a column without one

    def sample(self) -> list[Row]:
        """The first rows as text, each as wide as `names`."""

    def rows(self, columns: Sequence[int]) -> Iterator[Rows]:
        """All rows of these columns."""


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def is_integer(cell: str) -> bool:
    return bool(_INTEGER.fullmatch(cell))


def has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def shape_of(cell: str) -> str:
    """What ids of one series, such as doc7 and doc12, have in common."""
    return re.sub(r"\d+", "9", cell)


def column_of(rows: Sequence[Row], index: int) -> list[str]:
    """A column's filled cells."""
    return [row[index] for row in rows if len(row) > index and row[index]]


def is_numeric(cells: Sequence[str]) -> bool:
    """Whether a column holds numbers, but for a stray cell or a second row of headings."""
    return bool(cells) and sum(map(is_number, cells)) >= 0.75 * len(cells)


def counts_rows(cells: Sequence[str]) -> bool:
    """Whether a column runs 0, 1, 2... or 1, 2, 3..."""
    return any(all(c == str(n) for n, c in enumerate(cells, start)) for start in (0, 1))


def is_totals(row: Row, wanted: Sequence[int]) -> bool:
    """Whether a row sums up others: a label, then numbers, with a gap where data should be."""
    return (
        bool(re.match(TOTALS_LABEL, row[0]))
        and all(re.fullmatch(r"[-+$€£%\d\s.,']*", cell) for cell in row[1:])
        and not all(row[at] for at in wanted)
    )


def skip_totals(ledger: Ledger, label: str) -> None:
    ledger.skip("totals")
    ledger.warn(f"a row that starts with {shown(label)} was left out as totals.")


def padded(row: Row, width: int) -> Row:
    return row[:width] + [""] * (width - len(row))


def words_of(name: str) -> tuple[str, ...]:
    """The words of a column's name: FromNodeId and from_node_id have the same."""
    name = unicodedata.normalize("NFKC", name[:200])
    return tuple(_WORD.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def plain_name(name: str) -> str:
    return "".join(words_of(name))


def title_of(table: Table, index: int) -> str:
    return table.names[index] or f"column {index + 1}"


def named_column(table: Table, wanted: str, flag: str, ledger: Ledger) -> int:
    """The column that the user chose: by its name in any letter case, or by its number."""
    names = table.names
    for spelling in (str, plain_name):
        found = [at for at, name in enumerate(names) if name and spelling(name) == spelling(wanted)]
        if len(found) == 1:
            return found[0]
        if found:
            hint = f"Give {flag} the number of one: {', '.join(str(at + 1) for at in found)}."
            raise ledger.error(f"several columns are called {wanted!r}", hint)
    if wanted.isdecimal() and len(wanted) < 9 and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    nearest = get_close_matches(wanted, names, n=1)
    raise ledger.error(
        f"there is no column {wanted!r} for {flag}",
        f"Did you mean {shown(nearest[0])}?" if nearest else listing(table),
    )


def listing(table: Table) -> str:
    if not table.names:
        return "It has no columns."
    if table.names == [""]:
        return "It has one column, which has no name."
    if not any(table.names):
        return f"Its columns have no names, and are numbered 1 to {len(table.names)}."
    return f"Its columns are {', '.join(shown(name) for name in table.names[:30])}."
