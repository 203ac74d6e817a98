"""The three words that name a topic which has no label."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from warploom.values.arrays import HostArray
from warploom.values.topics import SHOWN_WORDS

if TYPE_CHECKING:
    from warploom.values.topics import TopicModel

_NAMING = 3
_FREQUENCY_WEIGHT = 0.6  # λ in the relevance of Sievert and Shirley's LDAvis


def top_uses(model: TopicModel) -> tuple[HostArray, HostArray]:
    """Each topic's shown words, and its tokens of each; 0 where it has no more words."""
    counts, top = model.word_topic, model.top_words[:, :SHOWN_WORDS]
    topics, ranks = np.nonzero(top >= 0)
    words, uses = top[topics, ranks], np.zeros(top.shape, np.int64)
    # Bisects each word's row for its topic, all at once.
    low, high = counts.offsets[words], counts.offsets[words + 1] - 1
    while (low < high).any():
        middle = (low + high) // 2
        before = counts.columns[middle] < topics
        low, high = np.where(before, middle + 1, low), np.where(before, high, middle)
    uses[topics, ranks] = counts.values[low]
    return top.clip(0), uses


def word_totals(model: TopicModel) -> HostArray:
    """Each word's tokens. It spares the running sum over all cells that `row_sums` takes."""
    counts = model.word_topic
    filled, totals = np.diff(counts.offsets) > 0, np.zeros(model.vocabulary_size, np.int64)
    kind = np.int32 if model.tokens < 2**31 else np.int64  # a cast would take most of the time
    totals[filled] = np.add.reduceat(counts.values, counts.offsets[:-1][filled], dtype=kind)
    return totals


def key_words(model: TopicModel) -> list[list[str]]:
    """For each topic, those of its top words that other topics use least."""
    top, tokens = top_uses(model)
    topics, words, uses = np.nonzero(tokens)[0], top[tokens > 0], tokens[tokens > 0]
    of_word = uses / word_totals(model)[words]
    relevance = uses**_FREQUENCY_WEIGHT * of_word ** (1 - _FREQUENCY_WEIGHT)
    order = np.lexsort((-relevance, topics))
    named: list[list[str]] = [[] for _ in top]
    for topic, word in zip(topics[order].tolist(), model.spell(words[order]), strict=True):
        if len(name := named[topic]) < _NAMING and not any(_alike(word, w) for w in name):
            name.append(word)
    return named


def _alike(a: str, b: str) -> bool:
    """Whether they look like forms of one word, such as "option" and "options"."""
    stem = a[: max(3, min(len(a), len(b)) - 1)]
    return b.startswith(stem) and max(len(a), len(b)) <= len(stem) + 4 and len(stem) >= 3
