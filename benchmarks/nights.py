"""Whether nights that go on from each other end as a fresh run does: `python -m benchmarks.nights`.

    python -m benchmarks.nights papers DATA/text/vis-papers.csv.gz       # year by year
    python -m benchmarks.nights posts DATA/text/airline-posts.parquet    # 30 steps, a 3-day window
    python -m benchmarks.nights grow DATA/text/20newsgroups.parquet      # 30 nights of a hundredth

A tenth of the documents never reach either run. Both models are scored on those of them that would
count at the end, since a small corpus's own `held_out_likelihood` comes from a cold run.
It exits with 1 if documents, vocabulary or triangles differ, or a likelihood is over 0.02 lower.
"""

import argparse
import logging
import sys
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

import warploom
from tests.pipeline.steps import run_steps
from warploom.gpu_kernels.lda.cpu_table import CpuTable
from warploom.params.text import TokenParams
from warploom.pipeline.run import Run
from warploom.text.corpus import encode
from warploom.topics.held_out import completion
from warploom.values.inputs import Documents

TOLERANCE = 0.02
ANY_SIZE = {name: {"max_drop": "100%"} for name in ("topics.documents", "triangles.edges")}
Night = tuple[pl.DataFrame, dict[str, Any]]  # the rows that come, and the pipeline's options


def papers(file: Path) -> Iterator[Night]:
    table = pl.read_csv(file, infer_schema=False).select(
        id="Paper DOI",
        time=pl.col("Year").cast(int),
        text=pl.concat_str("Paper Title", "Abstract", separator="\n", ignore_nulls=True),
        references="References",
    )
    edges = {"source_column": "id", "target_column": "references", "split": ";"}
    for _, rows in table.drop_nulls("time").sort("time").group_by("time", maintain_order=True):
        yield rows, {"text": {"duplicates": "last"}, "edges": edges}


def posts(file: Path) -> Iterator[Night]:
    table = pl.read_parquet(file).rename({"date": "time"}).sort("time")
    for step in range(30):  # each export overlaps the one before
        rows = table[max(len(table) * step // 30 - 50, 0) : len(table) * (step + 1) // 30]
        edges = {"source_column": "author", "target_column": "text", "target_pattern": r"@(\w+)"}
        window = {"window": "3d", "as_of": rows["time"].dt.date().max()}
        yield (
            rows,
            {"text": {"time_column": "time"}, "edges": edges | {"time_column": "time"}, **window},
        )


def grow(file: Path) -> Iterator[Night]:
    table = pl.read_parquet(file).sample(fraction=1, shuffle=True, seed=0)
    for night in range(31):
        yield (
            table[
                len(table) * (69 + night) // 100 if night else 0 : len(table) * (70 + night) // 100
            ],
            {},
        )


def run(folder: Path, name: str, topics: int, seed: int, options: dict[str, Any]) -> Run:
    files = {"paths": [str(folder / "*.parquet")]}
    inputs = {kind: files | options.get(kind, {}) for kind in {"text"} | options.keys() & {"edges"}}
    model = {"topics": topics, "seed": seed}
    return run_steps(
        folder / "store",
        name,
        topics=model,
        gates=ANY_SIZE if "edges" in inputs else {},
        **options | inputs,
    )


def unseen_likelihood(done: Run, texts: list[str]) -> float:
    model = done.load(done.refs["topics"])
    documents = Documents(
        lambda: iter([pa.record_batch({"text": pa.array(texts, pa.large_string())})])
    )
    table = CpuTable(model.vocabulary_size, model.n_topics, model.params.beta)
    table.add(model.word_topic)
    table.set_alpha(model.alpha)
    parts = encode(documents, TokenParams.of_model(model.tokeniser), model.vocabulary)
    total, tokens = np.sum(
        [completion(table, each.offsets, each.words) for each, _ in parts], axis=0
    )
    return float(total / tokens)


def agreement(version: Any, rows: pl.DataFrame) -> float:
    """NMI of the documents' main topics and their labels."""
    from sklearn.metrics import normalized_mutual_info_score

    found = pl.DataFrame(version.table("documents").select(["id", "topic"]))
    both = found.join(rows.select("id", "label").unique("id"), "id").drop_nulls()
    return float(normalized_mutual_info_score(both["label"], both["topic"]))


def replay(nights: Iterator[Night], folder: Path, topics: int, seeds: int) -> bool:
    """Print the figures, and say whether the nights end as they should."""
    come, statuses, seconds = [], [], []
    for number, (rows, options) in enumerate(nights):
        come.append(rows := rows.with_columns(unseen=pl.col("id").hash(0) % 10 == 0))
        rows.filter(~pl.col("unseen")).write_parquet(folder / f"{number:02}.parquet")
        began = time.process_time()
        last = run(folder, "nights", topics, 0, options)
        seconds.append(time.process_time() - began)
        statuses.append(
            [last.draft.results["topics"][key] for key in ("new", "changed", "iterations")]
        )
        print(
            f"night {number}: new, changed, sweeps {statuses[-1]}, {seconds[-1]:.1f} s",
            file=sys.stderr,
        )
    rows = pl.concat(come).unique("id", keep="last", maintain_order=True)
    if "window" in options:
        rows = rows.filter(pl.col("time").dt.date() > options["as_of"] - timedelta(days=3))
    unseen = rows.filter("unseen")["text"].to_list()
    began = time.process_time()
    runs = [last, *(run(folder, f"fresh{seed}", topics, seed, options) for seed in range(seeds))]
    fresh_seconds = (time.process_time() - began) / seeds
    print("| Run | Documents | Words | Triangles | Held-out | On unseen text | NMI |")
    found = []
    for done in runs:
        version, results = warploom.load(done.name, store=folder / "store"), done.draft.results
        ids, words = version.table("documents")["id"], version.table("vocabulary")
        triangles = results.get("triangles", {}).get("triangles")
        scores = (
            results["topics"]["metrics"]["held_out_likelihood"],
            unseen_likelihood(done, unseen),
        )
        nmi = f"{agreement(version, rows):.3f}" if "label" in rows.columns else ""
        cells = done.name, len(ids), len(words), triangles, *(f"{s:.3f}" for s in scores), nmi
        print("|", " | ".join(map(str, cells)), "|")
        found.append(((ids, words, triangles), scores))
    new, changed, _ = np.sum(statuses[1:], axis=0)
    print(f"{len(come)} nights, with {new} new and {changed} changed topics.")
    print(f"CPU: {np.median(seconds[1:]):.1f} s for the median night, {fresh_seconds:.1f} s fresh.")
    fresh = np.mean([scores for _, scores in found[1:]], axis=0)
    return found[0][0] == found[1][0] and bool((fresh - found[0][1] <= TOLERANCE).all())


def main() -> None:
    replays = {each.__name__: each for each in (papers, posts, grow)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("replay", choices=replays)
    parser.add_argument("file", type=Path)
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--seeds", type=int, default=2, help="how many fresh runs to compare with")
    args = parser.parse_args()
    logging.disable(logging.WARNING)  # each night would repeat them
    with TemporaryDirectory() as folder:
        sys.exit(not replay(replays[args.replay](args.file), Path(folder), args.topics, args.seeds))


if __name__ == "__main__":
    main()
