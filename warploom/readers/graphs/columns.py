"""Tells which columns are the ends of the edges: by their names, else by the ids they share."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from warploom.params.inputs import EdgeInput
from warploom.readers.graphs.sharing import Chosen, Column, sharing_pair
from warploom.readers.ledger import Ledger
from warploom.readers.tables import table as tables
from warploom.readers.tables.headers import Verdict
from warploom.readers.tables.table import ITEM, Row, Table, has_digit, is_number, words_of

# Words for an edge's two ends, the surest first.
_PAIRS = [
    "source src from origin orig quelle von van origen origem origine départ источник 源/"
    "target tgt trg dst dest destination to ziel nach naar destino cible arrivée цель 目标",
    *("citing/cited", "sender/receiver recipient recipients", "caller/callee", "parent/child"),
    *("follower/followee followed following", "seller exporter payer/buyer importer payee"),
    *("ego/alter", "head/tail", "subject/object", "start begin/end finish"),
]
# These name ends too, but may as well be ids, or a part of a longer series: node1 and node2.
_SERIAL = ["0/1", "1/2", "a/b", "u/v", "i/j", "out/in", "left/right", "row/col column"]
_ID_WORDS = {"id", "node", "vertex", "nodeid", "idx"}
_MEASURES = {
    *("weight", "value", "count", "score", "rating", "distance", "length", "cost", "amount"),
    *("date", "time", "timestamp", "year", "lat", "lon", "lng", "latitude", "longitude", "port"),
    *("type", "kind", "relation", "sign", "at", "size", "degree", "gewicht", "poids", "peso"),
    *("salary", "price", "age", "depth", "duration", "frequency", "strength", "capacity"),
}
_THINGS = _ID_WORDS | {
    *("name", "user", "person", "people", "author", "coauthor", "actor", "character", "friend"),
    *("gene", "protein", "page", "paper", "item", "product", "customer", "account", "employee"),
    *("manager", "member", "group", "city", "airport", "station", "country", "company", "word"),
    *("first", "second", "player", "team", "winner", "loser", "package", "dependency", "link"),
    *("neighbor", "neighbour", "module", "importer", "other", "partner", "contact", "entity"),
}
_ROW_NUMBERS = re.compile(r"|unnamed\d+|index(level0)?|row(id|number)?|no|nr|edgeid")
_LINKS = ("referencedworks", "references", "neighbors", "neighbours", "friends", "links", "cites")
FLAGS = "Name them with --source-column and --target-column."
ADJACENCY_HINT = "If each line lists a vertex's neighbours, give --edge-format adjacency-list."


@dataclass(frozen=True)
class EdgeCues:
    options: EdgeInput

    def names_columns(self, row: Row, below: Sequence[Row]) -> bool:
        ends = self.options.source_column, self.options.target_column
        if tables.has_names(row, *ends, self.options.together_column):
            return True
        unfit = all(map(is_number, row)) or any(len(cell) > 60 for cell in row)
        pair = None if unfit else named_pair(row)
        # In a network of words, "from" and "to" are vertices, and come up again.
        return pair is not None and not all(row[at] in _cells(below, row) for at in pair)

    def is_data(self, row: Row, below: Sequence[Row]) -> bool:
        ends = row[:2] * (len(row) > 1)
        return bool(ends) and (
            all(map(tables.is_integer, ends)) or {*ends} <= _cells(below, row) - {""}
        )

    def judge(self, row: Row, below: Sequence[Row]) -> Verdict:
        """A row is data if its cells come up again, and a header if they are of another kind."""
        firsts = tables.column_of(below, 0)
        if not (ids := firsts + tables.column_of(below, 1)):
            named = any((_THINGS | _MEASURES).intersection(words_of(cell)) for cell in row)
            return "header" if named and not any(map(has_digit, row)) else "data"
        index = len(set(firsts)) == len(firsts) and all(map(str.isdecimal, firsts))
        if (
            (len(row) > 2 and not row[0] and (tables.counts_rows(row[1:]) or index))
            or (len(row) > 3 and not is_number(row[0]) and row[1:] == firsts)  # a matrix
            or (row[0] == "0" and tables.counts_rows(row) and not any(map(is_number, ids)))
        ):
            return "header"
        if any(map(is_number, row[:3])) or not _cells(below, row).isdisjoint(filter(None, row[:2])):
            return "data"
        shapes = set(map(tables.shape_of, ids))
        if any(has_digit(cell) and tables.shape_of(cell) in shapes for cell in row[:2]):
            return "data"
        generic = [not _THINGS.isdisjoint(words_of(cell)) for cell in row[:2] + ids[:200]]
        generic = generic[:2] if sum(generic[2:]) < len(generic[2:]) / 10 else []
        lettered = max(map(len, row[:2])) == 1 or named_pair(row, _SERIAL)
        uses = Counter(ids)  # an edge that touches no other is unheard of in some graphs
        dense = sum(all(uses[cell] == 1 for cell in other[:2]) for other in below) < len(below) / 50
        filled = (at for at, cell in enumerate(row[:50]) if cell)
        if (
            any(tables.is_numeric(tables.column_of(below, at)) for at in filled)
            or (all(map(has_digit, ids)) and not any(map(has_digit, row[:2])))
            or generic == [True, True]
            or (lettered and min(map(len, ids)) > 1)
            or (dense and (any(generic) or {*map(_style, ids)}.isdisjoint(map(_style, row[:2]))))
        ):
            return "header"
        return "unclear" if any(generic) else "data"  # whoever asks may look further


def edge_columns(
    table: Table, options: EdgeInput, ledger: Ledger, taken: Sequence[int] = ()
) -> Chosen:
    """The two ends, which are not among the columns `taken`. The ledger hears which they are."""
    source, target, together = (
        tables.named_column(table, name, f"--{role}-column", ledger) if name else None
        for role in ("source", "target", "together")
        for name in [getattr(options, f"{role}_column")]
    )
    if together is not None:
        ledger.columns["together"] = tables.title_of(table, together)
        return Chosen(together, together, "as given")
    if source is not None and target is not None:
        chosen = Chosen(source, target, "as given")
    else:
        chosen = _found(table, ledger, taken)
        if source == chosen.target or target == chosen.source:
            chosen = chosen._replace(source=chosen.target, target=chosen.source)
        if source not in (None, chosen.source) or target not in (None, chosen.target):
            raise tables.unclear(table, ledger, "only one of the two ends is named", FLAGS)
    if chosen.source == chosen.target:
        raise ledger.error("the source and the target are the same column", FLAGS)
    first, second = (tables.title_of(table, at) for at in chosen[:2])
    ledger.columns |= {"source": first, "target": second}
    pins = [tables.pin_of(table, at) for at in chosen[:2]]
    plain = len(table.names) == 2 and (not any(table.names) or named_pair(table.names, _PAIRS[:1]))
    said = f"the ends of the edges are {first!r} and {second!r}, {chosen.why}."
    ledger.note(said, quietly=bool(plain), source_column=pins[0], target_column=pins[1])
    return chosen


def _found(table: Table, ledger: Ledger, taken: Sequence[int]) -> Chosen:
    names, plain = table.names, list(map(tables.plain_name, table.names))
    links = [at for name in _LINKS if name in plain and table.holds_lists(at := plain.index(name))]
    pair = named_pair(names)
    if pair and not all(map(table.holds_lists, pair)) and not _are_misnamed(table, pair):
        return Chosen(*pair, "by their names")
    if "id" in plain and links:
        return Chosen(plain.index("id"), links[0], "by their names")
    rows, own = table.sample(), min(max(len(names) - table.partitions, 2), len(names), 200)
    columns = [Column(at, cells) for at in range(own) if (cells := tables.column_of(rows, at))]
    columns = [column for column in columns if column.at not in taken]
    problem, hint = "it is unclear which two columns are the ends of the edges", FLAGS
    if len(columns if rows else names) < 2:
        problem = "an edge needs two columns of ids, and there are fewer"
        hint = "If there should be more, name the separator with --separator."
    elif lists := [column for column in columns if ITEM in "".join(column.cells)]:
        items = {column.at: set("".join(column.cells).split(ITEM)) for column in lists}
        pairs = [
            (c.at, at) for at in items for c in columns if c not in lists and c.ids & items[at]
        ]
        if len(pairs) == 1 or (len(names) == 2 and list(items) == [1]):
            return Chosen(*(pairs or [(0, 1)])[0], "as one lists the other's ids")
    elif plain[0] == "id" and plain[1] in ("label", "name"):
        problem, hint = "this seems to be a table of vertices", f"If it holds edges: {FLAGS}"
    elif len(rows) == 2 and len(names) > 6 and not any(names):
        problem, hint = "it seems to hold an edge a column", f"Transpose it. {FLAGS}"
    elif chosen := _by_content(names, columns) if rows else Chosen(0, 1, "as they come first"):
        return chosen
    raise tables.unclear(table, ledger, problem, hint + f" {ADJACENCY_HINT}" * (not any(names)))


def _are_misnamed(table: Table, pair: tuple[int, int]) -> bool:
    """From and to may be dates, and source and target may be two kinds of labels."""
    if len(table.names) == 2:
        return False
    ends = [Column(at, table.cells(at)) for at in pair]
    if all(end.ids and not end.numeric and end.holds_measures() for end in ends):
        return True
    times = all(re.fullmatch(r"(19|20)\d\d|1\d{9}|", cell) for end in ends for cell in end.ids)
    if not times and (ends[0].varied or ends[1].varied or ends[0].shares(ends[1])):
        return False
    others = [Column(at, table.cells(at)) for at in range(len(table.names))[:20] if at not in pair]
    return any(a.varied and a.shares(b) > 0.3 for a, b in combinations(others, 2))


def _by_content(names: Row, columns: list[Column]) -> Chosen | None:
    """The ends among the columns that can hold ids: no measures, and no row numbers."""
    own = columns[names[0] == "" :]  # pandas' index has no name
    numbered = len(own) > 2 and tables.counts_rows([names[column.at] for column in own])
    if numbered and (len(own[0].cells) > 3 or own[1].shares(own[2])):  # such names say nothing
        names, columns = [""] * len(names), own
    first, second = columns[:2]
    usable = [column for column in columns if _MEASURES.isdisjoint(words_of(names[column.at]))]
    if not (first.shares(second) or (names == ["", ""] and first.holds_measures())):  # arXiv's ids
        fractions = [c for c in usable[:3] if c.numeric and c.holds_measures()]
        if len(fractions) > 1 and second in fractions and fractions[-2].shares(fractions[-1]) > 0.3:
            return None  # they may be ids such as 1,024
        usable = [column for column in usable if not column.holds_measures()]
    while len(usable) > 2 and any(names) and len(usable[0].ids) == len(usable[0].cells):
        if not _ROW_NUMBERS.fullmatch(tables.plain_name(names[usable[0].at])):
            break
        usable = usable[1:]
    pair = named_pair(names, _SERIAL) or ()
    ends = [c for at in pair for c in usable if c.at == at and not tables.is_prose(c.cells)]
    if len(ends) == 2 and not (ends[0].counts_rows and ends[0] is usable[0] and usable[2:]):
        rivals = [c for c in usable if c not in ends and (c.at < ends[0].at or not c.numeric)]
        if not any(end.is_like(rival) and end.shares(rival) for rival in rivals for end in ends):
            return Chosen(ends[0].at, ends[1].at, "by their names")
    if len(usable) != 2:
        return sharing_pair(usable) if usable[2:] else None
    # An edge list without names starts with its ends, so these are no guess.
    plain = not any(names) and usable == [first, second]
    titled = any(tables.is_prose(column.cells) and column.varied for column in usable)
    return Chosen(usable[0].at, usable[1].at, "as no others can be", titled or not plain)


def named_pair(names: Row, pairs: Sequence[str] = _PAIRS) -> tuple[int, int] | None:
    """Two names that differ in one word, as from_id and to_id do; the plainest such two."""
    words, found = [words_of(name) for name in names[:200]], []
    for rank, pair in enumerate(pairs):
        sources, targets = (_stems(words, marks.split()) for marks in pair.split("/"))
        for stem in sources.keys() & targets.keys():
            if _MEASURES.isdisjoint(stem) and sources[stem] != targets[stem]:
                found.append((rank, len(stem), sources[stem], targets[stem]))
    return min(found)[2:] if found else None


def _stems(names: list[tuple[str, ...]], marks: list[str]) -> dict[tuple[str, ...], int]:
    """For the names that hold one of these words: what else they say, and their columns."""
    stems: dict[tuple[str, ...], int] = {}
    for at, words in enumerate(names):
        if len(words) == 1:  # written as one word: SOURCEID, fromnode
            words = (next((m for m in marks if words[0].removeprefix(m) in _ID_WORDS), words[0]),)
        if len(words) <= 4 and any(word in marks for word in words):
            stems.setdefault(tuple(w for w in words if w not in marks and w not in _ID_WORDS), at)
    return stems


def _style(cell: str) -> tuple[bool, bool, bool]:
    return cell[:1].isupper(), cell.islower(), " " in cell


def _cells(rows: Sequence[Row], but: Row) -> set[str]:
    return {cell for row in rows if row != but for cell in row[:4]}
