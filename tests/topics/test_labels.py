"""Labelled topics stay, on their subjects, and are judged against the night they were labelled."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tests.topics.test_lineage import by_subject
from tests.topics.texts import about, corpus_of
from warploom.doubts import collecting
from warploom.errors import InputError
from warploom.params.compute import ComputeParams
from warploom.params.lda import LdaParams
from warploom.params.text import TokenParams
from warploom.pipeline.topics import train_topics
from warploom.topics.lineage import anchor_of

ARTICLES = Path(__file__).parents[2] / "examples" / "articles.jsonl"


def trained(corpus, topics, device="cpu", **start):
    params, compute = LdaParams(topics=topics, iterations=60), ComputeParams(device=device)
    return train_topics(corpus, params, TokenParams(), compute, **start)


def labelled(model, ids):
    labels = tuple(f"L{each}" if each in ids else None for each in model.lineage.ids)
    return replace(model, lineage=replace(model.lineage, labels=labels))


def words_by_label(model):
    return {topic["label"]: set(topic["words"][:5]) for topic in model.topics if topic["label"]}


@pytest.fixture(scope="module")
def articles():
    return corpus_of([json.loads(line)["text"] for line in ARTICLES.read_text().splitlines()])


@pytest.fixture(scope="module")
def six(articles):
    model = trained(articles, 6)
    return labelled(model, np.argsort(model.topic_tokens)[:4])


@pytest.mark.parametrize("fresh", [False, True])
@pytest.mark.parametrize("topics", [4, 5, "auto"])
def test_the_smallest_topics_keep_their_labels_when_there_are_fewer(
    articles, six, device, topics, fresh
):
    model, before = six, words_by_label(six)
    for _ in range(2):
        with collecting() as doubts:
            model = trained(articles, topics, device.kind, previous=model, fresh=fresh)
        after = words_by_label(model)
        assert after.keys() == before.keys()
        assert all(2 * len(after[label] & before[label]) >= len(after[label]) for label in after)
        # With four, the two large subjects have no place but under another's label.
        without = np.count_nonzero(model.main_topics < 0)
        assert (without > 0) == (topics == 4)
        assert [d.partition(":")[0] for d in doubts] == [
            f"{without} of 48 documents have no topic"
        ] * (topics == 4)
    assert model.n_topics == topics or topics == "auto"


def test_more_labels_than_topics_are_refused(articles, six):
    with pytest.raises(InputError, match="4 topics have labels, but only 3") as raised:
        trained(articles, 3, previous=six)
    assert "Ask for 4 or more" in raised.value.hint


@pytest.fixture(scope="module")
def three():
    return labelled(trained(corpus_of(about("farm", "sky", "music")), 3), range(3))


def test_a_label_whose_subject_is_gone_is_not_lost_in_silence(three):
    sky, texts = by_subject(three)["sky"], corpus_of(about("farm", "law", "music"))
    with collecting() as doubts:
        model = trained(texts, 3, previous=three)
    assert by_subject(model, "label")["law"] is None
    assert f"labelled topic {sky};" in doubts[0]
    with pytest.raises(InputError, match=f"labelled topic {sky} would be lost"):
        trained(texts, 2, previous=labelled(three, [sky]))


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
