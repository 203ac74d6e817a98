"""Decides which model a run reuses or starts from, so that topics keep their ids and labels."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from warploom.doubts import doubt
from warploom.errors import InputError
from warploom.pipeline.run import Run
from warploom.pipeline.versions import Stored
from warploom.storage.backend import DamageError
from warploom.storage.manifest import Manifest
from warploom.values.refs import Ref
from warploom.values.topics import Anchor, TopicModel

log = logging.getLogger(__name__)


class Start(NamedTuple):
    """The model that the new topics are matched with and, unless `fresh`, start from."""

    previous: TopicModel | None = None
    fresh: bool = False
    next_id: int = 0
    key: tuple[Any, ...] = ()  # what of this the result depends on


def newest_model(run: Run, key: str) -> Ref | None:
    """The newest version's model, if it came from inputs with this key, wherever it started.

    If the user has rolled back since, it serves only to find that nothing has changed.
    """
    newest = run.store.newest(run.name)
    if not newest or newest.steps.get("topics") != key:
        return None
    if run.params.fresh and not newest.parameters["fresh"]:
        return None
    if run.was_rolled_back(newest) and newest.request != run.request:
        return None
    with suppress(DamageError):  # `start_of` reports it
        run.store.check(newest.values["topics"])
        return newest.values["topics"]
    return None


def start_of(run: Run) -> Start:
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
        return Start(next_id=next_id, key=(next_id,))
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
    return Start(
        previous, fresh, next_id, (version.values["topics"], labels, next_id, fresh, sources)
    )


def _anchors(run: Run, model: TopicModel) -> tuple[tuple[Anchor, ...], list[Any]]:
    """The model's labelled topics as they were when labelled, and where each was found.

    A model carries those of the labels that it knew. A newer label brings its own. Failing both,
    they are read from the labelled version or, should that be gone, from the next that is left.
    """
    labelled, wanted = model.lineage.labelled, defaultdict[int, set[int]](set)
    catalog = run.store.catalog(run.name)
    for topic, version in catalog.labelled_in().items():
        if topic in labelled:
            wanted[version].add(topic)
    if not wanted:
        return (), []
    from warploom.topics.lineage import anchor_of, narrowed  # SciPy is slow to import

    with_labels = catalog.anchors()
    anchors: list[Anchor] = []
    sources: list[Any] = []
    for version, ids in sorted(wanted.items()):
        carried = ((None, each) for each in model.lineage.anchors if each.version == version)
        brought = _loaded(
            run, (with_labels[i] for i in sorted(ids & with_labels.keys()) if i in ids)
        )
        stored = (
            (manifest.values["topics"], anchor_of(then, version))
            for manifest, then in _models(run, _versions_from(run, version))
        )
        for source, anchor in chain(carried, brought, stored):
            if found := ids.intersection(anchor.ids):
                anchors.append(narrowed(anchor, found))
                sources.append([version, sorted(found), source])
                ids -= found
            if not ids:
                break
    return tuple(anchors), sources


def _loaded(run: Run, refs: Iterator[Ref]) -> Iterator[tuple[Ref, Anchor]]:
    for ref in refs:
        with suppress(DamageError):  # for `verify` to report
            yield ref, run.load(ref)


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
                yield version, Stored(run.store, version).model()
        except DamageError as error:
            log.warning("%s Training cannot start from %s.", error.message, version.ref)
