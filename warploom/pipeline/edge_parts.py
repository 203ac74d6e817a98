"""Each edge source's stored part: its rows as numbers, and its distinct ids. A graph joins them."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from warploom.doubts import doubt, held, muted
from warploom.gpu_kernels.threads import spread
from warploom.graphs import changes
from warploom.graphs.home import Home
from warploom.graphs.row_files import read_ids, read_rows, write_ids, write_rows
from warploom.graphs.rows import EdgePart, in_pieces
from warploom.params.inputs import EdgeInput
from warploom.pipeline.ingesting import Parsed, ingest_sources, source_names, with_skipped_rows
from warploom.pipeline.row_links import Linked, same_files
from warploom.pipeline.run import Run
from warploom.readers import edges, text
from warploom.readers.graphs.ends import Ends
from warploom.readers.ingesting import writing
from warploom.readers.rows import EDGES_REVISION, TEXT_REVISION
from warploom.readers.sources import Source
from warploom.storage.backend import DamageError
from warploom.storage.store import fingerprint
from warploom.times import settling
from warploom.times.moments import TIME
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy
from warploom.values.graph import NO_TIME, Edges
from warploom.values.inputs import IngestReport
from warploom.values.refs import Ref

_LAYOUT = 2  # of a part's files; raise it when stored ones can no longer be read
_REVISION = 1000 * _LAYOUT + EDGES_REVISION
_ID_FILES = ("names", "declared")


def ingest_edges(run: Run, options: EdgeInput) -> Ref:
    """Store each source's part, and keep it in memory for the graph."""
    said: set[str] = set()
    home, text_options = Home(run.params.compute), run.params.text
    run.sources("edges")
    as_text = {edge.name: source for _, source, edge in _shared(run)}
    run.linked = list(as_text)

    def parse(source: Source, folder: Path) -> Parsed:
        if early := run.parsed_early.pop(source.key(options), None):
            parsed, doubts = early
            for each in doubts:
                doubt(each)
            return parsed
        if text_options and source.name in as_text:
            read = text.edges_beside(as_text[source.name], text_options, options, folder, said)
            return store_rows(run, *read, folder)
        part, report = edges.read_part(source, options, folder / "bad.jsonl", said, home)
        return _store(run, part, report, folder)

    ingested = ingest_sources(run, "edges", parse, lambda s: _inputs(run, as_text.get(s.name)))
    if run.found("text"):
        run.release_sources("text")
    return ingested


def linked_sources(run: Run) -> tuple[Linked | None, list[Any]]:
    """The text sources that are edges too, before those are ingested, and a key for their edges."""
    shared = {at: pair for at, *pair in _shared(run)}
    text_options, options = run.params.text, run.params.edges
    if not (shared and text_options and options):
        return None, []
    keys = {at: [edge.key(options), *_inputs(run, source)] for at, (source, edge) in shared.items()}

    def stored(at: int) -> Parsed:
        key = keys[at][0]
        if key not in run.parsed_early:
            with suppress(DamageError):
                if ref := run.store.result_of("ingest_edges", keys[at]):
                    run.store.check(ref)
                    return dict(run.load(ref))
            with run.store.scratch() as folder, held() as doubts:
                read = text.edges_beside(shared[at][0], text_options, options, folder, set())
                run.parsed_early[key] = store_rows(run, *read, folder), doubts
        return run.parsed_early[key][0]

    def part(at: int) -> EdgePart:
        files = stored(at)["files"]
        return _part(files, _loaded([files], run.load))

    return Linked(list(shared), options, part), list(keys.items())


def _shared(run: Run) -> list[tuple[int, Source, Source]]:
    return same_files(run.found("text"), run.found("edges"))


def _inputs(run: Run, as_text: Source | None) -> list[Any]:
    """Edges that name their documents depend on how those were read."""
    if as_text and run.params.text:
        return [_REVISION, as_text.key(run.params.text), TEXT_REVISION]
    return [_REVISION]


def are_new(run: Run, edge_source: Source, text_source: Source, options: EdgeInput) -> bool:
    """Whether these edges are in the text's own file, and have yet to be parsed."""
    key = [edge_source.key(options), *_inputs(run, text_source)]
    known = run.store.result_of("ingest_edges", key)
    return not known and edge_source.digest() == text_source.digest()


def store_rows(run: Run, batches: Iterable[Ends], report: IngestReport, folder: Path) -> Parsed:
    """Store the edges that were parsed along with a source's text."""
    return _store(run, edges.gathered(batches, Home(run.params.compute)), report, folder)


def row_files(run: Run, ingested: Ref) -> list[Ref]:
    return [ref for files in run.load(ingested) for refs in files.values() for ref in refs]


def edges_key(run: Run, ingested: Ref) -> list[Any]:
    """All that `stored_edges` reads."""
    timing = run.params.timing
    unlinked = run.refs.get("unlinked")
    timed = [*(timing.span() or ()), timing.timezone, timing.date_order, settling.REVISION]
    return [
        ingested,
        *([unlinked, _linked_positions(run)] if unlinked else []),
        *(timed * _are_timed(run)),
    ]


def stored_edges(run: Run, ingested: Ref) -> Edges:
    """The rows that count, of all sources."""
    name, home = source_names(run, "edges"), Home(run.params.compute)
    return edges.join_parts(_parts(run, ingested), name, home, run.params.timing)


def row_times(run: Run, ingested: Ref) -> list[pa.Array]:
    """The times of all rows that do not delete, in the window or not. Some may be null."""
    always = run.params.timing.model_copy(update={"window": None, "as_of": None})
    timed = [part for part in _parts(run, ingested) if any(rows.moments for rows in part.pieces)]
    pieces = (rows for part in changes.within(timed, always) for rows in part.pieces)
    adding = (rows if rows.deleted is None else rows.where(~rows.deleted) for rows in pieces)
    return [
        from_numpy(r.times, r.times != NO_TIME).cast(TIME) for r in adding if r.times is not None
    ]


def offer_rows(run: Run, ingested: Ref) -> None:
    """Let an analysis read `edge_rows` for their times: the `stored_edges`, or none if untimed.

    They are joined only if one does.
    """

    def make() -> Edges:
        if not _are_timed(run):
            return Edges(np.empty(0, np.int32), np.empty(0, np.int32))
        with muted():  # building the graph has told them
            return stored_edges(run, ingested)

    ref = run.refs["edge_rows"] = run.store.put(
        {"edge_rows": fingerprint(*edges_key(run, ingested))}
    )
    run.store.forget(ref)
    run.store.remake_with(ref, make)


def _are_timed(run: Run) -> bool:
    return any("time" in account["columns"] for account in run.accounts["edges"])


def _parts(run: Run, ingested: Ref) -> list[EdgePart]:
    """Those that this run has just made are taken from memory, and the others loaded."""
    sources = run.load(ingested)
    unlinked: dict[int, HostArray] = {}
    if "unlinked" in run.refs:
        unlinked = dict(zip(_linked_positions(run), run.load(run.refs["unlinked"]), strict=True))
    loaded = _loaded(sources, run.store.take)
    return [
        replace(
            _part(files, loaded),
            place=edges.place_in(account["source"], account["format"]),
            unlinked=unlinked.get(at),
        )
        for at, (files, account) in enumerate(zip(sources, run.accounts["edges"], strict=True))
    ]


def _loaded(sources: list[dict[str, list[Ref]]], fetch: Callable[[Ref], Any]) -> dict[Ref, Any]:
    def load(file: tuple[str, Ref]) -> Any:
        if isinstance(taken := fetch(file[1]), Path):
            return read_ids(taken) if file[0] in _ID_FILES else [read_rows(taken)]
        return taken

    wanted = dict.fromkeys((kind, ref) for each in sources for kind in each for ref in each[kind])
    return dict(zip((ref for _, ref in wanted), spread(load, wanted), strict=True))


def _part(files: dict[str, list[Ref]], loaded: dict[Ref, Any]) -> EdgePart:
    return EdgePart(
        [rows for ref in files["rows"] for rows in loaded[ref]],
        names=loaded[files["names"][0]] if files["names"] else None,
        declared=loaded[files["declared"][0]] if files["declared"] else None,
    )


def _linked_positions(run: Run) -> list[int]:
    """Where each text source that is edges too stands among the edge sources."""
    positions = {account["source"]: at for at, account in enumerate(run.accounts["edges"])}
    return [positions[name] for name in run.linked]


def _store(run: Run, part: EdgePart, report: IngestReport, folder: Path) -> Parsed:
    """Write the part's files side by side. Loading one in this run gives what it was made from."""
    jobs: list[tuple[str, Any, Callable[[Any, Path], None]]] = [
        (kind, ids, write_ids)
        for kind, ids in zip(_ID_FILES, (part.names, part.declared), strict=True)
        if ids is not None
    ]
    jobs += [("rows", group, write_rows) for group in in_pieces(part.pieces)]

    def store(at: int) -> Ref:
        kind, content, write = jobs[at]
        with writing(path := folder / f"{kind}-{at}.parquet"):
            write(content, path)
        run.store.remember(ref := run.store.put_file(path), content)
        return ref

    files: dict[str, list[Ref]] = {kind: [] for kind in ("rows", *_ID_FILES)}
    for (kind, *_), ref in zip(jobs, spread(store, range(len(jobs))), strict=True):
        files[kind].append(ref)
    return with_skipped_rows(run, files, report)
