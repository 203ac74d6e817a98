"""The word-topic table on a GPU."""

import cupy
import numpy as np

from warploom.errors import DeviceError
from warploom.gpu_kernels.launching import accumulate, attribute, blocks_for
from warploom.gpu_kernels.lda.configs import INFER, MIXTURES, TABLE
from warploom.gpu_kernels.lda.cuda_votes import PaddedRows, counters_for
from warploom.gpu_kernels.lda.shapes import CACHED, EM_STEPS, PHASES, Rows, Weighing, width_for
from warploom.gpu_kernels.transfer import download, upload
from warploom.values.arrays import Array, HostArray
from warploom.values.counts import SparseCounts
from warploom.values.mixtures import LEADING, Mixtures

BLOCK = 256
WARPS = BLOCK // 32
_ADDED_AT_ONCE = 1 << 17  # cells
_CLASSES = 256  # of words, for the kernels that go down the columns


class CudaTable:
    """See `Table`."""

    def __init__(self, vocabulary: int, topics: int, beta: float) -> None:
        # Two rows of floats, and under 1 KiB besides, must fit a block's shared memory.
        most = (attribute("MaxSharedMemoryPerBlockOptin") - 1024) // 8
        if topics > most:
            raise DeviceError(
                f"This GPU's shared memory holds at most {most:,} topics, not {topics:,}.",
                hint="Ask for fewer topics, or use --device cpu.",
            )
        self.topics, self.width, self.beta = topics, width_for(topics), np.float32(beta)
        self.counts = cupy.zeros((vocabulary, self.width), np.int32)
        self.factors = cupy.zeros((3, self.width), np.float32)  # see word.cuh
        self.sums = cupy.zeros(self.width, np.int64)  # of its columns
        self._smoothing = np.float64(max(vocabulary, 1) * beta)
        self.invert()

    def set_alpha(self, alpha: HostArray) -> None:
        self.factors[0, : self.topics].set(alpha.astype(np.float32))

    def add(self, counts: SparseCounts, times: int = 1) -> None:
        for first, part in counts.pieces(max(_ADDED_AT_ONCE, self.counts.size // 64)):
            rows = self.counts[first : first + part.shape[0]]
            _per_row(
                "add_packed", rows, *map(upload, (part.offsets, part.columns, part.values)), times
            )
        self._add_up()

    def count(self, documents: Rows, lengths: HostArray, topics: HostArray) -> None:
        given = upload(documents.offsets), documents.size, upload(lengths), upload(documents.items)
        grid, table = blocks_for(documents.size, WARPS), (self.width, self.counts)
        INFER.launch("count_documents", grid, BLOCK, *given, upload(topics), *table)
        self._add_up()

    def apply(self, changes: Array, phase: int) -> None:
        """Move `changes`, which has a row for each word of this phase, into the counts."""
        rows, quads = len(self.counts[phase::PHASES]), self.width // 4
        slices = min(blocks_for(rows, 8), 2048)
        arguments = (changes, rows, quads, slices, phase, self.counts, self.sums)
        TABLE.launch("apply", blocks_for(slices * quads, BLOCK), BLOCK, *arguments)
        self.invert()

    def totals(self) -> HostArray:
        return np.asarray(self.sums[: self.topics].get())

    def sparse(self, room: float) -> SparseCounts:
        offsets = _cell_offsets(self.counts).get()
        columns, values = np.empty(offsets[-1], np.uint16), np.empty(offsets[-1], np.int32)
        whole = SparseCounts(offsets, columns, values, self.topics)
        for first, part in whole.pieces(int(min(room / 8, 1 << 26))):
            rows = self.counts[first : first + part.shape[0]]
            packed = _pack(rows, upload(part.offsets), len(part.values))
            download(packed[0], part.columns)
            download(packed[1], part.values)
        return whole

    def mixtures(self, offsets: HostArray, words: Array, stride: int = 1) -> HostArray:
        documents = len(offsets) - 1
        mixtures = cupy.empty((documents, self.topics), np.float32)
        MIXTURES.launch(
            "fit_mixtures",
            documents,
            512 if self.topics > 256 else BLOCK,
            *(upload(offsets), upload(words), stride, EM_STEPS, *self._model(), mixtures),
            shared=8 * self.width,
        )
        return np.asarray(mixtures.get())

    def explain(
        self, offsets: HostArray, words: Array, mixtures: HostArray, key: int
    ) -> tuple[HostArray, HostArray]:
        chances, drawn = cupy.empty(len(words), np.float32), cupy.empty(len(words), np.int16)
        documents = (upload(offsets), upload(words), upload(mixtures.ravel()))
        arguments = (*documents, *self._model(), np.uint64(key), chances, drawn)
        MIXTURES.launch("explain_tokens", len(mixtures), BLOCK, *arguments)
        return chances.get(), drawn.get()

    def entropies(self, inverses: HostArray, prior: float) -> tuple[HostArray, HostArray]:
        entropies, masses = cupy.empty(len(self.counts), np.float64), prior * inverses
        tokens = cupy.empty(len(self.counts), np.int64)
        INFER.launch(
            "word_entropies",
            blocks_for(len(self.counts), WARPS),
            BLOCK,
            *(self.counts, *self.counts.shape, upload(inverses), np.float64(prior)),
            *(masses.sum(), (masses * np.log(masses)).sum(), entropies, tokens),
        )
        return entropies.get(), tokens.get()

    def ballots(self, inverses: HostArray, strengths: HostArray) -> Mixtures:
        out, (room, warps) = PaddedRows(len(self.counts)), counters_for(self.width)
        padded = upload(np.pad(inverses, (0, self.width - self.topics)))
        INFER.launch(
            "word_ballots",
            blocks_for(len(self.counts), warps),
            32 * warps,
            *(self.counts, *self.counts.shape, padded, upload(strengths), room, *out.arguments),
            shared=4 * room * warps,
        )
        return out.packed()

    def refine(
        self, documents: Rows, candidates: Mixtures, weighing: Weighing, room: float
    ) -> Mixtures:
        out, warps = PaddedRows(documents.size), 4
        affordable = max(int(room) // (4 * LEADING * CACHED * warps), 1)
        grid = min(
            blocks_for(documents.size, warps), 8 * attribute("MultiProcessorCount"), affordable
        )
        cache = cupy.empty(grid * warps * CACHED * LEADING, np.float32)
        INFER.launch(
            "refine",
            grid,
            32 * warps,
            *(upload(documents.offsets), documents.size, upload(documents.items)),
            *(candidates.offsets, candidates.topics, self.counts, self.width),
            *(upload(weighing.inverses), upload(weighing.weights)),
            *(np.float32(weighing.alpha), np.float32(weighing.beta), weighing.steps),
            *(CACHED, cache, *out.arguments),
        )
        return out.packed()

    def best_cells(self, scales: HostArray, keep: int, room: float) -> SparseCounts:
        # Of the best scores in each class of words, the keep-th cannot beat the keep-th of all.
        classes, sent = 2 * keep, upload(scales)
        scores = cupy.empty((classes, self.width), np.float32)
        self._per_column("best_scores", classes, sent, scores)
        floors = np.partition(scores.get(), -keep, axis=0)[-keep]
        self._per_column("clear_below", _CLASSES, sent, upload(floors))
        return self.sparse(room)

    def invert(self) -> None:
        """Bring the factors up to date with the sums."""
        arguments = (self.sums, self.topics, self.width, self._smoothing, self.factors)
        TABLE.launch("invert", blocks_for(self.topics, BLOCK), BLOCK, *arguments)

    def _add_up(self) -> None:
        self.sums.data.memset_async(0, self.sums.nbytes, cupy.cuda.get_current_stream())
        self._per_column("sum_columns", _CLASSES, self.sums)
        self.invert()

    def _per_column(self, kernel: str, classes: int, *arguments: object) -> None:
        grid = blocks_for(classes * self.width, BLOCK)
        TABLE.launch(kernel, grid, BLOCK, self.counts, *self.counts.shape, classes, *arguments)

    def _model(self) -> tuple[object, ...]:
        return self.counts, self.factors, self.topics, self.width, self.beta


def _cell_offsets(table: Array) -> Array:
    """The CSR offsets of a table's cells that are not 0."""
    offsets = cupy.zeros(len(table) + 1, np.int64)
    _per_row("count_cells", table, offsets[1:])
    return accumulate(offsets)


def _pack(table: Array, offsets: Array, cells: int) -> tuple[Array, Array]:
    """The columns and values that go with those offsets."""
    columns, values = cupy.empty(cells, np.uint16), cupy.empty(cells, np.int32)
    _per_row("pack", table, offsets, columns, values)
    return columns, values


def _per_row(kernel: str, table: Array, *arguments: object) -> None:
    TABLE.launch(kernel, blocks_for(len(table), WARPS), BLOCK, table, *table.shape, *arguments)
