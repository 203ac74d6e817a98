"""A file that is read in many blocks, on several threads, gives what one block would."""

import gzip
import json
import threading
from pathlib import Path

import pytest

from tests.readers.reading import graph_of, text_of
from warploom.errors import InputError
from warploom.readers import parallel
from warploom.readers.streams.lines import Block
from warploom.readers.streams.reading import Reading
from warploom.readers.tables.splitting import COMMENT, Dialect, split

ROWS = [(f"W{n % 50}", f"W{n * 7 % 53}") for n in range(600)]
LINES = ["source,target", *map(",".join, ROWS)]


@pytest.fixture(autouse=True)
def _four_cores(monkeypatch, as_if_large):
    monkeypatch.setattr(parallel, "cores", lambda: 4)


def test_work_ahead_keeps_its_order_and_its_bounds():
    drawn, heard, second = [], [], threading.Event()
    hear = parallel.in_order(lambda n: heard.append((n, threading.get_ident())))

    def work(n):
        assert n != 1 or second.wait(60)  # so the third ends before the second
        hear(n)
        if n == 2:
            second.set()
        return n

    for n, result in enumerate(parallel.ahead(work, (drawn.append(n) or n for n in range(40)))):
        assert result == n
        assert len(drawn) <= n + 5
    assert heard == [(n, threading.get_ident()) for n in range(40)]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("line", "reason"),
    [("", "blank"), (",", "blank"), ("# a, b", "comment"), ("Source,Target", "header")],
)
def test_what_is_no_row_is_counted_in_any_block(line, reason, pack, write):
    read = graph_of(write("a.csv", pack("\r\n".join([*LINES[:400], line, *LINES[400:]]).encode())))
    assert read.rows == ROWS
    assert read.report.skipped[reason] == 1 + (reason == "header")


def test_bad_rows_come_in_order_whichever_step_finds_them(write):
    lines = list(LINES)
    lines[200], lines[300], lines[400], lines[500] = "W1,", "W1,W2,W3", 'W1,"W"2', "W1,\\N"
    path = write("a.csv", "\n".join(lines))
    with pytest.raises(InputError, match="line 201: expected two vertex ids"):
        graph_of(path)
    kept = Path(graph_of(path, bad_lines="skip").report.bad_lines).read_text()
    assert [json.loads(line)["place"] for line in kept.splitlines()] == [201, 301, 401, 501]


def test_a_stray_quote_leaves_the_quoted_cells_below_it_whole():
    text = 'a,"open\nb,"one\n""two"", three"\n# so,"it\n"c" , "d,e"\n'
    found = split(Block(text.encode(), 7, 5), Dialect(",", comment=COMMENT), last=True)
    assert found.broken.numbers.tolist() == [7]
    assert found.records.numbers.tolist() == [8, 11]
    assert list(map(found.records.row, (0, 1))) == [["b", 'one\n"two", three'], ["c", "d,e"]]


def test_a_long_file_with_windows_line_ends_is_not_taken_for_a_short_one(write, monkeypatch):
    heads, first_lines = [], Reading.first_lines
    monkeypatch.setattr(
        Reading, "first_lines", lambda r, _: heads.append(first_lines(r, 4000)) or heads[-1]
    )
    assert graph_of(write("a.csv", "\r\n".join(LINES))).rows == ROWS
    assert not heads[0].complete


@pytest.mark.parametrize("count", [599, 600, 601])
def test_the_count_below_a_query_s_result_is_checked(count, write):
    lines = [" source | target", "--------+-------", *(f" {u} | {v}" for u, v in ROWS)]
    path = write("a.txt", "\n".join([*lines, f"({count} rows)", "", ""]))
    if count == 600:
        assert graph_of(path).rows == ROWS
    else:
        with pytest.raises(InputError, match=f"declares {count} rows, and holds 600"):
            graph_of(path)


def test_json_lines_keep_their_order_and_their_lines(write):
    lines = [json.dumps({"text": f"word {n}"}) for n in range(300)]
    read = text_of(write("a.jsonl", "\n".join([*lines[:150], "", *lines[150:]])))
    assert read.column("text") == [f"word {n}" for n in range(300)]
    assert read.column("id")[149:151] == ["a.jsonl:150", "a.jsonl:152"]


@pytest.mark.parametrize("stray", ["", ' 5" nails'])
def test_cells_of_several_lines_are_whole_wherever_a_block_ends(stray, write):
    texts = [f'"Say" {n}\n' + "a, b\n" * (n % 9 * 20) + "end" for n in range(60)]
    quoted = (text.replace('"', '""') for text in texts)
    rows = "".join(f'{n},"{text}",x{stray * (n % 7 == 0)}\n' for n, text in enumerate(quoted))
    assert text_of(write("a.csv", "id,text,note\n" + rows)).column("text") == texts


def test_the_line_ends_of_an_old_mac_survive_the_ends_of_blocks(write):
    texts = [f"wheat {n} " + "grows " * 90 + "here" for n in range(9)]
    read = text_of(write("a.txt", "\r\r".join(texts)))
    assert (read.column("text"), read.column("id")[-1]) == (texts, "a.txt:17")


@pytest.mark.parametrize("rows", [600, 599])
def test_the_count_of_a_later_statement_is_not_the_result_s(rows, write):
    lines = ["source,target", *(f"{u},{v}" for u, v in ROWS[:rows])]
    path = write(
        "a.txt", "\n\n".join(["\n".join(lines), "(600 rows affected)", "(1 row affected)"])
    )
    if rows == 600:
        assert graph_of(path).rows == ROWS
    else:
        with pytest.raises(InputError, match="declares 600 rows, and holds 599"):
            graph_of(path)


def test_a_quoted_cell_is_whole_though_each_of_its_lines_has_a_row_s_tabs(write):
    texts = ["ants dig", "bees\tfly\nwasps\tsting", "cats nap"]
    rows = (f'{n}\t"{text}"\t"en"\n' for n, text in enumerate(texts))
    assert text_of(write("a.tsv", '"id"\t"text"\t"lang"\n' + "".join(rows))).column("text") == texts
