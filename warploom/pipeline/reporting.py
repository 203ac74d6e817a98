"""Gathers what a stored version holds, and writes its report."""

import logging
import shlex
from contextlib import suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from warploom.access import Access
from warploom.errors import InputError, StoreError
from warploom.formatting import topic_name
from warploom.pipeline.lost_words import has_deleted_texts, only_known
from warploom.pipeline.overview import overview_of
from warploom.pipeline.results import RESULTS
from warploom.pipeline.versions import Location, Stored, locate, topic_names
from warploom.report.examples import examples_table
from warploom.report.page import Contents, render
from warploom.storage.backend import DamageError
from warploom.storage.catalog import name_from
from warploom.storage.disk import Disk
from warploom.storage.manifest import Manifest
from warploom.storage.outputs import replacing
from warploom.storage.pages import is_drawn_from, page_key, seal_page
from warploom.storage.store import DEFAULT_FOLDER, Store, fingerprint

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
    source, manifest = stored.source, stored.manifest
    on_disk = not isinstance(source, Store) or isinstance(source.backend, Disk)
    # Taken first, so that a label given meanwhile leaves the page outdated.
    basis = _basis(source, manifest) if isinstance(source, Store) and on_disk and not out else ""
    page = render(_contents(stored))
    access = stored.access if on_disk or access is None else access
    key = page_key(manifest.name, manifest.version)
    if out is None and isinstance(source, Store) and isinstance(source.backend, Disk):
        with suppress(StoreError):  # it may be a colleague's store, or full
            source.backend.restrict(access)
            source.backend.write(key, seal_page(page, basis))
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


def report_as_it_is(store: Store, ref: str) -> Path | None:
    """The version's page in the store, if drawing it again would give the same."""
    if isinstance(store.backend, Disk):
        manifest = store.resolve(ref)
        key = page_key(manifest.name, manifest.version)
        if is_drawn_from(store.backend.read(key) or b"", _basis(store, manifest)):
            store.backend.restrict(store.access(manifest), key)
            return store.backend.root / key
    return None


def _basis(store: Store, manifest: Manifest) -> str:
    """A digest of all on a page that can change after its version is committed."""
    versions = store.catalog(manifest.name)
    earlier = [entry.version for entry in versions.listing() if entry.version < manifest.version]
    shown = [manifest.version, *([_before(manifest, earlier)] if earlier else [])]
    labels = [sorted(versions.labels(number).items()) for number in shown]
    named = _arguments_for(store, manifest)
    return fingerprint(manifest.fingerprint, earlier, labels, named, version("warploom"))


def _holds_other_data(path: Path) -> bool:
    with suppress(OSError):  # writing will explain it
        if path.is_file() and path.suffix.lower() not in (".html", ".htm"):
            with path.open("rb") as file:
                start = file.read(64).lstrip()
            return bool(start) and not start.startswith(b"<!doctype html>")
    return False


def _contents(stored: Stored) -> Contents:
    source, manifest = stored.source, stored.manifest
    if not any(map(manifest.results.get, ("topics", "triangles", "groups"))):
        raise InputError(
            f"{manifest.ref} has neither topics nor triangles to draw.",
            hint=f"`warploom show {manifest.ref} --json` prints what it has.",
        )
    examples = []
    if "examples" in manifest.tables:
        examples = stored.table("examples").to_pylist()
    elif manifest.results.get("topics"):
        examples = examples_table(stored.model(), stored.records()).to_pylist()
    if not isinstance(source, Store):
        return Contents(manifest.summary(), RESULTS, overview_of(stored), examples, ref="FOLDER")

    entries = [e for e in source.catalog(manifest.name).listing() if e.version <= manifest.version]
    history = [asdict(entry) for entry in entries[-_VERSIONS_IN_TRENDS:]]
    before = _previous(source, manifest, [entry.version for entry in entries[:-1]])
    overview, previous = overview_of(stored, before), before.manifest.summary() if before else None
    names = topic_names(before) if before and before.manifest.results.get("topics") else {}
    if (
        previous
        and names
        and manifest.results.get("topics")
        and has_deleted_texts(manifest.sources)
    ):
        vocabulary = stored.table("vocabulary")["word"].combine_chunks()
        old = only_known(previous["topics"]["topics"], "words", vocabulary)
        previous = previous | {"topics": previous["topics"] | {"topics": old}}
        names = {topic["id"]: topic_name(topic) for topic in old}
    summary, ref = manifest.summary(), _arguments_for(source, manifest)
    return Contents(summary, RESULTS, overview, examples, previous, history, ref, names)


def _arguments_for(store: Store, manifest: Manifest) -> str:
    """What names the version in a command that is pasted into this folder's shell."""
    elsewhere = store.location != str(Path(DEFAULT_FOLDER).absolute())
    return shlex.join([manifest.ref, *(["--store", store.location] if elsewhere else [])])


def _before(manifest: Manifest, earlier: list[int]) -> int:
    """The version that the run started from, else the last one before it that is still there."""
    return manifest.parent if manifest.parent in earlier else earlier[-1]


def _previous(store: Store, manifest: Manifest, earlier: list[int]) -> Stored | None:
    if not earlier:
        return None
    try:
        return Stored(store, store.resolve(f"{manifest.name}@{_before(manifest, earlier)}"))
    except (InputError, DamageError) as error:  # `gc` may be removing it just now
        log.warning("%s The report leaves out what has changed since.", error.message)
        return None
