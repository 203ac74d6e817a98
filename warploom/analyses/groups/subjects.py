"""What each group is about: the main topics and the distinctive words of its documents."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from warploom.analyses.groups.documents import LOW_HALF, Lists, sample_documents
from warploom.gpu_kernels.devices import using
from warploom.gpu_kernels.threads import spread
from warploom.values.arrays import Array, HostArray, on_gpu, to_host
from warploom.values.arrow import from_numpy
from warploom.values.corpus import Corpus
from warploom.values.execution import Device
from warploom.values.graph import Graph
from warploom.values.groups import Groups
from warploom.values.mixtures import WHOLE
from warploom.values.topics import TopicModel

TOPICS, WORDS = 3, 8  # for each group, at most
MOST_DOCUMENTS = 1000  # of a group are read, evenly spread
MOST_TOKENS = 2000  # of a document
_LEAST_WEIGHT = 0.1  # of a topic other than the first
_PIECE = 2**18  # items for a thread at a time


class _Best(NamedTuple):
    groups: HostArray
    items: HostArray
    scores: HostArray


def describe_groups(
    groups: Groups,
    graph: Graph,
    corpus: Corpus,
    model: TopicModel,
    ids: pa.Table,
    limit: int | None,
) -> pa.Table:
    """A row per group: `group`, `documents`, `topics`, `weights` and `words`."""
    documents, sample = sample_documents(groups, graph, ids, MOST_DOCUMENTS, limit)
    topics = _in_pieces(sample, model.mixtures.offsets, partial(_main_topics, model))
    words = _in_pieces(sample, corpus.offsets, partial(_distinctive_words, corpus, model))
    spelt = from_numpy(words.items)
    spelt = spelt.cast(pa.string()) if model.vocabulary is None else model.vocabulary.take(spelt)

    def lists(best: _Best, values: pa.Array) -> pa.Array:
        offsets = best.groups.searchsorted(np.arange(groups.groups + 1)).astype(np.int32)
        return pa.ListArray.from_arrays(from_numpy(offsets), values)

    columns = {
        "group": from_numpy(np.arange(groups.groups, dtype=np.int32)),
        "documents": from_numpy(documents),
        "topics": lists(topics, from_numpy(np.asarray(model.lineage.ids, np.int32)[topics.items])),
        "weights": lists(topics, from_numpy(topics.scores.astype(np.float32))),
        "words": lists(words, spelt),
    }
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _in_pieces(sample: Lists, offsets: Array, work: Callable[[HostArray, Lists], _Best]) -> _Best:
    """Give `work` runs of whole groups: each document's group, and the positions of its items."""
    starts = _taken(offsets, sample.items)
    sizes = np.minimum(_taken(offsets, sample.items + 1) - starts, MOST_TOKENS)
    owners, starts, sizes = (column[sizes > 0] for column in (sample.owners, starts, sizes))
    marks = np.cumsum(sizes).searchsorted(np.arange(0, sizes.sum(), _PIECE))
    cuts = [*np.unique(owners.searchsorted(owners[marks])).tolist(), len(owners)]
    pieces = [slice(*ends) for ends in pairwise(cuts)]
    found = spread(
        lambda each: work(owners[each], Lists.of_runs(starts[each], sizes[each])), pieces
    )
    none = _Best(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))
    return _Best(*map(np.concatenate, zip(none, *found, strict=True)))


def _main_topics(model: TopicModel, groups: HostArray, entries: Lists) -> _Best:
    """The topics with the highest mean weight."""
    mixtures = model.mixtures
    keys = groups[entries.owners] << 32 | _taken(mixtures.topics, entries.items)
    keys, which = np.unique(keys, return_inverse=True)
    sums = np.bincount(which, _taken(mixtures.shares, entries.items))
    weights = sums / (WHOLE * _sizes(groups, keys >> 32))
    best = _highest(keys, weights, TOPICS)
    kept = (best.scores >= _LEAST_WEIGHT) | (np.diff(best.groups, prepend=-1) > 0)
    return _Best(*(column[kept] for column in best))


def _distinctive_words(
    corpus: Corpus, model: TopicModel, groups: HostArray, tokens: Lists
) -> _Best:
    """The words that are in more of a group's documents than chance would put them in.

    The score is the Poisson log-likelihood ratio, raised for a word that a document repeats.
    """
    keys = tokens.owners << 32 | _taken(corpus.words, tokens.items)
    keys, repeats = np.unique(keys, return_counts=True)
    keys, which, found = np.unique(
        groups[keys >> 32] << 32 | keys & LOW_HALF, return_inverse=True, return_counts=True
    )
    share = np.maximum(model.word_documents[keys & LOW_HALF], 1) / model.documents
    expected = _sizes(groups, keys >> 32) * share
    surprise = found * np.log(found / expected) - found + expected
    scores = surprise * np.bincount(which, np.sqrt(repeats)) / found
    return _highest(keys[found > expected], scores[found > expected], WORDS)


def _highest(keys: HostArray, scores: HostArray, most: int) -> _Best:
    """Each group's best items. The keys rise, and each holds a group and an item."""
    groups = keys >> 32
    # Positive floats are ordered as their bits are.
    bits = np.maximum(scores, 0).astype(np.float32).view(np.int32)
    order = ((groups << 32) - bits).argsort(kind="stable")
    order = order[np.arange(len(keys)) - groups.searchsorted(groups) < most]
    return _Best(groups[order], keys[order] & LOW_HALF, scores[order])


def _sizes(groups: HostArray, asked: HostArray) -> HostArray:
    """How often each of `asked` is among the rising `groups`."""
    return np.asarray(np.bincount(groups - groups[0])[asked - groups[0]])


def _taken(array: Array, positions: HostArray) -> HostArray:
    """Some entries of an array that may be on a GPU."""
    with using(Device("cuda", array.device.id) if on_gpu(array) else Device("cpu")) as xp:
        return to_host(array.take(xp.asarray(positions, np.int64)))
