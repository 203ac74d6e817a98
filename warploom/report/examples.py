"""Picks the documents that the report names, and keeps the title and opening of each."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from warploom.formatting import shortened
from warploom.report.ranking import best, cells_by_topic
from warploom.values.arrays import HostArray
from warploom.values.ids import match_ids
from warploom.values.inputs import Documents
from warploom.values.topics import TopicModel

REVISION = 1  # raise it when the same model and documents give another table
PER_TOPIC = 5
_TITLE_CHARACTERS = 100
_EXCERPT_CHARACTERS = 240
_SCANNED = 8 * _EXCERPT_CHARACTERS  # more than is kept, as runs of white space are collapsed
_TITLE_COLUMNS = ("title", "headline", "subject", "name")
_SERIAL_ID = re.compile(r"(^|:)\d+$|\d{3}")
_PRIOR_TOKENS = 30  # added to each length, so that very short documents do not rank first


def examples_table(
    model: TopicModel,
    records: pa.Table | None = None,
    documents: Documents | None = None,
    linked: Sequence[Any] = (),
) -> pa.Table:
    """Each topic's most typical documents, best first, then those with a vertex id in `linked`.

    The columns are `id`, `title` and `excerpt` (null without the documents), and for the typical
    ones `topic` and its `weight` in the document.
    """
    counts, lengths = model.doc_topic, np.diff(model.offsets)
    rows = counts.rows()
    scores = counts.values / (lengths + _PRIOR_TOKENS)[rows]
    highest = np.zeros(model.n_topics)
    np.maximum.at(highest, counts.columns, scores)
    good = np.flatnonzero(scores >= highest[counts.columns] / 2)
    groups = (good[cells] for cells in cells_by_topic(counts.columns[good], model.n_topics))
    cells = np.concatenate([group[best(scores[group], PER_TOPIC)] for group in groups])

    records = pa.table({"id": np.arange(model.documents)}) if records is None else records
    ids = records["id"]
    found = match_ids(pa.array([str(vertex) for vertex in linked]), ids) if linked else ()
    others = sorted({row for row in found if row >= 0})
    chosen, blank = np.array([*rows[cells], *others], np.int64), [None] * len(others)
    openings = {} if documents is None else _openings(documents, records, np.unique(chosen))
    texts = [openings.get(row, (None, None)) for row in chosen.tolist()]
    topics = [model.lineage.ids[topic] for topic in counts.columns[cells]]
    return pa.table(
        {
            "id": ids.take(chosen),
            "topic": pa.array(topics + blank, pa.int32()),
            "weight": pa.array(
                [*counts.values[cells] / lengths[rows[cells]], *blank], pa.float64()
            ),
            "title": pa.array([title for title, _ in texts], pa.string()),
            "excerpt": pa.array([excerpt for _, excerpt in texts], pa.string()),
        }
    )


def _openings(
    documents: Documents, records: pa.Table, rows: HostArray
) -> dict[int, tuple[str | None, str]]:
    openings, start = {}, 0
    for batch in documents.batches():
        for row in rows[(start <= rows) & (rows < start + len(batch))].tolist():
            (content,) = batch.slice(row - start, 1).column(0).to_pylist()
            openings[row] = _opening(content, records.slice(row, 1).to_pylist()[0])
        start += len(batch)
    return openings


def _opening(content: str | list[str] | None, record: dict[str, Any]) -> tuple[str | None, str]:
    """A document's title and excerpt.

    The title comes from a kept column. Without one, and if the id is only a serial number, it is
    the first line, provided that this is short and followed by a blank line.
    """
    text = content if isinstance(content, str) else " ".join(map(str, content or ()))
    text = text[:_SCANNED].strip()
    title = next((v for k, v in record.items() if k.lower() in _TITLE_COLUMNS and v), None)
    first, _, rest = (part.strip() for part in text.replace("\r\n", "\n").partition("\n\n"))
    heading = len(first) <= _TITLE_CHARACTERS and "\n" not in first and first[-1:] not in ".,:;"
    nameless = title is None and _SERIAL_ID.search(str(record["id"]))
    if rest and heading and (nameless or title == first):
        title, text = first, rest
    return (
        None if title is None else shortened(" ".join(str(title).split()), _TITLE_CHARACTERS),
        shortened(" ".join(text.split()), _EXCERPT_CHARACTERS),
    )
