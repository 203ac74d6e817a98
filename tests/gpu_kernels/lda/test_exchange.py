"""A team's exchange leaves every table with the sum of all the changes, whatever their size."""

import math

import numpy as np
import pytest

from warploom.gpu_kernels.devices import using
from warploom.gpu_kernels.lda import open_table
from warploom.gpu_kernels.lda.shapes import PHASES, Membership, width_for

EDGES = [-(2**17) - 1, -(2**17), 2**17 - 1, 2**17, 2**24, -(2**24)]  # of a packed entry's bits


def some_changes(rng, rows, topics):
    """Rows that are empty, sparse, full, and sparse with one large change."""
    changes = np.zeros((rows, width_for(topics)), np.int32)
    kept = rng.random((rows, topics)) < rng.choice([0, 0.1, 0.6, 1], (rows, 1))
    changes[:, :topics] = kept * rng.choice([-300, -1, 1, 2], (rows, topics))
    changes[rng.choice(rows, len(EDGES), replace=False), topics - 1] = EDGES
    return changes


@pytest.mark.parametrize(("workers", "topics"), [(2, 8), (3, 130), (35, 3), (2, 10_000)])
@pytest.mark.parametrize("remote", [False, True])
def test_every_table_gets_everyones_changes(device, workers, topics, remote):
    rng, rows = np.random.default_rng(workers), 7 * workers
    if device.kind == "cuda":
        from warploom.gpu_kernels.lda.cuda_exchange import CudaExchange as Exchange
    else:
        from warploom.gpu_kernels.lda.cpu_exchange import CpuExchange as Exchange
    stride = PHASES if device.kind == "cuda" else 1  # a GPU's phase has every other word
    expected = np.zeros((stride * rows, width_for(topics)), np.int32)
    send = (lambda changes: changes.to_host()) if remote else (lambda changes: changes)
    with using(device) as xp:
        tables = [open_table(len(expected), topics, 0.01, device) for _ in range(workers)]
        pending = [xp.zeros((rows, width_for(topics)), np.int32) for _ in range(workers)]
        members = [Membership(rank, (device,) * workers, remote) for rank in range(workers)]
        team = list(map(Exchange, pending, tables, members))
        for phase in (0, 1, 0):
            for changes in pending:
                made = some_changes(rng, rows, topics)
                changes[:] = xp.asarray(made)
                expected[phase % stride :: stride] += made
            parts = [[send(part) for part in each.split()] for each in team]
            sums = [
                send(team[rank].reduce([own[rank] for own in parts])) for rank in range(workers)
            ]
            for each in team:
                each.apply(phase, sums)
            if device.kind == "cuda":
                xp.cuda.Device().synchronize()
            assert not any(changes.any() for changes in pending)
        for table in tables:
            np.testing.assert_array_equal(table.sparse(math.inf).dense(), expected[:, :topics])
            np.testing.assert_array_equal(table.totals(), expected[:, :topics].sum(axis=0))
