"""Joins the documents of several sources into one stream with one schema."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from warploom.doubts import doubt
from warploom.errors import InputError
from warploom.readers.corpora.records import SPELLED, TEXT
from warploom.readers.ledger import shown
from warploom.readers.streams.lines import matches
from warploom.readers.tables.cells import MISSING, as_text, blanked, true_type
from warploom.values.ids import as_integers, id_keys

_CONTENT = {"text": "text", "tokens": "lists of tokens", "words": "a counted corpus"}
_BATCH_BYTES = 4 << 20
_CHECKED_IDS = 20_000_000  # beyond these, looking for repeats would cost too much memory


def joined_records(batches: Sequence[pa.RecordBatch]) -> pa.Table:
    """Several sources' `id` and kept columns as one table. The ids are integers if all can be."""
    fields = []
    for at, field in enumerate(batches[0].schema):
        if any(batch.schema.types[at] != field.type for batch in batches):
            field = field.with_type(TEXT)  # its type differs between files
        if field.metadata == SPELLED and field.type in (pa.string(), TEXT):
            field = field.with_type(
                true_type([as_text(b[at]).unique().cast(TEXT) for b in batches])
            )
        fields.append(field.remove_metadata())
    schema = pa.schema(fields)
    table = pa.Table.from_batches([conformed(batch, schema) for batch in batches]).combine_chunks()
    ids = table["id"].combine_chunks()
    _warn_of_repeats(ids[:_CHECKED_IDS])
    numbers = as_integers(ids)
    if numbers is None and as_integers(id_keys(ids[:1])) is not None:
        numbers = as_integers(id_keys(ids))
    return table if numbers is None else table.set_column(0, "id", numbers)


def check_one_kind(names: Collection[str]) -> None:
    """Refuse documents whose content is in columns of several of these names."""
    if len(kinds := sorted({_CONTENT[name] for name in names})) > 1:
        hint = "Give files of one kind at a time."
        raise InputError(f"The files mix {' and '.join(kinds)}.", hint)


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


def _warn_of_repeats(ids: pa.Array) -> None:
    counts = pc.value_counts(ids)
    if len(counts) < len(ids):
        most = counts[pc.index(counts.field("counts"), pc.max(counts.field("counts"))).as_py()]
        doubt(
            f"{len(ids) - len(counts)} documents repeat an earlier id, "
            f"such as {shown(most['values'].as_py())}. Each keeps its row."
        )
