"""Both twins date edges and triangles as a dense calculation does."""

import numpy as np
import pytest

from warploom.gpu_kernels.devices import using
from warploom.gpu_kernels.periods import dating_for
from warploom.graphs.vertex_figures import beside
from warploom.values.arrays import to_host
from warploom.values.graph import Graph

COUNT = 5


@pytest.mark.parametrize("kind", [np.int32, np.int64])
@pytest.mark.parametrize("size", [1, 70])
def test_edges_and_triangles_get_their_periods(device, kind, size):
    random = np.random.default_rng(size)
    linked = np.triu(random.random((size, size)) < 0.7, 1)
    offsets = np.append(0, linked.sum(axis=1).cumsum()).astype(kind)
    graph = Graph(offsets, np.nonzero(linked)[1].astype(np.int32))
    first, second, periods = random.integers([[size], [size], [COUNT]], size=(3, 2000), dtype="i4")
    at_ends = random.integers(COUNT + 3, size=size, dtype="i4").clip(max=COUNT)
    labels = random.integers(-1, 3, size, dtype="i4")

    dates = np.full((size, size), COUNT)
    np.minimum.at(dates, (np.minimum(first, second), np.maximum(first, second)), periods)
    known = np.where(at_ends == COUNT, -1, at_ends)
    later = np.maximum(known[:, None], known)
    dates = np.where((dates == COUNT) & (later >= 0), later, dates)
    u, v, w = np.nonzero(linked[:, :, None] & linked[:, None, :] & linked[None])
    closed = np.max([dates[u, v], dates[u, w], dates[v, w]], axis=0)
    labelled = (labels[[u, v, w]] >= 0).all(axis=0)
    alike = labelled & (labels[u] == labels[v]) & (labels[v] == labels[w])
    counted = dates[linked], closed, closed[labelled], closed[alike]

    with using(device):
        if device.kind == "cuda":
            from warploom.gpu_kernels.transfer import upload

            graph = graph.moved(upload)
        dating = dating_for(graph)
        found, first, second, periods, at_ends, labels = (
            beside(graph.offsets, array)
            for array in (
                np.full(graph.edges, COUNT, "i4"),
                first,
                second,
                periods,
                at_ends,
                labels,
            )
        )
        dating.date_by_rows(graph, first, second, periods, found)
        dating.date_by_ends(graph, at_ends, COUNT, found)
        assert to_host(found).tolist() == dates[linked].tolist()
        table = dating.tally(graph, found, labels, COUNT)
    assert table.T.tolist() == [np.bincount(each, minlength=COUNT + 1).tolist() for each in counted]
