"""Fixtures of the readers' tests."""

import tempfile

import pytest

from warploom.readers.streams import decoding
from warploom.readers.tables import delimited


@pytest.fixture(autouse=True)
def _own_temporary_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.getbasetemp()))


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a file, and gives its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def as_if_large(monkeypatch):
    """Small files take the path of large ones: many blocks, and the integer scanner."""
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 512)
    monkeypatch.setattr(delimited, "_LARGE_BYTES", 0)
