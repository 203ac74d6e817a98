"""Edge lists in every dialect give the same edges, or a message that names the cause."""

import json
import random

import openpyxl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

from tests.readers.reading import graph_of, plain_graph
from warploom.errors import InputError
from warploom.readers.edges import edges_from_table

_random = random.Random(0)
NUMBERS = [tuple(str(v) for v in _random.sample(range(100, 112), 2)) for _ in range(30)]
_NAMES = ["Ann", "Bob", "Cy", "Dee", "Eve", "Flo", "Gus", "Hal"]
NAMES = [tuple(_random.sample(_NAMES, 2)) for _ in range(30)]


def lines(template, rows):
    return "".join(template.format(*row, n=n, w=n % 4 + 1) + "\n" for n, row in enumerate(rows))


LAYOUTS = {
    "spaces": ("", "{0} {1}"),
    "aligned": ("", "  {0}   \t{1}  "),
    "two tabs": ("", "{0}\t\t{1}"),
    "tabs and weights": ("", "{0}\t{1}\t{w}"),
    "comma and space": ("", "{0}, {1}"),
    "pipes": ("", "{0}|{1}|0.5"),
    "decimal commas": ("", "{0};{1};{w},5"),
    "spaces and decimal commas": ("", "{0} {1} {w},5"),
    "quoted": ('"source","target"\n', '"{0}","{1}"'),
    "padded quotes": ("source , target\n", '"{0}" , "{1}"'),
    "single quotes": ("", "'{0}','{1}'"),
    "arrows": ("", "{0} -> {1}"),
    "cytoscape": ("", "{0}\tpp\t{1}"),
    "networkx": ("", "{0} {1} {{}}"),
    "networkx data": ("", "{0} {1} {{'weight': {w}, 'colour': 'dark red'}}"),
    "networkx commas": ("", "{0},{1},{{'weight': {w}, 'a': 1}}"),
    "remarks": ("# made by hand\n\n", "{0} {1}  # seen, twice"),
    "snap": ("# Undirected graph\n# Nodes: 12 Edges: 30\n# FromNodeId\tToNodeId\n", "{0}\t{1}"),
    "konect": ("% sym positive\n% 30 12 12\n", "{0} {1} 1 17000000{n:02}"),
    "tight comment": ("#source,target\n", "{0},{1}"),
    "names in a comment": ("# weight source target\n", "{w} {0} {1}"),
    "gephi": ("Id,Type,Weight,Source,Target\n", "{n},Undirected,{w},{0},{1}"),
    "capitals": ("WEIGHT;SRC;DST\n", "{w};{0};{1}"),
    "target first": ("to,from\n", "{1},{0}"),
    "neo4j": (":START_ID,:TYPE,:END_ID\n", "{0},KNOWS,{1}"),
    "dates first": ("start_date,end_date,start_stop,end_stop\n", "2024-01-01,2024-01-02,{0},{1}"),
    "numbered names": ("score,protein1,protein2\n", "{w},{0},{1}"),
    "things": ("employee,manager\n", "{0},{1}"),
    "unknown names": ("giver,taker,strength\n", "{0},{1},{w}"),
    "unknown names and index": (",giver,taker\n", "{n},{0},{1}"),
    "pandas' own names": (",0,1\n", "{n},{0},{1}"),
    "R": ('"V1" "V2"\n', '"{n}" "{0}" "{1}"'),
    "row numbers": ("", "{n},{0},{1}"),
    "weight first": ("", "0.{w},{0},{1}"),
    "date first": ("", "2024-01-1{w},{0},{1}"),
    "title": ("Who knows whom, 2024\n\nsource,target\n", "{0},{1}"),
    "title and row numbers": ("Who knows\n\n,source,target\n", "{n},{0},{1}"),
    "padded title": ("Who knows whom;;\n;;\ngiver;taker;strength\n", "{0};{1};{w}"),
    "details": ("Exported:,today\nRows:,30\n\nsource,target\n", "{0},{1}"),
    "excel's separator": ("sep=;\nsource;target\n", "{0};{1}"),
    "units": ("source,target,length\n(id),(id),(km)\n", "{0},{1},{w}"),
    "trailing separator": ("source,target\n", "{0},{1},"),
    "rows of separators": ("source,target,weight\n", "{0},{1},1\n,,"),
    "markdown": ("| from | to |\n|------|----|\n", "| {0} | {1} |"),
    "french": ("poids;source;cible\n", "{w};{0};{1}"),
    "one known word": ("paper,cites\n", "{0},{1}"),
    "letters": ("x,y\n", "{0},{1}"),
    "ids of the rows": ("id,user_id,friend_id\n", "{n}7,{0},{1}"),
    "a filtered index": (",giver,taker\n", "{n}7,{0},{1}"),
    "two indexes": ("Unnamed: 0.1,Unnamed: 0,giver,taker\n", "{n},{n},{0},{1}"),
    "numbered by #": ("#\tgiver\ttaker\n", "{n}\t{0}\t{1}"),
    "title and no header": ("Who knows whom\n", "{0},{1}"),
    "tuples": ("", "({0}, {1})"),
    "quoted tuples": ("", "('{0}', '{1}'),"),
    "statements": ("", "{0} -- {1};"),
    "json lines": ("", '{{"w": {w}, "target": "{1}", "source": "{0}"}}'),
    "nested json": ("", '{{"from": {{"id": "{0}"}}, "to": {{"id": "{1}"}}}}'),
    "json pairs": ("", '["{0}", "{1}"]'),
}


@pytest.mark.parametrize("rows", [NUMBERS, NAMES], ids=["numbers", "names"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_gives_the_rows_and_accounts_for_each_line(layout, rows, write):
    top, template = LAYOUTS[layout]
    text = top + lines(template, rows)
    read = graph_of(write("edges.txt", text))
    assert read.rows == rows
    assert read.report.rows + sum(read.report.skipped.values()) == text.count("\n")


@pytest.mark.parametrize("end", ["\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_line_ends_and_encodings_change_nothing(end, encoding, write):
    rows = [("Zoë", "Køln"), *NAMES, ("Zoë", "Ann")]
    text = ("source\ttarget\n" + lines("{0}\t{1}", rows)).replace("\n", end).rstrip()
    assert graph_of(write("edges.txt", text.encode(encoding))).rows == rows


@pytest.mark.parametrize(
    "ids",
    [
        ["NA", "null", "None", "nan", "N/A", "true"],
        ["7", "07", "007", "0", "00", "-0"],
        ["+4915112", "4915112", "0x10", "16", "1e3", "1000"],
        [str(2**64), str(2**64 + 1), str(-(2**63) - 1), str(2**63), "1", str(10**40)],
        ["1.1", "1.10", "1.0", "1", "1.00", "2"],
        ["#python", "#rust", "C#", "%C3%81ed", "go", "zig"],
        ["source", "target", "from", "to", "a", "b"],
        ["node1", "node2", "node3", "node4", "node5", "node6"],
        ["O'Neil", "5'11", "D'Arc", "(x)", "a:b", "[1]"],
    ],
    ids=lambda ids: ids[0],
)
@pytest.mark.parametrize("separator", [",", "\t", " "])
def test_ids_are_kept_as_written(ids, separator, write):
    rows = [(a, b) for at, a in enumerate(ids) for b in ids[at + 1 :]]
    assert graph_of(write("edges", lines("{0}" + separator + "{1}", rows))).rows == rows


@pytest.mark.parametrize("template", ["{0},{1:.1f}", "{0:.18e} {1:.18e}", "{0},{1:g}"])
def test_whole_numbers_written_as_floats_are_the_same_vertices(template, write):
    rows = [(1, 2), (2, 1000000), (1000000, 1), (1, 3)]
    read = graph_of(write("edges.csv", lines(template, rows)))
    assert read.rows == [(str(a), str(b)) for a, b in rows]


def test_composed_and_decomposed_accents_are_one_vertex(write):
    read = graph_of(write("edges.csv", "source,target\nZo\u00eb,a\nZoe\u0308,b\n"))
    assert read.vertices == {"Zo\u00eb", "a", "b"}


def test_ids_that_differ_only_in_case_stay_apart_with_a_warning(write, caplog):
    assert len(graph_of(write("edges.csv", "source,target\nAnn,b\nann,b\n")).vertices) == 3
    assert "'Ann' and 'ann'" in caplog.text


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        (
            '"New York" Boston\nBoston "St. \\"A\\" B"\n',
            [("New York", "Boston"), ("Boston", 'St. "A" B')],
        ),
        ("(0, 0) (0, 1) {}\n(0, 1) (1, 1) {}\n", [("(0, 0)", "(0, 1)"), ("(0, 1)", "(1, 1)")]),
        ("Doe, J;Roe, R\nRoe, R;Poe, E\n", [("Doe, J", "Roe, R"), ("Roe, R", "Poe, E")]),
        ('5" disk\tb\nb\t"big\n', [('5" disk', "b"), ("b", '"big')]),
        ("1 2\n2\t3\n3  1 0.5\n", [("1", "2"), ("2", "3"), ("3", "1")]),
        ("a b\n", [("a", "b")]),
        ("1,000\t2,000\n2,000\t3,000\n", [("1,000", "2,000"), ("2,000", "3,000")]),
        ("from,to\na,b\n\ufefffrom,to\nb,c\n", [("a", "b"), ("b", "c")]),
        ("a,b\n#a,c\nb,c\nc,a\n", [("a", "b"), ("b", "c"), ("c", "a")]),
        ("3 4\n1 2\n2 3\n3 1\n1 3\n", [("1", "2"), ("2", "3"), ("3", "1"), ("1", "3")]),
        ("My network\n\n1 2\n2 3\n", [("1", "2"), ("2", "3")]),
        ("1 - 2\n2 - 3\n", [("1", "2"), ("2", "3")]),
        (" a | b \n---+---\n 1 | 2\n 2 | 3\n(2 rows)\n", [("1", "2"), ("2", "3")]),
        ("id,parent_id,depth\n1,0,1\n2,1,2\n", [("1", "0"), ("2", "1")]),
        ("07.1 07.2 1 5\n07.2 07.3 1 6\n", [("07.1", "07.2"), ("07.2", "07.3")]),
        ("1 2\n2 3\n\x1a", [("1", "2"), ("2", "3")]),
    ],
)
def test_awkward_small_files(text, rows, write):
    assert graph_of(write("edges.txt", text)).rows == rows


GOOD = lines("{0} {1} 0.5", NUMBERS)
CSV = "source,target,weight\n" + lines("{0},{1},1", NAMES)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GOOD + "17\n" + GOOD, "line 31: expected 3 fields"),
        (GOOD + "1 2 0.5 3 4 0.5\n" + GOOD, "line 31: expected 3 fields"),
        (GOOD + "connection was reset\n" + GOOD, "line 31: expected 3 fields"),
        (GOOD + "101 1", "line 31: .*cut off"),
        (lines("{0} {1}", NAMES) + "New York Ann\n", "line 31: expected 2 fields"),
        (CSV + "Doe, J,Ann,1\n", "line 32: expected 3 fields"),
        (CSV + "Ann,,1\n", "line 32: expected two vertex ids"),
        (CSV + 'Ann,"Bob,1\nCy,Dee,1\n', "line 32: expected quotes in pairs"),
        (CSV + '"Ann,Bob,1\nCy",Dee,1\n', "line 32: expected no line break"),
        (CSV + "Ann,1.23457E+15,1\n", "line 32: .*lost digits"),
        (GOOD + "#N/A 101 1\n", "line 31: .*spreadsheet's error"),
        (CSV + "Ann,#N/A,1\n", "line 32: .*spreadsheet's error"),
        (
            '{"source": 1, "target": 2}\n{"source": 1\n{"source": 3, "target": 2}\n',
            "line 2: .*JSON",
        ),
        (
            '{"source": 1\n{"source": 1, "target": 2}\n{"source": 3, "target": 2}\n',
            "line 1: .*JSON",
        ),
    ],
)
def test_a_bad_line_stops_the_run_or_is_counted_and_kept(text, message, write):
    path = write("edges.txt", text)
    with pytest.raises(InputError, match=f"edges.txt, {message}.*--bad-lines skip"):
        graph_of(path)
    report = graph_of(path, bad_lines="skip").report
    with open(report.bad_lines) as kept:  # noqa: PTH123
        (entry,) = map(json.loads, kept)
    assert (report.skipped["bad"], f"line {entry['place']}") == (1, message.partition(":")[0])


def test_cells_that_list_neighbours_are_not_taken_for_ids(write):
    with pytest.raises(InputError, match="lists of neighbours"):
        graph_of(write("a.csv", 'node,friends\n1,"[2, 3]"\n2,"[1, 3]"\n3,"[1, 2]"\n'))


def test_lines_to_skip_and_a_comment_mark_can_be_given(write):
    path = write("edges.txt", "9 9\n;a b\n#a b\nb c\n")
    assert graph_of(path, skip_lines=1, comment=";").rows == [("#a", "b"), ("b", "c")]


@pytest.mark.parametrize(
    "kinds",
    [
        (pa.int32(), pa.int32()),
        (pa.uint8(), pa.int64()),
        (pa.uint64(), pa.float64()),
        (pa.float32(), pa.string()),
        (pa.decimal128(20, 0), pa.large_string()),
    ],
    ids=str,
)
def test_parquet_arrow_and_frames_take_ids_of_any_type(kinds, tmp_path):
    src, dst = (pa.array(map(int, side)) for side in zip(*NUMBERS, strict=True))
    table = pa.table({"weight": src, "to": dst.cast(kinds[0]), "from": src.cast(kinds[1])})
    pq.write_table(table, tmp_path / "a", row_group_size=7)
    pyarrow.feather.write_feather(table, tmp_path / "b", chunksize=7)
    with pa.ipc.new_stream(tmp_path / "c", table.schema) as stream:
        stream.write_table(table)
    assert [graph_of(tmp_path / name).rows for name in "abc"] == [NUMBERS] * 3
    assert plain_graph(edges_from_table(table)).rows == NUMBERS


def test_typed_ids_lose_nothing(tmp_path):
    wide = pa.array([2**64 - 1, 2**63], pa.uint64())
    table = pa.table({"a": wide, "b": pa.array(["x", "x"]).dictionary_encode()})
    pq.write_table(table, tmp_path / "edges.parquet")
    assert graph_of(tmp_path / "edges.parquet").vertices == {str(2**64 - 1), str(2**63), "x"}


@pytest.mark.parametrize("missing", [None, float("nan"), 1e17])
def test_a_missing_or_rounded_id_in_parquet_is_a_bad_row(missing, tmp_path):
    pq.write_table(pa.table({"src": [1, 2, missing], "dst": [2, 3, 1]}), tmp_path / "e.parquet")
    with pytest.raises(InputError, match="row 3"):
        graph_of(tmp_path / "e.parquet")


def test_a_workbook_gives_the_sheet_that_holds_edges(tmp_path):
    book = openpyxl.Workbook()
    for name in _NAMES:
        book.active.append([name, "a person"])
    sheet = book.create_sheet("Links")
    for row in [["Links"], [], ["Source", "Target"], *([int(a), float(b)] for a, b in NUMBERS)]:
        sheet.append([None, *row])
    book.save(tmp_path / "graph.xlsx")
    assert graph_of(tmp_path / "graph.xlsx").rows == NUMBERS
    assert len(graph_of(tmp_path / "graph.xlsx", sheet="sheet").rows) == len(_NAMES)
    with pytest.raises(InputError, match="'Links'"):
        graph_of(tmp_path / "graph.xlsx", sheet="Edges")


@pytest.mark.parametrize("odd", ["007 1", "1 -0", "+7 1", "1 x", f"{10**19} 1", "1\t 2 ", "1 2.5"])
def test_the_integer_scanner_changes_no_id(odd, write, as_if_large):
    plain = lines("{0} -{1}", NUMBERS) * 40
    text = plain + odd + "\n\n# so far\n" + plain
    rows = [tuple(line.split()) for line in text.splitlines() if line and line[0] != "#"]
    read = graph_of(write("edges.txt", text))
    assert (read.rows, read.report.skipped) == (rows, {"blank": 1, "comment": 1})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Not Found", "error page"),
        ('{"error": "no such key", "code": 404}\n', "error page"),
        ("1 1 1 2 2 3 4\n2 3 4 3 5 4 5\n", "an edge a column"),
    ],
)
def test_what_only_looks_like_edges_is_refused(text, message, write):
    with pytest.raises(InputError, match=message):
        graph_of(write("a.txt", text))


@pytest.mark.parametrize("separator", ",\t")
def test_a_name_may_start_like_a_comment(separator, write):
    rows = [tuple(name.replace("Ann", "# 1 fan") for name in row) for row in NAMES]
    text = "# who knows whom\n" + lines("{0}" + separator + "{1}", rows)
    assert graph_of(write("edges.txt", text)).rows == rows


def test_with_no_comment_mark_a_short_row_is_a_bad_one(write):
    with pytest.raises(InputError, match="line 32"):
        graph_of(write("a.csv", CSV + "#metoo\n"), comment="none")


def test_a_row_of_totals_is_left_out_unless_it_is_an_edge(write):
    read = graph_of(write("a.csv", CSV + "Total,Ann,1\nTotal,,31\n"))
    assert (read.rows, read.report.skipped["totals"]) == ([*NAMES, ("Total", "Ann")], 1)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("from,to,n\nAnn,Bo,1\nBo,Cy,2\nTotal,2,3\n", 2),
        ("from,to,n\nAnn,Bo,1\nBo,Cy,2\nTotal,Total,9\nCy,Di,1\n", 3),
        ("from,to,n\nAnn,Bo,1\nBo,Cy,2\n,Total,3\n", 2),
        ("from,to,n\nAnn,Bo,1\nBo,Cy,2\nGrand Total,All,3\n", 2),
        ("from,to\n1,2\n2,3\nTotal,2\n", 2),
        ("from,to\nShell,2\nEni,3\nTotal,5\n", 2),
        ("from,to\nShell,2\nEni,3\nTotal,4\n", 3),
        ("from,to,n\nShell,Eni,1\nEni,BP,2\nTotal,BP,3\n", 3),
    ],
)
def test_totals_are_told_though_they_fill_both_ends(text, rows, write):
    assert len(graph_of(write("a.csv", text)).rows) == rows


def test_skipping_every_line_is_not_blamed_on_the_file(write):
    with pytest.raises(InputError, match=r"empty below line 5.*--skip-lines"):
        graph_of(write("a.txt", "1 2\n2 3\n"), skip_lines=5)


@pytest.mark.parametrize(
    ("text", "lacking"), [("[]", "edges"), ('{"nodes": [], "links": []}', "records")]
)
def test_json_without_records_is_called_empty(text, lacking, write):
    with pytest.raises(InputError, match=f"empty of {lacking}"):
        graph_of(write("a.json", text))
