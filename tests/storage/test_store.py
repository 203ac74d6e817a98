"""Steps, commits, aliases, labels and checkpoints, on disk and on S3."""

import errno
import json
import os
import pickle
from hashlib import sha256
from pathlib import Path

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.storage.runs import FAILED, numbers, run, seeds
from warploom.errors import InputError, StoreError
from warploom.params.compute import ComputeParams
from warploom.storage import catalog
from warploom.storage.manifest import Manifest
from warploom.storage.records import FORMAT
from warploom.storage.store import Store
from warploom.storage.verify import verify


def test_a_step_is_reused_only_for_the_same_inputs(store):
    def step(name, *inputs):
        return store.reuse_or_make(name, inputs, lambda: numbers(1))

    source = store.put("rows")
    first = step("count", source, {"a": 1, "b": 2}, ComputeParams())
    assert not first.reused
    assert step("count", source, {"b": 2, "a": 1}, ComputeParams()) == first._replace(reused=True)
    assert not step("other", source, {"a": 1, "b": 2}, ComputeParams()).reused
    assert not step("count", store.put("more"), {"a": 1, "b": 2}, ComputeParams()).reused
    assert not step("count", source, {"a": 1, "b": 2}, ComputeParams(device="cpu")).reused


def test_current_follows_passing_versions_and_rolls_back(store):
    history = store.catalog("news")
    assert store.current("news") is store.newest("news") is None
    run(store.location, 1, gates=FAILED)
    with pytest.raises(InputError, match="No version of 'news' is current"):
        store.resolve("news")
    run(store.location, 2)
    run(store.location, 3)
    run(store.location, 4, gates=FAILED)
    assert (store.resolve("news").version, store.newest("news").version) == (3, 4)

    history.promote(2, "current")
    history.promote(3, "production")
    run(store.location, 5, gates=FAILED)
    assert history.aliases() == {"current": 2, "production": 3}
    run(store.location, 6)
    assert history.aliases() == {"current": 6, "production": 3}
    assert store.resolve("news@production").results == {"sample": {"seed": 3}}


def test_a_long_history_is_listed_in_few_reads_and_never_stale(disk, monkeypatch, caplog):
    monkeypatch.setattr(catalog, "_COPIED_EVERY", 4)
    for number in range(5):
        disk.commit(Manifest("news", {"sample": {"n": number / 7}}))
    history, asked, read = disk.catalog("news"), [], disk.backend.read
    catalog.remove(disk.backend, history.key(2))
    entries = history.entries()
    monkeypatch.setattr(disk.backend, "read", lambda key: asked.append(key) or read(key))
    assert history.listing() == entries
    assert asked == ["listings/news.json", history.key(2), history.key(5)]

    disk.backend.write("listings/news.json", read("listings/news.json").replace(b"true", b"null"))
    assert history.listing() == entries
    assert "listings/news.json is damaged" in caplog.text
    assert [fault.file for fault in verify(disk).faults] == ["listings/news.json"]


def test_a_key_longer_than_a_file_name_can_be_fetched(store):
    key = "/".join(["folder" * 10] * 6) + "/rows.csv"
    store.backend.write(key, b"1,2")
    assert store.backend.fetch(key).read_bytes() == b"1,2"


def test_a_manifest_comes_back_as_it_was_committed(store):
    committed = run(store.location, 1, "Zürich-नमस्ते", parameters={"a": [1]}, parent=7)
    assert pickle.loads(pickle.dumps(store)).resolve("Zürich-नमस्ते@1") == committed
    assert catalog.names(store.backend) == ["Zürich-नमस्ते"]
    assert store.backend.under("pins") == []


def test_a_label_reaches_later_versions_and_changes_no_committed_file(disk):
    topics = {"topics": {"topics": [{"id": 4, "label": None}, {"id": 9, "label": "Art"}]}}
    for _ in range(3):
        disk.commit(Manifest("news", topics))
    before = {path: path.read_bytes() for path in Path(disk.location).rglob("*.json")}
    disk.catalog("news").label(2, 4, "Sport")
    disk.catalog("news").label(3, 9, "")
    labels = [
        [topic["label"] for topic in disk.resolve(f"news@{n}").results["topics"]["topics"]]
        for n in (1, 2, 3)
    ]
    assert labels == [[None, "Art"], ["Sport", "Art"], ["Sport", None]]
    assert all(path.read_bytes() == content for path, content in before.items())


def test_only_the_last_checkpoint_is_kept(store):
    assert store.checkpoints("work").load() is None
    store.checkpoints("work").save(10, {"z": numbers(1)})
    resumed = store.checkpoints("work")
    assert resumed.load()[0] == 10
    resumed.save(20, {"z": numbers(2)})
    iteration, arrays = store.checkpoints("work").load()
    assert (iteration, arrays["z"].tolist()) == (20, numbers(2).tolist())
    assert len(store.backend.under("checkpoints")) == 3
    assert store.checkpoints("other work").load() is None
    resumed.clear()
    assert store.backend.under("checkpoints") == []


def test_a_version_that_lacks_a_file_is_not_committed(disk):
    ref = disk.put_table(pl.DataFrame({"n": [1]}).to_arrow())
    disk.backend.delete(disk.objects.key(ref))
    with pytest.raises(StoreError, match="nothing was committed"):
        disk.commit(Manifest("news", tables={"rows": ref}))
    assert disk.newest("news") is None


def test_the_documented_format_reads_without_warploom(disk):
    run(disk.location, 1)
    content = Path(disk.location, "names/news/versions/00000001.json").read_bytes()
    record = json.loads(content)
    assert record["sha256"] == sha256(content.partition(b"\n")[2]).hexdigest()
    table = Path(disk.location, "objects", record["tables"]["rows"])
    assert table.stem == sha256(table.read_bytes()).hexdigest()
    assert pl.read_parquet(table)["n"].to_list() == numbers(1).tolist()


def test_a_newer_format_is_refused(disk):
    run(disk.location, 1)
    Path(disk.location, "format.json").write_text(f'{{"format": {FORMAT + 1}}}')
    with pytest.raises(StoreError, match=rf"has format {FORMAT + 1}.*Upgrade warploom"):
        Store.open(disk.location)


@pytest.mark.parametrize(
    "name", ["", ".", "..", "../up", "/etc", "a/b", "a\\b", "a@b", "a\0", "-a"]
)
def test_a_name_cannot_escape(disk, name):
    with pytest.raises(InputError, match="cannot be a pipeline's name"):
        disk.commit(Manifest(name))
    with pytest.raises(InputError, match="cannot be a pipeline's alias"):
        disk.catalog("news").promote(1, name)
    assert not Path(disk.location).exists()


@settings(deadline=None, suppress_health_check=list(HealthCheck))
@given(st.text(max_size=150))
def test_any_file_stem_gives_a_valid_name(stem):
    name = catalog.name_from(stem)
    assert catalog.checked_name(name) == name == Path(name).name


@pytest.mark.parametrize(
    "location",
    [
        "s3://id:hunter2@tests/a",
        "s3://tests/a?key=hunter2",
        "gs://u:hunter2@b",
        "s3://",
        Path("s3://id:hunter2@tests/a"),
    ],
)
def test_a_bad_address_is_refused_without_repeating_its_secret(location):
    with pytest.raises(InputError) as refusal:
        Store.open(location)
    assert "hunter2" not in str(refusal.value)


def test_credentials_in_parameters_and_sources_are_not_stored(disk):
    parameters = {"scheduler": "tls://me:hunter2/+@127.0.0.1:1", "paths": ["s3://tests/a@b.csv"]}
    sources = [{"source": "http://127.0.0.1/a.csv?X-Amz-Signature=hunter2"}]
    manifest = disk.commit(Manifest("news", parameters=parameters, sources=sources))
    assert manifest.parameters["paths"] == parameters["paths"]
    assert not any(b"hunter2" in p.read_bytes() for p in Path(disk.location).rglob("*.json"))


def test_files_follow_the_umask_so_that_colleagues_can_read_them(disk):
    before = os.umask(0o022)
    try:
        run(disk.location, 1)
    finally:
        os.umask(before)
    assert {p.stat().st_mode & 0o777 for p in Path(disk.location).glob("objects/*")} == {0o644}


def test_the_location_comes_from_the_environment_or_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("WARPLOOM_STORE", raising=False)
    assert Store.open().location == str(tmp_path / "warploom-store")
    monkeypatch.setenv("WARPLOOM_STORE", "elsewhere")
    run(None, 1)
    assert seeds(Store.open(tmp_path / "elsewhere")) == {1: 1}


@pytest.mark.parametrize("supported", [True, False])
def test_on_macos_the_drive_s_cache_is_flushed_too(disk, monkeypatch, supported):
    calls = []

    def full_sync(_descriptor, command):
        if not supported:
            raise OSError(errno.ENOTSUP, "as on some network mounts")
        calls.append(command)

    monkeypatch.setattr("sys.platform", "darwin")
    monkeypatch.setattr("fcntl.F_FULLFSYNC", "full", raising=False)
    monkeypatch.setattr("fcntl.fcntl", full_sync)
    monkeypatch.setattr("os.fsync", lambda _: calls.append("plain"))
    disk.backend.write("file", b"content")
    assert set(calls) == {"full" if supported else "plain"}
