"""Learns the documents' prior on topics, and turns counts and seeds into a prior on words."""

import numpy as np

from warploom.gpu_kernels.lda.bins import bin_starts
from warploom.params.lda import LdaParams
from warploom.values.arrays import HostArray
from warploom.values.corpus import Corpus
from warploom.values.counts import SparseCounts
from warploom.values.topics import Seeds, WarmStart

LEARN_EVERY = 10  # sweeps
_STEPS = 10
_FORMING_SWEEPS = 50
_SEED_WEIGHT = 2  # times a seed word's tokens, in its topic's prior


def first_alpha(params: LdaParams) -> HostArray:
    """The given alpha, or the one that learning starts from."""
    return np.full(params.n_topics, params.alpha or min(0.1, 50 / params.n_topics))


def forming_sweeps(iterations: int) -> int:
    """How long many topics need to form from a random start. A smaller alpha would hinder them."""
    return min(_FORMING_SWEEPS, iterations // 2)


class AlphaLearner:
    """Minka's fixed point for a Dirichlet-multinomial, on Wallach's histograms of the counts.

    Histograms are integers, so the result does not depend on how the documents are shared out.
    """

    def __init__(self, lengths: HostArray, bins: int, start: HostArray, first: int = 0) -> None:
        self.first = first  # the earliest sweep after which it may learn
        edges = bin_starts(bins + 1)
        middles = (edges[:-1] + edges[1:] - 1) / 2
        # digamma(a + n) - digamma(a) is the sum of 1 / (a + i) for i < n: here, a bin at a time.
        self._terms = np.diff(middles)[:, None]
        self._at = (middles[:-1] + middles[1:] - 1)[:, None] / 2
        self._lengths = self._numerators(np.histogram(lengths, edges)[0][:, None])
        self._start = start

    def step(self, alpha: HostArray, histogram: HostArray) -> HostArray:
        """A better alpha, from the documents with each binned count (rows) of each topic."""
        last = np.flatnonzero(histogram.any(axis=1)).max(initial=0)
        counts = self._numerators(histogram[: last + 1])
        for _ in range(_STEPS):
            uses = alpha * self._digammas(counts, alpha)
            chances = self._digammas(self._lengths, alpha.sum())
            # One imagined use of each topic keeps an empty one alive and a tiny corpus sane.
            alpha = (uses + 1) / (chances + 1 / self._start)
        return alpha

    def _numerators(self, histogram: HostArray) -> HostArray:
        """Row b: the documents in bins above b, times that bin's terms."""
        above = histogram[1:].astype(np.float64)
        for row in reversed(range(1, len(above))):  # `cumsum` goes down columns, far more slowly
            above[row - 1] += above[row]
        return np.asarray(above * self._terms[: len(above)])

    def _digammas(self, numerators: HostArray, prior: HostArray) -> HostArray:
        terms = prior + self._at[: len(numerators)]  # reused, as the GPU waits for this
        return np.asarray(np.divide(numerators, terms, out=terms).sum(axis=0))


def pseudo_counts(warm_start: WarmStart, seed: int) -> SparseCounts:
    """The prior as whole counts, rounded at random, so that the samplers need not know of it."""
    old = warm_start.word_topic
    noise = np.random.default_rng(seed).random(len(old.values))
    values = (old.values * warm_start.weight + noise).astype(np.int32)
    return SparseCounts.from_cells(old.rows(), old.columns, values, old.shape)


def with_seeds(
    prior: SparseCounts | None, seeds: Seeds, corpus: Corpus, topics: int
) -> SparseCounts | None:
    """The prior, with enough on each seed word to keep most of its tokens in its topic."""
    if not seeds:
        return prior
    from warploom.text.token_loops import tally  # arrays in hand need no tokeniser

    words = np.concatenate(list(seeds.values())).astype(np.int64)
    cells = words * topics + np.repeat(list(seeds), [len(each) for each in seeds.values()])
    values = _SEED_WEIGHT * tally(corpus)[0][words]
    if prior is not None:
        cells = np.concatenate([cells, prior.rows().astype(np.int64) * topics + prior.columns])
        values = np.concatenate([values, prior.values])
    cells, places = np.unique(cells, return_inverse=True)
    sums = np.minimum(np.bincount(places, values), 2**30)
    return SparseCounts.from_cells(
        cells // topics, cells % topics, sums, (corpus.vocabulary_size, topics)
    )
