"""What every kind of table offers, and how its columns are named and told apart."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa

from warploom.errors import ContentError
from warploom.readers.ledger import Ledger, shown
from warploom.values.arrays import HostArray

SAMPLE_ROWS = 2000
ITEM = "\x1e"  # in a sample, it stands before each item of a list

Row = list[str]
Heir = Callable[[str, object], bool]  # whether a new key and its value replace a key that is gone
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_INTEGER = re.compile(r"-?\d+(\.0+)?|-?\d(\.\d+)?e\+\d\d")
# What people call the tags of RIS, MEDLINE and Web of Science.
_TAGS = {"title": "TI", "abstract": "AB", "author": "AU author", "year": "PY DP", "doi": "DO DI"}
_TAGS |= {"reference": "CR", "keyword": "KW DE OT"}
_WORD = re.compile(r"\d+|[^\W\d_]+")


class Rows(NamedTuple):
    """Some columns of some rows, and each row's place in its file."""

    columns: list[pa.Array]
    places: HostArray


class Table(ABC):
    """Delimited text, a sheet, records, Parquet, Arrow or a data frame."""

    names: list[str]  # "" for a column without one
    partitions = 0  # how many of the last columns come from the names of its folders
    may_escape = False  # \n in its text may be a line break, as a database writes it
    has_keys = False  # each of its records names its own columns
    bare_nulls = False  # it has no way to set a database's NULL off from a name
    joint = ", "  # what stands between cells where a message quotes them
    heirs: Mapping[int, Heir] = {}  # for the columns whose keys must not change midway
    spare: int | None = None  # a column that is read unasked, so a short row may lack it

    @abstractmethod
    def sample(self) -> list[Row]:
        """The first rows as text, each as wide as `names`."""

    @abstractmethod
    def rows(self, columns: Sequence[int]) -> Iterator[Rows]:
        """All rows of these columns."""

    def cells(self, at: int) -> Row:
        """The first cells of one column."""
        return [row[at] for row in self.sample()]

    def holds_lists(self, at: int) -> bool:
        return any(cell[:1] == ITEM for cell in self.cells(at))

    def spells(self, at: int) -> bool:
        """Whether this column gives numbers and dates as text."""
        return True

    def has_field(self, name: str, way: Sequence[str]) -> bool:
        """Whether this column holds structs with such a field."""
        return False

    def later_column(self, name: str) -> int | None:
        """A column that the first rows lack."""
        return None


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


def padded(row: Row, width: int) -> Row:
    return row[:width] + [""] * (width - len(row))


@lru_cache(4096)
def words_of(name: str) -> tuple[str, ...]:
    """The words of a column's name: FromNodeId and from_node_id have the same."""
    name = unicodedata.normalize("NFKC", name[:200])
    return tuple(_WORD.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def plain_name(name: str) -> str:
    return "".join(words_of(name))


def has_names(row: Row, *given: str | None) -> bool:
    """Whether the row holds all the names that the user gave, and there are some."""
    chosen = {plain_name(name) for name in given if name and not name.isdecimal()}
    return bool(chosen) and chosen <= set(map(plain_name, row))


def title_of(table: Table, index: int) -> str:
    return table.names[index] or f"column {index + 1}"


def pin_of(table: Table, index: int) -> str:
    """What names this column in a flag."""
    name = table.names[index]
    return name if name and table.names.count(name) == 1 else str(index + 1)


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
    tags = [tag for tag in _TAGS.get(wanted.lower().removesuffix("s"), "").split() if tag in names]
    if (later := names.index(tags[0]) if tags else table.later_column(wanted)) is not None:
        return later
    nearest = get_close_matches(wanted, names, n=1)
    hint = f"Did you mean {shown(nearest[0])}?" if nearest else ""
    raise unclear(table, ledger, f"there is no column {wanted!r} for {flag}", hint)


def unclear(table: Table, ledger: Ledger, problem: str, hint: str) -> ContentError:
    """The error for a table that can be read in two ways, or in none. It shows the first rows."""
    titles = [title_of(table, at) for at in range(len(table.names))]
    rows = ([c.replace(ITEM, " ").strip() for c in row] for row in [titles, *table.sample()[:3]])
    lines = ("  " + " | ".join(shown(cell[:30])[1:-1] for cell in row[:30]) for row in rows)
    return ledger.error(problem, "\n".join([f"{hint} Its first rows:".lstrip(), *lines]))


def is_prose(cells: Sequence[str]) -> bool:
    cells = [cell for cell in cells if len(cell) > 40 or not re.search(r"\d:\d\d", cell)]  # times
    return sum(map(len, cells)) > 15 * len(cells) and "".join(cells).count(" ") >= 2.5 * len(cells)
