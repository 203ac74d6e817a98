"""Trains the topic model, starting from the pipeline's current one so that topics keep ids."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from warploom.api import topics
from warploom.api.versions import stored_model
from warploom.doubts import doubt
from warploom.errors import InputError
from warploom.progress import timed
from warploom.storage.backend import DamageError
from warploom.storage.manifest import Manifest
from warploom.storage.store import Made, fingerprint
from warploom.tasks.configure import ASK_GCN, chosen
from warploom.tasks.run import Run
from warploom.tasks.step import step
from warploom.topics import training
from warploom.values.refs import Ref
from warploom.values.topics import Anchor, TopicModel

log = logging.getLogger(__name__)


class _Start(NamedTuple):
    """The model that the new topics are matched with and, unless `fresh`, start from."""

    previous: TopicModel | None = None
    fresh: bool = False
    next_id: int = 0
    key: tuple[Any, ...] = ()  # what of this the result depends on


@step
def train_topics(run: Run, corpus: Ref, config: Ref) -> Ref:
    """Train, or go on from the checkpoint of a run that was killed."""
    params = run.params
    inputs = [corpus, params.topics, params.words, training.REVISION, run.device.kind]
    with timed(run.seconds, "topics"):
        made = _newest_model(run, inputs) or _train(run, corpus, config, inputs)
    return run.record("topics", inputs, made)


def _newest_model(run: Run, inputs: list[Any]) -> Made | None:
    """The newest version's model, if it came from the same inputs, wherever it started."""
    newest = run.store.newest(run.name)
    same = newest and newest.steps.get("topics") == fingerprint(*inputs)
    fresh_enough = newest and (newest.parameters["fresh"] or not run.params.fresh)
    if newest and same and fresh_enough and not _rolled_back(run, newest):
        with suppress(DamageError):  # `_start` reports it
            run.load(newest.values["topics"])
            return Made(newest.values["topics"], reused=True)
    return None


def _rolled_back(run: Run, newest: Manifest) -> bool:
    """Whether there will be a new version, and it must go on from one before `newest`'s start."""
    if run.current is None or run.current.version in (newest.version, newest.parent):
        return False
    gates = run.params.model_dump(mode="json")["gates"]
    edges = run.keys.get("ingest_edges")
    return (newest.parameters["gates"], newest.steps.get("ingest_edges")) != (gates, edges)


def _train(run: Run, corpus: Ref, config: Ref, inputs: list[Any]) -> Made:
    params, start = run.params, _start(run)
    checkpoints = run.store.checkpoints(fingerprint(*inputs, *start.key))

    def train() -> TopicModel:
        return topics.train_topics(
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
        )

    made = run.store.reuse_or_make("topics", [*inputs, *start.key], train)
    checkpoints.clear()
    return made


def _start(run: Run) -> _Start:
    """Start from the current model. A failed version is no start, but its ids stay taken."""
    catalog, current = run.store.catalog(run.name), run.current
    next_id = catalog.next_topic_id()  # above those of damaged and dropped versions too
    latest = next(_models(run, _versions(run)), None)
    if latest is None:
        if lost := len(catalog.labelled_in()):
            doubt(
                f"No earlier model of {run.name} can be read, so the topics have new ids, and "
                f"none has a label; {lost:,} had one."
            )
        return _Start(next_id=next_id, key=(next_id,))
    version, model = latest
    next_id = max(next_id, model.lineage.next_id)
    if current and current.version != version.version:
        version, model = next(_models(run, iter([current])), latest)
    accepted = version.passed or (current is not None and version.version == current.version)
    fresh = run.params.fresh or not accepted
    given, old = catalog.labels(catalog.highest()), model.lineage  # in later versions, too
    labels = tuple(
        given.get(topic, label) for topic, label in zip(old.ids, old.labels, strict=True)
    )
    model = replace(model, lineage=replace(old, labels=labels, next_id=next_id))
    anchors, sources = _anchors(run, model)
    previous = replace(model, lineage=replace(model.lineage, anchors=anchors))
    return _Start(
        previous, fresh, next_id, (version.values["topics"], labels, next_id, fresh, sources)
    )


def _anchors(run: Run, model: TopicModel) -> tuple[tuple[Anchor, ...], list[Any]]:
    """The model's labelled topics as they were when labelled, and where each was found.

    A model carries those of the labels that it knew. Others are read from the labelled version or,
    should that be gone, from the first later one that is left.
    """
    labelled, wanted = model.lineage.labelled, defaultdict[int, set[int]](set)
    for topic, version in run.store.catalog(run.name).labelled_in().items():
        if topic in labelled:
            wanted[version].add(topic)
    if not wanted:
        return (), []
    from warploom.topics.lineage import anchor_of, narrowed  # SciPy is slow to import

    anchors: list[Anchor] = []
    sources: list[Any] = []
    for version, ids in sorted(wanted.items()):
        carried = ((None, each) for each in model.lineage.anchors if each.version == version)
        stored = (
            (manifest.values["topics"], anchor_of(then, version))
            for manifest, then in _models(run, _versions_from(run, version))
        )
        for source, anchor in chain(carried, stored):
            if found := ids.intersection(anchor.ids):
                anchors.append(narrowed(anchor, found))
                sources.append([version, sorted(found), source])
                ids -= found
            if not ids:
                break
    return tuple(anchors), sources


def _versions_from(run: Run, first: int) -> Iterator[Manifest]:
    for number in range(first, run.store.catalog(run.name).highest() + 1):
        with suppress(InputError, DamageError):  # removed, or for `verify` to report
            yield run.store.resolve(f"{run.name}@{number}")


def _versions(run: Run) -> Iterator[Manifest]:
    for entry in run.store.catalog(run.name).latest_first():
        if "topics" in entry.tables:
            yield run.store.resolve(f"{run.name}@{entry.version}")


def _models(run: Run, versions: Iterator[Manifest]) -> Iterator[tuple[Manifest, TopicModel]]:
    for version in versions:
        try:
            if "topics" in version.values:
                yield version, stored_model(run.store, version)
        except DamageError as error:
            log.warning("%s Training cannot start from %s.", error.message, version.ref)
