"""Reads the start of a path's first file, and tells what the readers make of it."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any, get_args

from warploom.doubts import collecting
from warploom.errors import InputError
from warploom.params.inputs import EdgeFormat, FileInput, TextFormat, TextInput
from warploom.readers import limits
from warploom.readers.corpora.formats import read_text_file
from warploom.readers.corpora.tracking import untracked
from warploom.readers.files import File, Kind
from warploom.readers.graphs.ends import Ends
from warploom.readers.graphs.formats import read_edge_file
from warploom.readers.ingesting import source_batches
from warploom.readers.ledger import Ledger
from warploom.readers.sources import Source, find_sources
from warploom.readers.streams.archives import Container
from warploom.readers.tables.cells import as_text
from warploom.readers.tables.json_records import CLIPPED


def glance(path: str, options: FileInput) -> dict[str, Any]:
    kind: Kind = "text" if isinstance(options, TextInput) else "edges"
    sources = find_sources([path], kind)
    found = _glance(path, sources, kind, options)
    if len(sources) > 1:
        found["notes"].append(f"this is one of {sum(len(s.files) for s in sources):,} files.")
        # A flag holds for every file, and only the first of some parts has the header.
        for source in dict.fromkeys([sources[1], sources[-1]]):
            if (other := _glance(path, [source], kind, options))["rows"]:
                alike = {k: v for k, v in found["options"].items() if other["options"].get(k) == v}
                if left := ", ".join(key for key in found["options"] if key not in alike):
                    found["notes"].append(f"no flag pins {left}, as {other['file']} differs.")
                found["options"] = alike
    return found


def _glance(path: str, sources: list[Source], kind: Kind, options: FileInput) -> dict[str, Any]:
    words: dict[str, int] = {}
    rows: list[dict[str, str | None]] = []
    ledger = Ledger(path, options)
    ledger.most_bytes = limits.GLANCE_BYTES
    read: Any = (
        partial(read_text_file, vocabulary=words)
        if kind == "text"
        else partial(read_edge_file, at_once=False)
    )

    def first_rows(file: File, container: Container) -> Iterator[None]:
        """A few batches, so that a small file is checked to its end, as in a run."""
        for batch in islice(read(file, container, options=options, ledger=ledger), 8):
            rows.extend([] if rows else _first_rows(batch, list(words)))
        yield None

    files = (
        each for source in sources for each in source_batches(source, kind, ledger, first_rows)
    )
    try:
        with collecting() as doubts, closing(files):
            any(rows for _ in files)
    except InputError as error:
        if not (ledger.cut and (rows or CLIPPED in ledger.notes or "cut off" in error.message)):
            raise
        ledger.pins = ledger.pins if rows or CLIPPED not in ledger.notes else {}
    if ledger.cut and not rows:
        ledger.note("its rows cannot be shown from its start alone.")
    named = (
        {"format": ledger.format}
        if ledger.format in get_args(TextFormat) + get_args(EdgeFormat)
        else {}
    )
    pins = named | ledger.pins | options.model_dump(mode="json", exclude_defaults=True)
    if kind == "edges" and options.model_dump()["format"] is None and ledger.format == "table":
        del pins["format"]  # the columns imply it, and it would turn off a check for lists
    return {
        "file": ledger.file,
        "kind": kind,
        "format": ledger.format,
        "encoding": pins.get("encoding", "utf-8" if named and ledger.unit != "row" else None),
        "columns": ledger.columns,
        "notes": ledger.notes + doubts,
        "rows": rows,
        "options": {key: value for key, value in pins.items() if value not in (None, "", [])},
    }


def _first_rows(batch: Any, words: list[str]) -> list[dict[str, str | None]]:
    if isinstance(batch, Ends):  # a row without a target only declares a vertex
        batch = {"source": batch.src.filter(batch.dst.is_valid()), "target": batch.dst.drop_null()}
    names = batch if isinstance(batch, dict) else untracked(batch).column_names
    cells = {name: as_text(batch[name][:5]).to_pylist() for name in names if name != "words"}
    if lists := next((batch[n][:5].to_pylist() for n in ("words", "tokens") if n in names), None):
        cells["tokens"] = [" ".join(words[w] if words else w for w in row[:50]) for row in lists]
    rows = zip(*cells.values(), strict=True)
    return [{n: cell and cell[:500] for n, cell in zip(cells, row, strict=True)} for row in rows]
