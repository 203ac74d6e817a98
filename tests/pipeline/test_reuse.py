"""A step's key holds only what it reads, and a value is made, loaded and checked once."""

import json
import zipfile
from collections import Counter
from pathlib import Path
from typing import ClassVar

import pyarrow as pa
import pytest
from pydantic import Field

import warploom
from tests.pipeline.steps import run_steps
from tests.topics.texts import about
from warploom.params.lda import LdaParams
from warploom.pipeline import edge_parts, parts
from warploom.pipeline.gates import check_metric
from warploom.pipeline.results import RESULTS
from warploom.readers import rows
from warploom.result import Analysis, Figure, Section
from warploom.storage import codecs, objects
from warploom.storage.collect import Retention, collect
from warploom.storage.store import Store, fingerprint
from warploom.text import scanning

EXAMPLES = Path(__file__).parents[2] / "examples"
QUICK = {"topics": 4, "iterations": 5}
BOTH = {
    "text": {"paths": EXAMPLES / "articles.jsonl"},
    "edges": {"paths": EXAMPLES / "links.csv"},
    "topics": QUICK,
}


def made(run):
    return {name for name, reused in run.reused.items() if not reused}


def test_a_new_option_at_its_default_changes_no_key():
    class Later(LdaParams):
        novel: int = Field(1)

    assert fingerprint(Later(seed=3)) == fingerprint(LdaParams(seed=3, iterations=300))
    assert fingerprint(Later(seed=3, novel=2)) != fingerprint(LdaParams(seed=3))


def test_keeping_another_column_trains_and_counts_nothing(tmp_path):
    lines = (EXAMPLES / "articles.jsonl").read_text().splitlines()
    dated = (json.dumps({**json.loads(line), "year": 1900 + n}) for n, line in enumerate(lines))
    (file := tmp_path / "dated.jsonl").write_text("\n".join(dated))
    run_steps(tmp_path / "store", **BOTH | {"text": {"paths": file}})
    run = run_steps(tmp_path / "store", **BOTH | {"text": {"paths": file, "keep_columns": "year"}})
    assert made(run) == {"ingest_text"}
    version = warploom.load("news@2", store=tmp_path / "store")
    for documents in (version.table("documents"), version.topics.table()):
        assert documents["year"].to_pylist() == list(range(1900, 1948))


def test_only_a_new_source_is_tokenised_and_the_corpus_is_the_same(tmp_path, monkeypatch):
    monkeypatch.setattr(parts, "_WORTH_STORING", 0)
    tokenised, cut = [], scanning.cut

    def counted(*arguments):
        for corpus in cut(*arguments):
            tokenised.append(corpus.documents)
            yield corpus

    monkeypatch.setattr(scanning, "cut", counted)
    for name, each in (("a", 10), ("b", 10), ("c", 7)):
        (tmp_path / f"{name}.txt").write_text("\n".join(about("farm", "sky", each=each)))

    def night(store, pattern, **more):
        text = {"paths": tmp_path / pattern}
        return run_steps(tmp_path / store, text=text, **{"topics": QUICK, **more})

    night("store", "[ab].txt")
    night("store", "[ab].txt", topics=QUICK | {"seed": 1})
    collect(Store.open(tmp_path / "store"), Retention(newest=1))
    merged = night("store", "*.txt", words={"min_documents": 2})
    assert tokenised == [20, 20, 14]
    monkeypatch.setattr(parts, "_WORTH_STORING", 1 << 40)
    assert (
        night("other", "*.txt", words={"min_documents": 2}).refs["corpus"] == merged.refs["corpus"]
    )


def test_a_run_loads_nothing_that_it_made_and_a_rerun_checks_each_file_once(tmp_path, monkeypatch):
    hashed, loaded = Counter(), []
    digest, decode = objects.sha256_of, codecs.decode

    def counted(path):
        hashed[found := digest(path)] += path.parent.name == "objects"
        return found

    def noted(data, files):
        if isinstance(data, dict) and data.get("$") in ("array", "table", "column"):
            loaded.append(data)
        return decode(data, files)

    monkeypatch.setattr(objects, "sha256_of", counted)
    monkeypatch.setattr(codecs, "decode", noted)
    monkeypatch.setattr(edge_parts, "read_rows", loaded.append)
    run_steps(tmp_path, **BOTH)
    assert (loaded, set(hashed.values())) == ([], {0})
    assert made(run_steps(tmp_path, **BOTH)) == set()
    assert (loaded, max(hashed.values())) == ([], 1)


def test_edge_rows_in_several_files_give_one_graph_made_or_loaded(tmp_path, monkeypatch):
    monkeypatch.setattr("warploom.graphs.rows.PIECE_ROWS", 4)
    with zipfile.ZipFile(file := tmp_path / "links.zip", "w") as archive:
        for n, lines in enumerate(["1,2\n2,3\n3,1\n", "3,x\nx,2\n2,3\n"]):
            archive.writestr(f"{n}.csv", f"from,to\n{lines}")
    first = run_steps(tmp_path / "store", edges={"paths": file})
    assert len(edge_parts.row_files(first, first.refs["ingest_edges"])) == 3  # and the ids
    assert first.draft.metrics["triangles.triangles"] == 2
    monkeypatch.setattr("warploom.pipeline.triangles.REVISION", 0)
    again = run_steps(tmp_path / "store", edges={"paths": file})
    assert "graph" in made(again)
    assert again.draft.tables["vertices"] == first.draft.tables["vertices"]


def test_a_file_that_is_text_and_edges_is_parsed_once(tmp_path, monkeypatch):
    texts = about("farm", "sky", each=3)
    lines = (f"p{n},{text},p{(n + 1) % 6};p{(n + 2) % 6}\n" for n, text in enumerate(texts))
    (file := tmp_path / "papers.csv").write_text("doi,abstract,cites\n" + "".join(lines))
    passes, source_batches = [], rows.source_batches
    monkeypatch.setattr(rows, "source_batches", lambda *a: passes.append(a) or source_batches(*a))
    run = run_steps(
        tmp_path / "store",
        text={"paths": file, "id_column": "doi", "text_columns": "abstract"},
        edges={"paths": file, "source_column": "doi", "target_column": "cites", "split": ";"},
        topics=QUICK,
    )
    figures = run.draft.metrics
    assert (figures["topics.documents"], figures["triangles.triangles"]) == (6, 8)
    assert (len(passes), run.draft.reused) == (1, [])


def test_doubts_about_the_edges_in_a_file_of_text_stay_with_the_edges(tmp_path):
    lines = (f"p{n},{text},p{n + 1}\n" for n, text in enumerate(about("farm", "sky", each=3)))
    (file := tmp_path / "papers.csv").write_text(f"doi,abstract,cites\n{''.join(lines)}p9,hay,\n")
    text = {"paths": file, "id_column": "doi", "text_columns": "abstract"}
    links = {"paths": file, "source_column": "doi", "target_column": "cites", "bad_lines": "skip"}
    text["bad_lines"], store = "skip", tmp_path / "store"
    runs = [
        run_steps(store, topics=QUICK, **inputs)
        for inputs in ({"text": text, "edges": links}, {"edges": links}, {"text": text})
    ]
    assert [sum("skipped: 1" in w for w in run.draft.warnings) for run in runs] == [1, 1, 0]


class Hubs(Analysis):
    name, needs, reads, revision = "hubs", ("edges",), ("triangles",), 1
    figures: ClassVar = {"most": Figure("Most neighbours", "Of any one vertex", listed=True)}
    table_names, sections = ("hubs",), (Section("hubs", "The hubs"),)

    def make(self, given, compute):
        return given["triangles"].table().sort_by([("degree", "descending")])[:3]

    def summary(self, value):
        return {"most": value["degree"][0].as_py()}

    def tables(self, value, records):
        return {"hubs": value}


@pytest.fixture
def with_hubs():
    RESULTS.append(Hubs())
    yield
    RESULTS.pop()


def test_a_new_result_is_one_class_and_one_line(tmp_path, cli, with_hubs, monkeypatch):
    monkeypatch.setenv("WARPLOOM_STORE", str(tmp_path))
    (star := tmp_path / "star.txt").write_text("".join(f"0 {n}\n" for n in range(1, 38)))
    check_metric("hubs.most")
    run = run_steps(tmp_path, edges={"paths": star}, gates={"hubs.most": {"max": 36}})
    assert [(gate["value"], gate["passed"]) for gate in run.draft.gates] == [(37, False)]
    assert "Most neighbours: 37" in cli("show", "news@1").out
    assert "Most neighbours" in cli("versions").out
    assert "<h2>The hubs</h2>" in Path(cli("report", "news@1", "--json").json["report"]).read_text()
    cli("export", "news@1", "--out", tmp_path / "out")
    assert (tmp_path / "out/hubs.parquet").exists()
    assert warploom.load(tmp_path / "out").table("hubs")["degree"] == pa.chunked_array([[37, 1, 1]])
