"""Trains and scores a topic model, on any team of workers."""

from __future__ import annotations

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from warploom.cluster.actors import Actors
from warploom.cluster.workers import Team, Worker, WorkerLostError
from warploom.errors import DeviceError
from warploom.gpu_kernels.lda.configs import fitted, sampler_for
from warploom.gpu_kernels.lda.shapes import Membership, SamplerFootprint, Shape, Shard
from warploom.params.lda import LdaParams
from warploom.progress import timed
from warploom.topics import quality, shards
from warploom.topics.checkpoints import FirstRun, Remembered, SecondRun
from warploom.topics.held_out import MOST_DOCUMENTS, HeldOut
from warploom.topics.priors import AlphaLearner, first_alpha, pseudo_counts
from warploom.topics.replica import Replica, ReplicaSpec
from warploom.topics.sweeps import State, gather_assignments, key_for, run_sweeps
from warploom.values.arrays import HostArray, to_host
from warploom.values.corpus import Corpus
from warploom.values.counts import SparseCounts
from warploom.values.execution import KernelConfig
from warploom.values.topics import Checkpoints, Lineage, Scoring, TopicModel, WarmStart

REVISION = 3  # rises whenever a seed comes to give other topics

SMALL_TOKENS = 100_000
_MOST_HELD = 0.2  # of the documents, in a small corpus
_SPARED = 0.05  # of the documents: a model that is kept may be trained without so many
_TRIAL_SWEEPS = 50
_MOST_LOSSES = 5  # in a row, with no checkpoint between them
_USABLE = 0.9  # of a device's free memory

log = logging.getLogger(__name__)


def is_small(corpus: Corpus) -> bool:
    """Whether a second GPU would spend longer on exchanging counts than it saves."""
    return corpus.tokens < 2**26


def train(
    corpus: Corpus,
    params: LdaParams,
    team: Team,
    config: KernelConfig | None = None,
    *,
    warm_start: WarmStart | None = None,
    checkpoints: Checkpoints | None = None,
    memory_limit: int | None = None,
    scored: bool = True,
    assignments: HostArray | None = None,
) -> TopicModel:
    """Learn topics. On one kind of device, the team, config and limit do not change them.

    Documents are only ever held out from a run that has no warm start. A prior has taken in last
    night's documents, and through the topics that they shaped, those of every night before.

    With `assignments`, nothing is sampled or held out: the model is those topics, counted.
    """
    prior = None if warm_start is None else pseudo_counts(warm_start, params.seed)
    sampler = sampler_for(params, team.workers()[0].device.kind)
    params = params.model_copy(update={"sampler": sampler})
    training = Training(corpus, params, config, prior, memory_limit)
    if assignments is not None:
        counting = replace(training, params=params.model_copy(update={"iterations": 0}))
        return replace(counting.run(team, 0, start=assignments), params=params)
    # The share falls smoothly as a corpus grows, so that no night's likelihood jumps.
    share = min(max(_MOST_HELD * SMALL_TOKENS / max(corpus.tokens, 1), _SPARED), _MOST_HELD)
    small = corpus.tokens < SMALL_TOKENS
    few_held = min(share, MOST_DOCUMENTS / max(corpus.documents, 1)) <= _SPARED
    if prior is None and few_held and not small:
        return training.run(team, share, checkpoints)
    # Keep a run on all the documents, and score another.
    searching = small and params.iterations >= 2 * _TRIAL_SWEEPS
    start = _best_start(training, team) if searching and prior is None else None
    model = training.run(team, 0, checkpoints and FirstRun(checkpoints, params.iterations), start)
    if not scored:
        return model
    cold = replace(training, prior=None)
    if searching:
        cold = replace(
            cold, params=params.model_copy(update={"seed": _best_seed(cold, team, share)})
        )
    return model.scored_by(cold.run(team, share, checkpoints and SecondRun(checkpoints, model)))


def _best_start(training: Training, team: Team) -> HostArray:
    """The topics of the best of some short runs: a chain rarely parts two subjects once merged."""
    trials = _trials(training, team, 0, float(first_alpha(training.params)[0]))
    return max(trials, key=quality.joint_likelihood).assignments


def _best_seed(training: Training, team: Team, held_share: float) -> int:
    """Likewise for the run that is scored, which begins again so that its trace is whole."""
    held_out = training.held_out(held_share)
    offsets = np.concatenate([[0], np.cumsum(held_out.trained_lengths(training.offsets))])
    words = np.delete(to_host(training.corpus.words), held_out.positions)
    order = np.argsort(words, kind="stable")
    rows = np.searchsorted(words[order], np.arange(training.shape.vocabulary + 1))

    def fit(trial: TopicModel) -> float:
        """To the other documents alone, and under one alpha."""
        topics = np.delete(trial.assignments, held_out.positions)
        counts = SparseCounts.tally(rows, topics[order], trial.n_topics)
        trial = replace(
            trial, offsets=offsets, assignments=topics, alpha=first_alpha(training.params)
        )
        return quality.joint_likelihood(
            replace(trial, word_topic=counts, topic_tokens=counts.column_sums())
        )

    return max(_trials(training, team, held_share, training.params.alpha), key=fit).params.seed


def _trials(
    training: Training, team: Team, held_share: float, alpha: float | None
) -> Iterator[TopicModel]:
    for trial in range(min(8, 4 * SMALL_TOKENS // max(training.corpus.tokens, 1))):
        seed = key_for(training.params.seed, "trial", trial)
        short = {"iterations": _TRIAL_SWEEPS, "alpha": alpha, "seed": seed}
        yield replace(training, params=training.params.model_copy(update=short)).run(
            team, held_share
        )


@dataclass(eq=False)
class Training:
    """What is to be trained."""

    corpus: Corpus
    params: LdaParams
    config: KernelConfig | None = None
    prior: SparseCounts | None = None
    memory_limit: int | None = None
    seconds: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.offsets = to_host(self.corpus.offsets)
        longest = int(np.diff(self.offsets).max(initial=0))
        params, vocabulary = self.params, self.corpus.vocabulary_size
        # Clusters would fight a warm start's prior, and trap a small corpus in poor topics.
        clustered = self.prior is None and self.corpus.tokens >= SMALL_TOKENS
        sizes = vocabulary, params.n_topics, params.beta
        self.shape = Shape(*sizes, sampler_for(params), longest, clustered)

    def held_out(self, share: float) -> HeldOut:
        corpus = self.corpus
        return HeldOut.choose(self.offsets, corpus.words, share, self.shape.topics, corpus.lots)

    def run(
        self,
        team: Team,
        held_share: float,
        checkpoints: Checkpoints | None = None,
        start: HostArray | None = None,
    ) -> TopicModel:
        """Train with a share of the documents held out. Outlive lost workers and short memory."""
        with timed(self.seconds, "index"):
            held_out = self.held_out(held_share)
        losses, furthest, ceiling = 0, 0, math.inf
        while True:
            workers, specs = team.workers(), []
            checkpoints = checkpoints or (Remembered() if workers[0].remote else None)
            saved = checkpoints.load() if checkpoints else None
            state = State.of(*saved) if saved else State(0, first_alpha(self.params), [])
            if state.done > furthest:
                losses, furthest = 0, state.done
            try:
                with timed(self.seconds, "index"):
                    topics = saved[1]["assignments"] if saved else start
                    specs = self.specs(workers, held_out, topics, ceiling)
                return self._attempt(workers, specs, state, checkpoints)
            except WorkerLostError as error:
                losses += 1
                if losses > _MOST_LOSSES:
                    raise
                log.warning("%s Training goes on from its last checkpoint.", error.message)
            except MemoryError:  # other work has taken some since we asked what was free
                ceiling = _smaller_budget(specs)
                log.warning(
                    "The device ran out of memory; trying again within %.0f MiB.", ceiling / 2**20
                )

    def specs(
        self,
        workers: Sequence[Worker],
        held_out: HeldOut,
        topics: HostArray | None = None,
        ceiling: float = math.inf,
    ) -> list[ReplicaSpec]:
        """Share the documents out, or refuse if some worker's memory is too small."""
        device, remote, shape = workers[0].device, workers[0].remote, self.shape
        words = to_host(self.corpus.words) if remote or device.kind == "cpu" else self.corpus.words
        whole = Shard(0, self.offsets, held_out.trained_lengths(self.offsets), words, topics)
        shares = shards.share_out(whole, len(workers))
        footprint = SamplerFootprint.of(shape, device.kind, len(shares))
        footprint = replace(footprint, fixed=footprint.fixed + held_out.working_bytes(shape.topics))
        free = min(ceiling, *(_USABLE * worker.free_bytes() for worker in workers))
        budget = min(free, self.memory_limit or free)
        shards.check_budget(shares, footprint, budget, shape, limited=budget < free)
        config, key = fitted(self.config, self.params, device), key_for(self.params.seed, "start")
        spec = partial(ReplicaSpec, shape=shape, config=config, key=key, footprint=footprint)
        spec = partial(spec, budget=budget, prior=self.prior, held_out=held_out)
        team = tuple(worker.device for worker in workers[: len(shares)])
        return [
            spec(share, member=Membership(rank, team, remote)) for rank, share in enumerate(shares)
        ]

    def _attempt(
        self,
        workers: Sequence[Worker],
        specs: Sequence[ReplicaSpec],
        state: State,
        checkpoints: Checkpoints | None,
    ) -> TopicModel:
        params, seconds, held_out, learner = self.params, self.seconds, specs[0].held_out, None
        with timed(seconds, "index"):
            if params.alpha is None:
                lengths = held_out.trained_lengths(self.offsets)
                learner = AlphaLearner(lengths, self.shape.bins, first_alpha(params))
            replicas = Actors(workers, [partial(Replica, spec) for spec in specs])
        with replicas:
            run_sweeps(replicas, state, params, learner, checkpoints, seconds)
            with timed(seconds, "collect"):
                assignments = gather_assignments(replicas)
                finished = replicas.call(Replica.finish, key_for(params.seed, "end"))[0]
                assert finished
                folded, word_topic, totals = finished
                assignments[held_out.positions] = folded
                top = quality.top_words(word_topic)
            with timed(seconds, "score"):
                counted = replicas.call(Replica.count_documents, quality.word_pairs(top))
                words, pairs = np.split(np.sum(counted, axis=0), [self.shape.vocabulary])
                coherences = quality.coherences(top, words, pairs, self.corpus.documents)
            shard_counts, peaks = zip(*replicas.call(Replica.usage), strict=True)
        return TopicModel(
            params=params,
            alpha=state.alpha,
            word_topic=word_topic,
            topic_tokens=totals,
            top_words=top,
            coherences=coherences,
            word_documents=words,
            offsets=self.offsets,
            assignments=assignments,
            metrics={
                "held_out_likelihood": state.trace[-1][1] if state.trace else None,
                "coherence": float(coherences.sum() / max(np.count_nonzero(totals), 1)),
                "diversity": quality.diversity(top),
            },
            trace=tuple(state.trace),
            device=workers[0].device,
            config=specs[0].config,
            shards=sum(shard_counts),
            peak_bytes=max(peaks),
            seconds=seconds,
            lineage=Lineage.first(params.n_topics),
            vocabulary=self.corpus.vocabulary,
            scoring=Scoring(held_out.offsets, held_out.words, folded, word_topic, state.alpha),
        )


def _smaller_budget(specs: Sequence[ReplicaSpec]) -> float:
    """A budget with half the room for tokens that these had."""
    smaller = [shards.halved(spec.share, spec.footprint, spec.budget) for spec in specs]
    if not any(smaller):
        raise DeviceError(
            "The device ran out of memory, and training cannot be split any further.",
            hint="Stop other work on it, ask for fewer topics, or choose another with --device.",
        ) from None
    return max(smaller)
