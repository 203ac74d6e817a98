"""A version's main charts as SVG, for pages that run no scripts, such as Prefect's artifacts."""

from typing import Any

from warploom import formatting
from warploom.pipeline.versions import Stored
from warploom.report import curves, svg
from warploom.report.vertices import clustering_bins

_BARS = 20


def draw(stored: Stored) -> dict[str, str]:
    """The charts that apply to this version, by name."""
    summary, charts = stored.manifest.summary(), {}
    if summary["topics"]:
        largest = sorted(summary["topics"]["topics"], key=lambda topic: -topic["share"])[:_BARS]
        bars = svg.share_bars([(_caption(topic), topic["share"]) for topic in largest])
        charts["shares"] = bars.image("The largest topics, by their share of the text")
        if curve := curves.convergence(stored.value("topics").trace):
            charts["convergence"] = curve.image("Held-out likelihood during training")
    if summary["triangles"] and summary["triangles"]["vertices"]:
        bins = clustering_bins(stored.value("triangles").table())
        histogram = svg.histogram(bins, "local clustering")
        charts["clustering"] = histogram.image("Vertices with two or more neighbours")
    return charts


def _caption(topic: dict[str, Any]) -> str:
    caption = formatting.shortened(f"{topic['id']} {formatting.topic_name(topic)}", 32)
    return "".join(filter(str.isprintable, caption))  # XML forbids control characters
