"""Files that could be read in two ways are read as the rest of the file shows, or stop."""

import csv
import io
import json
import random

import openpyxl
import pytest
import python_calamine

from tests.readers.reading import graph_of, plain_text, text_of
from tests.readers.test_evidence import jsonl
from tests.readers.test_near_misses import POSTS, TEXTS
from tests.readers.test_sources import zipped
from warploom.errors import InputError
from warploom.params.inputs import TextInput
from warploom.readers.corpora import storing
from warploom.readers.text import spilled


def tsv(rows):
    csv.writer(out := io.StringIO(), delimiter="\t", lineterminator="\n").writerows(rows)
    return out.getvalue()


@pytest.mark.parametrize("above", [2, 300])
@pytest.mark.parametrize(
    "cell", ["bees fly\n\tand sting", "to do:\n1.\tfeed bees\n2.\ttake honey", "ranks\n0\tbees"]
)
def test_a_quoted_cell_is_whole_if_its_lines_are_unlike_rows(cell, above, write, as_if_large):
    texts = [*(TEXTS * 50)[:above], cell, *TEXTS]
    assert text_of(write("a.tsv", tsv([("id", "text"), *enumerate(texts)]))).column("text") == texts


def test_lines_between_two_stray_quotes_are_rows_if_they_look_so(write):
    texts = [*TEXTS, '"Open and', "nothing here", 'five inches"']
    path = write("a.tsv", "id\ttext\n" + "".join(f"{n}\t{t}\n" for n, t in enumerate(texts)))
    assert text_of(path).column("text") == texts


def test_quoted_lines_that_nothing_tells_from_rows_stop(write):
    rows = [
        ("title", "text"),
        *((f"On {t}", t) for t in TEXTS),
        ("On us", "we fly\nOn ants\twe dig"),
    ]
    path = write("a.tsv", tsv(rows))
    with pytest.raises(InputError, match=r"line 8: .*--quotes.*--no-quotes"):
        text_of(path)
    assert text_of(path, quotes=True).column("text") == [*TEXTS, rows[-1][1]]
    assert text_of(path, quotes=False).column("text") == [*TEXTS, '"we fly', 'we dig"']


@pytest.mark.parametrize("item", ["100{}", "97800000{:05}", "book{}"])
@pytest.mark.parametrize(
    ("rows", "days", "users"), [(60, 12, 50), (300, 30, 50), (300, 365, 50), (2500, 9000, 400)]
)
def test_a_time_before_a_user_and_an_item_is_no_end(rows, days, users, item, write):
    rng = random.Random(0)
    bought = [(str(rng.randint(1, users)), item.format(rng.randint(1, 600))) for _ in range(rows)]
    times = sorted(rng.randint(1, days) for _ in bought)
    path = write("a.tsv", tsv((time, *row) for time, row in zip(times, bought, strict=True)))
    with pytest.raises(InputError, match="--source-column"):
        graph_of(path)
    assert graph_of(path, source_column=2, target_column=3).rows == bought


@pytest.mark.parametrize("size", [40, 300, 3000])
@pytest.mark.parametrize("order", [1, -1], ids=["child first", "parent first"])
def test_a_weighted_tree_needs_no_flag(size, order, write):
    rng = random.Random(0)
    edges = [(str(child), str(rng.randrange(child)))[::order] for child in range(1, size)]
    path = write("a.tsv", tsv((*edge, rng.randint(1, 10_000)) for edge in edges))
    assert graph_of(path).rows == edges


def test_a_full_tree_is_not_taken_for_numbered_edges(write):
    rng = random.Random(0)
    edges = [(str(child), str(child // 2)) for child in range(2, 3000)]
    assert graph_of(write("a.tsv", tsv((*e, rng.randint(1, 99)) for e in edges))).rows == edges
    rows = [(child, (child - 1) // 2, child * 37 % 100 + 1) for child in range(1, 200)]
    with pytest.raises(InputError, match="--source-column"):
        graph_of(write("b.tsv", tsv(rows)))


@pytest.mark.parametrize("loops", [1, 8])
def test_sorted_edges_with_weights_and_a_few_loops_need_no_flag(loops, write):
    rng = random.Random(0)
    edges = [*(rng.sample(range(300), 2) for _ in range(2400)), *([n, n] for n in range(loops))]
    edges = [(str(u), str(v)) for u, v in sorted(edges)]
    assert graph_of(write("a.tsv", tsv((*e, rng.randint(1, 50)) for e in edges))).rows == edges


@pytest.mark.parametrize("both_ways", [False, True])
@pytest.mark.parametrize("rows", [100, 2500])
def test_the_top_of_a_sorted_weighted_graph_needs_no_flag(rows, both_ways, write):
    rng = random.Random(0)
    edges = {(0, 1), *(tuple(sorted(rng.sample(range(5000), 2))) for _ in range(30_000))}
    edges |= {(v, u) for u, v in edges if both_ways}
    edges = [(str(u), str(v)) for u, v in sorted(edges)[:rows]]
    assert graph_of(write("a.tsv", tsv((*e, rng.randint(1, 99)) for e in edges))).rows == edges


def test_weights_as_high_as_the_ids_are_no_end_at_the_top_of_a_graph(write):
    rng = random.Random(0)
    edges = {(0, 1), *((rng.randrange(5), rng.randrange(5, 5000)) for _ in range(300))}
    edges = [(str(u), str(v)) for u, v in sorted(edges)]
    path = write("a.tsv", tsv((*edge, rng.randint(50, 5000)) for edge in edges))
    with pytest.raises(InputError, match="--source-column"):
        graph_of(path)


def test_contacts_sorted_by_their_step_and_first_end_need_no_flag(write):
    rng = random.Random(0)
    people = range(100, 160)
    rows = [(t, u, rng.choice(people)) for t in range(50) for u in sorted(rng.sample(people, 5))]
    assert graph_of(write("a.tsv", tsv(rows))).rows == [(str(u), str(v)) for _, u, v in rows]


def test_days_before_sorted_users_are_no_top_of_a_graph(write):
    rng = random.Random(0)
    visits = sorted({(rng.randint(1, 30), rng.randint(1, 500)) for _ in range(300)})
    with pytest.raises(InputError, match="--source-column"):
        graph_of(write("a.tsv", tsv((*visit, rng.randint(1, 99)) for visit in visits)))


@pytest.mark.parametrize("shard_bytes", [1, 1 << 20])
def test_an_archive_keeps_titles_that_its_first_file_lacks(shard_bytes, write, monkeypatch):
    monkeypatch.setattr(storing, "_SHARD_BYTES", shard_bytes)
    files = {"a.csv": "id,text\n1,ants dig\n", "b.csv": "id,title,text\n2,Bees,bees fly\n"}
    path = write("all.zip", zipped(files | {"c.csv": "id,text\n3,cats nap\n"}))
    assert text_of(path).column("title") == [None, "Bees", None]
    with spilled(TextInput(paths=[path])) as documents:
        assert plain_text(documents).column("title") == [None, "Bees", None]


@pytest.mark.parametrize(
    ("plain", "escaped"),
    [
        ("10.1109/TVCG.1", "https://doi.org/10.1109%2FTVCG.1"),
        ("10.1109/TVCG.1", "10.1109%2ftvcg.1"),
        ("10.1002/(SICI)1<5::é>", "http://dx.doi.org/10.1002/%28SICI%291%3C5::%C3%A9%3E"),
        ("10.1000/a%2Fb", "https://doi.org/10.1000%2Fa%252Fb"),
    ],
)
def test_the_escapes_of_an_address_are_no_part_of_a_doi(plain, escaped, write):
    rows = [("from", "to"), (plain, "10.1000/a/b"), ("10.1000/c", escaped)]
    assert graph_of(write("a.tsv", tsv(rows))).rows == [rows[1], ("10.1000/c", plain)]


def test_a_stray_cell_is_refused_before_its_sheet_is_loaded(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    for row in [("id", "text"), *enumerate(TEXTS)]:
        book.active.append(row)
    book.active["XFD1048576"].number_format = "0.0"  # an empty cell does not count
    notes = book.create_sheet("Notes")
    notes["A1"], notes["CA900000"], notes.sheet_state = "x", "y", "hidden"
    book.save(path := tmp_path / "a.xlsx")
    assert text_of(path).column("text") == TEXTS
    notes.sheet_state = "visible"
    book.save(path)
    assert text_of(path, sheet="sheet").column("text") == TEXTS
    monkeypatch.setattr(python_calamine, "CalamineWorkbook", None)
    with pytest.raises(InputError, match=r"stray cell.*'Notes'.*column CA and row 900,000"):
        text_of(path)


@pytest.mark.parametrize(
    "record",
    [
        {"id": 9, "error": "the post was taken down"},
        {"id": 9, "error": {"message": "rate limit passed"}},
        {"user_id": 9, "text": None},
    ],
)
def test_an_error_is_no_text_and_a_users_id_is_no_posts(record, write):
    assert text_of(write("a.jsonl", jsonl([*POSTS, record]))).column("text") == [*TEXTS, None]


@pytest.mark.parametrize(
    "value", [{"error": None, "posts": POSTS}, {"errors": ["one is gone"], "data": POSTS}]
)
def test_records_beside_a_key_for_errors_are_no_error_page(value, write):
    assert text_of(write("a.json", json.dumps(value))).column("text") == TEXTS
