"""The pipeline: from raw text and edge lists to one committed version."""

from contextlib import chdir
from pathlib import Path
from typing import Any

from prefect import flow

from warploom.flows.crashes import watch_for_crashes
from warploom.flows.report_links import link_report
from warploom.flows.sturdy import sturdy_flow
from warploom.flows.watching import print_outcome, watched
from warploom.params.pipeline import Pipeline
from warploom.pipeline import ahead
from warploom.pipeline.file import read_pipeline
from warploom.pipeline.gates import enforce
from warploom.pipeline.head_start import early_notes, run_of
from warploom.pipeline.run import Run
from warploom.tasks.arrays import build_corpus, build_graph
from warploom.tasks.configure import configure_topics, configure_triangles
from warploom.tasks.evaluate import (
    analyse,
    evaluate,
    graph_tables,
    map_topics,
    sum_up,
    topic_tables,
)
from warploom.tasks.ingest import find_inputs, ingest_edges, ingest_text
from warploom.tasks.publish import commit, publish, write_report
from warploom.tasks.topics import train_topics
from warploom.tasks.triangles import count_triangles


@sturdy_flow(
    name="warploom",
    on_completion=[print_outcome],
    on_failure=[print_outcome],
)
def pipeline(params: Pipeline) -> dict[str, Any]:
    """Find the topics of the text and the triangles of the edges, and commit them as a version."""
    with watched(params.name, early_notes()), run_of(params) as run:
        version = make_version(run)
        summary = publish(run, version)
        report = write_report(run, version)
        link_report(run.store.location, run.name, version)
    promoted = run.current is not None and run.current.ref == version
    return enforce({**summary, "report": report}, promoted=promoted)


def make_version(run: Run) -> str:
    """The steps up to the commit. Gives the version's REF."""
    params = run.params
    find_inputs(run)
    if params.text and run.shares_files:  # one pass over such a file gives its edges too
        ingest_text(run, params.text)
    run.side_by_side(
        graph_steps if params.edges else None,
        text_steps if params.text else None,
        ahead.fetch_start if params.text and run.works_ahead else None,
    )
    while True:
        if params.text and "topics" not in run.refs:
            topic_steps(run)
        run.side_by_side(joint_steps, *([topic_tables, map_topics] if params.text else []))
        evaluate(run)
        if version := commit(run):  # else the run must go on from another version
            return version


def graph_steps(run: Run) -> None:
    assert run.params.edges
    graph = build_graph(run, ingest_edges(run, run.params.edges))
    count_triangles(run, graph, configure_triangles(run, graph))
    for analysis in run.analyses:
        if "text" not in analysis.needs:
            analyse(run, analysis)
    graph_tables(run)


def text_steps(run: Run) -> None:
    assert run.params.text
    ingested = run.refs["ingest_text"] if run.shares_files else ingest_text(run, run.params.text)
    build_corpus(run, ingested)
    if not run.trains_on_links:
        topic_steps(run)


def topic_steps(run: Run) -> None:
    corpus = run.refs["corpus"]
    config = configure_topics(run, corpus)
    run.side_by_side(
        lambda run: train_topics(run, corpus, config),
        ahead.compile_report if run.works_ahead else None,
    )


def joint_steps(run: Run) -> None:
    for analysis in run.analyses:
        if "text" in analysis.needs:
            analyse(run, analysis)
    sum_up(run)


@flow(name="warploom-file")
def pipeline_file(file: Path) -> dict[str, Any]:
    """Run the pipeline that a file describes. This is the flow for work pools.

    Args:
        file: The pipeline file, on the worker's machine.
    """
    watch_for_crashes()
    params = read_pipeline(file).unscheduled()
    with chdir(file.parent):  # a worker's own folder is temporary, and no place for a store
        return pipeline.fn(params)
