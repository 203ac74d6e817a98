"""How much memory building and counting take on each twin, and how much there is to spend."""

import math
from collections.abc import Callable
from typing import NamedTuple

from warploom.host import cores
from warploom.values.execution import Device

# Asking a device how much is free costs more than a small job does. A GPU that has less than
# this raises MemoryError, upon which the job is split after all.
_ASSUMED_FREE = {"cpu": 2**28, "cuda": 2**32}
USABLE = 0.85  # of what is free; the rest is for the allocator's rounding and for others


class Footprint(NamedTuple):
    """Bytes per edge, per vertex, and besides."""

    edge: int
    vertex: int
    fixed: int = 0

    def of(self, edges: int, vertices: int) -> int:
        return self.edge * edges + self.vertex * vertices + self.fixed


GPU_BUILD = Footprint(24, 32, 2**21)
GPU_COHESION = Footprint(32, 128, 2**29)  # the graph, a count of as much again, and the wedges
HOST_BUILD = Footprint(20, 48, 2**23)  # with nothing spilled


def counting_footprint(per_vertex: bool, device: Device) -> Footprint:
    """What a thrifty counter holds at its peak, the graph included."""
    if device.kind == "cuda":
        return Footprint(24, 40 + 8 * per_vertex, 2**21)
    # The graph, 64-bit offsets, the core's bits, and each thread's marks and credits.
    return Footprint(4 + 2, 4 + 8 + cores() * (1 + 8 * per_vertex), 2**18)


def budget_for(need: int, limit: int | None, device: Device, free: Callable[[], int]) -> float:
    """The bytes that a job may use, if it would like `need`: the limit, or less if less is free."""
    allowed = math.inf if limit is None else limit
    if min(need, allowed) <= _ASSUMED_FREE[device.kind]:
        return allowed
    return min(allowed, USABLE * free())


def set_aside(budget: float, device: Device) -> None:
    """Prepare the current device for a job that may come near its limit."""
    if device.kind == "cuda":
        from warploom.gpu_kernels.arena import reserve  # CuPy is optional

        reserve(int(budget))
