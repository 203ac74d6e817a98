"""Nothing that is made from an input is more readable than it, or outlives a stopped run."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

import warploom
from tests.flows.helpers import eventually, started

pytestmark = pytest.mark.slow

QUICK = ("--topics", 4, "--iterations", 5)


@pytest.fixture(autouse=True)
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def modes(*places):
    paths = [path for place in map(Path, places) for path in (place, *place.rglob("*"))]
    return {path.stat().st_mode & 0o777 for path in paths}


def make_everything(run, cli):
    """Every kind of output, from links.csv and articles.jsonl."""
    first = run("pipeline.toml", "--name", "n", "--store", "store", "--summary", "job.md", *QUICK)
    assert first.json["version"] == 1
    for command in (
        "label n@1 0 Secret",
        "promote n@1 production",
        "export n@1 --out exported",
        "report n@1 --out report.html",
        "infer n@1 new_articles.txt --out inferred.parquet --device cpu",
    ):
        assert cli(*command.split(), "--store", "store").status == 0
    assert cli("topics", "articles.jsonl", *QUICK, "--out", "direct").status == 0
    assert cli("report", "./direct").status == 0
    warploom.fit_topics("articles.jsonl", topics=4, iterations=5).save("saved")
    warploom.load("n@1", store="store").topics.save("copied")
    files = ("job.md", "report.html", "inferred.parquet", "warploom-reports/direct.html")
    return ("store", "exported", "direct", "saved", "copied", *files)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [(0o600, {0o600, 0o700}), (0o644, {0o644, 0o755})],
    ids=["private", "public"],
)
def test_outputs_are_as_readable_as_the_inputs(run, folder, cli, mode, expected):
    (folder / "articles.jsonl").chmod(mode)
    assert modes(*make_everything(run, cli)) == expected


def test_a_private_run_in_a_shared_store_and_over_an_open_report(run, folder):
    run("--edges", "links.csv", "--report", "page.html")
    before = set(folder.rglob("*"))
    (folder / "secret.txt").write_text("1 2\n")
    (folder / "secret.txt").chmod(0o600)
    run("--edges", "secret.txt", "--report", "page.html")
    assert modes("page.html", *filter(Path.is_file, set(folder.rglob("*")) - before)) == {0o600}


def test_a_private_stop_list_counts_and_so_does_an_input_made_private_later(run, folder, cli):
    (folder / "stop.txt").write_text("telescope")
    (folder / "stop.txt").chmod(0o600)
    words = ("articles.jsonl", "--stop-words", "stop.txt", *QUICK)
    (folder / "job.md").symlink_to("real.md")
    run("--text", *words, "--store", "store", "--summary", "job.md")
    cli("topics", *words, "--out", "direct")
    run("--edges", "links.csv")
    (folder / "links.csv").chmod(0o600)
    run("--edges", "links.csv", "--report", "later.html", "--summary", "later.md")
    assert modes("store", "real.md", "direct", "later.html", "later.md") == {0o600, 0o700}


def test_sigterm_leaves_no_copy_of_the_input(server, folder):
    (temporary := folder / "tmp").mkdir()
    os.mkfifo(folder / "held.txt")  # the run waits here, with its copy of the text
    environment = os.environ | {"TMPDIR": str(temporary)}
    arguments = ("run", "--text", "-", "--edges", "held.txt")
    with started(*arguments, stdin=subprocess.PIPE, env=environment) as process:
        process.stdin.write("some private words\n")
        process.stdin.close()
        eventually(lambda: [f for f in temporary.glob("warploom-*/*") if f.stat().st_size])
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert not list(temporary.glob("warploom-*"))
