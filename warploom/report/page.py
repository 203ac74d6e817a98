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

from warploom.report import changes, curves, formatting, svg, vertices
from warploom.report.examples import PER_TOPIC
from warploom.report.topic_list import describe_topics
from warploom.values.nested import flattened
from warploom.values.topics import TopicModel

MOST_BYTES = 9_500_000
MOST_TOPICS = 1024
# How many topics to list, and how many examples for each. The first pair that fits is used.
_DETAIL = ((MOST_TOPICS, PER_TOPIC), (MOST_TOPICS, 2), (MOST_TOPICS, 0), (200, 2))
_HEADLINES = {
    "topics.documents": "Records read, empty ones included",
    "topics.metrics.held_out_likelihood": "How well the topics predict words that they were not "
    "trained on: the mean log probability of each",
    "topics.metrics.coherence": "How often a topic's top words occur together (NPMI, −1 to 1)",
    "topics.metrics.diversity": "How little the topics' top words overlap (0 to 1)",
    "triangles.edges": "Distinct, without direction or loops",
    "triangles.triangles": "Sets of three vertices that are all linked",
    "triangles.transitivity": "The share of two-edge paths that a third edge closes",
    "cohesion.within_topic_share": "The share of triangles whose corners have one main topic",
}


@dataclass(frozen=True)
class Contents:
    """All that a report is drawn from."""

    summary: Mapping[str, Any]  # the version's JSON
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
    found = changes.compare(previous, summary) if previous else None
    script = (files("warploom.report") / "templates/page.js").read_text("utf-8")
    trends = {metric: curves.trend(metric, contents.history) for metric in _HEADLINES}
    return {
        "run": summary,
        "formatting": formatting,
        "headlines": _HEADLINES,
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
        "changes": found and _changes_shown(found, summary),
        "trends": {metric: chart for metric, chart in trends.items() if chart},
        "any_failed": not all(entry["passed"] for entry in contents.history),
        "settings": flattened(summary["parameters"]),
        "script": script,
        "script_digest": b64encode(sha256(script.encode()).digest()).decode(),
    }


def _topics(summary: Mapping[str, Any]) -> Sequence[Mapping[str, Any]]:
    return summary["topics"]["topics"] if summary.get("topics") else ()


def _changes_shown(found: Mapping[str, Any], summary: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "sentences": changes.sentences(found),
        "metrics": changes.metric_rows(found),
        "verdict": changes.topic_verdict(found, summary),
        "topics": found["topics"] or [],
        "shares": changes.share_rows(found),
    }
