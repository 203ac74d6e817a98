"""Reads documents' topics from their words, on one device or shared out among a team."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from warploom.cluster.workers import Team, WorkerLostError, interruptible
from warploom.gpu_kernels import lda
from warploom.gpu_kernels.devices import choose_devices
from warploom.gpu_kernels.lda.shapes import Rows, Shard, Weighing, width_for
from warploom.progress import advance
from warploom.topics.shards import MOST_LOSSES, USABLE, share_out
from warploom.values.arrays import HostArray, on_gpu
from warploom.values.counts import SparseCounts
from warploom.values.execution import Device
from warploom.values.mixtures import WHOLE, Mixtures

Found = TypeVar("Found")

_PRIOR = 0.1  # on a document's topics and on a topic's words, whatever training used
_DOUBT = 100  # tokens added to each topic's size, or a tiny one would claim all who share a word
_STEPS = 10  # of EM
_LEAST_WEIGHT = 1e-3  # before scaling, so that a document of empty words still has topics
_DOCUMENT_BYTES = 320  # its candidates and its mixture, each padded and then packed
_WORD_BYTES = 160  # likewise its ballot
_LEAST_ROOM = 1 << 19
_MOST_ROOM = {"cuda": 1 << 31, "cpu": 1 << 27}  # a CPU reports progress between batches


def word_weights(table: lda.Table, vocabulary: int) -> HostArray:
    """How much each word tells: (1 - its topics' entropy / the most there can be) squared.

    The mean over the tokens is 1. Topics count alike whatever their sizes.
    """
    totals = table.totals()
    if len(totals) == 1:
        return np.ones(vocabulary, np.float32)
    prior = 1 / len(totals)
    entropies, tokens = table.entropies(1 / (totals + vocabulary * prior + _DOUBT), prior)
    weights = np.maximum((1 - entropies / np.log(len(totals))) ** 2, _LEAST_WEIGHT)
    mean = (weights * tokens).sum() / tokens.sum() if tokens.any() else 1
    return np.asarray(weights / mean, np.float32)


class Reader:
    """A table that is ready to read documents. Its device must be current.

    There is no chance in it: a document gets the same answer alone or in any batch.
    """

    def __init__(self, table: lda.Table, weights: HostArray, device: Device) -> None:
        self._table, self._votes, totals = table, lda.open_votes(device), table.totals()
        inverses = (1 / (totals + len(weights) * _PRIOR + _DOUBT)).astype(np.float32)
        strengths = weights * np.float32((WHOLE - 2) / weights.max())
        self._ballots, self._topics = table.ballots(inverses, strengths), len(totals)
        put = self._votes.put
        self._weighing = Weighing(put(inverses), put(weights), _PRIOR, _PRIOR, _STEPS)

    def read(self, shard: Shard, room: float) -> Iterator[Mixtures]:
        """The mixtures of its documents, a batch at a time, on the device."""
        for _, documents in _batches(shard, room * 3 / 4, self._votes):
            candidates = self._votes.elect(documents, self._ballots, self._topics)
            yield self._table.refine(documents, candidates, self._weighing, room / 4)


@dataclass(frozen=True, eq=False)
class Spread:
    """A corpus, and the team that goes through it within a limit on each worker's memory."""

    whole: Shard
    team: Team
    limit: int | None

    @property
    def home(self) -> Device:
        """A device of this process."""
        first = self.team.workers()[0]
        return choose_devices("cpu")[0] if first.remote else first.device

    def mixtures(self, counts: SparseCounts, weights: HostArray | None = None) -> Mixtures:
        """Under these counts, and these word weights or their own. They may stay on a GPU."""
        parts = self._each(partial(_read, counts, weights), counts.shape)
        return Mixtures.stack(parts)

    def counts(self, topics: HostArray, shape: tuple[int, int]) -> SparseCounts:
        """Of the tokens that are trained on, if all of a document's have its one topic."""
        parts = self._each(partial(_count, topics, shape), shape)
        if len(parts) == 1:
            return parts[0]
        return SparseCounts.from_dense(np.asarray(sum(part.dense() for part in parts)))

    def _each(
        self, work: Callable[[Shard, float, bool, Device], Found], shape: tuple[int, int]
    ) -> list[Found]:
        table = shape[0] * (4 * width_for(shape[1]) + _WORD_BYTES)

        def attempt() -> list[Found]:
            workers = self.team.workers()
            remote = workers[0].remote
            # One device of this process is done before others could be sent the table.
            shares = share_out(self.whole.on_host(), len(workers)) if remote else [self.whole]
            free = min(USABLE * worker.free_bytes() for worker in workers[: len(shares)])
            room = max(min(free, self.limit or free) - table, _LEAST_ROOM)
            first, *others = (
                partial(worker.run, partial(work, share, room, remote))
                for worker, share in zip(workers, shares, strict=False)
            )
            with ThreadPoolExecutor(len(shares)) as pool, interruptible(workers):
                running = [pool.submit(other) for other in others]
                return [first(), *(each.result() for each in running)]

        return outliving(attempt)


def outliving(attempt: Callable[[], Found]) -> Found:
    """Try again while workers are lost: `attempt` asks the team who is left."""
    for _ in range(MOST_LOSSES):
        try:
            return attempt()
        except WorkerLostError:
            continue
    return attempt()


def _read(
    counts: SparseCounts,
    weights: HostArray | None,
    share: Shard,
    room: float,
    remote: bool,
    device: Device,
) -> Mixtures:
    table = lda.open_table(*counts.shape, _PRIOR, device)
    table.add(counts)
    weights = word_weights(table, counts.shape[0]) if weights is None else weights
    stays = not remote and _DOCUMENT_BYTES * share.documents < room / 4
    parts, done = [], 0
    for part in Reader(table, weights, device).read(share, min(room / 2, _MOST_ROOM[device.kind])):
        parts.append(part if stays else part.to_host())
        advance("Inferring topics", done := done + part.documents, share.documents)
    return Mixtures.stack(parts)


def _count(
    topics: HostArray,
    shape: tuple[int, int],
    share: Shard,
    room: float,
    remote: bool,
    device: Device,
) -> SparseCounts:
    table = lda.open_table(*shape, _PRIOR, device)
    for part, documents in _batches(
        share, min(room, _MOST_ROOM[device.kind]), lda.open_votes(device)
    ):
        table.count(documents, part.lengths, topics[part.first_document :][: part.documents])
    return table.sparse(room)


def _batches(shard: Shard, room: float, votes: lda.Votes) -> Iterator[tuple[Shard, Rows]]:
    """At least one. Each takes at most `room` bytes, unless a document alone takes more."""
    costs = _DOCUMENT_BYTES * np.arange(len(shard.offsets))
    if not on_gpu(shard.words):
        costs += 4 * shard.offsets
    start = 0
    while True:
        stop = int(np.searchsorted(costs, costs[start] + int(room), "right")) - 1
        part = shard.part(start, start := min(max(stop, start + 1), shard.documents))
        yield part, Rows(votes.put(part.offsets - part.offsets[0]), votes.put(part.words))
        if start == shard.documents:
            return
