"""Applies the options of a collection that changes to what a direct call reads, and checks them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from warploom.errors import InputError
from warploom.params.following import Following
from warploom.params.inputs import EdgeInput, TextInput
from warploom.params.timing import Timing
from warploom.values.corpus import Corpus
from warploom.values.inputs import Documents

if TYPE_CHECKING:
    from warploom.graphs.home import Home
    from warploom.params.pipeline import Pipeline
    from warploom.pipeline.linking import EdgeRows
    from warploom.pipeline.selecting import Selection
    from warploom.readers.sources import Source
    from warploom.values.graph import Edges

_FOLLOWING = tuple(Following.model_fields)


def only_live(
    given: Any, options: TextInput, timing: Timing, links: EdgeRows | None = None
) -> Documents | Corpus:
    """The documents, without the rows that are repeated, replaced, deleted or too old.

    With `links`, the time and deleted columns may be theirs alone.
    """
    from warploom.readers.objects.documents import as_documents, files_in

    timing.check([options])
    documents: Documents | Corpus
    if links and (files := files_in(given, options)):
        documents = links.documents_in(files)
    else:
        documents = as_documents(given, options, ("time_column", "deleted_column") if links else ())
    if isinstance(documents, Corpus) or (sources := documents.sources) is None:
        return documents
    # Arrays in hand need no readers, which are slow to import.
    from warploom.pipeline import selecting
    from warploom.pipeline.source_rows import marks_of
    from warploom.readers.tables.marks import check_found

    @cache
    def chosen() -> Selection:
        if links:
            return links.select(sources(), options, given)
        check_found([options], [marks_of(sources())], timing)
        return selecting.select(sources(), options, timing)

    return replace(
        documents,
        records=lambda: chosen().records,
        live=lambda: chosen().live,
        place=lambda document: chosen().place(document),
    )


def live_edges(given: Any, options: Mapping[str, Any], home: Home) -> Edges:
    """The edges that a Python caller gave. With an `id_column`, those of the rows that count."""
    from warploom.readers.objects.edges import as_edges

    if not any(options.get(key) is not None for key in _FOLLOWING):
        return as_edges(given, {k: v for k, v in options.items() if k not in _FOLLOWING}, home)
    from warploom.pipeline.linking import edges_by_ids, rows_in

    following = Following.among(options)
    if not (rows := rows_in(given, options)):
        raise InputError("id_column can be given only with files or a data frame.")
    return edges_by_ids(rows, following, home)


def live_edge_files(
    files: EdgeInput, sources: Sequence[Source], following: Following, timing: Timing, home: Home
) -> Edges:
    """Likewise for a command."""
    if not following.id_column:
        from warploom.readers.edges import read_edges

        return read_edges(files, sources, home, timing)[0]
    from warploom.pipeline.linking import EdgeRows, edges_by_ids

    return edges_by_ids(EdgeRows(files, timing, sources), following, home)


def edges_digest(
    files: EdgeInput, sources: Sequence[Source], following: Following, timing: Timing
) -> str:
    """Equal where `live_edge_files` gives the same edges from the same files."""
    from warploom.storage.store import fingerprint

    return fingerprint([source.key(files) for source in sources], following, timing.span())


def check_columns(params: Pipeline, accounts: Mapping[str, list[dict[str, Any]]]) -> None:
    """Refuse a time or deleted column that none of the inputs for which it was named has."""
    from warploom.readers.tables.marks import check_found

    found = {
        (role, name)
        for kind, files in params.inputs.items()
        for role, name in files.marks.items()
        if any(role in account["columns"] for account in accounts[kind])
    }
    for files in params.inputs.values():
        check_found([files], [dict(found & set(files.marks.items()))], Timing())
