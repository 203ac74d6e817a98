"""Connects to a Dask scheduler, or starts one on loopback with workers on this host."""

import json
import logging
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from distributed import Client, Security, SpecCluster
from distributed.utils import silence_logging_cmgr

from warploom.cluster import liveness, private_nodes
from warploom.errors import InputError, WarploomError
from warploom.gpu_kernels.devices import choose_devices
from warploom.host import cores
from warploom.params.compute import ComputeParams

_CONNECT_SECONDS = 10
_CLOSE_SECONDS = 3
_WORKER_KEYS = ("tls_ca_file", "tls_worker_cert", "tls_worker_key")
_START_SECONDS = 300  # for a worker that is busy starting all that time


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
        with silence_logging_cmgr(logging.CRITICAL):
            remote = _client_of(compute.scheduler)
            try:
                yield remote
            finally:
                with suppress(TimeoutError):  # a frozen scheduler never says goodbye
                    remote.close(_CLOSE_SECONDS)


def _client_of(address: str) -> Client:
    connected: Future[Client] = Future()

    def open_client() -> None:
        try:
            connected.set_result(Client(address, timeout=_CONNECT_SECONDS, set_as_default=False))
        except Exception as error:
            connected.set_exception(error)

    # Dask's timeout leaves out its handshake, for which a frozen scheduler makes it wait for ever.
    threading.Thread(target=open_client, daemon=True).start()
    try:
        return connected.result(_CONNECT_SECONDS + _CLOSE_SECONDS)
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

    They talk over TLS on loopback, with keys made for this cluster alone. The workers are plain
    subprocesses: Dask's own would import the user's script again, which fails in any script
    without a `__main__` guard.
    """
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="warploom-")))
        log = stack.enter_context((folder / "log").open("w"))
        security = Security.temporary()
        options = {"host": "127.0.0.1", "port": 0, "protocol": "tls", "security": security}
        cluster = SpecCluster(
            scheduler={
                "cls": private_nodes.PrivateScheduler,
                "options": {**options, "dashboard": False, "local_directory": os.fspath(folder)},
            },
            security=security,
            silence_logs=logging.CRITICAL,
        )
        stack.enter_context(cluster)
        client = stack.enter_context(Client(cluster, set_as_default=False))
        environment = {
            **os.environ,
            "NUMBA_NUM_THREADS": str(max(1, cores() // workers)),
            "PYTHONPATH": os.pathsep.join(os.fspath(Path(entry).absolute()) for entry in sys.path),
        }
        program = sys.executable, "-P", "-m", private_nodes.__name__, cluster.scheduler_address
        keys = {name: getattr(security, name) for name in _WORKER_KEYS}
        processes = {}
        for name in map(str, range(workers)):
            process = psutil.Popen(
                [*program, name, folder],
                env=environment,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
            )
            stack.callback(_stop, process)
            with suppress(BrokenPipeError), process.stdin:
                process.stdin.write(json.dumps(keys).encode())
            processes[name] = process

        if not _await_workers(client, processes):
            last_lines = (folder / "log").read_text(errors="replace").splitlines()[-3:]
            raise WarploomError("No Dask worker started.", "\n".join(last_lines))
        yield client


def _await_workers(client: Client, processes: dict[str, psutil.Popen]) -> bool:
    """Wait until each process has joined, died or stopped using the CPU; True if any joined."""
    deadline = time.monotonic() + _START_SECONDS
    last_active: dict[str, tuple[float, float]] = {}  # by name: its CPU seconds, and since when
    while True:
        joined = {info["name"] for info in client.scheduler_info(-1)["workers"].values()}
        now, starting = time.monotonic(), False
        for name, process in processes.items():
            if name not in joined and process.poll() is None:
                with suppress(psutil.NoSuchProcess):
                    used = sum(process.cpu_times()[:2])
                    if name not in last_active or used > last_active[name][0]:
                        last_active[name] = used, now
                    starting |= now < last_active[name][1] + liveness.SILENCE_SECONDS
        if not starting or now > deadline:
            return bool(joined)
        time.sleep(0.05)


def _stop(process: psutil.Popen) -> None:
    with suppress(psutil.NoSuchProcess):
        process.kill()  # a worker holds nothing worth saving
    process.wait()
