"""A version's main charts as SVG, for pages that run no scripts, such as Prefect's artifacts."""

from io import StringIO
from typing import Any

import leather
import numpy as np

from warploom.api.versions import Version, stored_model
from warploom.report import formatting
from warploom.storage.manifest import Manifest
from warploom.storage.store import Store

_COLOUR = "#3b6fb6"
_WIDTH, _HEIGHT = 760, 340
_BARS = 20
_BAR_HEIGHT = 24
_BANDS = 10


def draw(store: Store, manifest: Manifest) -> dict[str, str]:
    """The charts that apply to this version, by name."""
    summary, charts = manifest.summary(), {}
    if summary["topics"]:
        charts["shares"] = _shares(summary["topics"]["topics"])
        trace = stored_model(store, manifest).trace
        if len({likelihood for _, likelihood in trace}) > 1:
            charts["convergence"] = _convergence(trace)
    if summary["triangles"] and summary["triangles"]["vertices"]:
        charts["clustering"] = _clustering(Version(store, manifest))
    return charts


def _shares(topics: list[dict[str, Any]]) -> str:
    largest = sorted(topics, key=lambda topic: -topic["share"])[:_BARS]
    bars = [(100 * topic["share"], _caption(topic)) for topic in largest]
    chart = _chart("The largest topics, in % of all tokens")
    chart.add_bars(bars, fill_color=_COLOUR)
    return _svg(chart, 100 + _BAR_HEIGHT * len(bars))


def _caption(topic: dict[str, Any]) -> str:
    caption = f"{topic['id']} {formatting.topic_name(topic)}"
    return "".join(filter(str.isprintable, formatting.shortened(caption, 32)))  # XML bars the rest


def _convergence(trace: tuple[tuple[int, float], ...]) -> str:
    chart = _chart("Held-out likelihood, by iteration")
    likelihoods = [likelihood for _, likelihood in trace]
    chart.add_y_scale(np.floor(min(likelihoods) * 10) / 10, np.ceil(max(likelihoods) * 10) / 10)
    chart.add_y_axis(tick_formatter=lambda value, *_: f"{value:.2f}")
    chart.add_line(list(trace), stroke_color=_COLOUR)
    return _svg(chart)


def _clustering(version: Version) -> str:
    counts, bounds = np.histogram(version.table("vertices")["clustering"], _BANDS, (0, 1))
    chart = _chart("Vertices, by local clustering")
    bands = [f"{low:.1f}+" for low in bounds[:-1]]
    chart.add_columns(list(zip(bands, counts.tolist(), strict=True)), fill_color=_COLOUR)
    return _svg(chart)


def _chart(title: str) -> Any:
    theme = leather.theme
    theme.title_font_family = theme.tick_font_family = "monospace"
    theme.tick_font_size, theme.label_color = 13, "#555"
    return leather.Chart(title)


def _svg(chart: Any, height: int = _HEIGHT) -> str:
    drawn = StringIO()
    chart.to_svg(drawn, _WIDTH, height)
    return drawn.getvalue()
