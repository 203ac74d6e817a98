"""Frozen workers and schedulers are given up; busy ones are not."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
from distributed import Client

from tests.graphs.samples import skewed
from warploom import count_triangles
from warploom.cluster import connecting, liveness, remote
from warploom.cluster.scheduling import hand_out
from warploom.cluster.teams import open_team
from warploom.cluster.workers import WorkerLostError
from warploom.errors import WarploomError
from warploom.params.compute import ComputeParams

# Dask itself would wait for 5 to 10 minutes.
pytestmark = [pytest.mark.slow, pytest.mark.timeout(120)]


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(liveness, "SILENCE_SECONDS", 3.0)
    monkeypatch.setattr(remote, "PATIENCE_SECONDS", 2.0)


def freeze(device):
    os.kill(os.getpid(), signal.SIGSTOP)


def pid(device):
    return os.getpid()


def sort_for_long(device):
    numbers, until = np.random.default_rng(0).random(1 << 22), time.monotonic() + 6
    while time.monotonic() < until:
        np.sort(numbers)
    return "sorted"


def test_workers_freeze_one_by_one(caplog):
    with connecting.local_cluster(2) as client:
        team = remote.DaskTeam(client, "cpu")
        first, second = team.workers()
        assert first.run(sort_for_long) == "sorted"

        found = dict(hand_out(range(5), team, lambda _, w: w.run(freeze if w is first else pid)))
        assert found == dict.fromkeys(range(5), second.call(pid))
        assert caplog.text.count("fell silent. Its work goes to the others") == 1

        # The next job does not wait for that one again.
        time.sleep(1)  # for the next heartbeat of the other, which gives the time
        assert first.address not in liveness.Liveness(client).alive(fresh=True)
        rows = skewed(1, 50, 900)
        assert count_triangles(rows, workers=client).triangles == count_triangles(rows).triangles

        with pytest.raises(WarploomError, match="no usable worker") as caught:
            list(hand_out(range(2), team, lambda _, worker: worker.run(freeze)))
        assert not isinstance(caught.value, WorkerLostError)  # which a flow would retry


def test_a_worker_that_freezes_as_it_starts_is_left_out(monkeypatch):
    started, start = [], psutil.Popen

    def start_and_freeze_the_first(*arguments, **options):
        started.append(start(*arguments, **options))
        started[0].suspend()
        return started[-1]

    monkeypatch.setattr(psutil, "Popen", start_and_freeze_the_first)
    with connecting.local_cluster(2) as client:
        assert list(client.run(os.getpid).values()) == [started[1].pid]
    assert not any(process.is_running() for process in started)


@contextmanager
def dask(program, *arguments, folder):
    command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *arguments]
    command += ["--scheduler-file", folder / "scheduler.json", "--host", "127.0.0.1"]
    command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": str(folder)}
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_frozen_scheduler_ends_the_job_in_words(tmp_path, monkeypatch):
    with (
        dask("scheduler", "--port", "0", folder=tmp_path) as scheduler,
        dask("worker", "--no-nanny", "--nthreads", "1", folder=tmp_path),
    ):
        with Client(scheduler_file=tmp_path / "scheduler.json", set_as_default=False) as client:
            client.wait_for_workers(1)
            compute = ComputeParams(device="cpu", scheduler=client.scheduler.address)

        def freeze_and_work():
            with open_team(compute) as team:
                team.workers()
                scheduler.send_signal(signal.SIGSTOP)
                list(hand_out(range(3), team, lambda _, worker: worker.run(pid)))

        with pytest.raises(WarploomError, match="scheduler is out of reach") as caught:
            freeze_and_work()
        assert not isinstance(caught.value, WorkerLostError)
        monkeypatch.setattr(connecting, "_CONNECT_SECONDS", 0.2)
        with pytest.raises(WarploomError, match="No Dask scheduler answered"):
            freeze_and_work()
