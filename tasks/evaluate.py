"""Relates the topics to the graph, and judges the run against its gates."""

from typing import Any

from warploom.api import cohesion, gates
from warploom.api.versions import store_tables
from warploom.progress import timed
from warploom.storage.manifest import Manifest
from warploom.storage.store import fingerprint
from warploom.tasks.ingest import stored_documents
from warploom.tasks.likelihoods import alike
from warploom.tasks.run import Run
from warploom.tasks.step import step
from warploom.values.refs import Ref


@step
def measure_cohesion(run: Run, graph: Ref, model: Ref) -> Ref:
    """Count the edges and triangles within each topic, against shuffled topics."""
    return run.reuse_or_make(
        "cohesion",
        [graph, model, cohesion.REVISION, run.device.kind],
        lambda: cohesion.measure_cohesion(run.load(graph), run.load(model), run.params.compute),
    )


@step
def evaluate(run: Run, results: dict[str, Ref]) -> list[dict[str, Any]]:
    """Draft the version that these results make, and give its gates' verdicts."""
    with timed(run.seconds, "evaluate"):
        values = {name: run.load(ref) for name, ref in results.items()}
        text = run.made.get("ingest_text")
        documents = stored_documents(run, text.ref) if text else None
        tables = store_tables(run.store, **values, documents=documents)
        summaries = {name: value.summary() for name, value in values.items()}
    if (
        run.current
        and "topics" in results
        and results["topics"] == run.current.values.get("topics")
    ):
        summaries["topics"] = _unchanged(summaries["topics"])
    run.draft = _draft(run, results, summaries, tables)
    baseline = run.current.summary() if run.current else None
    return gates.judge(run.params.gates, run.draft.summary(), baseline, alike(run, results))


def _unchanged(summary: dict[str, Any]) -> dict[str, Any]:
    """The summary of a model that was carried over, without the news of when it was trained."""
    drifted = [c for c in summary.get("changes", ()) if "since_labelled" in c]  # still true
    ids = {change["id"] for change in drifted}
    topics = [t if t["id"] in ids else {**t, "status": "same"} for t in summary["topics"]]
    return {**summary, "topics": topics, "changes": drifted}


def _draft(
    run: Run, results: dict[str, Ref], summaries: dict[str, Any], tables: dict[str, Ref]
) -> Manifest:
    parsed = [ref for refs in run.parsed.values() for ref in refs]
    read = [run.keys[f"ingest_{kind}"] for kind in run.sources]
    return Manifest(
        run.name,
        results=summaries,
        values=results,
        tables=tables,
        intermediates=(*parsed, *(made.ref for made in run.made.values())),
        fingerprint=fingerprint(read, results, run.params.gates),
        steps=run.keys,
        parameters=run.params.model_dump(mode="json", exclude={"name", "store", "report"}),
        sources=[source for sources in run.sources.values() for source in sources],
        reused=[name for name, made in run.made.items() if made.reused],
        seconds=run.seconds,
        parent=run.current.version if run.current else None,
    )
