"""What is taken without a flag is shown by the file, from its start to its end; else it stops."""

import json
import random
import struct
import zipfile
from datetime import UTC, date, datetime

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.readers.reading import graph_of, text_of
from tests.readers.test_edge_tables import NAMES, NUMBERS, lines
from tests.readers.test_sources import ROWS, TEXT, zipped
from tests.readers.test_text_formats import IDS, RECORDS, TEXTS, table
from warploom.errors import InputError
from warploom.readers import limits


def pairs(ids, count, ordered=False):
    rng = random.Random(0)
    rows = [rng.sample(ids, 2) for _ in range(count)]
    return [tuple(map(str, row)) for row in (sorted(rows) if ordered else rows)]


def jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


GRAPHS = {
    "small": pairs(range(1, 40), 200),
    "dense": pairs(range(1100, 1400), 5000),
    "sparse": pairs(range(10**6), 5000),
    "sorted": pairs(range(3000), 30_000, ordered=True),
    "named": pairs([f"p{n}" for n in range(3000)], 2500),
}
GRAPH_NAMES = ["small", "sparse", "named"]
GRAPH_NAMES += [pytest.param(name, marks=pytest.mark.slow) for name in ("dense", "sorted")]
BESIDE = {
    "weight": lambda n, u, v: f"{u} {v} {n * 7 % 9 + 1}",
    "weight and time": lambda n, u, v: f"{u} {v} 1 {1700000000 + n}",
    "two times": lambda n, u, v: f"{u}\t{v}\t{1700000000 + n * 7 % 90}\t{1700000000 + n % 97}",
    "roles": lambda n, u, v: f"{u} {v} {'ab'[n % 2]}x {'ab'[n % 3 > 0]}x",
}
BEFORE = {
    "clock": lambda n, u, v: f"{20 * (n // 3) + 140} {u} {v}",
    "unix time": lambda n, u, v: f"{1700000000 + n // 2},{u},{v}",
    "day": lambda n, u, v: f"{n // 30 + 1} {u} {v}",
    "own id": lambda n, u, v: f"{n * 7919 % 100003},{u},{v}",
    "own code": lambda n, u, v: f"c{n}x,{u},{v}",
    "kind": lambda n, u, v: f"{('call', 'mail')[n % 2]},{u},{v}",
    "id and time": lambda n, u, v: f"{n},{1700000000 + n},{u},{v}",
}


@pytest.mark.parametrize("graph", GRAPH_NAMES)
@pytest.mark.parametrize("layout", BESIDE)
def test_columns_after_the_ends_change_nothing(layout, graph, write):
    text = "".join(BESIDE[layout](n, *row) + "\n" for n, row in enumerate(GRAPHS[graph]))
    assert graph_of(write("a.txt", text)).rows == GRAPHS[graph]


@pytest.mark.parametrize("graph", GRAPH_NAMES)
@pytest.mark.parametrize("layout", BEFORE)
def test_a_column_before_the_ends_is_never_taken_for_one(layout, graph, write):
    text = "".join(BEFORE[layout](n, *row) + "\n" for n, row in enumerate(GRAPHS[graph]))
    try:
        found = graph_of(write("a.txt", text)).rows
    except InputError as error:
        found = "--source-column" in error.hint and "first rows" in error.hint and "stop"
    assert found in (GRAPHS[graph], "stop")


@pytest.mark.parametrize(
    "text",
    [
        "person,city\n" + lines("{0},Town{w}", NAMES),
        "title,author,year\n" + lines("Book {n},{0},199{w}", NAMES),
        lines("{0} 9{1} {w}", NUMBERS),
        lines("{0} {w}.5", NAMES),
        lines("{n}0\t1,{0}\t1,{1}\tx{w}\tx{n}", NUMBERS[:3] * 9),
        "id,user,name\n" + lines("x{n},{0},{0}", NAMES),
        "Name,Friend 1,Friend 2\n" + lines("{0},{1},Ann", NAMES[:15]) + lines("Ann,{0},{1}", NAMES),
    ],
)
def test_guessed_ends_that_show_nothing_stop_until_they_are_named(text, write):
    with pytest.raises(InputError, match=r"(?s)--source-column.*first rows"):
        graph_of(write("a.csv", text))
    assert graph_of(write("a.csv", text), source_column=1, target_column=2).rows


@pytest.mark.parametrize("top", ["", "source,target\n"])
def test_a_graph_with_two_sides_needs_no_flag_where_nothing_is_guessed(top, write):
    assert len(graph_of(write("a.csv", top + lines("{0},9{1}", NUMBERS))).rows) == len(NUMBERS)


@pytest.mark.parametrize("cell", ["Ann; Bob", "Ann|Bob", "\"['Ann', 'Bob']\""])
def test_a_list_where_ids_were_stops_however_late(cell, write):
    path = write("a.csv", "from,to\n" + lines("{0},{1}", NAMES) * 80 + f"Cy,{cell}\n")
    with pytest.raises(InputError, match="--split"):
        graph_of(path)


def test_a_comma_is_part_of_a_name_unless_it_joins_ids(write, as_if_large):
    for last in (["Ann, Jr."], ["Ann, Bob", "Paris, Texas", "Doe, J."]):
        rows = [*((name, "Cy") for name in last), *NAMES]
        assert graph_of(write("a.tsv", "from\tto\n" + lines("{0}\t{1}", rows))).rows == rows
    with pytest.raises(InputError, match=r"Ann, Bob.*--split"):
        graph_of(write("a.tsv", "from\tto\n" + lines("{0}\t{1}", NAMES) * 80 + "Cy\tAnn, Bob\n"))


@pytest.mark.parametrize("word", ["NULL", "NA", "\\N", "None", "nan"])
def test_a_word_for_nothing_among_integers_is_missing_however_late(word, write, as_if_large):
    path = write("a.csv", "from,to\n" + lines("{0},{1}", NUMBERS) * 80 + f"100,{word}\n")
    with pytest.raises(InputError, match="line 2402: expected two vertex ids"):
        graph_of(path)


def test_na_in_quotes_is_a_name(write):
    rows = [*NAMES, ("NA", "Ann")]
    assert graph_of(write("a.csv", '"from","to"\n' + lines('"{0}","{1}"', rows))).rows == rows


def test_no_break_spaces_around_ids_and_headings_are_blanks(write):
    text = "weight,\xa0source\u202f,target\xa0\n" + lines("1,\xa0{0},{1}\u202f", NAMES)
    assert graph_of(write("a.csv", text)).rows == NAMES
    assert (
        graph_of(write("a.csv", text), source_column="source", target_column="target").rows == NAMES
    )


@pytest.mark.parametrize("top", ["# Nodes: 12 Edges: 31\n", "% sym unweighted\n% 31 12 12\n"])
def test_fewer_edges_than_a_header_declares_stop(top, write):
    path = write("a.txt", top + lines("{0} {1}", NUMBERS))
    with pytest.raises(InputError, match=r"cut off.*--skip-lines"):
        graph_of(path)
    assert graph_of(path, skip_lines=top.count("\n")).rows == NUMBERS


@pytest.mark.parametrize("at", [5, 2500])
@pytest.mark.parametrize("later", [{"body": "more wheat"}, {"post": {"text": "more wheat"}}])
def test_a_key_that_changes_stops(at, later, write):
    path = write("a.jsonl", jsonl([{"text": "wheat grows"}] * at + [later] * 3))
    with pytest.raises(InputError, match=f"line {at + 1}: .*--text-column"):
        text_of(path)
    other = "body" if "body" in later else "post.text"
    assert text_of(path, text_columns=["text", other]).column("text")[-1] == "more wheat"


def test_two_columns_of_prose_stop_unless_a_name_tells(write):
    with pytest.raises(InputError, match=r"'Q1' and 'Q2'.*--text-column"):
        text_of(write("a.csv", table(["id", "Q1", "Q2"], ["{n}", "{text}", "{text}"])))
    path = write("a.csv", table(["id", "title", "review"], ["{n}", "On {text}", "{text}"]))
    assert text_of(path).column("text") == TEXTS


def test_the_names_in_a_table_of_weights_are_no_text(write):
    path = write("a.csv", table(["doc", *"abcdefgh"], ["Book {n}", *["0.{n}"] * 8]))
    with pytest.raises(InputError, match="no column holds text"):
        text_of(path)


def test_a_databases_escapes_are_no_words_and_other_backslashes_stay(write):
    path = write("a.tsv", "id\ttext\n1\tup\\nnorth\\\\new\n2\t\\N\n")
    assert text_of(path).column("text") == ["up\nnorth\\new", None]
    path = write("b.tsv", "id\ttext\n1\tthe $\\nu$ particle\n2\tand $\\alpha$ too\n")
    assert text_of(path).column("text")[0] == "the $\\nu$ particle"


def test_escaped_line_ends_do_not_make_documents(write):
    with pytest.raises(InputError, match="backslash"):
        text_of(write("a.tsv", "1\tup\\\nnorth\n2\tdown\\\nsouth\n"))


def test_kept_columns_have_the_type_that_all_their_cells_spell(write, as_if_large):
    row = "a b,2020,0.5,007,2024-01-02,2024-01-02T03:04:05Z,true,1\n"
    names = ["year", "score", "zip", "day", "at", "ok", "late"]
    path = write("a.csv", f"text,{','.join(names)}\n" + row * 2100 + "c,NA,2,1,,,False,soon\n")
    first, *_, last = text_of(path, keep_columns=names).records
    moment = datetime(2024, 1, 2, 3, 4, 5, tzinfo=UTC)
    assert [first[name] for name in names] == [
        2020,
        0.5,
        "007",
        date(2024, 1, 2),
        moment,
        True,
        "1",
    ]
    assert [last[name] for name in names] == [None, 2.0, "1", None, None, False, "soon"]
    path = write("a.jsonl", jsonl([{"text": "a", "year": 2020, "zip": "12345"}] * 2))
    assert text_of(path, keep_columns=["year", "zip"]).records[0] | {"id": 0} == {
        "id": 0,
        "text": "a",
        "year": 2020,
        "zip": "12345",
    }


def test_a_folders_copies_are_no_data_and_a_name_hides_no_edges(write):
    for name in ("t/a.txt", "t/a.txt.bak", "t/b.tmp"):
        folder = write(name, "words").parent
    assert text_of(folder).column("id") == ["a.txt"]
    for name in ("0.part", "meta.csv", "labels.csv", "a.csv.bak"):
        write(f"e/{name}", f"source,target\n{name},x\n")
    folder = write("e/nodes.csv", "id,label\nx,Ex\n").parent
    assert graph_of(folder).rows == [("0.part", "x"), ("labels.csv", "x"), ("meta.csv", "x")]


def test_folders_names_are_columns(tmp_path):
    frame = pa.table({"id": IDS, "text": TEXTS, "year": [2020, 2021] * 12, "site": ["a/b c"] * 24})
    pq.write_to_dataset(frame, tmp_path / "t", ["year", "site"])
    found = text_of(tmp_path / "t", keep_columns=["year", "site"]).records
    assert sorted(found, key=lambda record: int(record["id"][1:])) == frame.to_pylist()


def test_a_partitions_name_is_no_end_of_a_plain_edge_list(write):
    assert (
        graph_of(write("e/day=1/part-00000", lines("{0} {1}", NUMBERS)).parents[1]).rows == NUMBERS
    )


def test_only_the_current_files_of_a_delta_table_count(tmp_path):
    deltalake = pytest.importorskip("deltalake")
    for rows in (NUMBERS, [(f"{u} x", v) for u, v in NAMES]):
        frame = pa.table(list(zip(*rows, strict=True)), ["src", "dst"])
        deltalake.write_deltalake(tmp_path / "a/t", frame, mode="overwrite", partition_by=["src"])
    assert sorted(graph_of(tmp_path / "a/t").rows) == sorted(rows)
    with pytest.raises(InputError, match="Delta table"):
        graph_of(tmp_path / "a")


def test_long_windows_and_skippable_frames(write):
    from xopen import zstd

    options = {zstd.CompressionParameter.window_log: 31}
    packer, skip = zstd.ZstdCompressor(options=options), struct.pack("<II", 0x184D2A50, 2) + b"ab"
    long = packer.compress(TEXT) + packer.flush()
    for packed in (long, skip + long, skip + pa.compress(TEXT, "lz4", asbytes=True) + skip):
        assert graph_of(write("edges", packed)).rows == ROWS


def test_a_strict_workbook_and_a_stray_cell(write, tmp_path):
    book = openpyxl.Workbook()
    for row in [["ID", "Text"], *zip(IDS, TEXTS, strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    with zipfile.ZipFile(tmp_path / "a.xlsx") as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    for kind, strict in [
        ("spreadsheetml/2006/main", "spreadsheetml/main"),
        ("officeDocument/2006/relationships", "officeDocument/relationships"),
    ]:
        old, new = f"schemas.openxmlformats.org/{kind}", f"purl.oclc.org/ooxml/{strict}"
        parts = {name: text.replace(old, new) for name, text in parts.items()}
    assert text_of(write("strict.xlsx", zipped(parts))).records == RECORDS
    for cell in ("CA60000", "XFD1048576"):
        book.active[cell] = "x"
        book.save(tmp_path / "a.xlsx")
        with pytest.raises(InputError, match="stray cell"):
            text_of(tmp_path / "a.xlsx")


def test_json_on_one_line_may_be_longer_than_a_line(write, monkeypatch, as_if_large):
    monkeypatch.setattr(limits, "LINE_BYTES", 5000)
    assert text_of(write("a.json", json.dumps(RECORDS * 800))).records == RECORDS * 800
