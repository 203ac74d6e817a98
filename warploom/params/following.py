"""For the commands that read only edges: how to tell that a row of them comes again."""

from typing import Literal, Self

from pydantic import Field, model_validator

from warploom.params.base import Params
from warploom.params.inputs import Name


class Following(Params):
    """With an id, a row is a document, whose edges are corrected and deleted with it."""

    heading = "Rows that come again"

    id_column: Name | None = Field(
        None,
        title="Id column",
        description="The column of document ids, if each row is a document with its edges.",
    )
    duplicates: Literal["last", "keep"] | None = Field(
        None,
        title="Duplicates",
        description="If an id comes again with other edges: the last file wins, or both stay.",
    )

    @model_validator(mode="after")
    def _has_ids(self) -> Self:
        if self.duplicates and not self.id_column:
            raise ValueError("duplicates goes by each row's id, so give --id-column too")
        return self
