"""Tells Python callers of keywords: the one that they misspelt, or the one behind a flag."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import wraps
from inspect import signature
from typing import ParamSpec, TypeVar

from warploom.errors import InputError, WarploomError
from warploom.params.base import Params, flag_of
from warploom.params.inputs import EdgeInput, TextInput

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_FLAG = re.compile(r"(?<![^ (])--[a-z][a-z-]*")
_SPELLINGS = {
    flag_of(group, key).name: f"{key}="
    for group in (EdgeInput, TextInput)
    for key in group.model_fields
} | {"--header": "header=True", "--no-header": "header=False"}


def takes(
    *groups: type[Params],
) -> Callable[[Callable[Arguments, Returned]], Callable[Arguments, Returned]]:
    """For a public call whose `**options` are these groups' fields, all but `paths`."""

    def decorate(call: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
        own = signature(call).parameters.values()
        positional = {each.name for each in own if each.kind == each.POSITIONAL_OR_KEYWORD}
        keywords = {each.name for each in own if each.kind == each.KEYWORD_ONLY}
        keywords |= {key for group in groups for key in group.model_fields} - {"paths"}

        @wraps(call)
        def checked(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
            if unknown := kwargs.keys() - keywords - positional:
                raise _no_such_option(call.__name__, min(unknown), keywords)
            with naming(keywords):
                return call(*args, **kwargs)

        return checked

    return decorate


@contextmanager
def naming(keywords: Collection[str]) -> Iterator[None]:
    """Add to an error's hint which of these keywords its flags stand for.

    Nothing is rewritten, since a hint may quote users' text, and that may look like a flag.
    """
    try:
        yield
    except WarploomError as error:
        told, pairs = str(error), []
        for flag in dict.fromkeys(_FLAG.findall(told)):
            spelling = _SPELLINGS.get(flag, f"{flag[2:].replace('-', '_')}=")
            if spelling.partition("=")[0] in keywords and spelling not in told:
                pairs.append(f"{flag} is `{spelling}`")
        if pairs:
            error.hint = f"{error.hint} In Python, {', and '.join(pairs)}.".lstrip()
            error.args = (error.message, error.hint)
        raise


def _no_such_option(call: str, name: str, keywords: Collection[str]) -> InputError:
    nearest = get_close_matches(name, keywords, n=1)
    hint = f"Did you mean {nearest[0]!r}?" if nearest else f"It has {', '.join(sorted(keywords))}."
    return InputError(f"{call} has no option {name!r}.", hint)
