"""Kills, full disks, races, outages and rot: nothing committed is lost, and nothing bad is used."""

import os
import pickle
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import pyarrow as pa
import pytest

from tests import s3
from tests.storage import runs
from tests.storage.runs import run, seeds, sweep
from warploom.errors import StoreError
from warploom.storage import bucket
from warploom.storage.backend import DamageError, UnreachableError
from warploom.storage.pages import page_key, seal_page
from warploom.storage.store import Store
from warploom.storage.verify import verify

pytestmark = pytest.mark.slow

STRIDES = [7, 1]


def copies(store, tmp_path, stride):
    for point in count(0, stride):
        yield point, Store.open(shutil.copytree(store.location, tmp_path / str(point)))


@pytest.mark.parametrize("stride", STRIDES)
@pytest.mark.parametrize(("fault", "status"), [("kill", -signal.SIGKILL), ("full", runs.REFUSED)])
def test_a_run_that_stops_at_any_write_loses_nothing(disk, tmp_path, fault, status, stride):
    run(disk.location, 1)
    for point, store in copies(disk, tmp_path, stride):
        ended = runs.in_process(runs.with_fault, fault, point, run, store.location, 2)
        found = seeds(store)
        assert found in ({1: 1}, {1: 1, 2: 2})
        assert store.current("news").version == max(found)
        assert run(store.location, 2).version == len(found) + 1
        assert seeds(store) == {**found, len(found) + 1: 2}
        if ended == 0:
            break
        assert ended == status
    assert point >= 50
    assert found == {1: 1, 2: 2}


@pytest.mark.parametrize("stride", STRIDES)
def test_a_killed_gc_loses_nothing(disk, tmp_path, monkeypatch, stride):
    monkeypatch.setattr("warploom.storage.pins.SWEEP_SECONDS", 0.1)  # the wait for a dead sweep
    for seed in (1, 2, 3):
        run(disk.location, seed)
    for point, store in copies(disk, tmp_path, stride):
        ended = runs.in_process(runs.with_fault, "kill", point, sweep, store.location)
        assert seeds(store)[3] == 3
        run(store.location, 1)
        assert seeds(store)[4] == 1
        if ended == 0:
            break
    assert point >= 20
    assert seeds(store) == {3: 3, 4: 1}


@pytest.mark.parametrize(
    "value",
    ["text " * 2000, runs.numbers(7), pa.table({"n": runs.numbers(7)})],
    ids=["json", "array", "table"],
)
def test_a_write_that_is_cut_short_leaves_no_file(disk, value):
    run(disk.location, 1)
    assert runs.in_process(runs.with_file_limit, 5000, disk.put, value) == runs.REFUSED
    assert disk.backend.under("staging") == []
    run(disk.location, 2)
    assert seeds(disk) == {1: 1, 2: 2}


def test_six_racing_writers_each_get_their_own_numbers(store):
    settings = {k: v for k, v in os.environ.items() if k.startswith(("AWS_", "NO_PROXY"))}
    barrier = runs.processes.Barrier(6)
    writers = [
        runs.processes.Process(target=runs.race, args=(settings, barrier, store.location, n, 2))
        for n in range(6)
    ]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert [writer.exitcode for writer in writers] == [0] * 6
    found = seeds(store)
    assert list(found) == list(range(1, 13))
    assert sorted(found.values()) == [100 * n + turn for n in range(6) for turn in (0, 1)]
    assert store.current("news").version == 12


@pytest.mark.parametrize("rounds", [3, 15])
def test_gc_beside_a_writer_that_reuses_what_it_would_remove(store, rounds):
    def write():
        for turn in range(rounds):
            manifest = run(store.location, turn % 3)
            for ref in store.objects.closure(
                [*manifest.values.values(), *manifest.tables.values()]
            ):
                assert store.backend.exists(store.objects.key(ref))

    run(store.location, 0)
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        while not writing.done():
            sweep(store.location)
        writing.result()
    sweep(store.location)
    assert seeds(store) == {rounds + 1: (rounds - 1) % 3}


@pytest.fixture
def line(moto, monkeypatch):
    monkeypatch.setattr(bucket, "_RETRIES", 0)
    with closing(s3.Line(moto)) as relay:
        relay.location = s3.use(monkeypatch, relay.port)
        yield relay


@pytest.mark.parametrize("stride", [9, 1])
def test_s3_going_away_at_any_request_loses_nothing(line, stride):
    run(line.location, 0)
    for point in count(0, stride):
        requests = count()

        def loses(data, requests=requests, point=point):
            return b" HTTP/1.1\r\n" in data and next(requests) >= point and "request"

        line.loses = loses
        with suppress(UnreachableError):
            run(line.location, point + 1)
            break
    line.loses = lambda data: None
    assert point >= 20
    assert seeds(Store.open(line.location)) == {1: 0, 2: point + 1}


def test_a_commit_whose_reply_is_lost_is_made_once(line, monkeypatch):
    monkeypatch.setattr(bucket, "_RETRIES", 3)
    losses = ["reply"]
    line.loses = lambda data: (
        data[:3] == b"PUT" and b"/versions/" in data and losses and losses.pop()
    )
    assert run(line.location, 1).version == 1
    assert losses == []
    assert seeds(Store.open(line.location)) == {1: 1}


def test_a_number_is_not_skipped_for_a_rival_whose_write_then_fails(line, monkeypatch):
    monkeypatch.setattr(bucket, "_RETRIES", 3)
    refusals = [b"HTTP/1.1 409 Conflict\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"]
    line.loses = lambda data: (
        data[:3] == b"PUT" and b"/versions/" in data and refusals and refusals.pop()
    )
    assert run(line.location, 1).version == 1
    assert refusals == []
    assert seeds(Store.open(line.location)) == {1: 1}


def test_a_server_that_ignores_the_condition_is_refused(line):
    line.edits = lambda data: data.replace(b"if-none-match:", b"x-disregarded:")
    with pytest.raises(StoreError, match="ignores conditional writes"):
        run(line.location, 1)
    assert Store.open(line.location).backend.under("") == []


def test_a_download_that_fills_the_local_disk_says_so(line):
    store = Store.open(line.location)
    ref = store.put_table(pa.table({"n": runs.numbers(7)}))
    load = (runs.with_settings, s3.settings_for(line.port), store.load, ref)
    assert runs.in_process(runs.with_file_limit, 5000, *load) == runs.REFUSED


def test_keys_reach_no_file_message_or_pickle(minio, monkeypatch):
    store = Store.open(s3.use(monkeypatch, minio))
    run(store.location, 1)
    stored = b"".join(store.backend.read(file.key) for file in store.backend.under(""))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret-5512")
    with pytest.raises(StoreError, match="SignatureDoesNotMatch") as refusal:
        Store.open(store.location)
    assert not isinstance(refusal.value, UnreachableError)
    for key in ("wrong-secret-5512", *s3.KEYS.values()):
        assert key not in str(refusal.value)
        assert key.encode() not in pickle.dumps(store) + stored


def test_a_missing_bucket_is_not_worth_a_retry(line):
    with pytest.raises(StoreError, match="NoSuchBucket") as refusal:
        run("s3://absent/store", 1)
    assert not isinstance(refusal.value, UnreachableError)


def use_everything(location):
    store = Store.open(location)
    manifest = store.resolve("news@production")
    store.catalog("news").labels(1)
    for ref in (*manifest.values.values(), *manifest.tables.values(), *manifest.intermediates):
        store.load(ref)


def harms(content):
    """The content with one byte flipped or missing, at both ends and in between."""
    for at in {0, 20, len(content) // 2, len(content) - 1}:
        yield content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]
        yield content[:at] + content[at + 1 :]
    yield b""


def test_a_flipped_or_missing_byte_in_any_file_is_reported(disk, caplog):
    run(disk.location, 1)
    disk.catalog("news").promote(1, "production")
    disk.catalog("news").label(1, 0, "Sport")
    disk.checkpoints("work").save(3, {"z": runs.numbers(0)})
    disk.backend.write(page_key("news", 1), seal_page(b"<p>A report</p>" * 9, ""))
    files = [path for path in Path(disk.location).rglob("*") if path.is_file()]
    assert len(files) == 20
    for path in files:
        key, content = path.relative_to(disk.location).as_posix(), path.read_bytes()
        for harmed in harms(content):
            path.write_bytes(harmed)
            if key != "format.json":  # without which the store does not even open
                assert [(f.file, f.problem) for f in verify(disk).faults] == [(key, "damaged")]
            if key.startswith("checkpoints"):
                assert disk.checkpoints("work").load() is None
                assert key in caplog.messages[-1]
            elif not key.startswith(("steps", "reports", "pins", "names/news/last")):
                with pytest.raises(DamageError, match=key):
                    use_everything(disk.location)
        path.write_bytes(content)
    assert verify(disk).faults == []


def test_a_lost_file_is_reported_with_the_versions_that_need_it(store):
    model = run(store.location, 1).values["model"]
    run(store.location, 1)
    run(store.location, 2)
    (array,) = store.objects.closure([model]) - {model}
    store.backend.delete(store.objects.key(array))
    store.backend.delete(store.catalog("news").key(2))
    assert [(f.file, f.problem, f.versions) for f in verify(store).faults] == [
        ("names/news/versions/00000002.json", "missing", ["news@2"]),
        (store.objects.key(array), "missing", ["news@1"]),
    ]
    with pytest.raises(DamageError, match="is missing"):
        store.load(model)


@pytest.mark.parametrize("folder", ["objects", "steps"])
def test_a_damaged_step_is_run_again_and_mended(store, caplog, folder):
    run(store.location, 1)
    for file in store.backend.under(folder):
        if not (folder == "objects" and file.key.endswith(".json")):
            store.backend.write(file.key, b"rot")
    run(store.location, 1)
    assert "Running the step 'train' again" in caplog.text
    assert seeds(store) == {1: 1, 2: 1}
