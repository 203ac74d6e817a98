"""Times plain edge text to Parquet beside a bare Polars scan, and measures its memory.

    python -m benchmarks.ingest --lines 20_000_000 200_000_000

Each run is a process of its own, so that its peak memory is its own. Imports are not timed.
"""

import argparse
import json
import platform
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from warploom.graphs.row_files import write_rows
from warploom.host import cores
from warploom.params.inputs import EdgeInput
from warploom.readers.edges import read_part
from warploom.readers.sources import find_sources

TARGET_LINES_PER_SECOND = 12e6
TARGET_OVER_POLARS = 1.3
TARGET_PEAK_BYTES = 1e9

_VERTICES = 1 << 22
_PIECE = 2_000_000


def write_edges(path: Path, lines: int) -> list[int]:
    """Write seeded random edges, and return their number and the sum of each column."""
    random = np.random.default_rng(0)
    sums = np.zeros(2, np.int64)
    with path.open("wb") as file:
        for start in range(0, lines, _PIECE):
            ids = random.integers(0, _VERTICES, (2, min(_PIECE, lines - start)))
            sums += ids.sum(axis=1)
            frame = pl.DataFrame({"src": ids[0], "dst": ids[1]})
            frame.write_csv(file, separator=" ", include_header=False)
    return [lines, *sums.tolist()]


def convert(reader: str, text: Path, out: Path) -> dict[str, float]:
    start = time.perf_counter()
    if reader == "warploom":
        write_rows(read_part(find_sources([text], "edges")[0], EdgeInput())[0].pieces, out)
    else:
        scan = pl.scan_csv(text, separator=" ", has_header=False, new_columns=["src", "dst"])
        scan.sink_parquet(out)
    return {"seconds": time.perf_counter() - start, "peak": _peak_bytes()}


def _peak_bytes() -> int:
    status = Path("/proc/self/status")
    if status.exists():  # on Linux, getrusage also counts the process that started this one
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def measured(reader: str, text: Path, expected: list[int] | None) -> dict[str, float]:
    out = text.with_suffix(".parquet")
    command = [sys.executable, "-m", "benchmarks.ingest", "--convert", reader, text, out]
    result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    if expected:
        totals = pl.scan_parquet(out).select(pl.len(), pl.col("src", "dst").cast(pl.Int64).sum())
        if (found := list(totals.collect(engine="streaming").row(0))) != expected:
            raise SystemExit(f"{reader} read {found}, not {expected}")
    out.unlink()
    return result


def compare(lines: int, repeats: int) -> bool:
    """Print both readers' figures, and return whether the targets were met."""
    with TemporaryDirectory() as folder:
        text = Path(folder, "edges.txt")
        expected = write_edges(text, lines)
        runs = {"warploom": [], "polars": []}
        for repeat in range(repeats):
            for reader, results in runs.items():
                results.append(measured(reader, text, None if repeat else expected))
    median, peak = {}, {}
    for reader, results in runs.items():
        seconds = [result["seconds"] for result in results]
        median[reader] = statistics.median(seconds)
        peak[reader] = max(result["peak"] for result in results)
        print(
            f"{lines:>13,} lines  {reader:<8}  {median[reader]:6.2f} s "
            f"({min(seconds):.2f} to {max(seconds):.2f})  "
            f"{lines / median[reader] / 1e6:5.1f} M lines/s  peak {peak[reader] / 1e6:,.0f} MB"
        )
    targets = {
        "12 M lines/s": lines / median["warploom"] >= TARGET_LINES_PER_SECOND,
        "within 1.3x of Polars": median["warploom"] <= TARGET_OVER_POLARS * median["polars"],
        "under 1 GB": peak["warploom"] < TARGET_PEAK_BYTES,
    }
    print(
        "  " + ", ".join(f"{name}: {'met' if met else 'MISSED'}" for name, met in targets.items())
    )
    return all(targets.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--lines", type=int, nargs="+", default=[20_000_000, 200_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--convert", nargs=3, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.convert:
        reader, text, out = arguments.convert
        print(json.dumps(convert(reader, Path(text), Path(out))))
        return 0
    print(f"{cores()} cores, {platform.machine()}, Polars {pl.__version__}; median (range)")
    met = [compare(lines, arguments.repeats) for lines in arguments.lines]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
