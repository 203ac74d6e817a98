"""A source's content in several files, and a few documents fetched from them."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.pipeline.steps import run_steps
from tests.topics.texts import about, spelt
from warploom.errors import InputError
from warploom.gpu_kernels.text.room import on_host
from warploom.params.inputs import TextInput
from warploom.pipeline import parts
from warploom.pipeline.run import Run
from warploom.readers import text
from warploom.readers.corpora import storing
from warploom.readers.sources import find_sources
from warploom.storage.collect import Retention, collect
from warploom.storage.store import Store
from warploom.text import scanning, shards

QUICK = {"topics": 2, "iterations": 2}


@pytest.fixture(autouse=True)
def small_files(monkeypatch):
    monkeypatch.setattr(storing, "_SHARD_BYTES", 3000)
    monkeypatch.setattr(shards, "_GROUP_BYTES", 400)
    monkeypatch.setattr(parts, "_WORTH_STORING", 1000)


def written(path, texts):
    lines = (json.dumps({"id": f"{path.stem}{n}", "text": each}) for n, each in enumerate(texts))
    path.write_text("\n".join(lines))
    return path


def test_a_run_reads_its_text_once_and_fetches_only_what_is_asked_for(tmp_path, monkeypatch):
    texts = [*about("farm", "sky", each=40), None, *about("sea", each=30)]
    paths = [written(tmp_path / "a.jsonl", texts[:85]), written(tmp_path / "b.jsonl", texts[85:])]
    with monkeypatch.context() as patch:
        patch.setattr(parts._Tokens, "_make", lambda *_: pytest.fail("read again"))
        ingested = run_steps(tmp_path / "s", text={"paths": paths}, topics=QUICK).refs[
            "ingest_text"
        ]
    groups, read = [], pq.ParquetFile.read_row_groups
    monkeypatch.setattr(
        pq.ParquetFile, "read_row_groups", lambda f, g, **k: groups.extend(g) or read(f, g, **k)
    )
    store = Store.open(tmp_path / "s")
    assert len(store.load(ingested)[0]["content"]) > 3
    for rows in ([110, 0, 80, 0], [], range(111)):
        found = parts.texts_at(store, ingested, np.array(rows, int))
        assert found.to_pylist() == [texts[row] for row in rows]
        assert len(groups) == 3 or len(rows) > 4


@pytest.mark.parametrize(
    ("content", "options", "last"),
    [
        ('{"w": ["a", "b"]}\n' * 500 + '{"w": ["z"]}', {"tokens_column": "w"}, ["z"]),
        ("1 0:9\n" * 500 + "1 3:2\n", {}, ["3", "3"]),
    ],
)
def test_lists_of_words_are_fetched_as_text(tmp_path, content, options, last):
    (file := tmp_path / "in").write_text(content)
    part, _ = text.ingest_text(find_sources([file], "text")[0], TextInput(**options), tmp_path)
    assert shards.rows_at(part.content.__getitem__, part.rows, [500]).to_pylist() == [last]


def test_files_do_not_depend_on_the_batches_and_few_wait(tmp_path, monkeypatch):
    monkeypatch.setattr(storing, "cores", lambda: 2)
    texts = about("farm", each=400)
    table, found = pa.table({"id": list(map(str, range(400))), "text": texts}), []
    for rows in (3, 400):
        (folder := tmp_path / str(rows)).mkdir()
        done, seen = [], []
        watch = storing.Watchers(lambda b, d=done, s=seen: s.extend(len(d) for _ in b), done.append)
        part = storing.write_part(table.to_batches(rows), {}, folder, watch)
        assert sorted(done) == sorted(part.content + part.records)
        assert seen[-1] >= len(done) - 2 * 4
        found.append([path.read_bytes() for path in part.content + part.records])
    assert found[0] == found[1]
    assert pa.Table.from_batches(shards.read_all(part.content))["text"].to_pylist() == texts


def test_a_rewritten_source_holds_no_trace_of_those_rows(tmp_path, monkeypatch):
    texts = about("farm", "sky", each=30)
    texts[31] = "zebra secret"
    options = {"paths": written(tmp_path / "a.jsonl", texts), "keep_columns": "text"}
    options |= {"text_columns": "text"}
    with Run(run_steps(tmp_path / "s", text=options, topics=QUICK).params) as run:
        run.find_inputs()
        (before,) = run.load(parts.ingest_text(run, run.params.text))
        monkeypatch.setattr(scanning, "cut", None)
        after = parts.rewritten(run, before, np.array([31]))
        assert (
            len({*before["content"], *before["records"]} - {*after["content"], *after["records"]})
            == 2
        )
        ingested, texts[31] = run.store.put([after]), None
        assert parts.texts_at(run.store, ingested, np.arange(60)).to_pylist() == texts
        (source,) = parts.stored_sources(run, ingested)
        records = pa.Table.from_batches(source.batches)
        assert (records["id"][31].as_py(), records["text_kept"].to_pylist()) == ("a31", texts)
        (part,) = parts._Tokens(run).of([after])
        assert spelt(part.corpus) == [(each or "").split() for each in texts]
        assert "zebra" not in part.corpus.vocabulary.to_pylist()


def test_a_later_night_takes_the_stored_tokens(tmp_path, monkeypatch, device):
    def night(store, *names):
        paths = [tmp_path / f"{name}.jsonl" for name in names]
        options = {"text": {"paths": paths}, "topics": QUICK, "compute": {"device": device.kind}}
        params = run_steps(tmp_path / store, **options).params
        collect(Store.open(tmp_path / store), Retention(newest=1))
        with Run(params) as run:
            run.find_inputs()
            return spelt(on_host(parts.stored_corpus(run, parts.ingest_text(run, params.text))))

    texts = about("farm", "sky", each=10) + about("sea", each=10)
    written(tmp_path / "a.jsonl", texts[:20])
    written(tmp_path / "b.jsonl", texts[20:])
    monkeypatch.setattr(parts._Tokens, "_make", lambda *_: pytest.fail("tokenised again"))
    night("s", "a")
    assert night("s", "a", "b") == [each.split() for each in texts]


def test_a_bad_last_line_stops_the_pass_and_stores_no_step(tmp_path):
    file = written(tmp_path / "a.jsonl", about("farm", each=200))
    file.write_text(file.read_text() + "\n{broken\n")
    with pytest.raises(InputError, match="line 201"):
        run_steps(tmp_path / "s", text={"paths": file}, topics=QUICK)
    assert not list((tmp_path / "s").glob("steps/*"))
