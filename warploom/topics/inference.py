"""Finds documents' topics under a finished model: its own documents', or new ones'."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from warploom.cluster.workers import Team
from warploom.errors import DeviceError
from warploom.gpu_kernels import lda
from warploom.gpu_kernels.devices import free_bytes, using
from warploom.gpu_kernels.lda.shapes import Shard
from warploom.topics.held_out import completion
from warploom.topics.hinting import hinted
from warploom.topics.reading import Reader, Spread
from warploom.values.arrays import Array, HostArray, to_host
from warploom.values.corpus import Corpus
from warploom.values.counts import SparseCounts
from warploom.values.execution import Device
from warploom.values.hints import Hints
from warploom.values.mixtures import Mixtures
from warploom.values.topics import TopicModel

_SURELY_FREE = 1 << 26  # bytes
_BATCH = 1 << 24  # tokens plus topic weights, unless one document alone has more
_ROOM = 1 << 28  # bytes


def with_mixtures(
    model: TopicModel, corpus: Corpus, hints: Hints, team: Team, limit: int | None
) -> TopicModel:
    """The model with its own documents' mixtures, and with what it learns of the hints."""
    whole = Spread(Shard(0, model.offsets, np.diff(model.offsets), corpus.words), team, limit)
    by_words = whole.mixtures(model.word_topic, model.word_weights)
    found = hinted(by_words, hints, model.n_topics, whole.home, limit)
    return replace(
        model,
        inferred=found.mixtures,
        inferred_without_links=found.without_links,
        link_weight=found.link_weight,
        topic_vectors=found.topic_vectors,
    )


class Inferrer:
    """A model on a device. It takes corpora in the model's word ids, with unknown words left out.

    There is no chance in it: a document gets the same answer alone or in any batch.
    """

    def __init__(self, model: TopicModel, device: Device) -> None:
        self._device, self._topics = device, model.n_topics
        size = 4 * model.vocabulary_size * model.n_topics
        if size > _SURELY_FREE and size > (free := free_bytes(device)):
            raise DeviceError(
                f"This model's table takes {size / 2**30:.1f} GiB, "
                f"but the {device.kind} device has {free / 2**30:.1f} GiB free.",
                hint="Free some memory, or choose another device with --device.",
            )
        with using(device):
            self._table = lda.open_table(
                model.vocabulary_size, model.n_topics, model.params.beta, device
            )
            self._table.add(model.word_topic)
            self._table.set_alpha(model.alpha)
            weights = model.word_weights
            self._reader = None if weights is None else Reader(self._table, weights, device)

    def mixtures(self, corpus: Corpus) -> Mixtures:
        """From the words alone, on the host."""
        if self._reader is None:
            return Mixtures.of_counts(self.unweighted(corpus))
        offsets = to_host(corpus.offsets)
        whole = Shard(0, offsets, np.diff(offsets), corpus.words)
        with using(self._device):
            return Mixtures.stack([part.to_host() for part in self._reader.read(whole, _ROOM)])

    def unweighted(self, corpus: Corpus) -> SparseCounts:
        """What a model without word weights gives: EM over all the topics, under its own priors.

        A document's row has the topics that would hold one of its tokens, in parts of 2**30.
        """
        parts = [SparseCounts.from_dense(np.zeros((0, self._topics), np.int32))]
        for _, offsets, words in self._batches(corpus):
            with using(self._device):
                weights, known = self._table.mixtures(offsets, words), np.diff(offsets)
            weights /= weights.sum(axis=1, keepdims=True)
            least = np.minimum(0.5 / np.maximum(known, 1), weights.max(axis=1))
            weights[(weights < least[:, None]) | (known == 0)[:, None]] = 0
            parts.append(SparseCounts.from_dense((weights * 2**30).astype(np.int32)))
        return SparseCounts.stack(parts)

    def completion_likelihood(self, corpus: Corpus) -> float | None:
        """The `held_out_likelihood` of these documents; None if none has two tokens."""
        with using(self._device):
            scores = [completion(self._table, *batch[1:]) for batch in self._batches(corpus)]
        tokens = sum(tokens for _, tokens in scores)
        return sum(total for total, _ in scores) / tokens if tokens else None

    def _batches(self, corpus: Corpus) -> Iterator[tuple[slice, HostArray, Array]]:
        offsets = to_host(corpus.offsets)
        costs = offsets + self._topics * np.arange(len(offsets))
        start = 0
        while start < corpus.documents:
            stop = max(int(np.searchsorted(costs, costs[start] + _BATCH)) - 1, start + 1)
            words = corpus.words[int(offsets[start]) : int(offsets[stop])]
            yield slice(start, stop), offsets[start : stop + 1] - offsets[start], words
            start = stop
