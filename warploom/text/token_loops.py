"""The loops that touch every byte or token. All other text work is done once per distinct word.

Those that every run needs allocate outside Numba, which halves the time that they take to compile.
"""

from itertools import pairwise

import numpy as np
import pyarrow as pa

from warploom.gpu_kernels.threads import spread
from warploom.host import cores
from warploom.jit import read_only, serial
from warploom.values.arrays import HostArray
from warploom.values.corpus import Corpus

# A piece's key is its bytes read as a number in base 257, so a short piece's key is its own.
_BASE = 257
_SHORT = 7
_LONG = -(2**63)  # set in the keys that may be shared
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)

_TABLE_BITS = 18  # enough for a few megabytes of ordinary text
_TOKENS_PER_ROW = 50


def intern(
    data: HostArray, bounds: HostArray, fold: HostArray
) -> tuple[HostArray, HostArray, HostArray, HostArray]:
    """Cut texts into pieces at the bytes that `fold` maps to 0, and number the distinct pieces.

    Returns offsets and piece ids, then the offsets and bytes of the folded pieces.
    """
    size, bits = bounds[-1] - bounds[0], _TABLE_BITS
    offsets, ids = np.zeros(len(bounds), np.int64), np.empty(size // 2 + len(bounds), np.int32)
    spelt = np.empty(size, np.uint8)
    while True:
        slots, starts = np.zeros((1 << bits, 2), np.int64), np.zeros(2 ** (bits - 1) + 1, np.int64)
        distinct = _intern(data, bounds, fold, slots, bits, offsets, ids, starts, spelt)
        if distinct >= 0:
            return offsets, ids[: offsets[-1]], starts[: distinct + 1], spelt[: starts[distinct]]
        bits += 2


@serial
def _intern(
    data: HostArray,
    bounds: HostArray,
    fold: HostArray,
    slots: HostArray,  # 2**bits rows of key and id
    bits: int,
    offsets: HostArray,
    ids: HostArray,
    starts: HostArray,
    spelt: HostArray,
) -> int:
    """Fill the last four, and give the number of distinct pieces; or -1 if `starts` is full."""
    found, distinct = 0, 0
    for text in range(len(bounds) - 1):
        at, end = bounds[text], bounds[text + 1]
        while at < end:
            # Each piece is written after the known ones, and stays there only if it is new.
            start, length, key = starts[distinct], 0, 0
            while at + length < end:
                byte = fold[data[np.uint64(at + length)]]  # unsigned: no test for wrap-around
                if not byte:
                    break
                spelt[np.uint64(start + length)] = byte
                key = key * _BASE + byte
                length += 1
            at += length + 1
            if not length:
                continue
            key |= _LONG * (length > _SHORT)
            slot = np.int64(np.uint64(key) * _GOLDEN >> np.uint64(64 - bits))
            while slots[slot, 0]:
                if slots[slot, 0] == key:
                    if key > 0:
                        break
                    known, after = starts[slots[slot, 1]], starts[slots[slot, 1] + 1]
                    differing = (after - known) ^ length
                    for i in range(min(after - known, length)):
                        differing |= spelt[np.uint64(known + i)] ^ spelt[np.uint64(start + i)]
                    if not differing:
                        break
                slot = (slot + 1) & (len(slots) - 1)
            if not slots[slot, 0]:
                if distinct + 1 == len(starts):
                    return -1
                slots[slot, 0], slots[slot, 1] = key, distinct
                distinct += 1
                starts[distinct] = start + length
            ids[found] = slots[slot, 1]
            found += 1
        offsets[text + 1] = found
    return distinct


def substitute(
    offsets: HostArray, words: HostArray, starts: HostArray, replacements: HostArray
) -> tuple[HostArray, HostArray]:
    """Put `replacements[starts[w]:starts[w + 1]]`, which may be empty, in place of each word w."""
    size = np.diff(starts).astype(np.int32).take(words).sum(dtype=np.int64)
    new_offsets, new_words = np.zeros_like(offsets), np.empty(size, np.int32)
    _substitute(offsets, words, starts, replacements, new_offsets, new_words)
    return new_offsets, new_words


@serial
def _substitute(
    offsets: HostArray,
    words: HostArray,
    starts: HostArray,
    replacements: HostArray,
    new_offsets: HostArray,
    new_words: HostArray,
) -> None:
    size = 0
    for document in range(len(offsets) - 1):
        for word in words[offsets[document] : offsets[document + 1]]:
            for at in range(starts[word], starts[word + 1]):
                new_words[size] = replacements[at]
                size += 1
        new_offsets[document + 1] = size


@serial
def renumber(offsets: HostArray, words: HostArray, numbers: HostArray) -> None:
    """Put `numbers[w]` in place of each word w, closing the gaps where it is negative."""
    size = start = 0
    for document in range(1, len(offsets)):
        for word in words[start : offsets[document]]:
            words[size] = numbers[word]
            size += numbers[word] >= 0
        start, offsets[document] = offsets[document], size


def tally(corpus: Corpus) -> tuple[HostArray, HostArray]:
    """Each word's tokens, and the documents that it is in."""
    size = corpus.vocabulary_size
    # A thread has a table of its own, which only many tokens a word are worth.
    threads = min(cores(), corpus.tokens // (_TOKENS_PER_ROW * max(size, 1)) + 1)
    edges = np.linspace(0, corpus.documents, threads + 1).astype(int)
    runs = [corpus.offsets[start : stop + 1] for start, stop in pairwise(edges)]
    tables = np.zeros((threads, size, 3), np.int64)  # a row per word: a token is one cache miss
    spread(lambda at: _tally(runs[at], corpus.words, tables[at]), range(threads))
    tokens, documents, _ = np.ascontiguousarray(tables.sum(axis=0).T)
    return tokens, documents


@serial
def _tally(offsets: HostArray, words: HostArray, table: HostArray) -> None:
    for document in range(1, len(offsets)):
        for word in words[offsets[document - 1] : offsets[document]]:
            table[word, 0] += 1
            table[word, 1] += table[word, 2] != document
            table[word, 2] = document


def hashes(words: pa.Array) -> HostArray:
    """64 bits that stand for each word, in any release."""
    words = words.cast(pa.large_string())
    _, bounds, data = words.buffers()
    bounds = np.frombuffer(bounds, np.int64, len(words) + 1, words.offset * 8)
    found = np.zeros(len(words), np.uint64)
    _hash_words(read_only(np.frombuffer(data or b"", np.uint8)), read_only(bounds), found)
    return found


def digests(corpus: Corpus, counted: HostArray | None = None) -> HostArray:
    """Per document, 64 bits that stand for its words, or for those that are `counted`."""
    words, found = hashes(corpus.vocabulary), np.zeros(corpus.documents, np.uint64)
    if counted is not None:
        words[~counted] = 0
    edges = np.linspace(0, corpus.documents, cores() + 1).astype(int)
    runs = [(corpus.offsets[a : b + 1], found[a:b]) for a, b in pairwise(edges)]
    spread(lambda run: _add_up(run[0], corpus.words, words, run[1]), runs)
    return found


@serial
def _hash_words(data: HostArray, bounds: HostArray, hashes: HostArray) -> None:
    for word in range(len(hashes)):
        for byte in data[bounds[word] : bounds[word + 1]]:
            product = (hashes[word] + np.uint64(byte)) * _GOLDEN
            hashes[word] = product ^ product >> np.uint64(29)


@serial
def _add_up(offsets: HostArray, words: HostArray, hashes: HostArray, sums: HostArray) -> None:
    for document in range(len(sums)):
        for word in words[offsets[document] : offsets[document + 1]]:
            sums[document] += hashes[word]


@serial
def weigh(offsets: HostArray, words: HostArray, weights: HostArray) -> tuple[HostArray, HostArray]:
    """Per document, the sum of `weights[w]` over its tokens, and over its different words."""
    tokens, different = np.zeros(len(offsets) - 1), np.zeros(len(offsets) - 1)
    seen = np.full(len(weights), -1)
    for document in range(len(offsets) - 1):
        for word in words[offsets[document] : offsets[document + 1]]:
            tokens[document] += weights[word]
            different[document] += weights[word] * (seen[word] != document)
            seen[word] = document
    return tokens, different


@serial
def blank_own_language(
    offsets: HostArray, words: HostArray, votes: HostArray, doubtful: HostArray, blank: int
) -> None:
    """Put `blank` in place of the words that are doubtful in their document's language.

    Per word, `votes` and `doubtful` hold a bit for each language. The lowest bit wins a tie.
    """
    totals = np.zeros(32, np.int64)
    for document in range(len(offsets) - 1):
        own = words[offsets[document] : offsets[document + 1]]
        totals[:] = 0
        for word in own:
            language = 0
            while votes[word] >> language:
                totals[language] += votes[word] >> language & 1
                language += 1
        winner = np.argmax(totals)
        for at in range(len(own)):
            if doubtful[own[at]] >> winner & 1:
                own[at] = blank


@serial
def join_pairs(
    offsets: HostArray, words: HostArray, pairs: HostArray, first: int
) -> tuple[HostArray, HostArray]:
    """From the left, put `first + i` in place of two words whose `a << 32 | b` is `pairs[i]`.

    `pairs` is sorted, and all word ids are below `first`.
    """
    rows = np.searchsorted(pairs, np.arange(first + 1) << 32)
    new_offsets, new_words = np.zeros_like(offsets), np.empty_like(words)
    size = 0
    for document in range(len(offsets) - 1):
        at, end = offsets[document], offsets[document + 1]
        while at < end:
            word = new_words[size] = words[at]
            at += 1
            if at < end and rows[word] < rows[word + 1]:
                pair = np.int64(word) << 32 | words[at]
                i = rows[word] + np.searchsorted(pairs[rows[word] : rows[word + 1]], pair)
                if i < len(pairs) and pairs[i] == pair:
                    new_words[size] = first + i
                    at += 1
            size += 1
        new_offsets[document + 1] = size
    return new_offsets, new_words[:size]


def draw_lots(digests: HostArray) -> HostArray:
    """A lot for each document, which stays its own as others come, go or change places.

    The copies of a text get different lots, or one text could be all that is held out.
    """
    order = np.argsort(digests, kind="stable")
    rising, lots = digests[order], np.empty_like(digests)
    copies = np.arange(len(order)) - np.searchsorted(rising, rising)
    lots[order] = (rising + copies.astype(np.uint64)) * _GOLDEN
    return lots
