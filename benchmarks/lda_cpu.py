"""Races the CPU twin against tomotopy to a held-out likelihood: python -m benchmarks.lda_cpu

Both train 64 topics on `news-small`, with the same fixed priors and on all cores, and are scored
from their assignments every 5 iterations. Needs `pip install tomotopy`.
"""

import time

import numpy as np
import tomotopy

import warploom
from benchmarks.workloads import corpora, lda_quality
from warploom.host import cores

NAME, TOPICS, ALPHA, BETA, GOAL, STEP = "news-small", 64, 50 / 64, 0.01, -7.08, 5
VOCABULARY = corpora.SPECS[NAME].vocab


def reached(tokens: corpora.Corpus, test: corpora.Corpus, topics: np.ndarray) -> bool:
    sizes = {"n_topics": TOPICS, "vocab": VOCABULARY, "alpha": ALPHA, "beta": BETA}
    return lda_quality.held_out_likelihood(tokens.words, topics, *test[:2], **sizes) >= GOAL


def ours(tokens: corpora.Corpus, test: corpora.Corpus) -> str:
    corpus = warploom.Corpus.from_tokens(tokens.offsets, tokens.words, VOCABULARY)
    options = {"topics": TOPICS, "alpha": ALPHA, "beta": BETA, "device": "cpu"}
    # The trace of one long run says where to begin looking.
    trace = warploom.fit_topics(corpus, iterations=32, **options).trace
    first = max(done for done, score in trace if score < GOAL) // STEP * STEP
    for iterations in range(max(first, STEP), 200, STEP):
        start = time.perf_counter()
        model = warploom.fit_topics(corpus, iterations=iterations, **options)
        whole = time.perf_counter() - start
        if reached(tokens, test, model.assignments):
            seconds = model.seconds["sample"]
            return f"{iterations} iterations, {seconds:.1f} s, whole call {whole:.1f} s"
    return "not reached"


def theirs(tokens: corpora.Corpus, test: corpora.Corpus) -> str:
    model = tomotopy.LDAModel(k=TOPICS, alpha=ALPHA, eta=BETA, seed=0)
    model.optim_interval = 0
    for words in np.split(tokens.words.astype(str), tokens.offsets[1:-1]):
        model.add_doc(words.tolist())
    model.train(0, workers=cores())
    seconds = 0.0
    for iterations in range(STEP, 400, STEP):
        start = time.perf_counter()
        model.train(STEP, workers=cores())
        seconds += time.perf_counter() - start
        if reached(tokens, test, np.concatenate([document.topics for document in model.docs])):
            return f"{iterations} iterations, {seconds:.1f} s"
    return "not reached"


def main() -> None:
    tokens, test = corpora.generate(NAME), corpora.held_out(NAME)
    print(f"{NAME}, {TOPICS} topics, {cores()} cores: sampling to held-out {GOAL}")
    print(f"warploom: {ours(tokens, test)}", flush=True)
    print(f"tomotopy {tomotopy.__version__}: {theirs(tokens, test)}")


if __name__ == "__main__":
    main()
