"""What the GCN is worth, and how its shipped weights are made.

python -m benchmarks.gcn quality [TASK]   # from the committed timings; needs torch, and no GPU
python -m benchmarks.gcn paper            # likewise: five block sizes on TriCore's kernel
python -m benchmarks.gcn ship [TASK]      # likewise: trains the shipped weights anew
python -m benchmarks.gcn cost             # on a GPU: how long a choice takes
python -m benchmarks.gcn workloads        # on a GPU: new timings of the named workloads
python -m benchmarks.gcn repeat NETWORKS  # on a GPU: new timings for `paper`
"""

import csv
import lzma
import math
import timeit
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from types import ModuleType

import numpy as np
from cyclopts import App

from benchmarks.workloads import corpora, graphs
from warploom.autotune import evaluation
from warploom.autotune.generators import FAMILIES
from warploom.autotune.network import gpu_model
from warploom.autotune.profiling import TriangleBenchmark, time_corpus, time_graph
from warploom.autotune.selection import (
    SHIPPED,
    available,
    choose_lda_config,
    choose_triangle_config,
)
from warploom.autotune.timing import Measurement, verify
from warploom.autotune.timing_files import Timing, read_timings
from warploom.autotune.training_inputs import TrainingCorpus, TrainingGraph
from warploom.cli.console import print_table
from warploom.gpu_kernels.csr import build_csr
from warploom.gpu_kernels.devices import choose_devices, using
from warploom.gpu_kernels.triangles.configs import CONFIGS
from warploom.params.lda import LdaParams
from warploom.params.tuning import Task, TrainParams
from warploom.pipeline import tuning
from warploom.values.arrays import to_host
from warploom.values.corpus import Corpus
from warploom.values.execution import KernelConfig
from warploom.values.graph import Edges

TIMINGS = Path(__file__).parent / "timings" / "h100.jsonl.xz"
WORKLOADS = TIMINGS.with_name("h100-workloads.jsonl.xz")  # never trained on
OTHER_GPU = TIMINGS.with_name("h200.jsonl.xz")  # nor this
REPEATS = TIMINGS.with_name("h100-tricore.csv")
ROUNDS = 9
TASKS: tuple[Task, ...] = ("triangles", "lda")
LARGE = 5_000_000
TRICORE = [config for config in CONFIGS if config.kernel == "tricore"]
NAMED = ("kron20", "kron22", "kron24", "mesh", "communities", "uniform", "news", "abstracts")
EVERY_SIZE = ("kron16", "kron20", "kron24", "news-small", "news", "kron26", "abstracts")

Learner = Callable[[list[Timing], list[Timing]], list[str]]  # (seen, unseen) -> choices

app = App(help=__doc__, help_format="plaintext")


def group_of(timing: Timing) -> str:
    if timing.task == "lda":
        return "full sampler" if timing.sketch.sizes["full"] else "pooled sampler"
    if "#" not in timing.name:
        return "real networks"
    return "large graphs" if timing.sketch.sizes["edges"] >= LARGE else "medium graphs"


def gcn(seen: list[Timing], unseen: list[Timing]) -> list[str]:
    from warploom.autotune.gcn_training import fit

    return evaluation.by_gcn(unseen, fit(seen, steps=TrainParams().steps, seed=0))


def boosted_trees(seen: list[Timing], unseen: list[Timing]) -> list[str]:
    """A regressor of log slowdown per config, on sizes and exact statistics of all the degrees."""
    from sklearn.ensemble import GradientBoostingRegressor

    def features(timing: Timing) -> list[float]:
        numbers = [*timing.sketch.sizes.values(), *timing.statistics.values()]
        logs = np.log(np.array(numbers) + 1e-3)
        return [*logs, *(logs[:, None] - logs)[np.triu_indices(len(logs), 1)]]

    predicted: list[dict[str, float]] = [{} for _ in unseen]
    for config in dict.fromkeys(name for timing in seen for name in timing.seconds):
        known = [timing for timing in seen if config in timing.seconds]
        trees = GradientBoostingRegressor(max_features="sqrt", max_depth=4, random_state=0)
        trees.fit(list(map(features, known)), [math.log(min(t.slowdown(config), 4)) for t in known])
        for scores, score in zip(
            predicted, trees.predict(list(map(features, unseen))), strict=True
        ):
            scores[config] = score
    return [min(t.seconds, key=scores.get) for t, scores in zip(unseen, predicted, strict=True)]


def cross_validated(timings: Sequence[Timing], learner: Learner) -> dict[str, str]:
    """Each input's config, chosen by a model that saw nothing of its family."""
    choices = {}
    for fold in evaluation.folds(timings):
        seen, unseen = evaluation.split(timings, fold)
        choices |= dict(zip((t.name for t in unseen), learner(seen, unseen), strict=True))
    return choices


def print_groups(title: str, timings: Sequence[Timing], learnt: dict[str, dict[str, str]]) -> None:
    """Per group and way of choosing: mean slowdown, the share within 1.25, and the worst."""
    rows = []
    for group in dict.fromkeys(map(group_of, timings)):
        members = [timing for timing in timings if group_of(timing) == group]
        choices = {way: [chosen[t.name] for t in members] for way, chosen in learnt.items()}
        verdict = evaluation.judge(members, choices | evaluation.baselines(members))
        within, worst = verdict["within_a_quarter"], verdict["worst"]
        cells = [f"{s:.3f} {within[w]:.1%} {worst[w]:.2f}" for w, s in verdict["slowdown"].items()]
        rows.append([group, len(members), *cells])
    print(f"\n{title}")
    print_table(["", "inputs", *verdict["slowdown"]], rows)


@app.command
def quality(*tasks: Task) -> None:
    """Slowdowns on held-out families: of the shipped weights, then by cross-validation."""
    for task in tasks or TASKS:
        timings, weights = tuning.of_task(read_timings([TIMINGS]), task), available(task, "")[0]
        unseen, _ = evaluation.split(timings, weights.families)
        shipped = dict(
            zip((t.name for t in unseen), evaluation.by_gcn(unseen, weights), strict=True)
        )
        print_groups(f"{task}: the shipped weights", unseen, {"gcn": shipped})

        named, rows = tuning.of_task(read_timings([WORKLOADS]), task), []
        for timing, chosen in zip(named, evaluation.by_gcn(named, weights), strict=True):
            slowdowns = (f"{timing.slowdown(config):.3f}" for config in (chosen, timing.rule))
            rows.append([timing.name, chosen, f"{1e3 * timing.seconds[chosen]:.2f}", *slowdowns])
        print(f"\n{task}: the named workloads")
        print_table(["", "chosen", "ms", "gcn", "rule"], rows)

        learnt = {way.__name__: cross_validated(timings, way) for way in (gcn, boosted_trees)}
        print_groups(f"{task}: five folds", timings, learnt)

        # An input that both GPUs timed keeps the choice of its fold.
        other = tuning.of_task(read_timings([OTHER_GPU]), task)
        chosen = dict(zip((t.name for t in other), evaluation.by_gcn(other, weights), strict=True))
        print_groups(f"{task}: on an {other[0].gpu}", other, {"gcn": chosen | learnt["gcn"]})


def fastest(timing: Timing) -> int:
    return int(np.argmin([timing.seconds[config.name] for config in TRICORE]))


def magnified(timing: Timing) -> Timing:
    """Accuracy counts a near-tie as a miss, so 0.5% behind is taught as twice as slow."""
    return replace(timing, seconds={n: 1 + 200 * (timing.slowdown(n) - 1) for n in timing.seconds})


@app.command
def paper() -> None:
    """Arikan et al.'s experiment: name the fastest block size of TriCore's kernel."""
    names = [config.name for config in TRICORE]
    known = {timing.name: timing for timing in tuning.of_task(read_timings([TIMINGS]), "triangles")}
    runs: dict[str, list[Timing]] = {"1": [], "2": []}
    for row in csv.DictReader(REPEATS.read_text().splitlines()):
        seconds = {name: float(row[name]) for name in names}
        runs[row["run"]].append(replace(known[row["graph"]], seconds=seconds))
    real, again = runs.values()
    generated = [
        replace(timing, seconds={name: timing.seconds[name] for name in names})
        for timing in known.values()
        if "#" in timing.name and not set(names) & set(timing.estimated)
    ]
    choices = cross_validated(list(map(magnified, real + generated)), gcn)
    for title, timings in {"real": real, "generated": generated, "all": real + generated}.items():
        print_accuracy(f"{len(timings)} graphs, {title}", timings, choices)
    agreement = np.equal(list(map(fastest, real)), list(map(fastest, again))).mean()
    margin = median(sorted(map(timing.slowdown, names))[1] - 1 for timing in real)
    print(f"\nOn real graphs a repeated timing names the same size {agreement:.1%} of the time,")
    print(f"and the second fastest is {margin:.2%} behind at the median.")


def print_accuracy(title: str, timings: Sequence[Timing], choices: dict[str, str]) -> None:
    names, sizes = [c.name for c in TRICORE], [str(c.block_size) for c in TRICORE]
    ways = {"gcn": [choices[t.name] for t in timings], "best_fixed": evaluation.best_fixed(timings)}
    truth, chosen = np.array([list(map(fastest, timings)), list(map(names.index, ways["gcn"]))])
    confusion = np.zeros((len(names), len(names)), int)
    np.add.at(confusion, (truth, chosen), 1)
    print(f"\n{title}")
    rows = [[size, *row] for size, row in zip(sizes, confusion, strict=True)]
    print_table(["fastest \\ predicted", *sizes], rows)
    print(f"accuracy                  {(chosen == truth).mean():.1%}")
    print(f"majority class            {np.bincount(truth).max() / len(truth):.1%}")
    print(f"misses that are adjacent  {(abs(chosen - truth)[chosen != truth] == 1).mean():.1%}")
    for way, slowdown in evaluation.judge(timings, ways)["slowdown"].items():
        print(f"slowdown of {way:<14}{slowdown:.3f}")


@app.command
def repeat(networks: Path, out: Path = REPEATS) -> None:
    """Time TriCore's block sizes twice, on a folder of Parquet edge lists with a manifest.csv."""
    from pyarrow import parquet

    device, lines = choose_devices("cuda")[0], [["graph", "run", *(c.name for c in TRICORE)]]
    for run in ("1", "2"):
        for row in csv.DictReader((networks / "manifest.csv").read_text().splitlines()):
            edges = Edges(*map(np.array, parquet.read_table(networks / f"{row['name']}.parquet")))
            benchmark = TriangleBenchmark(row["name"], build_csr(edges, device), device)
            times, measured = {config: [] for config in TRICORE}, {}
            for config in TRICORE * ROUNDS:  # interleaved, so that a drift favours no size
                benchmark.load(config)
                times[config].append(benchmark.time_run(repeats=16))
                measured[config] = Measurement(median(times[config]), benchmark.answer())
            verify(benchmark.name, measured, int(row["triangles"]))
            lines.append(
                [benchmark.name, run, *(f"{result.seconds:.5g}" for result in measured.values())]
            )
    out.write_text("".join(",".join(line) + "\n" for line in lines))


def named_graph(name: str, xp: ModuleType) -> Edges:
    return Edges(*graphs.edges(name, xp))


def named_corpus(name: str, xp: ModuleType) -> Corpus:
    offsets, words, _ = corpora.generate(name, xp)
    return Corpus(offsets, words, corpora.SPECS[name].vocab)


@app.command
def workloads(*names: str, out: Path = WORKLOADS) -> None:
    """Time every config on the named workloads."""
    device, timings = choose_devices("cuda")[0], []
    for name in names or NAMED:
        if name in graphs.FACTS:
            make, count = partial(named_graph, name), graphs.FACTS[name].triangles
            timings.append(time_graph(TrainingGraph(name, name, make, count), device))
            continue
        for sampler in ("pooled", "full") if name == "news" else ("pooled",):
            params, make = LdaParams(topics=1024, sampler=sampler), partial(named_corpus, name)
            subject = TrainingCorpus(f"{name}#{sampler}", name, make, params)
            timings.append(time_corpus(subject, device))
    out.write_bytes(lzma.compress("".join(timing.to_line() for timing in timings).encode()))


@app.command
def cost(*names: str) -> None:
    """Wall ms to sketch and choose: the median of 30 warm calls, and the slowest."""
    device = choose_devices("cuda")[0]

    def timed(choose: Callable[[], KernelConfig]) -> str:
        chosen, times = (
            choose(),
            [1e3 * each for each in timeit.repeat(choose, number=1, repeat=30)],
        )
        assert chosen.chosen_by == "gcn", f"there are no weights for {device.name}"
        return f"{median(times):.2f} ({max(times):.2f}) {chosen.name}"

    print(device.name)
    for name in names or EVERY_SIZE:
        with using(device) as xp:
            if name in graphs.FACTS:
                graph = build_csr(named_graph(name, xp), device)
                size, inputs = graph.edges, (graph, graph.to_host())
                choose = partial(choose_triangle_config, device=device, how="gcn")
            else:
                corpus, params = named_corpus(name, xp), LdaParams(topics=1024)
                copy = replace(corpus, offsets=to_host(corpus.offsets), words=to_host(corpus.words))
                size, inputs = corpus.tokens, (corpus, copy)
                choose = partial(choose_lda_config, params=params, device=device, how="gcn")
            on_gpu, on_host = (timed(partial(choose, each)) for each in inputs)
        print(f"{name:<11}{size:>14,}  on the GPU: {on_gpu}  on the host: {on_host}", flush=True)


@app.command
def ship(*tasks: Task) -> None:
    """Train the shipped weights. A fifth of the families is held out, but no graph generator."""
    for task in tasks or TASKS:
        timings = tuning.of_task(read_timings([TIMINGS]), task)
        held_out = tuple(sorted(evaluation.folds(timings)[0] - FAMILIES.keys()))
        weights = tuning.train(timings, TrainParams(task=task, held_out=held_out))
        weights.save(SHIPPED / f"{task}-{gpu_model(weights.gpu)}.safetensors")


if __name__ == "__main__":
    app()
