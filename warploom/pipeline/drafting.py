"""Turns a run's results into the version to be: their JSON and tables, and the gates' verdicts."""

from dataclasses import replace
from functools import partial
from typing import Any

from warploom.pipeline import gates
from warploom.pipeline.likelihoods import alike
from warploom.pipeline.parts import stored_documents
from warploom.pipeline.run import Run
from warploom.report import examples
from warploom.result import Result
from warploom.storage.manifest import Manifest
from warploom.storage.store import fingerprint
from warploom.values.refs import Ref


def draft(run: Run) -> Manifest:
    values = {result.name: run.refs[result.name] for result in run.results}
    with run.step("evaluate"):
        shown = {result.name: _presented(run, result) for result in run.results}
        summaries = {name: each["summary"] for name, each in shown.items()}
        tables = {name: ref for each in shown.values() for name, ref in each["tables"].items()}
        if "topics" in values:
            linked = [vertex for each in shown.values() for vertex in each["mentions"]]
            tables["examples"], values["records"] = _examples(run, linked), run.refs["records"]
            if run.current and run.current.values.get("topics") == values["topics"]:
                summaries["topics"] = _carried_over(summaries["topics"])
    read = [run.keys[f"ingest_{kind}"] for kind in run.accounts]
    made = Manifest(
        run.name,
        results=summaries,
        values=values,
        tables=tables,
        intermediates=tuple(dict.fromkeys([*run.reusable, *run.refs.values()])),
        fingerprint=fingerprint(read, values, tables, run.params.gates),
        steps=run.keys,
        parameters=run.params.model_dump(mode="json", exclude={"name", "store", "report"}),
        sources=[account for accounts in run.accounts.values() for account in accounts],
        places=run.places,
        warnings=list(dict.fromkeys(each for told in run.warnings.values() for each in told)),
        reused=[name for name, reused in run.reused.items() if reused],
        seconds=run.seconds,
        parent=run.current.version if run.current else None,
    )
    baseline = run.current.summary() if run.current else None
    verdicts = gates.judge(run.params.gates, made.summary(), baseline, alike(run, values))
    return replace(made, gates=verdicts)


def _presented(run: Run, result: Result) -> Any:
    """A result's JSON, tables and mentions. Where they are reused, its value is not loaded."""
    ref = run.refs[result.name]
    records = run.refs["records"] if "text" in result.needs else None

    def present() -> dict[str, Any]:
        value = run.load(ref)
        tables = result.tables(value, records and run.load(records))
        return {
            "summary": result.summary(value),
            "tables": {name: run.store.put_table(table) for name, table in tables.items()},
            "mentions": result.mentions(value),
        }

    return run.load(run.substep("tables", [result.name, ref, records, result.revision], present))


def _examples(run: Run, linked: list[Any]) -> Ref:
    model, ingested = run.refs["topics"], run.refs["ingest_text"]
    key = [model, ingested, linked, examples.REVISION]
    return run.substep("examples", key, partial(_make_examples, run, linked))


def _make_examples(run: Run, linked: list[Any]) -> Ref:
    model, records = run.load(run.refs["topics"]), run.load(run.refs["records"])
    documents = stored_documents(run, run.refs["ingest_text"])
    return run.store.put_table(examples.examples_table(model, records, documents, linked))


def _carried_over(summary: dict[str, Any]) -> dict[str, Any]:
    """The summary of an unchanged model, without the news of the night when it was trained."""
    drifted = [c for c in summary.get("changes", ()) if "since_labelled" in c]  # still true
    ids = {change["id"] for change in drifted}
    topics = [t if t["id"] in ids else {**t, "status": "same"} for t in summary["topics"]]
    return {**summary, "topics": topics, "changes": drifted}
