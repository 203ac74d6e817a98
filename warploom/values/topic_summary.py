"""The one flat table of topics, for a dashboard."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from warploom.values.key_words import key_words
from warploom.values.topics import TopicModel

_SCHEMA = pa.schema(
    {
        "topic": pa.int32(),
        "name": pa.string(),  # its label, else its key words
        "label": pa.string(),
        "share": pa.float64(),
        "status": pa.string(),
        "words": pa.string(),
        "key_words": pa.string(),
        "documents": pa.int64(),  # whose main topic it is
        "coherence": pa.float64(),
    }
)


def topic_summary(model: TopicModel) -> pa.Table:
    documents = np.bincount(model.main_topics + 1, minlength=model.n_topics + 1)[1:]
    return _table(model.topics, list(map(", ".join, key_words(model))), documents.tolist())


def relabelled(table: pa.Table, topics: Sequence[Mapping[str, Any]]) -> pa.Table:
    """With the labels and statuses in a version's JSON, which may be newer than its model."""
    return _table(topics, table["key_words"].to_pylist(), table["documents"].to_pylist())


def _table(
    topics: Sequence[Mapping[str, Any]], names: Sequence[str], documents: Sequence[int]
) -> pa.Table:
    rows = [
        {
            **topic,
            "topic": topic["id"],
            "name": topic["label"] or name,
            "words": ", ".join(topic["words"]),
            "key_words": name,
            "documents": count,
        }
        for topic, name, count in zip(topics, names, documents, strict=True)
    ]
    return pa.Table.from_pylist(rows, _SCHEMA)
