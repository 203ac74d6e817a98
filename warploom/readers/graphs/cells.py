"""Turns a table's rows into edges: two ids, an id and a list, or each pair in one cell."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.params.inputs import EdgeInput
from warploom.readers import limits
from warploom.readers.graphs.columns import ADJACENCY_HINT, FLAGS, edge_columns
from warploom.readers.graphs.ends import Ends, as_ids, checked_ends
from warploom.readers.graphs.sharing import Rivalry
from warploom.readers.ledger import Ledger, shown
from warploom.readers.streams.lines import BLANKS, lengths, matches, text_bytes, trimmed
from warploom.readers.tables.cells import MISSING, as_text, blanked, decoded, is_list, unlisted
from warploom.readers.tables.table import ITEM, SAMPLE_ROWS, Rows, Table, is_integer, unclear
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, to_numpy
from warploom.values.ids import match_ids

_BATCH = 1 << 20
_ITEMS = re.compile(r"""[^\s,;|\[\]{}'"](?:[^,;|\[\]{}"]*[^\s,;|\[\]{}'"])?""")


class TableEdges:
    """Give `ends` each batch of `columns`, and then call `finish`."""

    def __init__(self, table: Table, options: EdgeInput, ledger: Ledger) -> None:
        self._table, self._options, self._ledger = table, options, ledger
        chosen = edge_columns(table, options, ledger)
        self.columns = list(dict.fromkeys(chosen[:2]))
        self._rivalry = None if chosen.rival is None else Rivalry()
        self.columns += [] if chosen.rival is None else [chosen.rival]
        sources, targets = (table.cells(at) for at in chosen[:2])
        doubted = chosen.must_share and set(sources).isdisjoint(targets)
        self._unshared: list[Ends] | None = [] if doubted else None
        cells = list(filter(None, sources + targets))
        if chosen.why != "as given" and ITEM in "".join(targets):
            table.guessed = chosen.target
        self._single = not options.lists and options.format != "table"
        if self._single:  # a comma or a space says less, unless it is common: "Paris, Texas"
            self._refuse_among(cells, set(cells), max(len(targets) / 20, 1))
        ids = [i for cell in cells for i in cell.split(ITEM) if not re.match(MISSING, i)]
        self._missing = MISSING if ids and all(map(is_integer, ids)) else r"^\\N$"

    def ends(self, rows: Rows) -> Iterator[Ends]:
        options, columns = self._options, list(map(decoded, rows.columns))
        if self._rivalry and not any(map(is_list, columns)):
            self._rivalry.add(list(map(as_ids, columns)))
        columns = columns[:2]
        if any(pa.types.is_nested(column.type) and not is_list(column) for column in columns):
            raise unclear(self._table, self._ledger, "a column of ids holds records", FLAGS)
        if options.lists or any(map(is_list, columns)):
            batches = self._pairs(columns, rows.places)
        else:
            batches = iter([Rows([self._known(column) for column in columns], rows.places)])
        for batch in batches:
            ends = checked_ends(batch, self._ledger)
            if self._single:
                self._refuse_lists(ends)
            yield from self.checked(ends)

    def checked(self, ends: Ends) -> Iterator[Ends]:
        for start in range(0, len(ends.src), _BATCH):
            if self._unshared is not None:
                self._unshared.append(Ends(*(ids[start : start + _BATCH] for ids in ends)))
                if len(self._unshared).bit_count() == 1:  # so that the work stays linear
                    self._look_for_shared()
        yield ends

    def finish(self) -> None:
        self._look_for_shared()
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

    def _known(self, column: pa.Array) -> pa.Array:
        """With null for the values that mean missing."""
        data = text_bytes(column)
        suspect = b"\\" in data or (self._missing == MISSING and (b"N" in data or b"n" in data))
        return blanked(column, matches(column, self._missing)) if suspect else column

    def _refuse_lists(self, ends: Ends) -> None:
        """Stop at "Ann; Bo" where Ann and Bo are ids, however late it comes."""
        for ids in (ids for ids in ends if any(map(text_bytes(ids).__contains__, b";|["))):
            cells = ids.filter(from_numpy(matches(ids, r"[;|]|^\[")))[:SAMPLE_ROWS].to_pylist()
            items = pa.array([item for cell in cells for item in _ITEMS.findall(cell)], ids.type)
            alone = [items.filter(pc.is_in(items, as_text(side))) for side in ends]
            known = set(pa.concat_arrays(alone).to_pylist())
            self._refuse_among(cells, known, 0)

    def _refuse_among(self, cells: list[str], known: set[str], spared: float) -> None:
        lists = {cell: _ITEMS.findall(cell) for cell in cells if ITEM not in cell}
        lists = {cell: items if items[1:] else cell.split() for cell, items in lists.items()}
        found = [cell for cell in cells if lists.get(cell, [])[1:] and known & {*lists[cell]}]
        sure = sum(bool(re.search(r"[;|]|^\[|@.*,.*@", cell)) for cell in found)
        if sum(known >= {*lists[c]} for c in found) > spared or sure > max(len(known) / 10, 2):
            problem = f"a column seems to hold lists of neighbours, such as {shown(found[0])}"
            hint = f"Name what joins them with --split. {ADJACENCY_HINT}"
            raise self._ledger.error(problem, f"{hint} For single ids, give --edge-format table.")

    def _pairs(self, columns: list[pa.Array], places: HostArray) -> Iterator[Rows]:
        """Each item of a row's first cell with each of its second, or with its own later ones."""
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
            yield Rows([sources.take(from_numpy(at)), targets.take(others)], places[rows[at]])

    def _items(self, column: pa.Array, pattern: str | None) -> tuple[pa.Array, HostArray]:
        """The ids in each cell, and the row of each."""
        (items, rows), split = unlisted(column), self._options.split
        if pattern:
            found = [re.finditer(pattern, cell or "") for cell in as_text(items).to_pylist()]
            lists = [[next(filter(None, m.groups()), m[0]) for m in each] for each in found]
            items, inner = unlisted(pa.array(lists, pa.large_list(pa.large_string())))
        elif split and not is_list(column):
            text = trimmed(as_text(items))
            printed = matches(text, r"^\[.*\]$")  # as Python and JSON print a list
            items, inner = unlisted(pc.split_pattern(text, split))
            items = pc.if_else(from_numpy(printed[inner]), trimmed(items, BLANKS + "[]'\""), items)
        elif pa.types.is_struct(items.type):
            raise unclear(self._table, self._ledger, "a column of ids holds records", FLAGS)
        elif not is_list(column) and not self._options.lists:
            return self._known(items), rows  # where a missing id is a fault
        else:
            inner = np.arange(len(rows))
        items = self._known(as_ids(items))
        filled = lengths(as_text(items)) > 0
        return items.filter(from_numpy(filled)), rows[inner][filled]
