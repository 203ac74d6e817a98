"""One source's rows, in batches: its documents, or the two ends of its edges."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa

from warploom.params.inputs import EdgeInput, FileInput, TextInput
from warploom.readers.corpora.formats import Vocabulary, open_table, read_text_file
from warploom.readers.corpora.joining import check_one_kind, coalesced, conformed
from warploom.readers.corpora.records import TableDocuments
from warploom.readers.corpora.tracking import DELETES, PLACE, tracked
from warploom.readers.files import File
from warploom.readers.graphs.cells import TableEdges
from warploom.readers.graphs.ends import Ends
from warploom.readers.graphs.formats import read_edge_file
from warploom.readers.graphs.joining import compacted
from warploom.readers.ingesting import source_batches
from warploom.readers.ledger import Ledger
from warploom.readers.sources import Source
from warploom.readers.streams.archives import Container
from warploom.readers.streams.reading import Reading, Scan
from warploom.readers.tables.table import Rows
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, to_numpy
from warploom.values.titles import TITLE

# Raise one when the same file and options may give other rows, so that stored ones are not reused.
TEXT_REVISION = 21
EDGES_REVISION = 18


def documents_of(
    source: Source, options: TextInput, ledger: Ledger, vocabulary: Vocabulary
) -> Iterator[pa.RecordBatch]:
    """The source's batches, all with the schema of the first, to which a title may be added."""
    read = partial(read_text_file, options=options, ledger=ledger, vocabulary=vocabulary)
    return _alike(source_batches(source, "text", ledger, read), options, ledger)


def edges_of(
    source: Source, options: EdgeInput, ledger: Ledger, *, at_once: bool, scan: Scan | None = None
) -> Iterator[Ends]:
    """The batches of those rows that `scan` does not take."""
    read = partial(read_edge_file, options=options, ledger=ledger, at_once=at_once, scan=scan)
    return _counted(source_batches(source, "edges", ledger, read), ledger)


def documents_and_edges_of(
    source: Source,
    text: TextInput,
    edges: EdgeInput,
    ledger: Ledger,
    edge_ledger: Ledger,
    vocabulary: Vocabulary,
) -> Iterator[pa.RecordBatch | Ends]:
    """What `documents_of` and `edges_of` give, from one pass over each table.

    A table's edges have a `document`: the number of their row among the source's documents, or -1.
    A file that only deletes documents has no edges.
    """
    waiting: list[Ends] = []
    edge_ledger.places_edges, count = True, 0
    same = all(
        getattr(text, n) == getattr(edges, n) for n in FileInput.model_fields if n != "paths"
    )

    def read(file: File, container: Container) -> Iterator[pa.RecordBatch]:
        nonlocal count
        edge_ledger.file, before = file.name, ledger.skipped.copy()
        table = open_table(Reading(file, text, ledger), container) if same else None
        if table is None or edges.format not in (None, ledger.format):
            first, own, deletes = count, [np.empty(0, np.int64)], 0
            for batch in read_text_file(file, container, text, ledger, vocabulary):
                count += len(batch)
                own += [to_numpy(batch[PLACE])] if PLACE in batch.schema.names else []
                deletes += batch[DELETES].true_count if DELETES in batch.schema.names else 0
                yield batch
            if deletes < count - first or "deleted" not in ledger.columns:
                found = read_edge_file(file, container, edges, edge_ledger, at_once=False)
                waiting.extend(_of_documents(found, np.concatenate(own), first))
            return
        documents = TableDocuments(table, file.label, text, ledger)
        links = None if documents.only_deletes else TableEdges(table, edges, edge_ledger)
        wanted = list(dict.fromkeys(documents.columns + (links.columns if links else [])))
        for columns, places in (rows for rows in table.rows(wanted) if len(rows.places)):
            cells, edge_ledger.unit = dict(zip(wanted, columns, strict=True)), ledger.unit
            batch = documents.batch(Rows([cells[at] for at in documents.columns], places))
            if links:
                found = links.ends([Rows([cells[at] for at in links.columns], places)])
                waiting.extend(_of_documents(found, to_numpy(batch[PLACE]), count))
            count += len(batch)
            yield batch
        if links:
            links.finish()
        edge_ledger.format = ledger.format
        edge_ledger.skipped += ledger.skipped - before

    with closing(edge_ledger):
        batches = _alike(source_batches(source, "text", ledger, read), text, ledger)
        for batch in chain(batches, [None]):
            yield from _counted(waiting, edge_ledger)
            yield from [] if batch is None else [batch]
            waiting.clear()


def _of_documents(batches: Iterable[Ends], places: HostArray, first: int) -> Iterator[Ends]:
    """Turns each edge's `place` into its `document`. Those at `places` count from `first`."""
    places = np.append(places, np.iinfo(np.int64).max)
    for ends in batches:
        extras = dict(ends.extras)
        if "place" in extras:
            at = np.searchsorted(places, own := to_numpy(extras.pop("place")))
            numbers = np.where(places[at] == own, first + at, -1)
            extras["document"] = from_numpy(numbers.astype(np.int32))
        yield Ends(ends.src, ends.dst, extras)


def _alike(
    batches: Iterator[pa.RecordBatch], options: TextInput, ledger: Ledger
) -> Iterator[pa.RecordBatch]:
    schema = None
    for batch in coalesced(batches):
        batch = tracked(batch, options)
        schema = schema or batch.schema
        check_one_kind({schema.names[1], batch.schema.names[1]})
        if TITLE in batch.schema.names and TITLE not in schema.names:  # the first files had none
            schema = schema.insert(batch.schema.names.index(TITLE), batch.schema.field(TITLE))
        try:
            batch = conformed(batch, schema)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            hint = "Give each kept column one type in all files."
            raise ledger.error("a kept column has another type than before", hint) from None
        ledger.rows += len(batch)
        yield batch


def _counted(batches: Iterable[Ends], ledger: Ledger) -> Iterator[Ends]:
    for ends in batches:
        if {ids.type for ids in ends} != {pa.large_string()}:  # as a table's threads leave text
            ends = compacted(ends)
        ledger.rows += len(ends.dst) - ends.dst.null_count
        if len(ends.src):
            yield ends
