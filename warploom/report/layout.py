"""Places topics on a map, as circles that do not overlap, near those that share their words.

Most pairs of topics share next to nothing, so scaling their distances directly piles them up.
Distances are taken along a nearest-neighbour graph instead (Isomap), then fitted by stress
majorisation with weights 1/d², which favours the short ones.
A later version's map starts from the one before: a topic moves only if a neighbour has grown into
it, and a new one takes the free spot nearest to the topic most like it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from warploom.values.arrays import HostArray

_NEIGHBOURS = 3
_SWEEPS, _POWERS = 2, 20
_ROUNDS, _CROWD_ROUNDS = 300, 75
_CROWD = 300  # topics
_PAIRS_FITTED = 12_000_000  # over all rounds together, so a large map gets fewer rounds
_COVERED = 0.38  # of the map's area
_LARGEST_RADIUS = 0.17
_GAP = 1.08  # between circles when they are placed, which leaves them room to grow
_PUSH = 0.7  # of an overlap, for each of the two; more than half parts a heap sooner
_MARGIN = 0.01
_SPOTS = 96  # along each side, tried for a new topic
_ROUNDS_PER_SEARCH = 15  # for the pairs that are near enough to touch

Place = tuple[float, float]


class Circles(NamedTuple):
    centres: HostArray  # in the unit square
    radii: HostArray


def lay_out(
    similarity: HostArray, sizes: HostArray, places: Sequence[Place | None] = ()
) -> Circles:
    """A circle for each of two or more topics, from the cosines between them and their sizes."""
    radii = np.sqrt(_COVERED / np.pi * sizes / sizes.sum())
    radii = np.maximum(radii * min(1, _LARGEST_RADIUS / radii.max()), 0.004)
    if any(places):
        return Circles(_separated(_filled_in(places, similarity, radii), radii, 1, 0), radii)
    points, margins = _fitted(_along_neighbours(similarity)), radii[:, None] + _MARGIN
    if len(points) > _CROWD:  # pushing so many out of their heaps would take hundreds of rounds
        points = _spread_evenly(points)
    points = margins + (1 - 2 * margins) * (points - points.min(0)) / (np.ptp(points, 0) + 1e-9)
    return Circles(_separated(points, radii, _GAP, _MARGIN), radii)


def _filled_in(
    places: Sequence[Place | None], similarity: HostArray, radii: HostArray
) -> HostArray:
    known = np.array([place is not None for place in places])
    points = np.array([complex(*place or (0, 0)) for place in places], np.complex64)
    if not known.all():
        side = np.linspace(0, 1, _SPOTS, dtype=np.float32)
        spots = (side + 1j * side[:, None]).ravel()
        room = 0.5 - _MARGIN - np.maximum(abs(spots.real - 0.5), abs(spots.imag - 0.5))
        for topic in [*np.flatnonzero(known), *np.flatnonzero(~known)]:
            if not known[topic]:
                like = points[np.where(known, similarity[topic], -1).argmax()]
                free = room >= min(_GAP * radii[topic], room.max())
                points[topic] = spots[np.where(free, abs(spots - like), np.inf).argmin()]
                known[topic] = True
            room = np.minimum(room, abs(spots - points[topic]) - np.float32(_GAP * radii[topic]))
    return np.column_stack([points.real, points.imag]).astype(float)


def _along_neighbours(similarity: HostArray) -> HostArray:
    """Shortest paths through each topic's nearest neighbours and a minimum spanning tree."""
    direct = 0.2 - np.log(np.clip(similarity, 0.001, 1, dtype=np.float32))
    np.fill_diagonal(direct, 0)
    linked, order = _spanning_tree(direct)
    nearest = np.argpartition(direct, min(_NEIGHBOURS, len(direct) - 1), axis=1)
    np.put_along_axis(linked, nearest[:, : _NEIGHBOURS + 1], True, axis=1)
    np.fill_diagonal(linked, True)
    neighbours = [np.flatnonzero(row) for row in linked | linked.T]
    paths = np.where(np.eye(len(direct)), 0, np.inf).astype(np.float32)
    # Bellman and Ford's method. One sweep up the tree and one down make every path finite.
    for topic in [*order[::-1], *order] * _SWEEPS:
        near = neighbours[topic]
        paths[topic] = (paths[near] + direct[topic, near, None]).min(axis=0)
    return np.asarray(np.minimum(paths, paths.T))


def _spanning_tree(lengths: HostArray) -> tuple[HostArray, list[int]]:
    """By Prim's method: its edges, and the order in which it reached the topics."""
    linked, outside = np.zeros(lengths.shape, bool), np.ones(len(lengths), bool)
    reach, via, order = np.full(len(lengths), np.inf), np.zeros(len(lengths), int), [0]
    for _ in range(len(lengths) - 1):
        outside[order[-1]], reach[order[-1]] = False, np.inf
        nearer = outside & (lengths[order[-1]] < reach)
        reach[nearer], via[nearer] = lengths[order[-1], nearer], order[-1]
        order.append(int(reach.argmin()))
        linked[order[-1], via[order[-1]]] = True
    return linked, order


def _scaled(distances: HostArray) -> HostArray:
    """Classical scaling, as x + iy. It is only a start, so a few power iterations will do."""
    squares, random = distances**2, np.random.default_rng(0)
    centred = (squares.mean(0) + squares.mean(1)[:, None] - squares.mean() - squares) / 2
    axes = random.normal(size=(2, len(squares))).astype(np.float32)
    for _ in range(_POWERS):
        axes = np.einsum("ij,kj->ki", centred, axes)  # BLAS would wait for threads on a busy host
        axes[1] -= axes[0] * (axes[0] * axes[1]).sum() / ((axes[0] ** 2).sum() + 1e-9)
        values = np.linalg.norm(axes, axis=1, keepdims=True) + 1e-9
        axes /= values
    x, y = axes * np.sqrt(values) + random.normal(0, 0.05, axes.shape)  # this parts equal topics
    return np.asarray(x + 1j * y, np.complex64)


def _fitted(distances: HostArray) -> HostArray:
    """Points at about these distances."""
    points = _scaled(distances)
    inverse = np.divide(1, distances, out=np.zeros_like(distances), where=distances > 0)
    weights = inverse**2
    for _ in range(min(_ROUNDS, _PAIRS_FITTED // distances.size)):
        pushes = inverse / (np.abs(points[:, None] - points) + 1e-6)
        wanted = np.einsum("ij,j", weights - pushes, points) + pushes.sum(axis=1) * points
        points = (points + 3 * wanted / weights.sum(axis=1)) / 4
    return np.column_stack([points.real, points.imag]).astype(float)


def _spread_evenly(points: HostArray) -> HostArray:
    """About on a grid, in the same order: by columns from the left, and in each from below."""
    ranks, side = points[:, 0].argsort().argsort(), math.isqrt(len(points))
    columns = ranks * side // len(points)
    sizes = np.bincount(columns)
    rows = np.lexsort((points[:, 1], columns)).argsort() - (sizes.cumsum() - sizes)[columns]
    jitter = np.random.default_rng(0).uniform(0, 0.8, points.shape)
    return np.asarray(np.column_stack([columns, rows * side / sizes[columns]]) + jitter)


def _separated(points: HostArray, radii: HostArray, gap: float, margin: float) -> HostArray:
    margins, reach = radii[:, None] + margin, radii[:, None] + radii
    reach = (1.5 * reach + 0.02).astype(np.float32)
    points = points.clip(margins, 1 - margins)
    for _ in range((_ROUNDS if len(points) <= _CROWD else _CROWD_ROUNDS) // _ROUNDS_PER_SEARCH):
        plane = (points @ [1, 1j]).astype(np.complex64)
        a, b = np.nonzero(abs(plane[:, None] - plane) < reach)
        a, b = a[a < b], b[a < b]
        for since_search in range(_ROUNDS_PER_SEARCH):
            apart = points[a] - points[b]
            lengths = np.hypot(*apart.T) + 1e-9
            overlaps = np.maximum(gap * (radii[a] + radii[b]) - lengths, 0)
            if overlaps.max(initial=0) < 3e-4:
                if not since_search:
                    return points
                break
            moves = apart * (overlaps / lengths * _PUSH)[:, None]
            for axis, along in enumerate(moves.T):
                points[:, axis] += np.bincount(a, along, len(radii))
                points[:, axis] -= np.bincount(b, along, len(radii))
            points = points.clip(margins, 1 - margins)
    return points
