"""A topic model as the Arrow tables that users are given."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from warploom.values.arrays import HostArray

if TYPE_CHECKING:
    from warploom.values.topics import TopicModel


def table_of(name: str, model: TopicModel, records: pa.Table | None) -> pa.Table:
    """The `documents`, `topics` or `vocabulary` table. `records` has ids and kept columns."""
    if name == "documents":
        return documents_table(model, records)
    return {"topics": topics_table, "vocabulary": vocabulary_table}[name](model)


def vocabulary_table(model: TopicModel) -> pa.Table:
    """Each word with its tokens and its documents."""
    counts = model.word_topic.row_sums()
    return pa.table({"word": _words(model), "count": counts, "documents": model.word_documents})


def topics_table(model: TopicModel) -> pa.Table:
    """Each topic's words, commonest first, with their share of its tokens."""
    counts = model.word_topic
    order = np.lexsort((-counts.values, counts.columns))
    topics = counts.columns[order]
    return pa.table(
        {
            "topic": _ids(model)[topics],
            "word": _words(model).take(counts.rows()[order]),
            "weight": counts.values[order] / model.topic_tokens[topics],
        }
    )


def documents_table(model: TopicModel, records: pa.Table | None) -> pa.Table:
    """Each document's topics by their share of its tokens, then the columns that came with it."""
    counts = model.doc_topic
    lengths = np.repeat(np.diff(model.offsets), np.diff(counts.offsets))
    shares = (counts.values / lengths).astype(np.float32)
    return mixtures_table(model, records, counts.offsets, counts.columns, shares)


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
    ids = _ids(model)[topics[order]]
    main = pa.array(ids).take(pa.array(offsets[:-1], mask=lengths == 0))
    columns = {
        "id": np.arange(len(lengths)),
        "topic": main,
        "topics": pa.LargeListArray.from_arrays(offsets, ids),
        "weights": pa.LargeListArray.from_arrays(offsets, weights[order]),
    }
    if records is not None:  # the readers have renamed any column that would clash
        columns |= {name: records[name] for name in records.column_names}
    return pa.table(columns)


def _ids(model: TopicModel) -> HostArray:
    return np.asarray(model.lineage.ids, np.int32)


def _words(model: TopicModel) -> pa.Array:
    if model.vocabulary is None:
        return pa.array(np.arange(model.vocabulary_size)).cast(pa.string())
    return model.vocabulary
