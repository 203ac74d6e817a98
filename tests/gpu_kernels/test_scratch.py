"""Arrays that do not fit in memory are not spilled to a folder that is itself in memory."""

from types import SimpleNamespace

import pytest

from warploom.gpu_kernels import scratch


@pytest.mark.parametrize(
    ("kind", "named", "expected"),
    [("tmpfs", False, "disk"), ("tmpfs", True, "usual"), ("ext4", False, "usual")],
)
def test_where_spill_files_go(tmp_path, monkeypatch, kind, named, expected):
    (tmp_path / "disk").mkdir()
    mounts = [
        SimpleNamespace(mountpoint=str(tmp_path), fstype="ext4"),
        SimpleNamespace(mountpoint=str(tmp_path / "usual"), fstype=kind),
    ]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: mounts)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "usual"))
    monkeypatch.setattr(scratch, "_ON_DISK", tmp_path / "disk")
    monkeypatch.setenv("TMPDIR", str(tmp_path / "usual") if named else "")
    assert scratch.spill_folder() == tmp_path / expected
