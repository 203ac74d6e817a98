"""Mangled files are read or refused: no other exception, no invalid array and no hang.

For a longer run, set WARPLOOM_FUZZ_ROUNDS and run the slow form.
"""

import json
import os
import random
from contextlib import suppress
from functools import partial

import pytest

from tests.readers import (
    test_cell_graphs,
    test_edge_tables,
    test_exports,
    test_graph_formats,
    test_text_formats,
)
from tests.readers.reading import graph_of, text_of
from tests.readers.test_sources import PACKERS, TEXT
from warploom.errors import InputError

ROUNDS = int(os.environ.get("WARPLOOM_FUZZ_ROUNDS", "5000"))
PIECES = [
    *(bytes([byte]) for byte in b"\"',;|\t \n\r#%*:-.0\\{}[]()\0\xff\xc3\x1f\x1c\x0c"),
    *(b"9" * 25, b"9" * 5000, b"1e99", b"-1", b"\xef\xbb\xbf", b"\n\n", b"null", b"[]", b"{}"),
    *(text.encode() for text in ["²", "٣", "\xa0", "\u2028", "\n*Matrix\n", '""', "\\ud800"]),
]
OPTIONS = [{}] * 8 + [{"bad_lines": "skip"}] * 8
OPTIONS += [{"header": True}, {"header": False}, {"skip_lines": 2}, {"separator": ";"}]
OPTIONS += [{"separator": " "}, {"encoding": "utf-16"}]


def samples():
    tables, texts = test_edge_tables, test_text_formats
    graphs = list(test_graph_formats.FILES.items()) * 3
    for top, template in tables.LAYOUTS.values():
        graphs += [
            ("a", top + tables.lines(template, r[:9])) for r in (tables.NAMES, tables.NUMBERS)
        ]
    corpora = [*texts.WITH_IDS.items(), *texts.WITHOUT_IDS.items()]
    corpora += [
        ("a.uci", "4\n4\n3\n1 1 2\n1 3 1\n3 2 3\n"),
        ("a.mm", texts.BANNER + "4 4 3\n3 2 3.0\n1 3 1\n1 1 2\n"),
        ("a.ldac", "2 0:2 2:1\n0\n1 1:3.0\n"),
        ("a.jsonl", (json.dumps({"id": 1, "tokens": ["a", "b"]}) + "\n") * 4),
    ] * 3
    found = [(graph_of, name, text.encode()) for name, text in graphs]
    found += [(text_of, name, text.encode()) for name, text in corpora * 2]
    for writer in test_exports.WRITERS * 4:
        rng = random.Random(len(found))
        data = writer(test_exports.random_works(rng)[:3], rng).encode()
        found += [(text_of, "a", data)] * 2 + [
            (partial(graph_of, together_column="authors", split=";"), "a", data)
        ]
    mentions = {"source_column": "DOI", "target_column": "Abstract", "target_pattern": "@(.)"}
    for options in (test_cell_graphs.CITES, mentions) * 5:
        found.append((partial(graph_of, **options), "a", test_cell_graphs.PAPERS.encode()))
    found += [
        (partial(text_of, keep_columns=[1, 3]), "a.csv", test_cell_graphs.PAPERS.encode())
    ] * 5
    return found + [(graph_of, "a", pack(TEXT)) for pack in PACKERS.values()]


def mangled(data, rng):
    for _ in range(rng.choice([1, 1, 2, 4, 10])):
        start = rng.randint(0, min(len(data), rng.choice([40, len(data)])))
        end = start + rng.choice([0, 0, 1, 1, 3, 20, len(data)])
        piece = rng.choice([b"", rng.choice(PIECES), rng.choice(PIECES), data[start:end] * 2])
        data = data[:start] + piece + data[end:]
    return data


@pytest.mark.parametrize(
    "seeds", [range(200), pytest.param(range(200, 200 + ROUNDS), marks=pytest.mark.slow)]
)
def test_a_mangled_file_is_read_or_refused(seeds, write, as_if_large):
    found, crashes = samples(), {}
    for seed in seeds:
        rng = random.Random(seed)
        read, name, data = rng.choice(found)
        read = rng.choice([read] * 9 + [graph_of, text_of])
        try:
            with suppress(InputError):
                result = read(write(name, mangled(data, rng)), **rng.choice(OPTIONS))
                assert result.report.rows == len(result[0])
        except Exception as error:
            crashes.setdefault(repr(error)[:60], seed)
    assert not crashes
