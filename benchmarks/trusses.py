"""Verifies, then times, trusses and groups: python -m benchmarks.trusses [NAME...]

Times are from raw arrays on the device, with the build. With --networkx K, NetworkX's `k_truss`
runs beside them. With --networks FOLDER, the real networks there are only checked.
"""

import argparse
import csv
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import warploom
from benchmarks.workloads import graphs
from warploom.gpu_kernels.csr import build_csr
from warploom.gpu_kernels.devices import choose_devices, using
from warploom.graphs.trusses import supports_and_trusses
from warploom.readers.objects.edges import as_edges
from warploom.values.execution import Device

TARGETS = {"kron22": (0.6, 1.2), "kron24": (3.0, 6.0), "communities": (0.3, 0.6)}  # on a GPU

# A graph's edges and triangles, the most on one edge, the highest truss, its edges, and the sum
# of all edges' trusses, from an independent program.
with (Path(__file__).parent / "workloads" / "trusses.csv").open(encoding="utf-8") as file:
    TRUSSES = {name: tuple(map(int, row)) for name, *row in list(csv.reader(file))[1:]}


def decomposed(edges: Any, device: Device) -> tuple[Any, Any]:
    """Each edge's triangles and truss. Peeling returns only when the device is done."""
    with using(device):
        return supports_and_trusses(build_csr(as_edges(edges, {}), device), device)


def figures(edges: Any, device: Device) -> tuple[int, ...]:
    """As in `TRUSSES`."""
    supports, trusses = decomposed(edges, device)
    top = trusses == trusses.max()
    found = (supports.sum() // 3, supports.max(), trusses.max(), top.sum(), trusses.sum())
    return len(trusses), *map(int, found)


def verify(name: str, edges: Any, device: Device) -> None:
    if (found := figures(edges, device)) != TRUSSES[name]:
        raise SystemExit(f"{name} has {found}, and not {TRUSSES[name]}")


def seconds(work: Callable[[], object], runs: int) -> list[float]:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return times


def shown(times: list[float]) -> str:
    return f"{statistics.median(times):.3f} ({min(times):.3f}–{max(times):.3f})"


def beside_networkx(edges: Any, k: int, device: Device) -> str:
    """NetworkX is given its graph ready made, and finds one truss."""
    import networkx as nx

    graph = nx.Graph(
        (a, b) for a, b in zip(*(end.tolist() for end in edges), strict=True) if a != b
    )
    start = time.perf_counter()
    theirs = nx.k_truss(graph, k).number_of_edges()
    took = time.perf_counter() - start
    if theirs != (ours := int((decomposed(edges, device)[1] >= k).sum())):
        raise SystemExit(f"NetworkX's {k}-truss has {theirs} edges, and ours {ours}")
    return f"NetworkX {nx.__version__} took {took:.1f} s for the {k}-truss"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(TARGETS), help="workloads")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--runs", type=int, default=5, help="after one to warm up")
    parser.add_argument("--networkx", type=int, metavar="K")
    parser.add_argument("--networks", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    device = choose_devices(options.device)[0]
    if options.networks:
        names = [name for name in TRUSSES if name not in graphs.WORKLOADS]
        for name in names:
            verify(name, options.networks / f"{name}.parquet", device)
        return print(f"All {len(names)} networks match on {device.name}.")

    print(f"{device.name}. Seconds: median (least–most)\n")
    print(
        "| Graph | Trusses | `find_groups` | Targets | Groups | Peak, GB |\n" + "| --- " * 6 + "|"
    )
    for name in options.names:
        with using(device) as xp:
            edges = graphs.edges(name, xp)
        verify(name, edges, device)
        find = partial(warploom.find_groups, edges, device=device.kind)
        found = find()
        times = [seconds(work, options.runs) for work in (partial(decomposed, edges, device), find)]
        targets = ", ".join(map(str, TARGETS.get(name, ()))) if device.kind == "cuda" else ""
        about = f"{found.groups:,} at {found.truss} | {found.peak_bytes / 1e9:.1f}"
        print(f"| {name} | {' | '.join(map(shown, times))} | {targets} | {about} |", flush=True)
        if options.networkx:
            print(beside_networkx(edges, options.networkx, device))


if __name__ == "__main__":
    main()
