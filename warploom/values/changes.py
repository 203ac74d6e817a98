"""What became of a topic between two versions, as JSON and in words."""

from collections.abc import Mapping, Sequence
from typing import Any

_WORDS_NAMED = 5


def topic_change(
    topic: Mapping[str, Any],
    status: str,
    words: Sequence[str],
    words_before: Sequence[str],
    similarity: float | None = None,
    since_labelled: bool = False,
) -> dict[str, Any]:
    """For a topic, by its `id` and `label`, whose status is "new", "changed" or "faded".

    With `since_labelled`, "before" is the version in which it was labelled.
    """
    name = f"Topic {topic['id']}" + (f" ({topic['label']})" if topic["label"] else "")
    now = ", ".join(words[:_WORDS_NAMED]) or "no words"
    then = ", ".join(words_before[:_WORDS_NAMED])
    from_then, it_was = (f" from {then}", f"; it was {then}") if then else ("", "")
    since = " since it was labelled," if since_labelled else ""
    sentences = {
        "new": f"{name} is new: {now}.",
        "changed": f"{name} changed{since}{from_then} to {now}.",
        "faded": f"{name} faded{it_was}.",
    }
    return {
        "id": topic["id"],
        "status": status,
        "similarity": similarity,
        **({"since_labelled": True} if since_labelled else {}),
        "words": list(words),
        "words_before": list(words_before),
        "text": sentences[status],
    }


def reworded(change: Mapping[str, Any], topic: Mapping[str, Any]) -> dict[str, Any]:
    """A change whose sentence follows its words and the topic's label again."""
    facts = {key: change[key] for key in ("status", "words", "words_before", "similarity")}
    return topic_change(topic, **facts, since_labelled="since_labelled" in change)
