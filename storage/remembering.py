"""The store as one run sees it: values are made or loaded once, and files are written behind."""

import os
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from warploom.storage.backend import Backend, DamageError
from warploom.storage.behind import Behind
from warploom.storage.catalog import Basis
from warploom.storage.disk import explain
from warploom.storage.manifest import Manifest
from warploom.storage.objects import Objects
from warploom.storage.store import Made, Store, fingerprint
from warploom.values.refs import Ref


class RememberingStore(Store):
    """`load` gives the very value that was put or loaded before, on whichever device it is.

    A `put` returns once its files are hashed. They are flushed and named while the run goes on,
    and a step's record only after them. A commit waits for all.
    """

    def __init__(self, backend: Backend) -> None:
        super().__init__(backend)
        self._pinned: set[str] = set()
        self._behind = Behind(backend, self._pin)
        self._spool = _Spool(super().scratch)
        self.objects = _ObjectsBehind(
            backend, pin=self._pin, checked=set(), behind=self._behind, spool=self._spool
        )
        self._values: dict[Ref, Any] = {}
        self._makers: dict[Ref, Callable[[], Any]] = {}
        self._loading: dict[Ref | str, threading.RLock] = {}
        self._steps: dict[str, dict[str, Any]] = {}

    def __exit__(self, failure: object = None, *_: object) -> None:
        try:
            self._behind.close(
                hurry=isinstance(failure, type) and not issubclass(failure, Exception)
            )
        finally:
            self._spool.close()
            super().__exit__()

    def put(self, value: Any) -> Ref:
        self.remember(ref := super().put(value), value)
        return ref

    def reuse_or_make(self, step: str, inputs: Iterable[Any], make: Callable[[], Any]) -> Made:
        """A thread that needs what another is making waits for it."""
        inputs = list(inputs)
        with self._loading.setdefault(fingerprint(step, *inputs), threading.RLock()):
            return super().reuse_or_make(step, inputs, make)

    def remember(self, ref: Ref, value: Any) -> None:
        """Have `load` give this, such as the rows that a file was written from."""
        self._values[ref] = value

    def remake_with(self, ref: Ref, make: Callable[[], Any]) -> None:
        """Have `load` call this for a value that is not stored, whenever it is not in memory."""
        self._makers[ref] = make

    def load(self, ref: Ref) -> Any:
        with self._loading.setdefault(ref, threading.RLock()):
            value = self.take(ref)
            if not isinstance(value, Path):  # which may lie in the spool
                self._values[ref] = value
            return value

    def take(self, ref: Ref) -> Any:
        """Load a value for the last time, or to change it."""
        with self._loading.setdefault(ref, threading.RLock()):
            with suppress(KeyError):
                return self._values.pop(ref)
            return self._makers[ref]() if ref in self._makers else super().load(ref)

    def at_hand(self, ref: Ref) -> Any:
        """The value if it is in memory, else None."""
        return self._values.get(ref)

    def forget(self, ref: Ref) -> None:
        """Free a value. Should it be needed after all, it is loaded or made again."""
        self._values.pop(ref, None)

    def scratch(self) -> AbstractContextManager[Path]:
        return self._spool.scratch()

    def after_writes(self, action: Callable[[], object]) -> None:
        """Call this, on another thread, once all that was put so far is safe in the store."""
        self._behind.then(action)

    def wait(self) -> None:
        """Return once all that was put is safe in the store."""
        self._behind.wait()

    def expect(self, earlier: Manifest) -> None:
        """Pin at once what this run may reuse of a version's steps, to spare a write for each."""
        with suppress(DamageError):
            files = self.objects.closure(earlier.intermediates, partial=True)
            self._pin([self.objects.key(file) for file in files])

    def commit(self, draft: Manifest, basis: Basis | None = None) -> Manifest:
        self.wait()
        committed = super().commit(draft, basis)
        self._pinned.clear()  # it has let go of them
        return committed

    def _pin(self, keys: list[str]) -> None:
        if new := [key for key in keys if key not in self._pinned]:
            super()._pin(new)
            self._pinned.update(new)

    def _put_manifest(self, manifest: Manifest) -> Ref:
        return Objects(self.backend, pin=self._pin).put(manifest.stored())

    def _read_step(self, key: str) -> dict[str, Any] | None:
        return self._steps.get(key) or super()._read_step(key)

    def _write_step(self, key: str, record: dict[str, Any]) -> None:
        self._steps[key] = record
        self._behind.then(partial(super()._write_step, key, record))


class _Spool:
    """A scratch folder that lasts for the run, and holds its files until they are written."""

    def __init__(self, make_folder: Callable[[], AbstractContextManager[Path]]) -> None:
        self.contents: dict[Ref, bytes | Path] = {}
        self._make_folder = make_folder
        self._folder: Path | None = None
        self._stack, self._lock = ExitStack(), threading.Lock()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with self._lock:
            root = self._folder = self._folder or self._stack.enter_context(self._make_folder())
        folder = root / uuid4().hex
        try:
            root.mkdir(0o700, exist_ok=True)
            folder.mkdir()
            yield folder
        except OSError as error:
            raise explain(error, f"Cannot write to {root.parent}") from None
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def hold(self, ref: Ref, content: bytes | Path) -> bytes | Path | None:
        """Keep content beyond its scratch folder's block. None if it lies anywhere else."""
        if isinstance(content, Path):
            if not (self._folder and content.is_relative_to(self._folder)):
                return None
            try:
                os.link(content, content := self._folder / f"{uuid4().hex}.{ref.kind}")
            except OSError:
                return None
        self.contents[ref] = content
        return content

    def close(self) -> None:
        self.contents.clear()
        self._folder = None
        self._stack.close()


@dataclass(frozen=True)
class _ObjectsBehind(Objects):
    """What this run has put is read from the spool, so no reader waits for the store."""

    behind: Behind = field(kw_only=True)
    spool: _Spool = field(kw_only=True)
    described: dict[Ref, Any] = field(default_factory=dict)

    def describe(self, ref: Ref) -> Any:
        if ref not in self.described:
            self.described[ref] = super().describe(ref)
        return self.described[ref]

    def path(self, ref: Ref) -> Path:
        held = self.spool.contents.get(ref)
        if isinstance(held, Path) and held.exists():  # `gc` empties a spool that is a day old
            return held
        if held is not None:
            self.behind.wait()
        return super().path(ref)

    def check(self, ref: Ref) -> None:
        if ref not in self.spool.contents:
            super().check(ref)

    def _scratch(self) -> AbstractContextManager[Path]:
        return self.spool.scratch()

    def _read(self, ref: Ref) -> bytes | None:
        held = self.spool.contents.get(ref)
        return held if isinstance(held, bytes) else super()._read(ref)

    def _write(self, ref: Ref, content: bytes | Path) -> Ref:
        if ref not in self.spool.contents:
            if (held := self.spool.hold(ref, content)) is None:
                return super()._write(ref, content)
            self.behind.write(self.key(ref), held)
        return ref
