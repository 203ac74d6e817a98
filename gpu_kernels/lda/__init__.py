"""The inner steps of LDA: what both twins offer, and the one place that chooses between them.

A token of word w takes topic k in proportion to (n_dk + alpha_k) * weight_k, where
weight_k = (n_wk + beta) / (n_k + V * beta) and no count includes the token itself. `full` weighs
every topic in the document, and the prior. `pooled` weighs 16 of its tokens, or 32 on a CPU.

On a GPU the layout is that of CuLDA (Xie, Liang, Li and Tan, "CuLDA_CGS: Solving Large-scale LDA
Problems on GPUs", arXiv:1803.04631). Tokens stand in word order, with 16-bit topics. A block takes
a run of one word's tokens, and puts that word's weights, and their prefix sums under alpha, in
shared memory. A draw falls to the document's part or to the prior, which is a binary search.
We depart from CuLDA in these ways:

- A thread takes a token, where CuLDA gives it a warp. The token's own count is always taken out.
- `pooled` reads one 32-byte sector per token, whatever the document's length.
- A sweep has two phases, even and then odd word ids, and all counts are refreshed after each.
- Runs are ordered so that the documents being read stay in L2. Those of rare words, which mostly
  wait for memory, are spread among the others.

A cold start hashes each word to a topic, and puts a document on four of the topics that its words
hit most, so that documents with the same words start together. Tokens start at random with fewer
than 16 topics, with a warm prior, and in a small corpus.

Results do not depend on configs, threads, shards or checkpoints: random numbers are a function of
the seed, the sweep and the token's place; counts change only in integers, between phases; and
floats are summed in one order.

In a team, as in CuLDA, each worker keeps a run of documents with an equal number of tokens, and a
copy of the table. After a phase only the changes move, sparse where that is smaller: each worker
sums its part of the words, and all apply the sums. GPUs in one host read these messages in place,
beside the next phase's first kernel. Without peer access they copy them, and wait twice a phase.
A share that does not fit is streamed in shards: from pinned memory at about 8 bytes a token for a
GPU, and from disk for a CPU.

Inference never passes over all the topics. Each word keeps a ballot of its 16 leading topics, a
document's words elect its 16 candidates, and EM runs over those alone. The same election finds a
document's nearest neighbours, and averages mixtures over links.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

from warploom.gpu_kernels.lda.shapes import Membership, Rows, Shape, Shard, Weighing
from warploom.values.arrays import Array, HostArray
from warploom.values.counts import SparseCounts
from warploom.values.execution import Device, KernelConfig
from warploom.values.mixtures import Mixtures


class Table(Protocol):
    """The word-topic counts on one device, and what can be read from them. They start at 0."""

    def set_alpha(self, alpha: HostArray) -> None: ...

    def add(self, counts: SparseCounts, times: int = 1) -> None: ...

    def totals(self) -> HostArray:
        """Each topic's count."""

    def sparse(self, room: float) -> SparseCounts:
        """The counts on the host, moved through at most `room` bytes."""

    def mixtures(self, offsets: HostArray, words: Array, stride: int = 1) -> HostArray:
        """Each document's topic weights, not yet summing to 1, from every `stride`-th token."""

    def explain(
        self, offsets: HostArray, words: Array, mixtures: HostArray, key: int
    ) -> tuple[HostArray, HostArray]:
        """Each token's probability under its document's mixture, and a topic drawn for it."""

    def count(self, documents: Rows, lengths: HostArray, topics: HostArray) -> None:
        """Add each document's first `lengths` tokens, all under its one topic."""

    def entropies(self, inverses: HostArray, prior: float) -> tuple[HostArray, HostArray]:
        """Per word, that of its topics, whose masses are (count + prior) * inverse; its tokens."""

    def ballots(self, inverses: HostArray, strengths: HostArray) -> Mixtures:
        """Per word, its leading topics by count * inverse, with their parts of its strength."""

    def refine(
        self, documents: Rows, candidates: Mixtures, weighing: Weighing, room: float
    ) -> Mixtures:
        """Fit each document's mixture over its candidates, with `room` bytes of scratch.

        It lists the topics that would hold at least one of its tokens, when rounded.
        """

    def best_cells(self, scales: HostArray, keep: int, room: float) -> SparseCounts | None:
        """Few cells but each topic's `keep` best by count * the word's scale. It spoils the table.

        None where the host would read all the cells as quickly.
        """


class Votes(Protocol):
    """Products of sparse matrices, in integers, so that the twins agree exactly."""

    def put(self, array: Array) -> Array:
        """A flat array on this device."""

    def elect(self, rows: Rows, ballots: Mixtures, width: int, least: int = 0) -> Mixtures:
        """Per row, the leading columns of the sum of its items' ballots, as shares of WHOLE.

        An item's value, as uint16, is its strength out of WHOLE. An item of -1 casts no ballot.
        Shares under `least` are left out.
        """

    def turn(self, rows: Rows, size: int, both: bool = False) -> Rows:
        """The transpose, or with `both` the matrix plus that, with a row's items in any order."""


class Points(Protocol):
    """Linear algebra on the rows of float32 matrices. No result depends on the threads."""

    def put(self, array: HostArray) -> Array: ...

    def combine(self, rows: Rows, points: Array) -> Array:
        """`rows @ points`."""

    def project(self, points: Array, onto: HostArray) -> Array:
        """`points @ onto.T`."""

    def cross(self, left: Array, right: Array) -> HostArray:
        """`left.T @ right`, for two of one shape."""

    def normalise(self, points: Array, centre: HostArray) -> None:
        """Take `centre` from each point, and scale it to length 1 unless it is then 0."""

    def largest(self, scores: Array) -> HostArray:
        """Per row, the column of its largest."""

    def leading_rows(self, scores: Array) -> tuple[HostArray, HostArray]:
        """Per column, the rows of its LEADING largest, in order and then -1; and those scores."""


class Changes(Protocol):
    """Some rows of changes to the counts, in the form in which a twin sends them."""

    @property
    def nbytes(self) -> int: ...

    def to_host(self) -> "Changes": ...


class Exchange(Protocol):
    """Brings a team's tables up to date. Every worker takes a step before any takes the next."""

    def split(self) -> Sequence[Changes]:
        """Take the sampler's changes, cut into one part for each worker to sum."""

    def reduce(self, parts: Sequence[Any]) -> Changes:
        """The sum of the parts that are this worker's."""

    def apply(self, phase: int, sums: Sequence[Any]) -> None:
        """Move every worker's sum into the table."""


class Sampler(Protocol):
    """Holds some shards' tokens and topics. Calls may return before the device has finished."""

    @property
    def table(self) -> Table: ...

    @property
    def exchange(self) -> Exchange | None:
        """None for a worker that is alone."""

    @property
    def nbytes(self) -> int:
        """The working memory that it holds."""

    @property
    def only_queues(self) -> bool:
        """Whether the steps of a phase return at once, leaving their work to a GPU."""

    def configure(self, config: KernelConfig) -> None:
        """Use this config's launch shape from now on."""

    def tally(self, phase: int) -> None:
        """Count the starting topics of this phase's tokens, as changes. Call before `sample`."""

    def sample(self, phase: int, key: int) -> None:
        """Draw a new topic for each of this phase's tokens, and note the changes."""

    def apply(self, phase: int) -> None:
        """Move the changes into the table. A worker in a team uses `exchange` instead."""

    def histogram(self) -> HostArray:
        """For each bin of bins.py and each topic, the documents with that many tokens of it."""

    def assignments(self) -> HostArray:
        """Each token's topic, as int16; anything for a token that is held out."""

    def wait(self) -> None: ...


def open_table(vocabulary: int, topics: int, beta: float, device: Device) -> Table:
    """An empty table on `device`, which must be current."""
    if device.kind == "cuda":
        from warploom.gpu_kernels.lda.cuda_table import CudaTable  # CuPy is optional

        return CudaTable(vocabulary, topics, beta)
    from warploom.gpu_kernels.lda.cpu_table import CpuTable

    return CpuTable(vocabulary, topics, beta)


def open_votes(device: Device) -> Votes:
    if device.kind == "cuda":
        from warploom.gpu_kernels.lda import cuda_votes

        return cuda_votes
    from warploom.gpu_kernels.lda import cpu_votes

    return cpu_votes


def open_points(device: Device) -> Points:
    if device.kind == "cuda":
        from warploom.gpu_kernels.lda import cuda_points

        return cuda_points
    from warploom.gpu_kernels.lda import cpu_points

    return cpu_points


def open_sampler(
    shards: Sequence[Shard],
    shape: Shape,
    device: Device,
    config: KernelConfig,
    *,
    key: int,
    streamed: bool = False,
    member: Membership | None = None,
) -> Sampler:
    """A sampler of consecutive shards on `device`, which must be current.

    `key` draws the first topics of shards that have none. Streamed shards wait outside the
    device's memory: on the host for a GPU, on disk for a CPU.
    """
    member = member or Membership(0, (device,))
    if device.kind == "cuda":
        from warploom.gpu_kernels.lda.cuda import CudaSampler

        return CudaSampler(shards, shape, config, key, streamed, member)
    from warploom.gpu_kernels.lda.cpu import CpuSampler

    return CpuSampler(shards, shape, key, streamed, member)


def bring(shard: Shard, device: Device) -> Shard:
    """The shard with its words on `device`, for a worker with room to keep them there."""
    if device.kind == "cpu":
        return shard
    from warploom.gpu_kernels.transfer import upload

    return replace(shard, words=upload(shard.words))


def count_documents(
    shard: Shard, vocabulary: int, pairs: HostArray, device: Device, room: float
) -> tuple[HostArray, HostArray]:
    """How many documents hold each word, and both words of each pair, using `room` bytes."""
    if device.kind == "cuda":
        from warploom.gpu_kernels.lda import cuda_presence

        return cuda_presence.count_documents(shard, vocabulary, pairs, room)
    from warploom.gpu_kernels.lda import cpu_presence

    return cpu_presence.count_documents(shard, vocabulary, pairs)
