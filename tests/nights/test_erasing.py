"""A deleted text leaves the store with the last version that had it."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import warploom
from tests.pipeline.steps import run_steps
from tests.topics.texts import about
from warploom.pipeline import parts
from warploom.pipeline.reporting import write_report
from warploom.storage.collect import Retention, collect
from warploom.storage.store import Store
from warploom.storage.verify import verify
from warploom.values.refs import Ref

pytestmark = pytest.mark.slow

SECRETS = ["zanzibar", "quokka"]  # in its text, and in its title
ANY_DROP = {"topics.documents": {"max_drop": "100%"}}


@pytest.fixture
def night(tmp_path):
    rows = [{"id": n, "title": "Dull", "text": t} for n, t in enumerate(about("farm", "sky"))]
    rows[7] = {"id": 7, "title": "A quokka", "text": "zanzibar " * 30 + rows[7]["text"]}
    files = {
        "all": rows,
        "gone": [{"id": 7, "gone": True}],
        "more": [{"id": 9, "gone": 1, "text": ""}],
    }
    files["none"] = [{"id": -1, "gone": True}]
    for name, content in files.items():
        (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(r) + "\n" for r in content))

    def run(*names):
        text = {"paths": [tmp_path / f"{name}.jsonl" for name in names], "deleted_column": "gone"}
        options = {"topics": {"topics": 2, "iterations": 5}, "words": {"min_documents": 1}}
        return run_steps(tmp_path / "store", text=text, **options)

    return run


def copies(folder):
    """The secrets that some file of the store holds, however it is compressed."""
    store, found = Store.open(folder), set()
    for path in filter(lambda each: each.is_file(), folder.rglob("*")):
        content = str(path.read_bytes())
        if path.suffix == ".parquet":
            content = str(pq.read_table(path).to_pylist())
        elif path.suffix == ".json" and path.parent.name == "objects":
            content += spelt(store.load(Ref.parse(path.name)))
        found |= {secret for secret in SECRETS if secret in content}
    return sorted(found)


def spelt(value):
    if isinstance(value, pa.Array | pa.Table | pa.ChunkedArray):
        return str(value.to_pylist())
    inner = vars(value) if hasattr(value, "__dataclass_fields__") else value
    inner = list(inner.values()) if isinstance(inner, dict) else inner
    return "".join(map(spelt, inner)) if isinstance(inner, list | tuple) else str(value)


@pytest.mark.parametrize("tokens_stored", [False, True])
def test_gc_leaves_no_copy_and_nothing_is_parsed_again(night, tmp_path, monkeypatch, tokens_stored):
    store = tmp_path / "store"
    if tokens_stored:
        monkeypatch.setattr(parts, "_WORTH_STORING", 1000)
    night("all", "none")
    assert night("all", "gone").draft.sources[0]["reused"]
    assert 7 not in warploom.load("news", store=store).table("documents")["id"].to_pylist()
    assert 7 not in [hit["id"] for hit in warploom.load("news", store=store).find("wheat zanzibar")]
    collect(Store.open(store), Retention())
    assert copies(store) == sorted(SECRETS)  # the first version has them still

    collect(Store.open(store), Retention(newest=1))
    assert copies(store) == []
    assert not night("all", "gone").committed
    later = night("all", "gone", "more")
    assert later.draft.sources[0]["reused"]
    assert later.draft.sources[0]["skipped"] == {"deleted": 2}
    assert copies(store) == []
    assert not verify(Store.open(store)).faults


@pytest.mark.parametrize("in_place", [False, True])
def test_a_topic_of_deleted_texts_fades_without_its_words(tmp_path, in_place):
    spam = ["zanzibar quokka zebra zither zenith zodiac"] * 40
    rows = [{"id": n, "text": text} for n, text in enumerate(spam + about("farm", "sky"))]
    gone = [{"id": n, "gone": True} for n in range(len(spam))]
    gone += rows[len(spam) :] * in_place
    paths, store = [tmp_path / "all.jsonl", tmp_path / "gone.jsonl"], tmp_path / "store"
    for path, content in zip(paths, (rows, gone), strict=True):
        path.write_text("".join(json.dumps(row) + "\n" for row in content))
    for text in ({"paths": paths[:1]}, {"paths": paths[in_place:], "deleted_column": "gone"}):
        run = run_steps(store, text=text, topics={"topics": 3}, gates=ANY_DROP)
    report = write_report(store, "news", tmp_path / "report.html")
    assert "faded" in [change["status"] for change in run.draft.results["topics"]["changes"]]
    assert "Changes since version 1" in report.read_text()
    assert "zanzibar" not in report.read_text()
    collect(Store.open(store), Retention(newest=1))
    assert copies(store) == []


def test_a_text_comes_back_from_its_file_if_the_deletion_is_taken_back(night, tmp_path):
    night("all", "gone", "more")
    collect(Store.open(tmp_path / "store"), Retention())
    assert copies(tmp_path / "store") == []
    assert not night("all", "more").draft.sources[0]["reused"]
    version = warploom.load("news", store=tmp_path / "store")
    assert "zanzibar" in version.table("vocabulary")["word"].to_pylist()
    assert "A quokka" in version.table("documents")["title"].to_pylist()
