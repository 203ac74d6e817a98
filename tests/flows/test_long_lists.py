"""Pipelines whose lists are past the 512 KiB that a Prefect server takes as parameters."""

import json

import pytest
from prefect.settings import temporary_settings

from tests.flows.helpers import LONG_LIST, named
from warploom.errors import InputError
from warploom.flows.long_lists import restored, shortened
from warploom.flows.serving import deployment
from warploom.pipeline.file import read_pipeline

pytestmark = pytest.mark.slow


def test_a_run_with_a_long_stop_list(run, folder, api):
    (folder / "stop.txt").write_text("\n".join(LONG_LIST))
    options = ("--stop-words", "stop.txt", "--topics", 2, "--iterations", 2, "--name", "long")
    outcome = run("--text", "articles.jsonl", *options)
    assert outcome.status == 0, outcome.err
    assert outcome.json["parameters"]["words"]["stop_words"] == LONG_LIST
    (recorded,) = api("flow_runs/filter", flow_runs=named("long@1"))
    assert len(json.dumps(recorded["parameters"])) < 4000


def test_a_deployment_with_many_paths(folder, api):
    paths = [str(folder / f"{name}.csv") for name in LONG_LIST]
    (folder / "many.toml").write_text(f"[edges]\npaths = {json.dumps(paths)}")
    made = deployment(read_pipeline(folder / "many.toml")).apply()
    given = api(f"deployments/{made}/create_flow_run")["parameters"]["params"]["edges"]
    given["paths"].append("added in the form.csv")
    assert restored(given)["paths"] == [*paths, "added in the form.csv"]


def test_a_list_that_is_gone_is_not_taken_for_an_entry(tmp_path):
    with temporary_settings({"home": tmp_path}), pytest.raises(InputError, match="Restart"):
        restored(shortened({"stop_words": LONG_LIST}))
