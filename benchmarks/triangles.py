"""Verifies, then times, triangle counting on a GPU: python -m benchmarks.triangles [--out DIR]

With --out it writes the table and the chart that benchmarks/results keeps.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy
import pyarrow as pa
import pyarrow.parquet as pq

import warploom
from benchmarks.triangles_figures import PEERS, chart, table
from benchmarks.workloads import graphs
from warploom.gpu_kernels.csr import build_csr
from warploom.gpu_kernels.devices import choose_devices
from warploom.gpu_kernels.triangles import open_counter
from warploom.gpu_kernels.triangles.configs import CONFIGS
from warploom.values.execution import KernelConfig
from warploom.values.graph import Edges


def repeat(call: Callable[[], Any], runs: int) -> tuple[list[Any], list[float]]:
    """What each run after a warm-up returned, and its wall time in ms."""
    call()
    results, times = [], []
    for _ in range(runs):
        cupy.cuda.Device().synchronize()
        start = time.perf_counter()
        results.append(call())
        times.append(1e3 * (time.perf_counter() - start))
    return results, times


def verify(name: str, edges: int, triangles: int) -> None:
    if (edges, triangles) != graphs.FACTS[name]:
        raise SystemExit(f"{name}: got {edges} edges and {triangles}, not {graphs.FACTS[name]}")


def time_calls(name: str, rows: Any, runs: int, **options: Any) -> dict[str, Any]:
    def call() -> dict[str, Any]:
        result = warploom.count_triangles(rows, device=[0], **options)
        verify(name, result.edges, result.triangles)
        return {**result.seconds, "config": result.config}

    results, times = repeat(call, runs)
    steps = ("build", "configure", "index", "count")
    return {
        "call": statistics.median(times),
        "spread": max(times) - min(times),
        **{step: 1e3 * statistics.median(result[step] for result in results) for step in steps},
        "config": KernelConfig(**results[0]["config"]).name,
        "chosen_by": results[0]["config"]["chosen_by"],
    }


def fastest_count(name: str, rows: Any, runs: int) -> dict[str, Any]:
    """The variant that counts fastest, whatever its index costs. Each is verified on the way."""
    device = choose_devices([0])[0]
    graph = build_csr(Edges(*rows), device)
    times = {}
    for config in CONFIGS:
        # The block size matters little, and a skewed graph takes many times as long without hubs.
        if config.block_size != 128 or (graph.ranked and not config.hubs):
            continue
        counter = open_counter(graph, device, config)
        counts, (times[config],) = repeat(counter.count, 1)
        verify(name, graph.edges, counts[0])
        del counter
    best = min(times, key=times.__getitem__).name
    return {"best_count": time_calls(name, rows, runs, config=best)["count"], "best_config": best}


def time_command(name: str, src: Any, dst: Any) -> float:
    """The median ms of the whole process, on a Parquet file in the page cache."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"{name}.parquet")
        pq.write_table(pa.table({"src": src, "dst": dst}), path, use_dictionary=False)

        def run() -> None:
            command = [sys.executable, "-m", "warploom", "triangles", str(path), "--json"]
            found = json.loads(subprocess.check_output(command))
            verify(name, found["edges"], found["triangles"])

        return statistics.median(repeat(run, 3)[1])


def measure(name: str, runs: int, config: str, from_host: bool) -> dict[str, Any]:
    rows = graphs.edges(name, cupy)
    pool = cupy.get_default_memory_pool()
    pool.free_all_blocks()
    before = pool.total_bytes()
    figures = time_calls(name, rows, runs, config=config)
    # What the pool took from the driver, so that fragmentation counts too.
    figures["bytes_per_row"] = (pool.total_bytes() - before) / len(rows[0])
    figures["per_vertex"] = time_calls(name, rows, 3, config=config, per_vertex=True)["call"]
    figures |= fastest_count(name, rows, runs)
    if from_host:
        on_host = tuple(column.get() for column in rows)
        figures["from_numpy"] = time_calls(name, on_host, runs, config=config)["call"]
        figures["command"] = time_command(name, *on_host)
    del rows
    pool.free_all_blocks()
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(PEERS["GroupTC"]), help="workloads")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--config", default="auto", help="auto, gcn, rule or a config's name")
    parser.add_argument("--from-host", nargs="*", default=["kron24"], metavar="NAME")
    parser.add_argument("--out", type=Path, help="folder for the table and the chart")
    options = parser.parse_args()
    measured = {}
    for name in options.names:
        measured[name] = measure(name, options.runs, options.config, name in options.from_host)
        print(name, json.dumps(measured[name]), file=sys.stderr)
    gpu = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    text = table(measured, gpu, options.runs)
    print(text)
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
        (options.out / "triangles-speed.md").write_text(text, encoding="utf-8")
        (options.out / "triangles-speed.svg").write_text(chart(measured, gpu), encoding="utf-8")


if __name__ == "__main__":
    main()
