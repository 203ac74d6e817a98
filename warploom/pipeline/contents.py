"""Digests of kept cells, which are equal where two formats spell the same value in their own ways.

2.50 is 2.5, True is true, a date is its midnight, an empty cell is a null, and a list is its items.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warploom.gpu_kernels.digests import digests, mixed
from warploom.params.inputs import EdgeInput
from warploom.readers.corpora.records import TEXT
from warploom.readers.graphs.cells import listed_items
from warploom.readers.streams.lines import matches, trimmed
from warploom.readers.tables.cells import MISSING, OR_NULL, as_text, decoded, is_list, unlisted
from warploom.times.moments import read_moments
from warploom.values.arrays import HostArray
from warploom.values.arrow import from_numpy, to_numpy
from warploom.values.ids import id_keys

_NUMBER = r"^-?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)([eE][-+]\d+)?$"  # 007 is a code
_DATE = r"^\d{4}[-/]\d\d?[-/]\d\d?([T ]\d|$)"
_PRINTED = r"(?s)^(\[.*\]|\{.*\}|c\(.*\))$"
_AROUND_ITEMS = r"""^c\(|\)$|[\[\]{}'"]"""


def column_digests(batches: Sequence[pa.Array], wanted: Sequence[HostArray]) -> HostArray:
    """Of the cells that the masks mark. The batches may be of different types."""
    batches = list(map(decoded, batches))
    cells = [batch.filter(from_numpy(mask)) for batch, mask in zip(batches, wanted, strict=True)]
    if not (any(pa.types.is_nested(each.type) for each in cells) or all(map(_are_printed, cells))):
        return _Column(batches).digests(cells)
    items, rows = zip(*map(_items, cells), strict=True)
    owners = _among_all(rows, cells)
    positions = np.arange(len(owners)) - np.searchsorted(owners, owners)
    return summed(mixed(_Column(items).digests(items), positions), owners, sum(map(len, cells)))


def listed_digests(
    batches: Sequence[pa.Array], wanted: Sequence[HostArray], edges: EdgeInput
) -> HostArray:
    """Likewise for cells whose ids make edges, which they do in any order."""
    cells = [decoded(b).filter(from_numpy(mask)) for b, mask in zip(batches, wanted, strict=True)]
    items, rows = zip(
        *(listed_items(c, edges.split, edges.target_pattern) for c in cells), strict=True
    )
    ids = _joined(items)
    filled = ~matches(ids, OR_NULL)
    found, owners = digests(id_keys(ids))[filled], _among_all(rows, cells)[filled]
    return set_digests(found, owners, sum(map(len, cells)))


def set_digests(items: HostArray, owners: HostArray, count: int) -> HostArray:
    """For each of `count` owners, a digest of the set of its items' digests."""
    once = np.unique(mixed(items, owners), return_index=True)[1]
    return summed(items[once], owners[once], count)


def summed(items: HostArray, owners: HostArray, count: int) -> HostArray:
    sums = np.zeros(count, np.uint64)
    zero = np.zeros(1, np.uint64)
    np.add.at(sums, owners, mixed(mixed(items, zero + 1), zero))  # else 1 + 4 would be 2 + 3
    return sums


@dataclass
class _Column:
    """All its cells have a say in what one of them means."""

    batches: Sequence[pa.Array]

    def digests(self, cells: Sequence[pa.Array]) -> HostArray:
        if all(pa.types.is_floating(each.type) for each in cells):  # such as long vectors
            return np.concatenate([self._bits(each) for each in cells])
        encoded = _joined(cells).dictionary_encode()
        return digests(self._spelt(trimmed(encoded.dictionary)))[to_numpy(encoded.indices)]

    def _floats(self, numbers: pa.Array) -> pa.Array:
        """As precise as the least precise file."""
        narrow = any(batch.type == pa.float32() for batch in self.batches)
        return pc.add(numbers.cast(pa.float64()), 0.0).cast(
            pa.float32() if narrow else pa.float64()
        )

    def _bits(self, numbers: pa.Array) -> HostArray:
        floats = self._floats(numbers).cast(pa.float64())
        bits = to_numpy(floats.view(pa.uint64()))
        return np.where(_are_numbers(floats), bits, np.uint64(1))

    def _spelt(self, text: pa.Array) -> pa.Array:
        """One spelling for each value."""
        text = pc.replace_substring_regex(text, r"\r\n?", "\n")
        typed = any(pa.types.is_boolean(batch.type) for batch in self.batches)
        for digit, word, others in (("1", "true", "t|y|yes"), ("0", "false", "f|n|no")):
            text = pc.replace_substring_regex(text, f"(?i)^({word}{f'|{others}' * typed})$", digit)
        text = pc.replace_substring_regex(text, r"^(-?\d{16,})\.0*$", r"\1")
        if (numeric := matches(text, _NUMBER)).any() and not any(map(_are_versions, self.batches)):
            numbers = text.filter(from_numpy(numeric))
            text = _with(text, numeric, self._floats(numbers))
        if (dated := matches(text, _DATE)).any():
            dates = text.filter(from_numpy(dated))
            moments, bad = read_moments(dates, np.zeros(len(dates), np.int64))
            instants = moments.field("at").cast(pa.timestamp("us")).cast(TEXT)
            text = _with(text, dated, pc.if_else(from_numpy(bad), dates, instants))
        empty = matches(text, OR_NULL)
        if (unsure := matches(text, MISSING) & ~empty).any() and not self._has_words():
            empty |= unsure  # among words, NA may be Namibia
        return pc.if_else(from_numpy(empty), "", text).cast(TEXT)

    def _has_words(self) -> bool:
        plain = f"{MISSING}|{_NUMBER}|{_DATE}|(?i:^(true|false)$)"
        texts = (trimmed(b.unique().drop_null()) for b in self.batches if _is_text(b))
        return not all(matches(each, plain).all() for each in texts)


def _are_versions(batch: pa.Array) -> bool:
    """Whether it holds the likes of 1.1 beside 1.10."""
    if not _is_text(batch):
        return False
    cells = batch.unique().drop_null()
    decimals = cells.filter(from_numpy(matches(cells, r"^\d{1,15}\.\d+$")))
    return len(decimals.cast(pa.float64()).unique()) < len(decimals)


def _are_printed(cells: pa.Array) -> bool:
    return _is_text(cells) and bool(matches(cells.drop_null(), f"{_PRINTED}|{OR_NULL}").all())


def _items(cells: pa.Array) -> tuple[pa.Array, HostArray]:
    """The items of real, printed or joined lists, and the row of each."""
    items, rows = unlisted(cells)
    if is_list(cells) and pa.types.is_floating(items.type):
        return items, rows
    text = _joined([items])
    # NumPy prints a list with no commas.
    text = pc.replace_substring_regex(text, r"""['"]\s+['"]""", ",")
    spaced = from_numpy(matches(text, r"^\[[-+.\de\s]*\]$"))
    text = pc.if_else(spaced, pc.replace_substring_regex(text, r"\s+", ","), text)
    text = pc.replace_substring_regex(text, _AROUND_ITEMS, "")
    items, inner = unlisted(pc.split_pattern_regex(text, r"[,;|]"))
    filled = ~matches(items := trimmed(items), OR_NULL)
    return items.filter(from_numpy(filled)), rows[inner][filled]


def _among_all(rows: Sequence[HostArray], cells: Sequence[pa.Array]) -> HostArray:
    starts = np.cumsum([0, *map(len, cells)])
    return np.concatenate([own + start for own, start in zip(rows, starts, strict=False)])


def _joined(columns: Sequence[pa.Array]) -> pa.Array:
    """As text, with no nulls. Arrow spells numbers far sooner than Python does."""

    def spelt(column: pa.Array) -> pa.Array:
        if not pa.types.is_floating(column.type):
            return as_text(column).cast(TEXT)
        return column.cast(TEXT).take(from_numpy(np.arange(len(column)), _are_numbers(column)))

    return pa.concat_arrays(list(map(spelt, columns))).fill_null("")


def _are_numbers(floats: pa.Array) -> HostArray:
    return to_numpy(pc.invert(pc.is_nan(floats)))


def _is_text(column: pa.Array) -> bool:
    return column.type in (pa.string(), TEXT)


def _with(text: pa.Array, mask: HostArray, values: pa.Array) -> pa.Array:
    return pc.replace_with_mask(text, from_numpy(mask), values.cast(text.type))
