"""Records as a table: keys are columns, and nested keys are joined with dots."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from warploom.params.inputs import FileInput
from warploom.readers.ledger import Ledger
from warploom.readers.streams.lines import Block
from warploom.readers.streams.reading import Reading
from warploom.readers.tables.cells import spelled
from warploom.readers.tables.table import ITEM, SAMPLE_ROWS, Row, Rows, Table
from warploom.values.arrow import from_numpy, to_numpy

Keys = tuple[str | int, ...]  # the way to a value
Parser = Callable[[Iterable[Block], Ledger], Iterator[tuple[int, Any]]]  # records and their places
INVERTED = "abstract_inverted_index"  # OpenAlex's: each word with its positions
_FAILURES = {"error", "errors", "exception", "warning", "reason"}  # say why a value is absent
_RENAMED_HINT = "Give the key one name, or if it holds the text, give --text-column for each name."


class RecordTable(Table):
    has_keys = True

    def __init__(
        self, reading: Reading[FileInput], parse: Parser, known: Sequence[str] = ()
    ) -> None:
        """`known` keys are columns, whether or not the first records have them."""
        self._reading, self._parse = reading, parse
        self._usual: dict[int, set[Keys]] = {}  # the keys of the first records that have a column
        start = parse(islice(reading.unaccounted(), 2), reading.ledger.unheard())
        self._first = [record for _, record in islice(start, SAMPLE_ROWS)]
        found = [keys for record in self._first for keys in ways(record)] + [(k,) for k in known]
        self._keys = list(dict.fromkeys(found))[:10_000]
        self.names = [".".join(k for k in keys if isinstance(k, str)) for keys in self._keys]

    def sample(self) -> list[Row]:
        first = self._first[: 200_000 // (len(self._keys) + 1)]
        columns = (map(_sampled, _values(first, keys)) for keys in self._keys)
        return list(map(list, zip(*columns, strict=True)))

    def cells(self, at: int) -> Row:
        return list(map(_sampled, _values(self._first, self._keys[at])))

    def later_column(self, name: str) -> int | None:
        blocks = self._reading.unaccounted()
        keys = [f'"{key}"'.encode() for key in name.split(".")]
        if any(all(key in block.data for key in keys) for block in blocks):
            self.names.append(name)
            self._keys.append(tuple(name.split(".")))
            return len(self.names) - 1
        return None

    def rows(self, columns: Sequence[int]) -> Iterator[Rows]:
        return self._rows(self._parse(self._reading.blocks(), self._reading.ledger), columns)

    def _rows(self, placed: Iterator[tuple[int, Any]], columns: Sequence[int]) -> Iterator[Rows]:
        wanted = [self._keys[at] for at in columns]
        lists = list(map(self.holds_lists, columns))
        while batch := list(islice(placed, 8192)):
            places, records = zip(*batch, strict=True)
            values = [_values(records, keys) for keys in wanted]
            rows = Rows(list(map(_column, values, lists)), np.array(places, int))
            yield self._not_renamed(rows, columns, records.__getitem__)

    def _not_renamed(
        self, rows: Rows, columns: Sequence[int], record_at: Callable[[int], Any]
    ) -> Rows:
        """A record may lack a key. If a new one holds its like, the key was renamed."""
        ledger, keep = self._reading.ledger, np.ones(len(rows.places), bool)
        for at, column in zip(columns, rows.columns, strict=True):
            if at not in self.heirs or not column.null_count:
                continue
            keys = self._keys[at]
            if (usual := self._usual.get(at)) is None:
                having = (record for record in self._first if dig(record, keys) is not None)
                usual = self._usual[at] = {way for record in having for way in ways(record)}
            for index in np.flatnonzero(to_numpy(column.is_null()) & keep).tolist():
                if keys in (own := list(ways(record := record_at(index)))):
                    continue
                new = (way for way in own if way and way not in usual)
                new = (way for way in new if _FAILURES.isdisjoint(way))
                if any(self.heirs[at](str(way[-1]), dig(record, way)) for way in new):
                    problem = f"expected the key {keys[-1]!r}, as before"
                    ledger.bad(rows.places[index], problem, record, _RENAMED_HINT)
                    keep[index] = False
                else:
                    ledger.warn(f"some records lack the key {keys[-1]!r}.")
        if keep.all():
            return rows
        return Rows([c.filter(from_numpy(keep)) for c in rows.columns], rows.places[keep])


def ways(value: Any, keys: Keys = ()) -> Iterator[Keys]:
    """The ways to a record's values. One that leads through a list gives a list."""
    if isinstance(value, dict) and keys[-1:] != (INVERTED,):
        for key, item in value.items():
            yield from ways(item, (*keys, key))
    elif isinstance(value, list) and not keys:
        yield from ((at,) for at in range(len(value)))
    else:
        yield keys
        if isinstance(value, list) and all(isinstance(item, dict) for item in value):
            yield from (way for item in value[:3] for way in ways(item, keys))


def dig(value: Any, keys: Keys) -> Any:
    for at, key in enumerate(keys):
        if type(value) is dict:
            value = value.get(key)
        elif type(value) is not list:
            return None
        elif isinstance(key, str):
            found = (dig(item, keys[at:]) for item in value)
            return [x for f in found if f is not None for x in (f if isinstance(f, list) else [f])]
        else:
            value = value[key] if key < len(value) else None
    return value


def _values(values: Sequence[Any], keys: Keys) -> list[Any]:
    """What `dig` finds in each record, a level at a time, and with objects as text."""
    for key in keys:
        values = [v.get(key) if type(v) is dict else dig(v, (key,)) for v in values]
    as_text = uninverted if keys[-1:] == (INVERTED,) else _leaf
    return [as_text(value) if type(value) is dict else value for value in values]


def uninverted(value: dict[str, Any]) -> str:
    lists = ((word, places) for word, places in value.items() if isinstance(places, list))
    return " ".join(w for _, w in sorted((n, w) for w, at in lists for n in at if type(n) is int))


def _sampled(value: Any) -> str:
    return ITEM + ITEM.join(_items(value[:200])) if isinstance(value, list) else _leaf(value) or ""


def _leaf(value: Any) -> str | None:
    """An object where a value should be stands for its text, as a styled span does, or its id."""
    if isinstance(value, dict):
        value = next((value[key] for key in ("text", "id", "name") if key in value), None)
    return " ".join(_items(value)) if isinstance(value, list) else spelled(value)


def _items(values: list[Any]) -> list[str]:
    return [value if type(value) is str else _leaf(value) or "" for value in values]


def _column(values: list[Any], lists: bool) -> pa.Array:
    kinds = set(map(type, values))
    if not lists and kinds in ({str}, {int}):  # most columns, at twice the speed
        return pa.array(list(map(str, values)), pa.large_string())
    if not lists and list not in kinds:
        return pa.array(list(map(spelled, values)), pa.large_string())
    items = [v if v is None else _items(v if isinstance(v, list) else [v]) for v in values]
    return pa.array(items, pa.large_list(pa.large_string()))
