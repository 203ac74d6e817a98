"""Edge lists as they were given, and the simple oriented graph that is built from them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from warploom.errors import InputError
from warploom.values.arrays import Array, HostArray, to_host

if TYPE_CHECKING:
    import pyarrow as pa

MOST_VERTICES = 2**31 - 1
NO_TIME = -(2**63)


@dataclass(frozen=True, eq=False)
class Edges:
    """Raw rows: loops, repeats and both directions may occur.

    Without `names`, the values are the user's own integer ids, of any width, sign and spread.
    With it, they are positions in `names`, and every name is a vertex, with or without an edge.
    """

    src: Array
    dst: Array
    names: pa.Array | None = None
    times: HostArray | None = None  # of each row, in int64 microseconds since 1970, or NO_TIME

    def __post_init__(self) -> None:
        if self.src.ndim != 1 or self.src.shape != self.dst.shape:
            raise InputError(
                f"The sources have shape {self.src.shape} and the targets {self.dst.shape}.",
                hint="Give two flat arrays of equal length, one entry per edge.",
            )
        if self.src.dtype.kind not in "iu" or self.dst.dtype.kind not in "iu":
            raise InputError(
                f"Vertex ids must be integers here, not {self.src.dtype} and {self.dst.dtype}.",
                hint="Convert them to integers, or give the edges as a data frame.",
            )

    def __len__(self) -> int:
        return len(self.src)


@dataclass(frozen=True, eq=False)
class Graph:
    """A simple graph in CSR form, on the host or on one GPU.

    Vertices are numbered 0..size-1. An edge is stored once, in the row of its lower number, and
    rows are sorted. So a triangle u < v < w is found once: v and w in row u, and w in row v.
    """

    offsets: Array  # size + 1; int32, or int64 where the edges need it
    neighbors: Array  # int32
    ranked: bool = False  # numbers rise with degree (roughly: repeats may be counted in)
    ids: Array | None = None  # number -> value in the `Edges`; None where they are equal
    present: Array | None = None  # bool: vertices even without an edge; None where all are
    names: pa.Array | None = None  # as in the `Edges`
    self_loops: int = 0
    repeats: int = 0

    def __post_init__(self) -> None:
        for column in (self.ids, self.present):
            if column is not None and len(column) != self.size:
                raise ValueError(f"{len(column)} entries for {self.size} vertex numbers")

    @classmethod
    def empty(cls) -> Graph:
        return cls(np.zeros(1, np.int32), np.zeros(0, np.int32))

    @property
    def size(self) -> int:
        """How many vertex numbers there are, unused ones included."""
        return len(self.offsets) - 1

    @property
    def edges(self) -> int:
        return len(self.neighbors)

    def to_host(self) -> Graph:
        """The same graph in NumPy arrays."""
        return self.moved(to_host)

    def moved(self, move: Callable[[Array], Array]) -> Graph:
        """The same graph, with its arrays wherever `move` puts them."""
        return replace(
            self,
            offsets=move(self.offsets),
            neighbors=move(self.neighbors),
            ids=None if self.ids is None else move(self.ids),
            present=None if self.present is None else move(self.present),
        )
