"""What `gc` removes, what it spares, and how it and a writer make way for each other."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.storage.runs import FAILED, numbers, run, seeds, sweep
from warploom.errors import InputError
from warploom.storage import collect as collecting
from warploom.storage.backend import DamageError
from warploom.storage.collect import DAY, Retention, collect
from warploom.storage.manifest import Manifest
from warploom.storage.pages import page_key, seal_page
from warploom.storage.pins import sweeping
from warploom.storage.store import Store
from warploom.storage.verify import Fault, verify


def everything(store):
    return {
        file for folder in ("objects", "steps", "names") for file in store.backend.under(folder)
    }


def test_the_rule_spares_the_newest_and_the_aliased(store):
    for seed in (1, 2, 3, 4):
        run(store.location, seed)
    run(store.location, 5, gates=FAILED)
    store.catalog("news").promote(2, "production")
    before = everything(store)

    planned = collect(store, Retention(newest=1), dry_run=True)
    assert planned.versions == ["news@1", "news@3"]
    assert everything(store) == before
    assert collect(store, Retention(newest=1)) == planned
    assert len(everything(store)) == len(before) - planned.files
    assert seeds(store) == {2: 2, 4: 4, 5: 5}
    with pytest.raises(InputError, match="was removed by gc"):
        store.resolve("news@1")


def test_the_next_run_still_reuses_the_last_one_s_steps(disk):
    for seed in (1, 2):
        run(disk.location, seed)
    assert collect(disk, Retention()).versions == []
    assert [disk.reuse_or_make("ingest", [seed], list).reused for seed in (1, 2)] == [False, True]
    assert seeds(disk) == {1: 1, 2: 2}


def test_age_and_name_narrow_the_rule(disk, monkeypatch):
    for name in ("news", "blogs"):
        with monkeypatch.context() as past:
            past.setattr("warploom.storage.catalog.now", lambda: "2001-01-01T00:00:00+00:00")
            for seed in (1, 2):
                run(disk.location, seed, name)
        for seed in (3, 4):
            run(disk.location, seed, name)
    assert collect(disk, Retention(newest=3, days=30, name="blogs")).versions == ["blogs@1"]
    assert collect(disk, Retention(days=30)).versions == ["blogs@2", "news@1", "news@2"]


def test_what_a_killed_run_left_goes_after_a_day_and_a_user_s_files_never(disk):
    run(disk.location, 1)
    before = everything(disk)
    disk.reuse_or_make("ingest", ["killed"], lambda: numbers(9))
    disk.checkpoints("killed").save(1, {"z": numbers(8)})
    disk.backend.write(f"staging/{'0' * 32}/file", b"half")
    theirs = [f"{folder}/notes.txt" for folder in ("objects", "staging", "checkpoints", "pins")]
    for key in theirs:
        disk.backend.write(key, b"mine")
    assert collect(disk, Retention()).files == 0

    for path in Path(disk.location).rglob("*"):
        os.utime(path, (time.time() - 2 * DAY,) * 2)
    collect(disk, Retention())
    left = {p.relative_to(disk.location) for p in Path(disk.location).rglob("*") if p.is_file()}
    assert set(map(str, left)) == {"format.json", *theirs, *(file.key for file in before)}


@pytest.fixture
def before_sweep(monkeypatch):
    """Runs an action after `gc` has chosen what to remove, and before it says so."""

    def arrange(action):
        actions = [action]

        def delayed(backend, keys):
            if actions:
                actions.pop()()
            return sweeping(backend, keys)

        monkeypatch.setattr(collecting, "sweeping", delayed)

    return arrange


@pytest.mark.parametrize("commits", [False, True])
def test_a_file_that_a_writer_takes_up_at_the_last_moment_is_spared(disk, before_sweep, commits):
    with Store.open(disk.location) as earlier:
        ref = earlier.put(numbers(1))

    def take_up():
        disk.put(numbers(1))
        if commits:
            disk.commit(Manifest("late", values={"model": ref}))

    before_sweep(take_up)
    assert collect(disk, Retention()).files == 0
    assert (disk.load(ref) == numbers(1)).all()


def test_a_version_that_is_promoted_at_the_last_moment_is_spared(disk, before_sweep):
    for seed in (1, 2):
        run(disk.location, seed)
    before_sweep(lambda: disk.catalog("news").promote(1, "production"))
    assert sweep(disk.location).versions == []
    assert seeds(disk) == {1: 1, 2: 2}


def test_a_writer_waits_for_a_sweep_of_its_file_and_for_no_other(disk):
    key = disk.objects.key(disk.put("doomed"))
    with ThreadPoolExecutor() as pool:
        with sweeping(disk.backend, [key]):
            disk.put("another")
            writing = pool.submit(disk.put, "doomed")
            with pytest.raises(TimeoutError):
                writing.result(timeout=0.2)
            disk.backend.delete(key)
        assert disk.load(writing.result()) == "doomed"


@pytest.mark.parametrize("what", ["record", "manifest"])
def test_a_damaged_version_stops_gc_until_it_is_dropped(disk, what):
    for seed in (1, 2):
        run(disk.location, seed)
    history = disk.catalog("news")
    key = history.key(2) if what == "record" else disk.objects.key(history.entry(2).manifest)
    disk.backend.write(key, b"rot")
    before = everything(disk)
    with pytest.raises(DamageError):
        collect(disk, Retention())
    assert everything(disk) == before

    assert collect(disk, Retention(drop="news@2")).versions == ["news@2"]
    assert disk.current("news").version == disk.newest("news").version == 1
    run(disk.location, 3)
    assert seeds(disk) == {1: 1, 3: 3}


@pytest.mark.parametrize("witness", ["report", "promotion", "label"])
def test_the_loss_of_the_newest_record_is_found_and_can_be_given_up(disk, witness):
    for seed in (1, 2):
        run(disk.location, seed)
    history = disk.catalog("news")
    if witness == "report":
        disk.backend.write(page_key("news", 2), seal_page(b"<p>", ""))
    elif witness == "promotion":
        history.promote(1, "production")
    else:
        history.label(2, 0, "Sport")
    disk.backend.delete(history.key(2))
    assert verify(disk).faults == [Fault(history.key(2), "missing", ["news@2"])]
    with pytest.raises(DamageError, match="gc --drop news@2"):
        disk.resolve("news@2")
    before = everything(disk)
    with pytest.raises(DamageError, match="gc --drop news@2"):
        collect(disk, Retention())
    assert everything(disk) == before
    if witness != "report":
        with pytest.raises(DamageError, match="gc --drop news@2"):
            run(disk.location, 4)

    assert collect(disk, Retention(drop="news@2")).versions == ["news@2"]
    run(disk.location, 3)
    assert seeds(disk) == {1: 1, 3: 3}


@pytest.mark.parametrize("ref", ["news@2", "news@production"])
def test_a_lost_version_can_lose_its_alias_and_then_be_dropped(disk, cli, ref):
    for seed in (1, 2):
        run(disk.location, seed)
    history, store = disk.catalog("news"), ("--store", disk.location)
    history.promote(2, "production")
    disk.backend.delete(history.key(2))
    assert "promote --remove" in cli("gc", "--drop", "news@2", *store).err
    assert "has no alias" in cli("promote", "news@1", "production", "--remove", *store).err
    assert cli("promote", ref, "production", "--remove", *store).status == 0
    assert cli("gc", "--drop", "news@2", *store).status == 0
    assert (seeds(disk), verify(disk).faults) == ({1: 1}, [])


def test_gc_drops_nothing_when_it_refuses_a_name(disk):
    run(disk.location, 1)
    with pytest.raises(InputError, match="Did you mean 'news'"):
        collect(disk, Retention(name="nwes", drop="news@1"))
    assert seeds(disk) == {1: 1}


def test_a_promoted_version_cannot_be_dropped(disk):
    run(disk.location, 1)
    disk.catalog("news").promote(1, "production")
    with pytest.raises(InputError, match="has the alias 'production'"):
        collect(disk, Retention(drop="news@1"))
    disk.catalog("news").promote(None, "production")
    collect(disk, Retention(drop="news@1"))
    assert disk.current("news") is None
    assert disk.backend.under("objects") == []


def test_a_run_that_trains_for_days_keeps_what_it_made_before(disk):
    ref = disk.put(numbers(1))
    for path in Path(disk.location).rglob("*"):
        os.utime(path, (time.time() - 2 * DAY,) * 2)
    disk.checkpoints("long").save(1, {"z": numbers(8)})
    assert collect(Store.open(disk.location), Retention()).files == 0
    assert (disk.load(ref) == numbers(1)).all()
