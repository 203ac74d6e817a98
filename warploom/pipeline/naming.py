"""Keeps unrelated data from becoming versions of one pipeline because their names are alike."""

import os
from collections.abc import Callable, Iterable, Sequence

from warploom.errors import InputError
from warploom.params.pipeline import Pipeline
from warploom.readers.sources import Source
from warploom.storage.manifest import Manifest


def places_of(params: Pipeline, sources: Iterable[Source] = ()) -> list[str]:
    """Where the inputs are, from any working folder: the paths given, and the files found."""
    given = (path for files in params.inputs.values() for path in files.paths)
    return _absolute([*given, *(source.files[0].name for source in sources)])


def check_name(
    params: Pipeline, current: Manifest | None, sources: Callable[[], Sequence[Source]]
) -> None:
    """Refuse a name that was not given, if its current version has none of these files."""
    if params.name_was_given or current is None:
        return
    known = set(current.places or _absolute(source["source"] for source in current.sources))
    if not known.isdisjoint(places_of(params)):
        return
    found = sources()
    digests = {source["digest"] for source in current.sources}
    ours = map(Source.digest if current.places else Source.whole_digest, found)
    if known.isdisjoint(places_of(params, found)) and digests.isdisjoint(ours):
        raise InputError(
            f"{current.ref} was made from other files than these, and this run was given no name.",
            hint="Give --name, or `name` in the pipeline file: a new one for other data, "
            f"or {current.name} to make this its next version.",
        )


def _absolute(paths: Iterable[str]) -> list[str]:
    """A pipe has no place: the next one at that path may hold anything."""
    places = (
        path if "://" in path else os.path.abspath(os.path.expanduser(path))  # noqa: PTH100, PTH111
        for path in paths
        if path not in ("-", "standard input") and not path.startswith(("/dev/fd/", "/dev/std"))
    )
    return list(dict.fromkeys(places))
