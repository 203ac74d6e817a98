"""A trained topic model as plain data, and what training is handed besides a corpus."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from warploom.params.lda import LdaParams
from warploom.values.arrays import HostArray
from warploom.values.counts import SparseCounts
from warploom.values.execution import Device, KernelConfig
from warploom.values.hints import TopicVectors
from warploom.values.mixtures import Mixtures

if TYPE_CHECKING:
    import pyarrow as pa

TOP_WORDS = 50  # kept for each topic
SHOWN_WORDS = 10  # in summaries, and scored for coherence
_DOCUMENTS_AT_ONCE = 1 << 15

Seeds = Mapping[int, HostArray]  # a topic's position -> the ids of words that belong in it


class Checkpoints(Protocol):
    """Keeps the newest state of one training run, which whoever makes this has identified."""

    def save(self, iteration: int, arrays: Mapping[str, HostArray]) -> None:
        """Keep the state after this many sweeps, whole or not at all. Older ones may go.

        Training goes on to change the arrays.
        """

    def load(self) -> tuple[int, Mapping[str, HostArray]] | None:
        """What was last saved, if anything."""


@dataclass(frozen=True, eq=False)
class WarmStart:
    """Makes the prior on word w in topic k `beta + weight * word_topic[w, k]`.

    The rows and columns are those of the model to be trained: new words and topics are empty.
    """

    word_topic: SparseCounts
    weight: float


@dataclass(frozen=True, eq=False)
class Scoring:
    """What `held_out_likelihood` was measured with, so that it can be again on fewer words."""

    offsets: HostArray  # of the held-out passages, into `words`
    words: HostArray
    topics: HostArray  # under which those words were counted in `word_topic`, after the score
    word_topic: SparseCounts
    alpha: HostArray


@dataclass(frozen=True, eq=False)
class Anchor:
    """Some topics as they were in the version in which they were labelled."""

    version: int
    ids: tuple[int, ...]
    word_topic: SparseCounts  # a column per id
    vocabulary: pa.Array


@dataclass(frozen=True)
class Lineage:
    """Who each topic is across versions, by its position in the model."""

    ids: tuple[int, ...]
    labels: tuple[str | None, ...]
    statuses: tuple[str | None, ...]  # against the version before; None where there was none
    next_id: int  # the lowest that was never used
    similarities: tuple[float | None, ...] = ()  # cosine to the topic that it continues
    faded: tuple[int, ...] = ()  # ids of the version before that this one lacks
    changes: tuple[dict[str, Any], ...] | None = None  # JSON: the new, changed and faded topics
    anchors: tuple[Anchor, ...] = ()  # carried along, as the labelled versions may be removed

    @classmethod
    def first(cls, topics: int, first_id: int = 0) -> Lineage:
        ids = range(first_id, first_id + topics)
        return cls(tuple(ids), (None,) * topics, (None,) * topics, ids.stop)

    @property
    def labelled(self) -> set[int]:
        """The ids of the topics that have a label."""
        return {each for each, label in zip(self.ids, self.labels, strict=True) if label}


@dataclass(frozen=True, eq=False)
class TopicModel:
    """The result of training. Arrays name a topic by its position; tables and JSON, by its id."""

    params: LdaParams  # with the number of topics and the sampler that were used
    alpha: HostArray  # float64 per topic
    word_topic: SparseCounts  # a row per word: the assignments, counted
    topic_tokens: HostArray  # int64 per topic
    top_words: HostArray  # int32, topics x TOP_WORDS, best first, then -1
    coherences: HostArray  # float64 per topic
    word_documents: HostArray  # int64 per word: the documents that it is in
    offsets: HostArray  # the corpus's
    assignments: HostArray  # int16 per token
    metrics: dict[str, float | None]  # held_out_likelihood, coherence, diversity
    trace: tuple[tuple[int, float], ...]  # (sweeps done, held-out likelihood)
    device: Device
    config: KernelConfig
    shards: int
    peak_bytes: int
    seconds: dict[str, float]
    lineage: Lineage
    vocabulary: pa.Array | None = None  # as in the `Corpus`
    tokeniser: dict[str, Any] | None = None  # JSON: what turns new text into this model's words
    candidates: tuple[dict[str, Any], ...] = ()  # JSON: the sizes that `auto` tried
    scoring: Scoring | None = None
    lots: HostArray | None = None  # the corpus's, by which the next run knows these documents again
    turnover: float = 0.0  # the shares of its tokens that have changed since it was last regrouped
    cluster_prior: bool = False  # whether clusters of documents were in its prior on words
    unknown_share: float = 0.0  # of the new documents' words, those that the model before lacked
    inferred: Mixtures | None = None  # read it as `mixtures`
    inferred_without_links: Mixtures | None = None  # only where links had a say
    word_weights: HostArray | None = None  # float32; without, inference weighs every word alike
    link_weight: float | None = None  # of the neighbours in a mixture; None if it had no links
    topic_vectors: TopicVectors | None = None

    @property
    def n_topics(self) -> int:
        return len(self.alpha)

    @property
    def documents(self) -> int:
        return len(self.offsets) - 1

    @property
    def tokens(self) -> int:
        return int(self.offsets[-1])

    @property
    def vocabulary_size(self) -> int:
        return self.word_topic.shape[0]

    @cached_property
    def topics(self) -> list[dict[str, Any]]:
        """Each topic's id, share of the tokens, label and top words."""
        top = self.top_words[:, :SHOWN_WORDS]
        spelt = iter(self.spell(top[top >= 0]))
        return [
            {
                "id": self.lineage.ids[k],
                "share": int(self.topic_tokens[k]) / max(self.tokens, 1),
                "label": self.lineage.labels[k],
                "status": self.lineage.statuses[k],
                "coherence": float(self.coherences[k]),
                "words": [next(spelt) for _ in range(words)],
            }
            for k, words in enumerate((top >= 0).sum(axis=1))
        ]

    @cached_property
    def doc_topic(self) -> SparseCounts:
        """A row per document: its tokens by their sampled topic. Users are shown `mixtures`."""
        step = _DOCUMENTS_AT_ONCE
        pieces = [self.offsets[d : d + step + 1] for d in range(0, max(self.documents, 1), step)]
        return SparseCounts.stack(
            [SparseCounts.tally(piece, self.assignments, self.n_topics) for piece in pieces]
        )

    @cached_property
    def mixtures(self) -> Mixtures:
        """Each document's topics, as inference gives them. They may be on a GPU.

        A trial run, and a model from before they were stored, has only its sampled tokens.
        """
        return self.inferred or Mixtures.of_counts(self.doc_topic)

    @property
    def mixtures_without_links(self) -> Mixtures:
        """Those to compare with the graph: they would agree with it if it had shaped them."""
        return self.inferred_without_links or self.mixtures

    @cached_property
    def main_topics(self) -> HostArray:
        """Per document, the position of its heaviest topic; -1 if it has none."""
        return self.mixtures.main()

    def scored_by(self, other: TopicModel) -> TopicModel:
        """This model with the held-out likelihood of another run, and all that goes with it."""
        metrics = self.metrics | {"held_out_likelihood": other.metrics["held_out_likelihood"]}
        return replace(self, metrics=metrics, trace=other.trace, scoring=other.scoring)

    def spell(self, words: HostArray) -> list[str]:
        """Word ids as words."""
        if self.vocabulary is None:
            return [str(word) for word in words.tolist()]
        from warploom.values.arrow import from_numpy  # PyArrow is slow to import

        return list(self.vocabulary.take(from_numpy(words)).to_pylist())

    def summary(self) -> dict[str, Any]:
        """The JSON of `warploom topics`."""
        dropped = (self.tokeniser or {}).get("dropped", {})
        return {
            "documents": self.documents,
            "with_words_share": int(np.count_nonzero(np.diff(self.offsets)))
            / max(self.documents, 1),
            "tokens": self.tokens,
            "vocabulary_size": self.vocabulary_size,
            "stopped_tokens": dropped.get("function_words", 0) + dropped.get("stop_words", 0),
            "topics": self.topics,
            "metrics": self.metrics,
            "iterations": self.params.iterations,
            **({} if self.lineage.changes is None else {"changes": list(self.lineage.changes)}),
            "new": self.lineage.statuses.count("new"),
            "faded": len(self.lineage.faded),
            "changed": self.lineage.statuses.count("changed"),
            "unknown_share": self.unknown_share,
            **({"candidates": list(self.candidates)} if self.candidates else {}),
            **({} if self.link_weight is None else {"link_weight": self.link_weight}),
            **({"vector_weight": self.topic_vectors.weight} if self.topic_vectors else {}),
            **self.device.summary(),
            "config": self.config.summary(),
            "shards": self.shards,
            "peak_bytes": self.peak_bytes,
            "seconds": self.seconds,
        }
