"""Sets documents aside from training, and scores a table of counts on them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from warploom.gpu_kernels.lda import Table
from warploom.gpu_kernels.lda.shapes import GOLDEN
from warploom.values.arrays import Array, HostArray, namespace, to_host
from warploom.values.counts import SparseCounts

MOST_DOCUMENTS = 500
_MOST_WEIGHTS = 1 << 20  # documents x topics, to which the time that scoring takes is tied
LONGEST = 1024  # of a longer document, only this many tokens at the end are set aside


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Passages that the sampler never sees. Nearly always, each is a whole document."""

    documents: HostArray
    offsets: HostArray  # into `words`
    words: HostArray
    positions: HostArray  # of those words in the corpus

    @classmethod
    def choose(
        cls,
        offsets: HostArray,
        words: Array,
        share: float,
        topics: int = 1,
        lots: HostArray | None = None,
    ) -> HeldOut:
        """Take that share of the documents of two tokens or more: those with the lowest `lots`.

        Without any, a document's lot is a hash of its position. No seed changes the choice.
        """
        lengths = np.diff(offsets)
        usable = np.flatnonzero(lengths >= 2)
        wanted = min(int(np.ceil(share * len(usable))), MOST_DOCUMENTS, _MOST_WEIGHTS // topics)
        drawn = (usable.astype(np.uint64) + 1) * np.uint64(GOLDEN) if lots is None else lots[usable]
        ranks = drawn >> np.uint64(1)
        ranks[lengths[usable] > LONGEST] += np.uint64(1 << 63)
        documents = np.sort(usable[np.argpartition(ranks, wanted - 1)[:wanted]])
        sizes = np.minimum(lengths[documents], LONGEST)
        own = np.concatenate([[0], np.cumsum(sizes)])
        positions = np.repeat(offsets[documents + 1] - own[1:], sizes) + np.arange(own[-1])
        taken = to_host(words[namespace(words).asarray(positions)]).astype(np.int32)
        return cls(documents, own, taken, positions)

    def trained_lengths(self, offsets: HostArray) -> HostArray:
        """Each document's length without what was set aside."""
        lengths = np.diff(offsets).astype(np.int32)
        lengths[self.documents] -= np.diff(self.offsets)
        return lengths

    def working_bytes(self, topics: int) -> int:
        return 16 * len(self.words) + 8 * topics * len(self.documents)

    def fold_in(self, table: Table, vocabulary: int, key: int) -> HostArray:
        """Draw topics for these tokens from the finished table, and count them in it."""
        mixtures = _normalised(table.mixtures(self.offsets, self.words))
        topics = table.explain(self.offsets, self.words, mixtures, key)[1]
        width = mixtures.shape[1]
        cells, counts = np.unique(self.words.astype(np.int64) * width + topics, return_counts=True)
        table.add(SparseCounts.from_cells(*np.divmod(cells, width), counts, (vocabulary, width)))
        return topics


def completion(table: Table, offsets: HostArray, words: Array) -> tuple[float, int]:
    """Fit mixtures to documents' even tokens; give the odd ones' log-probability and number."""
    mixtures = _normalised(table.mixtures(offsets, words, stride=2))
    chances = table.explain(offsets, words, mixtures, 0)[0]
    odd = np.repeat(offsets[:-1] % 2 == 1, np.diff(offsets))
    odd[1::2] ^= True
    return float((np.log(chances) * odd).sum(dtype=np.float64)), int(np.count_nonzero(odd))


def _normalised(mixtures: HostArray) -> HostArray:
    return np.asarray(mixtures / mixtures.sum(axis=1, keepdims=True))
