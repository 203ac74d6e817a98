"""The one training loop. A job that fits one device is a team of one worker with one shard."""

from __future__ import annotations

import hashlib
import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from warploom.cluster.actors import Actors
from warploom.gpu_kernels.lda.shapes import PHASES
from warploom.params.lda import LdaParams
from warploom.progress import advance, timed
from warploom.topics.priors import LEARN_EVERY, AlphaLearner
from warploom.topics.replica import Replica
from warploom.values.arrays import HostArray
from warploom.values.topics import Checkpoints

CHECKPOINT_SECONDS = 20.0
_USUAL_SAVE_SECONDS = 2.0  # slower saves come less often, so they take a tenth of a run at most
TRACE_POINTS = 8

log = logging.getLogger(__name__)


@dataclass
class State:
    """What a run needs to go on, apart from the tokens' topics, which the workers hold."""

    done: int  # sweeps
    alpha: HostArray
    trace: list[tuple[int, float]]

    def save(self, checkpoints: Checkpoints, assignments: HostArray) -> None:
        trace = np.array(self.trace, np.float64).reshape(-1, 2)
        arrays = {"assignments": assignments, "alpha": self.alpha, "trace": trace}
        checkpoints.save(self.done, arrays)

    @classmethod
    def of(cls, done: int, arrays: Mapping[str, HostArray]) -> State:
        log.info("Going on from the checkpoint after %d sweeps.", done)
        return cls(
            done, arrays["alpha"], [(int(at), score) for at, score in arrays["trace"].tolist()]
        )


def key_for(seed: int, *step: object) -> int:
    """The 64-bit key of the random numbers for one step of a run."""
    return int.from_bytes(hashlib.blake2b(repr((seed, *step)).encode(), digest_size=8).digest())


def run_sweeps(
    replicas: Actors[Replica],
    state: State,
    params: LdaParams,
    learner: AlphaLearner | None,
    checkpoints: Checkpoints | None,
    seconds: dict[str, float],
) -> None:
    """Take `state` to the last sweep. The replicas hold its topics, but have not counted them."""
    with timed(seconds, "index"):
        in_turn = all(replicas.call(Replica.only_queues))
        replicas.call(Replica.set_alpha, state.alpha)
        for phase in range(PHASES):
            run_phase(replicas, phase, None, in_turn)
        replicas.call(Replica.add_prior, 1)
        replicas.call(Replica.wait)
    traced, learning = trace_points(params.iterations), learning_points(params.iterations)
    due = time.monotonic() + CHECKPOINT_SECONDS
    while state.done < params.iterations:
        with timed(seconds, "sample"):
            for phase in range(PHASES):
                run_phase(replicas, phase, key_for(params.seed, state.done, phase), in_turn)
            state.done += 1
            if learner and state.done in learning and state.done >= learner.first:
                state.alpha = learner.step(
                    state.alpha, np.sum(replicas.call(Replica.histogram), axis=0)
                )
                replicas.call(Replica.set_alpha, state.alpha)
            if state.done in traced or state.done % LEARN_EVERY == 0:
                replicas.call(
                    Replica.wait
                )  # a GPU runs behind this loop, and progress must be true
        if state.done in traced:
            with timed(seconds, "score"):
                _score(replicas, state)
        advance("Sampling topics", state.done, params.iterations)
        if checkpoints and state.done < params.iterations and time.monotonic() >= due:
            began = time.monotonic()
            with timed(seconds, "checkpoint"):
                state.save(checkpoints, gather_assignments(replicas))
            now = time.monotonic()
            due = now + CHECKPOINT_SECONDS * max(1, (now - began) / _USUAL_SAVE_SECONDS)
    replicas.call(Replica.add_prior, -1)


def run_phase(replicas: Actors[Replica], phase: int, key: int | None, in_turn: bool) -> None:
    """Sample, then have each worker sum one part of everyone's changes, and all apply the sums."""
    with replicas.in_turn(in_turn):
        replicas.call(Replica.advance, phase, key)
        if len(replicas) > 1:
            replicas.exchange(Replica.part, Replica.reduce)
            replicas.exchange(Replica.sum, Replica.apply, phase)


def gather_assignments(replicas: Actors[Replica]) -> HostArray:
    shares = replicas.call(Replica.assignments)
    return shares[0] if len(shares) == 1 else np.concatenate(shares)


def trace_points(iterations: int) -> set[int]:
    """The sweeps after which to score: closer together early on, where the curve is steep."""
    return {-(-iterations * n * n // TRACE_POINTS**2) for n in range(1, TRACE_POINTS + 1)}


def learning_points(iterations: int) -> range:
    """The sweeps after which to learn alpha."""
    return range(LEARN_EVERY, iterations + 1, LEARN_EVERY)


def _score(replicas: Actors[Replica], state: State) -> None:
    # A warm start's prior may have been counted from the very documents that are held out.
    replicas.call(Replica.add_prior, -1)
    score = replicas.call(Replica.score)[0]
    replicas.call(Replica.add_prior, 1)
    if score is not None:
        state.trace.append((state.done, score))
