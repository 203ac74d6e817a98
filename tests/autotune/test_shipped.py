"""The shipped weights' quality, recomputed from the committed timings."""

import pytest

from benchmarks.gcn import TIMINGS, WORKLOADS, group_of
from warploom.autotune.selection import weights_for
from warploom.autotune.timing_files import read_timings
from warploom.gpu_kernels.lda import configs as lda
from warploom.gpu_kernels.triangles import configs as triangles
from warploom.pipeline.tuning import evaluate, of_task

H100 = "NVIDIA H100 80GB HBM3"


@pytest.fixture(scope="module")
def timings():
    return read_timings([TIMINGS])


@pytest.mark.parametrize(
    ("task", "configs"), [("triangles", triangles.CONFIGS), ("lda", lda.CONFIGS)]
)
def test_they_know_todays_configs(task, configs):
    assert set(weights_for(task, H100).configs) == {config.name for config in configs}


@pytest.mark.parametrize(("group", "least"), [("real networks", 140), ("large graphs", 150)])
def test_they_meet_the_targets_on_families_that_they_never_saw(timings, group, least):
    members = [timing for timing in timings if group_of(timing) == group]
    verdict = evaluate(members, weights_for("triangles", H100), "triangles", unseen=True)
    assert len(members) >= least
    assert verdict["inputs"] >= 15
    assert verdict["within_a_quarter"]["gcn"] >= 0.95
    assert verdict["slowdown"].pop("gcn") <= min(1.05, *verdict["slowdown"].values())


def test_they_beat_the_baselines_on_corpora_that_they_never_saw(timings):
    slowdown = evaluate(timings, weights_for("lda", H100), "lda", unseen=True)["slowdown"]
    assert slowdown.pop("gcn") <= min(1.05, *slowdown.values())


@pytest.mark.parametrize("task", ["triangles", "lda"])
def test_they_choose_well_for_the_named_workloads_without_having_seen_them(task):
    verdict = evaluate(of_task(read_timings([WORKLOADS]), task), weights_for(task, H100), task)
    assert verdict["seen_in_training"] == 0
    assert verdict["slowdown"]["gcn"] <= 1.05
    assert verdict["worst"]["gcn"] <= 1.25
