"""The account of one source: what was read, what was skipped and why, and what was guessed."""

import json
import logging
import math
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import IO

from warploom.doubts import are_muted, doubt
from warploom.errors import ContentError
from warploom.params.inputs import FileInput
from warploom.readers.parallel import in_order
from warploom.values.inputs import IngestReport

_log = logging.getLogger(__name__)
_SHOWN = 80  # characters of a line in a message
_KEPT = 10_000  # characters of a skipped line in the file of bad lines


def shown(text: object) -> str:
    """A user's text as it is quoted in a message."""
    text = str(text)
    return repr(text if len(text) <= _SHOWN else text[:_SHOWN] + "...")


class Ledger:
    """Readers tell it about every row that they do not hand on, and it words their errors."""

    def __init__(
        self,
        source: str,
        options: FileInput,
        bad_lines: Path | None = None,
        said: set[str] | None = None,
    ) -> None:
        self.source = source
        self.doubt: Callable[[str], None] = doubt  # where its warnings go
        self.quiet = are_muted()  # this reading repeats one whose notes were told
        self.file = source  # the one being read, where the source holds several
        self.unit = "line"  # what its places are called
        self.numbered = 0  # the file's records so far, where its lines cannot place them
        self.format = ""
        self.rows = 0
        self.places_edges = False  # each edge is to say which row gave it
        self.unbacked = 0  # vertices or documents that headers declared beyond their files' sizes
        self.skipped: Counter[str] = Counter()
        self.columns: dict[str, str] = {}
        self.pins: dict[str, object] = {}  # the options that would settle what was found
        self.notes: list[str] = []
        self.most_bytes = math.inf  # of each file; fewer for a glance
        self.cut = False  # a glance has stopped short of the end, which explains any fault
        self._skips_bad = options.bad_lines == "skip"
        self._bad_path = bad_lines
        self._bad_file: IO[str] | None = None
        self._said = set() if said is None else said  # shared, so that 100 like files say it once

    @in_order
    def skip(self, reason: str, count: int = 1) -> None:
        if count:
            self.skipped[reason] += int(count)

    @in_order
    def note(self, message: str, quietly: bool = False, **pins: object) -> None:
        """Say, once, what was decided about a file, and keep the options that would settle it."""
        self.pins |= pins
        if message not in self._said:
            self._said.add(message)
            self.notes.append(message)
            quietly |= self.quiet or not self.file  # a look at no file in particular
            _log.log(logging.DEBUG if quietly else logging.INFO, "%s: %s", self.file, message)

    @in_order
    def warn(self, message: str) -> None:
        """Say what was decided about a file on evidence that may mislead."""
        if (warning := f"{self.file}: {message}") not in self._said:
            self._said.add(warning)
            self.doubt(warning)

    def error(self, problem: str, hint: str = "", at: int | None = None) -> ContentError:
        place = self.file if at is None else f"{self.file}, {self.unit} {at}"
        return ContentError(f"{place}: {problem}.", hint, place)

    def bad(self, at: int | None, problem: str, found: object, hint: str = "") -> None:
        """Stop at a row that cannot be read, or count and keep it if the user asked for that."""
        if self.cut:
            return
        if not self._skips_bad:
            cure = f"{hint or 'Mend it.'} To count and skip such rows, add --bad-lines skip."
            raise self.error(f"{problem}, found {shown(found)}", cure, at)
        self._keep(at, problem, found)

    @in_order
    def _keep(self, at: int | None, problem: str, found: object) -> None:
        self.skip("bad")
        entry = {
            "file": self.file,
            "place": None if at is None else int(at),
            "problem": problem,
            "found": str(found)[:_KEPT],
        }
        if self._bad_file is None:
            path = self._bad_path or Path(tempfile.mkdtemp(prefix="warploom-"), "bad-lines.jsonl")
            self._bad_file = path.open("w", encoding="utf-8")
        print(json.dumps(entry), file=self._bad_file)

    def unheard(self) -> "Ledger":
        """One for a look at the file that is not the reading itself."""
        ledger = Ledger(self.file, FileInput())
        ledger.cut = True
        return ledger

    def close(self) -> None:
        if self._bad_file:
            self._bad_file.close()

    def report(self) -> IngestReport:
        """Close the account."""
        self.close()
        kept = str(self._bad_file.name) if self._bad_file else None
        if kept:  # a caller that chose the place will move the file, and say where to
            where = "" if self._bad_path else f" They are in {kept}"
            self.doubt(f"{self.source}: bad rows skipped: {self.skipped['bad']}.{where}")
        return IngestReport(
            self.source, self.format, self.rows, dict(self.skipped), self.columns, kept
        )
