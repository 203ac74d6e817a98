"""What the LDA twins are handed, and how much memory each needs for it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from warploom.gpu_kernels.lda.bins import bin_of
from warploom.host import cores
from warploom.values.arrays import Array, HostArray, to_host
from warploom.values.execution import Device

PHASES = 2  # parts of a sweep; the word-topic counts are brought up to date after each
GROUP = 16  # slots that share a pool on a GPU
CHOICES = 4  # topics that a document starts on
VECTOR_WIDTH = 8  # floats in a CPU's vector
EM_STEPS = 30  # for a mixture over all the topics
CACHED = 1024  # tokens of a document whose chances are kept between the steps of `Table.refine`
CROSS_RUN = 1024  # points whose products are summed in single precision
GOLDEN = 0x9E3779B97F4A7C15  # SplitMix64's step: adding it to a key moves all positions on by 1


def width_for(topics: int) -> int:
    """Cells in a row of a table: the topics, padded for vector loads."""
    return -(-topics // VECTOR_WIDTH) * VECTOR_WIDTH


def document_runs(offsets: HostArray, least_tokens: int) -> list[slice]:
    """Runs of documents for threads to take: several a core, unless that would make them tiny."""
    tokens = int(offsets[-1] - offsets[0])
    runs = max(1, min(16 * cores(), tokens // least_tokens))
    cuts = np.searchsorted(offsets, offsets[0] + tokens * np.arange(1, runs) // runs)
    return [slice(*run) for run in pairwise(sorted({0, *cuts.tolist(), len(offsets) - 1}))]


class Rows(NamedTuple):
    """A sparse matrix: row r has `items[offsets[r]:offsets[r + 1]]`, perhaps with values."""

    offsets: Array  # int64
    items: Array  # int32
    values: Array = None

    @property
    def size(self) -> int:
        return len(self.offsets) - 1


class Weighing(NamedTuple):
    """How `Table.refine` fits a mixture."""

    inverses: Array  # float32 per topic: 1 / (n_k + V beta)
    weights: Array  # float32 per word: how many tokens one of it counts as
    alpha: float
    beta: float
    steps: int


@dataclass(frozen=True)
class Shape:
    """Facts of the whole job, on which every shard must agree."""

    vocabulary: int
    topics: int
    beta: float
    sampler: str
    longest: int  # tokens in the longest document
    clustered: bool = True  # how documents start: see `choices`

    @property
    def width(self) -> int:
        return width_for(self.topics)

    @property
    def bins(self) -> int:
        return bin_of(self.longest) + 1

    @property
    def choices(self) -> int:
        """How many topics a document starts on, or 0 if each token starts on a random one.

        From random topics, the first tens of sweeps go on breaking the symmetry between them. So
        each word is hashed to a topic, the topics are dealt into this many classes, and a document
        starts on its commonest one in each. Documents that repeat the same words start together.
        A handful of topics part quickly by themselves, and would only be trapped in merged ones.
        """
        return CHOICES if self.clustered and self.topics >= 16 else 0

    @property
    def entry_bytes(self) -> int:
        """Of a candidate, or of an entry in the full sampler's rows (see full.cu)."""
        short_rows = self.topics <= 1024 and self.longest <= 16384
        return 2 if self.sampler == "pooled" or short_rows else 4


@dataclass(frozen=True, eq=False)
class Shard:
    """A run of documents. Random numbers are keyed on its place in the corpus."""

    first_document: int
    offsets: HostArray  # into the corpus's tokens, so the first need not be 0
    lengths: HostArray  # int32: the leading tokens of each document that are trained on
    words: Array
    topics: HostArray | None = None  # to go on from

    @property
    def documents(self) -> int:
        return len(self.lengths)

    @property
    def tokens(self) -> int:
        return len(self.words)

    def on_host(self) -> Shard:
        return replace(self, words=to_host(self.words))

    def part(self, start: int, stop: int) -> Shard:
        """Its documents start..stop, as views."""
        offsets = self.offsets[start : stop + 1]
        tokens = slice(int(offsets[0] - self.offsets[0]), int(offsets[-1] - self.offsets[0]))
        topics = None if self.topics is None else self.topics[tokens]
        lengths = self.lengths[start:stop]
        return Shard(self.first_document + start, offsets, lengths, self.words[tokens], topics)


@dataclass(frozen=True)
class Membership:
    """A worker's place in a team."""

    rank: int
    team: tuple[Device, ...]  # every worker's device, by rank
    remote: bool = False  # the others are in other processes

    @property
    def workers(self) -> int:
        return len(self.team)


@dataclass(frozen=True)
class SamplerFootprint:
    """An upper bound on a sampler's working memory, in bytes."""

    fixed: int
    per_shard: int
    per_token: int
    per_document: int
    in_flight: int  # streamed shards that are in memory at once
    most_tokens: int  # in one shard

    @classmethod
    def of(cls, shape: Shape, kind: str, workers: int) -> SamplerFootprint:
        table = 4 * shape.vocabulary * shape.width
        # A worker among others also holds the changes that it sends, and two lots that it gets.
        copies = 1 if workers == 1 else 4
        small = 8 * (shape.bins + 16) * shape.width + 64 * shape.vocabulary + (1 << 20)
        if kind == "cpu":
            return cls(table * (1 + copies) + table // 8 + small, 0, 10, 16, 1, 1 << 26)
        slot = 2 + shape.entry_bytes
        fixed = table + (table // 2 + 4 * shape.width * workers) * copies + small
        per_shard = 16 * shape.vocabulary + (1 << 14)
        return cls(fixed, per_shard, 18 + slot, 2 * GROUP * slot + 64, 2, 1 << 30)
