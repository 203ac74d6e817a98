"""Timings survive their file, a kill and compression; and how choices are judged by them."""

import lzma
from dataclasses import replace

import numpy as np
import pytest

from tests.autotune.samples import planted_timings
from warploom.autotune import evaluation
from warploom.autotune.timing_files import append_timing, read_timings, start_timings
from warploom.errors import InputError


@pytest.fixture(scope="module")
def timings():
    return planted_timings(each=1)


@pytest.fixture
def file(tmp_path, timings):
    for timing in timings[:2]:
        append_timing(tmp_path / "timings.jsonl", timing)
    return tmp_path / "timings.jsonl"


def test_timings_come_back_from_a_plain_or_compressed_file(file, timings):
    packed = file.with_suffix(".xz")
    packed.write_bytes(lzma.compress(file.read_bytes(), preset=0))
    for path in (file, packed):
        for found, written in zip(read_timings([path]), timings[:2], strict=True):
            np.testing.assert_array_equal(found.sketch.walks, written.sketch.walks)
            assert (found.family, found.sketch.sizes) == (written.family, written.sketch.sizes)
            assert found.seconds == pytest.approx(written.seconds, rel=1e-3)


def test_a_line_cut_short_by_a_kill_is_dropped_and_nothing_else(file, timings):
    file.write_bytes(file.read_bytes()[:-100])
    assert [timing.name for timing in read_timings([file])] == [timings[0].name]
    start_timings(file)
    append_timing(file, timings[2])
    assert [timing.name for timing in read_timings([file])] == [timings[0].name, timings[2].name]


def test_the_last_measurement_of_an_input_counts(file, timings):
    append_timing(file, replace(timings[0], family="again"))
    assert [timing.family for timing in read_timings([file])] == ["again", timings[1].family]


@pytest.mark.parametrize("length", [0, 5, 12, 15, 100])
def test_a_first_line_may_be_cut_short_anywhere(file, length):
    file.write_bytes(file.read_bytes()[:length])
    start_timings(file)
    assert file.read_bytes() == b""


@pytest.mark.parametrize("text", ["1,2\n2,3", "12", '{"version":3,"name":"mine"}'])
def test_another_kind_of_file_is_refused_and_left_whole(tmp_path, text):
    other = tmp_path / "other.txt"
    other.write_text(text)
    with pytest.raises(InputError, match=r"other\.txt does not hold timings"):
        start_timings(other)
    assert other.read_text() == text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"version":1', '"version":99'),
        ("1.2e-05", "0"),
        ('"walks":"', '"walks":"00'),
        ('"resident":{}', '"resident":3'),
        ('"task":"triangles"', '"task":"lda"'),
        ('"sketch"', '"stretch"'),
    ],
)
def test_a_bad_line_is_named(file, old, new):
    first, second = file.read_text().splitlines(keepends=True)
    file.write_text(first + second.replace(old, new))
    with pytest.raises(InputError, match=r"timings\.jsonl, line 2"):
        read_timings([file])


def test_baselines_are_judged_against_each_inputs_best(timings):
    names, resident = ("a-b64", "a-b128", "b-b64"), {"a-b64": 1024, "a-b128": 2048, "b-b64": 2048}
    pair = [
        replace(
            timings[0], seconds=dict(zip(names, row, strict=True)), rule="b-b64", resident=resident
        )
        for row in ((1.0, 2.0, 16.0), (12.0, 20.0, 10.0))
    ]
    verdict = evaluation.judge(pair, evaluation.baselines(pair))
    expected = {"best_fixed": 1.2**0.5, "occupancy_api": 2, "rule": 4}
    assert verdict["slowdown"] == pytest.approx(expected)
    assert verdict["within_a_quarter"] == {"best_fixed": 1, "occupancy_api": 0, "rule": 0.5}
    assert verdict["worst"]["rule"] == 16

    guessed = [replace(pair[0], estimated=["b-b64"])]
    worst = evaluation.judge(guessed, {"gcn": ["b-b64"], "rule": ["b-b64"]})["worst"]
    assert worst == {"gcn": 16, "rule": 3}


def test_each_family_is_in_one_fold_whatever_the_order(timings):
    folds = evaluation.folds(timings)
    assert sorted(f for fold in folds for f in fold) == sorted(t.family for t in timings)
    assert len(folds) == 5
    assert folds == evaluation.folds(timings[::-1])


def test_more_families_hardly_change_which_are_held_out(timings):
    many = [replace(timings[0], family=f"family {number}") for number in range(105)]
    before, after = evaluation.folds(many[:100])[0], evaluation.folds(many)[0]
    assert len(before) == 20
    assert len(before & after) >= 16
