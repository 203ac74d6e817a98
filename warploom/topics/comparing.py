"""Two models' held-out likelihoods on the same words, which alone can be compared."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from warploom.gpu_kernels.lda.cpu_table import CpuTable
from warploom.text import token_loops
from warploom.text.vocabulary import positions
from warploom.topics.held_out import completion
from warploom.topics.lineage import as_matrix, spellings
from warploom.values.arrays import HostArray
from warploom.values.corpus import Corpus
from warploom.values.counts import SparseCounts
from warploom.values.topics import TopicModel

_LEAST_SHARED = 0.5  # of a model's held-out tokens; with fewer, the figure would hide the rest


def comparable_likelihoods(model: TopicModel, baseline: TopicModel) -> tuple[float, float] | None:
    """Each one's `held_out_likelihood`, had it only the words that both have.

    None if those are too few, or if a model held nothing out.
    """
    value = _likelihood(model, _shared(model, baseline))
    before = _likelihood(baseline, _shared(baseline, model))
    return None if value is None or before is None else (value, before)


def with_common_lots(corpus: Corpus, other: Corpus) -> Corpus:
    """The corpus with lots that the same documents get in `other`, though one had none stored."""
    return replace(
        corpus, lots=token_loops.draw_lots(token_loops.digests(corpus, _shared(corpus, other)))
    )


def _shared(owner: TopicModel | Corpus, other: TopicModel | Corpus) -> HostArray:
    return positions(spellings(owner), spellings(other)) >= 0


def _likelihood(model: TopicModel, shared: HostArray) -> float | None:
    if (scoring := model.scoring) is None:
        return None
    known = shared[scoring.words]
    if known.sum() <= _LEAST_SHARED * len(known):
        return None
    ones, cells = np.ones(len(known), np.int32), (scoring.words, scoring.topics)
    counts = as_matrix(scoring.word_topic) - sparse.csr_array(
        (ones, cells), scoring.word_topic.shape
    )
    # The table is small enough for any host: one last row stands for all the words not asked for.
    asked, words = np.unique(scoring.words[known], return_inverse=True)
    others, beta = np.setdiff1d(np.flatnonzero(shared), asked), model.params.beta
    rest = np.round(counts[others].sum(axis=0) + beta * (len(others) - 1)).clip(0, 2**31 - 1)
    rows = sparse.vstack([counts[asked], sparse.csr_array(rest[None])]).tocoo()
    table = CpuTable(len(asked) + 1, len(scoring.alpha), beta)
    table.add(SparseCounts.from_cells(rows.row, rows.col, rows.data, rows.shape))
    table.set_alpha(scoring.alpha)
    offsets = np.concatenate([[0], np.cumsum(known)])[scoring.offsets]
    total, tokens = completion(table, offsets, words.astype(np.int32))
    return total / tokens if tokens else None
