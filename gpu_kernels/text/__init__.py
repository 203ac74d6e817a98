"""The loops over every byte and token of a text, on either twin. The twins agree exactly.

1. Blank the markup: addresses, tags and @names. An entity is left whole inside its piece.
2. Cut at the bytes that a table folds to 0, and number the pieces in order of appearance.
3. The caller works out what each distinct piece spells, and which words it keeps.
4. Count, replace and drop tokens, where they are.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol

import pyarrow as pa

from warploom.gpu_kernels.devices import on_device
from warploom.gpu_kernels.text import cpu
from warploom.gpu_kernels.text.room import Room
from warploom.gpu_kernels.text.texts import Rules
from warploom.values.arrays import Array, HostArray, on_gpu
from warploom.values.corpus import Corpus


class Cutter(Protocol):
    def cut(self, texts: Iterable[pa.Array]) -> Iterator[Corpus]:
        """Runs of consecutive texts, each as a corpus of pieces on this twin's device.

        `texts` is gone through on the caller's thread, and only a little ahead of the cutting.
        """


class TokenLoops(Protocol):
    """`offsets` and `words` are on the twin's device. Arrays per word or document are not."""

    def hashes(self, words: pa.Array) -> HostArray:
        """64 bits that stand for each word, in any release."""

    def add_up(self, offsets: Array, words: Array, values: HostArray) -> HostArray:
        """Per document, the sum of `values[w]` over its tokens, modulo 2**64."""

    def tally(self, offsets: Array, words: Array, size: int) -> tuple[HostArray, HostArray]:
        """Each word's tokens, and the documents that it is in."""

    def substitute(
        self, offsets: Array, words: Array, starts: HostArray, replacements: HostArray
    ) -> tuple[Array, Array]:
        """Put `replacements[starts[w]:starts[w + 1]]`, if any, in place of each word w."""

    def renumber(self, offsets: Array, words: Array, numbers: HostArray) -> tuple[Array, Array]:
        """Put `numbers[w]` in place of each word w, or drop it if that is negative.

        The given arrays may be overwritten.
        """

    def select(self, offsets: Array, words: Array, chosen: HostArray) -> tuple[Array, Array]:
        """The documents for which `chosen` is true."""

    def blank_own_language(
        self, offsets: Array, words: Array, votes: HostArray, doubtful: HostArray, blank: int
    ) -> Array:
        """Put `blank` in place of the words that are doubtful in their document's language.

        Per word, `votes` and `doubtful` hold a bit for each language. The lowest bit wins a tie.
        `words` may be overwritten.
        """


def open_cutter(rules: Rules, room: Room) -> Cutter:
    if room.cuts_on_gpu:
        from warploom.gpu_kernels.text.cuda_cutting import CudaCutter  # CuPy is optional

        return CudaCutter(rules, room)
    from warploom.gpu_kernels.text.cpu_cutting import CpuCutter  # Numba is slow to import

    return CpuCutter(rules, room.memory_limit)


@contextmanager
def loops_for(words: Array) -> Iterator[TokenLoops]:
    """The twin for the device that holds these tokens."""
    if on_gpu(words):
        from warploom.gpu_kernels.text import cuda

        with on_device(words.device.id):
            yield cuda
    else:
        yield cpu
