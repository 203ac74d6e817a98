"""Paths, folders, archives and streams lead to the right files, and damaged ones are refused."""

import bz2
import gzip
import hashlib
import io
import lzma
import os
import sys
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.readers.reading import graph_of, text_of
from tests.s3 import moto, use  # noqa: F401
from warploom.errors import InputError
from warploom.params.inputs import EdgeInput, TextInput
from warploom.readers.edges import read_part
from warploom.readers.sources import SourceError, find_sources
from warploom.storage.bucket import Bucket

ROWS = [(str(n), str(n * n % 997)) for n in range(400)]
TEXT = "".join(f"{a} {b}\n" for a, b in ROWS).encode()


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def tarred(files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return out.getvalue()


def parquet(_):
    out = io.BytesIO()
    pq.write_table(pa.table(list(zip(*ROWS, strict=True)), ["a", "b"]), out)
    return out.getvalue()


CODECS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
}
PACKERS = CODECS | {
    "zip": lambda data: zipped({"a/edges.txt": data, "readme.html": "<html>", "__MACOSX/._a": "x"}),
    "konect": lambda data: bz2.compress(tarred({"x/out.x": data, "x/meta.x": b"name: x"})),
    "gzip in zip": lambda data: zipped({"edges.gz": gzip.compress(data)}),
    "parquet": parquet,
    "gzipped parquet": lambda data: gzip.compress(parquet(data)),
}


@pytest.mark.parametrize("packer", PACKERS)
def test_packing_is_told_by_content_and_a_cut_is_noticed(packer, write):
    packed = PACKERS[packer](TEXT)
    assert graph_of(write("edges.txt", packed)).rows == ROWS
    for size in (len(packed) // 2, len(packed) - 3):
        with pytest.raises(InputError, match="cut off"):
            graph_of(write("edges.txt", packed[:size]), bad_lines="skip")


@pytest.mark.parametrize("codec", CODECS)
def test_joined_streams_all_count_and_a_damaged_later_one_is_noticed(codec, write):
    packed = CODECS[codec](TEXT)
    assert graph_of(write("edges", packed * 2)).rows == ROWS * 2
    with pytest.raises(InputError, match="damaged"):
        graph_of(write("edges", packed + b"?" + packed[1:]))


@pytest.mark.parametrize("read", [graph_of, text_of])
@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"\xef\xbb\xbf \r\n\r\n", "empty"),
        (gzip.compress(b""), "empty"),
        (zipped({}), "empty"),
        (b"id,text\n", "empty"),
        (b"\n<!-- x -->\n<!DOCTYPE html>\n<html>a b</html>\n", "web page"),
        (b'<?xml version="1.0"?>\n<Error>denied</Error>', "XML"),
        (b"404: Not Found", "error page"),
        (b"version https://git-lfs.github.com/spec/v1\nsize 12\n", "LFS"),
        (b"%PDF-1.7\n1 0 obj\n", "PDF"),
        (bytes(range(256)) * 4, "binary"),
        (zipped({"[Content_Types].xml": "", "word/document.xml": ""}), "office file"),
        ("1 2\n3 4\n".encode("utf-16")[:-1], "cut off"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_data_is_refused(content, message, read, write):
    with pytest.raises(InputError, match=rf"data\.csv\b.*{message}"):
        read(write("data.csv", content), bad_lines="skip")


@pytest.mark.parametrize(
    ("path", "message"),
    [("a.txt", "no such file"), ("*.txt", "matches no files"), ("", "holds no files")],
)
def test_a_path_that_leads_nowhere_is_refused(path, message, tmp_path):
    with pytest.raises(InputError, match=message):
        graph_of(tmp_path / path)


def test_folders_and_globs_give_each_data_file_once(write, tmp_path):
    for name in ("b.txt", "a.txt", "deep/c.txt"):
        write(f"in [1]/{name}", f"{name} x\n")
    for name in (".hidden.txt", "_SUCCESS", "README.md", "nodes.csv"):
        write(f"in [1]/{name}", "no edge\n")
    folder = tmp_path / "in [1]"
    for paths in ([folder], [folder / "**/*.txt"], [folder / "a.txt", folder]):
        assert [row[0] for row in graph_of(*paths).rows] == ["a.txt", "b.txt", "deep/c.txt"]


def test_in_a_folder_or_an_archive_each_plain_file_is_a_document(write, tmp_path):
    files = {"a.txt": b"one\ntwo\n", "b/1": b"", "c.jsonl": b'{"id": "j", "text": "three"}'}
    for name, content in files.items():
        write(f"in/{name}", content)
    read = text_of(tmp_path / "in")
    assert read.column("id") == ["a.txt", "b/1", "j"]
    assert read.column("text") == ["one\ntwo", None, "three"]
    assert text_of(write("in.zip", zipped(files))).column("text") == read.column("text")
    assert text_of(tmp_path / "in/*.txt").column("text") == ["one", "two"]
    assert text_of(tmp_path / "in/*.txt", format="files").column("text") == ["one\ntwo"]


def test_a_pdf_among_documents_is_a_bad_file(write, tmp_path):
    write("in/a.txt", "words")
    write("in/b.pdf", "%PDF-1.7")
    with pytest.raises(InputError, match=r"b\.pdf.*--bad-lines skip"):
        text_of(tmp_path / "in")
    assert text_of(tmp_path / "in", bad_lines="skip").column("id") == ["a.txt"]


def test_generated_ids_are_unique_and_outlast_a_new_file(write, tmp_path):
    write("x/part.txt", "a\nb\n")
    before = text_of(tmp_path / "*/part.txt").column("id")
    write("a/part.txt", "c\n")
    assert text_of(tmp_path / "*/part.txt").column("id") == ["a/part.txt:1", *before]
    named = text_of(tmp_path / "x/part.txt", tmp_path / "a/part.txt").column("id")
    assert len(set(named)) == 3


@pytest.mark.slow
def test_very_many_files_come_in_runs_of_which_a_new_file_changes_one(write, tmp_path):
    for n in range(1100):
        write(f"in/{n:04}.txt", f"text {n}")

    def keys():
        return {source.key(TextInput()) for source in find_sources([tmp_path / "in"], "text")}

    before = keys()
    write("in/0500a.txt", "new")
    assert len(before) < 30
    assert len(before - keys()) == 1
    assert text_of(tmp_path / "in").column("text")[500:503] == ["text 500", "new", "text 501"]


def test_a_key_follows_content_options_and_vocabulary_but_not_the_folder(write):
    def key(path, **options):
        return find_sources([path], "text")[0].key(TextInput(**options))

    path = write("a/x.ldac", "1 0:1\n")
    assert find_sources([path], "text")[0].digest() == hashlib.sha256(b"1 0:1\n").hexdigest()
    keys = [key(path), key(path, format="lines"), key(write("c/x.ldac", "1 0:2\n"))]
    assert key(write("b/x.ldac", "1 0:1\n")) == keys[0]
    for word in "ab":
        write("a/x.ldac.vocab", word)
        keys += [key(path), key(path.parent / "../b/x.ldac", vocabulary_file=write("v", word))]
    assert len(set(keys)) == 7


@pytest.mark.parametrize("added", [b"1 2\n", b"1"])
def test_a_file_that_changes_meanwhile_is_not_taken(added, write):
    (source,) = find_sources([write("edges.txt", TEXT)], "edges")
    write("edges.txt", TEXT + added)
    with pytest.raises(SourceError, match="changed"):
        read_part(source, EdgeInput())


def test_standard_input_and_pipes(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(TEXT))))
    assert graph_of("-").rows == ROWS
    out, into = os.pipe()
    os.write(into, b"a line\n")
    os.close(into)
    assert text_of(f"/dev/fd/{out}").column("text") == ["a line"]
    os.close(out)


def test_a_name_that_is_not_unicode(tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.txt")).write_text("words")
    assert text_of(tmp_path).column("id") == ["caf\\xe9.txt"]


@pytest.mark.slow
def test_s3_objects_folders_and_globs(moto, monkeypatch):  # noqa: F811
    address = use(monkeypatch, moto)
    objects = {"e/a.gz": gzip.compress(TEXT), "e/deep/b.gz": b"x y\n", "t/a.ldac": b"1 0:2\n"}
    for key, content in (objects | {"t/a.ldac.vocab": b"word\n"}).items():
        Bucket(address).write(key, content)
    assert graph_of(f"{address}/e/a.gz").rows == graph_of(f"{address}/e/*.gz").rows == ROWS
    for path in ("e/", "**/*.gz"):
        assert graph_of(f"{address}/{path}").rows == [*ROWS, ("x", "y")]
    for path in ("t", "t/a.ldac", "t/*.ldac"):
        assert text_of(f"{address}/{path}").column("tokens") == [["word", "word"]]
    with pytest.raises(InputError, match="matches no files"):
        graph_of(f"{address}/missing.txt")


def test_an_address_is_shown_without_its_login():
    with pytest.raises(InputError) as refusal:
        graph_of("s3://name:hunter2@bucket/edges.txt")
    assert "hunter2" not in str(refusal.value)


def test_a_citation_graph_is_no_notice_about_the_folder(write):
    write("in/CITATION.cff", "title: Who cites whom\n")
    assert graph_of(write("in/citation-2020.tsv", "1\t2\n").parent).rows == [("1", "2")]


def test_a_vocabulary_is_one_file(write):
    write("words/a", "x\n")
    with pytest.raises(InputError, match="several files"):
        text_of(write("a.ldac", "1 0:1\n"), vocabulary_file=write("words/b", "y\n").parent)
