"""`warploom find`: the documents for a query, or those most like a given one.

It takes no flag from arguments.py, whose option models would add a fifth to its time.
"""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from cyclopts import Parameter

from warploom.cli.console import print_json, say
from warploom.formatting import counted, listed, unescaped
from warploom.pipeline.versions import locate, topic_names

_TOPICS_SHOWN = 3
_LEAST_WEIGHT = 0.05


def find(
    ref: str,
    /,
    *text: str,
    like: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    limit: int = 10,
    store: str | None = None,
    json: bool = False,
) -> None:
    """Find documents by their words, title or id, or those most like a given one.

    Parameters
    ----------
    ref
        NAME, NAME@3 or NAME@ALIAS, or a folder that --out or `export` wrote.
    text
        The words to search for.
    like
        A document's id, in place of words.
    limit
        How many documents to list.
    store
        The folder or s3:// address. Left out: $WARPLOOM_STORE, else ./warploom-store.
    json
        Print the result as JSON.
    """
    stored = locate(ref, store)

    from warploom.pipeline import finding  # PyArrow is slow to import

    hits = finding.find(stored, " ".join(text) if text else None, like, limit)
    if json:
        return print_json(hits)
    names = topic_names(stored)
    for place, hit in enumerate(hits, start=1):
        title = f"{unescaped(hit['title'])}  " if hit["title"] else ""
        say(f"{place:>2}. {title}[{hit['id']}]")
        for line in _details(hit, names):
            say(f"    {line}")
    if not hits:
        say("No document has those words." if like is None else "No document is like that one.")


def _details(hit: Mapping[str, Any], names: Mapping[int, str]) -> Iterator[str]:
    mixture = list(zip(hit["topics"], hit["weights"], strict=True))
    shown = mixture[:1] + [each for each in mixture[1:_TOPICS_SHOWN] if each[1] >= _LEAST_WEIGHT]
    topics = (f"{weight:.0%} topic {topic} ({names[topic]})" for topic, weight in shown)
    yield ", ".join(topics) or "no words, so no topic"
    if "degree" in hit:
        groups = list(map(str, hit["groups"]))
        member = [f"in group{'s' * (len(groups) > 1)} {listed(groups, 8)}"] if groups else []
        figures = counted(hit["degree"], "neighbour"), counted(hit["triangles"], "triangle")
        yield "; ".join([", ".join(figures) if hit["degree"] else "no links of its own", *member])
