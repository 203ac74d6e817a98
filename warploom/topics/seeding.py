"""Gives each entry of `seed_words` a topic, and that topic its label.

A run without seeds passes through here too, so SciPy and the tokeniser are imported only for one.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from warploom.doubts import doubt
from warploom.errors import InputError
from warploom.params.lda import LdaParams
from warploom.params.text import TokenParams
from warploom.values.arrays import HostArray, to_host
from warploom.values.corpus import Corpus
from warploom.values.counts import SparseCounts
from warploom.values.inputs import Documents
from warploom.values.topics import Seeds, TopicModel

PASSING = 50  # a text with more tokens than these for each seed only mentions it
_COMPANY = 20  # tokens of the seeds: as much as these, the rest of their documents counts
_MOST = 0.5  # of that evidence, in a topic that is about the seeds


@dataclass(frozen=True)
class Seeding:
    """Each label's seeds, as the corpus's word ids."""

    words: Mapping[str, HostArray]
    corpus: Corpus
    added: Collection[str]  # the labels that the last run's `seed_words` lacked

    @classmethod
    def of(
        cls, params: LdaParams, corpus: Corpus, tokens: TokenParams, previous: TopicModel | None
    ) -> "Seeding":
        """Seeds are cut as text is. Those that served before may leave the text without a stop."""
        if params.topics != "auto" and len(params.seed_words) > params.topics:
            raise InputError(
                f"seed_words has {len(params.seed_words):,} labels, for {params.topics:,} topics.",
                hint="Raise --topics, so that some are left for the other subjects.",
            )
        found = {}
        for label, seeds in params.seed_words.items():
            ids = _word_ids(seeds, corpus, tokens)
            lacking = ", ".join(repr(s) for s, own in zip(seeds, ids, strict=True) if not len(own))
            told = f"The vocabulary lacks {lacking}, among the seed words of {label!r}."
            if len(words := np.unique(np.concatenate(ids))):
                found[label] = words
            elif not (previous and label in previous.params.seed_words):
                hint = (
                    "Check the spelling. Rare words, stop words and very common ones are dropped."
                )
                raise InputError(told, hint)
            if lacking:
                doubt(told)
        return cls(found, corpus, found.keys() - (previous.params.seed_words if previous else ()))

    def without(self, labels: Collection[str]) -> "Seeding":
        return replace(self, words={k: own for k, own in self.words.items() if k not in labels})

    def renamed(self, previous: TopicModel, params: LdaParams) -> TopicModel:
        """An added entry takes over the topic of one that is gone, if they share a seed."""
        labels, now = list(previous.lineage.labels), params.seed_words
        for old, seeds in previous.params.seed_words.items():
            heirs = [k for k in now if k in self.added and k not in labels and {*now[k]} & {*seeds}]
            if heirs and old in labels and old not in now:
                labels[labels.index(old)] = max(heirs, key=lambda k: len({*now[k]} & {*seeds}))
        return replace(previous, lineage=replace(previous.lineage, labels=tuple(labels)))

    def cold(self) -> Seeds:
        return dict(enumerate(self.words.values()))

    def places(self, model: TopicModel) -> dict[str, int]:
        """Each label's topic: the one that has it, or the unlabelled one with most of its seeds."""
        if not self.words:
            return {}
        labels, shares = model.lineage.labels, self._unplaced(model)
        places = {label: labels.index(label) for label in self.words if label in labels}
        for label, share in list(shares.items()):  # the user may have given its topic another
            best = int(share.argmax())
            if labels[best] and share[best] > _MOST:
                places[label] = best
                del shares[label]
        return places | _paired(shares, np.flatnonzero([not label for label in labels]))

    def homeless(self, previous: TopicModel) -> list[str]:
        """The labels with no topic yet: added ones, and those whose seeds are back in the text."""
        shares = self._unplaced(previous) if self.words else {}
        return [k for k, share in shares.items() if k in self.added or share.max() <= _MOST]

    def _unplaced(self, model: TopicModel) -> dict[str, HostArray]:
        """For each label that no topic has, the topics' shares of its seeds."""
        from warploom.text.vocabulary import positions
        from warploom.topics.lineage import spellings

        rows = positions(spellings(self.corpus), spellings(model))
        return {
            label: _shares(model.word_topic, rows[words][rows[words] >= 0])
            for label, words in self.words.items()
            if label not in model.lineage.labels
        }

    def at(self, places: Mapping[str, int]) -> Seeds:
        return {place: self.words[label] for label, place in places.items()}

    def among(self, counts: SparseCounts) -> Seeds:
        """The seeds, on the topics that have most of them in a table of the corpus's words."""
        shares = {label: _shares(counts, words) for label, words in self.words.items()}
        return self.at(_paired(shares, np.arange(counts.width))) if shares else {}

    def homes(
        self, counts: SparseCounts, labels: Iterable[str], topics: HostArray, spare: HostArray
    ) -> tuple[dict[str, int], list[int]]:
        """Each label's place among `topics`: one that is about its seeds, or the first `spare`.

        Also the places that were taken only for being spare.
        """
        shares = {label: self._evidence(counts, self.words[label]) for label in labels}
        if not shares:
            return {}, []
        least = np.zeros(counts.width)
        least[spare] = _MOST - 1e-6 * np.arange(len(spare))
        places = _paired({label: np.maximum(own, least) for label, own in shares.items()}, topics)
        return places, [at for label, at in places.items() if shares[label][at] <= least[at]]

    def documents(self, words: HostArray) -> HostArray:
        """Whether each is about these seeds. If all only mention them, those count."""
        from warploom.text.token_loops import count

        marked = np.isin(np.arange(self.corpus.vocabulary_size), words)
        hits = to_host(count(self.corpus, marked))
        about = (hits > 0) & (hits * PASSING >= np.diff(to_host(self.corpus.offsets)))
        return np.asarray(about if about.any() else hits > 0)

    def _evidence(self, counts: SparseCounts, words: HostArray) -> HostArray:
        """Each topic's share of the seeds. A rare word's own few tokens say little, or nothing."""
        from warploom.text import token_loops
        from warploom.topics.lineage import as_matrix
        from warploom.topics.warm_start import growth_of

        table = as_matrix(counts)
        company = token_loops.tally(token_loops.selected(self.corpus, self.documents(words)))[0]
        explained = growth_of(table, company) * counts.column_sums() / max(company.sum(), 1)
        own = table[words].sum(axis=0)
        return np.asarray((own + _COMPANY * explained) / (own.sum() + _COMPANY))

    def labelled(self, model: TopicModel) -> TopicModel:
        labels, places = list(model.lineage.labels), self.places(model)
        stray = [k for k, at in places.items() if k in self.added and labels[at] not in (None, k)]
        if homeless := [k for k in self.words if k not in places or (k in stray and all(labels))]:
            raise InputError(
                f"Every topic has a label, so none is left for the seed words of {homeless[0]!r}.",
                hint="Raise --topics.",
            )
        if stray:
            topic, other = model.lineage.ids[at := places[stray[0]]], labels[at]
            raise InputError(
                f"The seed words of {stray[0]!r} belong to topic {topic}, labelled {other!r}.",
                hint="Put them under that label in seed_words, or take it off with "
                f'`warploom label NAME {topic} ""`.',
            )
        for label, place in places.items():
            labels[place] = labels[place] or label
        return replace(model, lineage=replace(model.lineage, labels=tuple(labels)))


def _shares(counts: SparseCounts, words: HostArray) -> HostArray:
    tokens = np.zeros(counts.width)
    for cells in (slice(*counts.offsets[word : word + 2]) for word in words):
        tokens[counts.columns[cells]] += counts.values[cells]
    return np.asarray(tokens / max(tokens.sum(), 1))


def _paired(shares: Mapping[str, HostArray], topics: HostArray) -> dict[str, int]:
    from scipy.optimize import linear_sum_assignment

    table = np.array([share[topics] for share in shares.values()]).reshape(len(shares), len(topics))
    labels, pairs = list(shares), zip(*linear_sum_assignment(table, maximize=True), strict=True)
    return {labels[row]: int(topics[column]) for row, column in pairs}


def _word_ids(seeds: Sequence[str], corpus: Corpus, tokens: TokenParams) -> list[HostArray]:
    """Per seed, the word that is spelt so, or else those that the tokeniser makes of it."""
    import pyarrow as pa

    from warploom.text.corpus import encode
    from warploom.text.vocabulary import positions
    from warploom.topics.lineage import spellings

    texts = pa.array(seeds, pa.large_string())
    exact = positions(texts, spellings(corpus).cast(pa.large_string()))
    found = [np.array([word] if word >= 0 else [], np.int32) for word in exact]
    if corpus.notes is None or (exact >= 0).all():
        return found
    tokens = tokens.model_copy(update={"languages": tuple(corpus.notes["languages"])})
    documents = Documents(lambda: iter([pa.record_batch({"text": texts})]))
    cut = [
        words
        for part, _ in encode(documents, tokens, spellings(corpus))
        for words in np.split(to_host(part.words), to_host(part.offsets)[1:-1])
    ]
    return [own if len(own) else words for own, words in zip(found, cut, strict=True)]
