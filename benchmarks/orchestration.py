"""What Prefect adds to a run: `python -m benchmarks.orchestration`.

The same whole command is timed three ways, each into an empty store: with a running server, with
a temporary one, and with no orchestration at all, where the steps are called as plain functions.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

PIPELINE = Path(__file__).parents[1] / "examples" / "pipeline.toml"
REPEATS = 3
TARGET_SECONDS = 5


def bare(store: str) -> None:
    """The flow's steps, with Prefect never imported."""
    from unittest.mock import MagicMock

    for module in ("", ".artifacts", ".client.orchestration", ".events", ".runtime"):
        sys.modules[f"prefect{module}"] = MagicMock()
    sys.modules["warploom.flows.sturdy"] = MagicMock(sturdy_flow=lambda **_: lambda work: work)
    sys.modules["warploom.tasks.step"] = MagicMock(step=lambda function, *_: function)
    for module in ("flows.crashes", "flows.watching", "tasks.artifacts"):
        sys.modules[f"warploom.{module}"] = MagicMock()

    from warploom.flows.pipeline import pipeline
    from warploom.pipeline.file import read_pipeline

    print(json.dumps(pipeline(read_pipeline(PIPELINE, {"store": store}).unscheduled())))


def timed(arguments: list[str], environment: dict[str, str]) -> float:
    with TemporaryDirectory() as store:
        start = time.perf_counter()
        command = [sys.executable, "-m", *arguments, store]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        seconds = time.perf_counter() - start
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert (result["topics"]["documents"], result["triangles"]["triangles"]) == (48, 74)
    return seconds


def report(way: str, arguments: list[str], environment: dict[str, str], base: float = 0) -> float:
    seconds = [timed(arguments, environment) for _ in range(REPEATS)]
    median, spread = statistics.median(seconds), f"{min(seconds):.1f} to {max(seconds):.1f}"
    added = f", {median - base:+.1f} s" if base else ""
    print(f"{way:18} {median:5.1f} s ({spread}){added}", flush=True)
    return median


def main() -> None:
    with TemporaryDirectory() as home:
        os.environ["PREFECT_HOME"] = home
        os.environ.pop("PREFECT_API_URL", None)
        from warploom.flows.server import own_server

        run, alone = ["warploom", "run", str(PIPELINE), "--json", "--store"], dict(os.environ)
        with own_server() as address:
            served = alone | {"PREFECT_API_URL": f"{address}/api"}
            timed(run, served)  # fills Numba's cache, and warms the server
            base = report("no orchestration", [__spec__.name], alone)
            report("running server", run, served, base)
        report("temporary server", run, alone, base)
    print(f"The target is +{TARGET_SECONDS} s with a running server. {os.cpu_count()} cores.")


if __name__ == "__main__":
    bare(sys.argv[1]) if len(sys.argv) > 1 else main()
