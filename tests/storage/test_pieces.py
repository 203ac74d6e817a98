"""Large arrays and tables go in pieces, and a run's files are written behind its work."""

import threading
import time
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.interrupting import ctrl_c_soon
from warploom.gpu_kernels.devices import using
from warploom.storage import codecs, parquet, planes
from warploom.storage.backend import DamageError, UnreachableError
from warploom.storage.manifest import Manifest
from warploom.storage.remembering import RememberingStore
from warploom.storage.verify import verify
from warploom.values.corpus import Corpus


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(codecs, "_WHOLE_BYTES", 100)
    monkeypatch.setattr(codecs, "_HUGE_BYTES", 1000)
    monkeypatch.setattr(planes, "PIECE_BYTES", 4096)
    monkeypatch.setattr(parquet, "PIECE_BYTES", 4096)


def rows(count):
    return pa.table(
        {
            "id": [f"W{n}" for n in range(count)],
            "topics": pa.array(
                [list(range(n % 4)) for n in range(count)], pa.large_list(pa.int32())
            ),
            "flag": [None if n % 5 else bool(n % 2) for n in range(count)],
            "price": [Decimal(-n) / 4 for n in range(count)],
            "when": pa.array(range(count), pa.timestamp("ms", "Europe/Oslo")),
            "kind": pa.array(["ab"[n % 2] for n in range(count)]).dictionary_encode(),
            "place": [{"x": n / 2, "name": None} for n in range(count)],
        }
    )


@pytest.mark.parametrize("dtype", ["?", "i2", "u4", "f4", "i8"])
def test_an_array_in_pieces_comes_back_from_either_device(disk, device, dtype):
    array = np.random.default_rng(0).integers(0, 1024, (3001, 3)).astype(dtype).T
    with using(device) as xp:
        ref = disk.put(xp.asarray(array))
    assert len(disk.objects.describe(ref)["pieces"]) == -(-array.nbytes // 4096)
    np.testing.assert_array_equal(disk.load(ref), array, strict=True)


def test_an_array_takes_little_more_than_its_bits(disk, monkeypatch):
    monkeypatch.setattr(planes, "PIECE_BYTES", 1 << 20)
    disk.put(np.random.default_rng(0).integers(0, 1024, 1 << 19, np.int16))
    assert sum(file.size for file in disk.backend.under("objects")) < (1 << 19) * 11 / 8


@pytest.mark.parametrize("make", [np.arange, rows, lambda n: rows(n)["id"].combine_chunks()])
def test_a_value_that_grew_shares_all_but_its_last_piece(disk, make):
    before, after = (disk.put(make(count)) for count in (1500, 1600))
    assert len(old := disk.objects.closure([before]) - {before}) > 2
    assert len(old - disk.objects.closure([after])) == 1
    loaded, made = disk.load(after), make(1600)
    assert np.array_equal(loaded, made) if make is np.arange else loaded.equals(made)


def test_a_damaged_piece_is_found(disk):
    ref = disk.put(np.arange(3000))
    piece = codecs.refs_in(disk.objects.describe(ref))[3]
    disk.backend.write(disk.objects.key(piece), b"rot")
    for use in (disk.load, disk.check):
        with pytest.raises(DamageError, match=piece.digest):
            use(ref)


@pytest.mark.parametrize("count", [0, 1, 2000])
def test_a_table_is_one_file_that_other_tools_read(tmp_path, count):
    table = rows(2000)[:count]
    parquet.write_table(table, path := tmp_path / "table.parquet")
    assert (pq.read_metadata(path).num_row_groups > 15) == (count == 2000)
    for read in (parquet.read_table(path), pq.read_table(path)):
        assert (read.schema, read.to_pylist()) == (table.schema, table.to_pylist())
    assert pl.read_parquet(path).to_dicts() == table.to_pylist()
    assert parquet.is_our_table(path)


def test_work_goes_on_while_files_are_written_and_the_commit_waits(disk, monkeypatch):
    released, write = threading.Event(), disk.backend.write

    def held_up(key, content):
        assert not key.startswith("objects/") or released.wait(60)
        write(key, content)

    monkeypatch.setattr(disk.backend, "write", held_up)
    with RememberingStore(disk.backend) as store:
        ref = store.reuse_or_make("step", [], lambda: np.arange(3000)).ref
        store.forget(ref)
        assert store.load(ref).sum() == 2999 * 1500
        assert store.reuse_or_make("step", [], pytest.fail).reused
        assert disk.backend.under("objects") == disk.backend.under("steps") == []
        threading.Timer(0.05, released.set).start()
        store.commit(Manifest("news", values={"numbers": ref}))
        assert disk.result_of("step", []) == ref
    assert (verify(disk).faults, disk.backend.under("staging")) == ([], [])
    assert disk.load(disk.resolve("news").values["numbers"]).sum() == 2999 * 1500


def test_ctrl_c_does_not_wait_for_a_slow_stores_queue(disk, monkeypatch):
    write, queued = disk.backend.write, threading.Event()

    def slowly(key, content):
        queued.wait(60)
        time.sleep(0.5 * key.startswith("objects/"))
        write(key, content)

    with pytest.raises(KeyboardInterrupt), RememberingStore(disk.backend) as store:  # noqa: PT012
        monkeypatch.setattr(disk.backend, "write", slowly)
        store.reuse_or_make("many", [], lambda: [store.put(n) for n in range(200)])
        with ctrl_c_soon():
            queued.set()
            store.wait()
    assert len(disk.backend.under("objects")) < 200
    assert not disk.backend.under("steps")


def test_a_write_that_failed_behind_stops_the_commit_until_it_is_made(disk, monkeypatch):
    write = disk.backend.write

    def refuse(key, content):
        if key.startswith("objects/"):
            raise UnreachableError("It is away.", "Try again.")
        write(key, content)

    monkeypatch.setattr(disk.backend, "write", refuse)
    with RememberingStore(disk.backend) as store:
        draft = Manifest("news", values={"word": store.put("word")})
        with pytest.raises(UnreachableError):
            store.commit(draft)
        assert disk.newest("news") is None
        monkeypatch.setattr(disk.backend, "write", write)
        assert store.commit(draft).version == 1
    assert disk.load(draft.values["word"]) == "word"


def test_a_huge_field_is_stored_beside_the_others_under_the_same_name(disk, monkeypatch):
    corpus = Corpus(np.array([0, 2000, 5000]), np.arange(5000, dtype=np.int32) % 7, 7)
    ref = disk.put(corpus)
    np.testing.assert_array_equal(disk.load(ref).words, corpus.words, strict=True)
    monkeypatch.setattr(codecs, "_HUGE_BYTES", 2**40)
    assert disk.put(corpus) == ref
