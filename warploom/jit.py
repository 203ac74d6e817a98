"""Numba's decorator with this project's settings, typed so that callers are still checked."""

import threading
from collections.abc import Callable
from functools import update_wrapper
from typing import Any, TypeVar, cast

import numpy as np

from warploom.values.arrays import Array, HostArray, to_host

Function = TypeVar("Function", bound=Callable[..., Any])

_deferring = threading.Lock()


def serial(function: Function, **options: Any) -> Function:
    """Compile on first call, with any further options of Numba's, and cache the code on disk.

    The cache does not notice an edit to a function that this one calls in another file.
    """
    return cast(Function, update_wrapper(_Deferred(function, options), function))


class _Deferred:
    """Imports Numba only when it is first used, which spares work on a GPU half a second."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function, self._options = function, options
        self._compiled: Any = None

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return (self._compiled or self._dispatcher())(*arguments, **named)

    def __reduce__(self) -> str:
        return self._function.__qualname__

    @property
    def _numba_type_(self) -> Any:
        """What Numba takes this for, in another compiled function."""
        return self._dispatcher()._numba_type_

    def _dispatcher(self) -> Any:
        import numba

        with _deferring:
            if self._compiled is None:
                options = {"nogil": True, "error_model": "numpy", **self._options}
                try:
                    self._compiled = numba.njit(self._function, cache=True, **options)
                except RuntimeError:  # no folder is writable, as in some containers
                    self._compiled = numba.njit(self._function, **options)
        return self._compiled


def read_only(array: Array) -> HostArray:
    """A contiguous, read-only host view: Numba compiles anew for each layout and writability."""
    view = np.ascontiguousarray(to_host(array)).view()
    view.flags.writeable = False
    return view
