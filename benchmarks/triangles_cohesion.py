"""Verifies, then times, cohesion beside one count: python -m benchmarks.triangles_cohesion

The count is `count_triangles(rows, per_vertex=True).table()` on NumPy rows. Cohesion starts from
the built graph on the host, as in a pipeline, with a document of a random topic for every id.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, cast

import numpy as np
import pyarrow as pa

import warploom
from benchmarks.workloads import graphs
from warploom.analyses.cohesion.measuring import measure_cohesion
from warploom.gpu_kernels.devices import choose_devices, using
from warploom.params.compute import ComputeParams
from warploom.pipeline.triangles import build_graph
from warploom.values.arrays import to_host
from warploom.values.graph import Edges
from warploom.values.topics import TopicModel

GRAPHS = {
    "cpu": ["kron18", "communities-small", "uniform-small", "mesh-small"],
    "cuda": ["kron22", "kron24", "communities"],
}
TARGET = 3


def median_ms(call: Callable[[], Any], runs: int) -> float:
    times = []
    for _ in range(1 + runs):
        start = time.perf_counter()
        call()
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def drawn_model(documents: int, topics: int) -> TopicModel:
    """As much of a model as cohesion reads."""
    main = np.random.default_rng(0).integers(topics, size=documents, dtype=np.int32)
    model = SimpleNamespace(
        mixtures_without_links=SimpleNamespace(main=lambda: main),
        documents=documents,
        lineage=SimpleNamespace(ids=range(topics)),
        params=SimpleNamespace(seed=0),
    )
    return cast(TopicModel, model)


def measure(name: str, compute: ComputeParams, topics: int, runs: int) -> tuple[float, float]:
    model = drawn_model(graphs.WORKLOADS[name].vertices, topics)
    with using(choose_devices(compute.device)[0]) as xp:
        src, dst = graphs.edges(name, xp)
        labels = xp.asarray(model.mixtures_without_links.main())
        alike = labels[src] == labels[dst]
        within = warploom.count_triangles((src[alike], dst[alike]), device=compute.device).triangles
        rows = to_host(src), to_host(dst)
    graph = build_graph(Edges(*rows), compute).to_host()

    ids = pa.table({"id": np.arange(model.documents)})

    def count() -> None:
        warploom.count_triangles(rows, device=compute.device, per_vertex=True).table()

    def relate() -> None:
        found = measure_cohesion(graph, model, ids, compute)
        if found.within_topic_share != within / graphs.FACTS[name].triangles:
            raise SystemExit(f"{name}: the share within topics is wrong")

    return median_ms(count, runs), median_ms(relate, runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    compute, device = ComputeParams(device=options.device), choose_devices(options.device)[0]
    print(f"{device.name}; {options.topics} topics; the target is at most {TARGET}×\n")
    print("| Graph | One count, ms | Cohesion, ms | Ratio |\n" + "| --- " * 4 + "|")
    for name in options.names or GRAPHS[device.kind]:
        count, cohesion = measure(name, compute, options.topics, options.runs)
        print(f"| {name} | {count:.0f} | {cohesion:.0f} | {cohesion / count:.1f}× |", flush=True)


if __name__ == "__main__":
    main()
