"""Trains the topic model, starting from the pipeline's current one so that topics keep ids."""

from typing import Any

from warploom.pipeline import topics
from warploom.pipeline.lost_words import has_deleted_texts, without_lost_words
from warploom.pipeline.run import Run
from warploom.pipeline.starting import newest_model, start_of
from warploom.pipeline.stored_hints import hint_refs, load_hints
from warploom.storage.store import Made, fingerprint
from warploom.tasks.configure import ASK_GCN, chosen
from warploom.tasks.step import step
from warploom.topics import training
from warploom.values.refs import Ref
from warploom.values.topics import TopicModel


@step
def train_topics(run: Run, corpus: Ref, config: Ref) -> Ref:
    """Train, or go on from the checkpoint of a run that was killed."""
    params = run.params
    inputs = [corpus, params.topics, params.words, training.REVISION, run.device.kind]
    if hints := hint_refs(run):
        inputs.append(hints)
    run.first_new_topic = None
    with run.step("topics"):
        newest = newest_model(run, fingerprint(*inputs))
        made = Made(newest, reused=True) if newest else _train(run, corpus, config, hints, inputs)
    if params.compute.memory_limit or not any("corpus" in each.reads for each in run.analyses):
        run.store.forget(corpus)
    return run.record("topics", inputs, made)


def _train(
    run: Run, corpus: Ref, config: Ref, hints: dict[str, list[Ref]], inputs: list[Any]
) -> Made:
    params, start = run.params, start_of(run)
    checkpoints = run.store.checkpoints(fingerprint(*inputs, *start.key))
    erased = start.previous if has_deleted_texts(run.accounts["text"]) else None

    def train() -> TopicModel:
        model = topics.train_topics(
            run.load(corpus),
            params.topics,
            params.words,
            params.compute,
            # With `auto`, each number of topics that is tried gets a config of its own.
            config=ASK_GCN if params.topics.topics == "auto" else chosen(run, config),
            previous=start.previous,
            fresh=start.fresh,
            first_id=start.next_id,
            checkpoints=checkpoints,
            hints=load_hints(run, hints),
        )
        return without_lost_words(model, erased) if erased else model

    key = [*inputs, *start.key, *(["erased"] if erased else [])]
    made = run.store.reuse_or_make("topics", key, train)
    run.store.after_writes(checkpoints.clear)
    if max(run.load(made.ref).lineage.ids) >= start.next_id:
        run.first_new_topic = start.next_id
    return made
