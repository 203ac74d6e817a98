"""Joins the documents of several sources into one stream with one schema."""

from collections.abc import Collection, Iterable, Iterator, Sequence

import pyarrow as pa

from warploom.errors import InputError
from warploom.readers.corpora.records import SPELLED, TEXT
from warploom.readers.corpora.tracking import untracked
from warploom.readers.streams.lines import matches
from warploom.readers.tables.cells import MISSING, as_text, blanked, true_type
from warploom.values.arrow import from_strings
from warploom.values.ids import as_integers, id_keys
from warploom.values.titles import TITLE

_CONTENT = {"text": "text", "tokens": "lists of tokens", "words": "a counted corpus"}
_BATCH_BYTES = 4 << 20


def joined_records(batches: Sequence[pa.RecordBatch], ids: pa.Array | None = None) -> pa.Table:
    """Several sources' `id` and kept columns as one table. `ids` spares finding `typed_ids`."""
    batches = alike(batches)
    fields = [
        field.with_type(_common_type(batches, at)).remove_metadata()
        for at, field in enumerate(batches[0].schema)
    ]
    schema = pa.schema(fields)
    table = pa.Table.from_batches([conformed(batch, schema) for batch in batches]).combine_chunks()
    return table.set_column(0, "id", ids or typed_ids(table["id"].combine_chunks()))


def alike(batches: Sequence[pa.RecordBatch]) -> list[pa.RecordBatch]:
    """Only their `id` and kept columns, and a title for all if some have one."""
    batches = list(map(untracked, batches))
    if not any(TITLE in batch.schema.names for batch in batches):
        return batches
    return [
        b if TITLE in b.schema.names else b.append_column(TITLE, pa.nulls(len(b), TEXT))
        for b in batches
    ]


def _common_type(batches: Sequence[pa.RecordBatch], at: int) -> pa.DataType:
    """The type of a column in all files, some of which may only spell their values."""
    fields = [batch.schema.field(at) for batch in batches]
    kinds = {field.type for field in fields}
    spelt = [f.metadata == SPELLED and f.type in (pa.string(), TEXT) for f in fields]
    if len(kinds) == 1 and not any(spelt):
        return kinds.pop()
    typed = {f.type for f, own in zip(fields, spelt, strict=True) if not own} - {pa.null()}
    if not any(f.metadata == SPELLED for f in fields) and typed & {pa.string(), TEXT}:
        return TEXT
    # A file's real 2.5 does not make a version of another's 2.50.
    floats = [pa.types.is_floating(f.type) or pa.types.is_decimal(f.type) for f in fields]
    others = (batch for batch, floating in zip(batches, floats, strict=True) if not floating)
    cells = [as_text(batch[at]).unique().cast(TEXT) for batch in others]
    if not any(floats):
        return true_type(cells)
    numeric = true_type([*cells, from_strings(["0"])]) in (pa.int64(), pa.float64())
    return pa.float64() if numeric else TEXT


def typed_ids(ids: pa.Array) -> pa.Array:
    """Integers, if all can be."""
    numbers = as_integers(ids)
    if numbers is None and as_integers(id_keys(ids[:1])) is not None:
        numbers = as_integers(id_keys(ids))
    return ids if numbers is None else numbers


def check_one_kind(names: Collection[str]) -> None:
    """Refuse documents whose content is in columns of several of these names."""
    if len(kinds := sorted({_CONTENT[name] for name in names})) > 1:
        hint = "Give files of one kind at a time."
        raise InputError(f"The files mix {' and '.join(kinds)}.", hint)


def conformed(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    if batch.schema.equals(schema, check_metadata=True):
        return batch
    if TITLE in batch.schema.names and TITLE not in schema.names:
        batch = batch.drop_columns(TITLE)
    elif TITLE in schema.names and TITLE not in batch.schema.names:
        batch = batch.add_column(schema.names.index(TITLE), TITLE, pa.nulls(len(batch), TEXT))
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
        own = batch.get_total_buffer_size()  # nbytes would let go of the interpreter's lock
        if run and (size + own > _BATCH_BYTES or batch.schema != run[0].schema):
            yield run[0] if len(run) == 1 else pa.concat_batches(run)
            run, size = [], 0
        if len(batch):
            run.append(batch)
            size += own
    if run:
        yield run[0] if len(run) == 1 else pa.concat_batches(run)
