"""Tells which two columns of a table are the ends of its edges, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

from warploom.params.inputs import EdgeInput
from warploom.readers.ledger import Ledger
from warploom.readers.tables.headers import Verdict
from warploom.readers.tables.table import (
    Row,
    Table,
    column_of,
    counts_rows,
    has_digit,
    is_integer,
    is_number,
    is_numeric,
    listing,
    named_column,
    plain_name,
    shape_of,
    title_of,
    words_of,
)

# Words for an edge's two ends, the surest first.
_PAIRS = [
    (
        "source src from origin orig quelle von van origen origem origine départ источник 源",
        "target tgt trg dst dest destination to ziel nach naar destino cible arrivée цель 目标",
    ),
    ("citing", "cited"),
    ("sender", "receiver recipient"),
    ("follower", "followee followed following"),
    ("caller", "callee"),
    ("seller exporter payer", "buyer importer payee"),
    ("parent", "child"),
    ("ego", "alter"),
    ("head", "tail"),
    ("subject", "object"),
    ("start begin", "end finish"),
]
# These name ends too, but may as well be ids: node1 and node2, u and v.
_SERIAL = [
    ("0", "1"),  # first, or a weight would be an end in column_0,column_1,column_2
    ("1", "2"),
    ("a", "b"),
    ("u", "v"),
    ("i", "j"),
    ("out", "in"),
    ("left", "right"),
    ("row", "col column"),
]
_ID_WORDS = {"id", "node", "vertex", "nodeid", "idx"}
_MEASURES = {
    *("weight", "value", "count", "score", "rating", "distance", "length", "cost", "amount"),
    *("date", "time", "timestamp", "year", "lat", "lon", "lng", "latitude", "longitude", "port"),
    *("type", "kind", "relation", "sign", "at", "size", "degree", "gewicht", "poids", "peso"),
    *("salary", "price", "age", "depth", "duration", "frequency", "strength", "capacity"),
}
_ROW_NUMBERS = re.compile(r"|unnamed\d+|index(level0)?|row(id|number)?|no|nr|edgeid")
_THINGS = _ID_WORDS | {
    *("name", "user", "person", "people", "author", "coauthor", "actor", "character", "friend"),
    *("gene", "protein", "page", "paper", "item", "product", "customer", "account", "employee"),
    *("manager", "member", "group", "city", "airport", "station", "country", "company", "word"),
    *("first", "second", "player", "team", "winner", "loser", "package", "dependency", "link"),
    *("neighbor", "neighbour", "module", "importer", "other", "partner", "contact", "entity"),
}
_FEW_ROWS = 5  # too few to show that a column numbers them
_FLAGS = "Name them with --source-column and --target-column."
ADJACENCY_HINT = "If each line lists a vertex's neighbours, give --edge-format adjacency-list."


@dataclass(frozen=True)
class EdgeCues:
    options: EdgeInput

    def names_columns(self, row: Row, below: Sequence[Row]) -> bool:
        if any(len(cell) > 60 for cell in row) or all(map(is_number, row)):
            return False
        chosen = {
            plain_name(name)
            for name in (self.options.source_column, self.options.target_column)
            if name and not name.isdecimal()
        }
        if chosen and chosen <= set(map(plain_name, row)):
            return True
        pair = _named_pair(row, _PAIRS)
        # In a network of words, "from" and "to" are vertices, and come up again.
        return pair is not None and not all(row[at] in _cells(below, row) for at in pair)

    def is_data(self, row: Row, below: Sequence[Row]) -> bool:
        return len(row) > 1 and (
            all(map(is_integer, row[:2])) or set(row[:2]) <= _cells(below, row) - {""}
        )

    def judge(self, row: Row, below: Sequence[Row]) -> Verdict:
        ids = column_of(below, 0) + column_of(below, 1)
        if not ids:
            named = any((_THINGS | _MEASURES).intersection(words_of(cell)) for cell in row)
            return "header" if named and not any(map(has_digit, row)) else "data"
        if len(row) > 2 and not row[0] and (counts_rows(row[1:]) or _is_index(column_of(below, 0))):
            return "header"
        if len(row) > 3 and not is_number(row[0]) and row[1:] == column_of(below, 0):  # a matrix
            return "header"
        if row[0] == "0" and counts_rows(row) and not any(map(is_number, ids)):
            return "header"
        if any(map(is_number, row[:3])) or not _cells(below, row).isdisjoint(filter(None, row[:2])):
            return "data"
        shapes = set(map(shape_of, ids))
        if any(has_digit(cell) and shape_of(cell) in shapes for cell in row[:2]):
            return "data"
        if any(cell and is_numeric(column_of(below, at)) for at, cell in enumerate(row[:50])):
            return "header"
        if all(map(has_digit, ids)) and not any(map(has_digit, row[:2])):
            return "header"
        return _judged_by_words(row, below, ids)


def _judged_by_words(row: Row, below: Sequence[Row], ids: list[str]) -> Verdict:
    """A row of words that are in no other row, above ids that are words too."""
    generic = list(map(_is_generic, row[:2])) if sum(map(_is_generic, ids)) < len(ids) / 10 else []
    if generic == [True, True] or (max(map(len, row[:2])) == 1 and min(map(len, ids)) > 1):
        return "header"
    if _named_pair(row, _SERIAL) and min(map(len, ids)) > 1:
        return "header"
    # An edge that touches no other is common in some graphs, and unheard of in others.
    uses = Counter(ids)
    alone = sum(all(uses[cell] == 1 for cell in other[:2]) for other in below)
    styles = set(map(_style, ids))
    if alone < len(below) / 50:
        if any(generic) or styles.isdisjoint(map(_style, row[:2])):
            return "header"
        return "unclear" if len(below) >= 8 else "data"
    return "unclear" if any(generic) else "data"


def _is_generic(name: str) -> bool:
    return not _THINGS.isdisjoint(words_of(name))


def _style(cell: str) -> tuple[bool, bool, bool]:
    return cell[:1].isupper(), cell.islower(), " " in cell


def _is_index(cells: Sequence[str]) -> bool:
    """Whether a column could number the rows, perhaps after they were filtered or shuffled."""
    return len(set(cells)) == len(cells) > 0 and all(map(str.isdecimal, cells))


def edge_columns(table: Table, options: EdgeInput, ledger: Ledger) -> tuple[int, int]:
    """The columns of the two ends. The ledger hears which they are."""
    source, target = (
        named_column(table, name, flag, ledger) if name else None
        for name, flag in (
            (options.source_column, "--source-column"),
            (options.target_column, "--target-column"),
        )
    )
    if source is None or target is None:
        pair = _found_pair(table, ledger)
        known = target if source is None else source
        if known is not None and known not in pair:
            raise ledger.error("only one of the two columns of ids is named", _FLAGS)
        source, target = pair[::-1] if source == pair[1] or target == pair[0] else pair
    if source == target:
        raise ledger.error("the source and the target are the same column", _FLAGS)
    ledger.columns |= {"source": title_of(table, source), "target": title_of(table, target)}
    if len(table.names) > 2 or (any(table.names) and not _named_pair(table.names, _PAIRS[:1])):
        ledger.note("the ends of the edges are {source!r} and {target!r}.".format(**ledger.columns))
    return source, target


def _found_pair(table: Table, ledger: Ledger) -> tuple[int, int]:
    names = table.names
    if len(names) < 2:
        hint = listing(table)
        if ledger.format == "table":
            hint += " If there should be more, name the separator with --separator."
        raise ledger.error("an edge needs two columns of ids, and there are fewer", hint)
    if (pair := _named_pair(names, _PAIRS + _SERIAL)) and not _numbered_both_ways(table):
        return pair
    if plain_name(names[0]) == "id" and plain_name(names[1]) in ("label", "name"):
        hint = f"Give the table of edges. If this is it, choose two columns. {_FLAGS}"
        raise ledger.error("this seems to be a table of vertices", hint)
    if len(names) == 2:
        return 0, 1
    rows = table.sample()
    if not rows:
        return 0, 1
    if len(rows) == 2 and len(names) > 6 and not any(names):
        raise ledger.error("it seems to hold an edge a column", f"Transpose it. {_FLAGS}")
    cells = {at: column_of(rows, at) for at in range(min(len(names), 50))}
    usable = [at for at in cells if cells[at] and not _MEASURES.intersection(words_of(names[at]))]
    whole = [at for at in usable if not _holds_measures(cells[at])]
    dotted = {0, 1}.isdisjoint(whole) and not set(cells[0]).isdisjoint(cells[1])  # as arXiv's are
    usable = whole if len(whole) > 1 and not dotted else usable
    while len(usable) > 2 and any(names) and len(set(cells[usable[0]])) == len(rows):
        first, second, third = usable[:3]
        # "id" numbers the rows in id,user,friend, and is an end in id,manager,salary.
        paired = all(_is_generic(names[at]) for at in (second, third))
        shared = _overlap(cells[second], cells[third])
        paired |= shared > 0 and shared >= _overlap(cells[second], cells[first])
        name = plain_name(names[first])
        if not (_ROW_NUMBERS.fullmatch(name) or (name == "id" and paired)):
            break
        usable = usable[1:]
    if len(usable) == 2:
        return usable[0], usable[1]
    if len(usable) > 2 and (pair := _by_content({at: cells[at] for at in usable})):
        if pair[0] == 0 and not any(names) and _may_number_few_rows(cells[0], cells[usable[2]]):
            ledger.warn(
                "column 1 was taken as an end of the edges. If it numbers the rows, "
                "give --source-column 2 --target-column 3."
            )
        return pair
    raise ledger.error(
        "it is unclear which two columns are the ends of the edges",
        f"{listing(table)} {_FLAGS}" + f" {ADJACENCY_HINT}" * (not any(names)),
    )


def _numbered_both_ways(table: Table) -> bool:
    """Whether the names only number the columns, and the first column may number the rows."""
    numbers = [re.sub(r"^\D*", "", name) for name in table.names[:3]]
    if len(numbers) < 3 or not counts_rows(numbers):
        return False
    first = column_of(table.sample(), 0)
    return len(first) >= _FEW_ROWS and counts_rows(first)


def _by_content(cells: dict[int, list[str]]) -> tuple[int, int] | None:
    """The first two columns, unless two others share their ids as the ends of edges do."""
    first, second, third = list(cells)[:3]
    values = {at: set(column) for at, column in cells.items()}
    numeric = {at: is_numeric(column) for at, column in cells.items()}

    def overlap(a: int, b: int) -> float:
        return _overlap(values[a], values[b])

    if len(values[second]) == 1 and not any(map(str.isalnum, cells[second][0])):  # a -> b
        return first, third
    # In a few rows, the first ends may count up by chance. Then they are second ends too.
    apart = overlap(first, second) == overlap(first, third) == 0 and overlap(second, third) >= 0.5
    numbered = counts_rows(cells[first]) and cells[second] != cells[third]
    if numbered and apart and 1 < len(cells[first]) < _FEW_ROWS:
        return second, third
    numbered &= len(cells[first]) >= _FEW_ROWS
    if numbered and numeric[second] == numeric[third] and len(values[third]) > 2:
        if not numeric[second]:
            return second, third
        alike = [at for at in list(cells)[2:] if _same_range(values[second], values[at])]
        if len(alike) > 1:  # a vertex and its k nearest neighbours?
            return None
        if overlap(second, third) > max(0.5, overlap(first, second)):
            return second, third
        # A tree or a ring may list each vertex once, in order, with a small weight.
        light = len(values[third]) < len(cells[third]) / 2 and overlap(second, third) < 0.3
        if light or overlap(first, second) > 0.6:
            return first, second
        return (second, third) if alike == [third] and len(cells[first]) > 20 else None
    if overlap(first, second) > 0 or (numeric[first] and numeric[second]):
        linked = overlap(first, second) > 0 or overlap(second, third) < 0.6
        return (first, second) if linked or len(values[third]) <= 10 else None
    sharing = [
        (a, b)
        for a, b in combinations(cells, 2)
        if overlap(a, b) > 0.05 and (not numeric[a] or min(len(values[a]), len(values[b])) > 5)
    ]
    if sharing:
        return sharing[0] if len(sharing) == 1 else None
    # A relation between its ends, as in "a knows b", has few values and stands in the middle.
    if not numeric[second] and numeric[first] == numeric[third]:
        few = len(values[second]) < min(len(values[first]), len(values[third])) / 4
        if few:
            return (first, third) if len(values[second]) == 1 else None
    return first, second


def _may_number_few_rows(first: list[str], third: list[str]) -> bool:
    """Whether 1,2,3 over 2,3,1 may be numbered rows. A third column of one value is a weight."""
    return len(first) < _FEW_ROWS and counts_rows(first) and len(set(third)) > 1


def _overlap(some: Collection[str], others: Collection[str]) -> float:
    return len({*some} & {*others}) / len({*some, *others})


def _same_range(some: Collection[str], others: Collection[str]) -> bool:
    """Whether two columns of whole numbers reach about as high, as two ends of edges do."""
    tops = [
        max((int(cell) for cell in cells if cell.isdecimal() and len(cell) < 30), default=0)
        for cells in (some, others)
    ]
    return min(tops) > 0.9 * max(tops)


def _holds_measures(cells: list[str]) -> bool:
    """Whether a column holds fractions or dates."""
    if is_numeric(cells):
        return any(is_number(cell) and not is_integer(cell) for cell in cells)
    return all(re.match(r"\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4}", cell) for cell in cells)


def _named_pair(names: Row, pairs: Sequence[tuple[str, str]]) -> tuple[int, int] | None:
    """Two names that differ in one word, as from_id and to_id do; the plainest such two."""
    words = [words_of(name) for name in names[:200]]
    found = []
    for rank, (firsts, seconds) in enumerate(pairs):
        sources, targets = _stems(words, firsts.split()), _stems(words, seconds.split())
        for stem in sources.keys() & targets.keys():
            if _MEASURES.isdisjoint(stem) and sources[stem] != targets[stem]:
                found.append((rank, len(stem), sources[stem], targets[stem]))
    return min(found)[2:] if found else None


def _stems(names: list[tuple[str, ...]], marks: list[str]) -> dict[tuple[str, ...], int]:
    """For the names that hold one of these words: what else they say, and their columns."""
    stems: dict[tuple[str, ...], int] = {}
    for at, words in enumerate(names):
        if len(words) == 1:  # written as one word: SOURCEID, fromnode
            split = (m for m in marks if words[0].removeprefix(m) in _ID_WORDS)
            words = (next(split, words[0]),)
        if len(words) <= 4 and any(word in marks for word in words):
            stems.setdefault(tuple(w for w in words if w not in marks and w not in _ID_WORDS), at)
    return stems


def _cells(rows: Sequence[Row], but: Row) -> set[str]:
    return {cell for row in rows if row != but for cell in row[:4]}
