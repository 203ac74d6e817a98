"""A run's documents: those of its sources' stored rows that count tonight."""

from typing import Any

import numpy as np

from warploom.analyses.groups.together import keeping, split_together
from warploom.params.inputs import EdgeInput, TextInput
from warploom.pipeline import edge_parts, erasing, parts, selecting
from warploom.pipeline.run import Run
from warploom.progress import timed
from warploom.readers.rows import TEXT_REVISION
from warploom.readers.vectors import split_vectors
from warploom.times import settling
from warploom.values.arrays import HostArray
from warploom.values.refs import Ref


def ingest_documents(run: Run, options: TextInput) -> Ref:
    """Store the sources, and give the run `records`, `ids` and, unless all rows count, `live`."""
    asked, options = options, keeping(options, run.together_column)
    try:
        chosen = _chosen(run, parts.ingest_text(run, options), options)
    except selecting.BlankedError:
        run.unblanking = True
        chosen = _chosen(run, parts.ingest_text(run, options), options)
    if not run.shares_files:  # else their edges may have to be read yet
        run.release_sources("text")
    run.refs |= chosen["refs"]
    for account, skipped in zip(run.accounts["text"], chosen["skipped"], strict=True):
        account["rows"] -= sum(skipped.values())
        account["skipped"] = account["skipped"] | skipped
    if run.params.edges and run.together_column:
        _add_together(run, asked, run.params.edges)
    if not chosen["to_erase"]:
        return run.refs["ingest_text"]
    with timed(run.seconds, "records"):
        return erasing.erase(run, run.load(chosen["to_erase"]))


def _chosen(run: Run, ingested: Ref, options: TextInput) -> Any:
    timing, put = run.params.timing, run.store.put
    linked, edge_keys = edge_parts.linked_sources(run)

    def choose() -> dict[str, Any]:
        sources, blank = parts.stored_sources(run, ingested), erasing.blanked_rows(run)
        chosen = selecting.select(sources, options, timing, blank, linked)
        (records, vectors), live = split_vectors(chosen.records, chosen.place), chosen.live
        ids = records.select([name for name in ("id", "vertex") if name in records.column_names])
        deleted = np.flatnonzero(chosen.fates == selecting.Fate.DELETED)
        refs = {"records": put(records)}
        refs["ids"] = refs["records"] if ids.num_columns == records.num_columns else put(ids)
        refs |= {} if vectors is None else {"vectors": put(vectors)}
        if any(map(len, chosen.unlinked)):
            refs["unlinked"] = put(chosen.unlinked)
        return {
            "refs": refs | ({} if live is None else {"live": put(live)}),
            "skipped": chosen.skipped,
            "to_erase": put(deleted) if len(deleted) > len(blank) else None,
        }

    dating = options.time_column and [timing, settling.REVISION]
    key = [ingested, options.duplicates, dating, edge_keys]
    with run.step("records"):
        return run.load(run.substep("records", [*key, TEXT_REVISION, selecting.REVISION], choose))


def _add_together(run: Run, text: TextInput, edges: EdgeInput) -> None:
    ids, records = run.refs["ids"], run.refs["records"]

    def split() -> dict[str, Ref]:
        tables = split_together(run.load(ids), run.load(records), text, edges)
        return dict(zip(("ids", "records"), map(run.store.put, tables), strict=True))

    key = [ids, records, text.kept, edges.split, edges.target_pattern]
    run.refs |= run.load(run.substep("together", key, split))


def live_rows(run: Run) -> HostArray | None:
    """Whether each stored row is a document. None if all are."""
    return run.load(run.refs["live"]) if "live" in run.refs else None
