"""Judges ways of choosing a config by their slowdown against the best config of each input."""

import hashlib
import re
from collections.abc import Collection, Sequence
from itertools import pairwise
from statistics import geometric_mean
from typing import Any

from warploom.autotune.network import Weights
from warploom.autotune.timing import CUTOFF
from warploom.autotune.timing_files import Timing

TOLERABLE = 1.25
FOLDS = 5


def folds(timings: Sequence[Timing]) -> list[set[str]]:
    """The families, cut into up to five sets in an order that their names alone decide.

    Measuring more families hardly moves the cuts, so old and new weights are judged on the same.
    """
    families = {timing.family for timing in timings}
    order = sorted(families, key=lambda family: hashlib.sha256(family.encode()).digest())
    count = min(FOLDS, len(order))
    cuts = (len(order) * fold // count for fold in range(count + 1))
    return [set(order[start:stop]) for start, stop in pairwise(cuts)]


def split(
    timings: Sequence[Timing], held_out: Collection[str]
) -> tuple[list[Timing], list[Timing]]:
    """Those to train on, and those of the `held_out` families."""
    return (
        [timing for timing in timings if timing.family not in held_out],
        [timing for timing in timings if timing.family in held_out],
    )


def by_gcn(timings: Sequence[Timing], weights: Weights) -> list[str]:
    """The network's first choice among the configs that each input was timed with."""
    return [
        next((name for name in weights.ranking(t.sketch) if name in t.seconds), t.rule)
        for t in timings
    ]


def _at_least(timing: Timing, config: str) -> float:
    """A baseline's slowdown. An estimate may be too high, so it counts as the cut-off at most."""
    slowdown = timing.slowdown(config)
    return min(slowdown, CUTOFF) if config in timing.estimated else slowdown


def best_fixed(timings: Sequence[Timing]) -> list[str]:
    """The one config that is best overall on these very inputs, so it has hindsight.

    Inputs that were timed with different configs, as LDA's samplers are, get one for each set.
    """
    groups: dict[frozenset[str], list[Timing]] = {}
    for timing in timings:
        groups.setdefault(frozenset(timing.seconds), []).append(timing)
    best = {
        names: min(sorted(names), key=lambda n: geometric_mean(_at_least(t, n) for t in group))
        for names, group in groups.items()
    }
    return [best[frozenset(timing.seconds)] for timing in timings]


def by_occupancy(timings: Sequence[Timing]) -> list[str]:
    """The block size that keeps the most threads resident; the largest, on a tie.

    That is what CUDA's occupancy API suggests. It cannot pick a variant, so it is given the best
    fixed config's.
    """

    def suggested(timing: Timing, fixed: str) -> str:
        variant, _ = _variant_and_block(fixed)
        sizes = [name for name in timing.seconds if _variant_and_block(name)[0] == variant]
        return max(sizes, key=lambda n: (timing.resident.get(n, 0), _variant_and_block(n)[1]))

    return list(map(suggested, timings, best_fixed(timings)))


def _variant_and_block(name: str) -> tuple[str, int]:
    block = re.search(r"-b(\d+)", name)
    return (name.replace(block[0], ""), int(block[1])) if block else (name, 0)


def baselines(timings: Sequence[Timing]) -> dict[str, list[str]]:
    """What each simpler way chooses. The occupancy API is asked about triangle kernels only."""
    choices = {"best_fixed": best_fixed(timings)}
    if timings[0].task == "triangles":
        choices["occupancy_api"] = by_occupancy(timings)
    return choices | {"rule": [timing.rule for timing in timings]}


def judge(timings: Sequence[Timing], choices: dict[str, list[str]]) -> dict[str, Any]:
    """Per way of choosing: the geometric mean slowdown, the share within 1.25, and the worst."""
    slowdowns = {
        way: list(map(Timing.slowdown if way == "gcn" else _at_least, timings, names))
        for way, names in choices.items()
    }
    return {
        "inputs": len(timings),
        "slowdown": {way: geometric_mean(each) for way, each in slowdowns.items()},
        "within_a_quarter": {
            way: sum(slowdown <= TOLERABLE for slowdown in each) / len(each)
            for way, each in slowdowns.items()
        },
        "worst": {way: max(each) for way, each in slowdowns.items()},
    }
