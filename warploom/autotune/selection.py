"""Chooses a kernel config: by the GCN, by a rule, or as the user named it."""

import os
from collections.abc import Callable
from dataclasses import replace
from difflib import get_close_matches
from functools import cache, partial
from itertools import chain
from pathlib import Path

from warploom.autotune.network import Weights, gpu_model
from warploom.autotune.rule import triangle_rule
from warploom.autotune.sketching import Sketch, sketch_corpus, sketch_graph
from warploom.errors import InputError
from warploom.gpu_kernels.lda import configs as lda
from warploom.gpu_kernels.triangles.configs import CONFIGS, CPU_CONFIG
from warploom.params.lda import LdaParams
from warploom.params.tuning import Task
from warploom.values.corpus import Corpus
from warploom.values.execution import Device, KernelConfig
from warploom.values.graph import Graph

WAYS = ("auto", "gcn", "rule")
VARIABLE = "WARPLOOM_WEIGHTS"
SHIPPED = Path(__file__).parent / "weights"

# Below these, a prediction takes longer than it can be expected to save: see
# benchmarks/results/gcn.md.
FEWEST_EDGES = 30_000_000
FEWEST_SAMPLES = 1_000_000_000  # tokens × iterations
# Past this, the rule has been as good over a whole run.
MOST_TOKENS = 50_000_000

_BY_NAME = {config.name: config for config in CONFIGS}


def choose_triangle_config(
    graph: Graph, device: Device, how: str = "auto", *, weights: Weights | None = None
) -> KernelConfig:
    """The config to count `graph` with. `how` is "auto", "gcn", "rule" or a config's name.

    "auto" asks the GCN if the graph is large enough to be worth it. `weights` go before any others.
    """
    named = _named(how, _BY_NAME)
    if device.kind == "cpu":
        return CPU_CONFIG
    if named:
        return named
    if graph.edges and _uses_gcn(how, graph.edges >= FEWEST_EDGES):
        sketch = partial(sketch_graph, graph)
        if chosen := _predicted_best("triangles", device, weights, sketch, _BY_NAME):
            return chosen
    return replace(triangle_rule(graph), chosen_by="rule")


def choose_lda_config(
    corpus: Corpus,
    params: LdaParams,
    device: Device,
    how: str = "auto",
    *,
    weights: Weights | None = None,
) -> KernelConfig:
    """The launch shape to sample `corpus` with. The rest is as for triangles."""
    named = named_lda_config(how)
    if device.kind == "cuda" and named:
        return named
    large_enough = (
        corpus.tokens * params.iterations >= FEWEST_SAMPLES and corpus.tokens <= MOST_TOKENS
    )
    # With topics="auto", one config serves a range of sizes, so there is none to predict for.
    predictable = device.kind == "cuda" and params.topics != "auto" and corpus.tokens
    if predictable and _uses_gcn(how, large_enough):
        legal = {config.name: config for config in lda_choices(params)}
        sketch = partial(sketch_corpus, corpus, params.n_topics, lda.sampler_for(params))
        if chosen := _predicted_best("lda", device, weights, sketch, legal):
            return chosen
    return replace(lda.default_config(params, device), chosen_by="rule")


def named_lda_config(how: str) -> KernelConfig | None:
    """The config that `how` names; None if it is a way of choosing. Anything else is refused."""
    return _named(how, {config.name: config for config in lda.CONFIGS})


def lda_choices(params: LdaParams) -> list[KernelConfig]:
    """The configs that give the same assignments under these options: those of their sampler."""
    return [config for config in lda.CONFIGS if config.kernel == lda.sampler_for(params)]


def weights_for(task: Task, gpu: str) -> Weights | None:
    """The user's weights for this model of GPU, in $WARPLOOM_WEIGHTS, else the shipped ones.

    Those were trained on one model. What suits an input follows its shape more than the GPU.
    """
    return _find(task, gpu, os.environ.get(VARIABLE, ""))


@cache
def _find(task: Task, gpu: str, users: str) -> Weights | None:
    suited = (each for each in available(task, users) if gpu_model(each.gpu) == gpu_model(gpu))
    return next(chain(suited, available(task, "")), None)


def available(task: Task, users: str) -> list[Weights]:
    """The weights for a task in the file or folder `users`, if one is named, then the shipped."""
    files = sorted(SHIPPED.glob(f"{task}-*.safetensors"))
    if users:
        place = Path(users).expanduser()
        own = sorted(place.glob("*.safetensors")) if place.is_dir() else [place]
        if not own or not place.exists():
            raise InputError(
                f"${VARIABLE} names {place}, where there are no weights.",
                hint="Point it at a file that `warploom tune train` wrote, or unset it.",
            )
        files = own + files
    return [weights for weights in map(Weights.load, files) if weights.task == task]


def _uses_gcn(how: str, large_enough: bool) -> bool:
    return how == "gcn" or (how == "auto" and large_enough)


def _predicted_best(
    task: Task,
    device: Device,
    weights: Weights | None,
    sketch: Callable[[], Sketch],
    legal: dict[str, KernelConfig],
) -> KernelConfig | None:
    """The GCN's best among the `legal` configs, so bad or stale weights can only cost time."""
    if weights := weights or weights_for(task, device.name):
        for name in weights.ranking(sketch()):
            if name in legal:
                return replace(legal[name], chosen_by="gcn")
    return None


def _named(how: str, known: dict[str, KernelConfig]) -> KernelConfig | None:
    if how in WAYS:
        return None
    if how not in known:
        nearest = get_close_matches(str(how), [*WAYS, *known], n=1)
        guess = f"Did you mean {nearest[0]!r}? " if nearest else ""
        raise InputError(
            f"There is no config named {how!r}.", f"{guess}Use {', '.join([*WAYS, *known])}."
        )
    return replace(known[how], chosen_by="user")
