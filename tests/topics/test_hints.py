"""Links and vectors as users give them: to the Python calls, the commands and a run."""

import json
import sys
import tracemalloc
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import warploom
from tests.pipeline.steps import run_steps
from tests.topics.test_start import SUBJECTS, VAGUE, links_within, purity, vectors_of
from warploom.doubts import collecting
from warploom.errors import ContentError, InputError
from warploom.gpu_kernels.devices import choose_devices
from warploom.report.markdown import failure
from warploom.text import embedding
from warploom.topics.hinting import place_topics

WORDS = np.array([f"{a}{b}ta" for a in ("ko", "mi", "su", "ra") for b in "bcdfghjklm"])
TEXTS = [" ".join(row) for row in WORDS[VAGUE.words].reshape(240, 6)]
VECTORS = vectors_of(SUBJECTS)
GRAPH = links_within(SUBJECTS).graph
PAIRS = np.repeat(np.arange(240), np.diff(GRAPH.offsets)), GRAPH.neighbors
TABLE = pa.table({"id": [f"d{n}" for n in range(240)], "text": TEXTS, "v": VECTORS.tolist()})
FEW = {"topics": 4, "iterations": 10}
ANSWER = ["id", "topic", "topics", "weights"]


def same(first, second):
    return first.select(ANSWER).to_pylist() == second.select(ANSWER).to_pylist()


def fit(documents=TEXTS, **options):
    return warploom.fit_topics(documents, **FEW, **{"device": "cpu"} | options)


@pytest.fixture(scope="module")
def plain():
    return fit()


@pytest.fixture(scope="module")
def with_vectors():
    return fit(vectors=VECTORS)


@pytest.fixture
def files(tmp_path):
    pq.write_table(TABLE, tmp_path / "papers.parquet")
    lines = (f"d{source},d{target}\n" for source, target in zip(*PAIRS, strict=True))
    (tmp_path / "links.csv").write_text("source,target\n" + "".join(lines))
    return str(tmp_path / "papers.parquet"), str(tmp_path / "links.csv")


def test_the_stored_topics_are_what_infer_gives(device, plain):
    where = {"device": device.kind}
    for given in ({}, {"links": PAIRS}, {"vectors": VECTORS}, {"links": PAIRS, "vectors": VECTORS}):
        model = fit(**given, **where)
        assert same(model.table(), model.infer(TEXTS, **given, **where))
        assert not given or purity(model.main_topics) > purity(plain.main_topics) + 0.02


def test_equal_texts_have_equal_topics():
    table = fit(TEXTS * 2).table()
    assert table["weights"][:240].to_pylist() == table["weights"][240:].to_pylist()


def test_a_new_document_takes_topics_from_the_known_ones_that_it_links_to():
    model = fit(links=PAIRS)
    topic = np.bincount(model.main_topics[SUBJECTS == 2]).argmax()
    links = [(1000, int(d)) for d in np.flatnonzero(model.main_topics == topic)[:9]]
    with collecting() as doubts:
        assert model.infer({1000: ""})["topic"].to_pylist() == [None]
    assert "trained with links" in doubts[0]
    assert model.infer({1000: ""}, links=links)["topic"].to_pylist() == [topic]


def test_documents_share_the_links_of_their_author():
    authors = [f"a{n // 2}" for n in range(240)]
    links = [(authors[a], authors[b]) for a, b in zip(*PAIRS, strict=True)]
    frame = TABLE.append_column("author", pa.array(authors)).drop_columns("v")
    model = fit(frame, vertex_column="author", links=links)
    assert purity(model.main_topics) > purity(model.mixtures_without_links.main())
    assert same(model.table(), model.infer(frame, vertex_column="author", links=links))


@pytest.mark.parametrize("kind", ["lists", "frame", "parquet", "jsonl", "csv", "printed"])
def test_vectors_come_in_any_form(kind, with_vectors, tmp_path):
    path, rows = tmp_path / f"papers.{kind.replace('printed', 'csv')}", TABLE.to_pylist()
    if kind == "parquet":
        pq.write_table(TABLE, path)
    elif kind == "jsonl":
        path.write_text("\n".join(map(json.dumps, rows)))
    else:
        cell = json.dumps if kind == "csv" else lambda v: f"[ {'  '.join(map(str, v))}]"
        path.write_text(
            "id,text,v\n" + "".join(f'{r["id"]},{r["text"]},"{cell(r["v"])}"\n' for r in rows)
        )
    if kind == "lists":
        model = fit(vectors=VECTORS.tolist())
    else:
        model = fit(source := TABLE if kind == "frame" else path, vectors_column="v")
        assert same(model.table(), model.infer(source))
    assert model.table().column_names == ANSWER
    assert model.table()["weights"].to_pylist() == with_vectors.table()["weights"].to_pylist()


def test_a_document_without_a_vector_has_its_words(with_vectors):
    with collecting() as doubts:
        by_words = with_vectors.infer(TEXTS[:2])
    assert "only their words" in doubts[0]
    found = with_vectors.infer(TEXTS[:2], vectors=[None, VECTORS[200].tolist()])
    assert found["topic"][0] == by_words["topic"][0]
    assert found["weights"][1] != by_words["weights"][1]
    assert same(with_vectors.infer(TEXTS[:2], vectors=[None, None]), by_words)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"vectors": VECTORS[:9]}, "9 vectors for 240 documents"),
        ({"vectors": [[1.0, 2.0], [1.0]] * 120}, "document 1 has 1 numbers"),
        ({"vectors": np.where(np.arange(240)[:, None] == 7, np.nan, VECTORS)}, "document 7 holds"),
        ({"vectors": 5}, "no numbers"),
        ({"vectors": [None] * 240}, "No document has a vector"),
        ({"documents": TABLE, "vectors_column": "text"}, "document 'd0' holds"),
        ({"documents": TABLE, "vectors_column": "w"}, "no column 'w' for --vectors-column"),
        ({"vectors": VECTORS, "embed": "model"}, "Leave one out"),
        ({"use_links": True}, "no links"),
        ({"source_column": "a"}, "applies to links"),
    ],
)
def test_bad_hints_are_refused(options, said):
    with pytest.raises(InputError, match=said):
        fit(**options)


def test_a_bad_vector_is_told_by_its_line_and_kept_off_a_public_page(tmp_path):
    rows = ["a,rye flour,[1 0]", "a,rye flour,[1 0]", "b,rye dough,[0 1]", "secret,flour,[0 x]"]
    (path := tmp_path / "papers.csv").write_text("\n".join(["id,text,v", *rows]))
    said = r"papers.csv, line 5: the vector of document 'secret' holds"
    with pytest.raises(ContentError, match=said):
        fit(path, vectors_column="v")
    with pytest.raises(ContentError, match=said) as raised:
        run_steps(tmp_path / "store", text={"paths": [str(path)]}, topics={"vectors_column": "v"})
    page = failure("news", raised.value)
    assert "line 5" in page
    assert "secret" not in page


def test_vectors_may_come_from_a_generator(with_vectors):
    assert same(fit(vectors=iter(VECTORS)).table(), with_vectors.table())


def test_placing_topics_holds_few_copies_of_the_vectors():
    vectors, cpu = np.tile(VECTORS.astype(np.float16), (20, 40)), choose_devices("cpu")[0]
    place_topics(VECTORS, SUBJECTS, 4, cpu)  # compiles
    tracemalloc.start()
    placed = place_topics(vectors, np.tile(SUBJECTS, 20), 4, cpu)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert placed.weight > 0.1
    assert peak < 12 * vectors.size


def test_infer_refuses_hints_that_the_model_cannot_use(plain, with_vectors):
    for model, given, said in [
        (plain, {"links": PAIRS}, "without links"),
        (plain, {"vectors": VECTORS}, "without vectors"),
        (with_vectors, {"vectors": VECTORS[:, :5]}, "5 numbers, and the model's 12"),
    ]:
        with pytest.raises(InputError, match=said):
            model.infer(TEXTS, **given)


def test_links_between_other_ids_are_doubted(plain):
    with collecting() as doubts:
        model = fit(links=[("x", "y")])
    assert "No document's id is in the links" in doubts[0]
    assert same(model.table(), plain.table())


def test_the_commands_take_both(cli, files, tmp_path):
    flags = "--topics", 4, "--iterations", 10, "--vectors-column", "v", "--out", tmp_path / "m"
    found = cli("topics", files[0], "--use-links", "--edges", files[1], *flags, "--json").json
    assert min(found["link_weight"], found["vector_weight"]) > 0.1
    out = tmp_path / "new.parquet"
    assert cli("infer", tmp_path / "m", files[0], "--edges", files[1], "--out", out).status == 0
    assert same(pq.read_table(out), pq.read_table(tmp_path / "m" / "documents.parquet"))


def test_deleted_and_old_links_inform_nothing(cli, files, tmp_path):
    ends = [[f"d{n}" for n in side] for side in PAIRS]
    rows = [(a, b, 2024, False) for a, b in zip(*ends, strict=True)]
    real = {*zip(*PAIRS, strict=True), *zip(*PAIRS[::-1], strict=True)}
    for n in range(120):
        pair = f"d{n}", f"d{239 - n}"
        if SUBJECTS[n] != SUBJECTS[239 - n] and (n, 239 - n) not in real:
            rows += [(*pair, 2001, False)] if n % 2 else [(*pair, 2024, False), (*pair, 2024, True)]
    links = pa.table(list(zip(*rows, strict=True)), ["source", "target", "year", "gone"])
    papers = TABLE.drop_columns("v").append_column("year", pa.array([2024] * 240))
    papers = papers.append_column("gone", pa.array([False] * 240))
    pq.write_table(links, tmp_path / "changes.parquet")
    pq.write_table(papers, tmp_path / "dated.parquet")
    expected = fit(papers, links=files[1]).table()
    assert not same(fit(papers, links=links).table(), expected)

    changes = {"time_column": "year", "deleted_column": "gone", "window": "5y", "as_of": "2024"}
    for given in (links, tmp_path / "changes.parquet", files[1]):  # the last has neither column
        assert same(fit(papers, links=given, **changes).table(), expected)
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in (changes | FEW).items()]
    flags += ["--device=cpu", "--use-links", "--edges", tmp_path / "changes.parquet"]
    assert cli("topics", tmp_path / "dated.parquet", *flags, "--out", tmp_path / "m").status == 0
    assert same(pq.read_table(tmp_path / "m" / "documents.parquet"), expected)


def test_a_run_takes_both_and_measures_cohesion_without_the_links(files, tmp_path):
    topics = FEW | {"use_links": True, "vectors_column": "v"}
    given = {"text": {"paths": [files[0]]}, "edges": {"paths": [files[1]]}, "topics": topics}
    run_steps(tmp_path / "store", **given)
    version = warploom.load("news", store=tmp_path / "store")
    model = version.topics
    assert same(version.table("documents"), model.infer(files[0], links=files[1]))
    without = np.bincount(model.mixtures_without_links.main()).tolist()
    assert version.table("cohesion").sort_by("topic")["documents"].to_pylist() == without
    assert without != np.bincount(model.main_topics).tolist()
    assert run_steps(tmp_path / "store", **given).reused["topics"]


def test_a_night_embeds_only_what_is_new(tmp_path, monkeypatch):
    asked = []

    def encode(texts, **_):
        asked.extend(texts)
        return VECTORS[[TEXTS.index(text or TEXTS[0]) for text in texts]]

    library = SimpleNamespace(
        SentenceTransformer=lambda *_, **__: SimpleNamespace(encode=encode, max_seq_length=9),
        __spec__=ModuleSpec("sentence_transformers", None),
    )
    monkeypatch.setitem(sys.modules, "sentence_transformers", library)
    monkeypatch.setattr(embedding, "_loaded", {})
    monkeypatch.chdir(tmp_path)
    (tmp_path / "any").mkdir()

    def night_of(paths):
        text = {"paths": paths, "deleted_column": "gone"}
        return run_steps(tmp_path / "store", text=text, topics=FEW | {"embed": "any"})

    paths, table = [], TABLE.drop_columns("v").append_column("gone", [[False] * len(TABLE)])
    for night, rows in enumerate([slice(0, 200), slice(200, 240)]):
        pq.write_table(table[rows], path := tmp_path / f"{night}.parquet")
        paths.append(str(path))
        asked.clear()
        run = night_of(paths)
        assert sorted(asked) == sorted(set(TEXTS[rows]))
    assert run.load(run.refs["topics"]).topic_vectors.weight > 0.1
    (gone := tmp_path / "gone.csv").write_text(f"id,gone\n{TABLE['id'][3]},true\n")
    asked.clear()
    assert night_of([*paths, str(gone)]).draft.results["topics"]["documents"] == 239
    assert not any(asked)
    assert run.load(run.refs["topics"]).params.embed == str(tmp_path / "any")
    (tmp_path / "any" / "weights").write_text("trained further")
    night_of([*paths, str(gone)])
    assert len(set(asked)) > 230


@pytest.mark.slow
def test_a_real_model_places_words_that_training_never_saw(tmp_path):
    pytest.importorskip("sentence_transformers")
    rng = np.random.default_rng(0)
    subjects = ["bread cheese soup butter onion pasta", "planet comet orbit galaxy moon telescope"]
    texts = [" ".join(rng.choice(words.split(), 3)) for words in subjects for _ in range(30)]
    options = {"topics": 2, "iterations": 10, "max_share": 1.0}
    model = warploom.fit_topics(texts, embed="sentence-transformers/all-MiniLM-L6-v2", **options)
    assert model.infer(texts)["topic"] == model.table()["topic"]
    found = model.infer(["a delicious pizza for dinner", "astronauts fly to Mars", ""])
    assert found["topic"].to_pylist() == [*model.main_topics[[0, -1]], None]
    assert model.main_topics[0] != model.main_topics[-1]
    with pytest.raises(InputError, match="cannot be loaded"):
        warploom.fit_topics(texts, embed=tmp_path, **options)


@pytest.mark.slow
def test_dask_workers_give_the_same_start_and_mixtures():
    here, there = (fit(links=PAIRS, vectors=VECTORS, workers=n) for n in (None, 2))
    assert there.shards == 2
    assert (here.assignments == there.assignments).all()
    assert same(here.table(), there.table())
