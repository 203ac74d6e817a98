"""A document's one answer: weighted EM over its leading topics, against plain arithmetic."""

from dataclasses import replace

import numpy as np
import pytest

from tests.oracles import lda as oracle
from tests.topics.corpora import corpus_of, fit, noise
from warploom.cluster.workers import LocalTeam
from warploom.gpu_kernels import lda
from warploom.gpu_kernels.devices import using
from warploom.topics import inference, quality, reading
from warploom.topics.inference import Inferrer, with_mixtures
from warploom.values.counts import SparseCounts
from warploom.values.hints import Hints
from warploom.values.mixtures import LEADING, WHOLE

CORPUS = noise(np.random.default_rng(0).integers(0, 40, 100), 60)
NEW = noise([7, 0, 1, 1100, 2, 33], 60, seed=1)


def documents_of(corpus):
    return np.split(corpus.words, corpus.offsets[1:-1])


def dense(mixtures, topics):
    found, table = mixtures.to_host(), np.zeros((mixtures.documents, topics))
    table[np.repeat(np.arange(len(table)), np.diff(found.offsets)), found.topics] = found.weights()
    return table


def weights_of(table):
    topics = table.shape[1]
    masses = (table + 1 / topics) / (table.sum(axis=0) + len(table) / topics + 100)
    chances = masses / masses.sum(axis=1, keepdims=True)
    weights = np.maximum((1 + (chances * np.log(chances)).sum(axis=1) / np.log(topics)) ** 2, 1e-3)
    return weights * table.sum() / (weights @ table.sum(axis=1))


def mixture_of(words, table):
    weights, inverses = weights_of(table), 1 / (table.sum(axis=0) + 0.1 * len(table) + 100)
    votes = table[words] * inverses
    votes *= weights[words, None] / votes.sum(axis=1, keepdims=True)
    np.put_along_axis(votes, np.argsort(-votes, axis=1, kind="stable")[:, LEADING:], 0, axis=1)
    votes = votes.sum(axis=0)
    candidates = (votes > 0) & (votes >= np.sort(votes)[-LEADING:][0])
    chances, mixture = (table[words] + 0.1) * inverses * candidates, 1
    for _ in range(10):
        joint = chances * mixture
        claims = weights[words] @ (joint / joint.sum(axis=1, keepdims=True))
        mixture = claims + 0.1
    claims[claims < min(0.5 * claims.sum() / len(words), claims.max())] = 0
    return claims / claims.sum()


@pytest.fixture(scope="module", params=[11, 40])
def model(device, request):
    return fit(CORPUS, device, topics=request.param, iterations=4, alpha=0.3, scored=False)


def test_words_are_weighed_by_the_entropy_of_their_topics(model):
    np.testing.assert_allclose(model.word_weights, weights_of(model.word_topic.dense()), rtol=1e-5)


def test_inference_is_weighted_em_over_the_leading_topics(model, device):
    found = Inferrer(model, device).mixtures(NEW)
    for words, weights in zip(documents_of(NEW), dense(found, model.n_topics), strict=True):
        expected = mixture_of(words, model.word_topic.dense()) if len(words) else 0
        np.testing.assert_allclose(weights, expected, atol=1e-3)
    for shares in np.split(found.shares.astype(int), found.offsets[1:-1]):
        assert shares.sum() in (0, WHOLE)
        assert (np.diff(shares) <= 0).all()


def test_a_model_without_word_weights_infers_by_plain_em(model, device):
    found = Inferrer(replace(model, word_weights=None), device).unweighted(NEW).dense() / 2**30
    for words, weights in zip(documents_of(NEW), found, strict=True):
        expected = oracle.mixture(words, model.word_topic.dense(), model.alpha, 0.01)[0]
        listed = len(words) and expected >= min(0.5 / len(words), expected.max())
        np.testing.assert_allclose(weights, expected * listed, rtol=2e-3)


@pytest.mark.parametrize("weighted", [True, False])
def test_a_document_gets_the_same_answer_in_any_batch(model, device, weighted, monkeypatch):
    inferrer = Inferrer(model if weighted else replace(model, word_weights=None), device)

    def infer(corpus):
        return dense(inferrer.mixtures(corpus), model.n_topics)

    together = infer(NEW)
    assert (together == [infer(corpus_of([words], 60))[0] for words in documents_of(NEW)]).all()
    monkeypatch.setattr(inference, "_BATCH", 40)
    monkeypatch.setattr(inference, "_ROOM", 1000)
    assert (together == infer(NEW)).all()
    assert infer(corpus_of([], 60)).shape == (0, model.n_topics)


@pytest.mark.parametrize("limit", [None, 1])
def test_a_model_stores_what_inference_gives(model, device, limit, monkeypatch):
    monkeypatch.setattr(reading, "_LEAST_ROOM", 20_000)
    stored = with_mixtures(model, CORPUS, Hints(), LocalTeam([device]), limit).mixtures
    anew = Inferrer(model, device).mixtures(CORPUS)
    assert (dense(stored, model.n_topics) == dense(anew, model.n_topics)).all()


def test_no_document_goes_to_an_empty_topic(model, device):
    table = model.word_topic.dense()
    table[:, 3], table[59] = 0, 0
    inferrer = Inferrer(replace(model, word_topic=SparseCounts.from_dense(table)), device)
    found = dense(inferrer.mixtures(corpus_of([[w] for w in range(60)], 60)), model.n_topics)
    assert not found[:, 3].any()
    assert (found.any(axis=1) == table.any(axis=1)).all()


def test_a_tiny_topic_does_not_take_the_documents_that_share_a_word_with_it(model, device):
    table = np.zeros_like(model.word_topic.dense()[:, :2])
    table[:, 0], table[:8, 1] = 8, 1
    with using(device):
        counts = lda.open_table(60, 2, 0.1, device)
        counts.add(SparseCounts.from_dense(table))
        weights = reading.word_weights(counts, 60)
    two = replace(
        model, word_topic=SparseCounts.from_dense(table), alpha=np.ones(2), word_weights=weights
    )
    assert Inferrer(two, device).mixtures(corpus_of([[0, 1, 20, 21, 22]], 60)).main().tolist() == [
        0
    ]


def test_top_words_are_the_best_by_count_and_scale(device):
    rng = np.random.default_rng(0)
    counts = rng.poisson([0, 0.005, 0.5, 3, 9], (3000, 5))
    scales = rng.choice(np.array([0.5, 0.7, 1], np.float32), 3000)
    with using(device):
        table = lda.open_table(3000, 5, 0.1, device)
        table.add(cells := SparseCounts.from_dense(counts))
        found = quality.top_words(table.best_cells(scales, 50, 1e6) or cells, scales)
    for scores, top in zip(counts.T.astype(np.float32) * scales, found, strict=True):
        order = np.argsort(-scores, kind="stable")[: len(top)]
        assert (top == np.where(scores[order] > 0, order, -1)).all()
