"""Files as people really save them, and as publishers give them, through the command."""

import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.readers.reading import graph_of, text_of

FOLDERS = [Path(__file__).parents[1] / name for name in ("cases", "exports")]
# Where a case allows an answer or a stop, these stop, and these flags then give the answer.
SETTLED_BY = {
    "mail_with_several_recipients.csv": ["--split", ";"],
    "name_three_friends.csv": ["--edge-format", "adjacency-list", "--skip-lines", 1],
    "database_nulls.tsv": ["--bad-lines", "skip"],
    "bare_na_among_quoted.csv": ["--bad-lines", "skip"],
    "null_among_integers.csv": ["--bad-lines", "skip"],
    "pandas_numbered_header.csv": ["--header"],
    "central_european.csv": ["--encoding", "cp1250"],
    "key_renamed_midway.jsonl.gz": ["--text-column", "text", "--text-column", "body"],
    "weighted_neighbours.lgl": None,
    "document_term_table.csv": None,
}


@pytest.mark.parametrize(
    ("path", "case"),
    [
        pytest.param(
            folder / case["file"],
            case,
            id=case["file"],
            marks=[pytest.mark.slow] * ("2960" in case["file"]),
        )
        for folder in FOLDERS
        for case in json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    ],
)
def test_a_case_gives_its_answer_or_names_its_fault(path, case, cli, tmp_path):
    if "lake" in path.name:
        pytest.importorskip("deltalake")
    out = tmp_path / "out"
    verb = ["triangles"] if case["kind"] == "edges" else ["topics", "--iterations", 5, "--out", out]
    outcome = cli(*verb, path, "--device", "cpu", "--json")
    if "expect" not in case or path.name in SETTLED_BY:
        assert outcome.status == 2
        assert any(word in outcome.err.replace(str(path), "").lower() for word in case["refuse"])
        if not (flags := SETTLED_BY.get(path.name)):
            return
        outcome = cli(*verb, path, "--device", "cpu", "--json", *flags)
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


@pytest.mark.parametrize(
    ("name", "flags", "edges", "triangles"),
    [
        (
            "vis-papers.csv.gz",
            ["--source-column", "Paper DOI", "--target-column", "References", "--split", ";"],
            9963,
            6111,
        ),
        (
            "vis-papers.csv.gz",
            ["--together-column", "Deduped author names", "--split", ";"],
            14024,
            21325,
        ),
        (
            "airline-posts.parquet",
            ["--source-column", "author", "--target-column", "text", "--target-pattern", r"@(\w+)"],
            9382,
            250,
        ),
    ],
)
@pytest.mark.slow
def test_real_tables_give_the_graphs_that_networkx_finds(
    name, flags, edges, triangles, cli, real_data
):
    found = cli("triangles", real_data("text") / name, *flags, "--device", "cpu", "--json").json
    assert (found["edges"], found["triangles"]) == (edges, triangles)
