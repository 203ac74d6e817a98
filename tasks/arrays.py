"""Merges the sources' parts into the arrays that the kernels take."""

from warploom.pipeline import parts, triangles
from warploom.pipeline.run import Run
from warploom.tasks.step import step
from warploom.text import corpus, scanning
from warploom.values.refs import Ref


@step
def build_corpus(run: Run, ingested: Ref) -> Ref:
    """Tokenise the sources that are new, and choose the vocabulary."""
    words = run.params.words
    made = run.reuse_or_make(
        "corpus",
        [parts.content_files(run, ingested), words, scanning.REVISION, corpus.REVISION],
        lambda: corpus.corpus_from(parts.stored_tokens(run, ingested), words),
    )
    parts.keep_tokens(run, ingested)
    return made


@step
def build_graph(run: Run, ingested: Ref) -> Ref:
    """Drop loops and repeats, and orient the rest into a CSR."""
    graph = run.reuse_or_make(
        "graph",
        [ingested, triangles.REVISION, run.device.kind],
        lambda: triangles.build_graph(parts.stored_edges(run, ingested), run.params.compute),
    )
    for rows in parts.row_files(run, ingested):
        run.store.forget(rows)
    return graph
