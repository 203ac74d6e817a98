"""Applies a model to new documents, a part at a time, so that their number does not matter."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from warploom.access import Access
from warploom.doubts import doubt
from warploom.errors import InputError
from warploom.gpu_kernels.devices import choose_devices
from warploom.params.compute import ComputeParams
from warploom.params.inputs import TextInput
from warploom.params.text import TokenParams
from warploom.pipeline.results import TOPICS
from warploom.pipeline.versions import Stored
from warploom.progress import advance
from warploom.readers.objects.documents import as_documents, files_in
from warploom.storage.disk import explain
from warploom.storage.folders import check_out, is_folder
from warploom.storage.outputs import refuse_input, replacing
from warploom.topics.inference import Inferrer
from warploom.values.arrays import HostArray, to_host
from warploom.values.corpus import Corpus
from warploom.values.topic_tables import mixtures_table

if TYPE_CHECKING:
    from warploom.values.inputs import Documents
    from warploom.values.topics import Inference, TopicModel

_CELLS = 1 << 24  # document-topic weights held at once
_MOSTLY_UNKNOWN = 0.5
_STEP = "Inferring topics"


@contextmanager
def opened(documents: object, reading: TextInput) -> Iterator[Documents | Corpus]:
    """Files are read to their end first, since only that settles the type of their ids."""
    documents = list(documents) if isinstance(documents, Iterator) else documents
    if files := files_in(documents, reading):
        from warploom.readers.text import spilled

        with spilled(files) as read:
            yield read
    else:
        yield as_documents(documents, reading)


def infer_tables(
    model: TopicModel, read: Documents | Corpus, compute: ComputeParams
) -> Iterator[pa.Table]:
    """Rows as in documents.parquet, with each document's share of words that the model lacks."""
    infer = Inferrer(model, choose_devices(compute.device)[0])
    step, done = max(_CELLS // model.n_topics, 1), 0
    records = read.records() if not isinstance(read, Corpus) and read.records else None
    for corpus, unknown in _encoded(model, read):
        for start in range(0, corpus.documents, step):
            part = _documents(corpus, start, start + step)
            positions = np.arange(done, done + part.documents)
            own = pa.table({"id": positions}) if records is None else records.take(positions)
            yield _rows(model, part, own, infer(part), unknown[start : start + step])
            done += part.documents
            advance(_STEP, done)
    advance(_STEP, done, done)
    if not done:
        raise InputError("There are no documents.", hint="Give at least one.")


def write_inferred(
    stored: Stored, files: TextInput, compute: ComputeParams, out: Path
) -> dict[str, Any]:
    """Write the rows of the files' documents to one Parquet file, and give the command's JSON."""
    _check_out(out, files)
    model = stored.model()
    choose_devices(compute.device)  # a missing GPU is better refused before a long read
    documents = without_topic = with_words = 0
    unknown = 0.0
    try:
        with ExitStack() as stack:
            read = stack.enter_context(opened(None, files))
            access = stored.access | (Access() if isinstance(read, Corpus) else read.access)
            staged, writer = stack.enter_context(replacing(out, access)), None
            for table in infer_tables(model, read, compute):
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


def _encoded(model: TopicModel, read: Documents | Corpus) -> Iterator[tuple[Corpus, HostArray]]:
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

        settings = TokenParams.checked((model.tokeniser or {}).get("settings", {}))
        yield from encode(read, settings, model.vocabulary)


def _documents(corpus: Corpus, start: int, stop: int) -> Corpus:
    offsets = corpus.offsets[start : stop + 1]
    return replace(
        corpus,
        offsets=offsets - offsets[0],
        words=corpus.words[int(offsets[0]) : int(offsets[-1])],
    )


def _rows(
    model: TopicModel, corpus: Corpus, records: pa.Table, found: Inference, unknown: HostArray
) -> pa.Table:
    """A document lists the topics that would hold at least one of its tokens, when rounded."""
    weights, known = found.weights, found.known
    least = np.minimum(0.5 / np.maximum(known, 1), weights.max(axis=1))
    rows, topics = np.nonzero((weights >= least[:, None]) & (known > 0)[:, None])
    listed = weights[rows, topics]
    listed /= np.bincount(rows, listed, len(known))[rows]
    offsets = np.searchsorted(rows, np.arange(len(known) + 1))
    table = mixtures_table(model, records, offsets, topics, listed)
    words = to_host(corpus.offsets[1:] - corpus.offsets[:-1]) + unknown
    share = (1 - known / np.maximum(words, 1)).astype(np.float32)
    return table.add_column(4, "unknown_share", pa.array(share, mask=words == 0))
