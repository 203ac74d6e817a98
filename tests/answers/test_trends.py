"""Trends, comparisons and periods, against plain calculations from the exported tables."""

# ruff: noqa: F811

from collections import Counter, defaultdict
from datetime import UTC, datetime
from itertools import combinations
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import warploom
from tests.answers.papers import papers, run_papers, written
from tests.browser import browser, tab  # noqa: F401
from tests.report.test_page import overflows, tip_after, visit
from tests.storage.pipeline import topic_about
from warploom.analyses.calendar import calendar_for
from warploom.errors import InputError
from warploom.pipeline.reporting import write_report

ASKED = {"time_column": "year", "compare_column": "Place"}
QUICK = {"topics": 3, "iterations": 60, "alpha": 0.1, "max_share": 1, "device": "cpu"}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    run_papers(folder := tmp_path_factory.mktemp("papers"), papers(), text=ASKED)
    return folder / "store"


def check_against(documents, table, column, key):
    """The table's rows are the mean weights of the documents with words, by a column."""
    weights = defaultdict(list)
    for row in documents.to_pylist():
        for value in set(row[column]) if isinstance(row[column], list) else [row[column]]:
            if row["topics"] and value:
                weights[value].append(dict(zip(row["topics"], row["weights"], strict=True)))
    assert len(table) == 3 * len(weights)
    for row in table.to_pylist():
        own = np.array([mixture.get(row["topic"], 0) for mixture in weights[row[key]]])
        assert (row["documents"], row["share"]) == (len(own), pytest.approx(own.mean(), abs=1e-4))
        assert 0 <= row["low"] <= row["share"] <= row["high"] <= 1
        usual = 2 * 1.96 * own.std() / len(own) ** 0.5
        assert 0.95 * usual <= row["high"] - row["low"] <= usual + 4 / len(own)
        assert len(own) > 1 or row["high"] - row["low"] > 0.9


def test_trends_and_comparisons_agree_with_the_documents(store, cli, tmp_path):
    cli("export", "papers", "--store", store, "--out", tmp_path)
    documents, trends, comparisons = (
        pq.read_table(tmp_path / f"{name}.parquet")
        for name in ("documents", "trends", "comparisons")
    )
    shares = ["documents", "share", "low", "high"]
    assert trends.column_names == ["topic", "period", *shares]
    assert comparisons.column_names == ["column", "value", "topic", *shares]
    check_against(documents, trends, "time", "period")
    check_against(documents, comparisons, "place", "value")

    summary = warploom.load("papers", store=store).summary()
    sky, farm, law = (topic_about(summary, word)["id"] for word in ("comet", "barley", "statute"))
    found = summary["trends"]
    assert [[row["topic"] for row in found[way]] for way in ("rising", "falling")] == [
        [sky],
        [farm],
    ]
    assert (found["period"], found["periods"], found["undated"]) == ("year", 5, 1)
    differences = summary["comparisons"]["columns"][0]["differences"]
    assert (differences[0]["value"], differences[0]["topic"]) == ("North", law)
    told = cli("show", "papers", "--store", store).out
    assert "1 topic rises and 1 falls beyond chance. 1 document has no time." in told


@pytest.mark.parametrize("own_times", [False, True])
def test_a_triangle_belongs_to_the_period_of_its_last_edge(device, tmp_path, own_times):
    rows = papers()
    years = {row["id"]: row["year"] or 0 for row in rows}
    if own_times:
        for row in rows:
            row["cited"] = 2010 + int(row["id"][1:]) % 3
        rows[5]["cites"] += ";p9"  # which cites it in another year
        rows[9]["cites"] += ";p5"
    edges = {"time_column": "cited"} if own_times else {}
    run_papers(tmp_path, rows, text=ASKED, edges=edges, compute={"device": device.kind})
    version = warploom.load("papers", store=tmp_path / "store")
    dates, neighbours = {}, defaultdict(set)
    for row in rows:
        for cited in filter(None, row["cites"].split(";")):
            edge = frozenset([row["id"], cited])
            year = row["cited"] if own_times else max(years[end] for end in edge)
            dates[edge] = min(year, dates.get(edge, 9999))
            neighbours[min(edge)].add(max(edge))
    topics = {row["id"]: row["topic"] for row in version.table("documents").to_pylist()}
    triangles, alike = Counter(), Counter()
    for u, later in neighbours.items():
        for v, w in combinations(later, 2):
            if frozenset([v, w]) in dates:
                year = max(dates[frozenset(pair)] for pair in combinations((u, v, w), 2))
                triangles[year] += 1
                alike[year] += topics[u] == topics[v] == topics[w] is not None
    table = {row["period"].year: row for row in version.table("periods").to_pylist()}
    assert {year: row["edges"] for year, row in table.items()} == Counter(dates.values())
    assert +Counter({year: row["triangles"] for year, row in table.items()}) == triangles
    for year, count in triangles.items():
        assert table[year]["within_topic_share"] == pytest.approx(alike[year] / count)
    by_chance = sum((row["shuffled_share"] or 0) * row["triangles"] for row in table.values())
    whole = version.summary()["cohesion"]["shuffled_share"]
    assert by_chance / triangles.total() == pytest.approx(whole)


def test_the_direct_command_and_call_give_them_too(cli, tmp_path):
    path, out = written(tmp_path / "papers.csv", papers()), tmp_path / "out"
    flags = "--time-column year --compare-column 5 --compare-column year --period quarter"
    flags += " --topics 3 --max-share 1"
    summary = cli("topics", path, *flags.split(), "--device", "cpu", "--out", out, "--json").json
    assert (summary["trends"]["first"], summary["comparisons"]["columns"][0]["values"]) == (
        "2001 Q1",
        2,
    )
    documents = pq.read_table(out / "documents.parquet")
    check_against(documents, pq.read_table(out / "trends.parquet"), "time", "period")
    assert [each["column"] for each in summary["comparisons"]["columns"]] == ["5", "year"]
    assert 'id="trends"' in write_report(None, out, tmp_path / "page.html").read_text()

    rows = [{"text": r["text"], "topic": [r["place"], "All", "All"]} for r in papers()]
    model = warploom.fit_topics(pa.Table.from_pylist(rows), compare_column="topic", **QUICK)
    check_against(model.table(), model.table("comparisons"), "topic_kept", "value")
    assert "All" not in [
        d["value"] for d in model.summary()["comparisons"]["columns"][0]["differences"]
    ]
    with pytest.raises(InputError, match="period needs each document's time"):
        warploom.fit_topics(["a b"], period="day")
    with pytest.raises(InputError, match="compare"):
        warploom.fit_topics(["comet star", "sail ship"], compare_column="place", **QUICK)


def microseconds(*texts, zone=UTC):
    moments = (datetime.fromisoformat(text).replace(tzinfo=zone) for text in texts)
    return np.array([round(moment.timestamp() * 1e6) for moment in moments])


@pytest.mark.parametrize(
    ("times", "unit", "names"),
    [
        (["2019-01-01", "2020-01-01"], "year", ["2019", "2020"]),
        (["1890-03-02", "2020-05-01"], "year", ["1890", "2020"]),
        (["2010-03-31", "2020-04-02"], "quarter", ["2010 Q1", "2020 Q2"]),
        (["2020-01-01", "2020-02-01"], "month", ["2020-01", "2020-02"]),
        (["1969-12-28 23:00", "1970-06-03"], "week", ["1969-12-22", "1970-06-01"]),
        (["2015-02-17 00:30", "2015-02-24 23:30"], "day", ["2015-02-17", "2015-02-24"]),
        (
            ["2021-03-28 01:30", "2021-03-28 03:00"],
            "hour",
            ["2021-03-28 01:00", "2021-03-28 03:00"],
        ),
    ],
)
@pytest.mark.parametrize("zone", ["UTC", "Europe/Berlin", "Asia/Kolkata"])
def test_the_period_suits_the_span_and_follows_the_zone(times, unit, names, zone):
    moments = microseconds(*times, zone=ZoneInfo(zone))
    calendar = calendar_for(moments, None, zone)
    steps = calendar.steps(moments)
    assert (calendar.unit, calendar.listed(steps)["name"].to_pylist()) == (unit, names)
    if unit in ("week", "day", "hour"):
        assert calendar.starts[steps].tolist() == microseconds(*names, zone=ZoneInfo(zone)).tolist()


def test_the_topic_summary_is_flat_and_has_todays_labels(store, cli, tmp_path):
    cli("label", "papers", 1, "=Stars", "--store", store)
    cli("export", "papers", "--store", store, "--out", tmp_path)
    version = warploom.load("papers", store=store)
    for table in (
        pq.read_table(tmp_path / "topic_summary.parquet"),
        version.table("topic_summary"),
    ):
        assert table.column_names[:6] == ["topic", "name", "label", "share", "status", "words"]
        first, second, _ = table.to_pylist()
        assert (second["name"], second["label"], first["label"]) == ("=Stars", "=Stars", None)
        assert set(first["name"].split(", ")) < set(first["words"].split(", "))
        assert first["share"] == version.summary()["topics"]["topics"][0]["share"]
        assert sum(table["documents"].to_pylist()) == 240


@pytest.mark.slow
def test_times_that_only_the_edges_have_give_periods_and_no_trends(tmp_path):
    rows = [{**row, "when": row.pop("year")} for row in papers()]
    run_papers(tmp_path, rows, edges={"time_column": "when"})
    version = warploom.load("papers", store=tmp_path / "store")
    assert (len(version.table("trends")), len(version.table("periods"))) == (0, 5)
    assert "the documents have no times" in write_report(tmp_path / "store", "papers").read_text()


@pytest.mark.slow
def test_the_report_draws_them(tab, store):
    version = warploom.load("papers", store=store)
    sky = topic_about(version.summary(), "comet")["id"]
    visit(tab, write_report(store, "papers"))
    assert "From 2001 to 2006, 1 topic rises and 1 falls" in tab.inner_text(".lead")
    assert tab.get_attribute("#trends .cards a >> nth=0", "href") == f"#topic-{sky}"
    (row,) = (
        r
        for r in version.table("trends").to_pylist()
        if (r["topic"], r["period"].year) == (sky, 2005)
    )
    chart = tab.locator("#trends .chart").first
    tip = tip_after(tab, chart.locator("[data-tip]").nth(3), lambda mark: mark.hover())
    assert tip == "2005: {share:.1%} {low:.1%} to {high:.1%}, from 60 documents".format(**row)
    assert "<b>South" in tab.inner_text("#comparisons .intervals >> nth=0")
    assert tab.locator("#periods .chart").count() == 3
    tab.select_option("#topics select", "trends")
    tab.click(".topic summary >> nth=0")
    assert "It is rising beyond chance" in tab.inner_text(f"#topic-{sky}")
    assert not overflows(tab)
    assert tab.errors == tab.outside == []


@pytest.mark.slow
def test_co_authors_are_dated_by_their_first_papers_and_integer_ids_by_their_rows(tmp_path):
    rows = [
        {**row, "year": 2000 + n // 100, "cites": f"{n};{n + 1000};{n + 2000}"}
        for n, row in enumerate(papers())
    ]
    ends = {"source_column": None, "target_column": None, "together_column": "cites"}
    for own in ({}, {"time_column": "year"}):
        run_papers(tmp_path, rows, text={"time_column": "year"}, edges=ends | own)
        table = warploom.load("papers", store=tmp_path / "store").table("periods")
        assert table["triangles"].to_pylist() == [100, 100, 41]
        assert table["within_topic_share"].to_pylist() == [0.99, 1, 1]


def test_a_stray_time_does_not_set_the_period_and_a_repeated_hour_is_two():
    month = microseconds(*(f"2020-03-{1 + n % 28:02} 12:30" for n in range(199)))
    assert calendar_for(np.append(month, 0), None, "UTC").unit == "day"
    tail = microseconds(*(f"{1900 + n}-05-05" for n in range(70)))
    assert calendar_for(np.append(month.repeat(50), tail), None, "UTC").unit == "year"
    hours = microseconds(*(f"2020-11-01 0{hour}:30" for hour in range(4, 8)))
    calendar = calendar_for(hours, "hour", "America/New_York")
    assert (hours - calendar.starts[calendar.steps(hours)]).tolist() == [1800 * 10**6] * 4
