"""JSON Lines, and JSON files that hold records, as tables."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, reduce
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import json
from pydantic_core import from_json

from warploom.params.inputs import FileInput
from warploom.readers import limits
from warploom.readers.ledger import Ledger
from warploom.readers.parallel import ahead
from warploom.readers.streams.lines import Block, Lines, codes_of, flat, holds
from warploom.readers.streams.reading import Head, Reading
from warploom.readers.tables.json_layouts import records_keys, transposed, unwrapped
from warploom.readers.tables.records import Keys, RecordTable, dig
from warploom.readers.tables.table import Rows

CLIPPED = "only a part of its one JSON value was looked at."
_REMARK = ("//", "```", "#")
_ASSIGNMENT = re.compile(r"\s*(?:(?:var|let|const) )?[\w.$]+ ?= ?(?=[\[{])")  # as Twitter's archive
_SURROGATE = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)
_TYPES: dict[type, pa.DataType] = {int: pa.int64(), bool: pa.bool_(), str: pa.large_string()}
_TEXTS = pa.large_list(pa.large_string())


def looks_like_json(head: Head) -> bool:
    lines = [line for _, line in islice(head.content(), 20) if not line.startswith(_REMARK)]
    start = "".join(line[:400] for line in lines)
    if assignment := _ASSIGNMENT.match(start):
        start = start[assignment.end() :]
    elif sum(line[0].isalpha() for line in lines) > len(lines) / 2:  # prose, whatever its start
        return False
    if re.match(r'(\[\s*)?\{\s*(\}\s*,?\s*\{\s*)*"[^"]*"\s*:|\[\s*(\[\s*[-\d"]|\]$)', start):
        return True
    lists = [line for line in lines if line[0] == "[" and _is_value(line)]
    return len(lists) > len(lines) / 2 or (lines[:1] == ["["] and start[1:2] == '"')


class JsonTable(RecordTable):
    def __init__(self, reading: Reading[FileInput], *, tokens: bool = False) -> None:
        """With `tokens`, a record that is a list of words is a document, and not a row of cells."""
        ledger, named = reading.ledger, reading.options.records
        self.nodes: list[Any] = []  # the vertices that a node-link graph lists
        self._way: Keys = tuple(named.split(".")) if named and named != "." else ()
        self._whole = None if _is_by_line(reading) else self._values(reading)
        top = self._lines(islice(reading.unaccounted(), 2), ledger.unheard())
        values = self._whole or [value for _, value in islice(top, 200)]
        if not values and self._whole is None:  # this says what is wrong with the first line
            list(self._lines(islice(reading.blocks(), 1), ledger))
        several = self._whole is None or len(values) > 1
        if not named and not several and values and isinstance(values[0], dict):
            self._whole, self.nodes = found = transposed(values[0]) or (values, [])
            values = values if found[0] is values else []
        if not named and (way := records_keys(values[:200], several, ledger)):
            self._way, path = way, ".".join(map(str, way))
            ledger.note(f"the records are under {path!r} (--records overrules).", records=path)
        if self._way and not several and values:
            self.nodes = unwrapped(values[0], (*self._way[:-1], "nodes"))
        listed = any(type(value) is list and dict in map(type, value[:1]) for value in values[:9])
        self._paged = listed or bool(self._way)
        self._wraps = tokens and all(map(_is_token_list, values or [None]))
        super().__init__(reading, self._records)
        self.is_empty = not self.names and self._whole is not None
        is_page = self._way[-1:] not in ((), ("edges",), ("links",))  # an API's last may be empty
        is_page &= any(dig(value, self._way) == [] for value in values)
        is_page |= self._whole == [] and not named  # as is the list of a day without rows
        if ledger.cut and self._whole is not None and not several:
            ledger.note(CLIPPED)
            if self._way[-1:] == ("nodes",):
                raise ledger.error("its edges are cut off")
        if not (self.names or self.nodes or is_page) and (named or self.is_empty):
            hint = "Give --records the keys that lead to them." if named else "Export it again."
            raise ledger.error("the JSON is empty of records", hint)

    def spells(self, at: int) -> bool:
        return not any(isinstance(dig(record, self._keys[at]), str) for record in self._first)

    def rows(self, columns: Sequence[int]) -> Iterator[Rows]:
        ledger, keys = self._reading.ledger, [self._keys[at] for at in columns]
        if self._whole is not None:
            ledger.unit = "record"
            yield from self._rows(self._records((), ledger), columns)
            return
        types = {way: _type_of([dig(record, way) for record in self._first]) for way in keys}
        plain = all(isinstance(key, str) for way in keys for key in way) and not self._paged
        plain &= all(t is not None for t in types.values()) and all(
            type(record) is dict for record in self._first
        )

        def quickly(block: Block) -> Block | Rows:
            if not plain or not (rows := regular_rows(block, types)):
                return block
            lines = cache(lambda: Lines.of(block).text)
            return self._not_renamed(rows, columns, lambda at: _parse(lines()[at].as_py()))

        for found in ahead(quickly, self._reading.blocks()):
            if isinstance(found, Rows):
                yield found
            else:
                yield from self._rows(self._records([found], ledger), columns)

    def _records(self, blocks: Iterable[Block], ledger: Ledger) -> Iterator[tuple[int, Any]]:
        placed = self._lines(blocks, ledger) if self._whole is None else enumerate(self._whole, 1)
        for place, value in placed:
            if not self._paged:
                yield place, {"tokens": value} if self._wraps else _as_record(value)
                continue
            ledger.unit = "record"  # several share a line, so they are numbered
            if not (records := unwrapped(value, self._way)):
                if other := records_keys([value], True, ledger):
                    ledger.bad(ledger.numbered + 1, "expected records under the same key", other)
                ledger.skip("empty page")
            ledger.numbered += len(records)
            yield from enumerate(map(_as_record, records), ledger.numbered - len(records) + 1)

    def _lines(self, blocks: Iterable[Block], ledger: Ledger) -> Iterator[tuple[int, Any]]:
        for lines in (Lines.of(block).filled(ledger) for block in blocks):
            for number, line in zip(lines.numbers.tolist(), lines.text.to_pylist(), strict=True):
                if line.startswith(_REMARK):
                    ledger.skip("comment")
                    continue
                try:
                    value = _parse(line.rstrip(","))
                except ValueError as error:
                    ledger.unit, problem = "line", f"expected a JSON record ({_reason(error)})"
                    ledger.bad(number, problem, line, "Check that the file is not cut off.")
                    continue
                yield number, value

    def _values(self, reading: Reading[FileInput]) -> list[Any]:
        """Of a file that is one JSON value, or several that each take many lines."""
        ledger, data = reading.ledger, bytearray()
        if reading.head.lines[0].lstrip()[:1] == "{":  # its records may come late
            ledger.most_bytes *= 8
        for block in reading.unaccounted(limits.JSON_BYTES):
            data += block.data
            if len(data) > limits.JSON_BYTES:
                problem = f"larger than the limit of {limits.in_words(limits.JSON_BYTES)}"
                raise ledger.error(f"one JSON value is {problem}", "Write it as JSON Lines.")
        text = re.sub(r"\n(//|```).*", "\n", "\n" + data.decode())[1:].rstrip("; \n")
        if assignment := _ASSIGNMENT.match(text):
            text = text[assignment.end() :]
        text, joints = re.subn(r"\}(?=\s*\n\{)", "},", text)  # as jq prints several
        text = "[" + text + "]" * (not ledger.cut) if joints else text
        try:
            value = _parse(text, partial=ledger.cut)
        except ValueError as error:
            line = next(map(int, re.findall(r"at line (\d+)", str(error))), None)
            problem = f"the JSON is cut off or invalid ({_reason(error)})"
            raise ledger.error(problem, "Export it again.", line) from None
        return value if isinstance(value, list) else [value]


def _is_by_line(reading: Reading[FileInput]) -> bool:
    """A broken first line does not make the file one value; a record that goes on does."""
    head, named = reading.head, reading.file.suffix in (".jsonl", ".ndjson")
    lines = (line for _, line in head.content() if not line.startswith(_REMARK))
    first, *others = list(islice(lines, 3)) or [" "]
    if len(first) > reading.ledger.most_bytes:  # a glance sees a part of one value
        return False
    if others:
        later = first[0] != "[" and all(line[0] == "{" and _is_value(line) for line in others)
        return later or _is_value(first.rstrip(","))
    if head.complete or first[0] != "{" or reading.size > reading.ledger.most_bytes:
        return named and first[0] == "{"
    blocks = islice(reading.unaccounted(limits.JSON_BYTES), 2)  # a long first line, and then?
    return sum(len(Lines.of(block).filled(reading.ledger.unheard())) for block in blocks) > 1


def _type_of(values: list[Any]) -> pa.DataType | None:
    """The type in which Arrow reads these values as we do, if there is one."""
    kind, *others = {type(value) for value in values if value is not None} or [str]
    if kind is list and not others:
        words = all(type(item) is str for value in values for item in value or ())
        return _TEXTS if words else None
    return None if others else _TYPES.get(kind)


def regular_rows(block: Block, types: dict[Keys, pa.DataType]) -> Rows | None:
    """These keys as text, by Arrow, if each line is one object whose values have these types."""
    codes, ends = codes_of(block.data), block.ends()
    # Arrow ignores line ends, but in valid JSON only a new record can follow "}" with "{".
    starts = np.append(0, ends[:-1] + 1)
    if (codes[starts] != ord("{")).any() or (codes[ends - 1] != ord("}")).any():
        return None
    long = (ends - starts).max() > 2 * limits.JSON_DEPTH
    if long and (holds(block.data, b"[") or np.count_nonzero(codes == ord("{")) > block.lines):
        openings = np.flatnonzero((codes == ord("{")) | (codes == ord("[")))
        if np.diff(np.searchsorted(openings, ends), prepend=0).max() >= limits.JSON_DEPTH:
            return None  # it may be nested past the limit
    whole = json.ReadOptions(use_threads=False, block_size=len(block.data))
    nested = (reduce(lambda t, key: pa.struct({key: t}), way[::-1], t) for way, t in types.items())
    try:
        schema = pa.unify_schemas(list(map(pa.schema, nested)), promote_options="permissive")
        parsing = json.ParseOptions(schema, unexpected_field_behavior="ignore")
        table = json.read_json(pa.BufferReader(block.data), whole, parsing)
        table.validate(full=True)
    except pa.ArrowException:
        return None
    columns = [pc.struct_field(table.to_struct_array(), list(way)) for way in types]
    if len(table) != block.lines:
        return None
    found = [c if c.type == _TEXTS else c.cast(pa.large_string()) for c in map(flat, columns)]
    return Rows(found, block.numbers())


def _parse(text: str, partial: bool = False) -> Any:
    """Pydantic's parser is fast, keeps integers of any size, and stops at `limits.JSON_DEPTH`."""
    try:
        return from_json(text, cache_strings="keys", allow_partial=partial)
    except ValueError as error:
        # Text that was clipped inside an emoji, or holds a raw tab, is still worth reading.
        mended = _SURROGATE.sub(lambda found: found[1] or r"\ufffd", text)
        if "control character" in str(error) and "\n" not in text.strip():
            mended = re.sub(r"[\x00-\x1f]", " ", mended)
        return from_json(mended, allow_partial=partial)


def _is_value(line: str) -> bool:
    try:
        _parse(line)
    except ValueError:
        return False
    return True


def _reason(error: ValueError) -> str:
    if "recursion" in str(error):
        return f"it is nested deeper than the limit of {limits.JSON_DEPTH}"
    return re.sub(r" at line \d+ column", " at column", str(error))


def _as_record(value: Any) -> Any:
    return value if isinstance(value, dict | list) else {"text": value}


def _is_token_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(w, str) and w.count(" ") < 3 for w in value)
