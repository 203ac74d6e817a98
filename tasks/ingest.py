"""Reads the raw files into Parquet."""

import pyarrow as pa

from warploom.params.inputs import EdgeInput, TextInput
from warploom.pipeline import parts
from warploom.pipeline.run import Run
from warploom.readers.rows import TEXT_REVISION
from warploom.tasks.step import step
from warploom.values.refs import Ref


@step
def ingest_text(run: Run, files: TextInput) -> Ref:
    """Store each source's documents, and join their ids and kept columns."""
    ingested = parts.ingest_text(run, files)
    with run.step("records"):
        key = [ingested, TEXT_REVISION]
        records = run.substep("records", key, lambda: parts.stored_records(run, ingested))
        ids = run.substep("ids", [records], lambda: _ids(run.load(records)))
    run.refs |= {"records": records, "ids": ids}
    return ingested


@step
def ingest_edges(run: Run, files: EdgeInput) -> Ref:
    """Store each source's edge rows."""
    return parts.ingest_edges(run, files)


def _ids(records: pa.Table) -> pa.Table:
    return records.select([name for name in ("id", "vertex") if name in records.column_names])
