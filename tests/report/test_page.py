"""The report in a real browser: what it says, what it does, and that users' text stays text."""

# ruff: noqa: F811

import re
import shlex
from hashlib import sha256
from operator import methodcaller

import numpy as np
import pyarrow as pa
import pytest

import warploom
from tests.browser import browser, tab  # noqa: F401
from tests.pipeline.steps import run_steps
from tests.storage.pipeline import commit, planted, source, topic_about
from warploom.pipeline.overview import make_overview
from warploom.pipeline.reporting import write_report
from warploom.pipeline.results import RESULTS
from warploom.report.examples import examples_table
from warploom.report.page import Contents, render
from warploom.storage.manifest import Manifest
from warploom.storage.store import Store

pytestmark = pytest.mark.slow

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
    """What is cut off at a phone's width, or must be scrolled sideways."""
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.wait_for_function("() => document.querySelector('.map').clientWidth < 360")
    return tab.evaluate(
        """[...document.querySelectorAll("body *:not(svg *, input, #tip)")].filter(
            each => each.checkVisibility()
            && (each.getBoundingClientRect().right > innerWidth
                || each.scrollWidth > each.clientWidth + 1
                   && getComputedStyle(each).overflowX != "visible")
        ).map(each => each.outerHTML.slice(0, 80))"""
    )


def tip_after(tab, target, act):
    """The tip's words. Scrolling hides a tip, so that is over before the action."""
    target.scroll_into_view_if_needed()
    tab.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
    act(target)
    return " ".join(tab.inner_text("#tip:visible").split())


def test_the_report_tells_the_version_and_can_be_explored(tab, store):
    version = warploom.load("news@2", store=store.location)
    sea, sky = (f"topic-{topic_about(version.summary(), w)['id']}" for w in ("anchor", "comet"))
    visit(tab, write_report(store, "news@2"))

    for where, words in {
        "h1": "news version 2 Failed 1 of 1 gate",
        ".lead": "40 triangles among 20 vertices",
        ".tiles": "120 +30 since v1",
        "#gates": "it must be at least 500",
        "#changes": "All 3 topics kept their subject, and 1 is new",
        "#links": "All 20 vertices",
        "#top-vertices": "6 5 0.600",
        "#dropped": "Rows skipped: bad 7 Edges from a vertex to itself 1",
        "#run": "side by side Topics 3 s Graph reused 1 s",
    }.items():
        assert words in " ".join(tab.inner_text(where).split())
    assert chart_data(tab, "Degree") == pytest.approx([20], abs=0.05)
    assert chart_data(tab, "Clustering") == pytest.approx([0] * 6 + [2, 0, 0, 18], abs=0.05)
    assert chart_data(tab, "Triangles") == pytest.approx([30, 40], abs=0.05)
    iterations, likelihoods = zip(*version.topics.trace, strict=True)
    assert chart_data(tab, "Convergence") == pytest.approx(likelihoods, abs=0.002)
    last = chart(tab, "Convergence").locator("[data-tip]").last
    assert tip_after(tab, last, methodcaller("hover")).startswith(f"After {iterations[-1]} it")
    for key, tip in (("ArrowLeft", "Version 2, failed 40"), ("ArrowLeft", "Version 1 30")):
        assert tip_after(tab, chart(tab, "Triangles"), methodcaller("press", key)) == tip
    assert chart(tab, "Triangles").locator(".cross").count() == 1

    tab.fill("#topics input", "ÁNCHOR sail")
    assert listed(tab) == [sea]
    assert tab.get_attribute(".map a:not(.unmatched)", "href") == f"#{sea}"
    tab.fill("#topics input", "no such word")
    assert listed(tab) == []
    tab.click(f"#links a[href='#{sky}']")
    assert len(listed(tab)) == 4
    assert tab.inner_text("[open] .links tr:nth-child(2)").split()[:2] == ["Edges", "10"]
    tab.select_option("select", "growth")
    assert listed(tab)[0] == sea
    assert tab.locator(".key").all_inner_texts() == ["+25.0 points", *["-8.3 points"] * 3]
    circle = tab.locator(f".map a[href='#{sea}'] circle")
    assert tip_after(tab, circle, methodcaller("hover")).startswith(f"Topic {sea[6:]} · 25.0%")
    circle.click()
    tab.wait_for_selector(f"#{sea}[open]")
    assert all(
        name.startswith("sea") for name in tab.locator("[open] .examples b").all_inner_texts()
    )
    assert map_cover(tab) == pytest.approx(0.36, abs=0.04)
    assert not overflows(tab)
    assert map_cover(tab) == pytest.approx(0.36, abs=0.04)  # the circles shrank with it
    assert tab.errors == tab.outside == []


def test_hostile_text_stays_text(tab, tmp_path):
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
    visit(tab, path)

    tab.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    tab.hover(".map circle")
    tab.fill("#topics input", HOSTILE[0])
    assert tab.evaluate("window.hit") is None
    assert [tab.locator(tag).count() for tag in ("script", "img", "[onload]")] == [2, 0, 0]
    assert tab.get_attribute(".map a", "data-name").startswith(marks)
    tab.fill("#documents input", ids[1])
    tab.click(".hits a")
    assert tab.inner_text(".hits .open b") == ids[1]
    tab.fill("#documents input", marks)
    command = ["warploom", "find", "news@2", "--store", store.location, marks]
    assert shlex.split(tab.text_content("#find-command")) == command
    assert tab.evaluate("window.hit") is None
    for where in (".caption b", ".examples p", "#top-vertices", "#gates"):
        assert all(text in tab.inner_text(where) for text in HOSTILE), where
    for where in ("#changes", "#sources"):
        assert HOSTILE[1].replace("/", "") in tab.inner_text(where)
    assert not overflows(tab)
    assert tab.errors == tab.outside == []


def test_a_page_that_is_too_large_gives_up_examples_first(store, tmp_path, monkeypatch):
    whole = write_report(store, "news", tmp_path / "whole.html").read_bytes()
    monkeypatch.setattr("warploom.report.page.MOST_BYTES", len(whole) - 1)
    less = write_report(store, "news", tmp_path / "less.html").read_bytes()
    assert [html.count(b"% this topic") for html in (whole, less)] == [3 * 5, 3 * 2]


def test_a_thousand_topics_with_long_wide_text_stay_under_ten_megabytes(tab, tmp_path):
    random = np.random.default_rng(0)
    words = ["語" * 30 + sha256(bytes(n)).hexdigest() for n in range(3000)]
    tokens = [[words[w] for w in random.integers(3000, size=20)] for _ in range(3000)]
    model = warploom.fit_topics(tokens, topics=1100, iterations=1, device="cpu")
    examples = [
        {**row, "id": "<" * 200, "title": "語" * 100, "excerpt": "&" * 240}
        for row in examples_table(model).to_pylist()
    ]
    summary = Manifest("big", {"topics": model.summary()}, created="2026-01-01").summary()
    records = pa.table({"id": ["<" * 200] * 3000, "title": ["語<" * 150] * 3000})
    overview, path = make_overview({"topics": model}, records), tmp_path / "big.html"
    assert path.write_bytes(render(Contents(summary, RESULTS, overview, examples))) < 10_000_000
    visit(tab, path)
    assert "1,024 largest of 1,100" in tab.inner_text("#topics")
    assert tab.locator(".topic:visible").count() == 20
    tab.click("#more")
    assert tab.locator(".topic:visible").count() == 1024
    last = tab.locator(".topic").last.get_attribute("id")
    tab.goto("about:blank")
    tab.goto(f"{path.as_uri()}#{last}")
    assert 0 < tab.locator(".topic[open] summary").bounding_box()["y"] < 900
    assert tab.errors == []


@pytest.mark.parametrize(
    ("inputs", "sections"),
    [
        ({"edges": [("a", "a")]}, ["graph"]),
        ({"texts": {"a": "comet", "b": ""}}, ["topics", "documents", "quality"]),
        (
            {**planted("sky", "sea"), "edges": [("x", "y")]},
            ["topics", "documents", "links", "graph", "quality"],
        ),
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


def test_the_charts_need_no_script_and_follow_dark_mode(browser, store):
    with browser.new_context(java_script_enabled=False) as context:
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


def opened(tab):
    return [row.get_attribute("id") for row in tab.locator(".topic[open]").all()]


def heading_is_in_sight(tab):
    """Whether a click on the open topic's heading would reach it, and not the bar above."""
    tab.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return tab.locator(".topic[open] summary").evaluate(
        """heading => {
        const {left, top} = heading.getBoundingClientRect();
        return heading.contains(document.elementFromPoint(left + 9, top + 2));
        }"""
    )


@pytest.mark.parametrize("size", [(1280, 500), (360, 640)])
def test_the_address_follows_the_open_topic_whose_heading_stays_in_sight(tab, store, size):
    tab.set_viewport_size({"width": size[0], "height": size[1]})
    visit(tab, write_report(store, "news@2"))
    first, second, third, _ = listed(tab)
    for topic in (third, first):
        tab.click(f".map a[href='#{topic}'] circle")
        assert (opened(tab), tab.evaluate("location.hash")) == ([topic], f"#{topic}")
        assert heading_is_in_sight(tab)
    tab.press(f"#{second} summary", "Enter")
    assert (opened(tab), tab.evaluate("location.hash")) == ([second], f"#{second}")
    for topic in (first, third):
        tab.go_back()
        tab.wait_for_selector(f"#{topic}[open]")
        assert opened(tab) == [topic]
        assert heading_is_in_sight(tab)
    tab.click(f"#{third} summary")
    assert (opened(tab), tab.evaluate("location.hash")) == ([], "#topics")
    assert tab.errors == []


def test_search_puts_whole_words_before_beginnings_and_never_looks_inside_a_word(tab, tmp_path):
    words = {"a": "artist", "b": "party", "c": "art", "d": "東京都<i>"}
    texts = [
        [*(f"{side}{n}" for n in range(12) for _ in range(length)), word]
        for length, (side, word) in zip((5, 4, 3, 2), words.items(), strict=True)
    ]
    model = warploom.fit_topics(texts * 20, topics=4, alpha=0.01, max_share=1, device="cpu")
    topics = {topic["words"][0][0]: f"topic-{topic['id']}" for topic in model.topics}
    model.save(tmp_path / "saved")
    visit(tab, write_report(None, tmp_path / "saved", tmp_path / "page.html"))
    for query, sides in {"ART": "ca", "arti": "a", "rty": "", "京都": "d", "": "abcd"}.items():
        tab.fill("#topics input", query)
        assert listed(tab) == [topics[side] for side in sides], query
    assert words["d"] in tab.text_content(f"#{topics['d']} .words >> nth=1")


def test_it_opens_in_plain_words_and_lists_the_largest_move(tab, store):
    visit(tab, write_report(store, "news@2"))
    assert not re.search("likelihood|transitivity|coherence", tab.inner_text("header").lower())
    assert tab.locator(".tiles .meaning:visible").count() == tab.locator(".tiles dt").count() > 3
    assert tab.locator("#moves tr").nth(1).inner_text().endswith("25.0%\t+25.0 points")


def circles(tab):
    return tab.evaluate(
        """Object.fromEntries([...document.querySelectorAll(".map circle")].map(each => [
            each.parentElement.getAttribute("href"),
            [each.getAttribute("cx"), each.getAttribute("cy"), getComputedStyle(each).fill]]))"""
    )


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """Three runs over papers with titles and links, each with one more subject."""
    folder, subjects = tmp_path_factory.mktemp("nights"), ["farm", "sky", "law", "sea"]
    for count in (2, 3, 4):
        inputs = planted(*subjects[:count])
        rows = (f"10.1/{key},On {key} 1,{text}\n" for key, text in inputs["texts"].items())
        (folder / "papers.csv").write_text("doi,Paper Title,text\n" + "".join(rows))
        rows = (f"10.1/{a},10.1/{b}\n" for a, b in inputs["edges"])
        (folder / "links.csv").write_text("source,target\n" + "".join(rows))
        run_steps(
            folder / "store",
            text={"paths": [folder / "papers.csv"]},
            edges={"paths": [folder / "links.csv"]},
            topics={"topics": count, "iterations": 60, "alpha": 0.1},
            words={"max_share": 1},
        )
    return Store.open(folder / "store")


def test_a_topic_keeps_its_place_and_colour(tab, nights):
    maps = []
    for version in (1, 2, 3):
        visit(tab, write_report(nights, f"news@{version}"))
        maps.append(circles(tab))
    assert maps[0].items() < maps[1].items() < maps[2].items()
    assert len({colour for *_, colour in maps[2].values()}) == 4


def test_documents_are_looked_up_by_title_or_id_and_drawn(tab, nights, monkeypatch):
    monkeypatch.setattr(
        "warploom.pipeline.versions.Stored.model", None
    )  # a run stored all it needs
    visit(tab, write_report(nights, "news"))
    monkeypatch.undo()
    assert tab.locator(".examples b").first.text_content().startswith("On ")
    assert "all 120 documents" in tab.inner_text("#documents")
    sky = topic_about(nights.resolve("news").summary(), "comet")["id"]
    for query in ("on SKY2", "10.1/sky2"):
        tab.fill("#documents input", query)
        assert tab.inner_text("#documents [role=status]") == "11 of 120"
        hit = tab.locator(".hits li").first
        assert hit.inner_text().startswith("On sky2 1 id\xa010.1/sky2\n")
        assert "4 neighbours, 6 triangles" in hit.inner_text()
        assert hit.locator("p a").first.get_attribute("href") == f"#topic-{sky}"

    tab.fill("#documents input", "")
    x, y, colour = circles(tab)[f"#topic-{sky}"]
    tab.locator("canvas").scroll_into_view_if_needed()
    painted = """colour => {
        const canvas = document.querySelector("canvas"), pen = canvas.getContext("2d");
        const probe = new OffscreenCanvas(1, 1).getContext("2d");
        probe.fillStyle = colour, probe.fillRect(0, 0, 1, 1);
        const wanted = probe.getImageData(0, 0, 1, 1).data;
        const {data} = pen.getImageData(0, 0, canvas.width, canvas.height);
        for (let at = 0; at < data.length; at += 4)
            if ([0, 1, 2].every(c => Math.abs(data[at + c] - wanted[c]) < 3))
                return {x: at / 4 % canvas.width, y: Math.floor(at / 4 / canvas.width)};
        }"""
    spot = tab.wait_for_function(painted, arg=colour).json_value()
    side = tab.locator("canvas").bounding_box()["width"] / 100
    assert [spot["x"] / side, spot["y"] / side] == pytest.approx(
        [float(x[:-1]), float(y[:-1])], abs=20
    )
    tab.click("canvas", position=spot)
    assert tab.inner_text(".hits .open b").startswith("On sky")
    assert tab.evaluate("location.hash").startswith("#document-10.1%2Fsky")
    tab.click(".hits .open p a >> nth=0")
    tab.go_back()
    tab.wait_for_function(
        """() => {
        const {top, bottom} = document.querySelector(".hits .open").getBoundingClientRect();
        return top > 0 && bottom <= innerHeight + 1;
        }"""
    )
    assert not overflows(tab)
    assert tab.errors == tab.outside == []


def test_past_its_limit_the_page_says_what_it_holds(tab, store, tmp_path, monkeypatch):
    monkeypatch.setattr("warploom.report.documents.MOST_DOCUMENTS", 100)
    monkeypatch.setattr("warploom.report.documents.SAMPLE", 40)
    visit(tab, write_report(store, "news@2", tmp_path / "page.html"))
    assert "sample of 40 of the 120 documents" in tab.inner_text("#documents")
    tab.fill("#documents input", "no such")
    command = f"warploom find news@2 --store {store.location} 'no such'"
    assert tab.inner_text(".hits code") == command
