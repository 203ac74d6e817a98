"""Joins the sources' parts, whose ids may be numbers in one and text in the next, into `Edges`."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.doubts import doubt
from warploom.gpu_kernels.devices import using
from warploom.gpu_kernels.strings.numberer import (
    Numberer,
    as_strings,
    as_values,
    concatenated,
    fetched,
    renumbered,
)
from warploom.graphs import changes
from warploom.graphs.home import Home
from warploom.graphs.rows import EdgePart, Rows, in_pieces, on_host, sides, stacked
from warploom.params.timing import Timing
from warploom.readers.graphs.ends import Ends
from warploom.readers.ledger import shown
from warploom.readers.streams.lines import matches
from warploom.values.arrays import Array, HostArray, on_gpu
from warploom.values.arrow import from_numpy, to_numpy
from warploom.values.graph import Edges
from warploom.values.ids import as_integers, id_keys

_COMPARED_NAMES = 1_000_000


class _Named(NamedTuple):
    """Rows and declared vertices, as positions in one list of ids."""

    pieces: list[Rows]
    declared: HostArray
    names: pa.Array
    keys: pa.Array | None = None  # the `id_keys` of text names


def compacted(ends: Ends) -> Ends:
    """Both columns as integers where nothing is lost by it, and else both as text."""
    numbers = [ids if pa.types.is_integer(ids.type) else as_integers(ids) for ids in ends]
    if all(ids is not None for ids in numbers):
        return ends.with_ids(*numbers)
    return ends.with_ids(*(ids.cast(pa.large_string()) for ids in ends))


def joined(parts: Sequence[EdgePart], home: Home, timing: Timing) -> Edges:
    """The rows that count. Ids that need numbers get them in the order in which they come."""
    dropping, parts = changes.may_drop(parts, timing), changes.within(parts, timing)
    if all(part.names is None and part.declared is None for part in parts):
        return _of_integers(changes.undeleted([r for part in parts for r in part.pieces], home))

    named = _one_spelling_each(_numbered_alike(parts, home))
    if dropping:
        named = named._replace(pieces=changes.undeleted(named.pieces, home))
        named = _one_spelling_each(_without_unused(named, home))
    rows = stacked(named.pieces, *_ends(named.pieces, home))
    return Edges(rows.src, rows.dst, _checked(named), rows.times)


def _of_integers(pieces: Sequence[Rows]) -> Edges:
    kind = np.result_type(np.int32, *{ends.dtype for rows in pieces for ends in rows[:2]})
    src, dst = (concatenated(side, kind) for side in sides(pieces))
    src, dst = (np.require(ends, requirements="W") for ends in (src, dst))
    return Edges(src, dst, times=stacked(pieces, src, dst).times)


def _numbered_alike(parts: Sequence[EdgePart], home: Home) -> _Named:
    if len(parts) == 1 and parts[0].declared is None:
        return _Named(parts[0].pieces, np.empty(0, np.int32), parts[0].names)
    listed = [ids for part in parts for ids in (part.names, part.declared) if ids is not None]
    text = any(not pa.types.is_integer(ids.type) for ids in listed)

    def spelled(ids: pa.Array) -> pa.Array:
        return ids.cast(pa.large_string()) if text else as_strings(to_numpy(ids).astype(np.int64))

    numberer, pieces = Numberer(home.device, home.limit), []
    for part in parts:
        if part.names is None:
            for rows in map(on_host, in_pieces(part.pieces)):
                src, dst = numberer.add(*(spelled(from_numpy(ends)) for ends in rows[:2]))
                rows = rows._replace(src=src, dst=dst)
                pieces.append(rows if home.keeps(rows.size) else rows.to_host())
            continue
        first, (table,) = not len(numberer), numberer.add(part.names)
        if first:
            pieces += part.pieces
            continue
        if not (on_gpu(table) and home.keeps(sum(rows.size for rows in part.pieces))):
            table = fetched(table)
        with using(home.device):
            pieces += [_renumbered(rows, table) for rows in part.pieces]
    declared = [fetched(numberer.add(spelled(p.declared))[0]) for p in parts if p.declared]
    found = numberer.distinct()
    names = found.view(pa.large_string()) if text else from_numpy(as_values(found, np.int64))
    return _Named(pieces, concatenated(declared, np.int32), names)


def _renumbered(rows: Rows, table: Array) -> Rows:
    return rows._replace(src=renumbered(rows.src, table), dst=renumbered(rows.dst, table))


def _without_unused(named: _Named, home: Home) -> _Named:
    """Numbers the vertices anew, as if there had been no rows but these."""
    numberer, pieces = Numberer(home.device, home.limit), []
    for rows in map(Rows.to_host, named.pieces):
        src, dst = numberer.add(as_strings(rows.src), as_strings(rows.dst))
        rows = rows._replace(src=src, dst=dst)
        pieces.append(rows if home.keeps(rows.size) else rows.to_host())
    declared = fetched(numberer.add(as_strings(named.declared))[0])
    used = as_values(numberer.distinct(), np.int32)
    return _Named(pieces, declared, named.names.take(from_numpy(used)))


def _ends(pieces: Sequence[Rows], home: Home) -> tuple[Array, Array]:
    """The two columns: on the GPU, if it has room to build their graph."""
    src, dst = sides(pieces)
    if home.has_room(sum(rows.size for rows in pieces)):
        with suppress(MemoryError), using(home.device) as xp:
            return concatenated(src, np.int32, xp), concatenated(dst, np.int32, xp)
    return concatenated(src, np.int32), concatenated(dst, np.int32)


def _one_spelling_each(named: _Named) -> _Named:
    """Makes one vertex of the names that spell one id."""
    pieces, declared, names, _ = named
    if pa.types.is_integer(names.type):
        return named
    if (keys := id_keys(names)) is names:
        return named._replace(keys=keys)
    coded = pc.dictionary_encode(keys)
    if len(coded.dictionary) < len(names):
        merged = to_numpy(coded.indices)
        pieces, declared = [_renumbered(rows, merged) for rows in pieces], merged[declared]
        names = names.take(from_numpy(np.unique(merged, return_index=True)[1]))
    return _Named(pieces, declared, names, coded.dictionary)


def _checked(named: _Named) -> pa.Array:
    """The vertices' ids: as integers if all are that, and else with a warning where it is due."""
    if named.keys is None:
        return named.names
    if (numbers := as_integers(named.keys)) is not None:
        return numbers
    if len(named.names) <= _COMPARED_NAMES:
        _warn_of_strays(named.keys)
        _warn_of_lookalikes(named.keys)
    return named.names


def _warn_of_strays(names: pa.Array) -> None:
    """A few words among numbers may be ids, or a heading or a message that got into the file."""
    worded = np.flatnonzero(~matches(names, r"^-?\d+$"))
    if 0 < len(worded) <= len(names) / 10:
        example = shown(names[worded[0]].as_py())
        doubt(f"The ids are integers but for {len(worded)}, such as {example}.")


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
