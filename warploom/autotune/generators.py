"""Training graphs and corpora, made on the device by NumPy or CuPy from a seed alone.

Each family takes a number of rows, draws its own parameters, and returns raw edge rows.
"""

import math
import random
from collections.abc import Callable
from functools import reduce
from types import ModuleType

import numpy as np

from warploom.values.arrays import Array
from warploom.values.corpus import Corpus
from warploom.values.graph import Edges

Rows = tuple[Array, Array]


class Randomness:
    """Randomness for one graph: its parameters on the host, and hashed arrays on the device."""

    def __init__(self, xp: ModuleType, seed: str) -> None:
        self.xp = xp
        self._host = random.Random(seed)

    def between(self, low: float, high: float) -> float:
        """A log-uniform parameter."""
        return low * math.pow(high / low, self._host.random())

    def chance(self, probability: float) -> bool:
        return self._host.random() < probability

    def stream(self) -> Callable[[Array], Array]:
        """A new random function from int64 keys to [0, 1): SplitMix64's mixing steps."""
        salt = np.uint64(int(self._host.random() * 2**53))

        def uniform(keys: Array) -> Array:
            bits = keys.view(np.uint64) + salt
            for odd in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
                bits ^= bits >> np.uint64(30)
                bits *= np.uint64(odd)
            return bits.astype(np.float64) * (2.0**-64 * (1 - 2.0**-50))

        return uniform

    def uniform(self, rows: int) -> Array:
        return self.stream()(self.xp.arange(rows))

    def below(self, limit: Array | int, rows: int, skew: float = 1.0) -> Array:
        """Whole numbers below `limit`. A skew above 1 favours the low ones by a power law."""
        return _floor(self.uniform(rows) ** skew * limit)

    def shuffled(self, rows: Rows, vertices: int, probability: float = 0.5) -> Rows:
        """With this probability, the same graph under random ids; else the rows as they are."""
        if not self.chance(probability):
            return rows
        ids = self.xp.argsort(self.uniform(vertices))
        return ids[rows[0]], ids[rows[1]]


def _floor(values: Array) -> Array:
    return values.astype(np.int64)


def _vertices(rng: Randomness, rows: int, low: float, high: float) -> int:
    """A number of vertices that gives each between `low` and `high` rows, but never too few."""
    return int(max(rows / rng.between(low, high), 2 * math.sqrt(rows)))


def recursive(rng: Randomness, rows: int) -> Rows:
    """R-MAT (Chakrabarti, Zhan and Faloutsos, 2004), from mild to steep."""
    scale = round(math.log2(_vertices(rng, rows, 5, 64)))
    a = rng.between(0.45, 0.68)
    b = (1 - a) * rng.between(0.33, 0.46)
    src = dst = rng.xp.zeros(rows, np.int64)
    for done in range(0, scale, 8):
        levels = min(8, scale - done)
        cells = reduce(np.kron, [np.array([[a, b], [b, 1 - a - 2 * b]])] * levels)
        bounds = rng.xp.asarray(cells.cumsum()[:-1])
        cell = rng.xp.searchsorted(bounds, rng.uniform(rows))
        src, dst = src * 2**levels + cell // 2**levels, dst * 2**levels + cell % 2**levels
    return rng.shuffled((src, dst), 2**scale, 0.7)


def power_law(rng: Randomness, rows: int) -> Rows:
    """Chung and Lu's model: ends are drawn apart, each with its own skew."""
    crowded = rng.chance(0.5)  # as on social networks, where the hubs know each other
    n = _vertices(rng, rows, 12 if crowded else 1.5, 100)
    src, dst = (rng.below(n, rows, rng.between(2.5 if crowded else 1.3, 6)) for _ in range(2))
    return rng.shuffled((src, dst), n)


def lognormal(rng: Randomness, rows: int) -> Rows:
    """Chung and Lu's model with lognormal degrees: thousands of hubs, and a dense core of them."""
    n = _vertices(rng, rows, 6, 60)
    normal = (sum(rng.uniform(n) for _ in range(12)) - 6) * rng.between(1.3, 2.6)
    bounds = rng.xp.cumsum(math.e**normal)
    src, dst = (rng.xp.searchsorted(bounds, rng.uniform(rows) * bounds[-1]) for _ in range(2))
    return src, dst


def onion(rng: Randomness, rows: int) -> Rows:
    """Core and periphery in nested shells. An edge joins a shell to itself or one further in."""
    n = _vertices(rng, rows, 5, 60)
    innermost = min(n, math.sqrt(rows) * rng.between(0.15, 2))
    depth = rng.uniform(rows) ** rng.between(0.5, 1.5)
    deeper = depth + (1 - depth) * rng.uniform(rows) ** rng.between(0.5, 3)
    src, dst = (rng.below(n * (innermost / n) ** each, rows) for each in (depth, deeper))
    return rng.shuffled((src, dst), n)


def even(rng: Randomness, rows: int) -> Rows:
    """Erdős and Rényi's model, from barely connected to dense."""
    n = _vertices(rng, rows, 1.5, 100)
    return rng.below(n, rows), rng.below(n, rows)


def bipartite(rng: Randomness, rows: int) -> Rows:
    """Users and a smaller, skewed set of items, with a few links among the items."""
    users = _vertices(rng, rows, 1.5, 60)
    items = int(users / rng.between(1, 100)) + 30
    src = items + rng.below(users, rows, rng.between(1, 2.5))
    dst = rng.below(items, rows, rng.between(1, 4))
    linked = int(rows * rng.between(0.001, 0.1))
    src[:linked] = rng.below(items, linked, 2.0)
    return rng.shuffled((src, dst), users + items)


def lattice(rng: Randomness, rows: int) -> Rows:
    """Finite elements: a stencil in two or three dimensions, with unknowns at each point."""
    dimensions = 2 if rng.chance(0.5) else 3
    unknowns = 1 if rng.chance(0.6) else round(rng.between(2, 4))
    reach = round(rng.between(3, 4.4) if dimensions == 2 else rng.between(3, 13))
    return _stencil(rng, rows, dimensions, reach, unknowns, kept=rng.between(0.75, 1))


def roads(rng: Randomness, rows: int) -> Rows:
    """A plane grid with many of its streets missing."""
    reach = 2 if rng.chance(0.5) else 3
    return _stencil(rng, rows, 2, reach, 1, kept=rng.between(1.1, 1.9) / reach)


def _stencil(
    rng: Randomness, rows: int, dimensions: int, reach: int, each: int, kept: float
) -> Rows:
    side = max(4, round((rows / (kept * reach * each**2)) ** (1 / dimensions)))
    moves = np.indices((3,) * dimensions).reshape(dimensions, -1).T - 1
    strides = moves @ side ** np.arange(dimensions)
    nearest = np.argsort(abs(moves).sum(axis=1), kind="stable")
    steps = [stride for stride in strides[nearest] if stride > 0][:reach]
    n = side**dimensions * each
    src = rng.xp.arange(n * reach * each) // (reach * each)
    slot = rng.xp.arange(len(src)) % (reach * each)
    dst = (src // each + rng.xp.asarray(np.array(steps))[slot // each]) * each + slot % each
    keep = (rng.uniform(len(src)) < kept) & (dst < n)
    return rng.shuffled((src[keep], dst[keep]), n, 0.25)


def small_world(rng: Randomness, rows: int) -> Rows:
    """Watts and Strogatz's ring: neighbours within a band, and some shortcuts."""
    n = _vertices(rng, rows, 2, 60)
    src = rng.xp.arange(rows) * n // rows
    dst = (src + 1 + rng.below(int(rows / n * rng.between(1.5, 8)), rows)) % n
    far = rng.uniform(rows) < rng.between(0.005, 0.3)
    return rng.shuffled((src, rng.xp.where(far, rng.below(n, rows), dst)), n)


def blocks(rng: Randomness, rows: int) -> Rows:
    """A degree-corrected block model: disjoint communities, each with its popular members."""
    n = _vertices(rng, rows, 5, 150)
    size = min(n, int(rows / n * rng.between(3, 60)) + 2)
    skew, count = rng.between(1, 2.5), n // size
    home = rng.below(count, rows, rng.between(1, 1.5))
    away = rng.uniform(rows) < rng.between(0.03, 0.5)
    other = rng.xp.where(away, rng.below(count, rows), home)
    src, dst = (block * size + rng.below(size, rows, skew) for block in (home, other))
    return rng.shuffled((src, dst), n, 0.7)


def teams(rng: Randomness, rows: int) -> Rows:
    """Collaboration: overlapping near-cliques of unequal size, which busy people join often."""
    n = _vertices(rng, rows, 5, 100)
    usual = rng.between(4, 200)
    count = int(rows / usual**2) + 1
    team = rng.below(count, rows, rng.between(1, 2.5))
    seats = _floor(rng.xp.bincount(team, minlength=count).astype(np.float64) ** 0.5)[team]
    seats = _floor(seats * rng.between(1.3, 4)) + 2
    person, skew = rng.stream(), rng.between(1, 2.5)
    src, dst = (_floor(person(team * 2**20 + rng.below(seats, rows)) ** skew * n) for _ in range(2))
    return rng.shuffled((src, dst), n, 0.8)


def web(rng: Randomness, rows: int) -> Rows:
    """A crawl: pages link within their site, mostly to its first pages, and to famous sites."""
    n = _vertices(rng, rows, 3, 40)
    src = rng.below(n, rows)
    region = 2 ** min(round(rng.between(9, 15)), n.bit_length() - 1)
    size = _floor(region * 2.0 ** -_floor(rng.stream()(src // region) * 7).astype(np.float64)) + 1
    local = src // size * size + rng.below(size, rows, rng.between(2, 6))
    famous = rng.below(n // region, rows, rng.between(2, 5)) * region
    dst = rng.xp.where(rng.uniform(rows) < rng.between(0.02, 0.3), famous, local % n)
    return rng.shuffled((src, dst), n, 0.2)


def citations(rng: Randomness, rows: int) -> Rows:
    """Growth: each newcomer cites recent work and old classics."""
    n = _vertices(rng, rows, 2, 40)
    src = n - rng.below(n, rows, rng.between(1, 1.6))
    classic = rng.below(src, rows, rng.between(1.5, 4))
    recent = src - 1 - rng.below(src, rows, rng.between(3, 12))
    dst = rng.xp.where(rng.uniform(rows) < rng.between(0.15, 0.9), classic, recent)
    return rng.shuffled((src, dst), n + 1, 0.3)


FAMILIES = {
    family.__name__: family
    for family in (
        *(recursive, power_law, lognormal, onion, even, bipartite, lattice, roads),
        *(small_world, blocks, teams, web, citations),
    )
}


# Skewed and clustered families come round more often: the costly kernels compete on them.
TURNS = (*FAMILIES, "recursive", "teams", "power_law", "blocks")


def generate(family: str, rows: int, rng: Randomness) -> Edges:
    """About `rows` raw rows of one of the `FAMILIES`."""
    return _edges(FAMILIES[family](rng, rows))


def scale_up(src: Array, dst: Array, rows: int, rng: Randomness) -> Edges:
    """A real network, numbered from 0, grown to about `rows` rows with its local shape kept.

    Vertices are cloned, which raises degrees. That network is then copied; a few edges cross
    between copies, and groups of copies share their greatest hubs, as large networks do.
    """
    xp, n, m = rng.xp, int(max(src.max(), dst.max())) + 1, len(src)
    clones = max(1, min(round(rng.between(0.7, 16)), math.isqrt(rows // m)))
    per_copy = m * max(1, round(clones * rng.between(1, clones)))
    copies = max(1, round(rows / per_copy))
    rows = copies * per_copy
    degrees = xp.bincount(src, minlength=n) + xp.bincount(dst, minlength=n)
    hub = degrees > int(2 * m / n * rng.between(3, 30))
    sharing = round(rng.between(1, copies))

    edge, copy = xp.arange(rows) % m, xp.arange(rows) // per_copy
    crossing = rng.uniform(rows) < rng.between(0.005, 0.3)

    def end(vertex: Array, copy: Array) -> Array:
        copy = xp.where(hub[vertex], copy // sharing * sharing, copy)
        return (copy * n + vertex) * clones + rng.below(clones, rows)

    ends = end(src[edge], copy), end(dst[edge], xp.where(crossing, rng.below(copies, rows), copy))
    return _edges(rng.shuffled(ends, copies * n * clones, 0.3))


def _edges(rows: Rows) -> Edges:
    return Edges(rows[0].astype(np.int32), rows[1].astype(np.int32))


# The range of a corpus's usual document length.
GENRES = {
    "queries": (4, 10),
    "posts": (10, 30),
    "reviews": (30, 80),
    "summaries": (80, 200),
    "articles": (200, 600),
    "papers": (600, 3000),
    "books": (3000, 30_000),
}


def generate_corpus(genre: str, tokens: int, rng: Randomness) -> Corpus:
    """About `tokens` tokens. Words follow Zipf's law, and a document leans to a few themes."""
    xp, usual = rng.xp, min(rng.between(*GENRES[genre]), tokens / 20)
    spread = rng.between(2, 30) ** (rng.uniform(int(tokens / usual)) - 0.5)
    lengths = _floor(spread * (tokens / spread.sum())) + 1
    offsets = xp.concatenate([xp.zeros(1, np.int64), xp.cumsum(lengths)])
    tokens = int(offsets[-1])
    words = int(min(tokens**0.5 * rng.between(3, 30), 200_000))
    themes, head = int(rng.between(20, 500)), rng.between(5, 100)

    def zipf(uniform: Array) -> Array:
        return _floor(head * (1 + words / head) ** uniform - head)

    document = xp.searchsorted(offsets, xp.arange(tokens), side="right")
    theme = _floor(rng.stream()(document * 16 + rng.below(16, tokens, 3.0)) * themes)
    ids = zipf(rng.stream()(theme * 4096 + rng.below(4096, tokens, 3.0)))
    return Corpus(offsets, xp.minimum(ids, words - 1).astype(np.int32), words)
