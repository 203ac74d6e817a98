"""`TokenLoops` on the CPU, and two loops that run only there."""

from itertools import pairwise

import numpy as np
import pyarrow as pa

from warploom.gpu_kernels.text.texts import Texts
from warploom.gpu_kernels.threads import spread
from warploom.host import cores
from warploom.jit import serial
from warploom.values.arrays import HostArray

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_TOKENS_PER_ROW = 50
_TOKENS_PER_THREAD = 1 << 18


def hashes(words: pa.Array) -> HostArray:
    found = np.zeros(len(words), np.uint64)
    _hash_words(*Texts.of(words), found)
    return found


def add_up(offsets: HostArray, words: HostArray, values: HostArray) -> HostArray:
    sums, values = np.zeros(len(offsets) - 1, np.uint64), values.astype(np.uint64)
    spread(lambda run: _add_up(offsets[run], words, values, sums[run]), _runs(offsets))
    return sums


def tally(offsets: HostArray, words: HostArray, size: int) -> tuple[HostArray, HostArray]:
    # A thread has a table of its own, which only many tokens a word are worth.
    runs = _runs(offsets, _TOKENS_PER_ROW * max(size, 1))
    tables = np.zeros((len(runs), size, 3), np.int64)  # a row per word: a token is one cache miss
    spread(lambda at: _tally(offsets[runs[at]], words, tables[at]), range(len(runs)))
    tokens, documents, _ = np.ascontiguousarray(tables.sum(axis=0).T)
    return tokens, documents


def substitute(
    offsets: HostArray, words: HostArray, starts: HostArray, replacements: HostArray
) -> tuple[HostArray, HostArray]:
    new_offsets = np.append(0, np.cumsum(add_up(offsets, words, np.diff(starts)), dtype=np.int64))
    new_words = np.empty(new_offsets[-1], np.int32)

    def fill(run: slice) -> None:
        own = words[offsets[run.start] : offsets[run.stop - 1]]
        _substitute(own, starts, replacements, new_words[new_offsets[run.start] :])

    spread(fill, _runs(offsets))
    return new_offsets, new_words


def renumber(
    offsets: HostArray, words: HostArray, numbers: HostArray
) -> tuple[HostArray, HostArray]:
    offsets, words = np.require(offsets, requirements="W"), np.require(words, requirements="W")
    _renumber(offsets, words, np.array(numbers, np.int32))
    return offsets, words[: offsets[-1]]


def select(offsets: HostArray, words: HostArray, chosen: HostArray) -> tuple[HostArray, HostArray]:
    lengths = np.diff(offsets)
    return np.append(0, np.cumsum(lengths[chosen])), words[np.repeat(chosen, lengths)]


def blank_own_language(
    offsets: HostArray, words: HostArray, votes: HostArray, doubtful: HostArray, blank: int
) -> HostArray:
    words = np.require(words, requirements="W")
    spread(lambda run: _blank(offsets[run], words, votes, doubtful, blank), _runs(offsets))
    return words


def _runs(offsets: HostArray, least: int = _TOKENS_PER_THREAD) -> list[slice]:
    """For each thread, its documents' part of `offsets`."""
    threads = min(cores(), int(offsets[-1]) // least + 1)
    firsts = np.searchsorted(offsets, np.arange(threads) * offsets[-1] // threads).tolist()
    return [slice(start, stop + 1) for start, stop in pairwise([*firsts, len(offsets) - 1])]


@serial
def _hash_words(data: HostArray, bounds: HostArray, hashes: HostArray) -> None:
    for word in range(len(hashes)):
        for byte in data[bounds[word] : bounds[word + 1]]:
            product = (hashes[word] + np.uint64(byte)) * _GOLDEN
            hashes[word] = product ^ product >> np.uint64(29)


@serial
def _add_up(offsets: HostArray, words: HostArray, values: HostArray, sums: HostArray) -> None:
    for document in range(len(offsets) - 1):
        total = np.uint64(0)
        for word in words[offsets[document] : offsets[document + 1]]:
            total += values[word]
        sums[document] = total


@serial
def _tally(offsets: HostArray, words: HostArray, table: HostArray) -> None:
    for document in range(1, len(offsets)):
        for word in words[offsets[document - 1] : offsets[document]]:
            table[word, 0] += 1
            table[word, 1] += table[word, 2] != document
            table[word, 2] = document


@serial
def _substitute(
    words: HostArray, starts: HostArray, replacements: HostArray, new_words: HostArray
) -> None:
    size = 0
    for word in words:
        for at in range(starts[word], starts[word + 1]):
            new_words[size] = replacements[at]
            size += 1


@serial
def _renumber(offsets: HostArray, words: HostArray, numbers: HostArray) -> None:
    size = start = 0
    for document in range(1, len(offsets)):
        for word in words[start : offsets[document]]:
            words[size] = numbers[word]
            size += numbers[word] >= 0
        start, offsets[document] = offsets[document], size


@serial
def _blank(
    offsets: HostArray, words: HostArray, votes: HostArray, doubtful: HostArray, blank: int
) -> None:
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
