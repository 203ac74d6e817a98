"""The word-topic table on the host."""

from dataclasses import replace

import numpy as np

from warploom.gpu_kernels.lda import cpu_counts, cpu_infer, cpu_mixtures, cpu_votes
from warploom.gpu_kernels.lda.cpu_draws import SPAN, Model
from warploom.gpu_kernels.lda.shapes import CACHED, Rows, Weighing, document_runs, width_for
from warploom.gpu_kernels.threads import slices, spread
from warploom.host import cores
from warploom.jit import read_only
from warploom.values.arrays import Array, HostArray
from warploom.values.counts import SparseCounts
from warploom.values.mixtures import LEADING, WHOLE, Mixtures

_LEAST_CELLS = 1 << 17  # fewer are not worth a thread


class CpuTable:
    """See `Table`."""

    def __init__(self, vocabulary: int, topics: int, beta: float) -> None:
        self.counts = np.zeros((vocabulary, width_for(topics)), np.int32)
        self._priors = np.empty((vocabulary, -(-topics // SPAN)), np.float32)
        self._totals = np.zeros(topics, np.int64)
        self._alpha, self._beta = np.zeros(topics, np.float32), beta
        self._row_runs = slices(
            vocabulary, max(_LEAST_CELLS // topics, vocabulary // (4 * cores()) + 1)
        )

    @property
    def nbytes(self) -> int:
        return self.counts.nbytes + self._priors.nbytes

    def set_alpha(self, alpha: HostArray) -> None:
        self._alpha = alpha.astype(np.float32)

    def add(self, counts: SparseCounts, times: int = 1) -> None:
        add_packed(self.counts, counts, times)
        self._totals += times * counts.column_sums()

    def apply(self, changes: HostArray) -> None:
        def apply(rows: slice) -> HostArray:
            sums = np.zeros_like(self._totals)
            cpu_counts.apply(changes[rows], self.counts[rows], sums)
            return sums

        self._totals += sum(spread(apply, self._row_runs))

    def totals(self) -> HostArray:
        return self._totals.copy()

    def sparse(self, room: float) -> SparseCounts:
        return replace(pack(self.counts, cell_offsets(self.counts)), width=len(self._alpha))

    def with_priors(self) -> Model:
        """As `model`, with the priors summed, which only the pooled sampler reads."""
        model = self.model()
        scales = model.alpha * model.inverses
        spread(
            lambda r: cpu_counts.sum_priors(self.counts[r], scales, model.beta, self._priors[r]),
            self._row_runs,
        )
        return model

    def mixtures(self, offsets: HostArray, words: Array, stride: int = 1) -> HostArray:
        offsets, words, model = read_only(offsets), read_only(words), self.model()
        mixtures = np.ones((len(offsets) - 1, len(model.alpha)), np.float32)

        def fit(run: slice) -> None:
            scratch = np.empty_like(model.alpha), np.empty_like(model.alpha)
            documents = offsets[run.start :], words, stride
            cpu_mixtures.fit_mixtures(*documents, model, *scratch, mixtures[run])

        spread(fit, document_runs(offsets, 1 << 10))
        return mixtures

    def explain(
        self, offsets: HostArray, words: Array, mixtures: HostArray, key: int
    ) -> tuple[HostArray, HostArray]:
        offsets, words, model = read_only(offsets), read_only(words), self.model()
        found = np.empty(len(words), np.float32), np.empty(len(words), np.int16)

        def explain(run: slice) -> None:
            documents = offsets[run.start :], words, mixtures[run]
            cpu_mixtures.explain_tokens(
                *documents, model, np.uint64(key), np.empty_like(model.alpha), *found
            )

        spread(explain, document_runs(offsets, 1 << 12))
        return found

    def count(self, documents: Rows, lengths: HostArray, topics: HostArray) -> None:
        offsets, words = read_only(documents.offsets), read_only(documents.items)
        cpu_infer.count_documents(offsets, lengths, words, topics, self.counts)
        self._totals += np.bincount(topics, lengths, len(self._totals)).astype(np.int64)

    def entropies(self, inverses: HostArray, prior: float) -> tuple[HostArray, HostArray]:
        entropies, masses = np.empty(len(self.counts)), prior * inverses
        given = inverses, prior, masses.sum(), (masses * np.log(masses)).sum()
        tokens = np.zeros(len(self.counts), np.int64)
        spread(
            lambda r: cpu_infer.word_entropies(self.counts[r], *given, entropies[r], tokens[r]),
            self._row_runs,
        )
        return entropies, tokens

    def ballots(self, inverses: HostArray, strengths: HostArray) -> Mixtures:
        def fill(run: slice, entries: HostArray) -> None:
            cpu_infer.word_ballots(self.counts[run], inverses, strengths[run], entries)

        return cpu_votes.gathered(fill, self._row_runs)

    def refine(
        self, documents: Rows, candidates: Mixtures, weighing: Weighing, room: float
    ) -> Mixtures:
        offsets, words = read_only(documents.offsets), read_only(documents.items)
        model = self.counts, read_only(weighing.inverses), read_only(weighing.weights)
        priors = np.float32(weighing.alpha), np.float32(weighing.beta), weighing.steps

        def fill(run: slice, entries: HostArray) -> None:
            given = offsets[run.start :], words, candidates.offsets[run.start :], candidates.topics
            cache, scratch = (np.zeros((rows, LEADING), np.float32) for rows in (CACHED, 3))
            cpu_infer.refine(*given, *model, *priors, cache, scratch, entries)
            tokens = np.diff(offsets[run.start : run.stop + 1])
            cpu_votes.as_shares(entries, WHOLE // 2 // np.maximum(tokens, 1))

        return cpu_votes.gathered(fill, document_runs(offsets, 1 << 12))

    def best_cells(self, scales: HostArray, keep: int, room: float) -> None:
        return None

    def model(self) -> Model:
        """The table as it stands."""
        smoothing = max(len(self.counts), 1) * self._beta
        inverses = (1 / (self._totals + smoothing)).astype(np.float32)
        less_one = (1 / (np.maximum(self._totals - 1, 0) + smoothing)).astype(np.float32)
        beta = np.float32(self._beta)
        return Model(self.counts, self._priors, self._alpha, inverses, less_one, beta)


def cell_offsets(table: HostArray) -> HostArray:
    """The CSR offsets of a table's cells that are not 0."""
    offsets = np.zeros(len(table) + 1, np.int64)
    cpu_counts.pack(table, offsets, np.empty(0, np.uint16), np.empty(0, np.int32))
    return offsets


def pack(table: HostArray, offsets: HostArray) -> SparseCounts:
    columns, values = np.empty(offsets[-1], np.uint16), np.empty(offsets[-1], np.int32)
    cpu_counts.pack(table, offsets, columns, values)
    return SparseCounts(offsets, columns, values, table.shape[1])


def add_packed(table: HostArray, counts: SparseCounts, times: int = 1) -> None:
    for first, part in counts.pieces(1 << 14):
        table[part.rows() + first, part.columns] += times * part.values
