"""Seed words label the topic that their documents are about, or get one of their own."""

from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from tests.topics.test_held_out import trained
from tests.topics.texts import about, corpus_of, subject_of
from warploom.doubts import collecting
from warploom.errors import InputError
from warploom.params.compute import ComputeParams
from warploom.params.lda import LdaParams
from warploom.params.text import TokenParams
from warploom.pipeline.topics import train_topics

OLD = about("farm", "sky", "music", each=40) + about("sea", each=20)


def seeded(texts, word, previous, topics=4, label="Seeded", **options):
    """The model, and the position of the word's topic."""
    params = LdaParams(topics=topics, seed_words={label: [word]}, **options)
    compute = ComputeParams(device="cpu")
    model = train_topics(corpus_of(texts), params, TokenParams(), compute, previous=previous)
    return model, model.lineage.labels.index(label)


def named(model, *subjects):
    """With each of these subjects as its topic's label."""
    found = (subject_of(topic["words"]) for topic in model.topics)
    labels = tuple(each if each in subjects else None for each in found)
    return replace(model, lineage=replace(model.lineage, labels=labels))


@pytest.fixture(scope="module")
def first():
    return trained(corpus_of(OLD), topics=4, iterations=40)


@pytest.mark.parametrize("topics", [3, 4, 5])
@pytest.mark.parametrize("subject", ["farm", "sky", "music"])
def test_a_word_that_the_model_lacks_labels_its_documents_topic(first, subject, topics):
    added = [f"{text} quasar" for text in about(subject, each=4, seed=1)]
    model, place = seeded(OLD + added, "quasar", first, topics, iterations=40)
    assert subject_of(model.topics[place]["words"]) == subject
    assert model.topics[place]["id"] in first.lineage.ids
    assert set(model.main_topics[len(OLD) :]) == {place}


@pytest.mark.parametrize("cluster_prior", [False, True])
@pytest.mark.parametrize("topics", [4, 5])
def test_a_new_subject_takes_a_free_place_or_the_smallest_topics(first, topics, cluster_prior):
    previous = replace(first, cluster_prior=cluster_prior)
    model, place = seeded(OLD + about("law", each=5), "judge", previous, topics, iterations=40)
    assert (model.main_topics == place).tolist() == [False] * len(OLD) + [True] * 5
    faded = [topic for topic in first.topics if topic["id"] in model.lineage.faded]
    assert [subject_of(topic["words"]) for topic in faded] == ["sea"] * (topics == 4)


def test_a_new_subject_gets_its_place_on_a_night_with_fewer_topics(first):
    model, place = seeded(OLD + about("law", each=5), "judge", first, 3, iterations=40)
    assert (model.main_topics == place).tolist() == [False] * len(OLD) + [True] * 5


def test_a_new_subject_keeps_its_place_while_labelled_topics_are_held(first):
    previous = named(first, "farm", "sky", "music")  # one of them would take in the sea
    texts = OLD + about("sea", each=15, seed=1) + about("law", each=5)
    model, place = seeded(texts, "judge", previous, 4, iterations=40)
    assert set(model.main_topics[-5:]) == {place}
    assert set(model.lineage.labels) == {"farm", "sky", "music", "Seeded"}


def test_seeds_that_come_back_to_the_text_get_their_topic_again():
    texts = OLD + about("law", each=5)
    model, _ = seeded(texts, "judge", None, 5, iterations=40)
    compute = ComputeParams(device="cpu")
    with collecting():
        model = train_topics(corpus_of(OLD), model.params, TokenParams(), compute, previous=model)
    assert "Seeded" not in model.lineage.labels
    texts = OLD + about("law", each=3)
    model, place = seeded(texts, "judge", model, 5, iterations=40)
    assert (model.main_topics == place).tolist() == [False] * len(OLD) + [True] * 3


def test_a_renamed_entry_keeps_its_topic(first):
    before, place = seeded(OLD, "comet", first, iterations=40)
    after, again = seeded(OLD, "comet", before, label="Sky", iterations=40)
    assert after.lineage.ids[again] == before.lineage.ids[place]
    assert not after.lineage.faded
    assert set(after.lineage.labels) == {"Sky", None}


def test_an_added_label_is_never_dropped_in_silence(first):
    previous = named(first, "farm", "sky", "music", "sea")
    with pytest.raises(InputError, match=r"Every topic has a label.*'Seeded'"):
        seeded(OLD, "comet", previous, iterations=40)
    with pytest.raises(InputError, match=r"'Seeded' belong to topic \d, labelled 'sky'"):
        seeded(OLD, "comet", named(first, "sky"), iterations=40)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("warm", "topics", "labels"), [(False, 10, 0), (True, 10, 0), (True, 8, 0), (True, 11, 10)]
)
def test_a_dozen_posts_do_not_label_a_large_topic(real_data, warm, topics, labels):
    texts = pq.read_table(real_data("text/airline-posts.parquet"))["text"].to_pylist()
    previous = trained(corpus_of(texts), topics=10, iterations=100) if warm else None
    if labels:
        lineage = replace(previous.lineage, labels=tuple(f"L{k}" for k in range(labels)))
        previous = replace(previous, lineage=lineage)
    model, place = seeded(texts, "wheelchair", previous, topics, iterations=100)
    theirs = model.main_topics[[" wheelchair " in text for text in texts]]
    assert (theirs == place).mean() > 0.75
    assert model.topics[place]["share"] < 0.04
