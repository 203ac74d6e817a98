"""Files that look like something else: each gives its answer, or a stop with its cure."""

import json
import lzma
import random
from contextlib import nullcontext

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.readers.reading import graph_of, text_of
from tests.readers.test_evidence import GRAPHS, jsonl, pairs
from warploom.errors import InputError
from warploom.readers.edges import edges_from_table

SMALL, NAMED = GRAPHS["small"], pairs([a + b for a in "ABCDEF" for b in "aeiou"], 150)
POSTS = [{"id": n, "text": f"bees build hive {n} in the old barn"} for n in range(6)]
TEXTS = [post["text"] for post in POSTS]
RIS = "TY  - JOUR\nTI  - Bees\nAU  - Ann\nAU  - Bo\nER  - \n\n"
BIB = "@article{key,\n title = {Bees},\n author = {Ann and Bo}\n}\n"


def csv(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    "rows",
    [
        [(n // 7 + 1, u, v) for n, (u, v) in enumerate(SMALL)],
        [(u, n % 6 + 1, v) for n, (u, v) in enumerate(SMALL)],
        [(u, n % 237, v) for n, (u, v) in enumerate(pairs(range(900), 3000))],
    ],
    ids=["small times", "relations", "many relations"],
)
def test_numbers_that_overlap_the_ids_are_not_taken_for_an_end(rows, write):
    with pytest.raises(InputError, match="--source-column"):
        graph_of(write("a.csv", csv(rows)))


def test_source_and_target_may_be_labels(write):
    rows = [("user_a", "user_b", "source", "target"), *((u, v, "web", "feed") for u, v in NAMED)]
    assert graph_of(write("a.csv", csv(rows))).rows == NAMED


def test_start_and_end_may_be_years(write):
    rows = [(*row, 1990 + n % 9, 1995 + n % 7) for n, row in enumerate(NAMED)]
    assert graph_of(write("a.csv", "person,partner,start,end\n" + csv(rows))).rows == NAMED


def test_a_frames_numbered_columns_are_no_names():
    sources, targets = ([int(end) for end in side] for side in zip(*SMALL, strict=True))
    frame = pa.table({"0": range(10**6, 10**6 + 200), "1": sources, "2": targets})
    edges = edges_from_table(frame)
    assert (edges.src.tolist(), edges.dst.tolist()) == (sources, targets)


def test_pandas_header_in_a_sheet_stops(tmp_path):
    book = openpyxl.Workbook()
    for row in [(0, 1), *SMALL]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="--header"):
        graph_of(tmp_path / "a.xlsx")
    assert graph_of(tmp_path / "a.xlsx", header=True).rows == SMALL


@pytest.mark.parametrize(
    ("rows", "top", "form"),
    [
        (NAMED, "", "{},{}"),
        (SMALL, "", "{},{},1"),
        (SMALL, "", "2024,{},{}"),
        (NAMED, "x,y\n", "{},{}"),
    ],
)
def test_small_parts_are_read_as_their_table_is(rows, top, form, write):
    for n in range(0, len(rows) + 10, 5):
        part = "".join(form.format(*row) + "\n" for row in rows[n : n + 5])
        folder = write(f"t/part-{n:05}.csv", part and top + part).parent
    assert graph_of(folder).rows == rows


def test_a_glob_reads_no_replaced_files_of_a_delta_table(tmp_path):
    deltalake = pytest.importorskip("deltalake")
    for end in (2, 3):
        deltalake.write_deltalake(tmp_path, pa.table({"src": [1], "dst": [end]}), mode="overwrite")
    with pytest.raises(InputError, match="Name that folder"):
        graph_of(tmp_path / "*.parquet")


@pytest.mark.parametrize(
    ("cell", "split"),
    [
        ('{a,"b, c"}', ","),
        ('c("a", "b, c")', ","),
        ("['a', 'b, c']", ","),
        ("('a', 'b, c')", ";"),
        ("['a' 'b, c']", " "),
        ("a\nb, c", "\\n"),
    ],
)
def test_a_printed_list_is_split_between_its_items(cell, split, write):
    path = write("a.csv", 'id,refs\nx,"{}"\ny,[]\n'.format(cell.replace('"', '""')))
    read = graph_of(path, source_column="id", target_column="refs", split=split)
    assert read.rows == [("x", "a"), ("x", "b, c")]


@pytest.mark.parametrize("cell", ["Doe J; Roe K", "W17|W18"])
@pytest.mark.parametrize("split", [None, ","])
def test_lists_of_ids_that_have_no_row_stop(cell, split, write):
    path = write("a.csv", "id,refs\n" + csv((f"p{n}", cell) for n in range(9)))
    with pytest.raises(InputError, match="--split"):
        graph_of(path, source_column="id", target_column="refs", split=split)


@pytest.mark.parametrize(("form", "joint"), [("{}", ","), ("{}", " "), ("{}@x.org", ", ")])
def test_a_late_list_with_commas_or_spaces_stops(form, joint, write):
    rows = [list(map(form.format, row)) for row in SMALL * 11]
    path = write("a.csv", "from,to\n" + csv(rows) + f'{rows[1][0]},"{joint.join(rows[0])}"\n')
    with pytest.raises(InputError, match="--split"):
        graph_of(path)


def test_null_among_integers_is_missing_in_lists_and_vertices(write):
    path = write("a.csv", "au,by,text\n1;2;NULL,NULL,a b\n(null);3;4,7,c d\n")
    assert graph_of(path, together_column="au", split=";").rows == [("1", "2"), ("3", "4")]
    assert text_of(path, vertex_column="by").column("vertex") == [None, "7"]


def test_null_among_names_is_missing_unless_the_file_shows_it_to_be_a_name(write):
    rows = [*NAMED, ("Aa", "NULL")]
    path = write("a.csv", "from,to\n" + csv(rows))
    with pytest.raises(InputError, match=r"line 152: expected two .*--edge-format table"):
        graph_of(path)
    assert graph_of(path, format="table").rows == rows
    quoted = [[f'"{cell}"' for cell in row] for row in [("from", "to"), *rows]]
    assert graph_of(write("b.csv", csv(quoted))).rows == rows
    assert graph_of(write("c.jsonl", jsonl({"from": u, "to": v} for u, v in rows))).rows == rows
    words = [("null", "void"), *rows]
    assert graph_of(write("d.csv", "from,to\n" + csv(words))).rows == words
    posts = write("e.csv", "by,text\nAnn,a b\nNULL,c d\n")
    assert text_of(posts, vertex_column="by").column("vertex") == ["Ann", None]


@pytest.mark.parametrize("start", ["https://doi.org/", "doi.org/", "http://www.doi.org/", "DOI "])
def test_a_doi_is_one_id_however_it_is_written(start, write):
    rows = [("10.1109/TVCG.1", "10.1000/b"), (f"{start}10.1000/B", "10.1109/tvcg.1")]
    read = graph_of(write("a.csv", "from,to\n" + csv([*rows, ("a.b", "A.b")])))
    assert read.rows == [rows[0], rows[0][::-1], ("a.b", "A.b")]


@pytest.mark.parametrize("at", [0, 2500])
@pytest.mark.parametrize(
    ("mark", "long"),
    [
        ("truncated", {"extended_tweet": {"full_text": "bees build hives"}}),
        ("truncated", {"retweeted_status": {"extended_tweet": {"full_text": "bees build hives"}}}),
        ("edit_history_tweet_ids", {"note_tweet": {"text": "bees build hives"}}),
    ],
)
def test_a_tweet_is_read_whole(at, mark, long, write):
    tweets = [{"text": "a b", mark: 0}] * at + [{"text": "bees bu…", mark: 1, **long}]
    path = write("a.jsonl", jsonl([*tweets, {"text": "c d", mark: 0}]))
    assert text_of(path).column("text") == [*["a b"] * at, "bees build hives", "c d"]


def test_a_tweet_is_read_whole_from_a_table(write, tmp_path):
    frame = pa.table({"text": ["be…", "c d"], "extended_tweet": [{"full_text": "bees"}, None]})
    pq.write_table(frame, tmp_path / "a.parquet")
    for path in (
        tmp_path / "a.parquet",
        write("a.csv", "text,extended_tweet.full_text\nbe…,bees\nc d,\n"),
    ):
        assert text_of(path).column("text") == ["bees", "c d"]


@pytest.mark.parametrize("at", [5, 2500])
@pytest.mark.parametrize(("old", "new"), [("id", "_id"), ("post_id", "tweet_id"), ("id", "uid")])
def test_an_id_whose_key_is_renamed_stops(at, old, new, write):
    posts = [{old if n < at else new: n, "text": "a b"} for n in range(at + 3)]
    with pytest.raises(InputError, match=f"line {at + 1}: expected the key '{old}'"):
        text_of(write("a.jsonl", jsonl(posts)))


def test_a_named_key_may_be_absent_but_not_renamed(write):
    path = write("a.jsonl", jsonl([*POSTS, {"id": 7, "reason": "taken down"}]))
    assert text_of(path, text_columns="text").column("text") == [*TEXTS, None]
    with pytest.raises(InputError, match="line 7: expected the key 'text'"):
        text_of(write("b.jsonl", jsonl([*POSTS, {"id": 7, "body": "a b"}])), text_columns="text")


@pytest.mark.parametrize(
    "work",
    [
        "{0}. J Bees. 2020;5:1.\n\nOn hives.\n\nDoe J.\n\nBees build\nhives.\n\nPMID: 9{0}\n\n\n",
        "{0}: Doe J. On hives. J Bees. 2020\nJan;5(7):1-5. PMID:\n9{0}.\n\n",
    ],
    ids=["abstract", "summary"],
)
def test_pubmeds_text_for_people_stops_unless_each_file_is_one_work(work, write):
    path = write("all/a.txt", "".join(map(work.format, (1, 2, 3))))
    for named in (path, path.parent):
        with pytest.raises(InputError, match="format PubMed"):
            text_of(named)
    assert text_of(write("one/a.txt", work.format(1)).parent).column("id") == ["a.txt"]
    assert len(text_of(write("a.txt", "1. Bees. PMID: 1\n2. Ants. PMID: 2\n")).records) == 2


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("order", ["tuv", "utv", "uvt"])
def test_the_ends_of_a_graph_with_nearly_two_sides_are_right_or_asked_for(order, seed, write):
    rng = random.Random(seed)
    rows = [(rng.randint(1, 20), rng.randint(18 if n % 9 else 21, 40)) for n in range(300)]
    rows = [(str(u), str(v)) for u, v in rows if u != v]
    cells = [{"t": n // 20 + 1, "u": u, "v": v} for n, (u, v) in enumerate(rows)]
    path = write("a.txt", csv(([row[key] for key in order] for row in cells), " "))
    with nullcontext() if order == "uvt" else pytest.raises(InputError, match="--source-column"):
        assert graph_of(path).rows == rows


def test_a_document_cannot_belong_to_a_list_of_vertices(write):
    with pytest.raises(InputError, match="--vertex-column"):
        text_of(write("a.ris", RIS), vertex_column="authors")
    alone = write("b.ris", RIS.replace("AU  - Bo\n", ""))
    assert text_of(alone, vertex_column="authors").column("vertex") == ["Ann"]


@pytest.mark.parametrize(
    ("read", "content", "message"),
    [
        (graph_of, "40 900\n" + csv(SMALL, " "), "declares 900 edges"),
        (graph_of, csv((f"INSERT INTO t VALUES({u}", f"{v});") for u, v in SMALL), "SQL dump"),
        (graph_of, b"\x02!L\x18\xc0\x02\0\0" + csv(SMALL).encode(), "binary data"),
        (graph_of, "from,to\nAyşe,Çağlar\nİbrahim,Ayşe\n".encode("cp1254"), "--encoding"),
        (graph_of, lzma.compress(csv(SMALL).encode()) + bytes(8), "xz -d"),
        (text_of, "%0 Journal Article\n%T Bees\n\n" * 3, "EndNote"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_file_that_would_be_misread_is_refused(read, content, message, write):
    with pytest.raises(InputError, match=message):
        read(write("a", content))


def test_igraphs_names_and_networkxs_dicts_give_the_named_edges(write, as_if_large):
    names = sorted({name for row in NAMED for name in row})
    xml = '<graphml><key id="v_name" for="node" attr.name="name"/><graph>\n'
    xml += "".join(f'<node id="n{n}">\n<data key="v_name">{n}</data>\n</node>' for n in names)
    xml += "".join(f'<edge source="n{u}" target="n{v}"/>\n' for u, v in NAMED)
    assert graph_of(write("a.graphml", xml + "</graph></graphml>")).rows == NAMED
    dicts = {name: {v: {"weight": 1} for u, v in NAMED if u == name} for name in names}
    assert set(graph_of(write("a.json", json.dumps(dicts))).rows) == set(NAMED)


@pytest.mark.parametrize(
    "values",
    [
        [
            {"data": post, "includes": {"users": [{"bio": "a keeper of bees " * 4}]}}
            for post in POSTS
        ],
        [{"id": f"request{n}", "data": POSTS[n : n + 3]} for n in (0, 3)],
    ],
)
def test_posts_are_found_beside_what_an_api_adds(values, write):
    assert text_of(write("a.jsonl", jsonl(values))).column("text") == TEXTS


def test_an_empty_last_page_holds_no_records(write):
    works = [post | {"referenced_works": [9]} for post in POSTS]
    for name, results in [("p/1.json", works), ("p/2.json", [])]:
        page = {"meta": {"next_cursor": "abc"}, "results": results}
        folder = write(name, json.dumps(page)).parent
    assert text_of(folder).column("text") == TEXTS
    assert len(graph_of(folder).rows) == len(POSTS)


@pytest.mark.parametrize("printed", [json.dumps, str, lambda index: index])
def test_an_inverted_abstract_is_put_in_order_outside_json(printed, tmp_path):
    index = printed({"bees": [0, 2], "like": [1]})
    frame = pa.table({"title": ["On", "Off"], "abstract_inverted_index": [index, None]})
    pq.write_table(frame, tmp_path / "a.parquet")
    assert text_of(tmp_path / "a.parquet").column("text") == ["On\nbees like bees", "Off"]


@pytest.mark.parametrize(
    "content",
    [
        ("Record #1 of 3\n" + RIS) * 3,
        "This file was created with JabRef 2.10.\n\n" + BIB * 3,
        BIB.replace("key", "van der key") * 3,
    ],
    ids=["cochrane", "jabref", "scopus"],
)
def test_a_bibliography_is_told_under_a_sentence(content, write):
    assert text_of(write("a.txt", content)).column("text") == ["Bees"] * 3


def test_bibtex_keeps_a_bodys_name_and_the_words_in_macros(write):
    entry = BIB.replace("Bees", r"\texttt{Bees} \href{http://a}{at \emph{home}}")
    path = write("a.bib", entry.replace("Bo", "{Food and Drug} and others"))
    assert graph_of(path, together_column="authors").rows == [("Ann", "Food and Drug")]
    assert text_of(path).column("text") == ["Bees at home"]


@pytest.mark.parametrize(
    ("separator", "cell", "text"),
    [
        (",", r"see domain\tom", r"see domain\tom"),
        ("\t", r"$\theta \times \nu$", r"$\theta \times \nu$"),
        ("\t", r"in C:\new\table", r"in C:\new\table"),
        (",", "one_x000D_two", "one\ntwo"),
        (",", "[No abstract available]", None),
    ],
)
def test_only_a_formats_own_marks_are_taken_from_a_text(separator, cell, text, write):
    path = write("a.csv", csv([("id", "text"), *enumerate([*TEXTS, cell])], separator))
    assert text_of(path).column("text") == [*TEXTS, text]


def test_line_breaks_that_many_rows_of_a_csv_escape_are_no_words(write):
    path = write("a.csv", csv([("id", "text"), *enumerate([r"up\nnorth"] * 3)]))
    assert text_of(path).column("text") == ["up\nnorth"] * 3


def test_a_header_that_comes_again_may_differ_in_case_but_not_in_order(write):
    text = "source,target\n" + csv(NAMED) + "Source,Target\n" + csv(NAMED)
    assert graph_of(write("a.csv", text)).rows == NAMED * 2
    rows = [
        ("Which of our hives did you like the most, and why?\\n" * 30, "text"),
        *enumerate(TEXTS),
    ]
    assert text_of(write("c.tsv", csv(rows * 2, "\t")), header=True).column("text") == TEXTS * 2
    text = csv([("id", "text"), *enumerate(TEXTS), ("text", "id"), ("more bees", 9)])
    with pytest.raises(InputError, match=r"line 8: .*another order"):
        text_of(write("b.csv", text))


def test_another_files_header_is_no_edge_unless_the_user_says_so(write):
    path = write("a.csv", "source,target\n" + csv(NAMED) + "From,To\n" + csv(NAMED))
    with pytest.raises(InputError, match=rf"line {len(NAMED) + 2}: .*another header"):
        graph_of(path)
    assert graph_of(path, header=False, skip_lines=1).rows == [*NAMED, ("From", "To"), *NAMED]


def test_a_papers_credits_are_not_its_text(write):
    credit = "J Bees and Other Things 2020 Jan and so on " * 9
    rows = [("Title", "Authors", "Citation", "References"), *((t, *[credit] * 3) for t in TEXTS)]
    assert text_of(write("a.csv", csv(rows))).column("text") == TEXTS


LINK = '<node id="a"/><node id="b"/><edge source="a" target="b"/>'


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        ("a.graphml", f"<graphml><graph>{LINK}</graph><graph>{LINK}</graph></graphml>", "second"),
        ("a.gexf", f'<gexf><graph><edges count="5">{LINK}</edges></graph></gexf>', "declares 5"),
    ],
)
def test_two_graphs_or_fewer_edges_than_declared_stop(write, name, content, told):
    with pytest.raises(InputError, match=told):
        graph_of(write(name, content))


def test_a_graph_inside_a_node_is_part_of_the_whole(write):
    nested = f'<graphml><graph><node id="g"><graph>{LINK}</graph></node></graph></graphml>'
    assert graph_of(write("a.graphml", nested)).rows == [("a", "b")]


@pytest.mark.parametrize(
    ("cells", "kept"), [(["1.1", "1.10"], ["1.1", "1.10"]), (["1.2", "1.10"], [1.2, 1.1])]
)
def test_a_kept_column_stays_text_if_numbers_would_merge_its_values(write, cells, kept):
    file = write("a.csv", csv([("text", "v"), *zip(TEXTS, cells, strict=False)]))
    assert text_of(file, keep_columns="v").column("v") == kept


@pytest.mark.parametrize("name", ["a.csv", "year=2024/a.csv"])
def test_a_row_may_end_before_a_title_that_nobody_asked_for(name, write):
    path = write(f"all/{name}", "id,text,title\n1,ants dig,Ants\n2,bees fly\n3,cats nap,Cats\n")
    read = text_of(path.parents[name.count("/")])
    assert read.column("text") == ["ants dig", "bees fly", "cats nap"]
    assert read.column("title") == ["Ants", None, "Cats"]
    with pytest.raises(InputError, match="line 3: expected 3 fields"):
        text_of(path, text_columns=["title", "text"])
