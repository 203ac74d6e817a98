"""The launch configs of the CUDA samplers, and every program that they can compile."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

from warploom.gpu_kernels.compile import Program
from warploom.params.lda import LdaParams
from warploom.values.execution import Device, KernelConfig

# `chunk` is the most tokens of one word that a block takes. Every config runs every model.
CONFIGS = tuple(
    KernelConfig(sampler, block_size, chunk=chunk)
    for sampler in ("pooled", "full")
    for block_size in (64, 128, 256, 512)
    for chunk in (512, 1024, 2048)
)

FULL_TOPICS = 512  # up to here, a CPU weighs all topics about as fast as a pool of them
ROOMY_TOPICS = 4000  # up to here, four tables of a word's topics fit in 64 KiB of shared memory

INDEX = Program("lda/index.cu")
TABLE = Program("lda/table.cu")
EXCHANGE = Program("lda/exchange.cu")
MIXTURES = Program("lda/mixtures.cu")
PRESENCE = Program("lda/presence.cu")
INFER = Program("lda/infer.cu")
VOTES = Program("lda/votes.cu")
POINTS = Program("lda/points.cu")


def sampler_for(params: LdaParams, kind: str = "cuda") -> str:
    """The sampler that these options run on a kind of device."""
    if params.sampler != "auto":
        return params.sampler
    few = params.topics == "auto" or params.topics <= FULL_TOPICS
    return "full" if few and kind == "cpu" else "pooled"


def default_config(params: LdaParams, device: Device) -> KernelConfig:
    """The rule: blocks grow with the tables that each must fill."""
    if device.kind == "cpu":
        return KernelConfig(sampler_for(params, "cpu"), chosen_by="rule")
    topics = 64 if params.topics == "auto" else params.topics
    block_size = 128 if topics <= 1024 else 256 if topics <= 2048 else 512
    return KernelConfig(sampler_for(params), block_size, chunk=1024, chosen_by="rule")


def fitted(config: KernelConfig | None, params: LdaParams, device: Device) -> KernelConfig:
    """`config`'s launch shape with the sampler of `params`, or the rule's where it has none."""
    if config is None or not config.block_size or device.kind == "cpu":
        return default_config(params, device)
    return replace(config, kernel=sampler_for(params))


@cache
def sampling(sampler: str, roomy: bool, entry_bytes: int) -> Program:
    return Program.of(f"lda/{sampler}.cu", ROOMY=int(roomy), ENTRY_BITS=8 * entry_bytes)


def programs() -> Iterator[Program]:
    yield from (INDEX, TABLE, EXCHANGE, MIXTURES, PRESENCE, INFER, VOTES, POINTS)
    yield sampling("full", True, 2)
    for roomy in (False, True):
        yield from (sampling("pooled", roomy, 2), sampling("full", roomy, 4))
