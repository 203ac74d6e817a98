"""Picks the number of topics by training a range of sizes and scoring each."""

from collections.abc import Callable
from math import isclose, sqrt
from typing import Any

import numpy as np

from warploom.gpu_kernels.scratch import TooLittleMemoryError
from warploom.params.lda import LdaParams
from warploom.progress import advance
from warploom.topics import start
from warploom.values.arrays import to_host
from warploom.values.corpus import Corpus
from warploom.values.topics import TopicModel

_TRIAL_ITERATIONS = 100
_LEAST_COHERENCE = 0.01  # in short or few texts it is below 0 at every size, and so tells nothing
_TOLERANCE = 0.05  # of the score: more than a seed moves it by
_ALWAYS_UP_TO = 32  # a handful of topics can look alike whatever the corpus holds
_MOST_TOPICS = 2048
_TOKENS_PER_TOPIC = 50  # the fewest that can make one, as are...
_DOCUMENTS_PER_TOPIC = 3
_STEP = "Trying numbers of topics"

Row = dict[str, Any]


def choose_topics(
    corpus: Corpus,
    params: LdaParams,
    train: Callable[[LdaParams], TopicModel],
    usual: int | None = None,
    labels: int = 0,
) -> tuple[LdaParams, tuple[Row, ...]]:
    """The options with the best number of topics, and a row for each number that was tried.

    Sizes double until two in a row fall behind; then those halfway around the best are tried.
    The `usual` size, that of the version before, stays unless another is clearly better. No size
    is chosen that has fewer places than there are `labels`.
    """
    iterations = min(params.iterations, _TRIAL_ITERATIONS)
    filled = min(corpus.tokens // _TOKENS_PER_TOPIC, corpus.documents // _DOCUMENTS_PER_TOPIC)
    most = max(2, min(filled, _MOST_TOPICS))
    usable = int(np.count_nonzero(np.diff(to_host(corpus.offsets))))
    largest_start = min(most, start.MOST_TOPICS, usable // start.DOCUMENTS_PER_TOPIC)

    def trained(size: int, iterations: int) -> TopicModel:
        try:
            return train(params.model_copy(update={"topics": size, "iterations": iterations}))
        except TooLittleMemoryError:  # or the user would be refused again at each larger size
            if size < largest_start:
                trained(largest_start, 1)
            raise

    # One topic is the words' frequencies, on which every other size must improve.
    single = trained(1, 1)
    rows: dict[int, Row] = {}

    def attempt(size: int) -> None:
        if size not in rows:
            advance(_STEP, len(rows))
            rows[size] = _scored(trained(size, iterations), single)

    def best(least: int = 0) -> int:
        return max((size for size in rows if size >= least), key=lambda size: rows[size]["score"])

    for power in range(1, most.bit_length()):
        attempt(2**power)
        if 2**power >= max(4 * best(), _ALWAYS_UP_TO):
            break
    for size in (3 * best() // 4, 3 * best() // 2):
        if 2 <= size <= most:
            attempt(size)
    if usual:
        attempt(usual)
    if best() < labels:
        attempt(labels)
    advance(_STEP, len(rows), len(rows))
    chosen = best(labels)
    if usual and isclose(rows[usual]["score"], rows[chosen]["score"], rel_tol=_TOLERANCE):
        chosen = usual
    rows[1] = _scored(single, single)
    table = tuple({**rows[size], "chosen": size == chosen} for size in sorted(rows))
    return params.model_copy(update={"topics": chosen}), table


def _scored(model: TopicModel, single: TopicModel) -> Row:
    """Likelihood alone keeps rising long after topics have begun to split and repeat one another.

    So its gain over one topic is tempered by the geometric mean of coherence and diversity. As a
    product, the score needs no weight that would suit only some corpora.
    """
    likelihood, baseline = (each.metrics["held_out_likelihood"] or 0.0 for each in (model, single))
    coherence = max(model.metrics["coherence"] or 0.0, _LEAST_COHERENCE)
    quality = sqrt(coherence * (model.metrics["diversity"] or 0.0))
    gain = likelihood - baseline
    score = gain * quality if gain > 0 else gain
    return {"topics": model.n_topics, **model.metrics, "score": score}
