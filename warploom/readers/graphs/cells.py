"""Turns a table's rows into edges: two ids, an id and a list, or each pair in one cell."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.errors import ContentError
from warploom.params.inputs import EdgeInput
from warploom.readers import limits
from warploom.readers.graphs.columns import ADJACENCY_HINT, FLAGS, edge_columns
from warploom.readers.graphs.ends import Ends, as_ids, checked_ends
from warploom.readers.graphs.joining import compacted
from warploom.readers.graphs.sharing import Rivalry
from warploom.readers.ledger import Ledger, shown
from warploom.readers.parallel import ahead
from warploom.readers.streams.lines import holds, lengths, matches, trimmed
from warploom.readers.tables.cells import (
    MISSING,
    OR_NULL,
    as_text,
    decoded,
    is_list,
    missing_among,
    unlisted,
    without_missing,
)
from warploom.readers.tables.marks import Marks
from warploom.readers.tables.table import (
    ITEM,
    SAMPLE_ROWS,
    Rows,
    Table,
    has_digit,
    shape_of,
    unclear,
)
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, to_numpy
from warploom.values.ids import match_ids

_BATCH = 1 << 20
# A list as Python and JSON, Postgres or R print it.
_PRINTED = r"""(?s)^(?:\[(.*)\]|\{([^{}]*)\}|c?\((['"].*|[\d, ]*)\)|character\(0\))$"""
_NULL_HINT = " NULL counts as missing; if it is a name, give --edge-format table."
_SURE = r"[;|]|^\[|@.*,.*@"  # marks of a list that few names have
_ITEMS = re.compile(r"""[^\s,;|\[\]{}'"](?:[^,;|\[\]{}"]*[^\s,;|\[\]{}'"])?""")


class TableEdges:
    """Give `ends` the batches of `columns`, and then call `finish`."""

    def __init__(self, table: Table, options: EdgeInput, ledger: Ledger) -> None:
        self._table, self._options, self._ledger = table, options, ledger
        self._marks = Marks(table, options, ledger)
        self._chosen = chosen = edge_columns(table, options, ledger, self._marks.columns)
        self._rivalry = None if chosen.rival is None else Rivalry()
        wanted = dict.fromkeys([*chosen[:2], chosen.rival, *self._marks.columns])
        self.columns = [at for at in wanted if at is not None]
        sources, targets = (table.cells(at) for at in chosen[:2])
        doubted = chosen.must_share and set(sources).isdisjoint(targets)
        if doubted:  # flags for these two would turn off the check
            said = "they share no id in the first rows, so reading stops unless they do later."
            ledger.note(said, quietly=True, source_column=None, target_column=None)
        self._unshared: list[Ends] | None = [] if doubted else None
        cells = list(filter(None, sources + targets))
        if chosen.why != "as given" and ITEM in "".join(targets):
            table.heirs = {chosen.target: lambda _, value: type(value) is list}
        self._single = not options.lists and options.format != "table"
        if self._single:  # a comma or a space says less, unless it is common: "Paris, Texas"
            self._refuse_among(cells, set(cells), max(len(targets) / 20, 1))
        unsplit = options.split and not any(options.split in cell for cell in cells)
        if self._single or (unsplit and not options.target_pattern and options.format != "table"):
            few, many = sorted((list(filter(_is_a_list, c)) for c in (sources, targets)), key=len)
            if not few and len(many) > max(len(cells) / 10, 1):  # though of ids that have no row
                raise self._lists_error(many[0])
        ids = ITEM.join(cells).replace(options.split or ITEM, ITEM).split(ITEM)
        nulls = table.bare_nulls and options.format != "table"
        self._missing = missing_among([each.strip(" []{}") for each in ids], nulls)
        self._sampled = known = set(cells)
        named = any("," in c and not known >= {*_listed(c)} and "@" not in c for c in known)
        self._joints = b"[;|" + (b", " if self._missing == MISSING else b"," * (not named))

    @property
    def are_two_plain_columns(self) -> bool:
        """Whether a row is just its two ids, and nothing is left to find out from the rows."""
        return (
            len(self.columns) == 2 == len({*self._chosen[:2]})
            and not (self._options.lists or self._marks.columns or self._ledger.places_edges)
            and self._unshared is None
        )

    def ends(self, batches: Iterable[Rows]) -> Iterator[Ends]:
        def begun(rows: Rows) -> tuple[Rows, Iterator[Ends]]:
            found = self._ends(rows)  # lists may give far more pairs than memory holds as text
            return rows, chain(list(islice(found, 1)), found)

        for rows, found in ahead(begun, batches):
            if self._rivalry and not any(map(is_list, rows.columns)):
                self._rivalry.add(list(map(as_ids, rows.columns[:3])))
            yield from (each for ends in found for each in self.checked(ends))

    def _ends(self, rows: Rows) -> Iterator[Ends]:
        cells = dict(zip(self.columns, map(decoded, rows.columns), strict=True))
        moments, deleted, good = self._marks.read(cells, places := rows.places)
        marks = {"time": moments, "deleted": None if deleted is None else from_numpy(deleted)}
        if self._ledger.places_edges:
            marks["place"] = from_numpy(places)
        extras = {role: column for role, column in marks.items() if column is not None}
        columns = [cells[at] for at in dict.fromkeys(self._chosen[:2])]
        if good is not None:
            columns, places = [column.filter(from_numpy(good)) for column in columns], places[good]
            extras = {role: column.filter(from_numpy(good)) for role, column in extras.items()}
        if any(pa.types.is_nested(column.type) and not is_list(column) for column in columns):
            raise unclear(self._table, self._ledger, "a column of ids holds records", FLAGS)
        batches: Iterable[tuple[Rows, dict[str, pa.Array]]]
        written = []
        if self._options.lists or any(map(is_list, columns)):
            batches = (
                (Rows(pair, places[of]), {r: c.take(from_numpy(of)) for r, c in extras.items()})
                for pair, of in self._pairs(columns, places)
            )
        else:
            batches = [(Rows([without_missing(c, self._missing) for c in columns], places), extras)]
            written = columns if self._chosen.source < self._chosen.target else columns[::-1]
        cure = _NULL_HINT * (self._missing == OR_NULL)
        for batch, others in batches:
            ends = checked_ends(batch, self._ledger, cure, written, self._table.joint, **others)
            if self._single:
                self._refuse_lists(ends)
            yield compacted(ends)

    def checked(self, ends: Ends) -> Iterator[Ends]:
        for start in range(0, len(ends.src), _BATCH):
            if self._unshared is not None:
                self._unshared.append(Ends(*(ids[start : start + _BATCH] for ids in ends)))
                if len(self._unshared).bit_count() == 1:  # so that the work stays linear
                    self._look_for_shared()
        yield ends

    def finish(self) -> None:
        self._look_for_shared()
        if self._ledger.cut:  # only a glance, and the rest of the file may yet speak for them
            return
        if self._unshared or (self._rivalry and self._rivalry.is_lost()):
            names = "{source!r} and {target!r}".format(**self._ledger.columns)
            fault = "share no id" if self._unshared else "are no more alike than other columns"
            problem = f"{names} {fault}, so they may not be the ends of the edges"
            raise unclear(self._table, self._ledger, problem, FLAGS)

    def _look_for_shared(self) -> None:
        if self._unshared:
            sides = zip(*self._unshared, strict=True)
            texts = [pa.chunked_array([i.cast(pa.large_string()) for i in s]) for s in sides]
            if (match_ids(*texts) >= 0).any():
                self._unshared = None

    def _refuse_lists(self, ends: Ends) -> None:
        """Stop at "Ann; Bo" where Ann and Bo are ids, however late it comes."""
        for ids in (ids for ids in ends if holds(ids, self._joints)):
            cells = ids.filter(from_numpy(matches(ids, f"[{self._joints.decode()}]")))
            cells = cells[:SAMPLE_ROWS].to_pylist()
            items = pa.array([item for cell in cells for item in _listed(cell)], ids.type)
            alone = [items.filter(pc.is_in(items, as_text(side))) for side in ends]
            known = set(pa.concat_arrays(alone).to_pylist())
            known |= self._sampled.intersection(items.to_pylist())
            # "Paris, Texas" is a name, if most cells with a comma are no lists of ids.
            listing = [known >= {*_listed(cell)} for cell in cells if not re.search(_SURE, cell)]
            if self._missing != MISSING and sum(listing) <= len(listing) / 2:
                cells = [cell for cell in cells if re.search(_SURE, cell)]
            self._refuse_among(cells, known, 0)

    def _refuse_among(self, cells: list[str], known: set[str], spared: float) -> None:
        lists = {cell: _listed(cell) for cell in cells if ITEM not in cell}
        found = [cell for cell in cells if lists.get(cell, [])[1:] and known & {*lists[cell]}]
        sure = sum(bool(re.search(_SURE, cell)) for cell in found)
        if sum(known >= {*lists[c]} for c in found) > spared or sure > max(len(known) / 10, 2):
            raise self._lists_error(found[0])

    def _lists_error(self, cell: str) -> ContentError:
        problem = f"a column seems to hold lists of neighbours, such as {shown(cell)}"
        hint = f"Name what joins them with --split. {ADJACENCY_HINT}"
        return self._ledger.error(problem, f"{hint} For single ids, give --edge-format table.")

    def _pairs(self, columns: list[pa.Array], places: HostArray) -> Iterator[Rows]:
        """Each item of a row's first cell with each of its second, or with its own later ones.

        Their places are the positions of their rows.
        """
        together, pattern = len(columns) == 1, self._options.target_pattern
        (targets, of), size = self._items(columns[-1], pattern), len(places)
        if together and not (is_list(columns[0]) or self._options.split or pattern):
            hint = "Name what joins them with --split, or how they look with --target-pattern."
            raise unclear(self._table, self._ledger, "the cells to pair up are not lists", hint)
        if together:  # a name that stands twice in a cell counts once
            codes = to_numpy(targets.dictionary_encode().indices)
            once = np.sort(np.unique(of * len(codes) + codes, return_index=True)[1])
            targets, of = targets.take(from_numpy(once)), of[once]
        sources, rows = (targets, of) if together else self._items(columns[0], None)
        stops = np.searchsorted(of, rows, "right")
        starts = np.arange(len(of)) + 1 if together else np.searchsorted(of, rows)
        counts = stops - starts
        in_row = np.bincount(rows, counts, size)
        self._ledger.skip("no edge", int((in_row == 0).sum()))
        for row in np.flatnonzero(in_row > limits.CELL_PAIRS):
            problem = f"expected a row within the limit of {limits.CELL_PAIRS:,} pairs"
            self._ledger.bad(places[row], problem, int(in_row[row]), "Check what splits its cells.")
        counts[in_row[rows] > limits.CELL_PAIRS] = 0
        ends = np.cumsum(counts)
        for first in range(0, int(counts.sum()), _BATCH):
            pairs = np.arange(first, min(first + _BATCH, ends[-1]))
            at = np.searchsorted(ends, pairs, "right")
            others = from_numpy(stops[at] - (ends[at] - pairs))
            yield Rows([sources.take(from_numpy(at)), targets.take(others)], rows[at])

    def _items(self, column: pa.Array, pattern: str | None) -> tuple[pa.Array, HostArray]:
        """The ids in each cell, and the row of each."""
        items, rows = unlisted(column)
        split = not is_list(column) and self._options.split
        if pa.types.is_struct(items.type) and not (pattern or split):
            raise unclear(self._table, self._ledger, "a column of ids holds records", FLAGS)
        if not is_list(column) and not self._options.lists:
            return without_missing(items, self._missing), rows  # where a missing id is a fault
        items, rows = listed_items(column, self._options.split, pattern)
        items = without_missing(items, self._missing)
        filled = lengths(as_text(items)) > 0
        return items.filter(from_numpy(filled)), rows[filled]


def listed_items(
    column: pa.Array, split: str | None, pattern: str | None
) -> tuple[pa.Array, HostArray]:
    """The ids that cells list, empty ones included, and the row of each."""
    items, rows = unlisted(column)
    inner = np.arange(len(rows))
    if pattern:
        found = [re.finditer(pattern, cell or "") for cell in as_text(items).to_pylist()]
        lists = [[next(filter(None, m.groups()), m[0]) for m in each] for each in found]
        items, inner = unlisted(pa.array(lists, pa.large_list(pa.large_string())))
    elif split and not is_list(column):
        items, inner = unlisted(_split(trimmed(as_text(items)), split))
    return as_ids(items), rows[inner]


def _listed(cell: str) -> list[str]:
    return items if (items := _ITEMS.findall(cell))[1:] else cell.split()


def _is_a_list(cell: str) -> bool:
    """By its look alone: "a; b", "['a', 'b']", or "W1|W2", whose items are of one series."""
    shapes = set(map(shape_of, items := re.split("[;|]", cell)))
    serial = len(items) > 1 and len(shapes) == 1 and has_digit(cell)
    return ITEM not in cell and (serial or bool(re.search(r"^[^&]*; |^\[['\"].*,", cell)))


def _split(text: pa.Array, split: str) -> pa.Array:
    """Each cell's items. In a list that a program printed, quotes keep an item whole."""
    if not (printed := matches(text, _PRINTED)).any():
        return pc.split_pattern(text, split)
    inside = pc.replace_substring_regex(text, _PRINTED, r"\1\2\3")
    joint = re.escape(split.strip()) or r"\s"
    item = rf"""\s*(?:"([^"]*)"|'([^']*)')\s*(?:,|{joint}|$)|(.*?)(?:{joint}|$)"""
    parted = pc.replace_substring_regex(inside, item, rf"\1\2\3{ITEM}")
    joined = pc.if_else(from_numpy(printed), parted, pc.replace_substring(text, split, ITEM))
    return pc.split_pattern(joined, ITEM)
