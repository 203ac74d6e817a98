"""The guard against shrinking tells a window that slides from data that fell."""

import pytest

from tests.pipeline.steps import run_steps


def write(path, rows_by_day):
    days = [day for day, rows in rows_by_day.items() for _ in range(rows)]
    rows = (f"{n},2015-02-{day:02},ant bee w{n % 5}x,{n},{n + 1}\n" for n, day in enumerate(days))
    path.write_text("id,day,text,source,target\n" + "".join(rows))
    return {"paths": [path.with_name("*.csv")], "time_column": "day"}


def failed(tmp_path, days, as_of, window="3d", gates=None):
    files = write(tmp_path / "posts.csv", days)
    ends = {"source_column": "source", "target_column": "target"}
    options = {"topics": {"topics": 2, "iterations": 2}, "words": {"max_share": 1.0}}
    run = run_steps(
        tmp_path / "store",
        text=files,
        edges=files | ends,
        window=window,
        as_of=f"2015-02-{as_of}",
        gates=gates or {},
        **options,
    )
    return [gate["metric"] for gate in run.draft.gates if not gate["passed"]]


BUSY_FIRST = {1: 100, 2: 10, 3: 10}
BOTH = ["topics.documents", "triangles.edges"]


@pytest.mark.parametrize(
    ("days", "as_of", "window", "fell"),
    [
        (BUSY_FIRST | {4: 9}, 4, "3d", []),  # the busy day slid out
        (BUSY_FIRST, 3, "2d", []),  # the user chose a shorter window
        (BUSY_FIRST | {4: 1}, 4, "3d", BOTH),  # next to nothing came
        ({1: 30, 2: 2, 3: 2, 4: 4}, 4, "3d", BOTH),  # the export was cut short
        ({2: 10, 3: 10, 4: 10}, 4, "3d", BOTH[1:]),  # no file shows that those edges were old
    ],
)
@pytest.mark.parametrize("gates", [None, {metric: {"max_drop": "30%"} for metric in BOTH}])
def test_only_data_that_fell_trips_the_guard(tmp_path, days, as_of, window, fell, gates):
    assert not failed(tmp_path, BUSY_FIRST, 3)
    assert failed(tmp_path, days, as_of, window, gates) == fell


@pytest.mark.parametrize(("left", "fell"), [(300, []), (110, BOTH)])
def test_rows_without_times_do_not_slide_out(tmp_path, left, fell):
    for days, as_of, rows in ((BUSY_FIRST, 3, 300), (BUSY_FIRST | {4: 9}, 4, left)):
        lines = (f"{n},ant bee w{n % 5}x,{n},{n + 1}\n" for n in range(1000, 1000 + rows))
        (tmp_path / "always.csv").write_text("id,text,source,target\n" + "".join(lines))
        found = failed(tmp_path, days, as_of)
    assert found == fell
