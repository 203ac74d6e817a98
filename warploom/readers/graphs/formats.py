"""Tells a graph file's format, and hands it to its reader."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from warploom.params.inputs import EdgeFormat, EdgeInput
from warploom.readers.files import File
from warploom.readers.graphs.adjacency import looks_like_adjacency, read_adjacency
from warploom.readers.graphs.cells import TableEdges
from warploom.readers.graphs.columns import EdgeCues, named_pair
from warploom.readers.graphs.dimacs import looks_like_dimacs, read_dimacs
from warploom.readers.graphs.edge_lists import open_edge_list
from warploom.readers.graphs.ends import Ends
from warploom.readers.graphs.markup import read_gml, read_xml
from warploom.readers.graphs.matrices import TWO_SIDED, is_square, read_matrix_market, read_square
from warploom.readers.graphs.metis import looks_like_metis, read_metis
from warploom.readers.graphs.pajek import looks_like_pajek, read_pajek
from warploom.readers.graphs.parts import options_of_parts
from warploom.readers.graphs.plain import scan_plain_lines
from warploom.readers.ledger import Ledger
from warploom.readers.streams.archives import Container
from warploom.readers.streams.lines import whole_numbers
from warploom.readers.streams.reading import Head, Reading, Scan
from warploom.readers.tables import coordinates
from warploom.readers.tables.bibliographies import STARTS, bibliography_format, open_bibliography
from warploom.readers.tables.cells import spelled
from warploom.readers.tables.columnar import ParquetTable
from warploom.readers.tables.delimited import DelimitedTable
from warploom.readers.tables.json_records import JsonTable, looks_like_json
from warploom.readers.tables.opening import open_binary, with_partitions
from warploom.readers.tables.records import dig
from warploom.readers.tables.table import SAMPLE_ROWS, Table, counts_rows, unclear
from warploom.values.arrow import from_numpy

_MARKUP: dict[EdgeFormat, str] = {
    "gml": r'(\w+\s+("[^"]*"|[\d.]+)\s+)*graph\s*\[',
    "graphml": r"(?s)(<.*)?<(\w+:)?graphml[\s>]",
    "gexf": r"(?s)(<.*)?<(\w+:)?gexf[\s>]",
}
_OTHER_FORMATS = {
    r"(strict\s+)?(di)?graph\b[^\n{]*\s*\{(?!['}].*\n(?!\s*$))": "Graphviz DOT",
    r"--.*\s*.*(SQL|MariaDB).* dump|PRAGMA \w+=|INSERT INTO \S+ .*VALUES": "SQL dump",
    r"nodedef>": "GDF",
    r"(?i:dl)[\s,]+(?i:n)\s*=": "UCINET DL",
    r"(Weighted)?AdjacencyGraph\n": "Ligra",
    r"LEDA\.GRAPH": "LEDA",
    r">>(graph|sparse)6<<": "graph6",
}
_NODE_KEYS = [("id",), ("data", "id"), ("key",), ("name",), ("label",), ()]
_DECLARED = re.compile(r"# Nodes: \d+ Edges: (\d{1,18})\s*$|% (\d{1,18}) \d+ \d+\s*$")


def read_edge_file(
    file: File,
    container: Container,
    options: EdgeInput,
    ledger: Ledger,
    *,
    at_once: bool,
    scan: Scan | None = None,
) -> Iterator[Ends]:
    """A file's edges. With `at_once`, a batch may be as large as the file."""
    ledger.format = container
    if container != "text":
        table = open_binary(file, container, EdgeCues(options), options, ledger)
        if not file.is_doubtful or _names_ends(table.names, ledger):
            if container == "xlsx" and options.header is None and not options.lists:
                _check_first_row(table, ledger)
            yield from table_edges(table, options, ledger, at_once=at_once)
        return
    reading = Reading(file, options, ledger, scan)
    if file.is_doubtful and not _names_ends(re.split("[,;|\t]", reading.head.lines[0]), ledger):
        return
    if reading.is_empty_part():
        return
    reading.refuse_non_data()
    reading.options = options = options_of_parts(reading, _format_of)
    format = ledger.format = options.format or _format_of(reading)
    if format not in ("table", "matrix"):
        ledger.note(f"read as {format}.")
    if format in STARTS:
        yield from table_edges(open_bibliography(reading, format), options, ledger)
    else:
        yield from _READERS[format](reading)


def table_edges(
    table: Table, options: EdgeInput, ledger: Ledger, *, at_once: bool = False
) -> Iterator[Ends]:
    named = options.format or options.source_column or options.target_column or options.lists
    if options.format == "matrix" or (not named and is_square(table)):
        ledger.format = "matrix"
        yield from read_square(table, ledger)
        return
    edges = TableEdges(table, options, ledger)
    whole = at_once and len(edges.columns) == 2 and not (options.lists or ledger.places_edges)
    if whole and isinstance(table, ParquetTable) and (arrays := table.integers(edges.columns)):
        yield from edges.checked(Ends(*map(from_numpy, arrays)))
    else:
        if isinstance(table, DelimitedTable) and table.reading.scan and edges.are_two_plain_columns:
            scan_plain_lines(table, (edges.columns[0], edges.columns[1]), table.reading.scan)
        yield from edges.ends(table.rows(edges.columns))
    edges.finish()


def _check_first_row(sheet: Table, ledger: Ledger) -> None:
    """As in a CSV file, 0 and 1 may be pandas' header."""
    first, *below = sheet.sample() or [[]]
    numbered = not any(sheet.names) and first[:2] == ["0", "1"] and counts_rows(first)
    if numbered and below and not any({*row[:2]} == {"0", "1"} for row in below):
        problem = "it is unclear whether the first row is a header or data"
        raise unclear(sheet, ledger, problem, "Say which with --header or --no-header.")


def _names_ends(names: list[str], ledger: Ledger) -> bool:
    if not (found := bool(named_pair(names))):
        ledger.note("left out, as its name says that it is about vertices and it names no ends.")
    return found


def _format_of(reading: Reading[EdgeInput]) -> EdgeFormat:
    head, suffix, options = reading.head, reading.file.suffix, reading.options
    start = "\n".join(line[:500] for _, line in islice(head.content(), 20)) + "\n"
    others = (name for pattern, name in _OTHER_FORMATS.items() if re.match(pattern, start))
    if other := "TGF" if suffix == ".tgf" else "LGL" if _is_lgl(reading) else next(others, None):
        hint = "Save it as an edge list, or if it is one, give --edge-format table."
        raise reading.ledger.error(f"the {other} format is not read", hint)
    if markup := next((name for name, mark in _MARKUP.items() if re.match(mark, start)), None):
        return markup
    if looks_like_json(head):
        return "json"
    if bibliography := bibliography_format(reading):
        return bibliography
    if options.source_column or options.target_column or options.lists:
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


def _is_lgl(reading: Reading[EdgeInput]) -> bool:
    """There "# a" starts a vertex, and each line below it is a neighbour and perhaps a weight."""
    text = "\n".join(reading.head.lines[:SAMPLE_ROWS])
    heads = set(re.findall(r"(?m)^# (\S+)\n[^#\s]+(?: [\d.]+)?$", text))
    listed = heads.intersection(re.findall(r"(?m)^[^#\s]+", text)) if len(heads) > 2 else ()
    return bool(listed) or (bool(heads) and reading.file.suffix == ".lgl")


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
        reading.scan = None
    found, options = 0, reading.options
    table = with_partitions(open_edge_list(reading), reading.file)
    if two_sided and not options.source_column:
        options = options.model_copy(update={"source_column": "1", "target_column": "2"})
    for ends in table_edges(table, options, ledger):
        found += len(ends.src)
        yield _second_side_negated(ends, ledger) if two_sided else ends
    found += reading.scanned.rows
    for line, declared in enumerate(map(_DECLARED.match, top), reading.head.first):
        count = int(declared[1] or declared[2]) if declared else 0
        if found + ledger.skipped["bad"] < count != 2 * found:  # some count both directions
            problem = f"the file is cut off: it declares {count:,} edges, and holds {found:,}"
            hint = f"Download it again, or if a part is meant, give --skip-lines {line}."
            raise ledger.error(problem, hint, line)


def _second_side_negated(ends: Ends, ledger: Ledger) -> Ends:
    ids = whole_numbers(ends.dst)
    if (ids < 1).any():
        hint = "If both columns share their ids, leave the first line out with --skip-lines 1."
        raise ledger.error("the ids of a bipartite KONECT file should count from 1", hint)
    return ends.with_ids(ends.src, from_numpy(-ids))


def _read_json(reading: Reading[EdgeInput]) -> Iterator[Ends]:
    table, options, ledger = JsonTable(reading), reading.options, reading.ledger
    whole = with_partitions(table, reading.file)
    ends = iter(()) if table.is_empty else table_edges(whole, options, ledger)
    yield from _with_nodes(list(ends), table.nodes) if table.nodes else ends


def _with_nodes(ends: list[Ends], nodes: list[Any]) -> Iterator[Ends]:
    """The edges, and the vertices under whichever of their keys the edges use."""
    used = {str(end) for batch in ends for column in batch for end in column.to_pylist()}
    namings = [[spelled(dig(node, keys)) for node in nodes] for keys in _NODE_KEYS]
    namings.insert(-1, [str(at) for at in range(len(nodes))])  # as in D3, their positions
    ids = max(filter(any, namings), key=lambda ids: len(used.intersection(ids)))
    yield from ends
    yield Ends.vertices(pa.array([name for name in ids if name], pa.string()))


_READERS: dict[EdgeFormat, Callable[[Reading[EdgeInput]], Iterator[Ends]]] = {
    "table": _read_edge_list,
    "matrix": _read_edge_list,
    "json": _read_json,
    "graphml": read_xml,
    "gexf": read_xml,
    "gml": read_gml,
    "matrix-market": read_matrix_market,
    "metis": read_metis,
    "dimacs": read_dimacs,
    "pajek": read_pajek,
    "adjacency-list": read_adjacency,
}
