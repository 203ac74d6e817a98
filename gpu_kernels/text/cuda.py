"""`TokenLoops` on the current GPU. No array that is given is changed."""

from itertools import pairwise
from typing import Any

import cupy
import numpy as np
import pyarrow as pa

from warploom.gpu_kernels.launching import accumulate, blocks_for, read
from warploom.gpu_kernels.text.configs import BLOCK, TOKENS
from warploom.gpu_kernels.text.texts import Texts
from warploom.gpu_kernels.transfer import upload
from warploom.values.arrays import Array, HostArray, to_host

_TALLIED = 1 << 24  # tokens at a time, each with 8 bytes of scratch


def hashes(words: pa.Array) -> HostArray:
    data, bounds = map(upload, Texts.of(words))
    found = cupy.empty(len(words), np.uint64)
    grid = blocks_for(len(words), BLOCK)
    TOKENS.launch("hash_words", grid, BLOCK, data, bounds, len(words), found)
    return to_host(found)


def add_up(offsets: Array, words: Array, values: HostArray) -> HostArray:
    sums = cupy.empty(len(offsets) - 1, np.uint64)
    _by_document("add_up", offsets, words, upload(values, np.uint64), sums)
    return to_host(sums)


def tally(offsets: Array, words: Array, size: int) -> tuple[HostArray, HostArray]:
    tokens, documents = cupy.zeros(size, np.int64), cupy.zeros(size, np.int64)
    bounds = to_host(offsets)
    firsts = np.unique(np.searchsorted(bounds, np.arange(0, len(words), _TALLIED)))
    for start, stop in pairwise([*firsts.tolist(), len(bounds) - 1]):
        seen = cupy.zeros(2 * int(bounds[stop] - bounds[start]), np.int32)
        _by_document("tally", offsets[start : stop + 1], words, seen, tokens, documents)
    return to_host(tokens), to_host(documents)


def substitute(
    offsets: Array, words: Array, starts: HostArray, replacements: HostArray
) -> tuple[Array, Array]:
    new_offsets = cupy.zeros(len(offsets), np.int64)
    _by_document("add_up", offsets, words, upload(np.diff(starts), np.uint64), new_offsets[1:])
    new_words = cupy.empty(read(accumulate(new_offsets), -1), np.int32)
    table = upload(starts, np.int64), upload(replacements, np.int32)
    _by_document("substitute", offsets, words, *table, new_offsets, new_words)
    return new_offsets, new_words


def renumber(offsets: Array, words: Array, numbers: HostArray) -> tuple[Array, Array]:
    return substitute(offsets, words, np.append(0, np.cumsum(numbers >= 0)), numbers[numbers >= 0])


def select(offsets: Array, words: Array, chosen: HostArray) -> tuple[Array, Array]:
    bounds = to_host(offsets)
    ends = np.append(0, np.cumsum(np.diff(bounds)[chosen]))
    new_offsets, new_words = upload(ends), cupy.empty(int(ends[-1]), np.int32)
    _by_document("gather", new_offsets, words, upload(bounds[:-1][chosen]), new_words)
    return new_offsets, new_words


def blank_own_language(
    offsets: Array, words: Array, votes: HostArray, doubtful: HostArray, blank: int
) -> Array:
    new_words, languages = cupy.empty_like(words), int(votes.max(initial=0)).bit_length()
    bits = upload(votes, np.int32), upload(doubtful, np.int32)
    _by_document("blank_own_language", offsets, words, *bits, languages, blank, new_words)
    return new_words


def _by_document(kernel: str, offsets: Array, words: Array, *arguments: Any) -> None:
    documents = len(offsets) - 1
    grid = blocks_for(32 * documents, BLOCK)
    TOKENS.launch(kernel, grid, BLOCK, offsets, words, documents, *arguments)
