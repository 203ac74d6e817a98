"""What the report says of each topic: its words, its documents, its links and its place."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from warploom.formatting import shortened, topic_name
from warploom.report.layout import lay_out
from warploom.report.ranking import best, cells_by_topic
from warploom.values.arrays import HostArray
from warploom.values.topics import TopicModel

_WORDS = 10
_WORD_CHARACTERS = 40
_COMPARED_WORDS = 200  # of each topic, for the map
_FREQUENCY_WEIGHT = 0.35  # λ in the relevance of Sievert and Shirley's LDAvis
_NAMING_WEIGHT = 0.6  # the same, for the three words that name a topic
_CLOSEST, _CLOSE_COSINE = 3, 0.05


def describe_topics(
    model: TopicModel, summary: Mapping[str, Any], examples: Sequence[Mapping[str, Any]], most: int
) -> list[dict[str, Any]]:
    """The largest topics, largest first: each one's JSON, with what the page adds to it."""
    counts, topics = model.word_topic, summary["topics"]["topics"]
    words, totals = counts.rows(), counts.row_sums()
    cells = cells_by_topic(counts.columns, model.n_topics)
    typical = defaultdict(list)
    for example in examples:
        typical[example["topic"]].append(example)
    links = {row["topic"]: row for row in (summary.get("cohesion") or {}).get("topics", ())}

    def spelt(ids: HostArray, shares: HostArray) -> list[tuple[str, float]]:
        texts = (shortened(word, _WORD_CHARACTERS) for word in model.spell(ids))
        return list(zip(texts, shares.tolist(), strict=True))

    described, profiles = [], []
    for k in best(model.topic_tokens, most):
        ids, uses = words[cells[k]], counts.values[cells[k]].astype(float)
        of_topic, of_word = uses / max(uses.sum(), 1), uses / totals[ids]
        common = best(uses, _COMPARED_WORDS)
        frequent = common[:_WORDS]
        relevance = _relevance(uses, of_word, _FREQUENCY_WEIGHT)
        telling = best(_relevance(uses[frequent], of_word[frequent], _NAMING_WEIGHT), _WORDS)
        top = spelt(ids[frequent], of_topic[frequent])
        key_words = _unlike([top[at][0] for at in telling])[:3]
        others = np.delete(np.arange(len(ids)), frequent)
        distinctive = others[best(relevance[others], _WORDS)]
        distinctive = distinctive[best(of_word[distinctive], _WORDS)]
        profiles.append((ids[common], of_topic[common]))
        described.append(
            {
                **topics[k],
                "name": topic_name({**topics[k], "words": key_words}),
                "key_words": key_words,
                "frequent": top,
                "distinctive": spelt(ids[distinctive], of_word[distinctive]),
                "examples": typical[topics[k]["id"]],
                "links": links.get(topics[k]["id"]),
            }
        )

    shares = np.array([topic["share"] for topic in described])
    cosines = _cosines(profiles, model.vocabulary_size)
    circles = lay_out(cosines, shares)
    for topic, (x, y), radius, group in zip(described, *(c.tolist() for c in circles), strict=True):
        topic.update(x=round(x, 4), y=round(y, 4), radius=round(radius, 4), group=group)
    np.fill_diagonal(cosines, 0)
    for topic, row in zip(described, cosines, strict=True):
        topic["closest"] = [
            described[k]["id"] for k in best(row, _CLOSEST) if row[k] > _CLOSE_COSINE
        ]
    return described


def _relevance(uses: HostArray, of_word: HostArray, weight: float) -> HostArray:
    return np.asarray(uses**weight * of_word ** (1 - weight))


def _unlike(words: list[str]) -> list[str]:
    """Drop words that look like a form of an earlier one, such as "options" after "option"."""

    def alike(a: str, b: str) -> bool:
        stem = a[: max(3, min(len(a), len(b)) - 1)]
        return b.startswith(stem) and max(len(a), len(b)) <= len(stem) + 4 and len(stem) >= 3

    return [word for at, word in enumerate(words) if not any(alike(word, w) for w in words[:at])]


def _cosines(profiles: list[tuple[HostArray, HostArray]], vocabulary_size: int) -> HostArray:
    """The cosines between topics. A word counts by the root of its weight, times its rarity.

    Without the rarity, the topic with most common words would be every other topic's neighbour.
    """
    words = np.concatenate([ids for ids, _ in profiles])
    rarity = np.log((len(profiles) + 1) / np.bincount(words).clip(1))
    vectors = (np.sqrt(weights) * rarity[ids] for ids, weights in profiles)
    roots = np.concatenate([vector / np.linalg.norm(vector) for vector in vectors])
    offsets = np.cumsum([0, *(len(ids) for ids, _ in profiles)])
    matrix = sparse.csr_array((roots, words, offsets), (len(profiles), vocabulary_size))
    return np.asarray((matrix @ matrix.T).toarray())
