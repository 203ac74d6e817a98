"""Plays the shipped GitHub workflow's steps against an S3 server, as each event would."""

import re
import shlex
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from tests.s3 import Line, client_for, moto, use  # noqa: F401
from warploom.storage.bucket import Bucket

pytestmark = pytest.mark.slow

WORKFLOW = Path(__file__).parents[2] / "deployments" / "github-actions.yml"
(JOB,) = yaml.safe_load(WORKFLOW.read_text())["jobs"].values()
FIRST_ON_NODE_24 = {"checkout": 5, "setup-python": 6, "cache": 5, "upload-artifact": 6}


class Context(dict):
    """As in GitHub's expressions, what is not set is empty."""

    def __getattr__(self, name):
        return self.get(name, "")


def evaluated(text, contexts):
    """GitHub's `&&`, `||` and `!` work as Python's `and`, `or` and `not` do."""

    def value(match):
        code = re.sub("!(?!=)", " not ", match[1]).replace("&&", "and").replace("||", "or")
        found = eval(code.strip(), dict(contexts))
        return str(found).lower() if isinstance(found, bool) else found

    return re.sub(r"\$\{\{(.*?)\}\}", value, text)


@pytest.fixture
def bucket(moto, monkeypatch):  # noqa: F811
    """Its keys stay in the environment throughout, as a runner's own role would."""
    with closing(Line(moto)) as line:
        requests = []
        line.loses = requests.append
        yield SimpleNamespace(address=use(monkeypatch, line.port), requests=requests)


@pytest.fixture
def play(server, folder, cli, monkeypatch):
    """Runs the warploom commands of an event's steps. Gives the actions and variables they had."""

    def call(event, pipeline, **variables):
        (folder / "pipeline.toml").write_text(f'name = "n"\ncompute.device = "cpu"\n{pipeline}')
        contexts = {
            "github": Context(event_name=event),
            "vars": Context(variables),
            "secrets": Context(AWS_ACCESS_KEY_ID="a-secret", AWS_SECRET_ACCESS_KEY="a-secret"),
            "cancelled": lambda: False,
            "hashFiles": lambda path: "digest" if (folder / path).exists() else "",
        }
        contexts["env"] = Context({k: evaluated(v, contexts) for k, v in JOB["env"].items()})
        played = SimpleNamespace(actions=[], given=[])
        for step in JOB["steps"]:
            if evaluated(step.get("if", "true"), contexts) != "true":
                continue
            own = {name: evaluated(text, contexts) for name, text in step.get("env", {}).items()}
            played.given += (contexts["env"] | own).values()
            played.actions.append(step.get("uses", "").partition("@")[0])
            program, *arguments = shlex.split(step.get("run", "none"))
            if program == "warploom":
                with monkeypatch.context() as patch:
                    for name, text in (contexts["env"] | own).items():
                        patch.setenv(name, text)
                    outcome = cli(*arguments)
                assert outcome.status == 0, outcome.err
        return played

    return call


def test_a_pull_request_gets_neither_the_bucket_nor_its_keys(play, bucket, folder):
    pipeline = f'store = "{bucket.address}"\nreport = "other.html"\nedges.paths = ["links.csv"]'
    played = play("pull_request", pipeline, WARPLOOM_STORE=bucket.address)
    assert bucket.requests == []
    assert not {"a-secret", bucket.address} & set(played.given)
    assert "actions/cache/save" not in played.actions
    assert [page.name for page in folder.glob("*.html")] == ["report.html"]


def test_a_pull_request_reads_only_public_inputs(play, bucket, moto):  # noqa: F811
    key = f"{bucket.address.removeprefix('s3://tests/')}/links.csv"
    client_for(moto).put_object(Bucket="tests", Key=key, Body=b"1,2\n", ACL="public-read")
    play("pull_request", f'edges.paths = ["s3://tests/{key}"]')
    assert bucket.requests
    assert not any(b"authorization" in request.lower() for request in bucket.requests)


@pytest.mark.parametrize("named_in", ["variable", "file", None])
def test_a_push_commits_to_the_bucket_or_else_to_the_cache(play, bucket, named_in):
    store = f'store = "{bucket.address}"\n' if named_in == "file" else ""
    variable = bucket.address if named_in == "variable" else ""
    played = play("push", f'{store}edges.paths = ["links.csv"]', WARPLOOM_STORE=variable)
    assert "a-secret" in played.given
    assert bool(Bucket(bucket.address).under("names")) == bool(named_in)
    assert ("actions/cache/save" in played.actions) == (not named_in)


def test_the_actions_run_on_node_24():
    used = re.findall(r"uses: actions/([\w-]+)\S*@v(\d+)", WORKFLOW.read_text())
    assert len(used) == sum("uses" in step for step in JOB["steps"])
    assert [(name, v) for name, v in used if int(v) < FIRST_ON_NODE_24[name]] == []
