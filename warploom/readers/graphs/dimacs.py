"""DIMACS graphs: a `p` line with the size, then `e` or `a` lines. PACE's have no letter."""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from warploom.params.inputs import EdgeInput
from warploom.readers.graphs.ends import Ends, Numbered
from warploom.readers.streams.lines import lengths, starting_with
from warploom.readers.streams.reading import Head, Reading
from warploom.readers.tables.table import Rows

_PROBLEM = re.compile(r"p\s+(?:[A-Za-z_]+\s+)+(\d{1,18})\s+(\d{1,18})\b", re.ASCII)
_COMMENTS = "c%#"


def problem_line(head: Head) -> tuple[int, int, int] | None:
    """The numbers of vertices and edges, and the line that states them."""
    line, text = next(head.content(_COMMENTS), (0, ""))
    found = _PROBLEM.match(text)
    return (int(found[1]), int(found[2]), line) if found else None


def looks_like_dimacs(head: Head) -> bool:
    """Its `p` line tells it. Without one, the letter would be taken for every edge's source."""
    lines = [line for _, line in islice(head.content(_COMMENTS), 50)]
    lettered = len(lines) > 5 and all(re.fullmatch(r"e\s+\d+\s+\d+", line) for line in lines)
    return lettered or problem_line(head) is not None


def read_dimacs(reading: Reading[EdgeInput]) -> Iterator[Ends]:
    ledger, problem = reading.ledger, problem_line(reading.head)
    if problem is None:
        hint = "Add one, or give --edge-format table --source-column 2 --target-column 3."
        raise ledger.error("expected a DIMACS line such as 'p edge 10 20'", hint)
    count, declared, line = problem
    vertices = Numbered(reading, count, line)
    reading.count_header(line, _COMMENTS)
    found = 0
    for lines in reading.lines(after=line):
        lines = lines.filled(ledger).uncommented(ledger, _COMMENTS)
        lines = lines.without(starting_with(lines.text, "nvdx"), "vertex", ledger)
        lettered, plain = starting_with(lines.text, "ea"), starting_with(lines.text, "0123456789")
        records = lines.split()
        good = (lettered & (lengths(records.column(0)) == 1)) | plain
        good &= records.widths >= 2 + lettered
        found += int((lettered | plain).sum())
        records = records.refusing(~good, ledger, "expected an edge such as 'e 1 2'")
        first = lettered[good].astype(np.int64)
        ends = [records.column(first), records.column(first + 1)]
        yield vertices.edges(Rows(ends, records.numbers))
    # Published files count each edge once or twice, whichever way they list it.
    if found < declared and 2 * found != declared:
        reading.check_count(found, declared, "edges")
    yield from vertices.isolated()
