"""`warploom tune`, as a user goes through it."""

import sys
from dataclasses import replace
from itertools import combinations

import pytest

from tests.autotune.samples import SHORT, planted_timings
from warploom.autotune.selection import lda_choices
from warploom.autotune.timing_files import append_timing, read_timings
from warploom.gpu_kernels import csr
from warploom.gpu_kernels.devices import probe
from warploom.gpu_kernels.triangles.configs import CONFIGS
from warploom.params.lda import LdaParams


@pytest.fixture
def files(tmp_path, monkeypatch):
    """A clique of 6 and a long path, in the current folder."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "clique.txt").write_text(
        "".join(f"{a} {b}\n" for a, b in combinations(range(6), 2))
    )
    (tmp_path / "path.txt").write_text("".join(f"{a} {a + 1}\n" for a in range(200)))
    return tmp_path


def test_train_then_evaluate_and_predict_without_a_gpu(cli, files):
    pytest.importorskip("torch", reason="needs the [train] extra")
    for timing in planted_timings(each=3):
        append_timing(files / "timings.jsonl", timing)

    trained = cli("tune", "train", "--steps", 80, "--held-out", "roads", "--json").json
    assert trained["held_out"] == ["roads"]
    assert "roads" not in trained["trained_on"]
    assert trained["slowdown"]["gcn"] == 1 < trained["slowdown"]["current"]

    weights = "--weights", trained["weights"]
    judged = cli("tune", "evaluate", "--timings", "timings.jsonl", *weights, "--json").json
    assert list(judged["slowdown"]) == ["gcn", "best_fixed", "occupancy_api", "rule"]
    assert (judged["inputs"], judged["seen_in_training"]) == (39, 36)
    unseen = cli("tune", "evaluate", "--timings", "timings.jsonl", *weights, "--unseen").out
    assert "3 inputs on Test X1, 0 of them" in unseen

    assert cli("tune", "predict", "path.txt", *weights, "--device", "cpu").out.startswith(SHORT)


def test_measuring_resumes_and_evaluate_times_what_it_is_given(cli, files, gpu):
    (files / "about.csv").write_text("name,family,triangles\nclique,dense,20\n")
    first = cli("tune", "measure", "clique.txt", "--manifest", "about.csv", "--json").json
    more = "clique.txt", "path.txt", "--manifest", "about.csv", "--json"
    late = cli("tune", "measure", *more, "--minutes", "1e-12").json
    again = cli("tune", "measure", *more).json
    counts = [(run["measured"], run["resumed"], run["remaining"]) for run in (first, late, again)]
    assert counts == [(1, 0, 0), (0, 1, 1), (1, 1, 0)]
    clique, path = read_timings([files / "timings.jsonl"])
    assert (clique.family, path.family, clique.gpu) == ("dense", "path.txt", gpu.name)
    assert list(path.seconds) == [config.name for config in CONFIGS]

    (files / "path.txt").write_text("1 2\n")
    assert cli("tune", "measure", *more).json["measured"] == 1

    slowdown = cli("tune", "evaluate", "path.txt", "--json").json["slowdown"]
    assert slowdown["gcn"] >= slowdown["best_fixed"] == 1


def test_a_count_that_differs_from_the_manifest_is_not_recorded(cli, files, gpu):
    (files / "about.csv").write_text("name,family,triangles\nclique,dense,21\n")
    outcome = cli("tune", "measure", "clique.txt", "--manifest", "about.csv")
    assert outcome.status == 1
    assert "clique: the result should be 21" in outcome.err
    assert not read_timings([files / "timings.jsonl"])


def test_an_input_too_large_for_the_gpu_does_not_stop_the_rest(cli, files, gpu, monkeypatch):
    def build_csr(edges, device, build=csr.build_csr):
        if len(edges) > 100:
            raise MemoryError
        return build(edges, device)

    monkeypatch.setattr(csr, "build_csr", build_csr)
    outcome = cli("tune", "measure", "path.txt", "clique.txt", "--json")
    assert [outcome.json[key] for key in ("measured", "too_large", "remaining")] == [1, 1, 0]
    assert "path.txt does not fit in memory" in outcome.err


def test_without_torch_only_training_is_refused(cli, files, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    for timing in planted_timings(each=1):
        append_timing(files / "timings.jsonl", timing)
    outcome = cli("tune", "train")
    assert (outcome.status, "[train]" in outcome.err) == (1, True)
    predicted = cli("tune", "predict", "clique.txt", "--device", "cpu", "--json").json
    assert sorted(predicted["ranking"]) == sorted(config.name for config in CONFIGS)


@pytest.mark.skipif(bool(probe().gpus), reason="needs a host with no GPU")
def test_measuring_without_a_gpu_says_why_not(cli, files):
    outcome = cli("tune", "measure", "clique.txt")
    assert (outcome.status, "needs a GPU" in outcome.err) == (1, True)
    assert not (files / "timings.jsonl").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("measure", "nothing to measure"),
        ("measure nowhere.txt", "nowhere.txt"),
        ("measure --scaled 3", "needs graphs to scale up"),
        ("measure --generated 3 --largest 5000", "is above largest"),
        ("measure clique.txt --manifest path.txt", "path.txt, line 2"),
        ("train", "Cannot read timings from timings.jsonl"),
        ("train clique.txt", "clique.txt does not hold timings"),
        ("train one.jsonl", "none is left to train on"),
        ("train one.jsonl --out clique.txt", "no name for weights"),
        ("train one.jsonl --held-out rods", "The families are recursive"),
        ("train one.jsonl --task lda", "no lda timings"),
        ("train one.jsonl other.jsonl", "different GPUs: x1, y2"),
        ("run --store s3://key:secret@bucket/x", "holds a login"),
        ("predict clique.txt --weights .", "there is no such file"),
        ("evaluate --timings one.jsonl --task lda", "no lda timings"),
        ("predict clique.txt --weights path.txt", "weights from path.txt"),
    ],
)
def test_bad_input_is_explained(cli, files, arguments, message):
    timing = planted_timings(each=1)[0]
    append_timing(files / "one.jsonl", timing)
    append_timing(files / "other.jsonl", replace(timing, gpu="Test Y2"))
    outcome = cli("tune", *arguments.split())
    assert outcome.status == 2
    assert message in outcome.err


def test_corpora_are_timed_in_each_launch_shape_of_their_sampler(cli, files, gpu):
    sizes = "--smallest", 1000, "--largest", 1000
    assert cli("tune", "measure", "--corpora", 1, *sizes, "--json").json["measured"] == 1
    (timing,) = read_timings([files / "timings.jsonl"])
    assert (timing.task, timing.family) == ("lda", "queries")
    assert set(timing.seconds) == {config.name for config in lda_choices(LdaParams())}
