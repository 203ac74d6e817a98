"""Trains the model that follows another, and sees that the labelled topics stay."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from warploom.doubts import doubt
from warploom.errors import InputError
from warploom.params.lda import LdaParams
from warploom.topics.lineage import continue_lineage
from warploom.topics.warm_start import firm_start, warm_start, without_strangers
from warploom.values.arrays import to_host
from warploom.values.corpus import Corpus
from warploom.values.topics import Checkpoints, TopicModel, WarmStart

_TRIAL_PART = 5  # a trial of a warm start gets a fifth of the sweeps
_IDS_NAMED = 10
_UNLABEL = 'take labels off with `warploom label NAME TOPIC ""`'


class Trainer(Protocol):
    def __call__(self, corpus: Corpus, params: LdaParams, **start: Any) -> TopicModel:
        """`training.train`, on a team that is at hand."""


def _check_room(previous: TopicModel, topics: int) -> None:
    """Refuse a number of topics that is below the number of labels."""
    if (labels := len(previous.lineage.labelled)) > topics:
        raise InputError(
            f"{labels:,} topics have labels, but only {topics:,} topics are asked for.",
            hint=f"Ask for {labels:,} or more, or {_UNLABEL}.",
        )


def continue_topics(
    previous: TopicModel,
    corpus: Corpus,
    params: LdaParams,
    train: Trainer,
    *,
    fresh: bool,
    any_size: bool,
    checkpoints: Checkpoints | None,
) -> TopicModel:
    """A model with the ids and labels of `previous`, and with `any_size` perhaps its size too."""

    def usual(params: LdaParams, checkpoints: Checkpoints | None) -> TopicModel:
        def trial(start: WarmStart) -> TopicModel:
            brief = params.model_copy(update={"iterations": -(-params.iterations // _TRIAL_PART)})
            return train(corpus, brief, warm_start=start, scored=False)

        start = None if fresh else warm_start(previous, corpus, params.n_topics, trial)
        model = train(corpus, params, checkpoints=checkpoints, warm_start=start)
        return continue_lineage(model, previous)

    def lost(model: TopicModel) -> list[int]:
        return sorted(previous.lineage.labelled - set(model.lineage.ids))

    _check_room(previous, params.n_topics)
    model = usual(params, checkpoints)
    if lost(model) and any_size and params.n_topics < previous.n_topics:
        params = params.model_copy(update={"topics": previous.n_topics})
        model = usual(params, None)
    for text in _texts_to_try(previous, corpus, params.n_topics) if lost(model) else ():
        start = firm_start(previous, text, params.n_topics, fresh=fresh)
        firm = continue_lineage(train(text, params, warm_start=start, scored=False), previous)
        if len(lost(firm)) < len(lost(model)):
            model = firm.scored_by(model)
        if not lost(model):
            break
    _tell_losses(model, previous, corpus, lost(model))
    return model


def _texts_to_try(previous: TopicModel, corpus: Corpus, topics: int) -> Iterator[Corpus]:
    """Where every place is a labelled topic's, another subject could only get in under a label."""
    yield corpus
    if len(previous.lineage.labelled) == topics:
        own = without_strangers(previous, corpus)
        if 0 < own.tokens < corpus.tokens:
            yield own


def _tell_losses(model: TopicModel, previous: TopicModel, corpus: Corpus, lost: list[int]) -> None:
    ids = ", ".join(map(str, lost[:_IDS_NAMED])) + (", ..." if len(lost) > _IDS_NAMED else "")
    which = f"labelled topic{'s' if len(lost) > 1 else ''} {ids}"
    if lost and model.n_topics < previous.n_topics:
        raise InputError(
            f"With {model.n_topics:,} topics, the {which} would be lost.",
            hint=f"Ask for more, such as {previous.n_topics:,}, or {_UNLABEL}.",
        )
    if lost:
        doubt(f"No topic of this text continues the {which}; a label retires with its topic.")
    if model.tokens < corpus.tokens:
        left_out = np.count_nonzero(np.diff(model.offsets) < np.diff(to_host(corpus.offsets)))
        doubt(
            f"{left_out:,} of {corpus.documents:,} documents have no topic: all {model.n_topics:,} "
            "topics are labelled, and these are about something else. Ask for more topics."
        )
