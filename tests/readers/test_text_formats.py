"""Documents come out whole, in order and under their own ids, from every text format."""

import csv
import io
import json
from collections import Counter
from datetime import date

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.readers.reading import plain_text, text_of
from warploom.errors import InputError
from warploom.params.inputs import TextInput
from warploom.readers.text import documents_from_table

TEXTS = [f"Wheat grows in field {n}" + ", and barley" * (n % 3) + " this year" for n in range(24)]
IDS = [f"d{n}" for n in range(24)]


def table(header, row, **dialect):
    out = io.StringIO()
    rows = [[cell.format(id=f"d{n}", text=t, n=n) for cell in row] for n, t in enumerate(TEXTS)]
    csv.writer(out, **dialect).writerows([header] * bool(header) + rows)
    return out.getvalue()


RECORDS = [{"id": name, "text": text} for name, text in zip(IDS, TEXTS, strict=True)]
WITH_IDS = {
    "plain.csv": table(["id", "text"], ["{id}", "{text}"]),
    "capitals.txt": table(["", "BODY ", "Doc ID"], ["{n}", "{text}", "{id}"], delimiter=";"),
    "title.csv": "Harvest notes\n\n" + table(["post_id", "review"], ["{id}", "{text}"]),
    "unknown.csv": table(["case_id", "complaint", "stars"], ["{id}", "{text}", "4"]),
    "bare.csv": table([], ["{id}", "news", "{text}"], quoting=csv.QUOTE_ALL),
    "mallet.txt": table([], ["{id}", "review", "{text}"], delimiter="\t"),
    "spaces.mallet": "".join(f"{r['id']} en {r['text']}\n" for r in RECORDS),
    "spaces.txt": "".join(f"{r['id']} en {r['text']}\n" for r in RECORDS),
    "lines.txt": "".join(json.dumps(record) + "\n" for record in RECORDS),
    "nested.jsonl": "".join(
        json.dumps({"id": r["id"], "a": {"b": r["text"]}}) + "\n" for r in RECORDS
    ),
    "array.json": json.dumps(RECORDS),
    "indented.json": json.dumps({"count": 24, "articles": RECORDS}, indent=2),
    "wrapped.json": json.dumps({"status": {"ok": True}, "response": {"docs": RECORDS}}),
    "dated.csv": table([], ["{id}", "Mon Apr 06 22:19:45 PDT 2009 at home", "{text}"]),
    "pandas.csv": table(["", "0"], ["{id}", "{text}"]),
    "german.txt": table(["Nr", "Anliegen"], ["{id}", "{text}"], delimiter=";"),
    "jq.json": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "pandas.json": json.dumps({"id": dict(enumerate(IDS)), "text": dict(enumerate(TEXTS))}),
    "by_id.json": json.dumps(dict(zip(IDS, TEXTS, strict=True))),
}
WITHOUT_IDS = {
    "lines.txt": "\n".join(TEXTS),
    "lines.csv": "\n".join(TEXTS),
    "one_column.csv": table(["Text"], ["{text}"]),
    "unquoted.csv": "\n".join(["text", *TEXTS]),
    "odd_name.csv": table(["Complaint"], ["{text}"]),
    "series.csv": table(["0"], ["{text}"]),
    "automatic.csv": table(["v1", "v2", ""], ["ham", "{text}", ""]),
    "survey.csv": table(["Timestamp", "Tell us what you liked most about it"], ["9:30", "{text}"]),
    "label_last.txt": table([], ["{text}", "1"], delimiter="\t"),
    "labelled.tsv": table([], ["ham", "{text}"], delimiter="\t"),
    "text_first.csv": table(["text", "label"], ["{text}", "a"]),
    "strings.json": json.dumps(TEXTS),
    "strings.jsonl": "\n".join(map(json.dumps, TEXTS)),
}


@pytest.mark.parametrize("name", WITH_IDS)
def test_the_id_and_the_text_are_found(name, write):
    assert text_of(write(name, WITH_IDS[name])).records == RECORDS


@pytest.mark.parametrize("name", WITHOUT_IDS)
def test_documents_without_ids_are_named_after_their_place(name, write):
    read = text_of(write(name, WITHOUT_IDS[name]))
    assert read.column("text") == TEXTS
    assert read.column("id")[-1] in (f"{name}:24", f"{name}:25")


def test_only_a_line_end_ends_a_line(write):
    texts = ['"open', "# hash", "a\tb", "a\u2028b\x85c\fd\ve", 'close"', "[1] ref", "{x} y"]
    read = text_of(write("a.txt", "\n \n".join([*texts, "stray\rreturn"])))
    assert read.column("text") == [*texts, "stray return"]
    assert (read.column("id")[1], read.report.skipped) == ("a.txt:3", {"blank": 7})


@pytest.mark.parametrize("separator", ",;\t|")
def test_cells_keep_their_quotes_and_line_breaks_across_blocks(separator, write, as_if_large):
    texts = [f'"Say" {n},;|\n\n# so\n' + 'long ""\n' * (n % 7 * 60) + "end" for n in range(40)]
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows([("id", "text"), *enumerate(texts)])
    read = text_of(write("a.csv", out.getvalue()))
    assert (read.column("id"), read.column("text")) == (list(range(40)), texts)


def test_stray_quotes_in_a_tab_separated_file_swallow_no_row(write):
    texts = ['"Open and', "nothing here", 'five inches"', '"Hello" he said', "a\ttab", '"left open']
    read = text_of(write("a.tsv", "".join(f"{n}\tx\t{text}\n" for n, text in enumerate(texts))))
    assert read.column("text") == texts


def test_backslashes_may_escape_quotes(write):
    read = text_of(write("a.csv", 'id,text\n1,"say \\"hi\\", then go"\n2,"plain"\n'))
    assert read.column("text") == ['say "hi", then go', "plain"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "id,text\n1,\n2,NA\n,,\n3,  \n"),
        ("a.csv", 'text\n""\nNA\n\n""\n'),
        ("a.jsonl", '{"text": null}\n{"text": "NA"}\n\n{}\n'),
    ],
)
def test_an_empty_document_keeps_its_row(name, text, write):
    assert text_of(write(name, text)).column("text") == [None, "NA", None]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "id,text\n1,a b\n2,a, b\n3,c\n", "line 3: expected 2 fields"),
        ("a.csv", 'id,text\n1,"a\nb"\n2,c\n3,"cut', "line 5: expected quotes"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b"}\n{"text": "c', "line 3: expected a JSON"),
        ("a.jsonl", '{"text": "a"}\n{"text": "b"}\n' + "[" * 5000 + "]" * 5000, "line 3: .*nested"),
    ],
)
def test_a_bad_record_is_placed_or_skipped(name, text, message, write):
    with pytest.raises(InputError, match=message):
        text_of(write(name, text))
    read = text_of(write(name, text), bad_lines="skip")
    assert (len(read.records), read.report.skipped["bad"]) == (2, 1)


def test_a_clipped_emoji_in_json_costs_only_itself(write):
    path = write("a.jsonl", '{"text": "a \\ud83d"}\n{"text": "\\ud83d\\ude00 \\\\ud83d"}\n')
    assert text_of(path).column("text") == ["a \ufffd", "😀 \\ud83d"]


def test_columns_are_joined_and_kept(write):
    path = write("a.csv", "key,Title,Body,date,topic\n07,Up,Far up,2024,x\n7,,Low,2025,y\n")
    read = text_of(path, text_columns=["title", "body"], keep_columns=["date", "topic"])
    assert read.records == [
        {"id": "07", "text": "Up\nFar up", "date": 2024, "topic_kept": "x", "title": "Up"},
        {"id": "7", "text": "Low", "date": 2025, "topic_kept": "y", "title": None},
    ]
    assert read.report.columns == {"text": "Title + Body", "id": "key"}


def test_typed_tables_keep_their_types(tmp_path):
    day = date(2024, 1, 2)
    frame = pa.table(
        {"day": [day] * 2, "id": [3.0, 4.0], "content": pa.array(["a b", None]).dictionary_encode()}
    )
    pq.write_table(frame, tmp_path / "a.parquet")
    expected = [{"id": 3, "text": "a b", "day": day}, {"id": 4, "text": None, "day": day}]
    assert text_of(tmp_path / "a.parquet", keep_columns="day").records == expected
    documents = documents_from_table(frame, TextInput(keep_columns="day"))
    assert plain_text(documents).records == expected
    assert plain_text(documents_from_table(frame.select(["content"]))).column("id") == [0, 1]


def test_a_workbook_gives_documents(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Harvest"], [], ["ID", "Text"], *zip(IDS, TEXTS, strict=True)]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    assert text_of(tmp_path / "a.xlsx").records == RECORDS


def test_a_table_without_text_is_refused(write):
    with pytest.raises(InputError, match="--text-column"):
        text_of(write("a.csv", table(["id", "label"], ["{n}", "farm"])))


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("a.jsonl", '{"tokens": ["New York", "is"]}\n{"tokens": null}\n', {}),
        ("a.json", '[["New York", "is"], []]', {}),
        ("a.csv", "id,lemmas\n1,New_York  is\n2,\n", {"tokens_column": "lemmas"}),
    ],
)
def test_own_tokens_are_taken_as_they_are(name, text, options, write):
    first, second = text_of(write(name, text), **options).column("tokens")
    assert ([word.replace("_", " ") for word in first], second) == (["New York", "is"], [])


def test_a_list_of_paragraphs_is_text(write):
    path = write("a.jsonl", '{"text": ["One two three.", "Four five six."]}\n')
    assert text_of(path).column("text") == ["One two three.\nFour five six."]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Пшеница растёт в поле", "cp1251"),
        ("今日は天気がとても良いので、公園へ行きました。", "shift_jis"),
    ],
)
def test_other_scripts_are_told_however_late_they_come(text, encoding, write, as_if_large):
    path = write("a.txt", ("first line\n" * 900 + text).encode(encoding))
    assert text_of(path).column("text")[-1] == text
    assert text_of(path, encoding=encoding).column("text")[-1] == text


def test_lines_in_two_encodings_are_each_read_rightly(write):
    path = write("a.txt", "forêt\n".encode() * 3 + "„Fuß“ créée\n".encode("cp1252"))
    assert text_of(path).column("text") == ["forêt"] * 3 + ["„Fuß“ créée"]


WORDS = "the\nNA\nx\nunused\n"
BANNER = "%%MatrixMarket matrix coordinate real general\n"
COUNTS = [Counter(the=2, x=1), Counter(), Counter(NA=3), Counter()]


@pytest.mark.parametrize(
    ("name", "text", "vocabulary"),
    [
        ("docword.kos.txt", "4\n4\n3\n1 1 2\n1 3 1\n3 2 3\n", "vocab.kos.txt"),
        ("a.mm", BANNER + "4 4 3\n3 2 3.0\n1 3 1e0\n1 1 2\n", "a.mm.vocab"),
        ("ap.dat", "2 0:2 2:1\n0\n1 1:3.0\n0\n", "vocab.txt"),
    ],
)
def test_a_counted_corpus_is_taken_as_it_is(name, text, vocabulary, write):
    path = write(name, text)
    assert [sum(counts.values()) for counts in text_of(path).counts] == [3, 0, 3, 0]
    assert text_of(path, vocabulary_file=write("other/words", WORDS)).counts == COUNTS
    write(vocabulary, WORDS)
    for read in (text_of(path), text_of(path.parent / "*.*")):
        assert (read.counts, read.vocabulary) == (COUNTS, WORDS.split())


def test_a_matrix_with_words_in_its_rows_and_gensims_dictionary(write):
    write("a_wordids.txt", "2\n2\tx\t1\n0\tthe\t1\n1\tNA\t1\n")
    read = text_of(write("a.mm", BANNER + "3 2 3\n1 1 2\n3 1 1\n2 2 3\n"))
    assert read.counts == [COUNTS[0], COUNTS[2]]


def test_counted_corpora_with_different_vocabularies_are_joined_by_word(write):
    write("a.ldac.vocab", "x\ny\nx\n")
    write("b.ldac.vocab", "z\nx\n")
    read = text_of(write("a.ldac", "2 0:1 2:1\n"), write("b.ldac", "2 0:1 1:1\n"))
    assert (read.counts, read.vocabulary) == ([Counter(x=2), Counter(z=1, x=1)], ["x", "y", "z"])
    with pytest.raises(InputError, match="mix"):
        text_of(write("a.ldac", "1 0:1\n"), write("c.txt", "plain text\n"))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.mm", BANNER + "2 2 2\n1 1 1\n2 2 0.37\n", "line 4.*tf-idf"),
        ("a.uci", "2\n2\n3\n1 1 1\n2 2 1\n", "cut off"),
        ("a.ldac", "1 0:1\n3 0:1 1:1\n", "line 2.*cut off"),
    ],
)
def test_a_faulty_counted_corpus_is_refused(name, text, message, write):
    with pytest.raises(InputError, match=message):
        text_of(write(name, text))


def test_prose_with_a_comma_in_each_line_is_no_table(write):
    texts = ["Thanks, great post", *(f"Wheat grows in field {n}, they say" for n in range(9))]
    assert text_of(write("a.txt", "\n".join(texts))).column("text") == texts


def test_a_first_id_in_words_is_no_second_header(write):
    text = "id,text,year\nintro,Wheat grows here,old\n" + table([], ["{n}", "{text}", "2024"])
    assert text_of(write("a.csv", text)).column("text") == ["Wheat grows here", *TEXTS]


def test_rows_that_start_with_a_hash(write):
    headings = write("a.csv", table(["text", "label"], ["# {text}", "a"]))
    assert text_of(headings).column("text") == [f"# {text}" for text in TEXTS]
    mixed = write("b.csv", "title,text\nOne,a\n# Two,b\nThree,c\nFour,d\n")
    assert text_of(mixed).report.skipped["comment"] == 1
    assert text_of(mixed, comment="none").column("text") == list("abcd")


def test_a_folders_pictures_and_its_index_are_no_documents(write):
    for name, text in zip(IDS, TEXTS, strict=True):
        write(f"in/{name}.txt", text)
    write("in/logo.png", b"\x89PNG" + bytes(99))
    folder = write("in/metadata.csv", table(["file", "author"], ["{id}.txt", "Ann Lee"])).parent
    assert sorted(text_of(folder).column("text")) == sorted(TEXTS)


@pytest.mark.parametrize(("text", "encoding"), [("žluťoučký kůň", "cp1250"), ("très", "mac_roman")])
def test_bytes_that_windows_1252_lacks_need_their_encoding_named(text, encoding, write):
    path = write("a.txt", text.encode(encoding))
    with pytest.raises(InputError, match="--encoding"):
        text_of(path)
    assert text_of(path, encoding=encoding).column("text") == [text]


def test_a_first_cell_of_megabytes_hides_no_column(write):
    text = 'wheat, "so"\n\n' * 100_000 + "end"
    quoted = text.replace('"', '""')
    read = text_of(write("a.csv", f'first,"{quoted}"\n' + table([], ["{id}", "{text}"])))
    assert (read.column("id"), read.column("text")) == (["first", *IDS], [text, *TEXTS])


@pytest.mark.parametrize(
    "first", ['{"a": 1} is JSON', "[[1]] is a link", "«\xa0été\xa0»\xa0à\xa0côté"]
)
def test_an_odd_first_line_is_a_document(first, write):
    path = write("a.txt", "\n".join([first, *TEXTS]).encode("cp1252"))
    assert text_of(path).column("text") == [first, *TEXTS]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_a_row_of_totals_is_no_document(name, write, caplog):
    rows = [["id", "text", "likes"], [1, "Total", 3], [2, "", 4], ["Total", "", 7]]
    path = write(name, "".join(",".join(map(str, row)) + "\n" for row in rows))
    if name.endswith("xlsx"):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    read = text_of(path)
    assert read.records == [{"id": 1, "text": "Total"}, {"id": 2, "text": None}]
    assert read.report.skipped == {"header": 1, "totals": 1}
    assert "left out as totals" in caplog.text


@pytest.mark.parametrize("last", ["Total,2,7", "Total,2 posts,7", ",Total,7"])
def test_totals_that_fill_the_text_are_no_document(last, write):
    read = text_of(write("a.csv", f"id,text,likes\na,one post,3\nb,another post,4\n{last}\n"))
    assert read.column("id") == ["a", "b"]


def test_kept_columns_of_one_name_are_all_kept(write):
    path = write("a.csv", "id,text,tag,tag\n1,a b,x,y\n")
    (record,) = text_of(path, keep_columns=[3, 4]).records
    assert record == {"id": 1, "text": "a b", "tag": "x", "tag_kept": "y"}


def test_a_vocabulary_is_found_by_a_path_that_goes_up_a_folder(write):
    write("corpus.ldac.vocab", "ant\nbee\n")
    write("corpus.ldac", "1 1:2\n")
    folder = write("pipelines/nightly.toml", "").parent
    assert text_of(folder / "../corpus.ldac").column("tokens") == [["bee", "bee"]]
