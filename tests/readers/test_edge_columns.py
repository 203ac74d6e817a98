"""A table's header and the two ends of its edges are found, or the doubt is put to the user."""

import logging
import random
from contextlib import nullcontext

import pytest

from tests.readers.reading import graph_of
from tests.readers.test_edge_tables import NAMES, NUMBERS, lines
from warploom.errors import InputError


def test_a_weighted_tree_in_order_is_not_taken_for_row_numbers(write):
    rows = [(str(v), str(v // 2)) for v in range(1, 60)]
    assert graph_of(write("tree.txt", lines("{0} {1} {w}", rows))).rows == rows


@pytest.mark.parametrize(
    ("text", "flag", "options", "first"),
    [
        ("Zig,Zag\n" + lines("{0},{1}", NAMES), "--header", {"header": True}, NAMES[0]),
        ("Zig,Zag\n" + lines("{0},{1}", NAMES), "--no-header", {"header": False}, ("Zig", "Zag")),
        ("Id,Label\n1,Ann\n", "--source", {"source_column": 1, "target_column": 2}, ("1", "Ann")),
        (
            lines("{0} X{0} {1} X{1}", NAMES),
            "--source-column",
            {"source_column": 1, "target_column": 3},
            NAMES[0],
        ),
        (lines("{0}:{1}", NAMES), "--separator", {"separator": ":"}, NAMES[0]),
    ],
)
def test_what_is_ambiguous_is_refused_with_the_flag_that_settles_it(
    text, flag, options, first, write
):
    path = write("edges.txt", text)
    with pytest.raises(InputError, match=flag):
        graph_of(path)
    assert graph_of(path, **options).rows[0] == first


def test_the_columns_taken_are_named_and_can_be_overruled(write, caplog):
    path = write("edges.csv", "Source,Target,Via\na,b,c\n")
    with caplog.at_level(logging.INFO):
        assert graph_of(path).report.columns == {"source": "Source", "target": "Target"}
    assert "'Source' and 'Target'" in caplog.text
    assert graph_of(path, source_column="via", target_column="1").rows == [("c", "a")]
    with pytest.raises(InputError, match="Did you mean 'Via'"):
        graph_of(path, source_column="Viaa", target_column="1")


def test_text_ids_above_numbers_are_no_second_header(write):
    rows = [("root", "admin"), *NUMBERS]
    assert graph_of(write("a.csv", "source,target\n" + lines("{0},{1}", rows))).rows == rows


@pytest.mark.parametrize("text", ["0,1\n1,2\n2,3\n", "zig,zag\nann,bob\nbob,cyd\n"])
def test_a_first_edge_that_may_be_a_header_is_put_to_the_user(text, write):
    with pytest.raises(InputError, match="--header or --no-header"):
        graph_of(write("a.csv", text))
    assert len(graph_of(write("a.csv", text), header=False).rows) == 3


def test_first_words_that_come_again_far_below_are_an_edge(write):
    names = ["".join(chr(97 + int(digit)) for digit in f"{n:05}") for n in range(6000)]
    rows = [("zig", "zag"), *zip(names[::2], names[1::2], strict=True), ("zag", "aaaab")]
    assert graph_of(write("a.csv", lines("{0},{1}", rows))).rows == rows


def test_row_numbers_are_told_from_the_ends_of_a_sparse_graph(write):
    rng = random.Random(0)
    rows = [(str(rng.randrange(10**6)), str(rng.randrange(10**6))) for _ in range(200)]
    assert graph_of(write("a.csv", lines("{n},{0},{1}", rows))).rows == rows


@pytest.mark.parametrize("separator", ",;|\t")
@pytest.mark.parametrize("line", [0, 9])
def test_prose_that_says_from_and_to_is_no_header(write, separator, line):
    pairs = [(a, b) for a in ("ann", "bo", "cy", "di") for b in ("ann", "bo", "cy", "di") if a != b]
    notes = ["a note from me to you" if n == line else "see you soon" for n in range(len(pairs))]
    rows = (separator.join((*pair, note)) + "\n" for pair, note in zip(pairs, notes, strict=True))
    assert graph_of(write("a.csv", "".join(rows))).rows == pairs


@pytest.mark.parametrize(
    ("text", "stops"),
    [
        ("0,1\n5,7\n7,0\n", True),
        ("0\t1\n5\t7\n7\t9\n", True),
        ("0,1,2\n0,7,0.5\n7,9,1.5\n", True),
        ("0,1\n0,2\n1,2\n", True),
        ("0,1\n0,2\n1,0\n", False),
        ("# edges\n0\t1\n0\t2\n1\t2\n", False),
        ("0 1\n5 7\n7 9\n", False),
    ],
)
def test_a_first_row_that_pandas_may_have_written_needs_evidence(text, stops, write):
    path = write("a.csv", text)
    assert len(graph_of(path, header=False).rows) == 3
    with pytest.raises(InputError, match="--header") if stops else nullcontext():
        assert len(graph_of(path).rows) == 3


@pytest.mark.parametrize("count", [2, 3, 30])
@pytest.mark.parametrize(
    ("top", "template"),
    [
        (",0,1\n", "{n},{0},{1}"),
        (",0,1,2\n", "{n},{0},{1},{w}"),
        ("column_0,column_1,column_2\n", "{0},{1},{w}"),
        ("_c0,_c1,_c2\n", "{0},{1},{w}"),
    ],
)
def test_the_ends_are_the_first_two_of_columns_numbered_from_0(top, template, count, write):
    rows = NUMBERS[:count]
    assert graph_of(write("a.csv", top + lines(template, rows))).rows == rows


@pytest.mark.parametrize(
    "top", ["column_0,column_1,column_2", "column_1,column_2,column_3", "_c0,_c1,_c2"]
)
def test_row_numbers_are_no_end_under_names_that_only_number_the_columns(top, write):
    rows = [(str(u), str(v)) for u in range(1, 10) for v in range(1, u)]
    assert graph_of(write("a.csv", f"{top}\n" + lines("{n},{0},{1}", rows))).rows == rows
    assert graph_of(write("b.csv", f"{top},\n" + lines("{n},{0},{1},", rows))).rows == rows


@pytest.mark.parametrize("cells", [("1.0", "0.5", "0.3", "0.2"), ("9", "5", "3", "2")])
def test_a_small_matrix_of_weights_from_pandas_is_no_edge_list(cells, write):
    text = ",0,1,2\n0,{0},{1},{2}\n1,{1},{0},{3}\n2,{2},{3},{0}\n".format(*cells)
    assert {end for row in graph_of(write("a.csv", text)).rows for end in row} == {"0", "1", "2"}


def test_a_few_numbered_rows_are_told_by_their_ids_or_put_to_the_user(write):
    rows = [("10", "20"), ("20", "30"), ("30", "10")]
    assert graph_of(write("a.csv", lines("{n},{0},{1}", rows))).rows == rows
    assert graph_of(write("b.txt", "1 2 1\n2 3 1\n3 1 1\n")).rows[0] == ("1", "2")
    with pytest.raises(InputError, match="--source-column"):
        graph_of(write("c.csv", "1,3,2\n2,2,1\n3,1,3\n"))


def test_a_path_whose_weights_count_up_is_not_taken_for_loops(write):
    rows = [(str(v), str(v + 1)) for v in range(9)]
    assert graph_of(write("a.txt", lines("{0} {1} {1}", rows))).rows == rows
