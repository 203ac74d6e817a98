"""Turns the compute options into a team: this process's devices, or a Dask cluster's workers."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from warploom.cluster.workers import LocalTeam, Team
from warploom.errors import InputError
from warploom.gpu_kernels import devices
from warploom.params.compute import ComputeParams
from warploom.values.execution import Device

if TYPE_CHECKING:
    from distributed import Client


@contextmanager
def open_team(
    compute: ComputeParams, client: Client | None = None, *, small: bool = False
) -> Iterator[Team]:
    """The workers of `client` or of `compute.scheduler`, new local ones, or just the devices.

    A `small` job, which a second GPU would slow down, gets one, unless the user listed them.
    """
    if client is None and compute.workers is None and compute.scheduler is None:
        found = devices.choose_devices(compute.device)
        yield LocalTeam(found[:1] if small and isinstance(compute.device, str) else found)
        return
    from warploom.cluster.connecting import connect  # Dask is slow to import
    from warploom.cluster.remote import DaskTeam

    with connect(compute, client) as connected:
        yield DaskTeam(connected, compute.device)


def home_device(compute: ComputeParams, client: Client | None = None) -> Device:
    """The device for the steps that run in this process. A cluster's client needs no GPU."""
    elsewhere = client is not None or compute.scheduler is not None
    request = "auto" if elsewhere and compute.device != "cpu" else compute.device
    return devices.choose_devices(request)[0]


def split_workers(workers: object) -> tuple[object, Client | None]:
    """What `workers=` takes, as (a number, None) or (None, a Client)."""
    if workers is None or isinstance(workers, int):
        return workers, None
    from distributed import Client

    if isinstance(workers, Client):
        return None, workers
    if hasattr(workers, "__index__"):
        return workers.__index__(), None
    raise InputError(
        f"workers cannot be {workers!r}.", hint="Give a number of local workers, or a Dask Client."
    )
