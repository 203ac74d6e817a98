"""Draws a version as one HTML file that asks nothing of the network."""

from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from warploom import formatting
from warploom.report import changes, curves, documents, svg
from warploom.report.examples import PER_TOPIC
from warploom.report.profiles import MOST_TOPICS
from warploom.report.topic_list import colour, describe_topics
from warploom.result import Result, Section, figures_of, held_by
from warploom.values.nested import flattened
from warploom.values.overview import Overview

MOST_BYTES = 9_500_000
_CHANGES = Section("changes", "Changes", "changes.html", place=50)


class _Detail(NamedTuple):
    topics: int
    examples: int  # for each topic
    document_bytes: int


_DETAILS = (  # the first that fits is used
    _Detail(MOST_TOPICS, PER_TOPIC, 8_000_000),
    _Detail(MOST_TOPICS, 2, 3_000_000),
    _Detail(MOST_TOPICS, 0, 1_000_000),
    _Detail(200, 2, 200_000),
)


@dataclass(frozen=True)
class Contents:
    """All that a report is drawn from."""

    summary: Mapping[str, Any]  # the version's JSON
    results: Sequence[Result]
    overview: Overview
    examples: Sequence[Mapping[str, Any]] = ()  # the rows of `examples_table`
    previous: Mapping[str, Any] | None = None  # the JSON of the version to compare with
    history: Sequence[Mapping[str, Any]] = ()  # `version`, `passed` and `metrics`, oldest first
    ref: str = "REF"  # as commands take the version
    names_before: Mapping[int, str] = field(default_factory=dict)  # of the `previous` topics


def render(contents: Contents) -> bytes:
    template, context = _template(), _context(contents)
    for detail in _DETAILS:
        looked_up = _looked_up(contents, context, detail)
        page = template.render(context, detail=detail, **looked_up)
        encoded = page.encode(errors="replace")  # a file name may not be valid Unicode
        if len(encoded) <= MOST_BYTES:
            break
    return encoded


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("warploom.report", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    for name in ("number", "percent", "counted", "duration", "size", "moment", "shortened"):
        environment.filters[name] = getattr(formatting, name)
    environment.globals |= {"formatting": formatting, "svg": svg, "curves": curves, "zip": zip}
    environment.globals["hue"] = lambda topic: f"--hue:{colour(topic)}"
    return environment.get_template("page.html")


def compile_templates() -> None:
    """Spare `render` a third of its time."""
    environment = _template().environment
    for name in environment.list_templates(["html"]):
        environment.get_template(name)


def _joined(suffix: str) -> str:
    """All our scripts or styles. The page's own come first, as the others build on them."""
    found = [f for f in (files(__package__) / "templates").iterdir() if f.name.endswith(suffix)]
    found.sort(key=lambda file: (not file.name.startswith("page."), file.name))
    return "\n".join(file.read_text("utf-8") for file in found)


def _context(contents: Contents) -> dict[str, Any]:
    summary, overview, previous = contents.summary, contents.overview, contents.previous
    topics = describe_topics(overview.topics, summary, contents.examples) if overview.topics else []
    found = changes.compare(previous, summary, contents.results) if previous else None
    figures, held = figures_of(contents.results), held_by(summary, contents.results)
    sections: list[tuple[Section, Result | None, str, Any]] = [
        (section, result, result.finding(own), overview.shown.get(result.name))
        for result, own in held
        for section in result.sections
    ]
    sections += [(_CHANGES, None, "", None)] if found else []
    environment = _template().environment
    asides = [
        (result.name, result.aside.order, environment.get_template(result.aside.template), rows)
        for result, own in held
        if result.aside and (rows := result.by_topic(own, overview.shown.get(result.name)))
    ]
    explained = {metric: figure for metric, figure in figures.items() if figure.meaning}
    histories = {metric: curves.trend(metric, contents.history) for metric in explained}
    script = _joined(".js")
    return {
        "run": summary,
        "ref": contents.ref,
        "explained": explained,
        "headlines": [parts for result, own in held if (parts := result.headline(own))],
        "sections": sorted(sections, key=lambda each: each[0].place),
        "asides": asides,
        "pages": overview.shown,
        "figures": flattened(summary),
        "before": flattened(previous or {}),
        "topics": topics,
        "names": {t["id"]: formatting.topic_name(t) for t in _topics(summary)}
        | {topic.id: topic.name for topic in topics},
        "names_before": contents.names_before,
        "labels": {t["id"]: t["label"] for t in _topics(summary)},
        "shares_before": {t["id"]: t["share"] for t in _topics(previous or {})},
        "titles": _vertex_titles(contents),
        "text": overview.shown.get("topics") or {"dropped": {}, "empty": 0},
        "skipped": sum((Counter(source["skipped"]) for source in summary["sources"]), Counter()),
        "changes": found and _changes_shown(found, contents),
        "histories": {metric: chart for metric, chart in histories.items() if chart},
        "any_failed": not all(entry["passed"] for entry in contents.history),
        "settings": flattened(summary["parameters"]),
        "style": _joined(".css"),
        "script": script,
        "script_digest": b64encode(sha256(script.encode()).digest()).decode(),
    }


def _looked_up(contents: Contents, context: Mapping[str, Any], detail: _Detail) -> dict[str, Any]:
    """The documents that the page holds: how many, and their JSON."""
    if contents.overview.documents is None:
        return {}
    held = documents.fitting(contents.overview.documents, detail.document_bytes)
    more = {"ref": contents.ref, "names": context["names"]}
    return {"documents_held": len(held), "documents_json": documents.as_json(held, more)}


def _vertex_titles(contents: Contents) -> dict[str, str]:
    """Those of the documents that are vertices. Author 7 is not the paper with that number."""
    text, edges = (contents.summary["parameters"].get(kind) or {} for kind in ("text", "edges"))
    titled = (row for row in contents.examples if row["title"])
    titles = {str(row["id"]): formatting.unescaped(row["title"]) for row in titled}
    if edges.get("together_column"):
        titles = {key: title for key, title in titles.items() if not key.lstrip("-").isdecimal()}
    return {} if text.get("vertex_column") else titles


def _topics(summary: Mapping[str, Any]) -> Sequence[Mapping[str, Any]]:
    return summary["topics"]["topics"] if summary.get("topics") else ()


def _changes_shown(found: Mapping[str, Any], contents: Contents) -> dict[str, Any]:
    return {
        "sentences": changes.sentences(found),
        "metrics": dict(
            zip(found["metrics"], changes.metric_rows(found, contents.results), strict=True)
        ),
        "verdict": changes.topic_verdict(found, contents.summary),
        "topics": found["topics"] or [],
        "shares": changes.share_rows(found),
    }
