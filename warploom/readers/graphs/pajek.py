"""Pajek networks: *Vertices with their labels, then sections of edges, lists or a matrix."""

import re
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa

from warploom.params.inputs import EdgeInput
from warploom.readers.graphs.ends import Ends, Numbered
from warploom.readers.graphs.matrices import nonzero
from warploom.readers.ledger import shown
from warploom.readers.streams.lines import Lines, starting_with, whole_numbers
from warploom.readers.streams.reading import Head, Reading
from warploom.readers.tables.table import Rows
from warploom.values.arrow import from_numpy, to_numpy

_VERTEX = re.compile(r'([0-9]{1,18})(?:\s+(?:"((?:[^"\\]|\\.)*)"(?!\S)|"(.*)"|(\S+))|$)')
_SIZE = re.compile(r"\*\w+\s+([0-9]{1,18})(?:\s+([0-9]{1,18}))?")
_NOT_GRAPH = {"partition", "vector", "permutation", "cluster", "hierarchy", "description"}
_EDGES = {"arcs", "edges", "arcslist", "edgeslist", "matrix"}


def looks_like_pajek(head: Head) -> bool:
    _, first = next(head.content(), (0, ""))
    return bool(re.match(r"\*(vertices\s+\d|network\b|description\b)", first, re.IGNORECASE))


def read_pajek(reading: Reading[EdgeInput]) -> Iterator[Ends]:
    """Labels are the ids where each vertex has its own; else the numbers are."""
    ledger = reading.ledger
    network: _Network | None = None
    section = ""
    for heading, lines in _sections(reading):
        if heading:
            ledger.skip("header")
            place, text = heading
            name = re.split(r"\W", text[1:].lower(), maxsplit=1)[0]
            if name in _NOT_GRAPH or (name == "vertices" and section in _NOT_GRAPH and network):
                section = "vector"  # a project file's other data has its own *Vertices
            elif name == "vertices" and network is None and (size := _SIZE.match(text)):
                network, section = _Network(reading, int(size[1]), int(size[2] or 0), place), name
            elif name in _EDGES if network else name == "network":
                section = name
            else:
                problem = f"expected *Vertices N once, then *Edges or *Arcs, found {shown(text)}"
                raise ledger.error(problem, "Keep one network in a file.", place)
        if section in _NOT_GRAPH:
            ledger.skip("other", len(lines))
        elif network is None:
            lines.split().refusing(np.ones(len(lines), bool), ledger, "expected *Vertices N")
        elif section == "vertices":
            network.label(lines)
        else:
            yield network.named(network.edges(section, lines, new=bool(heading)))
    if network is None or not network.has_section:
        problem = "the file is cut off, or is no network: it has no *Edges or *Arcs"
        raise ledger.error(problem, "Download or write it again.")
    network.check_matrix()
    yield from map(network.named, network.vertices.isolated())


def _sections(reading: Reading[EdgeInput]) -> Iterator[tuple[tuple[int, str] | None, Lines]]:
    """Runs of lines, each with the heading that opens it, if one does."""
    for lines in reading.lines():
        lines = lines.filled(reading.ledger).uncommented(reading.ledger)
        cuts = [*np.flatnonzero(starting_with(lines.text, "*")).tolist(), len(lines)]
        yield None, lines[: cuts[0]]
        for at, end in pairwise(cuts):
            yield (int(lines.numbers[at]), lines.text[at].as_py()), lines[at + 1 : end]


class _Network:
    def __init__(self, reading: Reading[EdgeInput], count: int, first_side: int, line: int) -> None:
        self.vertices = Numbered(reading, count, line)
        self.has_section = False
        self._reading, self._ledger = reading, reading.ledger
        self._labels: dict[int, str] = {}
        self._names: pa.Array | None = None
        self._shape = (first_side, count - first_side) if 0 < first_side < count else (count, count)
        self._cells: int | None = None  # how many of a matrix have been read

    def label(self, lines: Lines) -> None:
        for place, line in zip(lines.numbers, lines.text.to_pylist(), strict=True):
            found = _VERTEX.match(line)
            if not found or not 1 <= int(found[1]) <= self.vertices.count:
                problem = f"expected a vertex from 1 to {self.vertices.count} and its label"
                self._ledger.bad(place, problem, line)
                continue
            self._ledger.skip("vertex")
            if label := (found[2] or found[3] or found[4] or "").strip():
                self._labels[int(found[1])] = label.replace('\\"', '"')

    def edges(self, section: str, lines: Lines, *, new: bool) -> Ends:
        if not self.has_section:
            self.has_section = True
            self._choose_names()
        if new:
            self.check_matrix()
            self._cells = 0 if section == "matrix" else None
        if section == "matrix":
            return self._matrix(lines)
        # A relation's number may lead ("2: 1 5"), and a list marks weak ties with a minus.
        listed = section.endswith("list")
        records = lines.replaced(r"^\d+:\s*|-" if listed else r"^\d+:\s*", "").split()
        if not listed:
            records = records.refusing(records.widths < 2, self._ledger, "expected two vertices")
            ends = [records.column(0), records.column(1)]
            return self.vertices.edges(Rows(ends, records.numbers))
        cells, rows = records.tails(0)
        ids = whole_numbers(cells)
        keep = self.vertices.valid(ids, cells, records.numbers[rows])
        heads = np.searchsorted(rows, rows)
        keep &= heads != np.arange(len(rows))
        return Ends(self.vertices.use(ids[heads][keep]), self.vertices.use(ids[keep]))

    def check_matrix(self) -> None:
        if self._cells is not None:
            self._reading.check_count(self._cells, self._shape[0] * self._shape[1], "cells")

    def named(self, ends: Ends) -> Ends:
        if (names := self._names) is None:
            return ends
        valid = to_numpy(ends.dst.is_valid())
        src, dst = from_numpy(to_numpy(ends.src) - 1), from_numpy(to_numpy(ends.dst) - 1, valid)
        return Ends(names.take(src), names.take(dst))

    def _matrix(self, lines: Lines) -> Ends:
        records = lines.split()
        cells, rows = records.tails(0)
        before = self._cells or 0
        at = np.flatnonzero(nonzero(cells, records.numbers[rows], self._ledger)) + before
        self._cells = before + len(cells)
        if self._cells > self._shape[0] * self._shape[1]:
            self.check_matrix()
        src, dst = np.divmod(at, max(self._shape[1], 1))
        first_column = self.vertices.count - self._shape[1] + 1
        return Ends(self.vertices.use(src + 1), self.vertices.use(dst + first_column))

    def _choose_names(self) -> None:
        count = self.vertices.count
        if count and len(set(self._labels.values())) == count:
            self._names = pa.array([self._labels[v] for v in range(1, count + 1)], pa.string())
        elif self._labels:
            self._ledger.note("labels repeat or are missing, so the vertices keep their numbers.")
