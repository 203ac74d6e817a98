"""Counts a query's terms in runs of documents, and scores the documents by BM25."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from warploom.analyses.search.query import Query
from warploom.entities import ENTITY, meanings
from warploom.parallel import each
from warploom.values.arrays import HostArray

_SATURATION, _LENGTH_WEIGHT = 1.2, 0.75  # BM25's k1 and b
_OTHER_FORM = 0.3  # what all other forms of a term together add to its count
_TITLE_WEIGHT = 2.0
_LEAST_RARITY = 0.5  # of the terms that a hit has, so that "the" alone makes none


class Counts(NamedTuple):
    """A cell for each term in each document, of a run of documents."""

    first: int
    lengths: HostArray  # of each document, in bytes
    rows: HostArray  # from the first
    terms: HostArray
    counts: HostArray


def count(query: Query, texts: pa.Array, first: int) -> Counts:
    series, width = pl.Series(texts), len(query.terms) + 1
    if (plain := unescaped(series)) is not series:
        series, texts = plain, plain.to_arrow()
    matches = _matches(query, texts, series)
    rows = np.repeat(np.arange(len(series)), matches.list.len().fill_null(0).to_numpy())
    encoded = matches.to_arrow().flatten().dictionary_encode()
    credits = [query.credits(match) for match in encoded.dictionary.to_pylist()]
    sizes = np.array([len(some) for some in credits], np.int64)
    terms, exact = np.array([c for some in credits for c in some], np.int64).reshape(-1, 2).T
    # A match may hold no term, or, if it is the phrase, all of them.
    spellings = pl.Series(encoded.indices).to_numpy()
    held = sizes[spellings]
    at = np.repeat(sizes.cumsum()[spellings] - held.cumsum(), held) + np.arange(held.sum())
    cells, owners = np.unique(np.repeat(rows, held) * width + terms[at], return_inverse=True)
    counts = np.bincount(owners, exact[at], len(cells))
    counts = counts + _OTHER_FORM * (np.bincount(owners, minlength=len(cells)) > counts)
    lengths = series.str.len_bytes().fill_null(0).to_numpy()
    rows, terms = np.divmod(cells, width)
    return Counts(first, lengths, rows.astype("i4"), terms.astype("u1"), counts.astype("f4"))


def unescaped(texts: pl.Series) -> pl.Series:
    """With what their entities stand for, as the model read them. `texts` if none has one."""
    escaping = texts.filter(texts.str.contains("&", literal=True))
    entities = escaping.str.extract_all(ENTITY).to_arrow().flatten().unique().to_pylist()
    return texts.str.replace_many(meanings(entities), leftmost=True) if entities else texts


def scores(
    query: Query, documents: int, texts: Sequence[Counts], titles: Sequence[Counts]
) -> HostArray:
    """0 for a document that is no hit. Having more of the terms beats having them often."""
    width = len(query.terms) + 1
    users = np.max([_users(field, width) for field in (texts, titles)], axis=0)
    rarity = np.log1p((documents - users + 0.5) / (users + 0.5))
    whole = rarity[:-1].sum()
    total, covered = np.zeros((2, documents), np.float32)

    def add(part: Counts, mean_length: float, weight: float) -> None:
        own, size = slice(part.first, part.first + len(part.lengths)), len(part.lengths)
        room = 1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * part.lengths[part.rows] / mean_length
        saturated = part.counts * (_SATURATION + 1) / (part.counts + _SATURATION * room)
        total[own] += weight * np.bincount(part.rows, rarity[part.terms] * saturated, size)
        found = np.bincount(part.rows, rarity[part.terms] * (part.terms < width - 1), size)
        covered[own] = np.maximum(covered[own], found)

    for field, weight in ((texts, 1.0), (titles, _TITLE_WEIGHT)):
        filled = sum(np.count_nonzero(part.lengths) for part in field)
        mean = sum(int(part.lengths.sum()) for part in field) / max(filled, 1)
        each(partial(add, mean_length=mean, weight=weight), field)
    return np.where(covered >= min(_LEAST_RARITY, whole / 2), total * covered / float(whole), 0)


def _matches(query: Query, texts: pa.Array, series: pl.Series) -> pl.Series:
    """Each text's, in a list. Most texts are ASCII, and take the quicker way."""
    plain = pl.Series(pc.string_is_ascii(texts)).fill_null(True)
    if not plain.any():
        return series.str.extract_all(query.pattern)
    lowered = pl.Series(pc.ascii_lower(texts))
    if plain.all():
        return lowered.str.extract_all(query.ascii_pattern)
    quick = lowered.set(~plain, "").str.extract_all(query.ascii_pattern)
    return quick.zip_with(plain, series.set(plain, "").str.extract_all(query.pattern))


def _users(field: Sequence[Counts], width: int) -> HostArray:
    """How many documents have each term."""
    return sum((np.bincount(part.terms, minlength=width) for part in field), np.zeros(width))
