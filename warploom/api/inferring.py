"""Applies a model to new documents, a part at a time, so that their number does not matter."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from glob import glob
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from warploom.errors import InputError
from warploom.gpu_kernels.devices import choose_devices
from warploom.params.compute import ComputeParams
from warploom.params.inputs import TextInput
from warploom.params.text import TokenParams
from warploom.progress import advance
from warploom.readers.objects.documents import opened
from warploom.storage.disk import explain
from warploom.storage.folders import TOPIC_TABLES, check_out, is_folder
from warploom.topics.inference import Inferrer
from warploom.values.arrays import HostArray, to_host
from warploom.values.corpus import Corpus
from warploom.values.topic_tables import mixtures_table

if TYPE_CHECKING:
    from warploom.values.inputs import Documents
    from warploom.values.topics import Inference, TopicModel

log = logging.getLogger(__name__)

_CELLS = 1 << 24  # document-topic weights held at once
_MOSTLY_UNKNOWN = 0.5
_STEP = "Inferring topics"


def infer_tables(
    model: TopicModel, documents: object, reading: TextInput, compute: ComputeParams
) -> Iterator[pa.Table]:
    """Rows as in documents.parquet, with each document's share of words that the model lacks."""
    infer = Inferrer(model, choose_devices(compute.device)[0])
    step, done = max(_CELLS // model.n_topics, 1), 0
    with opened(documents, reading) as read:
        for corpus, unknown in _encoded(model, read):
            for start in range(0, corpus.documents, step):
                part = _documents(corpus, start, start + step)
                yield _rows(model, part, infer(part), unknown[start : start + step])
                done += part.documents
                advance(_STEP, done)
    advance(_STEP, done, done)
    if not done:
        raise InputError("There are no documents.", hint="Give at least one.")


def write_inferred(
    model: TopicModel, files: TextInput, compute: ComputeParams, out: Path
) -> dict[str, Any]:
    """Write the rows of the files' documents to one Parquet file, and give the command's JSON."""
    _check_out(out, files)
    documents = without_topic = with_words = 0
    unknown = 0.0
    try:
        with TemporaryDirectory(dir=out.parent, prefix=".") as folder, ExitStack() as stack:
            staged, writer = Path(folder, out.name), None
            for table in infer_tables(model, None, files, compute):
                writer = writer or stack.enter_context(
                    pq.ParquetWriter(staged, table.schema, compression="zstd")
                )
                writer.write_table(table)
                documents += len(table)
                without_topic += table["topic"].null_count
                with_words += pc.count(table["unknown_share"]).as_py()
                unknown += pc.sum(table["unknown_share"], min_count=0).as_py()
            stack.close()
            staged.replace(out)  # only now, so that a bad line leaves an earlier result alone
    except OSError as error:
        raise explain(error, f"Cannot write {out}") from None
    share = unknown / with_words if with_words else None
    if share and share > _MOSTLY_UNKNOWN:
        log.warning("Most of these words are unknown to the model: is it the right one?")
    return {"documents": documents, "without_topic": without_topic, "unknown_share": share}


def _check_out(out: Path, files: TextInput) -> None:
    check_out(out.parent)
    if out.is_dir():
        raise InputError(f"{out} is a folder.", hint="Name a file, such as topics.parquet.")
    inputs = (each for path in files.paths for each in (path, *glob(path, recursive=True)))  # noqa: PTH207
    if out.exists() and any(out.resolve().is_relative_to(Path(each).resolve()) for each in inputs):
        raise InputError(f"{out} is among the inputs, and would be lost.", "Name another file.")
    if is_folder(out.parent) and out.stem in TOPIC_TABLES:
        raise InputError(f"{out} is one of a saved model's own tables.", "Name another file.")
    if out.suffix.lower() not in ("", ".parquet", ".parq", ".pq"):
        raise InputError(f"{out} would hold Parquet.", f"Name it {out.stem}.parquet.")
    out.parent.mkdir(parents=True, exist_ok=True)


def _encoded(model: TopicModel, read: Documents | Corpus) -> Iterator[tuple[Corpus, HostArray]]:
    if isinstance(read, Corpus):
        if read.vocabulary_size != model.vocabulary_size:
            raise InputError(
                f"These documents are in a vocabulary of {read.vocabulary_size:,} words, "
                f"and the model's has {model.vocabulary_size:,}.",
                hint="Number their words as the model does, or give them as text.",
            )
        records = read.records or pa.table({"id": np.arange(read.documents)})
        yield replace(read, records=records), np.zeros(read.documents, np.int64)
    elif model.vocabulary is None:
        raise InputError(
            "This model was trained on word ids, so it cannot read text.",
            hint="Give the new documents as a Corpus or a matrix of counts, in the same ids.",
        )
    else:
        from warploom.topics.arrays import encode

        settings = TokenParams.checked((model.tokeniser or {}).get("settings", {}))
        yield from encode(read, settings, model.vocabulary)


def _documents(corpus: Corpus, start: int, stop: int) -> Corpus:
    offsets = corpus.offsets[start : stop + 1]
    return replace(
        corpus,
        offsets=offsets - offsets[0],
        words=corpus.words[int(offsets[0]) : int(offsets[-1])],
        records=None if corpus.records is None else corpus.records[start:stop],
    )


def _rows(model: TopicModel, corpus: Corpus, found: Inference, unknown: HostArray) -> pa.Table:
    """A document lists the topics that would hold at least one of its tokens, when rounded."""
    weights, known = found.weights, found.known
    least = np.minimum(0.5 / np.maximum(known, 1), weights.max(axis=1))
    rows, topics = np.nonzero((weights >= least[:, None]) & (known > 0)[:, None])
    listed = weights[rows, topics]
    listed /= np.bincount(rows, listed, len(known))[rows]
    offsets = np.searchsorted(rows, np.arange(len(known) + 1))
    table = mixtures_table(model, corpus.records, offsets, topics, listed)
    words = to_host(corpus.offsets[1:] - corpus.offsets[:-1]) + unknown
    share = (1 - known / np.maximum(words, 1)).astype(np.float32)
    return table.add_column(4, "unknown_share", pa.array(share, mask=words == 0))
