"""Topics keep their ids and labels from one model to the next."""

from dataclasses import replace

import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from tests.topics.corpora import fit
from tests.topics.texts import about, corpus_of, subject_of
from warploom.gpu_kernels.devices import choose_devices
from warploom.params.compute import ComputeParams
from warploom.params.lda import LdaParams
from warploom.params.text import TokenParams
from warploom.pipeline.topics import train_topics
from warploom.topics.warm_start import warm_start
from warploom.values.topics import Lineage

(CPU,) = choose_devices("cpu")
BRIEF = {"topics": 3, "iterations": 10}


def trained(texts, topics, seed=0, device="cpu", **start):
    params = LdaParams(topics=topics, iterations=60, seed=seed)
    compute = ComputeParams(device=device)
    return train_topics(corpus_of(texts), params, TokenParams(), compute, **start)


def by_subject(model, key="id"):
    return {subject_of(topic["words"][:8]): topic[key] for topic in model.topics}


def changes(model):
    return {(change["id"], change["status"]) for change in model.summary()["changes"]}


@pytest.fixture(scope="module")
def first():
    model = trained(about("farm", "sky", "music"), 3)
    labels = tuple(subject_of(topic["words"][:8]).upper() for topic in model.topics)
    return replace(model, lineage=replace(model.lineage, labels=labels))


def test_a_first_model_has_no_changes(first):
    assert "changes" not in first.summary()
    assert {topic["status"] for topic in first.topics} == {None}


@pytest.mark.parametrize("fresh", [False, True])
@pytest.mark.parametrize("seed", [1, 2])
def test_ids_and_labels_follow_the_subjects(first, device, fresh, seed):
    texts = about("music", "sky", "farm", each=40, seed=seed)
    model = trained(texts, 3, seed, device.kind, previous=first, fresh=fresh)
    assert by_subject(model) == by_subject(first)
    assert by_subject(model, "label") == {"farm": "FARM", "sky": "SKY", "music": "MUSIC"}
    assert changes(model) == set()


def test_fresh_starts_cold(first):
    texts = about("music", "sky", "farm", seed=5)
    cold, fresh = trained(texts, 3, 4), trained(texts, 3, 4, previous=first, fresh=True)
    assert (cold.assignments == fresh.assignments).all()


def test_more_topics_then_fewer_then_no_id_comes_back(first):
    old = by_subject(first)
    grown = trained(about("farm", "sky", "music", "sea"), 4, previous=first)
    assert by_subject(grown) == old | {"sea": 3}
    assert changes(grown) == {(3, "new")}

    shrunk = trained(about("farm", "sky", "music"), 3, previous=grown)
    assert (by_subject(shrunk), changes(shrunk)) == (old, {(3, "faded")})

    swapped = trained(about("farm", "law", "music"), 3, previous=shrunk)
    assert by_subject(swapped) == {"farm": old["farm"], "music": old["music"], "law": 4}
    assert by_subject(swapped, "label")["law"] is None
    new, faded = swapped.summary()["changes"]
    assert new["text"].startswith("Topic 4 is new: ")
    assert faded["text"].startswith(f"Topic {old['sky']} (SKY) faded; it was ")
    assert (subject_of(new["words"]), subject_of(faded["words_before"])) == ("law", "sky")


def test_a_topic_that_takes_in_other_words_is_changed(first):
    texts = about("farm", "sky", "music")
    sea = about("sea", length=24)
    texts[1::3] = [f"{text} {more}" for text, more in zip(texts[1::3], sea, strict=True)]
    model = trained(texts, 3, previous=first)
    (change,) = model.summary()["changes"]
    assert (change["id"], change["status"]) == (by_subject(first)["sky"], "changed")
    assert change["similarity"] == pytest.approx(20 / (20**2 + 24**2) ** 0.5, abs=0.05)


def subjects_in_the_prior(previous, texts):
    corpus = corpus_of(texts)
    start = warm_start(
        previous, corpus, 3, lambda start: fit(corpus, CPU, warm_start=start, **BRIEF)
    )
    columns = start.word_topic.dense().T
    return {subject_of(corpus.vocabulary.take(c.argsort()[-8:]).to_pylist()) for c in columns}


def test_a_new_subject_takes_the_place_of_a_smaller_topic_with_no_label(first):
    unlabelled = replace(first, lineage=Lineage.first(3))
    old = [*about("farm", "sky"), *about("music", each=15)]
    assert subjects_in_the_prior(unlabelled, old + about("law", each=40)) == {"farm", "sky", "law"}
    for previous, more in (
        (first, about("law")),
        (unlabelled, about("law", each=12)),
        (unlabelled, about("sky", each=200)),  # an old subject that grows is no new one
        (unlabelled, [f"{text} judge jury" for text in old]),  # nor are words that go with any
    ):
        assert subjects_in_the_prior(previous, old + more) == {"farm", "sky", "music"}


@pytest.mark.slow
def test_a_newsgroup_that_comes_late_is_new_and_the_others_stay(real_data):
    posts = pq.read_table(real_data("text/20newsgroups.parquet"))
    early = posts.filter(pc.field("label") != "sci.space")
    model = trained(posts["text"].to_pylist(), 20, previous=trained(early["text"].to_pylist(), 20))
    (moved,) = (topic for topic in model.topics if topic["status"] != "same")
    assert (moved["id"], moved["words"][0]) == (20, "space")
