"""Where a GPU takes plain lines, all comes out as if the general reader had read them."""

import gzip
import random
from dataclasses import replace
from unittest.mock import patch

import pytest

from tests.readers.reading import plain_graph
from warploom.doubts import collecting
from warploom.errors import InputError
from warploom.gpu_kernels.strings import numberer
from warploom.graphs.home import Home
from warploom.graphs.rows import Gatherer
from warploom.params.compute import ComputeParams
from warploom.params.inputs import EdgeInput
from warploom.readers.edges import read_edges
from warploom.readers.graphs import plain
from warploom.readers.ledger import Ledger
from warploom.readers.rows import edges_of
from warploom.readers.sources import find_sources

LINES = "".join(f"W{n % 37},W{n * n % 41}\n" for n in range(300))
HEADER = "source,target\n"
ODD = [
    *("", ",", "W1", "W1,", ",W1", "W1,W2,W3", "W1,,W2", " W1 , W2", "W1,W2\r\r", "W1\rW2,W3"),
    *('"W1","W2"', '"W1', "# W1,W2", "#W1,W2", "// W1,W2", "---,1", "(2400 rows)", "(9 rows)"),
    *("Total,2400", "source,target", "target,source", "NULL,W1", "W1,\\N", "NA,W1", "W1,#N/A"),
    *("W1,W2;W3", "W1,[W2]", "W1,1.2E+11", "Zo\u00eb1,W2", "\ufeffW1,W2", "W1," + "9" * 5000),
    *("7,7.0", "007,7", "10.1000/A1,10.1000/a1", "a_1@b.org,https://c.org/1-2"),
]


def outcome(path, device, limit, options):
    home = Home(ComputeParams(device=device, memory_limit=limit))
    try:
        with collecting() as doubts:
            edges, (report,) = read_edges(EdgeInput(paths=path, **options), home=home)
    except InputError as error:
        return str(error)
    said = [each.partition(" They are in")[0] for each in doubts]
    return plain_graph(edges).rows, edges.names, replace(report, bad_lines=None), said


def assert_alike(folder, content, limit=None, **options):
    """Gives the number of rows that the GPU took."""
    (path := folder / "links.csv").write_bytes(
        content if isinstance(content, bytes) else content.encode()
    )
    scan, taken = Gatherer.scan, []

    def noted(*arguments):
        taken.append(scan(*arguments))
        return taken[-1]

    with (
        patch.object(plain, "_LARGE_BYTES", 0),
        patch.object(numberer, "_LINES_BYTES", 2000),
        patch.object(Gatherer, "scan", noted),
    ):
        assert outcome(path, "cuda", limit, options) == outcome(path, "cpu", None, options)
    return sum(each[1] for each in taken if each)


@pytest.mark.parametrize(
    ("content", "options", "rows"),
    [
        (HEADER + LINES, {}, 300),
        (LINES, {}, 300),
        (HEADER + LINES[:-1], {}, None),
        ("\ufeff" + (HEADER + LINES).replace("\n", "\r\n"), {}, 300),
        ("# Nodes: 41 Edges: 300\n" + LINES.replace(",", "\t"), {}, 300),
        ("# Nodes: 41 Edges: 301\n" + LINES.replace(",", " "), {}, 300),
        ("A title\n\n" + HEADER + LINES, {"skip_lines": 1}, 300),
        ("n,target,source,w\n1," + LINES.replace("\n", ",-.5\n1,")[:-2], {}, 300),
        (HEADER + LINES, {"limit": 1 << 20}, 300),
        (HEADER + LINES, {"limit": 1 << 12}, None),
        (HEADER + LINES.replace("W", ""), {}, 0),
        (HEADER + LINES.replace("W", "W-"), {"split": "-"}, 0),
        (HEADER + LINES, {"comment": "W3"}, 0),
        (f"w1,w2\n{LINES}w1,w2\n{LINES}", {"header": True}, 0),
        (
            "source,target,d\n" + LINES.replace("\n", ",1\n") + "W1,W1,0\n",
            {"deleted_column": "d"},
            0,
        ),
        (gzip.compress((HEADER + LINES).encode()), {}, 0),
        ((HEADER + LINES).encode("utf-16"), {}, 0),
    ],
    ids=lambda each: "" if isinstance(each, str | bytes) else None,
)
def test_the_gpu_takes_what_is_plain(gpu, tmp_path, content, options, rows):
    taken = assert_alike(tmp_path, content, **options)
    assert taken == rows if rows is not None else taken < 300


@pytest.mark.parametrize("line", ODD, ids=lambda line: ascii(line[:20]))
def test_the_general_reader_goes_on_from_an_odd_line(gpu, tmp_path, line):
    """It comes after the rows from which the file's form is told."""
    for after, options in (("", {}), (LINES, {"bad_lines": "skip"})):
        assert assert_alike(tmp_path, f"{HEADER}{LINES * 8}{line}\n{after}", **options) > 2000


@pytest.mark.parametrize("line", ["Total,2400", "W50,W51;W52", "(2401 rows)"])
def test_a_last_line_without_an_end_is_judged_by_those_above_it(gpu, tmp_path, line):
    assert assert_alike(tmp_path, f"{HEADER}{LINES * 8}W51,W52\n{line}") > 2000


@pytest.mark.parametrize("seed", range(20))
def test_any_changed_byte_is_read_alike(gpu, tmp_path, seed):
    draw, content = random.Random(seed), bytearray((HEADER + 9 * LINES).encode())
    for _ in range(2):
        content[draw.randrange(17_000, len(content))] = draw.choice([*range(128), *b",\n\r" * 10])
    assert_alike(tmp_path, bytes(content), bad_lines="skip")


def test_reading_goes_on_at_the_byte_and_the_line_where_a_scan_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(plain, "_LARGE_BYTES", 0)
    (path := tmp_path / "links.csv").write_text(f"{HEADER}{LINES}W98,W99\nW1,\n")
    options = EdgeInput(paths=path, bad_lines="skip")
    ledger, pieces = Ledger("", options, tmp_path / "bad"), {len(HEADER): (len(LINES), 300)}
    (source,) = find_sources([path], "edges")
    (ends,) = edges_of(
        source, options, ledger, at_once=True, scan=lambda _, at, form: pieces.get(at)
    )
    assert (ends.src.to_pylist(), ledger.report().rows) == (["W98"], 301)
    assert '"place": 303' in (tmp_path / "bad").read_text()
