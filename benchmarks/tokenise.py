"""Times raw text to token arrays: beside scikit-learn, in several scripts, or as a whole process.

python -m benchmarks.tokenise [CORPUS.parquet ...]    # news-small, and files with a `text` column
python -m benchmarks.tokenise --scripts news          # the same words in 3 scripts, on each twin
python -m benchmarks.tokenise --process news          # needs a GPU, and 700 MB in $TMPDIR
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.workloads import corpora
from warploom.gpu_kernels.devices import choose_devices, using
from warploom.gpu_kernels.text.room import HOST, Room, on_host
from warploom.gpu_kernels.threads import spread
from warploom.host import cores
from warploom.params.text import TokenParams
from warploom.text.corpus import build_corpus
from warploom.text.vocabulary import positions
from warploom.values.arrays import to_host
from warploom.values.corpus import Corpus
from warploom.values.inputs import Documents

# For each script, letters in place of a to z. UTF-8 gives them one, two or three bytes.
SCRIPTS = {
    "English": "abcdefghijklmnopqrstuvwxyz",
    "Cyrillic": "абвгдежзиклмнопрстуфхцчшыя",
    "Devanagari": "कखगघचछजझटठडढणतथदधनपफबभमयरल",
}
EVERY_WORD = TokenParams(languages=(), min_documents=1, max_share=1)


def tokenise(texts: list[str] | pa.ChunkedArray, params: TokenParams, room: Room = HOST) -> Corpus:
    table = pa.table({"text": texts})
    return build_corpus(Documents(lambda: iter(table.to_batches())), params, room)


def verified_texts(name: str) -> list[str]:
    """The workload as text, once the tokeniser has given back exactly its words."""
    with TemporaryDirectory() as folder:
        corpora.write_text(name, Path(folder, "text"))
        texts = Path(folder, "text").read_text().splitlines()
    corpus = tokenise(texts, EVERY_WORD)
    expected = corpora.generate(name)
    spelt = pa.array(corpora.vocabulary(name)).take(expected.words)
    if corpus.vocabulary.take(corpus.words) != spelt or any(corpus.offsets != expected.offsets):
        raise SystemExit(f"{name} was tokenised wrongly")
    return texts


def seconds(work: Callable[[], object], repeats: int) -> list[float]:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return times


def compare(name: str, texts: list[str]) -> None:
    from sklearn.feature_extraction.text import CountVectorizer

    corpus = tokenise(texts, TokenParams())  # also warms up
    read = corpus.tokens + sum(corpus.notes["dropped"].values())
    ours = seconds(lambda: tokenise(texts, TokenParams()), 5)
    peer = CountVectorizer(stop_words="english", min_df=3, max_df=0.25)
    theirs = statistics.median(seconds(lambda: peer.fit_transform(texts), 3))
    median = statistics.median(ours)
    print(
        f"| {name} | {read / 1e6:.2f} | {median:.3f} ({min(ours):.3f} to {max(ours):.3f}) "
        f"| {read / median / 1e6:.1f} | {corpus.tokens / median / 1e6:.1f} "
        f"| {theirs:.2f} | {theirs / median:.1f}× |"
    )


def in_scripts(name: str, repeats: int) -> None:
    """From Arrow strings in memory to a corpus on the device, after checking every token."""
    devices = {d.kind: d for d in (choose_devices()[0], *choose_devices("cpu"))}.values()
    with using(choose_devices()[0]) as xp:
        batches = [
            (to_host(offsets), to_host(words)) for offsets, words, _ in corpora.batches(name, xp)
        ]
    expected = np.concatenate([words for _, words in batches])
    print(f"{name}, {len(expected) / 1e6:.1f} M tokens, in M tokens/s (median of {repeats}):\n")
    print("| Script | MB |", *(f"{device.name} |" for device in devices))
    print("| --- " * (2 + len(devices)) + "|")
    for script, letters in SCRIPTS.items():
        spelling = str.maketrans(SCRIPTS["English"], letters)
        vocabulary = pa.array([word.translate(spelling) for word in corpora.vocabulary(name)])
        texts = pa.chunked_array(spread(partial(_written, vocabulary), batches))
        row = [script, f"{texts.nbytes / 1e6:,.0f}"]
        for room in map(Room, devices):
            corpus = on_host(tokenise(texts, EVERY_WORD, room))  # also warms up
            numbers = positions(corpus.vocabulary, vocabulary)
            if not np.array_equal(numbers[corpus.words], expected):
                raise SystemExit(f"{script} was tokenised wrongly on {room.device.name}")
            took = seconds(partial(tokenise, texts, TokenParams(), room), repeats)
            row.append(f"{len(expected) / statistics.median(took) / 1e6:.0f}")
        print(f"| {' | '.join(row)} |", flush=True)


def _written(vocabulary: pa.Array, batch: tuple[np.ndarray, np.ndarray]) -> pa.Array:
    lists = pa.LargeListArray.from_arrays(batch[0], vocabulary.take(batch[1]))
    return pc.binary_join(lists, " ").cast(pa.large_string())


def whole_process(name: str, path: Path, topics: int, repeats: int) -> None:
    """The first run also compiles, unless an earlier one has."""
    tokens = corpora.CHECKSUMS[name][0]
    if not path.exists():
        with using(choose_devices()[0]) as xp:
            corpora.write_text(name, path, xp)
    if path.stat().st_size != corpora.WORD_BYTES * tokens:
        raise SystemExit(f"{path} is not the text of {name}")
    command = [sys.executable, "-m", "warploom", "topics", path, "--json"]
    command += ["--topics", str(topics), "--iterations", "100"]
    for _ in range(repeats):
        start = time.perf_counter()
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
        took, result = time.perf_counter() - start, json.loads(printed)
        if (result["documents"], len(result["topics"])) != (corpora.SPECS[name].docs, topics):
            raise SystemExit("documents or topics went missing")
        steps = {"start and exit": took - sum(result["seconds"].values()), **result["seconds"]}
        print(
            f"{took:.2f} s on {result['device_name']} with {cores()} threads: "
            f"{', '.join(f'{step} {value:.2f}' for step, value in steps.items())}. "
            f"Kept {result['tokens']:,} of {tokens:,} tokens; {result['metrics']}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--scripts", choices=corpora.SPECS, help="time this in several scripts")
    parser.add_argument("--process", choices=corpora.SPECS, help="time `warploom topics` on this")
    parser.add_argument("--text", type=Path, help="keep that corpus's text here, for later runs")
    parser.add_argument("--topics", type=int, default=1024)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if args.scripts:
        return in_scripts(args.scripts, args.repeats)
    if args.process:
        with TemporaryDirectory() as folder:
            path = args.text or Path(folder, "text.txt")
            return whole_process(args.process, path, args.topics, args.repeats)
    print(f"On {cores()} cores, from a list of str:\n")
    print("| Corpus | M tokens | Seconds | M read/s | M kept/s | CountVectorizer, s | Ratio |")
    print("| --- " * 7 + "|")
    compare("news-small", verified_texts("news-small"))
    for path in args.files:
        compare(path.stem, pq.read_table(path, columns=["text"])["text"].to_pylist())


if __name__ == "__main__":
    main()
