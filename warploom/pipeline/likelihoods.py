"""Puts this run's held-out likelihood and the current version's on equal terms, for the gates."""

from contextlib import suppress

from warploom.params.text import TokenParams
from warploom.pipeline.run import Run
from warploom.pipeline.topics import train_topics
from warploom.storage.backend import DamageError
from warploom.storage.manifest import Manifest
from warploom.values.corpus import Corpus
from warploom.values.refs import Ref
from warploom.values.topics import TopicModel

METRIC = "topics.metrics.held_out_likelihood"


def alike(run: Run, results: dict[str, Ref]) -> dict[str, tuple[float, float] | None]:
    """The `alike` of `gates.judge`. Nothing is worked out unless a gate compares the two."""
    gate, current = run.params.gates.get(METRIC), run.current
    compared = gate is not None and (gate.max_drop, gate.max_rise) != (None, None)
    if not (compared and current and "topics" in results and "topics" in current.values):
        return {}
    if results["topics"] == current.values["topics"]:
        return {}
    with suppress(DamageError):  # training has reported it
        return {METRIC: _likelihoods(run, run.load(results["topics"]), current)}
    return {METRIC: None}


def _likelihoods(run: Run, model: TopicModel, current: Manifest) -> tuple[float, float] | None:
    from warploom.topics.comparing import (  # SciPy is slow to import
        comparable_likelihoods,
        with_common_lots,
    )

    baseline: TopicModel = run.load(current.values["topics"])
    if baseline.scoring is None:  # stored without one: both texts are scored anew
        if (then := _corpus_of(run, current)) is None:
            return None
        now, words, compute = run.load(run.refs["corpus"]), TokenParams(), run.params.compute
        model = train_topics(with_common_lots(now, then), model.params, words, compute)
        baseline = train_topics(with_common_lots(then, now), baseline.params, words, compute)
    return comparable_likelihoods(model, baseline)


def _corpus_of(run: Run, version: Manifest) -> Corpus | None:
    for ref in (each for each in version.intermediates if each.kind == "json"):
        with suppress(DamageError):  # `gc` keeps them for the current and the newest version alone
            match run.store.objects.describe(ref):
                case {"$": "object", "class": Corpus.__name__}:
                    corpus: Corpus = run.load(ref)
                    return corpus
    return None
