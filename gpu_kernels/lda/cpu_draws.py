"""The CPU samplers' inner loops.

They go document by document, so a document's counts are up to date at every draw, and only the
word-topic table stands still for a phase. A phase is every other document. One thread takes a
document, and random numbers are keyed on a token's position, so threads change no result.
Indexes are unsigned where it matters: Numba checks signed ones for counting from the end.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint16, uint32, uint64

from warploom.gpu_kernels.lda.cpu_intrinsics import bare, inlined, prefetch, sum_by_lane
from warploom.gpu_kernels.lda.shapes import GOLDEN, PHASES, VECTOR_WIDTH
from warploom.values.arrays import HostArray

SPAN = 16  # topics to an entry of `Model.priors`
POOL = 32  # candidates: 16, as on a GPU, mix too slowly where a document's counts are current
_AHEAD = 3  # tokens whose rows of counts are asked for early


class Model(NamedTuple):
    """What a phase samples against. A topic's weight for a word is (count + beta) * inverse."""

    counts: HostArray
    priors: HostArray  # per word, the running sum of alpha * weight after every SPAN topics
    alpha: HostArray
    inverses: HostArray  # 1 / (n_k + V beta)
    inverses_less_one: HostArray
    beta: float32


class Documents(NamedTuple):
    """A run of documents."""

    first: int  # in the corpus
    offsets: HostArray  # in the corpus
    lengths: HostArray
    words: HostArray
    topics: HostArray  # uint16


class Workspace(NamedTuple):
    """One thread's scratch."""

    in_document: HostArray  # tokens by topic
    pool: HostArray
    running: HostArray  # sums of masses
    scales: HostArray  # what multiplies count + beta; 0 past the last topic

    @classmethod
    def of(cls, model: Model) -> "Workspace":
        size = model.counts.shape[1] + 2 * POOL  # with a gap before the next thread's
        floats = np.zeros((3, size), np.float32)
        return cls(floats[0], np.zeros(size, uint16), floats[1], floats[2])


@inlined
def random_bits(key: uint64, position: int) -> uint64:
    """SplitMix64, as in random.cuh."""
    x = key + uint64(position) * uint64(GOLDEN)
    x = (x ^ (x >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> uint64(27))) * uint64(0x94D049BB133111EB)
    return x ^ (x >> uint64(31))


@inlined
def uniform(bits: uint64, third: int) -> float32:
    """One of three numbers in [0, 1) that 64 bits hold."""
    return float32(np.int32(bits >> uint64(21 * third) & uint64(2**21 - 1))) * float32(2**-21)


@inlined
def _below(bits: uint64, limit: int) -> uint64:
    return (bits >> uint64(32)) * uint64(limit) >> uint64(32)


@bare
def start_topics(documents: Documents, zeros: HostArray, leaders: HostArray, key: uint64) -> None:
    """Start each document on a leader from each class of topics, as `Shape.choices` explains."""
    counts = zeros
    for d in range(len(documents.lengths)):
        position = documents.offsets[d]
        start = position - documents.offsets[0]
        topics = documents.topics[start : start + documents.lengths[d]]
        if not len(leaders):
            for i in range(len(topics)):
                topics[i] = _below(random_bits(key, position + i), len(counts))
            continue
        for i in range(len(topics)):
            topics[i] = _below(random_bits(~key, documents.words[start + i]), len(counts))
            counts[topics[i]] += 1
        for choice in range(len(leaders)):
            leaders[choice] = 0
        for topic in topics:
            tie = np.int64(_below(random_bits(key, position + (np.int64(topic) << 40)), 1 << 16))
            choice, rank = topic % len(leaders), counts[topic] << 32 | tie << 16 | np.int64(topic)
            leaders[choice], counts[topic] = max(leaders[choice], rank), 0
        for i in range(len(topics)):
            leader = leaders[_below(random_bits(key, position + i), len(leaders))]
            topics[i] = leader & 0xFFFF if leader else topics[i]


@inlined
def _open(documents: Documents, d: int, in_document: HostArray) -> tuple[HostArray, HostArray]:
    """A document's words and topics. The topics are counted into `in_document`."""
    start = documents.offsets[d] - documents.offsets[0]
    stop = start + documents.lengths[d]
    for k in range(len(in_document)):
        in_document[k] = 0
    for topic in documents.topics[start:stop]:
        in_document[topic] += 1
    return documents.words[start:stop], documents.topics[start:stop]


@inlined
def _own_inverse(model: Model, word: uint32, topic: uint16) -> float32:
    """The inverse for a token's own topic, scaled so that the weight leaves that token out."""
    count = float32(model.counts[word, topic])
    ratio = (count - float32(1) + model.beta) / (count + model.beta)
    return float32(ratio * model.inverses_less_one[topic])


@inlined
def _prefetch_row(counts: HostArray, word: int) -> None:
    for line in range(5):  # the processor follows a longer row by itself
        prefetch(counts, word, min(16 * line, counts.shape[1] - 1))


@inlined
def _move(word: uint32, old: uint16, new: uint16) -> np.int64:
    return np.int64(word) << 32 | np.int64(old) << 16 | np.int64(new)


@bare
def sample_full(
    documents: Documents,
    model: Model,
    workspace: Workspace,
    phase: int,
    key: uint64,
    moves: HostArray,
) -> int:
    """Redraw a phase's topics from their Gibbs conditionals. Write the moves; return their count.

    Every topic is weighed, VECTOR_WIDTH at a time, which beats keeping a sparse row up to date.
    """
    in_document, _, running, scales = workspace
    alpha, inverses, moved = model.alpha, model.inverses, 0
    for d in range((phase + documents.first) % PHASES, len(documents.lengths), PHASES):
        words, topics = _open(documents, d, in_document)
        for k in range(len(alpha)):
            scales[k] = (in_document[k] + alpha[k]) * inverses[k]
        position = documents.offsets[d]
        for i in range(len(words)):
            _prefetch_row(model.counts, words[uint64(min(i + _AHEAD, len(words) - 1))])
            word, current = uint32(words[i]), topics[i]
            in_document[current] -= float32(1)
            rest = in_document[current] + alpha[current]
            scales[current] = rest * _own_inverse(model, word, current)
            sum_by_lane(model.counts, word, model.beta, scales, running)
            scales[current] = rest * inverses[current]

            topic = topics[i] = _pick(
                running, model.counts.shape[1], random_bits(key, position + i)
            )
            in_document[topic] += float32(1)
            scales[topic] = (in_document[topic] + alpha[topic]) * inverses[topic]
            moves[uint64(moved)] = _move(word, current, topic)
            moved += topic != current
    return moved


@inlined
def _pick(running: HostArray, width: int, bits: uint64) -> uint16:
    """Draw a lane by its sum from `sum_by_lane`, then a topic in that lane."""
    last = uint64(width - VECTOR_WIDTH)
    total = through = float32(0)
    for j in range(VECTOR_WIDTH):
        total += running[last + uint64(j)]
    lane, u = uint64(0), uniform(bits, 0) * total
    for j in range(VECTOR_WIDTH - 1):
        through += running[last + uint64(j)]
        lane += uint64(through <= u)
    passed, u = uint64(0), uniform(bits, 1) * running[last + lane]
    for j in range(width // VECTOR_WIDTH):
        passed += uint64(running[lane + uint64(j * VECTOR_WIDTH)] <= u)
    return uint16(lane + passed * uint64(VECTOR_WIDTH))


@bare
def sample_pooled(
    documents: Documents,
    model: Model,
    workspace: Workspace,
    phase: int,
    key: uint64,
    moves: HostArray,
) -> int:
    """As `sample_full`, by the step that pooled.cu explains.

    Each token has a pool of its own here, drawn from the others, which keeps its conditional.
    """
    in_document, pool, running, scales = workspace
    counts, priors, alpha, inverses, _, beta = model
    last_span, moved = priors.shape[1] - 1, 0
    for k in range(len(alpha)):
        scales[k] = inverses[k]
    for d in range((phase + documents.first) % PHASES, len(documents.lengths), PHASES):
        words, topics = _open(documents, d, in_document)
        others = len(words) - 1
        for i in range(len(words)):
            coming = words[min(i + _AHEAD, others)]
            prefetch(priors, coming, last_span)
            prefetch(counts, coming, topics[min(i + _AHEAD, others)])
            word, current = uint32(words[i]), topics[i]
            bits = random_bits(key, documents.offsets[d] + i)
            in_document[current] -= float32(1)
            scales[current] = _own_inverse(model, word, current)
            lost = (float32(counts[word, current]) + beta) * (inverses[current] - scales[current])
            lost *= alpha[current]
            prior = max(priors[word, last_span] - lost, float32(0))

            topics[i] = topics[others]  # so that the others stand first
            stay = uniform(bits, 0) * (in_document[current] + alpha[current]) < in_document[current]
            total, state = float32(0), bits | uint64(1)
            for j in range(POOL):
                state *= uint64(0xD1342543DE82EF95)
                topic = current if j == 0 and stay else topics[_below(state, others)]
                total += (float32(counts[word, topic]) + beta) * scales[topic]
                pool[j], running[j] = topic, total

            u = uniform(bits, 1) * (total + prior * float32(POOL) / float32(max(others, 1)))
            if u >= total or not others:
                topic = _from_prior(model, scales, word, current, lost, uniform(bits, 2) * prior)
            else:
                passed = uint64(0)
                for j in range(POOL):  # counting beats a search, as it has no branch to miss
                    passed += uint64(running[j] <= u)
                topic = pool[passed]

            topics[i] = topic
            in_document[topic] += float32(1)
            scales[current] = inverses[current]
            moves[uint64(moved)] = _move(word, current, topic)
            moved += topic != current
    return moved


@inlined
def _from_prior(
    model: Model, scales: HostArray, word: uint32, current: uint16, lost: float32, u: float32
) -> uint16:
    """A topic in proportion to alpha * weight, where the current one has `lost` some of that."""
    span, last, before = 0, model.priors.shape[1] - 1, float32(0)
    while span < last:
        through = model.priors[word, span] - (lost if span >= current // SPAN else float32(0))
        if through > u:
            break
        span, before = span + 1, through
    topic = span * SPAN
    for k in range(topic, min(topic + SPAN, len(model.alpha)) - 1):
        before += model.alpha[k] * (float32(model.counts[word, k]) + model.beta) * scales[k]
        topic += before <= u
    return uint16(topic)
