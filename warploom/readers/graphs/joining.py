"""Joins batches of edges, whose ids may be numbers in one and text in the next, into `Edges`."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.doubts import doubt
from warploom.readers.graphs.ends import Ends
from warploom.readers.ledger import shown
from warploom.readers.streams.lines import matches
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, to_numpy
from warploom.values.graph import Edges
from warploom.values.ids import as_integers, id_keys

_COMPARED_NAMES = 1_000_000


def compacted(ends: Ends) -> Ends:
    """Both columns as integers where nothing is lost by it, and else both as text."""
    numbers = [ids if pa.types.is_integer(ids.type) else as_integers(ids) for ids in ends]
    if all(ids is not None for ids in numbers):
        return Ends(*numbers)
    return Ends(*(ids.cast(pa.large_string()) for ids in ends))


def joined(batches: Sequence[Ends]) -> Edges:
    if all(pa.types.is_integer(ids.type) for ends in batches for ids in ends):
        if not any(ends.dst.null_count for ends in batches):
            sources, targets = (_concatenated([ends[at] for ends in batches]) for at in (0, 1))
            kind = np.result_type(sources, targets)
            return Edges(sources.astype(kind, copy=False), targets.astype(kind, copy=False))
        kind = pa.int64()
    else:
        kind = pa.large_string()
    columns = [ids.cast(kind) for ends in batches for ids in ends]
    coded = pa.chunked_array(columns, kind).dictionary_encode()
    codes = iter(chunk.indices for chunk in coded.chunks)  # none of the batches is empty
    src, dst = [], []
    for sources, targets in zip(codes, codes, strict=True):
        src.append(sources.filter(targets.is_valid()) if targets.null_count else sources)
        dst.append(targets.drop_null())
    names = coded.chunk(0).dictionary
    sides = [_concatenated(side) for side in (src, dst)]
    if kind != pa.int64():
        names, merged = _one_spelling_each(names)
        sides = sides if merged is None else [merged[side] for side in sides]
    return Edges(sides[0], sides[1], names)


def _one_spelling_each(names: pa.Array) -> tuple[pa.Array, HostArray | None]:
    """The distinct ids among the names, and each name's place there unless that is unchanged."""
    keys = pc.dictionary_encode(id_keys(names))
    numbers = as_integers(keys.dictionary)
    if numbers is None and len(names) <= _COMPARED_NAMES:
        _warn_of_strays(keys.dictionary)
        _warn_of_lookalikes(keys.dictionary)
    if len(keys.dictionary) == len(names):
        return names if numbers is None else numbers, None
    merged = to_numpy(keys.indices)
    firsts = np.unique(merged, return_index=True)[1]
    return names.take(from_numpy(firsts)) if numbers is None else numbers, merged


def _warn_of_strays(names: pa.Array) -> None:
    """A few words among numbers may be ids, or a heading or a message that got into the file."""
    worded = np.flatnonzero(~matches(names, r"^-?\d+$"))
    if 0 < len(worded) <= len(names) / 10:
        example = shown(names[worded[0]].as_py())
        doubt(f"The ids are integers but for {len(worded)}, such as {example}.")
    elif matches(names, "^NULL$").any():
        doubt(
            "NULL was taken as a name. If it stands for a missing end, export it as an empty cell."
        )


def _warn_of_lookalikes(names: pa.Array) -> None:
    """Ids are kept as written, but "Ann", "ann" and "Ann." are most often one vertex mistyped."""
    folded = pc.utf8_rtrim(pc.utf8_lower(pc.utf8_normalize(names, "NFKD")), ".")
    groups = to_numpy(folded.dictionary_encode().indices)
    sizes = np.bincount(groups)
    if len(sizes) < len(names):
        first, second = np.flatnonzero(groups == sizes.argmax())[:2]
        doubt(
            "Ids that differ only in case, width or a final dot are different vertices: "
            f"{shown(names[first].as_py())} and {shown(names[second].as_py())}, "
            f"for one ({len(names) - len(sizes)} in all)."
        )


def _concatenated(columns: Sequence[pa.Array]) -> HostArray:
    parts = [to_numpy(column) for column in columns]
    if len(parts) == 1 and parts[0].flags.writeable:
        return parts[0]
    return np.concatenate(parts) if parts else np.empty(0, np.int32)


def narrowed(ends: Ends) -> Ends:
    """Integers in 32 bits if they fit, which halves the memory and the copy to a GPU."""
    if all(ids.type == pa.int64() for ids in ends):
        try:
            return Ends(*(ids.cast(pa.int32()) for ids in ends))
        except pa.ArrowInvalid:
            pass
    return ends
