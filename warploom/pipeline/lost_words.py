"""Keeps words that only a deleted text may have had out of what is told of earlier topics."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa

from warploom.values.changes import reworded
from warploom.values.topics import TopicModel


def has_deleted_texts(sources: Iterable[Mapping[str, Any]]) -> bool:
    """Of sources as a manifest lists them. The row that was deleted may be in none of them now."""
    return any(each["kind"] == "text" and each["skipped"].get("deletion") for each in sources)


def only_known(
    items: Sequence[dict[str, Any]], key: str, vocabulary: pa.Array
) -> list[dict[str, Any]]:
    """Topics or changes, with only those of the words under `key` that the vocabulary has."""
    from warploom.text.vocabulary import positions  # a report seldom needs the tokeniser's modules

    words = pa.array([word for item in items for word in item[key]], pa.large_string())
    known = iter(positions(words, vocabulary) >= 0)
    return [item | {key: [word for word in item[key] if next(known)]} for item in items]


def without_lost_words(model: TopicModel, previous: TopicModel) -> TopicModel:
    """The model, whose changes name only words that it still has."""
    if not model.lineage.changes or model.vocabulary is None:
        return model
    topics = {topic["id"]: topic for topic in (*previous.topics, *model.topics)}
    kept = only_known(model.lineage.changes, "words_before", model.vocabulary)
    changes = tuple(reworded(change, topics[change["id"]]) for change in kept)
    return replace(model, lineage=replace(model.lineage, changes=changes))
