"""Times every config on one graph or corpus, on a GPU, and checks what each computes."""

from functools import partial

import numpy as np

from warploom.autotune.rule import triangle_rule
from warploom.autotune.selection import lda_choices
from warploom.autotune.sketching import sketch_corpus, sketch_graph
from warploom.autotune.timing import time_configs
from warploom.autotune.timing_files import Timing
from warploom.autotune.training_inputs import TrainingCorpus, TrainingGraph
from warploom.cluster.workers import LocalWorker
from warploom.errors import DeviceError, InputError
from warploom.gpu_kernels import csr
from warploom.gpu_kernels.devices import using
from warploom.gpu_kernels.gcn.stopwatch import device_seconds
from warploom.gpu_kernels.lda import configs as lda_configs
from warploom.gpu_kernels.lda.shapes import PHASES
from warploom.gpu_kernels.triangles.configs import CONFIGS
from warploom.params.lda import LdaParams
from warploom.topics.held_out import HeldOut
from warploom.topics.priors import first_alpha
from warploom.topics.replica import Replica
from warploom.topics.sweeps import key_for
from warploom.topics.training import Training
from warploom.values.arrays import Array, namespace
from warploom.values.corpus import Corpus
from warploom.values.execution import Device, KernelConfig
from warploom.values.graph import Graph

_BURN_IN = 12  # the first sweeps move most tokens, and are unlike the rest


class TriangleBenchmark:
    """A graph on a GPU, as a `timing.Benchmark`."""

    def __init__(self, name: str, graph: Graph, device: Device) -> None:
        from warploom.gpu_kernels.triangles import cuda  # CuPy is optional

        self.name = name
        self._open = partial(cuda.open_counter, graph, device, per_vertex=False, wait=False)
        self._counters: list[cuda.CudaCounter] = []  # one at most

    def load(self, config: KernelConfig) -> None:
        self._config = config
        self._index()

    def _index(self) -> None:
        self._counters.clear()  # first, so that the new index reuses the old one's memory
        self._counters.append(self._open(self._config))

    def time_index(self, repeats: int = 1) -> float:
        return device_seconds(self._index, repeats)

    def time_run(self, shares: int = 1, repeats: int = 1) -> float:
        return device_seconds(lambda: self._counters[0].launch(0, shares), repeats)

    def answer(self) -> int:
        return self._counters[0].total()


def time_graph(source: TrainingGraph, device: Device) -> Timing:
    """Build the graph as users' calls do, and time the configs on it, checking each count."""
    from warploom.gpu_kernels.triangles.cuda import resident_threads

    with using(device) as xp:
        graph = csr.build_csr(source.make(xp), device)
        if not graph.edges:
            raise InputError(f"{source.name} has no edge to time.", "Leave it out.")
        rule = triangle_rule(graph)
        order = sorted(CONFIGS, key=lambda config: config != rule)
        benchmark = TriangleBenchmark(source.name, graph, device)
        measured = time_configs(benchmark, order, source.triangles)
        return Timing(
            "triangles",
            device.name,
            source.name,
            source.family,
            sketch_graph(graph).to_host(),
            seconds={config.name: measured[config].seconds for config in CONFIGS},
            rule=order[0].name,
            estimated=[config.name for config in CONFIGS if measured[config].answer is None],
            resident={config.name: resident_threads(config) for config in CONFIGS},
            statistics=_graph_statistics(graph),
        )


def _graph_statistics(graph: Graph) -> dict[str, float]:
    lengths = namespace(graph.offsets).diff(graph.offsets).astype(np.float64)
    degrees = csr.degrees(graph)
    wedges = float((lengths * (degrees - lengths)).sum()) / graph.edges
    return {"wedges": float(f"{wedges:.4g}")} | _moments(row=lengths, degree=degrees)


def _moments(**degrees: Array) -> dict[str, float]:
    """Exact statistics, which only the baselines see."""
    found: dict[str, Array] = {}
    for name, values in degrees.items():
        found |= {f"{name}_mean_{p}": (values.astype(np.float64) ** p).mean() for p in (1, 2, 3)}
        found[f"{name}_max"] = values.max()
    return {name: float(f"{float(value):.4g}") for name, value in found.items()}


class _Chain:
    """A sampler that goes through one seed's sweeps, in whatever launch shapes."""

    def __init__(self, corpus: Corpus, params: LdaParams, device: Device) -> None:
        job = Training(corpus, params)
        (spec,) = job.specs([LocalWorker(device)], HeldOut.choose(job.offsets, corpus.words, 0))
        self.replica, self.sweeps = Replica(spec, device), 0
        self.replica.set_alpha(first_alpha(params))
        for phase in range(PHASES):
            self.replica.advance(phase, None)

    def sweep(self) -> None:
        for phase in range(PHASES):
            self.replica.advance(phase, key_for(0, self.sweeps, phase))
        self.sweeps += 1


def time_corpus(source: TrainingCorpus, device: Device) -> Timing:
    """Time a sweep in each launch shape. The topics must end up as under one shape throughout."""
    params, rule = source.params, lda_configs.default_config(source.params, device)
    configs = lda_choices(params)
    with using(device) as xp:
        made = source.make(xp)
        corpus = Corpus(xp.asarray(made.offsets), xp.asarray(made.words), made.vocabulary_size)
        chain = _Chain(corpus, params, device)
        for _ in range(_BURN_IN):
            chain.sweep()
        seconds = dict.fromkeys((config.name for config in configs), 0.0)
        for config in (*configs, *reversed(configs)):  # there and back, as sweeps grow quicker
            chain.replica.sampler.configure(config)
            seconds[config.name] += device_seconds(chain.sweep) / 2

        reference = _Chain(corpus, params, device)
        for _ in range(chain.sweeps):
            reference.sweep()
        if not np.array_equal(chain.replica.assignments(), reference.replica.assignments()):
            raise DeviceError(
                f"{source.name}: a launch shape changed the topics.",
                "Please report this as a bug.",
            )
        counts = xp.bincount(corpus.words)
        return Timing(
            "lda",
            device.name,
            source.name,
            source.family,
            sketch_corpus(corpus, params.n_topics, rule.kernel).to_host(),
            seconds,
            rule.name,
            statistics=_moments(document=xp.diff(corpus.offsets), word=counts),
        )
