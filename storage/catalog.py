"""One name's versions, aliases and labels: three kinds of numbered records, only ever added.

Creating the next number, if it is absent, is the only coordination that writers need. A mark
in `last/` repeats each kind's highest number, so that the loss of the last record shows too.
"""

import logging
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from warploom.access import Access
from warploom.errors import InputError, StoreError
from warploom.storage.backend import Backend, DamageError, damaged
from warploom.storage.manifest import Entry
from warploom.storage.objects import Objects
from warploom.storage.pages import page_key
from warploom.storage.pins import pinning
from warploom.storage.records import read_record, read_records, seal
from warploom.values.refs import Ref

logger = logging.getLogger(__name__)

CURRENT = "current"
RECORD = re.compile(r"names/([^/]+)/(versions|aliases|labels)/([0-9]{8})\.json")
MARK = re.compile(r"names/([^/]+)/last/(versions|aliases|labels)-([0-9]{8})\.json")
NUMBER = re.compile(r"[0-9]{1,99}")
_NAME_BYTES = 100
_COPIED_EVERY = 50


def checked_name(text: str, what: str = "name") -> str:
    """The name in NFC, if it is safe as a folder's name and as a part of a REF."""
    name = unicodedata.normalize("NFC", text)
    if name != name_from(name):
        raise InputError(
            f"{text!r} cannot be a pipeline's {what}.",
            hint=f"Use letters and digits with '.', '_' or '-' between them, up to {_NAME_BYTES} "
            f"bytes, such as {name_from(name)!r}.",
        )
    return name


def name_from(text: str) -> str:
    """The valid name that is nearest to some text, such as a file's stem."""
    letters = unicodedata.normalize("NFC", text)
    kept = "".join(c if c in "._-" or unicodedata.category(c)[0] in "LMN" else " " for c in letters)
    name = "-".join(kept.split()).lstrip("._-").encode()[:_NAME_BYTES].decode(errors="ignore")
    return name.rstrip("._-") or "pipeline"


def names(backend: Backend) -> list[str]:
    keys = (file.key for file in backend.under("names"))
    records = (RECORD.fullmatch(key) or MARK.fullmatch(key) for key in keys)
    return sorted({record[1] for record in records if record})


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def remove(backend: Backend, key: str) -> None:
    """Leave a stub in a record's place, so that its number is never given out again."""
    backend.write(key, seal({"removed": now()}))


class Basis(NamedTuple):
    """What a run took to be so. If it no longer is, its version must not be committed."""

    current: int | None  # the version that its gates compared it with
    first_new_topic: int | None  # the lowest topic id that it gave out, if any


class OvertakenError(StoreError):
    """Another run, or a promotion, came first."""


class Catalog:
    """Reads the records afresh at each call, since other writers may be at work."""

    def __init__(self, backend: Backend, name: str) -> None:
        self._backend = backend
        self.name = checked_name(name)
        self._listing = f"listings/{self.name}.json"

    def key(self, number: int, log: str = "versions") -> str:
        return f"names/{self.name}/{log}/{number:08}.json"

    def access(self, version: int) -> Access:
        """Who may read a version, for what is made from it."""
        return self._backend.access(self.key(version))

    def numbers(self, log: str = "versions") -> list[int]:
        files = self._backend.under(f"names/{self.name}/{log}")
        return [int(record[3]) for file in files if (record := RECORD.fullmatch(file.key))]

    def highest(self, log: str = "versions") -> int:
        """The last number that was given to a record of this kind, though it be lost, or 0."""
        return max([*self._marks(log), *self.numbers(log)], default=0)

    def highest_known(self) -> int:
        """The last version's number, also by its report, alias or label, should it lack a mark."""
        number = max(self._highest_named(), self.highest())
        while self._backend.exists(page_key(self.name, number + 1)):
            number += 1
        return number

    def lost_at_end(self) -> range:
        """The numbers past the last record that are known to have been given out."""
        known = self.highest_known()  # first, since a writer may commit meanwhile
        return range(max(self.numbers(), default=0) + 1, known + 1)

    def entry(self, version: int) -> Entry:
        record = read_record(self._backend, self.key(version))
        if record is None and 0 < version <= self.highest_known():
            raise damaged(self._backend, self.key(version), "is missing")
        if record is None or "removed" in record:
            fate = f"was removed by gc on {record['removed'][:10]}" if record else "does not exist"
            raise InputError(
                f"{self.name}@{version} {fate}.",
                hint=f"`warploom versions {self.name}` lists those that there are.",
            )
        return _entry(version, record)

    def entries(self) -> list[Entry]:
        """The versions that have not been removed, oldest first."""
        return [_entry(number, record) for number, record in self._log("versions").items()]

    def listing(self) -> list[Entry]:
        """`entries` in a few requests, from a copy of the older records. It is only for showing.

        A copy stands in while its record has the same size: `gc` leaves a much shorter one.
        """
        try:
            copies = (read_record(self._backend, self._listing) or {}).get("records", {})
        except DamageError as error:
            logger.warning("%s", error)
            copies = {}
        files = self._backend.under(f"names/{self.name}/versions")
        known = {
            file.key: copies[file.key]["fields"]
            for file in files
            if file.key in copies and copies[file.key]["bytes"] == file.size
        }
        return [_entry(number, record) for number, record in self._log("versions", known).items()]

    def latest_first(self, above: int = 0) -> Iterator[Entry]:
        """The same from the other end, read one at a time, for the numbers above some number."""
        for version in range(self.highest(), above, -1):
            record = read_record(self._backend, self.key(version))
            if record is None:
                raise damaged(self._backend, self.key(version), "is missing")
            if "removed" not in record:
                yield _entry(version, record)

    def next_topic_id(self) -> int:
        """An id above all that this name's topics ever had, in lost and dropped versions too."""
        above = next_id = 0
        for number, key in sorted(self._marks("versions").items()):
            with suppress(DamageError):  # the versions themselves are read instead
                if mark := read_record(self._backend, key):
                    above, next_id = number, max(next_id, mark["next_topic_id"])
        for number in range(above + 1, self.highest() + 1):
            with suppress(DamageError):
                next_id = max(next_id, self._topic_ids_end(number))
        with suppress(DamageError):
            next_id = max(next_id, max(self.labels(self.highest()), default=-1) + 1)
        return next_id

    def mark(self) -> None:
        """Save what is known of numbers and topic ids, before the versions that show it go."""
        if highest := self.highest():
            self._mark("versions", highest, next_topic_id=self.next_topic_id())

    def add(self, record: dict[str, Any], basis: Basis | None = None) -> int:
        """Commit a version, and return its number."""
        if lost := self.lost_at_end():
            raise damaged(self._backend, self.key(lost[0]), "is missing")

        def checked() -> dict[str, Any]:
            if basis and not self._holds(basis):
                raise OvertakenError(f"{self.name} has changed during this run.", "Run again.")
            return record

        version = self._append("versions", checked)
        with suppress(StoreError):  # the version is committed, and the next one is marked too
            self.mark()
        if version % _COPIED_EVERY == 0:
            with suppress(StoreError):  # the version is committed, and the copy only saves time
                self._copy_records()
        return version

    def aliases(self, entries: Sequence[Entry] = ()) -> dict[str, int]:
        """Where each alias points. `entries`, if they are at hand, spare reading them again.

        `current` is the newest passing version, unless it was promoted after that was committed.
        It is worked out and not written, so one write both commits a version and moves it.
        """
        aliases, settled = self.promoted()
        latest = reversed(entries) if entries else self.latest_first(settled)
        if passing := next((e for e in latest if e.passed and e.version > settled), None):
            return {**aliases, CURRENT: passing.version}
        if CURRENT in aliases:
            record = read_record(self._backend, self.key(aliases[CURRENT]))
            if record and "removed" in record:  # the versions that had replaced it were dropped
                del aliases[CURRENT]
        return aliases

    def promoted(self) -> tuple[dict[str, int], int]:
        """Where each alias was last pointed, and the highest version when `current` was."""
        last = {record["alias"]: record for record in self._log("aliases").values()}
        aliases = {alias: r["version"] for alias, r in last.items() if r["version"] is not None}
        return aliases, last[CURRENT]["highest"] if CURRENT in last else 0

    def promote(self, version: int | None, alias: str) -> None:
        """Point an alias at a version, or with None at nothing."""
        if (alias := checked_name(alias, "alias")).isdigit():
            raise InputError(f"The alias {alias!r} would read as a version.", "Add a letter to it.")
        with pinning(self._backend, [self.key(version or 0)]):
            if version is not None:
                self.entry(version)  # `gc` may have come first
            record = {"alias": alias, "version": version, "created": now()}
            number = self._append("aliases", lambda: {**record, "highest": self.highest()})
        with suppress(StoreError):
            self._mark("aliases", number)

    def label(self, version: int, topic: int, text: str, anchor: Ref | None = None) -> None:
        """Name a topic in this version and all later ones. Empty text takes the name away.

        `anchor` is the topic as it is in this version, and stays for as long as the label.
        """
        record = {"version": version, "topic": topic, "label": text, "created": now()}
        number = self._append("labels", lambda: {**record, "anchor": anchor and anchor.name})
        with suppress(StoreError):
            self._mark("labels", number)

    def labels(self, version: int) -> dict[int, str | None]:
        """The latest label that reaches this version, by topic id."""
        records = self._log("labels").values()
        return {r["topic"]: r["label"] or None for r in records if r["version"] <= version}

    def labelled_in(self) -> dict[int, int]:
        """By topic id, the version in which it was given the label that it has now."""
        return {record["topic"]: record["version"] for record in self._standing_labels()}

    def anchors(self) -> dict[int, Ref]:
        """By topic id, the topic as it was in that version, if the label came with it."""
        records = self._standing_labels()
        return {r["topic"]: Ref.parse(r["anchor"]) for r in records if r.get("anchor")}

    def _standing_labels(self) -> list[dict[str, Any]]:
        last = {record["topic"]: record for record in self._log("labels").values()}
        return [record for record in last.values() if record["label"]]

    def _holds(self, basis: Basis) -> bool:
        taken = basis.first_new_topic is not None and self.next_topic_id() > basis.first_new_topic
        return not taken and self.aliases().get(CURRENT) == basis.current

    def _marks(self, log: str) -> dict[int, str]:
        marks = (MARK.fullmatch(f.key) for f in self._backend.under(f"names/{self.name}/last"))
        return {int(mark[3]): mark[0] for mark in marks if mark and mark[2] == log}

    def _mark(self, log: str, number: int, **fields: int) -> None:
        self._backend.write(f"names/{self.name}/last/{log}-{number:08}.json", seal(fields))
        if older := [key for at, key in self._marks(log).items() if at < number]:
            with suppress(StoreError):  # a writer need not have the right to delete
                self._backend.delete(*older)

    def _topic_ids_end(self, version: int) -> int:
        record = read_record(self._backend, self.key(version)) or {}
        if "manifest" not in record:
            return 0
        results = Objects(self._backend).describe(Ref.parse(record["manifest"]))["results"]
        topics = (results.get("topics") or {}).get("topics", ())
        return max((int(topic["id"]) + 1 for topic in topics), default=0)

    def _highest_named(self) -> int:
        """The highest version that a promotion or a label knew of, or 0."""
        named = [0]
        for log in ("aliases", "labels"):
            with suppress(DamageError):  # which whoever needs that log will report
                records = self._log(log).values()
                named += (record.get("highest", record["version"]) for record in records)
        return max(named)

    def _copy_records(self) -> None:
        records = read_records(self._backend, [self.key(number) for number in self.numbers()])
        copies = {key: {"bytes": len(seal(r)), "fields": r} for key, r in records.items()}
        self._backend.write(self._listing, seal({"records": copies}))

    def _log(self, log: str, known: dict[str, Any] | None = None) -> dict[int, dict[str, Any]]:
        numbers = range(1, self.highest(log) + 1)
        keys = [self.key(number, log) for number in numbers]
        records = dict(known or {})
        records |= read_records(self._backend, [key for key in keys if key not in records])
        if missing := [key for key in keys if key not in records]:
            raise damaged(self._backend, missing[0], "is missing")
        numbered = ((number, records[key]) for number, key in zip(numbers, keys, strict=True))
        return {number: record for number, record in numbered if "removed" not in record}

    def _append(self, log: str, record: Callable[[], dict[str, Any]]) -> int:
        number = self.highest(log) + 1
        while not self._backend.create(self.key(number, log), seal(record())):
            number += 1
        return number


def _entry(version: int, record: dict[str, Any]) -> Entry:
    tables = {name: Ref.parse(file) for name, file in record["tables"].items()}
    manifest = Ref.parse(record["manifest"])
    return Entry(version, record["created"], record["passed"], record["metrics"], manifest, tables)
