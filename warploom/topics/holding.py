"""Keeps labelled topics by setting their tokens aside, and training the other topics on the rest.

A prior only makes a topic likely to stay. Here each is dealt its share of each word's tokens, so
its counts depend on the text alone, and not on the seed or the device.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from scipy import sparse

from warploom.params.lda import LdaParams
from warploom.topics.lineage import as_matrix, continue_lineage
from warploom.topics.priors import first_alpha
from warploom.topics.warm_start import briefly, largest, quotas
from warploom.values.arrays import HostArray, to_host
from warploom.values.corpus import Corpus
from warploom.values.counts import SparseCounts
from warploom.values.topics import TopicModel, WarmStart

_REMNANT = 0.2  # of a topic's tokens: with fewer, only stray words of its subject are left
_AKIN = 0.1  # of a document's tokens: if a topic has fewer, that is on another subject
_MANY = 0.1  # of a topic's tokens or documents


class Trainer(Protocol):
    def __call__(self, corpus: Corpus, params: LdaParams, **start: Any) -> TopicModel:
        """`training.train`, on a team that is at hand."""


class Holding:
    """Today's tokens, dealt to the old topics and to a last one for the words that are new."""

    def __init__(
        self, previous: TopicModel, corpus: Corpus, params: LdaParams, train: Trainer
    ) -> None:
        self._corpus = replace(corpus, offsets=to_host(corpus.offsets), words=to_host(corpus.words))
        self._previous, self._params, self._train = previous, params, train
        self._due = quotas(previous, self._corpus)
        self._sizes = self._due.column_sums()

    @cached_property
    def _old(self) -> TopicModel:
        """A short run, which finds the documents that each of those topics is in."""
        brief = briefly(self._params).model_copy(update={"topics": len(self._sizes)})
        return self._train(self._corpus, brief, warm_start=WarmStart(self._due, 1), scored=False)

    @cached_property
    def ids(self) -> set[int]:
        """The labelled topics whose subjects are still in the text, which are those to hold."""
        previous, old = self._previous, self._previous.lineage
        dealt = replace(self._old, word_topic=self._due)
        present = continue_lineage(dealt, previous, range(previous.n_topics)).lineage
        least = _REMNANT * min(self._corpus.tokens / previous.tokens, 1) * previous.topic_tokens
        return present.labelled & {old.ids[k] for k in np.flatnonzero(self._sizes[:-1] >= least)}

    @property
    def _held(self) -> HostArray:
        return np.flatnonzero([each in self.ids for each in self._previous.lineage.ids])

    def swollen(self, model: TopicModel, topic_id: int) -> bool:
        """Whether that topic has clearly more tokens in `model` than are due to it."""
        now, then = (each.lineage.ids.index(topic_id) for each in (model, self._previous))
        return bool(model.topic_tokens[now] > (1 + _MANY) * self._sizes[then])

    def strangers(self) -> int:
        """The documents on subjects that no held topic is akin to."""
        main = self._old.main_topics
        # With no new subject, the last topic starts all but empty and fills with everyday words.
        real = self._sizes >= _REMNANT * self._old.topic_tokens
        return int(np.count_nonzero((real & ~self._heirs()[1])[main[main >= 0]]))

    def misled(self, model: TopicModel, topic_id: int) -> bool:
        """Whether many of that topic's documents in `model` have next to nothing of the old one."""
        now, then = (each.lineage.ids.index(topic_id) for each in (model, self._previous))
        own = as_matrix(self._old.doc_topic)[:, [then]].sum(axis=1)
        strange = (own < _AKIN * np.diff(model.offsets))[model.main_topics == now]
        return bool(strange.sum() > _MANY * len(strange))

    def model(self, trained: TopicModel, seeded: Sequence[int], *, fresh: bool) -> TopicModel:
        """The held topics, the `seeded` ones of `trained`, then others, which are cold if `fresh`.

        It has no score.
        """
        params = self._params
        corpus, old, held = self._corpus, self._old, self._held
        places = np.full(old.n_topics, -1, np.int16)
        places[held] = np.arange(len(held))
        topics, alpha = places[_dealt(old, corpus.words, self._due)], first_alpha(params)
        alpha[: len(held)] = old.alpha[held]
        taken = len(held)
        for place in seeded[: params.n_topics - taken]:
            topics[trained.assignments == place], alpha[taken] = taken, trained.alpha[place]
            taken += 1
        rest, free = topics < 0, params.n_topics - taken
        if not free:
            topics[rest] = np.repeat(self._heirs()[0][old.main_topics], np.diff(old.offsets))[rest]
        elif rest.any():
            offsets = np.searchsorted(np.flatnonzero(rest), corpus.offsets)
            start = None if fresh else largest(as_matrix(self._due)[:, places < 0], free)
            others = self._train(
                replace(corpus, offsets=offsets, words=corpus.words[rest]),
                params.model_copy(update={"topics": free}),
                warm_start=start,
                scored=False,
            )
            topics[rest], alpha[taken:] = taken + others.assignments, others.alpha
        model = replace(self._train(corpus, params, assignments=topics), alpha=alpha)
        return continue_lineage(model, self._previous, held.tolist())

    def _heirs(self) -> tuple[HostArray, HostArray]:
        """Per old topic: the held one with most tokens in its documents, and if they are akin."""
        old = self._old
        mains = sparse.eye_array(old.n_topics, dtype=np.int64, format="csr")[old.main_topics]
        together = mains.T @ as_matrix(old.doc_topic)
        held = together[:, self._held].toarray()
        return held.argmax(axis=1), held.max(axis=1) >= _AKIN * together.sum(axis=1)


def _dealt(drawn: TopicModel, words: HostArray, due: SparseCounts) -> HostArray:
    """The drawn topics of the tokens, with as few changed as gives each word its due counts."""
    counts = as_matrix(drawn.word_topic)
    surplus = counts - as_matrix(due)
    lacking = (-surplus).maximum(0).sorted_indices()
    cells = counts.sorted_indices().tocoo()
    # In order of word and topic, each cell's tokens lie together. Its last ones are the spare.
    order = np.lexsort((drawn.assignments, words))
    first_spare = np.cumsum(cells.data, dtype=np.int64) - surplus[cells.row, cells.col]
    spare = order[np.arange(len(order)) >= np.repeat(first_spare, cells.data)]
    topics = drawn.assignments.copy()
    topics[spare] = np.repeat(lacking.indices, lacking.data)
    return topics
