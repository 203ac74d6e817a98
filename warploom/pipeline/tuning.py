"""Trains, judges, applies and stores the GCN's weights."""

from __future__ import annotations

import logging
import os
from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from warploom.autotune import evaluation, selection
from warploom.autotune.network import Weights, gpu_model
from warploom.autotune.rule import triangle_rule
from warploom.autotune.sketching import sketch_graph
from warploom.autotune.timing_files import Timing
from warploom.errors import InputError, WarploomError
from warploom.gpu_kernels.csr import build_csr
from warploom.gpu_kernels.devices import using
from warploom.gpu_kernels.triangles.configs import CONFIGS
from warploom.params.tuning import Task, TrainParams
from warploom.values.execution import Device
from warploom.values.graph import Edges
from warploom.values.refs import Ref

if TYPE_CHECKING:
    from warploom.storage.manifest import Manifest
    from warploom.storage.store import Store

log = logging.getLogger(__name__)


def require_torch() -> None:
    if find_spec("torch") is None:
        raise WarploomError("Training needs torch.", 'In the checkout, run: pip install ".[train]"')


def of_task(timings: Sequence[Timing], task: Task | None) -> list[Timing]:
    """The timings of one task, by default triangles if there are any, from one model of GPU."""
    task = task or ("lda" if {timing.task for timing in timings} == {"lda"} else "triangles")
    timings = [timing for timing in timings if timing.task == task]
    gpus = sorted({gpu_model(timing.gpu) for timing in timings})
    if not gpus:
        raise InputError(f"There are no {task} timings.", "Run `warploom tune measure` first.")
    if len(gpus) > 1:
        raise InputError(
            f"The timings come from different GPUs: {', '.join(gpus)}.", "Keep a file for each."
        )
    return timings


def train(timings: Sequence[Timing], params: TrainParams) -> Weights:
    """Learn from all families but the held-out ones."""
    timings = of_task(timings, params.task)
    families = {timing.family for timing in timings}
    if unknown := sorted(set(params.held_out) - families):
        raise InputError(
            f"No timing belongs to the family {unknown[0]!r}.",
            hint=f"The families are {', '.join(sorted(families))}.",
        )
    seen, _ = evaluation.split(timings, params.held_out or evaluation.folds(timings)[0])
    if not seen:
        raise InputError(
            "Once a family is held out to judge the weights by, none is left to train on.",
            hint="Measure more families, for example with --generated 100.",
        )
    require_torch()
    from warploom.autotune.gcn_training import fit

    return fit(seen, steps=params.steps, seed=params.seed)


def compare(timings: Sequence[Timing], new: Weights, current: Weights | None) -> dict[str, Any]:
    """New weights beside the current ones, or else the rule, on the families they never saw.

    Those that the current ones saw are left out too, unless that leaves none.
    """
    timings, _ = evaluation.split(of_task(timings, new.task), new.families)
    timings = evaluation.split(timings, current.families if current else ())[0] or timings
    choices = {"gcn": evaluation.by_gcn(timings, new), **evaluation.baselines(timings)}
    choices["current"] = evaluation.by_gcn(timings, current) if current else choices["rule"]
    return {
        "task": new.task,
        "gpu": new.gpu,
        "trained_on": list(new.families),
        "held_out": sorted({timing.family for timing in timings}),
        **evaluation.judge(timings, choices),
    }


def evaluate(
    timings: Sequence[Timing], weights: Weights | None, task: Task | None, *, unseen: bool = False
) -> dict[str, Any]:
    """The GCN beside the baselines; with `unseen`, only on families that it was not trained on."""
    timings = of_task(timings, task or (weights.task if weights else None))
    task = timings[0].task
    weights = _usable(weights, task, timings[0].gpu)
    others, seen = evaluation.split(timings, weights.families)
    if unseen:
        timings, seen = others, []
    if not timings:
        raise InputError("The weights were trained on all of these families.", "Measure others.")
    choices = {"gcn": evaluation.by_gcn(timings, weights), **evaluation.baselines(timings)}
    about = {"task": task, "gpu": timings[0].gpu, "weights_gpu": weights.gpu}
    return about | evaluation.judge(timings, choices) | {"seen_in_training": len(seen)}


def predict(edges: Edges, device: Device, weights: Weights | None) -> dict[str, Any]:
    """The config that the GCN gives this graph, whatever its size, and its runners-up."""
    weights = _usable(weights, "triangles", device.name if device.kind == "cuda" else None)
    with using(device):
        graph = build_csr(edges, device)
        if not graph.edges:
            raise InputError("The graph has no edge to predict from.", "Give one that has.")
        legal = {config.name: config for config in CONFIGS}
        ranking = [name for name in weights.ranking(sketch_graph(graph)) if name in legal]
    if not ranking:
        raise InputError("The weights know none of this version's configs.", "Train new ones.")
    if device.kind == "cpu":
        log.info("A GPU may number the vertices differently, and so choose differently.")
    return {
        "edges": graph.edges,
        "weights_gpu": weights.gpu,
        "config": legal[ranking[0]].summary() | {"chosen_by": "gcn"},
        "ranking": ranking,
        "rule": triangle_rule(graph).name,
    }


def _usable(given: Weights | None, task: Task, gpu: str | None) -> Weights:
    """Weights to ask outright. Another GPU's will do here, since nothing is launched with them."""
    found = [given] if given else selection.available(task, os.environ.get(selection.VARIABLE, ""))
    if not found:
        raise InputError(f"There are no {task} weights.", "Train some with `warploom tune train`.")
    if found[0].task != task:
        raise InputError(
            f"These weights choose {found[0].task} configs, not {task} ones.",
            hint=f"Train others with `warploom tune train --task {task}`.",
        )
    own = [weights for weights in found if not gpu or gpu_model(weights.gpu) == gpu_model(gpu)]
    if not own:
        log.warning("These weights are for %s, not for %s.", found[0].gpu, gpu)
    return (own or found)[0]


def stored_name(task: Task, gpu: str) -> str:
    """The name in a store whose versions are a task's weights for a model of GPU."""
    return f"gcn-{task}-{gpu_model(gpu)}"


def promoted_weights(store: Store, task: Task, device: Device) -> Weights | None:
    """The weights that the tuning flow last promoted in this store for this device, if any."""
    from warploom.storage.backend import DamageError

    version = store.current(stored_name(task, device.name)) if device.kind == "cuda" else None
    if version is None or "weights" not in version.values:
        return None
    try:
        return Weights.load(store.load(version.values["weights"]))
    except (InputError, DamageError) as error:  # weights only save time, so they stop no run
        name = f"{version.name}@{version.version}"
        log.warning("%s is passed over; `warploom tune run` renews it. %s", name, error.message)
        return None


def commit(store: Store, weights: Ref, timings: Sequence[Timing], params: TrainParams) -> Manifest:
    """Commit the weights as a version, which becomes current only if they beat those in use."""
    from warploom.storage.manifest import Manifest

    trained = Weights.load(store.load(weights))
    task, gpu = trained.task, trained.gpu
    promoted = promoted_weights(store, task, Device("cuda", name=gpu))
    summary = compare(timings, trained, promoted or selection.weights_for(task, gpu))
    new, old = summary["slowdown"]["gcn"], summary["slowdown"]["current"]
    metric = "tuning.slowdown.gcn"
    gate = {
        "metric": metric,
        "rule": "below",
        "limit": old,
        "value": new,
        "baseline": old,
        "passed": new < old,
        "message": f"{metric} is {new:.4f} on held-out families; it must be below {old:.4f}",
    }
    draft = Manifest(
        stored_name(task, gpu),
        results={"tuning": summary},
        values={"weights": weights},
        parameters=params.model_dump(mode="json"),
        gates=[gate],
    )
    return store.commit(draft)
