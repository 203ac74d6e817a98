"""Removes old versions and the files that nothing needs, safely beside running writers."""

import re
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from warploom.errors import InputError, StoreError
from warploom.storage import catalog
from warploom.storage.backend import DamageError, Listed, damaged
from warploom.storage.catalog import CURRENT, Catalog
from warploom.storage.disk import STAGING
from warploom.storage.manifest import Manifest
from warploom.storage.pages import page_key
from warploom.storage.pins import alive, pinned, sweeping
from warploom.storage.records import read_record
from warploom.storage.store import Store
from warploom.values.refs import Ref

DAY = 24 * 3600.0
ABANDONED_SECONDS = DAY  # a writer that has been silent for this long is taken for dead

Versions = dict[str, tuple[Catalog, int]]  # by their records' keys

_OURS = re.compile(r"\w+/[0-9a-f]{32}")  # a store may share its folder with a user's own files


@dataclass(frozen=True)
class Retention:
    """A version stays if either rule keeps it, or it has an alias. With no rule, all stay."""

    newest: int | None = None
    days: float | None = None
    name: str | None = None  # the one pipeline that the rules apply to
    drop: str | None = None  # NAME@3, unless it was promoted; or a damaged record, by its key


@dataclass(frozen=True)
class Removed:
    versions: list[str]
    files: int
    bytes: int


def collect(store: Store, rule: Retention, *, dry_run: bool = False) -> Removed:
    """Apply the rule, then remove every file that is left without a use."""
    store.require()
    backend, needs = store.backend, _Needs(store)
    if record := catalog.RECORD.fullmatch(rule.drop or ""):
        return _drop_record(store, record, dry_run)
    names = [store.catalog(rule.name, must_exist=True).name] if rule.name else None
    dropped = _dropped(store, rule.drop) if rule.drop else {}
    if not dry_run:  # at once, since a damaged record would stop all that follows
        dropped = _remove_versions(store, dropped, _promoted)
    histories = [store.catalog(name) for name in names or catalog.names(backend)]
    expired = {h.key(version): (h, version) for h in histories for version in _expired(h, rule)}
    # This raises if a version that stays is damaged, since what it needs is then unknown.
    needed = needs.files(without=expired | dropped)

    pages = {page_key(h.name, version) for h, version in (expired | dropped).values()}
    loose = [file for file in backend.under("reports") if file.key in pages] + _abandoned(store)
    loose += [file for file in _ours(store, "steps") if _result(store, file.key) not in needed]
    unused = {file.key: file for file in _ours(store, "objects") if file.key not in needed}
    if not dry_run:
        backend.delete(*(file.key for file in loose))  # first: it needs no space, and makes some
        expired = _remove_versions(store, expired, Catalog.aliases)
        unused = {key: unused[key] for key in _sweep(store, [*unused], needs.files, backend.delete)}
    files = [*loose, *unused.values()]
    refs = [f"{history.name}@{version}" for history, version in (dropped | expired).values()]
    return Removed(refs, len(files), sum(file.size for file in files))


class _Needs:
    """Works out which files are needed. Asking again reads only the versions that are new."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._closures: dict[tuple[Ref, bool], set[str]] = {}

    def files(self, without: Collection[str] = ()) -> set[str]:
        # Pins come first: a writer lets go of them only once its version can be seen.
        needed = _pinned(self._store)
        for name in catalog.names(self._store.backend):
            history = self._store.catalog(name)
            if lost := [
                key for key in map(history.key, history.lost_at_end()) if key not in without
            ]:
                raise damaged(self._store.backend, lost[0], "is missing")
            entries = history.entries()
            warm = {history.aliases().get(CURRENT), *(entry.version for entry in entries[-1:])}
            for entry in entries:
                if history.key(entry.version) not in without:
                    needed |= self._closure(entry.manifest, entry.version in warm)
            with suppress(DamageError):  # of a label: training then reads the versions instead
                anchors = self._store.objects.closure(history.anchors().values(), partial=True)
                needed |= set(map(self._store.objects.key, anchors))
        return needed

    def _closure(self, manifest: Ref, with_intermediates: bool) -> set[str]:
        objects, asked = self._store.objects, (manifest, with_intermediates)
        if asked not in self._closures:
            refs = objects.closure([manifest])
            if with_intermediates:
                intermediates = Manifest.from_stored(objects.load(manifest)).intermediates
                refs |= objects.closure(intermediates, partial=True)
            self._closures[asked] = {objects.key(ref) for ref in refs}
        return self._closures[asked]


def _expired(history: Catalog, rule: Retention) -> list[int]:
    if rule.newest is None and rule.days is None:
        return []
    aliased = set(history.aliases().values())
    recent = time.time() - (rule.days or 0) * DAY
    return [
        entry.version
        for entry in history.entries()[: -(rule.newest or 1)]
        if entry.version not in aliased
        and (rule.days is None or datetime.fromisoformat(entry.created).timestamp() < recent)
    ]


def _dropped(store: Store, ref: str) -> Versions:
    name, _, number = ref.partition("@")
    history = store.catalog(name, must_exist=True)
    if not (catalog.NUMBER.fullmatch(number) and 0 < int(number) <= history.highest_known()):
        raise InputError(f"There is no {ref} to drop.", f"Give its number, as in {name}@1.")
    with suppress(DamageError):
        history.entry(int(number))  # refuses one that is gone already
        chosen = history.promoted()[0].get(CURRENT) == history.aliases().get(CURRENT) == int(number)
        if chosen and len(history.entries()) > 1:  # no other would take its place
            raise InputError(f"{ref} was promoted to current.", "Promote another version first.")
    if aliases := [alias for alias, at in _promoted(history).items() if at == int(number)]:
        raise InputError(
            f"{ref} has the alias {aliases[0]!r}.",
            hint="Promote another version to it, or take it away with `promote --remove`.",
        )
    return {history.key(int(number)): (history, int(number))}


def _drop_record(store: Store, record: re.Match[str], dry_run: bool) -> Removed:
    """Give up a damaged or lost promotion or label, which would stop every use of its name."""
    key, name, log, number = record[0], record[1], record[2], int(record[3])
    if log == "versions":
        raise InputError(f"{key} is a version.", f"Drop it as {name}@{number}.")
    with suppress(DamageError):
        last = store.catalog(name, must_exist=True).highest(log)
        if read_record(store.backend, key) is not None or not 0 < number <= last:
            raise InputError(f"{key} is not damaged.", "`warploom verify` lists what is.")
    if not dry_run:
        catalog.remove(store.backend, key)
    return Removed([], 1, 0)


def _promoted(history: Catalog) -> dict[str, int]:
    return {alias: at for alias, at in history.promoted()[0].items() if alias != CURRENT}


def _remove_versions(
    store: Store, versions: Versions, aliases: Callable[[Catalog], dict[str, int]]
) -> Versions:
    """Remove those that have still no alias, and are not being given one."""
    histories = {history for history, _ in versions.values()}
    for history in histories:
        history.mark()
    removed = _sweep(
        store,
        list(versions),
        lambda: _pinned(store) | {h.key(at) for h in histories for at in aliases(h).values()},
        lambda key: catalog.remove(store.backend, key),
    )
    return {key: versions[key] for key in removed}


def _sweep(
    store: Store, keys: list[str], needed: Callable[[], set[str]], remove: Callable[[str], None]
) -> list[str]:
    """Remove those that are still not needed once the sweep is announced, and return them."""
    removed: list[str] = []
    while keys:
        with sweeping(store.backend, keys) as deadline:
            spared = needed()
            left = [key for key in reversed(keys) if key not in spared]
            while left and time.monotonic() < deadline:
                remove(left[-1])
                removed.append(left.pop())
        if len(left) == len(keys):
            raise StoreError(f"{store.location} answers too slowly to be swept.", "Try again.")
        keys = left[::-1]
    return removed


def _abandoned(store: Store) -> list[Listed]:
    """What killed runs left behind."""
    cutoff, pins = time.time() - ABANDONED_SECONDS, _ours(store, "pins")
    others = [f for folder in ("sweeps", "checkpoints", STAGING) for f in _ours(store, folder)]
    dead = sorted(set(pins) - set(alive(pins, cutoff)))
    return dead + [file for file in others if file.modified <= cutoff]


def _result(store: Store, step_key: str) -> str | None:
    with suppress(DamageError):
        if record := read_record(store.backend, step_key):
            return store.objects.key(Ref.parse(record["result"]))
    return None


def _pinned(store: Store) -> set[str]:
    return pinned(store.backend, since=time.time() - ABANDONED_SECONDS)


def _ours(store: Store, folder: str) -> list[Listed]:
    return [file for file in store.backend.under(folder) if _OURS.match(file.key)]
