"""Goes on from the last model's assignments, with as many sweeps as the text's change needs."""

import math
from functools import cached_property

import numpy as np
import pyarrow.compute as pc

from warploom.gpu_kernels import carrying
from warploom.gpu_kernels.threads import slices, spread
from warploom.jit import read_only
from warploom.params.lda import LdaParams
from warploom.text import token_loops
from warploom.text.vocabulary import positions
from warploom.topics.lineage import as_arrays, spellings
from warploom.topics.priors import LEARN_EVERY
from warploom.topics.sweeps import key_for
from warploom.topics.training import Resume
from warploom.values.arrays import HostArray, to_host
from warploom.values.arrow import from_numpy, to_numpy
from warploom.values.corpus import Corpus
from warploom.values.topics import TopicModel

MOST_CHANGE = 0.5  # of the tokens: with more, the old topics are held by a prior instead
_DOCUMENTS_AT_ONCE = 1 << 11
# These say nothing about what the sampler would make of the same text.
_INCIDENTAL = {"topics", "iterations", "sampler", "merge", "drop", "seed_words"}


class Change:
    """How tonight's corpus differs from the one that a model was trained on."""

    def __init__(self, previous: TopicModel, corpus: Corpus) -> None:
        self.previous, self.corpus = previous, corpus
        self.offsets = to_host(corpus.offsets)
        self.lengths = np.diff(self.offsets)
        self.rows = positions(spellings(corpus), spellings(previous))  # per word, its old number
        self.unknown = to_host(token_loops.count(corpus, self.rows < 0))  # per document
        self.before = _old_documents(previous.lots, corpus.lots, corpus.documents)
        self.new = self.before < 0

    @cached_property
    def _kept(self) -> HostArray:
        """Per document, the tokens that it had before and has still."""
        had = np.diff(self.previous.offsets)[self.before] * ~self.new
        return np.asarray(np.minimum(had, self.lengths - self.unknown))

    @property
    def share(self) -> float:
        """Of the tokens, those that came or those that went, whichever are more."""
        return 1 - int(self._kept.sum()) / max(self.corpus.tokens, self.previous.tokens)

    @property
    def unknown_share(self) -> float:
        """As `infer` has it, so with the words that are too rare for tonight's vocabulary too."""
        rare = 0 if self.corpus.rare is None else int(self.corpus.rare[self.new].sum())
        words = int(self.lengths[self.new].sum()) + rare
        return (int(self.unknown[self.new].sum()) + rare) / max(words, 1)

    def is_slight(self, params: LdaParams) -> bool:
        """Whether the old assignments are a fair start for a model with these options."""
        then, now = (
            each.model_dump(exclude=_INCIDENTAL) for each in (self.previous.params, params)
        )
        return (
            then == now and params.n_topics == self.previous.n_topics and self.share <= MOST_CHANGE
        )

    def resume(self, params: LdaParams, share: float) -> Resume:
        """A change of a hundredth gets a tenth of the sweeps, unless they were set."""
        sweeps = params.iterations
        if "iterations" not in params.model_fields_set:
            sweeps = max(round(sweeps * math.sqrt(min(share, 1)) / LEARN_EVERY), 1) * LEARN_EVERY
        # With the same random numbers every night, a chain would stop moving.
        seed = key_for(params.seed, self.corpus.tokens, self.previous.topic_tokens.tolist()) >> 1
        return Resume(self._assignments(seed), self.previous.alpha, sweeps, seed)

    def _assignments(self, seed: int) -> HostArray:
        """Documents keep their topics, unless they are new or the vocabulary has changed them."""
        old, topics = self.previous, np.empty(self.corpus.tokens, np.int16)
        had = np.diff(old.offsets)[self.before]
        same = ~self.new & (self.unknown == 0) & (had == self.lengths)
        self._place(old.assignments, old.offsets[self.before[same]], same, topics)
        if not same.all():
            others = token_loops.selected(self.corpus, ~same)
            offsets = to_host(others.offsets)
            drawn = _drawn(old, offsets, self.rows[to_host(others.words)], seed)
            self._place(drawn, offsets[:-1], ~same, topics)
        return topics

    def _place(self, source: HostArray, starts: HostArray, rows: HostArray, out: HostArray) -> None:
        source, places, lengths = read_only(source), self.offsets[:-1][rows], self.lengths[rows]
        spread(
            lambda run: carrying.copy_runs(source, starts[run], out, places[run], lengths[run]),
            slices(len(starts), 32 * _DOCUMENTS_AT_ONCE),
        )


def load_loops(model: TopicModel) -> None:
    """Have Numba start now, so that a run need not wait for it."""
    _drawn(model, np.zeros(2, np.int64), np.empty(0, np.int32), 0)


def _old_documents(old: HostArray | None, new: HostArray | None, documents: int) -> HostArray:
    """For each document, its number in the old corpus, or -1."""
    found = np.full(documents, -1)
    if old is None or new is None:
        return found
    # Where documents were only added at the end, few are left to look up.
    both = min(len(old), len(new))
    start = both if (equal := old[:both] == new[:both]).all() else int(equal.argmin())
    found[:start] = np.arange(start)
    later = pc.index_in(from_numpy(new[start:]), from_numpy(old[start:]))
    found[start:] = np.where(to_numpy(later.is_valid()), to_numpy(later).astype(int) + start, -1)
    return found


def _drawn(model: TopicModel, offsets: HostArray, rows: HostArray, seed: int) -> HostArray:
    topics = np.empty(len(rows), np.int16)
    keys = np.random.default_rng(seed).integers(2**64, size=len(offsets) - 1, dtype=np.uint64)
    table = as_arrays(model.word_topic), model.topic_tokens + 1.0, read_only(model.alpha)

    def draw(run: slice) -> None:
        carrying.draw_topics(offsets[run.start : run.stop + 1], rows, *table, keys[run], topics)

    spread(draw, slices(len(keys), _DOCUMENTS_AT_ONCE))
    return topics
