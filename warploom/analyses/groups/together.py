"""Tells which vertices each document names, where its own cell made their edges."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from warploom.params.inputs import EdgeInput, TextInput
from warploom.params.pipeline import Pipeline
from warploom.readers.files import Kind
from warploom.readers.sources import Source

if TYPE_CHECKING:
    import pyarrow as pa


def together_column(params: Pipeline, sources: Mapping[Kind, list[Source]]) -> str | None:
    """The column whose cells make the edges, if every file of text is a file of edges too."""
    if not (params.text and params.edges and params.edges.together_column):
        return None
    text, edges = (
        {name for source in sources[kind] for name in source.real_names} for kind in params.inputs
    )
    return params.edges.together_column if text <= edges else None


def keeping(text: TextInput, column: str | None) -> TextInput:
    """The options with that column first among the kept ones, where `split_together` looks."""
    kept = tuple(dict.fromkeys([column, *text.keep_columns]))
    return text.model_copy(update={"keep_columns": kept}) if column else text


def split_together(
    ids: pa.Table, records: pa.Table, text: TextInput, edges: EdgeInput
) -> tuple[pa.Table, pa.Table]:
    """The ids with the list `together`, and the records without its cells, unless asked for."""
    import numpy as np
    import pyarrow as pa  # slow to import, and every run starts with this module

    from warploom.readers.graphs.cells import listed_items
    from warploom.readers.tables.cells import as_text
    from warploom.readers.tables.table import plain_name
    from warploom.values.arrow import from_numpy
    from warploom.values.titles import title_among

    name = next(name for name in records.column_names if name not in ids.column_names)
    cells, spellings = records[name], {name, edges.together_column or name}
    wanted = {*map(plain_name, spellings)} & {*map(plain_name, text.kept)}
    if not (wanted or any(map(str.isdecimal, text.kept)) or title_among([name], kept=False)):
        records = records.drop_columns(name)
    lists = []
    for chunk in cells.chunks:
        items, rows = listed_items(chunk, edges.split, edges.target_pattern)
        offsets = from_numpy(rows.searchsorted(np.arange(len(chunk) + 1)))
        lists.append(pa.LargeListArray.from_arrays(offsets, as_text(items).cast(pa.large_string())))
    together = pa.chunked_array(lists, pa.large_list(pa.large_string()))
    return ids.append_column("together", together), records
