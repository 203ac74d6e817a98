"""How users write the options that steer topics: seed words, and the ids to merge or drop."""

import json
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, NonNegativeInt

_MOST_BYTES = 1 << 20
_FORM = "a label, a colon and its words, as in `lost luggage: bag, luggage`"


def _ids(given: object) -> object:
    """A flag gives "15,19"."""
    if isinstance(given, str):
        return given.replace(",", " ").split()
    if isinstance(given, list | tuple) and all(isinstance(each, str) for each in given):
        return _ids(",".join(given))
    return [given] if type(given) is int else given


def _groups(given: object) -> object:
    """One group need not be in a list."""
    flat = isinstance(given, list | tuple) and given and type(given[0]) is int
    return [given] if flat or isinstance(given, str) else given


def _seeds(given: object) -> object:
    if isinstance(given, str | PathLike):
        given = _read(Path(given))
    if not isinstance(given, Mapping):
        return given
    seeds = {
        str(label).strip(): words.replace(",", " ").split() if isinstance(words, str) else words
        for label, words in given.items()
    }
    if "" in seeds or not all(seeds.values()):
        raise ValueError("each entry should have a label, and at least one word")
    return seeds


def _read(file: Path) -> Any:
    """A table of labels and their words: in JSON, in TOML, or a line for each."""
    try:
        with file.open(encoding="utf-8-sig") as stream:
            text = stream.read(_MOST_BYTES + 1)
    except (OSError, ValueError) as error:
        raise ValueError(f"it cannot be read ({getattr(error, 'strerror', 'not UTF-8')})") from None
    if len(text) > _MOST_BYTES:
        raise ValueError("the file is past the limit of 1 MiB")
    for parse in (json.loads, tomllib.loads):
        with suppress(ValueError, RecursionError):
            if isinstance(table := parse(text), dict):
                return table.get("seed_words", table)
    seeds: dict[str, list[str]] = {}
    for number, line in enumerate(map(str.strip, text.splitlines()), start=1):
        if line and not line.startswith("#"):
            label, *rest = re.split(
                "[:=\t]" if re.search("[:=\t]", line) else ",", line, maxsplit=1
            )
            if not (words := re.findall(r"[^\s,;]+", "".join(rest))):
                raise ValueError(f"line {number} should hold {_FORM}")
            seeds.setdefault(label, []).extend(words)
    return seeds


TopicIds = Annotated[tuple[NonNegativeInt, ...], BeforeValidator(_ids)]
Merges = Annotated[tuple[Annotated[TopicIds, Field(min_length=2)], ...], BeforeValidator(_groups)]
SeedWords = Annotated[dict[str, tuple[str, ...]], BeforeValidator(_seeds)]
