"""Ingesting each source to Parquet and loading them gives what reading at once does."""

import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.readers.reading import graph_of, plain_graph, plain_text, text_of
from warploom.graphs.row_files import read_rows, write_rows
from warploom.params.inputs import EdgeInput, TextInput
from warploom.readers import text
from warploom.readers.corpora import storing
from warploom.readers.edges import join_parts, read_edges, read_part
from warploom.readers.sources import find_sources


def ingested(paths, kind, options):
    """Each source's part, as it comes back from disk, and its report."""
    parts, reports = [], []
    for path, source in zip(paths, find_sources(paths, kind), strict=True):
        (out := path.with_suffix(".out")).mkdir()
        if kind == "edges":
            part, report = read_part(source, options)
            if part.pieces:
                write_rows(part.pieces, out / "rows")
                part.pieces = [read_rows(out / "rows")]
        else:
            part, report = text.ingest_text(source, options, out)
        parts.append(part)
        reports.append(report)
    return parts, reports


@pytest.mark.parametrize(
    ("contents", "vertices"),
    [
        (["1 2\n", f"2 {2**40}\n"], {"1", "2", str(2**40)}),
        (["1 2\n", "from,to\n2,x\n02,1.0\n"], {"1", "2", "x", "02"}),
        (["p edge 3 1\ne 1 2\n", "from,to\n", "2 5\n"], {"1", "2", "3", "5"}),
        (["p edge 2 0\n"], {"1", "2"}),
        (["1 2\n" * 3000 + "2 x\n" + "1 3\n" * 300], {"1", "2", "3", "x"}),
    ],
)
def test_edges_of_several_files_share_their_vertices(contents, vertices, write, as_if_large):
    paths = [write(f"{at}.txt", content) for at, content in enumerate(contents)]
    outs, reports = ingested(paths, "edges", EdgeInput())
    assert plain_graph(join_parts(outs, ""), reports) == graph_of(*paths)
    assert graph_of(*paths).vertices == vertices


def test_integer_ids_need_no_names_and_no_more_than_32_bits(write):
    edges, _ = read_edges(EdgeInput(paths=write("a.txt", "1 2000000000\n")))
    assert (edges.names, edges.src.dtype, edges.dst.flags.writeable) == (None, "int32", True)


@pytest.mark.parametrize(
    ("contents", "ids"),
    [
        (["id,text\n1,a\n", "id,text\n", "id,text\n2.0,b\n"], [1, 2]),
        (["id,text\n1,a\n", "id,text\nx,b\n,c\n"], ["1", "x", "1.csv:3"]),
        (["1 0:2\n", "1 3:1\n"], ["0.csv:1", "1.csv:1"]),
    ],
)
def test_documents_of_several_files_have_one_type_of_id(contents, ids, write):
    paths = [write(f"{at}.csv", content) for at, content in enumerate(contents)]
    outs, reports = ingested(paths, "text", TextInput())
    assert plain_text(text.load_documents(outs), reports) == text_of(*paths)
    assert text_of(*paths).column("id") == ids


def test_a_kept_column_of_two_types_becomes_text(write, tmp_path):
    pq.write_table(pa.table({"text": ["a"], "year": [2024]}), tmp_path / "a.parquet")
    paths = [tmp_path / "a.parquet", write("b.csv", "text,year\nb,soon\n")]
    outs, _ = ingested(paths, "text", TextInput(keep_columns="year"))
    assert plain_text(text.load_documents(outs)).column("year") == ["2024", "soon"]


def test_repeated_ids_keep_their_rows(write):
    assert text_of(write("a.csv", "id,text\n1,a\n2,b\n2,c\n")).column("id") == [1, 2, 2]


def test_the_stored_content_does_not_depend_on_the_kept_columns(write, monkeypatch, as_if_large):
    monkeypatch.setattr(storing, "_SHARD_BYTES", 700)
    rows = "".join(f"{n},some words {n},{'x' * (n % 90)}\n" for n in range(400))
    files = []
    for name, kept in (("a", ()), ("b", "note")):
        options = TextInput(text_columns="text", keep_columns=kept)
        (part,), _ = ingested([write(f"{name}.csv", f"id,text,note\n{rows}")], "text", options)
        files.append([[path.read_bytes() for path in paths] for paths in part[:2]])
    (content, records), (same_content, other_records) = files
    assert (content == same_content, records == other_records) == (True, False)
    assert len(part.content) > 5


def test_small_edge_files_need_no_heavy_import(write, tmp_path):
    pq.write_table(pa.table({"a": [1], "b": [2]}), tmp_path / "c.parquet")
    paths = [write("a.txt", "# x\n1 2\n"), write("b.csv", "from,to\n3,4\n"), tmp_path / "c.parquet"]
    program = (
        "import sys; from warploom.params.inputs import EdgeInput;"
        "from warploom.readers.edges import read_edges;"
        "read_edges(EdgeInput(paths=sys.argv[1:]));"
        "print({'pandas', 'polars', 'numba', 'openpyxl', 'obstore'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, *paths], text=True) == "set()\n"
