"""Tables that are made in pieces equal those of a plain loop."""

from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from warploom.report import examples
from warploom.values import topic_tables
from warploom.values.counts import SparseCounts
from warploom.values.mixtures import WHOLE, Mixtures
from warploom.values.topics import Lineage

TOPICS, WORDS, DOCUMENTS = 12, 90, 700


@pytest.fixture
def model(monkeypatch):
    """Ties are common, topic 3 is empty, topic 4 is rare, and some documents have no words."""
    monkeypatch.setattr(topic_tables, "_CELLS", 64)
    monkeypatch.setattr(examples, "_SAMPLE", 128)
    random = np.random.default_rng(0)
    words = random.poisson(0.8, (WORDS, TOPICS)) * (np.arange(TOPICS) != 3)
    documents = random.poisson(0.2, (DOCUMENTS, TOPICS)) * (np.arange(TOPICS) != 3)
    documents[3:, 4] = 0
    mixtures = Mixtures.of_counts(SparseCounts.from_dense(documents))
    return SimpleNamespace(
        n_topics=TOPICS,
        documents=DOCUMENTS,
        word_topic=SparseCounts.from_dense(words),
        topic_tokens=words.sum(axis=0),
        vocabulary=pa.array([f"w{n}" for n in range(WORDS)]),
        lineage=Lineage.first(TOPICS, 100),
        offsets=np.cumsum([0, *documents.sum(axis=1)]),
        inferred=mixtures,
        mixtures=mixtures,
    )


def cells(model):
    mixtures = model.mixtures
    for row in range(DOCUMENTS):
        for at in range(*mixtures.offsets[row : row + 2]):
            yield row, 100 + int(mixtures.topics[at]), int(mixtures.shares[at]) / WHOLE


def test_topics_list_their_words_commonest_first(model):
    counts = model.word_topic.dense()
    expected = [
        {"topic": 100 + k, "word": f"w{w}", "weight": counts[w, k] / counts[:, k].sum()}
        for k in range(TOPICS)
        for w in sorted(np.flatnonzero(counts[:, k]), key=lambda w: -counts[w, k])
    ]
    assert topic_tables.topics_table(model).to_pylist() == expected


def test_documents_list_their_topics_heaviest_first(model):
    expected = [{"id": n, "topic": None, "topics": [], "weights": []} for n in range(DOCUMENTS)]
    for row, topic, weight in cells(model):
        expected[row]["topic"] = expected[row]["topic"] or topic
        expected[row]["topics"].append(topic)
        expected[row]["weights"].append(weight)
    assert topic_tables.documents_table(model, None).to_pylist() == expected


def test_examples_are_each_topics_best_documents(model):
    lengths = np.diff(model.offsets)
    trust, expected = (lengths / (lengths + 30)).astype(np.float32), []
    for topic in range(100, 100 + TOPICS):
        own = [(-(np.float32(w) * trust[row]), row, w) for row, k, w in cells(model) if k == topic]
        expected += [(row, topic, w) for s, row, w in sorted(own)[:5] if s <= min(own)[0] / 2]
    found = examples.examples_table(model).select(["id", "topic", "weight"]).to_pylist()
    assert [tuple(row.values()) for row in found] == expected
