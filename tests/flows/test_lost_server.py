"""The Prefect server dies or freezes during a run, and the version is still made and reported."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager
from functools import partial

import psutil
import pytest

from tests.flows.helpers import eventually, post, server_of, serving, started
from warploom.flows.server import own_server

pytestmark = pytest.mark.slow

FAULTS = pytest.mark.parametrize(
    "fault", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"]
)


@contextmanager
def reading(folder):
    """Holds a run in its first step for the length of the block, by the pipe that it reads."""
    with (folder / "pipe.csv").open("w") as pipe:
        yield
        pipe.write((folder / "links.csv").read_text())


@pytest.fixture
def piped(folder):
    os.mkfifo("pipe.csv")
    (folder / "piped.toml").write_text('[edges]\npaths = ["pipe.csv"]\n[compute]\ndevice = "cpu"')
    return "piped.toml"


@FAULTS
def test_a_run_outlives_its_server(folder, piped, alone, cli, fault):
    cli("triangles", "links.csv", "--device", "cpu")  # so that the minute goes on no compiling
    with started("run", piped, "--json", env=alone, stderr=subprocess.PIPE) as process:
        with reading(folder):
            server = server_of(process)
            server.send_signal(fault)
        out, err = process.communicate(timeout=60)
    assert (process.returncode, json.loads(out)["triangles"]["triangles"]) == (0, 74), err
    assert "stopped answering" in err
    assert len(err) < 600, err
    assert cli("show", "piped", "--json").json["version"] == 1
    assert not server.is_running()


@FAULTS
def test_gates_are_told_though_the_server_that_is_set_is_lost(folder, piped, alone, cli, fault):
    cli("triangles", "links.csv", "--device", "cpu")
    with (folder / piped).open("a") as file:
        file.write('\n[gates]\n"triangles.edges" = { min = 100000 }')
    others = psutil.Process().children()
    with own_server() as address:
        (server,) = set(psutil.Process().children()) - set(others)
        options = {"env": alone | {"PREFECT_API_URL": f"{address}/api"}, "stderr": subprocess.PIPE}
        with started("run", piped, "--json", **options) as process:
            with reading(folder):
                server.send_signal(fault)
            out, err = process.communicate(timeout=60)
        server.kill()
    assert (process.returncode, json.loads(out)["triangles"]["triangles"]) == (3, 74), err
    assert len(err) < 800, err


@FAULTS
def test_serve_ends_in_words_without_its_server(folder, piped, alone, cli, tmp_path_factory, fault):
    cli("triangles", "links.csv", "--device", "cpu")
    home = tmp_path_factory.mktemp("home")
    options = {"env": alone | {"PREFECT_HOME": str(home)}, "stderr": subprocess.PIPE}
    with serving(piped, "--port", 0, **options) as (process, ready):
        api = partial(post, ready["ui"], home=home)
        api(f"deployments/{api('deployments/filter')[0]['id']}/create_flow_run")
        with reading(folder):
            family = psutil.Process(process.pid).children(recursive=True)
            server_of(process).send_signal(fault)
        out, err = process.communicate(timeout=60)
    assert (process.returncode, "stopped answering" in err) == (1, True), err
    assert len(out + err) < 1200, out + err
    assert cli("show", "piped", "--json").json["triangles"]["triangles"] == 74
    eventually(lambda: all(not p.is_running() or p.status() == "zombie" for p in family))
