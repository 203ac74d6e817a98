"""What every command shares: usage errors, and users' text on a terminal."""

import json
import os
import subprocess
import sys

import pytest

from warploom.cli import COMMANDS, console

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(cli, command):
    outcome = cli(command, "--help")
    assert outcome.status == 0
    assert command == "tune" or "--json" in outcome.out


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["triangle"], "triangles"),
        (["triangles", "examples/links.csv", "--devise", "cpu"], "--devise"),
        (["triangles", "examples/links.csv", "--device", "gpu"], "cuda"),
        (["triangles", "examples/links.csv", "--memory-limit", "lots"], "'lots'"),
        (["triangles", "examples/links.csv", "--workers", "0"], "workers"),
    ],
)
def test_bad_usage_is_status_2_in_words(cli, arguments, named):
    outcome = cli(*arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert named in outcome.err


@pytest.mark.parametrize(
    ("pipeline", "told"),
    [('[edges]\npaths = "gone.csv"', "## nightly failed"), ("[edge]", "## The run failed")],
)
def test_a_run_that_never_starts_still_gives_its_reason_to_the_summary(
    cli, tmp_path, pipeline, told
):
    (tmp_path / "nightly.toml").write_text(pipeline)
    assert cli("run", tmp_path / "nightly.toml", "--summary", tmp_path / "job.md").status == 2
    heading, reason, _ = (tmp_path / "job.md").read_text().split("\n\n", 2)
    assert heading == told
    assert "edge" in reason


def test_text_cannot_drive_the_terminal(capsys):
    console.print_table(["label"], [["[bold]\x1b[2J"]])
    assert capsys.readouterr().out.splitlines() == ["label", "[bold]\\x1b[2J"]


def test_a_reader_that_has_left_changes_no_exit_status(tmp_path):
    (tmp_path / "file").touch()
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "warploom", "doctor", "--store", tmp_path / "file"]
    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, text=True)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, "error: Broken: store.\n")


def test_a_dash_is_standard_input():
    command = [sys.executable, "-m", "warploom", "triangles", "-", "--json", "--device", "cpu"]
    done = subprocess.run(command, input="a b\nb c\nc a\n", capture_output=True, text=True)
    assert json.loads(done.stdout or "{}").get("triangles") == 1, done.stderr
