"""`warploom.load`: a version of a store, or a folder that `--out` wrote."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from warploom.api.keywords import naming
from warploom.pipeline.results import COMPARISONS, TRENDS
from warploom.pipeline.versions import Location, Stored, locate, title

if TYPE_CHECKING:
    import polars as pl
    import pyarrow as pa

    from warploom.api.model import Topics
    from warploom.values.triangles import TriangleCount


class Version:
    """One version's results. Each is read, and its bytes checked, on first use."""

    def __init__(self, stored: Stored) -> None:
        self._stored, self._manifest = stored, stored.manifest
        self.name = self._manifest.name
        self.version = self._manifest.version  # 0 for a folder that no store has numbered

    def __repr__(self) -> str:
        return f"<{title(self._manifest)}, with {', '.join(self._manifest.results)}>"

    @property
    def metrics(self) -> dict[str, float]:
        """Each figure by the path that a gate would use, such as `topics.metrics.coherence`."""
        return self._manifest.metrics

    @cached_property
    def topics(self) -> Topics | None:
        """The topic model, as `fit_topics` gives it; None if the version had no text."""
        if "topics" not in self._manifest.values:
            return None
        from warploom.api.model import usable

        stored = self._stored
        names = [each.name for each in (TRENDS, COMPARISONS) if each.name in self._manifest.values]
        answers = {name: stored.value(name) for name in names}
        return usable(stored.model(), stored.records(), stored.access, answers)

    @cached_property
    def triangles(self) -> TriangleCount | None:
        """The count, as `count_triangles` gives it; None if the version had no edges."""
        return cast("TriangleCount | None", self._stored.value("triangles"))

    def summary(self) -> dict[str, Any]:
        """The JSON of `warploom show`."""
        return self._manifest.summary()

    def table(self, name: str) -> pa.Table:
        """One of the tables that `warploom export` writes, such as "documents" or "vertices"."""
        return self._stored.table(name)

    def find(
        self, text: str | None = None, *, like: str | int | None = None, limit: int = 10
    ) -> list[dict[str, Any]]:
        """The documents for some words, a title or an id, or those most `like` the one with an id.

        Gives the JSON of `warploom find`: a list, best first.
        """
        from warploom.pipeline.finding import find

        return find(self._stored, text, like, limit)

    def to_polars(self, name: str) -> pl.DataFrame:
        """`table(name)` as a Polars frame."""
        import polars as pl

        return cast(pl.DataFrame, pl.from_arrow(self.table(name)))


@naming(["store"])
def load(ref: Location, *, store: Location | None = None) -> Version:
    """Open `NAME`, `NAME@3` or `NAME@ALIAS` in a store, or a folder of results.

    `store` is a folder or s3:// address; by default $WARPLOOM_STORE, else ./warploom-store.
    """
    return Version(locate(ref, store))
