"""Documents as token arrays."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from warploom.errors import InputError
from warploom.values.arrays import Array, HostArray, namespace, on_gpu, to_host

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True, eq=False)
class Corpus:
    """Document d is `words[offsets[d]:offsets[d + 1]]`, on the host or on one GPU."""

    offsets: Array  # int64
    words: Array  # int32
    vocabulary_size: int
    vocabulary: pa.Array | None = None  # word id -> word; None where words are only numbers
    notes: dict[str, Any] | None = None  # JSON, from text: its `languages`, and tokens `dropped`
    lots: HostArray | None = None  # uint64 per document, drawn from its text: low ones are held out
    rare: HostArray | None = None  # per document: its tokens that were dropped as too rare

    @classmethod
    def from_tokens(cls, offsets: Array, words: Array, vocabulary_size: int) -> Corpus:
        """Take NumPy or CuPy arrays as they are, after checking them. Others are converted."""
        if not _is_size(vocabulary_size):
            raise InputError(
                f"`vocabulary_size` cannot be {vocabulary_size!r}.",
                hint="Give the number of word ids, a whole number below 2**31.",
            )
        offsets, words = _integers("offsets", offsets), _integers("words", words)
        xp = namespace(words)
        offsets = xp.asarray(offsets) if on_gpu(words) else to_host(offsets)
        offsets = offsets.astype(np.int64, copy=False)
        ends = (int(offsets[0]), int(offsets[-1])) if len(offsets) else None
        if ends != (0, len(words)) or bool((xp.diff(offsets) < 0).any()):
            raise InputError(
                f"`offsets` must rise from 0 to the number of words, {len(words)}.",
                hint="Give one entry more than there are documents.",
            )
        if len(words) and not 0 <= int(words.min()) <= int(words.max()) < vocabulary_size:
            raise InputError(
                f"Word ids run from {int(words.min())} to {int(words.max())}, "
                f"outside a vocabulary of {vocabulary_size}.",
                hint="Number the words from 0, and give `vocabulary_size` above the largest.",
            )
        return cls(offsets, xp.ascontiguousarray(words, dtype=np.int32), int(vocabulary_size))

    @property
    def documents(self) -> int:
        return len(self.offsets) - 1

    @property
    def tokens(self) -> int:
        return len(self.words)


def _is_size(given: Any) -> bool:
    """Also true of `words.max() + 1`, which CuPy and torch give as an array."""
    with suppress(TypeError, ValueError, OverflowError):
        return bool(0 <= int(given) == given < 2**31)
    return False


def _integers(name: str, given: Any) -> Array:
    if hasattr(given, "is_cuda"):  # a torch tensor, which NumPy takes only from the host
        given = given.detach().cpu()
    with suppress(TypeError, ValueError):
        array = namespace(given).asarray(given)
        if array.ndim == 1 and (array.dtype.kind in "iu" or not array.size):
            return array
    raise InputError(
        f"`{name}` must be a flat array of integers.",
        hint="Join all documents' word ids in `words`, and give where each begins in `offsets`.",
    )
