"""Quality gates: limits on the numbers in a run's JSON."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

from pydantic import Field, FiniteFloat, model_validator

from warploom.params.base import Params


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


def by_metric(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A table's gates. TOML nests a key with dots that lacks its quotes; this undoes that."""
    for key, value in table.items():
        if isinstance(value, dict) and any(isinstance(inner, dict) for inner in value.values()):
            yield from by_metric(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
