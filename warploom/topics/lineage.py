"""Keeps topics' identities from one model to the next, and says what became of each."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from warploom.gpu_kernels import carrying
from warploom.gpu_kernels.threads import slices, spread
from warploom.jit import read_only
from warploom.text.vocabulary import positions
from warploom.topics.quality import top_words
from warploom.values.arrays import HostArray
from warploom.values.changes import topic_change
from warploom.values.corpus import Corpus
from warploom.values.counts import SparseCounts
from warploom.values.topics import SHOWN_WORDS, Anchor, Lineage, TopicModel

# Cosines between a topic's word counts then and now, on the words that both vocabularies have.
SAME = 0.8
RELATED = 0.5  # below this it is another subject, which gets an id of its own

_NEGLIGIBLE = 0.005  # of a unit vector: such words are left out when pairing all topics with all
_MOSTLY = 0.5  # of a topic's tokens, and of its vector's length
_CELLS_AT_ONCE = 1 << 20
_WORDS_AT_ONCE = 1 << 11


class _Likeness(NamedTuple):
    """How a topic stands to an earlier self."""

    cosine: float
    same: bool
    labelled_as: list[str] | None = None  # its words then, if that is the self that was labelled


class _Side(NamedTuple):
    """One of two sets of topics, on the words that they share."""

    counts: SparseCounts
    rows: HostArray  # those words', in an order that both sides have
    lengths: HostArray  # per topic: what its counts are divided by; 0 if it has none
    whole: HostArray  # per topic: whether it is mostly in those words

    def large_cells(self) -> sparse.csr_array:
        """Of the topics' unit vectors. A last row makes two topics that have no tokens alike."""
        counts, least = self.counts, (_NEGLIGIBLE * self.lengths).astype(np.int32)

        def large(run: slice) -> HostArray:
            cells = np.flatnonzero(counts.values[run] > least.take(counts.columns[run]))
            return np.asarray(cells + run.start)

        found = spread(large, slices(max(len(counts.values), 1), _CELLS_AT_ONCE))
        columns = counts.columns[cells := np.concatenate(found)]
        units = counts.values[cells] / self.lengths[columns]
        table = sparse.csr_array(
            (units, columns, np.searchsorted(cells, counts.offsets)), counts.shape
        )
        return sparse.vstack([table[self.rows], sparse.csr_array((self.lengths == 0)[None])], "csr")


def continue_lineage(
    model: TopicModel, previous: TopicModel, partners: Sequence[int] = ()
) -> TopicModel:
    """The model with the ids and labels of the old topics that it continues.

    Its first topics are paired with the old ones at the positions in `partners`.
    """
    old = previous.lineage
    before, likenesses = _match(model, previous, partners)
    ids = {k: old.ids[before[k]] for k in likenesses}
    for anchor in old.anchors:
        for k, then in _since_labelled(model, ids, anchor).items():
            if then.cosine < RELATED:  # it has crept away to another subject
                del ids[k], likenesses[k]
            elif not then.same:
                likenesses[k] = then
    fresh_ids = iter(range(old.next_id, old.next_id + model.n_topics + 1))
    topics, kept = range(model.n_topics), set(ids.values())
    found = [likenesses.get(k) for k in topics]
    lineage = Lineage(
        ids=tuple(ids[k] if k in ids else next(fresh_ids) for k in topics),
        labels=tuple(old.labels[before[k]] if k in ids else None for k in topics),
        statuses=tuple("new" if not f else "same" if f.same else "changed" for f in found),
        next_id=next(fresh_ids),
        similarities=tuple(each.cosine if each else None for each in found),
        faded=tuple(each for each in old.ids if each not in kept),
        anchors=tuple(narrowed(each, kept) for each in old.anchors if kept & set(each.ids)),
    )
    changes = _changes(replace(model, lineage=lineage), previous, found)
    return replace(model, lineage=replace(lineage, changes=changes))


def anchor_of(model: TopicModel, version: int) -> Anchor:
    """All the model's topics, as if labelled in that version."""
    return Anchor(version, model.lineage.ids, model.word_topic, spellings(model))


def narrowed(anchor: Anchor, ids: Collection[int]) -> Anchor:
    """The anchor without the topics that are not among these."""
    columns = [k for k, each in enumerate(anchor.ids) if each in ids]
    cells = as_matrix(anchor.word_topic)[:, columns].tocoo()
    counts = SparseCounts.from_cells(cells.row, cells.col, cells.data, cells.shape)
    return replace(anchor, ids=tuple(anchor.ids[k] for k in columns), word_topic=counts)


def _match(
    model: TopicModel, previous: TopicModel, partners: Sequence[int]
) -> tuple[dict[int, int], dict[int, _Likeness]]:
    """By a topic's position: that of its old partner, and their likeness if it continues that."""
    new, old = _sides(model, previous)
    rough = (new.large_cells().T @ old.large_cells()).toarray()
    rough[rough < RELATED - 0.1] = 0  # two poor matches must not outweigh a good one
    rough[range(len(partners)), list(partners)] = 2  # more than any two other pairs are worth
    ours, theirs = _best_pairs(rough**2)
    found = zip(ours.tolist(), _likenesses(new, old, ours, theirs), strict=True)
    before = dict(zip(ours.tolist(), theirs.tolist(), strict=True))
    return before, {k: likeness for k, likeness in found if likeness.cosine >= RELATED}


def _best_pairs(worth: HostArray) -> tuple[HostArray, HostArray]:
    """Rows and columns, one to one. On most nights, each topic is most like its own old self."""
    if len(worth) <= worth.shape[1] and (worth.diagonal() >= worth.max(axis=1)).all():
        return np.arange(len(worth)), np.arange(len(worth))
    from scipy.optimize import linear_sum_assignment  # half a second

    ours, theirs = linear_sum_assignment(worth, maximize=True)
    return ours, theirs


def _since_labelled(model: TopicModel, ids: dict[int, int], anchor: Anchor) -> dict[int, _Likeness]:
    """By position, for the topics that the anchor has. `ids` gives the id at each position."""
    ours = [k for k, each in ids.items() if each in anchor.ids]
    theirs = [anchor.ids.index(ids[k]) for k in ours]
    found = _likenesses(*_sides(model, anchor), np.array(ours, int), np.array(theirs, int))
    top = top_words(anchor.word_topic)[theirs, :SHOWN_WORDS]
    return {
        k: likeness._replace(labelled_as=anchor.vocabulary.take(row[row >= 0]).to_pylist())
        for k, likeness, row in zip(ours, found, top, strict=True)
    }


def _likenesses(new: _Side, old: _Side, ours: HostArray, theirs: HostArray) -> list[_Likeness]:
    partners = np.full(len(new.lengths), -1)
    partners[ours] = theirs

    def products(run: slice) -> HostArray:
        sums, zeros = np.zeros(len(partners)), np.zeros(len(old.lengths) + 1)
        sides = as_arrays(new.counts), new.rows[run], as_arrays(old.counts), old.rows[run]
        carrying.add_products(*sides, partners, zeros, sums)
        return sums

    found = np.sum(spread(products, slices(len(new.rows) + 1, _WORDS_AT_ONCE)), axis=0)[ours]
    lengths = new.lengths[ours], old.lengths[theirs]
    cosines = (found / np.maximum(lengths[0] * lengths[1], 1) + (sum(lengths) == 0)).round(4)
    same = (cosines >= SAME) & new.whole[ours] & old.whole[theirs]
    return [_Likeness(*pair) for pair in zip(cosines.tolist(), same.tolist(), strict=True)]


def _sides(model: TopicModel, earlier: TopicModel | Anchor) -> tuple[_Side, _Side]:
    places = positions(spellings(earlier), spellings(model))
    shared = np.flatnonzero(places >= 0)
    return _side(model.word_topic, places[shared].astype(np.int64)), _side(
        earlier.word_topic, shared
    )


def _side(word_topic: SparseCounts, shared: HostArray) -> _Side:
    """A topic that lies mostly outside the shared words keeps its full length.

    Otherwise a few stray words would be enough to pair it with any subject.
    """
    inside = _moments(word_topic, shared)
    everywhere = inside + _moments(word_topic, np.delete(np.arange(word_topic.shape[0]), shared))
    full, part = np.sqrt(everywhere[1]), np.sqrt(inside[1])
    whole = (inside[0] >= _MOSTLY * everywhere[0]) & (part >= _MOSTLY * full)
    return _Side(word_topic, shared, np.where(whole, part, full), whole)


def _moments(counts: SparseCounts, rows: HostArray) -> HostArray:
    """Each topic's sum of counts in these rows, and its sum of their squares."""

    def add(run: slice) -> HostArray:
        carrying.add_moments(as_arrays(counts), rows[run], sums := np.zeros((2, counts.width)))
        return sums

    return np.asarray(np.sum(spread(add, slices(len(rows) + 1, _WORDS_AT_ONCE)), axis=0))


def _changes(
    model: TopicModel, previous: TopicModel, likenesses: list[_Likeness | None]
) -> tuple[dict[str, Any], ...]:
    old = {topic["id"]: topic for topic in previous.topics}
    changes = []
    for topic, like in zip(model.topics, likenesses, strict=True):
        if like is None:
            changes.append(topic_change(topic, "new", topic["words"], []))
        elif not like.same:
            drifted, before = like.labelled_as is not None, old[topic["id"]]["words"]
            words = topic["words"], like.labelled_as or before
            changes.append(topic_change(topic, "changed", *words, like.cosine, drifted))
    faded = (old[gone] for gone in model.lineage.faded)
    return (*changes, *(topic_change(topic, "faded", [], topic["words"]) for topic in faded))


def as_arrays(counts: SparseCounts) -> tuple[HostArray, HostArray, HostArray]:
    return read_only(counts.offsets), read_only(counts.columns), read_only(counts.values)


def as_matrix(counts: SparseCounts) -> sparse.csr_array:
    return sparse.csr_array((counts.values, counts.columns, counts.offsets), counts.shape)


def cosines(ours: sparse.sparray, theirs: sparse.sparray) -> HostArray:
    """Roughly, between each column of `ours` and each of `theirs`."""
    return _products(_unit(ours), _unit(theirs))


def _unit(counts: sparse.sparray) -> sparse.csr_array:
    unit = sparse.csr_array(counts, dtype=np.float32, copy=True)
    unit.eliminate_zeros()
    unit.data /= np.sqrt(np.bincount(unit.indices, unit.data.astype(float) ** 2))[unit.indices]
    return unit


def _products(ours: sparse.csr_array, theirs: sparse.csr_array) -> HostArray:
    ours, theirs = (unit.multiply(unit > _NEGLIGIBLE).tocsr() for unit in (ours, theirs))
    return np.asarray((ours.T @ theirs).toarray())


def in_vocabulary(
    rows: sparse.csr_array, source: TopicModel, target: TopicModel | Corpus
) -> sparse.csr_array:
    """A row per word of `source`, moved to where `target` has that word, or left out."""
    places = positions(spellings(source), spellings(target))
    cells = rows.tocoo()
    known = places[cells.row] >= 0
    moved = cells.data[known], (places[cells.row[known]], cells.col[known])
    return sparse.csr_array(moved, (target.vocabulary_size, rows.shape[1]))


def spellings(owner: TopicModel | Corpus | Anchor) -> pa.Array:
    """The words, or their ids where they have no spelling."""
    if owner.vocabulary is None and not isinstance(owner, Anchor):
        return pa.array(np.arange(owner.vocabulary_size))
    return owner.vocabulary
