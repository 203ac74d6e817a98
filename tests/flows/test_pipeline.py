"""Whole runs on a real server: their results, and the work that they leave undone."""

import json
import subprocess
import sys

import networkx as nx
import pytest

import warploom
from tests.flows.helpers import eventually, named
from warploom.pipeline.gates import check_metric
from warploom.progress import advance
from warploom.readers import text
from warploom.storage.store import Store
from warploom.values.nested import flattened

TOPICS = ("--text", "articles.jsonl", "--topics", 4)
SUBJECTS = [{"star", "orbit"}, {"dough", "oven"}, {"boat", "crew"}, {"violin", "melody"}]


def append(file, line):
    with file.open("a") as lines:
        print(line, file=lines)


def add_document(folder, words="A comet in orbit near a star, seen by a telescope."):
    file = folder / "articles.jsonl"
    append(file, json.dumps({"id": f"new-{file.stat().st_size}", "text": words}))


def ids_by_subject(result):
    topics = result["topics"]["topics"]
    return [next(t["id"] for t in topics if subject <= set(t["words"])) for subject in SUBJECTS]


def test_text_and_edges_become_a_version(run, folder, cli, api, device):
    outcome = run("pipeline.toml", "--device", device.kind, "--name", f"whole-{device.kind}")
    assert outcome.status == 0, outcome.err
    result = outcome.json

    graph = nx.parse_edgelist((folder / "links.csv").read_text().split()[1:], delimiter=",")
    assert result["triangles"]["edges"] == graph.number_of_edges()
    assert result["triangles"]["triangles"] == sum(nx.triangles(graph).values()) // 3
    assert result["topics"]["documents"] == 48
    assert len(set(ids_by_subject(result))) == 4
    assert (
        result["cohesion"]["within_topic_share"] > 0.9 > 0.3 > result["cohesion"]["shuffled_share"]
    )
    assert (result["version"], result["reused"], result["passed"]) == (1, [], True)
    assert {result[part]["device"] for part in ("topics", "triangles")} == {device.kind}
    for part in ("triangles", "topics"):
        assert result[part]["config"]["chosen_by"] == ("gcn" if device.kind == "cuda" else "rule")

    assert result["name"] in (folder / result.pop("report")).read_text()
    assert cli("show", result["name"], "--json").json == result
    assert "Finished in state" not in outcome.err

    for path, value in flattened(result).items():
        if type(value) in (int, float) and not path.startswith(("version", "gates")):
            check_metric(path)  # any number of a run can be gated

    (flow_run,) = api("flow_runs/filter", flow_runs=named(f"{result['name']}@1"))
    ours = {"flow_runs": {"id": {"any_": [flow_run["id"]]}}}
    done = {"state": {"type": {"any_": ["COMPLETED"]}}}
    eventually(lambda: api("task_runs/count", **ours, task_runs=done) == 20)
    keys = {a["key"].removeprefix(f"{result['name']}-") for a in api("artifacts/filter", **ours)}
    assert keys == {
        "progress",
        "summary",
        "metrics",
        "topics",
        "shares",
        "convergence",
        "clustering",
        "report",
    }


def test_only_new_work_is_done(run, folder, cli, api):
    command = ("pipeline.toml", "--name", "reuse")
    first = run(*command).json
    (folder / "links.csv").touch()
    again = run(*command).json
    assert again["version"] == 1
    assert {"ingest_text", "corpus", "topics", "graph", "triangles"} <= set(again["reused"])
    assert again["topics"] == first["topics"]

    append(folder / "links.csv", "sun,bread")
    linked = run(*command).json
    assert (linked["version"], linked["triangles"]["edges"]) == (2, first["triangles"]["edges"] + 1)
    assert set(linked["reused"]) == {"ingest_text", "corpus", "configure_topics", "topics"}

    reseeded = run(*command, "--seed", 1).json
    assert reseeded["version"] == 3
    assert {"corpus", "triangles"} <= set(reseeded["reused"])
    assert "topics" not in reseeded["reused"]

    assert cli("gc", "--keep", 1).status == 0
    assert run(*command, "--seed", 1).json["reused"] == again["reused"]
    history = api("artifacts/filter", artifacts={"key": {"any_": ["reuse-summary"]}})
    assert sorted(a["description"][:8] for a in history) == [f"reuse\\@{n}" for n in (1, 2, 3)]


def test_the_progress_artifact_follows_the_work(run, api, monkeypatch):
    def shown():
        (bar,) = api("artifacts/filter", artifacts={"key": {"any_": ["live-progress"]}})
        return bar["description"], bar["data"]

    def slow_judge(*_):
        advance("Judging", 1, 4)
        eventually(lambda: shown() == ("Judging", 25))
        return []

    monkeypatch.setattr("warploom.pipeline.gates.judge", slow_judge)
    assert run("--edges", "links.csv", "--name", "live").status == 0
    assert shown() == ("Finished", 100)


@pytest.mark.slow
def test_one_new_file_among_a_hundred_is_the_only_one_parsed(run, folder, monkeypatch):
    lines = (folder / "articles.jsonl").read_text().splitlines()
    (folder / "parts").mkdir()

    def write(number):
        record = {**json.loads(lines[number % len(lines)]), "id": number}
        (folder / "parts" / f"{number}.jsonl").write_text(json.dumps(record))

    for number in range(100):
        write(number)
    command = ("--text", "parts/*.jsonl", "--topics", 4, "--iterations", 5)
    first = run(*command)
    assert (first.json["topics"]["documents"], first.err.count("the text is")) == (100, 1)

    parsed, parse = [], text.ingest_text
    monkeypatch.setattr(
        text, "ingest_text", lambda s, *a, **k: parsed.append(s) or parse(s, *a, **k)
    )
    write(100)
    assert run(*command).json["topics"]["documents"] == 101
    assert [source.name for source in parsed] == ["parts/100.jsonl"]


@pytest.mark.slow
def test_topics_keep_their_ids_and_labels(run, folder, cli):
    ids = ids_by_subject(run(*TOPICS).json)
    assert cli("label", "articles", ids[1], "Baking").status == 0
    for flags in (["--seed", 1], ["--seed", 2, "--fresh"]):
        add_document(folder)
        result = run(*TOPICS, *flags).json
        assert ids_by_subject(result) == ids
        labels = {t["id"]: t["label"] for t in result["topics"]["topics"] if t["label"]}
        assert labels == {ids[1]: "Baking"}
    assert run(*TOPICS, "--seed", 2).json["version"] == 3


@pytest.mark.slow
def test_a_failed_version_is_no_start_but_its_ids_stay_taken(run, folder):
    good = run("pipeline.toml").json
    original = (folder / "articles.jsonl").read_text()
    (folder / "articles.jsonl").write_text(
        "".join(
            f'{{"id": {n}, "text": "{"qua quo qui" if n % 2 else "zip zap zup"}"}}\n'
            for n in range(8)
        )
    )
    failed = run("pipeline.toml")
    assert failed.status == 3

    (folder / "articles.jsonl").write_text(original)
    for _ in range(8):
        add_document(folder, "The striker passed the ball, and the keeper saved a goal. " * 4)
    after = run("pipeline.toml", "--topics", 5).json
    assert (after["parent"], ids_by_subject(after)) == (1, ids_by_subject(good))
    (new,) = [topic for topic in after["topics"]["topics"] if "striker" in topic["words"]]
    assert new["id"] > max(topic["id"] for topic in failed.json["topics"]["topics"])


@pytest.mark.slow
def test_after_a_rollback_training_goes_on_from_the_promoted_version(run, folder, cli):
    command = (*TOPICS, "--edges", "links.csv", "--iterations", 5, "--seed")
    for seed in range(3):
        run(*command, seed)
    assert "current version" not in run(*command, 2).err
    cli("promote", "articles@1", "current")
    unchanged = run(*command, 2)
    assert unchanged.json["version"] == 3
    assert "no new version. The current version is still articles@1." in unchanged.err
    assert warploom.load("articles").version == 1
    append(folder / "links.csv", "sun,bread")
    after = run(*command, 2).json
    assert (after["version"], after["parent"], "topics" in after["reused"]) == (4, 1, False)


@pytest.mark.slow
def test_keeping_another_column_does_not_undo_a_rollback(run, folder, cli):
    file = folder / "articles.jsonl"
    file.write_text(file.read_text().replace('{"id"', '{"year": 1, "id"'))
    command = (*TOPICS, "--iterations", 5, "--seed")
    for seed in range(3):
        run(*command, seed)
    cli("promote", "articles@1", "current")
    after = run(*command, 2, "--keep-column", "year").json
    assert (after["version"], after["parent"], "topics" in after["reused"]) == (4, 1, False)


def test_a_report_that_cannot_be_written_hides_no_result(run):
    outcome = run("--edges", "links.csv", "--report", "links.csv/report.html")
    assert (outcome.status, outcome.json["version"], outcome.json["report"]) == (0, 1, None)
    assert "warploom report links@1" in outcome.err


def test_a_damaged_file_is_made_again_and_never_used(run, folder, cli):
    first = run("--edges", "links.csv").json
    store = Store.open()
    file = folder / "warploom-store" / store.objects.key(store.resolve("links").tables["vertices"])
    file.write_bytes(file.read_bytes()[:-1])
    assert cli("verify").status == 1
    assert (
        run("--edges", "links.csv").json["triangles"]["triangles"]
        == first["triangles"]["triangles"]
    )
    assert cli("verify").status == 0


def test_bad_input_is_told_once_and_not_retried(run, folder, api):
    append(folder / "links.csv", "lonely")
    outcome = run("--edges", "links.csv", "--name", "bad-input", "--summary", "job.md")
    assert "links.csv, line 140" in (folder / "job.md").read_text()
    assert (outcome.status, outcome.out) == (2, "")
    assert outcome.err.count("links.csv, line 140") == 1
    assert "Traceback" not in outcome.err
    ours = {"flow_runs": named("bad-input")}
    failed = {"state": {"type": {"any_": ["FAILED"]}}}
    (task,) = eventually(lambda: api("task_runs/filter", **ours, task_runs=failed))
    assert task["run_count"] == 1
    logs = api("logs/filter", logs={"flow_run_id": {"any_": [task["flow_run_id"]]}})
    (bar,) = api("artifacts/filter", artifacts={"key": {"any_": ["bad-input-progress"]}})
    assert bar["description"].endswith(r"\(stopped\)")
    assert any("line 140" in log["message"] for log in logs)
    assert not any("Traceback" in log["message"] for log in logs)

    (source,) = run("--edges", "links.csv", "--bad-lines", "skip").json["sources"]
    assert "lonely" in (folder / "warploom-store" / source["bad_lines"]).read_text()


def test_a_mistake_is_refused_before_prefect_is_imported(folder):
    (folder / "links.csv").unlink()
    script = (
        "import sys; from warploom.cli import execute; "
        "print(execute(['run', 'pipeline.toml']), 'prefect' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["2", "False"]
    assert f"edges.paths: {folder / 'links.csv'}" in done.stderr


@pytest.mark.slow
def test_the_demo_finds_the_standard_library(server, folder, cli):
    result = cli("demo", "--json").json
    assert result["topics"]["documents"] > 300
    assert any({"socket", "connection"} & set(t["words"]) for t in result["topics"]["topics"])
    degrees = warploom.load("stdlib").table("vertices").sort_by([("degree", "descending")])
    assert "sys" not in degrees["id"].to_pylist()  # it is built in, so it has no source
    assert "os" in degrees["id"].to_pylist()[:3]
    assert cli("demo", "--json").json["version"] == 1


@pytest.mark.slow
def test_wikispeedia(run, real_data, device):
    data = real_data("text/wikispeedia")
    inputs = ("--text", data / "documents.parquet", "--edges", data / "links.parquet")
    result = run(*inputs, "--device", device.kind).json
    assert result["topics"]["documents"] == 4598
    assert (result["triangles"]["edges"], result["triangles"]["triangles"]) == (106_534, 550_544)
    assert result["cohesion"]["within_topic_share"] > 10 * result["cohesion"]["shuffled_share"]
