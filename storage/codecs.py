"""Turns values into plain JSON, with tables as Parquet and arrays as safetensors. Never pickle.

Large ones are cut into pieces. What JSON lacks is an object tagged by "$". Only the classes in
`warploom.values` and `warploom.params` can be rebuilt, by name and from their fields. So that old
stores open, a stored class keeps its name and its fields, and a new field has a default.
"""

import dataclasses
import math
import pkgutil
import re
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

from warploom.parallel import in_order
from warploom.storage.parquet import pieces_of, write_table
from warploom.storage.parquet import read_table as read_table
from warploom.storage.records import newer
from warploom.values.refs import Ref
from warploom.values.triangles import TriangleCount

_HOMES = ("warploom.values", "warploom.params")
_MOVED = {("Corpus", "records"), ("TopicModel", "records")}  # of format 1; see migrations.py
_WHOLE_BYTES = 1 << 20  # a larger array is compressed, in pieces
_HUGE_BYTES = 128 << 20


class Files(Protocol):
    """Keeps the tables and arrays of a value."""

    def add(self, kind: str, write: Callable[[Path], object]) -> Ref: ...

    def path(self, ref: Ref) -> Path: ...


def encode(value: Any, files: Files) -> Any:
    """The value as JSON data; its tables and arrays go to `files`."""

    def fields(pairs: Mapping[str, Any]) -> dict[str, Any]:
        return {name: encode(item, files) for name, item in pairs.items()}

    match value:
        case float() if not math.isfinite(value):
            return {"$": "float", "text": str(value)}
        case None | bool() | int() | float() | str():
            return value
        case Ref():
            return {"$": "ref", "file": value.name}
        case list():
            return [encode(item, files) for item in value]
        case tuple() if not hasattr(value, "_fields"):
            return {"$": "tuple", "items": encode(list(value), files)}
        case Mapping() if all(isinstance(key, str) and key != "$" for key in value):
            return fields(value)
        case Mapping():
            return {"$": "dict", "items": encode([list(pair) for pair in value.items()], files)}
        case TriangleCount():  # its fields hold a live graph, so its figures are stored instead
            # In one file, which is then the version's table too.
            table = _table_file("table", value.table(), files) if value.per_vertex else None
            return {"$": "count", "summary": encode(value.summary(), files), "vertices": table}
    cls = next((cls for cls in type(value).__mro__ if cls.__module__.startswith(_HOMES)), None)
    if cls is None:
        return _encode_data(value, files)
    if hasattr(value, "model_dump"):
        given = value.model_dump(mode="json")
    else:
        given = {field: getattr(value, field) for field in _field_names(cls)}
    # Small arrays have too few pieces for all cores, so a huge one is stored beside them.
    with ThreadPoolExecutor(1) as pool:
        huge = {name: pool.submit(encode, x, files) for name, x in given.items() if _is_huge(x)}
        rest = fields({name: item for name, item in given.items() if name not in huge})
    encoded = {name: huge[name].result() if name in huge else rest[name] for name in given}
    return {"$": "object", "class": cls.__name__, "fields": encoded}


def decode(data: Any, files: Files) -> Any:
    """The value that `encode` was given."""
    match data:
        case list():
            return [decode(item, files) for item in data]
        case {"$": "float", "text": text}:
            return float(text)
        case {"$": "ref", "file": name}:
            return Ref.parse(name)
        case {"$": "tuple", "items": items}:
            return tuple(decode(items, files))
        case {"$": "dict", "items": items}:
            return dict(decode(items, files))
        case {"$": "object", "class": name, "fields": fields}:
            kept = {key: item for key, item in fields.items() if (name, key) not in _MOVED}
            return _build(name, decode(kept, files))
        case {"$": "count", "summary": summary, "vertices": table}:
            return TriangleCount.from_summary(decode(summary, files), decode(table, files))
        case {"$": "array", "file": name}:
            from safetensors.numpy import load_file

            return load_file(files.path(Ref.parse(name)))["array"]
        case {"$": "table", "file": name}:
            return read_table(files.path(Ref.parse(name)))
        case {"$": "column", "file": name}:
            return read_table(files.path(Ref.parse(name))).column(0).combine_chunks()
        case {"$": "planes", "dtype": dtype, "shape": shape, "length": length, "pieces": pieces}:
            from warploom.storage.planes import load_planes

            return load_planes(dtype, shape, length, decode(pieces, files), files.path)
        case {"$": "rows", "column": column, "pieces": pieces}:
            import pyarrow as pa

            table = pa.concat_tables(in_order(lambda piece: decode(piece, files), pieces))
            return table.column(0).combine_chunks() if column else table
        case {"$": tag}:
            raise newer(f"A stored value holds a {tag!r}")
        case dict():
            return {name: decode(item, files) for name, item in data.items()}
    return data


def refs_in(data: Any) -> list[Ref]:
    """The files that encoded data names."""
    match data:
        case {"$": _, "file": name}:
            return [Ref.parse(name)]
        case dict() | list():
            items = data.values() if isinstance(data, dict) else data
            return [ref for item in items if isinstance(item, dict | list) for ref in refs_in(item)]
    return []


def _is_huge(value: Any) -> bool:
    """Only on the host, since a GPU's arrays are read by the thread that has it selected."""
    return type(value).__module__ == "numpy" and getattr(value, "nbytes", 0) > _HUGE_BYTES


def _encode_data(value: Any, files: Files) -> Any:
    import numpy as np

    from warploom.values.arrays import on_gpu, to_host

    if isinstance(value, np.generic):
        return encode(value.item(), files)
    if isinstance(value, np.ndarray) or on_gpu(value):
        if value.nbytes > _WHOLE_BYTES and value.dtype.kind in "biuf":
            from warploom.storage.planes import put_planes

            length, pieces = put_planes(value, files.add)
            layout = {"dtype": value.dtype.str, "shape": list(value.shape), "length": length}
            return {"$": "planes", **layout, "pieces": encode(pieces, files)}
        array = np.asarray(to_host(value), order="C")
        return {"$": "array", "file": files.add("safetensors", lambda p: _save(array, p)).name}
    pa = sys.modules.get("pyarrow")
    if pa and isinstance(value, pa.Table | pa.Array | pa.ChunkedArray):
        whole = isinstance(value, pa.Table)
        table = value if whole else pa.table({"value": value})
        if len(runs := pieces_of(table)) == 1:
            return _table_file("table" if whole else "column", table, files)
        stored = in_order(lambda rows: _table_file("table", rows, files), runs)
        return {"$": "rows", "column": not whole, "pieces": list(stored)}
    raise TypeError(f"a {type(value).__name__} cannot be stored: it is not from {_HOMES}")


def _table_file(tag: str, table: Any, files: Files) -> dict[str, str]:
    return {"$": tag, "file": files.add("parquet", lambda path: write_table(table, path)).name}


def _save(array: Any, path: Path) -> None:
    from safetensors import SafetensorError
    from safetensors.numpy import save_file

    try:
        save_file({"array": array}, path)
    except SafetensorError as error:
        if code := re.search(r"os error (\d+)", str(error)):
            raise OSError(int(code[1]), str(error)) from None
        raise


def _build(name: str, fields: dict[str, Any]) -> Any:
    cls = _class_named(name)
    if unknown := sorted(set(fields) - set(_field_names(cls))):
        raise newer(f"A stored {name} has a field {unknown[0]!r}")
    return cls(**fields)


def _field_names(cls: Any) -> list[str]:
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls) if field.init]
    return list(cls._fields if issubclass(cls, tuple) else cls.model_fields)


@cache
def _class_named(name: str) -> type:
    for home in _HOMES:
        modules = pkgutil.iter_modules(import_module(home).__path__, f"{home}.")
        # A module of its own name comes first, which may spare importing the others.
        for module in sorted(modules, key=lambda each: each.name != f"{home}.{name.lower()}"):
            found = vars(import_module(module.name)).get(name)
            if isinstance(found, type) and found.__module__ == module.name:
                return found
    raise newer(f"A stored value is a {name!r}")
