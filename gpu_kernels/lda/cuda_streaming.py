"""Gives the kernels each shard's arrays, streaming them from the host if they are kept there."""

from collections.abc import Iterator, Sequence

import cupy
import numpy as np
from numpy.typing import DTypeLike

from warploom.errors import DeviceError
from warploom.gpu_kernels.launching import blocks_for
from warploom.gpu_kernels.lda.configs import INDEX
from warploom.gpu_kernels.lda.cuda_index import Arrays, Index
from warploom.gpu_kernels.lda.cuda_table import BLOCK, WARPS
from warploom.gpu_kernels.lda.shapes import Shape
from warploom.values.arrays import Array, HostArray, on_gpu

STREAMS = 2  # one shard is sampled and sent back while the next arrives
# A GPU makes these again in far less time than it takes to send them.
_REMADE = {"tokens": np.uint64, "topics": np.int16}
_REMADE_FROM = {"places", "documents", "slots"}


def park(index: Index) -> None:
    """Move a shard to pinned host memory. Of its tokens sorted by word, only places are kept."""
    for arrays in index.phases:
        del arrays["topics"]
        arrays["places"] = arrays.pop("tokens").view(np.uint32)[::2].copy()
    moved: dict[int, HostArray] = {}
    on_device = [array for arrays in index.phases for array in arrays.values()]
    for array in on_device:
        if id(array) not in moved:
            moved[id(array)] = pinned(array)
    index.phases = [{name: moved[id(a)] for name, a in arrays.items()} for arrays in index.phases]
    del on_device, array, arrays
    cupy.get_default_memory_pool().free_all_blocks()  # the next shard's arrays have other sizes


def pinned(array: Array) -> HostArray:
    """A copy in pinned memory. CuPy's pool would round its size up to a power of 2, and keep it."""
    try:
        memory = cupy.cuda.PinnedMemoryPointer(cupy.cuda.PinnedMemory(max(array.nbytes, 1)), 0)
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise DeviceError(
            f"This corpus must be streamed to the GPU, but the host cannot hold it ({error}).",
            hint="Free some host memory, or share the corpus among hosts with --scheduler.",
        ) from None
    host: HostArray = np.frombuffer(memory, array.dtype, len(array))
    if not on_gpu(array):
        host[:] = array
    elif len(array):
        array.get(out=host)
    return host


class ShardBuffers:
    """The device buffers that shards pass through. Resident shards need only `summaries`."""

    def __init__(self, indexes: Sequence[Index], shape: Shape, streamed: bool) -> None:
        self._indexes, self._pooled = indexes, shape.sampler == "pooled"
        every = [arrays for index in indexes for arrays in index.phases]
        largest = {name: max((arrays[name] for arrays in every), key=len) for name in every[0]}
        self._streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(STREAMS * streamed)]
        sizes: dict[str, tuple[int, DTypeLike]]
        sizes = {"summaries": (len(largest["slots"]) * shape.entry_bytes // 2, np.int16)}
        if streamed:
            sizes |= {name: (len(array), array.dtype) for name, array in largest.items()}
            sizes |= {name: (len(largest["places"]), kind) for name, kind in _REMADE.items()}
        self._buffers = [
            {name: cupy.empty(*size) for name, size in sizes.items()}
            for _ in range(STREAMS if streamed else 1)
        ]
        held = self._buffers if streamed else self._buffers + every
        self.nbytes = sum({id(a): a.nbytes for arrays in held for a in arrays.values()}.values())

    def visit(
        self, phase: int, reads: Sequence[str], writes: Sequence[str] = ()
    ) -> Iterator[tuple[Index, Arrays]]:
        """Yield each shard with the named arrays on the device, and with its stream current."""
        if not self._streams:
            for index in self._indexes:
                yield index, index.phases[phase] | self._buffers[0]
            return
        main, names = cupy.cuda.get_current_stream(), {*reads, *writes}
        if remade := names & _REMADE.keys():
            names = names - remade | _REMADE_FROM
        for stream in self._streams:
            stream.wait_event(main.record())
        for turn, index in enumerate(self._indexes):
            stream, buffers = self._streams[turn % STREAMS], self._buffers[turn % STREAMS]
            host = index.phases[phase]
            arrays = {name: buffers[name][: len(host[name])] for name in names}
            with stream:
                for name, array in arrays.items():
                    if len(array):
                        array.set(host[name], stream=stream)
                arrays["summaries"] = buffers["summaries"]
                yield index, arrays | (self._remake(index, arrays, buffers) if remade else {})
                for name in names.intersection(writes):
                    if len(host[name]):
                        arrays[name].get(stream=stream, out=host[name], blocking=False)
        for stream in self._streams:
            main.wait_event(stream.record())

    def _remake(self, index: Index, arrays: Arrays, buffers: Arrays) -> Arrays:
        n, contexts = len(arrays["places"]), arrays["summaries"]  # which is free between phases
        made = {name: buffers[name][:n] for name in _REMADE}
        noted = arrays["documents"], index.documents, int(self._pooled), contexts
        INDEX.launch("note_contexts", blocks_for(index.documents, WARPS), BLOCK, *noted)
        given = arrays["places"], n, contexts, arrays["slots"]
        INDEX.launch("remake_tokens", blocks_for(n, BLOCK), BLOCK, *given, *made.values())
        return made
