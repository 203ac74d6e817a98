"""Values and files under their digests. Every byte is checked before it is used."""

import json
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from warploom.storage import codecs
from warploom.storage.backend import Backend, DamageError, damaged
from warploom.storage.digests import once, sha256_of
from warploom.storage.disk import Disk
from warploom.values.refs import Ref


@dataclass(frozen=True)
class Objects:
    """The files whose keys are `prefix` and a digest.

    A write replaces a file that is there already, so making a value again mends a damaged copy.
    """

    backend: Backend
    prefix: str = "objects/"
    pin: Callable[[list[str]], None] | None = None  # told of each key before it is written
    checked: set[Ref] | None = None  # given a set, a local file that it lists is not hashed again

    def key(self, ref: Ref) -> str:
        return self.prefix + ref.name

    def put(self, value: Any) -> Ref:
        content = json.dumps(codecs.encode(value, self), allow_nan=False).encode()
        return self._write(Ref("json", sha256(content).hexdigest()), content)

    def put_file(self, path: Path) -> Ref:
        kind = path.suffix[1:] if path.suffix in (".parquet", ".safetensors") else "bin"
        return self._write(Ref(kind, sha256_of(path)), path)

    def add(self, kind: str, write: Callable[[Path], object]) -> Ref:
        """Store the file that `write` makes at the path that it is given."""
        with self._scratch() as scratch:
            write(scratch / f"new.{kind}")
            return self.put_file(scratch / f"new.{kind}")

    def load(self, ref: Ref) -> Any:
        """The value that was put; for a file, its `path`."""
        return codecs.decode(self.describe(ref), self) if ref.kind == "json" else self.path(ref)

    def describe(self, ref: Ref) -> Any:
        """A value's JSON data, without the files that it names."""
        content = self._read(ref)
        if content is None or sha256(content).hexdigest() != ref.digest:
            raise self._fault(ref, missing=content is None)
        return json.loads(content)

    def path(self, ref: Ref) -> Path:
        """A local file with the right bytes, to be read only."""
        path = self.backend.fetch(self.key(ref))
        if path is None or (
            ref not in (self.checked or ()) and once(sha256_of, path) != ref.digest
        ):
            self.backend.forget(self.key(ref))
            raise self._fault(ref, missing=path is None)
        self._trust(ref)
        return path

    def check(self, ref: Ref) -> None:
        """Raise a DamageError unless the file is intact."""
        self.path(ref)

    def closure(self, refs: Iterable[Ref], *, partial: bool = False) -> set[Ref]:
        """These files, and all that they name in turn; if `partial`, as far as can be read."""
        found, waiting = set(), list(refs)
        while waiting:
            ref = waiting.pop()
            if ref.kind == "json" and ref not in found:
                with suppress(DamageError) if partial else nullcontext():
                    waiting += codecs.refs_in(self.describe(ref))
            found.add(ref)
        return found

    def _scratch(self) -> AbstractContextManager[Path]:
        return self.backend.scratch()

    def _read(self, ref: Ref) -> bytes | None:
        return self.backend.read(self.key(ref))

    def _write(self, ref: Ref, content: bytes | Path) -> Ref:
        if self.pin:
            self.pin([self.key(ref)])
        self.backend.write(self.key(ref), content)
        if isinstance(self.backend, Disk):  # a bucket's file would be downloaded, and checked
            self._trust(ref)
        return ref

    def _trust(self, ref: Ref) -> None:
        if self.checked is not None:
            self.checked.add(ref)

    def _fault(self, ref: Ref, *, missing: bool) -> DamageError:
        fault = "is missing" if missing else "is damaged: its bytes do not match its name"
        return damaged(self.backend, self.key(ref), fault)
