"""Finds the records in a JSON file that is one value, as pandas, NetworkX or an API wrote it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from warploom.readers.ledger import Ledger
from warploom.readers.tables.cells import spelled
from warploom.readers.tables.json_values import Record, flat_record
from warploom.readers.tables.table import shape_of

_LISTS = ("edges", "links", "documents", "data", "records", "rows", "items", "results")


class Found(NamedTuple):
    records: list[Any]
    nodes: Sequence[Record] = ()  # of a graph that lists them beside its edges


def records_in(value: Any, ledger: Ledger) -> Found:
    if isinstance(value, dict) and not isinstance(value.get("text"), str):
        return _in_object(value, ledger)
    return Found(value if isinstance(value, list) else [value])


def _in_object(value: Record, ledger: Ledger) -> Found:
    if _is_adjacency(value):
        edges = [{"source": u, "target": v} for u, others in value.items() for v in others]
        return Found(edges, [{"id": key} for key in value])
    lists = [key for key, item in value.items() if isinstance(item, list)]
    if "columns" in lists and "data" in lists:  # pandas, orient="split"
        rows = (row for row in value["data"] if isinstance(row, list))
        return Found([dict(zip(map(str, value["columns"]), row, strict=False)) for row in rows])
    if (listed := _listed_in(flat_record(value), ledger)) is not None:
        return listed
    columns = list(value.values())
    if columns and all(isinstance(column, dict) for column in columns):
        if _holds_columns(columns):  # pandas by default: {column: {row: value}}
            return Found([{name: value[name].get(row) for name in value} for row in columns[0]])
        return Found([{"id": key, **record} for key, record in value.items()])
    if (
        columns
        and len(lists) == len(value)
        and len(set(map(len, columns))) == 1
        and 1 < len(value) < 20
    ):
        return Found([dict(zip(value, row, strict=True)) for row in zip(*columns, strict=True)])
    serial = len(value) > 20 or len(set(map(shape_of, value))) == 1 < len(value)
    if serial and all(isinstance(text, str) for text in columns):
        return Found([{"id": key, "text": text} for key, text in value.items()])
    return Found([value])


def _listed_in(flat: Record, ledger: Ledger) -> Found | None:
    """The records that a wrapper holds under a well-known key, or in its only list of them."""
    lists = {key: item for key, item in flat.items() if isinstance(item, list)}
    paths = {key.rpartition(".")[2]: key for key in reversed(lists)}
    nested = [key for key, items in lists.items() if items and isinstance(items[0], dict)]
    known = [paths[name] for name in _LISTS if name in paths]
    if any(isinstance(flat.get(name), str) for name in ("body", "content", "abstract")):
        return None  # one document, with its links or authors
    if not known and len(nested) != 1:
        return None
    ledger.note(f"the records are under the key {(known or nested)[0]!r}.")
    nodes = lists[paths["nodes"]] if "nodes" in paths else []
    return Found(lists[(known or nested)[0]], list(map(flat_record, nodes)))


def _is_adjacency(value: Record) -> bool:
    """Whether each key has a list, and most of what the lists hold are keys too."""
    if not all(isinstance(items, list) for items in value.values()):
        return False
    listed = [spelled(item) in value for items in value.values() for item in items[:100]]
    return sum(listed) > len(listed) / 2


def _holds_columns(columns: list[Record]) -> bool:
    return all(column.keys() == columns[0].keys() for column in columns) and (
        all(row.isdecimal() for row in columns[0]) or len(columns[0]) > 4 * len(columns)
    )
