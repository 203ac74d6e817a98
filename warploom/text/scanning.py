"""Tokenises a stream of documents, and merges the parts under one vocabulary."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from warploom.errors import InputError
from warploom.gpu_kernels.devices import using
from warploom.gpu_kernels.text import cpu
from warploom.gpu_kernels.text.room import HOST, Room, on_host
from warploom.gpu_kernels.threads import spread
from warploom.host import cores
from warploom.params.text import MAX_SPELLINGS, TokenParams
from warploom.progress import advance
from warploom.text import token_loops
from warploom.text.tokenising import cut, take_tokens, tokenise
from warploom.values.arrays import Array, on_gpu, to_host
from warploom.values.arrow import from_strings, to_numpy
from warploom.values.corpus import Corpus
from warploom.values.inputs import Documents

REVISION = 5  # raise it when the same text and options are cut into other tokens
PART_BYTES = 4 << 20  # of lists of tokens, or of text that a token pattern cuts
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


def scan(documents: Documents, params: TokenParams, room: Room = HOST) -> Iterator[Part]:
    """The documents in order, in parts that are on the host or on the room's GPU."""
    done = 0

    def batches() -> Iterator[pa.RecordBatch]:
        nonlocal done
        for batch in filter(len, documents.batches()):
            yield batch
            done += len(batch)
            advance(_STEP, done)

    for kind, alike in groupby(batches(), lambda batch: batch.column_names[0]):
        if kind == "text" and not params.token_pattern:
            yield from map(partial(Part, kind=kind), cut((b[0] for b in alike), params, room))
        else:
            yield from _taken(alike, params)
    advance(_STEP, done, done)


def merge(parts: Iterable[Part], room: Room = HOST) -> Part:
    """All the parts as one, on the GPU if it holds them. Their arrays are overwritten."""
    vocabulary = from_strings([])
    merged: list[Corpus] = []
    waiting: list[Corpus] = []
    kind, held, due = "text", 0, _MERGE_WORDS
    tokens, fitted = 0, True
    for part in parts:
        kind, tokens = part.kind, tokens + part.corpus.tokens
        if fitted and not room.holds(tokens):
            fitted = False
            merged, waiting = list(map(on_host, merged)), list(map(on_host, waiting))
        waiting.append(room.settle(part.corpus, tokens))
        del part
        held += waiting[-1].vocabulary_size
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
    return Part(Corpus(*_joined(merged, room), len(vocabulary), vocabulary), kind)


def _joined(merged: list[Corpus], room: Room) -> tuple[Array, Array]:
    """The offsets and words of them all, which are on one device. Empties the list."""
    lengths = (np.diff(to_host(each.offsets)) for each in merged)
    offsets = np.cumsum(np.concatenate([[0], *lengths]))
    ends = np.cumsum([each.tokens for each in merged]).tolist()
    pieces = dict(enumerate(each.words for each in merged))
    merged.clear()
    gpu = on_gpu(pieces[0])
    with using(room.device if gpu else HOST.device) as xp:
        words = xp.empty(ends[-1], np.int32)

        def copy(at: int) -> None:
            piece = pieces.pop(at)  # so that it is freed once it is copied
            words[ends[at] - len(piece) : ends[at]] = piece

        spread(copy, range(len(ends)), threads=int(gpu))
        return xp.asarray(offsets), words


def _count_different(vocabulary: pa.Array, waiting: list[Corpus]) -> int:
    """The different words so far, by their hashes. Refuses more than the limit."""
    lists: list[pa.Array] = [vocabulary, *(each.vocabulary for each in waiting)]
    ends = np.cumsum([len(each) for each in lists])
    hashes = np.empty(ends[-1], np.uint64)
    for words, end in zip(lists, ends, strict=True):
        hashes[end - len(words) : end] = cpu.hashes(words)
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
    numbers = np.split(to_numpy(encoded.indices), np.cumsum(sizes))[1:]

    def moved(at: int) -> Corpus:
        corpus = token_loops.renumbered(waiting[at], numbers[at], encoded.dictionary)
        return replace(corpus, vocabulary=None)

    merged += spread(moved, range(len(waiting)))
    waiting.clear()
    return encoded.dictionary


def _taken(batches: Iterable[pa.RecordBatch], params: TokenParams) -> Iterator[Part]:
    """The tokens that are given, or that a pattern matches, found on all cores."""
    threads = cores()
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Part]] = deque()
        for table in _even_tables(batches):
            running.append(pool.submit(_tokenise, table, params))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _even_tables(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """The same rows, with large batches of text cut and small ones gathered."""
    gathered: list[pa.Table] = []
    size = 0
    for batch in batches:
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
