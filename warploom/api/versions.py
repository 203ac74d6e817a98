"""Stored results for Python callers: a version of a store, or a folder that `--out` wrote."""

from __future__ import annotations

import logging
import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from warploom.api.keywords import naming
from warploom.errors import InputError
from warploom.storage import folders
from warploom.storage.codecs import read_table
from warploom.storage.manifest import Manifest
from warploom.storage.objects import Objects
from warploom.storage.store import Store

if TYPE_CHECKING:
    import polars as pl
    import pyarrow as pa

    from warploom.api.model import Topics
    from warploom.values.cohesion import Cohesion
    from warploom.values.inputs import Documents
    from warploom.values.refs import Ref
    from warploom.values.topics import TopicModel
    from warploom.values.triangles import TriangleCount

log = logging.getLogger(__name__)

Location = str | os.PathLike[str]


class Version:
    """One version's results. Each is read, and its bytes checked, on first use."""

    def __init__(self, files: Store | Objects, manifest: Manifest) -> None:
        self._files = files
        self._manifest = manifest
        self.name = manifest.name
        self.version = manifest.version  # 0 for a folder that no store has numbered

    def __repr__(self) -> str:
        return f"<{_title(self._manifest)}, with {', '.join(self._manifest.results)}>"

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

        return usable(stored_model(self._files, self._manifest))

    @cached_property
    def triangles(self) -> TriangleCount | None:
        """The count, as `count_triangles` gives it; None if the version had no edges."""
        ref = self._manifest.values.get("triangles")
        return self._files.load(ref) if ref else None

    def summary(self) -> dict[str, Any]:
        """The JSON of `warploom show`."""
        return self._manifest.summary()

    def table(self, name: str) -> pa.Table:
        """One of the tables that `warploom export` writes, such as "documents" or "vertices"."""
        if name in self._manifest.tables:
            return read_table(self._files.load(self._manifest.tables[name]))
        tables = dict.fromkeys(self._manifest.tables)
        if isinstance(self._files, Objects):  # a folder's Parquet files are the user's to change
            tables |= folders.result_tables(self.topics, self.triangles)
        if name not in tables:
            raise InputError(f"There is no table {name!r}.", f"There are: {', '.join(tables)}.")
        return tables[name]

    def to_polars(self, name: str) -> pl.DataFrame:
        """`table(name)` as a Polars frame."""
        import polars as pl

        return cast(pl.DataFrame, pl.from_arrow(self.table(name)))


@naming(["store"])
def load(ref: Location, *, store: Location | None = None) -> Version:
    """Open `NAME`, `NAME@3` or `NAME@ALIAS` in a store, or a folder of results.

    `store` is a folder or s3:// address; by default $WARPLOOM_STORE, else ./warploom-store.
    """
    return Version(*locate(ref, store))


def locate(ref: Location, store: Store | Location | None) -> tuple[Store | Objects, Manifest]:
    """What a REF or a folder's path stands for. Where it could be either, the store's wins."""
    if not isinstance(ref, str) or Path(ref).name != ref or ref in ("", ".."):
        return folders.read_folder(ref)
    opened = store if isinstance(store, Store) else Store.open(store)
    try:
        manifest = opened.resolve(ref)
    except InputError:
        if folders.is_folder(ref):
            return folders.read_folder(ref)
        raise
    if folders.is_folder(ref):
        log.warning("Taking %s from the store. For the folder, write ./%s.", manifest.ref, ref)
    return opened, manifest


def stored_model(files: Store | Objects, manifest: Manifest) -> TopicModel:
    """A version's topic model as plain data, with the labels that its topics have now."""
    labels = tuple(topic["label"] for topic in topics_of(manifest))
    model: TopicModel = files.load(manifest.values["topics"])
    return replace(model, lineage=replace(model.lineage, labels=labels))


def topics_of(manifest: Manifest) -> list[dict[str, Any]]:
    """A version's topics as JSON, or a refusal if it has none."""
    if not manifest.results.get("topics"):
        raise InputError(
            f"{_title(manifest)} has no topics.",
            hint="Choose one that was made from text.",
        )
    return list(manifest.results["topics"]["topics"])


def _title(manifest: Manifest) -> str:
    return manifest.ref if manifest.version else manifest.name


def store_tables(
    store: Store,
    *,
    topics: TopicModel | None = None,
    triangles: TriangleCount | None = None,
    cohesion: Cohesion | None = None,
    documents: Documents | None = None,
) -> dict[str, Ref]:
    """Store the `tables` of a Manifest. With `documents`, each topic's examples get excerpts."""
    from warploom.report.examples import examples_table
    from warploom.report.vertices import top_vertices

    tables = folders.result_tables(topics, triangles)
    if topics is not None:
        linked = top_vertices(tables["vertices"]) if triangles is not None else []
        if cohesion is not None:
            linked += [row for rows in cohesion.topics["embedded"].to_pylist() for row in rows]
        tables["examples"] = examples_table(topics, documents, [row["id"] for row in linked])
    if cohesion is not None:
        tables |= cohesion.tables()
    return {name: store.put_table(table) for name, table in tables.items()}
