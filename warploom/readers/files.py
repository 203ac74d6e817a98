"""A file to read, and what a folder's or an archive's files are to each other."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Literal

from warploom.errors import InputError

Kind = Literal["edges", "text"]

_log = logging.getLogger(__name__)
_DIGITS = re.compile(r"[0-9]+")
_PACKED = re.compile(r"(\.(gz|gzip|bz2|xz|zst|zstd|lz4))+$", re.IGNORECASE)
_HIDDEN = re.compile(
    r"(^|/)(\.[^./]|~\$|__MACOSX/|_(SUCCESS|temporary|(common_)?metadata|committed_|started_)"
    r"|Thumbs\.db$|desktop\.ini$|#[^/]*#$)|~$"
)
_ABOUT = re.compile(
    r"^(readme\b|manifest$|(licen[cs]e|copying|citation)(\.(txt|md|rst|cff|bib))?$)"
)
_VERTICES = re.compile(r"(^|[-_. ])(nodes|nodelist|vertices|labels|features)\.\w+$")
_NOT_DATA = r"\.(bak|old|te?mp|orig|swp|crdownload|png|jpe?g|gif|svg|webp|ico|mp[34]|wav|pyc)$"
_NOT_EDGES = r"\.(nodes|circles|feat|egofeat|featnames|clu|vec|html?|md|pdf)$"
_SLACK = re.compile(r"(users|org_users|channels|groups|dms|mpims|integration_logs|canvases)\.json")
_INDEX = re.compile(r"_?(meta(data)?|index|manifest|catalog(ue)?|labels)\.")
_COUNTED = {".uci", ".blei", ".ldac", ".lda-c", ".mm", ".mtx", ".dat"}
_RECORDS = _COUNTED | {
    *(".csv", ".tsv", ".tab", ".psv", ".xlsx", ".json", ".jsonl", ".ndjson", ".mallet"),
    *(".ris", ".bib", ".nbib", ".ciw"),
    *(".parquet", ".pq", ".arrow", ".arrows", ".feather", ".ipc", ".zip", ".tar", ".tgz"),
}


@dataclass(frozen=True, eq=False)
class Parts:
    """The files that Spark, Hadoop or Hive wrote for one table."""

    files: list[File]


@dataclass(frozen=True)
class File:
    """Bytes on the local disk, perhaps a copy of what the user named."""

    name: str  # what the user calls it
    label: str  # a short name that stays the same when the folder moves; ids are made from it
    path: Path
    is_document: bool = False  # plain text in it is one document, not one a line
    vocabulary: File | None = None  # the words, should it be a counted corpus
    is_doubtful: bool = False  # its name says that it holds no edges, which its header may refute
    parts: Parts | None = field(default=None, compare=False, repr=False)  # it is one of them

    @property
    def is_part(self) -> bool:
        """Whether it is one of the files that Spark, Hadoop or Hive write for one table."""
        return bool(re.match(r"part-(\w-)?\d{5}\b|(\d{6}|part)_\d+$", self.basename))

    @property
    def basename(self) -> str:
        """Its own name, without the extension of its compression."""
        return _PACKED.sub("", PurePosixPath(self.label).name)

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.basename).suffix.lower()


def is_hidden(relative: str) -> bool:
    """Whether a file in a folder is one of those that tools leave there."""
    return bool(_HIDDEN.search(relative))


def in_name_order(names: Iterable[str]) -> list[str]:
    """Sorted with runs of digits compared by value, so that day-9 comes before day-10."""

    def by_value(digits: re.Match[str]) -> str:
        # Still digits, so that a.csv stays before a2.csv. `int` would refuse a long run.
        number = digits[0].lstrip("0")
        return f"{len(number):010}{number}"

    return sorted(names, key=lambda name: (_DIGITS.sub(by_value, name), name))


def arrange_folder(name: str, files: list[File], kind: Kind) -> list[File]:
    """The files of a folder that hold data. For text, each plain file is one document."""
    if any("_delta_log/" in file.label for file in files):
        hint = "Copy it to the local disk, unpacked, and name the folder that holds _delta_log."
        raise InputError(f"{name} holds a Delta table, not all of whose files count.", hint)
    names = {file.basename for file in files}
    if kind == "edges":
        networks = [each.removeprefix("out.") for each in names if each.startswith("out.")]
        konect = tuple(f"{about}.{each}" for each in networks for about in ("meta", "ent"))
        aside = {f for f in files if re.search(f"{_NOT_DATA}|{_NOT_EDGES}", f.basename.lower())}
        aside |= {f for f in files if _is_about(f) or f.basename.startswith(konect)}
        doubtful = {f for f in files if _VERTICES.search(f.basename.lower())} - aside
        files = [replace(f, is_doubtful=True) if f in doubtful else f for f in files]
        parts = Parts([f for f in files if f.is_part and f not in aside])
        files = [replace(f, parts=parts) if f.is_part else f for f in files]
    else:
        by_path = {file.name: file for file in files}
        files = with_vocabularies(files, lambda file, other: by_path.get(beside(file.name, other)))
        aside = {f for f in files if re.search(_NOT_DATA, f.basename.lower())}
        if {"users.json", "channels.json"} <= names:  # beside the messages of a Slack export
            aside |= {f for f in files if _SLACK.fullmatch(f.basename)}
        if len(files) > 2 * sum(map(_holds_records, files)):  # documents, and a table about them
            aside |= {f for f in files if _holds_records(f) and _INDEX.match(f.basename.lower())}
        if any(_holds_records(f) for f in files if f not in aside):
            aside |= set(filter(_is_about, files))
        files = [f if f in aside else replace(f, is_document=not _holds_records(f)) for f in files]
    if aside:
        left = sorted(file.label for file in aside)
        more = f" and {len(left) - 5} more" if len(left) > 5 else ""
        _log.info(
            "%s: left out %s%s, which seem to hold no %s.", name, ", ".join(left[:5]), more, kind
        )
    return [file for file in files if file not in aside]


def with_vocabularies(files: list[File], find: Callable[[File, str], File | None]) -> list[File]:
    """Give counted corpora their vocabulary files, which are then no inputs of their own."""
    paired = []
    for file in files:
        found = (find(file, name) for name in _vocabulary_names(file))
        paired.append(replace(file, vocabulary=file.vocabulary or next(filter(None, found), None)))
    taken = {file.vocabulary.name for file in paired if file.vocabulary}
    return [file for file in paired if file.name not in taken]


def beside(name: str, other: str) -> str:
    """The path of `other` in the folder that holds `name`."""
    return name.removesuffix(name.rpartition("/")[2]) + other


def _vocabulary_names(file: File) -> Iterator[str]:
    """The names that gensim, UCI and LDA-C give to a corpus's vocabulary."""
    name = file.basename
    yield f"{name}.vocab"
    if name.startswith("docword."):
        yield name.replace("docword.", "vocab.", 1)
        yield file.label.rpartition("/")[2].replace("docword.", "vocab.", 1)
    if file.suffix in _COUNTED:
        stem = PurePosixPath(name).stem
        yield from (stem + end for end in (".vocab", ".tokens", ".vocab.txt", "_vocab.txt"))
        yield from (stem.removesuffix("_bow") + "_wordids.txt" + end for end in ("", ".bz2"))
        yield "vocab.txt"


def _holds_records(file: File) -> bool:
    return file.suffix in _RECORDS or file.is_part or file.vocabulary is not None


def _is_about(file: File) -> bool:
    return bool(_ABOUT.search(file.basename.lower()))
