"""How a result describes itself. Gates, folders, `show` and the report know results only so."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from warploom import formatting
from warploom.values.nested import flattened

if TYPE_CHECKING:
    import pyarrow as pa

    from warploom.params.compute import ComputeParams

Summary = Mapping[str, Any]  # JSON


class Figure(NamedTuple):
    """A number that people are shown, and that `diff` compares."""

    title: str
    meaning: str = ""  # with one, it is among the report's headlines
    listed: bool = False  # a column of `warploom versions`


class Grid(NamedTuple):
    """A table for the terminal."""

    header: Sequence[str]
    rows: Iterable[Sequence[object]]


class Section(NamedTuple):
    """A part of the report."""

    anchor: str
    heading: str
    template: str = "result.html"  # in report/templates; this one shows the finding and figures
    place: int = 40  # sections stand in this order; the changes since the last version have 50


class Result:
    """Something that a version holds: a value, its JSON, and its tables."""

    name: ClassVar[str]  # its key in the JSON
    needs: ClassVar[tuple[str, ...]]  # the inputs without which a run lacks it: text, edges
    revision: ClassVar[int]  # raise it when the same inputs give another value, JSON or table
    figures: ClassVar[Mapping[str, Figure]] = {}  # by their paths in its JSON
    # Its other numbers that a gate may name. "0" is any position in a list, and "*" any name.
    numbers: ClassVar[tuple[str, ...]] = ()
    table_names: ClassVar[tuple[str, ...]] = ()
    sections: ClassVar[tuple[Section, ...]] = ()

    def summary(self, value: Any) -> dict[str, Any]:
        return dict(value.summary())

    def tables(self, value: Any, records: pa.Table | None) -> dict[str, pa.Table]:
        """The tables that users are given. `records` has the documents' ids and kept columns."""
        return {}

    def mentions(self, value: Any) -> list[Any]:
        """The ids of the vertices that its sections name, so that their titles are kept."""
        return []

    def finding(self, summary: Summary) -> str:
        """What it found, in a sentence; empty if its figures speak for themselves."""
        return ""

    def describe(self, summary: Summary) -> Iterator[str | Grid]:
        """Its lines on a terminal."""
        if finding := self.finding(summary):
            yield finding
        else:
            numbers = flattened(summary)
            for path, figure in self.figures.items():
                yield f"{figure.title}: {formatting.figure(path, numbers.get(path))}"


class Analysis(Result):
    """A result that a run works out from others. Its value is anything that the store can hold."""

    # What `make` is given, and so its key: corpus, records, ids, graph, a result before it in the
    # list, or the name of its own options among the fields of `Pipeline`.
    reads: ClassVar[tuple[str, ...]]

    def make(self, given: Mapping[str, Any], compute: ComputeParams) -> Any:
        raise NotImplementedError


def figures_of(results: Iterable[Result]) -> dict[str, Figure]:
    """By their paths in a version's JSON."""
    return {f"{r.name}.{path}": figure for r in results for path, figure in r.figures.items()}


def held_by(version: Summary, results: Iterable[Result]) -> list[tuple[Result, Summary]]:
    """The results that a version's JSON has, each with its own part of it."""
    return [(result, version[result.name]) for result in results if version.get(result.name)]
