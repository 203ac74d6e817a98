"""Prints results for people: what `--json` would print, as sentences and tables."""

from collections.abc import Mapping, Sequence
from typing import Any

from warploom.cli.console import print_table, say
from warploom.report.formatting import cohesion, counted, duration, gates, moment, number, percent
from warploom.values.nested import flattened
from warploom.values.triangles import describe

_TOPICS_SHOWN = 50
_METRICS = (
    ("held_out_likelihood", "held-out likelihood"),
    ("coherence", "coherence"),
    ("diversity", "diversity"),
)


def print_version(summary: Mapping[str, Any]) -> None:
    """A version's JSON, for people."""
    number = f"@{summary['version']}" if summary["version"] else ""
    say(f"{summary['name']}{number}, made {moment(summary['created'])}")
    if summary["reused"]:
        say(f"Reused: {', '.join(summary['reused'])}")
    if summary["topics"]:
        say()
        print_topics(summary["topics"])
    if summary["triangles"]:
        say()
        print_triangles(summary["triangles"])
    if summary.get("cohesion"):
        say()
        say(cohesion(summary["cohesion"]))
    if summary.get("tuning"):
        say()
        figures = flattened(summary["tuning"]).items()
        print_table(("Tuning", ""), ((k, v) for k, v in figures if not isinstance(v, list)))
    if summary["gates"]:
        say()
        say(gates(summary["gates"]))
        for gate in summary["gates"]:
            say(f"  {'passed' if gate['passed'] else 'FAILED'}  {gate['message']}")


def print_triangles(summary: Mapping[str, Any]) -> None:
    """A count's JSON, for people."""
    blocks = f", in {summary['blocks']:,} blocks" if summary["blocks"] > 1 else ""
    took = f"{duration(sum(summary['seconds'].values()))} on {summary['device']}{blocks}"
    lines = [*describe(summary), ("Took", took)]
    width = max(len(label) for label, _ in lines)
    for label, text in lines:
        say(f"{label:<{width}}  {text}")


def print_topics(summary: Mapping[str, Any]) -> None:
    """A model's JSON, for people: its size, its largest topics and its quality."""
    if "candidates" in summary:
        _print_candidates(summary["candidates"])
    found = sorted(summary["topics"], key=lambda topic: -topic["share"])
    say(
        f"{counted(len(found), 'topic')} in {counted(summary['documents'], 'document')} "
        f"({counted(summary['tokens'], 'token')}, {counted(summary['vocabulary_size'], 'word')})\n"
    )
    print_table(("topic", "share", "words"), map(_row, found[:_TOPICS_SHOWN]))
    if len(found) > _TOPICS_SHOWN:
        say(f"and {len(found) - _TOPICS_SHOWN:,} smaller ones, which --json lists")
    quality = ", ".join(f"{name} {number(summary['metrics'][key])}" for key, name in _METRICS)
    say(f"\n{quality.capitalize()}")
    say(f"Took {duration(sum(summary['seconds'].values()))} on {summary['device']}")


def _row(topic: Mapping[str, Any]) -> tuple[object, ...]:
    label = f"{topic['label']}: " if topic["label"] else ""
    status = f" ({topic['status']})" if topic.get("status") in ("new", "changed") else ""
    return topic["id"], percent(topic["share"]), f"{label}{', '.join(topic['words'])}{status}"


def _print_candidates(candidates: Sequence[Mapping[str, Any]]) -> None:
    columns = (("topics", "topics"), *_METRICS, ("score", "score"))
    rows = (
        (*(number(row[key]) for key, _ in columns), "chosen" if row["chosen"] else "")
        for row in candidates
    )
    print_table((*(name for _, name in columns), ""), rows)
    say()
