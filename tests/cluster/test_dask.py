"""Counting on a real local Dask cluster, some of whose workers are killed."""

import os
import signal
import socket
from functools import partial

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.graphs.samples import skewed
from tests.oracles import triangles as oracle
from warploom import InputError, count_triangles, progress
from warploom.cluster import connecting, remote
from warploom.cluster.blocks import hand_out
from warploom.cluster.shards import Shards
from warploom.cluster.workers import WorkerLostError
from warploom.errors import WarploomError

LARGE = skewed(1, 20_000, 900_000)


@pytest.fixture(scope="module")
def whole():
    return count_triangles(LARGE, device="cpu", per_vertex=True)


@pytest.fixture(scope="module")
def client():
    with connecting.local_cluster(2) as client:
        yield client


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.builds(skewed, st.integers(0, 99), st.integers(1, 200), st.integers(0, 3000)))
def test_workers_split_the_work_of_a_graph_that_fits(client, device, rows):
    result = count_triangles(rows, device=device.kind, workers=client, per_vertex=True)
    assert (result.blocks, result.device) == (2, device.kind)
    oracle.check(result, *rows)


@settings(max_examples=2, deadline=None, derandomize=True)
@given(st.integers(5_500_000, 6_000_000))
def test_any_limit_gives_the_same_table(client, device, whole, limit):
    result = count_triangles(
        LARGE, device=device.kind, workers=client, memory_limit=limit, per_vertex=True
    )
    assert result.blocks > 2
    assert result.peak_bytes <= limit
    assert result.table().equals(whole.table())


def test_the_command_uses_a_scheduler(client, cli, tmp_path):
    (tmp_path / "edges.txt").write_text("1 2\n2 3\n3 1\n3 4\n")
    done = cli(
        "triangles", tmp_path / "edges.txt", "--scheduler", client.scheduler.address, "--json"
    )
    assert (done.json["triangles"], done.json["blocks"]) == (1, 2)


def test_a_local_cluster_listens_on_loopback_only(client):
    sockets = [
        connection.laddr.ip
        for pid in (os.getpid(), *client.run(os.getpid).values())
        for connection in psutil.Process(pid).net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert set(sockets) == {"127.0.0.1"}


def test_an_error_on_a_worker_arrives_as_itself(client):
    with pytest.raises(WarploomError, match=r"GPU.* asked for") as caught:
        count_triangles(skewed(1, 9, 30), workers=client, device=[99])
    assert caught.value.hint


def test_a_worker_with_another_version_is_refused(client, monkeypatch):
    monkeypatch.setattr(remote, "_version", lambda: "0.0.0")
    with pytest.raises(WarploomError, match=r"has warploom .*, not 0\.0\.0"):
        count_triangles(skewed(1, 9, 30), workers=client)


def test_a_scheduler_that_does_not_answer(monkeypatch):
    monkeypatch.setattr(connecting, "_CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(WarploomError, match="No Dask scheduler answered"):
            count_triangles(skewed(1, 9, 30), scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")


def test_workers_and_a_scheduler_exclude_each_other(client):
    with pytest.raises(InputError, match="Both"):
        count_triangles(skewed(1, 9, 30), workers=2, scheduler=client.scheduler.address)


def die(device):
    os.kill(os.getpid(), signal.SIGKILL)


def pid_holder(device):
    return [os.getpid()]


def test_workers_are_killed_one_by_one(whole, monkeypatch, caplog):
    """One cluster serves five cases, since each worker takes a second to start."""
    with connecting.local_cluster(5) as client:
        team = remote.DaskTeam(client, "cpu")

        # Between two calls to the shards.
        with Shards(team.workers(), [pid_holder] * 5) as shards:
            os.kill(shards.call("copy")[2][0], signal.SIGKILL)
            with pytest.raises(WorkerLostError):
                shards.call("copy")
        assert len(team.workers()) == 4

        # In the middle of a block.
        doomed = team.workers()[0]
        found = dict(
            hand_out(range(7), team, lambda _, w: w.run(die if w is doomed else pid_holder))
        )
        assert sorted(found) == list(range(7))
        assert caplog.text.count("Its work goes to the others") == 1

        # While a job is planned, and while it is counted.
        pids = [worker.call(pid_holder)[0] for worker in team.workers()]
        victims = dict(zip(("Partitioning", "Counting blocks"), pids, strict=False))

        def kill_in_each_step(step, done, total):
            if step in victims:
                os.kill(victims.pop(step), signal.SIGKILL)

        with progress.listening(kill_in_each_step):
            result = count_triangles(
                LARGE, device="cpu", workers=client, memory_limit="5.5MiB", per_vertex=True
            )
        assert result.table().equals(whole.table())

        # The last one.
        monkeypatch.setattr(remote, "PATIENCE_SECONDS", 0.5)
        assert len(team.workers()) == 1
        with pytest.raises(WarploomError, match="no usable worker"):
            list(hand_out(range(2), team, partial(lambda work, _, w: w.run(work), die)))
