"""Finds the records in JSON, as pandas, NetworkX or an API's pages hold them."""

from collections.abc import Iterator
from typing import Any

from warploom.readers.ledger import Ledger
from warploom.readers.tables.cells import spelled
from warploom.readers.tables.records import INVERTED, Keys, dig
from warploom.readers.tables.table import shape_of

_LISTS = ("edges", "links", "documents", "data", "records", "rows", "items", "results")
_PAGES = ("documents", "data", "records", "results")
_OWN_TEXT = {"text", "body", "content", "abstract", "full_text"}


def records_keys(values: list[Any], several: bool, ledger: Ledger) -> Keys:
    """The way to the records that these values wrap; none if they are records themselves."""
    objects = [value for value in values if isinstance(value, dict)]
    own = {key: v for value in objects for key, v in value.items() if isinstance(v, str | int)}
    works = any(value.keys() & {INVERTED, "referenced_works"} for value in objects)
    wrapped = [value["data"] for value in objects if isinstance(value.get("data"), dict)]
    if works or any(type(each.get(key)) is str for each in [own, *wrapped] for key in _OWN_TEXT):
        return ()
    sizes: dict[Keys, int] = {}
    for keys, items in (found for value in objects for found in _lists(value, (), several)):
        sizes[keys] = sizes.get(keys, 0) + len(items) * len(str(items[:9])) // (len(items[:9]) or 1)
    known = [keys for name in _LISTS for keys in sizes if keys[-1] == name]
    if several:  # a page has neither an id nor ends of its own, nor its records' text
        names = {str(key).lower() for value in objects for key in value}
        names -= {"id"} if known and known[0][-1] in _PAGES else set()  # but for its request's
        prose = sum(len(text) for text in map(str, own.values()) if " " in text)
        if names & {"id", "source", "src", "from", "title"} or prose > 80:
            return ()
        if not known and len(own) > 2 * len(sizes) + 2:
            return ()
    if known and (sizes[known[0]] >= max(sizes.values()) / 4 or known[0][-1] in _LISTS[:4]):
        return known[0]
    largest = [keys for keys in sizes if sizes[keys] > max(sizes.values()) / 2]
    if len(largest) > 1 and not several:
        names_of = " and ".join(repr(".".join(map(str, keys))) for keys in largest[:3])
        raise ledger.error(f"{names_of} each hold records", "Choose one with --records.")
    return largest[0] if len(largest) == 1 else ()


def _lists(value: dict[str, Any], keys: Keys, several: bool) -> Iterator[tuple[Keys, list[Any]]]:
    for key, item in value.items():
        if isinstance(item, dict):
            yield from _lists(item, (*keys, key), several)
        elif isinstance(item, list) and (
            dict in map(type, item[:1]) or (key in _LISTS and not several)
        ):
            yield (*keys, key), item


def _is_keyed(value: Any) -> bool:
    return isinstance(value, dict) and all(isinstance(item, dict) for item in value.values())


def unwrapped(value: Any, keys: Keys) -> list[Any]:
    found = dig(value, keys)
    if _is_keyed(found):
        return [{"id": key, **record} for key, record in found.items()]
    return [] if found is None else found if isinstance(found, list) else [found]


def transposed(value: dict[str, Any]) -> tuple[list[Any], list[Any]] | None:
    """The records and vertices of an object that holds them in another shape than a list."""
    items = list(value.values())
    lists = {key: item for key, item in value.items() if isinstance(item, list)}
    if "nodes" in lists and "adjacency" in lists:  # NetworkX's adjacency_data
        pairs = zip(lists["nodes"], lists["adjacency"], strict=False)
        return [{"source": u, "target": others} for u, others in pairs], lists["nodes"]
    linked = {key: list(item) for key, item in value.items() if _is_keyed(item)} or lists
    listed = [spelled(item) in value for others in linked.values() for item in others[:100]]
    if len(linked) == len(value) and sum(listed) > len(listed) / 2:  # each vertex's neighbours
        edges = [{"source": u, "target": v} for u, others in linked.items() for v in others]
        return edges, [{"id": key} for key in value]
    if "columns" in lists and "data" in lists:  # pandas, orient="split"
        rows = (row for row in value["data"] if isinstance(row, list))
        return [dict(zip(map(str, value["columns"]), row, strict=False)) for row in rows], []
    if any(item and isinstance(item[0], dict) for item in lists.values()):
        return None
    if items and _is_keyed(value):
        first = items[0]
        if all(item.keys() == first.keys() for item in items) and (
            all(map(str.isdecimal, first)) or len(first) > 4 * len(items)
        ):  # pandas by default: {column: {row: value}}
            return [{name: value[name][row] for name in value} for row in first], []
        if len(value) > 20 or not any(_lists(value, (), False)):
            return [{"id": key, **record} for key, record in value.items()], []
    if 1 < len(lists) == len(value) < 20 and len(set(map(len, items))) == 1 and items[0]:
        return [dict(zip(value, row, strict=True)) for row in zip(*items, strict=True)], []
    serial = len(value) > 20 or len(set(map(shape_of, value))) == 1 < len(value)
    if serial and "text" not in value and all(isinstance(text, str) for text in items):
        return [{"id": key, "text": text} for key, text in value.items()], []
    return None
