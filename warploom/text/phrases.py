"""Finds pairs of words that act as one, such as "machine learning", and joins them, on the host."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.gpu_kernels.text import cpu
from warploom.text import token_loops
from warploom.text.vocabulary import positions
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_strings
from warploom.values.corpus import Corpus

_LEAST_COUNT = 5
_LEAST_NPMI = 0.5  # 0 for words that meet by chance, 1 for words that are never apart
_SPACE = from_strings([" "])[0]


def find_phrases(corpus: Corpus, usable: HostArray) -> pa.Array:
    """Pairs of usable words that are neighbours far more often than chance would have it."""
    words, vocabulary = corpus.words, corpus.vocabulary
    counts, _ = token_loops.tally(corpus)
    total = counts[usable].sum()
    spaced = pc.match_substring(vocabulary, " ").to_numpy(zero_copy_only=False)
    candidate = (usable & (counts >= _LEAST_COUNT) & ~spaced)[words]
    opens = np.append(candidate[:-1] & candidate[1:] & (words[:-1] != words[1:]), False)
    opens[corpus.offsets - 1] = False  # a document's last word opens no pair
    pairs = words[opens[: len(words)]].astype(np.int64) << 32
    pairs |= words[1:][opens[:-1]]
    pairs, together = np.unique(pairs, return_counts=True)
    pairs, together = pairs[together >= _LEAST_COUNT], together[together >= _LEAST_COUNT]
    left, right = pairs >> 32, pairs & 0xFFFFFFFF
    lift = together / counts[left] * total / counts[right]
    strong = np.log(lift) >= _LEAST_NPMI * np.log(total / together)
    phrases = pc.binary_join_element_wise(
        pc.take(vocabulary, left[strong]), pc.take(vocabulary, right[strong]), _SPACE
    )
    return phrases.filter(positions(phrases, vocabulary) < 0)


def join_phrases(corpus: Corpus, phrases: pa.Array) -> Corpus:
    """A new corpus with those phrases as words, at the end of its vocabulary."""
    phrases = phrases.cast(pa.large_string()).filter(pc.match_substring(phrases, " "))
    halves = pc.split_pattern(phrases, " ", max_splits=1).flatten()
    left, right = positions(halves, corpus.vocabulary).astype(np.int64).reshape(-1, 2).T
    present = np.flatnonzero((left >= 0) & (right >= 0))
    pairs, order = np.unique(left[present] << 32 | right[present], return_index=True)
    offsets, words = cpu.join_pairs(corpus.offsets, corpus.words, pairs, corpus.vocabulary_size)
    vocabulary = pa.concat_arrays([corpus.vocabulary, phrases.take(present[order])])
    return replace(
        corpus, offsets=offsets, words=words, vocabulary_size=len(vocabulary), vocabulary=vocabulary
    )
