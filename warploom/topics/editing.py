"""Merges and drops topics of the model that a run starts from, as the user asks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from warploom.errors import InputError
from warploom.params.lda import LdaParams
from warploom.topics.lineage import anchor_of, as_matrix, narrowed
from warploom.values.arrays import HostArray
from warploom.values.changes import topic_change
from warploom.values.counts import SparseCounts
from warploom.values.mixtures import Mixtures
from warploom.values.topics import Lineage, TopicModel


class Edits:
    """What `merge` and `drop` make of a model. Ids that are gone already are passed over."""

    def __init__(self, model: TopicModel, params: LdaParams) -> None:
        self._model, ids = model, model.lineage.ids
        for key, named in (("merge", sum(params.merge, ())), ("drop", params.drop)):
            if unknown := [each for each in named if each >= model.lineage.next_id]:
                hint = "`warploom show NAME` lists the ids."
                raise InputError(f"{key}: there has never been a topic {unknown[0]}.", hint)
        heirs = _heirs(ids, params.merge)
        dropped = {heirs[each] for each in params.drop if each in heirs}
        for each, label in zip(ids, model.lineage.labels, strict=True):
            if label in params.seed_words and heirs[each] in dropped:  # it would go to another
                raise InputError(
                    f"drop: topic {each} has the seed words of {label!r}.",
                    "Take that entry out of seed_words too.",
                )
        self._ids = [each for each in ids if heirs[each] == each and each not in dropped]
        if not self._ids:
            raise InputError("drop: no topic would be left.", "To start again, give --fresh.")
        places = {each: at for at, each in enumerate(self._ids)}
        self._places = np.array([places.get(heirs[each], -1) for each in ids], np.int16)
        self.merged = {heir for each, heir in heirs.items() if heir != each} - dropped

    def __bool__(self) -> bool:
        return len(self._ids) < self._model.n_topics

    def applied(self) -> TopicModel:
        """A model with fewer topics, to start from. It takes a dropped one's documents for new."""
        old, places = self._model, self._places
        kept = [old.lineage.ids.index(each) for each in self._ids]
        sources = np.flatnonzero(places >= 0)
        shape, ones = (old.n_topics, len(kept)), np.ones(len(sources), np.int32)
        joining = sparse.csr_array((ones, (sources, places[sources])), shape)
        cells = (as_matrix(old.word_topic) @ joining).tocoo()
        counts = SparseCounts.from_cells(cells.row, cells.col, cells.data, cells.shape)
        main = np.where(old.main_topics >= 0, places[old.main_topics], -1)
        topics = places[old.assignments]
        topics = np.where(topics >= 0, topics, np.repeat(main.clip(0), np.diff(old.offsets)))
        model = replace(
            old,
            alpha=old.alpha @ joining,
            word_topic=counts,
            topic_tokens=counts.column_sums(),
            top_words=old.top_words[kept],
            coherences=old.coherences[kept],
            assignments=topics.astype(np.int16),
            lots=None if old.lots is None else np.where(main >= 0, old.lots, ~old.lots),
            inferred=_one_each(main, len(kept)),
            scoring=None,
            lineage=self._lineage(),
        )
        # From now on, a merged topic is judged by what it is after the merge.
        anchors = [
            narrowed(source, ids)
            for anchor in old.lineage.anchors
            for source, ids in (
                (anchor, set(anchor.ids) & set(self._ids) - self.merged),
                (anchor_of(model, anchor.version), set(anchor.ids) & self.merged),
            )
            if ids
        ]
        return replace(model, lineage=replace(model.lineage, anchors=tuple(anchors)))

    def told(self, model: TopicModel) -> TopicModel:
        """A model that continues the edited one, with the edits among its changes."""
        old, lineage = {topic["id"]: topic for topic in self._model.topics}, model.lineage
        gone = [each for each in old if each not in self._ids]
        grown = [t for t in model.topics if t["id"] in self.merged and t["status"] == "same"]
        changes = (
            *(lineage.changes or ()),
            *(topic_change(t, "changed", t["words"], old[t["id"]]["words"]) for t in grown),
            *(topic_change(old[each], "faded", [], old[each]["words"]) for each in gone),
        )
        statuses = tuple("changed" if t in grown else t["status"] for t in model.topics)
        faded = (*lineage.faded, *gone)
        return replace(
            model, lineage=replace(lineage, statuses=statuses, faded=faded, changes=changes)
        )

    def _lineage(self) -> Lineage:
        """A merged topic without a label takes one from those that joined it."""
        old = self._model.lineage
        labels = [old.labels[old.ids.index(each)] for each in self._ids]
        for place, label in zip(self._places.tolist(), old.labels, strict=True):
            if place >= 0:
                labels[place] = labels[place] or label
        return Lineage(tuple(self._ids), tuple(labels), (None,) * len(labels), old.next_id)


def _heirs(ids: Sequence[int], merges: Iterable[Sequence[int]]) -> dict[int, int]:
    """The topic that each becomes. An id that is gone still joins the merges that name it."""
    families: dict[int, list[int]] = {}
    for merge in merges:
        family = list(dict.fromkeys(kin for each in merge for kin in families.get(each, [each])))
        families |= dict.fromkeys(family, family)
    present = set(ids)
    return {each: next(kin for kin in families.get(each, [each]) if kin in present) for each in ids}


def _one_each(main: HostArray, topics: int) -> Mixtures:
    rows = np.flatnonzero(main >= 0)
    ones = np.ones(len(rows), np.int32)
    return Mixtures.of_counts(SparseCounts.from_cells(rows, main[rows], ones, (len(main), topics)))
