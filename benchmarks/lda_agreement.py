"""Measures the topics' quality: python -m benchmarks.lda_agreement PART [FILE...]

step    how far one pooled step moves a token off its Gibbs conditional, in total variation
gibbs   held-out likelihood of each sampler on each device, against exact sequential Gibbs sampling
labels  how well main topics agree with the file's `label` column, against tomotopy, gensim and
        scikit-learn on the same tokens (those that are installed)

Each FILE is Parquet with a `text` column, and is tokenised with the defaults.
"""

import argparse
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from scipy.sparse import csr_matrix
from sklearn.metrics import normalized_mutual_info_score

import warploom
from benchmarks.workloads import lda_quality
from tests.gpu_kernels.lda.test_draws import Scene
from tests.oracles.lda import gibbs
from warploom.gpu_kernels.devices import choose_devices, probe
from warploom.host import cores
from warploom.params.inputs import TextInput
from warploom.params.text import TokenParams
from warploom.readers.text import read_documents
from warploom.text.corpus import build_corpus
from warploom.values.corpus import Corpus

DEVICES = ("cpu", "cuda") if probe().gpus else ("cpu",)


def tokenised(path: Path) -> Corpus:
    return build_corpus(read_documents(TextInput(paths=(str(path),)))[0], TokenParams())


def subset(corpus: Corpus, chosen: np.ndarray) -> Corpus:
    lengths = np.diff(corpus.offsets)
    offsets, words = np.cumsum([0, *lengths[chosen]]), corpus.words[np.repeat(chosen, lengths)]
    return Corpus.from_tokens(offsets, words, corpus.vocabulary_size)


def one_step(copies: int = 400_000) -> None:
    """Documents of up to 16 tokens are sampled exactly, so the first figure is the noise."""
    for device in DEVICES:
        for length in (16, 17, 24, 40, 90):
            scene = Scene(length, 8)
            found = scene.step(choose_devices(device)[0], "pooled", copies) / copies
            print(f"{device}, {length} tokens: {np.abs(found - scene.conditional).sum() / 2:.3f}")


def held_out(train: Corpus, test: Corpus, alpha: float, trainer: str, seed: int) -> float:
    options = {"topics": 64, "iterations": 200, "alpha": alpha, "beta": 0.01, "seed": seed}
    if trainer == "exact":
        topics = gibbs(train.offsets, train.words, train.vocabulary_size, **options)
    else:
        device, sampler = trainer.split("-")
        topics = warploom.fit_topics(train, **options, device=device, sampler=sampler).assignments
    model = {"n_topics": 64, "vocab": train.vocabulary_size, "alpha": alpha, "beta": 0.01}
    return lda_quality.held_out_likelihood(train.words, topics, test.offsets, test.words, **model)


def against_gibbs(paths: list[Path], seeds: range, alphas: list[float], only: list[str]) -> None:
    """Every tenth document is kept for the test."""
    ours = [f"{device}-{sampler}" for device in DEVICES for sampler in ("full", "pooled")]
    trainers, rows = only or ["exact", *ours], []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for path in paths:
            corpus = tokenised(path)
            tenth = np.arange(corpus.documents) % 10 == 0
            run = partial(pool.submit, held_out, subset(corpus, ~tenth), subset(corpus, tenth))
            for alpha in alphas:
                runs = {each: [run(alpha, each, seed) for seed in seeds] for each in trainers}
                rows.append((f"{path.name}, {corpus.tokens:,} tokens, alpha {alpha}", runs))
        for title, runs in rows:
            scores = {each: [run.result() for run in runs[each]] for each in trainers}
            found = (f"{each} {np.mean(s):.4f} ± {np.std(s):.4f}" for each, s in scores.items())
            print(f"{title}: {', '.join(found)}", flush=True)


def counted(corpus: Corpus) -> csr_matrix:
    cells = np.ones(corpus.tokens), corpus.words.copy(), corpus.offsets.copy()
    matrix = csr_matrix(cells, shape=(corpus.documents, corpus.vocabulary_size))
    matrix.sum_duplicates()
    return matrix


def with_tomotopy(corpus: Corpus, seed: int) -> np.ndarray:
    import tomotopy

    model = tomotopy.LDAModel(k=20, seed=seed)
    for words in np.split(corpus.words.astype(str), corpus.offsets[1:-1]):
        model.add_doc(words.tolist())
    model.train(300, workers=cores())
    return np.array([document.get_topic_dist().argmax() for document in model.docs])


def with_gensim(corpus: Corpus, seed: int) -> np.ndarray:
    from gensim.matutils import Sparse2Corpus
    from gensim.models import LdaModel

    bags = list(Sparse2Corpus(counted(corpus), documents_columns=False))
    model = LdaModel(bags, 20, passes=10, alpha="auto", eval_every=None, random_state=seed)
    return np.asarray(model.inference(bags)[0].argmax(axis=1))


def with_sklearn(corpus: Corpus, seed: int) -> np.ndarray:
    from sklearn.decomposition import LatentDirichletAllocation

    model = LatentDirichletAllocation(20, max_iter=20, random_state=seed)
    return np.asarray(model.fit_transform(counted(corpus)).argmax(axis=1))


def against_labels(path: Path, seeds: range, only: list[str]) -> None:
    """Twenty topics, scored on the documents that have words."""
    corpus = tokenised(path)
    filled = np.diff(corpus.offsets) > 0
    labels, nonempty = (
        np.array(pq.read_table(path)["label"].to_pylist())[filled],
        subset(corpus, filled),
    )
    trainers: dict[str, Callable[[int], np.ndarray]] = {
        device: lambda s, d=device: warploom.fit_topics(path, seed=s, device=d).main_topics[filled]
        for device in DEVICES
    }
    for name, peer in (
        ("tomotopy", with_tomotopy),
        ("gensim", with_gensim),
        ("sklearn", with_sklearn),
    ):
        if find_spec(name):
            trainers[name] = lambda seed, peer=peer: peer(nonempty, seed)
    for name in only or trainers:
        start = time.perf_counter()
        scores = [normalized_mutual_info_score(labels, trainers[name](seed)) for seed in seeds]
        each = (time.perf_counter() - start) / len(seeds)
        print(f"{name}: NMI {np.mean(scores):.3f} ± {np.std(scores):.3f}, {each:.1f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=("step", "gibbs", "labels"))
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--alpha", type=float, nargs="+", default=(0.78, 0.1), help="for gibbs")
    parser.add_argument(
        "--only",
        nargs="+",
        default=[],
        help="gibbs: exact, cpu-full, cpu-pooled, cuda-full, cuda-pooled\n"
        "labels: cpu, cuda, tomotopy, gensim, sklearn",
    )
    options = parser.parse_args()
    if options.part == "step":
        one_step()
    elif not options.files:
        parser.error(f"{options.part} needs a FILE")
    elif options.part == "gibbs":
        against_gibbs(options.files, range(options.seeds), options.alpha, options.only)
    else:
        for path in options.files:
            against_labels(path, range(options.seeds), options.only)


if __name__ == "__main__":
    main()
