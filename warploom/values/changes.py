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
    now, then = (", ".join(each[:_WORDS_NAMED]) or "no words" for each in (words, words_before))
    since = " since it was labelled," if since_labelled else ""
    sentences = {
        "new": f"{name} is new: {now}.",
        "changed": f"{name} changed{since} from {then} to {now}.",
        "faded": f"{name} faded; it was {then}.",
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
