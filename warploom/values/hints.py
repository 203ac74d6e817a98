"""What is known of documents besides their words, and what a model learns of it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from warploom.values.arrays import Array, HostArray
from warploom.values.graph import Graph

VECTORS = "warploom vectors"  # the column of the records that `vectors_column` becomes
_WIDENED = 1 << 16  # numbers held as float64 at once


@dataclass(frozen=True, eq=False)
class Links:
    """A graph, and the documents' places in it. Several may share a vertex, such as an author."""

    graph: Graph
    vertices: Array  # int32 per document: its vertex's number, or -1


@dataclass(frozen=True, eq=False)
class Hints:
    links: Links | None = None
    vectors: HostArray | None = None  # floats, a row per document; all 0 where it has none


@dataclass(frozen=True, eq=False)
class TopicVectors:
    """Where a model's topics lie among the documents' vectors."""

    origin: HostArray  # float32: the mean of the unit vectors
    centres: HostArray  # float32 unit rows, from the origin; 0 for a topic with no documents
    sharpness: float  # a topic's chance grows as exp(sharpness * cosine)
    weight: float  # of those chances in a mixture


def unit(rows: HostArray) -> HostArray:
    """As float32 of length 1. A row of zeros stays."""
    found, step = np.empty(rows.shape, np.float32), _WIDENED // max(rows.shape[1], 1) + 1
    for start in range(0, len(rows), step):
        wide = rows[start : start + step].astype(np.float64)
        lengths = np.sqrt(np.square(wide).sum(axis=1, keepdims=True))
        found[start : start + step] = wide / np.where(lengths > 0, lengths, 1)
    return found
