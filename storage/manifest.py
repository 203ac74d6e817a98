"""What a version holds, and the short numbered record whose creation commits it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from math import isfinite
from typing import Any, Self

from warploom.values.nested import flattened
from warploom.values.refs import Ref

_INCIDENTAL = re.compile(r"\.(seconds|config)\.|\.(peak_bytes|shards|blocks)$")


@dataclass(frozen=True)
class Manifest:
    """One version. A run fills in what it has; `Store.commit` gives the last three fields."""

    name: str
    # The JSON of each result, by its name.
    results: dict[str, Any] = field(default_factory=dict)
    # The results themselves, and the documents' "records". They live as long as the version.
    values: dict[str, Ref] = field(default_factory=dict)
    # Parquet files for users, such as "documents" and "vertices".
    tables: dict[str, Ref] = field(default_factory=dict)
    # What steps made on the way. `gc` keeps these for the newest and the current version alone.
    intermediates: tuple[Ref, ...] = ()
    fingerprint: str = ""  # equal for runs with the same sources, results and gates
    request: str = ""  # equal for runs with the same sources and options, wherever they started
    steps: dict[str, str] = field(default_factory=dict)  # the fingerprint of each step's inputs
    parameters: dict[str, Any] = field(default_factory=dict)
    # Per input file: `kind` ("text" or "edges"), `digest`, and the fields of its IngestReport.
    sources: list[dict[str, Any]] = field(default_factory=list)
    # Per gate: `metric`, `rule`, `limit`, `value`, `baseline`, `passed` and `message`.
    gates: list[dict[str, Any]] = field(default_factory=list)
    places: list[str] = field(default_factory=list)  # the inputs' absolute paths and patterns
    warnings: list[str] = field(default_factory=list)  # what was doubtful in the inputs
    reused: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)  # wall time per step of the run
    parent: int | None = None  # the version that this one started from and was compared with
    version: int = 0
    created: str = ""  # ISO 8601, in UTC
    release: str = ""  # of warploom

    @property
    def ref(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def passed(self) -> bool:
        return all(gate["passed"] for gate in self.gates)

    @property
    def metrics(self) -> dict[str, float]:
        """The results' figures, by the paths that gates use; timings and configs are left out."""
        return {
            path: value
            for path, value in flattened(self.results).items()
            if _is_number(value) and not _INCIDENTAL.search(path)
        }

    def stored(self) -> dict[str, Any]:
        """What is written. Intermediates become plain names, as the version does not need them."""
        given = {each.name: getattr(self, each.name) for each in fields(self)}
        return {**given, "intermediates": [ref.name for ref in self.intermediates]}

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        known = {each.name: stored[each.name] for each in fields(cls) if each.name in stored}
        return cls(**{**known, "intermediates": tuple(map(Ref.parse, stored["intermediates"]))})

    def summary(self) -> dict[str, Any]:
        """The JSON of `run` and `show`."""
        return {
            "name": self.name,
            "version": self.version,
            "created": self.created,
            "parent": self.parent,
            "reused": self.reused,
            "triangles": None,
            "topics": None,
            **self.results,
            "gates": self.gates,
            "passed": self.passed,
            "warnings": self.warnings,
            "sources": self.sources,
            "parameters": self.parameters,
            "seconds": self.seconds,
        }


@dataclass(frozen=True)
class Entry:
    """A version's numbered record. It is short, so that a long history is quick to list."""

    version: int
    created: str
    passed: bool
    metrics: dict[str, float]
    manifest: Ref
    tables: dict[str, Ref]


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and isfinite(value)
