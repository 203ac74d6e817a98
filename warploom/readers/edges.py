"""Edge files to `Edges`: each source's batches are gathered into a part, and the parts joined."""

from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

import pyarrow as pa

from warploom.errors import InputError
from warploom.graphs.home import Home
from warploom.graphs.rows import EdgePart, Gatherer, Rows
from warploom.params.inputs import EdgeInput
from warploom.params.timing import Timing
from warploom.readers.graphs.ends import Ends
from warploom.readers.graphs.formats import table_edges
from warploom.readers.graphs.joining import compacted, joined
from warploom.readers.ledger import Ledger
from warploom.readers.rows import edges_of
from warploom.readers.sources import Source, find_sources, first_names
from warploom.readers.tables.columnar import ArrowTable
from warploom.readers.tables.marks import check_found
from warploom.values.arrow import to_numpy
from warploom.values.graph import Edges
from warploom.values.inputs import IngestReport

ALWAYS = Timing()


def read_edges(
    options: EdgeInput,
    sources: Sequence[Source] = (),
    home: Home | None = None,
    timing: Timing = ALWAYS,
) -> tuple[Edges, list[IngestReport]]:
    """Read and join the files, by default on the host. `sources` spares finding them again."""
    sources, home = sources or find_sources(options.paths, "edges"), home or Home()
    timing.check([options])
    said: set[str] = set()
    read = (read_part(each, options, said=said, home=home) for each in sources)
    parts, reports = zip(*read, strict=True)
    name = first_names(source.name for source in sources)
    check_found([options], (report.columns for report in reports), timing)
    return join_parts(parts, name, home, timing), list(reports)


def read_part(
    source: Source,
    options: EdgeInput,
    bad_lines: Path | None = None,
    said: set[str] | None = None,
    home: Home | None = None,
) -> tuple[EdgePart, IngestReport]:
    """Skipped rows go to `bad_lines`, and notes in `said` are not made again."""
    ledger = Ledger(source.name, options, bad_lines, said)
    with closing(Gatherer(home or Home())) as gatherer:
        batches = edges_of(source, options, ledger, at_once=True, scan=gatherer.scan)
        part = _gather(batches, gatherer)
    part.place = place_in(source.name, ledger.format)
    return part, ledger.report()


def place_in(name: str, format: str) -> str:
    return f"{name}, {'row' if format in ('parquet', 'arrow', 'xlsx') else 'line'}"


def gathered(batches: Iterable[Ends], home: Home) -> EdgePart:
    with closing(Gatherer(home)) as gatherer:
        return _gather(batches, gatherer)


def _gather(batches: Iterable[Ends], gatherer: Gatherer) -> EdgePart:
    for ends in batches:
        deleted, documents = (
            to_numpy(ends.extras[role]) if role in ends.extras else None
            for role in ("deleted", "document")
        )
        gatherer.add(
            Rows(ends.src, ends.dst, deleted, ends.extras.get("time"), documents=documents)
        )
    return gatherer.part()


def join_parts(
    parts: Sequence[EdgePart], name: str, home: Home | None = None, timing: Timing = ALWAYS
) -> Edges:
    if not any(part.pieces or part.declared for part in parts):
        raise InputError(
            f"{name} is empty of edges: no row of it links two ids.",
            hint="If you gave --target-pattern, --split or --together-column, check that it fits "
            "the cells. Else export the file again.",
        )
    edges = joined(parts, home or Home(), timing)
    if not len(edges) and not edges.names:
        raise InputError(
            f"{name} has no edge left: each was deleted, or lies outside the window.",
            hint="Check --deleted-column, --window and --as-of.",
        )
    return edges


def edges_from_table(
    table: pa.Table,
    options: EdgeInput | None = None,
    name: str = "The data frame",
    home: Home | None = None,
    timing: Timing = ALWAYS,
) -> Edges:
    """The edges in a data frame, whose columns are found as a file's are."""
    options, home = options or EdgeInput(), home or Home()
    ledger = Ledger(name, options)
    ledger.unit = "row"
    found = table_edges(ArrowTable.of(table), options, ledger)
    part = gathered((compacted(ends) for ends in found if len(ends.src)), home)
    part.place = f"{name}, row"
    check_found([options], [ledger.report().columns], timing)
    return joined([part], home, timing)
