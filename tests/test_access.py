"""The widest mode that something made from some inputs may have."""

import os

import pytest

from warploom.access import GROUP, OPEN, OWNER, Access


def file_in(folder, mode, folder_mode=0o755):
    folder.mkdir(exist_ok=True)
    folder.chmod(folder_mode)
    (file := folder / f"{mode:o}").touch()
    file.chmod(mode)
    return file


@pytest.mark.parametrize(
    ("modes", "expected"),
    [([0o644], OPEN), ([0o640], GROUP), ([0o604], OWNER), ([0o644, 0o640, 0o600], OWNER)],
)
def test_the_least_readable_input_decides(tmp_path, modes, expected):
    files = [file_in(tmp_path / "in", mode) for mode in modes]
    assert Access.of(files).mode_at(tmp_path / "out") == expected


def test_a_private_folder_counts_unless_it_holds_the_output_too(tmp_path):
    (link := tmp_path / "link").symlink_to(file_in(tmp_path / "home", 0o644, 0o700))
    assert Access.of([link]).mode_at(tmp_path / "out") == OWNER
    assert Access.of([link]).mode_at(tmp_path / "home/out") == OPEN


def test_another_group_s_right_is_not_passed_to_ours(tmp_path):
    file = file_in(tmp_path / "in", 0o640)
    try:
        os.chown(file, -1, os.getegid() + 1)
    except PermissionError:
        pytest.skip("needs the right to give a file to another group")
    assert Access.of([file]).mode_at(tmp_path / "out") == OWNER
