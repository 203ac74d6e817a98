"""The CPU samplers: deals runs of documents to threads, and gathers their moves."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from warploom.gpu_kernels.lda import cpu_counts, cpu_draws
from warploom.gpu_kernels.lda.cpu_draws import Documents, Model, Workspace
from warploom.gpu_kernels.lda.cpu_exchange import CpuExchange
from warploom.gpu_kernels.lda.cpu_table import CpuTable
from warploom.gpu_kernels.lda.shapes import Membership, Shape, Shard, document_runs
from warploom.gpu_kernels.scratch import Scratch, evict
from warploom.gpu_kernels.threads import spread
from warploom.host import cores
from warploom.jit import read_only
from warploom.values.arrays import HostArray
from warploom.values.execution import KernelConfig

_LEAST_TOKENS = 1 << 13  # fewer are not worth a thread


class CpuSampler:
    """See `Sampler`."""

    only_queues = False

    def __init__(
        self, shards: Sequence[Shard], shape: Shape, key: int, streamed: bool, member: Membership
    ) -> None:
        self._shape, self._origin = shape, int(shards[0].offsets[0])
        self._pooled = shape.sampler == "pooled"
        self.table = CpuTable(shape.vocabulary, shape.topics, shape.beta)
        self._changes = np.zeros_like(self.table.counts)
        self.exchange = (
            CpuExchange(self._changes, self.table, member) if member.workers > 1 else None
        )
        self._moves = np.empty(max(shard.tokens for shard in shards), np.int64)
        scratch = Scratch(0) if streamed else Scratch()
        self._topics = scratch.empty(sum(shard.tokens for shard in shards), np.uint16)
        held = scratch.held or 2 * len(self._moves)
        self.nbytes = self.table.nbytes + self._changes.nbytes + self._moves.nbytes + held
        self._shards = [self._lay_out(shard, key) for shard in shards]

    def configure(self, config: KernelConfig) -> None:
        """There is nothing to launch."""

    def tally(self, phase: int) -> None:
        for runs in self._shards:
            for run in runs:
                cpu_counts.tally(run, phase, self._changes)
            evict(self._topics)

    def sample(self, phase: int, key: int) -> None:
        model = self.table.with_priors() if self._pooled else self.table.model()
        owners = 1 << max(cores() // 4, 1).bit_length() - 1  # each reads all the moves
        for runs in filter(None, self._shards):
            moves = spread(partial(self._draw, model, phase, key, runs[0].offsets[0]), runs)
            spread(partial(self._enter, moves, owners), range(owners))
            evict(self._topics)

    def apply(self, phase: int) -> None:
        self.table.apply(self._changes)

    def histogram(self) -> HostArray:
        histogram = np.zeros((self._shape.bins, self._shape.topics), np.int32)
        for runs in self._shards:
            for run in runs:
                cpu_counts.bin_counts(run, np.zeros(self._shape.topics, np.int64), histogram)
            evict(self._topics)
        return histogram

    def assignments(self) -> HostArray:
        return self._topics.view(np.int16)

    def wait(self) -> None:
        """Every call has finished when it returns."""

    def _lay_out(self, shard: Shard, key: int) -> list[Documents]:
        runs = []
        for run in document_runs(shard.offsets, _LEAST_TOKENS):
            part = shard.part(run.start, run.stop)
            topics = self._topics[part.offsets[0] - self._origin :][: part.tokens]
            inputs = map(read_only, (part.offsets, part.lengths, part.words))
            runs.append(Documents._make((part.first_document, *inputs, topics)))
            topics[:] = 0 if part.topics is None else part.topics
            if part.topics is None:
                zeros = np.zeros(self._shape.topics, np.int64)
                leaders = np.zeros(self._shape.choices, np.int64)
                cpu_draws.start_topics(runs[-1], zeros, leaders, np.uint64(key))
        evict(self._topics)
        return runs

    def _draw(self, model: Model, phase: int, key: int, origin: int, run: Documents) -> HostArray:
        moves = self._moves[run.offsets[0] - origin :]
        sample = cpu_draws.sample_pooled if self._pooled else cpu_draws.sample_full
        return moves[: sample(run, model, Workspace.of(model), phase, np.uint64(key), moves)]

    def _enter(self, moves: list[HostArray], owners: int, owner: int) -> None:
        for some in moves:
            cpu_counts.enter_moves(some, owner, owners, self._changes)
