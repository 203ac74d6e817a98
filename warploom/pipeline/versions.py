"""Finds a stored version, or a folder of results, and loads what it holds."""

from __future__ import annotations

import logging
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from warploom.access import Access
from warploom.errors import InputError
from warploom.formatting import topic_name
from warploom.pipeline.results import RESULTS
from warploom.storage import folders, migrations
from warploom.storage.backend import DamageError
from warploom.storage.codecs import read_table
from warploom.storage.manifest import Manifest
from warploom.storage.objects import Objects
from warploom.storage.store import Store

if TYPE_CHECKING:
    import pyarrow as pa

    from warploom.values.topics import TopicModel

log = logging.getLogger(__name__)

Location = str | os.PathLike[str]


@dataclass(frozen=True)
class Stored:
    """A manifest, and the store or the folder's files that hold what it names."""

    source: Store | Objects
    manifest: Manifest

    @property
    def access(self) -> Access:
        if isinstance(self.source, Store):
            return self.source.access(self.manifest)
        return self.source.backend.access(folders.INDEX)

    def value(self, name: str) -> Any:
        """A result's value, or None if the version lacks it."""
        ref = self.manifest.values.get(name)
        return self.source.load(ref) if ref else None

    def model(self) -> TopicModel:
        """The topic model, with the labels that its topics have now."""
        labels = tuple(topic["label"] for topic in topics_of(self.manifest))
        model: TopicModel = self.value("topics")
        return replace(model, lineage=replace(model.lineage, labels=labels))

    def records(self) -> pa.Table | None:
        """The documents' ids and kept columns."""
        if "topics" not in self.manifest.values:
            return None
        objects = self.source.objects if isinstance(self.source, Store) else self.source
        return migrations.records_of(objects, self.manifest)

    @property
    def table_names(self) -> list[str]:
        held = [result for result in RESULTS if result.name in self.manifest.values]
        made = (name for result in held for name in result.table_names)
        return list(dict.fromkeys([*self.manifest.tables, *made]))

    def table(self, name: str) -> pa.Table:
        table = self._table(name)
        if name == "topic_summary":
            from warploom.values.topic_summary import relabelled  # PyArrow is slow to import

            return relabelled(table, topics_of(self.manifest))
        return table

    def _table(self, name: str) -> pa.Table:
        if name in self.manifest.tables:
            return read_table(self.source.load(self.manifest.tables[name]))
        # A folder's Parquet files are the user's to change, so its tables are made anew.
        held = [result for result in RESULTS if result.name in self.manifest.values]
        makers = {table: result for result in held for table in result.table_names}
        if name not in makers:
            names = ", ".join(self.table_names)
            raise InputError(f"There is no table {name!r}.", f"There are: {names}.")
        return makers[name].tables(self.value(makers[name].name), self.records())[name]


def locate(ref: Location, store: Store | Location | None) -> Stored:
    """What a REF or a folder's path stands for. Where it could be either, the store's wins."""
    if not isinstance(ref, str) or Path(ref).name != ref or ref in ("", ".."):
        return Stored(*folders.read_folder(ref))
    opened = store if isinstance(store, Store) else Store.open(store)
    try:
        manifest = opened.resolve(ref)
    except InputError:
        if folders.is_folder(ref):
            return Stored(*folders.read_folder(ref))
        raise
    if folders.is_folder(ref):
        log.warning("Taking %s from the store. For the folder, write ./%s.", manifest.ref, ref)
    return Stored(opened, manifest)


def label_topic(store: Store, manifest: Manifest, topic: int, text: str) -> None:
    """Label a topic, and keep its word counts for later versions to be judged against."""
    from warploom.topics.lineage import anchor_of, narrowed  # SciPy is slow to import

    with store:
        store.backend.restrict(store.access(manifest))
        anchor = None
        if text and "topics" in manifest.values:
            whole = anchor_of(store.load(manifest.values["topics"]), manifest.version)
            anchor = store.put(narrowed(whole, [topic]))
        store.catalog(manifest.name).label(manifest.version, topic, text, anchor)


def topics_of(manifest: Manifest) -> list[dict[str, Any]]:
    """A version's topics as JSON, or a refusal if it has none."""
    if not manifest.results.get("topics"):
        raise InputError(f"{title(manifest)} has no topics.", "Choose one that was made from text.")
    return list(manifest.results["topics"]["topics"])


def topic_names(stored: Stored) -> dict[int, str]:
    """By id, as the report has them: the label, or else the key words."""
    words = {}
    if ref := stored.manifest.tables.get("topic_summary"):
        with suppress(DamageError):  # its first words name it well enough
            table = read_table(stored.source.load(ref), ["topic", "key_words"])
            words = {row["topic"]: [row["key_words"]] for row in table.to_pylist()}
    return {
        topic["id"]: topic_name({**topic, "words": words.get(topic["id"], topic["words"])})
        for topic in topics_of(stored.manifest)
    }


def title(manifest: Manifest) -> str:
    return manifest.ref if manifest.version else manifest.name
