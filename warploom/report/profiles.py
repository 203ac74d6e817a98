"""Each topic's frequent, distinctive and naming words, and the topics most like it."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from warploom.formatting import shortened
from warploom.parallel import in_order
from warploom.report.layout import Place, lay_out
from warploom.report.ranking import best
from warploom.values.arrays import HostArray
from warploom.values.key_words import key_words, top_uses, word_totals
from warploom.values.topics import TopicModel

MOST_TOPICS = 1024
_WORDS = 10
_WORD_CHARACTERS = 40
_CANDIDATES = 400  # of a topic's commonest words, among which the distinctive ones are sought
_RAREST = 2000  # a word with less than one in this many of a topic's tokens is no candidate
_CELLS_AT_ONCE = 1 << 20
_COMPARED = 60, 200  # how many of each topic's words place it on the map: fewer for many topics
_FREQUENCY_WEIGHT = 0.35  # λ in the relevance of Sievert and Shirley's LDAvis
_CLOSEST, _CLOSE_COSINE = 3, 0.05


class _Words(NamedTuple):
    """A row per topic: its top words, then the commonest others. Spare cells have no uses."""

    ids: HostArray
    uses: HostArray


def profile_topics(model: TopicModel, places: Mapping[int, Place]) -> pa.Table:
    """A row for each of the largest topics. Those whose id has a place already keep it."""
    chosen = best(model.topic_tokens, MOST_TOPICS)
    ids, uses = (array[chosen] for array in _commonest(model))
    of_topic = uses / np.maximum(model.topic_tokens[chosen], 1)[:, None]
    of_word = uses / np.maximum(word_totals(model), 1)[ids]
    relevance = uses**_FREQUENCY_WEIGHT * of_word ** (1 - _FREQUENCY_WEIGHT)
    rows = np.arange(len(chosen))[:, None]
    top = np.argsort(-uses[:, :_WORDS], axis=1, kind="stable")
    others = _WORDS + np.argsort(-relevance[:, _WORDS:], axis=1, kind="stable")[:, :_WORDS]
    others = others[rows, np.argsort(-of_word[rows, others], axis=1, kind="stable")]

    def listed(name: str, at: HostArray, shares: HostArray) -> dict[str, pa.Array]:
        used = uses[rows, at] > 0
        offsets = np.append(0, used.sum(axis=1).cumsum())
        spelt = [shortened(word, _WORD_CHARACTERS) for word in model.spell(ids[rows, at][used])]
        return {
            name: pa.ListArray.from_arrays(offsets, pa.array(spelt, pa.string())),
            f"{name}_shares": pa.ListArray.from_arrays(offsets, shares[rows, at][used]),
        }

    topic_ids, naming = [model.lineage.ids[k] for k in chosen], key_words(model)
    compared = np.clip(MOST_TOPICS * _COMPARED[0] // len(chosen), *_COMPARED)
    cosines = _cosines(ids[:, :compared], of_topic[:, :compared])
    circles = lay_out(cosines, model.topic_tokens[chosen], [places.get(key) for key in topic_ids])
    np.fill_diagonal(cosines, 0)
    # One sort, since a call of `best` for each row would mostly wait for Python's lock.
    nearest = np.argsort(-cosines, axis=1, kind="stable")[:, :_CLOSEST]
    closest = [
        [topic_ids[k] for k in own if row[k] > _CLOSE_COSINE]
        for own, row in zip(nearest, cosines, strict=True)
    ]
    return pa.table(
        {
            "id": topic_ids,
            "key_words": [naming[k] for k in chosen],
            **listed("frequent", top, of_topic),
            **listed("distinctive", others, of_word),
            "closest": pa.array(closest, pa.list_(pa.int64())),
            "x": circles.centres[:, 0].round(4),
            "y": circles.centres[:, 1].round(4),
            "radius": circles.radii.round(4),
        }
    )


def places_in(profiles: pa.Table | None) -> dict[int, Place]:
    """Where each topic stands on the map, by its id."""
    rows = [] if profiles is None else profiles.select(["id", "x", "y"]).to_pylist()
    return {row["id"]: (row["x"], row["y"]) for row in rows}


def _commonest(model: TopicModel) -> _Words:
    counts, (top, top_tokens) = model.word_topic, top_uses(model)
    # Most cells of a large model are far too rare to show, and sorting them would take seconds.
    least = (model.topic_tokens // _RAREST).astype(np.int32)

    def heavy(start: int) -> HostArray:
        own = slice(start, start + _CELLS_AT_ONCE)
        return start + np.flatnonzero(counts.values[own] >= least.take(counts.columns[own]))

    cells = np.concatenate(list(in_order(heavy, range(0, len(counts.values), _CELLS_AT_ONCE))))
    words = np.searchsorted(counts.offsets, cells, "right") - 1
    topics, uses = counts.columns[cells].astype(np.int64), counts.values[cells]
    order = np.argsort((topics << 32) - uses, kind="stable")
    starts = np.searchsorted(topics[order], np.arange(model.n_topics))
    ranks = _WORDS + np.arange(len(order)) - starts[topics[order]]
    kept, ranks = order[ranks < _CANDIDATES], ranks[ranks < _CANDIDATES]
    found = _Words(*np.zeros((2, model.n_topics, _CANDIDATES), np.int64))
    found.ids[topics[kept], ranks], found.uses[topics[kept], ranks] = words[kept], uses[kept]
    for column in np.where(top_tokens > 0, top, -1).T:
        found.uses[found.ids == column[:, None]] = 0
    found.ids[:, : top.shape[1]], found.uses[:, : top.shape[1]] = top, top_tokens
    return found


def _cosines(words: HostArray, weights: HostArray) -> HostArray:
    """The cosines between topics. A word counts by the root of its weight, times its rarity.

    Without the rarity, the topic with most common words would be every other topic's neighbour.
    """
    users = np.bincount(words[weights > 0], minlength=words.max() + 1)
    vectors = np.sqrt(weights) * np.log((len(words) + 1) / users.clip(1))[words]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12
    shared = (weights > 0) & (users[words] > 1)  # only these add to a product of two topics
    columns = np.cumsum(users > 1) - 1
    matrix = np.zeros((len(words), columns[-1] + 1), np.float32)
    matrix[np.nonzero(shared)[0], columns[words[shared]]] = vectors[shared]
    return np.asarray(matrix @ matrix.T)
