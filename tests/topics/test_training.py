"""Training on one device: what it learns, what it counts, and what it survives."""

import math

import numpy as np
import pytest

from benchmarks.workloads import lda_quality
from tests.oracles import lda as oracle
from tests.topics.corpora import assert_counted, corpus_of, fit, noise, planted
from warploom.cluster.workers import LocalTeam
from warploom.gpu_kernels.devices import using
from warploom.gpu_kernels.lda.configs import CONFIGS
from warploom.gpu_kernels.lda.shapes import PHASES
from warploom.params.lda import LdaParams
from warploom.topics import start, sweeps, training
from warploom.topics.held_out import HeldOut
from warploom.topics.replica import Replica
from warploom.values.corpus import Corpus
from warploom.values.counts import SparseCounts
from warploom.values.topic_tables import documents_table
from warploom.values.topics import WarmStart

samplers = pytest.mark.parametrize("sampler", ["pooled", "full"])
AWKWARD_LENGTHS = [0, 1, 2, 15, 16, 17, 0, 0, 31, 32, 33, 4097, 64, 200, 0]


@pytest.fixture
def as_if_large(monkeypatch):
    """Small corpora take the path of large ones: one run, with documents held out of it."""
    monkeypatch.setattr(training, "SMALL_TOKENS", 0)


@samplers
@pytest.mark.parametrize("from_clusters", [False, True])
def test_planted_topics_are_found(device, sampler, from_clusters, monkeypatch):
    if not from_clusters:
        monkeypatch.setattr(start, "MOST_TOPICS", 0)
    corpus = planted(150, 40, [0.1] * 4)
    model = fit(corpus, device, topics=4, iterations=100, sampler=sampler)
    agreement = oracle.count(corpus.words // 20, model.assignments, 4, 4)
    assert sorted(agreement.argmax(axis=1)) == [0, 1, 2, 3]
    assert agreement.max(axis=1).sum() > 0.97 * corpus.tokens
    assert model.metrics["coherence"] > 0.3
    likelihood, first = model.metrics["held_out_likelihood"], model.trace[0][1]
    assert likelihood > -math.log(80) + 0.9  # the words' frequencies alone give -log(80)
    assert likelihood > first + (0 if from_clusters else 0.3)
    assert model.trace[-1] == (100, model.metrics["held_out_likelihood"])


@samplers
@pytest.mark.usefixtures("as_if_large")
def test_held_out_likelihood_matches_exact_gibbs(device, sampler):
    alpha = [0.2] * 6
    corpus, test = planted(300, 40, alpha, 50), planted(200, 40, alpha, 50, seed=1)
    options = {"topics": 6, "iterations": 80, "alpha": 0.2, "beta": 0.01}

    def score(topics):
        tokens = corpus.words, topics, test.offsets, test.words
        return lda_quality.held_out_likelihood(*tokens, n_topics=6, vocab=300, alpha=0.2, beta=0.01)

    # The best of three seeds, as any chain may merge two topics for good.
    exact = max(
        score(oracle.gibbs(corpus.offsets, corpus.words, 300, **options, seed=s)) for s in range(3)
    )
    models = (fit(corpus, device, **options, sampler=sampler, seed=s) for s in range(3))
    assert any(score(model.assignments) > exact - 0.02 for model in models)


@samplers
def test_counts_are_conserved_after_every_phase(device, sampler, monkeypatch):
    corpus, checked = noise(AWKWARD_LENGTHS, 41), []
    advance = Replica.advance

    def checking(replica, phase, key):
        parts = advance(replica, phase, key)
        if key is not None:
            table = oracle.count(corpus.words, replica.assignments(), 41, 5)
            np.testing.assert_array_equal(replica.sampler.table.sparse(math.inf).dense(), table)
            np.testing.assert_array_equal(replica.sampler.table.totals(), table.sum(axis=0))
            checked.append(table.tobytes())
        return parts

    monkeypatch.setattr(Replica, "advance", checking)
    job = training.Training(corpus, LdaParams(topics=5, iterations=6, sampler=sampler))
    job.run(LocalTeam([device]), 0, None)
    assert len(set(checked)) == 6 * PHASES


@samplers
@pytest.mark.parametrize("topics", [2, 9, 129, 1025, 4097, 10_000])
@pytest.mark.usefixtures("as_if_large")
def test_any_number_of_topics(device, sampler, topics):
    corpus = noise([0, 1, 16, 17, 90, 5, 40], 23)
    assert_counted(fit(corpus, device, topics=topics, iterations=2, sampler=sampler), corpus)


@samplers
@pytest.mark.parametrize(
    ("documents", "vocabulary"),
    [([], 0), ([[], []], 3), ([[0]], 1), ([[1], [1], []], 2), ([[0, 0, 0]], 1), ([[4, 2]] * 3, 9)],
)
def test_degenerate_corpora(device, sampler, documents, vocabulary):
    corpus = corpus_of(documents, vocabulary)
    model = fit(corpus, device, topics=3, iterations=11, sampler=sampler)
    assert_counted(model, corpus)
    scorable = any(len(document) > 1 for document in documents)
    assert (model.metrics["held_out_likelihood"] is not None) == scorable
    assert [topic < 0 for topic in model.main_topics] == [not d for d in documents]
    assert documents_table(model, None).num_rows == len(documents)


@samplers
@pytest.mark.parametrize("prior", [1e-6, 1e6])
def test_extreme_priors(device, sampler, prior):
    corpus = noise([1, 2, 30, 70], 50)
    options = {"topics": 3, "iterations": 4, "alpha": prior, "beta": prior, "sampler": sampler}
    assert_counted(fit(corpus, device, **options), corpus)


@samplers
def test_a_million_tokens_in_one_document_over_a_million_words(device, sampler):
    corpus = noise([1_000_000, 0, 7], 1_000_000)
    assert_counted(fit(corpus, device, topics=2, iterations=2, sampler=sampler), corpus)


def test_a_seed_decides_the_topics(device):
    corpus = noise(AWKWARD_LENGTHS, 41)
    first, again, other = (fit(corpus, device, iterations=3, seed=s).assignments for s in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).mean() > 0.5


@samplers
@pytest.mark.usefixtures("as_if_large")
def test_no_launch_config_changes_the_topics(gpu, sampler):
    corpus = noise(AWKWARD_LENGTHS, 9)
    options = {"topics": 300, "iterations": 2, "sampler": sampler}
    expected = fit(corpus, gpu, **options).assignments
    for config in (config for config in CONFIGS if config.kernel == sampler):
        assert (fit(corpus, gpu, config=config, **options).assignments == expected).all(), config


def test_small_teams_for_short_documents_change_nothing(gpu, monkeypatch):
    corpus, models = noise(AWKWARD_LENGTHS, 9), []
    for short in (0, 10**6):
        monkeypatch.setattr("warploom.gpu_kernels.lda.cuda_index.SHORT", short)
        models.append(fit(corpus, gpu, topics=20, iterations=21, sampler="pooled"))
    np.testing.assert_array_equal(*(model.assignments for model in models))
    np.testing.assert_array_equal(*(model.alpha for model in models))


def test_a_corpus_may_lie_on_the_gpu(gpu):
    corpus = noise(AWKWARD_LENGTHS, 41)
    with using(gpu) as cupy:
        there = Corpus.from_tokens(cupy.asarray(corpus.offsets), cupy.asarray(corpus.words), 41)
    assert (
        fit(there, gpu, iterations=2).assignments == fit(corpus, gpu, iterations=2).assignments
    ).all()


def test_alpha_is_learnt_unless_it_is_given(device):
    alpha = [0.05, 0.15, 0.6]
    corpus = planted(500, 40, alpha)
    learnt = fit(corpus, device, topics=3, iterations=100).alpha
    np.testing.assert_allclose(np.sort(learnt), alpha, rtol=0.25)
    assert fit(corpus, device, topics=3, iterations=20, alpha=0.3).alpha.tolist() == [0.3] * 3


@pytest.mark.parametrize("small_tokens", [0, 10**6])
def test_held_out_documents_are_never_trained_on(device, small_tokens, monkeypatch):
    """Each document has words of its own, which a model that had seen it would predict well."""
    monkeypatch.setattr(training, "SMALL_TOKENS", small_tokens)
    corpus = corpus_of([[2 * d, 2 * d + 1] * 10 for d in range(40)], 80)
    model = fit(corpus, device, topics=40, iterations=12)
    assert model.metrics["held_out_likelihood"] < -math.log(80) + 1e-3
    assert_counted(model, corpus)


def test_whole_documents_are_held_out_and_stay_so_as_a_corpus_grows():
    corpus = noise([0, 1, 5000, *[20] * 400], 50)
    before = HeldOut.choose(corpus.offsets[:-40], corpus.words, 0.05)
    after = HeldOut.choose(corpus.offsets, corpus.words, 0.05)
    assert len(after.documents) == 21
    assert set(np.diff(after.offsets)) == {20}
    assert len(np.setdiff1d(before.documents, after.documents)) <= 2


def test_a_warm_start_decides_which_topic_is_which(device):
    corpus, order = planted(150, 40, [0.1] * 4), np.array([2, 0, 3, 1])
    old = SparseCounts.from_dense(oracle.count(corpus.words, order[corpus.words // 20], 80, 4))
    model = fit(corpus, device, topics=4, iterations=30, warm_start=WarmStart(old, 0.1))
    assert (model.assignments == order[corpus.words // 20]).mean() > 0.97
    assert_counted(model, corpus)


class Interrupted(Exception):
    pass


class Crashing:
    """Checkpoints of a run that dies just after saving one sweep."""

    def __init__(self, at):
        self.at, self.saved, self.saves = at, None, 0

    def save(self, iteration, arrays):
        self.saved = iteration, {name: array.copy() for name, array in arrays.items()}
        self.saves += 1
        if iteration == self.at:
            raise Interrupted

    def load(self):
        return self.saved


@pytest.mark.usefixtures("as_if_large")
def test_many_topics_form_before_alpha_is_learnt(device, monkeypatch):
    monkeypatch.setattr(sweeps, "CHECKPOINT_SECONDS", 0)
    corpus = planted(60, 30, [0.1] * 4)

    def learnt_by_sweep_10(**options):
        checkpoints = Crashing(at=10)
        with pytest.raises(Interrupted):
            fit(corpus, device, checkpoints=checkpoints, iterations=24, **options)
        return np.ptp(checkpoints.saved[1]["alpha"]) > 0, checkpoints

    assert learnt_by_sweep_10(topics=200)[0]
    learnt, checkpoints = learnt_by_sweep_10(topics=201)
    assert not learnt
    unbroken = fit(corpus, device, topics=201, iterations=24)
    assert np.ptp(unbroken.alpha) > 0
    resumed = fit(corpus, device, checkpoints=checkpoints, topics=201, iterations=24)
    assert (resumed.alpha == unbroken.alpha).all()
    assert learnt_by_sweep_10(topics=201, warm_start=WarmStart(unbroken.word_topic, 0.5))[0]


@samplers
@pytest.mark.usefixtures("as_if_large")
def test_a_resumed_run_ends_as_an_unbroken_one(device, sampler, monkeypatch):
    monkeypatch.setattr(sweeps, "CHECKPOINT_SECONDS", 0)
    corpus, checkpoints = planted(60, 30, [0.1] * 4), Crashing(at=13)
    options = {"topics": 5, "iterations": 24, "sampler": sampler}
    with pytest.raises(Interrupted):
        fit(corpus, device, checkpoints=checkpoints, **options)
    resumed = fit(corpus, device, device, checkpoints=checkpoints, **options)
    unbroken = fit(corpus, device, **options)
    assert checkpoints.saves == 23  # no sweep was run twice
    assert (resumed.assignments == unbroken.assignments).all()
    assert (resumed.alpha == unbroken.alpha).all()
    assert resumed.trace == unbroken.trace
