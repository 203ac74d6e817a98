"""The scheduler, the workers and the command, each in a network namespace of its own."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.workloads import graphs as workloads
from warploom import fit_topics

pytestmark = pytest.mark.slow


def run_on_hosts(*arguments):
    """The command's JSON, once both workers are seen to have joined from addresses of their own."""
    trial = ["unshare", "--net", "--mount", "ip", "link", "add", "type", "veth"]
    if not shutil.which("unshare") or subprocess.run(trial, capture_output=True).returncode:
        pytest.skip("needs the right to make network namespaces")
    if any(Path(path).is_relative_to("/tmp") for path in (sys.prefix, __file__)):
        pytest.skip("the hosts cannot see code under /tmp")
    done = subprocess.run(
        [Path(__file__).with_name("separate_hosts.sh"), *arguments, "--json"],
        env={**os.environ, "PYTHON": sys.executable},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert all(f"Register worker addr: tcp://10.0.0.{host}:" in done.stderr for host in (3, 4))
    return json.loads(done.stdout)


def test_hosts_that_share_no_data_count_triangles(tmp_path):
    workloads.write("kron16", tmp_path / "kron16.parquet")
    found = run_on_hosts("triangles", tmp_path / "kron16.parquet", "--memory-limit", "7MiB")
    assert (found["edges"], found["triangles"]) == workloads.FACTS["kron16"]
    assert found["blocks"] > 2


def test_hosts_that_share_no_data_train_the_topics_of_one(tmp_path):
    text = shutil.copy(Path(__file__).parents[2] / "examples" / "articles.jsonl", tmp_path)
    found = run_on_hosts("topics", text, "--topics", "4", "--iterations", "5", "--device", "cpu")
    alone = fit_topics(text, topics=4, iterations=5, device="cpu")
    assert found["shards"] == 2
    assert [topic["words"] for topic in found["topics"]] == [t["words"] for t in alone.topics]
