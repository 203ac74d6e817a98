"""Decides how much of the text and its tokens a GPU takes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from warploom.gpu_kernels.devices import free_bytes, using
from warploom.values.arrays import Array, on_gpu
from warploom.values.corpus import Corpus
from warploom.values.execution import Device

_LEAST_BUDGET = 16 << 20  # with less, batches are so small that the CPU is quicker
_TOKEN_BYTES = 24  # a token, its copies while the vocabulary is chosen, and room to train


@dataclass(frozen=True)
class Room:
    """A device, and the most working memory that may be used on it."""

    device: Device
    memory_limit: int | None = None

    @cached_property
    def budget(self) -> int:
        """Half of what is free at most, since a graph may be built beside the text."""
        half = free_bytes(self.device) // 2
        return min(half, self.memory_limit or half)

    @property
    def cuts_on_gpu(self) -> bool:
        limit = self.memory_limit or _LEAST_BUDGET
        return self.device.kind == "cuda" and limit >= _LEAST_BUDGET

    def holds(self, tokens: int) -> bool:
        """Whether so many may stay on the GPU. Under a limit none do: training needs all of it."""
        if self.device.kind != "cuda" or self.memory_limit:
            return False
        return tokens * _TOKEN_BYTES <= self.budget

    def settle(self, corpus: Corpus, tokens: int) -> Corpus:
        """The corpus on the GPU if that holds `tokens` in all, else on the host."""
        if not self.holds(tokens):
            return on_host(corpus)
        from warploom.gpu_kernels.transfer import upload  # CuPy is optional

        with using(self.device):
            return replace(corpus, offsets=upload(corpus.offsets), words=upload(corpus.words))

    @contextmanager
    def aside(self) -> Iterator[None]:
        """Copies in the block follow the work so far, but do not wait for what comes later."""
        with using(self.device) as cupy:
            cupy.cuda.get_current_stream().synchronize()
            with cupy.cuda.Stream(non_blocking=True):
                yield


HOST = Room(Device("cpu"))


def on_host(corpus: Corpus) -> Corpus:
    return replace(corpus, offsets=_fetched(corpus.offsets), words=_fetched(corpus.words))


def _fetched(array: Array) -> Array:
    if not on_gpu(array):
        return array
    from warploom.gpu_kernels.transfer import download

    with using(Device("cuda", array.device.id)):
        download(array, out := np.empty(len(array), array.dtype))
    return out
