"""Turns the version before into a prior on words, with room for a subject that is new.

A prior that holds topics steady would also keep a new one from forming. So the documents in which
words have surged are looked for first, and are given a topic to start from.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse

from warploom.params.lda import LdaParams
from warploom.text import token_loops
from warploom.text.vocabulary import positions
from warploom.topics.lineage import (
    as_arrays,
    as_matrix,
    continue_lineage,
    cosines,
    in_vocabulary,
    spellings,
)
from warploom.values.arrays import HostArray, to_host
from warploom.values.corpus import Corpus
from warploom.values.counts import SparseCounts
from warploom.values.topics import TopicModel, WarmStart

_WEIGHT = 0.1  # of the old counts, in the prior: more costs likelihood, and holds little better
_HARMLESS_TURN = np.arccos(0.9)  # of a topic's word counts, when it takes in another's
_TRIALS = 3
_TRIAL_PART = 5  # a trial gets a fifth of the sweeps
_REFITS = 10
_TOO_RARE_THEN = 2  # the documents that a word may have had while it was outside the vocabulary
_SURGE_SIGMAS = 4  # a word has surged if its documents rose by this many standard deviations...
_SURGE_SHARE = 0.25  # ...and by this share
_SUBJECT_SHARE = 0.025  # a document is on the new subject if the surge gave it this share...
_SUBJECT_WORDS = 1.5  # ...and more than this many different words
_GATHERED = 0.25  # those documents must hold this share of the surge
_WITH_OLDER = 1.5  # times the tokens of a new subject's new documents
_EVERYDAY = 0.7  # documents with this cosine to all the others share no subject


def warm_start(
    previous: TopicModel, corpus: Corpus, topics: int, trial: Callable[[WarmStart], TopicModel]
) -> WarmStart:
    """Places go to labelled topics, then to large ones.

    Where a new subject needs a place, `trial` trains briefly without each of a few smaller topics:
    the others may take up its words in ways that their counts do not foretell.
    """
    corpus = replace(corpus, offsets=to_host(corpus.offsets), words=to_host(corpus.words))
    tokens, documents = token_loops.tally(corpus)
    old = in_vocabulary(trained_counts(previous), previous, corpus)
    growth = growth_of(old, tokens)
    subject = _subject(corpus, tokens, _surge(previous, corpus, documents, old, growth))

    today = (old @ sparse.diags_array(growth)).tocsc()
    sizes = today.sum(axis=0)
    unlabelled = np.array([label is None for label in previous.lineage.labels])
    staying = np.sort(np.lexsort((-sizes, unlabelled))[:topics])
    smaller = staying[unlabelled[staying] & (sizes[staying] < subject.sum())]

    def prior(staying: HostArray) -> WarmStart:
        """Each topic that has no place joins its nearest."""
        leaving = np.setdiff1d(range(previous.n_topics), staying)
        kept = old[:, staying] + _inherited(today, leaving, staying)
        return _as_start(sparse.hstack([kept, sparse.csr_array(subject[:, None])], "csc"), topics)

    def steadiness(start: WarmStart) -> float:
        """The lowest cosine but that of the new topic."""
        found = continue_lineage(trial(start), previous).lineage.similarities
        return sorted(cosine or 0.0 for cosine in found)[1]

    if len(staying) < topics or not len(smaller):
        return prior(staying)
    spared = _least_missed(today, smaller, staying)[:_TRIALS]
    starts = [prior(staying[staying != topic]) for topic in spared]
    return max(starts, key=steadiness) if len(starts) > 1 else starts[0]


def newcomers(previous: TopicModel, corpus: Corpus, new: HostArray) -> HostArray:
    """Which of the `new` documents are on a subject that may be worth a topic of its own."""
    found = np.zeros(corpus.documents, bool)
    tokens, documents = token_loops.tally(corpus)
    places = positions(spellings(corpus), spellings(previous))
    surge = _excess(documents, _documents_before(previous, places))
    if not (new.any() and surge.any()):
        return found
    arrived = token_loops.selected(corpus, new)
    arrived = replace(arrived, offsets=to_host(arrived.offsets), words=to_host(arrived.words))
    found[new] = _gathering(arrived, surge)[0]
    # The topics' growth may explain the surge away, but takes long to work out.
    if _outweighs(previous, corpus, found):
        old = in_vocabulary(as_matrix(previous.word_topic), previous, corpus)
        surge = _surge(previous, corpus, documents, old, growth_of(old, tokens))
        found[new] = _gathering(arrived, surge)[0] & _subject(arrived, tokens, surge).any()
    return found & _outweighs(previous, corpus, found)


def _outweighs(previous: TopicModel, corpus: Corpus, subject: HostArray) -> bool:
    """Whether these documents, with older ones like them, may take an unlabelled topic's place."""
    sizes = previous.topic_tokens[[label is None for label in previous.lineage.labels]]
    sizes = sizes * min(corpus.tokens / previous.tokens, 1)
    return bool((sizes < _WITH_OLDER * np.diff(to_host(corpus.offsets))[subject].sum()).any())


def briefly(params: LdaParams) -> LdaParams:
    return params.model_copy(update={"iterations": -(-params.iterations // _TRIAL_PART)})


def largest(counts: sparse.sparray, topics: int) -> WarmStart:
    """Starts from the largest of these topics. Each of the others joins its nearest."""
    counts = counts.tocsc()
    staying, leaving = np.split(np.argsort(-counts.sum(axis=0), kind="stable"), [topics])
    return _as_start((counts[:, staying] + _inherited(counts, leaving, staying)).tocsc(), topics)


def quotas(previous: TopicModel, corpus: Corpus) -> SparseCounts:
    """Each word's tokens, shared among the old topics as before, given how each has grown.

    One more topic gets the words that they lack, and the surge of a new subject. The same text
    gets the old counts exactly.
    """
    tokens, documents = token_loops.tally(corpus)
    old = in_vocabulary(as_matrix(previous.word_topic), previous, corpus)
    growth = growth_of(old, tokens)
    surge = _surge(previous, corpus, documents, old, growth)
    today = old @ sparse.diags_array(growth)
    known = today.sum(axis=1)
    new = tokens * np.where(known > 1e-9, surge * _subject(corpus, tokens, surge).any(), 1)
    today = sparse.diags_array((tokens - new) / np.maximum(known, 1e-9)) @ today
    cells = sparse.hstack([today, sparse.csr_array(new[:, None])], "csr").sorted_indices().tocoo()
    # Rounding the running total keeps each word's sum.
    counts = np.diff(np.cumsum(cells.data).round(), prepend=0).astype(np.int32)
    return SparseCounts.from_cells(cells.row, cells.col, counts, cells.shape)


def trained_counts(model: TopicModel) -> sparse.csr_array:
    """Without the tokens that it held out, so that no prior gives them away."""
    counts, scoring = as_matrix(model.word_topic), model.scoring
    tables = (as_arrays(each.word_topic) for each in (model, scoring or model))
    if scoring is None or not all(map(np.array_equal, *tables)):
        return counts  # another run was scored
    ones = np.ones(len(scoring.words), np.int32)
    return counts - sparse.csr_array((ones, (scoring.words, scoring.topics)), counts.shape)


def _inherited(today: sparse.csc_array, leaving: HostArray, staying: HostArray) -> sparse.sparray:
    """For each topic that stays, the counts of those that leave and have it as their nearest."""
    heirs = cosines(today[:, leaving], today[:, staying]).argmax(axis=1)
    return today[:, leaving] @ sparse.eye_array(len(staying), format="csr")[heirs]


def _as_start(columns: sparse.csc_array, topics: int) -> WarmStart:
    cells, shape = columns[:, :topics].tocoo(), (columns.shape[0], topics)
    counts = cells.data.clip(max=2**31 - 1).astype(np.int32)
    return WarmStart(SparseCounts.from_cells(cells.row, cells.col, counts, shape), _WEIGHT)


def _least_missed(counts: sparse.csc_array, candidates: HostArray, staying: HostArray) -> HostArray:
    """First those that their nearest topic could take in and stay itself, from the smallest."""
    near = cosines(counts[:, candidates], counts[:, staying])
    near[np.equal.outer(candidates, staying)] = -1
    lengths, cosine = np.sqrt(counts.power(2).sum(axis=0)), near.max(axis=1)
    own, heirs = lengths[candidates], lengths[staying[near.argmax(axis=1)]]
    turn = np.arctan2(own * np.sqrt(np.maximum(1 - cosine**2, 0)), heirs + own * cosine)
    order = np.lexsort((counts.sum(axis=0)[candidates], np.maximum(turn, _HARMLESS_TURN)))
    return np.asarray(candidates[order])


def growth_of(old: sparse.csr_array, tokens: HostArray) -> HostArray:
    """The factor on each old topic with which they best explain today's tokens, by EM."""
    growth, sizes = np.ones(old.shape[1]), np.maximum(old.sum(axis=0), 1)
    for _ in range(_REFITS):
        growth *= old.T @ (tokens / np.maximum(old @ growth, 1e-9)) / sizes
    return growth


def _surge(
    previous: TopicModel,
    corpus: Corpus,
    documents: HostArray,
    old: sparse.csr_array,
    growth: HostArray,
) -> HostArray:
    """Per word, the share of its documents that the growth of its topics cannot explain."""
    before = _documents_before(previous, positions(spellings(corpus), spellings(previous)))
    counts = old.sum(axis=1)
    overall = corpus.tokens / previous.tokens
    rise = np.where(counts > 0, old @ growth / np.maximum(counts, 1), overall)
    return _excess(documents, before * rise)


def _documents_before(previous: TopicModel, places: HostArray) -> HostArray:
    return np.where(places >= 0, previous.word_documents[places], _TOO_RARE_THEN).clip(1)


def _excess(documents: HostArray, expected: HostArray) -> HostArray:
    excess = documents - expected
    excess[excess < np.maximum(_SURGE_SIGMAS * np.sqrt(expected), _SURGE_SHARE * expected)] = 0
    return np.asarray(excess / np.maximum(documents, 1))


def _subject(corpus: Corpus, tokens: HostArray, surge: HostArray) -> HostArray:
    """The word counts of the documents in which the surge gathers, if they have a subject.

    They have none where words rose by chance, or only because the vocabulary's limits changed.
    """
    lengths = np.diff(corpus.offsets)
    chosen, surged = _gathering(corpus, surge)
    counts = np.bincount(corpus.words[np.repeat(chosen, lengths)], minlength=len(tokens))
    others = (tokens - counts).astype(np.float64)
    everyday = counts @ others > _EVERYDAY * np.linalg.norm(counts) * np.linalg.norm(others)
    scattered = surged[chosen].sum() < _GATHERED * surged.sum()
    return np.zeros_like(counts) if everyday or scattered else counts


def _gathering(corpus: Corpus, surge: HostArray) -> tuple[HostArray, HostArray]:
    """Whether the surge gathers in each document, and how many of its tokens are due to that."""
    surged, different = token_loops.weigh(corpus.offsets, corpus.words, surge)
    lengths = np.diff(corpus.offsets)
    return (surged >= _SUBJECT_SHARE * lengths) & (different > _SUBJECT_WORDS), surged
