"""The graphs and corpora to measure, as recipes that are carried out one at a time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from types import ModuleType
from typing import Literal

import numpy as np

from warploom.autotune import generators
from warploom.autotune.generators import Randomness
from warploom.params.lda import LdaParams
from warploom.values.arrays import to_host
from warploom.values.corpus import Corpus
from warploom.values.graph import Edges

_GOLDEN = 0.6180339887498949
_SAMPLERS: tuple[Literal["pooled", "full"], ...] = ("pooled", "full")


@dataclass(frozen=True)
class TrainingGraph:
    name: str
    family: str
    make: Callable[[ModuleType], Edges]  # from numpy or cupy
    triangles: int | None = None  # where known


@dataclass(frozen=True)
class TrainingCorpus:
    name: str
    family: str
    make: Callable[[ModuleType], Corpus]
    params: LdaParams


def size_of(number: int, smallest: int, largest: int) -> int:
    """Sizes that cover the range at any count, and lean to the small end, which costs less."""
    return round(smallest * math.pow(largest / smallest, (number * _GOLDEN % 1) ** 2))


def generated_graphs(count: int, smallest: int, largest: int) -> list[TrainingGraph]:
    """Graphs of each family in turn. A name stands for the same graph in every run."""

    def make(family: str, rows: int, name: str, xp: ModuleType) -> Edges:
        return generators.generate(family, rows, Randomness(xp, name))

    families, inputs = generators.TURNS, []
    for number in range(count):
        family, rows = families[number % len(families)], size_of(number, smallest, largest)
        name = f"{family}#{number}-{rows}"
        inputs.append(TrainingGraph(name, family, partial(make, family, rows, name)))
    return inputs


def scaled_graphs(
    real: Sequence[TrainingGraph], count: int, smallest: int, largest: int
) -> list[TrainingGraph]:
    """Larger versions of `real` networks, one family after another. Each keeps its family."""

    def make(source: TrainingGraph, rows: int, name: str, xp: ModuleType) -> Edges:
        edges = source.make(np)
        if not len(edges):
            return edges
        _, ends = np.unique([to_host(edges.src), to_host(edges.dst)], return_inverse=True)
        src, dst = map(xp.asarray, ends.reshape(2, -1))
        return generators.scale_up(src, dst, rows, Randomness(xp, name))

    families: dict[str, list[TrainingGraph]] = {}
    for graph in real:
        families.setdefault(graph.family, []).append(graph)
    sources = [graph for turn in zip_longest(*families.values()) for graph in turn if graph]
    inputs = []
    for number in range(count):
        source, rows = sources[number % len(sources)], size_of(number, smallest, largest)
        name = f"{source.name}#{number}-{rows}"
        inputs.append(TrainingGraph(name, source.family, partial(make, source, rows, name)))
    return inputs


def settings_of(
    name: str, family: str, make: Callable[[ModuleType], Corpus]
) -> list[TrainingCorpus]:
    """A real corpus under each sampler, with few and with many topics."""
    return [
        TrainingCorpus(f"{name}#{s}-{k}", family, make, LdaParams(topics=k, sampler=s))
        for s in _SAMPLERS
        for k in (20, 500)
    ]


def generated_corpora(count: int, smallest: int, largest: int) -> list[TrainingCorpus]:
    """Corpora of each genre in turn, each with its own sampler and number of topics."""

    def make(genre: str, tokens: int, name: str, xp: ModuleType) -> Corpus:
        return generators.generate_corpus(genre, tokens, Randomness(xp, name))

    genres, inputs = list(generators.GENRES), []
    for number in range(count):
        genre, tokens = genres[number % len(genres)], size_of(number, smallest, largest)
        name = f"{genre}#{number}-{tokens}"
        topics = round(Randomness(np, f"topics of {name}").between(10, 4000))
        params = LdaParams(topics=topics, sampler=_SAMPLERS[number % len(_SAMPLERS)])
        inputs.append(TrainingCorpus(name, genre, partial(make, genre, tokens, name), params))
    return inputs
