"""Lays a shard out on a GPU (see layout.cuh), and deals its tokens into jobs."""

from dataclasses import dataclass

import cupy
import numpy as np

from warploom.gpu_kernels.compile import Program
from warploom.gpu_kernels.launching import attribute, blocks_for, spare_some_l1
from warploom.gpu_kernels.lda.configs import INDEX
from warploom.gpu_kernels.lda.cuda_table import BLOCK, WARPS
from warploom.gpu_kernels.lda.shapes import GOLDEN, GROUP, PHASES, Shape, Shard
from warploom.gpu_kernels.transfer import upload
from warploom.values.arrays import Array, HostArray

LONG = 4096  # tokens; a longer document gets a large block
SHORT = 64  # tokens in the document of the mean token
LEAST = 512  # tokens in a job; fewer would not be worth filling the word's tables for
RARE = 128  # a word with fewer tokens in the shard
WINDOW = 0.3  # of L2, for the documents that are being read

Arrays = dict[str, Array]


@dataclass(eq=False)
class Index:
    """One shard, on the GPU or waiting on the host."""

    documents: int
    tokens: int
    short: bool  # its documents keep only part of a warp busy
    first_slot: int  # in the corpus
    word_tokens: HostArray
    phases: list[Arrays]  # `tokens`, `topics` and `jobs` of its own; the rest shared

    def key(self, key: int) -> np.uint64:
        """`key` shifted to this shard, so that a slot's draw is the same under any sharding."""
        return np.uint64((key + self.first_slot * GOLDEN) % 2**64)


def build_index(shard: Shard, shape: Shape, chunk: int, key: int) -> Index:
    n, words = shard.documents, upload(shard.words, np.int32)
    first_token, end = int(shard.offsets[0]), int(shard.offsets[-1])
    lengths, groups = upload(shard.lengths), end // GROUP - first_token // GROUP + 2 * n
    shared = {
        "documents": cupy.empty(4 * n, np.uint32),
        "long": cupy.asarray(np.flatnonzero(shard.lengths > LONG).astype(np.int32)),
        "phases": cupy.empty(shard.tokens, np.uint8),
        "slots": cupy.full(GROUP * groups, shape.width, np.int16),
    }
    counted = cupy.zeros(shape.vocabulary, np.uint32)
    INDEX.launch(
        "survey",
        blocks_for(n, WARPS),
        BLOCK,
        *(upload(shard.offsets - first_token, np.uint32), lengths, n, words, first_token % GROUP),
        *(shared["documents"], shared["phases"], counted),
    )
    first_slot = GROUP * (first_token // GROUP + 2 * shard.first_document)
    pooled = shape.sampler == "pooled"  # the full sampler's rows take a whole warp
    short = pooled and int(np.square(shard.lengths, dtype=np.int64).sum()) <= SHORT * shard.tokens
    index = Index(n, shard.tokens, short, first_slot, counted.get(), [])

    cursors = np.empty_like(index.word_tokens)
    for phase in range(PHASES):
        counts = index.word_tokens[phase::PHASES]
        cursors[phase::PHASES] = np.cumsum(counts) - counts
        tokens = int(counts.sum())
        own = {"tokens": cupy.empty(tokens, np.uint64), "topics": cupy.empty(tokens, np.int16)}
        index.phases.append(shared | own)
    INDEX.launch(
        "place",
        blocks_for(n, WARPS),
        BLOCK,
        shared["documents"],
        None if pooled else cupy.argsort(lengths),  # so that a warp's rows are about as long
        *(n, words, shared["phases"], None if shard.topics is None else upload(shard.topics)),
        *(
            shape.topics,
            shape.choices,
            np.uint64(key) if shape.choices else index.key(key),
            int(pooled),
            upload(cursors),
            shared["slots"],
        ),
        *(arrays["tokens"] for arrays in index.phases),
    )
    if shard.topics is None and shape.choices:
        arguments = (shape.width, shape.choices, index.key(key ^ 1 << 63))
        per_document(INDEX, "start_topics", index, shared, *arguments)
    for phase, arrays in enumerate(index.phases):
        arrays["jobs"] = upload(deal_jobs(index, phase, shape, chunk))
    return index


def per_document(
    program: Program, kernel: str, index: Index, arrays: Arrays, width: int, *arguments: object
) -> None:
    """Launch a kernel built on `for_each_document`: once for most, and once for the long ones."""
    # A team's size, and teams in a block. The more shared memory each takes, the fewer run at once.
    usual = (32, 4) if width <= 1024 else (128, 1) if width <= 4096 else (256, 1)
    if index.short and width <= 256:
        usual = (8, 16)
    launches = (None, index.documents, usual), (arrays["long"], len(arrays["long"]), (1024, 1))
    spare_some_l1(program.kernel(kernel))  # a document is read twice
    for chosen, n, (team, teams) in launches:
        program.launch(
            kernel,
            min(blocks_for(n, teams), 512 * attribute("MultiProcessorCount") // teams),
            team * teams,
            *(arrays["documents"], chosen, n, LONG, team, arrays["slots"], width, *arguments),
            shared=4 * (width + 4) * teams,
        )


def deal_jobs(index: Index, phase: int, shape: Shape, chunk: int) -> HostArray:
    """Cut each word's tokens into jobs, in the order in which they should run.

    A word's tokens stand roughly in document order. So if each common word is cut in the same
    number of runs, and all first runs go before all second ones, the documents being read at any
    moment are few enough to stay in L2. Rarer words follow, in fewer and wider windows.
    """
    counts = index.word_tokens[phase::PHASES].astype(np.int64)
    bytes_in_use = index.tokens * (2 if shape.sampler == "pooled" else 0.5)
    windows = int(bytes_in_use / (WINDOW * attribute("L2CacheSize"))) + 1
    least = max(LEAST, shape.topics // 4)
    runs = np.maximum(-(-counts // max(chunk, least)), np.minimum(counts // least, windows))

    rows = np.repeat(np.arange(len(counts)), runs)
    run = np.arange(len(rows)) - (np.cumsum(runs) - runs)[rows]
    of, count = runs[rows], counts[rows]
    start, stop = count * run // of, count * (run + 1) // of
    halvings = windows.bit_length() - np.log2(np.minimum(of, windows)).astype(int)
    position = 256 * halvings + (256 * run + 128) // of
    jobs = np.zeros((len(rows), 4), np.int32)
    jobs[:, 0] = PHASES * rows + phase
    jobs[:, 1] = (np.cumsum(counts) - counts)[rows] + start
    jobs[:, 2] = stop - start
    jobs = jobs[np.argsort(position.astype(np.uint16), kind="stable")]
    return _mixed(jobs, index.word_tokens[jobs[:, 0]] < RARE).ravel()


def _mixed(jobs: HostArray, rare: HostArray) -> HostArray:
    """The jobs with the rare ones, which mostly wait for memory, spread among the others."""
    scattered = np.flatnonzero(rare)
    places = np.zeros(len(jobs), bool)
    places[np.arange(len(scattered)) * len(jobs) // max(len(scattered), 1)] = True
    order = np.empty(len(jobs), np.intp)
    order[places], order[~places] = scattered, np.flatnonzero(~rare)
    return np.take(jobs, order, axis=0)
