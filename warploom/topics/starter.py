"""Chooses what a run that follows another starts from, and lays the user's steering into it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from warploom.params.lda import LdaParams
from warploom.text import token_loops
from warploom.topics.holding import Trainer
from warploom.topics.lineage import as_matrix, continue_lineage, cosines, in_vocabulary
from warploom.topics.resuming import Change
from warploom.topics.seeding import Seeding
from warploom.topics.start import is_worthwhile
from warploom.topics.training import Clusters, Resume
from warploom.topics.warm_start import briefly, newcomers, trained_counts, warm_start
from warploom.values.arrays import HostArray, to_host
from warploom.values.counts import SparseCounts
from warploom.values.topics import Seeds, TopicModel, WarmStart

# After so much change, documents are clustered again from the old topics. Else the topics of a
# collection's first nights would stay for ever, however badly they came to fit it.
_TURNOVER = 0.1


@dataclass(frozen=True)
class Starter:
    change: Change
    train: Trainer
    seeding: Seeding
    merged: Collection[int] | None  # the ids of merged topics; None if the model was not edited
    fresh: bool

    @property
    def turnover(self) -> float:
        return self.change.previous.turnover + self.change.share

    def start(self, params: LdaParams) -> dict[str, Any]:
        """The keywords for `training.train`."""
        if self.fresh:
            return {"seeds": self.seeding.cold()}
        previous, corpus, topics = self.change.previous, self.change.corpus, params.n_topics
        new, before = self.seeding.homeless(previous), previous.params.seed_words
        sown = [k for k in self.seeding.words if k in new or params.seed_words[k] != before.get(k)]
        if self.merged is not None and topics >= previous.n_topics:
            return self._steered(params, sown, new)
        if sown:
            size = min(topics, max(topics - len(new), previous.n_topics))
            starter = self if size == previous.n_topics else self._resized(params, size, new)
            return starter._steered(params, sown, new)
        clustered = is_worthwhile(self.change.lengths, topics) and params.alpha is None
        regroup = clustered and self.turnover >= _TURNOVER
        if self.change.is_slight(params) and not newcomers(previous, corpus, self.change.new).any():
            resume = self.change.resume(params, self.turnover if regroup else self.change.share)
            seeds = self.seeding.at(self.seeding.places(previous))
            start: dict[str, Any] = {"resume": resume, "seeds": seeds}
            if clustered:
                counts = in_vocabulary(trained_counts(previous), previous, corpus)
                start["clusters"] = self._clusters(_counts(counts), regroup)
            return start
        return self._anew(params, regroup)

    def _anew(self, params: LdaParams, regroup: bool) -> dict[str, Any]:
        previous, corpus = self.change.previous, self.change.corpus

        def trial(start: WarmStart) -> TopicModel:
            return self.train(corpus, briefly(params), scored=False, **self._warm(start, False))

        return self._warm(warm_start(previous, corpus, params.n_topics, trial), regroup)

    def _resized(self, params: LdaParams, topics: int, new: list[str]) -> "Starter":
        """A starter from a short run with so many topics, in which the `new` seeds play no part."""
        previous, corpus = self.change.previous, self.change.corpus
        brief = briefly(params).model_copy(update={"topics": topics})
        start = replace(self, seeding=self.seeding.without(new))._anew(brief, False)
        model = continue_lineage(self.train(corpus, brief, scored=False, **start), previous)
        # Tonight's documents with those seeds had to go somewhere, which says nothing of a topic.
        theirs = np.any([self.seeding.documents(self.seeding.words[k]) for k in new], axis=0)
        known = np.repeat(~(theirs & self.change.new), self.change.lengths)
        shape = corpus.vocabulary_size, topics
        counts = _tallied(to_host(corpus.words)[known], model.assignments[known], shape)
        model = replace(model, params=previous.params, word_topic=counts, lots=corpus.lots)
        return replace(self, change=Change(model, corpus))

    @property
    def _merged_places(self) -> list[int]:
        """Of the topics that were merged tonight, or by lines that the last night had."""
        previous = self.change.previous
        merged = {*(self.merged or ()), *sum(previous.params.merge, ())}
        return [place for place, each in enumerate(previous.lineage.ids) if each in merged]

    def _clusters(self, counts: SparseCounts, regroup: bool) -> Clusters:
        return Clusters(counts, regroup, self.change.previous.cluster_prior, self._merged_places)

    def _warm(self, start: WarmStart, regroup: bool) -> dict[str, Any]:
        counts = start.word_topic
        # No document would go to an empty cluster, but k-means finds it a centre.
        clusters = self._clusters(counts, regroup or not counts.column_sums().all())
        return {"warm_start": start, "clusters": clusters, "seeds": self.seeding.among(counts)}

    def _steered(self, params: LdaParams, sown: list[str], new: list[str]) -> dict[str, Any]:
        """Documents with new seeds move to their topic, and others to the places that are free."""
        change, resume = self.change, self.change.resume(params, 1)
        corpus, topics = change.corpus, resume.assignments
        words, arrived = to_host(corpus.words), newcomers(change.previous, corpus, change.new)
        alpha = np.resize(resume.alpha, params.n_topics)
        places, cleared = self._with_homes(new, params.n_topics)
        seeds = self.seeding.at(places)
        alpha[cleared] = np.median(resume.alpha)
        topics = _heirs(change.previous, cleared)[topics]
        for place in sorted({*range(change.previous.n_topics, params.n_topics)} - {*seeds}):
            moving = arrived if arrived.any() else self._half(params, topics, place, seeds)
            topics[np.repeat(moving, change.lengths)] = place
            alpha[place], arrived = np.median(resume.alpha), np.zeros_like(arrived)
        for place in (places[label] for label in sown if label in places):
            topics[np.repeat(self.seeding.documents(seeds[place]), change.lengths)] = place
        shape = corpus.vocabulary_size, params.n_topics
        resume = Resume(topics, alpha, resume.sweeps, resume.seed)
        clusters = self._clusters(_tallied(words, topics, shape), False)
        return {"resume": resume, "clusters": clusters, "seeds": seeds}

    def _with_homes(self, new: list[str], topics: int) -> tuple[dict[str, int], list[int]]:
        """Each label's place, and those to clear: free ones, then the smallest unlabelled."""
        previous, labels = self.change.previous, self.change.previous.lineage.labels
        kept = self.seeding.without(new).places(previous)
        old = in_vocabulary(as_matrix(previous.word_topic), previous, self.change.corpus)
        old.resize(old.shape[0], topics)
        taken = [*kept.values(), *(place for place, label in enumerate(labels) if label)]
        others, counts = np.setdiff1d(np.arange(topics), taken), _counts(old)
        merged = np.isin(others, self._merged_places)
        spare = others[np.lexsort((counts.column_sums()[others], merged))]
        homes, cleared = self.seeding.homes(counts, new, others, spare)
        return kept | homes, cleared

    def _half(self, params: LdaParams, topics: HostArray, taken: int, seeds: Seeds) -> HostArray:
        """The smaller part of the documents of the largest topic that the user has not shaped.

        An empty topic would only learn again what was merged or dropped.
        """
        change, lineage = self.change, self.change.previous.lineage
        model = replace(change.previous, offsets=change.offsets, assignments=topics, inferred=None)
        main = replace(model, alpha=np.ones(taken)).main_topics
        shaped = np.zeros(taken, int)
        shaped[: len(lineage.ids)] = [
            2 * (each in (self.merged or ())) + bool(label or place in seeds)
            for place, (each, label) in enumerate(zip(lineage.ids, lineage.labels, strict=True))
        ]
        sizes = np.bincount(main + 1, minlength=taken + 1)[1:]
        theirs = main == np.lexsort((-sizes, shaped, sizes < 2))[0]
        two = briefly(params).model_copy(update={"topics": 2})
        halves = self.train(
            token_loops.selected(change.corpus, theirs), two, scored=False
        ).main_topics
        theirs[theirs] = halves == np.bincount(halves, minlength=2).argmin()
        return np.asarray(theirs)


def _heirs(model: TopicModel, cleared: list[int]) -> HostArray:
    """Per topic, where its tokens go: those of a cleared one, to its nearest."""
    heirs = np.arange(model.n_topics, dtype=np.int16)
    leaving, staying = np.intersect1d(heirs, cleared), np.setdiff1d(heirs, cleared)
    if len(leaving) and len(staying):
        counts = as_matrix(model.word_topic).tocsc()
        leaving = leaving.astype(int)
        heirs[leaving] = staying[cosines(counts[:, leaving], counts[:, staying]).argmax(axis=1)]
    return heirs


def _tallied(words: HostArray, topics: HostArray, shape: tuple[int, int]) -> SparseCounts:
    return _counts(sparse.csr_array((np.ones(len(words), np.int32), (words, topics)), shape))


def _counts(matrix: sparse.csr_array) -> SparseCounts:
    cells = matrix.tocoo()
    return SparseCounts.from_cells(cells.row, cells.col, cells.data, cells.shape)
