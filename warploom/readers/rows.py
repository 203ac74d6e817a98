"""One source's rows, in batches: its documents, or the two ends of its edges."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain

import pyarrow as pa

from warploom.params.inputs import EdgeInput, FileInput, TextInput
from warploom.readers.corpora.formats import Vocabulary, open_table, read_text_file
from warploom.readers.corpora.joining import check_one_kind, coalesced, conformed
from warploom.readers.corpora.records import TableDocuments
from warploom.readers.files import File
from warploom.readers.graphs.cells import TableEdges
from warploom.readers.graphs.ends import Ends
from warploom.readers.graphs.formats import read_edge_file
from warploom.readers.graphs.joining import compacted
from warploom.readers.ingesting import source_batches
from warploom.readers.ledger import Ledger
from warploom.readers.sources import Source
from warploom.readers.streams.archives import Container
from warploom.readers.streams.reading import Reading
from warploom.readers.tables.table import Rows

# Raise one when the same file and options may give other rows, so that stored ones are not reused.
TEXT_REVISION = 9
EDGES_REVISION = 9


def documents_of(
    source: Source, options: TextInput, ledger: Ledger, vocabulary: Vocabulary
) -> Iterator[pa.RecordBatch]:
    """The source's batches, all with the schema of the first."""
    read = partial(read_text_file, options=options, ledger=ledger, vocabulary=vocabulary)
    return _alike(source_batches(source, "text", ledger, read), ledger)


def edges_of(
    source: Source, options: EdgeInput, ledger: Ledger, *, at_once: bool
) -> Iterator[Ends]:
    read = partial(read_edge_file, options=options, ledger=ledger, at_once=at_once)
    return _counted(source_batches(source, "edges", ledger, read), ledger)


def documents_and_edges_of(
    source: Source,
    text: TextInput,
    edges: EdgeInput,
    ledger: Ledger,
    edge_ledger: Ledger,
    vocabulary: Vocabulary,
) -> Iterator[pa.RecordBatch | Ends]:
    """What `documents_of` and `edges_of` give, from one pass over each table."""
    waiting: list[Ends] = []
    same = all(
        getattr(text, n) == getattr(edges, n) for n in FileInput.model_fields if n != "paths"
    )

    def read(file: File, container: Container) -> Iterator[pa.RecordBatch]:
        edge_ledger.file, before = file.name, ledger.skipped.copy()
        table = open_table(Reading(file, text, ledger), container) if same else None
        if table is None or edges.format not in (None, ledger.format):
            yield from read_text_file(file, container, text, ledger, vocabulary)
            waiting.extend(read_edge_file(file, container, edges, edge_ledger, at_once=False))
            return
        links = TableEdges(table, edges, edge_ledger)
        documents = TableDocuments(table, file.label, text, ledger)
        wanted = list(dict.fromkeys(documents.columns + links.columns))
        for columns, places in (rows for rows in table.rows(wanted) if len(rows.places)):
            cells, edge_ledger.unit = dict(zip(wanted, columns, strict=True)), ledger.unit
            waiting.extend(links.ends(Rows([cells[at] for at in links.columns], places)))
            yield documents.batch(Rows([cells[at] for at in documents.columns], places))
        links.finish()
        edge_ledger.format = ledger.format
        edge_ledger.skipped += ledger.skipped - before

    with closing(edge_ledger):
        for batch in chain(_alike(source_batches(source, "text", ledger, read), ledger), [None]):
            yield from _counted(waiting, edge_ledger)
            yield from [] if batch is None else [batch]
            waiting.clear()


def _alike(batches: Iterator[pa.RecordBatch], ledger: Ledger) -> Iterator[pa.RecordBatch]:
    schema = None
    for batch in coalesced(batches):
        schema = schema or batch.schema
        check_one_kind({schema.names[1], batch.schema.names[1]})
        try:
            batch = conformed(batch, schema)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            hint = "Give each kept column one type in all files."
            raise ledger.error("a kept column has another type than before", hint) from None
        ledger.rows += len(batch)
        yield batch


def _counted(batches: Iterable[Ends], ledger: Ledger) -> Iterator[Ends]:
    for ends in map(compacted, batches):
        ledger.rows += len(ends.dst) - ends.dst.null_count
        if len(ends.src):
            yield ends
