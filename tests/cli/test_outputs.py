"""The files that commands write: through links and pipes, and never over them."""

import io
import os
import shutil
import signal
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from tests.flows.helpers import eventually, started

EXAMPLES = Path(__file__).parents[2] / "examples"
INFER = ("infer", "./model", "new_articles.txt", "--device", "cpu", "--out")


@pytest.fixture
def folder(tmp_path, monkeypatch, cli):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    cli("topics", "articles.jsonl", "--topics", 2, "--iterations", 2, "--out", "model")
    return tmp_path


@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize(
    ("command", "name", "start"),
    [(INFER, "a.parquet", b"PAR1"), (("report", "./model", "--out"), "a.html", b"<!doctype")],
)
def test_a_link_is_written_through(folder, cli, command, name, start, exists):
    (folder / "elsewhere").mkdir()
    (folder / name).symlink_to(target := folder / "elsewhere" / name)
    if exists:
        target.touch(0o600)
    assert cli(*command, name).status == 0
    assert (folder / name).is_symlink()
    assert target.read_bytes().lstrip().startswith(start)
    assert not exists or stat.S_IMODE(target.stat().st_mode) == 0o600


def test_a_link_to_itself_is_refused_in_words(folder, cli):
    (folder / "loop").symlink_to("loop")
    refused = cli(*INFER, "loop")
    assert (refused.status > 0, "loop" in refused.err) == (True, True)


def test_a_pipe_is_written_to(folder, cli):
    os.mkfifo("pipe")
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit((folder / "pipe").read_bytes)
        assert cli(*INFER, "pipe").status == 0
    assert (folder / "pipe").is_fifo()
    assert pq.read_table(io.BytesIO(received.result())).num_rows == 4


@pytest.mark.parametrize("name", ["documents.parquet", "summary.json", "model"])
def test_a_folder_of_results_with_a_link_in_it_is_refused(folder, cli, name):
    (folder / "model" / name).rename("moved")
    (folder / "model" / name).symlink_to(folder / "moved")
    refused = cli("topics", "articles.jsonl", "--out", "model")
    assert (refused.status, f"model/{name}, which is a link" in refused.err) == (2, True)
    assert (folder / "model" / name).is_symlink()


def test_sigterm_leaves_no_copy_of_what_was_piped_in(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with started("triangles", "-", stdin=subprocess.PIPE, env=environment) as process:
        eventually(lambda: list(tmp_path.glob("*/*")))
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert not list(tmp_path.iterdir())
