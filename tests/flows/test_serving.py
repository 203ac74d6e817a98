"""`warploom serve`, the UI in a browser, and the files in deployments/."""

import io
import logging
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from datetime import datetime
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo

import httpx
import psutil
import pytest
from prefect import flow, runtime
from prefect.logging.handlers import PrefectConsoleHandler

import warploom.flows.serving
from tests.browser import page  # noqa: F401
from tests.flows.helpers import (
    LONG_LIST,
    eventually,
    kill_tree,
    login,
    named,
    post,
    serving,
    started,
)
from warploom.flows.watching import watched
from warploom.pipeline.file import read_pipeline
from warploom.progress import advance

pytestmark = pytest.mark.slow

DEPLOYMENTS = Path(__file__).parents[2] / "deployments"
HOSTILE = "<img src=x onerror=alert(1)> **bold** [a](b) | =1+1"


def rename(folder, name, more=""):
    """A pipeline of its own for each test, since they share a server."""
    text = (folder / "pipeline.toml").read_text()
    (folder / "pipeline.toml").write_text(text.replace('"articles"', f'"{name}"\n{more}'))


def lengthen(folder):
    """Take the pipeline past the size of parameters that the server accepts."""
    (folder / "stop.txt").write_text("\n".join(LONG_LIST))
    with (folder / "pipeline.toml").open("a") as file:
        file.write('\n[words]\nstop_words = "stop.txt"\n')


def as_it_is(api, run):
    (now,) = api("flow_runs/filter", flow_runs={"id": {"any_": [run["id"]]}})
    return now


def lines_of(api, run, until):
    def lines():
        logs = api("logs/filter", logs={"flow_run_id": {"any_": [run["id"]]}})
        found = [each["message"] for each in logs]
        return any(until in line for line in found) and found

    return eventually(lines)


def submit(tab):
    with tab.expect_response("**/create_flow_run") as reply:
        tab.get_by_role("button", name="Submit").click()
    return reply.value


def test_a_deployment_keeps_its_time_zone_and_its_bounds(folder, api):
    rename(folder, "tokyo", 'timezone = "Asia/Tokyo"')
    made = warploom.flows.serving.deployment(read_pipeline(folder / "pipeline.toml")).apply()
    nights = eventually(lambda: api("flow_runs/filter", deployments=named("tokyo")))
    when = datetime.fromisoformat(nights[0]["expected_start_time"])
    assert when.astimezone(ZoneInfo("Asia/Tokyo")).strftime("%H:%M") == "03:00"

    assert api(f"deployments/{made}/create_flow_run")["state_name"] == "Scheduled"
    beyond = {"params": {**nights[0]["parameters"]["params"], "topics": {"iterations": 0}}}
    with pytest.raises(httpx.HTTPStatusError, match="409"):
        api(f"deployments/{made}/create_flow_run", parameters=beyond)


def test_a_run_from_the_form_to_its_artifacts(server, folder, run, cli, api, request):
    rename(folder, "served")
    lengthen(folder)
    run("pipeline.toml")
    cli("label", "served", 0, HOSTILE)
    with serving("pipeline.toml") as (process, ready):
        (deployment,) = api("deployments/filter", deployments=named("served"))
        page = request.getfixturevalue("page")
        page.set_default_timeout(180_000)
        page.goto(ready["ui"])
        page.locator("input[type=password]").fill(":".join(login()))
        page.get_by_role("button", name="Login").click()
        page.get_by_role("link", name="Deployments").first.wait_for()
        page.goto(f"{ready['ui']}/v2/deployments/deployment/{deployment['id']}/run")
        page.get_by_text("Sweeps over all the tokens.").wait_for()
        page.get_by_label("Iterations").fill("0")
        assert page.get_by_label("Iterations").evaluate("field => field.validity.rangeUnderflow")
        assert page.get_by_label("Alpha").input_value() == ""
        page.get_by_label("Iterations").fill("77")
        page.get_by_label("Run Name").fill("More sweeps")
        assert submit(page).ok
        page.goto("about:blank")

        done = {**named("More sweeps"), "state": {"type": {"any_": ["COMPLETED"]}}}
        (finished,) = eventually(lambda: api("flow_runs/filter", flow_runs=done))
        lines = lines_of(api, finished, until="Finished")
        assert len(set(lines)) == len(lines)
        page.goto(f"{ready['ui']}/v2/runs/flow-run/{finished['id']}")
        with page.expect_popup() as opened:
            page.get_by_role("link", name=f"/report/{finished['id']}").click()
        opened.value.get_by_role("heading", name="served").first.wait_for()
        assert "served@2" in opened.value.content()
        assert opened.value.evaluate("origin") == "null"  # so it cannot read the password
        opened.value.close()
        page.goto("about:blank")
        used = cli("show", "served", "--json").json["parameters"]
        assert (used["topics"]["iterations"], used["words"]["stop_words"]) == (77, LONG_LIST)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0

    for key in ("summary", "topics"):
        page.goto(f"{server}/v2/artifacts/key/served-{key}")
        for name in ("served@1", "More sweeps"):
            page.get_by_role("link", name=name).wait_for()
    (topics,) = api(
        "artifacts/filter", flow_runs=done, artifacts={"key": {"any_": ["served-topics"]}}
    )
    page.get_by_role("link", name=topics["id"][:8]).click()
    page.get_by_role("cell", name=HOSTILE).wait_for()
    assert (page.outside, page.errors) == ([], [])


def test_the_forms_paths_are_the_files_and_its_mistakes_are_told_once(
    folder, api, cli, tmp_path_factory
):
    rename(folder, "typed")
    with serving(folder / "pipeline.toml", cwd=tmp_path_factory.mktemp("elsewhere")):
        (deployment,) = api("deployments/filter", deployments=named("typed"))

        def ended(**changes):
            sent = {"params": deployment["parameters"]["params"] | changes}
            run = api(f"deployments/{deployment['id']}/create_flow_run", parameters=sent)
            return eventually(lambda: (now := as_it_is(api, run))["end_time"] and now)

        for changes, cause in [
            ({"report": "out.txt"}, "out.txt': it should be a local file"),
            ({"text": {"paths": ["absent.jsonl"]}}, str(folder / "absent.jsonl")),
        ]:
            failed = ended(**changes)
            lines = lines_of(api, failed, until=cause)
            assert (failed["state_name"], cause in failed["state"]["message"]) == ("Failed", True)
            assert [cause in line for line in lines].count(True) == 1
            assert "Traceback" not in "".join(lines)
        assert ended(store="other", report="out.html")["name"] == "typed@1"
        assert (folder / "out.html").exists()
        assert cli("show", "typed", "--store", folder / "other").status == 0


def test_a_report_is_behind_the_login_and_a_ticket_opens_it_once(server, folder, run, api):
    rename(folder, "linked")
    run("pipeline.toml")
    (artifact,) = api("artifacts/filter", artifacts={"key": {"any_": ["linked-report"]}})
    address = server + artifact["data"].partition("(")[2].rstrip(")")
    with httpx.Client() as browser:
        assert browser.post(address, auth=("warploom", "wrong")).status_code == 401
        assert "linked@1" not in browser.get(address).text
        browser.post(address, auth=login())
        assert "linked@1" in browser.get(address, timeout=300).text
        assert browser.get(address).status_code == 401


def test_the_form_waits_for_a_busy_database(server, folder):
    rename(folder, "patient")
    made = warploom.flows.serving.deployment(read_pipeline(folder / "pipeline.toml")).apply()
    address = f"{server}/api/deployments/{made}/create_flow_run"
    file = Path(os.environ["PREFECT_HOME"], "prefect.db")
    with closing(sqlite3.connect(file, timeout=300)) as other, ThreadPoolExecutor() as pool:
        other.execute("BEGIN IMMEDIATE")
        reply = pool.submit(httpx.post, address, json={}, auth=login(), timeout=300)
        wait([reply], timeout=1)
        other.rollback()
    assert reply.result().status_code == 201


def test_progress_shows_in_the_log_while_a_run_works(api):
    @flow
    def working():
        with watched("working"):
            advance("Sampling topics", 2, 5)
            return lines_of(api, {"id": runtime.flow_run.id}, until="Sampling")

    assert "Sampling topics: 40%" in working()


def test_serve_starts_a_server_and_runs_never_overlap(folder, alone, tmp_path_factory):
    rename(folder, "queued")
    own = {"PREFECT_HOME": str(tmp_path_factory.mktemp("home"))}
    quick = {"PREFECT_SERVER_DEPLOYMENTS_CONCURRENCY_SLOT_WAIT_SECONDS": "1"}
    with serving("pipeline.toml", "--port", 0, env=alone | own | quick) as (process, ready):
        api = partial(post, ready["ui"], home=own["PREFECT_HOME"])
        (deployment,) = api("deployments/filter")
        runs = [api(f"deployments/{deployment['id']}/create_flow_run") for _ in range(2)]
        eventually(lambda: all(as_it_is(api, run)["state_name"] == "Completed" for run in runs))
        finished = (as_it_is(api, run) for run in runs)
        first, second = sorted(finished, key=lambda run: run["start_time"])
        assert first["end_time"] <= second["start_time"]
        assert (first["name"], second["name"]) == ("queued@1", "queued@1 (unchanged)")

        family = psutil.Process(process.pid).children(recursive=True)
        process.terminate()
        assert process.wait() == 0
        assert not psutil.wait_procs(family, timeout=30)[1]


def test_a_run_whose_machine_died_is_marked_crashed(folder, api):
    rename(folder, "dying")
    os.mkfifo("endless.csv")  # reading it keeps the run waiting
    pipeline = folder / "pipeline.toml"
    pipeline.write_text(pipeline.read_text().replace("links.csv", "endless.csv"))
    with serving("pipeline.toml") as (process, _):
        (deployment,) = api("deployments/filter", deployments=named("dying"))
        run = api(f"deployments/{deployment['id']}/create_flow_run")
        eventually(lambda: api("task_runs/count", flow_runs={"id": {"any_": [run["id"]]}}))
        kill_tree(process)
    assert as_it_is(api, run)["state_name"] == "Running"
    eventually(lambda: as_it_is(api, run)["state_name"] == "Crashed")

    pipeline.write_text(pipeline.read_text().replace("endless.csv", "links.csv"))
    with serving("pipeline.toml"):
        after = api(f"deployments/{deployment['id']}/create_flow_run")
        eventually(lambda: as_it_is(api, after)["state_name"] == "Completed")


def test_prefect_yaml_with_a_real_worker(folder, api, cli, monkeypatch):
    monkeypatch.setenv("PWD", str(folder))  # as a shell would
    rename(folder, "pooled")
    lengthen(folder)
    monkeypatch.setenv("PREFECT_API_AUTH_STRING", ":".join(login()))  # as the manual says
    shutil.copy(DEPLOYMENTS / "prefect.yaml", folder)
    worker = ("worker", "start", "--pool", "warploom", "--type", "process")
    with started(*worker, "--install-policy", "never", module="prefect"):
        eventually(lambda: api("work_pools/filter", work_pools=named("warploom")))
        subprocess.run(
            [sys.executable, "-m", "prefect", "--no-prompt", "deploy", "--all"], check=True
        )
        (deployment,) = api("deployments/filter", deployments=named("articles"))
        run = api(f"deployments/{deployment['id']}/create_flow_run")
        eventually(
            lambda: as_it_is(api, run)["state_type"] not in ("SCHEDULED", "PENDING", "RUNNING")
        )
    assert as_it_is(api, run)["state_name"] == "Completed"
    shown = cli("show", "pooled", "--json").json
    assert shown["triangles"]["triangles"] == 74


def test_a_served_runs_lines_cannot_drive_the_terminal(server, monkeypatch):
    terminal = io.StringIO()
    monkeypatch.setattr(logging.getLogger(), "handlers", [PrefectConsoleHandler(terminal)])

    @flow
    def warn():
        with watched("escaping"):
            logging.getLogger("warploom").warning("The id %s is odd.", "a\x1b[2J\u202eb")

    warn()
    assert r"The id a\x1b[2J\u202eb is odd." in terminal.getvalue()


def test_two_pipelines_may_not_share_a_name(folder, cli):
    outcome = cli("serve", "pipeline.toml", "pipeline.toml")
    assert (outcome.status, "'articles'" in outcome.err) == (2, True)


def test_a_schedule_that_prefect_cannot_keep_is_refused(folder, cli):
    file = folder / "pipeline.toml"
    file.write_text(file.read_text().replace("0 3 * * *", "0 3 LW * *"))
    (folder / "links.csv").unlink()
    outcome = cli("serve", file)
    assert (outcome.status, "'0 3 LW * *'" in outcome.err) == (2, True)
    assert "warning: articles: edges.paths" in outcome.err


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint on PATH")
def test_the_workflow_passes_actionlint():
    subprocess.run(["actionlint", DEPLOYMENTS / "github-actions.yml"], check=True)
