"""Walks one source's files for either kind of reader, and leaves no half-written output."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from warploom.errors import ContentError, InputError
from warploom.readers.files import File, Kind
from warploom.readers.ledger import Ledger
from warploom.readers.sources import Source, explained
from warploom.readers.streams.archives import Container, unpacked

Batch = TypeVar("Batch")


def source_batches(
    source: Source, kind: Kind, ledger: Ledger, read: Callable[[File, Container], Iterator[Batch]]
) -> Iterator[Batch]:
    try:
        with explained(source.name):
            for named in source.files:
                for file, container in unpacked(named, kind, ledger):
                    ledger.file, ledger.unit, ledger.numbered = file.name, "line", 0
                    yield from read(file, container)
    except InputError as error:
        source.check_unchanged()  # a file that is still being written may only seem bad
        if isinstance(error, ContentError):
            raise
        raise ContentError(error.message, error.hint, ledger.file) from None
    finally:
        ledger.close()
    source.check_unchanged()


@contextmanager
def writing(out: Path) -> Iterator[None]:
    try:
        with explained(str(out), "Writing"):
            yield
    except BaseException:
        out.unlink(missing_ok=True)
        raise
