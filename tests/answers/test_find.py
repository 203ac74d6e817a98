"""`find`, on stores that runs made."""

import html
import json
import re
import shlex
import shutil
import subprocess
import sys
import unicodedata
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import warploom
from tests.answers.papers import TRAINING, papers, run_papers, written
from tests.pipeline.steps import run_steps
from warploom.analyses.search import ranking
from warploom.analyses.search.query import Query
from warploom.errors import InputError

pytestmark = pytest.mark.slow


def ranked(query, texts):
    query = Query.of(query)
    scores = ranking.scores(query, len(texts), [ranking.count(query, pa.array(texts), 0)], [])
    return [texts[row] for row in (-scores).argsort(kind="stable") if scores[row]]


@pytest.mark.parametrize(
    ("query", "hits", "others"),
    [
        ("art", ["(Art)", "art's a word"], ["party", "artist", "arté", "éart"]),
        ("zurich", ["ZÜRICH", unicodedata.normalize("NFD", "in Zürich,")], ["zuri"]),
        ("été", ["ete", "un Été."], ["étés"]),
        ("soren lodz", ["Søren in ŁÓDŹ", "SØREN"], ["sorn"]),
        ("straße", ["STRASSE", "die Straße"], ["strase"]),
        ("café", ["caf&eacute; caf&#233;", "a caf&amp;eacute;"], ["caf&amp;e"]),
        ("amp eacute", ["an amp"], ["fish &amp; chips", "&eacute;"]),
        ("zoe", ["Zoë", "a Zoe"], ["zoea"]),
        ("treemaps", ["treemaps", "treemap treemap"], ["treemapping"]),
        ("mars", ["Mars is a planet", "marsh marsh marsh"], ["mar"]),
        ("1984", ["in 1984"], ["19841", "21984"]),
        ("to be or not", ["to be, or not", "not or be to"], ["tobe"]),
        ("x x", ["x x x", "x"], ["xx"]),
        ("ΟΔΌΣ йод", ["οδός Йод", "οδος"], ["μέθοδος"]),
        ("北京大学", ["他在北京大学读书", "北京的大学", "北京"], ["东京"]),
        ("python", ["使用Python编程"], ["cpython"]),
        ("किताब", ["यह किताब है"], ["कित"]),
        ("서울", ["서울 대학교"], ["서"]),
        (r"c++ (.*) \b[", ["C b", "b"], ["anything"]),
        ("the nowhere", [], ["the one", "the other", "the third"] * 9),
    ],
)
def test_words_are_found_whole_whatever_their_case_and_accents(query, hits, others):
    assert ranked(query, [*others, None, *reversed(hits)]) == hits


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    rows = papers()
    rows[7]["text"] += " as Þórður Ødegård showed"
    rows[8]["title"] = "The Who"
    rows[9]["title"] = "Who is the who of the who?"
    rows[11]["text"] = rows[12]["text"] = rows[14]["text"]
    for row in rows[10:13]:
        row["text"] += " zymurgy quagga"
    rows[13]["title"] = ""
    for row, title in zip(rows[20:], ["C", "C++", "C#", "???"], strict=False):
        row["title"] = title
    run_papers(folder := tmp_path_factory.mktemp("papers"), rows, groups=True, truss=3)
    return folder / "store"


def ids(hits):
    return [hit["id"] for hit in hits]


def test_a_rare_name_a_title_and_an_id_find_their_document(store, cli):
    version = warploom.load("papers", store=store)
    assert "ødegård" not in version.table("vocabulary")["word"].to_pylist()
    assert ids(version.find("ødegard")) == ["p7"]
    assert ids(version.find("the who")) == ["p8", "p9"]
    assert ids(version.find("p13", limit=1)) == ids(version.find("P13")) == ["p13"]
    assert [version.find(title)[0]["id"] for title in ("c", "c++", "C#", "???")] == [
        "p20",
        "p21",
        "p22",
        "p23",
    ]
    assert version.find("p13")[0]["title"].startswith(papers()[13]["text"][:60])
    assert version.find("nowhere") == version.find("?!") == []
    assert cli("find", "papers", "the", "who", "--store", store, "--json").json == version.find(
        "the who"
    )
    told = cli("find", "papers", "the who", "--store", store).out
    topic = version.table("topic_summary").to_pylist()[version.find("p8")[0]["topic"]]
    assert told.startswith(" 1. The Who  [p8]\n")
    assert f"topic {topic['topic']} ({topic['name']})" in told


def test_a_hit_has_the_figures_of_the_tables(store):
    version = warploom.load("papers", store=store)
    documents, vertices, members = (
        version.table(name).to_pylist() for name in ("documents", "vertices", "members")
    )
    hits = version.find("paper", limit=500)
    assert len(hits) == 234
    assert [hit["score"] for hit in hits] == sorted((hit["score"] for hit in hits), reverse=True)
    for hit in hits:
        (document,), (vertex,) = (
            [r for r in t if r["id"] == hit["id"]] for t in (documents, vertices)
        )
        assert all(hit[key] == document[key] for key in ("title", "topic", "topics", "weights"))
        assert all(hit[key] == vertex[key] for key in ("degree", "triangles"))
        assert hit["groups"] == [row["group"] for row in members if row["id"] == hit["id"]]
    assert any(hit["groups"] for hit in hits)


def test_likeness_goes_by_words_and_topics(store):
    version = warploom.load("papers", store=store)
    own = version.find("p10")[0]
    hits = version.find(like="p10", limit=300)
    same = [hit for hit in hits if hit["topic"] == own["topic"]]
    assert "p10" not in ids(hits)
    assert len([hit for hit in hits[:20] if hit in same]) >= 18
    scores = {hit["id"]: hit["score"] for hit in hits}
    assert scores["p11"] == scores["p12"] > scores.get("p14", 0) + 0.1
    assert all(0 < hit["score"] <= 1 for hit in hits)


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["--like", "P177x"], "Did you mean 'p177' (Paper 177 on"),
        (["--like", "the who"], "Did you mean 'p8' (The Who)?"),
        (["--like", "the wh"], "Did you mean 'p8' (The Who)?"),
        (["--like", "zebra"], "Ids here look like 'p0'"),
        (["--like", "p0"], "has no words"),
        ([], "Give either words"),
        ([" "], "Give either words"),
        (["comet", "--like", "p1"], "Give either words"),
        (["comet", "--limit", "0"], "limit cannot be 0"),
    ],
)
def test_a_mistake_is_explained(store, cli, arguments, told):
    outcome = cli("find", "papers", *arguments, "--store", store)
    assert (outcome.status, told in outcome.err) == (2, True), outcome.err


def test_only_tonights_documents_are_found_and_gc_leaves_titles_and_topics(tmp_path, cli, caplog):
    rows = [{**row, "gone": "", "year": row["year"] or 2001} for row in papers()]
    for row in (rows[3], rows[100], rows[200], rows[201]):
        row["text"] += " quagga"
    text = {"time_column": "year", "deleted_column": "gone", "duplicates": "last"}
    first = [written(tmp_path / "a.csv", rows[:150]), written(tmp_path / "b.csv", rows[150:])]
    run_steps(tmp_path / "store", text={"paths": first, **text}, **TRAINING)
    later = [{**rows[200], "gone": "true"}, {**rows[201], "text": "comet orbit okapi"}]
    paths = [*first, written(tmp_path / "c.csv", later)]
    window = {"window": "5y", "as_of": "2006", "gates": {"topics.documents": {"min": 1}}}
    run_steps(tmp_path / "store", text={"paths": paths, **text}, **TRAINING, **window)
    old, new = (warploom.load(f"news@{number}", store=tmp_path / "store") for number in (1, 2))
    assert set(ids(old.find("quagga"))) == {"p3", "p100", "p200", "p201"}
    assert (ids(new.find("quagga")), ids(new.find("okapi"))) == (["p100"], ["p201"])
    assert "p200" not in ids(new.find("paper 200", limit=500))
    with pytest.raises(InputError, match="No document has the id 'p200'"):
        new.find(like="p200")

    cli("promote", "news@2", "current", "--store", tmp_path / "store")
    assert cli("gc", "--store", tmp_path / "store").status == 0
    caplog.clear()
    assert (ids(new.find("quagga")), caplog.text) == (["p100"], "")
    assert set(ids(old.find("quagga", limit=2))) == {"p3", "p100"}
    assert "So 91 documents are searched by title and topics alone" in caplog.text
    assert ids(old.find(rows[200]["title"]))[0] == "p200"


def test_a_folder_and_an_earlier_releases_version_go_by_titles_and_topics(store, cli, tmp_path):
    cli("export", "papers", "--store", store, "--out", tmp_path / "out")
    outcome = cli("find", tmp_path / "out", "comet", "--json")
    assert "holds no text" in outcome.err
    assert [hit["title"][-3:] for hit in outcome.json] == ["sky"] * 10
    assert ids(cli("find", tmp_path / "out", "The Who", "--json").json)[0] == "p8"

    old = shutil.copytree(Path(__file__).parents[1] / "storage/format-1/store", tmp_path / "old")
    name = cli("versions", "--store", old, "--json").json[0]["name"]
    version = warploom.load(name, store=old)
    topic = version.topics.topics[0]
    outcome = cli("find", name, *topic["words"][:3], "--store", old, "--json")
    assert "before `find`" in outcome.err
    assert (
        outcome.json[0]["topic"]
        == version.find(like=outcome.json[0]["id"])[0]["topic"]
        == topic["id"]
    )


def test_documents_that_are_lists_of_words_and_belong_to_authors(tmp_path):
    rows = [
        {"id": n, "by": "ab"[n % 2], "tokens": row["text"].split()}
        for n, row in enumerate(papers())
    ]
    rows[5]["tokens"] += ["Okapi", "42"]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "links.csv").write_text("source,target\nb,c\nc,d\nd,b\n")
    text = {"paths": [tmp_path / "a.jsonl"], "vertex_column": "by"}
    run_steps(tmp_path / "store", text=text, edges={"paths": [tmp_path / "links.csv"]}, **TRAINING)
    version = warploom.load("news", store=tmp_path / "store")
    assert [(hit["id"], hit["triangles"]) for hit in version.find("okapi")] == [(5, 1)]
    assert ids(version.find("42")) == [42, 5]
    assert version.find(like=5) == version.find(like="5")
    assert {(hit["id"] % 2, hit["degree"]) for hit in version.find("comet", limit=99)} == {
        (0, 0),
        (1, 2),
    }


@pytest.mark.parametrize("arguments", [["comet", "p13"], ["--like", "p13"]])
def test_it_imports_nothing_that_is_slow_to(store, arguments):
    command = [sys.executable, "-X", "importtime", "-m", "warploom", "find", "papers", *arguments]
    done = subprocess.run([*command, "--store", store], capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "polars" in imported
    assert not imported & {"numba", "prefect", "cupy", "pandas", "scipy", "jinja2", "pydantic"}


def test_a_counted_corpus_and_a_very_long_query(tmp_path):
    rows = [f"{n + 1} {word + 1 + 3 * (n % 2)} {2 + n}" for n in range(20) for word in range(3)]
    (tmp_path / "a.uci").write_text("\n".join(["20", "6", "60", *rows]) + "\n")
    (tmp_path / "words.txt").write_text("sail\nmast\nkeel\njury\ntrial\njudge\n")
    text = {"paths": [tmp_path / "a.uci"], "vocabulary_file": tmp_path / "words.txt"}
    run_steps(tmp_path / "store", text=text, topics={"topics": 2, "iterations": 5})
    version = warploom.load("news", store=tmp_path / "store")
    hits = version.find("Jury", limit=99)
    assert [hit["title"].split()[0] for hit in hits] == ["jury"] * 10
    assert version.find(" ".join(f"{'aéοя' * 30}{n}" for n in range(5000))) == []
    assert version.find(" ".join(f"{n}{'aeiou' * 12}" for n in range(99))) == []


@given(
    st.lists(st.text("abS1 _-", max_size=24), max_size=6), st.text("abs1 ", min_size=1, max_size=12)
)
def test_the_quick_way_for_ascii_counts_as_the_general_one(texts, words):
    assume(words.strip())
    quick, general = (
        ranking.count(Query.of(words), pa.array([text + ending for text in texts], pa.string()), 0)
        for ending in (" . ", " … ")
    )
    assert [each.tolist() for each in quick[2:]] == [each.tolist() for each in general[2:]]


def test_a_paper_is_found_and_linked_by_its_doi_in_any_spelling(tmp_path):
    text, edges = tmp_path / "papers.csv", tmp_path / "citations.csv"
    text.write_text("id,text\n10.1000/A,ants dig\n10.1000/B,ants nest\n10.1000/C,bees nest\n")
    pairs = (f"https://doi.org/10.1000/{u},doi:10.1000/{v}\n" for u, v in ("ab", "bc", "ca"))
    edges.write_text("citing,cited\n" + "".join(pairs))
    words = {"min_documents": 1, "max_share": 1.0}
    inputs = {"text": {"paths": [text]}, "edges": {"paths": [edges]}}
    run_steps(tmp_path / "store", "papers", **inputs, **TRAINING | {"words": words})
    version = warploom.load("papers", store=tmp_path / "store")
    best = version.find(like="https://doi.org/10.1000/a")[0]
    assert (best["id"], best["degree"], best["triangles"]) == ("10.1000/B", 2, 1)


def test_an_escaped_title_is_matched_whole_and_stays_on_its_line(cli, tmp_path):
    titles = "C", "C#", "C&#43;&#43;", "one&#10;2. line&NewLine;only"
    rows = (f"{n},{title},ants and bees nest {n}\n" for n, title in enumerate(titles))
    (text := tmp_path / "a.csv").write_text("id,title,text\n" + "".join(rows), "utf-8")
    store, words = tmp_path / "store", {"min_documents": 1, "max_share": 1.0}
    run_steps(store, "p", text={"paths": [text]}, **TRAINING | {"words": words})
    assert cli("find", "p", "C++", "--store", store).out.startswith(" 1. C++  [2]")
    assert ". one 2. line only  [3]" in cli("find", "p", "ants", "--store", store).out


def test_entities_in_titles_are_shown_as_text_and_stored_as_they_came(cli, tmp_path):
    raw, meant = "Q&notes; &amp;amp; caf&#233; &lt;i&gt; &#1a;", "Q&notes; & café <i> &#1a;"
    rows = (f'{n},"{raw}",ants &amp; bees nest {n}\n' for n in range(4))
    (text := tmp_path / "a.csv").write_text("id,title,text\n" + "".join(rows), "utf-8")
    store, page = tmp_path / "store", tmp_path / "page.html"
    words = {"min_documents": 1, "max_share": 1.0}
    run_steps(store, "p", text={"paths": [text]}, **TRAINING | {"words": words})
    assert f" 1. {meant}  [" in cli("find", "p", "ants", "--store", store).out
    for words in ("ants", "notes", "caf&eacute;"):
        assert cli("find", "p", words, "--store", store, "--json").json[0]["title"] == raw
    assert warploom.load("p", store=store).table("documents")["title"][0].as_py() == raw
    assert cli("report", "p", "--store", store, "--out", page).status == 0
    shown = page.read_text("utf-8")
    assert f"<bdi>{html.escape(meant)}</bdi>" in shown
    assert meant.replace("<", r"\u003c") in shown
    assert meant not in shown


@pytest.mark.parametrize("folder", ["warploom-store", "Ann's store"])
def test_the_reports_command_finds_its_version_as_it_stands(
    cli, store, folder, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(store, folder)
    assert cli("report", "papers", "--store", folder, "--out", "page.html").status == 0
    (shown,) = re.findall('id="find-command">(.*?)<', Path("page.html").read_text())
    _, *arguments, words = shlex.split(html.unescape(shown))
    assert words == "WORDS"
    assert ("--store" in arguments) == (folder != "warploom-store")
    assert cli(*arguments, "The Who", "--json").json[0]["title"] == "The Who"
