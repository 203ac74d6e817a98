"""Whether the example gates tell broken text from sound: `python -m benchmarks.gates TEXT`.

The first documents grow by a hundredth a night. Then each kind of next run follows the last night,
once starting from its model and once fresh. All are judged by the topic gates of
deployments/pipeline.toml. The exit status is 1 if any verdict is wrong.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from warploom.params.inputs import TextInput
from warploom.params.text import TokenParams
from warploom.pipeline.file import read_pipeline
from warploom.pipeline.gates import judge
from warploom.pipeline.topics import train_topics
from warploom.readers.text import read_documents
from warploom.text.corpus import build_corpus
from warploom.topics.comparing import comparable_likelihoods
from warploom.values.inputs import Documents

EXAMPLE = read_pipeline(Path(__file__).parents[1] / "deployments" / "pipeline.toml")
METRIC = "topics.metrics.held_out_likelihood"
GATES = {metric: gate for metric, gate in EXAMPLE.gates.items() if metric.startswith("topics.")}


def train(corpus, seed=0, **start):
    params = EXAMPLE.topics.model_copy(update={"seed": seed})
    return train_topics(corpus, params, EXAMPLE.words, EXAMPLE.compute, **start)


def judged(model, current) -> tuple[list[float], set[str]]:
    """How far each metric moved as the gates see it, and the names of those that failed."""
    pair = comparable_likelihoods(model, current)
    summaries = ({"topics": each.summary()} for each in (model, current))
    verdicts = judge(GATES, *summaries, {METRIC: pair})
    others = (model.metrics[name] - current.metrics[name] for name in ("coherence", "diversity"))
    failed = {v["metric"].rpartition(".")[2] for v in verdicts if not v["passed"]}
    return [pair[0] - pair[1] if pair else np.nan, *others], failed


def report(case: str, runs: list[tuple[list[float], set[str]]], *, sound: bool) -> bool:
    """Print the case's row, and say whether any verdict on it was wrong."""
    moves = np.array([moved for moved, _ in runs]).T
    ranges = " | ".join(f"{each.min():+.3f} to {each.max():+.3f}" for each in moves)
    failures = [failed for _, failed in runs if failed]
    names = ", ".join(sorted(set().union(*failures)))
    print(f"| {case} | {ranges} | {len(failures)} of {len(runs)} | {names} |", flush=True)
    return len(failures) != (0 if sound else len(runs))


def any_wrong(table: pa.Table, first: int, nights: int) -> bool:
    def corpus(night: int, **words):
        rows = table[: first + night * first // 100]
        return build_corpus(Documents(lambda: iter(rows.to_batches())), TokenParams.checked(words))

    current, runs = train(corpus(0)), []
    print(f"On {current.summary()['device']}:")
    print("| Next run | Held-out likelihood | Coherence | Diversity | Fail | On |")
    for night in range(1, nights + 1):
        model = train(corpus(night), previous=current)
        runs.append(judged(model, current))
        current = model
    wrong = report("a hundredth more documents", runs, sound=True)
    sound = corpus(nights)
    shuffled = replace(sound, words=np.random.default_rng(0).permutation(sound.words))
    for case, text, seed in (
        ("another seed", sound, 1),
        ("shuffled words", shuffled, 0),
        ("no stop list", corpus(nights, languages="none"), 0),
        ("no stop list, max_share = 1", corpus(nights, languages="none", max_share=1), 0),
    ):
        models = (train(text, seed, previous=current, fresh=fresh) for fresh in (False, True))
        wrong |= report(case, [judged(each, current) for each in models], sound=text is sound)
    return wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", help="a file or folder of documents")
    parser.add_argument("--first", type=int, default=1200, help="documents on the first night")
    parser.add_argument("--nights", type=int, default=30)
    parser.add_argument("--shuffle", action="store_true", help="for a file sorted by subject")
    args = parser.parse_args()
    table = pa.Table.from_batches(read_documents(TextInput(paths=(args.text,)))[0].batches())
    if args.shuffle:
        table = table.take(np.random.default_rng(0).permutation(len(table)))
    sys.exit(any_wrong(table, args.first, args.nights))


if __name__ == "__main__":
    main()
