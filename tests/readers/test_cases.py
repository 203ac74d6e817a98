"""Files as people really save them, and as publishers give them, through the command."""

import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.readers.reading import graph_of, text_of

CASES = Path(__file__).parents[1] / "cases"


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, id=case["file"], marks=[pytest.mark.slow] * ("2960" in case["file"]))
        for case in json.loads((CASES / "expected.json").read_text(encoding="utf-8"))
    ],
)
def test_a_case_gives_its_answer_or_names_its_fault(case, cli, tmp_path):
    path, out = CASES / case["file"], tmp_path / "out"
    verb = ["triangles"] if case["kind"] == "edges" else ["topics", "--iterations", 5, "--out", out]
    outcome = cli(*verb, path, "--device", "cpu", "--json")
    if "expect" not in case:
        assert outcome.status == 2
        assert any(word in outcome.err.replace(str(path), "").lower() for word in case["refuse"])
        return
    expected = dict(case["expect"])
    has, lacks = set(expected.pop("has_words", [])), set(expected.pop("lacks_words", []))
    assert {key: outcome.json[key] for key in expected} == expected, case["why"]
    if has:
        words = set(pq.read_table(out / "vocabulary.parquet")["word"].to_pylist())
        assert (has - words, lacks & words) == (set(), set()), case["why"]


def test_publishers_files_are_read_with_no_options(real_data):
    folder = real_data("formats")
    for name, facts in json.loads((folder / "expected.json").read_text(encoding="utf-8")).items():
        if "edges" in facts:
            assert len(graph_of(folder / name).edges) == facts["edges"], name
            continue
        read = text_of(folder / name)
        assert len(read.records) == facts["documents"], name
        if "distinct_terms" in facts:
            tokens = [word for words in read.column("tokens") for word in words]
            assert (len(tokens), len(set(tokens))) == (facts["tokens"], facts["distinct_terms"])
