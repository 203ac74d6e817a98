"""The device on which a graph is put together. It may still be starting while files are read."""

from __future__ import annotations

import sys
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

from warploom.cluster.teams import home_device
from warploom.gpu_kernels import devices, driver
from warploom.graphs.footprints import GPU_BUILD, budget_for
from warploom.params.compute import ComputeParams
from warploom.values.execution import Device

if TYPE_CHECKING:
    from distributed import Client


class Home:
    """A device and its memory limit; without options, the host."""

    def __init__(self, compute: ComputeParams | None = None, client: Client | None = None) -> None:
        compute = compute or ComputeParams(device="cpu")
        self.limit = compute.memory_limit
        self._kept = 0
        self._found: Future[Device] | Device
        if compute.device == "cpu" or "cupy" in sys.modules or not driver.is_installed():
            self._found = home_device(compute, client)
            return
        starter = ThreadPoolExecutor(2)  # the driver starts without the GIL, beside CuPy's import
        starter.submit(driver.start, 0 if isinstance(compute.device, str) else compute.device[0])
        self._found = starter.submit(home_device, compute, client)
        starter.shutdown(wait=False)

    @property
    def device(self) -> Device:
        return self._found.result() if isinstance(self._found, Future) else self._found

    def is_ready(self) -> bool:
        """Whether `device` is known. If there is no such device, this raises."""
        return not isinstance(self._found, Future) or (self._found.done() and bool(self.device))

    def has_room(self, rows: int) -> bool:
        """Whether so many rows may wait on a GPU, and leave room to build their graph there."""
        if self.device.kind == "cpu" or self.limit is not None:
            return False
        need = GPU_BUILD.of(rows, 0)
        return need <= budget_for(need, None, self.device, partial(devices.free_bytes, self.device))

    def keeps(self, rows: int) -> bool:
        """Likewise for further rows, beside all that it was asked about before."""
        self._kept += rows
        return self.has_room(self._kept)
