"""Who may read a job's input files."""

from collections.abc import Iterable
from pathlib import Path

from warploom.access import Access
from warploom.params.inputs import FileInput
from warploom.readers.sources import Source


def access_of(sources: Iterable[Source], options: FileInput) -> Access:
    """Counted corpora's vocabulary files count too. One that is not on this disk is private."""
    files = [file for source in sources for file in source.files]
    paths = [each.path for file in files for each in (file, file.vocabulary) if each]
    if named := getattr(options, "vocabulary_file", None):
        paths.append(Path(named).expanduser())
    return Access.of(paths)
