"""In a file that is both text and edges, a row's edges are a part of its document's content."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from warploom.gpu_kernels.digests import digests, mixed
from warploom.graphs.rows import EdgePart
from warploom.params.inputs import EdgeInput
from warploom.readers.sources import Source
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, to_numpy
from warploom.values.ids import id_keys


class Linked(NamedTuple):
    """The text sources that are edges too."""

    positions: Sequence[int]  # among the text sources
    options: EdgeInput
    part: Callable[[int], EdgePart]  # of the source at such a position


class RowItems(NamedTuple):
    """The edges or the times of some rows."""

    digests: HostArray  # of each item; an edge's is the same in both directions
    rows: HostArray  # that gave it, as a position among those that were asked for
    deleting: HostArray  # such positions of the rows that delete their edges


def same_files(text: Sequence[Source], edges: Sequence[Source]) -> list[tuple[int, Source, Source]]:
    """Each text source that is edges too, however its path is spelt: its position, and both."""
    by_place = {source.real_names: source for source in edges}
    return [
        (at, source, same)
        for at, source in enumerate(text)
        if (same := by_place.get(source.real_names)) and same.digest() == source.digest()
    ]


def edges_of_rows(linked: Linked, starts: HostArray, rows: HostArray) -> RowItems:
    """The edges of these rising rows, among those of all sources, which begin at `starts`."""
    names, found, known = [], [np.empty((4, 0), np.int64)], 0
    for at in linked.positions:
        first, stop = np.searchsorted(rows, starts[at : at + 2])
        if first == stop:
            continue
        positions = np.full(starts[at + 1] - starts[at] + 1, -1)  # the last is for no document
        positions[rows[first:stop] - starts[at]] = np.arange(first, stop)
        part = linked.part(at)
        for piece in part.pieces:
            if piece.documents is None or not (wanted := positions[piece.documents] >= 0).any():
                continue
            piece = piece.to_host().where(wanted)
            ends = from_numpy(np.concatenate(piece[:2])).dictionary_encode()
            ids = ends.dictionary if part.names is None else part.names.take(ends.dictionary)
            names.append(ids.cast(pa.large_string()))
            deleted = np.zeros(piece.size, bool) if piece.deleted is None else piece.deleted
            numbers = to_numpy(ends.indices).reshape(2, -1).astype(np.int64) + known
            found.append(np.vstack([numbers, positions[piece.documents], deleted]))
            known += len(ids)
    src, dst, owners, deleted = np.hstack(found)
    keys = digests(id_keys(pa.concat_arrays(names))) if names else np.empty(0, np.uint64)
    both = mixed(np.minimum(keys[src], keys[dst]), np.maximum(keys[src], keys[dst]))
    return RowItems(both, owners, owners[deleted > 0])
