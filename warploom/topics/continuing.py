"""Trains the model that follows another, and sees that the labelled topics stay."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from warploom.doubts import doubt
from warploom.errors import InputError
from warploom.gpu_kernels.scratch import TooLittleMemoryError
from warploom.params.lda import LdaParams
from warploom.topics.editing import Edits
from warploom.topics.holding import Holding, Trainer
from warploom.topics.lineage import continue_lineage
from warploom.topics.resuming import Change
from warploom.topics.seeding import Seeding
from warploom.topics.starter import Starter
from warploom.values.corpus import Corpus
from warploom.values.topics import Checkpoints, TopicModel

_REAL_PART = 0.5  # of the documents that an average topic has
_LABELS_NAMED = 10


def continue_topics(
    previous: TopicModel,
    corpus: Corpus,
    params: LdaParams,
    train: Trainer,
    seeding: Seeding,
    *,
    fresh: bool,
    any_size: bool,
    checkpoints: Checkpoints | None,
) -> TopicModel:
    """A model with the ids and labels of `previous`. With `any_size`, labels may make it larger."""
    previous = seeding.renamed(previous, params)
    change, edits = Change(previous, corpus), Edits(previous, params)
    unknown_share = change.unknown_share
    if edits:
        change = Change(edits.applied(), corpus)
    starter = Starter(change, train, seeding, edits.merged if edits else None, fresh)
    model = _with_labels_kept(starter, params, any_size=any_size, checkpoints=checkpoints)
    return replace(edits.told(model) if edits else model, unknown_share=unknown_share)


def _with_labels_kept(
    starter: Starter, params: LdaParams, *, any_size: bool, checkpoints: Checkpoints | None
) -> TopicModel:
    previous, corpus = starter.change.previous, starter.change.corpus
    train, fresh = starter.train, starter.fresh
    labelled, topics = previous.lineage.labelled, params.n_topics

    def refuse(ids: Collection[int], reason: str, enough: int) -> InputError:
        return InputError(
            f"With {topics:,} topics, the labelled {_named(previous, ids)} {reason}.",
            hint=f"Raise --topics to {enough:,}, or take labels off with "
            '`warploom label NAME TOPIC ""`.',
        )

    def larger(size: int) -> TopicModel:
        more = params.model_copy(update={"topics": size})
        return _with_labels_kept(starter, more, any_size=True, checkpoints=None)

    enough = max(previous.n_topics, topics + 1)
    if len(labelled) > topics:
        raise refuse(labelled, f"cannot all stay, as there are {len(labelled):,}", enough)
    holding = cache(partial(Holding, previous, corpus, params, train))
    full = len(labelled) == topics and holding().ids == labelled
    if full and (strangers := holding().strangers()) > _REAL_PART * corpus.documents / topics:
        if any_size:
            return larger(enough)
        others = f"{strangers:,} of {corpus.documents:,} documents, which are on other subjects"
        raise refuse(labelled, f"would leave no topic for {others}", enough)

    try:
        start = starter.start(params)
    except TooLittleMemoryError:  # a small trial was refused, but the user needs the run's figure
        train(corpus, params, assignments=np.zeros(corpus.tokens, np.int16))
        raise
    model = train(corpus, params, checkpoints=checkpoints, **start)
    if (clusters := start.get("clusters")) and not clusters.regroup:
        model = replace(model, turnover=starter.turnover)
    model = continue_lineage(model, previous)

    fewer = topics < previous.n_topics

    def sound(topic: dict[str, Any]) -> bool:
        if topic["status"] == "same" and not holding().swollen(model, topic["id"]):
            return True
        # Only from a warm start with a place for every old topic is a change the text's doing.
        return not (fresh or fewer or holding().misled(model, topic["id"]))

    kept = {topic["id"] for topic in model.topics if topic["label"] and sound(topic)}
    if labelled - kept and holding().ids - kept:
        if any_size and fewer:
            return larger(previous.n_topics)
        new, places = starter.seeding.homeless(previous), starter.seeding.places(model)
        seeded = [
            at for label, at in places.items() if label in new and not model.lineage.labels[at]
        ]
        held = holding().model(model, seeded, fresh=fresh).scored_by(model)
        model = replace(held, cluster_prior=model.cluster_prior)
        if lost := holding().ids - model.lineage.labelled:
            if any_size and full:
                return larger(enough)
            raise refuse(lost, "would be outweighed by other words", enough)
    if gone := labelled - model.lineage.labelled:
        doubt(
            f"No topic of this text continues the labelled {_named(previous, gone)}; "
            "a label retires with its topic."
        )
    return model


def _named(model: TopicModel, ids: Collection[int]) -> str:
    labels = dict(zip(model.lineage.ids, model.lineage.labels, strict=True))
    names = [f"{each} ({labels[each]})" for each in sorted(ids)[:_LABELS_NAMED]]
    more = f" and {len(ids) - len(names):,} more" if len(ids) > len(names) else ""
    return f"topic{'s' if len(ids) > 1 else ''} {', '.join(names)}{more}"
