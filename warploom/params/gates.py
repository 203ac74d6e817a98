"""Quality gates: limits on the numbers in a run's JSON."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any, Self

from pydantic import Field, FiniteFloat, model_validator

from warploom.params.base import Params

# The numbers that a run gives, so that a misspelt one is refused before any work is done.
# "0" stands for any position in a list, and "*" for any name.
_MEASURES = {
    "topics": (
        *("documents", "tokens", "vocabulary_size", "stopped_tokens", "shards", "peak_bytes"),
        *("metrics.held_out_likelihood", "metrics.coherence", "metrics.diversity"),
        *("topics.0.id", "topics.0.share", "topics.0.coherence", "candidates.0.*"),
        *("seconds.*", "config.*"),
    ),
    "triangles": (
        *("vertices", "edges", "triangles", "transitivity", "average_clustering"),
        *("self_loops", "repeats", "blocks", "peak_bytes", "seconds.*", "config.*"),
    ),
    "cohesion": (
        *("within_topic_share", "shuffled_share", "matched", "documents", "vertices"),
        *("topics.0.*", "pairs.0.*"),
    ),
}
METRICS = (
    *(f"{part}.{name}" for part, names in _MEASURES.items() for name in names),
    *("seconds.*", "sources.0.rows", "sources.0.skipped.*", "parameters.*"),
)


class Gate(Params):
    """The limits on one number. Drops and rises are absolute, against the current version."""

    min: FiniteFloat | None = Field(None, title="At least", description="The lowest that passes.")
    max: FiniteFloat | None = Field(None, title="At most", description="The highest that passes.")
    max_drop: FiniteFloat | None = Field(
        None, ge=0, title="Largest drop", description="How far below the current version's."
    )
    max_rise: FiniteFloat | None = Field(
        None, ge=0, title="Largest rise", description="How far above the current version's."
    )

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        if not self.limits():
            raise ValueError("a gate needs min, max, max_drop or max_rise")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max, so nothing could pass")
        return self

    def limits(self) -> dict[str, float]:
        """The rules that are set."""
        return self.model_dump(exclude_none=True)


def check_metric(metric: str) -> None:
    """Raise a ValueError, with the nearest valid name, unless a run can give this number."""
    first = re.sub(r"(?<=\.)[0-9]+(?=\.)", "0", metric)
    if "*" not in metric and any(fnmatchcase(first, pattern) for pattern in METRICS):
        return
    names = [name for name in METRICS if "*" not in name]  # only these can be pasted as they are
    same_ending = [name for name in names if name.endswith("." + metric.rpartition(".")[2])]
    nearest = get_close_matches(metric, same_ending or names, n=1, cutoff=0)[0]
    raise ValueError(f"gates: a run has no number {metric!r}; the nearest is {nearest!r}")


def by_metric(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A table's gates. TOML nests a key with dots that lacks its quotes; this undoes that."""
    for key, value in table.items():
        if isinstance(value, dict) and any(isinstance(inner, dict) for inner in value.values()):
            yield from by_metric(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
