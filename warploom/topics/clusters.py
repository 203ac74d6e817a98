"""Clusters a sample of documents, on one device. The sample's size bounds the cost.

Documents are placed by a truncated SVD of their tf-idf, each is moved towards its 15 nearest, and
spherical k-means parts them. Links and vectors then join in, as far as they agree with that.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from warploom.gpu_kernels import lda
from warploom.gpu_kernels.lda.shapes import Rows
from warploom.topics.hinting import MOST_FOR_LINKS, nearest, place_topics, trust
from warploom.values.arrays import Array, HostArray, to_host
from warploom.values.counts import SparseCounts
from warploom.values.execution import Device
from warploom.values.hints import unit
from warploom.values.mixtures import LEADING, WHOLE, Mixtures

MOST_DOCUMENTS = 1 << 15  # a document's number must fit in 16 bits
_MOST_AXES = 128
_POWER_STEPS = 8
_POSTINGS = 1024  # a word leads only to the documents in which it weighs most: the cost is linear
_PULL = 0.8  # of the neighbours, on a document's place
_TRIES = 3
_CANDIDATES = 4  # for each first centre
_MOST_STEPS = 25
_SETTLED = 0.002  # of the documents, moved in a step
_CLEAR_GAIN = 0.02  # nats a token: nearer than this, centred clusters match subjects as well
_SMOOTHING = 0.1
_TELLING = 10  # words, by which a cluster is judged
# The least distinct cluster of real text has a lift of about 10. Where documents blend subjects,
# so that the prior does harm, it has 2 to 5. To go without the prior costs little, so err that way.
_LEAST_LIFT = 6


@dataclass(frozen=True, eq=False)
class Sample:
    """Documents that each have a word."""

    offsets: HostArray
    words: HostArray
    pinned: HostArray  # per document, the cluster that it must be in, or -1
    vectors: HostArray | None = None
    vertices: HostArray | None = None  # per document, numbered from 0 within the sample
    edges: HostArray | None = None  # between those: a row of sources and one of targets
    earlier: HostArray | None = None  # per document, its cluster to go on from, or -1

    @property
    def documents(self) -> int:
        return len(self.offsets) - 1

    def counts(self, clusters: HostArray, shape: tuple[int, int]) -> SparseCounts:
        """Each word's tokens by the cluster of their document."""
        cells = self.words.astype(np.int64) * shape[1] + np.repeat(clusters, np.diff(self.offsets))
        cells, counts = np.unique(cells, return_counts=True)
        return SparseCounts.from_cells(*np.divmod(cells, shape[1]), counts, shape)


class Clustering(NamedTuple):
    clusters: HostArray  # per document
    distinct: bool  # whether each has words of its own, judged before links and vectors join in


def axes_for(topics: int) -> int:
    return min(2 * topics + 10, _MOST_AXES)


def cluster(sample: Sample, topics: int, key: int, device: Device) -> Clustering:
    """`device` must be current."""
    twin, random, n = lda.open_points(device), np.random.default_rng(key), sample.documents
    axes = axes_for(topics)
    by_document, by_word = _tf_idf(sample)
    near = _neighbours(by_document, by_word, lda.open_votes(device))
    places = _placed(twin, by_document, by_word, axes, random)
    found = _k_means(twin, _pulled(twin, places, [(near, 1)], 1, True), sample, topics, random)
    # Where one subject has most documents, centring leaves them only noise, and k-means parts that.
    pulled, again = _pulled(twin, places, [(near, 1)], 1, False), np.random.default_rng([key, 1])
    plain = _k_means(twin, pulled, sample, topics, again)
    (likelihood, distinct), rival = (_judged(sample, each, topics) for each in (found, plain))
    if not (centred := rival[0] < likelihood + _CLEAR_GAIN):
        found, distinct = plain, rival[1]

    graphs, steps = [(near, 1.0)], 1
    if sample.vectors is not None and place_topics(sample.vectors, found, topics, device).weight:
        more = _placed(twin, *_dense(sample.vectors, centred), axes, random)
        if centred:
            _centre(twin, places)
        places = twin.put(np.hstack([to_host(places), host := to_host(more)]))
        others = nearest(twin, more, host)[0]
        others[~sample.vectors.any(axis=1)] = -1
        graphs = [(near, 0.5), (_graph(np.repeat(np.arange(n), LEADING), others.ravel(), n), 0.5)]
    if sample.vertices is not None and sample.edges is not None:
        ends = _linked_documents(sample.vertices, sample.edges, random)
        if weight := round(min(trust(found[ends[0]], found[ends[1]]), MOST_FOR_LINKS), 2):
            graphs = [(graph, share * (1 - weight)) for graph, share in graphs]
            graphs.append((_graph(ends[0], ends[1], n), weight))
            steps += weight > 0.5  # links are few, but a second step over words blurs subjects
    if len(graphs) > 1:
        pulled = _pulled(twin, places, graphs, steps, centred)
        found = _k_means(twin, pulled, sample, topics, random)
    return Clustering(found, distinct)


def _tf_idf(sample: Sample) -> tuple[Rows, Rows]:
    """Unit rows of sublinear tf-idf, and their transpose with each word's heaviest first."""
    n = sample.documents
    cells = np.repeat(np.arange(n) << 32, np.diff(sample.offsets)) + sample.words
    cells, counts = np.unique(cells, return_counts=True)
    documents, words = cells >> 32, cells & 0xFFFFFFFF
    spread = np.bincount(words)
    values = (1 + np.log(counts)) * (1 + np.log((1 + n) / (1 + spread)))[words]
    values /= np.sqrt(np.bincount(documents, np.square(values)))[documents]
    words, spread = (np.cumsum(spread > 0) - 1)[words], spread[spread > 0]
    shares = np.maximum(values * WHOLE, 1).astype(np.int64)
    turned = np.sort(words << 32 | (WHOLE - shares) << 16 | documents)

    def rows(lengths: HostArray, items: HostArray, shares: HostArray) -> Rows:
        return Rows(_offsets(lengths), items.astype(np.int32), shares.astype(np.float32) / WHOLE)

    return (
        rows(np.bincount(documents), words, shares),
        rows(spread, turned & 0xFFFF, WHOLE - (turned >> 16 & 0xFFFF)),
    )


def _dense(vectors: HostArray, centred: bool) -> tuple[Rows, Rows]:
    """Unit vectors as a matrix, and its transpose."""
    points = unit(vectors)
    if centred:
        given = points.any(axis=1)
        points[given] = unit(points[given] - points[given].mean(axis=0))

    def rows(matrix: HostArray) -> Rows:
        n, width = matrix.shape
        items = np.tile(np.arange(width, dtype=np.int32), n)
        return Rows(np.arange(n + 1) * width, items, matrix.ravel())

    return rows(points), rows(points.T)


def _neighbours(by_document: Rows, by_word: Rows, votes: lda.Votes) -> Rows:
    """The graph of each document's nearest by cosine."""
    n, lengths = by_document.size, np.diff(by_word.offsets)
    kept = np.arange(len(by_word.items)) - np.repeat(by_word.offsets[:-1], lengths) < _POSTINGS
    postings = Mixtures(
        _offsets(np.minimum(lengths, _POSTINGS)),
        by_word.items[kept].astype(np.uint16),
        (by_word.values[kept] * WHOLE).astype(np.uint16),
    )
    strengths = (by_document.values * WHOLE).astype(np.uint16)
    found = votes.elect(by_document._replace(values=strengths), postings, n).to_host()
    return _graph(np.repeat(np.arange(n), np.diff(found.offsets)), found.topics, n)


def _linked_documents(
    vertices: HostArray, edges: HostArray, random: np.random.Generator
) -> HostArray:
    """For each edge, a document of either end, drawn at random where a vertex has several."""
    sizes, order = np.bincount(vertices), np.argsort(vertices, kind="stable")
    return np.asarray(order[_offsets(sizes)[edges] + random.integers(sizes[edges])])


def _graph(first: HostArray, second: HostArray, n: int) -> Rows:
    """The symmetric graph of these pairs, less loops and any with -1. A row sums to 1."""
    real = (first != second) & (second >= 0)
    first, second = first[real].astype(np.int64), second[real].astype(np.int64)
    cells = np.sort(np.concatenate([first << 16 | second, second << 16 | first]))
    cells = cells[np.diff(cells, prepend=-1) > 0]
    degrees = np.bincount(cells >> 16, minlength=n)
    values = (1 / degrees[cells >> 16]).astype(np.float32)
    return Rows(_offsets(degrees), (cells & 0xFFFF).astype(np.int32), values)


def _placed(
    twin: lda.Points, matrix: Rows, turned: Rows, axes: int, random: np.random.Generator
) -> Array:
    """Unit rows of the matrix on its leading right singular vectors, by subspace iteration.

    Only distances matter, so any orthonormal basis of that space will do.
    """
    matrix, turned = (Rows(*map(twin.put, rows)) for rows in (matrix, turned))
    places = twin.put(random.standard_normal((matrix.size, axes), np.float32))
    for _ in range(_POWER_STEPS):
        further = twin.combine(matrix, twin.combine(turned, places))
        places = twin.project(further, _whitening(twin.cross(places, further)))
    twin.normalise(places, np.zeros(axes, np.float32))
    return places


def _whitening(gram: HostArray) -> HostArray:
    """The inverse of its Cholesky factor, with 0 for axes that add nothing to those before.

    LAPACK would stop at such an axis, and its sums can depend on the number of threads.
    """
    size = len(gram)
    rows = np.hstack([(gram + gram.T) / 2, np.eye(size)])
    for axis in range(size):
        pivot = rows[axis, axis]
        rows[axis] *= 1 / np.sqrt(pivot) if pivot > 1e-4 * abs(gram[axis, axis]) else 0
        rows[axis + 1 :] -= rows[axis, axis + 1 : size, None] * rows[axis]
    return rows[:, size:]


def _pulled(
    twin: lda.Points, places: Array, graphs: list[tuple[Rows, float]], steps: int, centred: bool
) -> Array:
    """The places moved towards their neighbours' in these graphs."""
    n = len(places)
    itself = Rows(np.arange(n + 1), np.arange(n, dtype=np.int32), np.ones(n, np.float32))
    parts = [(itself, 1 - _PULL), *((graph, _PULL * share) for graph, share in graphs)]
    rows = np.concatenate([np.repeat(np.arange(n), np.diff(each.offsets)) for each, _ in parts])
    order = np.argsort(rows.astype(np.uint16), kind="stable")
    pull = Rows(
        _offsets(np.bincount(rows)),
        np.concatenate([each.items for each, _ in parts])[order],
        np.concatenate([each.values * np.float32(share) for each, share in parts])[order],
    )
    for _ in range(steps):
        places = twin.combine(pull, places)
    twin.normalise(places, np.zeros(places.shape[1], np.float32))
    if centred:
        _centre(twin, places)
    return places


def _centre(twin: lda.Points, places: Array) -> None:
    twin.normalise(places, to_host(places).mean(axis=0))


def _k_means(
    twin: lda.Points, places: Array, sample: Sample, topics: int, random: np.random.Generator
) -> HostArray:
    """The best of a few tries, unless there are earlier clusters to go on from."""
    host, pinned, free = to_host(places), sample.pinned, sample.pinned < 0
    first = pinned if sample.earlier is None else np.where(free, sample.earlier, pinned)

    def sums(clusters: HostArray) -> HostArray:
        order = np.argsort(clusters.astype(np.int16), kind="stable").astype(np.int32)
        order = order[np.count_nonzero(clusters < 0) :]
        offsets = _offsets(np.bincount(clusters[order], minlength=topics))
        return to_host(twin.combine(Rows(offsets, order, np.ones(len(order), np.float32)), places))

    def settled(totals: HostArray, usable: HostArray) -> tuple[float, HostArray, HostArray]:
        """The fit, the clusters, and those that documents would choose if none were pinned."""
        clusters = pinned
        for _ in range(_MOST_STEPS):
            chosen = usable[twin.largest(twin.project(places, unit(totals[usable])))]
            before, clusters = clusters, np.where(free, chosen, pinned)
            totals = sums(clusters)
            if np.mean(clusters != before) <= _SETTLED:
                break
        return float(np.sqrt(np.square(totals).sum(axis=1)).sum()), clusters, chosen

    def attempt() -> tuple[float, HostArray, HostArray]:
        centres = _first_centres(twin, places, host, unit(sums(first)), random)
        return settled(centres, np.arange(topics, dtype=np.int32))

    tries = _TRIES if sample.earlier is None else 1
    _, clusters, chosen = max((attempt() for _ in range(tries)), key=lambda tried: tried[0])
    # A cluster that most of its pinned documents would leave has drifted to another subject.
    staying = np.bincount(pinned[~free], np.where(chosen == pinned, 1, -1)[~free], topics)
    usable = np.flatnonzero(staying >= 0)
    return settled(sums(clusters), usable)[1] if 0 < len(usable) < topics else clusters


def _judged(sample: Sample, clusters: HostArray, topics: int) -> tuple[float, bool]:
    """How well these clusters predict words, and whether they are distinct."""
    counts = sample.counts(clusters, (int(sample.words.max()) + 1, topics))
    return _likelihood(counts, clusters), bool(_lifts(counts).min() >= _LEAST_LIFT)


def _likelihood(counts: SparseCounts, clusters: HostArray) -> float:
    """In nats a token, of the documents' clusters and of each word given its cluster's others."""
    vocabulary, totals = np.count_nonzero(np.diff(counts.offsets)), counts.column_sums()
    room = totals[counts.columns] - 1 + vocabulary * _SMOOTHING
    words = (counts.values * np.log((counts.values - 1 + _SMOOTHING) / room)).sum()
    shares = np.bincount(clusters)[clusters] / len(clusters)
    return float((words + np.log(shares).sum()) / totals.sum())


def _lifts(counts: SparseCounts) -> HostArray:
    """Per cluster, how many times as common its most telling words are in it as in the others.

    A word tells as much as it adds to the cluster's Kullback-Leibler divergence from the others.
    """
    totals, logs = counts.column_sums(), np.zeros(counts.width)
    order = np.argsort(counts.columns, kind="stable")
    ends = np.cumsum(np.bincount(counts.columns, minlength=counts.width))
    rows, everywhere = counts.rows(), counts.row_sums()
    for own, cells in enumerate(np.split(order, ends[:-1])):
        values = counts.values[cells]
        inside = values / totals[own]
        outside = (everywhere[rows[cells]] - values + 0.5) / (totals.sum() - totals[own] + 1)
        each = np.log(inside / outside)
        told = np.maximum(inside * each, 0)
        best = np.argsort(-told, kind="stable")[:_TELLING]
        if told.any():
            logs[own] = np.average(each[best], weights=told[best])
    return np.exp(logs[totals > 0])


def _first_centres(
    twin: lda.Points,
    places: Array,
    host: HostArray,
    centres: HostArray,
    random: np.random.Generator,
) -> HostArray:
    """Fill in the centres that are 0, by greedy k-means++ (Arthur and Vassilvitskii, 2007)."""

    def distances(to: HostArray) -> HostArray:
        return np.asarray(np.maximum(1 - to_host(twin.project(places, to)).T, 0, order="C"))

    given = centres.any(axis=1)
    gaps = distances(centres[given]).min(axis=0) if given.any() else np.full(len(host), 2, "f4")
    for centre in np.flatnonzero(~given):
        running = np.cumsum(gaps, dtype=np.float64)
        drawn = host[np.searchsorted(running, random.random(_CANDIDATES) * running[-1])]
        left = np.minimum(gaps, distances(drawn))
        best = left.sum(axis=1).argmin()
        centres[centre], gaps = drawn[best], left[best]
    return centres


def _offsets(lengths: HostArray) -> HostArray:
    return np.concatenate([[0], np.cumsum(lengths)])
