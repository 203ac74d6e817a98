"""How time is cut into periods."""

from typing import Annotated, Literal

from pydantic import Field

from warploom.params.base import Params

Unit = Literal["year", "quarter", "month", "week", "day", "hour"]
Period = Annotated[
    Unit | None,
    Field(title="Period", description="The step of the trends. Left out: one that suits the span."),
]


class TrendParams(Params):
    """A pipeline has this at its top."""

    heading = "Trends"

    period: Period = None
