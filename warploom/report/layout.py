"""Places topics on a map, as circles that do not overlap, near those that share their words.

Most pairs of topics share next to nothing, so scaling their distances directly piles them up.
Distances are taken along a nearest-neighbour graph instead (Isomap), then fitted by stress
majorisation with weights 1/d², which favours the short ones.
"""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.linalg import eigh
from scipy.sparse.csgraph import minimum_spanning_tree, shortest_path
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from warploom.values.arrays import HostArray

_NEIGHBOURS = 3
_GROUPS = 8
_ROUNDS = 300
_PAIRS_FITTED = 50_000_000  # over all rounds together, so a large map gets fewer rounds
_COVERED = 0.38  # of the map's area
_LARGEST_RADIUS = 0.17
_GAP = 1.08


class Circles(NamedTuple):
    centres: HostArray  # in the unit square
    radii: HostArray
    groups: HostArray  # neighbours on the map share a number; 0 is the first topic's


def lay_out(similarity: HostArray, shares: HostArray) -> Circles:
    """A circle for each of two or more topics, from the cosines between them and their sizes."""
    distances = _along_neighbours(similarity)
    radii = np.sqrt(_COVERED / np.pi * shares / shares.sum())
    radii = np.maximum(radii * min(1, _LARGEST_RADIUS / radii.max()), 0.004)
    centres = _separated(_fitted(distances), radii)
    tree = linkage(pdist(centres), "ward")
    clusters = fcluster(tree, min(_GROUPS, max(2, len(shares) // 3)), "maxclust").tolist()
    order = list(dict.fromkeys(clusters))
    return Circles(centres, radii, np.array([order.index(cluster) for cluster in clusters]))


def _along_neighbours(similarity: HostArray) -> HostArray:
    direct = 0.2 - np.log(np.clip(similarity, 0.001, 1))
    np.fill_diagonal(direct, 0)
    linked = minimum_spanning_tree(direct).toarray() > 0
    np.put_along_axis(linked, np.argsort(direct, axis=1)[:, : _NEIGHBOURS + 1], True, axis=1)
    return np.asarray(shortest_path(direct * linked, "D", directed=False), np.float32)


def _fitted(distances: HostArray) -> HostArray:
    """Points at about these distances. They start from classical scaling, and move as x + iy."""
    squares = distances**2
    centred = squares.mean(0) + squares.mean(1)[:, None] - squares.mean() - squares
    values, vectors = eigh(centred / 2, subset_by_index=(len(squares) - 2, len(squares) - 1))
    jitter = np.random.default_rng(0).normal(0, 0.05, vectors.shape)  # separates equal topics
    points = ((vectors * np.sqrt(values.clip(0)) + jitter) @ [1j, 1]).astype(np.complex64)
    inverse = np.divide(1, distances, out=np.zeros_like(distances), where=distances > 0)
    weights = inverse**2
    for _ in range(min(_ROUNDS, _PAIRS_FITTED // squares.size)):
        pushes = inverse / (np.abs(points[:, None] - points) + 1e-6)
        wanted = (weights - pushes) @ points + pushes.sum(axis=1) * points
        points = (points + 3 * wanted / weights.sum(axis=1)) / 4
    return np.column_stack([points.real, points.imag]).astype(float)


def _separated(points: HostArray, radii: HostArray) -> HostArray:
    margins = radii[:, None] + 0.01
    points = margins + (1 - 2 * margins) * (points - points.min(0)) / (np.ptp(points, 0) + 1e-9)
    for _ in range(_ROUNDS):
        a, b = KDTree(points).query_pairs(2 * _GAP * radii.max(), output_type="ndarray").T
        apart = points[a] - points[b]
        lengths = np.hypot(*apart.T) + 1e-9
        overlaps = np.maximum(_GAP * (radii[a] + radii[b]) - lengths, 0)
        if overlaps.max(initial=0) < 1e-4:
            break
        moves = apart * (overlaps / lengths / 2)[:, None]
        np.add.at(points, a, moves)
        np.add.at(points, b, -moves)
        points = points.clip(margins, 1 - margins)
    return np.asarray(points)
