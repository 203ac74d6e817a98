"""A version in Markdown, for a CI job's page and for Prefect's UI."""

import re
from collections.abc import Iterable, Sequence

from warploom import formatting
from warploom.errors import ContentError, WarploomError
from warploom.result import Result, Summary, figures_of, held_by
from warploom.values.nested import flattened
from warploom.visible import visible

_TOPICS_ON_PAGE = 20
_CHANGES_ON_PAGE = 20
_MARKUP = re.compile(r"[\\`*_{}\[\]()<>#+!|~&$@:=]|(?<=www)\.|^-|(?<=\d)\.(?= |$)")


def escaped(text: object) -> str:
    """Users' text on one line, such that Markdown shows it and does nothing else with it."""
    return _MARKUP.sub(r"\\\g<0>", visible(" ".join(str(text).split())))


def page(summary: Summary, results: Sequence[Result]) -> str:
    """The verdict, the gates, the headline figures and the largest topics."""
    verdict = "" if summary["passed"] else " failed its gates"
    parts = [f"## {escaped(summary['name'])}, version {summary['version']}{verdict}"]
    if not summary["passed"]:
        parts.append("It is kept for inspection, and was not made current.")
    if gates := sorted(summary["gates"], key=lambda gate: gate["passed"]):
        rows = (("passed" if gate["passed"] else "FAILED", gate["message"]) for gate in gates)
        parts.append(_table(("Gate", "Finding"), rows))
    numbers = flattened(summary)
    figures = (
        (figure.title, formatting.figure(metric, numbers[metric]))
        for metric, figure in figures_of(results).items()
        if metric in numbers
    )
    parts.append(_table(("Figure", "Value"), figures))
    parts += filter(
        None, (escaped(result.finding(own)) for result, own in held_by(summary, results))
    )
    if topics := summary["topics"]:
        parts += ["### Largest topics", topics_table(summary, _TOPICS_ON_PAGE)]
        if changes := topics.get("changes"):
            lines = [f"- {escaped(change['text'])}" for change in changes[:_CHANGES_ON_PAGE]]
            parts += [f"### {formatting.counted(len(changes), 'change')}", "\n".join(lines)]
    if warnings := summary["warnings"]:  # they may quote the inputs, so only their number
        count = formatting.counted(len(warnings), "warning")
        parts.append(f"The inputs drew {count}, which `warploom show` lists.")
    if summary["reused"]:
        parts.append(f"Reused: {escaped(', '.join(summary['reused']))}.")
    return "\n\n".join(parts) + "\n"


def failure(name: str, error: WarploomError) -> str:
    """Why a run gave no result. The page may be public, so it quotes nothing from a file."""
    told = [error.message, error.hint]
    if isinstance(error, ContentError):
        told = [f"Cannot read {error.place or 'an input'}.", "The run's log says why."]
    return "\n\n".join([f"## {escaped(name)} failed", *map(escaped, filter(None, told))]) + "\n"


def topics_table(summary: Summary, limit: int | None = None) -> str:
    """The topics, largest first."""
    topics = sorted(summary["topics"]["topics"], key=lambda topic: -topic["share"])[:limit]
    rows = (
        (_heading(topic), formatting.percent(topic["share"]), ", ".join(topic["words"]))
        for topic in topics
    )
    return _table(("Topic", "Share", "Words"), rows)


def _heading(topic: Summary) -> str:
    flag = f"({topic['status']})" if topic["status"] in ("new", "changed") else ""
    return " ".join(filter(None, [str(topic["id"]), topic["label"], flag]))


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [header, ["---"] * len(header), *([escaped(cell) for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)
