"""In a file that is both text and edges, a row's edges follow its document."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import warploom
from tests.pipeline.steps import run_steps
from warploom.errors import InputError
from warploom.graphs.home import Home
from warploom.params.inputs import TextInput
from warploom.params.timing import Timing
from warploom.pipeline.changing import live_edges, only_live
from warploom.pipeline.hints import given_in_python

CITES = {"source_column": "doi", "target_column": "refs", "split": ";"}
AUTHORS = {"together_column": "refs", "split": ";"}
QUICK = {"topics": 2, "iterations": 1}
GONE = {"deleted_column": "gone"}


def paper(doi, refs, text="ant bee", gone=False):
    return {"doi": doi, "text": f"{text} {doi}x", "refs": refs, "gone": gone}


def write(path, rows):
    if path.suffix == ".json":
        path.write_text(json.dumps(rows))
    else:
        writer = pq.write_table if path.suffix == ".parquet" else pyarrow.csv.write_csv
        writer(pa.Table.from_pylist(rows), path)
    return path


def edges_after(store, text, edges, **options):
    run_steps(
        store,
        text={"id_column": "doi", "text_columns": "text", "duplicates": "last", **GONE, **text},
        edges=edges,
        topics=QUICK,
        words={"min_documents": 1},
        per_edge=True,
        gates={name: {"max_drop": "100%"} for name in ("topics.documents", "triangles.edges")},
        **options,
    )
    version = warploom.load("news", store=store)
    found = {frozenset((e["source"], e["target"])) for e in version.table("edges").to_pylist()}
    assert set(version.table("vertices")["id"].to_pylist()) == set().union(*found)
    return {"".join(sorted(edge)) for edge in found}


FIRST = [paper("a", "b;c"), paper("b", "a;c", "cat dog"), paper("c", ""), paper("d", "a;z")]


@pytest.mark.parametrize(
    ("later", "left"),
    [
        ([paper("d", "c")], "ab ac bc cd"),  # only its references were corrected
        ([paper("d", "", "fox")], "ab ac bc"),
        ([paper("b", "a;c", gone=True)], "ab ac ad dz"),  # a cites it still
        ([{"doi": "d", "gone": True}], "ab ac bc"),
    ],
)
def test_references_follow_their_paper(tmp_path, later, left):
    paths = {"paths": [write(tmp_path / "0.csv", FIRST), write(tmp_path / "1.csv", later)]}
    assert edges_after(tmp_path / "store", paths, paths | CITES | GONE) == set(left.split())


def test_a_file_without_edges_deletes_references_and_corrects_only_the_text(tmp_path):
    first = write(tmp_path / "0.csv", FIRST)
    later = write(tmp_path / "1.csv", [paper("b", "", "fox"), paper("d", "", gone=True)])
    run_steps(tmp_path / "store", "alone", edges={"paths": first, **CITES})  # no part to reuse
    found = edges_after(tmp_path / "store", {"paths": [first, later]}, {"paths": first, **CITES})
    assert found == {"ab", "ac", "bc"}


def pairs_of(edges):
    names = edges.names.to_pylist()
    return {"".join(sorted(names[u] + names[v])) for u, v in zip(edges.src, edges.dst, strict=True)}


def direct(given, links=None, **options):
    """The ids and the edges that `fit_topics` trains on."""
    options = {"id_column": "doi", "text_columns": "text", **options}
    links = given_in_python(links or given, None, options)
    read = only_live(given, TextInput.among(options), Timing.among(options), links.rows)
    list(read.batches())
    return "".join(read.records()["id"].to_pylist()), pairs_of(links.edges(Home()))


def edges_alone(given, **options):
    """The edges that `count_triangles` and `find_groups` take."""
    return pairs_of(live_edges(given, {"id_column": "doi", **options}, Home()))


CLASH = r"1.csv, line 3: the id 'd' comes again.*0.csv, line 5.*--duplicates last"


@pytest.mark.parametrize("how", [CITES, AUTHORS])
@pytest.mark.parametrize("refs", ["a;c", "a", "a;z;c", ""])
def test_other_references_are_other_content(tmp_path, how, refs):
    later = [FIRST[0], paper("d", refs)]
    paths = [write(tmp_path / "0.csv", FIRST), write(tmp_path / "1.csv", later)]
    with pytest.raises(InputError, match=CLASH):
        edges_after(tmp_path / "s", {"paths": paths, "duplicates": None}, {"paths": paths, **how})
    for read in (direct, edges_alone):
        with pytest.raises(InputError, match=CLASH):
            read(paths, **how)


def test_so_they_are_when_the_text_is_stored_already(tmp_path):
    paths = [
        write(tmp_path / "0.csv", FIRST),
        write(tmp_path / "1.csv", [FIRST[0], paper("d", "c")]),
    ]
    text = {"paths": paths, "duplicates": None}
    reading = {"id_column": "doi", "text_columns": "text", **GONE, **text}
    run_steps(tmp_path / "store", "alone", text=reading, topics=QUICK, words={"min_documents": 1})
    for _ in range(2):
        with pytest.raises(InputError, match=CLASH):
            edges_after(tmp_path / "store", text, {"paths": paths, **CITES})
    found = edges_after(tmp_path / "store", {"paths": paths}, {"paths": paths, **CITES})
    assert found == {"ab", "ac", "bc", "cd"}
    newest = warploom.load("news", store=tmp_path / "store").summary()
    assert newest["sources"][0]["skipped"]["replaced"] == 1


def test_the_last_file_wins_or_both_stay(tmp_path):
    paths = [write(tmp_path / "0.csv", FIRST), write(tmp_path / "1.csv", [paper("d", "c")])]
    for duplicates, ids, own in (("last", "abcd", {"cd"}), ("keep", "abcdd", {"ad", "dz", "cd"})):
        options = {**CITES, "duplicates": duplicates}
        assert direct(paths, **options) == (ids, {"ab", "ac", "bc"} | own)
        assert edges_alone(paths, **options) == {"ab", "ac", "bc"} | own


@pytest.mark.parametrize("kept", [(), ("refs",)])
@pytest.mark.parametrize("how", [CITES, AUTHORS])
@pytest.mark.parametrize(
    ("name", "refs"),
    [
        ("1.csv", "z; a;a;"),
        ("1.csv", "['z', 'a']"),
        ("1.json", ["z", "a"]),
        ("1.parquet", ["z", "a"]),
    ],
)
def test_a_list_in_another_order_or_form_is_a_repeat(tmp_path, how, name, refs, kept):
    paths = [write(tmp_path / "0.csv", FIRST), write(tmp_path / name, [paper("d", refs)])]
    once = direct(paths[:1], **how)
    assert direct(paths, **how, keep_columns=kept) == once
    assert edges_alone(paths, **how) == once[1]


def test_co_authors_in_another_order_count_once_in_a_run(tmp_path):
    paths = [write(tmp_path / "0.csv", FIRST), write(tmp_path / "1.json", [paper("d", ["z", "a"])])]
    text = {"paths": paths, "duplicates": None}
    assert edges_after(tmp_path / "store", text, {"paths": paths, **AUTHORS}) == {"bc", "ac", "az"}
    assert len(warploom.load("news", store=tmp_path / "store").table("documents")) == 4


def test_a_row_for_each_reference_is_one_document(tmp_path):
    long = [paper("d", "z"), paper("d", "a")]
    first, again = write(tmp_path / "0.csv", FIRST), write(tmp_path / "1.csv", long)
    assert direct([again], **CITES) == ("d", {"ad", "dz"})
    assert direct([first, again], **CITES) == direct([first], **CITES)


def test_a_deleted_row_of_a_frame_takes_its_edges(tmp_path):
    frame = pa.Table.from_pylist([*FIRST, paper("d", "", gone=True)])
    assert direct(frame, **CITES, **GONE) == ("abc", {"ab", "ac", "bc"})
    assert warploom.count_triangles(frame, id_column="doi", **CITES, **GONE).edges == 3
    paths = [write(tmp_path / "0.csv", FIRST), write(tmp_path / "1.csv", [{"doi": "d", "gone": 1}])]
    assert (
        direct(paths, **CITES, **GONE)[1]
        == edges_alone(paths, **CITES, **GONE)
        == {"ab", "ac", "bc"}
    )


def test_the_calls_drop_a_replaced_papers_triangle(tmp_path):
    later = [paper("a", "b"), paper("b", "c")]
    paths = [write(tmp_path / "0.csv", FIRST), write(tmp_path / "1.csv", later)]
    options = {"id_column": "doi", "duplicates": "last", **CITES}
    assert warploom.count_triangles(paths, **CITES).triangles == 1
    assert warploom.count_triangles(paths, **options).triangles == 0
    assert not len(warploom.find_groups(paths, **options).table("groups"))
    with pytest.raises(InputError, match="--id-column"):
        warploom.count_triangles(paths, duplicates="last", **CITES)


@pytest.mark.parametrize("rows", ["", "a,false\n"])
def test_a_list_of_deletions_may_have_none_yet(tmp_path, rows):
    (gone := tmp_path / "gone.csv").write_text(f"doi,gone\n{rows}")
    paths, whole = [write(tmp_path / "0.csv", FIRST), gone], {"ab", "ac", "bc", "ad", "dz"}
    assert direct(paths, **CITES, **GONE) == ("abcd", whole)
    assert edges_alone(paths, **CITES, **GONE) == whole


@pytest.mark.parametrize("longer", ["text", "edges"])
def test_edges_follow_their_papers_in_runs_of_small_files(tmp_path, monkeypatch, longer):
    monkeypatch.setattr("warploom.readers.sources._BUNDLE_ABOVE", 2)
    rows = [*FIRST, paper("d", "c")]
    paths = [write(tmp_path / f"{n}.csv", [row]) for n, row in enumerate(rows)]
    text, edges = paths.copy(), paths.copy()
    (text if longer == "text" else edges).append(write(tmp_path / "9.csv", [paper("e", "")]))
    left = {"ab", "ac", "bc", "cd"}
    for _ in range(2):
        assert edges_after(tmp_path / "store", {"paths": text}, {"paths": edges, **CITES}) == left
    assert direct(text, links=edges, duplicates="last", **CITES)[1] == left


def test_a_title_is_no_content_where_only_edges_are_read(tmp_path):
    paths = [write(tmp_path / f"{n}.csv", [paper("d", "a;z") | {"title": n}]) for n in "xy"]
    assert edges_alone(paths, **CITES) == {"ad", "dz"}


def test_rows_are_followed_where_the_ends_are_not_named(tmp_path):
    ends = [(1, 11, 12), (2, 12, 13), (3, 11, 13), (3, 11, 14)]
    rows = [dict(zip(("n", "source", "target"), row, strict=True)) for row in ends]
    paths = [write(tmp_path / "0.csv", rows[:3]), write(tmp_path / "1.csv", rows[3:])]
    count = warploom.count_triangles(paths, id_column="n", duplicates="last")
    assert (count.edges, count.triangles) == (3, 0)
    assert warploom.count_triangles(pa.Table.from_pylist(rows[:3]), id_column="n").triangles == 1
    with pytest.raises(InputError, match="no column 'nope' for --target-column"):
        warploom.count_triangles(paths, id_column="n", source_column="n", target_column="nope")


def test_finding_the_ends_first_hides_no_warning(tmp_path, caplog):
    (path := tmp_path / "0.csv").write_text("n,source,target\n1,José,René\n", "cp1252")
    assert warploom.count_triangles(path, id_column="n").edges == 1
    assert "UTF-8" in caplog.text


def test_only_the_links_need_have_the_time(tmp_path):
    rows = [{"source": 0, "target": n, "day": f"201{n}"} for n in (1, 2, 3)]
    links, texts = write(tmp_path / "links.csv", rows), ["ant bee", "ant cat", "bee", "cat"]
    file = write(tmp_path / "text.csv", [{"id": n, "text": t} for n, t in enumerate(texts)])
    options = {**QUICK, "links": links, "as_of": "2012"}
    for documents in (file, texts, np.eye(4, dtype=int)):
        model = warploom.fit_topics(documents, time_column="day", **options)
        assert len(model.table("documents")) == 4
        with pytest.raises(InputError, match="No input has a column 'date'"):
            warploom.fit_topics(documents, time_column="date", **options)
    given = given_in_python(links, None, {"time_column": "day", "as_of": "2012"})
    assert given.edges(Home()).dst.tolist() == [1, 2]


def test_the_commands_drop_a_replaced_papers_edges(cli, tmp_path):
    paths = [write(tmp_path / "0.csv", FIRST), write(tmp_path / "1.csv", [paper("d", "a;c")])]
    flags = ["--id-column", "doi", "--source-column", "doi", "--target-column", "refs"]
    flags += ["--split", ";", "--duplicates", "last", "--json"]
    counted = cli("triangles", *paths, *flags)
    assert counted.json["edges"] == 5
    assert "the text is" not in counted.err
    assert cli("groups", *paths, *flags).json["max_truss"] == 3


def test_a_file_is_both_however_its_path_is_spelt(tmp_path):
    paths = [write(tmp_path / "0.csv", FIRST), write(tmp_path / "1.csv", [paper("d", "c")])]
    edges = {"paths": [f"{tmp_path}/./{path.name}" for path in paths], **CITES}
    assert edges_after(tmp_path / "store", {"paths": paths}, edges) == {"ab", "ac", "bc", "cd"}
