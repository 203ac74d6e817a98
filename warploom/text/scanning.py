"""Tokenises a stream of documents on all cores, and merges the parts under one vocabulary."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from warploom.errors import InputError
from warploom.gpu_kernels.threads import spread
from warploom.host import cores
from warploom.params.text import MAX_SPELLINGS, TokenParams
from warploom.progress import advance
from warploom.text import token_loops
from warploom.text.tokenising import take_tokens, tokenise
from warploom.text.vocabulary import renumbered
from warploom.values.corpus import Corpus
from warploom.values.inputs import Documents

REVISION = 1  # raise it when the same text and options are cut into other tokens
PART_BYTES = 4 << 20  # of text: its distinct words then fit a core's cache
_MERGE_WORDS = 2 << 20  # merging rehashes all known words, so wait for at least these many more
_STEP = "Tokenising documents"


class Part(NamedTuple):
    """Consecutive documents with every word that they hold, in a vocabulary of their own."""

    corpus: Corpus
    kind: str  # the column that they came from: text, tokens, or a counted corpus's words

    @property
    def own_tokens(self) -> bool:
        """Whether the user cut them into words."""
        return self.kind != "text"


def scan(documents: Documents, params: TokenParams) -> Iterator[Part]:
    """The documents in order. Only a few parts are in memory at a time."""
    threads, done = cores(), 0
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Part]] = deque()
        for table in _even_tables(documents.batches()):
            running.append(pool.submit(_tokenise, table, params))
            if len(running) > threads:
                yield running.popleft().result()
            done += len(table)
            advance(_STEP, done)
        while running:
            yield running.popleft().result()
    advance(_STEP, done, done)


def merge(parts: Iterable[Part]) -> Part:
    """All the parts as one. Their arrays are overwritten."""
    vocabulary = pa.array([], pa.large_string())
    merged: list[Corpus] = []
    waiting: list[Corpus] = []
    kind, held, due = "text", 0, _MERGE_WORDS
    for part in parts:
        kind = part.kind
        waiting.append(part.corpus)
        held += part.corpus.vocabulary_size
        if held > due:
            # Merging takes ten times the memory of counting, and frees little if few words repeat.
            few = len(vocabulary) < _MERGE_WORDS and held <= MAX_SPELLINGS
            different = 0 if few else _count_different(vocabulary, waiting)
            if 2 * different < held:
                vocabulary = _absorb(vocabulary, waiting, merged)
                held = different = len(vocabulary)
            due = held + max(_MERGE_WORDS, min(held // 2, MAX_SPELLINGS - different))
    if held > MAX_SPELLINGS:
        _count_different(vocabulary, waiting)
    if len(waiting) == 1 and not merged and kind == "text":  # users' dictionaries may repeat a word
        return Part(waiting[0], kind)
    vocabulary = _absorb(vocabulary, waiting, merged)
    if not merged:
        raise InputError("There are no documents.", hint="Give at least one.")
    offsets = np.cumsum(np.concatenate([[0], *(np.diff(each.offsets) for each in merged)]))
    words = np.empty(offsets[-1], np.int32)
    ends = np.cumsum([each.tokens for each in merged])
    pieces = dict(enumerate(each.words for each in merged))
    merged.clear()

    def copy(at: int) -> None:
        piece = pieces.pop(at)  # so that it is freed once it is copied
        words[ends[at] - len(piece) : ends[at]] = piece

    spread(copy, range(len(ends)))
    return Part(Corpus(offsets, words, len(vocabulary), vocabulary), kind)


def _count_different(vocabulary: pa.Array, waiting: list[Corpus]) -> int:
    """The different words so far, by their hashes. Refuses more than the limit."""
    lists: list[pa.Array] = [vocabulary, *(each.vocabulary for each in waiting)]
    ends = np.cumsum([len(each) for each in lists])
    hashes = np.empty(ends[-1], np.uint64)
    for words, end in zip(lists, ends, strict=True):
        hashes[end - len(words) : end] = token_loops.hashes(words)
    hashes.sort()
    different = int(np.count_nonzero(hashes[1:] != hashes[:-1])) + 1
    if different > MAX_SPELLINGS:
        raise InputError(
            f"The text has more than {MAX_SPELLINGS:,} different words, the limit on a vocabulary "
            "before rare words are dropped.",
            hint="Check that it is prose and not ids or encoded data, or narrow --token-pattern.",
        )
    return different


def _absorb(vocabulary: pa.Array, waiting: list[Corpus], merged: list[Corpus]) -> pa.Array:
    """Grow the vocabulary by the waiting parts, and move them, renumbered, to `merged`."""
    encoded = pa.concat_arrays([vocabulary, *(each.vocabulary for each in waiting)])
    encoded = encoded.dictionary_encode()
    sizes = [len(vocabulary), *(each.vocabulary_size for each in waiting)]
    numbers = np.split(encoded.indices.to_numpy(), np.cumsum(sizes))[1:]

    def moved(at: int) -> Corpus:
        return replace(renumbered(waiting[at], numbers[at], encoded.dictionary), vocabulary=None)

    merged += spread(moved, range(len(waiting)))
    waiting.clear()
    return encoded.dictionary


def _even_tables(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """The same rows, with large batches of text cut and small ones gathered."""
    gathered: list[pa.Table] = []
    size = 0
    for batch in filter(len, batches):
        pieces = batch.nbytes // PART_BYTES + 1 if batch.column_names == ["text"] else 1
        rows = -(-len(batch) // pieces)
        for start in range(0, len(batch), rows):
            piece = pa.table(batch.slice(start, rows))
            if gathered and (size > PART_BYTES // 2 or piece.schema != gathered[0].schema):
                yield pa.concat_tables(gathered)
                gathered, size = [], 0
            gathered.append(piece)
            size += batch.nbytes * len(piece) // len(batch)
    if gathered:
        yield pa.concat_tables(gathered)


def _tokenise(table: pa.Table, params: TokenParams) -> Part:
    (kind,), content = table.column_names, table.column(0)
    content = content.chunk(0) if content.num_chunks == 1 else content.combine_chunks()
    return Part(tokenise(content, params) if kind == "text" else take_tokens(content), kind)
