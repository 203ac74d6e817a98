"""Times configs against each other on one input, and gives up early on those far behind."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from warploom.errors import DeviceError
from warploom.values.execution import KernelConfig

CUTOFF = 3.0  # a config this many times behind the best is timed no further

_SHORT = 100e-6  # runs this short are noisy and cost nothing, so they are repeated
_LONG = 1e-3  # only runs this long can be judged by a part
_CLOSE = 1.25  # a longer run is repeated only if it is this close to the best
_BLOCK_SIZE_EFFECT = 1.5  # about the most that another block size gains on one near 256
_WARM_UP_SHARES = 4096
_PROBE_SHARES = (64, 8)


class Benchmark(Protocol):
    """One input on one device, with one config loaded at a time. Times are in seconds."""

    name: str

    def load(self, config: KernelConfig) -> None:
        """Get ready to run `config`."""

    def time_index(self, repeats: int = 1) -> float:
        """Time what the config does to the input before it runs."""

    def time_run(self, shares: int = 1, repeats: int = 1) -> float:
        """Time one of `shares` equal parts of the work."""

    def answer(self) -> int:
        """The result of the last run."""


class Measurement(NamedTuple):
    """A config's time, and its answer; without an answer, the time is an estimate."""

    seconds: float
    answer: int | None = None


def time_configs(
    benchmark: Benchmark, configs: Sequence[KernelConfig], expected: int | None = None
) -> dict[KernelConfig, Measurement]:
    """Measure every config. Put the likely winner first, so that slow ones are cut short sooner.

    All answers must equal `expected`. Without it they must agree, and two kernels must finish.
    """
    found: dict[KernelConfig, Measurement] = {}
    by_variant: dict[KernelConfig, Measurement] = {}  # the first, whatever its block size
    best = math.inf
    for config in [configs[0], *sorted(configs[1:], key=_distance_from_256)]:
        variant = replace(config, block_size=0)
        first = by_variant.get(variant)
        if first and first.seconds > max(_SHORT, _BLOCK_SIZE_EFFECT * CUTOFF * best):
            found[config] = Measurement(first.seconds)
            continue
        result = _measure(benchmark, config, best)
        if not first and result.seconds < _LONG and (not found or result.seconds > CUTOFF * best):
            # Measure again, or one pause of the host could rule out a whole variant.
            result = min(result, _measure(benchmark, config, best), key=lambda each: each.seconds)
        found[config] = result
        by_variant.setdefault(variant, result)
        if result.answer is not None:
            best = min(best, result.seconds)

    finished = {config.kernel for config, result in found.items() if result.answer is not None}
    others = [config for config in found if config.kernel not in finished]
    if expected is None and len(finished) < 2 and others:
        second = min(others, key=lambda config: found[config].seconds)
        found[second] = _measure(benchmark, second, math.inf)
    verify(benchmark.name, found, expected)

    margin = CUTOFF if best < _SHORT else _CLOSE
    close = {replace(c, block_size=0) for c, each in found.items() if each.seconds <= margin * best}
    for config, (seconds, answer) in found.items():
        # Another block size may have been behind only by a pause of the host.
        if answer is not None and replace(config, block_size=0) in close:
            found[config] = Measurement(min(seconds, _time_again(benchmark, config, best)), answer)
    return found


def verify(
    input_name: str, found: dict[KernelConfig, Measurement], expected: int | None = None
) -> None:
    """Raise if any answer differs from `expected` or, without it, from the others."""
    answers = {config.name: answer for config, (_, answer) in found.items() if answer is not None}
    if expected is None:
        expected = Counter(answers.values()).most_common(1)[0][0]
    wrong = [f"{name} gave {answer}" for name, answer in answers.items() if answer != expected]
    if wrong:
        raise DeviceError(
            f"{input_name}: the result should be {expected}, but {', '.join(wrong)}.",
            hint="If you gave the expected count, check it. If not, please report this as a bug.",
        )


def _distance_from_256(config: KernelConfig) -> float:
    return abs(math.log2(max(config.block_size, 1) / 256))


def _measure(benchmark: Benchmark, config: KernelConfig, best: float) -> Measurement:
    benchmark.load(config)
    benchmark.time_run(_WARM_UP_SHARES if _SHORT < best < math.inf else 1)  # compiles the kernels
    index = benchmark.time_index()
    if index > _SHORT:  # it waits for the host, and at first for the driver's memory too
        index = min(index, benchmark.time_index())
    if _LONG < best < math.inf:
        for shares in _PROBE_SHARES:
            # One slow task can dominate a part, so stop only if the part alone is too slow.
            part = benchmark.time_run(shares)
            if part > best or index + part > CUTOFF * best:
                return Measurement(index + part * shares)
    return Measurement(index + benchmark.time_run(), benchmark.answer())


def _time_again(benchmark: Benchmark, config: KernelConfig, best: float) -> float:
    benchmark.load(config)
    rounds, repeats = (2, 6) if best < _SHORT else (1, 1)
    index = min(benchmark.time_index(repeats) for _ in range(2))
    return index + min(benchmark.time_run(1, repeats) for _ in range(rounds))
