"""Lets links and vectors move documents' mixtures, as far as they agree with the words."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from warploom.gpu_kernels import lda
from warploom.gpu_kernels.devices import choose_devices, free_bytes, using
from warploom.gpu_kernels.lda.shapes import Rows
from warploom.gpu_kernels.threads import slices
from warploom.values.arrays import Array, HostArray, namespace, to_host
from warploom.values.execution import Device
from warploom.values.hints import Hints, Links, TopicVectors, unit
from warploom.values.mixtures import LEADING, WHOLE, Mixtures

MOST_FOR_LINKS = 0.75  # of a mixture: a document's own words always count
_MOST_FOR_VECTORS = 0.6
_ROUNDS = 2  # so a document hears of its neighbours' neighbours
_LEAST_SHARE = WHOLE // 100
_SAMPLE = 1 << 16  # documents or edges, for what is only estimated
_SHARPNESS = 1.5  # per standard deviation of the cosines
_CELLS = 1 << 22  # of vectors or of cosines, at once


class Hinted(NamedTuple):
    mixtures: Mixtures
    without_links: Mixtures | None = None  # None where links moved nothing
    link_weight: float | None = None
    topic_vectors: TopicVectors | None = None


def hinted(
    by_words: Mixtures, hints: Hints, topics: int, device: Device, limit: int | None
) -> Hinted:
    """Learn what the hints are worth from these documents, and apply them."""
    mixtures, placed = by_words, None
    if hints.vectors is not None:
        placed = place_topics(hints.vectors, by_words.main(), topics, device)
        mixtures = with_vectors(by_words, hints.vectors, placed, device)
    if hints.links is None:
        return Hinted(mixtures, topic_vectors=placed)
    weight = round(min(link_trust(hints.links, by_words.main()), MOST_FOR_LINKS), 2)
    linked = with_links(mixtures, hints.links, weight, topics, device, limit)
    return Hinted(linked, mixtures if weight else None, weight, placed)


def blending_bytes(hints: Hints, documents: int, topics: int) -> int:
    """The most that `hinted` holds at once on the host. The factors were measured."""
    most, mixture = 0, 16 + 4 * min(topics, LEADING)
    if hints.vectors is not None:
        width = hints.vectors.shape[1]
        at_once = min(documents, max(_SAMPLE, _CELLS // max(width, 1))) + 2 * topics
        cosines = 8 * min(_CELLS, documents * topics)
        most = (9 * width + 600) * at_once + cosines + 4 * mixture * documents
    if hints.links:
        graph = hints.links.graph
        edges = max(8 * graph.edges, 56 * min(graph.edges, 16 * _SAMPLE))
        most = max(most, edges + mixture * (4 * documents + 3 * graph.size))
    return most


def trust(first: HostArray, second: HostArray) -> float:
    """From 0 to 1, how far pairs of topics agree beyond chance. A pair with a -1 is left out.

    It is twice the square of Cohen's kappa, less two standard errors of what chance would give.
    """
    known = (first >= 0) & (second >= 0)
    first, second, pairs = first[known], second[known], int(np.count_nonzero(known))
    shares = np.bincount(np.concatenate([first, second])) / max(2 * pairs, 1)
    chance = np.square(shares).sum()
    if not 0 < chance < 1:
        return 0.0
    excess = np.mean(first == second) - chance - 2 * np.sqrt(chance * (1 - chance) / pairs)
    return min(2 * max(float(excess / (1 - chance)), 0.0) ** 2, 1.0)


def link_trust(links: Links, main: HostArray) -> float:
    """The `trust` of the edges' ends. A vertex of several documents stands for its last."""
    graph, vertices = links.graph, to_host(links.vertices)
    of_vertex, known = np.full(graph.size, -1, np.int32), (vertices >= 0) & (main >= 0)
    of_vertex[vertices[known]] = main[known]
    edges = _evenly(graph.edges, 16 * _SAMPLE)
    sources = np.searchsorted(to_host(graph.offsets), edges, "right") - 1
    return trust(of_vertex[sources], of_vertex[taken(graph.neighbors, edges)])


def with_links(
    own: Mixtures, links: Links, weight: float, topics: int, device: Device, limit: int | None
) -> Mixtures:
    """Each mixture with `weight` of the mean of its neighbours'."""
    if not weight:
        return own
    need = 16 * links.graph.edges + 400 * (links.graph.size + own.documents)
    # The twins agree exactly, so the host may stand in for a GPU that lacks the room.
    if device.kind == "cuda" and need < min(free := free_bytes(device), limit or free):
        with suppress(MemoryError), using(device):
            return _linked(own, links, weight, topics, lda.open_votes(device))
    return _linked(own, links, weight, topics, _host_votes())


def place_topics(vectors: HostArray, main: HostArray, topics: int, device: Device) -> TopicVectors:
    """Each topic's mean vector. Its weight comes from documents that did not shape the means."""
    chosen = _evenly(len(main), _SAMPLE)
    chosen = chosen[vectors[chosen].any(axis=1) & (main[chosen] >= 0)]
    points, main = unit(vectors[chosen]), main[chosen]
    origin = (points.sum(axis=0, dtype=np.float64) / max(len(points), 1)).astype(np.float32)
    points -= origin
    points = unit(points)
    # A fixed shuffle, since the documents' order may follow their topics.
    half = np.random.default_rng(0).random(len(points)) < 0.5
    guessed = np.empty_like(main)
    for fitted in (half, ~half):
        centres = _centres(points[fitted], main[fitted], topics)
        guessed[~fitted] = _nearest(centres, points[~fitted], device)[0][:, 0]
    centres = _centres(points, main, topics)
    with using(device):
        twin, some = lda.open_points(device), points[_evenly(len(points), 1024)]
        cosines = to_host(twin.project(twin.put(centres), some))[centres.any(axis=1)]
    spread = float(cosines.std()) if cosines.size else 0.0
    weight = round(_MOST_FOR_VECTORS * trust(main, guessed), 2)
    return TopicVectors(origin, centres, _SHARPNESS / max(spread, 1e-3), weight)


def with_vectors(
    own: Mixtures, vectors: HostArray, placed: TopicVectors, device: Device
) -> Mixtures:
    """Each mixture with some weight on the topics that its document's vector is near."""
    if not (placed.weight and own.documents):
        return own
    topics, parts = np.flatnonzero(placed.centres.any(axis=1)).astype(np.uint16), []
    for run in slices(len(vectors), max(_CELLS // vectors.shape[1], 1)):
        points = unit(vectors[run])
        given = points.any(axis=1).reshape(-1, 1)
        found, cosines = _nearest(placed.centres[topics], unit(points - placed.origin), device)
        chances = np.exp(placed.sharpness * (cosines.astype(np.float64) - cosines[:, :1]))
        shares = (WHOLE * chances / chances.sum(axis=1, keepdims=True)).astype(np.uint16)
        listed = (shares > 0) & given
        offsets = np.concatenate([[0], np.cumsum(listed.sum(axis=1))])
        parts.append(Mixtures(offsets, topics[found[listed]], shares[listed]))
    rows = _pairs(np.arange(own.documents), own.documents, placed.weight)
    both = Mixtures.stack([own.to_host(), *parts])
    return _host_votes().elect(rows, both, len(placed.centres), _LEAST_SHARE)


def taken(array: Array, positions: HostArray) -> HostArray:
    """Those elements of an array that may be on any GPU."""
    xp = namespace(array)
    if xp is np:
        return np.asarray(array[positions])
    with using(Device("cuda", array.device.id)):
        return to_host(array.take(xp.asarray(positions, np.int64)))


def _linked(own: Mixtures, links: Links, weight: float, topics: int, votes: lda.Votes) -> Mixtures:
    graph, vertices = links.graph, to_host(links.vertices)
    neighbors = votes.turn(Rows(graph.offsets, graph.neighbors), graph.size, both=True)
    documents = votes.turn(Rows(np.arange(len(vertices) + 1), vertices), graph.size)
    pairs = Rows(*map(votes.put, _pairs(vertices, own.documents, weight)))
    mixtures = own = Mixtures(*map(votes.put, (own.offsets, own.topics, own.shares)))
    for _ in range(_ROUNDS):
        around = votes.elect(neighbors, votes.elect(documents, mixtures, topics), topics)
        mixtures = votes.elect(pairs, Mixtures.stack([own, around]), topics, _LEAST_SHARE)
    return mixtures


def _pairs(others: HostArray, documents: int, weight: float) -> Rows:
    """Row d blends row d of a stack with row `others[d]` of the mixtures that follow those."""
    items = np.stack([np.arange(documents), np.where(others < 0, -1, documents + others)], axis=1)
    strengths = np.array([1 - weight, weight]) * WHOLE
    values = np.tile(strengths.astype(np.uint16), documents)
    return Rows(2 * np.arange(documents + 1), items.astype(np.int32).ravel(), values)


def _nearest(points: HostArray, queries: HostArray, device: Device) -> tuple[HostArray, HostArray]:
    with using(device):
        twin = lda.open_points(device)
        return nearest(twin, twin.put(points), queries)


def nearest(twin: lda.Points, points: Array, queries: HostArray) -> tuple[HostArray, HostArray]:
    """Per query, the LEADING points with the largest products, or -1; and those products."""
    found = np.empty((len(queries), LEADING), np.int32)
    products = np.empty(found.shape, np.float32)
    for run in slices(len(queries), max(_CELLS // len(points), 256)):
        found[run], products[run] = twin.leading_rows(twin.project(points, queries[run]))
    return found, products


def _centres(points: HostArray, main: HostArray, topics: int) -> HostArray:
    sums = np.zeros((topics, points.shape[1]))
    if len(main):
        order = np.argsort(main, kind="stable")
        present, starts = np.unique(main[order], return_index=True)
        sums[present] = np.add.reduceat(points[order], starts)
    return unit(sums)


def _evenly(size: int, most: int) -> HostArray:
    return np.arange(min(size, most)) * size // max(min(size, most), 1)


def _host_votes() -> lda.Votes:
    return lda.open_votes(choose_devices("cpu")[0])
