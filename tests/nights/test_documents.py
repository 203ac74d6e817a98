"""Repeats, corrections, deletions and windows, as the direct calls and a run see them."""

import csv
import json
import zipfile
from datetime import UTC, date, datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import warploom
from tests.pipeline.steps import run_steps
from warploom.doubts import collecting
from warploom.errors import InputError
from warploom.params.inputs import TextInput
from warploom.params.timing import Timing
from warploom.pipeline.changing import only_live
from warploom.readers.files import in_name_order

QUICK = {"topics": 2, "iterations": 5}
ALL_WORDS = {"min_documents": 1, "max_share": 1.0}


@pytest.fixture
def files(tmp_path):
    """Writes a.csv, b.csv and so on, in which | ends a line."""

    def write(*contents):
        paths = [tmp_path / f"{name}.csv" for name in "abcdef"[: len(contents)]]
        for path, content in zip(paths, contents, strict=True):
            path.write_text(content.replace("|", "\n") + "\n")
        return paths

    return write


def live(given, **options):
    """The documents, as id:text."""
    reading = TextInput.among(options)
    read = only_live(given, reading, Timing.among(options))
    texts = [text for batch in read.batches() for text in batch.column(0).to_pylist()]
    if (mask := read.live()) is not None:
        texts = [text for text, wanted in zip(texts, mask, strict=True) if wanted]
    return " ".join(map("{}:{}".format, read.records()["id"].to_pylist(), texts))


def test_a_repeated_row_counts_once_in_any_format(files, tmp_path):
    paths = files("id,text,n|1,ant,5|2,bee,|1,ant,5", "id,text,n|2.0,bee,|3,ant,7")
    pq.write_table(pa.table({"id": [3], "text": ["ant"], "n": [7]}), tmp_path / "c.parquet")
    for duplicates in (None, "last", "keep"):
        found = live([*paths, tmp_path / "c.parquet"], keep_columns="n", duplicates=duplicates)
        assert found == "1:ant 2:bee 3:ant"


NOON = datetime(2015, 2, 23, 12, tzinfo=UTC)
# A typed value, spellings of the same in a CSV file, and spellings of others.
VALUES = [
    (pa.array([2.5]), ["2.50", "2.5", " 2.5e+00"], ["2.51", "", "-2.5"]),
    (pa.array([0.1], pa.float32()), ["0.1", "0.10000000149011612"], ["0.1001"]),
    (pa.array([Decimal("2.50")]), ["2.5"], ["25"]),
    (pa.array([7]), ["7", "7.0"], ["007", "7.5"]),
    (pa.array([2**62 + 1]), [f"{2**62 + 1}"], [f"{2**62}"]),
    (pa.array([True]), ["True", "TRUE", "1", "t"], ["False", "0", ""]),
    (pa.array([date(2015, 2, 23)]), ["2015-02-23", "2015-02-23 00:00:00"], ["2015-02-24"]),
    (
        pa.array([NOON], pa.timestamp("ns", "Europe/Paris")),
        ["2015-02-23T12:00:00Z", "2015-02-23 13:00:00+01:00"],
        ["2015-02-23 12:00:01+00:00"],
    ),
    (
        pa.array([["a b", "c"]]),
        ["['a b', 'c']", '["a b","c"]', "['a b' 'c']", "a b; c", '{"a b",c}'],
        ["['c', 'a b']", "['a', 'b', 'c']", "[]"],
    ),
    (pa.array([[1.0, 0.25]]), ["[1, 0.250]", "[1.   0.25]"], ["[0.25, 1]", "[1]"]),
    (pa.array([[]], pa.list_(pa.string())), ["[]", ""], ["['a']"]),
    (pa.array([None], pa.float64()), ["", "NA", "NaN"], ["0"]),
    (pa.array([float("nan")]), [""], ["0"]),
    (pa.array([None], pa.string()), ["", "NULL"], ["x"]),
    (pa.array([""]), [""], ["0"]),
    (pa.array(["Ann"]), ["Ann"], ["ann"]),
]


@pytest.mark.parametrize(("value", "same", "others"), VALUES, ids=lambda v: str(v[0])[:20])
def test_a_value_is_the_same_content_in_any_format(tmp_path, value, same, others):
    typed, spelt = tmp_path / "a.parquet", tmp_path / "b.csv"
    pq.write_table(pa.table({"id": [1], "text": ["ant"], "n": value}), typed)
    for cell in same + others:
        pd.DataFrame({"id": [1], "text": ["ant"], "n": [cell]}).to_csv(spelt, index=False)
        for paths in ([typed, spelt], [spelt, typed]):
            found = live(paths, keep_columns="n", duplicates="keep")
            assert found == ("1:ant" if cell in same else "1:ant 1:ant"), cell


@pytest.mark.parametrize(
    ("first", "second"),
    [("1,ant,1.1|2,bee,1.10", "1,ant,1.10"), ("1,ant,|2,bee,DE", "1,ant,NA")],
)
def test_a_columns_other_cells_tell_versions_and_names(files, first, second):
    with pytest.raises(InputError, match="comes again"):
        live(files(f"id,text,n|{first}", f"id,text,n|{second}"), keep_columns="n")


@pytest.mark.parametrize("columns", [["text"], ["head", "text"]])
def test_blanks_and_line_ends_are_no_other_content(tmp_path, columns):
    texts = ["ant bee\n", " ant\r\nbee ", "ant\n\n bee\t", "ant\rbee", " ", None, "ant bee\xa0"]
    frame = pd.DataFrame({"id": range(len(texts)), "head": texts[::-1], "text": texts})
    frame.to_csv(tmp_path / "a.csv", index=False, quoting=csv.QUOTE_NONNUMERIC)
    frame.to_parquet(tmp_path / "b.parquet")
    frame.to_json(tmp_path / "c.jsonl", orient="records", lines=True)
    options = {"text_columns": columns, "keep_columns": "head"}
    assert live(sorted(tmp_path.iterdir()), **options) == live([tmp_path / "a.csv"], **options)


def test_numbers_stay_numbers_when_formats_are_mixed(files, tmp_path):
    pq.write_table(pa.table({"id": [3], "text": ["cat"], "n": [2.5]}), tmp_path / "c.parquet")
    paths = [*files("id,text,n|1,ant,2.50|2,bee,"), tmp_path / "c.parquet"]
    for given in (paths, paths[::-1]):
        read = only_live(given, TextInput(keep_columns="n"), Timing())
        list(read.batches())
        assert read.records().sort_by("id")["n"].to_pylist() == [2.5, None, 2.5]


@pytest.mark.parametrize("duplicates", [None, "last"])
@pytest.mark.parametrize("index", ["", "Unnamed: 0", "index"])
def test_a_row_index_is_no_id_across_files(files, index, duplicates):
    rows = ["0,ant|1,bee", "1,cat|3,dog", "3,dog|4,eel"]
    a, b, c = files(*(f"{index},text|{each}" for each in rows))
    assert live([a]) == "0:ant 1:bee"
    assert live([b, c]) == "1:cat 3:dog 4:eel"  # two exports of one frame
    found = live([a, b, c], duplicates=duplicates)
    assert found == "a.csv:2:ant a.csv:3:bee b.csv:2:cat b.csv:3:dog c.csv:3:eel"
    assert live([a, b], id_column="1", duplicates="last") == "0:ant 1:cat 3:dog"


def test_nor_is_the_index_that_pandas_writes_to_parquet(tmp_path):
    paths = [tmp_path / "a.parquet", tmp_path / "b.parquet"]
    for path, texts in zip(paths, (["ant", "bee"], ["cat", "dog"]), strict=True):
        pd.DataFrame({"text": texts}, index=[5, 2]).to_parquet(path)
    assert "__index_level_0__" in pq.read_schema(paths[0]).names
    found = live(paths, duplicates="last")
    assert found == "a.parquet:1:ant a.parquet:2:bee b.parquet:1:cat b.parquet:2:dog"


def test_an_unnamed_column_of_real_ids_is_followed(files):
    for name in ("p1", "31415926"):
        paths = files(f",text|{name},ant", f",text|{name},bee")
        assert live(paths, duplicates="last") == f"{name}:bee"


def test_a_row_index_deletes_nothing_in_another_export(files):
    a, b, c, d, e = files(
        ",text,gone|0,ant,|1,bee,",
        ",text,gone|0,cat,|1,dog,true",
        "id,gone|a.csv:2,true",
        "id,gone|0,true",
        ",post,gone|0,17,true",
    )
    options = {"deleted_column": "gone"}
    assert live([a, b], **options) == "a.csv:2:ant a.csv:3:bee b.csv:2:cat"
    assert live([a, b, c], **options) == "a.csv:3:bee b.csv:2:cat"
    assert live([a, d], **options) == "1:bee"
    with pytest.raises(InputError, match=r"d.csv, line 2: it deletes '0'.*--id-column"):
        live([a, b, d], **options)
    with pytest.raises(InputError, match=r"(?s)e.csv.*name their ids with --id-column"):
        live([a, e], **options)


def test_other_content_in_another_file_stops_or_replaces_or_stays(files):
    a, b = files("id,text|x,ant|y,bee", "id,text|z,cat|w,dog|y,wasp")
    with pytest.raises(InputError, match=r"b.csv, line 4: .*'y'.*a.csv, line 3.*--duplicates last"):
        live([a, b])
    assert live([a, b], duplicates="last") == "x:ant z:cat w:dog y:wasp"
    assert live([b, a], duplicates="last") == "z:cat w:dog x:ant y:bee"
    assert live([a, b], duplicates="keep") == "x:ant y:bee z:cat w:dog y:wasp"


def test_a_kept_column_is_content_too(files):
    paths = files("id,text,n|1,ant,5", "id,text,n|1,ant,6")
    assert live(paths) == "1:ant"
    with pytest.raises(InputError, match="comes again"):
        live(paths, keep_columns="n")


def test_the_files_of_an_archive_are_told_apart(files, tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for path in files("id,text|1,ant|2,bee", "id,text|2,wasp"):
            archive.write(path, path.name)
    with pytest.raises(InputError, match=r"b.csv, line 2.*a.csv, line 3"):
        live([tmp_path / "all.zip"])


def test_differing_rows_of_one_file_stay(files, caplog):
    a, b, c = files("id,text|1,ant|1,bee", "id,text|1,bee", "id,text|1,cat|1,ant")
    assert live([a, b]) == "1:ant 1:bee"
    assert "1 documents repeat an earlier id" in caplog.text
    assert live([a, c], duplicates="last") == "1:ant 1:cat"


def test_a_deletion_holds_until_a_later_row(files):
    a, b, c = files(
        "id,text,n|ant,ant,1|bee,bee,2", "id,gone|bee,true|ant,no", "id,text,n|bee,new,3"
    )
    options = {"deleted_column": "gone", "keep_columns": "n", "text_columns": "text"}
    assert live([a, b], **options) == live([a, b], deleted_column="gone") == "ant:ant"
    assert live([a, b, c], **options) == "ant:ant bee:new"
    assert live([b, a], **options) == "ant:ant bee:bee"


def test_a_deletion_may_stand_among_json_records_or_in_a_frame(tmp_path):
    rows = [{"id": n, "text": "ant bee"} for n in range(3000)]
    rows += [{"id": n, "deleted": True} for n in range(1, 3000)]
    (path := tmp_path / "log.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    assert live([path], deleted_column="deleted") == "0:ant bee"
    assert live(rows, deleted_column="deleted") == "0:ant bee"


def test_another_time_is_other_content(files):
    paths = files(
        "id,day,text|1,2015-01-01,ant|2,2015-02-01,bee|3,,cat",
        "id,text|1,ant|2,bee",  # it has no say in the times
        "id,day,text|2,1 Feb 2015 00:00,bee|1,2015-02-01,ant|3,2015-02-02,cat",
    )
    options = {"time_column": "day", "window": "3d", "as_of": "2015-02-02"}
    assert live(paths[:2], **options) == "2:bee"
    assert live(paths, duplicates="last", **options) == "2:bee 1:ant 3:cat"
    with pytest.raises(InputError, match=r"c.csv, line 3: the id '1' comes again.*1 other id"):
        live(paths, **options)


def test_a_window_sees_the_collection_as_it_was_on_its_last_day(files, caplog):
    paths = files(
        "id,day,text|1,2015-02-20 23:59,ant|2,2015-02-21,bee|3,2015-02-23 23:59,cat|4,,dog",
        "id,day,text,gone|2,2015-02-24,wasp,|3,2015-02-25,,1",
    )
    options = {"time_column": "day", "deleted_column": "gone", "duplicates": "last"}
    assert live(paths, **options) == "1:ant 4:dog 2:wasp"
    assert live(paths, window="3d", as_of="2015-02-23", **options) == "2:bee 3:cat"
    assert "a.csv, line 5" in caplog.text
    assert live(paths, window="3d", as_of="2015-02-24", **options) == "3:cat 2:wasp"
    assert live(paths, as_of="2015-02-25", **options) == "1:ant 2:wasp"
    with pytest.raises(InputError, match=r"No document is left.*2015-02-20 to 2015-02-25"):
        live(paths, window="3d", **options)


@pytest.mark.parametrize(
    ("content", "options", "told"),
    [
        ("id,day,text|1,2015,a|2,soon,b", {"time_column": "day"}, "line 3: expected a time.*soon"),
        (
            "id,day,text|1,1/1/2015,a|2,3/4/2015,b",
            {"time_column": "day"},
            "a.csv, line 3: the date",
        ),
        ("id,gone,text|1,,a|2,maybe,b", {"deleted_column": "gone"}, "line 3: expected true or"),
        ("id,text|1,a", {"deleted_column": "gone"}, "No input has a column 'gone'"),
        ("id,text|1,a", {"time_column": "day"}, "No input has a column 'day'"),
        ("id,text|1,a", {"window": "3d"}, "--window needs each row's time"),
        ("id,gone,text|1,,a", {"deleted_column": "gone", "text_columns": "txt"}, "no column 'txt'"),
    ],
)
def test_what_cannot_be_followed_stops(files, content, options, told):
    with pytest.raises(InputError, match=told):
        live(files(content), **options)


def test_a_row_with_no_real_time_can_be_skipped(files):
    paths = files("id,day,text|1,2015,ant|2,soon,bee|3,2016,cat")
    assert live(paths, time_column="day", bad_lines="skip") == "1:ant 3:cat"


def test_a_run_and_a_call_have_only_the_live_documents(files, tmp_path):
    paths = files(
        "id,time,text|1,2014,old words|2,2015,ant bee|3,2015,secret plan|4,2015,typo bee",
        "id,time,text,gone|2,2015,ant bee,|3,,,yes|4,2015,wasp bee,",
    )
    text = {"time_column": "time", "deleted_column": "gone", "duplicates": "last"}
    text |= {"keep_columns": "time"}
    window = {"window": "1y", "as_of": "2015"}
    run = run_steps(
        tmp_path / "store", text={"paths": paths, **text}, topics=QUICK, words=ALL_WORDS, **window
    )
    assert [(each["rows"], each["skipped"]) for each in run.draft.sources] == [
        (1, {"header": 1, "outside_window": 1, "deleted": 1, "replaced": 1}),
        (1, {"header": 1, "repeat": 1, "deletion": 1}),
    ]
    stored = warploom.load("news", store=tmp_path / "store")
    for model in (stored, warploom.fit_topics(paths, **text, **window, **QUICK, **ALL_WORDS)):
        assert model.table("documents").select(["id", "time", "time_kept"]).to_pylist() == [
            {"id": id, "time": datetime(2015, 1, 1, tzinfo=UTC), "time_kept": 2015} for id in (2, 4)
        ]
        assert sorted(model.table("vocabulary")["word"].to_pylist()) == ["ant", "bee", "wasp"]
    assert set(stored.table("examples")["excerpt"].to_pylist()) <= {"ant bee", "wasp bee"}


def test_documents_of_plain_files_are_deleted_by_their_ids(files, tmp_path):
    (lines := tmp_path / "notes.txt").write_text("ant bee\nsecret plan\nbee wasp\n")
    paths = [lines, *files("id,gone,day|notes.txt:2,true,2015-02-20")]
    text = {"paths": paths, "deleted_column": "gone", "time_column": "day"}
    for as_of, left in (("2015-02-20", [1, 3]), ("2015-02-19", [1, 2, 3])):
        run_steps(tmp_path / "store", text=text, topics=QUICK, words=ALL_WORDS, as_of=as_of)
        ids = warploom.load("news", store=tmp_path / "store").table("documents")["id"]
        assert ids.to_pylist() == [f"notes.txt:{line}" for line in left]


def test_a_doi_is_deleted_or_replaced_in_any_spelling(files):
    a, b, c = files(
        "id,text|10.1000/A,ant|10.1000/B,bee",
        "id,gone|https://doi.org/10.1000/a,true",
        "id,text|doi:10.1000/b,wasp",
    )
    assert live([a, b], deleted_column="gone") == "10.1000/B:bee"
    assert live([a, c], duplicates="last") == "10.1000/A:ant doi:10.1000/b:wasp"
    with pytest.raises(InputError, match="comes again"):
        live([a, c])


def test_an_id_is_the_same_in_any_spelling(files):
    paths = files(
        "id,text|10.1109/AB,ant|10.1109/c,bee|7,cat|x,dog",
        "id,text,gone|https://doi.org/10.1109/ab,,true|10.1109/C,bee,|7.0,fox,",
    )
    assert live(paths, deleted_column="gone", duplicates="last") == "10.1109/c:bee x:dog 7.0:fox"


def test_a_deletion_that_comes_too_early_is_told(files):
    paths = files("id,gone|1,true|9,true", "id,text,gone|1,ant,|2,bee,|2,,true|2,cat,")
    with collecting() as doubts:
        assert live(paths, deleted_column="gone") == "1:ant 2:cat"
    unknown, told = doubts
    assert "remove nothing: 1, such as '9' at" in unknown
    assert "remove nothing: 1, the first at" in told
    assert "a.csv, line 2" in told


def warnings_of(paths, **options):
    with collecting() as warnings:
        live(paths, **options)
    return warnings


def test_a_list_of_deletions_tells_of_ids_that_no_document_has(files):
    paths = files("id,text,gone|1,ant,|2,bee,|3,cow,true", "id,gone|2,true|01,true|9,true")
    (warning,) = warnings_of(paths, deleted_column="gone")
    assert warning.endswith(f"remove nothing: 2, such as '01' at {paths[1]}, line 3.")


def test_a_file_that_lacks_the_time_column_does_not_pass_a_window_in_silence(files):
    paths = files("id,text,day|1,ant,2015-02-23", "id,text,created|2,bee,2001-01-01")
    (warning,) = warnings_of(paths, time_column="day", window="3d", as_of="2015-02-23")
    assert warning.endswith(f"in every window: 1, the first at {paths[1]}, line 2.")
    assert not warnings_of(paths, time_column="day")


@pytest.mark.parametrize("given", ["days", "days/*.csv", "d*", "days.zip"])
def test_day_10_corrects_and_deletes_what_day_9_gave(given, tmp_path):
    (days := tmp_path / "days").mkdir()
    (days / "day-9.csv").write_text("id,text,to,gone\n1,ant,2,\n2,bee,3,\n3,cow,1,\n")
    (days / "day-10.csv").write_text("id,text,to,gone\n1,asp,2,\n2,bee,3,true\n")
    if given.endswith(".zip"):
        with zipfile.ZipFile(tmp_path / given, "w") as archive:
            for name in ("day-10.csv", "day-9.csv"):
                archive.write(days / name, name)
    path, ends = tmp_path / given, {"source_column": "id", "target_column": "to"}
    with collecting() as warnings:
        assert live(path, duplicates="last", deleted_column="gone") == "3:cow 1:asp"
        assert warploom.count_triangles(path, **ends, deleted_column="gone").edges == 2
    assert not warnings


def test_files_that_are_named_one_by_one_keep_that_order(tmp_path):
    paths = [tmp_path / "day-10.csv", tmp_path / "day-9.csv"]
    for path, text in zip(paths, ("ant", "bee"), strict=True):
        path.write_text(f"id,text\n1,{text}\n")
    assert live(paths, duplicates="last") == "1:bee"


def test_names_have_one_order_with_numbers_by_value():
    names = ["2/z", "10/a", "a-1", "a.csv", "a0", "a01", "a1", "a1.csv", "a2", "a010", "a11"]
    names += ["a" + "9" * 5000, "a1" + "0" * 5000, "a_1", "ab", "a²"]
    assert in_name_order(reversed(names)) == in_name_order(sorted(names)) == names


def test_the_deletion_of_a_later_days_document_is_no_unknown_id(files):
    paths = files("id,text,day|1,ant,2015-02-23|2,bee,2015-02-25", "id,gone|2,true")
    assert not warnings_of(paths, time_column="day", deleted_column="gone", as_of="2015-02-23")


def test_an_empty_list_is_a_day_without_rows(files, tmp_path):
    (empty := tmp_path / "b.json").write_text("[]\n")
    assert live([*files("id,text|1,ant"), empty]) == "1:ant"
    with pytest.raises(InputError, match="is empty of documents"):
        live(empty)
