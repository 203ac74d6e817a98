"""The text and the graph are worked on at once, to the same end as in turn."""

import threading
import time
from pathlib import Path

import pytest

from tests.interrupting import ctrl_c_soon
from tests.pipeline.steps import PLAIN, run_steps
from warploom import doubts, host
from warploom.errors import InputError
from warploom.pipeline.branches import StoppedError, run_branches
from warploom.progress import advance
from warploom.readers import sources

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"
BOTH = {
    "text": {"paths": EXAMPLES / "articles.jsonl"},
    "edges": {"paths": EXAMPLES / "links.csv"},
    "topics": {"topics": 4, "iterations": 5},
}


def endless():
    for _ in range(60_000):
        advance("Waiting", 0)
        time.sleep(0.001)
    pytest.fail("This branch was never stopped.")


def test_an_error_in_one_branch_stops_the_other_and_is_the_one_raised():
    def bad():
        raise InputError("A bad row.")

    with pytest.raises(InputError, match="A bad row"):
        run_branches([endless, bad], at_once=True)


def test_ctrl_c_stops_every_branch():
    stopped = []

    def branch():
        with pytest.raises(StoppedError):
            endless()
        stopped.append(True)

    with ctrl_c_soon(), pytest.raises(KeyboardInterrupt):
        run_branches([branch, branch], at_once=True)
    assert stopped == [True, True]


def test_each_branch_keeps_its_own_doubts():
    both, own = threading.Barrier(2, timeout=60), {}

    def branch(name):
        with doubts.collecting() as own[name]:
            both.wait()
            doubts.doubt(name)
            both.wait()

    with doubts.collecting() as told:
        run_branches([lambda: branch("a"), lambda: branch("b")], at_once=True)
    assert (own, sorted(told)) == ({"a": ["a"], "b": ["b"]}, ["a", "b"])


def test_branches_take_turns_where_memory_is_short_and_give_the_same(tmp_path, monkeypatch):
    threads, build = [], PLAIN.build_graph
    monkeypatch.setattr(
        PLAIN, "build_graph", lambda *a: threads.append(threading.current_thread()) or build(*a)
    )
    runs = [run_steps(tmp_path / "free", **BOTH)]
    runs += [
        run_steps(tmp_path / "limit", **BOTH, compute={"device": "cpu", "memory_limit": "1GB"})
    ]
    monkeypatch.setattr("warploom.pipeline.branches._ROOM", host.free_bytes())
    runs += [run_steps(tmp_path / "large", **BOTH)]
    assert [thread is threading.current_thread() for thread in threads] == [False, True, True]
    first, *others = ((r.draft.tables, r.draft.sources, list(r.draft.steps)) for r in runs)
    assert others == [first, first]


@pytest.mark.parametrize("before", [6, 300])
def test_one_more_file_is_the_only_one_parsed(tmp_path, monkeypatch, before):
    monkeypatch.setattr(sources, "_BUNDLE_ABOVE", 6)
    (folder := tmp_path / "links").mkdir()

    def night(numbers):
        for n in numbers:
            (folder / f"{n:03}.csv").write_text(f"source,target\n{n},{n + 1}\n")
        draft = run_steps(tmp_path / "store", edges={"paths": folder}).draft
        return [Path(each["source"]).name for each in draft.sources if not each["reused"]]

    assert len(night(range(before))) <= 6
    assert night([before]) == [f"{before:03}.csv"]
    assert night([]) == []
