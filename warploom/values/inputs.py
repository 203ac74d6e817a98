"""What the readers hand on: documents before tokenising, and an account of each file."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from warploom.access import Access

if TYPE_CHECKING:
    import pyarrow as pa

    from warploom.values.arrays import HostArray


class SourceRecords(NamedTuple):
    """One source's rows without their content, as they were read."""

    name: str
    batches: list[pa.RecordBatch]


@dataclass(frozen=True)
class Documents:
    """A stream of documents, in the user's order.

    Each batch has one of the columns `text` (null for an empty record), `tokens` (lists of
    strings), or `words` (a counted corpus's lists, whose dictionary is all its vocabulary).
    """

    batches: Callable[[], Iterator[pa.RecordBatch]]
    # Gives `id` (int64, or text), then the columns that the user chose to keep. Call it after the
    # batches were gone through. None where documents are known only by their positions.
    records: Callable[[], pa.Table] | None = None
    access: Access = field(default_factory=Access)  # who may read them
    # What `records` is joined from, where the documents come from files or a data frame.
    sources: Callable[[], list[SourceRecords]] | None = None
    # Once the batches were gone through: which of their rows are documents, or None if all are.
    live: Callable[[], HostArray | None] | None = None
    place: Callable[[int], str] | None = None  # likewise: a document's file, and its line or row


@dataclass(frozen=True)
class IngestReport:
    """What became of every row of one source."""

    source: str
    format: str
    rows: int  # records or edge rows that were kept
    skipped: dict[str, int] = field(default_factory=dict)  # by reason: blank, comment, bad...
    columns: dict[str, str] = field(default_factory=dict)  # role -> the column that was taken
    bad_lines: str | None = None  # where skipped lines were kept for inspection
