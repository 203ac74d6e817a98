"""One source's rows, in batches: its documents, or the two ends of its edges."""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa

from warploom.params.inputs import EdgeInput, TextInput
from warploom.readers.corpora.formats import Vocabulary, read_text_file
from warploom.readers.corpora.joining import coalesced, common_schema, conformed
from warploom.readers.graphs.ends import Ends
from warploom.readers.graphs.formats import read_edge_file
from warploom.readers.graphs.joining import compacted
from warploom.readers.ingesting import source_batches
from warploom.readers.ledger import Ledger
from warploom.readers.sources import Source

# Raise one when the same file and options may give other rows, so that stored ones are not reused.
TEXT_REVISION = 4
EDGES_REVISION = 3


def documents_of(
    source: Source, options: TextInput, ledger: Ledger, vocabulary: Vocabulary
) -> Iterator[pa.RecordBatch]:
    """The source's batches, all with the schema of the first."""
    read = partial(read_text_file, options=options, ledger=ledger, vocabulary=vocabulary)
    schema = None
    for batch in coalesced(source_batches(source, "text", ledger, read)):
        schema = schema or batch.schema
        common_schema([schema, batch.schema])
        try:
            batch = conformed(batch, schema)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            hint = "Give each kept column one type in all files."
            raise ledger.error("a kept column has another type than before", hint) from None
        ledger.rows += len(batch)
        yield batch


def edges_of(
    source: Source, options: EdgeInput, ledger: Ledger, *, at_once: bool
) -> Iterator[Ends]:
    read = partial(read_edge_file, options=options, ledger=ledger, at_once=at_once)
    for ends in map(compacted, source_batches(source, "edges", ledger, read)):
        ledger.rows += len(ends.dst) - ends.dst.null_count
        if len(ends.src):
            yield ends
