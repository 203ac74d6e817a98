"""Past each limit a file is refused, and a refusal at full size stays under a cap on memory."""

import bz2
import gzip
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.readers.reading import graph_of, text_of
from tests.readers.test_sources import zipped
from warploom.doubts import collecting
from warploom.errors import InputError
from warploom.readers import limits

BANNER = "%%MatrixMarket matrix coordinate real general\n"


@pytest.fixture
def low_limits(monkeypatch, as_if_large):
    for name in ("LINE_BYTES", "JSON_BYTES", "EXPANSION_FLOOR"):
        monkeypatch.setattr(limits, name, 10_000)
    monkeypatch.setattr(limits, "EXPANSION", 10)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", "a\n" + "b " * 6000, "line 2: the line is longer"),
        ("a.csv", 'id,text\n1,"' + "b\n" * 20_000 + '"\n', "line 2: .*past the limit"),
        ("in/a.txt", "b\n" * 6000, "the document is past"),
        ("a.json", "[\n" + '{"text": "a"},\n' * 1000 + "{}]", "one JSON value is larger"),
        ("a.json", '{"a":' * 300 + "1" + "}" * 300, "nested deeper"),
        ("a.jsonl", '{"text":' + "[" * 5000, "line 1: .*nested deeper"),
        ("a.gz", gzip.compress(b"a b\n" * 100_000), "decompression limit"),
        ("a.zip", zipped({"a": "a b\n" * 100_000}), "decompression limit"),
        (
            "a.zip",
            zipped({str(n): gzip.compress(b"a\n" * 4000) for n in range(9)}),
            "decompression",
        ),
        ("a.zip", zipped({"a": zipped({"b": zipped({"c": zipped({"d": "x"})})})}), "nested"),
        ("a.ldac", f"1 0:{10**12}\n", "more tokens than the limit"),
        ("a.ldac", "1 0:9000\n" * 9, "decompression limit"),
        ("a.ldac", f"1 {10**12}:1\n", "vocabulary's limit"),
        ("a.mm", BANNER + f"1 {10**9} 1\n1 1 1\n", "vocabulary's limit"),
        ("a.mm", BANNER + f"{10**9} 1 1\n1 1 1\n", "declares 1,000,000,000 documents"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_text_past_a_limit_is_refused(name, content, message, write, low_limits):
    path = write(name, content)
    with pytest.raises(InputError, match=message):
        text_of(path.parent if "/" in name else path)


@pytest.mark.parametrize("top", [BANNER + "{0} {0} 1", "p edge {0} 1", "*Vertices {0}\n*Edges"])
@pytest.mark.parametrize("count", [10**9, 16_700_000])
def test_a_few_bytes_cannot_declare_millions_of_vertices(top, count, write):
    with pytest.raises(InputError, match=f"declares {count:,} vertices"):
        graph_of(write("graph", top.format(count) + "\n1 2\n"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.metis", "16700000 1\n2\n1\n"),
        ("a.mtx", BANNER + "2 16700000 1\n1 2 1\n"),
        ("a.mtx", BANNER.replace("coordinate", "array") + "16700000 16700000\n1\n"),
    ],
)
def test_no_other_header_can_declare_them(name, content, write):
    with pytest.raises(InputError, match="declares 16,700,000 vertices"):
        graph_of(write(name, content))


def test_many_small_files_cannot_declare_them_together(write):
    path = write("a.zip", zipped({f"{n}.gr": "p edge 1000000 1\ne 1 2\n" for n in range(17)}))
    with pytest.raises(InputError, match="declares 1,000,000 vertices"):
        graph_of(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.uci", "16700000\n2\n1\n1 1 1\n", "declares 16,700,000 documents"),
        ("a.mm", BANNER + "16700000 2 1\n1 1 1\n", "declares 16,700,000 documents"),
        ("a.ldac", "1 0:16000000\n", "16,000,000 tokens"),
        ("a.uci", "1\n1\n1\n1 1 16000000\n", "16,000,000 tokens"),
    ],
)
def test_a_few_bytes_cannot_declare_millions_of_documents_or_tokens(name, content, message, write):
    with pytest.raises(InputError, match=message):
        text_of(write(name, content))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.ldac", "2 9999990:1 7:2\n1 7:1\n"),
        ("a.uci", "2\n9999999\n3\n1 9999990 1\n1 7 2\n2 7 1\n"),
        ("a.mm", BANNER + "2 9999999 3\n1 9999990 1\n1 7 2\n2 7 1\n"),
    ],
)
def test_numbered_words_are_only_those_in_use(name, content, write):
    read = text_of(write(name, content))
    assert len(read.vocabulary) == 2
    assert read.vocabulary == ["7", "9999990"]
    assert read.counts == [{"9999990": 1, "7": 2}, {"7": 1}]


def test_a_few_bytes_of_arrow_cannot_hold_any_number_of_rows(tmp_path):
    table = pa.table({"text": pa.nulls(5_000_000)})
    with pa.ipc.new_file(tmp_path / "a.arrow", table.schema) as writer:
        writer.write_table(table)
    with pytest.raises(InputError, match="5,000,000 rows"):
        text_of(tmp_path / "a.arrow", text_columns="text")


def test_a_run_can_keep_the_warnings_about_ids(write):
    with collecting() as doubts:
        graph_of(write("a.csv", "source,target\nAnn,ann\n"))
        graph_of(write("b.txt", "".join(f"{n} {n + 1}\n" for n in range(20)) + "1 x\n"))
    assert [doubt[:11] for doubt in doubts] == ["Ids that di", "The ids are"]


def test_a_few_bytes_of_parquet_cannot_hold_any_number_of_rows(tmp_path, low_limits):
    pq.write_table(pa.table({"a": [1] * 100_000, "b": [2] * 100_000}), tmp_path / "a.parquet")
    with pytest.raises(InputError, match="decompression limit"):
        graph_of(tmp_path / "a.parquet")


@pytest.mark.parametrize("stays_coded", [False, True])
def test_a_dictionary_cannot_repeat_a_long_text_without_end(stays_coded, tmp_path):
    texts = pa.DictionaryArray.from_arrays([0] * 100_000, ["word " * 400_000])
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"text": texts}), path, compression="zstd", store_schema=stays_coded)
    with pytest.raises(InputError, match="decompression limit"):
        text_of(path)


def test_a_stray_quote_in_a_large_tab_separated_file_opens_no_cell(write, low_limits):
    rows = [("a", '"b'), *[("c", "d")] * 5000]
    assert (
        graph_of(write("a.tsv", "from\tto\n" + "".join(f"{u}\t{v}\n" for u, v in rows))).rows
        == rows
    )


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads its peak memory from /proc")
@pytest.mark.parametrize("kind", ["graph_of", "text_of"])
@pytest.mark.parametrize("unit", [b"a", b"\n", b"1 2\n", b'1,"a\n'])
def test_a_bomb_of_ten_gigabytes_is_refused_in_under_a_gigabyte(unit, kind, write):
    path = write("bomb.bz2", bz2.compress(unit * (1_000_000 // len(unit))) * 10_000)
    program = (
        f"import sys, warploom; from tests.readers.reading import {kind}\n"
        f"try: {kind}(sys.argv[1])\n"
        "except warploom.InputError: print(open('/proc/self/status').read().split('VmHWM:')[1])"
    )
    said = subprocess.check_output([sys.executable, "-c", program, path], text=True, timeout=120)
    assert int(said.split()[0]) < 1_000_000
