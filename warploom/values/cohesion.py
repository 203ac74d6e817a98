"""How the topics of documents line up with the links between them."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa

SHOWN_PAIRS = 20
NO_MATCH = "no vertex has the id of a document"


@dataclass(frozen=True, eq=False)
class Cohesion:
    """A vertex has the main topic of the document with its id.

    Each `shuffled_` figure is the exact mean over all shuffles of those topics.
    """

    documents: int
    vertices: int
    matched: int  # vertices whose id is a document's
    triangles: int  # in the whole graph
    # A row per topic: topic, documents; then edges, triangles, clustering and transitivity within
    # it, each also shuffled; and embedded, a list of {id, triangles, shuffled_triangles}.
    topics: pa.Table
    # A row per pair of topics that share a triangle, those furthest above chance first:
    # topic, other, triangles, shuffled_triangles.
    pairs: pa.Table
    pairs_exact: bool  # else the triangles found are estimated from a sample
    triangles_with_topics: int | None = None  # at all three corners; None if they were not counted

    @property
    def reason(self) -> str | None:
        """Why there are no shares, or None if there are."""
        if not self.matched:
            return NO_MATCH
        if not self.triangles:
            return "the graph has no triangles"
        if self.triangles_with_topics == 0:
            return "no triangle has a document with a topic at all three corners"
        return None

    @property
    def within_topic_share(self) -> float | None:
        """The share of all triangles whose three corners have one topic."""
        return self._share("triangles")

    @property
    def shuffled_share(self) -> float | None:
        return self._share("shuffled_triangles")

    def summary(self) -> dict[str, Any]:
        """The `cohesion` object of a run's JSON."""
        return {
            "within_topic_share": self.within_topic_share,
            "shuffled_share": self.shuffled_share,
            "reason": self.reason,
            "matched": self.matched,
            "documents": self.documents,
            "vertices": self.vertices,
            "topics": self.topics.to_pylist(),
            "pairs": self.pairs.slice(0, SHOWN_PAIRS).to_pylist(),
            "pairs_exact": self.pairs_exact,
        }

    def _share(self, column: str) -> float | None:
        return None if self.reason else math.fsum(self.topics[column].to_pylist()) / self.triangles
