"""Where a version's texts are."""

from dataclasses import dataclass

from warploom.values.refs import Ref


@dataclass(frozen=True)
class Texts:
    """The files are only named: a version does not keep them from `gc`, as a Ref would."""

    files: list[str]  # of content, in the order of their rows
    rows: list[int]  # of each
    live: Ref | None = None  # whether each row is a document; None if all are
