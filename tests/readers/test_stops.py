"""A stop names the first bad row as the file has it, and comes only where it is due."""

import json
from pathlib import Path

import pytest

from tests.readers.reading import graph_of, text_of
from warploom.errors import InputError


@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize("word", ["-", "NULL", "\\N", ""])
def test_the_first_bad_row_is_named_and_quoted_as_written(write, word, separator):
    lines = [line.replace(",", separator) for line in ("source,target", "1,2", "2,?", "?,1")]
    lines = [line.replace("?", word) for line in lines]
    path = write("links.csv", "\n".join(lines) + "\n")
    with pytest.raises(InputError) as stop:
        graph_of(path)
    assert stop.value.message.endswith(f"line 3: expected two vertex ids, found {lines[2]!r}.")
    kept = Path(graph_of(path, bad_lines="skip").report.bad_lines).read_text().splitlines()
    assert [(row["place"], row["found"]) for row in map(json.loads, kept)] == [
        (3, lines[2]),
        (4, lines[3]),
    ]


def test_the_first_row_past_the_declared_vertices_is_named(write):
    path = write("links.gr", "p sp 3 3\na 1 2 1\na 2 9 1\na 8 1 1\n")
    with pytest.raises(InputError, match=r"line 3: expected a vertex number .* found '9'"):
        graph_of(path)


def test_a_table_of_single_words_is_no_text_unless_it_is_asked_for(write):
    path = write("links.csv", "source,target\nsun,moon\nmoon,tide\ntide,Zürich\nsun,r2d2\n")
    with pytest.raises(InputError, match="no column holds text"):
        text_of(path)
    assert text_of(path, text_columns="source").column("text") == ["sun", "moon", "tide", "sun"]


@pytest.mark.parametrize(
    ("name", "texts"),
    [
        ("film", ["Jaws", "Star Wars", "Heat"]),
        ("title", ["Jaws", "Alien", "Heat"]),
        ("x", ["今天天气很好", "我们去公园", "他喜欢读书"]),
        ("x", ["วันนี้อากาศดี", "เราไปสวน", "เขาชอบอ่าน"]),
        ("tags", ["sun|moon", "tide|sail", "mast"]),
    ],
)
def test_short_titles_and_unspaced_scripts_are_text(write, name, texts):
    rows = "".join(f"{n},{text}\n" for n, text in enumerate(texts))
    assert text_of(write("a.csv", f"id,{name}\n{rows}")).column("text") == texts
