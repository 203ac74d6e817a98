"""Merges the sources' parts into the arrays that the kernels take."""

from warploom.pipeline import edge_parts, parts, triangles
from warploom.pipeline.documents import live_rows
from warploom.pipeline.run import Run
from warploom.tasks.step import step
from warploom.text import corpus, scanning
from warploom.values.refs import Ref


@step
def build_corpus(run: Run, ingested: Ref) -> Ref:
    """Tokenise the sources that are new, and choose the vocabulary."""
    words = run.params.words
    read = parts.content_files(run, ingested), run.refs.get("live")
    return run.derive(
        "corpus",
        [*read, words, scanning.REVISION, corpus.REVISION],
        lambda: parts.stored_corpus(run, ingested, live_rows(run)),
    )


@step
def build_graph(run: Run, ingested: Ref) -> Ref:
    """Drop loops and repeats, and orient the rest into a CSR."""
    graph = run.derive(
        "graph",
        [*edge_parts.edges_key(run, ingested), triangles.REVISION, run.device.kind],
        lambda: triangles.build_graph(edge_parts.stored_edges(run, ingested), run.params.compute),
    )
    for rows in edge_parts.row_files(run, ingested):
        run.store.forget(rows)
    edge_parts.offer_rows(run, ingested)
    return graph
