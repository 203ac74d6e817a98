"""Scores topics against people's labels, beside tomotopy, NMF and BERTopic.

    python -m benchmarks.topic_quality DATA --embeddings FOLDER [--corpora NAME...] [--out DIR]

DATA holds the labelled corpora, as Parquet files with `id`, `text` and `label`. Each tool gets as
many topics as there are labels, and the same tokens. NMI compares a document's main topic with its
label, and NPMI is that of each topic's top ten words, both by code that the package does not share.
The first four corpora are embedded too, which takes longest, so FOLDER keeps the vectors. With
--out it writes topic-quality.md.
"""

import argparse
import platform
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pyarrow.parquet as pq
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.metrics import normalized_mutual_info_score

import warploom
from warploom.host import cores
from warploom.params.inputs import TextInput
from warploom.params.text import TokenParams
from warploom.readers.objects.documents import as_documents
from warploom.text.corpus import build_corpus
from warploom.topics import start
from warploom.values.arrays import HostArray

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
CORPORA = (
    *("20newsgroups", "stackoverflow", "airline-posts", "cora", "wikispeedia"),
    *("reuters21578", "10kgnad-de"),
)
EMBEDDED = CORPORA[:4]
TOP = 10


class Found(NamedTuple):
    main: HostArray
    words: list[list[str]]
    held_out: float | None = None


class Labelled:
    """A corpus, in each form that a tool takes."""

    def __init__(self, data: Path, name: str, embeddings: Path) -> None:
        self.name, self._cached = name, embeddings / f"{name}.npy"
        linked = (data / name).is_dir()
        table = pq.read_table(data / (f"{name}/documents.parquet" if linked else f"{name}.parquet"))
        # Documents without a label stay where links lead to them.
        table = table if linked else table.filter(table["label"].is_valid())
        self.texts = [text or "" for text in table["text"].to_pylist()]
        codes = table["label"].combine_chunks().dictionary_encode().indices
        self.labels = codes.fill_null(-1).to_numpy()
        self.topics = int(self.labels.max()) + 1
        self.links = None
        if linked:
            places = {each: at for at, each in enumerate(table["id"].to_pylist())}
            ends = pq.read_table(data / name / "links.parquet").to_pydict().values()
            self.links = np.array([[places[each] for each in side] for side in ends])
        corpus = build_corpus(as_documents(self.texts, TextInput()), TokenParams())
        assert corpus.vocabulary is not None
        self.words = np.array(corpus.vocabulary.to_pylist(), object)
        self.tokens = [
            list(each) for each in np.split(self.words[corpus.words], corpus.offsets[1:-1])
        ]
        self.counts = CountVectorizer(analyzer=list, vocabulary=self.words).transform(self.tokens)

    @cached_property
    def vectors(self) -> HostArray:
        if not self._cached.exists():
            from sentence_transformers import SentenceTransformer

            self._cached.parent.mkdir(parents=True, exist_ok=True)
            np.save(self._cached, SentenceTransformer(MODEL).encode(self.texts))
        return np.asarray(np.load(self._cached))

    def top_words(self, scores: HostArray) -> list[list[str]]:
        """From a row of scores per topic."""
        return [list(self.words[np.argsort(-row, kind="stable")[:TOP]]) for row in scores]

    def nmi(self, found: Found) -> float:
        known = self.labels >= 0
        return float(normalized_mutual_info_score(self.labels[known], found.main[known]))

    def npmi(self, found: Found) -> float:
        present = sparse.csc_array(self.counts > 0, dtype=np.float64)
        places, scores = {word: at for at, word in enumerate(self.words)}, []
        for words in found.words:
            columns = present[:, [places[word] for word in words if word in places]]
            shares = (columns.T @ columns).toarray() / len(self.texts)
            first, second = np.triu_indices(len(shares), 1)
            both, apart = shares[first, second], shares[first, first] * shares[second, second]
            scores += [np.where(both > 0, np.log(apart) / np.log(both + 1e-12) - 1, -1).mean()]
        return float(np.nanmean(scores))


def ours(corpus: Labelled, seed: int, **hints: Any) -> Found:
    model = warploom.fit_topics(
        corpus.texts, topics=corpus.topics, seed=seed, device="cpu", **hints
    )
    words = [topic["words"] for topic in model.topics]
    return Found(model.main_topics, words, model.metrics["held_out_likelihood"])


def with_links(corpus: Labelled, seed: int) -> Found | None:
    return None if corpus.links is None else ours(corpus, seed, links=tuple(corpus.links))


def with_shuffled_links(corpus: Labelled, seed: int) -> Found | None:
    if corpus.links is None:
        return None
    shuffled = np.random.default_rng(seed).permutation(len(corpus.texts))[corpus.links]
    return ours(corpus, seed, links=tuple(shuffled))


def with_embeddings(corpus: Labelled, seed: int) -> Found | None:
    return ours(corpus, seed, vectors=corpus.vectors) if corpus.name in EMBEDDED else None


def plain_lda(corpus: Labelled, seed: int) -> Found:
    """Our sampler alone: no clusters to start from, sampled topics, and the commonest words."""
    with patch.object(start, "MOST_TOPICS", 0):
        model = warploom.fit_topics(corpus.texts, topics=corpus.topics, seed=seed, device="cpu")
    words = corpus.top_words(model.word_topic.dense().T)
    return Found(
        model.doc_topic.dense().argmax(axis=1), words, model.metrics["held_out_likelihood"]
    )


def by_tomotopy(corpus: Labelled, seed: int) -> Found:
    import tomotopy

    model = tomotopy.LDAModel(k=corpus.topics, seed=seed)
    filled = np.flatnonzero([len(tokens) for tokens in corpus.tokens])
    for document in filled:
        model.add_doc(corpus.tokens[document])
    model.train(300, workers=1)
    main = np.full(len(corpus.texts), -1)
    main[filled] = [np.argmax(document.get_topic_dist()) for document in model.docs]
    return Found(main, [[w for w, _ in model.get_topic_words(k, TOP)] for k in range(model.k)])


def by_nmf(corpus: Labelled, seed: int) -> Found:
    model = NMF(corpus.topics, init="nndsvda", random_state=seed, max_iter=400)
    weights = model.fit_transform(TfidfTransformer().fit_transform(corpus.counts))
    return Found(weights.argmax(axis=1), corpus.top_words(model.components_))


def by_bertopic(corpus: Labelled, seed: int, k_means: bool = False) -> Found | None:
    """Its own UMAP and HDBSCAN, merged down to size and with outliers placed; or with k-means."""
    if corpus.name not in EMBEDDED:
        return None
    from bertopic import BERTopic

    texts, vectors = [" ".join(tokens) for tokens in corpus.tokens], corpus.vectors
    model = BERTopic(
        language="multilingual",  # or it strips all but ASCII from the tokens
        umap_model=_reducer(corpus, seed),
        hdbscan_model=KMeans(corpus.topics, n_init=3, random_state=seed) if k_means else None,
        vectorizer_model=CountVectorizer(analyzer=str.split),
        nr_topics=None if k_means else corpus.topics + 1,  # one is that of the outliers
    )
    main = model.fit_transform(texts, vectors)[0]
    if -1 in main:
        main = model.reduce_outliers(texts, main, strategy="embeddings", embeddings=vectors)
    topics = model.get_topics()
    return Found(np.array(main), [[w for w, _ in topics[k][:TOP]] for k in topics if k >= 0])


@cache
def _reducer(corpus: Labelled, seed: int) -> Any:
    """BERTopic's default UMAP, seeded, and run once for both ways of clustering."""
    from bertopic.dimensionality import BaseDimensionalityReduction
    from umap import UMAP

    umap = UMAP(n_neighbors=15, n_components=5, min_dist=0.0, metric="cosine", random_state=seed)
    reduced, reducer = umap.fit_transform(corpus.vectors), BaseDimensionalityReduction()
    reducer.transform = lambda _: reduced
    return reducer


Tool = Callable[[Labelled, int], Found | None]
OURS: dict[str, Tool] = {
    "warploom": ours,
    "with links": with_links,
    "with shuffled links": with_shuffled_links,
    "with embeddings": with_embeddings,
}
OTHERS: dict[str, Tool] = {
    "its sampler alone": plain_lda,
    "tomotopy": by_tomotopy,
    "NMF": by_nmf,
    "BERTopic": by_bertopic,
    "BERTopic, k-means": lambda corpus, seed: by_bertopic(corpus, seed, k_means=True),
}
Figures = dict[str, dict[tuple[str, str], list[float]]]  # by measure, then by tool and corpus


def measure(corpus: Labelled, seeds: int, peer_seeds: int, figures: Figures) -> None:
    for tool, run in (OURS | OTHERS).items():
        for seed in range(seeds if tool in OURS else peer_seeds):
            if found := run(corpus, seed):
                scores = {"NMI": corpus.nmi(found), "NPMI": corpus.npmi(found)}
                scores |= {"Held-out likelihood": found.held_out} if found.held_out else {}
                for name, score in scores.items():
                    figures[name][tool, corpus.name].append(score)
                print(corpus.name, tool, seed, *(f"{x:.3f}" for x in scores.values()), flush=True)


def page(figures: Figures, corpora: list[str], seeds: int, peer_seeds: int) -> Iterator[str]:
    peers = ", ".join(f"{p} {version(p)}" for p in ("tomotopy", "scikit-learn", "bertopic"))
    yield "# Topics against labels\n"
    yield "Written by `python -m benchmarks.topic_quality`"
    yield f"on {cores()} {platform.machine()} cores, with {peers}."
    yield f"Embeddings are from {MODEL}. A cell has the mean and range"
    yield f"over seeds: {seeds} in the first four rows, and {peer_seeds} below them."
    for name, cells in figures.items():
        yield f"\n| {name} | {' | '.join(corpora)} |\n|{' --- |' * (len(corpora) + 1)}"
        for tool in OURS | OTHERS:
            if any(row := [_cell(cells.get((tool, corpus), [])) for corpus in corpora]):
                yield f"| {tool} | {' | '.join(row)} |"


def _cell(scores: list[float]) -> str:
    spread = f" ({min(scores):.3f} to {max(scores):.3f})" if len(scores) > 1 else ""
    return f"{np.mean(scores):.3f}{spread}" if scores else ""


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--embeddings", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--corpora", nargs="+", choices=CORPORA, default=list(CORPORA))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peer-seeds", type=int, default=1)
    parser.add_argument("--out", type=Path, help="folder for the page")
    options = parser.parse_args()
    figures: Figures = defaultdict(lambda: defaultdict(list))
    for name in options.corpora:
        corpus = Labelled(options.data, name, options.embeddings)
        measure(corpus, options.seeds, options.peer_seeds, figures)
    text = "\n".join(page(figures, options.corpora, options.seeds, options.peer_seeds)) + "\n"
    print(text)
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)
        (options.out / "topic-quality.md").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
