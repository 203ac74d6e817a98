"""The store's commands and `warploom.load`, on three versions of planted topics."""

import errno
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import warploom
from tests.storage.pipeline import commit, planted, topic_about
from tests.storage.runs import FAILED
from warploom.storage.store import Store

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    store = Store.open(tmp_path_factory.mktemp("store"))
    commit(store, **planted("farm", "sky", "law"))
    commit(store, **planted("farm", "sky", "law", "sea"))
    commit(store, **planted("farm", "sky", "sea"), gates=FAILED)
    return store.location


@pytest.fixture(autouse=True)
def store(original, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("WARPLOOM_STORE", raising=False)
    return Store.open(shutil.copytree(original, tmp_path / "warploom-store"))


def test_versions_lists_figures_aliases_and_failures(cli):
    rows = cli("versions", "news", "--json").json
    found = [(r["version"], r["aliases"], r["metrics"]["triangles.triangles"]) for r in rows]
    assert found == [(1, [], 30), (2, ["current"], 40), (3, [], 30)]
    lines = cli("versions").out.splitlines()
    assert [line.split()[0] for line in lines] == ["Version", "news@1", "news@2", "news@3"]
    assert lines[3].endswith("failed its gates")


def test_show_gives_the_current_version_unless_told_another(cli):
    shown = cli("show", "news", "--json").json
    assert (shown["version"], shown["topics"]["documents"], shown["gates"]) == (2, 120, [])
    assert shown["cohesion"]["within_topic_share"] == 1
    failed = cli("show", "news@3")
    assert failed.status == 0
    assert "FAILED  m is too low" in failed.out
    assert "100.0% of triangles lie within one topic" in failed.out


def test_reading_commands_import_nothing_heavy():
    script = """if True:
        import sys; from warploom.cli import execute
        assert not execute(["versions", "news"]) + execute(["show", "news"])
        heavy = {"numba", "polars", "prefect", "pyarrow", "scipy"} & set(sys.modules)
        assert not heavy, heavy
    """
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_diff_tells_what_changed_in_words(cli):
    sea = topic_about(cli("show", "news@2", "--json").json, "anchor")["id"]
    told = cli("diff", "news@1", "news@2").out
    assert "1 input file added: sea.txt." in told
    assert "The setting topics.topics went from 3 to 4." in told
    assert ["Triangles", "30", "40", "+10"] in [line.split() for line in told.splitlines()]
    assert f"All 3 topics kept their subject, and 1 is new.\n  Topic {sea} is new" in told
    assert told.count("33.3%   25.0%   -8.3 points") == 3
    cli("label", "news@2", sea, "Sailing")
    assert f"Topic {sea} (Sailing) is new" in cli("diff", "news@1", "news@2").out
    assert "2 of 3 topics kept their subject, and 1 is new." in cli("diff", "news@1", "news@3").out
    assert "The figures are the same." in cli("diff", "news@2", "news").out


def test_diff_compares_any_two_versions_by_topic_id(cli):
    law = topic_about(cli("show", "news@1", "--json").json, "jury")["id"]
    sea = topic_about(cli("show", "news@3", "--json").json, "anchor")["id"]
    for refs, gone, come in ((("news@1", "news@3"), law, sea), (("news@3", "news@1"), sea, law)):
        topics = cli("diff", *refs, "--json").json["topics"]
        assert {topic["id"]: topic["status"] for topic in topics} == {gone: "faded", come: "new"}


def test_promote_names_a_version_and_rolls_back(cli):
    assert cli("promote", "news", "production").out == "news@production is now version 2.\n"
    assert cli("promote", "news@1", "current", "--json").json["previous"] == 2
    assert (warploom.load("news").version, warploom.load("news@production").version) == (1, 2)
    rows = cli("versions", "--json").json
    assert [row["aliases"] for row in rows] == [["current"], ["production"], []]
    assert "was promoted to current" in cli("gc", "--drop", "news@1").err
    assert "failed its gates" in cli("promote", "news@3", "trial").out
    assert cli("promote", "news@3", "trial", "--remove").status == 0
    assert cli("show", "news@trial").status == 2


def test_a_label_follows_its_topic_into_later_runs_and_exports(cli, store):
    sky = topic_about(cli("show", "news@1", "--json").json, "comet")["id"]
    assert cli("label", "news@1", sky, "-[bold]Space\n& time").status == 0
    commit(store, **planted("sky", "farm", "law", "sea"))
    cli("export", "news", "--out", "out")
    for version in map(warploom.load, ("news@1", "news@2", "news@4", "out")):
        labels = {topic["id"]: topic["label"] for topic in version.topics.topics if topic["label"]}
        assert labels == {sky: "-[bold]Space & time"}
    assert "-[bold]Space & time" in cli("show", "news").out
    cli("label", "news@2", sky, "")
    assert topic_about(cli("show", "news@4", "--json").json, "comet")["label"] is None


def test_an_export_stands_without_its_store(cli, store):
    files = cli("export", "news@1", "--out", "out", "--json").json["files"]
    shutil.rmtree(store.location)
    for file in (Path(file) for file in files if file.endswith(".parquet")):
        assert warploom.load("out").table(file.stem).num_rows == len(pl.read_parquet(file))
    assert "out/cohesion.parquet" in files
    assert {"vocabulary", "topics", "documents", "vertices"} < {Path(file).stem for file in files}
    assert pl.read_parquet("out/vertices.parquet")["triangles"].to_list() == [6] * 15
    documents = pl.read_parquet("out/documents.parquet")
    assert documents["id"].to_list() == list(planted("farm", "sky", "law")["texts"])
    version = warploom.load("out")
    assert (version.name, version.version, version.triangles.triangles) == ("news", 1, 30)
    assert version.topics.infer(["comet orbit"])["topic"][0].as_py() == documents["topic"][1]


def test_load_gives_results_metrics_and_tables(store):
    version = warploom.load("news@2", store=Path(store.location))
    assert version.metrics["topics.metrics.coherence"] == version.topics.metrics["coherence"]
    assert version.triangles.table().equals(version.table("vertices"))
    assert len(version.topics.assignments) == 120 * 20
    commit(store, "graph", edges=[("a", "b")])
    assert warploom.load("graph").topics is None
    with pytest.raises(warploom.InputError, match="There are: vertices"):
        warploom.load("graph").table("documents")


def test_topics_and_triangles_can_share_a_folder(cli):
    Path("edges.txt").write_text("1 2\n2 3\n3 1\n")
    warploom.load("news@2").topics.save("out")
    assert cli("triangles", "edges.txt", "--out", "out").status == 0
    files = len(list(Path("out/model").iterdir()))
    warploom.load("news@1").topics.save("out")
    both = warploom.load("./out")
    assert (both.topics.documents, both.triangles.triangles) == (90, 1)
    assert both.table("documents").num_rows == 90
    assert len(list(Path("out/model").iterdir())) <= files


def test_a_folder_with_a_pipeline_s_name_is_not_passed_over_in_silence(cli):
    cli("export", "news@1", "--out", "news")
    shown = cli("show", "news", "--json")
    assert (shown.json["version"], "write ./news" in shown.err) == (2, True)
    assert cli("show", "./news", "--json").json["version"] == 1
    assert "needs a stored version" in cli("label", "./news", 0, "Sport").err


def test_a_report_is_drawn_though_the_version_before_is_going(cli, store):
    store.backend.delete(store.objects.key(store.catalog("news").entry(1).manifest))
    drawn = cli("report", "news@2")
    assert (drawn.status, "leaves out what has changed" in drawn.err) == (0, True)


def test_a_results_folder_needs_no_hard_links(monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr("os.link", refuse)
    warploom.load("news@1").topics.save("out")
    assert warploom.load("out").topics.documents == 90


def test_verify_names_a_damaged_table_and_export_refuses_it(cli, store):
    assert cli("verify").out.endswith("all is intact.\n")
    key = store.objects.key(store.resolve("news@2").tables["documents"])
    store.backend.write(key, store.backend.read(key)[:-1])
    checked = cli("verify", "--json")
    assert checked.status == 1
    assert checked.json["faults"] == [{"file": key, "problem": "damaged", "versions": ["news@2"]}]
    refused = cli("export", "news@2", "--out", "out")
    assert (refused.status, key in refused.err, Path("out").exists()) == (1, True, False)
    assert cli("gc", "--drop", "news@2").status == cli("verify").status == 0


@pytest.mark.parametrize("log", ["labels", "aliases"])
@pytest.mark.parametrize("harm", [lambda path: path.write_text("rot"), Path.unlink])
def test_a_damaged_label_or_promotion_can_be_given_up_as_the_error_says(cli, store, log, harm):
    for number in (1, 2):
        cli("label", "news@1", number, f"Label {number}")
        cli("promote", f"news@{number}", f"alias{number}")
    key = f"names/news/{log}/00000001.json"
    assert "is not damaged" in cli("gc", "--drop", key).err
    harm(Path(store.location, key))
    assert f"`warploom gc --drop {key}`" in cli("show", "news").err
    assert cli("gc", "--drop", key, "--dry-run").status == 0
    assert f"`warploom gc --drop {key}`" in cli("verify").out
    assert cli("gc", "--drop", key).status == cli("verify").status == 0
    assert "Label 2" in cli("show", "news@alias2").out


def test_results_never_replace_a_user_s_own_table(cli):
    theirs = pl.DataFrame({"id": [1], "text": ["The only copy"]})
    theirs.write_parquet("documents.parquet")
    assert "would replace documents.parquet" in cli("export", "news", "--out", ".").err
    with pytest.raises(warploom.InputError, match="which warploom did not write"):
        warploom.load("news").topics.save(".")
    assert pl.read_parquet("documents.parquet").equals(theirs)
    Path("documents.parquet").rename("summary.json")
    Path("model").mkdir()
    assert "would replace summary.json" in cli("export", "news", "--out", ".").err
    assert [cli("export", f"news@{n}", "--out", "out").status for n in (1, 2)] == [0, 0]


def test_a_folder_keeps_no_table_of_the_results_that_it_held_before(cli, store):
    cli("export", "news", "--out", "out")
    Path("out/topics.parquet").rename("out/mine.parquet")
    commit(store, "graph", edges=[("a", "b")])
    cli("export", "graph", "--out", "out")
    assert {file.stem for file in Path("out").glob("*.parquet")} == {"mine", "vertices"}


def test_a_store_that_cannot_be_written_can_be_read(cli, store, monkeypatch):
    make = Path.mkdir

    def refuse(path, *arguments, **options):  # modes would not stop root
        if path.is_relative_to(store.location):
            raise OSError(errno.EROFS, "")
        make(path, *arguments, **options)

    monkeypatch.setattr(Path, "mkdir", refuse)
    reading = "versions; show news; diff news@1 news; verify; gc --dry-run; export news --out out"
    assert {cli(*command.split()).status for command in reading.split(";")} == {0}
    assert cli("report", "news").out == f"Report: {Path('warploom-reports/news-2.html')}\n"
    assert [cli("report", "news", "--out", "page").status for _ in range(2)] == [0, 0]
    refused = cli("promote", "news", "production")
    assert (refused.status, "Read-only file system" in refused.err) == (1, True)


def test_gc_says_what_it_would_remove_and_then_removes_it(cli):
    assert cli("gc", "--json").json["versions"] == []
    page = Path(cli("report", "news@1", "--json").json["report"])
    assert cli("gc", "--keep", 1, "--dry-run").out.startswith("Would remove 1 version (news@1)")
    assert page.exists()
    assert cli("gc", "news", "--keep", 1, "--json").json["versions"] == ["news@1"]
    assert not page.exists()
    assert "was removed by gc" in cli("gc", "--drop", "news@1").err
    assert [row["version"] for row in cli("versions", "news", "--json").json] == [2, 3]
    assert cli("verify").status == 0


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("show nws", "Did you mean 'news'?"),
        ("versions nws", "Did you mean 'news'?"),
        ("show news@9", "news@9 does not exist"),
        ("show news@0", "news@0 does not exist"),
        ("show news@" + "9" * 20, "does not exist"),
        ("show news@prod", "has no alias 'prod'"),
        ("show news@", "cannot be a pipeline's alias"),
        ("show ../news", "holds no warploom results"),
        ("versions ../news", "cannot be a pipeline's name"),
        ("versions news --store absent", "There is no store at"),
        ("gc --store .", "There is no store at"),
        ("verify --store warploom-store/format.json", "cannot be a store"),
        ("promote news 7", "would read as a version"),
        ("promote news current --remove", "cannot be removed"),
        ("label news 99 Sport", "has no topic 99"),
        ("gc --keep 0", "--keep cannot be 0"),
        ("gc --drop news", "There is no news to drop"),
        ("export news --out warploom-store/format.json", "is not a folder"),
        ("gc --drop news@" + "9" * 5000, "There is no news@999"),
        ("verify --store s3:/bucket/folder", "s3:/... cannot be a store"),
        ("report news --out warploom-store/format.json", "The report would replace"),
        ("report news --out warploom-store", "Cannot write the report"),
    ],
    ids=lambda text: text[:40],
)
def test_a_mistake_is_refused_in_words(cli, command, message):
    refused = cli(*command.split())
    assert (refused.status, refused.out) == (2, "")
    assert message in refused.err
    assert not Path("absent").exists()
