"""What `find` and the report's look-up say of a document: its title, and its place in the graph."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.parallel import in_order
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, to_numpy
from warploom.values.ids import id_keys, match_ids
from warploom.values.titles import title_among

GRAPH_TABLES = {"vertices": ["id", "degree", "triangles"], "members": ["group", "id"]}

_TEXT = pa.large_string()
_OPENING = 100  # characters
_TITLE = 300
_AT_ONCE = 1 << 18  # ids
_HEADING = rf"(?s)^\s*([^\n]{{0,{_OPENING}}}[^.,:;\s])[ \r]*\n[ \r]*\n.*"
_HAS_SPELLINGS = r"^-?\d+$|^10\.\d+/|[^\x00-\x7f]"  # a number, a DOI, or perhaps an accent


def as_text(content: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Texts or numbers as large strings, and lists of words joined by spaces."""
    content = flat(content)
    if not pa.types.is_nested(content.type):
        return content.cast(_TEXT)
    return pc.binary_join(content.cast(pa.large_list(_TEXT)), pa.scalar(" ", _TEXT))


def flat(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def title_column(schema: pa.Schema) -> str | None:
    """The column of titles. One that the user kept may be of any type, whatever its name."""

    def is_words(kind: pa.DataType) -> bool:
        kind = getattr(kind, "value_type", kind)  # of a list or a dictionary
        return bool(kind in (pa.string(), _TEXT) or pa.types.is_integer(kind))

    return title_among(field.name for field in schema if is_words(field.type))


def titles_of(records: pa.Table, content: pa.Array | None = None) -> pa.Array:
    """Each record's title, on one line. One that has none takes the opening of its `content`."""
    name = title_column(records.schema)
    titles = _line(as_text(records[name]), _TITLE) if name else pa.nulls(len(records), _TEXT)
    if content is None:
        return titles
    start = pc.utf8_slice_codeunits(as_text(content), 0, 4 * _OPENING)
    return pc.coalesce(titles, _line(pc.replace_substring_regex(start, _HEADING, r"\1"), _OPENING))


def graph_columns(records: pa.Table, tables: Mapping[str, pa.Table]) -> dict[str, pa.Array]:
    """The `degree`, `triangles` and `groups` of some records' vertices, from the GRAPH_TABLES."""
    if "vertices" not in tables:
        return {}
    ids = flat(records["vertex" if "vertex" in records.column_names else "id"])
    distinct = ids.drop_null().unique()
    owners = positions_in(ids, distinct)  # documents may share a vertex

    def rows_in(table: pa.Table) -> tuple[HostArray, HostArray]:
        """For each record, how many of the table's rows have its id; then those rows in turn."""
        found = positions_in(table["id"], distinct)
        rows = np.flatnonzero(found >= 0)
        rows = rows[np.argsort(found[rows], kind="stable")]
        starts, stops = (np.searchsorted(found[rows], owners, side) for side in ("left", "right"))
        counts = stops - starts
        return counts, rows[np.repeat(stops - counts.cumsum(), counts) + np.arange(counts.sum())]

    columns = {}
    counts, rows = rows_in(tables["vertices"])
    for name in ("degree", "triangles"):
        figures = np.zeros(len(ids), np.int64)
        found = tables["vertices"][name].take(from_numpy(rows[counts.cumsum()[counts > 0] - 1]))
        figures[counts > 0] = to_numpy(flat(found))
        columns[name] = from_numpy(figures)
    counts, groups = np.zeros(len(ids), np.int64), from_numpy(np.empty(0, np.int64))
    if "members" in tables:
        counts, rows = rows_in(tables["members"])
        groups = flat(tables["members"]["group"].take(from_numpy(rows)))
    offsets = from_numpy(np.append(0, counts.cumsum()))
    return columns | {"groups": pa.LargeListArray.from_arrays(offsets, groups)}


def positions_in(many: pa.Array | pa.ChunkedArray, few: pa.Array) -> HostArray:
    """As `match_ids`, which respells each of the many. That is needless for most names."""
    if not len(few) or not len(many):
        return np.full(len(many), -1)
    if {many.type, few.type} <= {pa.string(), _TEXT}:
        few = few.cast(many.type)
        if not pc.any(pc.match_substring_regex(id_keys(few), _HAS_SPELLINGS)).as_py():
            pieces = (many.slice(start, _AT_ONCE) for start in range(0, len(many), _AT_ONCE))
            return np.concatenate(list(in_order(partial(_exact_positions, few=few), pieces)))
    if pa.types.is_integer(many.type) and not pa.types.is_integer(few.type):
        few = as_text(few)  # one that is no number would have all the many spelt out
        if not pc.any(pc.match_substring_regex(few, r"^-?[\d.,]+([eE]\+\d+)?$")).as_py():
            return np.full(len(many), -1)
    return match_ids(many, few)


def _exact_positions(many: pa.Array | pa.ChunkedArray, few: pa.Array) -> HostArray:
    found = flat(pc.index_in(many, value_set=few))
    return np.where(to_numpy(found.is_valid()), to_numpy(found), -1)


def _line(texts: pa.Array, most: int) -> pa.Array:
    """Null where nothing but white space is left."""
    texts = pc.utf8_trim_whitespace(pc.replace_substring_regex(texts, r"\s\s+|[\t-\r]", " "))
    lengths = to_numpy(pc.utf8_length(texts))
    cut = pc.utf8_replace_slice(texts, most - 1, 1 << 30, "…")
    texts = pc.if_else(from_numpy(lengths > most), cut, texts)
    return pc.if_else(from_numpy(lengths > 0), texts, pa.nulls(len(texts), _TEXT))
