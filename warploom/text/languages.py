"""Finds a corpus's languages from their function words, and marks those words."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.gpu_kernels.text import loops_for
from warploom.text.tokenising import GAP
from warploom.values.arrays import HostArray
from warploom.values.arrow import filled, from_strings, to_numpy
from warploom.values.corpus import Corpus

# Function words are a third of running text, so this finds a language in about 1% of a corpus.
_LEAST_EVIDENCE = 0.002
# A few alone prove nothing: "dos" and "os" are English in a forum on computers.
_WORDS_IGNORED = 2


class FunctionWords(NamedTuple):
    """One language's list."""

    sure: tuple[str, ...]
    doubtful: tuple[str, ...]  # content words in some other language


@cache
def function_words() -> dict[str, FunctionWords]:
    """The lists by language code, English first."""
    text = Path(__file__).with_name("function_words.txt").read_text(encoding="utf-8")
    lists = {}
    for section in text.split("\n[")[1:]:
        code, body = section.split("]")
        words = body.split()
        lists[code] = FunctionWords(
            sure=tuple(word for word in words if not word.endswith("*")),
            doubtful=tuple(word[:-1] for word in words if word.endswith("*")),
        )
    return lists


def detect_languages(corpus: Corpus, counts: HostArray) -> tuple[str, ...]:
    """The languages in use, commonest first. English turns up everywhere, so it always is one.

    Related languages share many words, so each must explain tokens that those before it did not.
    """
    least = max(_LEAST_EVIDENCE * corpus.tokens, 1)
    lists = function_words()
    sure, doubtful = _memberships(corpus.vocabulary, list(lists))
    listed = np.flatnonzero(sure | doubtful)
    counts, sure, doubtful = counts[listed], sure[listed], doubtful[listed]
    found: list[str] = []
    while True:
        hits = [np.sort(counts[sure >> bit & 1 > 0]) for bit in range(len(lists))]
        evidence = [each[:-_WORDS_IGNORED].sum() for each in hits]
        best = int(np.argmax(evidence))
        if evidence[best] < least:
            return tuple(dict.fromkeys([*found, "en"]))
        found.append(list(lists)[best])
        counts[(sure | doubtful) >> best & 1 > 0] = 0


def mark_function_words(corpus: Corpus, languages: Sequence[str]) -> tuple[Corpus, HostArray]:
    """The corpus, and which of its vocabulary's entries are function words.

    Among several languages, a doubtful word is one only in the documents of its own: there its
    tokens are changed to a new entry. The corpus's arrays are reused.
    """
    sure, doubtful = _memberships(corpus.vocabulary, languages)
    if len(languages) < 2:
        return corpus, (sure | doubtful) > 0
    blank = corpus.vocabulary_size
    with loops_for(corpus.words) as loops:
        words = loops.blank_own_language(corpus.offsets, corpus.words, sure, doubtful, blank)
    vocabulary = pa.concat_arrays([corpus.vocabulary, from_strings([GAP])])
    corpus = replace(corpus, words=words, vocabulary=vocabulary, vocabulary_size=blank + 1)
    return corpus, np.append(sure, 1) > 0


def _memberships(vocabulary: pa.Array, languages: Sequence[str]) -> tuple[HostArray, HostArray]:
    """Per word, a bit for each language in which it is a sure, and a doubtful, function word."""
    listed, bits = _bits(tuple(languages))
    columns = filled(pc.index_in(vocabulary, listed), len(listed))
    return bits[0, columns], bits[1, columns]


@lru_cache(maxsize=8)
def _bits(languages: tuple[str, ...]) -> tuple[pa.Array, HostArray]:
    """The languages' function words and two rows of their bits, then a column for other words."""
    lists = [words for code in languages for words in function_words()[code]]
    lower = from_strings([word for words in lists for word in words])
    # Where case is kept, "The" is a function word but "US" and "IT" are not.
    listed = pa.concat_arrays([lower, pc.utf8_capitalize(lower)]).dictionary_encode()
    sizes = [len(words) for words in lists]
    language, kind = np.divmod(np.tile(np.repeat(np.arange(len(lists)), sizes), 2), 2)
    bits = np.zeros((2, len(listed.dictionary) + 1), np.int32)
    np.bitwise_or.at(bits, (kind, to_numpy(listed.indices)), (1 << language).astype(np.int32))
    return listed.dictionary, bits
