"""METIS graphs: a header, then on line v the neighbours of vertex v."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from warploom.params.inputs import EdgeInput
from warploom.readers.graphs.ends import Ends, Numbered
from warploom.readers.streams.lines import lengths, whole_numbers
from warploom.readers.streams.reading import Head, Reading
from warploom.values.arrow import from_numpy

_HEADER = re.compile(r"(\d{1,18})\s+(\d{1,18})(?:\s+([01]{1,3})(?:\s+(\d{1,6}))?)?", re.ASCII)


class _Header(NamedTuple):
    vertices: int
    edges: int
    before: int  # fields about the vertex itself: its size and weights
    step: int  # 2 where a weight follows each neighbour
    line: int


def looks_like_metis(head: Head, suffix: str) -> bool:
    """Its lines pass for edges, so this checks what else must hold: each edge is there twice."""
    header = _header(head)
    if header is None or not header.vertices:
        return False
    below = head.lines[header.line + 1 - head.first :]
    rows = [line.split() for line in below[:5000] if not line.lstrip().startswith("%")]
    widths = {len(row) for row in rows if row}
    if suffix == ".metis" or (suffix == ".graph" and len(widths) != 1):
        return True
    lists = {str(v): set(row[header.before :: header.step]) for v, row in enumerate(rows, 1)}
    if any(rows[header.vertices :]) or any(v in others for v, others in lists.items()):
        return False
    pairs = [(u, v) for u, others in lists.items() for v in others]
    if not all(v.isdecimal() and len(v) < 19 and 0 < int(v) <= header.vertices for _, v in pairs):
        return False
    inside = [(u, v) for u, v in pairs if v in lists]
    enough = len(inside) > 3 or suffix == ".graph" or len(widths) > 3
    return enough and all(u in lists[v] for u, v in inside)


def read_metis(reading: Reading[EdgeInput]) -> Iterator[Ends]:
    ledger, header = reading.ledger, _header(reading.head)
    if header is None:
        raise ledger.error("expected a METIS header", "It counts the vertices, then the edges.")
    vertices = Numbered(reading, header.vertices, header.line)
    reading.count_header(header.line)
    done = arcs = loops = 0
    for lines in reading.lines(after=header.line):
        lines = lines.uncommented(ledger, "%")
        # A blank line is a vertex with no neighbours, unless all the vertices have been.
        beyond = np.arange(done, done + len(lines)) >= header.vertices
        lines = lines.without(beyond & (lengths(lines.text) == 0), "blank", ledger)
        records = lines.split()
        if done + len(records) > header.vertices:
            place = records.numbers[header.vertices - done]
            problem = f"there are more lines than the {header.vertices:,} vertices declared"
            raise ledger.error(problem, "If each line is an edge, give --edge-format table.", place)
        cells, rows = records.tails(header.before)
        neighbor = (np.arange(len(rows)) - np.searchsorted(rows, rows)) % header.step == 0
        cells, rows = cells.filter(from_numpy(neighbor)), rows[neighbor]
        src, dst = rows + done + 1, whole_numbers(cells)
        keep = vertices.valid(dst, cells, records.numbers[rows])
        done, arcs, loops = done + len(records), arcs + len(dst), loops + int((src == dst).sum())
        yield Ends(vertices.use(src[keep]), vertices.use(dst[keep]))
    # Writers differ on loops, and some count each direction.
    counted = (arcs, arcs - loops, arcs + loops, 2 * arcs if done == header.vertices else None)
    if 2 * header.edges not in counted:
        reading.check_count(arcs, 2 * header.edges, "neighbours, two for each edge")
    yield from vertices.isolated()


def _header(head: Head) -> _Header | None:
    line, text = next(head.content(), (0, ""))
    if not (found := _HEADER.fullmatch(text)):
        return None
    sized, weighted, edge_weights = (flag == "1" for flag in (found[3] or "").zfill(3))
    before = sized + weighted * (int(found[4] or 1) or 1)
    return _Header(int(found[1]), int(found[2]), before, 1 + edge_weights, line)
