"""Weighs words, and fits a document's mixture over its leading topics. Twin of infer.cu."""

import numpy as np
from numpy import float32, uint32

from warploom.gpu_kernels.lda.cpu_intrinsics import bare, claim, regrouping
from warploom.gpu_kernels.lda.cpu_votes import enter
from warploom.values.arrays import HostArray


@bare
def word_entropies(
    counts: HostArray,
    inverses: HostArray,
    prior: float,
    mass: float,
    information: float,
    entropies: HostArray,
    tokens: HostArray,
) -> None:
    """`mass` and `information` are the sums of m and of m ln m for a word with no counts."""
    for word in range(len(counts)):
        masses, informations = mass, information
        for k in range(len(inverses)):
            if counts[word, k]:
                with_, without = (counts[word, k] + prior) * inverses[k], prior * inverses[k]
                tokens[word] += counts[word, k]
                masses += with_ - without
                informations += with_ * np.log(with_) - without * np.log(without)
        entropies[word] = np.log(masses) - informations / masses


@regrouping
def word_ballots(
    counts: HostArray, inverses: HostArray, strengths: HostArray, entries: HostArray
) -> None:
    """Deal each word's strength among its topics, rounding up, and keep the leading ones."""
    for word in range(len(counts)):
        mass = float32(0)
        for k in range(len(inverses)):
            mass += float32(counts[word, k]) * inverses[k]
        scale = strengths[word] / mass
        for k in range(len(inverses)):
            if counts[word, k]:
                enter(entries[word], int(float32(counts[word, k]) * inverses[k] * scale) + 1, k)


@regrouping
def refine(
    offsets: HostArray,
    words: HostArray,
    rows: HostArray,
    candidates: HostArray,
    counts: HostArray,
    inverses: HostArray,
    weights: HostArray,
    alpha: float32,
    beta: float32,
    steps: int,
    cache: HostArray,
    scratch: HostArray,
    entries: HostArray,
) -> None:
    """EM from an even mixture of each document's candidates, with tokens weighted by their words.

    The table is gathered from once: `cache` keeps the first tokens' chances, and its last row
    serves the others in turn.
    """
    last = len(cache) - 1
    scaled, sums, claims = scratch[0], scratch[1], scratch[2]
    for d in range(len(entries)):
        topics = candidates[rows[d] : rows[d + 1]]
        scaled[:] = 0
        for j in range(len(topics)):
            scaled[j] = inverses[topics[j]]
        for step in range(steps if len(topics) else 0):
            sums[:] = 0
            for i in range(offsets[d + 1] - offsets[d]):
                word, row = uint32(words[offsets[d] + i]), min(i, last)
                if step == 0 or row == last:
                    for j in range(len(topics)):
                        cache[row, j] = float32(counts[word, topics[j]]) + beta
                claim(cache[row], scaled, weights[word], sums)
            for j in range(len(topics)):
                claims[j] = scaled[j] * sums[j]
                scaled[j] = (claims[j] + alpha) * inverses[topics[j]]
        total = float32(0)
        for j in range(len(topics)):
            total += claims[j]
        for j in range(len(topics)):
            enter(entries[d], int(claims[j] / total * float32(1 << 24)), int(topics[j]))


@bare
def count_documents(
    offsets: HostArray, lengths: HostArray, words: HostArray, topics: HostArray, counts: HostArray
) -> None:
    """Count each document's first `lengths` tokens under its one topic."""
    for d in range(len(lengths)):
        for word in words[offsets[d] : offsets[d] + lengths[d]]:
            counts[word, topics[d]] += 1
