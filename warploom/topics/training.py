"""Trains and scores a topic model, on any team of workers."""

from __future__ import annotations

import logging
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from warploom.cluster.actors import Actors
from warploom.cluster.workers import Team, Worker, WorkerLostError
from warploom.errors import DeviceError
from warploom.gpu_kernels import devices
from warploom.gpu_kernels.lda.configs import fitted, sampler_for
from warploom.gpu_kernels.lda.shapes import Membership, SamplerFootprint, Shape, Shard
from warploom.params.lda import LdaParams
from warploom.progress import timed
from warploom.topics import quality, shards
from warploom.topics.checkpoints import FirstRun, Remembered, SecondRun
from warploom.topics.held_out import MOST_DOCUMENTS, HeldOut
from warploom.topics.hinting import blending_bytes
from warploom.topics.priors import (
    AlphaLearner,
    first_alpha,
    forming_sweeps,
    pseudo_counts,
    with_seeds,
)
from warploom.topics.reading import Spread, outliving
from warploom.topics.replica import Replica, ReplicaSpec
from warploom.topics.start import (
    MOST_TOPICS,
    Start,
    carried_start,
    find_start,
    is_worthwhile,
    working_bytes,
)
from warploom.topics.sweeps import State, gather_assignments, key_for, run_sweeps
from warploom.values.arrays import HostArray, to_host
from warploom.values.corpus import Corpus
from warploom.values.counts import SparseCounts
from warploom.values.execution import KernelConfig
from warploom.values.hints import Hints
from warploom.values.topics import Checkpoints, Lineage, Scoring, Seeds, TopicModel, WarmStart

REVISION = 10  # rises whenever a seed comes to give other topics

SMALL_TOKENS = 100_000
_MOST_HELD = 0.2  # of the documents, in a small corpus
_SPARED = 0.05  # of the documents: a model that is kept may be trained without so many
_TRIAL_SWEEPS = 50

log = logging.getLogger(__name__)


def is_small(corpus: Corpus) -> bool:
    """Whether a second GPU would spend longer on exchanging counts than it saves."""
    return corpus.tokens < 2**26


class Resume(NamedTuple):
    """Where a run goes on from, in place of a cold start."""

    assignments: HostArray  # int16 per token
    alpha: HostArray
    sweeps: int
    seed: int  # of those sweeps


class Clusters(NamedTuple):
    """An earlier model's word counts, in place of the clusters that a cold run would find."""

    counts: SparseCounts
    regroup: bool  # they are only where k-means sets out from
    distinct: bool  # that model's clusters were in its prior; only regrouping judges them again
    merged: Collection[int] = ()  # these and the seeded ones are in the prior even if not distinct


def train(
    corpus: Corpus,
    params: LdaParams,
    team: Team,
    config: KernelConfig | None = None,
    *,
    warm_start: WarmStart | None = None,
    resume: Resume | None = None,
    clusters: Clusters | None = None,
    seeds: Seeds | None = None,
    hints: Hints | None = None,
    checkpoints: Checkpoints | None = None,
    memory_limit: int | None = None,
    scored: bool = True,
    assignments: HostArray | None = None,
) -> TopicModel:
    """Learn topics. On one kind of device, the team, config and limit do not change them.

    Where a cold run would start from clusters, `clusters` stand for them, and
    `warm_start` is not needed. Neither may hold the tokens that the model before held out.

    With `assignments`, nothing is sampled or held out: the model is those topics, counted.
    """
    prior = None if warm_start is None else pseudo_counts(warm_start, params.seed)
    sampler = sampler_for(params, team.workers()[0].device.kind)
    params = params.model_copy(update={"sampler": sampler})
    cold = Training(corpus, params, config, None, memory_limit, seeds or {}, hints or Hints())
    # Every night counts the start, or a limit would serve until the first that regroups.
    if cold.has_start and (scored or clusters or prior is None):
        shape = cold.shape.vocabulary, cold.shape.topics
        cold.start_bytes = working_bytes(np.diff(cold.offsets), shape, cold.hints)
    # Hints are blended into all documents at once. On a GPU, the limit is not on the host's bytes.
    if memory_limit and team.workers()[0].device.kind == "cpu":
        blending = blending_bytes(cold.hints, corpus.documents, params.n_topics)
        cold.start_bytes = max(cold.start_bytes, blending)
    if assignments is not None:
        counting = replace(cold, params=params.model_copy(update={"iterations": 0}))
        return replace(counting.run(team, 0, start=assignments), params=params)
    # The share falls smoothly as a corpus grows, so that no night's likelihood jumps.
    share = min(max(_MOST_HELD * SMALL_TOKENS / max(corpus.tokens, 1), _SPARED), _MOST_HELD)
    small = corpus.tokens < SMALL_TOKENS
    few_held = min(share, MOST_DOCUMENTS / max(corpus.documents, 1)) <= _SPARED
    searching = small and params.iterations >= 2 * _TRIAL_SWEEPS and not cold.has_start

    done = params.model_copy(update={"iterations": resume.sweeps}) if resume else params
    usable = clusters and (clusters.regroup or clusters.distinct or clusters.merged or seeds)
    carried = clusters if usable and cold.has_start and params.alpha is None else None

    def kept(share: float, checkpoints: Checkpoints | None) -> TopicModel:
        start, held, distinct = cold.start(team, share, carried) if carried else (None, None, False)
        if not distinct and prior is not None:
            start, held = None, prior
        if resume:
            brief = done.model_copy(update={"seed": resume.seed})
            training = replace(cold, params=brief, prior=held, alpha=resume.alpha)
            model = training.run(team, share, checkpoints, resume.assignments)
            return replace(model, params=done, cluster_prior=distinct)
        if held is not None:
            model = replace(cold, prior=held).run(team, share, checkpoints, start)
            return replace(model, cluster_prior=distinct)
        if searching:
            return cold.run(team, share, checkpoints, _best_start(cold, team))
        return cold.run_cold(team, share, checkpoints)

    if (prior is None or scored) and few_held and not small:
        return kept(share, checkpoints)
    # Keep a run on all the documents, and score another.
    model = kept(0, checkpoints and FirstRun(checkpoints, done.iterations))
    if not scored:
        return model
    if searching:
        cold = replace(
            cold, params=params.model_copy(update={"seed": _best_seed(cold, team, share)})
        )
    return model.scored_by(
        cold.run_cold(team, share, checkpoints and SecondRun(checkpoints, model))
    )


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
    seeds: Seeds = field(default_factory=dict)
    hints: Hints = field(default_factory=Hints)
    alpha: HostArray | None = None  # to go on from
    start_bytes: int = 0  # the start's, or the blending's if more; the limit must allow for them
    seconds: dict[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.offsets = to_host(self.corpus.offsets)
        longest = int(np.diff(self.offsets).max(initial=0))
        params, vocabulary = self.params, self.corpus.vocabulary_size
        # Clusters would fight a warm start's prior, and trap a small corpus in poor topics.
        clustered = self.prior is None and self.corpus.tokens >= SMALL_TOKENS
        sizes = vocabulary, params.n_topics, params.beta
        self.shape = Shape(*sizes, sampler_for(params), longest, clustered)

    @cached_property
    def has_start(self) -> bool:
        """Whether a cold run starts from clusters of documents."""
        return is_worthwhile(np.diff(self.offsets), self.shape.topics)

    def run_cold(
        self, team: Team, held_share: float, checkpoints: Checkpoints | None
    ) -> TopicModel:
        if not self.has_start:
            return self.run(team, held_share, checkpoints)
        start, prior, distinct = self.start(team, held_share)
        # Whoever gives alpha has chosen the priors, and gets plain LDA under them.
        if self.params.alpha is not None:
            return self.run(team, held_share, checkpoints, start)
        model = replace(self, prior=prior).run(team, held_share, checkpoints, start)
        return replace(model, cluster_prior=distinct)

    def start(self, team: Team, held_share: float, clusters: Clusters | None = None) -> Start:
        """From these clusters or from new ones."""
        with timed(self.seconds, "start"):
            held_out = self.held_out(held_share)
            self.specs(team.workers(), held_out)  # too little memory is refused before the work
            whole = Shard(
                0, self.offsets, held_out.trained_lengths(self.offsets), self.corpus.words
            )
            corpus, key = (
                Spread(whole, team, self.memory_limit),
                key_for(self.params.seed, "clusters"),
            )
            if clusters and not clusters.regroup:
                only = None if clusters.distinct else [*clusters.merged, *self.seeds]
                return carried_start(corpus, clusters.counts, key, self.hints, only)
            shape = self.shape.vocabulary, self.shape.topics
            # Those bytes are the host's. One worker clusters, while the others hold nothing.
            if team.workers()[0].device.kind == "cpu":
                free = outliving(lambda: team.workers()[0].call(devices.free_bytes))
                shards.check_budget(self.start_bytes, free, self.shape, limited=False)
            earlier, merged = (clusters.counts, clusters.merged) if clusters else (None, ())
            return find_start(corpus, shape, key, self.hints, self.seeds, earlier, merged)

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
        learnt = self.alpha is not None and self.params.alpha is None
        alpha = np.asarray(self.alpha) if learnt else first_alpha(self.params)
        unformed = start is None and self.prior is None and self.shape.topics > MOST_TOPICS
        forming = forming_sweeps(self.params.iterations) if unformed else 0
        while True:
            workers, specs = team.workers(), []
            checkpoints = checkpoints or (Remembered() if workers[0].remote else None)
            saved = checkpoints.load() if checkpoints else None
            state = State.of(*saved) if saved else State(0, alpha, [])
            if state.done > furthest:
                losses, furthest = 0, state.done
            try:
                with timed(self.seconds, "index"):
                    topics = saved[1]["assignments"] if saved else start
                    specs = self.specs(workers, held_out, topics, ceiling)
                return self._attempt(workers, specs, state, checkpoints, forming)
            except WorkerLostError as error:
                losses += 1
                if losses > shards.MOST_LOSSES:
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
        free = min(ceiling, *(shards.USABLE * worker.free_bytes() for worker in workers))
        budget = min(free, self.memory_limit or free)
        least = max(shards.least_bytes(share, footprint) for share in shares)
        if self.memory_limit:
            shards.check_budget(
                max(least, self.start_bytes), self.memory_limit, shape, limited=True
            )
        shards.check_budget(least, free, shape, limited=False)
        config, key = fitted(self.config, self.params, device), key_for(self.params.seed, "start")
        spec = partial(ReplicaSpec, shape=shape, config=config, key=key, footprint=footprint)
        prior = with_seeds(self.prior, self.seeds, self.corpus, shape.topics)
        spec = partial(spec, budget=budget, prior=prior, held_out=held_out)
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
        forming: int,
    ) -> TopicModel:
        params, seconds, held_out, learner = self.params, self.seconds, specs[0].held_out, None
        with timed(seconds, "index"):
            if params.alpha is None:
                lengths = held_out.trained_lengths(self.offsets)
                learner = AlphaLearner(lengths, self.shape.bins, first_alpha(params), forming)
            replicas = Actors(workers, [partial(Replica, spec) for spec in specs])
        with replicas:
            run_sweeps(replicas, state, params, learner, checkpoints, seconds)
            with timed(seconds, "collect"):
                assignments = gather_assignments(replicas)
                mean_length = self.corpus.tokens / max(
                    int(np.count_nonzero(np.diff(self.offsets))), 1
                )
                finished = replicas.call(Replica.finish, key_for(params.seed, "end"), mean_length)[
                    0
                ]
                assert finished
                folded, word_topic, totals, word_weights, top = finished
                assignments[held_out.positions] = folded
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
            word_weights=word_weights,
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
