"""Turns whatever a Python caller holds, from paths to a NetworkX graph, into `Edges`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence, Set, Sized
from io import IOBase
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np

from warploom.errors import InputError
from warploom.gpu_kernels.devices import probe, using
from warploom.params.inputs import EdgeInput
from warploom.params.timing import Timing
from warploom.readers.objects.frames import as_column, as_table, is_instance, spelt
from warploom.values.arrays import Array, on_gpu, to_host
from warploom.values.execution import Device
from warploom.values.graph import MOST_VERTICES, Edges

if TYPE_CHECKING:
    import pyarrow as pa

    from warploom.graphs.home import Home

_PAIR_LENGTHS = (2, 3, 4)  # a weight, or a NetworkX key and attributes, may follow the two ends
_KINDS = (
    "Give paths, a (src, dst) pair of arrays, a list of pairs, a data frame, "
    "a SciPy matrix or a NetworkX graph."
)


def as_edges(given: Any, options: Mapping[str, Any], home: Home | None = None) -> Edges:
    """`options` are `EdgeInput`'s and `Timing`'s. All but `bad_lines` need files or a frame."""
    if type(given) is tuple and len(given) == 2 and all(map(on_gpu, given)) and not options:
        return _from_columns(given[0], given[1], {})  # first, since the call may take milliseconds
    if _is_path(given) or (_is_list(given) and len(given) and all(map(_is_path, given))):
        return _from_files(given, options, home)
    if (table := as_table(given)) is not None:
        return _from_table(table, options, "The data frame", home)
    if misplaced := [name for name in options if name != "bad_lines"]:
        raise InputError(f"{', '.join(misplaced)} can be given only with files or a data frame.")

    if isinstance(given, Edges):
        return given
    if is_instance(given, "networkx", "Graph"):
        return _from_networkx(given)
    if hasattr(given, "tocoo"):
        return _from_matrix(given)
    src, dst = _columns_of(given)
    return _from_columns(src, dst, options, home)


def _from_networkx(graph: Any) -> Edges:
    """The nodes are the names, in their order. Ids that Arrow cannot hold are written as text."""
    nodes = list(graph)
    position = {node: i for i, node in enumerate(nodes)}
    ends = np.fromiter(map(position.__getitem__, chain.from_iterable(graph.edges())), np.int32)
    return Edges(ends[0::2], ends[1::2], _names(nodes))


def _is_path(given: object) -> bool:
    return isinstance(given, str | os.PathLike)


def _is_list(given: object) -> bool:
    return isinstance(given, list | tuple)


def _columns_of(given: Any) -> Iterable[Array]:
    """The sources and the targets."""
    if _is_list(given) and len(given) == 2 and _are_columns(given):
        return map(_as_array, given)
    if hasattr(given, "ndim"):
        return _columns_of_array(_as_array(given))
    if isinstance(given, Iterable) and not isinstance(given, dict | bytes | IOBase):
        return _columns_of_pairs(list(given))
    raise InputError(f"This {type(given).__name__} is not a list of edges.", _KINDS)


def _are_columns(two: Sequence[Any]) -> bool:
    """Whether two items are (src, dst), rather than two edges."""
    if any(not isinstance(item, Sized) or isinstance(item, Set) or _is_path(item) for item in two):
        return False
    tuples = all(isinstance(item, tuple) for item in two)
    if not all(_is_list(item) and len(item) in _PAIR_LENGTHS for item in two):
        return True
    if all(len(item) == 2 for item in two):
        return isinstance(two, tuple) and not tuples
    if all(
        isinstance(item[-1], dict | float) and type(item[-1]) is not type(item[0]) for item in two
    ):
        return False  # edges, with weights or attributes
    if tuples and isinstance(two, list):
        raise InputError(
            f"{two!r:.80} could be two edges with weights, or the sources and the targets.",
            hint="Give edges as plain pairs, or the two columns as a tuple.",
        )
    return True


def _from_files(paths: object, options: Mapping[str, Any], home: Home | None) -> Edges:
    from warploom.readers.edges import read_edges

    files = EdgeInput.among({**options, "paths": paths})
    return read_edges(files, home=home, timing=Timing.among(options))[0]


def _from_table(table: pa.Table, options: Mapping[str, Any], name: str, home: Home | None) -> Edges:
    from warploom.readers.edges import edges_from_table

    return edges_from_table(table, EdgeInput.among(options), name, home, Timing.among(options))


def _as_array(given: Any) -> Array:
    """As NumPy or CuPy, without a copy wherever the memory can be shared."""
    if on_gpu(given) or isinstance(given, np.ndarray):
        return given
    if is_instance(given, "torch", "Tensor"):
        if given.is_sparse or given.is_sparse_csr:
            raise InputError("A sparse tensor is not a list of edges.", "Give its `.indices()`.")
        given = given.detach()
        if given.is_cuda and probe().gpus:
            with using(Device("cuda", given.device.index)) as cupy:
                return cupy.from_dlpack(given)
        return (given.double() if given.is_floating_point() else given).cpu().numpy()
    if hasattr(given, "__array__"):
        return np.asarray(given)
    # NumPy would round wide integers, and spell numbers beside text.
    return np.fromiter(given, np.int64 if all(map(_is_int64, given)) else object, len(given))


def _is_int64(id_: object) -> bool:
    return isinstance(id_, int | np.integer) and -(2**63) <= int(id_) < 2**63


def _from_columns(
    src: Array, dst: Array, options: Mapping[str, Any], home: Home | None = None
) -> Edges:
    masked = isinstance(src, np.ma.MaskedArray) or isinstance(dst, np.ma.MaskedArray)
    integers = src.dtype.kind in "iu" and dst.dtype.kind in "iu"
    if (integers and not masked) or src.ndim != 1 or src.shape != dst.shape:
        return Edges(src, dst)
    if not len(src):
        return Edges(np.empty(0, np.int32), np.empty(0, np.int32))
    import pyarrow as pa

    columns = [as_column(to_host(ids) if on_gpu(ids) else ids) for ids in (src, dst)]
    return _from_table(pa.Table.from_arrays(columns, ["src", "dst"]), options, "The edges", home)


def _columns_of_array(array: Array) -> Iterable[Array]:
    """A row per edge, or else a column per edge, as in PyTorch Geometric's `edge_index`."""
    if array.ndim == 2 and 2 in array.shape:
        rows = np.asarray(array) if isinstance(array, np.matrix) else array
        return list(rows.T if array.shape[1] == 2 else rows)
    if array.ndim == 1 and (array.dtype.kind in "OV" or not len(array)):  # tuples or records
        return _columns_of_pairs(array.tolist())
    raise InputError(
        f"An array of shape {tuple(array.shape)} is not a list of edges.",
        hint="Give two columns, or wrap an adjacency matrix in scipy.sparse.coo_array.",
    )


def _columns_of_pairs(pairs: list[Any]) -> Iterable[Array]:
    for number, pair in enumerate(pairs):
        if isinstance(pair, set | frozenset) and len(pair) == 2:
            pairs[number] = tuple(pair)
            continue
        if hasattr(pair, "ndim") and pair.ndim == 1 and len(pair) > 2:
            raise InputError(f"Two arrays are needed, (src, dst), not {len(pairs)}.", _KINDS)
        if not isinstance(pair, list | tuple | np.ndarray) or len(pair) not in _PAIR_LENGTHS:
            raise InputError(f"Edge {number} is {pair!r:.80}, not a pair of vertex ids.", _KINDS)
    return [_as_array([pair[end] for pair in pairs]) for end in (0, 1)]


def _from_matrix(matrix: Any) -> Edges:
    """Every row is a vertex, and every entry but a stored zero an edge."""
    from warploom.values.arrow import from_numpy

    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(
            f"An adjacency matrix is square, but this one has shape {matrix.shape}.",
            hint="To take its rows and columns as the same vertices, give `matrix.nonzero()`.",
        )
    if matrix.shape[0] > MOST_VERTICES:
        raise InputError(
            f"This matrix has {matrix.shape[0]:,} rows, and a graph at most {MOST_VERTICES:,}.",
            hint="To leave out the empty ones, give `matrix.nonzero()`.",
        )
    entries = matrix.tocoo()
    stored = slice(None) if entries.data.all() else entries.data != 0
    return Edges(entries.row[stored], entries.col[stored], from_numpy(np.arange(matrix.shape[0])))


def _names(nodes: list[Any]) -> pa.Array:
    import pyarrow as pa

    if all(map(_is_int64, nodes)):
        return pa.array(map(int, nodes), pa.int64())
    return pa.array(map(spelt, nodes), pa.large_string())
