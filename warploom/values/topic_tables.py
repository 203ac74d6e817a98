"""A topic model as the Arrow tables that users are given."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from warploom.parallel import each, in_order
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy
from warploom.values.counts import SparseCounts
from warploom.values.mixtures import WHOLE
from warploom.values.topic_summary import topic_summary

if TYPE_CHECKING:
    from warploom.values.topics import TopicModel

_CELLS = 1 << 21  # for a thread to take at once
_NONE = np.empty(0, np.int64)


def table_of(name: str, model: TopicModel, records: pa.Table | None) -> pa.Table:
    """One of a model's tables. `records` has ids and kept columns."""
    if name == "documents":
        return documents_table(model, records)
    makers = {
        "topics": topics_table,
        "vocabulary": vocabulary_table,
        "topic_summary": topic_summary,
    }
    return makers[name](model)


def vocabulary_table(model: TopicModel) -> pa.Table:
    """Each word with its tokens and its documents."""
    counts = model.word_topic.row_sums()
    figures = {"count": from_numpy(counts), "documents": from_numpy(model.word_documents)}
    return pa.table({"word": _words(model), **figures})


def topics_table(model: TopicModel) -> pa.Table:
    """Each topic's words, commonest first, with their share of its tokens."""
    counts, ids, words = model.word_topic, _ids(model), _words(model)
    # Runs of words are grouped by topic, and then runs of topics are sorted, on all cores.
    grouped = list(in_order(lambda piece: _by_topic(*piece), counts.pieces(_CELLS)))
    sizes = sum((np.diff(ends) for _, ends in grouped), np.zeros(model.n_topics, np.int64))

    def rows_of(topics: HostArray) -> pa.Table:
        own = [
            np.sort(
                np.concatenate([_NONE, *(keys[ends[k] : ends[k + 1]] for keys, ends in grouped)])
            )
            for k in topics.tolist()
        ]
        keys = np.concatenate(own)
        weights = -(keys >> 32) / np.repeat(model.topic_tokens[topics], sizes[topics])
        return pa.table(
            {
                "topic": from_numpy(np.repeat(ids[topics], sizes[topics])),
                "word": words.take(from_numpy(keys.astype(np.int32))),
                "weight": from_numpy(weights),
            }
        )

    cuts = np.flatnonzero(np.diff(np.cumsum(sizes) // (_CELLS // 4))) + 1
    return pa.concat_tables(in_order(rows_of, np.split(np.arange(model.n_topics), cuts)))


def documents_table(model: TopicModel, records: pa.Table | None) -> pa.Table:
    """Each document's topics by their weight, then the columns that came with it."""
    if model.inferred is None:
        counts = model.doc_topic
        lengths = np.repeat(np.diff(model.offsets), np.diff(counts.offsets))
        shares = (counts.values / lengths).astype(np.float32)
        return mixtures_table(model, records, counts.offsets, counts.columns, shares)
    mixtures, ids = model.inferred.to_host(), _ids(model)
    topics, weights = (np.empty(len(mixtures.topics), kind) for kind in (np.int32, np.float32))

    def fill(start: int) -> None:
        own = slice(start, start + _CELLS)
        topics[own] = ids.take(mixtures.topics[own])
        weights[own] = mixtures.shares[own] * np.float32(1 / WHOLE)

    each(fill, range(0, len(topics), _CELLS))
    return _listed(records, mixtures.offsets, topics, weights)


def mixtures_table(
    model: TopicModel,
    records: pa.Table | None,
    offsets: HostArray,
    topics: HostArray,
    weights: HostArray,
) -> pa.Table:
    """A row per record, heaviest topic first, from CSR rows of topic positions and weights."""
    lengths = np.diff(offsets)
    # Positive floats sort as their bits do, and one key sorts far faster than two.
    keys = np.repeat(np.arange(len(lengths)) << 32, lengths) - weights.astype("f4").view("i4")
    order = np.argsort(keys, kind="stable")
    return _listed(records, offsets, _ids(model)[topics[order]], weights[order])


def _listed(
    records: pa.Table | None, offsets: HostArray, ids: HostArray, weights: HostArray
) -> pa.Table:
    bounds, topics = from_numpy(offsets), from_numpy(ids)
    columns = {
        "id": from_numpy(np.arange(len(offsets) - 1)),
        "topic": topics.take(from_numpy(offsets[:-1], valid=np.diff(offsets) > 0)),
        "topics": pa.LargeListArray.from_arrays(bounds, topics),
        "weights": pa.LargeListArray.from_arrays(bounds, from_numpy(weights)),
    }
    if records is not None:  # the readers have renamed any column that would clash
        columns |= {name: records[name] for name in records.column_names}
    return pa.table(columns)


def _by_topic(first: int, counts: SparseCounts) -> tuple[HostArray, list[int]]:
    """The cells by topic, as keys that sort by falling count and then by word, and their bounds."""
    keys = counts.rows() + first - (counts.values.astype(np.int64) << 32)
    order = np.argsort(counts.columns, kind="stable")  # a radix sort, as topics have 16 bits
    return keys[order], [
        0,
        *np.cumsum(np.bincount(counts.columns, minlength=counts.width)).tolist(),
    ]


def _ids(model: TopicModel) -> HostArray:
    return np.asarray(model.lineage.ids, np.int32)


def _words(model: TopicModel) -> pa.Array:
    if model.vocabulary is None:
        return pa.array(np.arange(model.vocabulary_size)).cast(pa.string())
    return model.vocabulary
