"""Intervals cover the true mean as often as they say, and chance is not called a trend."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from warploom.analyses.shares import Sums, lower_end, upper_end
from warploom.analyses.trends import measuring


def sums_of(weights):
    """Over the last axis."""
    return Sums(np.array(weights.shape[-1]), weights.sum(axis=-1), (weights**2).sum(axis=-1))


def test_weights_of_zero_and_one_get_the_exact_binomial_interval():
    for documents, ones in ((1, 0), (1, 1), (5, 0), (5, 2), (5, 5), (400, 3)):
        sums = sums_of((np.arange(documents) < ones)[None].astype(float))
        exact = stats.binomtest(ones, documents).proportion_ci()
        assert (*lower_end(sums), *upper_end(sums)) == pytest.approx(exact, abs=1e-9)


def test_many_documents_get_the_usual_interval():
    weights = np.random.default_rng(0).beta(0.2, 1.5, (1, 20_000))
    half = 1.96 * weights.std() / 20_000**0.5
    ends = np.array([*lower_end(sums_of(weights)), *upper_end(sums_of(weights))])
    assert ends - weights.mean() == pytest.approx([-half, half], rel=0.04)


@pytest.mark.parametrize("documents", [1, 5, 40])
@pytest.mark.parametrize("shape", [(0.02, 1), (0.1, 0.1), (3, 9)])
def test_the_interval_covers_the_true_mean_however_few_the_documents(documents, shape):
    sums = sums_of(np.random.default_rng(0).beta(*shape, (2000, documents)))
    truth = shape[0] / sum(shape)
    assert np.mean((lower_end(sums) <= truth) & (truth <= upper_end(sums))) >= 0.95


def moving(periods, monkeypatch):
    """The rising and the falling topics, from each period's weights by topic."""
    topics = len(periods[0])
    monkeypatch.setattr(measuring, "key_words", lambda _: [[]] * topics)
    documents, *rest = map(np.array, zip(*map(sums_of, periods), strict=True))
    model = SimpleNamespace(n_topics=topics, lineage=SimpleNamespace(ids=range(topics)))
    found = measuring._moving(model, Sums(documents[:, None], *rest))
    return [[row["topic"] for row in rows] for rows in found]


@pytest.mark.parametrize("sizes", [[100] * 8, [600, 5], [1, 5, 300, 2]])
def test_among_many_topics_that_stand_still_few_collections_show_any_trend(sizes, monkeypatch):
    random, false = np.random.default_rng(0), 0
    for _ in range(60):
        periods = [random.dirichlet([0.05] * 60, size).T for size in sizes]
        false += moving(periods, monkeypatch) != [[], []]
    assert false <= 5


def test_a_steady_rise_is_found_and_five_documents_are_no_trend(monkeypatch):
    random = np.random.default_rng(0)
    priors = [[0.05 + 0.02 * step, 0.25 - 0.02 * step, *[0.1] * 18] for step in range(10)]
    assert moving([random.dirichlet(p, 300).T for p in priors], monkeypatch) == [[0], [1]]
    stray = np.eye(4)[[0, 0, 0, 0, 1]].T
    assert moving([random.dirichlet([0.1] * 4, 500).T, stray], monkeypatch) == [[], []]
