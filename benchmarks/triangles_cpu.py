"""Verifies, then times, the CPU twin beside NetworKit: python -m benchmarks.triangles_cpu

Both go from the same raw arrays to the total, on all cores. Needs `pip install networkit`.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import networkit
import numpy as np

import warploom
from benchmarks.workloads import graphs
from warploom.gpu_kernels.devices import choose_devices

TARGETS = {"kron18": 15, "communities-small": 15, "uniform-small": 15, "mesh-small": 10}
SMALL_FILE = str(Path(__file__).parents[1] / "examples" / "links.csv")


def with_warploom(src: Any, dst: Any, per_vertex: bool = False) -> int:
    return warploom.count_triangles((src, dst), device="cpu", per_vertex=per_vertex).triangles


def with_networkit(src: Any, dst: Any) -> int:
    graph = networkit.Graph(int(max(src.max(), dst.max())) + 1)
    graph.addEdges((src.astype(np.uint64), dst.astype(np.uint64)))
    graph.removeSelfLoops()
    graph.removeMultiEdges()
    graph.indexEdges()
    return round(sum(networkit.sparsification.TriangleEdgeScore(graph).run().scores()) / 3)


def with_the_command() -> int:
    command = [sys.executable, "-m", "warploom", "triangles", SMALL_FILE, "--json", "--device=cpu"]
    return int(json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))["triangles"])


def seconds(count: Callable[[], int], triangles: int, runs: int) -> list[float]:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        found = count()
        times.append(time.perf_counter() - start)
        if found != triangles:
            raise SystemExit(f"{count} found {found} triangles, not {triangles}")
    return times


def shown(times: list[float]) -> str:
    return f"{statistics.median(times):.3f} ({min(times):.3f}–{max(times):.3f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(TARGETS), help="workloads")
    parser.add_argument("--runs", type=int, default=7, help="of warploom, after one to warm up")
    parser.add_argument("--peer-runs", type=int, default=3)
    options = parser.parse_args()
    print(f"{choose_devices('cpu')[0].name}; NetworKit {networkit.__version__}")
    print("Seconds: median (least–most)\n")
    print("| Graph | warploom | Per vertex | NetworKit | Ratio | Target |\n" + "| --- " * 6 + "|")
    for name in options.names:
        rows, triangles = graphs.edges(name), graphs.FACTS[name].triangles
        total, per_vertex = (
            seconds(partial(with_warploom, *rows, each), triangles, 1 + options.runs)[1:]
            for each in (False, True)
        )
        peer = seconds(partial(with_networkit, *rows), triangles, options.peer_runs)
        ratio = statistics.median(peer) / statistics.median(total)
        times = " | ".join(map(shown, (total, per_vertex, peer)))
        target = f"{TARGETS[name]}×" if name in TARGETS else ""
        print(f"| {name} | {times} | {ratio:.1f}× | {target} |", flush=True)
    command = seconds(with_the_command, 74, 1 + options.runs)[1:]
    print(f"\n`warploom triangles` on a small file, the whole process: {shown(command)}")


if __name__ == "__main__":
    main()
