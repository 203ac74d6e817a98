"""Atomic operations on an array's cell, for Numba loops that run on several threads."""

from typing import Any

import numba  # noqa: F401 (before its parts, or two threads' imports can deadlock)
from numba.extending import intrinsic


def _cell(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


@intrinsic  # type: ignore[untyped-decorator]
def fetch_add(typing: Any, array: Any = None, index: Any = None, amount: Any = None) -> Any:
    """Add to a cell of a flat array, and give what it held."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cell = _cell(context, builder, signature, arguments)
        return builder.atomic_rmw("add", cell, arguments[2], "monotonic")

    return array.dtype(array, index, array.dtype), generate


@intrinsic  # type: ignore[untyped-decorator]
def compare_swap(
    typing: Any, array: Any = None, index: Any = None, expected: Any = None, new: Any = None
) -> Any:
    """Write a cell of a flat array if it holds what is expected, and give what it held."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cell = _cell(context, builder, signature, arguments)
        return builder.extract_value(builder.cmpxchg(cell, *arguments[2:], "monotonic"), 0)

    return array.dtype(array, index, array.dtype, array.dtype), generate
