"""Verifies, then times, LDA past one GPU: python -m benchmarks.lda_scale [PART...] [--out DIR]

projection  each worker's sweep timed alone on one GPU, plus transfers at the links' stated speeds
limit       streamed from the host, under a memory limit
workers     one GPU listed twice, then two Dask workers that share it
gpus        the real thing: sampling on 1, 2, 4... of the visible GPUs

Each run must give the assignments of a single GPU. With --out it writes lda-scale.md.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import cupy
import numpy as np

from benchmarks.lda import ITERATIONS, publish, rate, table, workload
from benchmarks.triangles_scale import LATENCY, LINKS
from warploom.cluster.actors import Actors
from warploom.cluster.workers import LocalWorker
from warploom.gpu_kernels.lda.cuda_exchange import Message
from warploom.gpu_kernels.lda.shapes import PHASES
from warploom.topics.held_out import HeldOut
from warploom.topics.replica import Replica
from warploom.topics.sweeps import key_for, run_phase
from warploom.topics.training import Training
from warploom.values.corpus import Corpus

TEAMS = (1, 2, 4, 8, 16, 32)
TIMED_SWEEPS = 4  # after one that counts the topics, and one to warm up
STEPS = [
    (phase, key_for(1, sweep, phase) if sweep else None)
    for sweep in range(2 + TIMED_SWEEPS)
    for phase in range(PHASES)
]
COLUMNS = ("Run", "Corpus", "Iterations", "G tokens/s", "Whole call, s", "Shards", "Peak, GiB")


@cache
def single(name: str, iterations: int) -> Any:
    """One GPU's model."""
    model = workload(name).fit(iterations=iterations)[0]
    workload(name).verify(model)
    return model


def compare(title: str, name: str, iterations: int, **options: Any) -> list[object]:
    expected = single(name, iterations).assignments
    cupy.get_default_memory_pool().free_all_blocks()
    model, seconds = workload(name).fit(iterations=iterations, **options)
    if not np.array_equal(model.assignments, expected):
        raise SystemExit(f"{title}: the assignments differ from a single GPU's")
    figures = f"**{rate(model):.2f}**", f"{seconds:.1f}", model.shards
    return [title, f"`{name}`", iterations, *figures, f"{model.peak_bytes / 2**30:.2f}"]


def limit(options: argparse.Namespace) -> Iterator[list[object]]:
    title = f"Streamed under {options.limit}"
    yield compare(title, options.corpus, options.iterations, memory_limit=options.limit)


def workers(options: argparse.Namespace) -> Iterator[list[object]]:
    yield compare("One GPU listed twice", "news", options.iterations, device=[0, 0])
    yield compare("Two Dask workers sharing one GPU", "news", options.iterations, workers=2)


def gpus(options: argparse.Namespace) -> Iterator[list[object]]:
    for count in (2**n for n in range(cupy.cuda.runtime.getDeviceCount().bit_length())):
        workload(options.corpus).fit(iterations=1, device=list(range(count)))  # compiles for each
        yield compare(
            f"GPUs in use: {count}", options.corpus, ITERATIONS, device=list(range(count))
        )


class Recording:
    """A few sweeps of a real team on one GPU, with a copy of every message that it sent."""

    def __init__(self, model: Any, corpus: Corpus, size: int) -> None:
        job, self._model = Training(corpus, model.params), model
        nothing, team = HeldOut.choose(job.offsets, corpus.words, 0), [LocalWorker(model.device)]
        self._specs = job.specs(team * size, nothing, model.assignments)
        self._messages: list[tuple[list[list[Message]], list[Message]]] = []
        with Actors(team * size, [partial(Replica, spec) for spec in self._specs]) as replicas:
            replicas.call(Replica.set_alpha, model.alpha)
            for phase, key in STEPS:
                replicas.call(Replica.advance, phase, key)
                if size > 1:
                    parts = [copies(replicas.call(Replica.part, rank)) for rank in range(size)]
                    replicas.exchange(Replica.part, Replica.reduce)
                    self._messages.append((parts, copies(replicas.call(Replica.sum, 0))))
                    replicas.exchange(Replica.sum, Replica.apply, phase)
            self.shares = replicas.call(Replica.assignments)
            self.host_seconds = statistics.median(self._queue_sweeps(replicas) for _ in range(5))

    def _queue_sweeps(self, replicas: Actors[Replica]) -> float:
        """The host's seconds for each. As in training, several are queued between two waits."""
        replicas.call(Replica.wait)
        start = time.perf_counter()
        for phase, key in STEPS[-PHASES * TIMED_SWEEPS :]:
            run_phase(replicas, phase, key, in_turn=True)
        return (time.perf_counter() - start) / TIMED_SWEEPS

    def seconds(self, rank: int) -> float:
        """A sweep of one worker, which has the GPU to itself and gets the recorded messages."""
        replica = Replica(self._specs[rank], self._model.device)
        replica.set_alpha(self._model.alpha)
        marks = []
        for step, (phase, key) in enumerate(STEPS):
            replica.advance(phase, key)
            marks.append(cupy.cuda.get_current_stream().record(cupy.cuda.Event()))
            if self._messages:
                parts, sums = self._messages[step]
                replica.reduce(parts[rank])
                replica.apply(sums, phase)
        if not np.array_equal(replica.assignments(), self.shares[rank]):
            raise SystemExit(f"Worker {rank} gave other assignments alone than in its team")
        milliseconds = cupy.cuda.get_elapsed_time(marks[-1 - PHASES * TIMED_SWEEPS], marks[-1])
        return float(milliseconds / 1e3 / TIMED_SWEEPS)

    def received(self) -> float:
        """The bytes in a timed sweep that reach the busiest worker of each step."""
        total = 0
        for parts, sums in self._messages[-PHASES * TIMED_SWEEPS :]:
            for lots in (parts, [sums] * len(sums)):
                sizes = np.array([[message.nbytes for message in lot] for lot in lots])
                total += (sizes.sum(axis=1) - sizes.diagonal()).max()
        return total / TIMED_SWEEPS


def copies(messages: Sequence[Message]) -> list[Message]:
    cells = [message.written().copy() for message in messages]
    made = cupy.cuda.get_current_stream().record()
    made.synchronize()
    return [Message(each, ready=made) for each in cells]


def projection(name: str) -> Iterator[list[object]]:
    """Go on from the single GPU's topics, so that the changes are those of a settled model."""
    subject, alone, expected = workload(name), 0.0, None
    corpus = Corpus(*subject.tokens[:2], subject.vocabulary)
    for size in TEAMS:
        team = Recording(single(name, ITERATIONS), corpus, size)
        found = np.concatenate(team.shares)
        expected = found if expected is None else expected
        if not np.array_equal(found, expected):
            raise SystemExit(f"{size} workers: the assignments differ from a single GPU's")
        slowest, moved = max(map(team.seconds, range(size))), team.received()
        cupy.get_default_memory_pool().free_all_blocks()
        alone = alone or slowest
        busy = slowest + (2 * PHASES * LATENCY if moved else 0)
        sweeps = *(busy + moved / speed for speed in LINKS.values()), team.host_seconds
        gains = (f"{alone / seconds:.1f}×" for seconds in (slowest, *sweeps))
        yield [size, f"{1e3 * slowest:.2f}", round(moved / 1e6), *gains]


RUNS = {part.__name__: part for part in (limit, workers, gpus)}


def page(options: argparse.Namespace) -> Iterator[str]:
    gpu = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    command = " ".join(["python -m benchmarks.lda_scale", *sys.argv[1:]])
    command = command.replace(f"--out {options.out}", "--out benchmarks/results")
    yield "# LDA past one GPU: measured and projected\n"
    yield f"Written by `{command}` on an {gpu}, at 1,024 topics."
    yield "Every row gave the assignments of a single GPU."
    yield "[The README](../README.md#projections) has the method."
    if "projection" in options.parts:
        links = ", ".join(f"{link} {speed / 1e9:.0f} GB/s" for link, speed in LINKS.items())
        yield "\n## Projected\n"
        yield f"A sweep of `{options.corpus}`, with each worker timed alone on one GPU."
        yield f"The speed-ups are projections, at {links}; no second GPU was used.\n"
        gains = "No link", *(f"With {link}" for link in LINKS), "Host's limit"
        columns = "Workers", "Slowest, ms", "MB received", *gains
        yield from table(columns, projection(options.corpus))
    if runs := [RUNS[part] for part in options.parts if part in RUNS]:
        yield "\n## Measured\n"
        yield from table(COLUMNS, (row for run in runs for row in run(options)))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parts = ["projection", *RUNS]
    parser.add_argument("parts", nargs="*", default=parts, metavar="PART")
    parser.add_argument("--corpus", default="abstracts")
    parser.add_argument("--iterations", type=int, default=ITERATIONS, help="for limit and workers")
    parser.add_argument("--limit", default="2GiB")
    parser.add_argument("--out", type=Path, help="folder for the page")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"no part is named {min(unknown)!r}")
    publish(page(options), options.out, "lda-scale.md")


if __name__ == "__main__":
    main()
