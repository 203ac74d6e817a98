"""JSON Lines, and JSON files that hold a list of records, as tables."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from warploom.params.inputs import FileInput
from warploom.readers import limits
from warploom.readers.streams.decoding import Block
from warploom.readers.streams.lines import Lines
from warploom.readers.streams.reading import Head, Reading, ahead
from warploom.readers.tables.cells import spelled
from warploom.readers.tables.json_blocks import plain_schema, regular_rows
from warploom.readers.tables.json_layouts import Found, records_in
from warploom.readers.tables.json_values import Record, flat_record, is_value, parse, reason
from warploom.readers.tables.table import SAMPLE_ROWS, Row, Rows

Batch = tuple[list[Record], list[int]]

_BATCH_RECORDS = 8192
_REMARK = ("//", "```", "#")


def looks_like_json(head: Head) -> bool:
    lines = [line for _, line in islice(head.content(), 20) if not line.startswith(_REMARK)]
    start = "".join(lines)[:200]
    if sum(line[0].isalpha() for line in lines) > len(lines) / 2:  # prose, whatever it starts with
        return False
    if re.match(r'(\[\s*)?\{\s*(\}\s*,?\s*\{\s*)*"[^"]*"\s*:', start):
        return True
    if re.match(r'\[\s*(\[\s*[-\d"]|\]$)', start) or (lines[:1] == ["["] and start[1:2] == '"'):
        return True
    lists = [line for line in lines if line[0] == "[" and is_value(line)]
    return len(lists) > len(lines) / 2


class JsonTable:
    """Keys are columns. Nested keys are joined with dots, and a list's items are numbered."""

    def __init__(self, reading: Reading[FileInput], *, tokens: bool = False) -> None:
        """With `tokens`, a record that is a list of words is a document, and not a row of cells."""
        self._reading = reading
        self.missing: dict[str, int] = {}  # how many records lack each wanted key
        lines = (line for _, line in reading.head.content() if not line.startswith(_REMARK))
        first = list(islice(lines, 3))
        # A broken first line does not make the file one value; a record that goes on does.
        self._by_line = len(first) > 1 and (
            is_value(first[0].rstrip(","))
            or (first[0][0] != "[" and all(line[0] == "{" and is_value(line) for line in first[1:]))
        )
        if not reading.head.complete and len(first) == 1:  # a long first line, and then?
            with closing(reading.unaccounted()) as blocks:
                self._by_line = sum(block.lines for block in islice(blocks, 3)) > 2
        elif len(first) == 1 and reading.file.suffix in (".jsonl", ".ndjson"):
            self._by_line = first[0][0] == "{"
        values = self._first_values()
        self._keys: list[str] = []
        if self._by_line and not values:
            for top in islice(reading.lines(), 1):
                self._parsed(top)  # which says what is wrong with the first line
        self._wraps = tokens and all(map(_is_token_list, values))
        self._first = [self._record(value) for value in values]
        self._keys = list(dict.fromkeys(key for record in self._first for key in record))[:10_000]
        self.names = ["" if key.startswith("\0") else key for key in self._keys]

    @property
    def nodes(self) -> Sequence[Record]:
        """The vertices that a node-link graph lists."""
        return () if self._by_line else self._whole.nodes

    def sample(self) -> list[Row]:
        return [[spelled(record.get(key)) or "" for key in self._keys] for record in self._first]

    def rows(self, columns: Sequence[int]) -> Iterator[Rows]:
        keys = [self._keys[at] for at in columns]
        lists = {k for k in keys if any(isinstance(r.get(k), list) for r in self._first)}
        for batch in self._line_batches(keys) if self._by_line else self._whole_batches():
            if isinstance(batch, Rows):
                yield batch
                continue
            records, places = batch
            for key in keys:
                self.missing[key] = self.missing.get(key, 0) + sum(key not in r for r in records)
            cells = [_column([r.get(key) for r in records], key in lists) for key in keys]
            yield Rows(cells, np.array(places))

    def _record(self, value: Any) -> Record:
        return {"tokens": value} if self._wraps else flat_record(value)

    def _first_values(self) -> list[Any]:
        if not self._by_line:
            return self._whole.records[:SAMPLE_ROWS]
        with closing(self._reading.unaccounted()) as blocks:
            lines = (line for b in islice(blocks, 2) for line in b.data.decode().split("\n"))
            valid = filter(is_value, (line.strip().rstrip(",") for line in lines))
            return [parse(line) for line in islice(valid, SAMPLE_ROWS)]

    def _line_batches(self, keys: list[str]) -> Iterator[Rows | Batch]:
        schema = plain_schema(keys, self._first)

        def quickly(block: Block) -> Rows | Lines:
            return (schema and regular_rows(block, schema)) or Lines.of(block)

        for _, found in ahead(quickly, self._reading.blocks()):
            yield found if isinstance(found, Rows) else self._parsed(found)

    def _whole_batches(self) -> Iterator[Batch]:
        self._reading.ledger.unit = "record"
        values = self._whole.records
        return (
            (
                [self._record(value) for value in values[at : at + _BATCH_RECORDS]],
                list(range(at + 1, min(at + _BATCH_RECORDS, len(values)) + 1)),
            )
            for at in range(0, len(values), _BATCH_RECORDS)
        )

    def _parsed(self, lines: Lines) -> Batch:
        ledger = self._reading.ledger
        lines = lines.filled(ledger)
        records, places = [], []
        for number, line in zip(lines.numbers.tolist(), lines.text.to_pylist(), strict=True):
            if line.startswith(_REMARK):
                ledger.skip("comment")
                continue
            try:
                record = self._record(parse(line.rstrip(",")))
            except ValueError as error:
                hint = "Check that the file is not cut off."
                ledger.bad(number, f"expected a JSON record ({reason(error)})", line, hint)
                continue
            if record and record.keys().isdisjoint(self._keys):
                ledger.bad(number, "expected a record with keys like the first ones", line)
            else:
                records.append(record)
                places.append(number)
        return records, places

    @cached_property
    def _whole(self) -> Found:
        """The records of a file that is one JSON value, or several that each take many lines."""
        ledger, data = self._reading.ledger, bytearray()
        for block in self._reading.unaccounted():
            data += block.data
            if len(data) > limits.JSON_BYTES:
                limit = limits.in_words(limits.JSON_BYTES)
                problem = f"one JSON value is larger than the limit of {limit}"
                raise ledger.error(problem, "Write it as JSON Lines, a record a line.")
        text = re.sub(r"(?m)^(//|```).*$", "", data.decode())
        if re.search(r"(?m)^\}\s*^\{", text):  # as jq prints them
            text = "[" + re.sub(r"(?m)^\}(?=\s*^\{)", "},", text) + "]"
        try:
            value = parse(text)
        except ValueError as error:
            place = re.search(r"at line (\d+)", str(error))
            raise ledger.error(
                f"the JSON is cut off or invalid ({reason(error)})",
                "Mend it, or export it again.",
                int(place[1]) if place else None,
            ) from None
        found = records_in(value, ledger)
        if not any(found.records) and not found.nodes:
            raise ledger.error("the JSON is empty of records", "Export it again.")
        return found


def _is_token_list(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(w, str) and w.count(" ") < 3 for w in value)


def _column(values: list[Any], lists: bool) -> pa.Array:
    kinds = set(map(type, values))
    if not lists and kinds <= {str, int} and len(kinds) == 1:  # most columns, at twice the speed
        return pa.array(list(map(str, values)), pa.large_string())
    if not lists:
        return pa.array([spelled(value) for value in values], pa.large_string())
    items = [value if value is None or isinstance(value, list) else [value] for value in values]
    spelled_items = [item and [spelled(word) for word in item] for item in items]
    return pa.array(spelled_items, pa.large_list(pa.large_string()))
