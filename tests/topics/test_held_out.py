"""No held-out document reaches a prior, and likelihoods are compared on the same words."""

from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

import warploom
from tests.topics.test_training import Crashing, Interrupted
from tests.topics.texts import SUBJECTS, about, corpus_of
from warploom.gpu_kernels.lda.cpu_table import CpuTable
from warploom.params.compute import ComputeParams
from warploom.params.lda import LdaParams
from warploom.params.text import TokenParams
from warploom.pipeline.topics import train_topics
from warploom.topics import sweeps, training
from warploom.topics.comparing import comparable_likelihoods
from warploom.topics.held_out import HeldOut, completion


def trained(corpus, device="cpu", topics=6, iterations=20, **start):
    params = LdaParams(topics=topics, iterations=iterations)
    return train_topics(corpus, params, TokenParams(), ComputeParams(device=device), **start)


def likelihood(model):
    return model.metrics["held_out_likelihood"]


def with_names(texts):
    """Each text with some rare words, whose topics a prior could give away."""
    names = np.random.default_rng(0).integers(len(texts), size=(len(texts), 4))
    return [" ".join([t, *(f"n{n}" for n in row)]) for t, row in zip(texts, names, strict=True)]


TEXTS = with_names(about(*SUBJECTS, each=50, length=8))


def test_a_small_corpus_is_scored_by_a_cold_run(device):
    model = trained(corpus_of(TEXTS[:250]), device.kind)
    for texts in (TEXTS, TEXTS[::-1], TEXTS[40:], TEXTS):
        corpus = corpus_of(texts)
        model, cold = trained(corpus, device.kind, previous=model), trained(corpus, device.kind)
        assert model.trace == cold.trace
        assert likelihood(model) == likelihood(cold)
        assert (model.assignments != cold.assignments).any()


def test_nights_before_leave_no_trace_where_a_run_scores_itself(device, monkeypatch):
    model = trained(corpus_of(TEXTS), device.kind, iterations=60)  # which has seen every document
    table = CpuTable(model.vocabulary_size, 6, model.params.beta)
    table.add(model.word_topic)
    table.set_alpha(model.alpha)
    leaky = np.divide(*completion(table, model.scoring.offsets, model.scoring.words))
    monkeypatch.setattr(training, "SMALL_TOKENS", 0)
    scores = []
    for texts in (TEXTS, TEXTS[::-1], TEXTS[40:], TEXTS):
        corpus = corpus_of(texts)
        model = trained(corpus, device.kind, iterations=60, previous=model)
        scores.append([likelihood(model), likelihood(trained(corpus, device.kind, iterations=60))])
    warm, cold = np.mean(scores, axis=0)
    assert abs(warm - cold) < (leaky - cold) / 4, scores


def held_out(texts, **options):
    corpus = corpus_of(texts, **options)
    chosen = HeldOut.choose(corpus.offsets, corpus.words, 0.2, lots=corpus.lots)
    return [texts[document] for document in chosen.documents]


def test_the_same_texts_are_held_out_wherever_they_stand():
    first = set(held_out(TEXTS))
    assert set(held_out(TEXTS[::-1])) == set(held_out(TEXTS, stop_words=["wheat"])) == first
    assert len(first - set(held_out(TEXTS[5:]))) <= 5


def test_copies_of_a_text_are_held_out_as_often_as_other_texts():
    chosen = held_out(TEXTS + TEXTS[:1] * 300, max_share=1)
    assert chosen.count(TEXTS[0]) / len(chosen) == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize("small", [training.SMALL_TOKENS, 0])
def test_on_all_its_words_a_model_has_its_own_likelihood(device, monkeypatch, small):
    monkeypatch.setattr(training, "SMALL_TOKENS", small)
    model = trained(corpus_of(TEXTS), device.kind)
    assert comparable_likelihoods(model, model) == pytest.approx([likelihood(model)] * 2, abs=0.005)


def test_words_that_only_one_model_has_play_no_part():
    plain = about(*SUBJECTS, each=50, length=8)
    model, baseline = trained(corpus_of(TEXTS)), trained(corpus_of(plain))
    assert likelihood(baseline) - likelihood(model) > 1
    value, before = comparable_likelihoods(model, baseline)
    assert value == pytest.approx(before, abs=0.15)


def test_shuffled_words_drop_and_other_words_cannot_be_compared():
    corpus = corpus_of(TEXTS)
    baseline = trained(corpus)
    shuffled = replace(corpus, words=np.random.default_rng(0).permutation(corpus.words))
    value, before = comparable_likelihoods(trained(shuffled, previous=baseline), baseline)
    assert before - value > 0.5
    garbled = corpus_of([text.replace("r", "q").replace("e", "x") for text in TEXTS])
    assert comparable_likelihoods(trained(garbled), baseline) is None


@pytest.mark.parametrize("sweep", [7, 27])
def test_a_warm_run_goes_on_from_a_checkpoint_of_either_of_its_trainings(monkeypatch, sweep):
    monkeypatch.setattr(sweeps, "CHECKPOINT_SECONDS", 0)
    corpus, checkpoints = corpus_of(TEXTS), Crashing(sweep)
    previous = trained(corpus_of(TEXTS[:250]))
    with pytest.raises(Interrupted):
        trained(corpus, previous=previous, checkpoints=checkpoints)
    resumed = trained(corpus, previous=previous, checkpoints=checkpoints)
    unbroken = trained(corpus, previous=previous)
    assert checkpoints.saves == 2 * 19
    assert (resumed.assignments == unbroken.assignments).all()
    assert (resumed.metrics, resumed.trace) == (unbroken.metrics, unbroken.trace)


def test_a_model_for_python_callers_holds_no_passage_of_the_text():
    assert warploom.fit_topics(TEXTS, topics=2, iterations=2).scoring is None


@pytest.mark.slow
def test_a_second_night_of_reuters_scores_as_the_first(real_data):
    stories = pq.read_table(real_data("text/reuters21578.parquet"))["text"].to_pylist()
    first = trained(corpus_of(stories[:1200]), topics=50, iterations=100)
    second = trained(corpus_of(stories[:1212]), topics=50, iterations=100, previous=first)
    assert likelihood(second) == pytest.approx(likelihood(first), abs=0.07)
