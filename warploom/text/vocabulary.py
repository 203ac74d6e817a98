"""Decides which words are worth modelling, and says why each of the others is not."""

import logging
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.params.text import MAX_SHARES, MIN_DOCUMENTS, TokenParams
from warploom.text import token_loops
from warploom.text.languages import mark_function_words
from warploom.text.stemmers import stems_of
from warploom.text.tokenising import GAP, normalise, tokenise
from warploom.values.arrays import HostArray, to_host
from warploom.values.arrow import filled, from_numpy, to_numpy
from warploom.values.corpus import Corpus

log = logging.getLogger(__name__)

_AS_LISTED = {"phrases": False, "keep_markup": True, "keep_mentions": True}  # for stop words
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
    lengths = to_numpy(pc.utf8_length(words))
    fates = np.zeros(corpus.vocabulary_size, np.int8)
    if not own_tokens:
        fates[lengths < params.min_length] = Fate.TOO_SHORT
        if "ja" in languages:  # one kanji is often a noun; two hiragana, an ending cut off a verb
            fates[_matching(words, r"^\p{Han}$")] = Fate.KEPT
            fates[_matching(words, r"^\p{Hiragana}{2}$")] = Fate.TOO_SHORT
        fates[lengths > params.max_length] = Fate.TOO_LONG
        if not (params.keep_numbers or params.token_pattern):
            numeric = np.flatnonzero(to_numpy(pc.utf8_is_numeric(words)))
            fates[numeric[~_matching(pc.take(words, from_numpy(numeric)), r"\pL")]] = Fate.NUMBERS
    fates[lengths == len(GAP)] = Fate.GAP
    fates[stopped(words, params, languages, own_tokens=own_tokens)] = Fate.STOP_WORDS
    fates[function_word] = Fate.FUNCTION_WORDS
    return corpus, fates


def stopped(
    words: pa.Array,
    params: TokenParams,
    languages: Sequence[str] | None = None,
    *,
    own_tokens: bool = True,
) -> HostArray:
    """Which of the words are among the user's stop words, in any case.

    Where we cut the text, an entry also stands for the one word that it is cut to, as `John's` is.
    With `stem` and the `languages`, it stands for its other forms too.
    """
    if not params.stop_words:
        return np.zeros(len(words), bool)
    listed = pa.array(params.stop_words, pa.large_string())
    if not own_tokens:
        cut = tokenise(listed, params.model_copy(update=_AS_LISTED))
        single = cut.words[cut.offsets[:-1][np.diff(cut.offsets) == 1]]
        listed = pa.concat_arrays([listed, pc.take(cut.vocabulary, single)])
    words, listed = normalise(words, params), normalise(listed, params)
    if params.stem and languages is not None:
        words, listed = stems_of(words, languages), stems_of(listed, languages)
    return to_numpy(pc.is_in(words, listed))


def limit(
    corpus: Corpus, fates: HostArray, params: TokenParams, counts: HostArray, documents: HostArray
) -> HostArray:
    """The fates once rare and common words are dropped too, given the corpus's tally."""
    filled = int(np.count_nonzero(np.diff(to_host(corpus.offsets))))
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
        fates[ranked(corpus.vocabulary, kept, documents)[params.max_words :]] = Fate.TOO_RARE
    return fates


def keep(corpus: Corpus, fates: HostArray, counts: HostArray) -> Corpus:
    """The corpus with its kept words alone, numbered from the commonest. Its arrays are reused."""
    kept = ranked(corpus.vocabulary, np.flatnonzero(fates == Fate.KEPT), counts)
    numbers = np.full(corpus.vocabulary_size, -1, np.int32)
    numbers[kept] = np.arange(len(kept))
    words = pc.take(corpus.vocabulary, from_numpy(kept)).cast(pa.string())
    return token_loops.renumbered(corpus, numbers, words)


def positions(words: pa.Array, vocabulary: pa.Array) -> HostArray:
    """Where each word is in the vocabulary, or -1."""
    found = pc.index_in(words.cast(pa.large_string()), vocabulary.cast(pa.large_string()))
    return filled(found, -1)


def dropped_tokens(fates: HostArray, counts: HostArray) -> dict[str, int]:
    """How many tokens went, by reason."""
    totals = np.bincount(fates, counts, len(Fate))
    return {
        fate.name.lower(): int(totals[fate]) for fate in Fate if fate > Fate.GAP and totals[fate]
    }


def ranked(vocabulary: pa.Array, ids: HostArray, scores: HostArray) -> HostArray:
    """Highest first. Ties go by spelling, so that batches and threads leave no trace."""
    table = pa.table({"score": from_numpy(scores[ids]), "word": vocabulary.take(from_numpy(ids))})
    order = pc.sort_indices(table, [("score", "descending"), ("word", "ascending")])
    return np.asarray(ids[to_numpy(order)])


def _matching(words: pa.Array, pattern: str) -> HostArray:
    return to_numpy(pc.match_substring_regex(words, pattern))
