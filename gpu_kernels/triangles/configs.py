"""The legal configs of the CUDA triangle kernels, and the programs that they use."""

from collections.abc import Iterator
from functools import cache

from warploom.errors import InputError
from warploom.gpu_kernels.compile import Program
from warploom.gpu_kernels.csr.configs import BATCHES
from warploom.values.execution import Device, KernelConfig

BLOCK_SIZES = (64, 128, 256, 512, 1024)
PIVOT_BLOCK_SIZES = (64, 128, 256)
PER_VERTEX_BLOCK_SIZE = 256  # its table holds the hubs too, and calls for this many threads
DIRECT_KERNELS = ("tricore", "edge", "vertex")
HUBS = 2**16 - 1  # the last 16-bit number is padding
MOST_CORE = 32768
TALLIES = 256
CORE_STAGES = 4

CPU_CONFIG = KernelConfig("marks", chosen_by="rule")

# `core` is an upper limit: the index takes the shape below it that saves the most, if any does.
CONFIGS = (
    *(KernelConfig(kernel, size) for kernel in DIRECT_KERNELS for size in BLOCK_SIZES),
    *(KernelConfig("hash", size, hubs=hubs) for hubs in (0, HUBS) for size in PIVOT_BLOCK_SIZES),
    *(KernelConfig("pivot", size, hubs=hubs) for hubs in (0, HUBS) for size in PIVOT_BLOCK_SIZES),
    *(
        KernelConfig("pivot", size, hubs=HUBS, core=core)
        for core in (4096, MOST_CORE)
        for size in PIVOT_BLOCK_SIZES
    ),
)


def check_kernel(config: KernelConfig, device: Device) -> None:
    """Refuse a kernel that this device lacks. A CPU has one, which stands in for any GPU's."""
    known = {each.kernel for each in CONFIGS}
    if device.kind == "cpu":
        known.add(CPU_CONFIG.kernel)
    if config.kernel not in known:
        raise InputError(
            f"There is no triangle kernel named {config.kernel!r} for {device.kind}.",
            hint=f"Use {', '.join(sorted(known))}.",
        )


def is_plain(config: KernelConfig) -> bool:
    """Whether the config streams whole rows without hubs, which one number each can describe."""
    return config.kernel == "hash" and not config.hubs


@cache
def direct(wide: bool, per_vertex: bool) -> Program:
    return Program.of(
        "triangles/direct.cu", WIDE=int(wide), PER_VERTEX=int(per_vertex), TALLIES=TALLIES
    )


@cache
def indexing(wide: bool) -> Program:
    return Program.of("triangles/index.cu", BATCH=BATCHES[8], WIDE=int(wide))


@cache
def pivoting(config: KernelConfig, per_vertex: bool) -> Program:
    return Program.of(
        "triangles/pivot.cu",
        MIDDLE=int(config.kernel == "pivot"),
        PLAIN=int(is_plain(config)),
        BLOCK_SIZE=PER_VERTEX_BLOCK_SIZE if per_vertex else config.block_size,
        PER_VERTEX=int(per_vertex),
        TALLIES=TALLIES,
    )


@cache
def dense_core(tensor: bool) -> Program:
    stages = CORE_STAGES if tensor else 2
    return Program.of("triangles/core.cu", TENSOR=int(tensor), STAGES=stages, TALLIES=TALLIES)


@cache
def labelling(wide: bool) -> Program:
    return Program.of("triangles/labels.cu", WIDE=int(wide))


def programs() -> Iterator[Program]:
    for flag in (False, True):
        yield from (direct(flag, False), direct(flag, True), indexing(flag), dense_core(flag))
        yield labelling(flag)
        yield from (pivoting(each, flag) for each in CONFIGS if each.kernel not in DIRECT_KERNELS)
