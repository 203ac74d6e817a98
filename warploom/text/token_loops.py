"""What touches every token of a corpus, on its device. Other work is done once per word."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.gpu_kernels.text import cpu, loops_for
from warploom.values.arrays import Array, HostArray, to_host
from warploom.values.arrow import from_numpy
from warploom.values.corpus import Corpus

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_ENDINGS = 1 << 20


def tally(corpus: Corpus) -> tuple[HostArray, HostArray]:
    """Each word's tokens, and the documents that it is in."""
    with loops_for(corpus.words) as loops:
        return loops.tally(corpus.offsets, corpus.words, corpus.vocabulary_size)


def count(corpus: Corpus, marked: HostArray) -> HostArray:
    """Per document, its tokens of the marked words."""
    with loops_for(corpus.words) as loops:
        return loops.add_up(corpus.offsets, corpus.words, marked).astype(np.int64)


def weigh(offsets: Array, words: Array, weights: HostArray) -> tuple[HostArray, HostArray]:
    """Per document, the sum of `weights[w]` over its tokens, and over its different words."""
    return cpu.weigh(to_host(offsets), to_host(words), weights)


def spelt_out(corpus: Corpus, spellings: Corpus) -> Corpus:
    """The corpus with document w of `spellings` in place of each word w."""
    with loops_for(corpus.words) as loops:
        offsets, words = loops.substitute(
            corpus.offsets, corpus.words, spellings.offsets, spellings.words
        )
    return replace(spellings, offsets=offsets, words=words)


def renumbered(corpus: Corpus, numbers: HostArray, vocabulary: pa.Array) -> Corpus:
    """The corpus in another vocabulary, without the words numbered -1. Its arrays are reused."""
    corpus = replace(corpus, vocabulary_size=len(vocabulary), vocabulary=vocabulary)
    if np.array_equal(numbers, np.arange(len(numbers))):
        return corpus
    with loops_for(corpus.words) as loops:
        offsets, words = loops.renumber(corpus.offsets, corpus.words, numbers)
    return replace(corpus, offsets=offsets, words=words)


def selected(corpus: Corpus, chosen: HostArray) -> Corpus:
    """The documents for which `chosen` is true."""
    with loops_for(corpus.words) as loops:
        offsets, words = loops.select(corpus.offsets, corpus.words, chosen)
    lots = None if corpus.lots is None else corpus.lots[chosen]
    return replace(corpus, offsets=offsets, words=words, lots=lots)


def emptied(corpus: Corpus, rows: HostArray) -> Corpus:
    """The corpus, on the host, with no trace of what those documents held."""
    kept = np.ones(corpus.documents, bool)
    kept[rows] = False
    offsets = np.append(0, np.cumsum(np.diff(to_host(corpus.offsets)) * kept))
    words = to_host(selected(corpus, kept).words)
    return without_unused_words(replace(corpus, offsets=offsets, words=words))


def without_unused_words(corpus: Corpus) -> Corpus:
    """The corpus with only the words that occur in it. Its arrays are reused."""
    used = tally(corpus)[0] > 0
    numbers = np.where(used, np.cumsum(used) - 1, -1)
    return renumbered(corpus, numbers, pc.filter(corpus.vocabulary, from_numpy(used)))


def digests(corpus: Corpus, counted: HostArray | None = None) -> HostArray:
    """Per document, 64 bits that stand for its words, or for those that are `counted`."""
    with loops_for(corpus.words) as loops:
        values = loops.hashes(corpus.vocabulary)
        if counted is not None:
            values[~counted] = 0
        return loops.add_up(corpus.offsets, corpus.words, values)


def draw_lots(digests: HostArray) -> HostArray:
    """A lot for each document, which stays its own as others come, go or change places.

    The copies of a text get different lots, or one text could be all that is held out.
    """
    rising, lots = np.sort(digests), digests.copy()
    # Only those that end as a repeated digest does need the far slower stable sort.
    endings = np.zeros(_ENDINGS, bool)
    endings[rising[1:][rising[1:] == rising[:-1]] % _ENDINGS] = True
    rows = np.flatnonzero(endings[digests.view(np.int64) & _ENDINGS - 1])
    rows = rows[np.argsort(digests[rows], kind="stable")]
    rising = digests[rows]
    lots[rows] += (np.arange(len(rows)) - np.searchsorted(rising, rising)).astype(np.uint64)
    return lots * _GOLDEN
