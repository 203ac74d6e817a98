"""Each topic's top words, their coherence and diversity, and a run's joint likelihood."""

from math import lgamma

import numpy as np

from warploom.values.arrays import HostArray
from warploom.values.counts import SparseCounts
from warploom.values.topics import SHOWN_WORDS, TOP_WORDS, TopicModel

DIVERSE_WORDS = 25
_LONG = 64  # tokens in the mean document
_FIRST, _SECOND = np.triu_indices(SHOWN_WORDS, 1)


def word_scales(weights: HostArray, mean_length: float) -> HostArray:
    """What a word's count is multiplied by, to rank it in a topic.

    Telling words rise. In short texts they are too rare to say much, so there they rise less.
    """
    return np.asarray(weights ** (0.25 * min(mean_length / _LONG, 1)), np.float32)


def top_words(word_topic: SparseCounts, scales: HostArray | None = None) -> HostArray:
    """Each topic's best words by count * scale, lower ids first among equals, then -1."""
    topics = word_topic.width
    scales = np.ones(word_topic.shape[0], np.float32) if scales is None else scales
    # A key sorts by topic, then by falling score, and a stable sort leaves words in rising order.
    keys, words = np.empty(0, np.int64), np.empty(0, np.int32)
    to_beat = np.zeros(topics, np.int32)
    for first, part in word_topic.pieces(max(1 << 16, 4 * TOP_WORDS * topics)):
        rows = part.rows() + first
        scores = (part.values.astype(np.float32) * scales[rows]).view(np.int32)  # sorted alike
        cells = np.flatnonzero(scores > to_beat.take(part.columns))
        found = ((part.columns[cells].astype(np.int64) + 1) << 32) - scores[cells]
        keys, words = np.concatenate([keys, found]), np.concatenate([words, rows[cells]])
        order = np.argsort(keys, kind="stable")
        ranks = _ranks(keys[order] >> 32, topics)
        last = keys[order[ranks == TOP_WORDS - 1]]
        to_beat[last >> 32] = -last & 0xFFFFFFFF
        keys, words = keys[order[ranks < TOP_WORDS]], words[order[ranks < TOP_WORDS]]
    top = np.full((topics, TOP_WORDS), -1, np.int32)
    top[keys >> 32, _ranks(keys >> 32, topics)] = words
    return top


def _ranks(rising: HostArray, size: int) -> HostArray:
    """How many equal values stand before each."""
    return np.asarray(np.arange(len(rising)) - np.searchsorted(rising, np.arange(size))[rising])


def word_pairs(top: HostArray) -> HostArray:
    """The pairs of words that coherence is measured on, topic after topic."""
    return np.stack([top[:, _FIRST], top[:, _SECOND]], axis=-1)[top[:, _SECOND] >= 0]


def coherences(
    top: HostArray, word_documents: HostArray, pair_documents: HostArray, documents: int
) -> HostArray:
    """Each topic's mean NPMI (Bouma, 2009) over `word_pairs`, by the documents that hold them.

    A pair that never meets scores -1. One that is in every document tells nothing, and scores 0,
    as does a topic with fewer than two words.
    """
    each = word_documents[word_pairs(top)] / max(documents, 1)
    both = pair_documents / max(documents, 1)
    scores = np.where(both == 0, -1.0, 0.0)
    telling = (both > 0) & (both < 1)
    scores[telling] = np.log(each[telling].prod(axis=1)) / np.log(both[telling]) - 1
    topics = np.nonzero(top[:, _SECOND] >= 0)[0]
    pairs = np.bincount(topics, minlength=len(top))
    return np.asarray(np.bincount(topics, scores, len(top)) / np.maximum(pairs, 1))


def diversity(top: HostArray) -> float:
    """The share of all topics' top 25 words that are distinct (Dieng, Ruiz and Blei, 2020)."""
    words = top[:, :DIVERSE_WORDS]
    words = words[words >= 0]
    return len(np.unique(words)) / max(len(words), 1)


def joint_likelihood(model: TopicModel) -> float:
    """log p(words, assignments) under a symmetric alpha, less the terms that no assignment moves.

    It can rank runs of one sampler on one corpus, but not samplers: a biased one raises it.
    """
    beta = model.params.beta

    def rising(counts: HostArray, prior: float) -> float:
        values, times = np.unique(counts, return_counts=True)
        return float(times @ [lgamma(n + prior) - lgamma(prior) for n in values.tolist()])

    topics = rising(model.topic_tokens, model.vocabulary_size * beta)
    documents = rising(model.doc_topic.values, model.alpha.mean())
    return rising(model.word_topic.values, beta) - topics + documents
