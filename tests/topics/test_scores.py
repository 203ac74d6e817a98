"""Quality metrics and tables, against plain arithmetic."""

import numpy as np
import pytest

from benchmarks.workloads import lda_quality
from tests.oracles import lda as oracle
from tests.topics.corpora import fit, noise
from warploom.gpu_kernels.devices import using
from warploom.gpu_kernels.lda import count_documents
from warploom.gpu_kernels.lda.bins import bin_of, bin_starts
from warploom.gpu_kernels.lda.shapes import Shard
from warploom.pipeline.results import TOPICS
from warploom.topics import quality
from warploom.topics.inference import Inferrer
from warploom.values.counts import SparseCounts

CORPUS = noise(np.random.default_rng(0).integers(0, 40, 150), 60)
NEW = noise([7, 0, 1, 300, 2, 33], 60, seed=1)


def documents_of(corpus):
    return np.split(corpus.words, corpus.offsets[1:-1])


@pytest.fixture(scope="module")
def model(device):
    return fit(CORPUS, device, topics=11, iterations=4, alpha=0.3)


def test_completion_likelihood_equals_the_independent_scorer(model, device):
    tokens = CORPUS.words, model.assignments, NEW.offsets, NEW.words
    expected = lda_quality.held_out_likelihood(*tokens, n_topics=11, vocab=60, alpha=0.3, beta=0.01)
    assert Inferrer(model, device).completion_likelihood(NEW) == pytest.approx(expected, abs=1e-4)


def test_coherence_diversity_and_document_counts(model):
    documents = [set(words.tolist()) for words in documents_of(CORPUS)]
    top = [row[row >= 0].tolist() for row in model.top_words]
    expected = [oracle.npmi(words[:10], documents) for words in top]
    np.testing.assert_allclose(model.coherences, expected, atol=1e-12)
    assert model.metrics["coherence"] == pytest.approx(np.mean(expected))
    listed = [word for words in top for word in words[:25]]
    assert model.metrics["diversity"] == len(set(listed)) / len(listed)
    assert model.word_documents.tolist() == [sum(w in d for d in documents) for w in range(60)]


def test_documents_are_counted_alike_in_little_memory(device):
    corpus, pairs = noise([140_000, *[30] * 70], 200_000), np.array([[0, 1], [2, 0]], np.int32)
    shard = Shard(0, corpus.offsets, np.diff(corpus.offsets).astype(np.int32), corpus.words)
    with using(device):
        words, both = count_documents(shard, 200_000, pairs, device, 0)
    distinct = [np.unique(document) for document in documents_of(corpus)]
    assert (words == np.bincount(np.concatenate(distinct), minlength=200_000)).all()
    assert both.tolist() == [sum(a in d and b in d for d in distinct) for a, b in pairs]


def test_top_words_are_the_commonest():
    table = np.random.default_rng(0).poisson([0, 0.0005, 0.5, 3, 9], (40_000, 5))
    for counts, top in zip(table.T, quality.top_words(SparseCounts.from_dense(table)), strict=True):
        order = np.argsort(-counts, kind="stable")[: len(top)]
        assert (top == np.where(counts[order] > 0, order, -1)).all()


def test_every_count_falls_in_its_bin():
    starts = bin_starts(bin_of(2**31) + 1)
    for count in [*range(300), 4095, 4096, 10**6, 2**31 - 1]:
        assert starts[bin_of(count)] <= count < starts[bin_of(count) + 1]


def test_tables_tell_the_assignments(model):
    tables = TOPICS.tables(model, None)
    assigned = np.split(model.assignments, CORPUS.offsets[1:-1])
    for row, topics in zip(tables["documents"].to_pylist(), assigned, strict=True):
        counts = np.bincount(topics, minlength=11)
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        assert row["topics"] == order.tolist()
        assert row["weights"] == pytest.approx(counts[order] / max(len(topics), 1))
        assert row["topic"] == (order[0] if len(topics) else None)
    main = [-1 if topic is None else topic for topic in tables["documents"]["topic"].to_pylist()]
    assert model.main_topics.tolist() == main
    assert tables["vocabulary"]["count"].to_pylist() == np.bincount(CORPUS.words).tolist()
    first = [row for row in tables["topics"].to_pylist() if row["topic"] == 0]
    counts = model.word_topic.dense()[:, 0]
    assert [int(row["word"]) for row in first] == np.argsort(-counts, kind="stable")[
        : len(first)
    ].tolist()
    assert sum(row["weight"] for row in first) == pytest.approx(1)
