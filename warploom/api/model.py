"""The topic model that Python callers hold: the stored data, and what can be done with it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from warploom.access import ANYONE, Access
from warploom.api.keywords import takes
from warploom.errors import InputError
from warploom.formatting import counted, percent
from warploom.params.compute import ComputeParams
from warploom.params.inputs import EdgeInput, TextInput
from warploom.pipeline.results import RESULTS, TOPICS
from warploom.values.mixtures import Mixtures
from warploom.values.topics import TopicModel

if TYPE_CHECKING:
    import polars as pl
    import pyarrow as pa

_ROWS_SHOWN = 50


@dataclass(frozen=True, eq=False, repr=False)
class Topics(TopicModel):
    """A trained model. `summary()` gives the JSON of `warploom topics`."""

    records: pa.Table | None = None  # the documents' ids and kept columns
    access: Access = ANYONE  # who may read what it was trained on
    answers: Mapping[str, Any] = field(default_factory=dict)  # its trends and comparisons, by name

    @takes(TextInput, EdgeInput)
    def infer(
        self,
        documents: Any,
        *,
        links: Any = None,
        vectors: Any = None,
        device: str | Sequence[int] = "auto",
        **options: Any,
    ) -> pa.Table:
        """The topics of new documents, in any form that `fit_topics` takes.

        Gives a row for each: `id`, `topic`, `topics`, `weights` and `unknown_share`. Text is
        tokenised as in training; `options` say how to read it, such as `text_columns`.
        A model that was trained with `links` or `vectors` takes those too.
        """
        import pyarrow as pa

        from warploom.pipeline.hints import given_in_python
        from warploom.pipeline.inferring import infer_tables, opened

        compute, reading = ComputeParams.checked({"device": device}), TextInput.among(options)
        given = given_in_python(links, vectors, options)
        column = self.params.vectors_column if vectors is None else None
        with opened(documents, reading, column) as read:
            return pa.concat_tables(infer_tables(self, read, compute, given, lambda: self.records))

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the tables and the model, for `warploom.load`, `infer` and `report`."""
        from warploom.storage.folders import write_folder

        values = {TOPICS.name: usable(self), **self.answers}
        write_folder(Path(folder), RESULTS, values, self.records, self.access)

    def summary(self) -> dict[str, Any]:
        return super().summary() | {name: value.summary() for name, value in self.answers.items()}

    def table(self, name: str = "documents") -> pa.Table:
        """`documents`, `topics`, `topic_summary` or `vocabulary`; `trends` or `comparisons`."""
        from warploom.values.topic_tables import table_of

        if name in self.answers:
            return self.answers[name].table
        if name not in TOPICS.table_names:
            names = ", ".join([*TOPICS.table_names, *self.answers])
            raise InputError(f"There is no table {name!r}.", f"There are: {names}.")
        return table_of(name, self, self.records)

    def to_polars(self, name: str = "documents") -> pl.DataFrame:
        """`table(name)` as a Polars frame."""
        import polars as pl

        return cast(pl.DataFrame, pl.from_arrow(self.table(name)))

    def __repr__(self) -> str:
        return f"<{self._heading()}>"

    def _repr_html_(self) -> str:
        largest = sorted(self.topics, key=lambda topic: -topic["share"])[:_ROWS_SHOWN]
        rows = [
            (topic["id"], topic["label"] or "", percent(topic["share"]), ", ".join(topic["words"]))
            for topic in largest
        ]
        shown = f"; the largest {len(rows)}" if len(rows) < self.n_topics else ""
        header = _html_row("th", ("topic", "label", "share", "words"))
        body = "".join(_html_row("td", row) for row in rows)
        # The class keeps a notebook from typesetting what stands between two dollar signs.
        return (
            f'<table class="tex2jax_ignore mathjax_ignore"><caption>{self._heading()}{shown}'
            f"</caption><thead>{header}</thead><tbody>{body}</tbody></table>"
        )

    def _heading(self) -> str:
        return (
            f"{counted(self.n_topics, 'topic')} in {counted(self.documents, 'document')}, "
            f"{counted(self.vocabulary_size, 'word')}"
        )


def usable(
    model: TopicModel,
    records: pa.Table | None = None,
    access: Access = ANYONE,
    answers: Mapping[str, Any] | None = None,
) -> Topics:
    """The same model with the methods that users call. No host array is copied."""
    data = {each.name: getattr(model, each.name) for each in fields(TopicModel)}
    # Users pickle models and keep many, so none holds on to a GPU.
    data |= {name: value.to_host() for name, value in data.items() if isinstance(value, Mixtures)}
    return Topics(**data, records=records, access=access, answers=answers or {})


def _html_row(tag: str, cells: Sequence[object]) -> str:
    drawn = (f'<{tag} style="text-align:left">{escape(str(cell))}</{tag}>' for cell in cells)
    return f"<tr>{''.join(drawn)}</tr>"
