"""The columns by which a document is followed from file to file. They come after its kept ones."""

import math
from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.errors import ContentError
from warploom.gpu_kernels.digests import digests
from warploom.params.inputs import TextInput
from warploom.readers.corpora.columns import TextColumns, found_id, text_columns
from warploom.readers.ledger import Ledger
from warploom.readers.streams.lines import BLANKS, holds, trimmed
from warploom.readers.tables.cells import blanked
from warploom.readers.tables.marks import Marks
from warploom.readers.tables.table import Table, named_column, pin_of, plain_name
from warploom.times.moments import MOMENTS
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, from_strings

PREFIX = "warploom:"
DIGEST, PLACE, FILE = f"{PREFIX}digest", f"{PREFIX}place", f"{PREFIX}file"
MOMENT, DELETES = f"{PREFIX}moment", f"{PREFIX}deletes"
NUMBERED = f"{PREFIX}numbered"  # the id is a data frame's row index, which other files may reuse
# Each is null where its file has none. FILE holds a label, a comma, and a word such as `line`.
_FIELDS = {DIGEST: pa.uint64(), PLACE: pa.int64(), FILE: pa.dictionary(pa.int32(), pa.string())}
_FIELDS |= {NUMBERED: pa.bool_()}
_INDEX_NAMES = ("", "unnamed0", "index", "level0", "indexlevel0")  # as pandas and R write them
_LOWEST_ID = 100_000  # a row index has smaller numbers too, even after a filter or a shuffle


def tracked(batch: pa.RecordBatch, options: TextInput, **known: pa.Array | None) -> pa.RecordBatch:
    """The batch with those columns, unless it has them."""
    fields = _FIELDS | ({MOMENT: MOMENTS} if options.time_column else {})
    fields |= {DELETES: pa.bool_()} if options.deleted_column else {}
    for name, kind in fields.items() if PLACE not in batch.schema.names else ():
        column = known.get(name.removeprefix(PREFIX))
        if column is None:
            column = _nulls(kind, len(batch).bit_length())[: len(batch)]
        batch = batch.append_column(name, column)
    return batch


@lru_cache(maxsize=16)
def _nulls(kind: pa.DataType, bits: int) -> pa.Array:
    """Shared between batches, since a null takes as much memory as a value."""
    return pa.nulls(1 << bits, kind)


def untracked(batch: pa.RecordBatch) -> pa.RecordBatch:
    return batch.select([name for name in batch.schema.names if not name.startswith(PREFIX)])


class Tracker:
    """Chooses the columns of a table, which may hold only deletions, and marks its rows."""

    def __init__(self, table: Table, label: str | None, options: TextInput, ledger: Ledger) -> None:
        self._options, self._ledger, self._label = options, ledger, label or ledger.file
        self.marks = marks = Marks(table, options, ledger)
        self.textless: ContentError | None = None  # why a table can hold only deletions
        if marks.deleted is None:
            self.chosen = text_columns(table, options, ledger, marks.columns)
            self._numbered = _is_index(table, self.chosen.id, options)
            return
        named = options.id_column and named_column(table, options.id_column, "--id-column", ledger)
        ids = [named] if isinstance(named, int) else found_id(table, marks.columns)
        self._numbered = _is_index(table, ids[0] if ids else None, options)
        options = options.model_copy(update={"id_column": pin_of(table, ids[0])} if ids else {})
        try:
            self.chosen = text_columns(table, options, ledger, marks.columns)
        except ContentError as error:
            if not ids or self._numbered:
                hint = f"{error.hint}\nIf it lists deletions, name their ids with --id-column."
                raise ContentError(error.message, hint, error.place) from None
            self.chosen, self.textless = TextColumns(ids[0], None, [marks.deleted], []), error
        self._flags_only = len(table.names) == len({*ids, *marks.columns})

    def marked(
        self, batch: pa.RecordBatch, cells: Mapping[int, pa.Array], places: HostArray
    ) -> pa.RecordBatch:
        """Without bad rows. A row that deletes keeps only its id, since it may quote the text."""
        moments, deleted, good = self.marks.read(cells, places)
        if deleted is not None and deleted.any():
            columns = [batch.column(0), *(blanked(each, deleted) for each in batch.columns[1:])]
            batch = pa.record_batch(columns, schema=batch.schema)
            if self.chosen.id is None:
                self._ledger.warn("it has no ids, so a deletion removes only its own row.")
        if self.textless and deleted is not None:
            good = np.ones(len(batch), bool) if good is None else good
            if (others := int(np.count_nonzero(good & ~deleted))) and not self._flags_only:
                raise self.textless
            self._ledger.skip("not_deleted", others)
            good &= deleted
        name = from_strings([f"{self._label}, {self._ledger.unit}"]).cast(pa.string())
        glance = self._ledger.most_bytes < math.inf  # as `inspect` takes, which needs no digests
        batch = tracked(
            batch,
            self._options,
            digest=None if self.chosen.id is None or glance else self._digests(batch.column(1)),
            place=from_numpy(places.astype(np.int64)),
            file=pa.DictionaryArray.from_arrays(from_numpy(np.zeros(len(batch), np.int32)), name),
            numbered=from_numpy(np.ones(len(batch), bool)) if self._numbered else None,
            moment=moments,
            deletes=None if deleted is None else from_numpy(deleted),
        )
        return batch if good is None else batch.filter(from_numpy(good))

    def _digests(self, content: pa.Array) -> pa.Array:
        """Blind to the blanks around a cell and to its kind of line end, which formats change."""
        if pa.types.is_large_list(content.type):
            content = pc.binary_join(content, pa.scalar("\n", content.type.value_type))
        if holds(content, b"\r"):
            content = pc.replace_substring(pc.replace_substring(content, "\r\n", "\n"), "\r", "\n")
        if len(self.chosen.text) > 1:  # the cells were joined by line ends
            content = pc.replace_substring_regex(content, f"[\r\n{BLANKS}]*\n[\r\n{BLANKS}]*", "\n")
        return from_numpy(digests(trimmed(content)))


def _is_index(table: Table, at: int | None, options: TextInput) -> bool:
    """Whether the column that was found to be the ids only numbers the rows."""
    if at is None or options.id_column or plain_name(table.names[at]) not in _INDEX_NAMES:
        return False
    numbers = [int(cell) for cell in table.cells(at) if cell.isdecimal() and len(cell) < 20]
    return len(numbers) == len(table.cells(at)) and min(numbers, default=0) < _LOWEST_ID
