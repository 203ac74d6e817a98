"""Counting on a real local Dask cluster, some of whose workers are killed."""

import os
import signal
import socket
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import dask.config
import psutil
import pytest
from distributed import Client, Security
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.graphs.samples import skewed
from tests.oracles import triangles as oracle
from warploom import InputError, count_triangles, progress
from warploom.cluster import connecting, remote
from warploom.cluster.actors import Actors
from warploom.cluster.scheduling import hand_out
from warploom.cluster.workers import WorkerLostError
from warploom.errors import WarploomError
from warploom.gpu_kernels import devices

pytestmark = pytest.mark.slow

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
    keys = client.security.get_tls_config_for_role("client")
    tls = {"ca-file": keys["ca_file"], "client.cert": keys["cert"], "client.key": keys["key"]}
    with dask.config.set({f"distributed.comm.tls.{name}": value for name, value in tls.items()}):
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


def listening(pid):
    connections = psutil.Process(pid).net_connections()
    return {each.laddr.port for each in connections if each.status == psutil.CONN_LISTEN}


def test_a_local_cluster_opens_no_port_but_its_tls_ones():
    before = listening(os.getpid())
    with connecting.local_cluster(1) as client:
        ((worker, pid),) = client.run(os.getpid).items()
        (scheduler_port,), (worker_port,) = listening(os.getpid()) - before, listening(pid)
        assert client.scheduler.address == f"tls://127.0.0.1:{scheduler_port}"
        assert worker == f"tls://127.0.0.1:{worker_port}"

        (scratch,) = client.run(lambda dask_worker: dask_worker.local_directory).values()
        folder = next(path for path in Path(scratch).parents if path.name.startswith("warploom-"))
        assert folder.stat().st_mode & 0o077 == 0
        process = psutil.Process(pid)
        assert "PRIVATE KEY" not in str([process.cmdline(), process.environ()])
    assert not folder.exists()


def test_a_client_without_the_clusters_key_is_refused(client):
    stranger = Security.temporary()
    stranger.tls_ca_file = client.security.tls_ca_file  # it trusts the scheduler, as anyone may
    with pytest.raises(OSError, match=r"Timed out|TLS"):
        Client(client.scheduler.address, security=stranger, timeout=0.5, set_as_default=False)


def give_gpus(cards):
    """Make this worker's process see GPUs with these UUIDs, numbered from 0."""
    found = devices.Probe(("H100",) * len(cards))
    vars(devices).update(probe=lambda: found, using=lambda device: nullcontext())
    devices.driver.uuid = cards.__getitem__
    devices.free_bytes = whole_card


def whole_card(device):
    return 80


def test_workers_share_a_gpus_memory_only_if_it_is_the_same_card(monkeypatch):
    monkeypatch.setattr(devices, "free_bytes", whole_card)
    with connecting.local_cluster(2) as client:
        for seen, numbers, free in [
            (["a", "b"], [0, 0], 80),
            (["a", "a"], [0, 0], 40),
            (["ab", "ba"], [0, 0], 80),
            (["ab", "ab"], [0, 1], 80),
        ]:
            for address, cards in zip(sorted(client.nthreads()), seen, strict=True):
                client.run(give_gpus, cards, workers=[address])
            workers = remote.DaskTeam(client, "cuda").workers()
            assert [worker.device.index for worker in workers] == numbers
            assert [worker.free_bytes() for worker in workers] == [free, free]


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

        # Between two calls to the actors.
        with Actors(team.workers(), [pid_holder] * 5) as actors:
            os.kill(actors.call(list.copy)[2][0], signal.SIGKILL)
            with pytest.raises(WorkerLostError):
                actors.call(list.copy)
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
