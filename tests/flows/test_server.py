"""The server that warploom starts: what it records, who can reach it, and when it ends."""

import json
import os
import socket
import subprocess

import httpx
import psutil
import pytest
from prefect.settings import temporary_settings

from tests.flows.helpers import eventually, login, named, server_of, started
from warploom.errors import InputError, WarploomError
from warploom.flows.server import own_server

pytestmark = pytest.mark.slow

# Python runs this first in each process, which then notes every host that it looks up or dials.
SPY = """
import sys

def note(event, arguments):
    if event in ("socket.getaddrinfo", "socket.connect", "socket.bind"):
        address = arguments if event == "socket.getaddrinfo" else arguments[1]
        with open({file!r}, "a") as hosts:
            print(address[0], file=hosts)

sys.addaudithook(note)
"""


def test_a_temporary_server_keeps_every_record_says_little_and_calls_no_one(folder, alone, api):
    (folder / "sitecustomize.py").write_text(SPY.format(file=str(folder / "hosts")))
    alone["PYTHONPATH"] = os.pathsep.join(filter(None, [str(folder), alone.get("PYTHONPATH")]))
    arguments = ("run", "--edges", "links.csv", "--name", "temporary", "--device", "cpu", "--json")
    with started(*arguments, env=alone, stderr=subprocess.PIPE) as process:
        server = eventually(lambda: server_of(process))
        port = eventually(server.net_connections)[0].laddr.port
        assert httpx.post(f"http://127.0.0.1:{port}/api/flows/", timeout=300).status_code == 401
        out, err = process.communicate()
    assert (process.returncode, json.loads(out)["version"]) == (0, 1), err
    assert len(err.splitlines()) <= 3, err
    assert not server.is_running()
    assert set((folder / "hosts").read_text().split()) - {"::1"} == {"127.0.0.1"}
    tasks = api("task_runs/filter", flow_runs=named("temporary@1"))  # they share one database
    assert [task["state_type"] for task in tasks] == ["COMPLETED"] * 12


def test_a_temporary_server_ends_when_its_run_is_killed(folder, alone):
    with started("run", "--edges", "links.csv", env=alone) as process:
        server = eventually(lambda: server_of(process))
        process.kill()
    eventually(lambda: not server.is_running() or server.status() == psutil.STATUS_ZOMBIE)


def test_the_server_listens_on_loopback_and_calls_no_one(server):
    port = int(server.rpartition(":")[2])
    children = [child.net_connections() for child in psutil.Process().children()]
    (sockets,) = [found for found in children if any(s.laddr.port == port for s in found)]
    assert {s.laddr.ip for s in sockets} | {s.raddr.ip for s in sockets if s.raddr} == {"127.0.0.1"}
    settings = httpx.get(f"{server}/api/admin/settings", auth=login()).json()
    assert settings["server"]["analytics_enabled"] is False


def test_a_port_in_use_is_refused():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"port {port}"), own_server(port=port):
            pass


def test_a_home_that_cannot_be_written_is_told_in_words(tmp_path):
    (tmp_path / "file").touch()
    home = temporary_settings({"home": tmp_path / "file" / "home"})
    with home, pytest.raises(WarploomError, match="PREFECT_HOME"), own_server():
        pass


def test_a_server_that_is_set_but_away_is_told_in_words(run):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with temporary_settings({"api.url": f"http://127.0.0.1:{deaf.getsockname()[1]}/api"}):
            outcome = run("--edges", "links.csv")
    assert (outcome.status, "does not answer" in outcome.err) == (1, True)
