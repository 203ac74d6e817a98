"""The options of retraining the GCN: what to time, and how to learn from it."""

from typing import Literal, Self

from pydantic import Field, model_validator

from warploom.params.base import Params
from warploom.params.inputs import EdgeInput, Name, Names, TextInput

Task = Literal["triangles", "lda"]

TIMINGS = "timings.jsonl"


class MeasureParams(Params):
    """The graphs and corpora to time every config on."""

    heading = "What to measure"

    edges: EdgeInput = Field(EdgeInput(), title="Graphs", description="Each file is one graph.")
    text: TextInput = Field(TextInput(), title="Corpora", description="Each file is one corpus.")
    manifest: Name | None = Field(
        None,
        title="Manifest",
        description="A CSV file of name (a file's stem), family and, if known, triangles.",
    )
    generated: int = Field(
        0, ge=0, le=100_000, title="Generated graphs", description="How many graphs to generate."
    )
    scaled: int = Field(
        0,
        ge=0,
        le=100_000,
        title="Scaled graphs",
        description="How many graphs to make by scaling up the given ones.",
    )
    corpora: int = Field(
        0, ge=0, le=100_000, title="Generated corpora", description="How many corpora to generate."
    )
    smallest: int = Field(
        6_000_000,
        ge=1_000,
        title="Smallest",
        description="The fewest edge rows or tokens to generate.",
    )
    largest: int = Field(
        300_000_000,
        le=2_000_000_000,
        title="Largest",
        description="The most edge rows or tokens to generate.",
    )
    minutes: float | None = Field(
        None, gt=0, title="Minutes", description="Stop after this long; a rerun goes on from there."
    )
    gpu: int = Field(0, ge=0, title="GPU", description="The number of the GPU to measure.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.smallest > self.largest:
            raise ValueError(f"smallest, {self.smallest}, is above largest, {self.largest}")
        if self.scaled and not self.edges.paths:
            raise ValueError("scaled needs graphs to scale up")
        return self

    @property
    def anything(self) -> bool:
        return bool(self.edges.paths or self.text.paths or self.generated or self.corpora)


class TrainParams(Params):
    """How the network learns from timings."""

    heading = "Training"

    task: Task | None = Field(
        None, title="Task", description="Whose configs to choose. Left out: triangles, if timed."
    )
    steps: int = Field(1000, ge=1, le=1_000_000, title="Steps", description="Gradient steps.")
    seed: int = Field(0, ge=0, lt=2**63, title="Seed", description="Seeds the training.")
    held_out: Names = Field(
        (),
        title="Held-out families",
        description="Families to judge on and not to train on. By default, a fifth of them.",
    )


class Tuning(Params):
    """One run of the tuning flow."""

    timings: Name = Field(
        TIMINGS, title="Timings", description="The file that collects the measurements."
    )
    measure: MeasureParams = Field(MeasureParams(), title="What to measure")
    train: TrainParams = Field(TrainParams(), title="Training")
    store: Name | None = Field(None, title="Store", description="A folder or s3:// address.")
