"""Finds the highest scores without sorting them all, and groups counts by topic."""

from itertools import pairwise

import numpy as np

from warploom.values.arrays import HostArray


def best(scores: HostArray, count: int) -> HostArray:
    """The positions of the highest scores, highest first; ties go to the earlier."""
    floor = np.partition(scores, -count)[-count] if len(scores) > count else -np.inf
    candidates = np.flatnonzero(scores >= floor)
    return candidates[np.argsort(-scores[candidates].astype(float), kind="stable")[:count]]


def cells_by_topic(topics: HostArray, count: int) -> list[HostArray]:
    """For each topic, the positions at which it occurs."""
    order = np.argsort(topics, kind="stable")  # a radix sort, as topics have 16 bits
    ends = np.cumsum([0, *np.bincount(topics, minlength=count)])
    return [order[start:stop] for start, stop in pairwise(ends)]
