"""Blocks and actors on the devices of this process."""

import threading
from functools import partial

import pytest

from tests.interrupting import ctrl_c_soon
from warploom.cluster.actors import Actors
from warploom.cluster.scheduling import hand_out
from warploom.cluster.workers import LocalTeam, WorkerLostError
from warploom.values.execution import Device


def team_of(size):
    return LocalTeam([Device("cpu", index) for index in range(size)])


def test_every_worker_gets_one_block_before_any_gets_two():
    taken = dict(hand_out(range(3), team_of(3), lambda block, worker: worker.device.index))
    assert taken == {0: 0, 1: 1, 2: 2}


def test_a_slow_worker_is_left_with_what_it_has_in_hand():
    others_done = threading.Event()

    def work(device):
        assert device.index == 1 or others_done.wait(60)
        return device.index

    takers = []
    for _, taker in hand_out(range(20), team_of(2), lambda block, worker: worker.run(work)):
        takers.append(taker)
        if len(takers) == 18:
            others_done.set()
    assert takers == [1] * 18 + [0] * 2


def test_the_next_block_is_made_ready_while_one_runs():
    ready = [threading.Event(), threading.Event()]

    def do(block, worker):
        ready[block].set()
        return worker.run(lambda device: ready[1 - block].wait(60))

    assert dict(hand_out(range(2), team_of(1), do)) == {0: True, 1: True}


def test_a_block_that_kills_every_worker_is_given_up():
    def do(block, worker):
        if block == 1:
            raise WorkerLostError("A worker was lost.")

    with pytest.raises(WorkerLostError):
        list(hand_out(range(4), team_of(2), do))


def test_ctrl_c_reaches_the_workers_while_their_blocks_run(monkeypatch):
    team, told, heard = team_of(1), threading.Event(), []
    monkeypatch.setattr(type(team.workers()[0]), "interrupt", lambda _: told.set())
    with ctrl_c_soon(), pytest.raises(KeyboardInterrupt):
        list(hand_out(range(2), team, lambda block, worker: heard.append(told.wait(30))))
    assert heard == [True, True]


def test_actors_keep_their_state():
    makers = [partial(lambda first, device: [first, device.index], first) for first in "ab"]
    with Actors(team_of(3).workers(), makers) as actors:
        actors.call(list.append, "both")
        with actors.in_turn():
            assert actors.call(list.copy) == [["a", 0, "both"], ["b", 1, "both"]]
            actors.exchange(list.__getitem__, list.append)
        assert actors.call(list.pop) == [["a", "b"], [0, 1]]
