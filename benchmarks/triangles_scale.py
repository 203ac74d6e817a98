"""Verifies, then times, counting past one GPU: python -m benchmarks.triangles_scale PART...

limit       from host arrays, under a memory limit
projection  each worker's share timed alone on one GPU, plus transfers at the links' stated speeds
workers     two Dask workers that share the GPU
gpus        the real thing: the whole call on 1, 2, 4... of the visible GPUs
copies      five disjoint copies of the graph, which for kron26 pass 32-bit offsets

With --out it writes triangles-scale.md to that folder, with those parts' sections renewed.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import cupy
import numpy as np

import warploom
from benchmarks.workloads import graphs
from warploom.autotune.selection import choose_triangle_config
from warploom.gpu_kernels.csr import build_csr
from warploom.gpu_kernels.devices import choose_devices
from warploom.gpu_kernels.threads import slices, spread
from warploom.gpu_kernels.transfer import RELAYED_BYTES, download
from warploom.gpu_kernels.triangles import open_counter
from warploom.values.graph import Edges

LINKS = {"NVLink": 450e9, "PCIe": 64e9}  # bytes a second, one way: NVLink 4 and PCIe 5.0 x16
LATENCY = 10e-6  # seconds allowed for each level of the tree that adds up the totals
COPIES = 5

PAGE = Path(__file__).parent / "results" / "triangles-scale.md"
PREFACE = """# Triangle counting past one GPU: measured

Written by `python -m benchmarks.triangles_scale PART --out benchmarks/results`.
The graphs are synthetic, calls start from ordinary NumPy arrays, and each count was checked.
[The README](../README.md#projections) has the method.
"""
HEAD = (
    "| Call | Triangles | Seconds | Of which | Blocks | Peak, GiB | Taken from the driver, GiB |\n"
    "| --- | ---: | ---: | --- | ---: | ---: | ---: |"
)


def timed(call: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return call(), time.perf_counter() - start


@cache
def on_host(name: str) -> tuple[Any, Any]:
    """The rows as ordinary NumPy arrays. They are made on the GPU, which is far quicker."""
    made = graphs.edges(name, cupy)
    src, dst = (np.empty(len(column), np.int32) for column in made)
    download(made[0], src)
    download(made[1], dst)
    return src, dst


def run(title: str, rows: Any, name: str, copies: int = 1, **options: Any) -> str:
    """A row under HEAD."""
    pool = cupy.get_default_memory_pool()
    pool.free_all_blocks()
    result, seconds = timed(partial(warploom.count_triangles, rows, **{"device": [0], **options}))
    found = result.edges, result.triangles
    if found != (expected := tuple(copies * fact for fact in graphs.FACTS[name])):
        raise SystemExit(f"{title}: the edges and triangles are {found}, not {expected}")
    steps = ", ".join(f"{step} {took:.2f}" for step, took in result.seconds.items() if took > 0.005)
    return (
        f"| {title} | {result.triangles:,} | {seconds:.2f} | {steps} | {result.blocks} "
        f"| {result.peak_bytes / 2**30:.2f} | {pool.total_bytes() / 2**30:.2f} |"
    )


@cache
def warm_up() -> None:
    """Compile the kernels on the path of a job that does not fit."""
    warploom.count_triangles(on_host("kron22"), device=[0], memory_limit="1GiB")


def limit(options: argparse.Namespace) -> Iterator[str]:
    warm_up()
    yield "Call 1 includes pinning the buffers.\n"
    yield HEAD
    for number in range(options.runs):
        title = f"{options.graph} within {options.limit}, call {number + 1}"
        yield run(title, on_host(options.graph), options.graph, memory_limit=options.limit)


def copies(options: argparse.Namespace) -> Iterator[str]:
    warm_up()
    vertices, one = graphs.WORKLOADS[options.graph].vertices, on_host(options.graph)
    on_host.cache_clear()
    rows = np.empty((2, COPIES, len(one[0])), np.int32)

    def fill(ids: Any, out: Any, part: slice) -> None:
        for copy in range(COPIES):
            np.add(ids[part], copy * vertices, out=out[copy, part])

    for ids, out in zip(one, rows, strict=True):
        spread(partial(fill, ids, out), slices(len(ids), 2**22))
    del one, ids
    yield f"{COPIES * graphs.FACTS[options.graph].edges:,} edges, with no limit given.\n"
    yield HEAD
    yield run(f"{COPIES} × {options.graph}", tuple(rows.reshape(2, -1)), options.graph, COPIES)


def workers(options: argparse.Namespace) -> Iterator[str]:
    yield "Both workers used the one GPU, so this shows no speed-up. Their start is included.\n"
    yield HEAD
    yield run(
        options.workers_graph, on_host(options.workers_graph), options.workers_graph, workers=2
    )


def gpus(options: argparse.Namespace) -> Iterator[str]:
    yield HEAD
    rows, visible = on_host(options.graph), len(choose_devices("cuda"))
    for count in sorted({2**power for power in range(visible.bit_length())} | {visible}):
        call = partial(
            run, f"{options.graph} on {count}", rows, options.graph, device=[*range(count)]
        )
        call()
        yield call()


def projection(options: argparse.Namespace) -> Iterator[str]:
    device = choose_devices("cuda")[0]
    graph = build_csr(Edges(*on_host(options.graph)), device)
    open_ = partial(open_counter, graph, device, choose_triangle_config(graph, device))
    open_().count(0, 2)
    counter, index = timed(open_)

    def slowest_share(shares: int) -> float:
        rounds = [
            [timed(partial(counter.count, share, shares)) for share in range(shares)]
            for _ in range(3)
        ]
        totals = {sum(found for found, _ in each) for each in rounds}
        if totals != {graphs.FACTS[options.graph].triangles}:
            raise SystemExit(f"{shares} shares do not add up")
        return float(max(statistics.median(s for _, s in own) for own in zip(*rounds, strict=True)))

    alone, size = slowest_share(1), graph.offsets.nbytes + graph.neighbors.nbytes
    speeds = " and ".join(f"{speed / 1e9:.0f} GB/s for {link}" for link, speed in LINKS.items())
    yield (
        f"**These are projections:** each share of {options.graph} was timed alone on the one GPU, "
        f"which counts all in {1e3 * alone:.0f} ms.\nThe aim is 26× for counting on 32. The last "
        f"columns add what does not shrink: {1e3 * index:.0f} ms of indexing on every GPU,\nand "
        f"the {size / 1e9:.1f} GB graph relayed from each to the next, at {speeds}.\n"
    )
    links = " | ".join(f"With index and {link}" for link in LINKS)
    yield f"| GPUs | Slowest share, ms | Counting | {links} |\n{'| ---: ' * (3 + len(LINKS))}|"
    for shares in (2, 4, 8, 16, 32):
        slowest = slowest_share(shares)
        counting = slowest + LATENCY * np.log2(shares)
        relayed = size + (shares - 2) * min(size, RELAYED_BYTES)  # the last starts that late
        whole = [index + counting + relayed / speed for speed in LINKS.values()]
        gains = [alone / counting, *((index + alone) / seconds for seconds in whole)]
        yield f"| {shares} | {1e3 * slowest:.2f} | {' | '.join(f'{g:.2f}×' for g in gains)} |"


TITLES = {
    limit: "Under a memory limit",
    copies: "Past 32-bit offsets",
    workers: "Two Dask workers",
    projection: "Projected scaling",
    gpus: "Several GPUs",
}
PARTS = {part.__name__: part for part in TITLES}


def renew(page: Path, title: str, body: str) -> None:
    """Write the page with one section replaced. Parts are slow, so they are often run apart."""
    known = next((path.read_text(encoding="utf-8") for path in (page, PAGE) if path.exists()), "")
    sections = dict(section.split("\n\n", 1) for section in known.split("\n## ")[1:])
    sections[title] = body
    text = "".join(
        f"\n## {each}\n\n{sections[each]}" for each in TITLES.values() if each in sections
    )
    page.write_text(PREFACE + text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="+", choices=PARTS)
    parser.add_argument("--graph", default="kron26", choices=graphs.WORKLOADS)
    parser.add_argument("--workers-graph", default="kron22", choices=graphs.WORKLOADS)
    parser.add_argument("--limit", default="4GiB")
    parser.add_argument("--runs", type=int, default=2, help="under the limit")
    parser.add_argument("--out", type=Path, help="folder for the page")
    options = parser.parse_args()
    machine = f"On {choose_devices('cuda')[0].name}; the host is {choose_devices('cpu')[0].name}."
    print(machine)
    for name in options.parts:
        lines = [f"Part `{name}`. {machine}\n"]
        for line in PARTS[name](options):
            print(line, flush=True)
            lines.append(line)
        if options.out:
            options.out.mkdir(parents=True, exist_ok=True)
            renew(options.out / PAGE.name, TITLES[PARTS[name]], "\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
