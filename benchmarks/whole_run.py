"""Whole commands on a linked corpus, each as a process: `python -m benchmarks.whole_run`.

    first      `warploom run` into an empty store     triangles  `warploom triangles`
    again      the same, with nothing new             topics     `warploom topics`
    next       the next night, with 1% more rows      cold       `first`, with no kernel compiled
    find       `warploom find`, by words and --like

Counts are checked. A Prefect server is started first, unless PREFECT_API_URL names one. Flags that
are not known here, such as `--memory-limit 4GB` or `--device cpu`, go to every command.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from benchmarks.workloads.graphs import FACTS

CASES = ("first", "again", "find", "next", "triangles", "topics", "cold")
WITHOUT_STEPS = ("again", "find", "like")  # `again` gives the times of the run before it
PAPERS, CITATIONS = "papers.jsonl", "citations.csv"


def measured(title: str, command: list[Any], **variables: Any) -> Any:
    """Run a module, print its wall time, CPU time and peak memory, and give its JSON."""
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    with TemporaryFile() as out, TemporaryFile() as errors:
        start = time.perf_counter()
        arguments = [sys.executable, "-m", *map(str, command)]
        process = subprocess.Popen(arguments, stdout=out, stderr=errors, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        wall, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
        out.seek(0), errors.seek(0)
        assert process.returncode == 0, errors.read().decode()
        result = json.load(out)
    cpu, peak = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024
    print(f"{title:10} {wall:6.2f} s, {cpu:6.1f} s of CPU, peak {peak / 1e9:.2f} GB")
    if title not in WITHOUT_STEPS:
        print_steps("steps", result["seconds"])
    return result


def print_steps(title: str, seconds: dict[str, float]) -> None:
    shown = (f"{step} {took:.2f}" for step, took in seconds.items() if took >= 0.005)
    print(f"  {title}: {', '.join(shown)}", flush=True)


class Library:
    """The files, and the commands on them."""

    def __init__(self, args: argparse.Namespace, flags: list[str], scratch: Path) -> None:
        self.args, self.flags, self.scratch = args, flags, scratch
        self.folder = args.folder
        if not (self.folder / "night" / CITATIONS).exists():
            size = [f"--scale={args.scale}", f"--copies={args.copies}"]
            module = "benchmarks.workloads.library"
            subprocess.run([sys.executable, "-m", module, self.folder, *size], check=True)
        self.sampling = ["--topics", args.topics, "--iterations", args.iterations]
        self.base_triangles: set[int] = set()

    def first(self, title: str = "first", **variables: Any) -> None:
        result = self._run(title, ["base"], self.scratch / title, **variables)
        assert (result["version"], result["reused"]) == (1, [])
        self._check_base(result["topics"], result["triangles"])

    def again(self) -> None:
        assert self._run("again", ["base"], self.scratch / "first")["version"] == 1

    def find(self) -> None:
        with (self.folder / "base" / PAPERS).open() as papers:
            paper = json.loads(next(papers))
        command = ["warploom", "find", "library", "--store", self.scratch / "first", "--json"]
        assert measured("find", [*command, *paper["text"].split()[:8]])[0]["id"] == paper["id"]
        assert len(measured("like", [*command, "--like", paper["id"]])) == 10

    def next(self) -> None:
        result = self._run("next", ["base", "night"], self.scratch / "first")
        assert [source["reused"] for source in result["sources"]] == [True, False] * 2
        facts, copies = FACTS[f"kron{self.args.scale}"], self.args.copies
        assert result["topics"]["documents"] == 2**self.args.scale * copies
        assert result["triangles"]["edges"] == facts.edges * copies
        assert result["triangles"]["triangles"] == facts.triangles * copies

    def triangles(self) -> None:
        command = ["warploom", "triangles", self.folder / "base" / CITATIONS, "--json"]
        self._check_base(count=measured("triangles", [*command, *self.flags]))

    def topics(self) -> None:
        command = ["warploom", "topics", self.folder / "base" / PAPERS, *self.sampling, "--json"]
        self._check_base(model=measured("topics", [*command, *self.flags]))

    def cold(self) -> None:
        caches = ("NUMBA_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH")
        self.first("cold", **{name: self.scratch / name for name in caches})

    def peers(self) -> None:
        command = ["benchmarks.whole_run_peers", self.folder / "base", *self.sampling]
        result = measured("peers", command)
        self._check_base(result, result)

    def _run(self, title: str, parts: list[str], store: Path, **variables: Any) -> dict[str, Any]:
        inputs = ["--text", *(self.folder / part / PAPERS for part in parts)]
        inputs += ["--edges", *(self.folder / part / CITATIONS for part in parts)]
        # A later night sweeps as much as its change needs, unless the number is given.
        sampling = self.sampling[:2] if title == "next" else self.sampling
        options = ["--name", "library", "--store", store, *sampling, "--json", *self.flags]
        before = _size(store)
        result = measured(title, ["warploom", "run", *inputs, *options], **variables)
        if title != "again":
            print_steps(f"topics on {result['topics']['device_name']}", result["topics"]["seconds"])
        print(f"  store: {_size(store) / 1e6:,.0f} MB, {(_size(store) - before) / 1e6:+,.0f}")
        return result

    def _check_base(self, model: dict | None = None, count: dict | None = None) -> None:
        """The first 99% have no published count, so all ways must agree on theirs."""
        if model:
            assert model["documents"] == 2**self.args.scale * 99 // 100 * self.args.copies
        if count:
            self.base_triangles.add(count["triangles"])
            assert len(self.base_triangles) == 1


def _size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


@contextmanager
def prefect_server(home: Path) -> Iterator[None]:
    if "PREFECT_API_URL" in os.environ:
        yield
        return
    os.environ["PREFECT_HOME"] = str(home)
    from warploom.flows.server import own_server

    with own_server() as address:
        os.environ["PREFECT_API_URL"] = f"{address}/api"
        yield


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--folder", type=Path, help="where the files are, or are to be kept")
    parser.add_argument("--scale", type=int, default=22, choices=range(16, 23))
    parser.add_argument("--copies", type=int, default=1, help="of the input, under other ids")
    parser.add_argument("--topics", default=1024)
    parser.add_argument("--iterations", default=100)
    parser.add_argument("--warm", action="store_true", help="kernels are compiled already")
    parser.add_argument("--peers", action="store_true", help="time the usual libraries too")
    args, flags = parser.parse_known_args()
    cases = [case for case in CASES if case in args.only]
    if {"again", "find", "next"} & set(cases) and "first" not in cases:
        cases.insert(0, "first")
    with TemporaryDirectory() as scratch, prefect_server(Path(scratch, "prefect")):
        args.folder = args.folder or Path(scratch, "library")
        print(f"Scale {args.scale}, times {args.copies}, on {os.cpu_count()} cores", flush=True)
        if not args.warm:
            print("The first pass compiles the kernels; the second is the measurement.")
            with TemporaryDirectory() as stores:
                library = Library(args, flags, Path(stores))
                for case in cases[: -1 if "cold" in cases else None]:
                    getattr(library, case)()
        library = Library(args, flags, Path(scratch))
        for case in cases + ["peers"] * args.peers:
            getattr(library, case)()


if __name__ == "__main__":
    main()
