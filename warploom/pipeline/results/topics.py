"""The topic model, as a result."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from warploom.formatting import counted, duration, number, percent
from warploom.parallel import in_order
from warploom.result import Figure, Grid, Result, Section, Summary

if TYPE_CHECKING:
    import pyarrow as pa

    from warploom.values.topics import TopicModel

_SHOWN = 50
_METRICS = {
    "held_out_likelihood": "held-out likelihood",
    "coherence": "coherence",
    "diversity": "diversity",
}


class TopicsResult(Result):
    name = "topics"
    needs = ("text",)
    revision = 3
    figures: ClassVar = {
        "documents": Figure("Documents", "Records read, empty ones included", listed=True),
        "tokens": Figure("Tokens"),
        "vocabulary_size": Figure("Vocabulary", "Different words that the topics are made of"),
        "metrics.held_out_likelihood": Figure(
            "Held-out likelihood",
            "How well the topics predict words that they were not trained on: "
            "the mean log probability of each",
            listed=True,
            technical=True,
        ),
        "metrics.coherence": Figure(
            "Coherence",
            "How often a topic's top words occur together (NPMI, −1 to 1)",
            listed=True,
            technical=True,
        ),
        "metrics.diversity": Figure(
            "Diversity", "How little the topics' top words overlap (0 to 1)", technical=True
        ),
    }
    numbers = (
        *("with_words_share", "stopped_tokens", "shards", "peak_bytes", "seconds.*", "config.*"),
        *("new", "faded", "changed", "unknown_share", "iterations"),
        *("topics.0.id", "topics.0.share", "topics.0.coherence", "candidates.0.*"),
    )
    table_names = ("vocabulary", "topics", "documents", "topic_summary")
    sections = (
        Section("topics", "Topics", "topics.html", place=10),
        Section("documents", "Documents", "documents.html", place=18),
        Section("quality", "Quality", "quality.html", place=60),
    )

    def tables(self, value: TopicModel, records: pa.Table | None) -> dict[str, pa.Table]:
        from warploom.values.topic_tables import table_of  # PyArrow is slow to import

        made = in_order(lambda name: table_of(name, value, records), self.table_names)
        return dict(zip(self.table_names, made, strict=True))

    def page(self, value: TopicModel) -> dict[str, Any]:
        return {
            "trace": value.trace,
            "dropped": (value.tokeniser or {}).get("dropped", {}),
            "empty": int((value.offsets[1:] == value.offsets[:-1]).sum()),
        }

    def describe(self, summary: Summary) -> Iterator[str | Grid]:
        """Its size, its largest topics and its quality."""
        if "candidates" in summary:
            yield from (_candidates(summary["candidates"]), "")
        found = sorted(summary["topics"], key=lambda topic: -topic["share"])
        topics, documents = counted(len(found), "topic"), counted(summary["documents"], "document")
        tokens, words = counted(summary["tokens"], "token"), summary["vocabulary_size"]
        yield f"{topics} in {documents} ({tokens}, {counted(words, 'word')})\n"
        yield Grid(("topic", "share", "words"), map(_row, found[:_SHOWN]))
        if len(found) > _SHOWN:
            yield f"and {len(found) - _SHOWN:,} smaller ones, which --json lists"
        quality = (f"{name} {number(summary['metrics'][key])}" for key, name in _METRICS.items())
        yield f"\n{', '.join(quality).capitalize()}"
        yield f"Took {duration(sum(summary['seconds'].values()))} on {summary['device']}"


def _row(topic: Summary) -> tuple[object, ...]:
    label = f"{topic['label']}: " if topic["label"] else ""
    status = f" ({topic['status']})" if topic.get("status") in ("new", "changed") else ""
    return topic["id"], percent(topic["share"]), f"{label}{', '.join(topic['words'])}{status}"


def _candidates(candidates: Sequence[Summary]) -> Grid:
    columns = {"topics": "topics", **_METRICS, "score": "score"}
    rows = (
        (*(number(row[key]) for key in columns), "chosen" if row["chosen"] else "")
        for row in candidates
    )
    return Grid((*columns.values(), ""), rows)
