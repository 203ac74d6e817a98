"""A graph is built from a table's columns: lists in a cell, patterns, and pairs."""

import json
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.readers.reading import graph_of, text_of
from warploom.errors import InputError
from warploom.params.inputs import EdgeInput, TextInput
from warploom.readers import limits, rows
from warploom.readers.graphs.ends import Ends
from warploom.readers.ledger import Ledger
from warploom.readers.rows import edges_of
from warploom.readers.sources import find_sources
from warploom.readers.streams.reading import Reading
from warploom.readers.tables.marks import read_times

PAPERS = (
    "DOI,Abstract,Authors,References\n"
    'a,#wheat grows @bo,"Lee, A.; Day, B.;Lee, A.",b; c;\n'
    "b,so it does,Day,\n"
    '\nc,# 1 @al and @bo #oats #rye,"Day, B.;Roe;Poe",a\n'
)
CITES = {"source_column": "DOI", "target_column": "References", "split": ";"}


def test_a_list_in_a_cell_gives_an_edge_an_item_and_an_empty_one_none(write):
    read = graph_of(write("a.csv", PAPERS), **CITES)
    assert read.rows == [("a", "b"), ("a", "c"), ("c", "a")]
    assert read.report.skipped == {"header": 1, "blank": 1, "no edge": 1}


def test_both_ends_may_be_lists_as_python_prints_them(write):
    path = write("a.csv", "from,to\n\"['a', 'b']\",\"['c', 'd']\"\ne,[]\n")
    assert graph_of(path, split=",").rows == [("a", "c"), ("a", "d"), ("b", "c"), ("b", "d")]


def test_a_pattern_finds_the_targets(write):
    read = graph_of(
        write("a.csv", PAPERS),
        source_column="DOI",
        target_column="Abstract",
        target_pattern=r"@(\w+)",
    )
    assert read.rows == [("a", "bo"), ("c", "al"), ("c", "bo")]
    with pytest.raises(InputError, match="no regular expression"):
        EdgeInput.checked({"target_pattern": "("})


def test_each_pair_in_a_cell_is_an_edge(write):
    path = write("a.csv", PAPERS)
    read = graph_of(path, together_column="authors", split=";")
    assert read.rows == [("Lee, A.", "Day, B."), *combinations(["Day, B.", "Roe", "Poe"], 2)]
    assert graph_of(path, together_column="Abstract", target_pattern=r"#\w+").rows == [
        ("#oats", "#rye")
    ]
    with pytest.raises(InputError, match="--split"):
        graph_of(path, together_column="authors")


def test_one_column_of_lists_needs_no_other(write):
    path = write("a.csv", "authors\nAnn Lee;Bo Day\nBo Day;Cy;Di\n")
    assert len(graph_of(path, together_column="authors", split=";").rows) == 4


def test_real_lists_need_no_flag(write, tmp_path):
    records = [
        {"paper": 1, "year": 2020, "uses": [2, 3]},
        {"paper": 2, "year": 2021, "uses": None},
        {"paper": 3, "year": 2020, "uses": [2]},
    ]
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "a.parquet")
    for path in (tmp_path / "a.parquet", write("a.json", json.dumps(records))):
        assert graph_of(path).rows == [("1", "2"), ("1", "3"), ("3", "2")]
        assert graph_of(path, together_column="uses").rows == [("2", "3")]


def test_a_way_through_a_list_of_records_gives_a_list(write, tmp_path):
    work = {"id": "W1", "authorships": [{"author": {"id": name}} for name in "xyz"]}
    pq.write_table(pa.Table.from_pylist([work]), tmp_path / "a.parquet")
    read = graph_of(write("a.jsonl", json.dumps(work)), together_column="authorships.author.id")
    assert read.rows == list(combinations("xyz", 2))
    with pytest.raises(InputError, match="holds records"):
        graph_of(tmp_path / "a.parquet", together_column="authorships")


def test_a_cell_past_the_limit_is_a_bad_row_at_once(write):
    names = [f"a{n}" for n in range(100_000)]
    path = write("a.csv", f"id,authors\n1,x;y\n2,{';'.join(names)}\n")
    with pytest.raises(InputError, match=f"line 3: .*{limits.CELL_PAIRS:,} pairs"):
        graph_of(path, together_column="authors", split=";")
    assert graph_of(path, together_column="authors", split=";", bad_lines="skip").rows == [
        ("x", "y")
    ]


def test_a_document_has_the_vertex_that_it_belongs_to(write):
    path = write("a.csv", "id,by,text\n1, ann ,a b\n2,,c d\n3,ann,e f\n")
    assert text_of(path, vertex_column="by").column("vertex") == ["ann", None, "ann"]


@pytest.mark.parametrize("separator", [None, ","])
def test_one_file_is_text_and_edges_in_one_pass(separator, write, monkeypatch):
    path, passes, blocks = write("a.csv", PAPERS), [], Reading.blocks
    text, edges = TextInput(id_column="DOI"), EdgeInput(separator=separator, **CITES)
    expected = text_of(path, id_column="DOI"), graph_of(path, **CITES)
    monkeypatch.setattr(Reading, "blocks", lambda *a, **k: passes.append(1) or blocks(*a, **k))
    (source,), ledgers = find_sources([path], "text"), [Ledger(str(path), o) for o in (text, edges)]
    found = list(rows.documents_and_edges_of(source, text, edges, *ledgers, {}))
    (ends,), (batch,) = ([b for b in found if isinstance(b, k)] for k in (Ends, pa.RecordBatch))
    assert batch.select(["id", "text"]).to_pylist() == expected[0].records
    assert list(zip(*(ids.to_pylist() for ids in ends), strict=True)) == expected[1].rows
    assert [ledger.report() for ledger in ledgers] == [read.report for read in expected]
    assert len(passes) == 1 + bool(separator)  # options that differ may give other rows


def test_times_and_deletions_stay_with_their_edges_through_lists_and_bad_rows(write):
    text = "when,gone,id,refs\n2001,no,a,b;c\nsoon,no,b,c\n2003,yes,c,#N/A;a\n2004,,d,\n2005,,e,a\n"
    given = {"time_column": "when", "deleted_column": "gone", "bad_lines": "skip"}
    options = EdgeInput(source_column="id", target_column="refs", split=";", **given)
    (source,) = find_sources([str(write("a.csv", text))], "edges")
    (ends,) = edges_of(source, options, ledger := Ledger("a.csv", options), at_once=True)
    assert list(zip(*(ids.to_pylist() for ids in ends), strict=True)) == list(
        zip("aace", "bcaa", strict=True)
    )
    assert ends.extras["deleted"].to_pylist() == [False, False, True, False]
    years = pa.array(["2001", "2001", "2003", "2005"])
    assert ends.extras["time"].field(0) == read_times(years, np.arange(4))[0].field(0)
    assert ledger.report().skipped["bad"] == 2


def test_a_column_of_times_is_no_end(write):
    rows = [(str(2000 + n % 9), str(2000 + n % 7), str(2000 + n % 8)) for n in range(50)]
    path = write("a.txt", "".join(f"{' '.join(row)}\n" for row in rows))
    assert graph_of(path, time_column=1).rows == [row[1:] for row in rows]
