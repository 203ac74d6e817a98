"""`warploom inspect` tells what would be read, and its flags read the same."""

import gzip
import json
import shlex
import tomllib
from pathlib import Path

import openpyxl
import pytest

from tests.readers.reading import graph_of, text_of
from tests.readers.test_sources import tarred, zipped
from warploom.readers import limits

EXPORTS = Path(__file__).parents[1] / "exports"


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("badge_contacts.dat", "edges"),
        ("partitioned_by_source", "edges"),
        ("warehouse_default_export", "edges"),
        ("from_igraph.graphml", "edges"),
        ("pages_of_posts.jsonl", "text"),
        ("library_export.ris", "text"),
        ("survey_three_header_rows.csv", "text"),
        ("line_breaks_in_cells.xlsx", "text"),
        ("text_job_output", "text"),
    ],
)
def test_its_keys_and_its_flags_pin_down_what_is_read(name, kind, cli):
    path, read = EXPORTS / name, graph_of if kind == "edges" else text_of
    (found,) = cli("inspect", path, "--json").json
    keys = tomllib.loads(cli("inspect", path).out.partition("pipeline file:")[2])
    assert (found["kind"], keys) == (kind, {kind: found["options"]})
    assert read(path, **keys[kind])[0] == read(path)[0]
    (again,) = cli("inspect", path, "--as", kind, *shlex.split(found["flags"]), "--json").json
    assert (again["rows"], again["options"]) == (found["rows"], found["options"])


def test_it_says_what_it_took_and_why(cli, tmp_path):
    (path := tmp_path / "a.csv").write_bytes("Calls\n\nt;from;to\n1;Zoë;\x1bBo\n".encode("cp1252"))
    said = cli("inspect", path).out
    for part in ("table, in cp1252", "'from' and 'to', by their names", "Zoë", "--skip-lines 2"):
        assert part in said
    assert "\x1b" not in said


def test_a_file_that_can_be_read_in_two_ways_stops_here_too(cli):
    outcome = cli("inspect", EXPORTS / "pandas_numbered_header.csv")
    assert (outcome.status, "--header" in outcome.err) == (2, True)


POST = {"id": 1, "text": "wheat grows in the field"}
LARGE = {
    "a.txt": b"1 2\n" * 3000,
    "a.jsonl": (json.dumps(POST) + "\n").encode() * 300,
    "a.json": json.dumps({"data": [POST] * 300}).encode()[:-9],
    "a.ris": b"TY  - JOUR\nTI  - wheat grows here\nER  - \n" * 300,
    "a.bib": b"@article{k, title = {wheat grows here}}\n" * 300,
    "a.gml": b"graph [" + b"node [ id 1 ] edge [ source 1 target 1 ]\n" * 300,
}
PACKERS = [
    bytes,
    gzip.compress,
    lambda d: zipped({"a": d}),
    lambda d: gzip.compress(tarred({"a": d})),
]


@pytest.mark.parametrize("pack", PACKERS)
@pytest.mark.parametrize("name", LARGE)
def test_it_reads_no_more_than_the_start(name, pack, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "GLANCE_BYTES", 500)
    (path := tmp_path / name).write_bytes(pack(LARGE[name] + b'\n"{ broken\n'))
    (found,) = cli("inspect", path, "--json").json
    assert len(found["rows"]) == 5


@pytest.mark.parametrize(("glance", "status"), [(1 << 20, 2), (500, 0)])
def test_it_prints_no_flags_for_ends_that_share_no_id(glance, status, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "GLANCE_BYTES", glance)
    rows = "".join(f"book{n},writer{n % 9}\n" for n in range(900))
    (path := tmp_path / "a.csv").write_text("title,author\n" + rows)
    outcome = cli("inspect", path, "--as", "edges")
    assert (outcome.status, "share no id" in outcome.out + outcome.err) == (status, True)
    assert "--source-column" not in outcome.out


NODES = [{"id": n} for n in range(3000)]
LATE = {
    "a.json": json.dumps({"nodes": NODES, "links": [{"source": 1, "target": 2}]}),
    "b.json": json.dumps({"source": dict.fromkeys(range(3000), 1), "target": {}}),
    "a.jsonl": (json.dumps({"results": [{"source": 1, "target": 2}] * 50}) + "\n") * 9,
    "a.graphml": "<graphml>\n" + '<node id="a"/>\n' * 3000 + "</graphml>",
}


@pytest.mark.parametrize("name", LATE)
def test_what_lies_past_its_glance_is_no_fault(name, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "GLANCE_BYTES", 500)
    (path := tmp_path / name).write_text(LATE[name])
    (found,) = cli("inspect", path, "--as", "edges", "--json").json
    assert found["rows"] == [{"source": "1", "target": "2"}] * 5 * (name == "a.jsonl")


def test_it_pins_nothing_that_a_later_part_lacks(cli, tmp_path):
    rows = [f"{n},{n + 1}\n" for n in range(2, 12)]
    (tmp_path / "xaa").write_text("source,target\n" + "".join(rows[:5]))
    (tmp_path / "xab").write_text("".join(rows[5:]))
    (found,) = cli("inspect", tmp_path / "xa*", "--as", "edges", "--json").json
    assert found["options"] == {"separator": ","}
    assert len(graph_of(tmp_path / "xa*", **found["options"]).rows) == 10


def test_it_shows_the_first_rows_of_a_large_workbook(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "GLANCE_BYTES", 1500)
    book = openpyxl.Workbook()
    for row in [("id", "text"), *((n, f"wheat grows in field {n}") for n in range(2000))]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    (found,) = cli("inspect", tmp_path / "a.xlsx", "--as", "text", "--json").json
    assert found["rows"][4] == {"id": "4", "text": "wheat grows in field 4"}
