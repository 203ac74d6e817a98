"""Gates in whole runs: exit status, aliases, events and the summary for a job's page."""

import json
import random
from pathlib import Path

import pytest

from tests.flows.helpers import eventually

pytestmark = pytest.mark.slow

GATED = """
name = "gated"
[edges]
paths = ["links.csv"]
[gates]
"triangles.edges" = { max_drop = 5 }
"""


def cut_to(file, lines):
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:lines]))


def test_a_failed_gate_keeps_the_version_but_not_as_current(run, folder, cli, api, monkeypatch):
    (folder / "gated.toml").write_text(GATED)
    alarm = {
        "type": "event",
        "posture": "Reactive",
        "expect": ["warploom.gates.failed"],
        "match": {"prefect.resource.id": "warploom.pipeline.gated"},
    }
    alarm = api("automations/", name="alarm", trigger=alarm, actions=[{"type": "do-nothing"}])
    assert run("gated.toml").status == 0

    cut_to(folder / "links.csv", 100)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "job.md")
    for _ in range(2):  # the second time, nothing has changed
        failed = run("gated.toml")
        assert (failed.status, failed.json["version"]) == (3, 2)
        assert "triangles.edges went from 111" in failed.err
    assert "| FAILED | triangles.edges went from 111" in (folder / "job.md").read_text()
    assert cli("show", "gated", "--json").json["version"] == 1
    assert Path(failed.json["report"]).exists()

    def events():
        ours = {"resource": {"id": ["warploom.pipeline.gated"]}, "order": "ASC"}
        found = api("events/filter", filter=ours)["events"]
        return len(found) == 4 and [(e["event"], e["payload"]["version"]) for e in found]

    assert eventually(events) == [
        ("warploom.version.committed", 1),
        ("warploom.version.committed", 2),
        ("warploom.gates.failed", 2),
        ("warploom.gates.failed", 2),
    ]

    fired = {
        "event": {"name": ["prefect.automation.triggered"]},
        "resource": {"id": [f"prefect.automation.{alarm['id']}"]},
    }
    eventually(lambda: api("events/filter", filter=fired)["events"])

    cut_to(folder / "links.csv", 99)
    assert run("gated.toml").status == 3  # a failed version is no baseline
    cli("promote", "gated@3", "current")
    accepted = run("gated.toml")
    assert (accepted.status, accepted.json["version"], accepted.json["passed"]) == (0, 3, True)
    cut_to(folder / "links.csv", 98)
    assert run("gated.toml").status == 0


def test_mending_a_gate_makes_a_passing_version_without_new_work(run, folder):
    (folder / "gated.toml").write_text(GATED.replace("max_drop = 5", "min = 1000"))
    assert run("gated.toml").status == 3
    (folder / "gated.toml").write_text(GATED.replace("max_drop = 5", "min = 100"))
    mended = run("gated.toml")
    assert (mended.status, mended.json["version"]) == (0, 2)
    assert "triangles" in mended.json["reused"]


def shuffle_words(file):
    records = [json.loads(line) for line in file.read_text().splitlines()]
    words = [word for record in records for word in record["text"].split()]
    random.Random(0).shuffle(words)
    dealt = (" ".join(words[n :: len(records)]) for n in range(len(records)))
    lines = (json.dumps({**r, "text": text}) for r, text in zip(records, dealt, strict=True))
    file.write_text("\n".join(lines))


@pytest.mark.parametrize("start", [[], ["--fresh"]], ids=["warm", "fresh"])
def test_the_example_gates_pass_seed_noise_and_fail_broken_text(run, folder, start):
    for seed in range(2):
        assert run("pipeline.toml", "--seed", seed, *start).status == 0
    lost = run("pipeline.toml", "--languages", "none", *start)
    assert lost.status == 3
    assert "topics.metrics" in lost.err
    shuffle_words(folder / "articles.jsonl")
    shuffled = run("pipeline.toml", *start)
    assert shuffled.status == 3
    assert "topics.metrics.coherence" in shuffled.err
