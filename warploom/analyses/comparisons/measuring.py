"""Each topic's share by the values of some columns, and where those differ beyond chance."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.analyses.shares import (
    TAIL,
    Sums,
    check_size,
    exceeds,
    share_columns,
    sums_by_group,
)
from warploom.errors import InputError
from warploom.readers.tables.cells import as_text, is_list, unlisted
from warploom.readers.tables.table import plain_name
from warploom.values.answers import Comparisons
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, to_numpy
from warploom.values.key_words import key_words
from warploom.values.topics import TopicModel

_LISTED = 50  # differences in a column's JSON


def compare(model: TopicModel, records: pa.Table | None, columns: Sequence[str]) -> Comparisons:
    mixtures, topics, words = model.mixtures.to_host(), model.n_topics, key_words(model)
    worded, ids = np.diff(mixtures.offsets) > 0, np.array(model.lineage.ids, np.int32)
    tables, summaries = [], []
    for name in dict.fromkeys(_column(records, wanted) for wanted in columns):
        assert records is not None
        rows, groups, values = _groups(records[name].combine_chunks(), worded)
        column = re.sub("(_kept)+$", "", name)
        check_size(len(values), f"values of {column!r}", topics, "Compare by a coarser column.")
        sums = whole = sums_by_group(mixtures, topics, rows, groups, len(values))
        if (np.diff(rows) == 0).any():  # a document with several values counts once in the whole
            rows = np.unique(rows)
            whole = sums_by_group(mixtures, topics, rows, np.zeros_like(rows), 1)
        others = Sums(*(each.sum(axis=0) - own for each, own in zip(whole, sums, strict=True)))
        table = {
            "column": pa.repeat(column, len(values) * topics),
            "value": values.take(np.repeat(np.arange(len(values)), topics)),
            "topic": np.tile(ids, len(values)),
            **{key: cells.ravel() for key, cells in share_columns(sums).items()},
        }
        tables.append(pa.table(table))
        found = _differences(sums, others)
        differences: list[dict[str, Any]] = [
            {
                "value": values[group].as_py(),
                "topic": int(ids[k]),
                "words": words[k],
                "share": float(sums.weights[group, k] / sums.documents[group, 0]),
                "others": float(others.weights[group, k] / others.documents[group, 0]),
            }
            for group, k in found[:_LISTED].tolist()
        ]
        counts = {"values": len(values), "differing": len(found)}
        summaries.append({"column": column, **counts, "differences": differences})
    return Comparisons(pa.concat_tables(tables), summaries)


def _column(records: pa.Table | None, wanted: str) -> str:
    """Its name among the records. The readers take any spelling, and rename one that clashes."""
    names: list[str] = [] if records is None else records.column_names
    spellings = (f"{wanted}_kept", wanted)
    found = [name for each in spellings for name in names if name == each]
    found += [name for each in spellings for name in names if plain_name(name) == plain_name(each)]
    if not found:
        raise InputError(
            f"The documents have no column called {wanted!r} to compare by.",
            hint=f"Give --compare-column its name. They have: {', '.join(names) or 'none'}.",
        )
    return found[0]


def _groups(column: pa.Array, worded: HostArray) -> tuple[HostArray, HostArray, pa.Array]:
    """Rising rows, the group of each, and the groups' values, commonest first."""
    cells, rows = unlisted(column) if is_list(column) else (column, np.arange(len(column)))
    cells = pc.utf8_trim_whitespace(as_text(cells)).fill_null("")
    kept = worded[rows] & (to_numpy(pc.binary_length(cells)) > 0)
    encoded = cells.filter(from_numpy(kept)).dictionary_encode()
    rows, groups, values = rows[kept], to_numpy(encoded.indices), encoded.dictionary
    if is_list(column) and len(values):  # a list may name a value twice
        rows, groups = np.divmod(
            np.unique(rows.astype(np.int64) * len(values) + groups), len(values)
        )
    order = np.argsort(-np.bincount(groups), kind="stable")
    return rows, np.argsort(order)[groups], values.take(order).cast(pa.string())


def _differences(sums: Sums, others: Sums) -> HostArray:
    """The groups and topics whose share is above that in the other documents, furthest first.

    The 5% chance of a false finding is shared among all the pairs (Bonferroni).
    """
    compared = np.flatnonzero(others.documents[:, 0])
    sums, others = (Sums(*(each[compared] for each in side)) for side in (sums, others))
    groups, topics = np.nonzero(exceeds(sums, others, 2 * TAIL / max(sums.weights.size, 1)))
    order = np.argsort((others.means - sums.means)[groups, topics], kind="stable")
    return np.column_stack([compared[groups], topics])[order]
