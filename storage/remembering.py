"""The store as one run sees it: a value is made or loaded once, and a file is checked once."""

from dataclasses import replace
from typing import Any

from warploom.storage.backend import Backend
from warploom.storage.store import Store
from warploom.values.refs import Ref


class RememberingStore(Store):
    """`load` gives the very value that was put or loaded before, on whichever device it is."""

    def __init__(self, backend: Backend) -> None:
        super().__init__(backend)
        self.objects = replace(self.objects, checked=set())
        self._values: dict[Ref, Any] = {}

    def put(self, value: Any) -> Ref:
        self.remember(ref := super().put(value), value)
        return ref

    def remember(self, ref: Ref, value: Any) -> None:
        """Have `load` give this, such as the rows that a file was written from."""
        self._values[ref] = value

    def load(self, ref: Ref) -> Any:
        if ref not in self._values:
            self._values[ref] = super().load(ref)
        return self._values[ref]

    def take(self, ref: Ref) -> Any:
        """Load a value for the last time, or to change it."""
        return self._values.pop(ref) if ref in self._values else super().load(ref)

    def forget(self, ref: Ref) -> None:
        """Free a value. Should it be needed after all, it is loaded."""
        self._values.pop(ref, None)
