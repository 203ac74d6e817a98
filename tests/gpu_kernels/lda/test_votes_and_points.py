"""The twins of the elections and of the linear algebra, against dense arithmetic."""

import numpy as np
import pytest
from scipy import sparse

from warploom.gpu_kernels import lda
from warploom.gpu_kernels.devices import using
from warploom.gpu_kernels.lda.shapes import Rows
from warploom.values.arrays import to_host
from warploom.values.mixtures import LEADING, WHOLE, Mixtures


def rows_of(lengths, items, rng):
    offsets = np.cumsum([0, *lengths])
    return Rows(offsets, rng.integers(-1, items, offsets[-1]).astype(np.int32))


def listed(mixtures):
    found = mixtures.to_host()
    pairs = np.stack([found.topics, found.shares], axis=1)
    return [row.tolist() for row in np.split(pairs, found.offsets[1:-1])]


def shares_of(counts, least):
    order = np.argsort(-counts, kind="stable")[:LEADING]
    order = order[counts[order] > 0]
    order = order[
        (counts[order] * WHOLE >= least * counts[order].sum()) | (np.arange(len(order)) == 0)
    ]
    shares = counts[order] * WHOLE // counts[order].sum()
    shares[:1] += WHOLE - shares.sum()
    return [[column, share] for column, share in zip(order, shares, strict=True) if share]


@pytest.mark.parametrize(("width", "least"), [(3, 0), (40, 2000), (1100, 0), (20_000, 0)])
@pytest.mark.parametrize("weighted", [False, True])
def test_an_election_keeps_the_leading_columns(device, width, least, weighted):
    rng = np.random.default_rng(width)
    table = rng.choice([1, 500, WHOLE], (30, width)) * (rng.random((30, width)) < 25 / width)
    table[7] = 0
    cells = sparse.csr_array(table)
    ballots = Mixtures(
        cells.indptr.astype("i8"), cells.indices.astype("u2"), cells.data.astype("u2")
    )
    rows = rows_of([0, 1, 2, 31, 33, 100, 0], 30, rng)
    strengths = rng.integers(WHOLE, size=len(rows.items)) if weighted else np.full(167, WHOLE)
    with using(device):
        given = rows._replace(values=strengths.astype(np.uint16)) if weighted else rows
        found = listed(lda.open_votes(device).elect(given, ballots, width, least))
    cast = (table[rows.items] * strengths[:, None] >> 15) * (rows.items >= 0)[:, None]
    assert found == [
        shares_of(own.sum(axis=0), least) for own in np.split(cast, rows.offsets[1:-1])
    ]


def test_a_hub_does_not_overflow_its_counters(device):
    ballots = Mixtures(np.array([0, 1, 2]), np.array([0, 1], "u2"), np.full(2, WHOLE, "u2"))
    items = np.repeat(np.array([0, 1], np.int32), [3 << 16, 1 << 16])
    with using(device):
        found = lda.open_votes(device).elect(Rows(np.array([0, len(items)]), items), ballots, 2)
        assert listed(found) == [[[0, 3 * WHOLE // 4], [1, WHOLE // 4]]]


@pytest.mark.parametrize("both", [False, True])
def test_rows_are_turned(device, both):
    rows = rows_of([0, 3, 50, 1, 0, 9], 6, np.random.default_rng(0))
    with using(device):
        offsets, items = map(to_host, lda.open_votes(device).turn(rows, 6, both)[:2])
    pairs = [
        pair
        for pair in zip(rows.items, np.repeat(range(6), np.diff(rows.offsets)), strict=True)
        if pair[0] >= 0
    ]
    pairs += [pair[::-1] for pair in pairs] * both
    assert sorted(zip(np.repeat(range(6), np.diff(offsets)), items, strict=True)) == sorted(pairs)


@pytest.mark.parametrize(("size", "width"), [(5, 1), (1100, 37)])
def test_points_agree_with_numpy(device, size, width):
    rng = np.random.default_rng(0)
    points, others = rng.standard_normal((2, size, width), np.float32)
    points[0] = centre = others[0]
    matrix = sparse.csr_array(rng.random((9, size), np.float32) * (rng.random((9, size)) < 0.3))
    rows = Rows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data)

    def close(found, expected):
        np.testing.assert_allclose(to_host(found), expected, rtol=1e-3, atol=1e-3)

    with using(device):
        twin = lda.open_points(device)
        there = twin.put(points.copy())
        close(twin.combine(rows, there), matrix @ points)
        close(twin.cross(there, twin.put(others)), points.T @ others)
        scores = twin.project(there, others[:4])
        close(scores, points @ others[:4].T)
        assert (twin.largest(scores) == to_host(scores).argmax(axis=1)).all()
        found, cells = twin.leading_rows(scores)
        order = np.argsort(-to_host(scores), axis=0, kind="stable")[:LEADING].T
        assert (found[:, :size] == order).all()
        assert (found[:, size:] == -1).all()
        assert (cells[:, :size] == np.take_along_axis(to_host(scores).T, order, 1)).all()
        twin.normalise(there, centre)
        moved = points - centre
        close(there, moved / np.maximum(np.linalg.norm(moved, axis=1, keepdims=True), 1e-9))
