"""Faults in the middle of a run: nothing committed is lost, and the next run succeeds."""

import errno
import io
import multiprocessing
import os
import shutil
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import forkserver
from pathlib import Path

import numpy as np
import pytest

import warploom
from tests import s3
from tests.pipeline.steps import run_steps
from tests.s3 import moto  # noqa: F401
from warploom.cli import execute
from warploom.pipeline import gates
from warploom.readers import edges
from warploom.storage.backend import UnreachableError
from warploom.storage.checkpoints import StoredCheckpoints
from warploom.storage.pins import Pins
from warploom.storage.store import Store
from warploom.tasks import step
from warploom.topics import sweeps

pytestmark = pytest.mark.slow

INPUTS = ["--text", "articles.jsonl", "--edges", "links.csv"]
RUN = ["run", *INPUTS, "--device", "cpu", "--topics", "4", "--iterations", "12"]


@pytest.fixture(scope="module")
def fork(server):
    """Calls a function in a new process that has the slow imports behind it, for its exit code."""
    # A process has one fork server. One that other tests started would not know of our Prefect.
    forkserver._forkserver._stop()
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["warploom.flows.pipeline", "warploom.cli.run", __name__])

    def call(function, *arguments):
        process = context.Process(target=function, args=arguments)
        process.start()
        process.join()
        return process.exitcode

    return call


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def fill_disk():
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def run_until_flush(store, fatal=np.inf, fault=None):
    """Run, and meet the fault at each flush to disk from the one numbered `fatal` on.

    A stored file is flushed just before it gets its name, and its folder just after. A file notes,
    for each flush, whether the version was committed by then.
    """
    flush, flushes, pin, pinning = os.fsync, [], Pins.add, threading.local()
    lock = threading.Lock()

    def uncounted(pins, keys):  # how many files one pin covers depends on the threads' timing
        pinning.now = True
        pin(pins, keys)
        pinning.now = False

    def counted(descriptor):
        if getattr(pinning, "now", False):
            return flush(descriptor)
        with lock:
            return count(descriptor)

    def count(descriptor):
        flushes.append(Path(store, "names/articles/versions/00000002.json").exists())
        if len(flushes) >= fatal:
            fault()
        flush(descriptor)

    os.fsync, sys.stderr = counted, Path("errors.txt").open("w", buffering=1)  # noqa: SIM115
    Pins.add = uncounted
    without_waits(setattr)
    status = execute([*RUN, "--store", store])
    np.save("flushes.npy", flushes)
    raise SystemExit(status)


def outcome(store):
    version = warploom.load("articles", store=store)
    return version.version, version.triangles.triangles, version.topics.assignments.tolist()


@pytest.mark.timeout(2400)  # it makes over a hundred runs
def test_kill_9_and_a_full_disk_at_points_spread_over_a_run(server, folder, cli, fork):
    kills, fills = 50, 8
    assert cli(*RUN, "--store", "before").status == 0
    first = cli("show", "articles@1", "--store", "before", "--json").json
    with (folder / "articles.jsonl").open("a") as text, (folder / "links.csv").open("a") as links:
        print('{"id": "rye", "text": "Rye flour makes a dense bread dough."}', file=text)
        print("rye,flour\nrye,bread", file=links)

    assert fork(run_until_flush, str(shutil.copytree("before", "whole"))) == 0
    committed = np.load("flushes.npy")
    commit = int(committed.argmax())  # the last flush before it, counted from 1

    def spread(points):
        return np.linspace(1, len(committed), points + 2).astype(int)[1:-1].tolist()

    faults = [(die, point) for point in (commit, commit + 1, *spread(kills - 2))]
    faults += [(fill_disk, point) for point in spread(fills)]
    for number, (fault, point) in enumerate(faults):
        store = str(shutil.copytree("before", f"struck-{number}"))
        status = fork(run_until_flush, store, point, fault)
        if fault is die:
            assert status == -signal.SIGKILL
        else:
            told = (folder / "errors.txt").read_text()
            if point <= commit:  # after it, only the report is left, and it may go elsewhere
                assert (status, "No space left" in told) == (1, True), told
            assert "Traceback" not in told
        assert cli("verify", "--store", store).status == 0
        assert cli("show", "articles@1", "--store", store, "--json").json == first
        versions = cli("versions", "articles", "--store", store, "--json").json
        assert len(versions) == 1 + (point > commit)
        assert cli(*RUN, "--store", store).status == 0
        assert outcome(store) == outcome("whole")
        assert cli("verify", "--store", store).status == 0


def run_until_checkpoint(fatal):
    save = StoredCheckpoints.save
    sweeps.CHECKPOINT_SECONDS = 0
    StoredCheckpoints.save = lambda self, done, *state: (
        save(self, done, *state) if done < fatal else die()
    )
    execute([*RUN, "--store", "killed"])


def test_killed_training_resumes_to_the_same_assignments(server, folder, cli, fork):
    cli(*RUN, "--store", "whole")
    assert fork(run_until_checkpoint, 8) == -signal.SIGKILL
    assert "checkpoint after 7 sweeps" in cli(*RUN, "--store", "killed").err
    assert outcome("killed") == outcome("whole")
    assert not list((folder / "killed" / "checkpoints").iterdir())


def run_with_seed(seed):
    raise SystemExit(execute([*RUN, "--seed", str(seed)]))


def test_six_runs_racing_on_one_name(server, folder, cli, fork):
    fork(int)  # start the fork server from this thread
    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(lambda seed: fork(run_with_seed, seed), range(6))) == {0}
    versions = [cli("show", f"articles@{n}", "--json").json for n in range(1, 7)]
    assert {version["parameters"]["topics"]["seed"] for version in versions} == set(range(6))
    new = [t["id"] for v in versions for t in v["topics"]["topics"] if t["status"] in (None, "new")]
    assert len(new) == len(set(new))
    assert cli("verify").status == 0


def test_a_run_that_is_overtaken_goes_on_from_the_other_s_version(run, monkeypatch):
    judge, rivals = gates.judge, [{"topics": 2, "iterations": 5}]

    def after_a_rival(*arguments):
        if rivals:
            run_steps("warploom-store", "n", text={"paths": "articles.jsonl"}, topics=rivals.pop())
        return judge(*arguments)

    monkeypatch.setattr(gates, "judge", after_a_rival)
    result = run("--text", "articles.jsonl", "--name", "n", "--topics", 4, "--iterations", 5).json
    assert (result["version"], result["parent"]) == (2, 1)
    assert min(t["id"] for t in result["topics"]["topics"] if t["status"] == "new") == 2


def test_a_run_is_judged_against_a_version_that_came_meanwhile(run, folder, monkeypatch):
    (folder / "few.txt").write_text("1 2\n2 3\n")
    judge, rivals = gates.judge, ["links.csv"]

    def after_a_rival(*arguments):
        if rivals:
            run_steps("warploom-store", "n", edges={"paths": rivals.pop()})
        return judge(*arguments)

    monkeypatch.setattr(gates, "judge", after_a_rival)
    late = run("--edges", "few.txt", "--name", "n")
    assert (late.status, late.json["version"], late.json["parent"]) == (3, 2, 1)


def test_gc_just_before_the_commit_takes_nothing_that_the_run_needs(run, folder, cli, monkeypatch):
    run("--edges", "links.csv")
    with (folder / "links.csv").open("a") as links:
        print("sun,bread", file=links)
    judge, statuses = gates.judge, []

    def after_gc(*arguments):
        statuses.append(execute(["gc", "--keep", "1"]))
        return judge(*arguments)

    monkeypatch.setattr(gates, "judge", after_gc)
    assert (run("--edges", "links.csv").status, statuses) == (0, [0])
    assert cli("verify").status == 0
    assert warploom.load("links").triangles.edges == 112


def without_waits(set_attribute):
    """Steps are retried as often as ever, but at once."""
    from warploom.flows import pipeline

    for task in vars(pipeline).values():
        if hasattr(task, "retry_condition_fn"):
            set_attribute(task, "retry_delay_seconds", None)


@pytest.fixture
def no_waits(monkeypatch):
    without_waits(monkeypatch.setattr)


def test_a_retry_does_not_lose_what_was_piped_in(run, folder, monkeypatch, no_waits):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"1 2\n2 3\n3 1\n")))
    reuse_or_make, faults = Store.reuse_or_make, [UnreachableError("It is away.")]

    def away_at_first(*arguments):
        if faults:
            raise faults.pop()
        return reuse_or_make(*arguments)

    monkeypatch.setattr(Store, "reuse_or_make", away_at_first)
    piped = run("--edges=-")
    assert piped.json["triangles"]["triangles"] == 1
    assert "It is away. Trying again." in piped.err


def write_while_read(monkeypatch, file, times):
    ingest, attempts = edges.read_part, []

    def racing(*arguments, **options):
        attempts.append(len(attempts))
        if len(attempts) <= times:
            with file.open("a") as links:
                print(f"sun,new-{len(attempts)}", file=links)
        return ingest(*arguments, **options)

    monkeypatch.setattr(edges, "read_part", racing)
    return attempts


def test_a_file_that_changes_while_it_is_read_is_read_again(run, folder, monkeypatch, no_waits):
    original = (folder / "links.csv").read_bytes()
    write_while_read(monkeypatch, folder / "links.csv", times=1)
    assert run("--edges", "links.csv").json["triangles"]["edges"] == 112
    (folder / "links.csv").write_bytes(original)  # no rows were kept under the old digest
    assert run("--edges", "links.csv").json["triangles"]["edges"] == 111


def test_a_file_that_keeps_changing_commits_nothing(run, folder, cli, monkeypatch, no_waits):
    attempts = write_while_read(monkeypatch, folder / "links.csv", times=99)
    failed = run("--edges", "links.csv")
    assert (failed.status, len(attempts)) == (1, 1 + len(step.RETRY_SECONDS))
    assert "links.csv changed" in failed.err
    assert cli("versions", "links").status == 2


@pytest.fixture
def line(moto, monkeypatch):  # noqa: F811
    """A connection to the store's S3 server that can be cut. The client itself does not retry."""
    relay = s3.Line(moto)
    monkeypatch.setenv("WARPLOOM_STORE", s3.use(monkeypatch, relay.port))
    monkeypatch.setattr("warploom.storage.bucket._RETRIES", 0)
    yield relay
    relay.close()


def test_s3_going_away_in_a_run(run, folder, cli, api, line, no_waits):
    first = run("--edges", "links.csv").json
    with (folder / "links.csv").open("a") as links:
        print("sun,bread", file=links)

    cut = []

    def for_good_at_the_first_step(request):
        cut.extend([1] * (request.startswith(b"PUT") and b"/steps/" in request))
        return "request" if cut else None

    line.loses = for_good_at_the_first_step
    failed = run("--edges", "links.csv")
    assert (failed.status, "Traceback" in failed.err) == (1, False)

    lost = ["reply"]  # then only once, at the worst time: the commit succeeds, unknown to the run
    line.loses = lambda r: lost.pop() if lost and r[:3] == b"PUT" and b"/versions/" in r else None
    mended = run("--edges", "links.csv")
    assert (mended.status, lost) == (0, [])
    assert [version["version"] for version in cli("versions", "links", "--json").json] == [1, 2]
    assert cli("show", "links@1", "--json").json["triangles"] == first["triangles"]
    assert cli("verify").status == 0

    records = [api(f"{kind}/filter") for kind in ("flow_runs", "task_runs", "artifacts")]
    records.append(api("logs/filter", sort="TIMESTAMP_DESC"))
    assert not any(key in f"{records}{failed}" for key in s3.KEYS.values())
