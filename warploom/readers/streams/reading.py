"""One text file being read: its first lines for telling its format, then all of it in blocks."""

import math
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from warploom.gpu_kernels.strings.lines import PlainLines
from warploom.params.inputs import FileInput
from warploom.progress import advance
from warploom.readers import limits
from warploom.readers.files import File
from warploom.readers.ledger import Ledger
from warploom.readers.parallel import ahead
from warploom.readers.streams.compression import open_content
from warploom.readers.streams.decoding import read_blocks
from warploom.readers.streams.lines import BLANKS, Block, Lines

Options = TypeVar("Options", bound=FileInput, covariant=True)

_HEAD_BYTES = 1 << 20
_LARGE_BYTES = 32 << 20
_NOT_DATA = {
    r"(?i)(<!--.*?-->\s*)*<(!doctype\s+html|html|head|body|meta|script)[\s>]": "a web page (HTML)",
    r"(?!.*<(\w+:)?(graphml|gexf)[\s>])(<\?xml\s|<Error[\s>])": "an XML file or a web page",
    r"%0 [A-Z][^\n]*\n+%[A-Z0-9] ": "an EndNote file",
    r"version https://git-lfs": "a Git LFS pointer",
    r"([45]\d\d:? [A-Z][A-Za-z ]{5,30}|Not Found|Access Denied|Forbidden|Unauthorized)\s*\Z"
    # A record may have such a key too, beside its text or its list of records.
    r'|\{\s*"errors?"\s*:(?!\s*(null|false|0\b|""|\[\s*\]|\{\s*\}))(?!.*\}\s*\n\{)'
    r'(?!.*"(text|body|abstract)"\s*:|.*"(data|results|edges|links)"\s*:\s*\[\s*[{\[])'
    r".{0,1000}\Z": "a web server's error page",
}


class Head(NamedTuple):
    """The first lines of a file, as they are."""

    lines: list[str]
    first: int  # the number of the first of them
    complete: bool  # there are no more

    def content(self, comments: str = "#%") -> Iterator[tuple[int, str]]:
        """The lines that are neither blank nor comments, trimmed, with their numbers."""
        for number, line in enumerate(self.lines, self.first):
            if (line := line.strip(BLANKS)) and line[0] not in comments:
                yield number, line


class Scanned(NamedTuple):
    """Where reading goes on, below the rows that a GPU took."""

    offset: int = 0
    line: int = 1
    rows: int = 0


# Takes plain lines from an open file's offset on, and says how many bytes and rows they had.
Scan = Callable[[int, int, PlainLines], tuple[int, int] | None]


class Reading(Generic[Options]):
    """What a format's reader is given."""

    def __init__(
        self, file: File, options: Options, ledger: Ledger, scan: Scan | None = None
    ) -> None:
        self.scan, self.scanned = scan, Scanned()
        self.file = file
        self.options = options
        self.ledger = ledger
        self.size = file.path.stat().st_size

    @cached_property
    def head(self) -> Head:
        return self.first_lines(_HEAD_BYTES)

    def first_lines(self, size: int) -> Head:
        skipped = self.options.skip_lines or 0
        blocks = list(self._blocks(skipped, most=size + 1024 * skipped, longest=limits.JSON_BYTES))
        data = b"".join(block.data for block in blocks)
        lines = data[:size].decode(errors="ignore").split("\n")
        complete = len(data) <= size and not any(block.clipped for block in blocks)
        return Head(lines[:-1] or lines, skipped + 1, complete)

    def is_empty_part(self) -> bool:
        """Spark and Hive write a file for each partition, though it may have no rows."""
        return self.file.is_part and self.head.complete and not any(self.head.content(""))

    def refuse_non_data(self, *, may_be_empty: bool = False) -> None:
        """Refuse what a failed download or export leaves in place of the data."""
        start = "\n".join(self.head.lines[:200])[:10_000].lstrip(BLANKS)
        if self.head.complete and not may_be_empty and not any(self.head.content("")):
            if skipped := self.options.skip_lines:
                problem = f"the file is empty below line {skipped:,}"
                raise self.ledger.error(problem, "Give --skip-lines a lower number.")
            hint = "Export or download it again, or remove it if there was nothing to export."
            raise self.ledger.error("the file is empty", hint)
        for pattern, what in _NOT_DATA.items():
            if re.match(pattern, start, re.DOTALL):
                raise self.ledger.error(
                    f"this is {what}, not data in a format that is read",
                    "Download the data itself, or export it as text, CSV, JSON, RIS or Parquet.",
                )

    def check_declared(self, count: int, what: str, line: int) -> None:
        """Refuse a size that would cost far more memory than the file could fill."""
        floor = min(limits.DECLARED_FLOOR, limits.DECLARED_IN_SOURCE - self.ledger.unbacked)
        if count > (most := min(limits.most_declared(self.size, floor), 2**31 - 2)):
            problem = f"it declares {count:,} {what}; the limit for a file of its size is {most:,}"
            hint = "Check that line, and that the file is whole."
            if what == "vertices":
                hint += " To count only the vertices that have edges, save it as an edge list."
            raise self.ledger.error(problem, hint, line)
        self.ledger.unbacked += max(count - limits.most_declared(self.size, 0), 0)

    def check_count(self, found: int, declared: int, what: str) -> None:
        if found != declared:
            cause = "is cut off" if found < declared else "has a wrong count"
            problem = f"the file {cause}: it declares {declared:,} {what}, and holds {found:,}"
            raise self.ledger.error(problem, "Download or write it again, or mend the count.")

    def blocks(self, after: int = 0, *, prose: bool = False) -> Iterator[Block]:
        """The lines below line `after`. The caller accounts for those above, but for a title."""
        skipped = self.options.skip_lines or 0
        self.ledger.skip("title", skipped)
        step = f"Reading {self.file.label}"
        for block in self._blocks(max(after, skipped), prose, resume=self.scanned[:2]):
            if self.size > _LARGE_BYTES:
                advance(step, block.first)
            yield block
        if self.size > _LARGE_BYTES:
            advance(step, 1, 1)

    def lines(self, after: int = 0, *, prose: bool = False) -> Iterator[Lines]:
        return ahead(Lines.of, self.blocks(after, prose=prose))

    def count_header(self, last: int, comments: str = "#%") -> None:
        """Account for the lines down to `last`, which a format has read from the head."""
        for line in self.head.lines[: last + 1 - self.head.first]:
            line = line.strip(BLANKS)
            self.ledger.skip(
                "blank" if not line else "comment" if line[0] in comments else "header"
            )

    def count_rows(self) -> int:
        """How many lines of the whole file are neither blank nor comments."""
        unheard, blocks = self.ledger.unheard(), self.unaccounted()
        return sum(len(Lines.of(b).filled(unheard).uncommented(unheard)) for b in blocks)

    def unaccounted(self, longest: int = 0) -> Iterator[Block]:
        """The blocks, for a look that is not the reading itself."""
        return self._blocks(self.options.skip_lines or 0, longest=longest)

    def _blocks(
        self,
        after: int,
        prose: bool = False,
        longest: int = 0,
        most: float = math.inf,
        resume: tuple[int, int] = (0, 1),
    ) -> Iterator[Block]:
        ledger, encoding = self.ledger, self.options.encoding
        longest, ledger.cut = longest or limits.LINE_BYTES, False
        glance = ledger.most_bytes if most == math.inf else math.inf
        with open_content(self.file) as stream:
            blocks = read_blocks(
                stream, ledger, encoding, prose, longest, min(most, glance), resume
            )
            for block in blocks:
                in_a_line = block.clipped and not block.ended and block.first > 1
                if after < block.first + block.lines - 1 and not (in_a_line and most == math.inf):
                    yield block.below(after)
                ledger.cut = block.clipped and most == math.inf
