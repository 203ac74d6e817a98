"""The keys that each command prints with --json are those that interface.txt lists."""

from dataclasses import replace

import pytest

from tests.autotune.samples import planted_timings
from tests.test_interface import compare, listed
from warploom.autotune.timing_files import append_timing
from warploom.flows import serving
from warploom.pipeline import measuring
from warploom.storage.store import Store

pytestmark = pytest.mark.slow

# Objects whose keys depend on the data or the settings, or are not promised.
OPEN = {"seconds", "config", "parameters", "skipped", "columns", "versions.metrics", "diff.metrics"}
OPEN |= {"inspect.rows", "inspect.options", "rising", "falling"}
# Objects that are listed once, under the command that prints them alone.
SHARED = {"run.topics": "topics", "run.triangles": "triangles", "run.tuning": "tune train"}
SHARED |= {"run.groups": "groups"}
PAPERS = "--source-column DOI --target-column References --split ; --id-column DOI"
PAPERS += " --time-column Year --compare-column Year --topics 2"


def paths(value, path):
    if isinstance(value, list):
        for item in value:
            yield from paths(item, path)
    elif isinstance(value, dict) and OPEN.isdisjoint([path, path.rpartition(".")[2]]):
        for key, item in value.items():
            inner = f"{SHARED.get(path, path)}.{key}"
            yield f"json {inner}"
            yield from paths(item, inner)


@pytest.fixture
def keys(server, folder, cli):
    """Runs a command, and gives the paths of the keys in its JSON."""

    def call(command, arguments="", *, like=None):
        outcome = cli(*command.split(), *arguments.split(), "--json")
        assert outcome.out, outcome.err
        return set(paths(outcome.json, like or command))

    return call


def test_the_commands_of_a_pipeline(keys, folder, monkeypatch):
    monkeypatch.setattr(
        serving, "serve", lambda pipelines, host, port, ready: ready("an address", None)
    )
    with (folder / "links.csv").open("a") as links:  # so that topics meet in a triangle
        links.write("comet,bread\nbread,sail\nsail,comet\n")
    found = {
        *keys("triangles", "links.csv --per-edge"),
        *keys("groups", "links.csv"),
        *keys("inspect", "links.csv"),
        *keys("topics", "articles.jsonl --topics auto --iterations 5"),
        *keys("run", "pipeline.toml --name keys --per-edge"),
        *keys("run", "pipeline.toml --name keys --topics 2"),  # so that topics change
        *keys("run", f"--name papers --text papers.csv --edges papers.csv {PAPERS}"),
        *keys("show", "keys", like="run"),
        *keys("serve", "pipeline.toml"),
        *keys("versions"),
        *keys("diff", "keys@1 keys@2"),
        *keys("promote", "keys@1 production"),
        *keys("label", "keys@1 0 Stars"),
        *keys("export", "keys@1 --out tables"),
        *keys("report", "keys@1"),
        *keys("find", "keys@1 comet"),
        *keys("infer", "keys@1 new_articles.txt --out new.parquet"),
        *keys("gc", "--dry-run"),
        *keys("doctor"),
    }
    store = Store.open()  # a fault has keys too
    table = store.resolve("keys@1").tables["topics"]
    (store.backend.root / store.objects.key(table)).unlink()
    found |= keys("verify")
    compare(listed("json ") - listed("json tune ", "json run.tuning"), found)


def test_the_commands_of_tuning(keys, folder, monkeypatch):
    pytest.importorskip("torch", reason="needs the [train] extra")
    for timing in planted_timings(each=1):
        append_timing(folder / "timings.jsonl", replace(timing, gpu="Test Keys"))
    found = {
        *keys("tune train", "--steps 1"),
        *keys("tune evaluate", "--timings timings.jsonl --weights weights.safetensors"),
        *keys("tune predict", "links.csv"),
        *keys("tune run", "--steps 1", like="run"),
    }
    monkeypatch.setattr(measuring, "measure", lambda *_: measuring.Measured([], 0, 0, 0))  # no GPU
    found |= keys("tune measure", "links.csv")
    of_runs = listed("json run.") - listed("json run.tuning")
    compare(listed("json tune ", "json run.tuning"), found - of_runs)
