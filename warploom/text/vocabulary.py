"""Decides which words are worth modelling, and says why each of the others is not."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.params.text import MAX_SHARES, MIN_DOCUMENTS, TokenParams
from warploom.text import token_loops
from warploom.text.languages import mark_function_words
from warploom.text.tokenising import GAP, normalise, tokenise
from warploom.values.arrays import HostArray
from warploom.values.corpus import Corpus

log = logging.getLogger(__name__)

_SMALL_CORPORA = (500, 20)  # under each of these many documents, the limits start a step easier
_SMALL_VOCABULARY = 1000  # a limit that leaves fewer words is eased...
_HEAVY_LOSS = 1 / 3  # ...if it also takes this share of the tokens


class Fate(IntEnum):
    """What becomes of a word. The names are the reasons that users are given."""

    KEPT = 0
    GAP = 1
    FUNCTION_WORDS = 2
    STOP_WORDS = 3
    NUMBERS = 4
    TOO_SHORT = 5
    TOO_LONG = 6
    TOO_RARE = 7
    TOO_COMMON = 8


def sift(
    corpus: Corpus, params: TokenParams, languages: Sequence[str], *, own_tokens: bool
) -> tuple[Corpus, HostArray]:
    """The corpus, and each word's fate as far as its spelling decides it."""
    corpus, function_word = mark_function_words(corpus, languages)
    words = corpus.vocabulary
    lengths = pc.utf8_length(words).to_numpy()
    fates = np.zeros(corpus.vocabulary_size, np.int8)
    if not own_tokens:
        fates[lengths < params.min_length] = Fate.TOO_SHORT
        if "ja" in languages:  # one kanji is often a noun; two hiragana, an ending cut off a verb
            fates[_matching(words, r"^\p{Han}$")] = Fate.KEPT
            fates[_matching(words, r"^\p{Hiragana}{2}$")] = Fate.TOO_SHORT
        fates[lengths > params.max_length] = Fate.TOO_LONG
        if not (params.keep_numbers or params.token_pattern):
            numeric = np.flatnonzero(_flags(pc.utf8_is_numeric(words)))
            fates[numeric[~_matching(pc.take(words, numeric), r"\pL")]] = Fate.NUMBERS
    fates[_flags(pc.equal(words, GAP))] = Fate.GAP
    fates[stopped(words, params, own_tokens=own_tokens)] = Fate.STOP_WORDS
    fates[function_word] = Fate.FUNCTION_WORDS
    return corpus, fates


def stopped(words: pa.Array, params: TokenParams, *, own_tokens: bool = True) -> HostArray:
    """Which of the words are among the user's stop words, in any case.

    Where we cut the text, an entry also stands for the one word that it is cut to, as `John's` is.
    """
    if not params.stop_words:
        return np.zeros(len(words), bool)
    listed = pa.array(params.stop_words, pa.large_string())
    if not own_tokens:
        cut = tokenise(listed, params.model_copy(update={"phrases": False}))
        single = cut.words[cut.offsets[:-1][np.diff(cut.offsets) == 1]]
        listed = pa.concat_arrays([listed, pc.take(cut.vocabulary, single)])
    return _flags(pc.is_in(normalise(words, params), normalise(listed, params)))


def limit(corpus: Corpus, fates: HostArray, params: TokenParams) -> tuple[HostArray, HostArray]:
    """The fates once rare and common words are dropped too, and each word's tokens."""
    counts, documents = token_loops.tally(corpus)
    filled = int(np.count_nonzero(np.diff(corpus.offsets)))
    step = sum(filled < size for size in _SMALL_CORPORA)
    fewest = [params.min_documents] if params.min_documents else MIN_DOCUMENTS[step:]
    shares = [params.max_share] if params.max_share else MAX_SHARES[step:]
    fates = fates.copy()
    for fate, choices in (
        (Fate.TOO_RARE, (documents < least for least in fewest)),
        (Fate.TOO_COMMON, (documents > share * filled + 1e-6 for share in shares)),
    ):
        left = fates == Fate.KEPT
        for dropped in choices:
            heavy = counts[left & dropped].sum() > _HEAVY_LOSS * counts[left].sum()
            if not heavy or np.count_nonzero(left & ~dropped) >= _SMALL_VOCABULARY:
                break
        fates[left & dropped] = fate
    kept = np.flatnonzero(fates == Fate.KEPT)
    if len(kept) > params.max_words:
        log.info("Keeping the commonest %s of %s words.", f"{params.max_words:,}", f"{len(kept):,}")
        fates[_ranked(corpus.vocabulary, kept, documents)[params.max_words :]] = Fate.TOO_RARE
    return fates, counts


def keep(corpus: Corpus, fates: HostArray, counts: HostArray) -> Corpus:
    """The corpus with its kept words alone, numbered from the commonest. Its arrays are reused."""
    kept = _ranked(corpus.vocabulary, np.flatnonzero(fates == Fate.KEPT), counts)
    numbers = np.full(corpus.vocabulary_size, -1, np.int32)
    numbers[kept] = np.arange(len(kept))
    return renumbered(corpus, numbers, pc.take(corpus.vocabulary, kept).cast(pa.string()))


def renumbered(corpus: Corpus, numbers: HostArray, vocabulary: pa.Array) -> Corpus:
    """The corpus in another vocabulary, without the words numbered -1. Its arrays are reused."""
    token_loops.renumber(corpus.offsets, corpus.words, np.array(numbers, np.int32))
    words = corpus.words[: corpus.offsets[-1]]
    return replace(corpus, words=words, vocabulary_size=len(vocabulary), vocabulary=vocabulary)


def positions(words: pa.Array, vocabulary: pa.Array) -> HostArray:
    """Where each word is in the vocabulary, or -1."""
    found = pc.index_in(words.cast(pa.large_string()), vocabulary.cast(pa.large_string()))
    return np.array(found.fill_null(-1), np.int32)


def dropped_tokens(fates: HostArray, counts: HostArray) -> dict[str, int]:
    """How many tokens went, by reason."""
    totals = np.bincount(fates, counts, len(Fate))
    return {
        fate.name.lower(): int(totals[fate]) for fate in Fate if fate > Fate.GAP and totals[fate]
    }


def _ranked(vocabulary: pa.Array, ids: HostArray, scores: HostArray) -> HostArray:
    """Highest first. Ties go by spelling, so that batches and threads leave no trace."""
    table = pa.table({"score": scores[ids], "word": vocabulary.take(ids)})
    order = pc.sort_indices(table, [("score", "descending"), ("word", "ascending")])
    return np.asarray(ids[order.to_numpy()])


def _matching(words: pa.Array, pattern: str) -> HostArray:
    return _flags(pc.match_substring_regex(words, pattern))


def _flags(mask: pa.Array) -> HostArray:
    return np.asarray(mask.to_numpy(zero_copy_only=False))
