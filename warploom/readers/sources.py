"""Finds the files behind paths, folders, globs, s3:// addresses and standard input."""

from __future__ import annotations

import glob
import hashlib
import json
import os
import re
import shutil
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, count, groupby, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from warploom.errors import InputError, WarploomError
from warploom.gpu_kernels.threads import spread
from warploom.params.inputs import FileInput
from warploom.readers.files import (
    File,
    Kind,
    arrange_folder,
    beside,
    in_name_order,
    is_hidden,
    with_vocabularies,
)
from warploom.storage.digests import Stamp, once, sha256_of, stamp_of
from warploom.storage.secrets import without_secrets

_BUNDLE_ABOVE = 1000  # new files; with fewer, each is a source of its own
_BUNDLE_FILES = 128
_SMALL_BYTES = 1 << 20
_PIECE_BYTES = 16 << 20  # a larger file is digested in pieces, on all cores


class SourceError(WarploomError):
    """An input changed while it was read, or the disk failed. Trying again may help."""


class Copies:
    """A temporary folder for inputs that are not local files. It goes with its last user."""

    def __init__(self) -> None:
        self._numbers = count()

    @cached_property
    def _folder(self) -> TemporaryDirectory[str]:
        return TemporaryDirectory(prefix="warploom-")

    def new_path(self) -> Path:
        return Path(self._folder.name, str(next(self._numbers)))

    def remove(self) -> None:
        """Remove it now, for a process that may end without running finalizers."""
        if "_folder" in vars(self):
            self._folder.cleanup()


@dataclass(frozen=True)
class Source:
    """What is digested and ingested as one: a file, or a run of small files out of very many."""

    files: tuple[File, ...]
    stamps: tuple[Stamp, ...]
    copies: Copies = field(compare=False, repr=False)

    @property
    def name(self) -> str:
        more = len(self.files) - 1
        return self.files[0].name + (f" and {more} more" if more else "")

    @cached_property
    def real_names(self) -> tuple[str, ...]:
        """The same however the files' paths are spelt."""
        return tuple(os.path.realpath(file.name) for file in self.files)

    def digest(self) -> str:
        """A SHA-256: of the content, or of the digests of its several files or pieces."""
        self.check_unchanged()
        return self._digest

    def whole_digest(self) -> str:
        """The digest that a store of format 1 has for this source: no file is cut into pieces."""
        return _joined([_digest(file, sha256_of) for file in self.files])

    def key(self, options: FileInput) -> str:
        """A digest of everything that the ingested rows depend on."""
        named = getattr(options, "vocabulary_file", None)
        files = [
            [f.label, f.is_document or f.is_doubtful, f.vocabulary and _digest(f.vocabulary)]
            for f in self.files
        ]
        settings = options.model_dump(
            mode="json", exclude={"paths", "vocabulary_file"}, exclude_defaults=True
        )
        facts = [self.digest(), files, settings, named and _digest(one_file(named, self.copies))]
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()

    def check_unchanged(self) -> None:
        """Raise a SourceError if a file was written to since it was found."""
        for file, stamp in zip(self.files, self.stamps, strict=True):
            if stamp_of(file.path) != stamp:
                raise SourceError(
                    f"{file.name} changed while it was being read.",
                    hint="Run again once it is complete. Write such files under another name, "
                    "and rename them when they are done.",
                )

    @cached_property
    def _digest(self) -> str:
        digests = [_digest(file) for file in self.files]
        self.check_unchanged()
        return _joined(digests)


def find_sources(
    paths: Iterable[str | os.PathLike[str]], kind: Kind, earlier: Iterable[str] = ()
) -> list[Source]:
    """The sources, in the order given. A file that is named twice is read once.

    Files stay grouped as in the `earlier` sources of these names, so that those are reused.
    """
    copies = Copies()
    found: dict[str, File] = {}
    for path in (os.fspath(given) for given in paths):
        with explained(path):
            for file in _expand(path, kind, copies):
                remote = file.name.startswith("s3://")
                found.setdefault(file.name if remote else os.path.realpath(file.path), file)
    if not found:
        raise InputError(f"No files of {kind} were given.", hint="Name a file, folder or glob.")
    files = list(found.values())
    _refuse_replaced([Path(os.path.realpath(f.path)) for f in files if f.suffix == ".parquet"])
    if kind == "text":
        files = _with_unique_labels(with_vocabularies(files, _neighbour))
    runs = _runs(files, earlier)
    return [Source(tuple(run), tuple(stamp_of(f.path) for f in run), copies) for run in runs]


def cut_alike(text: list[Source], edges: list[Source]) -> tuple[list[Source], list[Source]]:
    """Both kinds' sources, so that a file of both is in two sources with the same files.

    Only then can its edges follow its documents. Runs that overlap in part become single files.
    """
    if all(len(source.files) == 1 for source in (*text, *edges)):
        return text, edges

    def cut(own: list[Source], other: list[Source]) -> Iterator[Source]:
        runs = {source.real_names for source in other}
        names = set(chain.from_iterable(runs))
        for source in own:
            if (
                len(source.files) == 1
                or source.real_names in runs
                or names.isdisjoint(source.real_names)
            ):
                yield source
            else:
                for file, stamp in zip(source.files, source.stamps, strict=True):
                    yield Source((file,), (stamp,), source.copies)

    return list(cut(text, edges)), list(cut(edges, text))


def first_names(names: Iterable[str]) -> str:
    """Enough of some sources' names for a message about them all."""
    return ", ".join(islice(names, 3))


def one_file(path: str, copies: Copies) -> File:
    """A single named file, such as a vocabulary."""
    with explained(path):
        if path == "-" or Path(path).is_fifo():  # it is read once for each corpus
            raise InputError(f"{path} is a pipe.", hint="Save it to a file, and name that.")
        first, *others = _expand(path, "edges", copies)
    if others:
        raise InputError(f"{path} names several files.", hint="Name one of them.")
    return first


@contextmanager
def explained(name: str, doing: str = "Reading") -> Iterator[None]:
    """Put the operating system's refusals into words."""
    try:
        yield
    except PermissionError as error:
        problem = f"Cannot open {error.filename or name}: permission denied."
        raise InputError(problem, hint="Check who may read and write it.") from None
    except OSError as error:
        raise SourceError(
            f"{doing} {name} failed: {error.strerror or error}.",
            hint="Check that it is still there, and that the disk and $TMPDIR have room.",
        ) from None


def _expand(path: str, kind: Kind, copies: Copies) -> list[File]:
    if path.startswith("s3://"):
        from warploom.readers.s3 import download

        return download(path, kind, copies.new_path)
    if re.match(r"\w+://", path):
        raise InputError(
            f"Cannot read {without_secrets(path)}: only local and s3:// paths are read.",
            hint="Download the file first, or pipe it in and give - as the path.",
        )
    if path == "-":
        return [_copied("standard input", None, copies)]
    # os.path, unlike pathlib, answers no for a name that is empty or too long to be a path.
    path = os.path.expanduser(path)  # noqa: PTH111
    if os.path.isdir(path):  # noqa: PTH112
        return _folder(path, "", kind)
    if os.path.isfile(path):  # noqa: PTH113
        return [File(path, _label(Path(path).name), Path(path))]
    if os.path.exists(path):  # noqa: PTH110
        return [_copied(path, Path(path), copies)]  # a pipe, which can be read only once
    if not glob.has_magic(path):
        raise InputError(f"{path[:300]}: no such file or folder.", hint="Check the path.")
    return _matches(path, kind)


def _matches(pattern: str, kind: Kind) -> list[File]:
    # A folder that exists is taken literally, though its name may hold brackets.
    root = next(parent for parent in Path(pattern).parents if os.path.isdir(parent))  # noqa: PTH112
    wanted = str(Path(pattern).relative_to(root))
    files = []
    for relative in in_name_order(glob.glob(wanted, root_dir=root, recursive=True)):  # noqa: PTH207
        path = root / relative
        if is_hidden(relative):
            continue
        if not path.is_dir():
            files.append(File(str(path), _label(relative), path))
        elif "**" not in wanted:  # which finds the folder's files itself
            files += _folder(str(path), f"{relative}/", kind)
    if not files:
        raise InputError(f"{pattern} matches no files.", hint="Check the pattern and its folder.")
    return files


def _folder(folder: str, prefix: str, kind: Kind) -> list[File]:
    is_delta = Path(folder, "_delta_log").is_dir()
    names = in_name_order(_delta_files(folder) if is_delta else _walk(Path(folder), "", set()))
    files = [File(str(Path(folder, n)), _label(prefix + n), Path(folder, n)) for n in names]
    if files := arrange_folder(folder, files, kind):
        return files
    raise InputError(f"{folder}: the folder holds no files of {kind}.", hint="Check the path.")


def _delta_files(folder: str) -> list[str]:
    """The files that count in a Delta table's latest version."""
    try:
        from deltalake import DeltaTable
    except ImportError:
        hint = 'In the checkout, run: pip install ".[delta]"'
        raise InputError(f"{folder} is a Delta table.", hint) from None
    try:
        table = DeltaTable(root := Path(folder).resolve())
        mapped = table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none"
        if mapped or table.deletion_vectors().read_all().num_rows:
            raise ValueError("it has deletion vectors or mapped columns")
        return [str(Path(path).relative_to(root)) for path in table.file_uris()]
    except Exception as error:  # its errors have no common base
        problem = f"the Delta table cannot be read ({str(error)[:200]})"
        raise InputError(f"{folder}: {problem}.", "Export it as Parquet.") from None


def _refuse_replaced(paths: list[Path]) -> None:
    """A glob in a Delta table's folder also finds the files that later versions replaced."""
    for root in {parent for path in paths for parent in path.parents} if paths[1:] else ():
        if os.path.isdir(root / "_delta_log"):  # noqa: PTH112
            current = {root / name for name in _delta_files(str(root))}
            if any(path.is_relative_to(root) and path not in current for path in paths):
                problem = f"{root} is a Delta table, not all of whose files count."
                raise InputError(problem, "Name that folder, and no files in it.")


def _walk(folder: Path, prefix: str, visited: set[Path]) -> Iterator[str]:
    if (real := folder.resolve()) in visited:  # a link may lead back
        return
    visited.add(real)
    with os.scandir(folder) as entries:
        for entry in sorted(entries, key=lambda entry: entry.name):
            relative = prefix + entry.name + "/" * entry.is_dir()
            if is_hidden(relative):
                continue
            if entry.is_dir():
                yield from _walk(Path(entry.path), relative, visited)
            elif entry.is_file():
                yield relative
            elif entry.is_symlink() and not Path(entry.path).exists():
                raise InputError(f"{entry.path} is a link to nothing.", hint="Mend or remove it.")


def _copied(name: str, pipe: Path | None, copies: Copies) -> File:
    if pipe is None and (sys.stdin is None or sys.stdin.isatty()):
        raise InputError("Nothing is piped to standard input.", hint="Pipe a file in, or name it.")
    path = copies.new_path()
    with (
        pipe.open("rb") if pipe else nullcontext(sys.stdin.buffer) as stream,
        path.open("wb") as copy,
    ):
        shutil.copyfileobj(stream, copy)
    return File(name, _label(pipe.name) if pipe else "stdin", path)


def _label(relative: str) -> str:
    return os.fsencode(relative).decode(errors="backslashreplace")  # a name need not be UTF-8


def _neighbour(file: File, name: str) -> File | None:
    if file.is_document or file.path != Path(file.name):  # a copy has no neighbours
        return None
    path = file.path.parent / name
    return File(beside(file.name, name), name, path) if os.path.isfile(path) else None  # noqa: PTH113


def _with_unique_labels(files: list[File]) -> list[File]:
    """Later files that share a label take their whole name, so that earlier ids stay."""
    labelled: dict[str, File] = {}
    for file in files:
        label = file.label
        if label in labelled:
            label = _label(file.name)
        while label in labelled:
            label = f"./{label}"
        labelled[label] = replace(file, label=label)
    return list(labelled.values())


def _runs(files: list[File], earlier: Iterable[str]) -> Iterator[list[File]]:
    lengths = {}
    for name in earlier:
        bundle = re.fullmatch(r"(.*) and ([0-9]+) more", name, re.DOTALL)
        lengths[bundle[1] if bundle else name] = int(bundle[2]) + 1 if bundle else 1
    runs: list[list[File]] = []
    for file in files:
        if runs and len(runs[-1]) < lengths.get(runs[-1][0].name, 1) and file.name not in lengths:
            runs[-1].append(file)
        else:
            runs.append([file])
    many = sum(run[0].name not in lengths for run in runs) > _BUNDLE_ABOVE
    for are_new, alike in groupby(runs, lambda run: run[0].name not in lengths):
        own = list(alike)
        yield from _bundles(chain.from_iterable(own)) if are_new and many else own


def _bundles(files: Iterable[File]) -> Iterator[list[File]]:
    """Runs end where a name's hash says so, and so alike whichever files came before."""
    run: list[File] = []
    for file in files:
        run.append(file)
        if (
            zlib.crc32(file.label.encode()) % _BUNDLE_FILES == 0
            or (stamp_of(file.path) or (0,))[0] > _SMALL_BYTES
        ):
            yield run
            run = []
    if run:
        yield run


def _digest(file: File, digest: Callable[[Path], str] | None = None) -> str:
    with explained(file.name):
        return once(digest or _in_pieces, file.path)


def _in_pieces(path: Path) -> str:
    starts = range(0, path.stat().st_size or 1, _PIECE_BYTES)
    piece = partial(sha256_of, path, size=_PIECE_BYTES)
    return _joined(spread(piece, starts, step="Checking the inputs"))


def _joined(digests: list[str]) -> str:
    joined = "".join(digests)
    return joined if len(digests) == 1 else hashlib.sha256(joined.encode()).hexdigest()
