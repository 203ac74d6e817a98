"""Turns a run's results into the version to be: their JSON and tables, and the gates' verdicts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from warploom.gpu_kernels.threads import spread
from warploom.pipeline import gates, overview
from warploom.pipeline.documents import live_rows
from warploom.pipeline.likelihoods import alike
from warploom.pipeline.parts import keep_tokens, texts_at
from warploom.pipeline.results import RESULTS, TOPICS
from warploom.pipeline.run import Run
from warploom.pipeline.sliding import share_due
from warploom.pipeline.versions import Stored
from warploom.report import examples
from warploom.result import Result
from warploom.storage.manifest import Manifest
from warploom.storage.store import fingerprint
from warploom.values.arrays import HostArray
from warploom.values.refs import Ref
from warploom.values.texts import Texts

_STEPS = (
    *("ingest_text", "records", "ingest_edges", "graph", "configure_triangles", "triangles"),
    *("corpus", "configure_topics"),
)


def draft(run: Run) -> Manifest:
    values = {result.name: run.refs[result.name] for result in run.results}
    with run.step("evaluate"):
        shown = {result.name: presented(run, result) for result in run.results}
        summaries = {name: each["summary"] for name, each in shown.items()}
        tables = {name: ref for each in shown.values() for name, ref in each["tables"].items()}
        values["overview"] = overview_ref(run)
        if "topics" in values:
            tables["examples"], values["records"] = examples_ref(run), run.refs["records"]
            values["texts"] = _texts(run)
            values |= {"together": run.refs["ids"]} if run.together_column else {}
            keep_tokens(run, run.refs["ingest_text"])
            if run.current and run.current.values.get("topics") == values["topics"]:
                summaries["topics"] = _carried_over(summaries["topics"])
    read = [run.keys[f"ingest_{kind}"] for kind in run.params.inputs]
    made = Manifest(
        run.name,
        results=summaries,
        values=values,
        tables=tables,
        intermediates=tuple(dict.fromkeys([*run.reusable, *run.refs.values()])),
        fingerprint=fingerprint(read, values, tables, run.params.gates),
        request=run.request,
        steps=_in_order(run.keys),
        parameters=run.params.model_dump(mode="json", exclude={"name", "store", "report"})
        | {"as_of": run.params.timing.as_of},
        sources=[account for kind in run.params.inputs for account in run.accounts[kind]],
        places=run.places,
        warnings=list(dict.fromkeys(w for told in _in_order(run.warnings).values() for w in told)),
        reused=[name for name, reused in _in_order(run.reused).items() if reused],
        seconds=_in_order(run.seconds),
        parent=run.current.version if run.current else None,
    )
    baseline = run.current.summary() if run.current else None
    equal, due = alike(run, values), partial(share_due, run)
    verdicts = gates.judge(run.params.gates, made.summary(), baseline, equal, due)
    return replace(made, gates=verdicts)


def presented(run: Run, result: Result) -> Any:
    """A result's JSON, tables and mentions. Where they are reused, its value is not loaded."""
    ref = run.refs[result.name]
    records = run.refs["records"] if "text" in result.needs else None

    def present() -> dict[str, Any]:
        value = run.load(ref)
        tables = result.tables(value, records and run.load(records))
        return {
            "summary": result.summary(value),
            "tables": dict(zip(tables, spread(run.store.put_table, tables.values()), strict=True)),
            "mentions": result.mentions(value),
        }

    return run.load(run.substep("tables", [result.name, ref, records, result.revision], present))


def _in_order(by_step: dict[str, Any]) -> dict[str, Any]:
    """Whichever branch was quicker, steps are listed alike."""
    names = dict.fromkeys([*_STEPS, *(result.name for result in RESULTS), *sorted(by_step)])
    return {name: by_step[name] for name in names if name in by_step}


def profiles_ref(run: Run) -> Ref:
    """The version before is not in the key: an unchanged model keeps the map that it first got."""

    def make() -> pa.Table:
        before = Stored(run.store, run.current) if run.current else None
        return overview.profiles_after(before, run.load(run.refs["topics"]))

    return run.substep("profiles", [run.name, run.refs["topics"], overview.REVISION], make)


def overview_ref(run: Run) -> Ref:
    values = {result.name: run.refs[result.name] for result in run.results}
    topics = profiles_ref(run) if "topics" in values else None
    records, ingested = run.refs.get("records"), run.refs.get("ingest_text")
    together = run.refs["ids"] if run.together_column else None

    def make() -> Any:
        return overview.make_overview(
            {name: run.load(ref) for name, ref in values.items()},
            records and run.load(records),
            partial(_texts_at, run),
            topics and run.load(topics),
            together and run.load(together),
        )

    key = [topics, values, records, together, ingested, run.refs.get("live"), overview.REVISION]
    return run.substep("overview", key, make)


def _texts(run: Run) -> Ref:
    sources = run.load(run.refs["ingest_text"])
    files = [ref.name for source in sources for ref in source["content"]]
    rows = [count for source in sources for count in source["rows"]]
    return run.store.put(Texts(files, rows, run.refs.get("live")))


def examples_ref(run: Run) -> Ref:
    others = (presented(run, result) for result in run.results if result is not TOPICS)
    linked = [vertex for each in others for vertex in each["mentions"]]
    typical = typical_ref(run)

    def make() -> Ref:
        return run.store.put_table(_examples(run, linked, run.load(typical)))

    return run.substep("examples", [*_examples_key(run), linked], make)


def typical_ref(run: Run) -> Ref:
    """Most of the examples, and those that need not wait for the analyses."""
    return run.substep("typical", _examples_key(run), partial(_examples, run))


def _examples_key(run: Run) -> list[Any]:
    read = (run.refs.get(name) for name in ("topics", "ingest_text", "records", "live"))
    return [*read, examples.REVISION]


def _examples(run: Run, linked: Sequence[Any] = (), typical: pa.Table | None = None) -> pa.Table:
    model, records = run.load(run.refs["topics"]), run.load(run.refs["records"])
    return examples.examples_table(model, records, partial(_texts_at, run), linked, typical)


def _texts_at(run: Run, rows: HostArray) -> pa.Array:
    live = live_rows(run)
    stored = rows if live is None else np.flatnonzero(live)[rows]
    return texts_at(run.store, run.refs["ingest_text"], stored)


def _carried_over(summary: dict[str, Any]) -> dict[str, Any]:
    """The summary of an unchanged model, without the news of the night when it was trained."""
    drifted = [c for c in summary.get("changes", ()) if "since_labelled" in c]  # still true
    ids = {change["id"] for change in drifted}
    topics = [t if t["id"] in ids else {**t, "status": "same"} for t in summary["topics"]]
    drift = {"new": 0, "faded": 0, "changed": len(drifted), "unknown_share": 0.0}
    return {**summary, "topics": topics, "changes": drifted, **drift}
