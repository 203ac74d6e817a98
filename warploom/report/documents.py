"""The documents that the report can look up and draws on its map: all of them, or a sample."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.formatting import unescaped
from warploom.values.arrays import HostArray, namespace, to_host
from warploom.values.hits import as_text, graph_columns, titles_of
from warploom.values.mixtures import WHOLE
from warploom.values.topics import TopicModel

MOST_DOCUMENTS = 60_000  # about what fits the page
SAMPLE = 10_000  # of a collection that does not fit
_TOPICS = 4  # of each document
_READ_FOR_OPENINGS = 30_000_000  # tokens; a sample's texts lie all over a larger corpus's files
_ROW_BYTES = 50  # in the page, besides its id and title

Texts = Callable[[HostArray], pa.Array]  # the content of some documents


def sample_documents(
    model: TopicModel,
    records: pa.Table | None,
    texts: Texts | None,
    graph_tables: Mapping[str, pa.Table],
    groups_of: Callable[[HostArray], pa.Array] | None = None,
) -> pa.Table:
    """Rows in random order, so that the first of them are a sample too. Weights are in percent."""
    count = model.documents if model.documents <= MOST_DOCUMENTS else SAMPLE
    rows = np.random.default_rng(0).choice(model.documents, count, replace=False)
    held = pa.table({"id": rows}) if records is None else records.take(rows)
    titles = titles_of(held)
    if texts and titles.null_count and model.tokens <= _READ_FOR_OPENINGS:
        titles = titles_of(held, texts(rows))

    mixtures = model.mixtures
    xp = namespace(mixtures.offsets)
    starts, stops = (to_host(mixtures.offsets.take(xp.asarray(at))) for at in (rows, rows + 1))
    cells = starts[:, None] + np.arange(_TOPICS)
    filled = cells < stops[:, None]
    topics, shares = (
        to_host(each.take(xp.asarray(cells[filled]))) for each in (mixtures.topics, mixtures.shares)
    )
    offsets = np.append(0, filled.sum(axis=1).cumsum())
    return pa.table(
        {
            "id": held["id"],
            "title": titles,
            "topics": pa.ListArray.from_arrays(offsets, np.array(model.lineage.ids)[topics]),
            "weights": pa.ListArray.from_arrays(
                offsets, (shares * (100 / WHOLE)).round().astype("u1")
            ),
            **graph_columns(held, graph_tables),
            **({"groups": groups_of(rows)} if groups_of else {}),
        }
    )


def fitting(documents: pa.Table, room: int) -> pa.Table:
    """The first rows, as many as take about `room` bytes of the page."""
    texts = (as_text(documents[name]).fill_null("") for name in ("id", "title"))
    sizes = sum(pc.binary_length(text).to_numpy() for text in texts) + _ROW_BYTES
    return documents.slice(0, int(np.searchsorted(np.cumsum(sizes), room, "right")))


def as_json(documents: pa.Table, more: Mapping[str, Any]) -> str:
    """By columns, for a script element: with no "<", nothing in it can end that element."""
    # Ids become text, since JavaScript's numbers have only 53 bits.
    documents = documents.set_column(0, "id", as_text(documents["id"]))
    columns = documents.to_pydict()
    columns["title"] = [title and unescaped(title) for title in columns["title"]]
    text = json.dumps({**columns, **more}, ensure_ascii=False, separators=(",", ":"))
    return text.replace("<", "\\u003c")
