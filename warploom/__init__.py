"""Fresh topics and triangle statistics from text and graphs. Public names load on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from warploom.api.estimator import LDA
    from warploom.api.groups import find_groups
    from warploom.api.topics import fit_topics
    from warploom.api.triangles import count_triangles
    from warploom.api.versions import load
    from warploom.errors import InputError
    from warploom.values.corpus import Corpus

__all__ = ["LDA", "Corpus", "InputError", "count_triangles", "find_groups", "fit_topics", "load"]

_HOMES = {
    "LDA": "warploom.api.estimator",
    "Corpus": "warploom.values.corpus",
    "InputError": "warploom.errors",
    "count_triangles": "warploom.api.triangles",
    "find_groups": "warploom.api.groups",
    "fit_topics": "warploom.api.topics",
    "load": "warploom.api.versions",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'warploom' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
