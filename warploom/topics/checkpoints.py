"""Checkpoints in memory, and those of two runs that follow each other in one place."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from warploom.values.arrays import HostArray
from warploom.values.topics import Checkpoints, TopicModel

Arrays = Mapping[str, HostArray]


class Remembered:
    """Checkpoints in this process's memory, which outlives any Dask worker."""

    def __init__(self) -> None:
        self._newest: tuple[int, Arrays] | None = None

    def save(self, iteration: int, arrays: Arrays) -> None:
        self._newest = iteration, arrays

    def load(self) -> tuple[int, Arrays] | None:
        return self._newest


@dataclass(frozen=True)
class FirstRun:
    """Those of the run whose model is kept. Once the second has saved, this one loads as done."""

    shared: Checkpoints
    iterations: int

    def save(self, iteration: int, arrays: Arrays) -> None:
        self.shared.save(iteration, arrays)

    def load(self) -> tuple[int, Arrays] | None:
        saved = self.shared.load()
        if saved is None or saved[0] <= self.iterations:
            return saved
        last = {"assignments": saved[1]["first_assignments"], "alpha": saved[1]["first_alpha"]}
        return self.iterations, {**last, "trace": np.empty((0, 2))}


@dataclass(frozen=True)
class SecondRun:
    """Those of the run that is scored. They count on from the first, and carry its result."""

    shared: Checkpoints
    first: TopicModel

    def save(self, iteration: int, arrays: Arrays) -> None:
        carried = {"first_assignments": self.first.assignments, "first_alpha": self.first.alpha}
        self.shared.save(self.first.params.iterations + iteration, {**arrays, **carried})

    def load(self) -> tuple[int, Arrays] | None:
        saved, before = self.shared.load(), self.first.params.iterations
        return (saved[0] - before, saved[1]) if saved and saved[0] > before else None
