"""The versioned store: files under their digests first, then one conditional write commits."""

import json
import logging
import os
import re
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from difflib import get_close_matches
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple, Self

from warploom import doubts
from warploom.access import Access
from warploom.errors import InputError
from warploom.parallel import each
from warploom.storage import catalog, parquet
from warploom.storage.backend import Backend, DamageError, damaged
from warploom.storage.catalog import CURRENT, Basis, Catalog
from warploom.storage.checkpoints import StoredCheckpoints
from warploom.storage.disk import Disk
from warploom.storage.manifest import Manifest
from warploom.storage.objects import Objects
from warploom.storage.pins import Pins, pinning
from warploom.storage.records import read_record, seal
from warploom.storage.secrets import without_secrets
from warploom.values.refs import Ref

logger = logging.getLogger(__name__)

MARKER = "format.json"
DEFAULT_FOLDER = "warploom-store"
_FEW_FILES = 2  # as a small source has: starting threads would take longer than checking them


class Made(NamedTuple):
    ref: Ref
    reused: bool
    warnings: tuple[str, ...] = ()  # what was doubtful in the inputs, when it was made


def fingerprint(*inputs: Any) -> str:
    """A digest of Refs, option models and JSON data, in which the order of keys plays no part.

    Options at their defaults are left out, so that a new option changes no digest.
    """

    def plain(value: Any) -> Any:
        return (
            value.name
            if isinstance(value, Ref)
            else value.model_dump(mode="json", exclude_defaults=True)
        )

    return sha256(json.dumps(inputs, sort_keys=True, default=plain).encode()).hexdigest()


def _step_key(step: str, inputs: Iterable[Any]) -> str:
    return f"steps/{fingerprint(step, *inputs)}.json"


class Store:
    """A folder or bucket of versions. Nothing is created until something is written.

    What it puts or reuses is safe from `gc` until it commits or its `with` block ends. It can be
    shared between threads and sent to other processes.
    """

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.objects = Objects(backend, pin=self._pin)
        self._pins = Pins(backend)
        self._marked = read_record(backend, MARKER) is not None  # refuses a newer format

    @classmethod
    def open(cls, location: str | os.PathLike[str] | None = None) -> Self:
        """Open a folder or s3:// address; by default $WARPLOOM_STORE, else ./warploom-store."""
        place = os.fspath(location or os.environ.get("WARPLOOM_STORE") or DEFAULT_FOLDER)
        if place.startswith("s3://"):
            from warploom.storage.bucket import Bucket

            return cls(Bucket(place))
        folder = Path(place).expanduser()
        scheme = re.match(r"[\w+]{2,}:/+", place)  # a Path makes one slash of an address's two
        if scheme or os.path.isfile(folder):  # noqa: PTH113 (Path's raises if refused)
            shown = f"{scheme[0]}..." if scheme else place  # the rest may hold a password
            raise InputError(f"{shown} cannot be a store.", "Give a folder or an s3:// address.")
        return cls(Disk(folder))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.backend.close()
        self._pins.release()

    def __repr__(self) -> str:
        return f"Store({self.location!r})"

    @property
    def location(self) -> str:
        return self.backend.location

    # Values

    def put(self, value: Any) -> Ref:
        """Store a value, array or table, or any lists and dicts of those, Refs and JSON data."""
        return self.objects.put(value)

    def put_file(self, path: Path) -> Ref:
        """Store a finished file. One that was made in `scratch` is not copied."""
        return self.objects.put_file(path)

    def put_table(self, table: Any) -> Ref:
        """Store an Arrow table as one plain Parquet file, which all cores encode."""
        return self.objects.add("parquet", lambda path: parquet.write_table(table, path))

    def load(self, ref: Ref) -> Any:
        """The value that was put; for a file, a local path to read it from. Bytes are checked."""
        return self.objects.load(ref)

    def scratch(self) -> AbstractContextManager[Path]:
        """An empty local folder for files on their way in, removed after the block."""
        self._mark()
        return self.backend.scratch()

    # Steps

    def reuse_or_make(self, step: str, inputs: Iterable[Any], make: Callable[[], Any]) -> Made:
        """The stored result of a step with these inputs, else what `make` gives: a value or Ref.

        `inputs` is all that the result depends on: Refs, digests, parameters, the algorithm's
        revision and, if it runs a kernel, the kind of device.
        """
        inputs = list(inputs)
        try:
            if stored := self._stored_result(_step_key(step, inputs)):
                return stored
        except DamageError as error:
            logger.warning("%s Running the step %r again.", error.message, step)
        return self.make_anew(step, inputs, make)

    def make_anew(
        self, step: str, inputs: Iterable[Any], make: Callable[[], Any], doubted: Iterable[str] = ()
    ) -> Made:
        """Store what `make` gives as the step's result, in the place of any earlier one."""
        with doubts.collecting() as warnings:
            made = make()
        key, warnings = _step_key(step, inputs), [*doubted, *warnings]
        ref = made if isinstance(made, Ref) else self.put(made)
        self._write_step(key, {"step": step, "result": ref.name, "warnings": warnings})
        return Made(ref, reused=False, warnings=tuple(warnings))

    def result_of(self, step: str, inputs: Iterable[Any]) -> Ref | None:
        """What such a step gave, if that is known. Nothing is checked."""
        with suppress(DamageError):
            if record := self._read_step(_step_key(step, inputs)):
                return Ref.parse(record["result"])
        return None

    def check(self, ref: Ref) -> None:
        """Keep a value from `gc`, and raise a DamageError unless all its files are intact."""
        needed = self.objects.closure([ref])
        self._pin([self.objects.key(file) for file in needed])
        files = [file for file in needed if file.kind != "json"]  # `closure` has checked those
        each(self.objects.check, files, threads=0 if len(files) > _FEW_FILES else 1)

    def checkpoints(self, key: str) -> StoredCheckpoints:
        """Where the work that `key` identifies, such as a step's fingerprint, saves its state."""
        self._mark()
        return StoredCheckpoints(self.backend, fingerprint(key), self._pins.renew)

    # Versions

    def commit(self, draft: Manifest, basis: Basis | None = None) -> Manifest:
        """Make the draft its name's next version, and `current` if it passed its gates.

        Raises OvertakenError if its `basis` no longer holds.
        """
        from importlib.metadata import version

        versions = self.catalog(draft.name)
        manifest = replace(
            draft,
            name=versions.name,
            parameters=without_secrets(draft.parameters),
            sources=without_secrets(draft.sources),
            created=catalog.now(),
            release=version("warploom"),
        )
        ref = self._put_manifest(manifest)
        record = {
            "created": manifest.created,
            "passed": manifest.passed,
            "manifest": ref.name,
            "tables": {name: table.name for name, table in manifest.tables.items()},
            "metrics": manifest.metrics,
        }
        keys = [self.objects.key(needed) for needed in self.objects.closure([ref])]
        with pinning(self.backend, keys):
            if missing := [key for key in keys if not self.backend.exists(key)]:
                raise damaged(self.backend, missing[0], "is missing, so nothing was committed")
            number = versions.add(record, basis)
        self._pins.release()
        return replace(manifest, version=number)

    def resolve(self, ref: str) -> Manifest:
        """The version that `NAME@3`, `NAME@ALIAS` or `NAME` stands for, with its topics' labels."""
        name, at, which = ref.partition("@")
        versions = self.catalog(name, must_exist=True)
        if catalog.NUMBER.fullmatch(which):
            return self._manifest(versions, int(which))
        alias, aliases = catalog.checked_name(which, "alias") if at else CURRENT, versions.aliases()
        if alias in aliases:
            return self._manifest(versions, aliases[alias])
        if alias == CURRENT:
            raise InputError(
                f"No version of {name!r} is current: they failed their gates, or were dropped.",
                hint=f"Name or promote one of those that `warploom versions {name}` lists.",
            )
        raise InputError(
            f"{name!r} has no alias {alias!r}; it has: {', '.join(sorted(aliases)) or 'none'}.",
            hint=f"Make it with `warploom promote {name}@{versions.highest()} {alias}`.",
        )

    def newest(self, name: str) -> Manifest | None:
        """The last version that was committed, whether or not it passed."""
        versions = self.catalog(name)
        entry = next(versions.latest_first(), None)
        return self._manifest(versions, entry.version) if entry else None

    def current(self, name: str) -> Manifest | None:
        """The last version that passed its gates, or the one that was promoted since."""
        versions = self.catalog(name)
        number = versions.aliases().get(CURRENT)
        return self._manifest(versions, number) if number else None

    def catalog(self, name: str, *, must_exist: bool = False) -> Catalog:
        """A name's history, aliases and labels."""
        versions = Catalog(self.backend, name)
        if must_exist and not versions.highest() and not versions.highest_known():
            self.require()
            known = catalog.names(self.backend)
            nearest = get_close_matches(name, known, n=1)
            listing = f"It holds: {', '.join(known) or 'nothing yet'}."
            raise InputError(
                f"The store {self.location} has no version of {name!r}.",
                hint=f"Did you mean {nearest[0]!r}?" if nearest else listing,
            )
        return versions

    def access(self, manifest: Manifest) -> Access:
        """Who may read a version, for what is made from it."""
        return self.catalog(manifest.name).access(manifest.version)

    def require(self) -> None:
        """Refuse a place to which nothing was ever written."""
        if not self.backend.exists(MARKER) and not catalog.names(self.backend):
            raise InputError(
                f"There is no store at {self.location}.",
                hint="Name it with --store or $WARPLOOM_STORE, or make one with `warploom run`.",
            )

    def _manifest(self, versions: Catalog, number: int) -> Manifest:
        stored = self.load(versions.entry(number).manifest)
        manifest = replace(Manifest.from_stored(stored), name=versions.name, version=number)
        if topics := manifest.results.get("topics"):
            labels = versions.labels(number)
            named = [t | {"label": labels.get(t["id"], t["label"])} for t in topics["topics"]]
            results = manifest.results | {"topics": topics | {"topics": named}}
            return replace(manifest, results=results)
        return manifest

    def _put_manifest(self, manifest: Manifest) -> Ref:
        return self.objects.put(manifest.stored())

    def _read_step(self, key: str) -> dict[str, Any] | None:
        return read_record(self.backend, key)

    def _write_step(self, key: str, record: dict[str, Any]) -> None:
        self.backend.write(key, seal(record))

    def _stored_result(self, key: str) -> Made | None:
        record = self._read_step(key)
        if record is None:
            return None
        self.check(ref := Ref.parse(record["result"]))
        return Made(ref, reused=True, warnings=tuple(record.get("warnings", ())))

    def _pin(self, keys: list[str]) -> None:
        self._mark()
        self._pins.add(keys)

    def _mark(self) -> None:
        if not self._marked:
            self.backend.create(MARKER, seal({"what": "a warploom store"}))
            self._marked = True
