"""The flow's steps as plain functions, which need no Prefect server."""

from warploom.params.pipeline import Pipeline
from warploom.pipeline.run import Run
from warploom.result import Analysis
from warploom.tasks.arrays import build_corpus, build_graph
from warploom.tasks.configure import configure_topics, configure_triangles
from warploom.tasks.evaluate import analyse, evaluate
from warploom.tasks.ingest import ingest_edges, ingest_text
from warploom.tasks.publish import commit
from warploom.tasks.topics import train_topics
from warploom.tasks.triangles import count_triangles


def run_steps(store, name="news", **options):
    """Commit a version on the CPU, and give the finished `Run`."""
    options = {"name": name, "store": str(store), "compute": {"device": "cpu"}, **options}
    with Run(Pipeline.checked(options)) as run:
        text = run.params.text and ingest_text.fn(run, run.params.text)
        if run.params.edges:
            graph = build_graph.fn(run, ingest_edges.fn(run, run.params.edges))
            count_triangles.fn(run, graph, configure_triangles.fn(run, graph))
        if text:
            corpus = build_corpus.fn(run, text)
            train_topics.fn(run, corpus, configure_topics.fn(run, corpus))
        for result in run.results:
            if isinstance(result, Analysis):
                analyse.fn(run, result)
        evaluate.fn(run)
        commit.fn(run)
    return run
