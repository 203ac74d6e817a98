"""Tells a graph file's format, and hands it to its reader."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

import pyarrow as pa

from warploom.params.inputs import EdgeFormat, EdgeInput
from warploom.readers.files import File
from warploom.readers.graphs.adjacency import looks_like_adjacency, read_adjacency
from warploom.readers.graphs.columns import EdgeCues, edge_columns
from warploom.readers.graphs.dimacs import looks_like_dimacs, read_dimacs
from warploom.readers.graphs.edge_lists import open_edge_list
from warploom.readers.graphs.ends import Ends, checked_ends
from warploom.readers.graphs.matrices import (
    TWO_SIDED,
    is_square,
    read_matrix_market,
    read_square,
)
from warploom.readers.graphs.metis import looks_like_metis, read_metis
from warploom.readers.graphs.pajek import looks_like_pajek, read_pajek
from warploom.readers.ledger import Ledger
from warploom.readers.streams.archives import Container
from warploom.readers.streams.lines import whole_numbers
from warploom.readers.streams.reading import Head, Reading
from warploom.readers.tables import coordinates
from warploom.readers.tables.cells import spelled
from warploom.readers.tables.columnar import ArrowTable, ParquetTable
from warploom.readers.tables.json_records import JsonTable, looks_like_json
from warploom.readers.tables.sheets import SheetTable
from warploom.readers.tables.table import SAMPLE_ROWS, Table
from warploom.values.arrow import from_numpy

_OTHER_FORMATS = {
    r'(Creator\s+".*\s+)?(Version\s+\S+\s+)?graph\s*\[': "GML",
    r"(strict\s+)?(di)?graph\b[^\n{]*\s*\{(?!['}].*\n(?!\s*$))": "Graphviz DOT",
    r"nodedef>": "GDF",
    r"(?i:dl)[\s,]+(?i:n)\s*=": "UCINET DL",
    r"(Weighted)?AdjacencyGraph\n": "Ligra",
    r"LEDA\.GRAPH": "LEDA",
    r">>(graph|sparse)6<<": "graph6",
}
_NODE_KEYS = ("id", "data.id", "key", "name", "label", "text")  # the last is a bare value's
_DECLARED = re.compile(r"# Nodes: \d+ Edges: (\d{1,18})\s*$|% (\d{1,18}) \d+ \d+\s*$")


def read_edge_file(
    file: File, container: Container, options: EdgeInput, ledger: Ledger, *, at_once: bool
) -> Iterator[Ends]:
    """A file's edges. With `at_once`, a batch may be as large as the file."""
    ledger.format = container
    if container == "text":
        reading = Reading(file, options, ledger)
        reading.refuse_non_data()
        format = ledger.format = options.format or _format_of(reading)
        if format not in ("table", "matrix"):
            ledger.note(f"read as {format}.")
        return _READERS[format](reading)
    if container == "xlsx":
        return table_edges(SheetTable(file, EdgeCues(options), options, ledger), options, ledger)
    ledger.unit = "row"
    table = ParquetTable(file) if container == "parquet" else ArrowTable.open(file)
    return table_edges(table, options, ledger, at_once=at_once)


def table_edges(
    table: Table, options: EdgeInput, ledger: Ledger, *, at_once: bool = False
) -> Iterator[Ends]:
    named = options.format or options.source_column or options.target_column
    if options.format == "matrix" or (not named and is_square(table)):
        ledger.format = "matrix"
        yield from read_square(table, ledger)
        return
    columns = edge_columns(table, options, ledger)
    if at_once and isinstance(table, ParquetTable) and (arrays := table.integers(columns)):
        yield Ends(*map(from_numpy, arrays))
        return
    for rows in table.rows(columns):
        if any(pa.types.is_nested(column.type) for column in rows.columns):
            hint = "Give an edge a row, or choose others with --source-column and --target-column."
            raise ledger.error("a column of ids holds lists or records", hint)
        yield checked_ends(rows, ledger)


def _format_of(reading: Reading[EdgeInput]) -> EdgeFormat:
    head, suffix, options = reading.head, reading.file.suffix, reading.options
    start = "\n".join(line[:200] for _, line in islice(head.content(), 5)) + "\n"
    others = (name for pattern, name in _OTHER_FORMATS.items() if re.match(pattern, start))
    if other := "TGF" if suffix == ".tgf" else next(others, None):
        hint = "Save it as an edge list or CSV, or load it in NetworkX and pass the graph."
        raise reading.ledger.error(f"the {other} format is not read", hint)
    if looks_like_json(head):
        return "json"
    if options.source_column or options.target_column:
        return "table"
    # Some publishers strip the size line and keep the banner, or the name alone.
    banner = coordinates.banner(head)
    if banner is not None and ("array" in banner or _has_plausible_size(head)):
        return "matrix-market"
    if suffix in (".mtx", ".mm") and _has_size_line(reading):
        return "matrix-market"
    if looks_like_pajek(head):
        return "pajek"
    if looks_like_dimacs(head):
        return "dimacs"
    if looks_like_metis(head, suffix):
        return "metis"
    return "adjacency-list" if looks_like_adjacency(head, suffix) else "table"


def _has_plausible_size(head: Head) -> bool:
    """If more lines follow than it counts, and they do not fit in it, it is the first entry."""
    if (size := coordinates.declared_size(head)) is None:
        return False
    below = (line for number, line in head.content() if number > size.line)
    rows = [re.findall(r"\b[0-9]{1,18}\b", line)[:2] for line in islice(below, SAMPLE_ROWS)]
    fits = all(int(cell) <= most for row in rows for cell, most in zip(row, size, strict=False))
    return len(rows) <= size.entries or fits


def _has_size_line(reading: Reading[EdgeInput]) -> bool:
    size = coordinates.declared_size(reading.head)
    widths = [len(line.split()) for _, line in islice(reading.head.content(), 2)]
    return size is not None and (widths == [3, 2] or size.entries == reading.count_rows() - 1)


def _read_edge_list(reading: Reading[EdgeInput]) -> Iterator[Ends]:
    ledger, top = reading.ledger, reading.head.lines[:6]
    two_sided = bool(re.match(r"%\s*bip\b", top[0]))  # KONECT numbers each side from 1
    if two_sided:
        ledger.warn(TWO_SIDED)
    found = 0
    for ends in table_edges(open_edge_list(reading), reading.options, ledger):
        found += len(ends.src)
        yield _second_side_negated(ends, ledger) if two_sided else ends
    declared = next((int(m[1] or m[2]) for m in map(_DECLARED.match, top) if m), 0)
    if found + ledger.skipped["bad"] < declared:
        ledger.warn(f"its header counts {declared:,} edges and it holds {found:,}: is it cut off?")


def _second_side_negated(ends: Ends, ledger: Ledger) -> Ends:
    ids = whole_numbers(ends.dst)
    if (ids < 1).any():
        hint = "If both columns share their ids, leave the first line out with --skip-lines 1."
        raise ledger.error("the ids of a bipartite KONECT file should count from 1", hint)
    return Ends(ends.src, from_numpy(-ids))


def _read_json(reading: Reading[EdgeInput]) -> Iterator[Ends]:
    table = JsonTable(reading)
    if not table.nodes:
        yield from table_edges(table, reading.options, reading.ledger)
        return
    ends = list(table_edges(table, reading.options, reading.ledger)) if table.names else []
    used = {str(end) for batch in ends for column in batch for end in column.to_pylist()}
    namings = [[spelled(node.get(key)) for node in table.nodes] for key in _NODE_KEYS]
    namings.append([str(at) for at in range(len(table.nodes))])  # as in D3, their positions
    ids = max(filter(any, namings), key=lambda ids: len(used.intersection(ids)))
    yield from ends
    yield Ends.vertices(pa.array([name for name in ids if name], pa.string()))


_READERS: dict[EdgeFormat, Callable[[Reading[EdgeInput]], Iterator[Ends]]] = {
    "table": _read_edge_list,
    "matrix": _read_edge_list,
    "json": _read_json,
    "matrix-market": read_matrix_market,
    "metis": read_metis,
    "dimacs": read_dimacs,
    "pajek": read_pajek,
    "adjacency-list": read_adjacency,
}
