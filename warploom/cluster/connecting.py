"""Connects to a Dask scheduler, or starts one on loopback with workers on this host."""

import logging
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from distributed import Client, LocalCluster
from distributed.utils import silence_logging_cmgr

from warploom.errors import InputError, WarploomError
from warploom.gpu_kernels.devices import choose_devices
from warploom.host import cores
from warploom.params.compute import ComputeParams

_CONNECT_SECONDS = 10
_START_SECONDS = 300


@contextmanager
def connect(compute: ComputeParams, client: Client | None = None) -> Iterator[Client]:
    """The user's own client, which is left open, or one that lasts as long as the block."""
    if client is not None:
        yield client
    elif compute.scheduler is None:
        choose_devices(compute.device)  # a missing GPU is better found before workers start
        with local_cluster(compute.workers or 1) as local:
            yield local
    elif compute.workers is not None:
        raise InputError(
            "Both a number of local workers and a scheduler were given.",
            hint="Give --workers to start workers here, or --scheduler to use a cluster's.",
        )
    else:
        # Dask would print a traceback for each failure that we put into words.
        with silence_logging_cmgr(logging.CRITICAL), _client_of(compute.scheduler) as remote:
            yield remote


def _client_of(address: str) -> Client:
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(
            f"{address!r} is not a scheduler's address: {error}.", "Write it as tcp://HOST:PORT."
        ) from None
    except OSError:
        raise WarploomError(
            f"No Dask scheduler answered at {address} within {_CONNECT_SECONDS} s.",
            hint="Start one with `dask scheduler`, or use --workers to start workers here.",
        ) from None


@contextmanager
def local_cluster(workers: int) -> Iterator[Client]:
    """A scheduler in this process, and workers that share the cores.

    The workers are plain subprocesses. Dask's own would import the user's script again, which
    fails in any script without a `__main__` guard.
    """
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="warploom-")))
        log = stack.enter_context((folder / "log").open("w"))
        cluster = LocalCluster(
            n_workers=0,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            silence_logs=logging.CRITICAL,
            scheduler_kwargs={"dashboard": False},
        )
        stack.enter_context(cluster)
        client = stack.enter_context(Client(cluster, set_as_default=False))
        environment = {
            **os.environ,
            "NUMBA_NUM_THREADS": str(max(1, cores() // workers)),
            "PYTHONPATH": os.pathsep.join(os.fspath(Path(entry).absolute()) for entry in sys.path),
        }
        processes = []
        for name in range(workers):
            command = _worker_command(cluster.scheduler_address, name, folder)
            process = subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
            stack.callback(process.wait)
            stack.callback(process.kill)  # a worker holds nothing worth saving
            processes.append(process)

        deadline = time.monotonic() + _START_SECONDS
        while len(client.nthreads()) < (alive := sum(p.poll() is None for p in processes)):
            if time.monotonic() > deadline:
                break
            time.sleep(0.05)
        if not alive or not client.nthreads():
            last_lines = (folder / "log").read_text(errors="replace").splitlines()[-3:]
            raise WarploomError("No Dask worker started.", "\n".join(last_lines))
        yield client


def _worker_command(scheduler: str, name: int, folder: Path) -> list[str]:
    return [
        *(sys.executable, "-P", "-m", "distributed.cli.dask_worker", scheduler),
        *("--name", str(name), "--nthreads", "1", "--memory-limit", "0", "--no-nanny"),
        *("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
        *("--local-directory", os.fspath(folder), "--death-timeout", "60"),
    ]
