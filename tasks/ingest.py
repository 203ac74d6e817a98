"""Reads the raw files into Parquet. A file whose content is known is not parsed again."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from warploom.params.inputs import EdgeInput, FileInput, TextInput
from warploom.progress import advance, timed
from warploom.readers import edges, text
from warploom.readers.files import Kind
from warploom.readers.rows import EDGES_REVISION, TEXT_REVISION
from warploom.readers.sources import Source, SourceError, find_sources
from warploom.storage.store import Made, Store
from warploom.tasks.run import Run
from warploom.tasks.step import step
from warploom.values.graph import Edges
from warploom.values.inputs import Documents, IngestReport
from warploom.values.refs import Ref

log = logging.getLogger(__name__)

Reader = Callable[[Source, Any, Path], IngestReport]


@step
def ingest_text(run: Run, files: TextInput) -> Ref:
    """Store each source's documents."""
    return _ingest(run, "text", files, partial(text.ingest_text, said=set()), TEXT_REVISION)


@step
def ingest_edges(run: Run, files: EdgeInput) -> Ref:
    """Store each source's edge rows."""
    return _ingest(run, "edges", files, partial(edges.ingest_edges, said=set()), EDGES_REVISION)


def stored_documents(run: Run, rows: Ref) -> Documents:
    """What `ingest_text` stored."""
    return text.load_documents([run.load(file) for file in run.load(rows)])


def stored_edges(run: Run, rows: Ref) -> Edges:
    """What `ingest_edges` stored."""
    return edges.load_edges([run.load(file) for file in run.load(rows)])


def _ingest(run: Run, kind: Kind, files: FileInput, read: Reader, revision: int) -> Ref:
    """A Ref to the list of the sources' Parquet files."""
    name, store = f"ingest_{kind}", run.store
    keys, rows, accounts, kept = [], [], [], []
    with timed(run.seconds, name):
        sources = _sources(run, kind, files)
        for done, source in enumerate(sources, start=1):
            parse = partial(_parse, store, source, files, read)
            keys.append(source.key(files))
            made = store.reuse_or_make(name, [keys[-1], revision], parse)
            parsed = store.load(made.ref)
            rows.append(parsed["rows"])
            kept.append(made.ref)
            account = asdict(replace(parsed["report"], source=source.name))
            accounts.append(
                {"kind": kind, "digest": source.digest(), "reused": made.reused, **account}
            )
            advance(f"Reading {kind}", done, len(sources))
    run.sources[kind], run.parsed[kind] = accounts, kept
    reused = all(account["reused"] for account in accounts)
    listed = run.record(name, keys, Made(store.put(rows), reused))
    del run.found[kind]  # and with them their temporary copies
    return listed


def _sources(run: Run, kind: Kind, files: FileInput) -> list[Source]:
    """A retry looks for them anew only if one has changed: a pipe would be empty by then."""
    with suppress(KeyError, SourceError):
        for source in run.found[kind]:
            source.check_unchanged()
        return run.found[kind]
    run.found[kind] = find_sources(files.paths, kind)
    return run.found[kind]


def _parse(store: Store, source: Source, files: FileInput, read: Reader) -> dict[str, Any]:
    with store.scratch() as folder:
        report = read(source, files, folder / "rows.parquet")
        skipped = store.put_file(Path(report.bad_lines)) if report.bad_lines else None
        rows = store.put_file(folder / "rows.parquet")
    if skipped:
        report = replace(report, bad_lines=store.objects.key(skipped))
        log.info("The skipped rows are kept in %s/%s", store.location, report.bad_lines)
    return {"rows": rows, "bad_lines": skipped, "report": report}
