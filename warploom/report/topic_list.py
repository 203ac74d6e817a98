"""What the report says of each topic: its JSON of today, its profile and its typical documents."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import pyarrow as pa

from warploom.formatting import topic_name

_GOLDEN_ANGLE = 137.508  # steps of it keep any run of hues far apart
_LIGHTNESS = (66, 76, 58)  # in percent; it parts the ids whose hues come round alike


def describe_topics(
    profiles: pa.Table, summary: Mapping[str, Any], examples: Sequence[Mapping[str, Any]]
) -> list[SimpleNamespace]:
    """The largest topics, largest first. Templates read attributes far faster than keys."""
    topics = {topic["id"]: topic for topic in summary["topics"]["topics"]}
    typical = defaultdict(list)
    for example in examples:
        typical[example["topic"]].append(SimpleNamespace(**example))
    described = []
    for profile in profiles.to_pylist():
        topic = topics[profile["id"]]
        name = topic_name({**topic, "words": profile["key_words"]})
        described.append(
            SimpleNamespace(**topic | profile, name=name, examples=typical[topic["id"]])
        )
    return described


def colour(topic: int) -> str:
    """As CSS. It follows from the id alone, so a topic has it in every version."""
    return f"oklch({_LIGHTNESS[topic % 3]}% .135 {(260 + topic * _GOLDEN_ANGLE) % 360:.0f})"
