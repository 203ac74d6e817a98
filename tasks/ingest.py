"""Reads the raw files into Parquet."""

from warploom.params.inputs import EdgeInput, TextInput
from warploom.pipeline import edge_parts
from warploom.pipeline.documents import ingest_documents
from warploom.pipeline.run import Run
from warploom.tasks.step import step
from warploom.values.refs import Ref


@step
def find_inputs(run: Run) -> None:
    """Find all files before any is stored: they decide who may read the store."""
    run.begun.take(run.find_inputs)


@step
def ingest_text(run: Run, files: TextInput) -> Ref:
    """Store each source's documents, and choose those that count."""
    return run.begun.take(ingest_documents, run, files)


@step
def ingest_edges(run: Run, files: EdgeInput) -> Ref:
    """Store each source's edge rows."""
    return run.begun.take(edge_parts.ingest_edges, run, files)
