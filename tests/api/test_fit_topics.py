"""`fit_topics` on every form of documents, and the model that it gives."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy import sparse

import warploom
from tests.topics.texts import about, corpus_of, subject_of
from warploom.gpu_kernels.devices import using
from warploom.pipeline import inferring
from warploom.readers.objects.documents import corpus_from_counts

TEXTS = about("farm", "sky", "music")
QUICK = {"topics": 3, "iterations": 40, "device": "cpu"}


@pytest.fixture(scope="module")
def model():
    return warploom.fit_topics(TEXTS, **QUICK)


def test_finds_the_planted_subjects(device):
    model = warploom.fit_topics([*TEXTS, None, "of the"], **QUICK | {"device": device.kind})
    subjects = {topic["id"]: subject_of(topic["words"][:8]) for topic in model.topics}
    found = [subjects.get(topic) for topic in model.table()["topic"].to_pylist()]
    assert found == ["farm", "sky", "music"] * 30 + [None, None]
    assert (model.documents, model.tokens, model.vocabulary_size) == (92, 1800, 24)
    assert {"read", "build", "configure", "sample"} <= model.seconds.keys()


@pytest.mark.parametrize(
    "documents",
    [
        tuple(TEXTS),
        iter(TEXTS),
        np.array(TEXTS),
        np.array(TEXTS, object),
        pa.chunked_array([TEXTS[:5], TEXTS[5:]]),
        pa.array(TEXTS).dictionary_encode(),
        pd.Series(TEXTS),
        pl.Series(TEXTS),
        [text.split() for text in TEXTS],
        pd.Series([text.split() for text in TEXTS]),
        pl.Series([text.split() for text in TEXTS]),
        pl.Series(TEXTS, dtype=pl.Categorical),
        [iter(text.split()) for text in TEXTS],
        [text.replace(" ", "\ud83d") for text in TEXTS],
        [{"text": text, "extra": {}} for text in TEXTS],
        pa.table({"text": TEXTS}),
        pd.DataFrame({"text": TEXTS, "mixed": [1, "a", None] * 30}),
        pd.DataFrame({"Body": TEXTS, "year": 2020}),
        pl.DataFrame({"text": TEXTS}),
        pl.DataFrame({"tokens": [text.split() for text in TEXTS]}).lazy(),
    ],
    ids=lambda documents: type(documents).__name__,
)
def test_every_form_gives_the_same_model(model, documents):
    other = warploom.fit_topics(documents, **QUICK)
    assert other.topics == model.topics
    assert np.array_equal(other.assignments, model.assignments)


def test_paths(model, tmp_path, caplog):
    for name, texts in (("a.txt", TEXTS[:50]), ("b.txt", TEXTS[50:])):
        (tmp_path / name).write_text("\n".join(texts))
    for paths in (str(tmp_path / "*.txt"), [tmp_path / "a.txt", tmp_path / "b.txt"]):
        assert warploom.fit_topics(paths, format="lines", **QUICK).topics == model.topics
    warploom.fit_topics([str(tmp_path / "a.txt")], **QUICK)
    assert "is taken as a text" in caplog.text


def test_ids_and_columns_travel():
    names = [f"d{number}" for number in range(len(TEXTS))]
    frame = pd.DataFrame({"key": names, "a": TEXTS, "b": "the", "year": 2020})
    options = {"id_column": "key", "text_columns": ["a", "b"], "keep_columns": "year"}
    rows = warploom.fit_topics(frame, **options, **QUICK).to_polars()
    assert (rows["id"].to_list(), rows["year"].to_list()) == (names, [2020] * len(TEXTS))
    indexed = pd.Series(TEXTS, names), pd.DataFrame({"text": TEXTS}, names)
    for documents in (dict(zip(names, TEXTS, strict=True)), *indexed):
        assert warploom.fit_topics(documents, **QUICK).table()["id"].to_pylist() == names


def test_the_rows_of_a_filtered_frame_can_be_joined_back(model):
    frame = pd.DataFrame({"text": TEXTS}).iloc[[7, 2, 5]]
    assert model.infer(frame)["id"].to_pylist() == [7, 2, 5]
    assert model.infer(frame.assign(id=list("abc")))["id"].to_pylist() == list("abc")


def test_a_dict_of_columns_draws_a_warning(caplog):
    warploom.fit_topics({"id": ["a", "b", "c"], "text": TEXTS[:3]}, **QUICK)
    assert "is taken as one word" in caplog.text


COUNTS = np.array([[0, 2, 1], [0, 0, 0], [3, 0, 0]])


def assert_read_as_counts(*matrices):
    for matrix in matrices:
        corpus = corpus_from_counts(matrix)
        assert corpus.offsets.tolist() == [0, 3, 3, 6]
        assert (corpus.words.tolist(), corpus.vocabulary_size) == ([1, 1, 2, 0, 0, 0], 3)


def test_count_matrices():
    repeated = sparse.csr_matrix(([1, 1, 1, 3], [2, 1, 1, 0], [0, 3, 3, 4]))
    assert_read_as_counts(COUNTS, COUNTS.astype("f2"), sparse.coo_array(COUNTS), repeated)
    assert warploom.fit_topics(COUNTS, **QUICK).tokens == 6


def test_count_tensors():
    torch = pytest.importorskip("torch", reason="needs the [train] extra")
    dense = torch.tensor(COUNTS, dtype=torch.bfloat16)
    assert_read_as_counts(dense, torch.tensor(COUNTS).to_sparse())


def test_arrays_on_the_device_are_taken_as_they_are(model, device):
    made = corpus_of(TEXTS)
    with using(device) as xp:
        corpus = warploom.Corpus.from_tokens(xp.asarray(made.offsets), xp.asarray(made.words), 30)
        counted = warploom.fit_topics(xp.eye(4), **QUICK | {"device": device.kind})
    trained = warploom.fit_topics(corpus, **QUICK | {"device": device.kind})
    assert (trained.vocabulary_size, len(trained.assignments), counted.tokens) == (30, 1800, 4)
    assert trained.infer(corpus, device=device.kind)["topic"] == trained.table()["topic"]
    with pytest.raises(warploom.InputError, match="trained on word ids"):
        trained.infer(TEXTS)
    with pytest.raises(warploom.InputError, match="vocabulary of 30 words"):
        model.infer(corpus)


def test_matrices_on_a_gpu(gpu):
    import cupy
    import torch

    csr_matrix = pytest.importorskip("cupyx.scipy.sparse").csr_matrix
    counts = cupy.array([[0.0, 2, 1], [3, 0, 0]])
    on_torch = torch.tensor(counts.get(), device="cuda" if torch.cuda.is_available() else "cpu")
    for matrix in (counts, csr_matrix(counts), on_torch):
        assert corpus_from_counts(matrix).words.tolist() == [1, 1, 2, 0, 0, 0]


def test_arrays_need_neither_polars_nor_prefect():
    script = (
        "import sys, warploom\n"
        "corpus = warploom.Corpus.from_tokens([0, 2, 4], [0, 1, 2, 3], 4)\n"
        "warploom.fit_topics(corpus, topics=2, iterations=2, device='cpu').summary()\n"
        "print({'polars', 'prefect', 'sklearn', 'torch'} & sys.modules.keys())"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "set()\n", done.stderr


@pytest.mark.parametrize(
    ("documents", "options", "message"),
    [
        ([], {}, "no documents"),
        (None, {}, "cannot be of type NoneType"),
        (b"text", {}, "cannot be of type bytes"),
        ([1, 2], {}, "Document 0 should be a text or a list of words, but is 1"),
        (["text", None, ["tokens"]], {}, "Document 2 should be a text"),
        ([["tokens"], "text"], {}, "Document 1 should be a list of words"),
        ([{"text": "a"}, "b"], {}, "Document 1 should be a dict"),
        ([[(0, 2), (1, 1)]], {}, "gensim's bags of words"),
        ([b"caf\xe9"], {}, "is not UTF-8"),
        ("The telescope found a comet", {}, "put it in a list"),
        (np.array([[2**50, 1]]), {}, "more than fit in memory"),
        (TEXTS, {"text_columns": "body"}, "applies to files and data frames"),
        (TEXTS, {"paths": "a.txt"}, "fit_topics has no option 'paths'"),
        (TEXTS, {"num_topics": 4}, "Did you mean 'topics'"),
        (TEXTS, {"min_length": 9, "max_length": 3}, "min_length is above"),
        (np.array([[1, 0], [0.5, 1]]), {}, "Row 1, column 0 of the matrix is 0.5"),
        (np.array([[1, -1]]), {}, "not a count"),
        (np.array([[np.nan]]), {}, "not a count"),
        (np.arange(3), {}, "two dimensions"),
        (np.zeros((2, 2)), {}, "no words"),
        (np.eye(2), {"phrases": True}, "phrases applies to text"),
        ("absent.txt", {}, "no such file"),
        (TEXTS, {"topics": 1}, "topics cannot be 1"),
        (TEXTS, {"stopwords": []}, "Did you mean 'stop_words'"),
        (TEXTS, {"languages": "klingon"}, "languages cannot be"),
        ("absent.txt", {"config": "fastest"}, "no config named"),
    ],
)
def test_bad_input_is_refused(documents, options, message):
    with pytest.raises(warploom.InputError, match=message):
        warploom.fit_topics(documents, **QUICK | options)


def test_infer(model, device, monkeypatch):
    texts = ["The COMET's orbit, a zebra and a planet", "zebra", None, "wheat soil violin cello"]
    rows = model.infer(texts, device=device.kind).to_pylist()
    subjects = {topic["id"]: subject_of(topic["words"][:8]) for topic in model.topics}
    assert [subjects.get(row["topic"]) for row in rows[:3]] == ["sky", None, None]
    assert [row["unknown_share"] for row in rows] == [0.25, 1, None, 0]
    assert {subjects[topic] for topic in rows[3]["topics"]} == {"farm", "music"}
    assert rows[3]["weights"] == pytest.approx([0.5, 0.5], abs=0.02)
    monkeypatch.setattr(inferring, "_CELLS", 1)
    assert model.infer(texts, device=device.kind).to_pylist() == rows


def test_a_saved_model_keeps_its_tokeniser(tmp_path):
    (tmp_path / "stop").write_text("wheat")
    texts = [f"Deep Space, {text}" if "orbit" in text else text for text in TEXTS]
    options = {"stop_words": tmp_path / "stop", "keep_case": True, "phrases": True}
    warploom.fit_topics(texts, **options, **QUICK).save(tmp_path / "out")
    (tmp_path / "stop").unlink()
    loaded = warploom.load(tmp_path / "out").topics
    rows = loaded.infer(["Deep Space wheat", "deep space"])
    assert rows["unknown_share"].to_pylist() == [0, 1]
    assert pq.read_table(tmp_path / "out/topics.parquet") == loaded.table("topics")
    json.dumps(loaded.summary(), allow_nan=False)


def test_in_a_notebook_words_stay_text():
    model = warploom.fit_topics([["<script>", "a&b"]] * 3, **QUICK)
    assert "&lt;script&gt;" in model._repr_html_()
    assert "<script>" not in model._repr_html_()
    assert repr(model) == "<3 topics in 3 documents, 2 words>"
    assert model.to_polars("vocabulary")["count"].to_list() == [3, 3]
    with pytest.raises(warploom.InputError, match="There are: vocabulary"):
        model.table("words")
