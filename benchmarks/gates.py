"""Whether the example gates tell broken text from seed noise: `python -m benchmarks.gates TEXT`.

Each case follows a sound first model, once starting from it and once fresh, and is judged by the
quality gates of deployments/pipeline.toml. The exit status is 1 if any verdict is wrong.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from warploom.api.gates import judge
from warploom.api.pipeline_file import read_pipeline
from warploom.api.topics import train_topics
from warploom.params.inputs import TextInput
from warploom.params.text import TokenParams
from warploom.readers.text import read_documents
from warploom.topics.arrays import build_corpus

EXAMPLE = read_pipeline(Path(__file__).parents[1] / "deployments" / "pipeline.toml")
GATES = {metric: gate for metric, gate in EXAMPLE.gates.items() if metric.startswith("topics.")}


def any_wrong(path: str) -> bool:
    with read_documents(TextInput(paths=(path,))) as (documents, _):
        sound, no_list, no_filter = (
            build_corpus(documents, TokenParams.checked(words))
            for words in ({}, {"languages": "none"}, {"languages": "none", "max_share": 1})
        )
    shuffled = replace(sound, words=np.random.default_rng(0).permutation(sound.words))

    def train(corpus, seed, **start):
        params = EXAMPLE.topics.model_copy(update={"seed": seed})
        return train_topics(corpus, params, EXAMPLE.words, EXAMPLE.compute, **start)

    first = train(sound, 0)
    print(f"{'first model':42}{figures(first)}  on {first.summary()['device']}")
    cases = [
        *((f"seed {seed}", sound, seed) for seed in (1, 2)),
        ("no stop list", no_list, 0),
        ("no stop list, max_share = 1", no_filter, 0),
        ("shuffled words", shuffled, 0),
    ]
    wrong = False
    for name, corpus, seed in cases:
        for start in ("warm", "fresh"):
            model = train(corpus, seed, previous=first, fresh=start == "fresh")
            verdicts = judge(GATES, {"topics": model.summary()}, {"topics": first.summary()})
            failed = sorted({v["metric"].rpartition(".")[2] for v in verdicts if not v["passed"]})
            print(f"{name:34}{start:8}{figures(model)}  fails: {', '.join(failed) or 'none'}")
            wrong |= bool(failed) == (corpus is sound)
    return wrong


def figures(model) -> str:
    return "  ".join(f"{name} {value:.3f}" for name, value in model.metrics.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", help="a file or folder of documents")
    sys.exit(any_wrong(parser.parse_args().text))


if __name__ == "__main__":
    main()
