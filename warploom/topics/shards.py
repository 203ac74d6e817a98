"""Splits documents among workers, and a worker's share into shards that fit its memory."""

from itertools import pairwise

import numpy as np

from warploom.gpu_kernels.lda.shapes import SamplerFootprint, Shape, Shard
from warploom.gpu_kernels.scratch import TooLittleMemoryError

LEAST_TOKENS = 1 << 16  # smaller shards would spend their time being launched
MOST_LOSSES = 5  # of workers in a row, with no checkpoint between them
USABLE = 0.9  # of a device's free memory


def share_out(whole: Shard, workers: int) -> list[Shard]:
    """Up to `workers` runs of documents, with about as many tokens each."""
    marks = whole.offsets[0] + whole.tokens * np.arange(1, workers) // workers
    cuts = np.unique([0, *np.searchsorted(whole.offsets, marks), whole.documents])
    return [whole.part(start, stop) for start, stop in pairwise(cuts.tolist())] or [whole]


def least_bytes(share: Shard, footprint: SamplerFootprint) -> int:
    """The smallest budget that `plan` accepts."""
    longest = max(int(np.diff(share.offsets).max(initial=0)), LEAST_TOKENS)
    streamed = footprint.in_flight * _cost(footprint, longest, 1, 1)
    return footprint.fixed + min(streamed, _resident_cost(share, footprint))


def check_budget(least: int, budget: float, shape: Shape, *, limited: bool) -> None:
    """Refuse a budget that is too small. It is `limited` if the user set it, not the device."""
    if budget < least:
        job = f"train {shape.topics:,} topics over {shape.vocabulary:,} words"
        error = TooLittleMemoryError.of(budget, least, job)
        hint = "No more is free here: ask for fewer topics, or keep fewer words."
        raise error if limited else TooLittleMemoryError(error.message, hint)


def halved(share: Shard, footprint: SamplerFootprint, budget: float) -> float:
    """A budget with half the room for tokens, but no less than works; 0 if it cannot shrink."""
    used = min(budget, footprint.fixed + _resident_cost(share, footprint))
    least = least_bytes(share, footprint)
    return max((footprint.fixed + used) / 2, least) if used > least else 0


def plan(share: Shard, footprint: SamplerFootprint, budget: float) -> tuple[list[Shard], bool]:
    """The share as shards, and whether they must be streamed. The budget has been checked."""
    room = _largest(footprint)
    streamed = footprint.fixed + _resident_cost(share, footprint) > budget
    if streamed:
        room = min(room, int(budget - footprint.fixed) // footprint.in_flight - footprint.per_shard)
    elif _cost(footprint, share.tokens, share.documents, 0) <= room:
        return [share], False
    costs = share.offsets * footprint.per_token
    costs += np.arange(len(costs)) * footprint.per_document
    cuts = [0]
    while cuts[-1] < share.documents:
        fitting = int(np.searchsorted(costs, costs[cuts[-1]] + room, side="right")) - 1
        cuts.append(max(fitting, cuts[-1] + 1))
    return [share.part(start, stop) for start, stop in pairwise(cuts)], streamed


def _cost(footprint: SamplerFootprint, tokens: int, documents: int, shards: int) -> int:
    each = footprint.per_token, footprint.per_document, footprint.per_shard
    return tokens * each[0] + documents * each[1] + shards * each[2]


def _largest(footprint: SamplerFootprint) -> int:
    return footprint.most_tokens * footprint.per_token


def _resident_cost(share: Shard, footprint: SamplerFootprint) -> int:
    shards = _cost(footprint, share.tokens, share.documents, 0) // _largest(footprint) + 1
    return _cost(footprint, share.tokens, share.documents, shards)
