"""How retrained weights compare with those in use, as a result of the tuning flow."""

from collections.abc import Iterator

from warploom.result import Grid, Result, Summary
from warploom.values.nested import flattened


class TuningResult(Result):
    name = "tuning"
    needs = ("timings",)
    revision = 1

    def describe(self, summary: Summary) -> Iterator[Grid]:
        figures = flattened(summary).items()
        yield Grid(("Tuning", ""), ((k, v) for k, v in figures if not isinstance(v, list)))
