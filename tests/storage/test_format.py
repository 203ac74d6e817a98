"""Every release must open what earlier ones stored. Never change or remake a `format-N/`.

`make_format.py` shows how they were made.
"""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

import warploom
from tests.pipeline.steps import run_steps
from tests.storage.make_format import night_of_papers
from tests.storage.pipeline import commit
from warploom.storage.records import FORMAT
from warploom.storage.store import Store
from warploom.values.refs import Ref

LABEL = "Ünïcode"


@pytest.fixture(params=range(1, FORMAT + 1))
def kept(request):
    return Path(__file__).parent / f"format-{request.param}"


@pytest.fixture(autouse=True)
def store(kept, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WARPLOOM_STORE", str(shutil.copytree(kept / "store", tmp_path / "store")))
    return Store.open()


def test_its_history_reads_as_it_did(cli):
    rows = cli("versions", "articles", "--json").json
    found = [(row["version"], row["passed"], row["aliases"]) for row in rows]
    assert found == [(2, True, ["current", "production"]), (3, False, [])]
    assert "was removed by gc" in cli("show", "articles@1").err
    assert LABEL in cli("show", "articles@production").out
    assert "All 4 topics kept their subject." in cli("diff", "articles@2", "articles@3").out
    assert cli("gc", "--keep", 1).status == cli("verify").status == 0


def test_every_value_in_it_loads(store, kept):
    kinds = {type(store.load(Ref.parse(p.name))).__name__ for p in kept.glob("store/objects/*")}
    assert kinds >= {"Cohesion", "TopicModel", "TriangleCount"}
    assert kept.name != "format-1" or kinds >= {"Corpus", "Graph"}


def test_its_arrays_still_mean_what_its_tables_say(kept):
    record = json.loads((kept / "store/names/articles/versions/00000002.json").read_bytes())
    for name in ("vocabulary", "topics", "documents"):
        table = warploom.load("articles@2").topics.table(name)
        then = pl.read_parquet(kept / "store/objects" / record["tables"][name])
        assert pl.from_arrow(table)[then.columns].equals(then)


def test_its_results_load_infer_export_and_draw(cli, store):
    version = warploom.load("articles")
    assert (version.topics.documents, version.triangles.triangles) == (48, 74)
    assert store.load(store.resolve("articles").values["cohesion"]).matched == 48
    (topic,) = [topic for topic in version.topics.topics if topic["label"] == LABEL]
    inferred = version.topics.infer([" ".join(topic["words"]).upper()])
    assert inferred["topic"].to_pylist() == [topic["id"]]
    cli("export", "articles", "--out", "out")
    assert pl.read_parquet("out/vertices.parquet")["triangles"].sum() == 3 * 74
    assert len(pl.read_parquet("out/topic_summary.parquet")) == 4
    cli("report", "articles@3", "--out", "report.html")
    assert "74 triangles among 48 vertices" in Path("report.html").read_text("utf-8")


def test_training_goes_on_from_it(store):
    lines = [" ".join(topic["words"]) for topic in warploom.load("articles").topics.topics]
    texts = {str(n): text for n, text in enumerate(lines * 10)}
    after = commit(store, "articles", texts=texts, topics=4)
    assert after.version == 4
    assert LABEL in [topic["label"] for topic in after.results["topics"]["topics"]]


def test_its_results_folder_opens_and_can_be_written_again(kept):
    folder = shutil.copytree(kept / "folder", "folder")
    results = warploom.load(Path(folder))
    assert (results.topics.documents, results.triangles.triangles) == (48, 74)
    warploom.load("articles").topics.save(folder)
    assert len(warploom.load(Path(folder)).topics.topics) == 4


def test_a_run_goes_on_from_it_with_its_ids_and_labels(cli, store):
    examples = Path(__file__).parents[2] / "examples"
    text, edges = ({"paths": examples / name} for name in ("articles.jsonl", "links.csv"))
    before = warploom.load("articles").topics
    run_steps(store.location, "articles", text=text, edges=edges, topics={"topics": 4})
    after = warploom.load("articles@4").topics
    assert (after.lineage.ids, after.lineage.labels) == (before.lineage.ids, before.lineage.labels)
    assert after.table().select(["id", "topic"]) == before.table().select(["id", "topic"])
    changed = cli("diff", "articles@2", "articles@4", "--json").json["parameters"]
    assert {"groups", "per_edge", "timezone"}.isdisjoint(changed)


def test_values_in_pieces_and_every_kind_of_result_open(cli, kept, tmp_path, monkeypatch):
    if kept.name == "format-1":
        pytest.skip("format 1 has no pieces")
    folder = shutil.copytree(kept / "pieces", tmp_path / "papers" / "store")
    monkeypatch.setenv("WARPLOOM_STORE", str(folder))
    stored = "".join(file.read_text() for file in folder.glob("objects/*.json"))
    assert all(f'"$": "{tag}"' in stored for tag in ("planes", "rows"))
    for file in folder.glob("objects/*"):
        Store.open().load(Ref.parse(file.name))
    record = json.loads((folder / "names/papers/versions/00000001.json").read_bytes())
    assert {"trends", "comparisons", "periods", "groups", "members"} <= set(record["tables"])
    model = warploom.load("papers").topics
    for name in ("vocabulary", "topics", "documents"):
        then = pl.read_parquet(folder / "objects" / record["tables"][name])
        assert pl.from_arrow(model.table(name))[then.columns].equals(then)
    assert (model.documents, len(model.assignments)) == (240, model.tokens)
    assert cli("find", "papers", "Paper 17", "--json").json[0]["id"] == "p17"
    assert cli("report", "papers", "--out", "papers.html").status == cli("verify").status == 0
    night_of_papers(folder.parent)
    assert warploom.load("papers").topics.lineage.ids == model.lineage.ids
