"""Deletions and windows leave the graph that the remaining rows would give by themselves."""

import random
from datetime import date, timedelta

import pyarrow as pa
import pytest

import warploom
from tests.pipeline.steps import run_steps
from warploom.doubts import collecting
from warploom.errors import InputError
from warploom.params.inputs import EdgeInput
from warploom.pipeline import edge_parts
from warploom.readers.edges import read_edges

MARKS = {"time_column": "day", "deleted_column": "gone"}
FIRST = date(2015, 2, 1)


def write(path, rows, header="source,target,day,gone"):
    lines = (",".join("" if cell is None else str(cell) for cell in row) for row in rows)
    path.write_text("\n".join([header, *lines, ""]))
    return path


def drawn(seed, count, spell):
    draw = random.Random(seed)
    days = [None, *(FIRST + timedelta(n) for n in range(10))]
    ends = [spell(n) for n in range(14)]
    return [
        (*draw.choices(ends, k=2), draw.choice(days), draw.random() < 0.3) for _ in range(count)
    ]


def remaining(rows, first, last):
    """Replays the rows one by one."""
    kept = []
    for a, b, day, gone in rows:
        if last and day and day > last:
            continue
        if gone:
            kept = [row for row in kept if {*row} != {a, b}]
        elif not last or (day and day >= first):
            kept.append((a, b))
    return kept


def figures(result):
    return result.table().to_pydict(), result.triangles, result.repeats, result.self_loops


@pytest.mark.parametrize(
    "spell", [int, "v{}".format, lambda n: n - 2**40], ids=["int", "text", "wide"]
)
@pytest.mark.parametrize("seed", range(4))
def test_random_changes_give_what_a_fresh_file_does(device, tmp_path, monkeypatch, seed, spell):
    monkeypatch.setattr("warploom.graphs.rows.PIECE_ROWS", 70)
    nights = [drawn(10 * seed + night, 100, spell) for night in range(3)]
    paths = [write(tmp_path / f"{n}.csv", rows) for n, rows in enumerate(nights)]
    timing, first, last = [
        ({}, None, None),
        ({"as_of": "2015-02-07"}, FIRST, date(2015, 2, 7)),
        ({"as_of": "2015-02-07", "window": "3d"}, date(2015, 2, 5), date(2015, 2, 7)),
        ({"as_of": "2015-02-10", "window": "1w"}, date(2015, 2, 4), date(2015, 2, 10)),
    ][seed]
    found = warploom.count_triangles(paths, device=device.kind, **MARKS, **timing)
    left = remaining([row for rows in nights for row in rows], first, last)
    fresh = warploom.count_triangles(
        write(tmp_path / "fresh.csv", left, "source,target"), device="cpu"
    )
    assert figures(found) == figures(fresh)


def test_an_edge_goes_in_either_direction_and_spelling_and_comes_back(tmp_path):
    rows = [("a", 1, None, 0), (1, "b", None, 0), ("b", "a", None, 0), ("a", "c", None, 0)]
    base = write(tmp_path / "1.csv", rows)
    gone = write(
        tmp_path / "2.csv", [("1.0", "a", "yes"), ("c", "a", "true")], "source,target,gone"
    )
    back = write(tmp_path / "3.csv", [("a", 1)], "source,target")
    without = warploom.count_triangles([base, gone], deleted_column="gone")
    assert (without.triangles, without.table()["id"].to_pylist()) == (0, ["1", "b", "a"])
    assert warploom.count_triangles([base, gone, back], deleted_column="gone").triangles == 1


def test_a_window_is_whole_days_in_the_zone_and_spares_files_without_times(cli, tmp_path):
    times = ["2015-02-20T23:30Z", "2015-02-21 00:00", "2015-02-23 23:59", "2015-02-23T23:30Z", None]
    rows = [("hub", f"v{n}", time) for n, time in enumerate(times)]
    timed = write(tmp_path / "timed.csv", rows, "source,target,day")
    always = write(tmp_path / "always.csv", [("hub", "old")], "source,target")
    window = {"time_column": "day", "window": "3d", "as_of": "2015-02-23"}
    for zone, ids in (("UTC", "v1 v2 v3"), ("Europe/Paris", "v0 v1 v2")):
        with collecting() as doubts:
            found = warploom.count_triangles([timed, always], **window, timezone=zone)
        assert found.table()["id"].to_pylist() == ["hub", *ids.split(), "old"]
        assert doubts == [
            "Edge rows without a time are in no window: 1.",
            f"Edges in files without the time column, such as {always}, are in every window.",
        ]
    flags = ("--time-column", "day", "--window", "3d", "--as-of", "2015-02-22", "--json")
    assert cli("triangles", timed, *flags).json["edges"] == 2


def test_a_data_frame_has_a_window_too():
    frame = pa.table({"source": [1, 2, 3, 3], "target": [2, 3, 1, 4], "year": [2015] * 3 + [2016]})
    found = warploom.count_triangles(frame, time_column="year", as_of=2015)
    assert (found.triangles, found.vertices) == (1, 3)


@pytest.mark.parametrize(
    ("day", "options", "said"),
    [
        ("soon", MARKS, r"links.csv, line 3: expected a time"),
        ("03/04/2015", MARKS, r"links.csv, line 3: the date could be"),
        (FIRST, {"deleted_column": "removed"}, "No input has a column 'removed'"),
        (FIRST, {"window": "3d"}, "--window needs each row's time"),
        (FIRST, {**MARKS, "as_of": 2014}, "has no edge left"),
    ],
)
def test_what_cannot_be_placed_in_time_is_refused(tmp_path, day, options, said):
    path = write(tmp_path / "links.csv", [("a", "b", FIRST, 0), ("b", "c", day, 0)])
    with pytest.raises(InputError, match=said):
        warploom.count_triangles(path, **options)


def test_a_later_piece_settles_whether_the_day_comes_first(tmp_path, monkeypatch):
    monkeypatch.setattr("warploom.graphs.rows.PIECE_ROWS", 1)
    path = write(tmp_path / "links.csv", [("a", "b", "03/04/2015", 0), ("b", "c", "03/13/2015", 0)])
    edges, _ = read_edges(EdgeInput(paths=path, **MARKS))
    days = edges.times.astype("datetime64[us]").astype("datetime64[D]")
    assert days.tolist() == [date(2015, 3, 4), date(2015, 3, 13)]


def test_a_window_that_slides_parses_nothing_again(tmp_path):
    rows = drawn(1, 400, "v{}".format)
    edges = {"paths": write(tmp_path / "links.csv", rows), **MARKS}
    for night, last in enumerate(FIRST + timedelta(n) for n in (4, 5, 9)):
        run = run_steps(tmp_path / "store", edges=edges, window="5d", as_of=str(last))
        assert (run.reused["ingest_edges"], run.reused["graph"]) == (night > 0, False)
        fresh = warploom.count_triangles(remaining(rows, last - timedelta(4), last))
        assert figures(run.load(run.refs["triangles"])) == figures(fresh)
    times = pa.concat_arrays(edge_parts.row_times(run, run.refs["ingest_edges"]))
    assert times.cast(pa.date32()).to_pylist() == [day for _, _, day, gone in rows if not gone]
