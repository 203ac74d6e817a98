"""The option for groups, which a pipeline and the direct calls share."""

from typing import Annotated

from pydantic import Field

from warploom.params.base import Params

Truss = Annotated[
    int | None,
    Field(
        ge=3,
        title="Truss",
        description="How tight a group is: each of its edges is in this many of its triangles, "
        "less 2. Left out, the number that gives the most groups.",
    ),
]


class GroupParams(Params):
    """Which groups to find."""

    heading = "Groups"

    truss: Truss = None
