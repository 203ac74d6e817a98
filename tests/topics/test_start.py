"""The clusters that a cold run starts from, and what links, vectors and seeds add to them."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score

from tests.topics.corpora import assert_counted, corpus_of, fit, noise, planted
from warploom.cluster.workers import LocalTeam
from warploom.gpu_kernels import threads
from warploom.gpu_kernels.lda import cpu_points, shapes
from warploom.gpu_kernels.lda.shapes import Shard
from warploom.params.compute import ComputeParams
from warploom.params.lda import LdaParams
from warploom.params.text import TokenParams
from warploom.pipeline.topics import train_topics
from warploom.topics import clusters, reading, start, training
from warploom.topics.inference import with_mixtures
from warploom.topics.reading import Spread
from warploom.values.graph import Graph
from warploom.values.hints import Hints, Links

SUBJECTS = np.repeat(np.arange(4), 60)


def titles(telling):
    """Six words each. With chance `telling`, one is of the title's subject; else of any."""
    rng = np.random.default_rng(0)
    subjects = np.where(
        rng.random((240, 6)) < telling, SUBJECTS[:, None], rng.integers(4, size=(240, 6))
    )
    return corpus_of(list(10 * subjects + rng.integers(10, size=(240, 6))), 40)


CLEAR, VAGUE = titles(0.9), titles(0.5)


def purity(found):
    return sum(np.bincount(SUBJECTS[found == k]).max() for k in set(found.tolist())) / len(found)


def links_within(groups):
    rng = np.random.default_rng(1)
    pairs = [
        (d, e)
        for d, group in enumerate(groups)
        for e in rng.choice(np.flatnonzero(groups == group), 4)
    ]
    pairs = np.unique(np.sort([pair for pair in pairs if pair[0] != pair[1]]), axis=0)
    offsets = np.searchsorted(pairs[:, 0], np.arange(241)).astype(np.int32)
    return Links(Graph(offsets, pairs[:, 1].astype(np.int32)), np.arange(240, dtype=np.int32))


def vectors_of(groups):
    return np.eye(12)[groups] + np.random.default_rng(2).normal(1, 0.15, (240, 12))


def trained(corpus, device, **given):
    hints = Hints(**given)
    model = fit(corpus, device, topics=4, iterations=10, hints=hints, scored=False)
    return with_mixtures(model, corpus, hints, LocalTeam([device]), None)


@pytest.mark.parametrize("with_vectors", [False, True])
def test_a_subject_with_most_documents_is_not_parted(device, with_vectors):
    rng = np.random.default_rng(0)
    subjects = rng.choice(4, 400, p=[0.85, 0.05, 0.05, 0.05])
    words = rng.dirichlet(np.full(300, 0.05), 4)
    corpus = corpus_of([rng.choice(300, 30, p=words[each]) for each in subjects], 300)
    vectors = np.eye(12)[subjects] + rng.normal(0, 0.1, (400, 12)) if with_vectors else None
    found = trained(corpus, device, vectors=vectors).main_topics
    assert len({*zip(subjects, found, strict=True)}) == len({*found}) == 4


def night(corpus, device, previous=None, **options):
    """A document's place is its lot, by which the next night knows it again."""
    lots = np.random.default_rng(0).integers(2**63, size=corpus.documents, dtype=np.uint64)
    compute, params = ComputeParams(device=device.kind), LdaParams(**options)
    return train_topics(
        replace(corpus, lots=lots), params, TokenParams(), compute, previous=previous
    )


def agreement(model, corpus):
    """Of the main topics with the planted ones."""
    subjects = corpus.words.reshape(corpus.documents, -1) // 20
    main = [np.bincount(row).argmax() for row in subjects]
    return normalized_mutual_info_score(main, model.main_topics)


@pytest.fixture
def one_run(monkeypatch):
    monkeypatch.setattr(training, "SMALL_TOKENS", 0)


@pytest.mark.usefixtures("one_run")
@pytest.mark.parametrize(
    ("alpha", "length", "distinct"),
    [
        ([0.05, 0.15, 0.6], 40, False),
        ([0.05, 0.05, 0.25], 40, False),
        ([0.1, 0.1, 0.1, 0.1, 1], 40, False),
        ([1, 1, 1, 1], 60, False),
        ([0.05] * 8, 20, True),
    ],
    ids=["dominant", "mildly dominant", "dominant of five", "blended", "one subject each"],
)
def test_only_distinct_clusters_are_a_prior(device, alpha, length, distinct):
    corpus = planted(500, length, alpha)
    model = night(corpus, device, topics=len(alpha))
    assert model.cluster_prior == distinct
    assert agreement(model, corpus) > 0.85


@pytest.mark.usefixtures("one_run")
def test_nights_do_not_split_a_dominant_subject(device):
    whole, model = planted(1500, 40, [0.05, 0.15, 0.6]), None
    # A cold night, one that goes on, one that regroups, and one with a warm start's prior.
    for documents, clustered in ((500, True), (510, False), (600, True), (1500, True)):
        corpus = corpus_of(list(whole.words.reshape(-1, 40)[:documents]), 60)
        model = night(corpus, device, model, topics=3)
        assert ("start" in model.seconds) == clustered
        assert agreement(model, corpus) > 0.85


def test_a_seeded_topic_keeps_its_prior_among_blended_clusters(device):
    corpus = planted(300, 40, [0.05, 0.15, 0.6])
    whole = Shard(0, corpus.offsets, np.full(300, 40, np.int32), corpus.words)
    spread = Spread(whole, LocalTeam([device]), None)
    assert start.find_start(spread, (60, 3), 7, Hints(), {}).prior is None
    prior = start.find_start(spread, (60, 3), 7, Hints(), {1: np.arange(3)}).prior
    assert np.flatnonzero(prior.column_sums()).tolist() == [1]


@pytest.mark.parametrize("regroup", [False, True])
def test_so_does_a_merged_one_whether_or_not_the_night_regroups(device, regroup):
    corpus = planted(300, 40, [0.05, 0.15, 0.6])
    earlier = training.Clusters(fit(corpus, device, topics=3).word_topic, regroup, False, [2])
    found = training.Training(corpus, LdaParams(topics=3)).start(LocalTeam([device]), 0, earlier)
    assert np.flatnonzero(found.prior.column_sums()).tolist() == [2]


def started(corpus, device, limit=None, lengths=None):
    lengths = np.diff(corpus.offsets).astype(np.int32) if lengths is None else lengths
    whole = Spread(Shard(0, corpus.offsets, lengths, corpus.words), LocalTeam([device]), limit)
    found = start.find_start(whole, (corpus.vocabulary_size, 4), 7, Hints(), {})
    return found.assignments, found.prior.dense()


@pytest.fixture(scope="module")
def by_words(device):
    return trained(VAGUE, device)


def test_one_sweep_from_the_start_has_the_subjects(device):
    model = fit(CLEAR, device, topics=4, iterations=1, scored=False)
    assert_counted(model, CLEAR)
    assert purity(model.main_topics) > 0.97


def test_clusters_are_carried_from_a_sample_to_the_rest(device, monkeypatch):
    monkeypatch.setattr(start, "MOST_DOCUMENTS", 60)
    topics, prior = started(CLEAR, device)
    assert purity(topics[::6]) > 0.97
    assert prior.sum() == pytest.approx(0.5 * CLEAR.tokens, rel=0.05)


def test_the_start_is_the_same_for_any_threads_and_memory(device, monkeypatch):
    monkeypatch.setattr(clusters, "_LEAST_LIFT", 0)  # so that there is a prior to compare
    expected = started(VAGUE, device)
    monkeypatch.setattr(start, "_CELLS_AT_ONCE", 7)
    for module in (threads, cpu_points, shapes):
        monkeypatch.setattr(module, "cores", lambda: 5)
    monkeypatch.setattr(cpu_points, "_LEAST_PRODUCTS", 100)
    monkeypatch.setattr(reading, "_LEAST_ROOM", 20_000)
    np.testing.assert_equal(started(VAGUE, device, limit=1), expected)


def test_held_out_words_do_not_reach_the_prior(device):
    lengths = np.where(np.arange(240) % 5, 6, 0).astype(np.int32)
    other = CLEAR.words.reshape(240, 6).copy()
    other[::5] = 0
    priors = [
        started(each, device, lengths=lengths)[1] for each in (CLEAR, corpus_of(list(other), 40))
    ]
    np.testing.assert_equal(*priors)


@pytest.mark.parametrize(
    "corpus",
    [
        corpus_of([[0]] * 40, 1),
        corpus_of([[w] for w in range(40)], 40),
        noise([0, 600] + [1] * 40, 3),
    ],
    ids=["all alike", "nothing shared", "fewer words than topics"],
)
def test_documents_with_no_clusters_to_find(corpus, device):
    model = trained(corpus, device)
    assert "start" in model.seconds
    assert_counted(model, corpus)
    assert ((model.main_topics >= 0) == (np.diff(corpus.offsets) > 0)).all()


def test_the_rule_for_leaving_the_start_out():
    assert start.is_worthwhile(np.ones(2000), 200)
    assert not start.is_worthwhile(np.ones(10**6), 201)
    assert not start.is_worthwhile(np.repeat([1, 0], [39, 100]), 4)


def test_a_seeded_topic_starts_on_its_words(device):
    model = fit(CLEAR, device, topics=4, iterations=5, seeds={3: np.array([10, 11])}, scored=False)
    assert_counted(model, CLEAR)
    assert np.mean(model.main_topics[SUBJECTS == 1] == 3) > 0.95


@pytest.mark.parametrize("hint", ["links", "vectors"])
def test_a_hint_that_follows_the_subjects_sharpens_them(device, by_words, hint):
    given = links_within(SUBJECTS) if hint == "links" else vectors_of(SUBJECTS)
    model = trained(VAGUE, device, **{hint: given})
    assert purity(by_words.main_topics) + 0.03 < purity(model.main_topics)
    without = model.mixtures_without_links.main()
    assert (purity(without) < purity(model.main_topics)) == (hint == "links")


def test_hints_that_say_nothing_change_nothing(device, by_words):
    shuffled = np.random.default_rng(3).permutation(SUBJECTS)
    model = trained(VAGUE, device, links=links_within(shuffled), vectors=vectors_of(shuffled))
    assert (model.link_weight, model.topic_vectors.weight) == (0, 0)
    assert (model.assignments == by_words.assignments).all()
    assert (model.mixtures.to_host().shares == by_words.mixtures.to_host().shares).all()
