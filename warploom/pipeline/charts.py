"""A version's main charts as SVG, for pages that run no scripts, such as Prefect's artifacts."""

from warploom import formatting
from warploom.pipeline.overview import overview_of
from warploom.pipeline.versions import Stored, topic_names
from warploom.report import curves, svg

_BARS = 20


def draw(stored: Stored) -> dict[str, str]:
    """The charts that apply to this version, by name."""
    summary, charts = stored.manifest.summary(), {}
    shown = overview_of(stored).shown
    if summary["topics"]:
        largest = sorted(summary["topics"]["topics"], key=lambda topic: -topic["share"])[:_BARS]
        names = topic_names(stored)
        bars = svg.share_bars([(_caption(t["id"], names[t["id"]]), t["share"]) for t in largest])
        charts["shares"] = bars.image("The largest topics, by their share of the text")
        if curve := curves.convergence(shown["topics"]["trace"]):
            charts["convergence"] = curve.image("Held-out likelihood during training")
    if shown.get("triangles"):
        histogram = svg.histogram(shown["triangles"]["clustering"], "local clustering")
        charts["clustering"] = histogram.image("Vertices with two or more neighbours")
    return charts


def _caption(topic: int, name: str) -> str:
    caption = formatting.shortened(f"{topic} {name}", 32)
    return "".join(filter(str.isprintable, caption))  # XML forbids control characters
