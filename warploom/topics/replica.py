"""One worker's part in training: its share of the documents, and its copy of the counts."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from warploom.gpu_kernels import lda
from warploom.gpu_kernels.lda.shapes import Membership, SamplerFootprint, Shape, Shard
from warploom.gpu_kernels.memory import PeakMeter
from warploom.topics import quality, shards
from warploom.topics.held_out import HeldOut, completion
from warploom.topics.reading import word_weights
from warploom.values.arrays import HostArray
from warploom.values.counts import SparseCounts
from warploom.values.execution import Device, KernelConfig
from warploom.values.topics import TOP_WORDS


@dataclass(frozen=True, eq=False)
class ReplicaSpec:
    """All that a worker needs to set up its replica."""

    share: Shard
    shape: Shape
    config: KernelConfig
    key: int  # draws the first topics
    footprint: SamplerFootprint
    budget: float
    member: Membership
    prior: SparseCounts | None  # counted in the table while it is sampled against
    held_out: HeldOut


class Finished(NamedTuple):
    folded: HostArray  # the held-out tokens' topics
    word_topic: SparseCounts
    totals: HostArray
    word_weights: HostArray
    top_words: HostArray


class Replica:
    """Lives on a worker. The one of rank 0 also scores the table, and returns it at the end."""

    def __init__(self, spec: ReplicaSpec, device: Device) -> None:
        self._spec, self._device = spec, device
        self._held = self._peak = 0
        self._parts: Sequence[lda.Changes] = ()
        self._sum: lda.Changes | None = None
        parts, streamed = shards.plan(spec.share, spec.footprint, spec.budget)
        with self._metered():
            self._shards = parts if streamed else [lda.bring(part, device) for part in parts]
            self.sampler = lda.open_sampler(
                self._shards,
                spec.shape,
                device,
                spec.config,
                key=spec.key,
                streamed=streamed,
                member=spec.member,
            )
        pairs = zip(parts, self._shards, strict=True)
        self._copied = sum(
            kept.words.nbytes for part, kept in pairs if kept.words is not part.words
        )
        self._held = self.sampler.nbytes + self._copied

    def only_queues(self) -> bool:
        return self.sampler.only_queues

    def advance(self, phase: int, key: int | None) -> None:
        """Sample a phase or, without a key, count the topics that it starts on.

        A lone worker applies its changes at once. In a team, each worker then sums its `part` of
        everyone's changes in `reduce`, and all of them `apply` every `sum`.
        """
        self._sum = None
        if key is None:
            self.sampler.tally(phase)
        else:
            self.sampler.sample(phase, key)
        if exchange := self.sampler.exchange:
            self._parts = self._sendable(exchange.split())
        else:
            self.sampler.apply(phase)

    def part(self, rank: int) -> lda.Changes:
        return self._parts[rank]

    def reduce(self, parts: Sequence[lda.Changes]) -> None:
        """Add up this worker's part of everyone's changes."""
        assert self.sampler.exchange
        (self._sum,) = self._sendable([self.sampler.exchange.reduce(parts)])

    def sum(self, rank: int) -> lda.Changes:
        assert self._sum is not None
        return self._sum

    def apply(self, sums: Sequence[lda.Changes], phase: int) -> None:
        assert self.sampler.exchange
        self._note_sent([*self._parts, *sums])
        self._parts = ()
        self.sampler.exchange.apply(phase, sums)

    def set_alpha(self, alpha: HostArray) -> None:
        self.sampler.table.set_alpha(alpha)

    def add_prior(self, times: int) -> None:
        if self._spec.prior is not None:
            with self._metered():
                self.sampler.table.add(self._spec.prior, times)

    def histogram(self) -> HostArray:
        with self._metered():
            return self.sampler.histogram()

    def assignments(self) -> HostArray:
        return self.sampler.assignments()

    def wait(self) -> None:
        self.sampler.wait()

    def score(self) -> float | None:
        """The held-out likelihood per token, from the first worker, if anything is held out."""
        held_out = self._spec.held_out
        if self._spec.member.rank or not len(held_out.words):
            return None
        with self._metered():
            total, tokens = completion(self.sampler.table, held_out.offsets, held_out.words)
        return total / tokens

    def finish(self, key: int, mean_length: float) -> Finished | None:
        """From the first worker alone."""
        table, self._sum = self.sampler.table, None
        del self.sampler
        shape = self._spec.shape
        self._held = 4 * shape.vocabulary * shape.width + self._copied
        if self._spec.member.rank:
            return None
        with self._metered():
            topics = self._spec.held_out.fold_in(table, shape.vocabulary, key)
            counts, totals = table.sparse(self._room()), table.totals()
            weights = word_weights(table, shape.vocabulary)
            scales = quality.word_scales(weights, mean_length)
            best = table.best_cells(scales, TOP_WORDS, self._room()) or counts
        return Finished(topics, counts, totals, weights, quality.top_words(best, scales))

    def count_documents(self, pairs: HostArray) -> HostArray:
        """How many of its documents hold each word, and then each of these pairs of words."""
        vocabulary, room = self._spec.shape.vocabulary, self._room()
        counts = np.zeros(vocabulary + len(pairs), np.int64)
        for shard in self._shards:
            with self._metered():
                counts += np.concatenate(
                    lda.count_documents(shard, vocabulary, pairs, self._device, room)
                )
        return counts

    def usage(self) -> tuple[int, int]:
        """How many shards it had, and the most bytes that it held."""
        return len(self._shards), self._peak

    def _sendable(self, parts: Sequence[lda.Changes]) -> Sequence[lda.Changes]:
        return [changes.to_host() for changes in parts] if self._spec.member.remote else parts

    def _note_sent(self, changes: Sequence[lda.Changes]) -> None:
        """Count a CPU's messages towards the peak. A GPU's buffers are counted from the start."""
        if self._device.kind == "cpu":
            self._peak = max(self._peak, self._held + sum(each.nbytes for each in changes))

    def _room(self) -> float:
        return (self._spec.budget - self._spec.footprint.fixed) / 2 + (1 << 19)

    @contextmanager
    def _metered(self) -> Iterator[None]:
        with PeakMeter(self._device) as meter:
            yield
        self._peak = max(self._peak, self._held + meter.peak_bytes)
