"""The little that a report needs of a version's large values."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, eq=False)
class Overview:
    """A run stores it, so that drawing a report loads no model, graph or table."""

    shown: dict[str, Any]  # what each result's `page` gave, by its name
    # A row for each of the largest topics, largest first: its words, and its circle on the map.
    topics: pa.Table | None = None
    # All documents or a sample, in random order, with the columns of a hit of `find`.
    documents: pa.Table | None = None
