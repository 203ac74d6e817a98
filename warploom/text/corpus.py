"""Turns documents into token arrays: with a new vocabulary to train on, or with a model's."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.doubts import doubt
from warploom.errors import InputError
from warploom.gpu_kernels.text.room import HOST, Room, on_host
from warploom.params.text import TokenParams
from warploom.text import token_loops
from warploom.text.forms import Forms, fold_forms
from warploom.text.languages import detect_languages
from warploom.text.phrases import find_phrases, join_phrases
from warploom.text.scanning import Part, merge, scan
from warploom.text.vocabulary import (
    Fate,
    dropped_tokens,
    keep,
    limit,
    positions,
    sift,
    stopped,
)
from warploom.values.arrays import HostArray
from warploom.values.corpus import Corpus
from warploom.values.inputs import Documents

log = logging.getLogger(__name__)

REVISION = 2  # raise it when the same text and options give other arrays

_CURES = {
    "function_words": "--languages none keeps function words",
    "stop_words": "shorten --stop-words",
    "numbers": "--keep-numbers keeps numbers",
    "too_short": "lower --min-length",
    "too_long": "raise --max-length",
    "too_rare": "lower --min-documents",
    "too_common": "raise --max-share",
}


class Encoded(NamedTuple):
    """Documents in a model's word ids."""

    corpus: Corpus
    unknown: HostArray  # per document: its content words that the model does not have


def build_corpus(documents: Documents, params: TokenParams, room: Room = HOST) -> Corpus:
    """Token arrays and a vocabulary, commonest word first. A counted corpus is taken as it is.

    The arrays are on the room's GPU, if that holds them.
    """
    return corpus_from(scan(documents, params, room), params, room, documents.live)


def corpus_from(
    parts: Iterable[Part],
    params: TokenParams,
    room: Room = HOST,
    live: Callable[[], HostArray | None] | None = None,
) -> Corpus:
    """Likewise, from documents that are cut into tokens already. Their arrays are overwritten.

    If `live` then gives a flag for each document, the corpus is what the flagged ones alone give.
    """
    whole = merge(parts, room)
    corpus, own_tokens, is_counted = whole.corpus, whole.own_tokens, whole.kind == "words"
    del whole
    if live and (rows := live()) is not None:
        corpus = token_loops.selected(corpus, rows)
        corpus = corpus if is_counted else token_loops.without_unused_words(corpus)
    # Before any word is dropped, since which ones are depends on the other documents.
    corpus = replace(corpus, lots=token_loops.draw_lots(token_loops.digests(corpus)))
    if is_counted:
        if given := params.model_dump(exclude_defaults=True):
            doubt(f"A counted corpus is taken as it is: ignoring {', '.join(given)}.")
        return replace(corpus, vocabulary=pc.cast(corpus.vocabulary, pa.string()))

    tallied, (counts, holders) = corpus, token_loops.tally(corpus)
    languages = detect_languages(corpus, counts) if params.languages == "auto" else params.languages
    if params.languages == "auto" and len(languages) > 1:
        log.info("Dropping the function words of: %s.", ", ".join(languages))
    corpus, fates = sift(corpus, params, languages, own_tokens=own_tokens)
    changed = corpus is not tallied
    del tallied
    if params.stem:
        corpus = fold_forms(corpus, fates, token_loops.tally(corpus)[0], languages)
    if params.phrases:
        corpus, fates, counts = _limit_with_phrases(on_host(corpus), fates, params)
    else:
        if changed or params.stem:
            counts, holders = token_loops.tally(corpus)
        fates = limit(corpus, fates, params, counts, holders)
    dropped = dropped_tokens(fates, counts)
    rare = token_loops.count(corpus, fates == Fate.TOO_RARE)
    corpus = replace(keep(corpus, fates, counts), rare=rare)
    if not corpus.tokens:
        raise _nothing_left(corpus.documents, dropped, params)
    return replace(corpus, notes={"languages": list(languages), "dropped": dropped})


def encode(
    documents: Documents, params: TokenParams, vocabulary: pa.Array, room: Room = HOST
) -> Iterator[Encoded]:
    """The documents, part by part, as `build_corpus` would have made them with that vocabulary.

    `params` names the languages that were found then: a document's tokens must not depend on
    the others that it comes with. A counted corpus's model names none, and keeps any word it has.
    """
    languages = ("en",) if params.languages == "auto" else params.languages
    forms = Forms(vocabulary, languages) if params.stem else None
    for part in scan(documents, params, room):
        corpus, fates = sift(part.corpus, params, languages, own_tokens=part.own_tokens)
        if forms:
            corpus = forms.fold(corpus, fates)
        if params.phrases:
            corpus = join_phrases(on_host(corpus), vocabulary)
            fates = _extended(fates, corpus)
        numbers = positions(corpus.vocabulary, vocabulary)
        numbers[fates == Fate.GAP] = -1
        unknown = token_loops.count(corpus, (numbers < 0) & (fates == Fate.KEPT))
        corpus = token_loops.renumbered(corpus, numbers, vocabulary)
        del part
        yield Encoded(room.settle(corpus, corpus.tokens), unknown)


def _limit_with_phrases(
    corpus: Corpus, fates: HostArray, params: TokenParams
) -> tuple[Corpus, HostArray, HostArray]:
    """Join only the phrases that the limits then keep, so that the vocabulary lists them all."""
    phrases = find_phrases(corpus, fates == Fate.KEPT)
    phrases = phrases.filter(~stopped(phrases, params))
    while True:
        joined = join_phrases(corpus, phrases)
        counts, holders = token_loops.tally(joined)
        limited = limit(joined, _extended(fates, joined), params, counts, holders)
        kept = limited[len(fates) :] == Fate.KEPT
        if kept.all():
            return joined, limited, counts
        phrases = joined.vocabulary[len(fates) :].filter(kept)  # type: ignore[index]


def _extended(fates: HostArray, joined: Corpus) -> HostArray:
    return np.pad(fates, (0, joined.vocabulary_size - len(fates)), constant_values=Fate.KEPT)


def _nothing_left(documents: int, dropped: dict[str, int], params: TokenParams) -> InputError:
    problem = f"The vocabulary is empty: no words are left in the {documents:,} documents"
    if not dropped and params.token_pattern:
        return InputError(
            f"{problem}, where nothing matches {params.token_pattern}.",
            hint="Check --token-pattern, which sees the text in lower case without --keep-case.",
        )
    if not dropped:
        return InputError(f"{problem}.", "Check that the right file and text column were taken.")
    reasons = ", ".join(f"{name.replace('_', ' ')}: {n:,}" for name, n in dropped.items())
    cure = _CURES[max(dropped, key=dropped.__getitem__)]
    return InputError(f"{problem} ({reasons}).", f"Check the text column; or {cure}.")
