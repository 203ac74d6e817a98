"""Gathers what a stored version holds, and writes its report."""

import logging
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from warploom.access import Access
from warploom.errors import InputError, StoreError
from warploom.pipeline.results import RESULTS
from warploom.pipeline.versions import Location, Stored, locate
from warploom.report.examples import examples_table
from warploom.report.page import Contents, render
from warploom.storage.backend import DamageError
from warploom.storage.catalog import name_from
from warploom.storage.disk import Disk
from warploom.storage.manifest import Manifest
from warploom.storage.outputs import replacing
from warploom.storage.pages import page_key, seal_page
from warploom.storage.store import Store

log = logging.getLogger(__name__)

_VERSIONS_IN_TRENDS = 200
_OUTSIDE_STORES = Path("warploom-reports")


def write_report(
    store: Store | Location | None,
    ref: Location,
    out: Path | None = None,
    access: Access | None = None,
) -> Path:
    """Draw a version, or a folder of results, and return the file's path.

    Without `out`, a writable store on disk keeps it in reports/; else ./warploom-reports does.
    It is no more readable than the version; from S3, than the `access` that a run gives.
    """
    if out and _holds_other_data(out):
        raise InputError(f"The report would replace {out}.", "Name a file that is new, or HTML.")
    stored = locate(ref, store)
    source, manifest, page = stored.source, stored.manifest, render(_contents(stored))
    on_disk = not isinstance(source, Store) or isinstance(source.backend, Disk)
    access = stored.access if on_disk or access is None else access
    key = page_key(manifest.name, manifest.version)
    if out is None and isinstance(source, Store) and isinstance(source.backend, Disk):
        with suppress(StoreError):  # it may be a colleague's store, or full
            source.backend.restrict(access)
            source.backend.write(key, seal_page(page))
            return source.backend.root / key
    number = f"-{manifest.version}" if manifest.version else ""
    out = out or _OUTSIDE_STORES / f"{name_from(manifest.name)}{number}.html"
    try:
        with replacing(out, access) as staged:
            staged.write_bytes(page)
    except OSError as error:
        raise InputError(
            f"Cannot write the report to {out}: {error.strerror}.",
            hint="Name a file, such as report.html, in a folder that has room for it.",
        ) from None
    return out


def _holds_other_data(path: Path) -> bool:
    with suppress(OSError):  # writing will explain it
        if path.is_file() and path.suffix.lower() not in (".html", ".htm"):
            with path.open("rb") as file:
                start = file.read(64).lstrip()
            return bool(start) and not start.startswith(b"<!doctype html>")
    return False


def _contents(stored: Stored) -> Contents:
    source, manifest = stored.source, stored.manifest
    if not (manifest.results.get("topics") or manifest.results.get("triangles")):
        raise InputError(
            f"{manifest.ref} has neither topics nor triangles to draw.",
            hint=f"`warploom show {manifest.ref} --json` prints what it has.",
        )
    model = stored.model() if manifest.results.get("topics") else None
    examples = []
    if "examples" in manifest.tables:
        examples = stored.table("examples").to_pylist()
    elif model is not None:
        examples = examples_table(model, stored.records()).to_pylist()
    count = stored.value("triangles")
    vertices = count.table() if count is not None and count.per_vertex else None
    if not isinstance(source, Store):
        return Contents(manifest.summary(), RESULTS, model, examples, vertices)

    entries = [e for e in source.catalog(manifest.name).listing() if e.version <= manifest.version]
    history = [asdict(entry) for entry in entries[-_VERSIONS_IN_TRENDS:]]
    previous = _previous(source, manifest, [entry.version for entry in entries[:-1]])
    return Contents(manifest.summary(), RESULTS, model, examples, vertices, previous, history)


def _previous(store: Store, manifest: Manifest, earlier: list[int]) -> dict[str, Any] | None:
    """The version that the run started from, else the last one before it that is still there."""
    if not earlier:
        return None
    number = manifest.parent if manifest.parent in earlier else earlier[-1]
    try:
        return store.resolve(f"{manifest.name}@{number}").summary()
    except (InputError, DamageError) as error:  # `gc` may be removing it just now
        log.warning("%s The report leaves out what has changed since.", error.message)
        return None
