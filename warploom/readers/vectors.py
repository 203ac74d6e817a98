"""Takes documents' vectors, from a column or from a Python caller, as unit rows of float16."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.errors import ContentError, InputError
from warploom.gpu_kernels.threads import slices
from warploom.readers.objects.frames import is_instance
from warploom.readers.streams.lines import matches
from warploom.readers.tables.cells import MISSING, as_text, blanked, is_list
from warploom.values.arrays import HostArray, to_host
from warploom.values.hints import VECTORS, unit

_ROWS_AT_ONCE = 1 << 13
_FORM = "Give each document a list of numbers of one length, such as [0.12, -0.5], or none."

Refusal = Callable[[int, str], InputError]  # from a row, and what is wrong with its vector


def split_vectors(
    records: pa.Table, place: Callable[[int], str] | None
) -> tuple[pa.Table, HostArray | None]:
    """The records without the column that `vectors_column` named, and what that held."""
    if VECTORS not in records.column_names:
        return records, None

    def bad(row: int, problem: str) -> InputError:
        where = place(row) if place else ""
        said = f"vector of document {records['id'][row].as_py()!r:.60} {problem}."
        return ContentError(f"{where}: the {said}" if where else f"The {said}", _FORM, where)

    return records.drop_columns(VECTORS), _from_column(records[VECTORS], bad)


def as_vectors(given: Any, documents: int) -> HostArray:
    """From a matrix, a frame of numbers, or a list or column of lists. A row of 0 is none."""
    given = list(given) if isinstance(given, Iterator) else given
    if is_instance(given, "torch", "Tensor"):
        given = given.detach().float().cpu().numpy()
    try:
        if getattr(given, "ndim", 1) == 2 or hasattr(given, "columns"):
            matrix = to_host(given)
            matrix = matrix if matrix.dtype.kind in "fiu" else matrix.astype(np.float64)
            found = _from_matrix(matrix, np.arange(len(matrix)), _bad)
        else:
            stream = hasattr(given, "__arrow_c_stream__")
            column = pa.chunked_array(given if stream else [pa.array(given, from_pandas=True)])
            found = _from_column(column, _bad)
    except (TypeError, ValueError, pa.ArrowException) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"`vectors` of type {type(given).__name__} are no numbers.", _FORM
        ) from None
    if len(found) != documents:
        raise InputError(
            f"There are {len(found):,} vectors for {documents:,} documents.",
            hint="Give one for each, in order. In a file or a frame, use `vectors_column`.",
        )
    return found


def _from_matrix(matrix: HostArray, rows: HostArray, refusal: Refusal) -> HostArray:
    found = np.empty(matrix.shape, np.float16)
    for run in slices(len(matrix), _ROWS_AT_ONCE):
        if (bad := ~np.isfinite(matrix[run]).all(axis=1)).any():
            raise refusal(int(rows[run][bad][0]), "holds a value that is no number")
        found[run] = unit(matrix[run])
    return found


def _from_column(column: pa.ChunkedArray, refusal: Refusal) -> HostArray:
    found: HostArray | None = None
    for run in slices(len(column), _ROWS_AT_ONCE):
        lists = _listed(column[run].combine_chunks())
        lengths = np.asarray(pc.list_value_length(lists).fill_null(0))
        if not len(rows := run.start + np.flatnonzero(lengths)):
            continue
        lengths = lengths[lengths > 0]
        if found is None:
            found = np.zeros((len(column), lengths[0]), np.float16)
        if (odd := lengths != (width := found.shape[1])).any():
            problem = f"has {lengths[odd][0]:,} numbers, and those before it {width:,}"
            raise refusal(int(rows[odd][0]), problem)
        numbers = _numbers(lists.flatten()).reshape(-1, width)
        found[rows] = _from_matrix(numbers, rows, refusal)
    return np.zeros((len(column), 0), np.float16) if found is None else found


def _listed(cells: pa.Array) -> pa.Array:
    """A text cell is read as JSON, NumPy or a database prints a list."""
    if is_list(cells):
        return cells
    text = pc.utf8_trim(as_text(cells), " \t\r\n[](){}")
    return pc.split_pattern_regex(blanked(text, matches(text, MISSING)), r"[\s,;]+")


def _numbers(items: pa.Array) -> HostArray:
    """With not-a-number for whatever else is there."""
    if not (pa.types.is_floating(items.type) or pa.types.is_integer(items.type)):
        text = as_text(items)
        items = blanked(text, ~matches(text, r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"))
    return np.asarray(items.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def _bad(row: int, problem: str) -> InputError:
    return InputError(f"The vector of document {row} {problem}.", _FORM)
