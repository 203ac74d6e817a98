"""Sums up a version's large values for its report: in the run, or later if none was stored."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import pyarrow as pa

from warploom.pipeline.results import RESULTS
from warploom.pipeline.versions import Stored
from warploom.report.documents import Texts, sample_documents
from warploom.report.layout import Place
from warploom.report.profiles import places_in, profile_topics
from warploom.storage.backend import DamageError
from warploom.values.hits import GRAPH_TABLES
from warploom.values.overview import Overview
from warploom.values.topics import TopicModel

REVISION = 7  # raise it when the same values give another overview, by any result's `page` too


def make_overview(
    values: Mapping[str, Any],
    records: pa.Table | None,
    texts: Texts | None = None,
    profiles: pa.Table | None = None,
    together: pa.Table | None = None,
) -> Overview:
    """`values` are the results', by name. Without `profiles`, the topics get a new map.

    `together` has the vertices that each document names, if its cell made their edges.
    """
    held = [result for result in RESULTS if result.name in values]
    shown = {result.name: result.page(values[result.name]) for result in held}
    if "topics" not in values:
        return Overview(shown)
    tables = {
        name: table
        for result in held
        if shown[result.name] is not None and GRAPH_TABLES.keys() & set(result.table_names)
        for name, table in result.tables(values[result.name], records).items()
    }
    model = values["topics"]
    groups_of = None
    if together and "members" in tables:
        from warploom.analyses.groups.documents import groups_naming  # slow to import

        groups_of = partial(groups_naming, together, tables["members"])
    documents = sample_documents(model, records, texts, tables, groups_of)
    return Overview(shown, profiles or profile_topics(model, {}), documents)


def profiles_after(before: Stored | None, model: TopicModel) -> pa.Table:
    """The topics' words, and a map on which they keep the places that they had."""
    return profile_topics(model, _places(before))


def overview_of(stored: Stored, before: Stored | None = None) -> Overview:
    """The one that its run stored. A folder, or an earlier release's version, may have none."""
    overview: Overview | None = stored.value("overview")
    if overview is None:
        names = [result.name for result in RESULTS if result.name in stored.manifest.values]
        values = {name: stored.value(name) for name in names}
        profiles = profiles_after(before, values["topics"]) if "topics" in values else None
        overview = make_overview(values, stored.records(), profiles=profiles)
    return overview


def _places(stored: Stored | None) -> dict[int, Place]:
    if stored is not None and "topics" in stored.manifest.values:
        with suppress(DamageError):  # a new map is better than no version
            overview: Overview | None = stored.value("overview")
            return places_in(
                overview.topics if overview else profile_topics(stored.value("topics"), {})
            )
    return {}
