"""A version's number, or a topic's id, never means two things."""

from dataclasses import replace

import pytest

from tests.storage.runs import FAILED, run
from warploom.storage.backend import DamageError
from warploom.storage.catalog import Basis, OvertakenError
from warploom.storage.collect import Retention, collect
from warploom.storage.manifest import Manifest
from warploom.storage.verify import verify


def with_topics(*ids):
    return Manifest("news", {"topics": {"topics": [{"id": id_, "label": None} for id_ in ids]}})


@pytest.mark.parametrize("versions", [1, 2])
def test_the_number_of_a_lost_newest_version_is_not_given_out_again(store, versions):
    for seed in range(versions):
        run(store.location, seed)
    key = store.catalog("news").key(versions)
    store.backend.delete(key)
    assert [(fault.file, fault.problem) for fault in verify(store).faults] == [(key, "missing")]
    for use in (lambda: run(store.location, 7), lambda: store.resolve("news")):
        with pytest.raises(DamageError, match=f"gc --drop news@{versions}"):
            use()
    collect(store, Retention(drop=f"news@{versions}"))
    assert run(store.location, 7).version == versions + 1


@pytest.mark.parametrize("log", ["aliases", "labels"])
def test_the_loss_of_the_last_promotion_or_label_shows(disk, log):
    disk.commit(with_topics(0))
    history = disk.catalog("news")
    history.promote(1, "production")
    history.label(1, 0, "Sport")
    disk.backend.delete(history.key(1, log))
    with pytest.raises(DamageError, match=history.key(1, log)):
        disk.resolve("news@production")
    collect(disk, Retention(drop=history.key(1, log)))
    assert verify(disk).faults == []


@pytest.mark.parametrize("marked", [True, False], ids=["marked", "from before marks"])
def test_topic_ids_stay_taken_when_their_versions_go(disk, marked):
    disk.commit(with_topics(0, 1))
    disk.commit(with_topics(0, 5))
    disk.commit(with_topics(0, 1))
    if not marked:
        disk.backend.delete(*(file.key for file in disk.backend.under("names/news/last")))
    collect(disk, Retention(drop="news@2"))
    assert disk.catalog("news").next_topic_id() == 6


def test_of_two_runs_that_gave_out_the_same_ids_only_the_first_commits(disk):
    disk.commit(with_topics(0, 1), Basis(None, 0))
    disk.commit(replace(with_topics(0, 2), gates=FAILED), Basis(1, 2))
    with pytest.raises(OvertakenError):
        disk.commit(with_topics(1, 2), Basis(1, 2))
    assert disk.commit(with_topics(0, 3), Basis(1, 3)).version == 3
