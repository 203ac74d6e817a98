"""Buckets as other tools fill them and as administrators restrict them."""

import re
from contextlib import closing

import pytest

from tests.readers.reading import graph_of, text_of
from tests.s3 import KEYS, Line, client_for, minio, moto, use  # noqa: F401
from warploom.doubts import collecting
from warploom.errors import InputError, StoreError
from warploom.storage.backend import UnreachableError
from warploom.storage.bucket import Bucket

pytestmark = pytest.mark.slow

CORPUS = {"c.ldac": b"1 0:2\n", "c.ldac.vocab": b"word\n"}


def reply(status, code):
    body = f"<Error><Code>{code}</Code><Message>{KEYS}</Message></Error>"
    head = f"HTTP/1.1 {status} No\r\nContent-Length: {len(body)}\r\nConnection: close\r\n\r\n"
    return (head + body).encode()


class Folder:
    """A new folder in the bucket, behind a line that can refuse requests."""

    def __init__(self, port, line, monkeypatch):
        self.line, self.address = line, use(monkeypatch, line.port)
        self._client = client_for(port)

    def put(self, objects):
        for key, content in objects.items():
            full = f"{self.address.removeprefix('s3://tests/')}/{key}"
            self._client.put_object(Bucket="tests", Key=full, Body=content)

    def forbid(self, pattern):
        refusal = reply(403, "AccessDenied")
        self.line.loses = lambda request: refusal if re.match(pattern.encode(), request) else None

    def rows(self, path):
        return sorted(graph_of(f"{self.address}/{path}").rows)


@pytest.fixture
def folder(moto, monkeypatch):  # noqa: F811
    with closing(Line(moto)) as line:
        yield Folder(moto, line, monkeypatch)


def test_folder_markers_are_no_files(folder):
    markers = ("e", "e/", "e/empty/", "e/a/", "e/a/b/", "e/a_$folder$", "e/c")
    folder.put(dict.fromkeys(markers, b"") | {"e/a/b/1.txt": b"a b\n", "e/c/d/2.txt": b"c d\n"})
    for path in ("e", "e/", "e/*", "e/**/*.txt"):
        assert folder.rows(path) == [("a", "b"), ("c", "d")]
    assert text_of(f"{folder.address}/e").column("id") == ["a/b/1.txt", "c/d/2.txt"]


def test_numbers_in_keys_count_by_value(folder):
    folder.put({f"e/day-{day}.txt": b"ants dig\n" for day in (9, 10)})
    assert text_of(f"{folder.address}/e").column("id") == ["day-9.txt", "day-10.txt"]
    assert text_of(f"{folder.address}/e/*").column("id") == ["day-9.txt:1", "day-10.txt:1"]


def test_every_object_is_read_whatever_its_key(folder):
    keys = ("e/1.txt", "e//1.txt", "e/a//2.txt", "e/a/2.txt", "e/a b+%20é#?.txt", "e/full/")
    folder.put({key: f"a v{at}\n".encode() for at, key in enumerate(keys)})

    def read(path):
        return [int(target[1:]) for _, target in folder.rows(path)]

    assert read("e") == [0, 1, 2, 3, 4, 5]
    assert read("e/*.txt") == [0, 1, 4]
    assert read("e/*/2.txt") == [2, 3]
    assert read("e//1.txt") == [1]


def test_a_reader_who_may_not_list_can_read_a_file(folder):
    """To such a reader, S3 answers 403 for every key that is missing."""
    folder.put({"a.txt": b"one\ntwo\n", "c.ldac": CORPUS["c.ldac"], "c.vocab": b"word\n"})
    folder.forbid(r"\S+ (?!\S+/(a\.txt|c\.ldac|c\.vocab) )")
    assert text_of(f"{folder.address}/a.txt").column("text") == ["one", "two"]
    assert text_of(f"{folder.address}/c.ldac").column("tokens") == [["word", "word"]]
    with pytest.raises(StoreError, match=r"b\.txt.*AccessDenied") as refusal:
        text_of(f"{folder.address}/b.txt")
    assert not isinstance(refusal.value, UnreachableError)
    assert not any(key in str(refusal.value) for key in KEYS.values())


def test_a_reader_who_may_only_look_inside_a_folder_can_read_it(folder):
    folder.put({"e/1.txt": b"a b\n"})
    folder.forbid(r"HEAD|GET \S+prefix=\w+(/|%2F)e[& ]")
    assert folder.rows("e") == folder.rows("e/*.txt") == [("a", "b")]


@pytest.mark.parametrize("path", ["c.ldac", "", "*.ldac"])
def test_a_forbidden_vocabulary_ends_the_run(folder, path):
    folder.put(CORPUS)
    folder.forbid(r"\S+ [^? ]+\.vocab ")
    with pytest.raises(StoreError, match=r"c\.ldac\.vocab: AccessDenied.*s3:GetObject"):
        text_of(f"{folder.address}/{path}")


def test_a_vocabulary_that_cannot_even_be_listed_is_missed_aloud(folder):
    folder.put(CORPUS)
    folder.forbid(r"\S+ (?!\S+/c\.ldac )")
    with collecting() as doubts:
        text_of(f"{folder.address}/c.ldac")
    assert "found no vocabulary" in doubts[0]


def test_an_object_that_goes_or_is_cut_short_is_an_error(folder):
    folder.put({"1.txt": b"a b\n", "2.txt": b"c d\n"})

    def answer(bytes_):
        folder.line.loses = lambda request: bytes_ if b"/2.txt " in request else None

    answer(reply(404, "NoSuchKey"))
    with pytest.raises(InputError, match=r"2\.txt was removed"):
        folder.rows("")
    answer(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nc d\n\r\nbroken\r\n")
    with pytest.raises(UnreachableError, match=r"2\.txt"):
        folder.rows("")


def test_a_missing_bucket_is_named(folder):
    with pytest.raises(StoreError, match=r"s3://no-such-bucket.*NoSuchBucket"):
        graph_of("s3://no-such-bucket/edges.txt")


@pytest.mark.parametrize("server", ["moto", "minio"])
def test_the_endpoint_for_s3_alone_may_be_http(server, request, monkeypatch, tmp_path):
    port = request.getfixturevalue(server)
    address = use(monkeypatch, port)
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"https://127.0.0.1:{port}")  # which it overrules
    monkeypatch.setenv("AWS_PROFILE", "absent")  # profiles are not read
    Bucket(address).write("e.txt", b"a b\n")
    assert graph_of(f"{address}/e.txt").rows == graph_of(address).rows == [("a", "b")]


def test_a_store_passes_over_folder_markers(folder):
    folder.put({"": b"", "pins/": b"", "pins/a/": b"", "pins/empty": b"", "pins/full": b"x"})
    for inside in ("", "pins"):
        listed = Bucket(folder.address).under(inside)
        assert [file.key for file in listed] == ["pins/empty", "pins/full"]


def test_a_store_names_an_object_that_cannot_be_its_own(folder):
    folder.put({"objects//notes.txt": b"x"})
    with pytest.raises(StoreError, match=r"objects//notes\.txt.*Move it") as refusal:
        Bucket(folder.address).under("objects")
    assert not isinstance(refusal.value, UnreachableError)
