"""Applies a model to new documents, a part at a time, so that their number does not matter."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from warploom.access import Access
from warploom.doubts import doubt
from warploom.errors import InputError
from warploom.gpu_kernels.devices import choose_devices
from warploom.gpu_kernels.text.room import Room
from warploom.params.compute import ComputeParams
from warploom.params.inputs import TextInput
from warploom.params.text import TokenParams
from warploom.pipeline.hints import NOTHING, Gathering, Given, links_of
from warploom.pipeline.results import TOPICS
from warploom.pipeline.versions import Stored
from warploom.progress import advance
from warploom.readers.objects.documents import as_documents, files_in
from warploom.storage.disk import explain
from warploom.storage.folders import check_out, is_folder
from warploom.storage.outputs import refuse_input, replacing
from warploom.topics.hinting import with_links, with_vectors
from warploom.topics.inference import Inferrer
from warploom.values.arrays import HostArray, to_host
from warploom.values.corpus import Corpus
from warploom.values.counts import SparseCounts
from warploom.values.execution import Device
from warploom.values.hints import Links
from warploom.values.mixtures import Mixtures
from warploom.values.topic_tables import documents_table, mixtures_table

if TYPE_CHECKING:
    from warploom.values.inputs import Documents
    from warploom.values.topics import TopicModel

_CELLS = 1 << 24  # document-topic weights held at once
_MOSTLY_UNKNOWN = 0.5
_STEP = "Inferring topics"


class _Part(NamedTuple):
    """A run of documents."""

    rows: slice
    topics: Mixtures | SparseCounts  # the latter from a model without word weights
    known: HostArray  # tokens per document
    unknown: HostArray


@contextmanager
def opened(
    documents: object, reading: TextInput, column: str | None = None
) -> Iterator[Documents | Corpus]:
    """Files are read to their end first, since only that settles the type of their ids.

    `column` is that of the model's vectors, which is read if the documents have it.
    """
    documents = list(documents) if isinstance(documents, Iterator) else documents
    paths = (files_in(documents, reading) or reading).paths
    piped = any(path == "-" or Path(path).is_fifo() for path in paths)  # these are read only once
    with ExitStack() as stack:
        read = None
        if column and not (reading.vectors_column or piped):
            with suppress(InputError):  # any other fault is met again
                named = TextInput.checked(
                    reading.model_dump(exclude_unset=True) | {"vectors_column": column}
                )
                read = stack.enter_context(_opened(documents, named))
        yield read or stack.enter_context(_opened(documents, reading))


@contextmanager
def _opened(documents: object, reading: TextInput) -> Iterator[Documents | Corpus]:
    if files := files_in(documents, reading):
        from warploom.readers.text import spilled

        with spilled(files) as read:
            yield read
    else:
        yield as_documents(documents, reading)


def infer_tables(
    model: TopicModel,
    read: Documents | Corpus,
    compute: ComputeParams,
    given: Given = NOTHING,
    known: Callable[[], pa.Table | None] = lambda: None,
) -> Iterator[pa.Table]:
    """Rows as in documents.parquet, with each document's share of words that the model lacks.

    `known` gives the records of the model's own documents, to which links may lead too.
    """
    room = Room(choose_devices(compute.device)[0], compute.memory_limit)
    infer = Inferrer(model, room.device)
    records = read.records() if not isinstance(read, Corpus) and read.records else None
    if given.edges and model.link_weight is None:
        raise InputError("This model was trained without links.", "Train it with --use-links.")
    counts = model.topic_vectors and model.topic_vectors.weight
    gathering = Gathering(given, model.params.embed if counts else None, room.device)
    if gathering.embedder and not isinstance(read, Corpus):
        deque(gathering.watched(read).batches(), maxlen=0)
    documents = read.documents if isinstance(read, Corpus) else len(records or ())
    records, vectors = gathering.vectors(records, documents, None, {})
    vectors = vectors if vectors is not None and vectors.size else None
    _check_vectors(model, vectors)
    if model.link_weight and not given.edges:
        doubt("The model was trained with links, and these documents were given none.")

    def parts() -> Iterator[_Part]:
        step, done = max(_CELLS // model.n_topics, 1), 0
        for corpus, unknown in _encoded(model, read, room):
            for start in range(0, corpus.documents, step):
                part = _documents(corpus, start, start + step)
                rows = slice(done, done := done + part.documents)
                found = (
                    infer.mixtures(part)
                    if model.word_weights is not None
                    else infer.unweighted(part)
                )
                if isinstance(found, Mixtures) and vectors is not None and model.topic_vectors:
                    found = with_vectors(found, vectors[rows], model.topic_vectors, room.device)
                yield _Part(
                    rows, found, np.diff(to_host(part.offsets)), unknown[start : start + step]
                )
                advance(_STEP, done)
        advance(_STEP, done, done)
        if not done:
            raise InputError("There are no documents.", hint="Give at least one.")

    found = parts()
    if links := gathering.links(records, documents, compute, {}):
        found = _linked(model, list(found), links, known(), room.device)
    yield from (_rows(model, part, records) for part in found)


def write_inferred(
    stored: Stored, files: TextInput, compute: ComputeParams, out: Path, given: Given = NOTHING
) -> dict[str, Any]:
    """Write the rows of the files' documents to one Parquet file, and give the command's JSON."""
    _check_out(out, files)
    model = stored.model()
    choose_devices(compute.device)  # a missing GPU is better refused before a long read
    documents = without_topic = with_words = 0
    unknown = 0.0
    try:
        with ExitStack() as stack:
            read = stack.enter_context(opened(None, files, model.params.vectors_column))
            access = (
                stored.access
                | given.access
                | (Access() if isinstance(read, Corpus) else read.access)
            )
            staged, writer = stack.enter_context(replacing(out, access)), None
            for table in infer_tables(model, read, compute, given, stored.records):
                writer = writer or stack.enter_context(
                    pq.ParquetWriter(staged, table.schema, compression="zstd")
                )
                writer.write_table(table)
                documents += len(table)
                without_topic += table["topic"].null_count
                with_words += pc.count(table["unknown_share"]).as_py()
                unknown += pc.sum(table["unknown_share"], min_count=0).as_py()
    except OSError as error:
        raise explain(error, f"Cannot write {out}") from None
    share = unknown / with_words if with_words else None
    if share and share > _MOSTLY_UNKNOWN:
        doubt("Most of these words are unknown to the model: is it the right one?")
    return {"documents": documents, "without_topic": without_topic, "unknown_share": share}


def _check_out(out: Path, files: TextInput) -> None:
    real = Path(os.path.realpath(out))
    if out.is_file() or not out.exists():  # a pipe or a device needs no folder to write in
        check_out(real.parent)
    if out.is_dir():
        raise InputError(f"{out} is a folder.", hint="Name a file, such as topics.parquet.")
    refuse_input(out, files.paths)
    if is_folder(real.parent) and real.stem in TOPICS.table_names:
        raise InputError(f"{out} is one of a saved model's own tables.", "Name another file.")
    if out.suffix.lower() not in ("", ".parquet", ".parq", ".pq"):
        raise InputError(f"{out} would hold Parquet.", f"Name it {out.stem}.parquet.")


def _encoded(
    model: TopicModel, read: Documents | Corpus, room: Room
) -> Iterator[tuple[Corpus, HostArray]]:
    if isinstance(read, Corpus):
        if read.vocabulary_size != model.vocabulary_size:
            raise InputError(
                f"These documents are in a vocabulary of {read.vocabulary_size:,} words, "
                f"and the model's has {model.vocabulary_size:,}.",
                hint="Number their words as the model does, or give them as text.",
            )
        yield read, np.zeros(read.documents, np.int64)
    elif model.vocabulary is None:
        raise InputError(
            "This model was trained on word ids, so it cannot read text.",
            hint="Give the new documents as a Corpus or a matrix of counts, in the same ids.",
        )
    else:
        from warploom.text.corpus import encode

        settings = TokenParams.of_model(model.tokeniser)
        yield from encode(read, settings, model.vocabulary, room)


def _documents(corpus: Corpus, start: int, stop: int) -> Corpus:
    offsets = corpus.offsets[start : stop + 1]
    return replace(
        corpus,
        offsets=offsets - offsets[0],
        words=corpus.words[int(offsets[0]) : int(offsets[-1])],
    )


def _check_vectors(model: TopicModel, vectors: HostArray | None) -> None:
    placed = model.topic_vectors
    if vectors is None:
        if placed and placed.weight:
            doubt("The model was trained with vectors, and these documents have only their words.")
    elif placed is None:
        raise InputError("This model was trained without vectors.", "Leave them out.")
    elif vectors.shape[1] != len(placed.origin):
        raise InputError(
            f"These vectors have {vectors.shape[1]:,} numbers, "
            f"and the model's {len(placed.origin):,}.",
            hint="Make them as those that it was trained with were made.",
        )


def _linked(
    model: TopicModel, parts: list[_Part], links: Links, known: pa.Table | None, device: Device
) -> Iterator[_Part]:
    """A vertex with none of the new documents has the topics of the model's own, if any."""
    old = links_of(links.graph, known, model.documents, None).vertices
    vertices = np.concatenate([links.vertices, np.where(np.isin(old, links.vertices), -1, old)])
    new = [part.topics for part in parts if isinstance(part.topics, Mixtures)]
    both = Mixtures.stack([*new, model.mixtures_without_links.to_host()])
    linked = Links(links.graph, vertices.astype(np.int32))
    found = with_links(both, linked, model.link_weight or 0, model.n_topics, device, None).to_host()
    return (part._replace(topics=found.part(part.rows.start, part.rows.stop)) for part in parts)


def _rows(model: TopicModel, part: _Part, records: pa.Table | None) -> pa.Table:
    positions, found = np.arange(part.rows.start, part.rows.stop), part.topics
    own = pa.table({"id": positions}) if records is None else records.take(positions)
    if isinstance(found, Mixtures):
        table = documents_table(replace(model, inferred=found), own)
    else:
        weights = (found.values / found.row_sums()[found.rows()]).astype(np.float32)
        table = mixtures_table(model, own, found.offsets, found.columns, weights)
    words = part.known + part.unknown
    share = (1 - part.known / np.maximum(words, 1)).astype(np.float32)
    return table.add_column(4, "unknown_share", pa.array(share, mask=words == 0))
