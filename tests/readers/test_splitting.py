"""Where the quick splitting takes a block, it gives what the exact reading gives."""

import random

import pytest

from warploom.readers.streams.decoding import Block
from warploom.readers.tables.dialects import SPACED_COMMENT, Dialect
from warploom.readers.tables.splitting import _split_regular

CELLS = ["a", "b c", "", '"a"', '"a,b"', '"a b"', '"a\tb"', '"a"",b"', '""', ' "a, "', '" "', "é"]
ODD_CELLS = ['"', 'a"b', '"a"b', '5"', "# c", '"a\\"', "\x01", '"a" ']


@pytest.mark.parametrize("separator", ",\t ")
def test_quick_and_exact_splitting_agree(separator):
    dialect, rng, taken = Dialect(separator, comment=SPACED_COMMENT), random.Random(0), 0
    for _ in range(600):
        rows = [rng.choices(CELLS * 3 + ODD_CELLS, k=rng.randint(1, 3)) for _ in range(2)]
        text = "".join(separator.join(row) + "\n" for row in rows)
        if quick := _split_regular(Block(text.encode(), 1, 2), dialect):
            exact = [r.cells for r in dialect.records(text, final=True) if r.cells != []]
            assert list(map(quick.records.row, range(len(quick.records)))) == exact, text
            taken += 1
    assert taken > 200
