"""A night goes on from the stored assignments, and sweeps as much as its change needs."""

from dataclasses import replace

import numpy as np
import pytest

from tests.topics.test_lineage import by_subject
from tests.topics.texts import about, corpus_of
from warploom.flows.serving import deployment
from warploom.params.compute import ComputeParams
from warploom.params.lda import LdaParams
from warploom.params.pipeline import Pipeline, ScheduledPipeline
from warploom.params.text import TokenParams
from warploom.pipeline.topics import train_topics
from warploom.topics import training
from warploom.topics.resuming import Change

pytestmark = pytest.mark.slow

OLD = about("farm", "sky", "music", each=100)


def trained(texts, device="cpu", previous=None, words=None, **options):
    params, compute = LdaParams(**{"topics": 3, **options}), ComputeParams(device=device)
    corpus = corpus_of(texts, **words or {})
    return train_topics(corpus, params, TokenParams(), compute, previous=previous)


@pytest.fixture(autouse=True)
def _no_corpus_is_small(monkeypatch):
    monkeypatch.setattr(training, "SMALL_TOKENS", 0)


@pytest.fixture
def first(device):
    return trained(OLD, device.kind, iterations=40)


def test_sweeps_follow_the_change_unless_they_were_set(first, device, monkeypatch):
    runs, run = [], training.Training.run
    monkeypatch.setattr(training.Training, "run", lambda *given: runs.append(1) or run(*given))
    more = about("farm", "sky", "music", each=200, seed=1)
    for texts, options, sweeps in (
        (OLD + more[:3], {}, 30),
        (OLD[27:] + more[:27], {}, 90),
        (OLD[::-1], {}, 10),
        (OLD + more[:3], {"iterations": 300}, 300),
        (OLD + more[:3], {"beta": 0.1}, 300),
        (OLD + more, {}, 300),
    ):
        runs.clear()
        model = trained(texts, device.kind, first, **options)
        assert (model.summary()["iterations"], model.trace[-1][0], len(runs)) == (sweeps, sweeps, 1)
        assert by_subject(model) == by_subject(first)


def test_small_changes_add_up_to_a_new_clustering(first):
    model, more, sweeps = first, about("farm", "sky", "music", each=20, seed=1), []
    for night in range(1, 5):
        model = trained(OLD + more[: 12 * night], previous=model)
        sweeps.append(model.params.iterations)
    assert sweeps == [60, 60, 100, 60]


def test_documents_keep_their_tokens_topics_and_new_ones_get_their_subjects(first):
    marked = replace(first, assignments=(np.arange(first.tokens) % 3).astype(np.int16))
    texts = [*OLD[200:], *about("sky", each=5, seed=2), *OLD[:100]]
    change = Change(marked, corpus_of(texts))
    topics = np.split(change.resume(LdaParams(topics=3), 0).assignments, change.offsets[1:])
    before = np.split(marked.assignments, marked.offsets[1:-1])
    assert np.array_equal(
        np.concatenate(topics[:100] + topics[105:]), np.concatenate(before[200:] + before[:100])
    )
    assert np.mean(np.concatenate(topics[100:105]) == by_subject(first)["sky"]) > 0.95


def test_words_may_enter_and_leave_the_vocabulary(first, device):
    texts = OLD + [f"{text} newword" for text in about("farm", each=6, seed=3)]
    model = trained(texts, device.kind, first, words={"stop_words": ["wheat"]})
    assert model.params.iterations < 100
    assert by_subject(model) == by_subject(first)
    assert model.word_topic.values.sum() == model.tokens


def test_a_new_subject_starts_a_topic_and_shows_in_the_drift():
    previous = trained([*about("farm", "sky", each=100), *about("music", each=20)], iterations=40)
    assert [previous.summary()[key] for key in ("new", "faded", "changed", "unknown_share")] == [
        0
    ] * 4
    texts = [*about("farm", "sky", each=100), *about("music", each=20), *about("law", each=60)]
    summary = trained(texts, previous=previous).summary()
    assert (summary["new"], summary["faded"], summary["unknown_share"]) == (1, 1, 1)


def test_the_unknown_share_counts_words_that_are_too_rare_to_keep(first):
    text = about("farm", each=1, length=15, seed=4)[0] + " aardvark bison cougar dingo egret"
    assert trained([*OLD, text], previous=first).unknown_share == 0.25


@pytest.mark.parametrize("given", [{}, {"iterations": 300}])
def test_a_served_pipeline_knows_whether_the_iterations_were_set(given):
    scheduled = ScheduledPipeline.checked({"name": "n", "text": {"paths": "a"}, "topics": given})
    sent = Pipeline.checked(deployment(scheduled).parameters["params"])
    assert ("iterations" in sent.topics.model_fields_set) == bool(given)
