"""Picks the documents that the report names, and keeps the title and opening of each."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from warploom.formatting import shortened
from warploom.parallel import in_order
from warploom.values.arrays import HostArray
from warploom.values.hits import titles_of
from warploom.values.ids import match_ids
from warploom.values.mixtures import WHOLE
from warploom.values.topics import TopicModel

REVISION = 2  # raise it when the same model and documents give another table
PER_TOPIC = 5
_TITLE_CHARACTERS = 100
_EXCERPT_CHARACTERS = 240
_SCANNED = 8 * _EXCERPT_CHARACTERS  # more than is kept, as runs of white space are collapsed
_SERIAL_ID = re.compile(r"(^|:)\d+$|\d{3}")
_SAMPLE = 1 << 17  # documents
_PRIOR_TOKENS = 30  # added to each length, so that very short documents do not rank first


def examples_table(
    model: TopicModel,
    records: pa.Table | None = None,
    texts: Callable[[HostArray], pa.Array] | None = None,
    linked: Sequence[Any] = (),
    typical: pa.Table | None = None,
) -> pa.Table:
    """Each topic's most typical documents, best first, then those with a vertex id in `linked`.

    The columns are `id`, `title` and `excerpt` (null without `texts`, which gives the content of
    some rows), and for the typical ones `topic` and its `weight` in the document. `typical` is the
    table without `linked`, if that is at hand.
    """
    records = pa.table({"id": np.arange(model.documents)}) if records is None else records
    if typical is None:
        rows, topics, weights = _typical(model)
        ids = [model.lineage.ids[k] for k in topics]
        typical = _described(rows, ids, weights.tolist(), records, texts)
    others = np.array(_rows_with(linked, records["id"]) if linked else [], np.int64)
    blank = [None] * len(others)
    return pa.concat_tables([typical, _described(others, blank, blank, records, texts)])


def _described(
    chosen: HostArray,
    topics: Sequence[int | None],
    weights: Sequence[float | None],
    records: pa.Table,
    texts: Callable[[HostArray], pa.Array] | None,
) -> pa.Table:
    theirs = records.take(chosen)
    openings: list[tuple[str | None, str | None]] = [(None, None)] * len(chosen)
    if texts is not None and len(chosen):
        columns = texts(chosen), theirs["id"], titles_of(theirs)
        openings = list(map(_opening, *(column.to_pylist() for column in columns)))
    return pa.table(
        {
            "id": theirs["id"],
            "topic": pa.array(topics, pa.int32()),
            "weight": pa.array(weights, pa.float64()),
            "title": pa.array([title for title, _ in openings], pa.string()),
            "excerpt": pa.array([excerpt for _, excerpt in openings], pa.string()),
        }
    )


def _typical(model: TopicModel) -> tuple[HostArray, HostArray, HostArray]:
    """Rows, topics and weights: each topic's best, but none with under half its best's score."""
    mixtures, lengths = model.mixtures.to_host(), np.diff(model.offsets)
    trust = (lengths / (lengths + _PRIOR_TOKENS)).astype(np.float32)

    def ranked(cells: HostArray) -> tuple[HostArray, HostArray, HostArray, HostArray]:
        """The cells by topic and falling score, their rows and scores, and their ranks from 0."""
        rows = np.searchsorted(mixtures.offsets, cells, "right") - 1
        scores = mixtures.shares[cells] * trust[rows]
        order = np.lexsort((-scores, mixtures.topics[cells]))
        topics = mixtures.topics[cells[order]]
        ranks = np.arange(len(cells)) - np.searchsorted(topics, topics)
        return cells[order], rows[order], scores[order], ranks

    # A sample shows what score each topic's best must reach, which spares sorting the rest.
    sample = np.arange(0, model.documents, model.documents // _SAMPLE + 1)
    cells, _, scores, ranks = ranked(
        mixtures.offsets[sample[np.diff(mixtures.offsets)[sample] > 0]]
    )
    floors, last = np.zeros(model.n_topics, np.float32), ranks == PER_TOPIC - 1
    floors[mixtures.topics[cells[last]]] = scores[last]

    def contenders(start: int) -> HostArray:
        bounds = mixtures.offsets[start : start + _SAMPLE + 1]
        own = slice(bounds[0], bounds[-1])
        scores = mixtures.shares[own] * np.repeat(trust[start : start + _SAMPLE], np.diff(bounds))
        cells = np.flatnonzero(scores >= floors.take(mixtures.topics[own])) + own.start
        return cells if len(cells) < _SAMPLE // 8 else np.sort(leading(cells)[0])

    def leading(cells: HostArray) -> tuple[HostArray, HostArray]:
        cells, rows, scores, ranks = ranked(cells)
        kept = (ranks < PER_TOPIC) & (scores >= scores[np.arange(len(cells)) - ranks] / 2)
        return cells[kept], rows[kept]

    cells, rows = leading(np.concatenate([*in_order(contenders, range(0, len(trust), _SAMPLE))]))
    return rows, mixtures.topics[cells], mixtures.shares[cells] / WHOLE


def _rows_with(vertices: Sequence[Any], ids: pa.ChunkedArray) -> list[int]:
    """The first row with each of these ids. The few are hashed, and the many looked up."""
    found = match_ids(ids, pa.array([str(vertex) for vertex in vertices]))
    rows = np.flatnonzero(found >= 0)
    return sorted(rows[np.unique(found[rows], return_index=True)[1]].tolist())


def _opening(
    content: str | list[str] | None, id_: object, title: str | None
) -> tuple[str | None, str]:
    """A document's title and excerpt.

    The title comes from a kept column. Without one, and if the id is only a serial number, it is
    the first line, provided that this is short and followed by a blank line.
    """
    text = content if isinstance(content, str) else " ".join(map(str, content or ()))
    text = text[:_SCANNED].strip()
    first, _, rest = (part.strip() for part in text.replace("\r\n", "\n").partition("\n\n"))
    heading = len(first) <= _TITLE_CHARACTERS and "\n" not in first and first[-1:] not in ".,:;"
    nameless = title is None and _SERIAL_ID.search(str(id_))
    if rest and heading and (nameless or title == first):
        title, text = first, rest
    return (
        None if title is None else shortened(" ".join(title.split()), _TITLE_CHARACTERS),
        shortened(" ".join(text.split()), _EXCERPT_CHARACTERS),
    )
