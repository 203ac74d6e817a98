"""What HTML entities stand for, alike in the model's words, in searches and in titles."""

import html
from collections.abc import Iterable
from functools import cache
from html.entities import html5

# What the text kernels keep whole, in the syntax of Python and Polars. Feeds often escape twice.
ENTITY = r"&(?i:amp;)*[#0-9A-Za-z][0-9A-Za-z]{1,31};"


def meaning(entity: str) -> str:
    """An unknown name stays, where `html.unescape` would read `&notes;` as `¬es;`."""
    name = entity[1:].split(";")[-2] + ";"
    if name[0] == "#":
        return html.unescape(f"&{name}")
    return html5.get(name) or _in_lower_case().get(name.lower(), f"&{name}")


def meanings(entities: Iterable[str]) -> dict[str, str]:
    """In the order in which to replace them: `&amp;lt;` before `&amp;`."""
    return {entity: meaning(entity) for entity in sorted(entities, key=len, reverse=True)}


@cache
def _in_lower_case() -> dict[str, str]:
    return {name.lower(): text for name, text in html5.items()}
