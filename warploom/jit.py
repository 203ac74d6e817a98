"""Numba's decorator with this project's settings, typed so that callers are still checked."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar, cast

import numba
import numpy as np

from warploom.values.arrays import Array, HostArray, to_host

Function = TypeVar("Function", bound=Callable[..., Any])


def serial(function: Function, **options: Any) -> Function:
    """Compile on first call, with any further options of Numba's, and cache the code on disk.

    The cache does not notice an edit to a function that this one calls in another file.
    """
    compile_ = partial(numba.njit, function, nogil=True, error_model="numpy", **options)
    try:
        return cast(Function, compile_(cache=True))
    except RuntimeError:  # no folder is writable, as in some containers
        return cast(Function, compile_())


def read_only(array: Array) -> HostArray:
    """A contiguous, read-only host view: Numba compiles anew for each layout and writability."""
    view = np.ascontiguousarray(to_host(array)).view()
    view.flags.writeable = False
    return view
