"""Labelled topics stay, on their subjects, and are judged against the night they were labelled."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.topics.corpora import assert_counted
from tests.topics.test_lineage import by_subject, changes
from tests.topics.texts import about, corpus_of, subject_of
from warploom.cluster.workers import LocalTeam
from warploom.doubts import collecting
from warploom.errors import InputError
from warploom.params.compute import ComputeParams
from warploom.params.lda import LdaParams
from warploom.params.text import TokenParams
from warploom.pipeline.topics import train_topics
from warploom.topics import training
from warploom.topics.holding import Holding
from warploom.topics.lineage import anchor_of

pytestmark = pytest.mark.slow

ARTICLES = Path(__file__).parents[2] / "examples" / "articles.jsonl"


def trained(corpus, topics, device="cpu", seed=0, **start):
    params = LdaParams(topics=topics, iterations=60, seed=seed)
    return train_topics(corpus, params, TokenParams(), ComputeParams(device=device), **start)


def labelled(model, ids):
    labels = tuple(f"L{each}" if each in ids else None for each in model.lineage.ids)
    return replace(model, lineage=replace(model.lineage, labels=labels))


def smallest_labelled(model, count):
    return labelled(model, np.argsort(model.topic_tokens)[:count])


def subjects_under(model, topic_id, least):
    """The articles' subjects, of twelve documents each, that the topic has so many of."""
    sampled = replace(model, inferred=None)  # inference may favour a topic of a dozen tokens
    documents = np.flatnonzero(sampled.main_topics == model.lineage.ids.index(topic_id))
    return set(np.flatnonzero(np.bincount(documents // 12) >= least))


def assert_labels_stay(model, previous):
    assert model.lineage.labelled == previous.lineage.labelled
    for each in model.lineage.labelled:
        assert subjects_under(model, each, 4) <= subjects_under(previous, each, 1)
    assert model.main_topics.min() >= 0


@pytest.fixture(scope="module")
def articles():
    return corpus_of([json.loads(line)["text"] for line in ARTICLES.read_text().splitlines()])


@pytest.fixture(scope="module")
def six(articles):
    return smallest_labelled(trained(articles, 6), 4)


@pytest.mark.parametrize("fresh", [False, True])
@pytest.mark.parametrize("topics", [5, "auto"])
def test_the_smallest_topics_keep_their_labels_when_there_are_fewer(
    articles, six, device, topics, fresh
):
    model = six
    for seed in range(2):
        with collecting() as doubts:
            model = trained(articles, topics, device.kind, seed, previous=model, fresh=fresh)
        assert_labels_stay(model, six)
        assert_counted(model, articles)
        assert not doubts
    assert model.n_topics == topics or topics == "auto"


@pytest.mark.parametrize("fresh", [False, True])
def test_labels_that_leave_no_topic_for_other_subjects_are_refused(articles, six, device, fresh):
    with pytest.raises(InputError, match="no topic for 24 of 48 documents") as raised:
        trained(articles, 4, device.kind, previous=six, fresh=fresh)
    assert all(f"{each} (L{each})" in raised.value.message for each in six.lineage.labelled)
    assert "Raise --topics to 6, or take labels off" in raised.value.hint


def test_more_labels_than_topics_are_refused(articles, six):
    with pytest.raises(InputError, match=r"With 3 topics, .*\) cannot all stay, as there are 4"):
        trained(articles, 3, previous=six)


@pytest.mark.parametrize("fresh", [False, True])
def test_every_topic_may_have_a_label_if_they_cover_the_text(articles, six, device, fresh):
    previous = labelled(six, np.argsort(six.topic_tokens)[2:])
    assert_labels_stay(trained(articles, 4, device.kind, previous=previous, fresh=fresh), previous)


def test_a_label_stays_when_its_topic_takes_in_a_larger_part_of_its_subject(device):
    halves = zip(about("sky", length=9), about("sea", length=11), strict=True)
    corpus = corpus_of([" ".join(pair) for pair in halves] + about("farm", "music"))
    subjects = ["sky", "sea", "farm", "music"]
    topics = np.array([subjects.index(subject_of([w])) for w in corpus.vocabulary.to_pylist()])
    assignments = topics[corpus.words].astype(np.int16)
    four = training.train(corpus, LdaParams(topics=4), LocalTeam([device]), assignments=assignments)
    model = trained(corpus, 3, device.kind, previous=labelled(four, [0, 2, 3]))
    assert changes(model) == {(0, "changed"), (1, "faded")}


@pytest.mark.parametrize("seed", range(3))
def test_a_held_topic_has_its_old_counts_whatever_the_seed(articles, six, device, seed):
    def train(corpus, params, **start):
        return training.train(corpus, params, LocalTeam([device]), **start)

    params = LdaParams(topics=5, iterations=5, seed=seed)
    model = Holding(six, articles, params, train).model(six, [], fresh=True)
    old = six.word_topic.dense()[:, sorted(six.lineage.labelled)]
    np.testing.assert_array_equal(model.word_topic.dense()[:, :4], old)


@pytest.mark.parametrize("seed", range(1, 13))
def test_labels_stay_for_any_seed(articles, device, seed):
    first = trained(articles, 6, device.kind, seed)
    for labels, topics, fresh in [(4, 5, False), (4, 5, True), (2, 3, False), (6, 6, True)]:
        previous = smallest_labelled(first, labels)
        model = trained(articles, topics, device.kind, seed + 1, previous=previous, fresh=fresh)
        assert_labels_stay(model, previous)


@pytest.fixture(scope="module")
def three():
    return labelled(trained(corpus_of(about("farm", "sky", "music")), 3), range(3))


@pytest.mark.parametrize("topics", [2, 3])
def test_a_label_whose_subject_is_gone_is_not_lost_in_silence(three, topics):
    sky, texts = by_subject(three)["sky"], corpus_of(about("farm", "law", "music"))
    previous = three if topics == 3 else labelled(three, [sky])
    with collecting() as doubts:
        model = trained(texts, topics, previous=previous)
    assert model.lineage.labelled == previous.lineage.labelled - {sky}
    assert f"labelled topic {sky} (L{sky});" in doubts[0]


def test_a_new_subject_does_not_get_in_under_a_label(three, device):
    corpus = corpus_of(about("farm", "sky", "music") + about("law", each=24))
    with pytest.raises(InputError, match="no topic for 24 of 114 documents"):
        trained(corpus, 3, device.kind, previous=three)
    two = labelled(three, [0, 1])
    for seed, (topics, previous) in enumerate([("auto", three), (3, two), (3, two), (3, two)]):
        model = trained(corpus, topics, device.kind, seed, previous=previous)
        assert model.lineage.labelled == previous.lineage.labelled
        # A tenth of a topic's documents may stray.
        labels = [model.lineage.labels[k] for k in model.main_topics[90:]]
        assert all(labels.count(label) <= 3 for label in set(labels) - {None})


def test_a_word_that_leaves_or_enters_the_vocabulary_changes_no_topic():
    texts = about("farm", "sky", "music")
    texts[1::3] = [f"{text} {'star ' * 7}" for text in texts[1::3]]
    corpora = corpus_of(texts), corpus_of(texts, stop_words=["star"])
    for before, after in (corpora, corpora[::-1]):
        model = trained(after, 3, previous=trained(before, 3))
        assert model.lineage.statuses == ("same",) * 3
        assert min(model.lineage.similarities) > 0.99


def test_a_topic_whose_words_mostly_left_is_not_the_same(three):
    gone = ["crater", "eclipse", "nebula", "galaxy", "orbit"]
    model = trained(corpus_of(about("farm", "sky", "music"), stop_words=gone), 3, previous=three)
    assert by_subject(model, "status") == {"farm": "same", "sky": "changed", "music": "same"}


def drifting(night):
    """Each night, one more tenth of the words of the texts on the sky are about the sea."""
    texts = about("farm", "sky", "music", each=60)
    sky, sea = (
        about(s, each=60, length=n) for s, n in (("sky", 20 - 2 * night), ("sea", 2 * night))
    )
    texts[1::3] = [f"{old} {new}" for old, new in zip(sky, sea, strict=True)]
    return texts


def test_slow_drift_shows_against_the_night_of_the_label():
    model = trained(corpus_of(drifting(1)), 3)
    sky = by_subject(model)["sky"]
    unlabelled, model = model, labelled(model, [sky])
    model = replace(model, lineage=replace(model.lineage, anchors=(anchor_of(model, 1),)))
    fates = []
    for night in range(2, 9):
        corpus = corpus_of(drifting(night))
        model, unlabelled = (trained(corpus, 3, previous=each) for each in (model, unlabelled))
        assert unlabelled.lineage.statuses == ("same",) * 3
        (change,) = [c for c in model.lineage.changes if c["id"] == sky] or [None]
        fates.append(change["status"] if change else "same")
        if fates[-1] == "changed":
            assert f"(L{sky}) changed since it was labelled, from " in change["text"]
    # The cosines to the first night are .99, .96, .89, .78, .64, .50 and .35.
    assert fates[:3] == ["same"] * 3
    assert fates[4] == "changed"
    assert "faded" in fates[5:]
    assert not model.lineage.labelled
