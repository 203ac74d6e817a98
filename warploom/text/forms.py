"""Folds the forms of a word into the commonest one."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.text import token_loops
from warploom.text.stemmers import stems_of
from warploom.text.vocabulary import Fate, positions, ranked
from warploom.values.arrays import HostArray
from warploom.values.corpus import Corpus


def fold_forms(
    corpus: Corpus, fates: HostArray, counts: HostArray, languages: Sequence[str]
) -> Corpus:
    """The corpus with the commonest of the kept words that share a stem in place of them all."""
    kept = ranked(corpus.vocabulary, np.flatnonzero(fates == Fate.KEPT), counts)
    stems = stems_of(pc.take(corpus.vocabulary, kept), languages)
    numbers = np.arange(corpus.vocabulary_size)
    numbers[kept] = kept[positions(stems, stems)]
    return token_loops.renumbered(corpus, numbers, corpus.vocabulary)


class Forms:
    """The forms that a model shows, alone or in phrases, by their stems."""

    def __init__(self, vocabulary: pa.Array, languages: Sequence[str]) -> None:
        whole = vocabulary.cast(pa.large_string())
        self._languages = languages
        self._shown = pa.concat_arrays([whole, pc.split_pattern(whole, " ").flatten()]).unique()
        self._stems = stems_of(self._shown, languages)

    def fold(self, corpus: Corpus, fates: HostArray) -> Corpus:
        """The corpus with those forms in place of the kept words of their stems."""
        kept = np.flatnonzero(fates == Fate.KEPT)
        forms = positions(stems_of(pc.take(corpus.vocabulary, kept), self._languages), self._stems)
        rows = np.arange(corpus.vocabulary_size)
        rows[kept[forms >= 0]] = corpus.vocabulary_size + forms[forms >= 0]
        spelt = pa.concat_arrays([corpus.vocabulary, self._shown]).take(rows)
        numbers = np.arange(corpus.vocabulary_size)
        numbers[kept] = kept[positions(spelt.take(kept), spelt.take(kept))]
        return token_loops.renumbered(corpus, numbers, spelt)
