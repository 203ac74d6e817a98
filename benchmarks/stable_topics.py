"""Grows a labelled corpus in steps, and measures whether topics keep their ids and their quality.

python -m benchmarks.stable_topics 20newsgroups.parquet --late sci.space
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from warploom.params.compute import ComputeParams
from warploom.params.lda import LdaParams
from warploom.params.text import TokenParams
from warploom.pipeline.topics import train_topics
from warploom.text.corpus import build_corpus, encode
from warploom.topics.inference import Inferrer
from warploom.topics.lineage import SAME
from warploom.values.inputs import Documents
from warploom.values.topics import TopicModel

SHARES = (0.5, 0.6, 0.7, 0.8, 0.9, 1.0)  # of the documents, at the start and after each step
UNSEEN = 1000


def documents(table: pa.Table) -> Documents:
    return Documents(lambda: iter(table.select(["text"]).to_batches()))


def train(table: pa.Table, params: LdaParams, previous: TopicModel | None = None) -> TopicModel:
    corpus = build_corpus(documents(table), TokenParams())
    return train_topics(corpus, params, TokenParams(), ComputeParams(), previous=previous)


def likelihood(model: TopicModel, unseen: pa.Table) -> float:
    """Of the model itself, on documents that no version saw. Its own figure is a cold run's."""
    (part,) = encode(documents(unseen), TokenParams(), model.vocabulary)
    return Inferrer(model, model.device).completion_likelihood(part.corpus)


def grow(table: pa.Table, late: str, params: LdaParams) -> None:
    table = table.take(np.random.default_rng(params.seed).permutation(len(table)))
    unseen, table = table[:UNSEEN], table[UNSEEN:]
    is_late = pc.field("label") == late
    early = table.filter(~is_late)
    steps = [early[: int(share * len(early))] for share in SHARES]
    steps[-1] = pa.concat_tables([early, table.filter(is_late)])

    model, kept = train(steps[0], params), []
    for step in steps[1:]:
        model = train(step, params, model)
        kept.append(sum((cosine or 0) >= SAME for cosine in model.lineage.similarities))
    mains = model.main_topics[len(early) :]
    home = np.bincount(mains[mains >= 0]).argmax()
    topic, cold = model.topics[home], train(steps[-1], params)
    print(
        f"| {late} | {', '.join(map(str, kept))} "
        f"| {likelihood(model, unseen):.3f} | {likelihood(cold, unseen):.3f} "
        f"| {topic['status']}: {', '.join(topic['words'][:4])} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path, help="Parquet with id, text and label")
    parser.add_argument("--late", nargs="+", required=True, help="labels to add last, a run each")
    parser.add_argument("--topics", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    table = pq.read_table(args.corpus)
    labels = set(table["label"].to_pylist())
    if unknown := set(args.late) - labels:
        parser.error(f"no document has the label {min(unknown)!r}; choose from {sorted(labels)}")
    print("| Added last | Ids kept at each step | Held-out | Cold | Its main topic |")
    print("| --- " * 5 + "|")
    for late in args.late:
        grow(table, late, LdaParams(topics=args.topics, seed=args.seed))


if __name__ == "__main__":
    main()
