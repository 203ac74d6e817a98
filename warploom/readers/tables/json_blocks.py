"""Reads regular blocks of JSON Lines with Arrow, at many times the speed of a record at a time.

It takes only what the exact reading would take alike, and gives any other block back.
"""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json

from warploom.readers import limits
from warploom.readers.streams.decoding import Block
from warploom.readers.streams.lines import Lines, lengths
from warploom.readers.tables.json_values import Record
from warploom.readers.tables.table import Rows

_TYPES: dict[type, pa.DataType] = {int: pa.int64(), str: pa.string()}


def plain_schema(keys: Sequence[str], sample: Sequence[Record]) -> pa.Schema | None:
    """The type of each key, if none is nested and each holds only integers or only strings."""
    fields = []
    for key in keys:
        kinds = {type(record.get(key)) for record in sample}
        if "." in key or "\0" in key or kinds not in ({int}, {str}):
            return None
        fields.append((key, _TYPES[kinds.pop()]))
    return pa.schema(fields)


def regular_rows(block: Block, schema: pa.Schema) -> Rows | None:
    """These keys as text, if each line is one object that has them all, with these types."""
    lines = Lines.of(block)
    # Arrow ignores line ends, but in valid JSON only a new record can follow "}" with "{".
    if not (lines.starting_with("{").all() and pc.all(pc.ends_with(lines.text, "}")).as_py()):
        return None
    long = lines.where(lengths(lines.text) > 2 * limits.JSON_DEPTH).text
    openings = pc.add(pc.count_substring(long, "{"), pc.count_substring(long, "["))
    if (pc.max(openings).as_py() or 0) >= limits.JSON_DEPTH:  # it may be nested past the limit
        return None
    try:
        table = json.read_json(
            pa.BufferReader(block.data),
            json.ReadOptions(use_threads=False, block_size=len(block.data)),
            json.ParseOptions(schema, unexpected_field_behavior="ignore"),
        )
        table.validate(full=True)
    except pa.ArrowException:
        return None
    if len(table) != block.lines or any(column.null_count for column in table.columns):
        return None
    return Rows([c.combine_chunks().cast(pa.large_string()) for c in table.columns], lines.numbers)
