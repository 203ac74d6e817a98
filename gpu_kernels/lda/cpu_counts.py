"""The CPU twin's loops over counts: entering moves, applying changes, and binning documents."""

from numpy import float32, uint32, uint64

from warploom.gpu_kernels.lda.cpu_draws import SPAN, Documents
from warploom.gpu_kernels.lda.cpu_intrinsics import bare, regrouping
from warploom.gpu_kernels.lda.shapes import PHASES
from warploom.values.arrays import HostArray


@bare
def tally(documents: Documents, phase: int, changes: HostArray) -> None:
    for d in range((phase + documents.first) % PHASES, len(documents.lengths), PHASES):
        start = documents.offsets[d] - documents.offsets[0]
        for i in range(start, start + documents.lengths[d]):
            changes[documents.words[i], documents.topics[i]] += 1


@bare
def enter_moves(moves: HostArray, owner: int, owners: int, changes: HostArray) -> None:
    """Add to `changes` the moves of this thread's words. `owners` must be a power of two."""
    for move in moves:
        word = uint32(move >> 32)
        if word & (owners - 1) == owner:
            changes[word, uint32(move >> 16 & 0xFFFF)] -= 1
            changes[word, uint32(move & 0xFFFF)] += 1


@bare
def apply(changes: HostArray, counts: HostArray, sums: HostArray) -> None:
    """Move the changes into the counts, and add them to each topic's sum."""
    for word in range(len(counts)):
        for k in range(len(sums)):
            change = changes[word, k]
            counts[word, k] += change
            sums[k] += change
            changes[word, k] = 0


@regrouping
def sum_priors(counts: HostArray, scales: HostArray, beta: float32, priors: HostArray) -> None:
    """Fill `Model.priors`, given alpha * inverse for each topic."""
    for word in range(len(counts)):
        total = float32(0)
        for span in range(priors.shape[1]):
            for k in range(span * SPAN, min((span + 1) * SPAN, len(scales))):
                total += (float32(counts[word, uint64(k)]) + beta) * scales[uint64(k)]
            priors[word, span] = total


@bare
def bin_counts(documents: Documents, zeros: HostArray, histogram: HostArray) -> None:
    """Add each document to the bin (see bins.py) of its count of each topic that it has."""
    in_document = zeros
    for d in range(len(documents.lengths)):
        start = documents.offsets[d] - documents.offsets[0]
        topics = documents.topics[start : start + documents.lengths[d]]
        for topic in topics:
            in_document[topic] += 1
        for topic in topics:
            count, shift = in_document[topic], 0
            while count >> shift > 15:
                shift += 1
            histogram[8 * shift + (count >> shift), topic] += count > 0
            in_document[topic] = 0


@bare
def pack(table: HostArray, offsets: HostArray, columns: HostArray, values: HostArray) -> None:
    """Write the CSR offsets of the cells that are not 0, and as many cells as have room."""
    at = 0
    for row in range(len(table)):
        for k in range(table.shape[1]):
            if at < len(values):
                columns[at], values[at] = k, table[row, k]
            at += table[row, k] != 0
        offsets[row + 1] = at
