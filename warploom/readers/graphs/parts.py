"""A few rows show little, so a small part file is read as its table's parts together would be."""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

from warploom.errors import InputError
from warploom.params.inputs import EdgeInput
from warploom.readers.files import Parts
from warploom.readers.graphs.columns import edge_columns
from warploom.readers.graphs.edge_lists import open_edge_list
from warploom.readers.ledger import Ledger
from warploom.readers.streams.reading import Head, Reading
from warploom.readers.tables.table import SAMPLE_ROWS

FormatOf = Callable[[Reading[EdgeInput]], str]


def options_of_parts(reading: Reading[EdgeInput], format_of: FormatOf) -> EdgeInput:
    parts, options = reading.file.parts, reading.options
    small = reading.head.complete and len(reading.head.lines) < SAMPLE_ROWS / 10
    return _pinned(parts, options, format_of) if parts and small and not options.lists else options


@lru_cache(4)
def _pinned(parts: Parts, options: EdgeInput, format_of: FormatOf) -> EdgeInput:
    ledger = Ledger("", options).unheard()
    heads: list[list[str]] = []
    with suppress(InputError):  # then each part is judged alone, and names its own fault
        for reading in (Reading(file, options, ledger) for file in parts.files):
            heads += [] if reading.is_empty_part() else [reading.head.lines[:SAMPLE_ROWS]]
            if heads[1:] and sum(map(len, heads)) > SAMPLE_ROWS:
                break
        repeated = len({lines[0] for lines in heads}) == 1  # each part has the header, or none has
        header = repeated if options.header is None else options.header
        lines = heads[0][:header] + [line for lines in heads for line in lines[header:]]
        reading.head = Head(lines, 1, False)
        reading.options = options.model_copy(update={"header": header})
        if heads[1:] and (options.format or format_of(reading)) == "table":
            chosen = edge_columns(table := open_edge_list(reading), options, ledger)
            sources, targets = (set(table.cells(at)) for at in chosen[:2])
            if not (chosen.must_share and sources.isdisjoint(targets)):
                return reading.options.model_copy(update=ledger.pins)
    return options
