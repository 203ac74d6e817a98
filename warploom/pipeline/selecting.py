"""Which of the sources' rows are documents: not repeated, replaced, deleted or out of the window.

Only the records are looked at, so a deletion or a window that slides parses no text. Rows after the
window's last day do not exist yet, and so neither replace nor delete.
"""

import logging
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.doubts import doubt
from warploom.errors import ContentError, InputError
from warploom.gpu_kernels.digests import digests, mixed
from warploom.params.inputs import EdgeInput, TextInput
from warploom.params.timing import Timing
from warploom.pipeline.contents import column_digests, listed_digests, set_digests
from warploom.pipeline.row_links import Linked, RowItems, edges_of_rows
from warploom.pipeline.source_rows import SourceRows, greatest, numbers_of
from warploom.readers.corpora.joining import alike
from warploom.readers.corpora.tracking import DELETES, DIGEST
from warploom.readers.ledger import shown
from warploom.readers.tables.table import plain_name
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, to_numpy
from warploom.values.ids import id_keys
from warploom.values.inputs import SourceRecords

log = logging.getLogger(__name__)

REVISION = 7


class Fate(IntEnum):
    """What became of a row. All but the first are reasons under a source's `skipped`."""

    LIVE = 0
    REPEAT = 1
    REPLACED = 2
    DELETION = 3  # the row that deletes
    DELETED = 4
    OUTSIDE_WINDOW = 5
    NO_TIME = 6


class Selection(NamedTuple):
    records: pa.Table  # the documents' ids, kept columns and times
    fates: HostArray  # uint8 for each row of all the sources
    skipped: list[dict[str, int]]  # for each source
    unlinked: list[HostArray]  # for each source that is edges too, the rows whose edges are void
    place: Callable[[int], str]  # of a document: its file, and its line or row

    @property
    def live(self) -> HostArray | None:
        """Which rows are documents. None if all are."""
        return self.fates == Fate.LIVE if self.fates.any() else None


class BlankedError(Exception):
    """A row that is stored without its content is not deleted after all."""


def select(
    sources: Sequence[SourceRecords],
    options: TextInput,
    timing: Timing,
    blank: HostArray | None = None,
    linked: Linked | None = None,
) -> Selection:
    """Raises an InputError if an id comes again with other content, or no document is left."""
    rows = SourceRows(sources, timing)
    fates = np.zeros(len(rows.ids), np.uint8)
    fates[rows.flags(DELETES)] = Fate.DELETION
    span = timing.span() if rows.times is not None else None
    if span:
        fates[rows.dated & (rows.at >= span.end)] = Fate.OUTSIDE_WINDOW
    keys = rows.ids if pa.types.is_integer(rows.ids.type) else id_keys(rows.ids)
    _check_deletions(rows, fates, keys)
    again, ids = _delete(rows, fates, keys)
    if blank is not None and (fates[blank] != Fate.DELETED).any():
        raise BlankedError
    unlinked = _unlinked(rows, fates, again, ids, linked.positions if linked else (), options)
    if len(again):
        _resolve(rows, fates, again, ids, options, linked)
    if span:
        if (untimed := (fates == Fate.LIVE) & ~rows.timed).any():
            doubt(
                f"Documents in files without the time column are in every window: "
                f"{untimed.sum():,}, the first at {rows.place(int(untimed.argmax()))}."
            )
        undated = (fates == Fate.LIVE) & rows.timed & ~rows.dated
        fates[undated] = Fate.NO_TIME
        if undated.any():
            first = rows.place(int(undated.argmax()))
            doubt(f"Rows without a time are in no window: {undated.sum():,}, the first at {first}.")
        if span.start is not None:
            fates[(fates == Fate.LIVE) & rows.dated & (rows.at < span.start)] = Fate.OUTSIDE_WINDOW
    if fates.any():
        counts = ", ".join(f"{n:,} {why.replace('_', ' ')}" for why, n in _counted(fates).items())
        if fates.all():
            raise _none_left(rows, counts, timing)
        log.info("Rows that are no documents: %s.", counts)
    skipped = [_counted(each) for each in np.split(fates, rows.source_starts[1:-1])]

    def place(document: int) -> str:
        return rows.place(int(np.flatnonzero(fates == Fate.LIVE)[document]))

    return Selection(rows.records(fates == Fate.LIVE), fates, skipped, unlinked, place)


def _delete(rows: SourceRows, fates: HostArray, keys: pa.Array) -> tuple[HostArray, HostArray]:
    """Mark the deleted rows. Gives the others whose id may come again, and a number for each id."""
    again = _coming_again(keys, fates != Fate.OUTSIDE_WINDOW)
    if not len(again):
        return again, again
    ids = numbers_of(keys.take(from_numpy(again)))
    deletes = fates[again] == Fate.DELETION
    deleted = ~deletes & (again < greatest(ids, np.where(deletes, again, -1)))
    fates[again[deleted]] = Fate.DELETED
    first = again == -greatest(ids, -again)
    if len(early := again[deletes & first & (greatest(ids, ~(deletes | deleted) * 1) > 0)]):
        doubt(
            f"Deletions that come before their documents remove nothing: {len(early):,}, the first "
            f"at {rows.place(int(early[0]))}. Files count in the order given, and then by name."
        )
    return again[~(deletes | deleted)], ids[~(deletes | deleted)]


def _check_deletions(rows: SourceRows, fates: HostArray, keys: pa.Array) -> None:
    """Warn where a list of deletions has an unknown id. Among documents, such a row is usual."""
    if not (lone := fates == Fate.DELETION).any():
        return
    only = np.logical_and.reduceat(rows.flags(DELETES), rows.file_starts)
    lone &= np.repeat(only, np.diff([*rows.file_starts, len(lone)]))
    if not len(listed := np.flatnonzero(lone)):
        return
    wanted = keys.take(from_numpy(listed))
    known = keys.filter(pc.and_(pc.is_in(keys, wanted), from_numpy(~lone)))
    if len(unknown := listed[~to_numpy(pc.is_in(wanted, known))]):
        first = int(unknown[0])
        doubt(
            f"Deletions of ids that no document has remove nothing: {len(unknown):,}, such as "
            f"{shown(rows.ids[first].as_py())} at {rows.place(first)}."
        )


def _resolve(
    rows: SourceRows,
    fates: HostArray,
    again: HostArray,
    ids: HostArray,
    options: TextInput,
    linked: Linked | None,
) -> None:
    """Mark those of these rows that repeat another, or that a later one replaces."""
    files = np.searchsorted(rows.file_starts, again, "right")
    versions = numbers_of(from_numpy(mixed(_contents(rows, again, options, linked), ids)))
    if rows.times is not None:
        versions = _told_apart(versions, again, files * rows.timed[again], rows.times_of)
    if linked:
        edges = partial(edges_of_rows, linked, rows.source_starts)
        versions = _told_apart(versions, again, files * rows.among(linked.positions, again), edges)
    repeat = again > -greatest(versions, -again)
    fates[again[repeat]] = Fate.REPEAT
    if options.duplicates == "last":  # of equal rows the first stays, so documents keep their order
        replaced = ~repeat & (greatest(versions, files) < greatest(ids, files))
        fates[again[replaced]] = Fate.REPLACED
    elif not options.duplicates and (late := ~repeat & (files > -greatest(ids, -files))).any():
        at = int(late.argmax())
        raise _clash(rows, int(again[ids == ids[at]][0]), int(again[at]), len(np.unique(ids[late])))
    staying = fates[again] == Fate.LIVE
    sizes = np.bincount(ids[staying])
    if options.duplicates != "keep" and sizes.max() > 1:
        example = rows.ids[int(again[(ids == sizes.argmax()).argmax()])].as_py()
        doubt(
            f"{staying.sum() - np.count_nonzero(sizes)} documents repeat an earlier id of their "
            f"own file, such as {shown(example)}. Each keeps its row."
        )


def _contents(
    rows: SourceRows, again: HostArray, options: TextInput, linked: Linked | None
) -> HostArray:
    """For these rising rows, a digest of their text and the columns kept with it."""
    wanted = np.zeros(len(rows.ids), bool)
    wanted[again] = True
    masks = np.split(wanted, rows.starts[1:-1])
    batches = alike([batch for batch, mask in zip(rows.batches, masks, strict=True) if mask.any()])
    masks = [mask for mask in masks if mask.any()]
    found = to_numpy(rows.column(DIGEST).fill_null(0))[again]
    edges = linked.options if linked else EdgeInput()
    lists = edges.together_column or edges.target_column or ""
    given = ["id", *["vertex"] * bool(options.vertex_column), *dict.fromkeys(options.kept)]
    for at, name in enumerate(batches[0].schema.names[1:], 1):
        cells = [batch.column(at) for batch in batches]
        named = lists and (plain_name(name) == plain_name(lists) or given[at : at + 1] == [lists])
        if named and (edges.together_column or not edges.target_pattern):
            found = mixed(found, listed_digests(cells, masks, edges))
        else:
            found = mixed(found, column_digests(cells, masks))
    return found


def _told_apart(
    versions: HostArray,
    again: HostArray,
    files: HostArray,
    items_of: Callable[[HostArray], RowItems],
) -> HostArray:
    """Tells apart the equal rows of different files whose times, or whose edges, differ.

    `files` is 0 where a file has no such items. A file may give a document's items in several equal
    rows, so all of those count together.
    """
    first = -greatest(versions, -np.where(files, files, files.max()))
    compared = np.flatnonzero((files > 0) & (greatest(versions, files) > first))
    if not len(compared):
        return versions
    items = items_of(again[compared])
    groups = numbers_of(from_numpy(files[compared] << 32 | versions[compared]))
    sets = set_digests(items.digests, groups[items.rows], groups.max() + 1)[groups]
    # A row that has no say in the items, or only deletes some, is like the first that has.
    telling = ~np.isin(groups, groups[items.deleting])
    compared, found = compared[telling], np.zeros(versions.max() + 1, np.uint64)
    known, firsts = np.unique(versions[compared], return_index=True)
    found[known] = sets[telling][firsts]
    found = found[versions]
    found[compared] = sets[telling]
    return numbers_of(from_numpy(mixed(found, versions)))


def _unlinked(
    rows: SourceRows,
    fates: HostArray,
    again: HostArray,
    ids: HostArray,
    linked: Sequence[int],
    options: TextInput,
) -> list[HostArray]:
    """A row's edges go with it, or when a later file with edges has its id, whatever its text."""
    void, starts = fates != Fate.LIVE, rows.source_starts
    if linked and len(again) and options.duplicates == "last":
        files = np.searchsorted(rows.file_starts, again, "right") * rows.among(linked, again)
        void[again[files < greatest(ids, files)]] = True
    return [np.flatnonzero(void[starts[at] : starts[at + 1]]) for at in linked]


def _coming_again(ids: pa.Array, among: HostArray) -> HostArray:
    """The rows whose id another row may have too. Sorting digests is quicker than hashing texts."""
    keys = to_numpy(ids) if pa.types.is_integer(ids.type) else digests(ids)
    ordered = np.sort(keys if among.all() else keys[among])
    twice = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(twice):
        return np.empty(0, np.int64)
    return np.flatnonzero(among & to_numpy(pc.is_in(from_numpy(keys), from_numpy(twice))))


def _counted(fates: HostArray) -> dict[str, int]:
    counts = np.bincount(fates[fates != Fate.LIVE]).tolist()
    return {Fate(fate).name.lower(): count for fate, count in enumerate(counts) if count}


def _clash(rows: SourceRows, first: int, second: int, ids: int) -> ContentError:
    place, more = rows.place(second), f", as do {ids - 1:,} other ids" if ids > 1 else ""
    return ContentError(
        f"{place}: the id {shown(rows.ids[second].as_py())} comes again, with other content than "
        f"at {rows.place(first)}{more}.",
        "Give --duplicates last if the later file corrects the earlier, or --duplicates keep if "
        "both are documents.",
        place,
    )


def _none_left(rows: SourceRows, counts: str, timing: Timing) -> InputError:
    hint = "Check --deleted-column."
    if timing.span() and rows.times is not None and rows.dated.any():
        ends = (t.as_py().astimezone(timing.zone).date() for t in pc.min_max(rows.times).values())
        hint = "The rows run from {} to {}: check --window and --as-of.".format(*ends)
    return InputError(f"No document is left ({counts}).", hint)
