"""How a result describes itself. Gates, folders, `show` and the report know results only so."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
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
    meaning: str = ""  # with one, it is among the report's headlines, unless it is technical
    listed: bool = False  # a column of `warploom versions`
    technical: bool = False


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


class Aside(NamedTuple):
    """What a result adds to each topic in the report's list."""

    template: str  # its macro `aside(topic, row)` draws what `by_topic` gave
    order: str = ""  # a way to order the list, such as "Most clustered", by each row's `rank`


class LeftOutError(Exception):
    """An analysis cannot be made this time. The run says why, and goes on without its `switch`."""


class Result:
    """Something that a version holds: a value, its JSON, and its tables."""

    name: ClassVar[str]  # its key in the JSON
    needs: ClassVar[tuple[str, ...]]  # the inputs without which a run lacks it: text, edges
    switch: ClassVar[str | None] = None  # a field of `Pipeline` that must be true too
    revision: ClassVar[int]  # raise it when the same inputs give another value, JSON or table
    figures: ClassVar[Mapping[str, Figure]] = {}  # by their paths in its JSON
    # Its other numbers that a gate may name. "0" is any position in a list, and "*" any name.
    numbers: ClassVar[tuple[str, ...]] = ()
    table_names: ClassVar[tuple[str, ...]] = ()
    sections: ClassVar[tuple[Section, ...]] = ()
    aside: ClassVar[Aside | None] = None

    def summary(self, value: Any) -> dict[str, Any]:
        return dict(value.summary())

    def tables(self, value: Any, records: pa.Table | None) -> dict[str, pa.Table]:
        """The tables that users are given. `records` has the documents' ids and kept columns."""
        return {}

    def mentions(self, value: Any) -> list[Any]:
        """The ids of the vertices that its sections name, so that their titles are kept."""
        return []

    def page(self, value: Any) -> Any:
        """What its sections need besides its JSON: small, and stored. They know it as `shown`."""
        return None

    def by_topic(self, summary: Summary, shown: Any) -> Mapping[int, Any]:
        """The rows for its `aside`, by the topics' ids."""
        return {}

    def headline(self, summary: Summary) -> Sequence[str | int]:
        """Its finding at the top of the report. A number stands for that topic's name."""
        return [finding] if (finding := self.finding(summary)) else []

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

    # What `make` is given, and so its key: corpus, records, ids, graph, edge_rows, a result before
    # it in the list, or the name of its own options among the fields of `Pipeline`.
    reads: ClassVar[tuple[str, ...]]

    def make(self, given: Mapping[str, Any], compute: ComputeParams) -> Any:
        raise NotImplementedError

    def stays(self, replaced: Container[str]) -> bool:
        """Whether it stays in a folder that a command wrote it to, as these results join it."""
        return False


def figures_of(results: Iterable[Result]) -> dict[str, Figure]:
    """By their paths in a version's JSON."""
    return {f"{r.name}.{path}": figure for r in results for path, figure in r.figures.items()}


def held_by(version: Summary, results: Iterable[Result]) -> list[tuple[Result, Summary]]:
    """The results that a version's JSON has, each with its own part of it."""
    return [(result, version[result.name]) for result in results if version.get(result.name)]
