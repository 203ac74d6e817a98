"""Where a cold run starts: clusters are found in a sample, and carried to every document.

From random topics, Gibbs sampling ends in a mode that predicts words well but mixes subjects. From
clusters it would drift towards such a mode, so their word counts also join the prior on words.
Where documents blend subjects, clusters are no subjects, and the sampler is left free to mend them.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from warploom.gpu_kernels.lda.shapes import Shard, width_for
from warploom.topics.clusters import MOST_DOCUMENTS, Sample, axes_for, cluster
from warploom.topics.hinting import hinted, taken
from warploom.topics.reading import Spread, outliving
from warploom.topics.seeding import PASSING
from warploom.values.arrays import HostArray
from warploom.values.counts import SparseCounts
from warploom.values.hints import Hints, Links
from warploom.values.topics import Seeds

MOST_TOPICS = 200
DOCUMENTS_PER_TOPIC = 10  # with fewer, a cluster is a document or two, and no subject
_MOST_TOKENS = 1 << 21  # in the sample
_LONGEST = 512  # tokens taken from one document
_WEIGHT = 0.5  # of the clusters' counts, in the prior: at 1, short texts lose likelihood
_EDGES_AT_ONCE = 1 << 18
_CELLS_AT_ONCE = 1 << 14


class Start(NamedTuple):
    assignments: HostArray  # int16 per token
    prior: SparseCounts | None
    distinct: bool  # if the clusters are not, the prior has only those that the user has steered


def is_worthwhile(lengths: HostArray, topics: int) -> bool:
    return 2 <= topics <= min(MOST_TOPICS, int(np.count_nonzero(lengths)) // DOCUMENTS_PER_TOPIC)


def working_bytes(lengths: HostArray, shape: tuple[int, int], hints: Hints) -> int:
    """The most that a start holds at once, besides each token's topic and each document's mixture.

    A smaller sample would give other topics, so this cannot shrink to fit a limit. The factors
    were measured on the host; a GPU holds only some of those arrays.
    """
    (vocabulary, topics), axes = shape, axes_for(shape[1])
    usable, sizes = int(np.count_nonzero(lengths)), np.minimum(lengths, _LONGEST)
    share = min(MOST_DOCUMENTS / usable, 1)
    documents, tokens = share * usable, min(share * int(sizes.sum()), _MOST_TOKENS)
    sample = 88 * tokens + (1200 + 10 * axes) * documents + 4 * axes * min(vocabulary, tokens)
    if hints.vectors is not None:
        cosines = 4 * min(documents**2, 1 << 23)
        sample += (600 + 12 * axes + 20 * hints.vectors.shape[1]) * documents + cosines
    if hints.links:
        graph = hints.links.graph
        sample += 120 * graph.edges * min(documents / max(min(usable, graph.size), 1), 1)
    cells = min(int(lengths.sum()), vocabulary * topics)
    carrying = vocabulary * (4 * width_for(topics) + 200) + 18 * cells + 4 * tokens
    return int(max(sample, carrying)) + (1 << 20)


def find_start(
    corpus: Spread,
    shape: tuple[int, int],
    key: int,
    hints: Hints,
    seeds: Seeds,
    earlier: SparseCounts | None = None,
    merged: Collection[int] = (),
) -> Start:
    """No held-out token is clustered or counted.

    With an `earlier` model's counts, each cluster sets out from one of its topics.
    """
    random, topics = np.random.default_rng(key), shape[1]
    chosen, sample = _sample(corpus.whole, hints, seeds, random)
    if earlier:
        sample = replace(sample, earlier=_nearest(corpus, earlier, hints)[chosen])
    work = partial(cluster, sample, topics, key)
    clusters, distinct = outliving(lambda: corpus.team.workers()[0].run(work))
    main = _nearest(corpus, sample.counts(clusters, shape), hints)
    main[chosen] = np.where(sample.pinned < 0, main[chosen], sample.pinned)
    only = None if distinct else [*merged, *seeds]
    return _started(corpus, _filled(main, topics, random), shape, key, only)


def carried_start(
    corpus: Spread, clusters: SparseCounts, key: int, hints: Hints, only: Collection[int] | None
) -> Start:
    """Likewise with an earlier model's topics for clusters, so that nights do not drift either."""
    main = _filled(_nearest(corpus, clusters, hints), clusters.width, np.random.default_rng(key))
    return _started(corpus, main, clusters.shape, key, only)


def _nearest(corpus: Spread, clusters: SparseCounts, hints: Hints) -> HostArray:
    mixtures = corpus.mixtures(clusters)
    return hinted(mixtures, hints, clusters.width, corpus.home, corpus.limit).mixtures.main()


def _filled(main: HostArray, topics: int, random: np.random.Generator) -> HostArray:
    unread = main < 0  # these share no word with the clusters
    main[unread] = random.integers(topics, size=np.count_nonzero(unread))
    return main


def _started(
    corpus: Spread, main: HostArray, shape: tuple[int, int], key: int, only: Collection[int] | None
) -> Start:
    """The prior has all the clusters, or `only` some."""
    held = np.isin(np.arange(shape[1]), list(range(shape[1]) if only is None else only))
    prior = _prior_of(corpus.counts(main, shape), held, key) if held.any() else None
    assignments = np.repeat(main.astype(np.int16), np.diff(corpus.whole.offsets))
    return Start(assignments, prior, only is None)


def _prior_of(counts: SparseCounts, held: HostArray, key: int) -> SparseCounts:
    """Whole pseudo-counts for the `held` topics, from the counts of clusters of whole documents.

    A cluster also has the words of its documents' lesser subjects. So each word's tokens are dealt
    again, with more for the clusters in which it is common.
    """
    pieces, random = [each for _, each in counts.pieces(_CELLS_AT_ONCE)], np.random.default_rng(key)
    totals = np.sum([piece.column_sums() for piece in pieces], axis=0)

    def dealt(piece: SparseCounts) -> SparseCounts:
        rows = piece.rows()
        claims = np.square(piece.values, dtype=np.float64) / totals[piece.columns]
        tokens = claims * piece.row_sums()[rows] / np.bincount(rows, claims)[rows]
        values = (_WEIGHT * tokens + random.random(len(rows))).astype(np.int32)
        values *= held[piece.columns]
        return SparseCounts.from_cells(rows, piece.columns, values, piece.shape)

    return SparseCounts.stack([dealt(piece) for piece in pieces])


def _sample(
    whole: Shard, hints: Hints, seeds: Seeds, random: np.random.Generator
) -> tuple[HostArray, Sample]:
    usable = np.flatnonzero(whole.lengths)
    drawn = random.choice(usable, min(len(usable), MOST_DOCUMENTS), replace=False)
    chosen = np.sort(drawn[np.cumsum(np.minimum(whole.lengths[drawn], _LONGEST)) <= _MOST_TOKENS])
    lengths = whole.lengths[chosen].astype(np.int64)
    sizes = np.minimum(lengths, _LONGEST)
    offsets, owners = (
        np.concatenate([[0], np.cumsum(sizes)]),
        np.repeat(np.arange(len(sizes)), sizes),
    )
    within = (np.arange(offsets[-1]) - offsets[owners]) * lengths[owners] // sizes[owners]
    words = taken(whole.words, whole.offsets[chosen][owners] + within)

    pinned, most = np.full(len(chosen), -1, np.int32), np.zeros(len(chosen))
    for topic, wanted in seeds.items():
        hits = np.bincount(owners, np.isin(words, wanted))
        # A long text that mentions a seed in passing is not about it.
        pinned[(hits > most) & (hits * PASSING >= sizes)], most = topic, np.maximum(most, hits)
    vectors = None if hints.vectors is None else hints.vectors[chosen]
    links = _links_among(hints.links, chosen) if hints.links else (None, None)
    return chosen, Sample(offsets, words, pinned, vectors, *links)


def _links_among(links: Links, documents: HostArray) -> tuple[HostArray, HostArray]:
    """These documents' vertices, numbered anew, and the edges between them."""
    graph = links.graph
    numbers, vertices = np.unique(taken(links.vertices, documents), return_inverse=True)
    anew, rows = np.full(graph.size, -1), np.flatnonzero(numbers >= 0)
    anew[numbers[rows]] = rows
    starts, ends = (taken(graph.offsets, numbers[rows] + side).astype(np.int64) for side in (0, 1))
    running, found = np.cumsum(ends - starts), [np.empty((2, 0), np.int64)]
    for first in range(0, total := int(running[-1]) if len(rows) else 0, _EDGES_AT_ONCE):
        cells = np.arange(first, min(first + _EDGES_AT_ONCE, total))
        row = np.searchsorted(running, cells, "right")
        targets = anew[taken(graph.neighbors, ends[row] - running[row] + cells)]
        found.append(np.stack([rows[row], targets])[:, targets >= 0])
    return vertices, np.hstack(found)
