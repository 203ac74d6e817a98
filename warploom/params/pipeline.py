"""A whole pipeline: what a pipeline file holds, and what the run form in Prefect's UI shows."""

from datetime import UTC, datetime
from functools import cached_property
from typing import Literal, Self

from pydantic import Field, PrivateAttr, field_validator, model_validator

from warploom.params.base import Params, table_of
from warploom.params.compute import ComputeParams
from warploom.params.gates import Gate, by_metric
from warploom.params.groups import Truss
from warploom.params.inputs import EdgeInput, FileInput, TextInput
from warploom.params.lda import LdaParams
from warploom.params.text import TokenParams
from warploom.params.timing import AsOf, DateOrder, Timezone, Timing, Window
from warploom.params.trends import Period


class Pipeline(Params):
    """Text, edges or both, and how to turn them into a version."""

    heading = "Pipeline"

    name: str = Field(
        min_length=1, max_length=100, title="Name", description="What the versions are called."
    )
    fresh: bool = Field(
        False,
        title="Start fresh",
        description="Train from nothing, not from the current version. Topics are still matched.",
    )
    topics: LdaParams = Field(
        default_factory=LdaParams, title="Topic model", description="Its size and its sampler."
    )
    text: TextInput | None = Field(None, title="Text", description="The documents to read.")
    edges: EdgeInput | None = Field(None, title="Edges", description="The edge lists to read.")
    words: TokenParams = Field(
        default_factory=TokenParams, title="Words", description="How text becomes a vocabulary."
    )
    groups: bool = Field(
        True, title="Groups", description="Find the graph's tight groups, and what each is about."
    )
    truss: Truss = None
    per_edge: bool = Field(
        False, title="Per edge", description="Store a table of each edge's triangles and truss."
    )
    window: Window = None
    as_of: AsOf = None
    timezone: Timezone = "UTC"
    date_order: DateOrder = None
    period: Period = None
    gates: dict[str, Gate] = Field(
        default_factory=dict,
        title="Gates",
        description="Limits that a version must keep to become current, by the number's path.",
    )
    compute: ComputeParams = Field(
        default_factory=ComputeParams, title="Where to run", description="Devices and workers."
    )
    store: str | None = Field(
        None,
        title="Store",
        description="The folder or s3:// address that keeps the versions. "
        "Left out: $WARPLOOM_STORE, else ./warploom-store.",
    )
    report: str | None = Field(
        None, title="Report", description="The HTML file to write. Left out, it goes in the store."
    )

    _name_was_given: bool = PrivateAttr(True)

    @field_validator("gates", mode="before")
    @classmethod
    def _flatten(cls, gates: object) -> object:
        return dict(by_metric(gates)) if isinstance(gates, dict) else gates

    @field_validator("report")
    @classmethod
    def _is_local_file(cls, report: str | None) -> str | None:
        if report and ("://" in report or not report.lower().endswith((".html", ".htm"))):
            raise ValueError("it should be a local file whose name ends in .html")
        return report

    @model_validator(mode="after")
    def _has_work(self) -> Self:
        if self.text is None and self.edges is None:
            raise ValueError("there is nothing to read; give [text], [edges] or both")
        for table, files in (("text", self.text), ("edges", self.edges)):
            if files is not None and not files.paths:
                raise ValueError(f"{table}.paths is missing; list the files to read")
        if (self.window or self.as_of or self.period) and not self.has_times:
            key = "window" if self.window else "as_of" if self.as_of else "period"
            raise ValueError(f"{key} needs each row's time; name its column with --time-column")
        return self

    @model_validator(mode="after")
    def _has_groups(self) -> Self:
        if self.truss and not self.groups:
            raise ValueError("truss is for groups, which are turned off")
        return self

    @model_validator(mode="after")
    def _has_hints(self) -> Self:
        """The readers and training must agree on the column of vectors, whoever named it."""
        if self.topics.use_links and not (self.text and self.edges):
            raise ValueError("use_links needs both text and edges")
        if self.text and (column := self.topics.vectors_column or self.text.vectors_column):
            if self.topics.embed:
                raise ValueError("give vectors_column or embed, not both")
            for table in ("text", "topics"):
                vars(self)[table] = vars(self)[table].model_copy(update={"vectors_column": column})
        return self

    @property
    def inputs(self) -> dict[Literal["text", "edges"], FileInput]:
        """The tables that name files."""
        given: dict[Literal["text", "edges"], FileInput | None]
        given = {"text": self.text, "edges": self.edges}
        return {kind: files for kind, files in given.items() if files}

    @property
    def has_times(self) -> bool:
        return any(files.time_column for files in self.inputs.values())

    @property
    def compared(self) -> tuple[str, ...]:
        return self.text.compare_column if self.text else ()

    @cached_property
    def timing(self) -> Timing:
        """The options about time. Today is the day on which this is first asked for."""
        return Timing(**{key: getattr(self, key) for key in Timing.model_fields}).pinned()

    @property
    def name_was_given(self) -> bool:
        """False if the name is only a file's stem, which other data may have too."""
        return self._name_was_given

    def with_name(self, name: str, *, given: bool) -> Self:
        named = self.model_copy(update={"name": name})
        named._name_was_given = given
        return named


# A pipeline file's tables of options, by their names.
TABLES = {
    name: table
    for name, field in Pipeline.model_fields.items()
    if name != "gates" and (table := table_of(field))
}


class ScheduledPipeline(Pipeline):
    """A pipeline file."""

    schedule: str | None = Field(None, description="When `warploom serve` runs it, as cron.")

    @field_validator("schedule")
    @classmethod
    def _is_cron(cls, schedule: str | None) -> str | None:
        from cronsim import CronSim, CronSimError

        form = 'it should be cron\'s minute, hour, day, month and weekday, such as "0 3 * * *"'
        try:
            if schedule is not None and len(schedule.split()) != 5:
                raise ValueError(form)
            CronSim(schedule or "* * * * *", datetime.now(UTC))
        except CronSimError as error:
            raise ValueError(f"{str(error).lower()}; {form}") from None
        return schedule

    def unscheduled(self) -> Pipeline:
        """What one run is given."""
        options = Pipeline(**{name: getattr(self, name) for name in Pipeline.model_fields})
        return options.with_name(self.name, given=self.name_was_given)
