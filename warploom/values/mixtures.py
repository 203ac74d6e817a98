"""Documents' topics and their weights, compact enough to store and to keep on a GPU."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from warploom.values.arrays import Array, HostArray, namespace, to_host
from warploom.values.counts import SparseCounts

WHOLE = 1 << 15  # a document's shares sum to this, so that sums over documents are exact
LEADING = 16  # the most topics that inference gives a document


@dataclass(frozen=True, eq=False)
class Mixtures:
    """CSR, on the host or one GPU. A row has its heaviest topic first, or none without words."""

    offsets: Array  # int64
    topics: Array  # uint16: positions in the model, not ids
    shares: Array  # uint16, of WHOLE

    @classmethod
    def of_counts(cls, counts: SparseCounts) -> Mixtures:
        """From each document's tokens by topic. These rows may be longer than LEADING."""
        rows, sums = counts.rows(), counts.row_sums()
        order = np.argsort((rows.astype(np.int64) << 32) - counts.values, kind="stable")
        values = counts.values[order].astype(np.int64)
        shares = values * WHOLE // sums[rows]
        firsts = counts.offsets[:-1][sums > 0]
        shares[firsts] += WHOLE - np.add.reduceat(shares, firsts)
        return cls(counts.offsets, counts.columns[order], shares.astype(np.uint16))

    @classmethod
    def stack(cls, parts: Sequence[Mixtures]) -> Mixtures:
        """The rows of each part in turn. The parts are in one place."""
        if len(parts) == 1:
            return parts[0]
        xp = namespace(parts[0].offsets)
        starts = np.cumsum([0, *(len(part.topics) for part in parts[:-1])]).tolist()
        ends = [part.offsets[1:] + start for part, start in zip(parts, starts, strict=True)]
        return cls(
            xp.concatenate([parts[0].offsets[:1], *ends]),
            xp.concatenate([part.topics for part in parts]),
            xp.concatenate([part.shares for part in parts]),
        )

    @property
    def documents(self) -> int:
        return len(self.offsets) - 1

    def part(self, start: int, stop: int) -> Mixtures:
        """Its rows start..stop."""
        offsets = self.offsets[start : stop + 1]
        own = slice(int(offsets[0]), int(offsets[-1]))
        return Mixtures(offsets - own.start, self.topics[own], self.shares[own])

    def to_host(self) -> Mixtures:
        return Mixtures(to_host(self.offsets), to_host(self.topics), to_host(self.shares))

    def weights(self) -> Array:
        """The shares as float32, of which a row's sum to exactly 1."""
        return self.shares * np.float32(1 / WHOLE)

    def main(self) -> HostArray:
        """Per document, its heaviest topic as int32, or -1."""
        offsets, xp = to_host(self.offsets), namespace(self.topics)
        main, filled = np.full(self.documents, -1, np.int32), np.diff(offsets) > 0
        main[filled] = to_host(self.topics.take(xp.asarray(offsets[:-1][filled])))
        return main
