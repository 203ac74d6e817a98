"""A stored step is reused while its key stays the same, so then its output must stay too.

revisions.json holds each step's key and output, on fixed inputs. If you change what a step makes,
raise its revision, and record the new pairs with `python -m tests.pipeline.test_revisions`.
"""

import json
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pyarrow.parquet as pq
import pytest
from safetensors.numpy import load_file

from tests.pipeline.steps import run_steps
from warploom.errors import InputError
from warploom.params.pipeline import Pipeline
from warploom.pipeline import edge_parts, parts
from warploom.pipeline.run import Run
from warploom.storage import codecs
from warploom.storage.store import Store, fingerprint
from warploom.values.refs import Ref

RECORDED = Path(__file__).with_name("revisions.json")
EXAMPLES, CASES = Path(__file__).parents[2] / "examples", Path(__file__).parents[1] / "cases"
# These differ between runs or machines, and no result depends on them.
INCIDENTAL = {"seconds", "peak_bytes", "device", "device_name", "device_reason", "config", "source"}
DERIVED_FROM = {}


def meaning(store, data):
    """JSON data with each file's content for its name, so that no library's encoding counts."""
    match data:
        case Ref(kind="json"):
            return meaning(store, store.objects.describe(data))
        case {"derived": _, "key": key}:  # a digest of files' names
            return meaning(store, DERIVED_FROM[key])
        case Ref(kind="parquet"):
            table = pq.read_table(store.objects.path(data))
            columns = [[f.name, str(f.type), table[f.name].to_pylist()] for f in table.schema]
            return meaning(store, columns)
        case Ref(kind="safetensors"):
            return meaning(store, load_file(store.objects.path(data))["array"].tolist())
        case {"$": "planes"}:
            return meaning(store, codecs.decode(data, store.objects).tolist())
        case {"$": _, "file": name}:
            return meaning(store, Ref.parse(name))
        case dict():
            return {k: meaning(store, value) for k, value in data.items() if k not in INCIDENTAL}
        case list() | tuple():
            return [meaning(store, item) for item in data]
        case float():
            return f"{data:.5g}"
    return data


def night(folder, *texts, **options):
    text = {"paths": [EXAMPLES / "articles.jsonl", *texts]}
    run_steps(folder, text=text, edges={"paths": EXAMPLES / "links.csv"}, **options)


def read(folder, kind, case):
    options = {"name": "case", "store": str(folder), kind: {"paths": case}}
    with suppress(InputError), Run(Pipeline.checked(options)) as run:
        run.find_inputs()
        ingest = parts.ingest_text if kind == "text" else edge_parts.ingest_edges
        ingest(run, getattr(run.params, kind))


def observe(folder):
    """By the name of a job and of its step: digests of the step's key and of its output."""
    seen, numbers, job = {}, Counter(), ""
    reuse_or_make, derive = Store.reuse_or_make, Run.derive

    def note(store, step, inputs, ref):
        numbers[job, step] += 1
        pair = [fingerprint(meaning(store, each))[:12] for each in (inputs, ref)]
        seen[f"{job}: {step} {numbers[job, step]}"] = " ".join(pair)

    def stored(store, step, inputs, make):
        made = reuse_or_make(store, step, inputs, make)
        if not made.reused and not step.startswith("configure"):  # a config changes no result
            note(store, step, inputs, made.ref)
        return made

    def derived(run, step, inputs, make):
        """Only its key is stored, and the later steps are known by that."""
        DERIVED_FROM[fingerprint(*inputs)] = inputs
        ref = derive(run, step, inputs, make)
        note(run.store, f"whole {step}", inputs, run.store.objects.put(run.load(ref)))
        return ref

    with (
        patch.object(Store, "reuse_or_make", stored),
        patch.object(Run, "derive", derived),
        patch.object(parts, "_WORTH_STORING", 0),
        patch("warploom.pipeline.run.have_room", return_value=False),  # so steps keep their order
    ):
        job = "defaults"
        night(folder / "a")
        job = "first night"
        night(folder / "b", topics={"topics": 4})
        job = "next night"
        night(folder / "b", EXAMPLES / "new_articles.txt", topics={"topics": 4})
        job = "languages"
        texts = [CASES / f"{name}.txt" for name in ("hindi", "decomposed_accents", "windows_1252")]
        night(folder / "c", *texts, words={"phrases": True}, topics={"iterations": 5})
        for case in json.loads((CASES / "expected.json").read_bytes()):
            job = case["file"]
            if job != "complete_2960.parquet":  # whose four million rows take long to compare
                read(folder / "d", "edges" if case["kind"] == "edges" else "text", CASES / job)
    return seen


def stale(recorded, found):
    """The steps that an older store would answer wrongly: the same key, and another output."""
    before = dict(pair.split() for pair in recorded.values())
    pairs = {name: pair.split() for name, pair in found.items()}
    return [name for name, (key, output) in pairs.items() if before.get(key, output) != output]


def test_no_step_s_output_changes_unless_its_key_does(tmp_path):
    recorded, found = json.loads(RECORDED.read_bytes()), observe(tmp_path)
    assert not stale(recorded, found), "raise the revision of these steps"
    assert found == recorded, "record them: python -m tests.pipeline.test_revisions"


@pytest.mark.slow
def test_a_changed_step_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr("warploom.analyses.cohesion.measuring._EMBEDDED", 2)
    found = stale(json.loads(RECORDED.read_bytes()), observe(tmp_path))
    assert "first night: cohesion 1" in found


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        pairs = observe(Path(scratch))
    if RECORDED.exists() and (steps := stale(json.loads(RECORDED.read_bytes()), pairs)):
        sys.exit(f"Raise the revision of these steps first: {', '.join(steps)}")
    RECORDED.write_text(json.dumps(pairs, indent=0) + "\n")
