"""Infers topics for documents that the word-topic table does not count. Twin of mixtures.cu."""

import numpy as np
from numpy import float32, uint64

from warploom.gpu_kernels.lda.cpu_draws import Model, random_bits, uniform
from warploom.gpu_kernels.lda.cpu_intrinsics import bare, regrouping
from warploom.gpu_kernels.lda.shapes import EM_STEPS
from warploom.values.arrays import HostArray


@regrouping
def fit_mixtures(
    offsets: HostArray,
    words: HostArray,
    stride: int,
    model: Model,
    claims: HostArray,
    scaled: HostArray,
    mixtures: HostArray,
) -> None:
    """Improve `mixtures` by EM on every `stride`-th token. `claims` and `scaled` are scratch."""
    counts, beta, n_topics = model.counts, model.beta, len(model.alpha)
    for d in range(len(mixtures)):
        for _ in range(EM_STEPS):
            for k in range(n_topics):
                scaled[k], claims[k] = mixtures[d, k] * model.inverses[k], 0
            for i in range(offsets[d], offsets[d + 1], stride):
                word, chance = np.uint32(words[i]), float32(0)
                for k in range(n_topics):
                    chance += (float32(counts[word, k]) + beta) * scaled[k]
                share = float32(1) / chance
                for k in range(n_topics):
                    claims[k] += (float32(counts[word, k]) + beta) * share
            for k in range(n_topics):
                mixtures[d, k] = scaled[k] * claims[k] + model.alpha[k]


@bare
def explain_tokens(
    offsets: HostArray,
    words: HostArray,
    mixtures: HostArray,
    model: Model,
    key: uint64,
    running: HostArray,
    chances: HostArray,
    drawn: HostArray,
) -> None:
    """Fill in each token's probability, and draw a topic for it. `running` is scratch."""
    for d in range(len(mixtures)):
        for i in range(offsets[d], offsets[d + 1]):
            chance = float32(0)
            for k in range(len(running)):
                weight = (float32(model.counts[words[i], k]) + model.beta) * model.inverses[k]
                chance += weight * mixtures[d, k]
                running[k] = chance
            u, topic = uniform(random_bits(key, i), 0) * chance, 0
            while topic + 1 < len(running) and running[topic] <= u:
                topic += 1
            chances[i], drawn[i] = chance, topic
