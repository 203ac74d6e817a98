"""The rows of all text sources as one sequence: their ids, times, places and kept columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.doubts import doubt
from warploom.errors import ContentError
from warploom.gpu_kernels.digests import mixed
from warploom.params.timing import Timing
from warploom.pipeline.row_links import RowItems
from warploom.readers.corpora.joining import joined_records, typed_ids
from warploom.readers.corpora.records import TEXT
from warploom.readers.corpora.tracking import DELETES, DIGEST, FILE, MOMENT, NUMBERED, PLACE
from warploom.readers.ledger import shown
from warploom.readers.tables.cells import decoded
from warploom.times.settling import settled
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, to_numpy
from warploom.values.ids import id_keys
from warploom.values.inputs import SourceRecords

TIME = "time"  # the records' column, with `time_column`


def marks_of(sources: Sequence[SourceRecords]) -> dict[str, str]:
    """Those of the time and deleted columns that some file has, by their roles."""
    rows, columns = SourceRows(sources, Timing()), {"time": MOMENT, "deleted": DELETES}
    return {
        role: name
        for role, name in columns.items()
        if rows.has(name) and any(batch[name].null_count < len(batch) for batch in rows.batches)
    }


@dataclass
class SourceRows:
    """All the sources' rows. A column is joined when it is first asked for."""

    sources: Sequence[SourceRecords]
    timing: Timing

    def __post_init__(self) -> None:
        self.batches = [batch for source in self.sources for batch in source.batches]
        self.starts = np.cumsum([0, *map(len, self.batches)])
        self.source_starts = np.cumsum([0, *(sum(map(len, s.batches)) for s in self.sources)])

    def column(self, name: str) -> pa.Array:
        return pa.concat_arrays([batch[name] for batch in self.batches])

    def has(self, name: str) -> bool:
        return all(name in batch.schema.names for batch in self.batches)

    def flags(self, name: str) -> HostArray:
        return to_numpy(self.column(name)) if self.has(name) else np.zeros(self.starts[-1], bool)

    @cached_property
    def ids(self) -> pa.Array:
        return self.own_ids if self.renamed is None else self.renamed

    @cached_property
    def own_ids(self) -> pa.Array:
        return typed_ids(self.column("id"))

    @cached_property
    def renamed(self) -> pa.Array | None:
        """All ids, with a file and line for each row number, if files number different texts alike.

        A row with the number and text of an earlier one has that one's id.
        """
        if not (numbered := self.flags(NUMBERED)).any() or len(self.file_starts) < 2:
            return None
        ids, deletes = numbers_of(id_keys(self.column("id"))), self.flags(DELETES)
        files = np.searchsorted(self.file_starts, np.arange(len(ids)), "right")
        texts = mixed(to_numpy(self.column(DIGEST).fill_null(0)), ids)
        firsts = -greatest(numbers_of(from_numpy(texts)), -np.arange(len(ids)))
        shared = greatest(ids, numbered * 1) > 0
        earliest = -greatest(ids, -np.where(deletes, files.max(), files))
        if not (shared & ~deletes & (files[firsts] > earliest)).any():
            return None
        if (unclear := deletes & shared & ~numbered).any():
            raise _unclear_deletion(self, int(unclear.argmax()))
        doubt(
            "The files' row numbers stand for different texts, so a document's id is its file and "
            "line. If those numbers are ids, name their column with --id-column."
        )
        labels = pc.replace_substring_regex(decoded(self.column(FILE)), r", \w+$", "")
        places = pc.binary_join_element_wise(labels, self.column(PLACE).cast(pa.string()), ":")
        named = pc.if_else(from_numpy(numbered), places.cast(TEXT), self.column("id"))
        own = np.arange(len(ids))
        return named.take(from_numpy(np.where(numbered & ~deletes, firsts, own)))

    @cached_property
    def file_starts(self) -> HostArray:
        """The first row of each file: a source may be an archive, or a run of small files."""
        names = self.column(FILE).indices.fill_null(-1)
        changes = np.flatnonzero(np.diff(to_numpy(names))) + 1
        return np.union1d(changes, self.source_starts[self.source_starts < self.starts[-1]])

    @cached_property
    def timed(self) -> HostArray:
        """The rows of files that have the time column."""
        return to_numpy(pa.concat_arrays([batch[MOMENT].is_valid() for batch in self.batches]))

    @cached_property
    def times(self) -> pa.Array | None:
        if not self.has(MOMENT) or not self.timed.any():
            return None
        moments, starts = self.column(MOMENT), self.file_starts.tolist()
        files = [moments[a:b] for a, b in zip(starts, [*starts[1:], len(moments)], strict=True)]
        return pa.concat_arrays(
            settled(files, lambda n, at: self.place(starts[n], at), self.timing)
        )

    @cached_property
    def dated(self) -> HostArray:
        return to_numpy(pc.is_valid(self.times))

    @cached_property
    def at(self) -> HostArray:
        return to_numpy(pc.cast(self.times, pa.int64()).fill_null(0))

    def times_of(self, rows: HostArray) -> RowItems:
        dated = np.flatnonzero(self.dated[rows])
        return RowItems(self.at[rows[dated]].view(np.uint64), dated, dated[:0])

    def among(self, sources: Sequence[int], rows: HostArray) -> HostArray:
        """Which of these rows are in the sources at those positions."""
        return np.isin(np.searchsorted(self.source_starts, rows, "right") - 1, sources)

    def place(self, row: int, number: int | None = None) -> str:
        """Where a row is, or where that line of its file is."""
        at = int(np.searchsorted(self.starts, row, "right")) - 1
        source = self.sources[int(np.searchsorted(self.source_starts, row, "right")) - 1]
        file, own = (
            self.batches[at][name][row - self.starts[at]].as_py() for name in (FILE, PLACE)
        )
        if file is None:
            return source.name
        label, _, unit = file.rpartition(", ")
        alone = len(pa.chunked_array([b[FILE].dictionary for b in source.batches]).unique()) == 1
        return f"{source.name if alone else label}, {unit} {number or own}"

    def records(self, wanted: HostArray) -> pa.Table:
        """Only these rows have a say in the columns and their types."""
        masks = np.split(wanted, self.starts[1:-1])
        table = joined_records(
            [
                batch if mask.all() else batch.filter(from_numpy(mask))
                for batch, mask in zip(self.batches, masks, strict=True)
                if mask.any()
            ],
            self.ids if wanted.all() else self.renamed and self.renamed.filter(from_numpy(wanted)),
        )
        if self.times is None:
            return table
        return table.append_column(TIME, self.times.filter(from_numpy(wanted)))


def numbers_of(values: pa.Array) -> HostArray:
    """A number for each value, from 0, which equal ones share."""
    return to_numpy(values.dictionary_encode().indices)


def greatest(groups: HostArray, values: HostArray) -> HostArray:
    """For each row, the greatest value in its group."""
    found = np.full(groups.max() + 1, np.iinfo(np.int64).min)
    np.maximum.at(found, groups, values)
    return np.asarray(found[groups])


def _unclear_deletion(rows: SourceRows, row: int) -> ContentError:
    place = rows.place(row)
    return ContentError(
        f"{place}: it deletes {shown(rows.own_ids[row].as_py())}, which is only a row's number, "
        "and the files number their rows each in their own way.",
        "Give the document's file and line as its id, as in posts.csv:12, or name a column of ids "
        "with --id-column.",
        place,
    )
