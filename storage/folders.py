"""The folder that `--out`, `export` and `model.save` write: tables, a summary and the model."""

from __future__ import annotations

import json
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warploom.access import ANYONE, Access
from warploom.errors import InputError
from warploom.result import Analysis, Result
from warploom.storage import parquet
from warploom.storage.backend import DamageError
from warploom.storage.catalog import name_from, now
from warploom.storage.disk import STAGING, Disk
from warploom.storage.manifest import Manifest
from warploom.storage.objects import Objects
from warploom.storage.outputs import is_plain
from warploom.storage.records import read_record, seal
from warploom.values.refs import Ref

if TYPE_CHECKING:
    import pyarrow as pa


INDEX, SUMMARY = "model/index.json", "summary.json"


def is_folder(path: str | os.PathLike[str]) -> bool:
    return os.path.isfile(Path(path, INDEX))  # noqa: PTH113 (Path's raises on an overlong name)


def read_folder(path: str | os.PathLike[str]) -> tuple[Objects, Manifest]:
    """A folder's manifest, and where to load its values from."""
    record = read_record(Disk(Path(path)), INDEX) if is_folder(path) else None
    if record is None:
        raise InputError(
            f"{os.fspath(path)!r} holds no warploom results.",
            hint="Give a folder that --out, `warploom export` or `model.save` wrote.",
        )
    objects = _objects(Disk(Path(path)))
    return objects, Manifest.from_stored(objects.load(Ref.parse(record["manifest"])))


def check_out(out: Path, tables: Iterable[str] = ()) -> None:
    """Refuse a place that cannot take results with these tables; worth asking before long work."""
    nearest = next(place for place in (out, *out.absolute().parents) if os.path.lexists(place))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(
            f"Cannot write results to {out}: {nearest} is not a folder that this user may write.",
            hint="Name a folder, which need not exist yet.",
        )
    files = [out / f"{name}.parquet" for name in tables]
    ours = [*files, out / SUMMARY, out / INDEX] if files else []
    odd = [file for file in ours if not is_plain(file)]
    if odd := odd + [
        folder for folder in (out / "model", out / STAGING) if ours and folder.is_symlink()
    ]:
        raise InputError(
            f"The results would replace {odd[0]}, which is a link or no regular file.",
            hint="Name another folder, or move it.",
        )
    theirs = [file for file in files if os.path.lexists(file) and not parquet.is_our_table(file)]
    if files and os.path.lexists(out / SUMMARY) and not any(out.glob(f"model/{'?' * 64}.json")):
        theirs.append(out / SUMMARY)
    if theirs:
        raise InputError(
            f"The results would replace {theirs[0]}, which warploom did not write.",
            hint="Name another folder, or move that file.",
        )


def write_folder(
    out: Path,
    known: Sequence[Result],
    given: Mapping[str, Any],
    records: pa.Table | None = None,
    access: Access = ANYONE,
    graph: str = "",
) -> list[Path]:
    """Write results' values, given by name, and return the files meant for users.

    A result of another kind that the folder holds already is kept, so that `topics` and
    `triangles` can share one. A run's analysis is not, since it was made from what is replaced.
    Nor is a result of other edges than those for which `graph` stands.
    """
    new = [result for result in known if result.name in given]
    tables = {name: t for r in new for name, t in r.tables(given[r.name], records).items()}
    check_out(out, tables)
    disk, summaries, values = Disk(out), {}, dict[str, Ref]()
    disk.restrict(access)
    with suppress(InputError, DamageError):  # nothing is there, or nothing worth keeping
        _, before = read_folder(out)
        graph = graph or before.request
        for result in known:
            stale = isinstance(result, Analysis) and (before.version or not result.stays(given))
            stale = stale or ("edges" in result.needs and graph != before.request)
            if result.name in before.values and not (result in new or stale):
                disk.restrict(disk.access(INDEX))
                summaries[result.name] = before.results[result.name]
                kept = [result.name, *(["records"] if "text" in result.needs else [])]
                values |= {name: before.values[name] for name in kept if name in before.values}
    summaries |= {result.name: result.summary(given[result.name]) for result in new}
    stored = {**given, **({} if records is None else {"records": records})}
    values |= {name: _objects(disk).put(value) for name, value in stored.items()}
    held = [name for result in known if result.name in values for name in result.table_names]
    _remove_other_tables(disk, known, held)
    manifest = Manifest(out.resolve().name, summaries, values, created=now(), request=graph)
    files = {f"{name}.parquet": table for name, table in tables.items()}
    return [out / name for name in _finish(disk, manifest, files, summaries)]


def export(
    source: Objects,
    manifest: Manifest,
    out: Path,
    known: Sequence[Result],
    access: Access,
    renewed: Mapping[str, pa.Table] | None = None,
) -> list[Path]:
    """Copy a stored version to a folder, but for `renewed` tables. Gives the files for users."""
    plain = {name: ref for name, ref in manifest.values.items() if ref.kind != "json"}
    check_out(out, [*manifest.tables, *(renewed or ())])
    named = {**manifest.tables, **plain}
    # Checked first, so that a damaged version writes nothing.
    files = {f"{name_from(name)}.{ref.kind}": source.path(ref) for name, ref in named.items()}
    derived = {name for result in known for name in result.table_names}  # `load` makes these anew
    tables = {name: ref for name, ref in manifest.tables.items() if name not in derived}
    needed = source.closure([*manifest.values.values(), *tables.values()])
    paths = {ref: source.path(ref) for ref in needed}
    disk = Disk(out)
    disk.restrict(access)
    for ref, path in paths.items():
        disk.write(_objects(disk).key(ref), path)
    _remove_other_tables(disk, known, manifest.tables)
    newer = {f"{name}.parquet": table for name, table in (renewed or {}).items()}
    written = _finish(disk, replace(manifest, tables=tables), files | newer, manifest.summary())
    return [out / name for name in written]


def _remove_other_tables(disk: Disk, known: Sequence[Result], kept: Collection[str]) -> None:
    """Those of earlier results would pass for a part of the new ones."""
    names = {"examples", *(name for result in known for name in result.table_names)} - set(kept)
    paths = (disk.root / f"{name}.parquet" for name in names)
    disk.delete(*(p.name for p in paths if p.exists() and is_plain(p) and parquet.is_our_table(p)))


def _finish(
    disk: Disk, manifest: Manifest, files: Mapping[str, pa.Table | Path], summary: Mapping[str, Any]
) -> list[str]:
    """Each file appears whole, and the index last, so a failure leaves the old model usable."""
    objects = _objects(disk)
    for name, content in files.items():
        with disk.scratch() as scratch:
            if not isinstance(content, Path):
                parquet.write_table(content, scratch / name)
            disk.write(name, content if isinstance(content, Path) else scratch / name)
    disk.write(SUMMARY, json.dumps(summary, indent=2).encode() + b"\n")
    ref = objects.put(manifest.stored())
    disk.write(INDEX, seal({"manifest": ref.name}))

    needed = objects.closure([ref])
    for file in disk.under("model"):
        with suppress(ValueError):  # a file that is not ours
            if Ref.parse(file.key.removeprefix("model/")) not in needed:
                disk.delete(file.key)
    with suppress(OSError):
        (disk.root / STAGING).rmdir()
    return [*files, SUMMARY]


def _objects(disk: Disk) -> Objects:
    return Objects(disk, prefix="model/")
