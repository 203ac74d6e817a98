"""`find`: reads as little of a stored version as a search needs, and describes its hits."""

from __future__ import annotations

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from warploom.errors import InputError
from warploom.formatting import counted
from warploom.parallel import each, in_order
from warploom.pipeline.versions import Stored, title, topics_of
from warploom.report.ranking import best
from warploom.storage import parquet
from warploom.storage.store import Store
from warploom.text import shards
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy
from warploom.values.hits import GRAPH_TABLES, as_text, graph_columns, title_column, titles_of
from warploom.values.refs import Ref
from warploom.values.texts import Texts

if TYPE_CHECKING:
    from warploom.analyses.search.ranking import Counts

log = logging.getLogger(__name__)


def find(stored: Stored, text: str | None, like: object, limit: int) -> list[dict[str, Any]]:
    """The best hits, best first."""
    if (text is None) == (like is None) or not str(text if like is None else like).strip():
        raise InputError("Give either words to search for, or --like and a document's id.")
    if not isinstance(limit, int) or limit < 1:
        raise InputError(f"The limit cannot be {limit!r}.", "Give a whole number from 1.")
    asked = str(text if like is None else like).encode(errors="replace").decode()
    topics_of(stored.manifest)  # refuses a version without text
    with ThreadPoolExecutor() as pool:
        collection = _Collection(stored, pool)
        if missing := int(collection.textless.sum()):
            log.warning(
                "%s. So %s searched by title and topics alone.",
                _why_textless(stored),
                counted(missing, "document is", "documents are"),
            )
        from warploom.analyses.search import finding  # files are read while Polars is imported

        scores = (finding.for_query if like is None else finding.like)(collection, asked)
        rows = np.flatnonzero(scores > 0)
        rows = rows[best(scores[rows], limit)]
        return collection.hits(rows, scores[rows]) if len(rows) else []


def _why_textless(stored: Stored) -> str:
    if not isinstance(stored.source, Store):
        return "A folder of results holds no text, unlike a run's store"
    if "texts" not in stored.manifest.values:
        return f"{title(stored.manifest)} was made before `find`, which needs a new run"
    return "`gc` keeps the text only of the current and the newest version"


class _Collection:
    """The `finding.Collection` of a stored version. Tables are read while the text is scanned."""

    def __init__(self, stored: Stored, pool: ThreadPoolExecutor) -> None:
        self._stored, self._size = stored, stored.manifest.results["topics"]["documents"]
        self._objects = stored.source.objects if isinstance(stored.source, Store) else stored.source
        self._path = cache(self._objects.path)  # it checks the file's bytes
        self._documents = pool.submit(self._open_documents)
        self._graph = {
            name: pool.submit(self.table, name, columns)
            for name, columns in GRAPH_TABLES.items()
            if name in stored.table_names
        }

        texts: Texts = stored.value("texts") or Texts([], [])
        self._files, self._lengths = list(map(Ref.parse, texts.files)), texts.rows
        self._live: HostArray | None = self._objects.load(texts.live) if texts.live else None
        # Where each file starts, among the stored rows and among the documents.
        self._starts = self._firsts = np.cumsum([0, *texts.rows])
        if self._live is not None:
            self._rows = np.flatnonzero(self._live)
            self._firsts = np.searchsorted(self._rows, self._starts)
        holding = np.flatnonzero(np.diff(self._firsts)).tolist()
        keys = (self._objects.key(self._files[at]) for at in holding)
        fetched = in_order(self._objects.backend.fetch, keys)
        self._kept = [at for at, path in zip(holding, fetched, strict=True) if path]
        pool.submit(each, self._path, [self._files[at] for at in self._kept])  # a head start
        self.textless = np.ones(self._size, bool)
        for at in self._kept:
            self.textless[self._firsts[at] : self._firsts[at + 1]] = False

    @cached_property
    def records(self) -> pa.Table:
        return self._documents.result()[0]

    def scan(self, count: Callable[[pa.Array, int], Counts]) -> list[Counts]:
        def one(at: int) -> Counts:
            batches = shards.read(self._path(self._files[at]))
            texts = as_text(pa.chunked_array([batch[0] for batch in batches]))
            if self._live is not None:
                texts = texts.filter(
                    from_numpy(self._live[self._starts[at] : self._starts[at + 1]])
                )
            return count(texts, int(self._firsts[at]))

        return list(in_order(one, self._kept))

    def texts_at(self, rows: HostArray) -> pa.Array:
        """Null where the text is gone."""
        kept = ~self.textless[rows]
        stored = rows[kept] if self._live is None else self._rows[rows[kept]]
        found = shards.rows_at(lambda at: self._path(self._files[at]), self._lengths, stored)
        return as_text(found).take(from_numpy(kept.cumsum() - 1, valid=kept))

    def rows_at(self, rows: HostArray) -> pa.Table:
        records, sizes, read = self._documents.result()
        starts = np.cumsum([0, *sizes])
        groups = np.searchsorted(starts, rows, "right") - 1
        columns = [*records.column_names, "topic", "topics", "weights"]

        def one(group: int) -> pa.Table:
            return read(group, columns).take(from_numpy(rows[groups == group] - starts[group]))

        found = pa.concat_tables(in_order(one, sorted(set(groups.tolist()))))
        return found.take(from_numpy(np.argsort(np.argsort(groups, kind="stable"))))

    def mixtures(self, work: Callable[[pa.Table], HostArray]) -> HostArray:
        _, sizes, read = self._documents.result()
        found = in_order(lambda group: work(read(group, ["topics", "weights"])), range(len(sizes)))
        return np.concatenate(list(found))

    def table(self, name: str, columns: list[str] | None = None) -> pa.Table:
        if name in self._stored.manifest.tables:
            return parquet.read_table(self._path(self._stored.manifest.tables[name]), columns)
        return self._stored.table(name)

    def hits(self, rows: HostArray, scores: HostArray) -> list[dict[str, Any]]:
        found = self.rows_at(rows)
        titles = titles_of(found)
        graph = {name: read.result() for name, read in self._graph.items()}
        columns = {
            "id": found["id"],
            "title": titles_of(found, self.texts_at(rows)) if titles.null_count else titles,
            "score": from_numpy(scores.round(6)),
            **{name: found[name] for name in ("topic", "topics", "weights")},
            **graph_columns(found, graph),
        }
        if "members" in graph and (ids := self._stored.value("together")):
            from warploom.analyses.groups.documents import groups_naming  # slow to import

            columns["groups"] = groups_naming(ids, graph["members"], rows)
        return list(pa.Table.from_arrays(list(columns.values()), list(columns)).to_pylist())

    def _open_documents(self) -> tuple[pa.Table, list[int], Callable[[int, list[str]], pa.Table]]:
        """The ids and titles; the rows in each group of the table; and a group's reader."""
        if "documents" not in self._stored.manifest.tables:  # a folder's is made anew
            whole = self._stored.table("documents")
            records = whole.select(_naming(whole.schema))
            return records, [len(whole)], lambda _, columns: whole.select(columns)
        path: Path = self._path(self._stored.manifest.tables["documents"])
        footer = pq.read_metadata(path)

        def read(group: int, columns: list[str]) -> pa.Table:
            with pq.ParquetFile(path, metadata=footer) as file:
                return file.read_row_group(group, columns, use_threads=False)

        records = parquet.read_table(path, _naming(footer.schema.to_arrow_schema()))
        return records, [footer.row_group(at).num_rows for at in range(footer.num_row_groups)], read


def _naming(schema: pa.Schema) -> list[str]:
    return [name for name in schema.names if name in ("id", "vertex", title_column(schema))]
