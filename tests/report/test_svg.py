"""The charts' scales and labels, and the images that Prefect shows."""

from xml.etree.ElementTree import fromstring

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.storage.pipeline import commit, planted
from warploom.pipeline import charts
from warploom.pipeline.versions import Stored
from warploom.report import curves, svg
from warploom.storage.store import Store


def labels(chart, side):
    return [text.text for text in chart.plot.findall(f"text[@class='{side}']")]


def heights(chart):
    return [float(bar.get("height")) for bar in chart.plot.findall("g/rect[@class='column']")]


def trend(metric, *values):
    history = [
        {"version": number, "passed": True, "metrics": {metric: value}}
        for number, value in enumerate(values, 1)
    ]
    return curves.trend(metric, history)


def test_one_hub_shows_beside_a_million_leaves():
    chart = svg.histogram({"1": 1_000_000, "2–3": 0, "4–7": 1000, "8–15": 1}, "neighbours")
    leaves, none, middling, hub = heights(chart)
    assert (none, hub > 5) == (0, True)
    assert leaves - middling == pytest.approx(middling - hub, abs=0.2)
    assert labels(chart, "left")[::6] == ["1", "1,000,000"]
    assert labels(chart, "below") == ["neighbours (counts on a log scale)", "1", "2", "4", "8"]


def test_empty_bins_have_no_bars():
    assert heights(svg.histogram({"0.0–0.5": 0, "0.5–1.0": 0}, "clustering")) == [0, 0]


def test_axes_have_round_labels():
    assert labels(trend("a_share", 0.093, 0.12), "left") == ["9%", "10%", "11%", "12%", "13%"]
    assert labels(trend("edges", 1, 0), "left") == ["0", "1"]
    assert labels(trend("edges", *range(200)), "below") == ["50", "100", "150", "200"]
    assert trend("edges", 5, None, 5) is None


@given(st.lists(st.floats(-20, 1) | st.integers(0, 10**12), min_size=2, max_size=5, unique=True))
def test_every_point_lies_within_distinct_labels(values):
    chart = trend("figure", *values)
    ticks = labels(chart, "left")
    assert 2 <= len(set(ticks)) == len(ticks) <= 6
    assert all(8 <= float(spot.get("y")) <= 108 for spot in chart.plot.findall("g/svg"))


def test_images_are_whole_files_in_which_a_label_stays_text(tmp_path):
    store = Store.open(tmp_path)
    commit(store, **planted("farm", "sky"))
    store.catalog("news").label(1, 0, "<script>&\uffff</text>")
    images = charts.draw(Stored(store, store.resolve("news")))
    assert set(images) == {"shares", "convergence", "clustering"}
    texts = {name: list(fromstring(image).itertext()) for name, image in images.items()}
    assert "0 <script>&</text>" in texts["shares"]
    assert texts["shares"].count("50.0%") == 2
