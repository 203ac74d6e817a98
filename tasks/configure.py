"""Chooses the kernels' configs. On a GPU the GCN is always asked, whatever the input's size."""

from importlib.metadata import version

from warploom.autotune.selection import choose_lda_config, choose_triangle_config
from warploom.pipeline.run import Run
from warploom.pipeline.tuning import promoted_weights
from warploom.tasks.step import step
from warploom.values.execution import KernelConfig
from warploom.values.refs import Ref

ASK_GCN = "gcn"


@step
def configure_topics(run: Run, corpus: Ref) -> Ref:
    """Choose the launch shape to sample with."""
    params, device = run.params.topics, run.device

    def choose() -> KernelConfig:
        weights = promoted_weights(run.store, "lda", device)
        return choose_lda_config(run.load(corpus), params, device, ASK_GCN, weights=weights)

    return run.reuse_or_make("configure_topics", [corpus, params, *_chooser(run)], choose)


@step
def configure_triangles(run: Run, graph: Ref) -> Ref:
    """Choose the kernel and launch shape to count with."""

    def choose() -> KernelConfig:
        weights = promoted_weights(run.store, "triangles", run.device)
        return choose_triangle_config(run.load(graph), run.device, ASK_GCN, weights=weights)

    return run.reuse_or_make("configure_triangles", [graph, *_chooser(run)], choose)


def chosen(run: Run, config: Ref) -> KernelConfig | str:
    """The config to work with. A cluster's devices need not be like ours, so they ask anew."""
    return ASK_GCN if run.params.compute.scheduler else run.load(config)


def _chooser(run: Run) -> tuple[str, str]:
    """Another device, or another release, may have other configs."""
    return run.device.name, version("warploom")
