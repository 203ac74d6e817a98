"""Draws a version as one HTML file that asks nothing of the network."""

from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

import pyarrow as pa
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from warploom import formatting
from warploom.report import changes, curves, svg, vertices
from warploom.report.examples import PER_TOPIC
from warploom.report.topic_list import describe_topics
from warploom.result import Result, Section, figures_of, held_by
from warploom.values.nested import flattened
from warploom.values.topics import TopicModel

MOST_BYTES = 9_500_000
MOST_TOPICS = 1024
# How many topics to list, and how many examples for each. The first pair that fits is used.
_DETAIL = ((MOST_TOPICS, PER_TOPIC), (MOST_TOPICS, 2), (MOST_TOPICS, 0), (200, 2))
_CHANGES = Section("changes", "Changes", "changes.html", place=50)


@dataclass(frozen=True)
class Contents:
    """All that a report is drawn from."""

    summary: Mapping[str, Any]  # the version's JSON
    results: Sequence[Result]
    model: TopicModel | None = None
    examples: Sequence[Mapping[str, Any]] = ()  # the rows of `examples_table`
    vertices: pa.Table | None = None
    previous: Mapping[str, Any] | None = None  # the JSON of the version to compare with
    history: Sequence[Mapping[str, Any]] = ()  # `version`, `passed` and `metrics`, oldest first


def render(contents: Contents) -> bytes:
    template, context = _template(), _context(contents)
    for most_topics, most_examples in _DETAIL:
        page = template.render(context, most_topics=most_topics, most_examples=most_examples)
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
    return environment.get_template("page.html")


def _context(contents: Contents) -> dict[str, Any]:
    summary, model, previous = contents.summary, contents.model, contents.previous
    topics = describe_topics(model, summary, contents.examples, MOST_TOPICS) if model else []
    table = contents.vertices if contents.vertices and contents.vertices.num_rows else None
    found = changes.compare(previous, summary, contents.results) if previous else None
    script = (files("warploom.report") / "templates/page.js").read_text("utf-8")
    figures, held = figures_of(contents.results), held_by(summary, contents.results)
    headlines = {metric: figure.meaning for metric, figure in figures.items() if figure.meaning}
    findings = {result.name: result.finding(own) for result, own in held}
    sections: list[tuple[Section, Result | None, str]] = [
        (section, result, findings[result.name])
        for result, _ in held
        for section in result.sections
    ]
    sections += [(_CHANGES, None, "")] if found else []
    trends = {metric: curves.trend(metric, contents.history) for metric in headlines}
    return {
        "run": summary,
        "formatting": formatting,
        "headlines": headlines,
        "figure_titles": {metric: figure.title for metric, figure in figures.items()},
        "findings": list(filter(None, findings.values())),
        "sections": sorted(sections, key=lambda each: each[0].place),
        "figures": flattened(summary),
        "before": flattened(previous or {}),
        "topics": topics,
        "names": {t["id"]: formatting.topic_name(t) for t in _topics(summary)}
        | {t["id"]: t["name"] for t in topics},
        "labels": {t["id"]: t["label"] for t in _topics(summary)},
        "shares_before": {t["id"]: t["share"] for t in _topics(previous or {})},
        "titles": {str(row["id"]): row["title"] for row in contents.examples if row["title"]},
        "convergence": model and curves.convergence(model.trace),
        "dropped_tokens": (model.tokeniser or {}).get("dropped", {}) if model else {},
        "empty_documents": int((model.offsets[1:] == model.offsets[:-1]).sum()) if model else 0,
        "skipped": sum((Counter(source["skipped"]) for source in summary["sources"]), Counter()),
        "top_vertices": vertices.top_vertices(table) if table else [],
        "degrees": table and svg.histogram(vertices.degree_bins(table), "neighbours"),
        "clustering": table and svg.histogram(vertices.clustering_bins(table), "local clustering"),
        "changes": found and _changes_shown(found, contents),
        "trends": {metric: chart for metric, chart in trends.items() if chart},
        "any_failed": not all(entry["passed"] for entry in contents.history),
        "settings": flattened(summary["parameters"]),
        "script": script,
        "script_digest": b64encode(sha256(script.encode()).digest()).decode(),
    }


def _topics(summary: Mapping[str, Any]) -> Sequence[Mapping[str, Any]]:
    return summary["topics"]["topics"] if summary.get("topics") else ()


def _changes_shown(found: Mapping[str, Any], contents: Contents) -> dict[str, Any]:
    return {
        "sentences": changes.sentences(found),
        "metrics": changes.metric_rows(found, contents.results),
        "verdict": changes.topic_verdict(found, contents.summary),
        "topics": found["topics"] or [],
        "shares": changes.share_rows(found),
    }
