"""Scores a version's documents for a query, or by their likeness to one of them."""

from collections import Counter
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher
from typing import Protocol

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from warploom.analyses.search import ranking
from warploom.analyses.search.query import PLAIN_LETTERS, Query, folded, pieces_of, words_of
from warploom.errors import InputError
from warploom.formatting import shortened, unescaped
from warploom.parallel import in_order
from warploom.report.ranking import best
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy
from warploom.values.hits import as_text, positions_in, title_column

_TITLES_AT_ONCE = 1 << 16
_TITLES_COMPARED = 200  # the best hits, with the whole query
_TELLING_WORDS = 16  # of a document, that others are searched for
_READ = 50_000  # characters of it
_BY_TOPICS = 0.1  # the least share of the query's topics, in a document whose text is gone
_NEAR, _AS_NEAR = 0.6, 0.1  # difflib's ratio: the least, and the most below the nearest's
_SUGGESTED, _CANDIDATES, _PIECES = 3, 300, 6


class Collection(Protocol):
    """A version's documents, numbered from 0. Nothing is read before it is asked for."""

    @property
    def records(self) -> pa.Table:
        """Their `id` and title."""

    @property
    def textless(self) -> HostArray:
        """Whether each one's text is gone."""

    def scan(self, count: Callable[[pa.Array, int], ranking.Counts]) -> list[ranking.Counts]:
        """`count` of each run of texts and its first number, on all cores."""

    def texts_at(self, rows: HostArray) -> pa.Array: ...

    def rows_at(self, rows: HostArray) -> pa.Table:
        """Those of the `documents` table."""

    def mixtures(self, work: Callable[[pa.Table], HostArray]) -> HostArray:
        """`work` of each run of `topics` and `weights`, joined."""

    def table(self, name: str) -> pa.Table: ...


def for_query(collection: Collection, text: str) -> HostArray:
    """Each document's score. One whose id or whole title is the query comes before all others."""
    plain = unescaped(text)
    query, found = Query.of(plain), np.zeros(len(collection.textless))
    if query.terms:
        found = _by_words(collection, query).astype(float)
        if collection.textless.any():  # these follow the documents that have the words
            shares = _by_topics(collection, _topics_of(collection, query), np.positive)
            guessed = collection.textless & (found == 0) & (shares >= _BY_TOPICS)
            found[guessed] = shares[guessed] * found.min(where=found > 0, initial=1) / 2
    records, top = collection.records, found.max(initial=0) + 1
    if name := title_column(records.schema):
        rows = best(found, _TITLES_COMPARED)
        titles = as_text(records[name].take(from_numpy(rows))).to_pylist()
        asked = words_of(plain)
        same = [
            bool(title and query.terms) and words_of(unescaped(title)) == asked for title in titles
        ]
        found[rows[same]] += top
        spelt = ranking.unescaped(pl.Series(as_text(records[name])))
        found[_spelt_so(spelt, plain)] += 2 * top  # "C++" before "C"
    own = _rows_with(records, text.strip())
    if not len(own) and len(text.split()) == 1 and not pa.types.is_integer(records["id"].type):
        own = _spelt_so(pl.Series(as_text(records["id"])), text)
    # A title such as "1984" is more likely meant than the row of that number.
    found[own] = np.maximum(found[own], top - 0.5 if text.strip().isdecimal() else 5 * top)
    return found


def like(collection: Collection, wanted: str) -> HostArray:
    """From 0 to 1: half by topics (the Bhattacharyya coefficient), and half by telling words."""
    own = _rows_with(collection.records, wanted)
    if not len(own):
        raise _unknown(collection.records, wanted)
    row = collection.rows_at(own[:1]).select(["topics", "weights"]).to_pylist()[0]
    weights = dict(zip(row["topics"], row["weights"], strict=True))
    text = ranking.unescaped(pl.Series(collection.texts_at(own[:1])))[0]
    query = _telling_words(collection, text or "")
    if not weights and not query.terms:
        raise InputError(
            f"The document {wanted!r} has no words to compare others with.",
            hint="Choose another, or search for the words of its title.",
        )
    found = _by_topics(collection, weights, np.sqrt).astype(float)
    if query.terms:
        words = _by_words(collection, query)
        found = (found + np.sqrt(np.minimum(words / max(words[own[0]], 1e-9), 1))) / 2
    found[own] = 0
    return found


def _by_words(collection: Collection, query: Query) -> HostArray:
    texts = collection.scan(lambda some, first: ranking.count(query, some, first))
    records, titles = collection.records, []
    if name := title_column(records.schema):

        def count(first: int) -> ranking.Counts:
            return ranking.count(query, as_text(records[name].slice(first, _TITLES_AT_ONCE)), first)

        titles = list(in_order(count, range(0, len(records), _TITLES_AT_ONCE)))
    return ranking.scores(query, len(records), texts, titles)


def _by_topics(
    collection: Collection, wanted: dict[int, float], shape: Callable[[HostArray], HostArray]
) -> HostArray:
    """For each document, the sum over topics of `shape` of its weight times the wanted one."""
    by_id = np.zeros(max(wanted, default=0) + 2, np.float32)  # the last is for all higher ids
    by_id[list(wanted)] = list(wanted.values())

    def add_up(piece: pa.Table) -> HostArray:
        topics, weights = (piece[name].combine_chunks() for name in ("topics", "weights"))
        products = by_id.take(_numbers(topics.flatten()), mode="clip") * _numbers(weights.flatten())
        offsets = _numbers(topics.offsets)
        filled, sums = np.diff(offsets) > 0, np.zeros(len(piece), np.float32)
        sums[filled] = np.add.reduceat(shape(products), offsets[:-1][filled] - offsets[0])
        return sums

    return collection.mixtures(add_up)


def _topics_of(collection: Collection, query: Query) -> dict[int, float]:
    """The share of each term's weight that lies in each topic, as a mean over the terms."""
    words = pl.Series(collection.table("vocabulary")["word"]).to_list()
    known = pl.Series([word for word in words if folded(word) in query.terms], dtype=pl.String)
    table = collection.table("topics")
    own = pl.DataFrame(table.filter(pc.is_in(table["word"], value_set=known.to_arrow())))
    shares = own.select(
        "topic", pl.col("weight") / pl.col("weight").sum().over("word") / len(known)
    )
    return dict(shares.group_by("topic").sum().iter_rows())


def _telling_words(collection: Collection, text: str) -> Query:
    """Those of the model's vocabulary that the text uses most and other documents least."""
    if not text:
        return Query([])
    uses = Counter(p for word in words_of(text[:_READ]) for p in pieces_of(word, [2, 3, 4]))
    vocabulary = pl.DataFrame(collection.table("vocabulary").select(["word", "documents"]))
    word = pl.col("word").str.to_lowercase().str.normalize("NFD")
    word = (
        word.str.replace_all("[\u0300-\u036f]", "")
        .str.normalize("NFC")
        .str.replace_many(PLAIN_LETTERS)
    )
    shared = vocabulary.with_columns(word).filter(
        pl.col("word").is_in(list(uses)), pl.col("documents") > 1
    )
    documents = len(collection.textless)
    weights = {
        term: (1 + np.log(uses[term])) * np.log(documents / users)
        for term, users in shared.iter_rows()
    }
    return Query(sorted(weights, key=weights.__getitem__, reverse=True)[:_TELLING_WORDS])


def _rows_with(records: pa.Table, wanted: str) -> HostArray:
    return np.flatnonzero(positions_in(records["id"], pl.Series([wanted]).to_arrow()) >= 0)


def _spelt_so(cells: pl.Series, text: str) -> HostArray:
    """The rows that hold this very text, in any case."""
    wanted = text.strip().lower()
    rows = (cells.str.len_chars() == len(wanted)).arg_true()
    return rows.filter(cells.gather(rows).str.to_lowercase() == wanted).to_numpy()


def _unknown(records: pa.Table, wanted: str) -> InputError:
    """Names the documents whose id or title is nearest, if any is near."""
    name, plain = title_column(records.schema), wanted.lower()[:200]
    ids = pl.Series(as_text(records["id"]))
    titles = pl.Series(as_text(records[name])) if name else ids.clear(len(ids))
    near = _nearest(ids, plain) + (_nearest(titles.fill_null(""), plain) if name else [])
    near.sort(key=lambda each: -each[0])
    rows = dict.fromkeys(row for ratio, row in near if ratio >= max(_NEAR, near[0][0] - _AS_NEAR))
    named = [
        repr(ids[row]) + (f" ({shortened(unescaped(titles[row]), 60)})" if titles[row] else "")
        for row in list(rows)[:_SUGGESTED]
    ]
    hint = f"Ids here look like {ids[0]!r:.80}. Without --like, `find` searches for words."
    problem = f"No document has the id {shortened(wanted, 200)!r}."
    return InputError(problem, f"Did you mean {' or '.join(named)}?" if named else hint)


def _nearest(names: pl.Series, wanted: str) -> list[tuple[float, int]]:
    """Some rows, each after its likeness. They are first sifted by shared pieces."""
    names, length = names.str.to_lowercase(), max(len(wanted) // 3, 1)
    starts: Iterable[int] = np.linspace(0, max(len(wanted) - length, 0), _PIECES).astype(int)
    pieces = {wanted[start : start + length] for start in starts}
    shared = sum(
        in_order(
            lambda piece: names.str.contains(piece, literal=True).to_numpy().view("i1"), pieces
        )
    )
    apart = abs(names.str.len_chars().to_numpy().astype(int) - len(wanted))
    rows = best(shared + 1 / (2 + apart), _CANDIDATES).tolist()
    return [(SequenceMatcher(None, wanted, names[row][:200]).ratio(), row) for row in rows]


def _numbers(array: pa.Array) -> HostArray:
    return np.from_dlpack(array)  # `to_numpy` would import pandas
