"""How long the store's commands and the report take, as whole processes.

    python -m benchmarks.store history [STORE]    `versions`, `show` and `diff` on 1,000 versions
    python -m benchmarks.store report [STORE]     the report of 1,024 topics in 2 million documents

STORE, a folder or s3:// address, is filled on first use; by default it is a temporary folder.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa

import warploom
from tests.browser import QUIET
from warploom.analyses.cohesion.measuring import measure_cohesion
from warploom.params.compute import ComputeParams
from warploom.pipeline.results import RESULTS
from warploom.pipeline.triangles import build_graph, count_graph
from warploom.report.examples import examples_table
from warploom.storage.manifest import Manifest
from warploom.storage.store import Store, fingerprint
from warploom.values.graph import Edges

VERSIONS, TOPICS, WORDS, FILES = 1000, 1024, 50_000, 100
REPEATS, BATCH = 5, 10_000


def draft(store: Store, name: str, documents: int, topics: int = TOPICS) -> Manifest:
    """A version with a briefly trained model, excerpts, and a vertex per document."""
    random, length = np.random.default_rng(0), 12
    subjects = random.integers(WORDS, size=documents).repeat(length)
    words = (subjects + random.geometric(0.05, len(subjects))) % WORDS
    spellings = [fingerprint(word)[:8] for word in range(WORDS)]
    corpus = warploom.Corpus.from_tokens(np.arange(documents + 1) * length, words, WORDS)
    model = warploom.fit_topics(
        replace(corpus, vocabulary=pa.array(spellings)), topics=topics, iterations=3
    )
    sources = random.integers(documents, size=3 * documents)
    targets = (sources + random.geometric(0.2, len(sources))) % documents
    compute = ComputeParams()
    graph = build_graph(Edges(sources, targets), compute)
    records = pa.table({"id": np.arange(documents)})
    values = {
        "topics": model,
        "triangles": count_graph(graph, compute, per_vertex=True),
        "cohesion": measure_cohesion(graph, model, records, compute),
    }
    text = " ".join(spellings[:50])
    held = [(result, values[result.name]) for result in RESULTS if result.name in values]
    tables = {n: table for r, value in held for n, table in r.tables(value, records).items()}
    linked = [vertex for result, value in held for vertex in result.mentions(value)]
    tables["examples"] = examples_table(
        model, records, lambda rows: pa.repeat(text, len(rows)), linked
    )
    account = {"kind": "text", "format": "jsonl", "rows": 1, "skipped": {}, "columns": {}}
    return Manifest(
        name,
        results={kind: value.summary() for kind, value in values.items()},
        values={kind: store.put(value) for kind, value in (values | {"records": records}).items()},
        tables={name: store.put_table(table) for name, table in tables.items()},
        sources=[
            {**account, "source": f"{n}.jsonl", "digest": fingerprint(n)} for n in range(FILES)
        ],
    )


def timed(store: Store, *arguments: str) -> object:
    """Print how long a command takes, and return its JSON."""
    command = [sys.executable, "-m", "warploom", *arguments, "--store", store.location]
    answer = json.loads(
        subprocess.run([*command, "--json"], capture_output=True, check=True).stdout
    )
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        subprocess.run(command, capture_output=True, check=True)
        seconds.append(time.perf_counter() - start)
    spread = f"{min(seconds):.2f} to {max(seconds):.2f}"
    print(f"{' '.join(arguments[:3]):32} {statistics.median(seconds):5.2f} s ({spread})")
    return answer


def history(store: Store) -> None:
    if not store.newest("nightly"):
        # Only the two ends are opened, so only they need to be large.
        large, small = (draft(store, "nightly", 2 * BATCH, topics) for topics in (TOPICS, 20))
        for night in range(1, VERSIONS + 1):
            store.commit(large if night in (1, VERSIONS) else small)
    assert len(timed(store, "versions", "nightly")) == VERSIONS
    assert timed(store, "show", "nightly")["version"] == VERSIONS
    assert timed(store, "diff", "nightly@1", "nightly")["topics"] == []
    print("The target for `versions` and `show` is 1 s.")


def report(store: Store) -> None:
    if not store.newest("large"):
        store.commit(draft(store, "large", 2_000_000))
    with TemporaryDirectory() as folder:
        page = Path(timed(store, "report", "large", "--out", f"{folder}/large.html")["report"])
        assert page.read_text().count('<details class="topic') == TOPICS
        print(f"The page has {page.stat().st_size / 1e6:.1f} MB; the limit is 10.")
        browse(page)


def browse(page: Path) -> None:
    """Print how long Chromium takes to open the page and to answer a search, if it is there."""
    if not (chromium := shutil.which("chromium")):
        return print("Chromium was not found, so the page is not opened.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        tab = driver.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        tools, spent = tab.context.new_cdp_session(tab), 0.0
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})
        for what, act in {
            "open the page": lambda: tab.goto(page.as_uri()),
            "search it": lambda: tab.fill("input", "abc"),
        }.items():
            act()
            tab.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
            metrics = {
                m["name"]: m["value"] for m in tools.send("Performance.getMetrics")["metrics"]
            }
            print(f"{what:32} {metrics['TaskDuration'] - spent:5.2f} s of its main thread, once")
            spent = metrics["TaskDuration"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["history", "report"])
    parser.add_argument("store", nargs="?")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        {"history": history, "report": report}[arguments.what](
            Store.open(arguments.store or folder)
        )
    print(f"Medians of {REPEATS} runs on {os.cpu_count()} cores.")


if __name__ == "__main__":
    main()
