"""Documents get their titles without a flag."""

import pyarrow as pa
import pytest

from warploom.params.inputs import TextInput
from warploom.readers.text import read_documents
from warploom.values.hits import titles_of
from warploom.values.titles import title_among


def records(*paths, **options):
    documents, _ = read_documents(TextInput(paths=paths, **options))
    list(documents.batches())
    return documents.records().to_pydict()


@pytest.mark.parametrize(
    ("names", "found"),
    [
        (["Source title", "Paper Title", "name"], "Paper Title"),
        (["headline", "TITLE"], "TITLE"),
        (["job_title", "subject", "name", "subtitle"], None),
    ],
)
def test_a_title_is_told_by_its_name(names, found):
    assert title_among(names, kept=False) == found


def test_titles_are_kept_once_also_where_some_files_have_none(tmp_path):
    plain, titled = tmp_path / "a.csv", tmp_path / "b.csv"
    plain.write_text("id,text\na,comets and stars\n")
    titled.write_text("id,Paper Title,text\nb,1984,sails and anchors\n")
    assert records(plain, titled) == {"id": ["a", "b"], "title": [None, "1984"]}
    assert list(records(titled, keep_columns=["paper title"])) == ["id", "Paper Title"]
    assert list(records(plain)) == ["id"]


def test_a_kept_column_gives_titles_only_if_it_holds_words():
    table = pa.table(
        {"title": [{"a": 1}], "name": [["Of\n bees", "and " * 99]], "subject": [b"\xff"]}
    )
    (title,) = titles_of(table).to_pylist()
    assert (title[:11], title[-1], len(title)) == ("Of bees and", "…", 300)
    texts = pa.array(["A heading\n\nIts text", "Dear all,\n\nhello", " "])
    assert titles_of(pa.table({"id": [1, 2, 3]}), texts).to_pylist() == [
        "A heading",
        "Dear all, hello",
        None,
    ]
