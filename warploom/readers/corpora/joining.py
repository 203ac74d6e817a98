"""Joins the documents of several sources into one stream with one schema."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from warploom.doubts import doubt
from warploom.errors import InputError
from warploom.readers.corpora.formats import Vocabulary, add_words
from warploom.readers.corpora.records import SPELLED, TEXT
from warploom.readers.ledger import shown
from warploom.readers.streams.lines import matches
from warploom.readers.tables.cells import MISSING, as_text, blanked, true_type
from warploom.values.ids import as_integers, id_keys
from warploom.values.inputs import Documents

_CONTENT = {"text": "text", "tokens": "lists of tokens", "words": "a counted corpus"}
_BATCH_BYTES = 4 << 20
_CHECKED_IDS = 20_000_000  # beyond these, looking for repeats would cost too much memory


class Segment(NamedTuple):
    """One source's documents: `id` as text, then `text`, `tokens` or `words`, then kept columns."""

    schema: pa.Schema
    batches: Callable[[], Iterable[pa.RecordBatch]]
    ids: Callable[[], Iterable[pa.Array]]
    vocabulary: list[str]


def joined(segments: Sequence[Segment]) -> Documents:
    schema = common_schema([segment.schema for segment in segments])
    for at, field in enumerate(schema):
        if field.metadata == SPELLED and field.type in (pa.string(), TEXT):
            cells = [as_text(b[at]).unique().cast(TEXT) for s in segments for b in s.batches()]
            field = field.with_type(true_type(cells))
        schema = schema.set(at, field.remove_metadata())
    numeric = all(_integers(ids) is not None for segment in segments for ids in segment.ids())
    _warn_of_repeats(ids for segment in segments for ids in segment.ids())
    positions: Vocabulary = {}
    places = [add_words(segment.vocabulary, positions) for segment in segments]
    vocabulary = pa.array(list(positions), pa.string()) if "words" in schema.names else None

    def finished(batch: pa.RecordBatch, places: pa.Array) -> pa.RecordBatch:
        batch = conformed(batch, schema)
        if numeric:
            batch = batch.set_column(0, "id", _integers(batch["id"]))
        if vocabulary is None:
            return batch
        lists = batch["words"]
        words = pa.DictionaryArray.from_arrays(places.take(lists.values), vocabulary)
        return batch.set_column(1, "tokens", pa.LargeListArray.from_arrays(lists.offsets, words))

    def batches() -> Iterator[pa.RecordBatch]:
        pairs = zip(segments, places, strict=True)
        found = (finished(batch, at) for segment, at in pairs for batch in segment.batches())
        return coalesced(found) if vocabulary is None else found

    return Documents(batches, vocabulary)


def common_schema(schemas: Sequence[pa.Schema]) -> pa.Schema:
    """A kept column whose type differs between files becomes text."""
    kinds = sorted({_CONTENT[schema.names[1]] for schema in schemas})
    if len(kinds) > 1:
        raise InputError(
            f"The files mix {' and '.join(kinds)}.", hint="Give files of one kind at a time."
        )
    fields = []
    for at, field in enumerate(schemas[0]):
        same = all(schema.types[at] == field.type for schema in schemas)
        fields.append(field if same else field.with_type(pa.large_string()))
    return pa.schema(fields)


def conformed(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    if batch.schema.equals(schema, check_metadata=True):
        return batch
    columns = []
    for column, kind in zip(batch.columns, schema.types, strict=True):
        if column.type != kind:
            missing = r"^\\N$" if kind in (pa.string(), TEXT) else MISSING
            column = blanked(text := as_text(column), matches(text, missing)).cast(kind)
        columns.append(column)
    return pa.record_batch(columns, schema=schema)


def coalesced(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Runs of small batches as one, since each batch has its cost further on."""
    run: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        if run and (size + batch.nbytes > _BATCH_BYTES or batch.schema != run[0].schema):
            yield run[0] if len(run) == 1 else pa.concat_batches(run)
            run, size = [], 0
        if len(batch):
            run.append(batch)
            size += batch.nbytes
    if run:
        yield run[0] if len(run) == 1 else pa.concat_batches(run)


def _integers(ids: pa.Array) -> pa.Array | None:
    numbers = as_integers(ids)
    if numbers is None and as_integers(id_keys(ids[:1])) is not None:
        return as_integers(id_keys(ids))
    return numbers


def _warn_of_repeats(batches: Iterable[pa.Array]) -> None:
    chunks, total = [], 0
    for ids in batches:
        chunks.append(ids)
        if (total := total + len(ids)) > _CHECKED_IDS:
            break
    counts = pc.value_counts(pa.chunked_array(chunks, pa.large_string()))
    if len(counts) < total:
        most = counts[pc.index(counts.field("counts"), pc.max(counts.field("counts"))).as_py()]
        doubt(
            f"{total - len(counts)} documents repeat an earlier id, "
            f"such as {shown(most['values'].as_py())}. Each keeps its row."
        )
