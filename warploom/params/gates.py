"""Quality gates: limits on the numbers in a run's JSON."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, FiniteFloat, model_validator

from warploom.params.base import Params


def _as_change(limit: object) -> object:
    """A percentage in its plain spelling, or the number that a form sends as text."""
    if isinstance(limit, str) and (share := re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*%\s*", limit)):
        return f"{share[1]}%"
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(limit, bool) and 0 <= float(limit) < math.inf:  # type: ignore[arg-type]
            return float(limit)  # type: ignore[arg-type]
    if limit is None:
        return None
    raise ValueError('it should be a number from 0 up, or a percentage such as "10%"')


Change = Annotated[float | str | None, BeforeValidator(_as_change)]


class Gate(Params):
    """The limits on one number. Drops and rises are against the current version."""

    min: FiniteFloat | None = Field(None, title="At least", description="The lowest that passes.")
    max: FiniteFloat | None = Field(None, title="At most", description="The highest that passes.")
    max_drop: Change = Field(
        None, title="Largest drop", description="How far below the current version's: 100, or 10%."
    )
    max_rise: Change = Field(
        None, title="Largest rise", description="How far above the current version's: 100, or 10%."
    )

    @model_validator(mode="after")
    def _can_pass_and_fail(self) -> Self:
        if not self.limits():
            raise ValueError("a gate needs min, max, max_drop or max_rise")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max, so nothing could pass")
        return self

    def limits(self) -> dict[str, Any]:
        """The rules that are set. Each is a number, or a percentage as text."""
        return self.model_dump(exclude_none=True)


def by_metric(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """A table's gates. TOML nests a key with dots that lacks its quotes; this undoes that."""
    for key, value in table.items():
        if isinstance(value, dict) and any(isinstance(inner, dict) for inner in value.values()):
            yield from by_metric(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
