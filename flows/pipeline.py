"""The pipeline: from raw text and edge lists to one committed version."""

from contextlib import chdir
from pathlib import Path
from typing import Any

from prefect import flow

from warploom.flows.crashes import watch_for_crashes
from warploom.flows.sturdy import sturdy_flow
from warploom.flows.watching import print_outcome, watched
from warploom.params.pipeline import Pipeline
from warploom.pipeline.file import read_pipeline
from warploom.pipeline.gates import enforce
from warploom.pipeline.run import Run
from warploom.result import Analysis
from warploom.tasks.arrays import build_corpus, build_graph
from warploom.tasks.configure import configure_topics, configure_triangles
from warploom.tasks.evaluate import analyse, evaluate
from warploom.tasks.ingest import ingest_edges, ingest_text
from warploom.tasks.publish import commit, publish, write_report
from warploom.tasks.topics import train_topics
from warploom.tasks.triangles import count_triangles


@sturdy_flow(
    name="warploom",
    flow_run_name="{params.name}",
    on_completion=[print_outcome],
    on_failure=[print_outcome],
)
def pipeline(params: Pipeline) -> dict[str, Any]:
    """Find the topics of the text and the triangles of the edges, and commit them as a version."""
    with watched(params.name), Run(params) as run:
        documents = ingest_text(run, params.text) if params.text else None
        edges = ingest_edges(run, params.edges) if params.edges else None

        if edges:
            graph = build_graph(run, edges)
            count_triangles(run, graph, configure_triangles(run, graph))
        corpus = build_corpus(run, documents) if documents else None

        version = None
        while not version:  # again only if the run must go on from another version
            if corpus:
                train_topics(run, corpus, configure_topics(run, corpus))
            for result in run.results:
                if isinstance(result, Analysis):
                    analyse.with_options(task_run_name=f"measure {result.name}")(run, result)
            evaluate(run)
            version = commit(run)

        summary = publish(run, version)
        report = write_report(run, version)
    promoted = run.current is not None and run.current.ref == version
    return enforce({**summary, "report": report}, promoted=promoted)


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
