"""Tells which columns are the ends of the edges: by their names, else by the ids they share."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from warploom.params.inputs import EdgeInput
from warploom.readers.ledger import Ledger
from warploom.readers.tables import table as tables
from warploom.readers.tables.headers import Verdict
from warploom.readers.tables.table import (
    ITEM,
    Row,
    Table,
    column_of,
    counts_rows,
    has_digit,
    is_integer,
    is_number,
    is_numeric,
    plain_name,
    words_of,
)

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


class Chosen(NamedTuple):
    source: int
    target: int
    why: str
    must_share: bool = False  # a guess, which stands only if an id is in both columns
    reach: int = 0  # the next column's highest number, which may prove to be that of the ids


@dataclass(frozen=True)
class EdgeCues:
    options: EdgeInput

    def names_columns(self, row: Row, below: Sequence[Row]) -> bool:
        given = (
            self.options.source_column,
            self.options.target_column,
            self.options.together_column,
        )
        chosen = {plain_name(name) for name in given if name and not name.isdecimal()}
        if chosen and chosen <= set(map(plain_name, row)):
            return True
        pair = None if any(len(cell) > 60 for cell in row) else named_pair(row)
        # In a network of words, "from" and "to" are vertices, and come up again.
        return pair is not None and not all(row[at] in _cells(below, row) for at in pair)

    def is_data(self, row: Row, below: Sequence[Row]) -> bool:
        ends = row[:2] * (len(row) > 1)
        return bool(ends) and (all(map(is_integer, ends)) or {*ends} <= _cells(below, row) - {""})

    def judge(self, row: Row, below: Sequence[Row]) -> Verdict:
        """A row is data if its cells come up again, and a header if they are of another kind."""
        firsts = column_of(below, 0)
        if not (ids := firsts + column_of(below, 1)):
            named = any((_THINGS | _MEASURES).intersection(words_of(cell)) for cell in row)
            return "header" if named and not any(map(has_digit, row)) else "data"
        index = len(set(firsts)) == len(firsts) and all(map(str.isdecimal, firsts))
        if (
            (len(row) > 2 and not row[0] and (counts_rows(row[1:]) or index))
            or (len(row) > 3 and not is_number(row[0]) and row[1:] == firsts)  # a matrix
            or (row[0] == "0" and counts_rows(row) and not any(map(is_number, ids)))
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
        if (
            any(cell and is_numeric(column_of(below, at)) for at, cell in enumerate(row[:50]))
            or (all(map(has_digit, ids)) and not any(map(has_digit, row[:2])))
            or generic == [True, True]
            or (lettered and min(map(len, ids)) > 1)
            or (dense and (any(generic) or {*map(_style, ids)}.isdisjoint(map(_style, row[:2]))))
        ):
            return "header"
        return "unclear" if any(generic) else "data"  # whoever asks may look further


def edge_columns(table: Table, options: EdgeInput, ledger: Ledger) -> Chosen:
    """The columns of the two ends. The ledger hears which they are."""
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
        chosen = _found(table, ledger)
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


def _found(table: Table, ledger: Ledger) -> Chosen:
    names, rows = table.names, table.sample()
    cells = {at: column_of(rows, at) for at in range(min(len(names), 200))}
    lists = [at for at in cells if any(cell[0] == ITEM for cell in cells[at])]
    values = {at: {i for c in cells[at] for i in c.split(ITEM) if i} for at in cells}
    if (pair := named_pair(names)) and not {*pair} <= {*lists}:
        return Chosen(*pair, "by their names")
    plain = list(map(plain_name, names))
    if "id" in plain and (links := [at for n in _LINKS for at in lists if plain[at] == n]):
        return Chosen(plain.index("id"), links[0], "by their names")
    problem, hint = "it is unclear which two columns are the ends of the edges", FLAGS
    if len(names) < 2 or (rows and len(names) == 2 and not cells[1]):
        problem = "an edge needs two columns of ids, and there are fewer"
        hint = "If there should be more, name the separator with --separator."
    elif plain[0] == "id" and plain[1] in ("label", "name") and not lists:
        problem, hint = "this seems to be a table of vertices", f"If it holds edges: {FLAGS}"
    elif len(rows) == 2 and len(names) > 6 and not any(names):
        problem, hint = "it seems to hold an edge a column", f"Transpose it. {FLAGS}"
    elif lists:  # an id, and a list of such ids
        pairs = [(a, b) for b in lists for a in cells if a not in lists and values[a] & values[b]]
        if len(pairs) == 1 or len(names) == 2 == len(lists) + 1:
            return Chosen(*(pairs or [(1 - lists[0], lists[0])])[0], "as one lists the other's ids")
    elif not rows:
        return Chosen(0, 1, "as they come first")
    elif chosen := _by_content(table, cells, values):
        return chosen
    raise tables.unclear(table, ledger, problem, hint + f" {ADJACENCY_HINT}" * (not any(names)))


def _by_content(table: Table, cells: dict[int, Row], ids: dict[int, set[str]]) -> Chosen | None:
    """The first two columns that can hold ids, unless others share theirs as two ends do."""
    names, own = table.names, max(len(table.names) - table.partitions, 2)
    ids = {at: {cell.removesuffix(".0") for cell in found} for at, found in ids.items()}
    numeric = {at: is_numeric(column) for at, column in cells.items()}

    def shared(a: int, b: int) -> float:
        return len(ids[a] & ids[b]) / len(ids[a] | ids[b])

    def top(at: int) -> int:
        return max(
            (int(cell) for cell in ids[at] if cell.isdecimal() and len(cell) < 30), default=0
        )

    def alike(a: int, b: int) -> bool:
        """Whether column b is drawn from the same ids as a. Sparse ones only reach as high."""
        if not (numeric[a] and numeric[b]):
            return shared(a, b) > 0.3
        varied = len(ids[b]) > min(5, len(cells[b]) / 2) and cells[a] != cells[b]
        return varied and (shared(a, b) > 0.5 or 0.9 * top(a) < top(b) < top(a) / 0.9)

    usable = [
        at for at in ids if ids[at] and at < own and _MEASURES.isdisjoint(words_of(names[at]))
    ]
    if not (own == 2 and not any(names) and numeric[0]) and not (
        usable[:2] == [0, 1] and shared(0, 1)
    ):
        usable = [at for at in usable if not _holds_measures(cells[at])]  # arXiv's ids have dots
    count = len(usable)
    while len(usable) > 2 and any(names) and len(ids[usable[0]]) == len(cells[usable[0]]):
        if not _ROW_NUMBERS.fullmatch(plain_name(names[usable[0]])):
            break
        usable = usable[1:]
    if len(usable) < 2:
        return None
    a, b, *others = usable
    pair = named_pair(names, _SERIAL)
    if (
        pair
        and {*pair} <= {*usable}
        and not any(tables.is_prose(cells[at]) for at in pair)
        and not (counts_rows(cells[pair[0]]) and others and pair[0] == a)
    ):
        rivals = [at for at in usable if at not in pair and (at < pair[0] or not numeric[at])]
        if not any(
            cells[end] and alike(end, at) and shared(end, at) for at in rivals for end in pair
        ):
            return Chosen(*pair, "by their names")
    if not others:
        forced = (
            not any(names)
            and (a, b) == (0, 1)
            and not any(tables.is_prose(cells[at]) and len(ids[at]) > 1 for at in (a, b))
        )
        return Chosen(a, b, "as no others can be", not forced and count > 1)
    c, why = others[0], "as they share ids"
    if len(ids[b]) == 1 and not any(map(str.isalnum, cells[b][0])):  # a -> b
        return Chosen(a, c, "by the sign between them")
    if numeric[a] and numeric[b] and numeric[c]:
        counter = len(cells[a]) > 1 and counts_rows(cells[a])
        if alike(b, c) and any(alike(b, at) for at in others[1:]) and (counter or alike(b, a)):
            return None  # a vertex and its nearest neighbours
        apart = shared(a, b) < 0.02 and not alike(b, a)
        if alike(b, c) and (shared(b, c) > 1.5 * shared(a, b) or apart):
            # The first may be a time or a row's own id, or the sorted sources of a longer file.
            begun = len(ids[a]) < len(cells[a]) > tables.SAMPLE_ROWS / 2 and top(a) < top(b)
            foreign = not begun and len(ids[a] & (ids[b] | ids[c])) < len(ids[a]) / 2
            return Chosen(b, c, why, not counter) if counter or foreign else None
        if counter and len(ids[c]) > min(len(cells[c]) / 2, 10) and cells[b] != cells[c]:
            if len(cells[a]) < 5 and not shared(a, b) and shared(b, c):
                return Chosen(b, c, why, True)
            if shared(a, b) <= 0.6 or alike(b, c) or len(cells[a]) < 5:
                return None
    if not shared(a, b):
        # Two labels of the ends share values too, and so does a column with its copy.
        varied = [at for at in usable[:50] if len(ids[at]) > min(10, len(cells[at]) / 5)]
        pairs = {(u, v): len(ids[u] & ids[v]) for u, v in combinations(varied, 2)}
        pairs = {
            (u, v): n
            for (u, v), n in pairs.items()
            if n > 2 * len({x for x, y in zip(cells[u], cells[v], strict=False) if x == y}) - 2
            and n
        }
        if not pairs or (numeric[a] and numeric[b]):  # numbers meet by chance
            if any(
                n > 5 and u not in (a, b) and numeric[u] and alike(u, v)
                for (u, v), n in pairs.items()
            ):
                return None
            why = "as they come first, provided that they share an id further on"
        else:
            (a, b), *rest = sorted(pairs, key=lambda pair: -pairs[pair])
            if b not in usable[:4] or any(pairs[pair] > pairs[a, b] / 2 for pair in rest):
                return None
    if not numeric[b] and any(alike(b, at) or alike(a, at) for at in usable if at not in (a, b)):
        return None
    rival = numeric[a] and numeric[b] and numeric[c] and len(ids[c]) > 100 and b < c
    return Chosen(
        a, b, why, True, top(c) if rival and len(cells[c]) > tables.SAMPLE_ROWS / 2 else 0
    )


def _holds_measures(cells: list[str]) -> bool:
    """Whether a column holds fractions or dates."""
    if is_numeric(cells):
        return any(is_number(cell) and not is_integer(cell) for cell in cells)
    return all(re.match(r"\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4}|\d\d?:\d\d(:\d\d)?$", c) for c in cells)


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
