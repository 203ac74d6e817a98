"""Writes a source's documents to Parquet on all cores, while they pass on to the tokeniser."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from warploom.gpu_kernels.text.texts import Weights
from warploom.host import cores
from warploom.readers.corpora.formats import Vocabulary
from warploom.readers.corpora.joining import conformed
from warploom.readers.ingesting import writing
from warploom.text import shards

_SHARD_BYTES = 16 << 20


class TextPart(NamedTuple):
    """One source's documents on disk. The lists have an entry for each run of rows."""

    content: list[Path]  # see `shards`
    records: list[Path]  # `id`, as text, and the other columns
    rows: list[int]
    kind: str  # the content's column
    weight: int  # about its bytes


class Watchers(NamedTuple):
    """What else is done in the same pass."""

    # Goes through as much as it likes of the content's batches, on the caller's thread.
    content: Callable[[Iterator[pa.RecordBatch]], object] = lambda _: None
    # Is given each file as soon as it is whole, on the thread that wrote it.
    file: Callable[[Path], object] = lambda _: None


def write_part(
    rows: Iterable[pa.RecordBatch], vocabulary: Vocabulary, folder: Path, watchers: Watchers
) -> TextPart:
    """The rows' second column is their content. Only a few files' worth is ever in memory."""
    writer = _Writer(vocabulary, folder, watchers.file)
    with closing(writer):
        content = writer.passing(rows)
        watchers.content(content)
        deque(content, maxlen=0)
        return writer.finish()


class _Writer:
    """Files end where the content alone says, so that equal content gives equal files."""

    def __init__(
        self, vocabulary: Vocabulary, folder: Path, written: Callable[[Path], object]
    ) -> None:
        self._vocabulary, self._folder, self._written = vocabulary, folder, written
        self._pool, self._running = ThreadPoolExecutor(cores()), deque[Future[None]]()
        self._held: list[pa.RecordBatch] = []
        self._part = TextPart([], [], [], "text", 0)

    def passing(self, rows: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in filter(len, rows):
            kind, before = batch.column_names[1], self._part.weight
            weights, start = Weights(batch.column(1)), 0
            self._part = self._part._replace(kind=kind, weight=before + weights.total)
            # A counted corpus is one file, since its vocabulary is whole only at the end.
            while kind != "words":
                reached = before + weights.before(start)
                due = reached - reached % _SHARD_BYTES + _SHARD_BYTES
                if self._part.weight < due:
                    break
                stop = weights.rows_within(due - before - 1) + 1
                self._held.append(batch[start:stop])
                self._submit()
                start = stop
            self._held += [batch[start:]] if start < len(batch) else []
            yield batch.select([1])

    def finish(self) -> TextPart:
        if self._held:
            self._submit()
        while self._running:
            self._running.popleft().result()
        return self._part

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _submit(self) -> None:
        part, batches, self._held = self._part, self._held, []
        part.content.append(content := self._folder / f"content-{len(part.rows)}.parquet")
        part.records.append(records := self._folder / f"records-{len(part.rows)}.parquet")
        part.rows.append(sum(map(len, batches)))
        while self._running and (len(self._running) > cores() or self._running[0].done()):
            self._running.popleft().result()
        self._running.append(self._pool.submit(self._write, batches, content, records))

    def _write(self, batches: list[pa.RecordBatch], content: Path, records: Path) -> None:
        with writing(content):
            table = pa.Table.from_batches([batch.select([1]) for batch in batches])
            shards.write_content(table, content, list(self._vocabulary))
        with writing(records):
            alike = (conformed(batch, batches[-1].schema) for batch in batches)  # with a late title
            others = pa.concat_batches([batch.remove_column(1) for batch in alike])
            shards.write_rows(pa.table(others), records, len(others), {})
        self._written(content)
        self._written(records)
