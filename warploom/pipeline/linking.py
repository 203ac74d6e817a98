"""A direct call's edges, which follow their documents as a run's do, if a table holds both."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from warploom.doubts import muted
from warploom.errors import ContentError, InputError
from warploom.graphs.home import Home
from warploom.graphs.rows import EdgePart
from warploom.params.following import Following
from warploom.params.inputs import EdgeInput, FileInput, TextInput
from warploom.params.timing import Timing
from warploom.pipeline import selecting
from warploom.pipeline.row_links import Linked, same_files
from warploom.pipeline.source_rows import marks_of
from warploom.readers import edges, text
from warploom.readers.corpora.tracking import DIGEST, PLACE
from warploom.readers.graphs.ends import Ends
from warploom.readers.graphs.formats import table_edges
from warploom.readers.graphs.joining import compacted
from warploom.readers.ledger import Ledger
from warploom.readers.objects.frames import as_table
from warploom.readers.sources import Source, cut_alike, find_sources, first_names
from warploom.readers.tables.columnar import ArrowTable
from warploom.readers.tables.marks import check_found
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy
from warploom.values.graph import Edges
from warploom.values.ids import match_ids
from warploom.values.inputs import Documents, SourceRecords
from warploom.values.titles import TITLE

_FRAME = "The data frame"


class Frame(NamedTuple):
    given: Any
    table: pa.Table


class EdgeRows:
    """Files or a frame of edges. `select` the documents first, if there are any."""

    def __init__(
        self,
        options: EdgeInput,
        timing: Timing,
        sources: Sequence[Source] = (),
        frame: Frame | None = None,
    ) -> None:
        self.options, self.timing, self._sources, self.frame = options, timing, sources, frame
        self._text, self._records = TextInput(), list[SourceRecords]()
        self._shared: dict[int, tuple[Source, Source]] = {}  # by the text's position
        self._parts: dict[int, EdgePart] = {}  # likewise
        self._unlinked: dict[int, HostArray] = {}
        self._columns: list[Mapping[str, str]] = []  # that each input was found to have
        self._said: set[str] = set()

    def documents_in(self, options: TextInput) -> Documents:
        """Those in files, some of which may be the edges' too."""
        sources, self._sources = cut_alike(find_sources(options.paths, "text"), [*self._sources])
        self._shared = {at: (own, same) for at, own, same in same_files(sources, self._sources)}
        return text.read_documents(options, sources)[0]

    def select(
        self, records: list[SourceRecords], options: TextInput, documents: Any
    ) -> selecting.Selection:
        """`documents` are what the caller gave."""
        self._text, self._records = options, records
        self._columns.append(marks_of(records))
        positions = [0] if self.frame and documents is self.frame.given else [*self._shared]
        linked = Linked(positions, self.options, self._own_part) if positions else None
        chosen = selecting.select(records, options, self.timing, linked=linked)
        void = zip(positions, chosen.unlinked, strict=True)
        self._unlinked = {at: rows for at, rows in void if len(rows)}
        return chosen

    def edges(self, home: Home) -> Edges:
        self.timing.check([self.options])
        if self.frame is None:
            name = first_names(source.name for source in self._sources)
            positions = {same.name: at for at, (_, same) in self._shared.items()}
            parts = [self._part(each, positions.get(each.name), home) for each in self._sources]
        else:
            name, parts = _FRAME, [self._frame_part(self.frame.table, home)]
        self._parts.clear()
        return edges.join_parts(parts, name, home, self.timing)

    def check(self) -> None:
        """Once both were read, refuse a column that neither the documents nor the edges have."""
        check_found([self.options], self._columns, self.timing)

    def found_target(self) -> str | None:
        """The column that the first input's targets are found in, if it has columns."""
        with muted():
            if not self.frame:
                return edges.read_part(self._sources[0], self.options)[1].columns.get("target")
            self._frame_part(self.frame.table, Home())
        return self._columns.pop().get("target")

    def _part(self, source: Source, at: int | None, home: Home) -> EdgePart:
        """The text is read again only if edges depend on it, or a file may only list deletions."""
        needed = at in self._parts or at in self._unlinked or self._text.deleted_column
        if at is not None and needed:
            return replace(self._own_part(at), unlinked=self._unlinked.get(at))
        options = self.options if at is None else self._like_the_text()
        part, report = edges.read_part(source, options, said=self._said, home=home)
        self._columns.append(report.columns)
        return part

    def _own_part(self, at: int) -> EdgePart:
        if at not in self._parts:
            source, folder = self._shared[at][0], Path(mkdtemp(prefix="warploom-"))
            try:
                rows, report = text.edges_beside(
                    source, self._text, self._like_the_text(), folder, self._said
                )
            finally:
                (folder / "bad-text.jsonl").unlink(missing_ok=True)
                if not any(folder.iterdir()):  # else it holds the rows that were skipped
                    folder.rmdir()
            part = self._parts[at] = edges.gathered(rows, Home())
            part.place = edges.place_in(source.name, report.format)
            self._columns.append(report.columns)
        return self._parts[at]

    def _like_the_text(self) -> EdgeInput:
        return self.options.model_copy(update=_file_options(self._text))

    def _frame_part(self, table: pa.Table, home: Home) -> EdgePart:
        ledger = Ledger(_FRAME, self.options)
        ledger.unit, ledger.places_edges = "row", bool(self._unlinked)
        found = table_edges(ArrowTable.of(table), self.options, ledger)
        found = (compacted(ends) for ends in found if len(ends.src))
        part = edges.gathered(self._with_documents(found) if self._unlinked else found, home)
        self._columns.append(ledger.report().columns)
        return replace(part, place=f"{_FRAME}, row", unlinked=self._unlinked.get(0))

    def _with_documents(self, batches: Iterable[Ends]) -> Iterator[Ends]:
        places = pa.concat_arrays([batch[PLACE] for batch in self._records[0].batches])
        for ends in batches:
            found = match_ids(ends.extras["place"], places).astype(np.int32)
            yield Ends(ends.src, ends.dst, {**ends.extras, "document": from_numpy(found)})


def rows_in(given: Any, options: Mapping[str, Any]) -> EdgeRows | None:
    """None unless a Python caller's edges are files or a frame."""
    paths = given if isinstance(given, list | tuple) else [given]
    if len(paths) and all(isinstance(path, str | os.PathLike) for path in paths):
        files = EdgeInput.among({**options, "paths": paths})
        return EdgeRows(files, Timing.among(options), find_sources(files.paths, "edges"))
    if (table := as_table(given)) is None:
        return None
    return EdgeRows(EdgeInput.among(options), Timing.among(options), frame=Frame(given, table))


def edges_by_ids(rows: EdgeRows, following: Following, home: Home) -> Edges:
    """The edges of the rows that count. Each is a document whose only content is its edges."""
    options, frame = rows.options, rows.frame
    for path in options.paths:
        if path == "-" or (os.path.exists(path) and Path(path).is_fifo()):  # noqa: PTH110
            raise InputError(f"--id-column reads {path} twice, and it is a pipe.", "Save it first.")
    listed = options.together_column or options.target_column or rows.found_target()
    reading = TextInput.checked(
        _file_options(options)
        | following.model_dump()
        | {"paths": options.paths, "tokens_column": listed}
        | ({"format": options.format} if options.format in ("table", "json") else {})
    )
    try:
        with muted():  # reading the edges tells what is doubtful in them
            if frame is None:
                documents = rows.documents_in(reading)
            else:
                documents = text.documents_from_table(frame.table, reading)
            deque(documents.batches(), maxlen=0)
    except ContentError as error:
        flag = "--together-column" if options.together_column else "--target-column"
        message = error.message.replace("--tokens-column", flag)
        raise ContentError(message, error.hint, error.place) from None
    assert documents.sources
    records = [
        SourceRecords(name, list(map(_without_text, batches)))
        for name, batches in documents.sources()
    ]
    rows.select(records, reading, frame and frame.given)
    found = rows.edges(home)
    rows.check()
    return found


def _without_text(batch: pa.RecordBatch) -> pa.RecordBatch:
    batch = batch.select([name for name in batch.schema.names if name != TITLE])
    at = batch.schema.get_field_index(DIGEST)
    return batch.set_column(at, DIGEST, pa.nulls(len(batch), pa.uint64()))


def _file_options(options: FileInput) -> dict[str, Any]:
    return {key: getattr(options, key) for key in FileInput.model_fields if key != "paths"}
