"""Verifies, then times, LDA on one GPU: python -m benchmarks.lda [PART...] [--out DIR]

news       both samplers at 1,024 topics, and how soon they reach CuLDA's held-out likelihood
defaults   the default sampler, start and learnt priors, from 20 topics, on articles and on posts
sizes      other numbers of topics
abstracts  738 million tokens

Every run starts from host arrays. Its counts are checked, and its quality is scored, from its
assignments alone, by code that the package does not share. With --out it writes lda-speed.md.
"""

import argparse
import statistics
import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import cupy
import numpy as np

import warploom
from benchmarks.workloads import corpora, lda_quality
from warploom.gpu_kernels.transfer import download, upload

CULDA_HELD_OUT = -8.052  # on `news`, after 100 iterations
BETA = 0.01
TOPICS = 1024
ITERATIONS = 100
COLUMNS = (
    *("Corpus", "Topics", "Config", "G tokens/s", "Sampling, s", "Scoring, s", "Whole call, s"),
    *("Held-out", "Recovery", "Bytes a token"),
)


class Workload:
    """A synthetic corpus, on the host for training and on the GPU for scoring."""

    def __init__(self, name: str) -> None:
        self.name, self.vocabulary = name, corpora.SPECS[name].vocab
        self.tokens, self.test = corpora.generate(name, cupy), corpora.held_out(name, cupy)
        words = np.empty(len(self.tokens.words), np.int32)
        download(self.tokens.words, words)
        self.corpus = warploom.Corpus.from_tokens(self.tokens.offsets.get(), words, self.vocabulary)

    def fit(self, topics: int = TOPICS, **options: Any) -> tuple[Any, float]:
        """A model, and the seconds that the whole call took."""
        usual = {"iterations": ITERATIONS, "alpha": 50 / topics, "beta": BETA, "device": [0]}
        start = time.perf_counter()
        model = warploom.fit_topics(self.corpus, topics=topics, **usual | options)
        return model, time.perf_counter() - start

    def verify(self, model: Any) -> None:
        counts = cupy.zeros((self.vocabulary, model.n_topics), np.int32)
        cupy.add.at(counts, (self.tokens.words, upload(model.assignments)), np.int32(1))
        sparse = model.word_topic
        found = counts[upload(sparse.rows()), upload(sparse.columns)].get()
        if found.sum() != model.tokens or not np.array_equal(found, sparse.values):
            raise SystemExit(f"{self.name}: the model's counts are not those of its assignments")

    def held_out(self, model: Any) -> float:
        tokens = self.tokens.words, upload(model.assignments), *self.test[:2]
        # One prior for all learnt ones, so that only the topics are judged.
        priors = {"alpha": model.params.alpha or min(0.1, 50 / model.n_topics), "beta": BETA}
        return lda_quality.held_out_likelihood(*tokens, **self._sizes(model), **priors)

    def recovery(self, model: Any) -> float:
        tokens = self.tokens.words, upload(model.assignments), self.tokens.planted
        return lda_quality.recovery(*tokens, **self._sizes(model))

    def _sizes(self, model: Any) -> dict[str, Any]:
        return {"n_topics": model.n_topics, "vocab": self.vocabulary, "xp": cupy}


workload = cache(Workload)


def rate(model: Any) -> float:
    """Billions of tokens sampled a second."""
    return float(model.tokens * model.params.iterations / model.seconds["sample"] / 1e9)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    for row in (columns, ["---"] * len(columns)):
        yield f"| {' | '.join(row)} |"
    yield from (f"| {' | '.join(map(str, row))} |" for row in rows)


def publish(lines: Iterable[str], folder: Path | None, name: str) -> None:
    """Print each line as it comes, and keep the page up to date, so a run cut short leaves one."""
    page = ""
    for line in lines:
        print(line, flush=True)
        page += line + "\n"
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(page, encoding="utf-8")


def measure(name: str, repeats: int, **options: Any) -> list[object]:
    subject = workload(name)
    subject.fit(**options, iterations=1)  # compiles, and fills the memory pool
    models, seconds = zip(*(subject.fit(**options) for _ in range(repeats)), strict=True)
    model, rates = models[-1], [rate(each) for each in models]
    subject.verify(model)
    if not all(np.array_equal(each.assignments, model.assignments) for each in models[:-1]):
        raise SystemExit(f"{name}: one seed gave different assignments")
    spread = f" ({min(rates):.1f} to {max(rates):.1f})" if repeats > 1 else ""
    steps = (statistics.median(m.seconds[step] for m in models) for step in ("sample", "score"))
    return [
        f"`{name}`",
        f"{model.n_topics:,}",
        model.config.name + ("" if model.params.alpha else ", alpha learnt"),
        f"**{statistics.median(rates):.1f}**{spread}",
        *(f"{took:.2f}" for took in (*steps, statistics.median(seconds))),
        f"{subject.held_out(model):.3f}",
        f"{subject.recovery(model):.3f}",
        f"{model.peak_bytes / model.tokens:.1f}",
    ]


def race(sampler: str) -> str:
    """Find the fewest iterations, in steps of 4, that reach CuLDA's quality."""
    subject, enough, too_few, best = workload("news"), ITERATIONS, 0, None
    while enough - too_few > 4:
        iterations = (enough + too_few) // 8 * 4
        model = subject.fit(iterations=iterations, sampler=sampler)[0]
        if subject.held_out(model) >= CULDA_HELD_OUT:
            enough, best = iterations, model
        else:
            too_few = iterations
    if best is None:
        return f"- `{sampler}` does not reach it in under {ITERATIONS} iterations."
    return f"- `{sampler}`: {enough} iterations, **{best.seconds['sample']:.3f} s** of sampling."


def news(repeats: int) -> Iterator[list[object]]:
    for sampler in ("pooled", "full"):
        yield measure("news", repeats, sampler=sampler)


def defaults(repeats: int) -> Iterator[list[object]]:
    for name in ("news", "posts"):
        for topics in (20, 50, 200):
            yield measure(name, repeats, topics=topics, alpha=None)
    yield measure("news", repeats, alpha=None)


def sizes(repeats: int) -> Iterator[list[object]]:
    yield measure("news", repeats, topics=1000)
    for topics in (20, 10_000):
        yield measure("news", 1, topics=topics)


def abstracts(repeats: int) -> Iterator[list[object]]:
    yield measure("abstracts", 1)


PARTS = {part.__name__: part for part in (news, defaults, sizes, abstracts)}


def page(parts: Sequence[str], repeats: int) -> Iterator[str]:
    gpu = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
    yield "# LDA: measured speed\n"
    yield f"Written by `python -m benchmarks.lda --out benchmarks/results` on one {gpu}."
    yield f"{ITERATIONS} iterations, warm, from host arrays to host arrays. A row with a range is"
    yield "the median of repeated runs. The corpora are synthetic;"
    yield "[the README](../README.md#lda) has the method and the peers.\n"
    yield from table(COLUMNS, (row for part in parts for row in PARTS[part](repeats)))
    if "news" in parts:
        yield f"\nTo CuLDA's held-out likelihood on `news`, {CULDA_HELD_OUT}:\n"
        yield from map(race, ("pooled", "full"))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=list(PARTS), metavar="PART")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--out", type=Path, help="folder for the page")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is named {min(unknown)!r}")
    publish(page(options.parts, options.repeats), options.out, "lda-speed.md")


if __name__ == "__main__":
    main()
