"""The CUDA samplers: which kernels make a phase, and in what shapes they are launched."""

import weakref
from collections.abc import Sequence

import cupy
import numpy as np

from warploom.gpu_kernels.launching import blocks_for, finish
from warploom.gpu_kernels.lda.configs import INDEX, ROOMY_TOPICS, sampling
from warploom.gpu_kernels.lda.cuda_exchange import CudaExchange
from warploom.gpu_kernels.lda.cuda_index import build_index, deal_jobs, per_document
from warploom.gpu_kernels.lda.cuda_streaming import ShardBuffers, park, pinned
from warploom.gpu_kernels.lda.cuda_table import BLOCK, WARPS, CudaTable
from warploom.gpu_kernels.lda.shapes import PHASES, Membership, Shape, Shard
from warploom.gpu_kernels.transfer import download, upload
from warploom.values.arrays import HostArray
from warploom.values.execution import KernelConfig

_HISTOGRAM_CELLS = 1 << 17


class CudaSampler:
    """See `Sampler`."""

    def __init__(
        self,
        shards: Sequence[Shard],
        shape: Shape,
        config: KernelConfig,
        key: int,
        streamed: bool,
        member: Membership,
    ) -> None:
        self._shape, self._config, self._streamed = shape, config, streamed
        self._roomy = shape.topics <= ROOMY_TOPICS
        self._program = sampling(shape.sampler, self._roomy, shape.entry_bytes)
        self._table = CudaTable(shape.vocabulary, shape.topics, shape.beta)
        rows = member.workers * max(1, blocks_for(shape.vocabulary, PHASES * member.workers))
        self._changes = cupy.zeros((rows, shape.width), np.int32)
        self.exchange = (
            CudaExchange(self._changes, self._table, member) if member.workers > 1 else None
        )
        # Changes are applied beside the next phase's first kernel, as an exchange applies them.
        self._beside = cupy.cuda.Stream(non_blocking=True, priority=-1)
        weakref.finalize(self, self._beside.synchronize).atexit = False  # before its arrays go
        self._sampled, self._applied = (cupy.cuda.Event(disable_timing=True) for _ in range(2))
        self._indexes = []
        for shard in shards:
            self._indexes.append(build_index(shard, shape, config.chunk, key))
            if streamed:
                park(self._indexes[-1])
        self._buffers = ShardBuffers(self._indexes, shape, streamed)

    @property
    def table(self) -> CudaTable:
        self._await_table()
        return self._table

    @property
    def nbytes(self) -> int:
        held = self._table.counts, self._changes, self._buffers, self.exchange
        return sum(int(each.nbytes) for each in held if each is not None)

    @property
    def only_queues(self) -> bool:
        return not self._streamed and (self.exchange is None or self.exchange.in_place)

    def configure(self, config: KernelConfig) -> None:
        if config.chunk != self._config.chunk:
            self.wait()
            keep = pinned if self._streamed else upload
            for index in self._indexes:
                for phase, arrays in enumerate(index.phases):
                    arrays["jobs"] = keep(deal_jobs(index, phase, self._shape, config.chunk))
            self._buffers = ShardBuffers(self._indexes, self._shape, self._streamed)
        self._config = config

    def tally(self, phase: int) -> None:
        self._await_table()
        for _, arrays in self._buffers.visit(phase, ("jobs", "tokens", "slots"), ("topics",)):
            tokens = (arrays[name] for name in ("jobs", "tokens", "topics", "slots"))
            arguments = (*tokens, self._shape.width, self._changes)
            INDEX.launch("tally", len(arrays["jobs"]) // 4, 128, *arguments)

    def sample(self, phase: int, key: int) -> None:
        table = self._table
        reads, writes = ("documents", "long", "jobs", "tokens"), ("topics", "slots")
        for index, arrays in self._buffers.visit(phase, reads, writes):
            summary = (table.factors, phase, index.key(key), arrays["summaries"])
            per_document(self._program, "summarise", index, arrays, table.width, *summary)
            self._await_table()  # only now, since the summaries need no counts
            self._program.launch(
                "sample",
                len(arrays["jobs"]) // 4,
                self._config.block_size,
                *(arrays[name] for name in ("jobs", "tokens", "topics", "slots", "summaries")),
                *(table.counts, self._changes, table.factors, table.topics, table.width),
                *(table.beta, index.key(key ^ 1 << 63)),  # other numbers than the summaries drew
                shared=4 * (table.width + 4) * (4 if self._roomy else 2),
            )

    def apply(self, phase: int) -> None:
        self._sampled.record()
        self._beside.wait_event(self._sampled)
        with self._beside:
            self._table.apply(self._changes, phase)
            self._applied.record()

    def histogram(self) -> HostArray:
        bins, width = self._shape.bins, self._shape.width
        copies = max(1, _HISTOGRAM_CELLS // (bins * width))
        histograms = cupy.zeros((copies, bins, width), np.int32)
        for index, arrays in self._buffers.visit(0, ("documents", "long", "slots")):
            per_document(INDEX, "bin_counts", index, arrays, width, copies, bins, histograms)
        return np.asarray(histograms.get().sum(axis=0, dtype=np.int32)[:, : self._shape.topics])

    def assignments(self) -> HostArray:
        topics, done = np.empty(sum(index.tokens for index in self._indexes), np.int16), 0
        for index, arrays in self._buffers.visit(0, ("documents", "phases", "slots")):
            found = arrays["summaries"][: index.tokens]  # free between phases
            INDEX.launch(
                "read_topics",
                blocks_for(index.documents, WARPS),
                BLOCK,
                *(arrays["documents"], index.documents, arrays["phases"], arrays["slots"], found),
            )
            download(found, topics[done : done + index.tokens])
            done += index.tokens
        return topics

    def wait(self) -> None:
        self._await_table()
        finish()

    def _await_table(self) -> None:
        """Make the current stream wait until the last changes are in the table."""
        applied = self.exchange.applied if self.exchange else self._applied
        cupy.cuda.get_current_stream().wait_event(applied)
