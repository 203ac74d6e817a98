"""Reads every stored byte, and finds what is damaged or missing."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from warploom.progress import advance
from warploom.storage import catalog
from warploom.storage.backend import DamageError
from warploom.storage.objects import Objects
from warploom.storage.pages import is_intact
from warploom.storage.records import read_record
from warploom.storage.store import MARKER, Store
from warploom.values.refs import Ref

_OBJECT = re.compile(r"(objects/|checkpoints/.+-)([0-9a-f]{64}\.(?:json|parquet|safetensors|bin))")
_RECORD = re.compile(
    rf"{catalog.RECORD.pattern}|{catalog.MARK.pattern}"
    r"|((steps|checkpoints|pins|sweeps)/[0-9a-f-]+|listings/[^/]+)\.json"
)
_FOLDERS = ("objects", "names", "listings", "steps", "checkpoints", "pins", "sweeps", "reports")


@dataclass(frozen=True)
class Fault:
    file: str
    problem: str  # "damaged" or "missing"
    versions: list[str] = field(default_factory=list)  # those that need the file


@dataclass(frozen=True)
class Findings:
    versions: int
    files: int
    bytes: int
    faults: list[Fault]


def verify(store: Store) -> Findings:
    """Check each file against its checksum, then that each version has all its files.

    It changes nothing, and runs may commit and `gc` may sweep meanwhile.
    """
    store.require()
    files = [file for folder in _FOLDERS for file in store.backend.under(folder)]
    problems = {} if store.backend.exists(MARKER) else {MARKER: "missing"}
    intact = set()
    for done, file in enumerate(files, 1):
        if _is_intact(store, file.key):
            intact.add(file.key)
        elif store.backend.exists(file.key):
            problems[file.key] = "damaged"
        advance("Checking files", done, len(files))

    users: dict[str, list[str]] = defaultdict(list)
    versions = 0
    for name in catalog.names(store.backend):
        history = store.catalog(name)
        highest = history.highest_known()
        for log in ("versions", "aliases", "labels"):
            numbers = history.numbers(log)
            last = highest if log == "versions" else history.highest(log)
            for gap in set(range(1, last + 1)) - set(numbers):
                if not store.backend.exists(history.key(gap, log)):
                    problems[history.key(gap, log)] = "missing"
        for version in range(1, highest + 1):
            record = history.key(version)
            needed = {record} if record in problems else _needs(store, record)
            absent = [key for key in needed - intact if not store.backend.exists(key)]
            if absent and record not in problems and not _needs(store, record):
                continue  # `gc` removed the version while we looked
            problems |= dict.fromkeys(absent, "missing")
            versions += bool(needed)
            for key in needed & problems.keys():
                users[key].append(f"{name}@{version}")
    faults = [Fault(key, problem, users[key]) for key, problem in sorted(problems.items())]
    return Findings(versions, len(files), sum(file.size for file in files), faults)


def _is_intact(store: Store, key: str) -> bool:
    try:
        if named := _OBJECT.fullmatch(key):
            Objects(store.backend, named[1]).path(Ref.parse(named[2]))
            store.backend.forget(key)
        elif _RECORD.fullmatch(key):
            return read_record(store.backend, key) is not None
        elif key.startswith("reports/") and key.endswith(".html"):
            return is_intact(store.backend.read(key) or b"")
    except DamageError:
        return False
    return True


def _needs(store: Store, version_key: str) -> set[str]:
    """A version's files, as far as they can be traced; none if it was removed."""
    record = read_record(store.backend, version_key) or {}
    roots = [Ref.parse(record["manifest"])] if "manifest" in record else []
    return {store.objects.key(ref) for ref in store.objects.closure(roots, partial=True)}
