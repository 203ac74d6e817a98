"""Groups in a run, in the commands and in the report."""

# ruff: noqa: F811

import csv
import json
import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import warploom
from tests.browser import browser, tab  # noqa: F401
from tests.pipeline.steps import run_steps
from warploom.analyses.groups import subjects
from warploom.analyses.groups.documents import sample_documents
from warploom.analyses.groups.membership import find_groups
from warploom.errors import InputError
from warploom.gpu_kernels.csr import build_csr
from warploom.graphs import footprints, trusses
from warploom.pipeline.reporting import write_report
from warploom.values.execution import Device
from warploom.values.graph import Edges

pytestmark = pytest.mark.slow

HOSTILE = "</bdi><img src=x onerror=window.hit=1>"
LABS = {  # Di writes with both, on each one's subject
    "glacier moraine icefall crevasse meltwater firn": ["Ann", "Bo", "Cy", HOSTILE, "Di"],
    "violin cello sonata quartet fugue viola": ["Di", "Ed", "Flo", "Gus"],
}
COMMON = "method result study analysis"
TOPICS = {"topics": 2, "iterations": 30}


@pytest.fixture(scope="module")
def papers(tmp_path_factory):
    """Each pair in a lab has three papers. A paper cites the others of its lab."""
    folder, random = tmp_path_factory.mktemp("papers"), np.random.default_rng(0)
    rows = []
    for lab, (words, people) in enumerate(LABS.items()):
        pairs = 3 * list(combinations(people, 2))
        for n, pair in enumerate(pairs):
            text = " ".join([*random.choice(words.split(), 20), *COMMON.split()])
            cites = ";".join(f"{lab}-{earlier}" for earlier in range(n))
            rows.append((f"{lab}-{n}", f"Paper {lab}.{n}", text, "; ".join(pair), pair[0], cites))
    with (folder / "papers.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "title", "text", "Authors", "first", "cites"), *rows])
    return str(folder / "papers.csv")


def run(store, papers, edges=None, text=None, **options):
    edges = {"paths": [papers], "split": ";", **(edges or {"together_column": "authors"})}
    text = {"paths": [papers], **(text or {})}
    return run_steps(store, text=text, edges=edges, topics=TOPICS, **options)


@pytest.fixture(scope="module")
def store(papers, tmp_path_factory):
    run(store := tmp_path_factory.mktemp("store"), papers)
    return store


def assert_about_their_labs(version, documents):
    topics = {topic["id"]: topic["words"] for topic in version.summary()["topics"]["topics"]}
    described = version.table("group_topics").to_pylist()
    assert [row["documents"] for row in described] == documents
    for row, words in zip(described, LABS, strict=True):
        assert set(row["words"]) == set(words.split())
        assert topics[row["topics"][0]][0] in words.split() + COMMON.split()
        assert row["weights"][0] > 0.7
    assert described[0]["topics"][0] != described[1]["topics"][0]


def test_coauthors_form_groups_with_their_own_papers_subjects(store):
    version = warploom.load("news", store=store)
    assert version.to_polars("groups").rows() == [(0, 3, 5, 10, 1.0), (1, 3, 4, 6, 1.0)]
    assert version.to_polars("bridges").rows() == [("Di", [0, 1])]
    assert version.metrics["groups.largest"] == 5
    assert_about_their_labs(version, [30, 18])


def test_a_found_paper_has_its_authors_group(store, tmp_path):
    version = warploom.load("news", store=store)
    labs = {hit["id"]: hit["groups"] for hit in version.find("paper", limit=99)}
    assert labs == {f"{lab}-{n}": [lab] for lab, size in enumerate([30, 18]) for n in range(size)}
    write_report(store, "news", tmp_path / "page.html")
    held = json.loads(re.search(r'>(\{"id":.*?)</script>', (tmp_path / "page.html").read_text())[1])
    assert dict(zip(held["id"], held["groups"], strict=True)) == labs


def test_the_file_may_be_spelt_two_ways_and_its_cells_are_kept_on_request(
    papers, tmp_path, monkeypatch
):
    monkeypatch.chdir(Path(papers).parent)
    for kept in ([], ["title", "AUTHORS"]):
        run(tmp_path, papers, text={"paths": ["./*.csv"], "keep_columns": kept})
        version = warploom.load("news", store=tmp_path)
        assert_about_their_labs(version, [30, 18])
        assert ("Authors" in version.table("documents").column_names) == bool(kept)


def test_a_numbered_author_is_not_shown_as_the_paper_with_that_number(tmp_path):
    rows = [f"{n},Paper {n},{list(LABS)[n % 2]},{n % 4};{(n + 1) % 4};9" for n in range(40)]
    (file := tmp_path / "papers.csv").write_text("\n".join(["id,title,text,authors", *rows]))
    run(tmp_path / "store", str(file))
    write_report(tmp_path / "store", "news", tmp_path / "page.html")
    assert 'here"><bdi>9</bdi>' in (tmp_path / "page.html").read_text()


def test_documents_may_be_the_vertices_or_belong_to_them(papers, tmp_path, device, monkeypatch):
    monkeypatch.setattr(subjects, "MOST_DOCUMENTS", 12)
    monkeypatch.setattr(subjects, "_PIECE", 16)
    cited = {"source_column": "id", "target_column": "cites"}
    run(tmp_path, papers, cited, compute={"device": device.kind})
    assert_about_their_labs(warploom.load("news", store=tmp_path), [30, 18])
    write_report(tmp_path, "news", tmp_path / "page.html")
    assert 'here"><bdi>Paper 1.0</bdi>' in (tmp_path / "page.html").read_text()

    links = tmp_path / "links.csv"
    pairs = [pair for people in LABS.values() for pair in combinations(people, 2)]
    with links.open("w", newline="") as file:
        csv.writer(file).writerows([("source", "target"), *pairs])
    text = {"vertex_column": "first"}
    run(tmp_path, papers, {"paths": [str(links)]}, text, name="people")
    found = warploom.load("people", store=tmp_path).table("group_topics")
    assert found["documents"].to_pylist() == [30 + 9, 18]  # Di comes first in nine on music


@pytest.mark.parametrize("truss", [3, 4, 5])
def test_a_row_belongs_to_the_groups_that_have_all_its_members(truss, monkeypatch):
    monkeypatch.setattr("warploom.analyses.groups.documents._TRIED_AT_ONCE", 3)
    random = np.random.default_rng(truss)
    cells = [
        (random.random(random.integers(7)) ** 2 * 300).astype(int).tolist() for _ in range(200)
    ]
    ends = np.array([pair for cell in cells for pair in combinations(cell, 2)]).T
    graph = build_csr(Edges(*ends), cpu := Device("cpu"))
    found = find_groups(graph, truss, cpu, None)
    members = [set() for _ in range(found.groups)]
    for group, vertex in found.to_polars("members").rows():
        members[group].add(vertex)
    named = [set(cell) & set().union(*members) for cell in cells]
    expected = [
        [row for row, own in enumerate(named) if len(own) > 1 and own <= m] for m in members
    ]
    ids = pa.table({"together": pa.chunked_array([cells[:70], cells[70:]])})
    counts, sample = sample_documents(found, graph, ids, 1000, None)
    assert found.bridges > 3
    assert counts.tolist() == list(map(len, expected))
    assert sample.items.tolist() == [row for rows in expected for row in rows]


def test_text_that_matches_no_vertex_gives_no_subjects(papers, tmp_path):
    (links := tmp_path / "links.csv").write_text("source,target\n1,2\n2,3\n3,1\n")
    run(tmp_path, papers, {"paths": [str(links)]})
    found = warploom.load("news", store=tmp_path)
    assert found.to_polars("group_topics").rows() == [(0, 0, [], [], [])]
    links.write_text("source,target\n1,2\n2,3\n3,4\n")
    assert run(tmp_path, papers, {"paths": [str(links)]}).draft.results["group_topics"]["top"] == []
    write_report(tmp_path, "news", tmp_path / "page.html")
    assert "There are no groups" in (tmp_path / "page.html").read_text()


def test_groups_are_gated_compared_and_exported(papers, tmp_path, cli):
    edges = {"paths": [papers], "together_column": "Authors", "split": ";"}
    store, gates = tmp_path / "store", {"groups.groups": {"max_drop": 0}}
    assert run_steps(store, edges=edges, gates=gates).draft.summary()["passed"]
    second = run_steps(store, edges=edges, gates=gates, truss=5, per_edge=True)
    assert not second.draft.summary()["passed"]
    assert (second.reused["triangles"], second.reused["groups"]) == (True, False)
    assert "Groups" in cli("diff", "news@1", "news@2", "--store", store).out
    assert cli("export", "news@2", "--store", store, "--out", tmp_path / "out").status == 0
    assert set(pq.read_table(tmp_path / "out/members.parquet")["id"].to_pylist()) == {
        *next(iter(LABS.values()))
    }
    assert (
        sorted(pq.read_table(tmp_path / "out/edges.parquet")["truss"].to_pylist())
        == [4] * 6 + [5] * 10
    )

    without = run_steps(store, edges=edges, groups=False).draft
    assert "groups" not in without.results
    assert "members" not in without.tables
    with pytest.raises(InputError, match="needs groups = true"):
        run_steps(store, edges=edges, groups=False, gates=gates)


def test_a_run_says_why_it_left_groups_out_and_tries_again(papers, tmp_path, monkeypatch):
    monkeypatch.setattr(trusses, "host_footprint", lambda: footprints.Footprint(2**26, 0))
    tight = run(tmp_path, papers, compute={"device": "cpu", "memory_limit": "512MiB"}).draft
    assert {"groups", "group_topics"}.isdisjoint(tight.results)
    assert any("Groups were left out" in w and "1024 MiB" in w for w in tight.warnings)
    monkeypatch.undo()
    roomy = run(tmp_path, papers).draft
    assert roomy.results["groups"]["groups"] == 2
    assert not any("left out" in warning for warning in roomy.warnings)


def test_the_commands_need_no_store(papers, tmp_path, cli):
    reading = (papers, "--together-column", "Authors", "--split", ";", "--out", tmp_path)
    said = cli("groups", *reading).out
    assert "2 groups in the 3-truss, which has the most" in said
    assert "Di; Ed; Flo" in said
    found = cli("groups", *reading, "--truss", 5, "--json").json
    assert [found[key] for key in ("groups", "truss", "max_truss", "largest")] == [1, 5, 5, 5]
    assert json.loads((tmp_path / "summary.json").read_text())["groups"] == found
    assert len(warploom.load(tmp_path).table("members")) == 5
    assert cli("report", tmp_path, "--out", tmp_path / "page.html").status == 0
    assert 'id="group-0"' in (tmp_path / "page.html").read_text()
    assert cli("triangles", *reading, "--per-edge", "--json").json["max_truss"] == 5
    edges = pq.read_table(tmp_path / "edges.parquet").to_pylist()
    assert edges[0] == {"source": "Ann", "target": "Bo", "triangles": 3, "truss": 5}
    assert len(warploom.load(tmp_path).table("members")) == 5  # the commands share a folder
    assert cli("groups", *reading).status == 0
    assert (tmp_path / "edges.parquet").exists()
    assert cli("triangles", *reading).status == 0
    assert not (tmp_path / "edges.parquet").exists()
    refused = cli("groups", *reading, "--truss", 2)
    assert (refused.status, "truss cannot be 2" in refused.err) == (2, True)


def test_the_report_draws_the_chosen_group(store, tmp_path, tab):
    write_report(store, "news", tmp_path / "page.html")
    tab.goto((tmp_path / "page.html").as_uri())

    def drawn():
        return set(tab.locator(".group[open] .network li").all_text_contents())

    assert {"Ann", "Di"} < drawn()
    assert any(name.startswith("</bdi><img") for name in drawn())
    assert tab.locator("#group-0 path").get_attribute("d").count("M") == 10
    tab.click(".bridges a[href='#group-1']")
    tab.wait_for_selector("#group-1[open]")
    assert drawn() == {"Di", "Ed", "Flo", "Gus"}
    assert tab.locator(".group[open] .bridge").all_text_contents() == ["Di"]
    tab.click("#group-0 summary")
    tab.click(".bridges a[href='#group-1']")
    tab.wait_for_selector("#group-1[open]")
    assert "violin" in tab.inner_text("#group-1 summary")
    assert tab.evaluate("window.hit") is None
    assert not tab.errors


@pytest.mark.parametrize("order", [("groups", "triangles"), ("triangles", "groups")])
def test_a_folder_holds_the_results_of_one_graph(tmp_path, cli, order):
    edges, out = tmp_path / "links.csv", tmp_path / "out"
    text = tmp_path / "news.txt"
    text.write_text("rye flour dough\ncomet orbit moon\n")

    def held():
        tables = {file.stem for file in out.glob("*.parquet")} & {"members", "vertices"}
        return set(json.loads((out / "summary.json").read_text())), len(tables)

    edges.write_text("source,target\na,b\nb,c\nc,a\n")
    assert cli(order[0], edges, "--out", out).status == 0
    assert cli("topics", text, "--topics", 2, "--out", out).status == 0
    assert cli(order[1], edges, "--out", out).status == 0
    assert held() == ({"groups", "triangles", "topics"}, 2)
    edges.write_text("source,target\nx,y\ny,z\nz,x\n")
    assert cli(order[1], edges, "--out", out).status == 0
    assert held() == ({order[1], "topics"}, 1)
