"""A version as lines and tables for a terminal."""

from collections.abc import Iterator, Sequence

from warploom import formatting
from warploom.result import Grid, Result, Summary, held_by


def lines(version: Summary, results: Sequence[Result]) -> Iterator[str | Grid]:
    """Its heading, each of its results, and its gates."""
    number = f"@{version['version']}" if version["version"] else ""
    yield f"{version['name']}{number}, made {formatting.moment(version['created'])}"
    if version["reused"]:
        yield f"Reused: {', '.join(version['reused'])}"
    for result, summary in held_by(version, results):
        yield ""
        yield from result.describe(summary)
    if version["gates"]:
        yield f"\n{formatting.gates(version['gates'])}"
        for gate in version["gates"]:
            yield f"  {'passed' if gate['passed'] else 'FAILED'}  {gate['message']}"
