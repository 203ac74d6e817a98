"""The report in a real browser: what it says, what it does, and that users' text stays text."""

from hashlib import sha256
from operator import methodcaller

import numpy as np
import pytest

import warploom
from tests.browser import page  # noqa: F401
from tests.storage.pipeline import commit, planted, source, topic_about
from warploom.pipeline.reporting import write_report
from warploom.pipeline.results import RESULTS
from warploom.report.examples import examples_table
from warploom.report.page import Contents, render
from warploom.storage.manifest import Manifest
from warploom.storage.store import Store

HOSTILE = [
    "<script>window.hit=1</script>",
    "</script><img src=x onerror=window.hit=1>",
    "'\"><svg onload=window.hit=1>",
    "{{7*7}} **bold** [a](b) &amp; <!--",
    "=SUM(A1)+$x^2$",
]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Store.open(tmp_path_factory.mktemp("store"))
    commit(store, **planted("farm", "sky", "law"))
    second = planted("farm", "sky", "law", "sea")
    second["sources"][0] = source("farm.txt", bad=7)
    second["edges"] += [("sea0", "sea0"), ("sea0", "sky0")]
    gates = [{"passed": False, "message": "topics.documents is 120; it must be at least 500"}]
    commit(store, **second, gates=gates, seconds={"topics": 3.0, "graph": 1.0}, reused=["graph"])
    return store


def visit(tab, path):
    tab.set_default_timeout(120_000)
    # Such as a refusal by the content security policy.
    tab.on("console", lambda note: note.type == "error" and tab.errors.append(note.text))
    tab.goto(path.as_uri())


def listed(tab):
    return [row.get_attribute("id") for row in tab.locator(".topic:visible").all()]


def chart(tab, title):
    return tab.locator(f".chart[aria-label='{title}']")


def chart_data(tab, title):
    """The value of each bar or point, read from where it is drawn against the y axis."""
    return chart(tab, title).evaluate(
        """chart => {
        const box = (each) => each.getBoundingClientRect();
        const middle = (each) => box(each).top + box(each).height / 2;
        const lines = [...chart.querySelectorAll("line")];
        const [[y0, low], [y1, high]] = [lines[0], lines.at(-1)].map(
          (line) => [middle(line), +line.nextSibling.textContent]);
        return [...chart.querySelectorAll(".column, circle, .cross")]
          .map((mark) => mark.matches(".column") ? box(mark).top : middle(mark))
          .map((y) => low + (high - low) * (y - y0) / (y1 - y0));
        }"""
    )


def map_cover(tab):
    """The share of the map that its circles cover."""
    return tab.locator(".map").evaluate(
        """map => [...map.querySelectorAll("circle")]
           .reduce((sum, each) => sum + Math.PI * each.getBoundingClientRect().width ** 2 / 4, 0)
           / (map.clientWidth * map.clientHeight)"""
    )


def overflows(tab):
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.wait_for_function("() => document.querySelector('.map').clientWidth < 360")
    return tab.evaluate("document.documentElement.scrollWidth > innerWidth")


def tip_after(tab, target, act):
    """The tip's words. Scrolling hides a tip, so that is over before the action."""
    target.scroll_into_view_if_needed()
    tab.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
    act(target)
    return " ".join(tab.inner_text("#tip:visible").split())


def test_the_report_tells_the_version_and_can_be_explored(page, store):  # noqa: F811
    version = warploom.load("news@2", store=store.location)
    sea, sky = (f"topic-{topic_about(version.summary(), w)['id']}" for w in ("anchor", "comet"))
    visit(page, write_report(store, "news@2"))

    for where, words in {
        "h1": "news version 2 Failed 1 of 1 gate",
        ".lead": "40 triangles among 20 vertices",
        ".tiles": "120 +30 since v1",
        "#gates": "it must be at least 500",
        "#changes": "All 3 topics kept their subject, and 1 is new",
        "#links": "All 20 vertices",
        "#top-vertices": "6 5 0.600",
        "#dropped": "Rows skipped: bad 7 Edges from a vertex to itself 1",
        "#run": "Where 4 s went Topics 3 s Graph reused 1 s",
    }.items():
        assert words in " ".join(page.inner_text(where).split())
    assert chart_data(page, "Degree") == pytest.approx([20], abs=0.05)
    assert chart_data(page, "Clustering") == pytest.approx([0] * 6 + [2, 0, 0, 18], abs=0.05)
    assert chart_data(page, "Triangles") == pytest.approx([30, 40], abs=0.05)
    iterations, likelihoods = zip(*version.topics.trace, strict=True)
    assert chart_data(page, "Convergence") == pytest.approx(likelihoods, abs=0.002)
    last = chart(page, "Convergence").locator("[data-tip]").last
    assert tip_after(page, last, methodcaller("hover")).startswith(f"After {iterations[-1]} it")
    for key, tip in (("ArrowLeft", "Version 2, failed 40"), ("ArrowLeft", "Version 1 30")):
        assert tip_after(page, chart(page, "Triangles"), methodcaller("press", key)) == tip
    assert chart(page, "Triangles").locator(".cross").count() == 1

    page.fill("input", "ÁNCHOR sail")
    assert listed(page) == [sea]
    assert page.get_attribute(".map a:not(.unmatched)", "href") == f"#{sea}"
    page.fill("input", "no such word")
    assert listed(page) == []
    page.click(f"#links a[href='#{sky}']")
    assert len(listed(page)) == 4
    assert page.inner_text("[open] .links tr:nth-child(2)").split()[:2] == ["Edges", "10"]
    page.select_option("select", "growth")
    assert listed(page)[0] == sea
    assert page.locator(".key").all_inner_texts() == ["+25.0 points", *["-8.3 points"] * 3]
    circle = page.locator(f".map a[href='#{sea}'] circle")
    assert tip_after(page, circle, methodcaller("hover")).startswith(f"Topic {sea[6:]} · 25.0%")
    circle.click()
    page.wait_for_selector(f"#{sea}[open]")
    assert all(
        name.startswith("sea") for name in page.locator("[open] .examples b").all_inner_texts()
    )
    assert map_cover(page) == pytest.approx(0.36, abs=0.04)
    assert not overflows(page)
    assert map_cover(page) == pytest.approx(0.36, abs=0.04)  # the circles shrank with it
    assert page.errors == page.outside == []


def test_hostile_text_stays_text(page, tmp_path):  # noqa: F811
    store, inputs = Store.open(tmp_path), planted("farm", "sky")
    marks = " ".join(HOSTILE)
    texts = inputs["texts"].values()
    ids = [f"{HOSTILE[n % 5]}{n}" for n in range(len(texts))]
    hostile = {
        "texts": {key: f"{marks} {text}" for key, text in zip(ids, texts, strict=True)},
        "edges": [(a, b) for a in ids[:10] for b in ids[:10]],
        "gates": [{"passed": True, "message": marks}],
    }
    commit(store, **hostile)
    for topic in (0, 1):
        store.catalog("news").label(1, topic, marks + "W" * 50)
    commit(store, **hostile, sources=[source(marks.replace("/", ""))])
    path = write_report(store, "news")
    # Without its content security policy, which would hide a fault in the escaping.
    path.write_text(path.read_text().replace("Content-Security-Policy", "none"))
    visit(page, path)

    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    page.hover(".map circle")
    page.fill("input", HOSTILE[0])
    assert page.evaluate("window.hit") is None
    assert [page.locator(tag).count() for tag in ("script", "img", "[onload]")] == [1, 0, 0]
    assert page.get_attribute(".map a", "data-name").startswith(marks)
    for where in (".caption b", ".examples p", "#top-vertices", "#gates"):
        assert all(text in page.inner_text(where) for text in HOSTILE), where
    for where in ("#changes", "#sources"):
        assert HOSTILE[1].replace("/", "") in page.inner_text(where)
    assert not overflows(page)
    assert page.errors == page.outside == []


def test_a_page_that_is_too_large_gives_up_examples_first(store, tmp_path, monkeypatch):
    whole = write_report(store, "news", tmp_path / "whole.html").read_bytes()
    monkeypatch.setattr("warploom.report.page.MOST_BYTES", len(whole) - 1)
    less = write_report(store, "news", tmp_path / "less.html").read_bytes()
    assert [html.count(b"% this topic") for html in (whole, less)] == [3 * 5, 3 * 2]


@pytest.mark.slow
def test_a_thousand_topics_with_long_wide_text_stay_under_ten_megabytes(page, tmp_path):  # noqa: F811
    random = np.random.default_rng(0)
    words = ["語" * 30 + sha256(bytes(n)).hexdigest() for n in range(3000)]
    tokens = [[words[w] for w in random.integers(3000, size=20)] for _ in range(3000)]
    model = warploom.fit_topics(tokens, topics=1100, iterations=1, device="cpu")
    examples = [
        {**row, "id": "<" * 200, "title": "語" * 100, "excerpt": "&" * 240}
        for row in examples_table(model).to_pylist()
    ]
    summary = Manifest("big", {"topics": model.summary()}, created="2026-01-01").summary()
    path = tmp_path / "big.html"
    assert path.write_bytes(render(Contents(summary, RESULTS, model, examples))) < 10_000_000
    visit(page, path)
    assert "1,024 largest of 1,100" in page.inner_text("#topics")
    assert page.locator(".topic:visible").count() == 20
    page.click("#more")
    assert page.locator(".topic:visible").count() == 1024
    last = page.locator(".topic").last.get_attribute("id")
    page.goto("about:blank")
    page.goto(f"{path.as_uri()}#{last}")
    assert 0 < page.locator(".topic[open] summary").bounding_box()["y"] < 900
    assert page.errors == []


@pytest.mark.parametrize(
    ("inputs", "sections"),
    [
        ({"edges": [("a", "a")]}, ["graph"]),
        ({"texts": {"a": "comet", "b": ""}}, ["topics", "quality"]),
        ({**planted("sky", "sea"), "edges": [("x", "y")]}, ["topics", "links", "graph", "quality"]),
    ],
)
def test_the_smallest_inputs_have_a_report(tmp_path, inputs, sections):
    store = Store.open(tmp_path)
    commit(store, **inputs)
    parts = write_report(store, "news").read_text().split('<section id="')[1:]
    assert [part.partition('"')[0] for part in parts] == [*sections, "inputs", "run"]


def test_a_saved_model_has_a_report(cli, store, tmp_path):
    warploom.load("news@1", store=store.location).topics.save(tmp_path / "saved")
    out = tmp_path / "new" / "report.html"
    assert cli("report", tmp_path / "saved", "--out", out).out == f"Report: {out}\n"
    assert "3 topics in 90 documents" in out.read_text()


def test_the_charts_need_no_script_and_follow_dark_mode(page, store):  # noqa: F811
    with page.context.browser.new_context(java_script_enabled=False) as context:
        tab = context.new_page()
        tab.goto(write_report(store, "news@2").as_uri())
        assert tab.locator(".map circle:visible").count() == 4
        bar = chart(tab, "Degree").locator(".column")
        assert bar.bounding_box()["height"] > 100
        light = bar.evaluate("bar => getComputedStyle(bar).fill")
        tab.emulate_media(color_scheme="dark")
        assert bar.evaluate("bar => getComputedStyle(bar).fill") != light


def test_the_report_says_why_there_are_no_shares(tmp_path):
    store = Store.open(tmp_path)
    commit(store, **planted("sky", "sea") | {"edges": [("x", "y"), ("y", "z"), ("z", "x")]})
    html = write_report(store, "news").read_text()
    assert "no vertex has the id of a document" in html
    assert "within one topic" not in html
