"""Finds the highest scores without sorting them all."""

import numpy as np

from warploom.values.arrays import HostArray


def best(scores: HostArray, count: int) -> HostArray:
    """The positions of the highest scores, highest first; ties go to the earlier."""
    floor = np.partition(scores, -count)[-count] if len(scores) > count else -np.inf
    candidates = np.flatnonzero(scores >= floor)
    return candidates[np.argsort(-scores[candidates].astype(float), kind="stable")[:count]]
