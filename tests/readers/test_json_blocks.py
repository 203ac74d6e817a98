"""Arrow's reading of JSON Lines gives what the reading of a record at a time gives."""

import pyarrow as pa
import pytest

from tests.readers.reading import graph_of
from warploom.errors import InputError
from warploom.readers.streams.lines import Block
from warploom.readers.tables import json_records, records
from warploom.readers.tables.json_records import regular_rows

PLAIN = "".join(f'{{"source": {n}, "target": "v{n % 7}", "w": 0.5}}\n' for n in range(210))
NESTED = "".join(f'{{"source": {{"id": {n}}}, "target": {n % 7}}}\n' for n in range(210))
NESTED_LINES = [
    f'{{"source": {value}, "target": 1}}'
    for value in ["null", "{}", "3", '{"id": null}', '[{"id": 1}]', '{"id": 1, "id": 2}']
]
SOURCES = ["-0", "007", "1.0", "1e3", "1.5", str(2**64), "null", "true", '"7"', "NaN", "[1]"]
TARGETS = ['""', '" a "', r'"\ud83d"', r'"\ude00"', r'"\ud83d\ude00"', r'"a\u0000b"', '"a\tb"', "5"]
OTHERS = ["1e999", "-Inf", "NaN", "01", r'"\x"', "[" * 300 + "]" * 300, '{"source": 9}', "{}}"]
LINES = [
    *(f'{{"source": {value}, "target": "a"}}' for value in SOURCES),
    *(f'{{"source": 1, "target": {value}}}' for value in TARGETS),
    *(f'{{"source": 1, "target": "a", "w": {value}}}' for value in OTHERS),
    '{"source": 1, "source": 2, "target": "a"}',
    '{"source": 1, "target": "a"} {"source": 2, "target": "b"}\n',
    '{"source": 1,\n"target": "a"} {"source": 2, "target": "b"}',
    '{"source": 1, "target": "a"},',
    '{"source": 1}',
    '{"other": 1}',
    "// a remark",
    "null",
]


def test_a_regular_block_is_taken_whole():
    block = Block(b'{"a": 1, "b": "x"}\n{"b": "y", "c": [], "a": -2}\n', 8, 2)
    columns, places = regular_rows(block, {("b",): pa.string(), ("a",): pa.int64()})
    assert [column.to_pylist() for column in columns] == [["x", "y"], ["1", "-2"]]
    assert places.tolist() == [8, 9]


def test_nested_keys_are_taken_whole_too():
    block = Block(b'{"a": {"x": 1, "y.z": "u"}, "b": "v"}\n', 1, 1)
    types = {("a", "y.z"): pa.string(), ("b",): pa.string(), ("a", "x"): pa.int64()}
    assert [c.to_pylist() for c in regular_rows(block, types).columns] == [["u"], ["v"], ["1"]]


@pytest.mark.parametrize("line", LINES + NESTED_LINES, ids=lambda line: line[:60])
def test_an_odd_line_has_the_same_outcome_either_way(line, write, monkeypatch):
    monkeypatch.setattr(records, "SAMPLE_ROWS", 20)  # so that the odd line comes after the sample
    path = write("edges.jsonl", (PLAIN if line in LINES else NESTED) + line + "\n")

    def outcome():
        try:
            read = graph_of(path)
        except InputError as error:
            return str(error)
        return read.rows, read.report.skipped

    quick = outcome()
    monkeypatch.setattr(json_records, "regular_rows", lambda *_: None)
    assert quick == outcome()
