"""Topic ids, labels and likelihoods over the nights of a store."""

from dataclasses import replace

import numpy as np
import pytest

from tests.pipeline.steps import run_steps
from tests.topics.test_labels import drifting
from tests.topics.texts import SUBJECTS, about, subject_of
from warploom.pipeline import topics as training
from warploom.pipeline.run import Run
from warploom.storage.collect import Retention, collect
from warploom.storage.store import Store
from warploom.text import corpus as arrays

pytestmark = pytest.mark.slow

LIKELIHOOD = {"topics.metrics.held_out_likelihood": {"max_drop": 0.15, "max_rise": 0.15}}


@pytest.fixture
def store(tmp_path):
    return Store.open(tmp_path / "store")


@pytest.fixture
def night(tmp_path, store):
    def commit(texts, topics=3, gates=()):
        (path := tmp_path / "texts.txt").write_text("\n".join(texts))
        sampling = {"topics": topics, "iterations": 100}
        run_steps(store.location, text={"paths": path}, topics=sampling, gates=dict(gates))
        return store.newest("news")

    return commit


def by_subject(version, key="id"):
    return {subject_of(t["words"][:8]): t[key] for t in version.results["topics"]["topics"]}


def damage(store, version):
    store.backend.write(store.objects.key(version.values["topics"]), b"damaged")


def test_after_the_only_model_is_damaged_no_id_or_label_comes_back(night, store, caplog):
    damage(store, night(about("farm", "sky", "music")))
    store.catalog("news").label(1, 0, "Old")
    second = night(about("law", "sea", "baking"))
    assert sorted(by_subject(second).values()) == [3, 4, 5]
    assert set(by_subject(second, "label").values()) == {None}
    assert "none has a label; 1 had one" in caplog.text


@pytest.mark.parametrize("fate", ["damaged", "dropped"])
def test_the_ids_of_a_lost_newest_version_stay_taken(night, store, fate):
    first = night(about("farm", "sky", "music"))
    second = night(about("farm", "law", "music"))
    assert by_subject(second)["law"] == 3
    if fate == "damaged":
        damage(store, second)
    else:
        collect(store, Retention(drop="news@2"))
    third = by_subject(night(about("farm", "sea", "music")))
    assert (third["sea"], third["farm"]) == (4, by_subject(first)["farm"])


@pytest.mark.parametrize("labelled_after", [1, 3])
def test_drift_since_the_label_shows_though_that_version_is_gone(night, store, labelled_after):
    sky = by_subject(night(drifting(1)))["sky"]
    for number in range(2, 7):
        if number == labelled_after + 1:
            store.catalog("news").label(1, sky, "Sky")
        version = night(drifting(number))
        if number > labelled_after:
            collect(store, Retention(newest=1))
    for same in (version, night(drifting(6))):  # a model that is carried over has drifted too
        (change,) = same.results["topics"]["changes"]
        assert (change["id"], change["status"]) == (sky, "changed")
        assert change["similarity"] == pytest.approx(0.64, abs=0.05)
        assert subject_of(change["words_before"][:8]) == "sky"
    store.catalog("news").label(version.version, sky, "Sea")
    assert night(drifting(7)).results["topics"]["changes"] == []


def test_a_label_keeps_its_topic_though_gc_comes_before_the_next_run(night, store, cli):
    sky = by_subject(night(drifting(1)))["sky"]
    night(drifting(4))
    assert cli("label", "news@1", str(sky), "Sky", "--store", store.location).status == 0
    assert collect(store, Retention(newest=1)).versions == ["news@1"]
    (change,) = night(drifting(6)).results["topics"]["changes"]
    assert (change["id"], change["similarity"]) == (sky, pytest.approx(0.64, abs=0.05))


def shuffled(texts):
    words = np.random.default_rng(0).permutation(" ".join(texts).split())
    return [" ".join(row) for row in words.reshape(len(texts), -1)]


@pytest.mark.parametrize("stored_scoring", [True, False])
def test_the_gate_on_likelihood_tells_sound_text_from_shuffled(night, monkeypatch, stored_scoring):
    texts = about(*SUBJECTS, each=60, length=10)
    with monkeypatch.context() as patch:
        if not stored_scoring:  # as earlier releases stored them
            patch.setattr(Run, "derive", Run.reuse_or_make)
            train, build = training.train_topics, arrays.corpus_from
            patch.setattr(arrays, "corpus_from", lambda *a: replace(build(*a), lots=None))
            patch.setattr(
                training, "train_topics", lambda *a, **k: replace(train(*a, **k), scoring=None)
            )
        night(texts[:350], 6, LIKELIHOOD)
    assert not night(shuffled(texts), 6, LIKELIHOOD).passed
    # Words that only tonight has lower the figure, but not the one that is compared.
    named = [f"{text} n{number % 90} m{number % 89}" for number, text in enumerate(texts)]
    sound = night(named[::-1], 6, LIKELIHOOD)
    assert sound.passed
    assert sound.gates[0]["baseline"] - sound.metrics[next(iter(LIKELIHOOD))] > 0.2
