"""Joins links and vectors to documents, for training and for inference."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from warploom.access import ANYONE, Access
from warploom.doubts import doubt
from warploom.errors import InputError
from warploom.gpu_kernels.devices import using
from warploom.params.compute import ComputeParams
from warploom.params.inputs import EdgeInput, TextInput
from warploom.params.lda import LdaParams
from warploom.params.timing import Timing
from warploom.progress import timed
from warploom.values.arrays import HostArray, to_host
from warploom.values.execution import Device
from warploom.values.hints import VECTORS, Links
from warploom.values.inputs import Documents

if TYPE_CHECKING:
    import pyarrow as pa

    from warploom.graphs.home import Home
    from warploom.pipeline.linking import EdgeRows
    from warploom.values.graph import Edges, Graph

_OWN = "Give their vectors as `vectors=`."


class Given(NamedTuple):
    """What a direct call gives besides the documents."""

    edges: Callable[[Home], Edges] | None = None
    vectors: Any = None
    access: Access = ANYONE  # who may read them
    rows: EdgeRows | None = None  # that give the edges, if those are files or a frame

    def check(self, params: LdaParams) -> None:
        if params.use_links and self.edges is None:
            raise InputError("There are no links to use.", "Give --edges, or in Python `links=`.")
        if self.vectors is not None and (params.embed or params.vectors_column):
            other = "embed" if params.embed else "vectors_column"
            raise InputError(f"Both `vectors` and `{other}` were given.", "Leave one out.")


NOTHING = Given()
# The options that apply to `links=` and --edges alone.
LINK_OPTIONS = tuple(key for key in EdgeInput.model_fields if key not in TextInput.model_fields)
_CHANGE_OPTIONS = ("time_column", "deleted_column", *Timing.model_fields)


def given_in_python(links: Any, vectors: Any, options: Mapping[str, Any]) -> Given:
    reading = {key: options[key] for key in LINK_OPTIONS if key in options}
    if links is None:
        if reading:
            raise InputError(
                f"{min(reading)} applies to links, and there are none.", "Give `links=`."
            )
        return Given(None, vectors)
    from warploom.pipeline.linking import rows_in  # topics alone need no graph code
    from warploom.readers.objects.edges import as_edges

    shared = {key: options[key] for key in _CHANGE_OPTIONS if key in options}
    if rows := rows_in(links, reading | shared):
        return Given(rows.edges, vectors, rows=rows)
    return Given(partial(as_edges, links, reading), vectors)


def given_as_files(files: EdgeInput, timing: Timing) -> Given:
    if not files.paths:
        return NOTHING
    from warploom.pipeline.linking import EdgeRows
    from warploom.readers.permissions import access_of
    from warploom.readers.sources import find_sources

    sources = find_sources(files.paths, "edges")
    rows = EdgeRows(files, timing, sources)
    return Given(rows.edges, None, access_of(sources, files), rows)


class Gathering:
    """Makes the hints of a direct call, whose documents go by only once."""

    def __init__(self, given: Given, embed: str | None, device: Device) -> None:
        self._given, self._content = given, list["pa.Array"]()
        self.embedder = None
        if embed and given.vectors is None:
            from warploom.text.embedding import Embedder  # arrays in hand need no PyArrow

            self.embedder = Embedder(embed, device)

    def watched(self, documents: Documents) -> Documents:
        """The same documents, whose content is kept if it is to be embedded."""

        def batches() -> Iterator[pa.RecordBatch]:
            for batch in documents.batches():
                self._content.append(batch.column(0))
                yield batch

        if not self.embedder:
            return documents
        self.embedder.load()  # a wrong name is better refused before a long read
        return replace(documents, batches=batches)

    def vectors(
        self,
        records: pa.Table | None,
        documents: int,
        live: HostArray | None,
        seconds: dict[str, float],
        place: Callable[[int], str] | None = None,
    ) -> tuple[pa.Table | None, HostArray | None]:
        """The records without a column of vectors, and the vectors from wherever they come."""
        if self.embedder:
            import pyarrow as pa

            if not self._content:
                raise InputError("These documents are word ids, with no text to embed.", _OWN)
            content, self._content = pa.chunked_array(self._content), []
            with timed(seconds, "embed"):
                return records, self.embedder(content if live is None else content.filter(live))
        if self._given.vectors is None and (records is None or VECTORS not in records.column_names):
            return records, None
        from warploom.readers.vectors import as_vectors, split_vectors

        if self._given.vectors is None:
            return split_vectors(records, place)
        return records, as_vectors(self._given.vectors, documents)

    def links(
        self,
        records: pa.Table | None,
        documents: int,
        compute: ComputeParams,
        seconds: dict[str, float],
    ) -> Links | None:
        if self._given.edges is None:
            return None
        from warploom.graphs import building  # topics alone need no graph code
        from warploom.graphs.home import Home

        with timed(seconds, "links"):
            home, limit = Home(compute), compute.memory_limit
            graph = building.build(self._given.edges(home), home.device, limit)[0]
            return doubt_unless_linked(links_of(graph, records, documents, limit))


def links_of(graph: Graph, records: pa.Table | None, documents: int, limit: int | None) -> Links:
    """By the documents' `vertex`, else their `id`, else their positions."""
    import pyarrow as pa

    from warploom.graphs.documents import vertices_of
    from warploom.graphs.vertex_figures import home_of

    ids = pa.array(np.arange(documents)) if records is None else records["id"]
    if records is not None and "vertex" in records.column_names:
        ids = records["vertex"]
    with using(home_of(graph)):
        return Links(graph, to_host(vertices_of(graph, ids, limit)))


def doubt_unless_linked(links: Links) -> Links:
    if not (links.vertices >= 0).any():
        doubt(
            "No document's id is in the links, so they cannot inform the topics. Choose the ids "
            "with --id-column or --vertex-column, --source-column and --target-column."
        )
    return links
